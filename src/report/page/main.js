// The controls, and the address that remembers them. Each step is an entry of the browser's history.

/** @type {() => string} */
function currentAddress() {
  const { sort } = state;
  const entries = [["view", state.view], ["search", byId("search").value], ["status", byId("status").value],
    ["open", data.instructions[state.open]?.[0]], ...[...state.chosen].map((cpu) => ["cpu", cpu.name]),
    ["sort", sort && (sort.field ?? "name")], ["of", sort?.cpu?.name], ["order", sort?.sign < 0 && "descending"],
    ["units", state.units], ["theme", document.documentElement.style.colorScheme]];
  return `#${new URLSearchParams(entries.filter((entry) => entry[1]))}`;
}

/** Letters typed in a row make one step. */
let wasTyping = false;

/** @type {(how?: "typing" | "loading") => void} */
function saveAddress(how) {
  const replaces = how === "loading" || (how === "typing" && wasTyping);
  wasTyping = how === "typing";
  try {
    if (currentAddress() !== location.hash) history[replaces ? "replaceState" : "pushState"](null, "", currentAddress());
  } catch {
    // A sandboxed frame has no address to change, and the page works without one.
  }
}

/** @type {(name: ?string) => Cpu | undefined} */
const cpuNamed = (name) => data.cpus.find((cpu) => cpu.name === name) ?? data.cpus.find((cpu) => cpu.processors.includes(name));

/** @type {() => void} */
function loadAddress() {
  const address = new URLSearchParams(location.hash.slice(1));
  /** @type {(key: string, choices: string[]) => string | undefined} */
  const oneOf = (key, choices) => choices.find((choice) => choice === address.get(key));
  const open = data.instructions.findIndex(([name]) => name === address.get("open"));
  const sign = address.get("order") === "descending" ? -1 : 1;
  const field = oneOf("sort", ["latency", "throughput", "units"]);
  const cpu = cpuNamed(address.get("of"));
  state.view = oneOf("view", ["cpus", "coverage"]) ?? "instructions";
  state.chosen = new Set(address.getAll("cpu").map(cpuNamed).filter(Boolean));
  state.open = open < 0 ? null : open;
  state.sort = field && cpu ? { cpu, field, sign } : address.get("sort") === "name" ? { sign } : null;
  state.units = oneOf("units", ["on", "off"]);
  document.documentElement.style.colorScheme = oneOf("theme", ["light", "dark"]) ?? "";
  byId("search").value = address.get("search") ?? "";
  byId("status").value = address.get("status") ?? "";
  drawPage("loading");
  if (state.view === "instructions" && state.open !== null) reveal(state.open);
}

/** @type {(how?: "typing" | "loading") => void} */
function drawPage(how) {
  for (const button of document.querySelectorAll("nav button")) {
    button.ariaPressed = String(button.dataset.view === state.view);
    byId(button.dataset.view).hidden = button.dataset.view !== state.view;
  }
  const wanted = byId("find-cpu").value.trim().toLowerCase();
  byId("chooser").querySelectorAll("button").forEach((button, index) => {
    const cpu = data.cpus[index - 1];
    button.ariaPressed = String(cpu ? state.chosen.has(cpu) : !state.chosen.size);
    button.hidden = !!cpu && !state.chosen.has(cpu) && ![cpu.name, ...cpu.processors].some((name) => name.toLowerCase().includes(wanted));
  });
  if (!shownCpus().includes(state.sort?.cpu) && state.sort?.cpu) state.sort = null;
  if (state.view === "cpus") byId("cpus").replaceChildren(...shownCpus().map(machineCard));
  else if (state.view === "coverage") byId("coverage").replaceChildren(coverageCard());
  else {
    drawTable();
    drawDetail();
  }
  saveAddress(how);
}

/** A listener that makes a change, and draws the result. @type {(change: () => unknown) => () => void} */
const redrawing = (change) => () => {
  change();
  drawPage();
};

document.title = `${data.title} · mdlc report`;
byId("title").textContent = data.title;
byId("summary").textContent = `${count(data.cpus.length, "CPU")} · ${count(data.instructions.length, "instruction")}`;
byId("chooser").hidden = data.cpus.length < 2;
fill(byId("chooser"), {}, [
  html("button", { click: redrawing(() => state.chosen.clear()) }, "All CPUs"),
  data.cpus.map((cpu) => html("button", {
    title: cpu.processors.join(", "),
    click: redrawing(() => state.chosen.delete(cpu) || state.chosen.add(cpu)),
  }, cpu.name)),
]);
for (const button of document.querySelectorAll("nav button")) {
  button.addEventListener("click", redrawing(() => (state.view = button.dataset.view)));
}
byId("find-cpu").addEventListener("input", () => drawPage());
byId("search").addEventListener("input", () => drawPage("typing"));
byId("status").addEventListener("change", () => drawPage());
byId("units").addEventListener("change", redrawing(() => (state.units = byId("units").checked ? "on" : "off")));
byId("scroller").addEventListener("scroll", () => state.view === "instructions" && drawRows());
byId("table").addEventListener("keydown", moveByKey);
byId("theme").addEventListener("click", redrawing(() => {
  const style = document.documentElement.style;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
}));
addEventListener("resize", () => state.view === "instructions" && drawTable());
addEventListener("keydown", (event) => event.key === "Escape" && state.view === "instructions" && openInstruction(null));
addEventListener("popstate", loadAddress);
loadAddress();
