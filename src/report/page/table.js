// The table of instructions. Only the rows in view are in the document.

/** As in the style sheet. */
const ROW_HEIGHT = 28;
const lowerNames = data.instructions.map(([name]) => name.toLowerCase());
const nameWidth = 24 + 8 * Math.min(30, Math.max(11, longest(lowerNames)));

/** The instructions that pass the filters, in order. @type {number[]} */
let listed = [];

/** @type {() => Field[]} */
const shownFields = () => (byId("units").checked ? ["latency", "throughput", "units"] : ["latency", "throughput"]);

/** Whether an instruction passes `test` on some shown CPU. @type {(test: (timing: Timing) => boolean) => (instruction: number) => boolean} */
function onSomeCpu(test) {
  const passes = shownCpus().map((cpu) => ({ rows: cpu.rows, own: timings.get(cpu).map(test) }));
  const classes = data.classes.map((_, index) => passes.some(({ rows, own }) => own[rows[index]]));
  return (instruction) => classes[data.instructions[instruction][1]];
}

/** @type {() => number[]} */
function filterInstructions() {
  const [words, status] = [byId("search").value.toLowerCase().match(/\S+/g) ?? [], byId("status").value];
  let found = [...lowerNames.keys()];
  if (status) found = found.filter(onSomeCpu((timing) => timing.coverage === Number(status)));
  for (const word of words) {
    const usesUnit = onSomeCpu((timing) => timing.units.toLowerCase().includes(word));
    found = found.filter((index) => lowerNames[index].includes(word) || usesUnit(index));
  }
  // Names that start with the first word come first, then those that hold it.
  const rank = lowerNames.map((name) => (name.startsWith(words[0]) ? 0 : name.includes(words[0]) ? 1 : 2));
  return words.length ? found.sort((a, b) => rank[a] - rank[b]) : found;
}

/** What has no figure comes last, in either direction. @type {(found: number[]) => number[]} */
function sortInstructions(found) {
  if (!state.sort) return found;
  const { cpu, field, sign } = state.sort;
  const keys = lowerNames.map((name, index) => {
    const timing = cpu && timingOf(cpu, index);
    return !timing ? name : timing.coverage === UNSUPPORTED ? null : timing[field];
  });
  return found.sort((first, second) => {
    const [a, b] = [keys[first], keys[second]];
    return a === b ? 0 : a === null ? 1 : b === null ? -1 : a < b ? -sign : sign;
  });
}

/** @type {(label: string, cpu?: Cpu, field?: Field) => Element} */
function sortingHeader(label, cpu, field) {
  const sign = state.sort && state.sort.cpu === cpu && state.sort.field === field ? state.sort.sign : 0;
  const click = () => {
    state.sort = { cpu, field, sign: -sign || 1 };
    drawTable();
  };
  const order = ["descending", undefined, "ascending"][sign + 1];
  return html("th", { class: field ?? "name", "aria-sort": order }, html("button", { click }, label));
}

/** @type {() => void} */
function drawTable() {
  listed = sortInstructions(filterInstructions());
  const [cpus, fields] = [shownCpus(), shownFields()];
  /** @type {(cpu: Cpu) => number} */
  const unitsWidth = (cpu) => 24 + 7 * Math.min(44, Math.max(6, longest(cpu.schedules.map((own) => own.units))));
  const own = { latency: 72, throughput: 94 };
  const widths = [nameWidth, ...cpus.flatMap((cpu) => fields.map((field) => own[field] ?? unitsWidth(cpu)))];
  byId("table").style.width = `${widths.reduce((sum, width) => sum + width)}px`;
  byId("table").replaceChildren(
    html("colgroup", {}, widths.map((width) => html("col", { style: `width: ${width}px` }))),
    html("thead", {},
      html("tr", {}, html("th", { class: "name" }),
        cpus.map((cpu) => html("th", { class: "cpu", colspan: fields.length, title: cpu.name }, cpu.name))),
      html("tr", {}, sortingHeader("instruction"),
        cpus.flatMap((cpu) => fields.map((field) => sortingHeader(field, cpu, field))))),
    html("tbody", {}),
  );
  const all = count(data.instructions.length, "instruction");
  byId("count").textContent = listed.length === data.instructions.length ? all : `${listed.length.toLocaleString("en")} of ${all}`;
  byId("scroller").scrollTop = 0;
  drawRows();
}

/** @type {(timing: Timing, field: Field) => Element} */
function tableCell(timing, field) {
  if (timing.coverage === UNSUPPORTED) return html("td", { class: `${field} unsupported`, title: "unsupported" }, "–");
  if (field === "units") return html("td", { class: field, title: timing.units }, timing.units);
  return html("td", { class: field === "latency" ? `${field} ${COVERAGE[timing.coverage]}` : field }, figure(timing[field]));
}

/** @type {() => void} */
function drawRows() {
  const [cpus, fields] = [shownCpus(), shownFields()];
  const first = Math.max(0, Math.floor(byId("scroller").scrollTop / ROW_HEIGHT) - 4);
  const rows = listed.slice(first, first + Math.ceil(innerHeight / ROW_HEIGHT) + 4);
  /** @type {(length: number) => Element} */
  const spacer = (length) => html("tr", { style: `height: ${Math.max(0, length) * ROW_HEIGHT}px` });
  /** @type {(index: number) => Element} */
  const row = (index) => {
    const [name] = data.instructions[index];
    return html("tr", { class: index === state.open ? "row open" : "row", click: () => openInstruction(index) },
      html("td", { class: "name", title: name }, html("button", {}, name)),
      cpus.flatMap((cpu) => fields.map((field) => tableCell(timingOf(cpu, index), field))));
  };
  byId("table").tBodies[0].replaceChildren(spacer(first), ...rows.map(row), spacer(listed.length - first - rows.length));
}
