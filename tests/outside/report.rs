//! Drives the page of `mdlc report` in headless Chromium. The expected figures are worked out on paper.

use crate::common::{Sandbox, mdlc, succeed};
use crate::trial;
use libtest_mimic::Trial;
use serde_json::{Value, json};
use std::process::Command;

const TWO_CPUS: &str = r#"
phases { F, E[1..40] }
register_class Reg { r[0..7] }
cpu Small { func_unit Alu a(); }
cpu Big("</script><img src=x>{data}") {
  issue s0, s1, s2;
  func_unit Alu a0();
  func_unit Alu a1();
  func_unit Slow slow();
  forward slow -> Alu(1);
}
func_unit Alu() { subunit add(); }
func_unit Slow() { resource stage; subunit divide(stage); }
predicate Odd : [{ a<b && "<!--<script></script><img src=x>" }];
subunit add() {{ use(E1, $a) from Late (2); def(E1, $d); }}
subunit divide(resource stage) {{
  use(E1:7, stage);
  if Odd { def(E30, $d) as Late; } else { def(E2, $d); }
}}
instruction ADD(Reg d(O), Reg a(I)) { subunit(add); }
instruction DIV(Reg d(O), Reg a(I)) { subunit(divide); }
instruction PAIR(Reg d(O), Reg e(O), Reg a(I)) { subunit(add); }
"#;

pub fn trials() -> Vec<Trial> {
    let tests: [(&str, fn()); 8] = [
        ("report keeps each step in its address", address),
        ("report follows the keyboard through a long list", keyboard),
        ("report searches, sorts and opens instructions", instructions),
        ("report draws CPUs and coverage, and names stay text", drawings),
        ("report holds only the rows in view", many_instructions),
        ("report keeps the reader's place and focus", place),
        ("report names a link's processor, and what a link gets wrong", links),
        ("report is legible in a narrow window", narrow),
    ];
    tests.into_iter().map(|(name, test)| trial(name, &["chromium"], test)).collect()
}

/// Runs `steps`, the body of a JavaScript function, on the report of `description`.
fn drive(description: &str, options: &[&str], steps: &str) -> Value {
    let sandbox = Sandbox::new();
    let page = succeed(
        mdlc().arg("report").arg(sandbox.write("model.mdl", description)).args(["-o", "-"]).args(options),
    );
    let driver = include_str!("report_driver.js");
    let page = sandbox
        .write("page.html", format!("{page}<script>{driver}drive(async () => {{ {steps} }});</script>"));
    let mut chromium = Command::new("chromium");
    chromium.args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]);
    chromium.args([
        "--disable-background-networking",
        "--disable-component-update",
        "--dump-dom",
        "--window-size=800,600",
        "--virtual-time-budget=20000",
    ]);
    // Chromium's sandbox refuses to run as root.
    if cfg!(unix) && succeed(Command::new("id").arg("-u")).trim() == "0" {
        chromium.arg("--no-sandbox");
    }
    let dom =
        succeed(chromium.arg(format!("--user-data-dir={}", sandbox.path("profile").display())).arg(page));
    let encoded = dom.split_once("RESULT ").and_then(|rest| rest.1.split_once(" END")).expect(&dom).0;
    let mut pieces = encoded.split('%');
    let mut bytes = Vec::from(pieces.next().unwrap());
    for piece in pieces {
        bytes.push(u8::from_str_radix(&piece[..2], 16).unwrap());
        bytes.extend(piece[2..].bytes());
    }
    serde_json::from_slice(&bytes).expect(&dom)
}

