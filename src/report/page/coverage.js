// How many instructions each CPU models.

/** @type {(cpu: Cpu) => Element} */
function coverageRow(cpu) {
  /** @type {(status: number) => void} */
  const list = (status) => {
    Object.assign(state, { view: "instructions", chosen: new Set([cpu]) });
    [byId("status").value, byId("search").value] = [String(status), ""];
    drawPage();
    byId("status").focus();
  };
  return html("tr", {}, html("th", {}, cpu.name),
    cpu.coverage.map((number, status) =>
      html("td", {}, number ? html("button", { click: () => list(status) }, number.toLocaleString("en")) : "0")),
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
