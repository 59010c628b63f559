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

/** Replaces the page with what `steps` gives, percent-encoded so that it needs no unescaping.
 * @type {(steps: () => unknown) => void} */
function drive(steps) {
  let result;
  try {
    result = steps();
  } catch (error) {
    result = { error: error.stack };
  }
  document.documentElement.textContent = `RESULT ${encodeURIComponent(JSON.stringify(result))} END`;
}
