// The panel for the open instruction.

/** @type {(instruction: ?number) => void} */
function openInstruction(instruction) {
  state.open = instruction;
  const rows = byId("table").querySelectorAll(".row");
  const name = data.instructions[instruction]?.[0];
  // The rows stay, and so does the keyboard's focus.
  for (const row of rows) row.classList.toggle("open", row.cells[0].textContent === name);
  drawDetail();
  saveAddress();
}

/** @type {(cpu: Cpu, timing: Timing) => Element} */
function detailOnCpu(cpu, timing) {
  const uops = timing.uops === null ? "? micro-ops" : count(timing.uops, "micro-op");
  const figures = timing.coverage === UNSUPPORTED
    ? "unsupported"
    : `latency ${figure(timing.latency)} · throughput ${figure(timing.throughput)} · ${uops}`;
  return html("section", {},
    html("h3", {}, cpu.name, " ", html("span", { class: "dim" }, figures)),
    COVERAGE[timing.coverage] === "defaulted" && html("p", { class: "defaulted" }, "A result that no rule times has the default latency."),
    timing.ways.map((way) => drawWay(cpu, way)));
}

/** @type {() => void} */
function drawDetail() {
  byId("detail").hidden = state.open === null;
  if (state.open === null) return;
  const [name, own] = data.instructions[state.open];
  byId("detail").replaceChildren(
    html("button", { class: "close", "aria-label": "Close", click: () => openInstruction(null) }, "×"),
    html("h2", {}, name),
    html("p", { class: "dim" }, html("code", {}, data.signatures[data.classes[own]])),
    ...shownCpus().map((cpu) => detailOnCpu(cpu, timingOf(cpu, state.open))),
  );
}
