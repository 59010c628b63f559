// Uses a report as a reader would. `report.rs` appends this and a call of `drive` to a copy of the page.

/** @type {(selector: string) => HTMLElement[]} */
const all = (selector) => [...document.querySelectorAll(selector)];
/** @type {(selector: string) => string[]} */
const texts = (selector) => all(selector).map((element) => element.textContent);
/** @type {(selector: string, text: string) => void} */
const press = (selector, text) => all(selector).find((element) => element.textContent === text).click();
/** @type {(selector: string) => string[]} */
const rows = (selector) => all(selector).map((row) => [...row.cells].map((cell) => cell.textContent).join(";"));

/** @type {(text: string) => void} */
function search(text) {
  all("#search")[0].value = text;
  all("#search")[0].dispatchEvent(new Event("input"));
}

/** @type {(name: string) => void} */
const key = (name) => document.activeElement.dispatchEvent(new KeyboardEvent("keydown", { key: name, bubbles: true }));

/** Goes some steps through the history, or follows a link. @type {(to: number | string) => Promise<void>} */
const travel = (to) => new Promise((arrive) => {
  addEventListener("popstate", arrive, { once: true });
  if (typeof to === "number") history.go(to);
  else location.hash = to;
});

/** Replaces the page with what `steps` gives, percent-encoded so that it needs no unescaping.
 * @type {(steps: () => unknown) => void} */
async function drive(steps) {
  let result;
  try {
    // Until the page has loaded, a step replaces its entry in the history.
    await new Promise((start) => addEventListener("load", () => setTimeout(start)));
    result = await steps();
  } catch (error) {
    result = { error: error.stack };
  }
  document.documentElement.textContent = `RESULT ${encodeURIComponent(JSON.stringify(result))} END`;
}
