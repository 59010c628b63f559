// The drawing of a CPU: slots on the left, a row for each unit, and a vertical wire for each forward,
// bypass, resource and group. Wires never overlap, however many there are.

/** @typedef {Unit & {ids: number[], label: string, detail: string, y: number}} Box */

const CHARACTER = 7.3;
const BOX_HEIGHT = 24;
const PITCH = 30;
const WIRE_KEYS = {
  forward: "a forward from ● to ◀, with its change in latency",
  bypass: "a tagged bypass from ● to ◀, with its change in latency",
  resource: "a resource, and the units that claim it",
  group: "a group of units",
};

/** Past a dozen units, those that nothing in the drawing tells apart share a box. @type {(cpu: Cpu) => Box[]} */
function unitBoxes(cpu) {
  const ends = cpu.wires.flatMap((wire) => [new Set(wire.from), new Set(wire.to)]);
  const boxes = new Map();
  cpu.units.forEach((unit, id) => {
    const alike = [unit.cluster, unit.kinds, unit.slots, unit.allSlots, ends.map((end) => +end.has(id))];
    const key = cpu.units.length > 12 ? JSON.stringify(alike) : id;
    if (!boxes.has(key)) boxes.set(key, { ...unit, ids: [] });
    boxes.get(key).ids.push(id);
  });
  return [...boxes.values()].map((box) => {
    const label = box.ids.length > 1 ? `${clip(box.kinds[0] ?? box.name, 28)} ×${box.ids.length}` : clip(box.name, 32);
    const kinds = box.kinds.filter((kind, index) => (box.ids.length > 1 ? index > 0 : kind !== box.name));
    return { ...box, label, detail: clip([...kinds, ...(box.allSlots ? ["all its slots"] : [])].join(", "), 30) };
  });
}

/** Slots that feed the same units share a box. @type {(cpu: Cpu, boxes: Box[]) => {label: string, names: string[], fed: Box[]}[]} */
function slotBoxes(cpu, boxes) {
  const groups = new Map();
  cpu.slots.forEach((name, id) => {
    const key = boxes.map((box) => +box.slots.includes(id)).join("");
    if (!groups.has(key)) groups.set(key, { names: [], fed: boxes.filter((box) => box.slots.includes(id)) });
    groups.get(key).names.push(name);
  });
  const slots = [...groups.values()].map((group) => {
    const names = group.names.join(" ");
    return { ...group, label: names.length > 16 && group.names.length > 1 ? count(group.names.length, "slot") : clip(names, 24) };
  });
  return slots.length ? slots : [{ label: `issue ×${cpu.issueWidth}`, names: ["No slots are declared"], fed: boxes }];
}

/** @type {(wire: Wire) => string} */
const wireLabel = (wire) =>
  wire.name + (wire.cycles ? ` ${wire.cycles < 0 ? "+" : "−"}${Math.abs(wire.cycles)}` : "");

/** @type {(wire: Wire, x: number, top: number, boxes: Box[]) => Element} */
function drawWire(wire, x, top, boxes) {
  const [from, to] = [wire.from, wire.to].map((ids) => boxes.filter((box) => ids.includes(box.ids[0])));
  const bottom = [...from, ...to].reduce((most, box) => Math.max(most, box.y), top);
  return svg("g", { class: `wire ${wire.kind}` },
    svg("title", {}, wire.name),
    svg("path", { d: `M${x} ${top}V${bottom}` }),
    svg("text", { transform: `translate(${x + 2} ${top - 6}) rotate(-45)` }, wireLabel(wire)),
    from.map((box) => svg("circle", { cx: x, cy: box.y, r: 4 })),
    to.map((box) => svg("polygon", { points: `${x - 14},${box.y} ${x - 4},${box.y - 5} ${x - 4},${box.y + 5}` })),
    to.map((box) => svg("path", { d: `M${x - 5} ${box.y}H${x}` })));
}

