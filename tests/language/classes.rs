//! Sets, overrides, timing by class, and distances for pairs.

use super::{PRELUDE, compile, errors};
use crate::common::{Sandbox, Simulation, repo};

/// Of each instruction on a CPU; `None` where it has no behavior.
fn latencies(text: &str, cpu: &str) -> Vec<Option<u32>> {
    let model = compile(text).model;
    let cpu = model.cpu(cpu).unwrap();
    model.family().opcodes().map(|opcode| cpu.latency(opcode).filter(|_| cpu.supports(opcode))).collect()
}

fn run(text: &str, command: &str) -> String {
    let sandbox = Sandbox::new();
    sandbox.write("a.mdl", format!("{PRELUDE} {text}"));
    let run = sandbox.mdlc(command);
    run.stdout + &run.stderr
}

const LOADS: &str = "for name in [LDB, LDW, LDM, POP] { instruction name(R d(O), R a(I)) {} }
    set Single : \"LD\" except LDM; set All : Single, \"LDM\", POP;";

#[test]
fn sets_join_and_exclude() {
    let on = |bases: &str| {
        let text = format!(
            "{LOADS} cpu C {{ func_unit K k(); }} subunit base : \"LD\" () {{}} subunit s : {bases} () {{{{ def(E3, $d); fus(K); }}}}"
        );
        latencies(&text, "C").iter().map(|it| if it.is_some() { 'x' } else { '.' }).collect::<String>()
    };
    assert_eq!(on("Single"), "xx..");
    assert_eq!(on("All except Single"), "..xx");
    assert_eq!(on("Single : \"POP\" except \"LDW\""), "x..x");
    assert_eq!(on("base except LDB"), ".xx.");
    assert_eq!(errors(&format!("{LOADS} cpu C {{ override A {{}} }} set A : B; set B : A;")), "cycle");
    assert_eq!(errors(&format!("{LOADS} cpu C {{ override Singel {{}} }}")), "unknown-name");
    assert_eq!(errors(&format!("{LOADS} cpu C {{ override POP {{}} }} set POP : LDB;")), "duplicate-name");
}

#[test]
fn an_override_replaces_and_the_last_one_counts() {
    let text = format!(
        "{LOADS} subunit s : All () {{{{ def(E5, $d); fus(K); }}}} cpu C {{ func_unit K k(); }}
        cpu D : C {{ override Single, POP {{ def(E2, $d); }} override LDW {{ def(E1, $d); }} override POP {{}} }}"
    );
    assert_eq!(latencies(&text, "C"), [Some(5); 4]);
    assert_eq!(latencies(&text, "D"), [Some(2), Some(1), Some(5), None]);
    let everywhere = format!("{text} override LDM {{ def(E3, $d); fus(K); }}");
    assert_eq!(["C", "D"].map(|cpu| latencies(&everywhere, cpu)[2]), [Some(3); 2]);
    assert!(run(&text, "explain a.mdl LDW --cpu D").contains("an override of all its other timing"));
}

#[test]
fn a_top_level_override_needs_no_unit_and_treats_a_derived_cpu_as_its_base() {
    let base = "subunit s : All () {{ def(E2, $d); fus(K); }}
        cpu C { func_unit K k(); override LDM { def(E4, $d); } }";
    let top = "override LDB, LDM { def(E5, $d); } override POP {}";
    let derived = "cpu D : C { override LDW { def(E1, $d); } }";
    for text in [[base, top, derived], [derived, base, top], [base, derived, top]] {
        let text = format!("{LOADS} {}", text.concat());
        assert_eq!(latencies(&text, "C"), [Some(5), Some(2), Some(4), None]);
        assert_eq!(latencies(&text, "D"), [Some(5), Some(1), Some(4), None]);
    }
}

#[test]
fn an_override_of_a_subunit_that_does_nothing_is_reported() {
    let text = format!(
        "{LOADS} subunit s : Single () {{{{ def(E5, $d); fus(K); }}}}
        cpu C {{ func_unit K k(); override LDB {{ def(E2, $d); fus(K); }} }}"
    );
    for (selection, words) in
        [("LDB", "gives way to one of all timing"), ("LDW, POP", "does nothing for `POP`")]
    {
        let derived = format!("cpu D : C {{ override s : {selection} {{ def(E3, $d); fus(K); }} }}");
        let said = run(&format!("{text} {derived}"), "check a.mdl");
        assert!(said.contains(words), "{said}");
    }
}

#[test]
fn a_range_of_units_replaces_the_base_s_whole_range() {
    for (units, each_cycle) in [("k[0..1]", 2), ("k[0..5]", 6), ("k1", 4)] {
        compile(&format!(
            "{LOADS} cpu C {{ issue s[0..7]; func_unit K k[0..3](); override All {{ def(E1, $d); fus(K); }} }}
            cpu D : C {{ func_unit K {units}(); expect throughput POP = {each_cycle}; }}"
        ));
    }
}

