//! TableGen output that would be wrong is refused, and nothing is written.

use crate::common::{Run, Sandbox};

const ALLOW: &str = "#[allow(unsafe-approximation)]";

/// `RULE` and `CPU` mark the places for an attribute.
const PAIR_DISTANCE: &str = "phases { F, E[1..3] }
    register_class R { r[0..7] }
    instruction MMA(R d(O), R a(I)) { subunit(multiply); }
    subunit multiply() {{ use(E1, $a); def(E3, $d); fus(Pipe); }}
    CPU cpu Core { func_unit Pipe<0> pipe(); RULE write_after_write MMA -> MMA(6); }";

const UNPROTECTED: &str = "unprotected phases { F, E[1..3] }
    register_class R { r[0..7] }
    instruction LD(R d(O), R a(I)) { subunit(load); }
    subunit load() {{ RULE use(E1, $a); RULE def(E3, $d); fus(Pipe); }}
    CPU cpu Core { func_unit Pipe<0> pipe(); }";

const HARD_CLAIM: &str = "phases { F, E[1..3] } hard phases Late { W = 4 }
    instruction ST() { subunit(store); }
    func_unit Pipe() { resource bus; subunit store(bus); }
    subunit store(resource bus) {{ RULE use(W, bus); }}
    CPU cpu Core { func_unit Pipe pipe(); }";

const PORT: &str = "phases { F, E[1..3] }
    register_class R { r[0..7] } register_class Low { r[0..3] }
    instruction LD(R d(O)) { subunit(load); }
    func_unit Pipe() { port out<Low>; subunit load(out); }
    subunit load(port out) {{ RULE def(E3, $d, out); }}
    CPU cpu Core { func_unit Pipe pipe(); }";

fn marked(text: &str, rule: &str, cpu: &str) -> String {
    text.replace("RULE", rule).replace("CPU", cpu)
}

/// Also holds that there is an output exactly if the run succeeds.
fn compile(text: &str, options: &str) -> Run {
    let sandbox = Sandbox::new();
    sandbox.write("m.mdl", text);
    let run = sandbox.mdlc(&format!("compile m.mdl --standalone -o out.td {options}"));
    assert_eq!(sandbox.path("out.td").exists(), run.status == 0, "{text}\n{run:?}");
    run
}

fn assert_refused(text: &str, cause: &str) {
    let run = compile(text, "-A approximation");
    let is_named = run.stderr.contains("error[unsafe-approximation]") && run.stderr.contains(cause);
    assert!(run.status == 1 && is_named, "{text}\n{}", run.stderr);
}

fn assert_written(text: &str) {
    let run = compile(text, "");
    assert!(run.status == 0 && !run.stderr.contains("unsafe-approximation"), "{text}\n{}", run.stderr);
}

#[test]
fn an_unsafe_loss_is_refused_until_its_rule_or_cpu_allows_it() {
    let staged = |text: &str| text.replace("cpu Core {", "cpu Core { llvm { Itineraries = true; }");
    for (text, cause) in [
        (PAIR_DISTANCE.to_owned(), "a write after a write"),
        (PAIR_DISTANCE.replace("after_write", "after_read"), "or a read"),
        (UNPROTECTED.to_owned(), "`unprotected`"),
        (UNPROTECTED.replace("unprotected", "hard"), "`hard`"),
        (HARD_CLAIM.to_owned(), "`hard`"),
        (staged(HARD_CLAIM), "`hard`"),
        (PORT.to_owned(), "register class"),
        (staged(PORT), "register class"),
    ] {
        assert_refused(&marked(&text, "", ""), cause);
        assert_written(&marked(&text, ALLOW, ""));
        assert_written(&marked(&text, "", ALLOW));
    }
}

#[test]
fn an_allowance_covers_no_other_rule_or_cpu() {
    let one_rule = UNPROTECTED.replacen("RULE", ALLOW, 1);
    assert_refused(&marked(&one_rule, "", ""), "def(E3");
    let second_pair = PAIR_DISTANCE.replace("(6);", "(6); write_after_read MMA -> MMA(2);");
    assert_refused(&marked(&second_pair, ALLOW, ""), "MMA(2)");
    let second_cpu = format!("{UNPROTECTED} cpu Other {{ func_unit Pipe<0> pipe(); }}");
    assert_refused(&marked(&second_cpu, "", ALLOW), "`Other`");
    let untimed = UNPROTECTED.replace("RULE use(E1, $a);", "");
    assert_refused(&marked(&untimed, ALLOW, ""), "an operand with no rule");
    assert_written(&marked(&untimed, "", ALLOW));
}

#[test]
fn what_demands_nothing_is_not_refused() {
    assert_written(&marked(&PORT.replace("out<Low>", "out<R>"), "", ""));
    assert_written(&marked(&PAIR_DISTANCE.replace("(6)", "(0)"), "", ""));
}

#[test]
fn features_are_checked_against_the_target() {
    let check = |target: &str, cpu: &str, more: &str| {
        let sandbox = Sandbox::new();
        let text = format!(
            "phases {{ F, E1 }} instruction NOP() {{ subunit(nop); }} subunit nop() {{{{ fus(Pipe); }}}}
             llvm {{ {target} }} cpu Core(\"core\") {{ func_unit Pipe pipe(); llvm {{ {cpu} }} }} {more}"
        );
        sandbox.write("m.mdl", text);
        sandbox.mdlc("check m.mdl")
    };
    for (cpu, more) in [
        ("Features = [FeatureFats];", ""),
        ("\"core\".TuneFeatures = [FeatureFats];", ""),
        ("", "predicate Fast : FeatureSchedPredicate<FeatureFats>;"),
    ] {
        let target = "SubtargetFeatures = [FeatureFast];";
        let run = check(target, cpu, more);
        let is_named = run.stderr.contains("no feature `FeatureFats`");
        assert!(run.status == 1 && is_named && run.stderr.contains("did you mean `FeatureFast`"), "{run:?}");
        assert_eq!(check(target, &cpu.replace("Fats", "Fast"), &more.replace("Fats", "Fast")).status, 0);
        // The features of the target's processors are not all that it has.
        assert_eq!(check("\"old\".Features = [FeatureFast];", cpu, more).status, 0);
    }
}
