// The table of instructions. Only the rows in view are in the document.

/** As in the style sheet. */
const ROW_HEIGHT = 28;
const lowerNames = data.instructions.map(([name]) => name.toLowerCase());
const LONGEST_NAME = 48;
const nameWidth = 24 + 8 * Math.min(LONGEST_NAME, Math.max(11, longest(lowerNames)));

/** The instructions that pass the filters, in order. @type {number[]} */
let listed = [];
/** How far the list is scrolled, which a hidden one forgets; and the filters and order for which that holds. */
const scrolled = { top: 0, listing: "" };
/** The instruction at which Tab enters the list. @type {?number} */
let current = null;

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
    const usesUnit = onSomeCpu((timing) =>
      [timing.units, ...timing.ways.map((way) => way.names)].some((name) => name.toLowerCase().includes(word)));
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
  const id = `sort-${data.cpus.indexOf(cpu)}-${field ?? "name"}`;
  const click = () => {
    takeStep(() => (state.sort = { cpu, field, sign: -sign || 1 }));
    byId(id).focus();
  };
  const order = ["descending", undefined, "ascending"][sign + 1];
  return html("th", { class: field ?? "name", "aria-sort": order }, html("button", { id, click }, label));
}

/** A heading wraps, and best between the words of a name. @type {(label: string) => Child[]} */
const breakable = (label) => label.split(/(?<=_)|(?<=[a-z\d])(?=[A-Z][a-z])/).flatMap((word) => [word, html("wbr", {})]);

/** @type {() => void} */
function drawTable() {
  const topmost = listed[Math.floor(scrolled.top / ROW_HEIGHT)];
  const listing = JSON.stringify([byId("search").value, byId("status").value, state.sort?.cpu?.name, state.sort?.field, state.sort?.sign]);
  listed = sortInstructions(filterInstructions());
  scrolled.top = listing === scrolled.listing ? Math.max(0, listed.indexOf(topmost)) * ROW_HEIGHT + (scrolled.top % ROW_HEIGHT) : 0;
  scrolled.listing = listing;
  if (!listed.includes(state.open)) state.open = null;
  byId("detail").hidden = state.open === null;
  const cpus = shownCpus();
  const own = { latency: 72, throughput: 94 };
  // What the figures leave is shared among the CPUs' units.
  const room = Math.floor((byId("list").clientWidth - 20 - nameWidth) / cpus.length) - own.latency - own.throughput;
  byId("units").checked = state.units ? state.units === "on" : room >= 70;
  const fields = shownFields();
  /** @type {(cpu: Cpu) => number} */
  const unitsWidth = (cpu) => Math.min(Math.max(room, 70), 24 + 7 * Math.max(6, longest(cpu.schedules.map((own) => own.units))));
  const widths = [nameWidth, ...cpus.flatMap((cpu) => fields.map((field) => own[field] ?? unitsWidth(cpu)))];
  byId("table").style.width = `${widths.reduce((sum, width) => sum + width)}px`;
  byId("table").replaceChildren(
    html("colgroup", {}, widths.map((width) => html("col", { style: `width: ${width}px` }))),
    html("thead", {},
      html("tr", {}, html("th", { class: "name" }),
        cpus.map((cpu) => html("th", { class: "cpu", colspan: fields.length, scope: "colgroup" }, breakable(cpuLabel(cpu))))),
      html("tr", {}, sortingHeader("instruction"),
        cpus.flatMap((cpu) => fields.map((field) => sortingHeader(field, cpu, field))))),
    html("tbody", {}),
  );
  const all = count(data.instructions.length, "instruction");
  byId("count").textContent = listed.length === data.instructions.length ? all : `${listed.length.toLocaleString("en")} of ${all}`;
  scrollList(scrolled.top);
}

/** The rows must have their height before the list can scroll to one. @type {(top: number) => void} */
function scrollList(top) {
  drawRows();
  byId("scroller").scrollTop = top;
  drawRows();
}

/** Scrolls as little as brings an instruction below the heading. @type {(instruction: number) => void} */
function reveal(instruction) {
  const top = listed.indexOf(instruction) * ROW_HEIGHT;
  const height = byId("scroller").clientHeight - byId("table").tHead.offsetHeight;
  current = instruction;
  if (top >= 0) scrollList(Math.min(top, Math.max(byId("scroller").scrollTop, top + ROW_HEIGHT - height)));
}

/** @type {(instruction: number) => void} */
function focusRow(instruction) {
  reveal(instruction);
  byId("stop")?.focus({ preventScroll: true });
}

/** The list is one stop for Tab, and these keys move within it. @type {(event: KeyboardEvent) => void} */
function moveByKey(event) {
  const page = Math.max(1, Math.floor(byId("scroller").clientHeight / ROW_HEIGHT) - 3);
  const step = { ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page, End: Infinity, Home: -Infinity }[event.key];
  const row = event.target.closest(".row");
  if (!step || !row) return;
  event.preventDefault();
  const next = listed[Math.min(listed.length - 1, Math.max(0, listed.indexOf(Number(row.dataset.index)) + step))];
  focusRow(next);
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
  scrolled.top = byId("scroller").scrollTop;
  const first = Math.max(0, Math.floor(scrolled.top / ROW_HEIGHT) - 4);
  const hadFocus = byId("table").tBodies[0].contains(document.activeElement);
  const rows = listed.slice(first, first + Math.ceil(innerHeight / ROW_HEIGHT) + 4);
  const stop = rows.includes(current) ? current : listed[Math.ceil(scrolled.top / ROW_HEIGHT)];
  /** @type {(length: number) => Element} */
  const spacer = (length) => html("tr", { style: `height: ${Math.max(0, length) * ROW_HEIGHT}px` });
  /** @type {(index: number) => Element} */
  const row = (index) => {
    const [name] = data.instructions[index];
    return html("tr", { class: index === state.open ? "row open" : "row", "data-index": index, click: () => openInstruction(index) },
      html("td", { class: "name", title: name }, html("button", index === stop ? { id: "stop", tabindex: 0 } : { tabindex: -1 }, clip(name, LONGEST_NAME))),
      cpus.flatMap((cpu) => fields.map((field) => tableCell(timingOf(cpu, index), field))));
  };
  byId("table").tBodies[0].replaceChildren(spacer(first), ...rows.map(row), spacer(listed.length - first - rows.length));
  if (hadFocus) byId("stop")?.focus({ preventScroll: true });
}