#[test]
fn an_override_of_a_subunit_runs_on_its_units_and_leaves_the_others() {
    let text = format!(
        "{LOADS} cpu C {{ resource bus; func_unit U u[0..1](bus); func_unit W w(); }}
        func_unit U(resource r) {{ subunit slow(r); }} func_unit W() {{ subunit other(); }}
        subunit slow : Single (resource r) {{{{ def(E5, $d); use(E1:4, r); }}}} subunit other : \"LDB\" () {{{{ def(E3, $d); }}}}
        override slow : All {{ def(E2, $d); use(E1:2, r); }}
        expect LDW -> LDW = 2;"
    );
    assert_eq!(latencies(&text, "C"), [Some(3), Some(2), None, None]);
    assert!(
        run(&format!("{text} override other : POP {{}}"), "check a.mdl")
            .contains("none of its instructions is tied to `other`")
    );
}

const CLASSES: &str = "predicate Zero : CheckZeroOperand<$n>;
    instruction ADD(R d(O), R a(I), R b(I)) { def(Alu, $d); use(Late, $b); use(Plain, $a); }
    instruction LDU(R v(O), R p(O), R q(I)) { def(Load, $v); def(Alu, $p); }
    instruction SHL(R r(O), R a(I), imm n(I)) { def(Shift, $r); }
    instruction DIV(R d(O)) { def(Divide, $d); }
    cpu C {
      func_unit A a(); func_unit L l();
      class Alu { def(E2) as Quick; fus(A); }
      class \"Lo\" { def(E4); fus(L & A<2>, 2); }
      class Shift { if Zero { def(Alu); } else { def(E3); fus(A); } }
      class Late { use(E1) from Quick (1); }
    }";

#[test]
fn each_operand_takes_the_timing_of_its_class() {
    assert_eq!(latencies(CLASSES, "C"), [Some(2), Some(4), Some(3), None]);
    let text =
        format!("{CLASSES} expect LDU.p -> ADD.b = 1; expect LDU.p -> ADD.a = 2; expect LDU.v -> ADD.b = 4;");
    let model = compile(&text).model;
    let cpu = model.cpu("C").unwrap();
    let load = model.opcode("LDU").unwrap();
    assert_eq!((cpu.micro_ops(load), cpu.reciprocal_throughput(load)), (Some(3), Some(3.0)));
    assert_eq!(cpu.result_latency(model.opcode("SHL").unwrap(), 0).map(|it| (it.min, it.max)), Some((2, 3)));
    assert!(run(CLASSES, "explain a.mdl DIV").contains("this CPU does not time `Divide`"));
    let explained = run(CLASSES, "explain a.mdl LDU");
    assert!(
        explained.contains("def(Load, $v): by that class") && explained.contains("def(E4): phase 4"),
        "{explained}"
    );
}

#[test]
fn a_class_counts_once_however_many_operands_a_rule_names() {
    let text = format!(
        "{CLASSES} cpu D : C {{ class Alu {{ def(E6); fus(A); }} override ADD, SHL {{ def(Load, $d, $r); }} }}"
    );
    assert_eq!(latencies(&text, "D"), [Some(4), Some(6), Some(4), None]);
    let model = compile(&text).model;
    assert_eq!(model.cpu("D").unwrap().micro_ops(model.opcode("SHL").unwrap()), Some(2));
}

#[test]
fn a_mistake_with_a_class_is_named() {
    for (statements, words) in [
        ("class Divde { def(E9); }", "it seems to be called `Divide`"),
        ("class Divide { def(E9); } class \"Div\" { def(E8); }", "`Divide` is timed twice"),
        ("class \"Mul\" { def(E3); }", "matches no class"),
        ("class Divide { def(Divide); }", "made of itself"),
        ("class Divide { use(E2); }", "times a read, but is named in a `def`"),
        ("override ADD { def(Divide, $d); }", "does not time the class `Divide`"),
        ("override ADD { def(Alu, $d) as T; }", "a plain `def` or `use`"),
        ("override ADD { def(E1); }", "names no operand"),
        ("override ADD { use(E1, bus | nothing); } resource bus;", "no resource `nothing`"),
        ("override ADD { fus(Z); } } cpu Y { func_unit Z z();", "this CPU has no `Z`"),
        ("} instruction X(R d(O)) { def(Alu, $e); } cpu Y {", "no operand of `X` called `e`"),
    ] {
        let said = run(&format!("{CLASSES} cpu D : C {{ {statements} }}"), "check a.mdl");
        assert!(said.contains(words), "{statements}\n{said}");
    }
}

