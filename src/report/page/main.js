// The controls, and the address that remembers them.

/** @type {() => void} */
function saveAddress() {
  const entries = [["view", state.view], ["search", byId("search").value], ["status", byId("status").value],
    ["open", data.instructions[state.open]?.[0]], ...[...state.chosen].map((cpu) => ["cpu", cpu.name])];
  try {
    history.replaceState(null, "", `#${new URLSearchParams(entries.filter((entry) => entry[1]))}`);
  } catch {
    // A sandboxed frame has no address to change, and the page works without one.
  }
}

/** @type {() => void} */
function loadAddress() {
  const address = new URLSearchParams(location.hash.slice(1));
  const open = data.instructions.findIndex(([name]) => name === address.get("open"));
  state.view = ["cpus", "coverage"].find((view) => view === address.get("view")) ?? "instructions";
  state.chosen = new Set(data.cpus.filter((cpu) => address.getAll("cpu").includes(cpu.name)));
  state.open = open < 0 ? null : open;
  byId("search").value = address.get("search") ?? "";
  byId("status").value = address.get("status") ?? "";
  drawPage();
}

/** @type {() => void} */
function drawPage() {
  for (const button of document.querySelectorAll("nav button")) {
    button.ariaPressed = String(button.dataset.view === state.view);
    byId(button.dataset.view).hidden = button.dataset.view !== state.view;
  }
  [...byId("chooser").children].forEach((button, index) => {
    button.ariaPressed = String(index ? state.chosen.has(data.cpus[index - 1]) : !state.chosen.size);
  });
  if (!shownCpus().includes(state.sort?.cpu) && state.sort?.cpu) state.sort = null;
  if (!unitsChosen) byId("units").checked = shownCpus().length <= 3;
  if (state.view === "cpus") byId("cpus").replaceChildren(...shownCpus().map(machineCard));
  else if (state.view === "coverage") byId("coverage").replaceChildren(coverageCard());
  else {
    drawTable();
    drawDetail();
  }
  saveAddress();
}

/** A listener that makes a change, and draws the result. @type {(change: () => unknown) => () => void} */
const redrawing = (change) => () => {
  change();
  drawPage();
};

/** Until the reader says, units are shown if there is room. */
let unitsChosen = false;

document.title = `${data.title} · mdlc report`;
byId("title").textContent = data.title;
byId("summary").textContent = `${count(data.cpus.length, "CPU")} · ${count(data.instructions.length, "instruction")}`;
byId("chooser").hidden = data.cpus.length < 2;
fill(byId("chooser"), {}, [
  html("button", { click: redrawing(() => state.chosen.clear()) }, "All CPUs"),
  data.cpus.map((cpu) => html("button", { click: redrawing(() => state.chosen.delete(cpu) || state.chosen.add(cpu)) }, cpu.name)),
]);
for (const button of document.querySelectorAll("nav button")) {
  button.addEventListener("click", redrawing(() => (state.view = button.dataset.view)));
}
byId("search").addEventListener("input", drawPage);
byId("status").addEventListener("change", drawPage);
byId("units").addEventListener("change", redrawing(() => (unitsChosen = true)));
byId("scroller").addEventListener("scroll", drawRows);
byId("theme").addEventListener("click", () => {
  const style = document.documentElement.style;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
});
addEventListener("resize", () => state.view === "instructions" && drawRows());
addEventListener("keydown", (event) => event.key === "Escape" && state.view === "instructions" && openInstruction(null));
addEventListener("hashchange", loadAddress);
loadAddress();
