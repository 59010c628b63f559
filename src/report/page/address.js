// The address, which holds the reader's choices, and the browser's history, which has an entry for each step.

/** @type {() => string} */
function currentAddress() {
  const { sort } = state;
  const entries = [["view", state.view], ["search", byId("search").value], ["status", byId("status").value],
    ["open", data.instructions[state.open]?.[0]], ...[...state.chosen].map((name) => ["cpu", name]),
    ["sort", sort && (sort.field ?? "name")], ["of", sort?.cpu?.name], ["order", sort?.sign < 0 && "descending"],
    ["units", state.units], ["theme", document.documentElement.style.colorScheme]];
  return `#${new URLSearchParams(entries.filter((entry) => entry[1]))}`;
}

/** @type {(noun: string, name: string, known: string[]) => string} */
function unknownName(noun, name, known) {
  const letters = (text) => text.toLowerCase().replace(/[^a-z\d]/g, "");
  const wanted = letters(name);
  const alike = known.length <= 5 ? known : known.filter((own) => wanted && letters(own).includes(wanted)).slice(0, 5);
  return `The link names the ${noun} “${name}”, which this report lacks.${alike.length ? ` It has ${alike.join(", ")}.` : ""}`;
}

/** Takes the choices from the address, and gives a sentence on each that it cannot follow. @type {() => string[]} */
function readAddress() {
  const address = new URLSearchParams(location.hash.slice(1));
  const faults = new Set();
  /** @type {(key: string, noun: string, known: string[]) => string[]} */
  const allOf = (key, noun, known) => address.getAll(key).filter((name) => {
    if (name && !known.includes(name)) faults.add(unknownName(noun, name, known));
    return known.includes(name);
  });
  /** @type {(key: string, noun: string, known: string[]) => string | undefined} */
  const oneOf = (key, noun, known) => allOf(key, noun, known)[0];
  const cpuNames = [...cpusByName.keys()];
  state.chosen = new Set(allOf("cpu", "CPU", cpuNames));
  if (faults.size && !state.chosen.size) faults.add("All CPUs are shown instead.");
  const instructionNames = data.instructions.map(([name]) => name);
  const open = instructionNames.indexOf(oneOf("open", "instruction", instructionNames));
  const sign = oneOf("order", "order", ["ascending", "descending"]) === "descending" ? -1 : 1;
  const field = oneOf("sort", "column", ["name", "latency", "throughput", "units"]);
  const cpu = cpusByName.get(oneOf("of", "CPU", cpuNames)) ?? shownCpus()[0];
  state.view = oneOf("view", "view", ["instructions", "cpus", "coverage"]) ?? "instructions";
  state.open = open < 0 ? null : open;
  state.sort = field === "name" ? { sign } : field && cpu ? { cpu, field, sign } : null;
  state.units = oneOf("units", "setting of units", ["on", "off"]);
  document.documentElement.style.colorScheme = oneOf("theme", "theme", ["light", "dark"]) ?? "";
  byId("search").value = address.get("search") ?? "";
  byId("status").value = oneOf("status", "status", ["0", "1", "2"]) ?? "";
  return [...faults];
}

/** The key of the history's entry that is shown. @type {?number} */
let entry = null;
/** Where the reader left each entry. After Back or Forward, it is too late to write that into the entry itself.
 * @type {Map<number, Place>} */
const places = new Map();

/** @type {(how: "pushState" | "replaceState", address: string, place?: Place) => void} */
function writeEntry(how, address, place) {
  try {
    history[how]({ entry, place }, "", address);
  } catch {
    // A sandboxed frame has no address to change, and the page works without one.
  }
}

/** The entry's own copy outlasts the page. @type {() => void} */
function rememberPlace() {
  places.set(entry, currentPlace());
  writeEntry("replaceState", location.href, places.get(entry));
}

/** Letters typed in a row make one step. */
let wasTyping = false;

/** Makes a change, draws the result, and gives it an entry. @type {(change: () => unknown, isTyping?: boolean) => void} */
function takeStep(change, isTyping = false) {
  const goesOn = isTyping && wasTyping;
  wasTyping = isTyping;
  if (!goesOn) rememberPlace();
  change();
  byId("notice").textContent = "";
  drawPage();
  if (currentAddress() === location.hash) return;
  if (!goesOn) entry = Math.random();
  writeEntry(goesOn ? "replaceState" : "pushState", currentAddress());
}

/** Shows the entry that a link, Back or Forward has led to. @type {() => void} */
function loadEntry() {
  if (entry !== null) places.set(entry, currentPlace());
  entry = history.state?.entry ?? Math.random();
  wasTyping = false;
  const place = places.get(entry) ?? history.state?.place;
  const faults = readAddress();
  byId("notice").textContent = faults.join(" ");
  drawPage();
  if (place) restorePlace(place);
  else if (state.view === "instructions" && state.open !== null) reveal(state.open);
  // A faulty link stays as it was, so that the reader can correct it.
  writeEntry("replaceState", faults.length ? location.href : currentAddress(), place);
}
