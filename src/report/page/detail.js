// The panel for the open instruction.

/** `null` closes the panel. @type {(instruction: ?number) => void} */
function openInstruction(instruction) {
  const row = instruction ?? state.open;
  if (row === null) return;
  takeStep(() => (state.open = instruction));
  // The panel takes room from the list, and a closed one gives the focus back to its row.
  focusRow(row);
}

/** @type {(cpu: Cpu, timing: Timing) => Element} */
function detailOnCpu(cpu, timing) {
  const uops = timing.uops === null ? "? micro-ops" : count(timing.uops, "micro-op");
  const figures = timing.coverage === UNSUPPORTED
    ? "unsupported"
    : `latency ${figure(timing.latency)} · throughput ${figure(timing.throughput)} · ${uops}`;
  return html("section", {},
    html("h3", {}, cpuLabel(cpu), " ", html("span", { class: "dim" }, figures)),
    COVERAGE[timing.coverage] === "defaulted" && html("p", { class: "defaulted" }, `No rule times ${timing.defaulted || "it"}, so the default latency applies.`),
    timing.ways.map((way) => drawWay(cpu, way)));
}

/** The instruction that the panel last showed. @type {?number} */
let detailed = null;

/** @type {() => void} */
function drawDetail() {
  const scroll = state.open === detailed ? byId("detail").scrollTop : 0;
  detailed = state.open;
  byId("detail").hidden = state.open === null;
  if (state.open === null) return;
  const [name, own] = data.instructions[state.open];
  byId("detail").replaceChildren(
    html("button", { id: "close", class: "close", "aria-label": "Close", click: () => openInstruction(null) }, "×"),
    html("h2", {}, name),
    html("p", { class: "dim" }, html("code", {}, data.signatures[data.classes[own]])),
    ...shownCpus().map((cpu) => detailOnCpu(cpu, timingOf(cpu, state.open))),
  );
  byId("detail").scrollTop = scroll;
}
