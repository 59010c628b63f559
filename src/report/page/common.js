// The data, the reader's choices, and the only two ways to make an element. Neither parses markup.
"use strict";

/**
 * @typedef {{kind: string, verb: string, name: string, phase?: number, cycles: number, notes?: string[], when?: string}} Line
 * @typedef {{origin: string, names: string, units: string[], events: number[]}} Way
 * @typedef {{throughput: ?number, uops: ?number, units: string, ways: Way[]}} Schedule
 * @typedef {{name: string, cluster: ?string, kinds: string[], slots: number[], allSlots: boolean}} Unit
 * @typedef {{kind: string, name: string, cycles: number, from: number[], to: number[]}} Wire
 * @typedef {{name: string, processors: string[], issueWidth: number, reorderBuffer: number, firstExecute: number,
 *   slots: string[], units: Unit[], wires: Wire[], rows: number[],
 *   timings: [number, ?number, number, string][], schedules: Schedule[], events: Line[], phases: Record<number, string>,
 *   coverage: number[]}} Cpu
 * @typedef {Schedule & {coverage: number, latency: ?number, defaulted: string}} Timing
 * @typedef {"latency" | "throughput" | "units"} Field
 * @typedef {Node | string | false | null | undefined} Child
 */

/** @type {(id: string) => any} */
const byId = (id) => document.getElementById(id);

/** @type {{title: string, instructions: [string, number][], classes: number[], signatures: string[], cpus: Cpu[]}} */
const data = JSON.parse(byId("data").textContent);

const COVERAGE = ["modeled", "defaulted", "unsupported"];
const UNSUPPORTED = 2;

/** `chosen` has the names by which the reader chose CPUs, which may be those of processors.
 * Until the reader sets `units`, they are shown if there is room.
 * @type {{view: string, chosen: Set<string>, open: ?number, sort: ?{cpu?: Cpu, field?: Field, sign: number}, units?: string}} */
const state = { view: "instructions", chosen: new Set(), open: null, sort: null };

/** A CPU's own name wins over another's processor. @type {Map<string, Cpu>} */
const cpusByName = new Map([
  ...data.cpus.flatMap((cpu) => cpu.processors.map((name) => [name, cpu])),
  ...data.cpus.map((cpu) => [cpu.name, cpu]),
]);

/** @type {(cpu: Cpu) => string[]} */
const chosenNames = (cpu) => [...state.chosen].filter((name) => cpusByName.get(name) === cpu);

/** With none chosen, all are shown. @type {() => Cpu[]} */
const shownCpus = () => data.cpus.filter((cpu) => !state.chosen.size || chosenNames(cpu).length);

/** A CPU's name, and the processors that it stands for here. @type {(cpu: Cpu, names?: string[]) => string} */
function cpuLabel(cpu, names = chosenNames(cpu)) {
  const processors = names.filter((name) => name !== cpu.name);
  return processors.length ? `${cpu.name} (${processors.join(", ")})` : cpu.name;
}

/** @type {Map<Cpu, Timing[]>} */
const timings = new Map(data.cpus.map((cpu) => [
  cpu,
  cpu.timings.map(([coverage, latency, schedule, defaulted]) => ({ coverage, latency, defaulted, ...cpu.schedules[schedule] })),
]));

/** @type {(cpu: Cpu, instruction: number) => Timing} */
const timingOf = (cpu, instruction) => timings.get(cpu)[cpu.rows[data.instructions[instruction][1]]];

/** @type {(value: ?number) => string} */
const figure = (value) => (value === null ? "?" : String(Math.round(value * 100) / 100));

/** @type {(number: number, noun: string) => string} */
const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

/** It keeps both ends, since names of one family differ at either. @type {(text: string, most: number) => string} */
function clip(text, most) {
  const half = Math.floor((most - 1) / 2);
  return text.length > most ? `${text.slice(0, half)}…${text.slice(-half)}` : text;
}

/** @type {(texts: string[]) => number} */
const longest = (texts) => texts.reduce((most, text) => Math.max(most, text.length), 0);

/** @type {(element: Element, attributes: object, children: (Child | Child[])[]) => Element} */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== undefined) element.setAttribute(name, value);
  }
  for (const child of children.flat()) if (child) element.append(child);
  return element;
}

/** @type {(tag: string, attributes: object, ...children: (Child | Child[])[]) => Element} */
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);

/** @type {typeof html} */
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
