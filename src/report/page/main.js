// The controls, and the drawing of the whole page.

/** The name by which the box finds a CPU: its own, or a processor's. @type {(cpu: Cpu) => string | undefined} */
function foundName(cpu) {
  const wanted = byId("find-cpu").value.trim().toLowerCase();
  const names = [cpu.name, ...cpu.processors].filter((name) => cpusByName.get(name) === cpu && name.toLowerCase().includes(wanted));
  return names.find((name) => name.toLowerCase() === wanted) ?? names[0];
}

/** @type {(cpu: Cpu) => void} */
function toggleCpu(cpu) {
  const names = chosenNames(cpu);
  for (const name of names) state.chosen.delete(name);
  if (!names.length) state.chosen.add(foundName(cpu));
}

/** @type {() => void} */
function drawChooser() {
  byId("choose-all").ariaPressed = String(!state.chosen.size);
  data.cpus.forEach((cpu, index) => {
    const [button, chosen, found] = [byId(`choose-${index}`), chosenNames(cpu), foundName(cpu)];
    button.ariaPressed = String(chosen.length > 0);
    button.hidden = !chosen.length && found === undefined;
    if (!button.hidden) button.textContent = cpuLabel(cpu, chosen.length ? chosen : [found]);
  });
  byId("no-cpu").hidden = data.cpus.some((cpu) => foundName(cpu) !== undefined);
}

/** @type {() => void} */
function drawPage() {
  const focus = focusedId();
  for (const button of document.querySelectorAll("nav button")) {
    button.ariaPressed = String(button.dataset.view === state.view);
    byId(button.dataset.view).hidden = button.dataset.view !== state.view;
  }
  drawChooser();
  if (!shownCpus().includes(state.sort?.cpu) && state.sort?.cpu) state.sort = null;
  if (state.view === "cpus") byId("cpus").replaceChildren(...shownCpus().map(machineCard));
  else if (state.view === "coverage") byId("coverage").replaceChildren(coverageCard());
  else {
    drawTable();
    drawDetail();
  }
  // A bookmark, and an entry of the history, go by the title.
  const open = state.view === "instructions" && data.instructions[state.open]?.[0];
  document.title = [open, [...state.chosen].join(", "), data.title, "mdlc report"].filter(Boolean).join(" · ");
  restoreFocus(focus);
}

/** @type {() => void} */
function switchTheme() {
  const style = document.documentElement.style;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
}

byId("title").textContent = data.title;
byId("summary").textContent = `${count(data.cpus.length, "CPU")} · ${count(data.instructions.length, "instruction")}`;
byId("chooser").hidden = data.cpus.length < 2;
fill(byId("chooser"), {}, [
  html("button", { id: "choose-all", click: () => takeStep(() => state.chosen.clear()) }, "All CPUs"),
  data.cpus.map((cpu, index) =>
    html("button", { id: `choose-${index}`, title: cpu.processors.join(", "), click: () => takeStep(() => toggleCpu(cpu)) })),
  html("span", { id: "no-cpu", class: "dim" }, "No CPU or processor has such a name."),
]);
for (const button of document.querySelectorAll("nav button")) {
  button.addEventListener("click", () => takeStep(() => (state.view = button.dataset.view)));
}
byId("find-cpu").addEventListener("input", drawChooser);
// These two controls hold their own state, so there is nothing more to change.
byId("search").addEventListener("input", () => takeStep(() => {}, true));
byId("status").addEventListener("change", () => takeStep(() => {}));
byId("units").addEventListener("change", () => takeStep(() => (state.units = byId("units").checked ? "on" : "off")));
byId("scroller").addEventListener("scroll", () => state.view === "instructions" && drawRows());
byId("table").addEventListener("keydown", moveByKey);
byId("theme").addEventListener("click", () => takeStep(switchTheme));
addEventListener("resize", () => state.view === "instructions" && drawPage());
addEventListener("keydown", (event) => event.key === "Escape" && state.view === "instructions" && openInstruction(null));
addEventListener("popstate", loadEntry);
addEventListener("beforeunload", rememberPlace);
loadEntry();
