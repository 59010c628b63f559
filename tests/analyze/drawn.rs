//! Drawn CPUs and listings: skipping a steady state changes no figure, and no floor is above the rate.
//! `ANALYZE_CASES=5000` draws more, and `ANALYZE_SEED` says where to start.

use super::{Case, cycles};
use crate::common::Random;
use serde_json::Value;
use std::fmt::Write;

const OPCODES: usize = 6;
const REGIONS: usize = 6;

#[derive(Clone, Copy, PartialEq)]
enum Style {
    OutOfOrder,
    InOrder,
    /// In order, with units that list their subunits and claim resources.
    Behaviors,
}

fn buffer(random: &mut Random) -> &'static str {
    random.pick(&["", "", "", "", "<0>", "<1>", "<2>", "<6>"])
}

fn out_of_order_parts(random: &mut Random) -> String {
    let mut text = format!("reorder_buffer<{}>;\n", random.pick(&[2, 3, 8, 16, 40]));
    for part in ["retire", "load_queue", "store_queue"] {
        if random.one_in(3) {
            _ = writeln!(text, "{part}<{}>;", random.between(1, 4));
        }
    }
    if !random.one_in(3) {
        let size = random.pick(&["", "<2>", "<5>", "<12>"]);
        let cost = random.between(1, 2);
        let moves = random.pick(&["", "eliminate Wide;", "eliminate<1> Wide;", "eliminate_zero<2> Wide;"]);
        _ = writeln!(text, "register_file File{size} {{ rename Wide({cost}); {moves} }}");
    }
    text + "idiom zero I0 if Same; idiom independent(a) I1; idiom move MOV;\n"
}

fn operand_rules(random: &mut Random) -> String {
    let mut text = String::new();
    for operand in ["a", "b"] {
        let phase = random.pick(&["E1", "E1", "E1", "E2", "E4", "D", "F"]);
        let bypass = random.pick(&["", "", "", "from Tag (2)", "from Tag (-3)"]);
        _ = write!(text, "use({phase}, ${operand}) {bypass}; ");
    }
    let phase = random.pick(&["D", "E1", "E1", "E2", "E3", "E5", "E12"]);
    text + &format!("def({phase}, $d) {}; ", random.pick(&["", "as Tag"]))
}

fn fus_rule(random: &mut Random, has_late_claims: bool) -> String {
    let mut claims = Vec::new();
    for kind in random.some(["A", "B", "C", "D", "AB", "BC", "ABC"], 0, 3) {
        let start = if has_late_claims && random.one_in(3) { random.between(2, 4) } else { 1 };
        claims.push(format!("{kind}<E{start}:{}>", random.pick(&[1, 1, 1, 2, 3, 7])));
    }
    let units = if claims.is_empty() { "Core".to_owned() } else { claims.join(" & ") };
    let micro_ops = random.pick(&[0, 1, 1, 1, 1, 2, 3, 7]);
    let flag =
        random.pick(&["", "", "", "", "", ", BeginGroup", ", EndGroup", ", SingleIssue", ", RetireOOO"]);
    format!("fus({units}, {micro_ops}{flag});")
}

fn description(random: &mut Random, style: Style) -> String {
    let mut text = "phases { F, D, E[1..12] }
        register X[0..3] { W[0..3], B[0..3] }, Pair { X0, X1 };
        register clearing W[0..3];
        register constant ZERO;
        register_class Wide { X[0..3] }
        register_class Any { X[0..3], W[0..3], B[0..3], Pair, ZERO }
        predicate Same : CheckSameRegOperand<$a, $b>;\n"
        .to_owned();
    for (group, members) in [("AB", "A, B"), ("BC", "B, C"), ("ABC", "A, B, C")] {
        _ = writeln!(text, "func_group {group}{}: {members};", buffer(random));
    }
    _ = writeln!(text, "cpu Core {{ issue slot[0..{}];", random.below(7));
    for kind in ["A", "B", "C", "D"] {
        _ = writeln!(text, "func_unit {kind}{} unit{kind}[0..{}]();", buffer(random), random.below(5) / 2);
    }
    if random.one_in(3) {
        text += "llvm { D.Super = A; }\n";
    }
    if random.one_in(3) {
        _ = writeln!(text, "forward A -> B({}), A({});", random.pick(&[-4, -1, 1]), random.pick(&[-1, 2]));
    }
    let has_behaviors = style == Style::Behaviors || random.one_in(6);
    if has_behaviors {
        text += "resource bus, lane[2]; func_unit Own own[0..1](bus, lane);\n";
    }
    if style == Style::OutOfOrder {
        text += &out_of_order_parts(random);
    }
    text += "}\n";
    if has_behaviors {
        text +=
            "func_unit Own(resource bus, lane) { subunit s0(bus, lane), s2(bus, lane), s4(bus, lane); }\n";
    }
    let has_late_claims = random.one_in(3);
    for opcode in 0..OPCODES {
        let rules = operand_rules(random);
        if has_behaviors && opcode % 2 == 0 {
            let resource = random.pick(&["bus", "lane:1"]);
            let claim = format!("use(E{}:{}, {resource});", random.between(1, 4), random.between(1, 3));
            _ = writeln!(text, "subunit s{opcode}(resource bus, lane) {{{{ {rules} {claim} }}}}");
        } else {
            _ = writeln!(text, "subunit s{opcode}() {{{{ {rules} {} }}}}", fus_rule(random, has_late_claims));
        }
        let effects =
            random.pick(&["", "", "", "load", "load", "store", "load, store", "load_fence", "fence"]);
        let clauses = format!("subunit(s{opcode}); effects({effects});");
        _ = writeln!(text, "instruction I{opcode}(Any d(O), Any a(I), Any b(I)) {{ {clauses} }}");
    }
    text + "subunit copy() {{ def(E1, $d); fus(A, 1); }}
        instruction MOV(Any d(O), Any a(I)) { subunit(copy); effects(); }"
}

