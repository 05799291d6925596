// A field sends its value only when it is left, so a click straight after typing would act on the
// page as it was before. Such a click is held until the page has answered, and then made again.
(() => {
  if (window.otrHoldsClicks) return;
  window.otrHoldsClicks = true;

  const FIELD = "input:is([type=text], [type=number]):not([role=combobox]), textarea";
  const ACTION = "button, a[href], [role=tab]";
  const HANDS_OVER = ".stDownloadButton button, .otr-print";
  const ANSWER_STARTS_WITHIN = 1500; // ms; a value that did not change gets no answer
  const QUIET = 120; // ms without a run, since one run may start another

  let typedIn = null; // a field whose value is not sent yet
  let sentAt = null; // when one was, until the page has answered
  let ranAt = 0;
  let held = null;

  const isRunning = () =>
    document.querySelector("[data-test-script-state]").dataset.testScriptState !== "notRunning";

  function isAnswered() {
    const now = performance.now();
    if (typedIn?.isConnected || isRunning() || now - ranAt < QUIET) return false;
    if (sentAt !== null && ranAt < sentAt && now - sentAt < ANSWER_STARTS_WITHIN) return false;
    sentAt = null;
    return true;
  }

  function noteSent() {
    if (typedIn) [typedIn, sentAt] = [null, performance.now()];
  }

  function mustWait(action) {
    if (typedIn?.closest(".stElementContainer")?.contains(action)) return false; // its + and −
    return (typedIn || sentAt !== null || action.matches(HANDS_OVER)) && !isAnswered();
  }

  function release() {
    if (!isAnswered()) return setTimeout(release, 30);
    const { action, words } = held;
    held = null;
    const alike = [...document.querySelectorAll(ACTION)].filter((a) => a.textContent === words);
    const again = action.isConnected ? action : alike.length === 1 ? alike[0] : null;
    again?.focus();
    again?.click();
  }

  function hold(event) {
    const action = event.target.closest?.(ACTION);
    if (!event.isTrusted || event.button || !action || !(held || mustWait(action))) return;
    event.preventDefault();
    event.stopImmediatePropagation();
    if (!held) setTimeout(release, 30);
    held = { action, words: action.textContent };
    typedIn?.blur();
    noteSent();
  }

  new MutationObserver(() => {
    ranAt = performance.now();
    setTimeout(isAnswered, 2 * QUIET);
  }).observe(document.body, { subtree: true, attributeFilter: ["data-test-script-state"] });

  addEventListener("input", (e) => e.target.matches(FIELD) && (typedIn = e.target), true);
  addEventListener("focusout", noteSent, true);
  addEventListener("keydown", (e) => e.key === "Enter" && noteSent(), true);
  addEventListener("click", hold, true);
})();