/** @type {(cpu: Cpu) => Element} */
function drawMachine(cpu) {
  const boxes = unitBoxes(cpu);
  const slots = slotBoxes(cpu, boxes);
  const slant = cpu.wires.length ? 16 + longest(cpu.wires.map(wireLabel)) * CHARACTER * Math.SQRT1_2 : 0;
  const clusters = [];
  let y = slant + 8;
  boxes.forEach((box, index) => {
    const previous = boxes[index - 1]?.cluster ?? null;
    if (box.cluster !== previous) y += (previous ? 10 : 0) + (box.cluster ? 22 : 0);
    if (box.cluster && box.cluster !== previous) clusters.push({ name: box.cluster, top: y - 22 });
    box.y = y + BOX_HEIGHT / 2;
    y += PITCH;
    if (box.cluster) clusters.at(-1).bottom = y;
  });
  const span = Math.max(y - slant, slots.length * PITCH);
  const slotWidth = 20 + CHARACTER * longest(slots.map((slot) => slot.label));
  const left = slotWidth + 70;
  const width = 30 + CHARACTER * Math.max(12, longest(boxes.map((box) => box.label + box.detail)));
  const xs = [];
  let right = left + width + 12;
  for (const wire of cpu.wires) xs.push((right += wire.to.length ? 26 : 21));
  const drawnSlots = slots.map((slot, index) => {
    const y = slant + 4 + (span * (index + 0.5)) / slots.length;
    return svg("g", {}, svg("title", {}, slot.names.join(", ")),
      slot.fed.map((box) => svg("path", { d: `M${slotWidth} ${y}C${left - 30} ${y} ${slotWidth + 30} ${box.y} ${left} ${box.y}` })),
      svg("rect", { class: "slot", x: 1, y: y - BOX_HEIGHT / 2, width: slotWidth, height: BOX_HEIGHT, rx: 12 }),
      svg("text", { x: 11, y }, slot.label));
  });
  const drawnUnits = boxes.map((box) => svg("g", {},
    svg("title", {}, `${box.ids.map((id) => cpu.units[id].name).join(", ")}: ${box.kinds.join(", ")}`),
    xs.length > 0 && svg("path", { class: "rail", d: `M${left + width} ${box.y}H${right + 10}` }),
    svg("rect", { class: "unit", x: left, y: box.y - BOX_HEIGHT / 2, width, height: BOX_HEIGHT, rx: 4 }),
    svg("text", { x: left + 9, y: box.y }, box.label),
    svg("text", { class: "dim", x: left + width - 9, y: box.y, "text-anchor": "end" }, box.detail)));
  const drawnClusters = clusters.map(({ name, top, bottom }) => svg("g", {},
    svg("rect", { class: "cluster", x: left - 7, y: top, width: width + 14, height: bottom - top, rx: 7 }),
    svg("text", { class: "dim", x: left + 2, y: top + 11 }, clip(name, width / CHARACTER))));
  return svg("svg", { width: right + slant + 12, viewBox: `0 0 ${right + slant + 12} ${slant + span + 8}`, role: "img", "aria-label": `The units of ${cpuLabel(cpu)}` },
    drawnClusters, drawnSlots, drawnUnits, cpu.wires.map((wire, index) => drawWire(wire, xs[index], slant, boxes)));
}

/** @type {(cpu: Cpu) => Element} */
function machineCard(cpu) {
  const facts = [`issue width ${cpu.issueWidth}`, count(cpu.units.length, "unit")];
  if (cpu.reorderBuffer) facts.push(`reorder buffer of ${cpu.reorderBuffer}`);
  const keys = Object.entries(WIRE_KEYS).filter(([kind]) => cpu.wires.some((wire) => wire.kind === kind));
  const drawing = drawMachine(cpu);
  return html("section", { class: "card", style: `flex-basis: ${Math.max(440, +drawing.getAttribute("width") + 36)}px` },
    html("h2", {}, cpuLabel(cpu), " ", html("span", { class: "dim" }, facts.join(" · "))),
    html("div", { id: `drawing-${data.cpus.indexOf(cpu)}`, class: "wide" }, drawing),
    keys.map(([kind, meaning]) => html("p", { class: "dim" }, html("b", { class: kind }, "━ "), meaning)),
    html("p", { class: "dim" }, `Processors: ${cpu.processors.join(", ")}`));
}