fn listing(random: &mut Random) -> String {
    const REGISTERS: [&str; 12] =
        ["X0", "X0", "X1", "X1", "X2", "X2", "X3", "W0", "B1", "B2", "Pair", "ZERO"];
    let mut text = String::new();
    for region in 0..REGIONS {
        _ = writeln!(text, "# LLVM-MCA-BEGIN r{region}");
        for _ in 0..random.between(1, 7) {
            let [d, a, b] = [(); 3].map(|()| random.pick(&REGISTERS));
            if random.one_in(5) {
                _ = writeln!(text, "MOV {d}, {a}");
            } else {
                _ = writeln!(text, "I{} {d}, {a}, {b}", random.below(OPCODES));
            }
        }
        text += "# LLVM-MCA-END\n";
    }
    text
}

fn regions(json: &str) -> Vec<Value> {
    serde_json::from_str::<Value>(json).unwrap()["regions"].as_array().unwrap().clone()
}

fn check(case: &Case, options: &str, random: &mut Random) -> Result<(), String> {
    const VAST: u64 = 1_000_000_000;
    const LONG: u64 = 150;
    let vast = case.run(&format!("{options} --json --iterations {VAST}"));
    // Only llvm-mca's own ways may deadlock.
    if options.contains("--llvm-mca") && vast.stderr.contains("never comes free") {
        return Ok(());
    }
    if vast.status != 0 {
        return Err(vast.stderr);
    }
    let mut long = Vec::new();
    for iterations in [random.between(2, 12) as u64, random.between(13, 60) as u64, LONG] {
        let options = format!("{options} --json --iterations {iterations}");
        let whole = regions(&case.run(&format!("{options} --no-skip")).stdout);
        for (skipped, whole) in regions(&case.run(&options).stdout).iter().zip(&whole) {
            if skipped != whole {
                return Err(format!("skipping gives\n{skipped}\ninstead of\n{whole}"));
            }
        }
        long = whole;
    }
    for (vast, long) in regions(&vast.stdout).iter().zip(&long) {
        let rate = cycles(vast) as f64 / VAST as f64;
        // The start and the end of the shorter run weigh a little.
        let long_rate = cycles(long) as f64 / LONG as f64;
        if (rate - long_rate).abs() > 0.3 + 0.1 * rate {
            return Err(format!("{VAST} iterations do not continue {LONG}:\n{vast}\n{long}"));
        }
        let found = &vast["bottleneck"];
        let is_floor = ["chain", "unit", "width"].contains(&found["kind"].as_str().unwrap());
        if is_floor && found["cycles_per_iteration"].as_f64().unwrap() > rate + 1e-6 {
            return Err(format!("the floor is above the rate:\n{vast}"));
        }
    }
    Ok(())
}

fn draw(style: Style) {
    let number = |name, default| std::env::var(name).map_or(default, |text| text.parse::<u64>().unwrap());
    let first = number("ANALYZE_SEED", 0);
    // The hazard recognizer is slow in a debug build.
    let cases = if style == Style::Behaviors { 3 } else { 8 };
    for seed in first..first + number("ANALYZE_CASES", cases) {
        let random = &mut Random(seed * 3 + style as u64);
        let description = description(random, style);
        let listing = listing(random);
        let case = Case::of(&description, &listing);
        let shared = random.pick(&["", "", "--may-alias", "--timeline=2"]);
        for mode in ["", "--llvm-mca"] {
            if let Err(fault) = check(&case, &format!("{shared} {mode}"), random) {
                panic!("seed {seed}, `{shared} {mode}`: {fault}\n{description}\n{listing}");
            }
        }
    }
}

#[test]
fn out_of_order() {
    draw(Style::OutOfOrder);
}

#[test]
fn in_order() {
    draw(Style::InOrder);
}

#[test]
fn behaviors() {
    draw(Style::Behaviors);
}
