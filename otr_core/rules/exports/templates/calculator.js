// Reads the form, and shows the advice. Every word goes in as text.

const form = document.forms[0], byId = id => document.getElementById(id);
const asked = rule.inputs.filter(input => input.used);
const fieldOf = input => form.elements[asked.indexOf(input)];

// The coded value, and the flag that it raises, if any.
function read(input) {
  if (!input.used) return [null, null];
  const field = fieldOf(input), recoded = new Map(input.numbers);
  if (field.value === "other") return [null, input.if_unfamiliar];
  const number = field.valueAsNumber / (input.kind === "date" ? 864e5 : 1);
  const value = field.value === "" ? input.blank
    : field.options ? Number(field.value)
    : recoded.has(number) ? recoded.get(number) : number;
  if (value === null) return [null, input.if_blank];
  const outside = input.kind !== "category" && (value < input.low || value > input.high);
  return [value, outside ? input.if_unfamiliar : null];
}

const withDecimals = decimals =>
  new Intl.NumberFormat("en", {minimumFractionDigits: decimals, maximumFractionDigits: decimals});
// A tested rule says how many decimals its figures earn. Otherwise they get about three digits.
const earned = display.decimals === null ? null : withDecimals(display.decimals);
const small = new Intl.NumberFormat("en", {maximumSignificantDigits: 3}), large = withDecimals(0);

function amount(value, unit = " in 100") {
  const share = rule.scale.kind === "probability", shown = share ? 100 * value : value;
  const text = (earned ?? (Math.abs(shown) < 100 ? small : large)).format(shown);
  return text.replace(/^-(?=[0.]+$)/, "") + (share ? unit : "");
}

function behind(option, advice) {
  const [gap, low, high] = option.lead;
  if (option === advice.chosen) return "The rule's pick";
  if (option.closedBecause) return `Ruled out: ${option.closedBecause}`;
  if (!display.leads) return "–";
  if (low === undefined) return amount(gap);
  const mark = option.tooClose ? ", too close" : "";
  return `${amount(gap)} (${amount(low, "")} to ${amount(high, "")})${mark}`;
}

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

function update() {
  const unreadable = asked.find(input => fieldOf(input).validity.badInput);
  const blank = asked.filter(input => fieldOf(input).value === "");
  const cells = rule.inputs.map(read), advice = advise(rule, cells.map(([value]) => value));
  const waiting = unreadable ? `${unreadable.title} is not a ${unreadable.kind}.`
    : asked.length && blank.length === asked.length ? "Enter this person's values to see the advice."
    : advice ? "" : "A value is too extreme for this rule to work with.";
  byId("waiting").textContent = waiting;
  byId("advice").hidden = waiting !== "";
  if (waiting) return;

  byId("recommended").textContent = advice.chosen.label;
  byId("close").hidden = !advice.rival?.tooClose;
  byId("rival").textContent = advice.rival?.label ?? "";
  byId("blank").hidden = !blank.length;
  byId("blank").textContent = `Left blank: ${blank.map(input => input.title).join(", ")}.`;
  const flags = [...cells.map(([, flag]) => flag).filter(Boolean), ...advice.flags];
  byId("flags").replaceChildren(...flags.map(flag => element("li", `${flag}.`)));
  document.querySelector("tbody").replaceChildren(...advice.options.map(option => {
    const texts = [option.label, amount(option.expected), behind(option, advice)];
    const row = element("tr", ...texts.map(text => element("td", text)));
    row.className = option === advice.chosen ? "chosen" : "";
    return row;
  }));
}

form.addEventListener("input", update);
form.addEventListener("submit", event => event.preventDefault());
byId("next").addEventListener("click", () => { form.reset(); update(); form.elements[0].focus(); });
update();
