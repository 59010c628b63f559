// How many instructions each CPU models.

/** @type {(cpu: Cpu) => Element} */
function coverageRow(cpu) {
  /** @type {(status: number) => void} */
  const list = (status) => {
    takeStep(() => {
      const names = chosenNames(cpu);
      Object.assign(state, { view: "instructions", chosen: new Set(names.length ? names : [cpu.name]) });
      [byId("status").value, byId("search").value] = [String(status), ""];
    });
    byId("status").focus();
  };
  /** @type {(number: number, status: number) => Element} */
  const link = (number, status) => html("button", {
    id: `list-${data.cpus.indexOf(cpu)}-${status}`,
    "aria-label": `${count(number, `${COVERAGE[status]} instruction`)} on ${cpuLabel(cpu)}`,
    click: () => list(status),
  }, number.toLocaleString("en"));
  return html("tr", {}, html("th", { scope: "row" }, cpuLabel(cpu)),
    cpu.coverage.map((number, status) => html("td", {}, number ? link(number, status) : "0")),
    html("td", {}, html("div", { class: "meter" },
      cpu.coverage.map((number, status) => html("div", { class: COVERAGE[status], style: `flex: ${number}` })))));
}

/** @type {() => Element} */
const coverageCard = () => html("section", { class: "card" },
  html("h2", {}, "Coverage"),
  html("p", { class: "dim" }, "Modeled: rules time every result. Defaulted: some result has the default latency. " +
    "Unsupported: no unit runs it. Choose a number to list those instructions."),
  html("table", {},
    html("tr", {}, ["CPU", ...COVERAGE, ""].map((label) => html("th", { class: "dim" }, label))),
    shownCpus().map(coverageRow)));