fn instructions() {
    let steps = r##"
        const seen = { both: rows(".row") };
        search("pai");
        seen.byName = texts(".row .name");
        search("SLOW");
        seen.byUnit = texts(".row .name");
        press("#chooser button", "Small");
        seen.notOnSmall = texts(".row .name");
        search("");
        press("#chooser button", "All CPUs");
        press("#chooser button", "Big");
        seen.cpus = texts("th.cpu");
        press("th button", "throughput");
        seen.rising = texts(".row .name");
        press("th button", "throughput");
        seen.falling = texts(".row .name");
        press(".row button", "DIV");
        seen.heading = texts("#detail h2, #detail h3");
        seen.diagram = rows(".pipeline tr");
        seen.tests = texts("#detail .test");
        seen.images = all("img").length;
        return seen;"##;
    // Two ALUs give half a cycle; the divider holds its stage for seven.
    let expected = json!({
        "both": ["ADD;1;1;a;1;0.5;a0 | a1", "DIV;–;–;–;30;7;slow", "PAIR;1;1;a;1;0.5;a0 | a1"],
        "byName": ["PAIR"],
        "byUnit": ["DIV"],
        "notOnSmall": [],
        "cpus": ["Big"],
        "rising": ["ADD", "PAIR", "DIV"],
        "falling": ["DIV", "ADD", "PAIR"],
        "heading": ["DIV", "Big latency 30 · throughput 7 · 1 micro-op"],
        "diagram": [";E1;E2;⋯;E7;⋯;E30", "slow.stage;claim ×7;;;", "if Odd", "d;;;;;;def;as Late", "if !Odd", "d;;def;;;;;"],
        "tests": [r#"Odd: [{ a<b && "<!--<script></script><img src=x>" }]"#],
        "images": 0,
    });
    assert_eq!(drive(TWO_CPUS, &[], steps), expected);
}

fn drawings() {
    let steps = r##"
        press("nav button", "CPUs");
        const seen = { labels: texts("svg text:not(.dim)"), note: texts("#cpus p").at(-1), images: all("img").length };
        seen.ends = all(".wire").map((wire) => ["circle", "polygon"].map((end) => wire.querySelectorAll(end).length));
        press("nav button", "Coverage");
        seen.coverage = rows("#coverage tr").slice(1);
        press("#coverage button", "1");
        seen.defaulted = texts(".row .name");
        return seen;"##;
    let expected = json!({
        "labels": ["s0 s1 s2", "a0", "a1", "slow", "forward −1", "Late −2", "slow.stage"],
        "note": "Processors: </script><img src=x>{data}",
        "images": 0,
        "ends": [[1, 2], [1, 2], [1, 0]],
        "coverage": ["Big;2;1;0;"],
        "defaulted": ["PAIR"],
    });
    assert_eq!(drive(TWO_CPUS, &["--cpu", "Big"], steps), expected);
}

fn many_instructions() {
    let more =
        (0..5000).map(|index| format!("instruction I{index}(Reg d(O), Reg a(I)) {{ subunit(add); }}\n"));
    let steps = r##"
        const scroller = all("#scroller")[0];
        scroller.scrollTop = scroller.scrollHeight;
        scroller.dispatchEvent(new Event("scroll"));
        const seen = { few: all(".row").length < 100, last: texts(".row .name").at(-1) };
        search("i499");
        return { ...seen, count: texts("#count")[0] };"##;
    // I499, and I4990 to I4999.
    let expected = json!({"few": true, "last": "I4999", "count": "11 of 5,003 instructions"});
    assert_eq!(drive(&(TWO_CPUS.to_owned() + &more.collect::<String>()), &[], steps), expected);
}

fn address() {
    let steps = r##"
        press("#chooser button", "Big");
        press("th button", "throughput");
        press("th button", "throughput");
        all("#units")[0].click();
        press(".row button", "PAIR");
        const seen = { address: location.hash, named: texts("#detail .defaulted") };
        const look = () => [texts(".row .name").join(), all("#units")[0].checked, all("#detail")[0].hidden];
        await travel(-3);
        seen.back = look();
        await travel(3);
        seen.forward = look();
        search("divide");
        seen.bySubunit = look();
        await travel(`#cpu=${encodeURIComponent("<\/script><img src=x>{data}")}`);
        return { ...seen, byProcessor: texts("th.cpu") };"##;
    let expected = json!({
        "address": "#view=instructions&open=PAIR&cpu=Big&sort=throughput&of=Big&order=descending&units=off",
        "named": ["No rule times e, so the default latency applies."],
        "back": ["ADD,PAIR,DIV", true, true],
        "forward": ["DIV,ADD,PAIR", false, false],
        "bySubunit": ["DIV", false, true],
        "byProcessor": ["Big (</script><img src=x>{data})"],
    });
    assert_eq!(drive(TWO_CPUS, &[], steps), expected);
}

fn keyboard() {
    let steps = r##"
        const focused = () => document.activeElement.textContent;
        await travel("#open=I700");
        const stops = () => all(".row button[tabindex='0']");
        const seen = { stops: stops().map((stop) => stop.textContent) };
        stops()[0].focus();
        for (let step = 0; step < 100; step++) key("ArrowDown");
        seen.below = focused();
        key("Escape");
        seen.closed = focused();
        const top = all("#scroller")[0].scrollTop;
        press("#chooser button", "Big");
        press("nav button", "CPUs");
        press("nav button", "Instructions");
        seen.staysInPlace = top > 0 && Math.abs(all("#scroller")[0].scrollTop - top) < 1;
        stops()[0].focus();
        key("End");
        seen.end = focused();
        press("th button", "latency");
        return { ...seen, sorted: focused() };"##;
    let more = "for n in [0..1999] { instruction I${n}(Reg d(O), Reg a(I)) { subunit(add); } }";
    let expected = json!({
        "stops": ["I700"], "below": "I800", "closed": "I700", "staysInPlace": true, "end": "I1999", "sorted": "latency",
    });
    assert_eq!(drive(&(TWO_CPUS.to_owned() + more), &[], steps), expected);
}

fn place() {
    let steps = r##"
        const scroller = all("#scroller")[0];
        const scroll = (top) => { scroller.scrollTop = top; scroller.dispatchEvent(new Event("scroll")); };
        const focused = () => document.activeElement.textContent;
        scroll(14000);
        all("#stop")[0].focus();
        const seen = { start: focused() };
        all("#search")[0].focus();
        search("i1");
        scroll(2800);
        await travel(-1);
        seen.back = scroller.scrollTop;
        await travel(1);
        seen.forward = scroller.scrollTop;
        await travel(-1);
        all("#stop")[0].focus();
        press("nav button", "Coverage");
        seen.hiddenRow = focused();
        await travel(-1);
        seen.row = focused();
        key("Escape");
        dispatchEvent(new Event("resize"));
        seen.redrawn = focused();
        all("th button")[1].focus();
        dispatchEvent(new Event("resize"));
        seen.heading = focused();
        press("nav button", "Coverage");
        all("#coverage button")[1].focus();
        document.activeElement.click();
        await travel(-1);
        seen.number = document.activeElement.ariaLabel;
        return seen;"##;
    // A row is 28 px high, so row 500 is on top, and three instructions come before I0. PAIR is defaulted.
    let more = "for n in [0..1999] { instruction I${n}(Reg d(O), Reg a(I)) { subunit(add); } }";
    let expected = json!({
        "start": "I497", "back": 14000, "forward": 2800, "hiddenRow": "Coverage", "row": "I497", "redrawn": "I497",
        "heading": "latency", "number": "1 defaulted instruction on Small",
    });
    assert_eq!(drive(&(TWO_CPUS.to_owned() + more), &[], steps), expected);
}

const SERIES: &str = r#"
phases { E[1..4] }
register_class Reg { r[0..7] }
subunit add() {{ def(E1, $d); fus(Alu, 1); }}
instruction ADD(Reg d(O)) { subunit(add); }
instruction MUL(Reg d(O)) { subunit(add); }
instruction DIV(Reg d(O)) { subunit(add); }
instruction NEG(Reg d(O)) { subunit(add); }
instruction LOAD(Reg d(O)) { def(Slow, $d); }
cpu TheEfficientCoreOfTheSeriesMarkOne("core-1", "core-1b") {
  func_unit Alu a();
  for n in [1..60] { resource wire${n}; }
  class Slow { def(E3); fus(Alu, 1); }
  override MUL { def(E2, $d); fus(Alu, 1); }
  override DIV { def(Slow, $d); }
  override add: NEG { def(E2, $d); fus(Alu, 1); }
}
cpu TheEfficientCoreOfTheSeriesMarkTwo("core-2") { func_unit Alu a(); }
"#;

fn links() {
    let steps = r##"
        const look = () => [location.hash, document.title, ...texts("th.cpu"), ...texts("#notice")];
        await travel("#cpu=core-1b&open=ADD");
        const seen = { byProcessor: look(), origins: [] };
        for (const name of ["ADD", "MUL", "DIV", "NEG", "LOAD"]) {
            press(".row button", name);
            seen.origins.push(...texts(".way h4 .dim"));
        }
        await travel("#cpu=core-3&open=SUB");
        seen.unknown = [location.hash, texts("th.cpu").length, ...texts("#notice")];
        all("#find-cpu")[0].value = "core-2";
        all("#find-cpu")[0].dispatchEvent(new Event("input"));
        all("#chooser button:not([hidden])")[1].click();
        return { ...seen, found: look() };"##;
    let [one, two] = ["One", "Two"].map(|mark| format!("TheEfficientCoreOfTheSeriesMark{mark}"));
    let notice = format!(
        "The link names the CPU “core-3”, which this report lacks. It has core-1, core-1b, core-2, {one}, {two}. \
         All CPUs are shown instead. The link names the instruction “SUB”, which this report lacks. It has ADD, MUL, DIV, NEG, LOAD."
    );
    let expected = json!({
        "byProcessor": ["#view=instructions&open=ADD&cpu=core-1b", "ADD · core-1b · model · mdlc report", format!("{one} (core-1b)"), ""],
        "origins": ["subunit add", "override", "override with class Slow", "override of subunit add", "class Slow"],
        "unknown": ["#cpu=core-3&open=SUB", 2, notice],
        "found": ["#view=instructions&cpu=core-2", "core-2 · model · mdlc report", format!("{two} (core-2)"), ""],
    });
    assert_eq!(drive(SERIES, &[], steps), expected);
}

fn narrow() {
    let steps = r##"
        await travel("#units=off&sort=throughput");
        const seen = { width: innerWidth, clipped: all("#table th").filter((th) => th.scrollWidth > th.clientWidth).length };
        seen.inKey = ["–", "?"].map((mark) => texts("#key")[0].includes(`“${mark}”`));
        press("nav button", "CPUs");
        const pixels = (text) => parseFloat(getComputedStyle(text).fontSize) * text.ownerSVGElement.getScreenCTM().a;
        seen.smallest = Math.round(Math.min(...all("svg text").map(pixels)));
        seen.overflows = [all("#cpus .wide")[0], all("#cpus")[0]].map((part) => part.scrollWidth > part.clientWidth);
        return seen;"##;
    let expected = json!({"width": 800, "clipped": 0, "inKey": [true, true], "smallest": 11, "overflows": [true, false]});
    assert_eq!(drive(SERIES, &[], steps), expected);
}
