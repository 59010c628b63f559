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
    let tests: [(&str, fn()); 5] = [
        ("report keeps each step in its address", address),
        ("report follows the keyboard through a long list", keyboard),
        ("report searches, sorts and opens instructions", instructions),
        ("report draws CPUs and coverage, and names stay text", drawings),
        ("report holds only the rows in view", many_instructions),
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
        "byProcessor": ["Big"],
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
