// Advises one person from the rule's plain data, by the same steps as interpreter.py.
// `x` holds each input as a number, a level's place, or null for a blank.

const LEVEL = 1, BLANK = 2, HINGE = 3, LEAF = -1, NO_FACTOR = -1;
const TESTS = {
  "<": (value, operands) => value < operands[0],
  "<=": (value, operands) => value <= operands[0],
  ">": (value, operands) => value > operands[0],
  ">=": (value, operands) => value >= operands[0],
  "in": (value, operands) => operands.includes(value),
  "not in": (value, operands) => !operands.includes(value),
};
const clip = (value, low, high) => Math.min(Math.max(value, low), high);
const own = (items, arm) => items[arm % items.length];  // or the one that all arms share
const inside = position => clip(position, -1, 1);
// Line, step, ramp, bend, bump, sign, softplus.
const CURVES = [
  position => position,
  position => Number(position > 0),
  position => 0.5 + inside(position) * (0.75 - 0.25 * inside(position) ** 2),
  position => 0.25 * (inside(position) + 1) ** 2 + Math.max(position - 1, 0),
  position => (1 - inside(position) ** 2) ** 2,
  Math.sign,
  position => Math.max(position, 0) + Math.log1p(Math.exp(-Math.abs(position))),
];

function affine(values, matrix, offsets) {
  return offsets.map((offset, output) =>
    values.reduce((sum, value, at) => sum + value * matrix[at][output], 0) + offset);
}

function expand(basis, x) {
  const terms = basis.term.map((kind, at) => {
    const value = x[basis.source[at]], point = basis.point[at];
    if (value === null && kind !== BLANK) return 0;
    const raw = kind === BLANK ? Number(value === null)
      : kind === LEVEL ? Number(value === point)
      : kind === HINGE ? Math.max(value - point, 0) : value;
    return (raw - basis.centre[at]) / basis.scale[at];
  });
  return terms.concat(basis.products.map(([first, second]) => terms[first] * terms[second]));
}

function leaf(tree, node, x) {
  while (tree.feature[node] !== LEAF) {
    const value = x[tree.feature[node]], levels = tree.level_sets[tree.level_set[node]];
    const goesLeft = value === null ? tree.blank_left[node]
      : levels && value < levels.length ? levels[value] : value <= tree.threshold[node];
    node = tree.left[node] + (goesLeft ? 0 : 1);
  }
  return node;
}

const PREDICTORS = {
  linear: (part, x) => affine(expand(part.basis, x), part.coefficients, part.intercepts),

  products(part, x) {
    const design = expand(part.axes.basis, x), [lows, highs] = part.axes.bounds;
    const scores = affine(design, part.axes.directions, Array(lows.length - design.length).fill(0));
    const axes = design.concat(scores).map((value, at) => clip(value, lows[at], highs[at]));
    const factors = part.shape.map((shape, at) =>
      CURVES[shape]((axes[part.axis[at]] - part.knot[at]) * part.slope[at]));
    const terms = part.terms.map(term =>
      term.reduce((product, at) => at === NO_FACTOR ? product : product * factors[at], 1));
    return affine(terms, part.coefficients, part.intercepts);
  },

  trees: (part, x) => part.roots.map(root => part.values[leaf(part, root, x)])
    .reduce((sums, values) => sums.map((sum, output) => sum + values[output])),

  network(part, x) {
    const router = part.router, value = router && x[router.column];
    const head = !router ? 0
      : value === null ? router.blank : router.cuts.filter(cut => cut < value).length;
    let signals = [expand(part.basis, x)];  // one that all arms share, or one per arm
    part.base.concat(part.heads[head]).forEach((layer, depth) => {
      const inputs = depth ? signals.map(signal => signal.map(v => Math.max(v, 0))) : signals;
      const length = Math.max(inputs.length, layer.weight.length, layer.bias.length);
      signals = Array.from({length}, (_, arm) =>
        affine(own(inputs, arm), own(layer.weight, arm), own(layer.bias, arm)));
    });
    return signals.map(signal => signal[0]);
  },
};

// Each arm's response, in which larger is better.
function predict(rule, x) {
  const found = rule.parts.reduce((responses, part) => {
    const outputs = PREDICTORS[part.type](part, x)
      .map(index => part.link === "logit" ? 0.5 + 0.5 * Math.tanh(index / 2) : index);
    return responses.map((response, arm) => response + part.weight * own(outputs, arm));
  }, rule.arms.map(() => 0));
  if (!rule.lead) return found;
  // One arm is taken to be best for all.
  return found.map((own, arm) => Math.min(own, found[rule.lead.arm] - rule.lead.margins[arm]));
}

// The user's bars always hold. A lack of past cases yields where it would leave no arm.
function openArms(rule, bars, x) {
  const narrowed = (arms, keep) => arms.some(keep) ? arms.filter(keep) : arms;
  const permitted = [...rule.arms.keys()]
    .filter(arm => !bars.some(bar => bar.arm === arm && !bar.learned));
  const unbarred = narrowed(permitted, arm => !bars.some(bar => bar.arm === arm));
  if (!rule.tried) return unbarred;
  const tree = rule.parts[0], tried = rule.tried[leaf(tree, tree.roots[0], x)];
  return narrowed(unbarred, arm => tried[arm]);
}

// Of one arm over another, net of prices; then the ends of its 95% interval, if it has one.
function lead(rule, first, second, responses) {
  const predicted = responses[first] - responses[second], lines = rule.calibration;
  const gaps = [predicted];
  if (lines) {
    const shift = predicted - lines.centre[first][second];
    const line = lines.level[first][second] + lines.slope[first][second] * shift;
    const [constant, cross, square] = lines.reach.map(part => part[first][second]);
    const reach = Math.sqrt(Math.max(constant + shift * (2 * cross + shift * square), 0));
    gaps.push(Math.min(line, predicted) - reach, Math.max(line, predicted) + reach);
  }
  const bound = rule.scale.kind === "number" ? Infinity : 1;
  const price = rule.prices[first] - rule.prices[second];
  return gaps.map(gap => Math.abs(rule.scale.factor) * (clip(gap, -bound, bound) - price));
}

// Null if the values are too extreme to work with. An arm's `lead` is the chosen arm's over it.
function advise(rule, x) {
  const responses = predict(rule, x), scale = rule.scale;
  if (!responses.every(Number.isFinite)) return null;
  const bars = rule.bars.filter(bar => bar.when.every(({input, test, operands, or_blank}) =>
    x[input] === null ? or_blank : TESTS[test](x[input], operands)));
  const open = openArms(rule, bars, x), net = arm => responses[arm] - rule.prices[arm];
  const best = arms => arms.find(arm => arms.every(other => net(arm) >= net(other)));
  const chosen = best([rule.reference, ...open].filter(arm => open.includes(arm)));
  const options = rule.arms.map((label, arm) => {
    const response = scale.kind === "number" ? responses[arm] : clip(responses[arm], 0, 1);
    const isOpen = open.includes(arm), bar = bars.filter(bar => bar.arm === arm).pop();
    const gaps = isOpen && arm !== chosen ? lead(rule, chosen, arm, responses) : [];
    return {
      label,
      expected: scale.offset + scale.factor * response,
      lead: gaps,
      tooClose: gaps[1] <= 0,
      closedBecause: isOpen ? "" : bar ? bar.reason : rule.if_untried,
    };
  });
  const rival = best(open.filter(arm => arm !== chosen));
  return {options, chosen: options[chosen], rival: options[rival], flags: bars.map(bar => bar.flag).filter(Boolean)};
}