#[test]
fn a_rename_is_found_and_fixed_in_a_rule_with_several_operands() {
    for rule in ["use(E3, $left, $right);", "use(Late, $left, $right);"] {
        let sandbox = Sandbox::new();
        sandbox.write(
            "i.mdl",
            "instruction A(R left(I), R right(I)) {} instruction B(R left(I), R right2(I)) {}",
        );
        let own = if rule.contains("Late") { "class Late { use(E3); }" } else { "" };
        sandbox.write(
            "a.mdl",
            format!("{PRELUDE} import \"i.mdl\"; cpu C {{ {own} override A, B {{ {rule} }} }}"),
        );
        assert!(
            sandbox
                .mdlc("check a.mdl")
                .stderr
                .contains("`B` has no operand `right`; it seems to be called `right2`")
        );
        assert_eq!(sandbox.mdlc("check --fix --deny-warnings a.mdl").status, 0);
        assert!(sandbox.read("a.mdl").contains("$left, $right, $right2);"));
    }
}

#[test]
fn expectations_cover_sets_and_throughput() {
    let text = format!(
        "{LOADS} const N = 3; cpu C {{ issue s[0..3]; func_unit K<8> k[0..1](); override All {{ def(E3, $d); fus(K); }} override POP {{ def(E3, $d); fus(K<5>); }} }}"
    );
    let holds = "expect All = N; expect \"LD\".d -> All.a = 3; expect throughput Single = 2; expect throughput POP = 2 / 5; expect Single = LDM; expect throughput POP = 4 / 2 / 5;";
    compile(&format!("{text} {holds}"));
    for (expectation, words) in [
        ("expect All = 2;", "the latency of `LDB` is 3, not 2"),
        ("expect All = 2;", "3 more of this statement's cases fail"),
        ("expect throughput POP = 0 / 0;", "zero"),
        ("expect throughput All = 2;", "the throughput of `POP` is 2 / 5, not 2"),
        ("expect All.d -> POP.d = 2;", "the write-after-write distance from `LDB.d` to `POP.d` is 1, not 2"),
    ] {
        let said = run(&format!("{text} {expectation}"), "check a.mdl");
        assert!(said.contains(words), "{said}");
    }
}

#[test]
fn stated_distances_are_explained_compared_and_simulated() {
    let gpu = repo("targets/gpu.mdl");
    let sandbox = Sandbox::new();
    let text = std::fs::read_to_string(&gpu).unwrap();
    sandbox.write("old.mdl", &text);
    sandbox.write("new.mdl", text.replace("(F64, 5, 1,", "(F64, 5, 3,"));
    let explained = sandbox.mdlc("explain old.mdl HMMA_1688.a DADD.d").stdout;
    assert!(
        explained.contains("write after read, on SM75: 6 cycles") && explained.contains("earlier = H1688"),
        "{explained}"
    );
    let changes = sandbox.mdlc("diff old.mdl new.mdl").stdout;
    assert!(
        changes.contains("write after write from `DADD` and 2 more to `DADD` and 2 more 1 -> 3"),
        "{changes}"
    );
    sandbox.write("k.s", "HMMA_16816 R0, R1, R2, R3\nFADD R1, R4, R5\n");
    assert!(!sandbox.mdlc("simulate old.mdl k.s").stderr.is_empty());

    let protected = sandbox.write("protected.mdl", text.replace("unprotected phases", "phases"));
    assert_eq!(
        Simulation::of(&protected, "SM75", "HMMA_16816 R0, R1, R2, R3\nFADD R1, R4, R5").cycles(),
        [0, 13]
    );
    assert_eq!(Simulation::of(&protected, "SM75", "FADD R0, R1, R2\nMUFU R0, R4").cycles(), [0, 6]);
}

#[test]
fn analyze_keeps_stated_distances_in_order() {
    let sandbox = Sandbox::new();
    let cpu = "cpu C { func_unit K<0> k(); override All { def(E1, $d); fus(K); } write_after_write POP -> POP(10); }";
    sandbox.write("a.mdl", format!("{PRELUDE} {LOADS} {cpu}"));
    sandbox.write("k.s", "POP r0, r1\n");
    let run = sandbox.mdlc("analyze a.mdl k.s --iterations 10000");
    assert!(run.stdout.contains("10.00 cycles an iteration"), "{run:?}");
}

#[test]
fn a_position_can_name_a_variadic_result() {
    let sandbox = Sandbox::new();
    let text = "instruction LDM(R a(I), ...(O)) {} instruction MOV(R d(O), R a(I)) {}
        cpu C { func_unit K k(); override LDM { def(E5, @0); def(E7, @1); } override MOV { def(E1, $d); } }";
    let path = sandbox.write("a.mdl", format!("{PRELUDE} {text}"));
    for (source, cycle) in [("r1", 5), ("r2", 7)] {
        assert_eq!(
            Simulation::of(&path, "C", &format!("LDM r0, r1, r2\nMOV r3, {source}")).cycles(),
            [0, cycle]
        );
    }
}
