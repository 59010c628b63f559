// Where the reader is: how far each part is scrolled, and what has the focus. Drawing replaces elements, so they go by their ids.

/** @typedef {{scrolls: [string, number, number][], current: ?number, focus: ?string}} Place */

/** Only a row can have the focus and no id. @type {() => ?string} */
function focusedId() {
  const focused = document.activeElement;
  if (focused === document.body) return null;
  return focused.closest(".row") ? "stop" : focused.closest("[id]").id;
}

/** If the element is gone or hidden, the nearest thing that is left takes the focus. @type {(id: ?string) => void} */
function restoreFocus(id) {
  if (id === null) return;
  const choices = [id, id.startsWith("choose-") ? "find-cpu" : "stop", `show-${state.view}`];
  choices.map(byId).find((element) => element?.checkVisibility()).focus({ preventScroll: true });
}

/** @type {() => Place} */
function currentPlace() {
  const parts = [...document.querySelectorAll("main, #scroller, #detail, .wide[id]")].filter((part) => part.checkVisibility());
  return { scrolls: parts.map((part) => [part.id, part.scrollLeft, part.scrollTop]), current, focus: focusedId() };
}

/** @type {(place: Place) => void} */
function restorePlace(place) {
  current = place.current;
  for (const [id, left, top] of place.scrolls) byId(id)?.scrollTo(left, top);
  if (state.view === "instructions") drawRows();
  restoreFocus(place.focus);
}
