// One behavior's reads, writes and claims, by phase.

/** @type {(line: Line) => number} */
const lastPhase = (line) => line.phase + Math.max(1, line.cycles) - 1;

/** A phase with no name counts from the first execute phase. @type {(cpu: Cpu, phase: number) => string} */
function phaseName(cpu, phase) {
  const [start, steps] = [cpu.phases[cpu.firstExecute], phase - cpu.firstExecute];
  return cpu.phases[phase] ?? (start ? `${start}${steps < 0 ? "−" : "+"}${Math.abs(steps)}` : String(phase));
}

/** The first and last phase of each column. A stretch in which nothing starts or ends is one column.
 * @type {(cpu: Cpu, lines: Line[]) => [number, number][]} */
function phaseColumns(cpu, lines) {
  const ends = lines.filter((line) => line.phase !== undefined).flatMap((line) => [line.phase, lastPhase(line)]);
  const columns = [];
  for (const phase of [...new Set([cpu.firstExecute, ...ends])].sort((a, b) => a - b)) {
    const next = columns.length ? columns.at(-1)[1] + 1 : phase;
    if (phase - next > 3) columns.push([next, phase - 1]);
    else for (let between = next; between < phase; between++) columns.push([between, between]);
    columns.push([phase, phase]);
  }
  return columns;
}

/** @type {(line: Line, columns: [number, number][]) => Element} */
function pipelineRow(line, columns) {
  const covered = columns.filter(([first, last]) => first >= line.phase && last <= lastPhase(line));
  const bar = html("div", { class: `bar ${line.kind}` }, line.cycles === 1 ? line.verb : `${line.verb} ×${line.cycles}`);
  const cells = columns.map((column) =>
    column === covered[0] ? html("td", { class: "cell", colspan: covered.length }, bar)
      : !covered.includes(column) && html("td", { class: "cell" }));
  const notes = [...(covered.length ? [] : [bar.textContent]), ...(line.notes ?? [])];
  return html("tr", {}, html("th", { class: "label" }, line.name), cells, html("td", { class: "note" }, notes.join("; ")));
}

/** @type {(cpu: Cpu, way: Way) => Element} */
function drawWay(cpu, way) {
  const lines = way.events.map((index) => cpu.events[index]);
  const [ports, tests] = ["port", "test"].map((kind) => lines.filter((line) => line.kind === kind));
  const bars = lines.filter((line) => line.kind !== "port" && line.kind !== "test");
  const columns = phaseColumns(cpu, bars);
  const headers = columns.map(([first, last]) => first === last
    ? html("th", { class: "phase", title: `phase ${first}` }, phaseName(cpu, first))
    : html("th", { class: "phase", title: count(last - first + 1, "phase") }, "⋯"));
  const rows = bars.flatMap((line, index) => [
    line.when && line.when !== bars[index - 1]?.when &&
      html("tr", {}, html("th", { class: "when", colspan: columns.length + 2 }, `if ${line.when}`)),
    pipelineRow(line, columns),
  ]);
  const limits = ports.map((line) => `${line.name} in ${line.notes[0]}${line.when ? ` if ${line.when}` : ""}`);
  return html("div", { class: "way" },
    html("h4", {}, way.units.join(" | "), " ", html("span", { class: "dim" }, `${way.origin} ${way.names}`.trim())),
    limits.length > 0 && html("p", { class: "dim" }, limits.join(", ")),
    bars.length
      ? html("div", { class: "wide" }, html("table", { class: "pipeline" }, html("tr", {}, html("th", {}), headers), rows))
      : html("p", { class: "dim" }, "No rule applies."),
    tests.map((line) => html("p", { class: "test dim" }, html("code", {}, `${line.name}: ${line.notes[0]}`))));
}
