//! Each kind of change: what `check` says, and the very edit that `upgrade` makes.

use crate::common::Sandbox;
use serde_json::Value;

const TYPES: &str =
    "register CC; register_class R { r[0..7] } register_class F { f[0..7] } operand Imm() {}\n";
const CPU: &str = "import \"list.mdl\"; phases { D, E[1..9] }\ncpu C {\n  func_unit U u();\n";

/// `rules` stand in a CPU, and after a `|||` at the top level.
fn description(rules: &str) -> String {
    let (inside, outside) = rules.split_once("|||").unwrap_or((rules, ""));
    format!("{CPU}  {}\n}}\n{}\n", inside.trim(), outside.trim())
}

fn changed(rules: &str, list: &str, edits: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::new();
    let mut list = format!("{TYPES}{}", list.replace("#", "\ninstruction "));
    sandbox.write("list.mdl", &list);
    sandbox.write("core.mdl", description(rules));
    let run = sandbox.mdlc("compile core.mdl");
    assert_eq!(run.status, 0, "{}", run.stderr);
    for (old, new) in edits {
        assert!(list.contains(old), "{old}");
        list = list.replace(old, &new.replace("#", "\ninstruction "));
    }
    sandbox.write("list.mdl", list);
    sandbox
}

/// Each change is `kind from to`, with a `?` if it is a question.
#[track_caller]
fn upgraded(rules: &str, list: &str, edits: &[(&str, &str)], changes: &[&str], result: &str) {
    let sandbox = changed(rules, list, edits);
    let check = sandbox.mdlc("check core.mdl -A advice");
    assert_eq!(check.status, 1, "{}", check.stderr);
    let run = sandbox.mdlc("upgrade core.mdl --json");
    let found = serde_json::from_str::<Value>(&run.stdout).expect(&run.stderr)["changes"].take();
    let spell = |it: &Value| {
        let words = ["kind", "from", "to"].map(|key| it[key].as_str().unwrap());
        words[1..].iter().for_each(|name| assert!(check.stderr.contains(name), "{name}: {}", check.stderr));
        words.join(" ").split_whitespace().collect::<Vec<_>>().join(" ")
            + if it["done"] == true { "" } else { "?" }
    };
    assert_eq!(found.as_array().unwrap().iter().map(spell).collect::<Vec<_>>(), changes);
    let is_asked = changes.iter().any(|change| change.ends_with('?'));
    assert_eq!(run.status, i32::from(is_asked));
    assert_eq!(sandbox.read("core.mdl").trim_end(), description(result).trim_end());
    assert_eq!(sandbox.mdlc("check core.mdl").status, i32::from(is_asked));
    sandbox.mdlc("lock core.mdl");
    let check = sandbox.mdlc("check core.mdl");
    assert_eq!(check.status, 0, "{}", check.stderr);
}

#[track_caller]
fn silent(rules: &str, list: &str, edits: &[(&str, &str)], new_rules: &str) {
    let sandbox = changed(rules, list, edits);
    sandbox.write("core.mdl", description(new_rules));
    let run = sandbox.mdlc("check core.mdl -A advice,unused-unit");
    assert_eq!((run.status, &*run.stderr), (0, ""));
    assert_eq!(sandbox.mdlc("upgrade core.mdl").status, 0);
    assert_eq!(sandbox.read("core.mdl"), description(new_rules));
}

const TWO: &str = "#MAC(R d(O), R merge(I), F x(I)) {} #MSU(R d(O), R merge(I), F x(I)) {}";
const NAMED: &str = "override \"M\" { def(E4, $d); use(E3, $merge); use(E2, $x); } // why";
const NUMBERED: &str = "override \"M\" { def(E4, @0); use(E3, @0); use(E2, @1); }";

#[test]
fn operands_renamed_or_swapped() {
    let change = ["operand-renamed merge passthru"];
    upgraded(NAMED, TWO, &[("merge", "passthru")], &change, &NAMED.replace("merge", "passthru"));
    let one = [("MSU(R d(O), R merge", "MSU(R d(O), R passthru")];
    upgraded(NAMED, TWO, &one, &change, &NAMED.replace("$merge", "$merge, $passthru"));
    let swapped = "override \"M\" { def(E4, $d); use(E3, $x); use(E2, $merge); } // why";
    upgraded(NAMED, TWO, &[("R merge(I), F x", "R x(I), F merge")], &["operands-swapped merge x"], swapped);
    // With one type, a swap of names reads just like a change of places.
    let alike = TWO.replace("F x", "R x");
    upgraded(NAMED, &alike, &[("R merge(I), R x", "R x(I), R merge")], &["operands-swapped merge x?"], NAMED);
}

#[test]
fn operands_reordered_inserted_or_removed() {
    let reordered = [("R merge(I), F x(I)", "F x(I), R merge(I)")];
    silent(NAMED, TWO, &reordered, NAMED);
    let result = "override \"M\" { def(E4, @0); use(E3, @1); use(E2, @0); }";
    upgraded(NUMBERED, TWO, &reordered, &["operands-reordered merge x"], result);
    let inserted = [("F x(I)", "R mask(I), F x(I)")];
    silent(NAMED, TWO, &inserted, NAMED);
    upgraded(NUMBERED, TWO, &inserted, &["operand-inserted mask"], &NUMBERED.replace("@1", "@2"));
    let removed = [("R merge(I), ", "")];
    upgraded(NAMED, TWO, &removed, &["operand-removed merge"], &NAMED.replace("use(E3, $merge); ", ""));
    upgraded(
        NUMBERED,
        TWO,
        &removed,
        &["operand-removed merge"],
        "override \"M\" { def(E4, @0); use(E2, @0); }",
    );
}

#[test]
fn a_rule_is_split_where_no_spelling_serves_all() {
    let list = TWO.replace("MSU(R d(O), R merge(I), F x", "MSU(R d(O), F x(I), R merge");
    let result =
        "override \"M\" { def(E4, @0); use(E3, @0); if LikeMSU { use(E2, @2); } else { use(E2, @1); } } ||| ";
    let sandbox = changed(NUMBERED, &list, &[("F x(I), R merge", "F x(I), Imm n(I), F k(I), R merge")]);
    let run = sandbox.mdlc("upgrade core.mdl");
    assert_eq!(run.status, 0, "{run:?}");
    assert_eq!(sandbox.read("core.mdl"), description(result) + "predicate LikeMSU : CheckOpcode<MSU>;\n");
    assert_eq!(sandbox.mdlc("latency core.mdl MAC.d MSU.merge").stdout, "3\n");
    assert_eq!(sandbox.mdlc("latency core.mdl MAC.d MSU.k").stdout, "4\n");
}

#[test]
fn operands_retyped_or_tied() {
    let typed = NAMED.replace("$x", "F:$x");
    upgraded(&typed, TWO, &[("F x", "R x")], &["operand-retyped F R"], &NAMED.replace("$x", "R:$x"));
    silent(NAMED, TWO, &[("F x", "R x"), ("x(I)) {}", "x(I)) { tied(d, merge); }")], NAMED);
    let both = "override INC { use(E3, $d); def(E4, $d); }";
    let sandbox = changed(both, "#INC(R d) {}", &[("R d) {", "R d(O), R old(I)) { tied(d, old);")]);
    assert!(sandbox.mdlc("check core.mdl").stderr.contains("`d` is now read through the tied `old`"));
}

#[test]
fn parts_and_implicit_registers() {
    let list = "operand Mem(R base, R index) {} #LD(R d(O), Mem at(I), CC(O)) {}";
    let rules = "override LD { def(E4, $d); def(E2, $CC); use(E2, $at.base); use(E3, $at.index); }";
    upgraded(
        rules,
        list,
        &[("Mem at", "Mem addr")],
        &["operand-renamed at addr"],
        &rules.replace("$at", "$addr"),
    );
    let change = ["operand-renamed at.index at.step"];
    upgraded(rules, list, &[("index", "step")], &change, &rules.replace("index", "step"));
    upgraded(rules, list, &[("CC", "NZCV")], &["register-renamed CC NZCV"], &rules.replace("CC", "NZCV"));
}

#[test]
fn predicates_phases_idioms_and_expectations_follow() {
    let list = "#SH(R d(O), R a(I), R b(I), Imm n(I)) {} #XOR(R d(O), R a(I), R b(I)) {}";
    let rules = "reorder_buffer<8>; idiom zero(a) SH, XOR if Same;\n  \
        override SH, XOR { if Zero { def(E1 + $n, $d); } else { def(E5, $d); } use(E2, $a); } expect XOR.d -> SH.a = 4; ||| \
        predicate Zero : CheckZeroOperand<3>; predicate Same : CheckSameRegOperand<$a, $b>;";
    let result = rules.replace("$n", "$count").replace("<3>", "<4>");
    let edits = [("Imm n", "F k(I), Imm count")];
    upgraded(rules, list, &edits, &["operand-renamed n count", "operand-inserted k"], &result);
    let result = rules.replace("$a", "$src").replace("(a)", "(src)").replace("SH.a", "SH.src");
    upgraded(rules, list, &[("R a(I)", "R src(I)")], &["operand-renamed a src"], &result);
}

const CLASSED: &str = "#ADD(R d(O)) { def(WriteAlu, $d); } #ADC(R d(O)) { def(WriteAlu , $d); } #MUL(R d(O)) { def(WriteMul, $d); }";
const CLASSES: &str = "class WriteAlu { def(E1); fus(U); }\n  class WriteMul { def(E3); fus(U); }";

#[test]
fn classes_renamed_split_merged_added_or_left() {
    let renamed = [("WriteMul", "WriteProduct")];
    let result = CLASSES.replace("WriteMul", "WriteProduct");
    upgraded(CLASSES, CLASSED, &renamed, &["class-renamed WriteMul WriteProduct"], &result);
    silent(CLASSES, CLASSED, &renamed, &result);
    let split = CLASSES.replace("WriteAlu", "WriteAlu, WriteCarry");
    upgraded(
        CLASSES,
        CLASSED,
        &[("WriteAlu ,", "WriteCarry,")],
        &["class-split WriteAlu WriteCarry"],
        &split,
    );
    let merged = CLASSES.replace("WriteAlu", "WriteInt") + "\n  override MUL { def(WriteMul, $d); }";
    let changes = ["classes-merged WriteAlu WriteInt", "classes-merged WriteMul WriteInt"];
    upgraded(CLASSES, CLASSED, &[("WriteAlu", "WriteInt"), ("WriteMul", "WriteInt")], &changes, &merged);
    upgraded(CLASSES, CLASSED, &[("WriteAlu ,", "WriteMul,")], &["class-moved WriteAlu WriteMul?"], CLASSES);
    let added = [("MUL(R d(O)) {", "MUL(R d(O), CC(O)) { def(WriteFlags, $CC);")];
    let pinned = format!("{CLASSES}\n  override MUL {{ def(WriteMul, $d); }}");
    upgraded(CLASSES, CLASSED, &added, &["class-added WriteFlags?"], &pinned);
    let alike = CLASSES.replace("E3", "E1");
    silent(&alike, CLASSED, &[("WriteAlu ,", "WriteMul,")], &alike);
}

#[test]
fn a_series_in_a_loop() {
    let list = "#A1(R d(O)) { def(WriteV_M1, $d); } #A2(R d(O)) { def(WriteV_M2, $d); }\
                #B1(R d(O)) { def( WriteV_M1, $d); } #B2(R d(O)) { def( WriteV_M2, $d); }";
    let rules = "for n in [1, 2] { class WriteV_M${n} { def(E1 + n); fus(U); } }";
    let alias = "\n  for suffix in [M1, M2] {\n    class WriteW_${suffix} { def(WriteV_${suffix}); }\n  }";
    upgraded(
        rules,
        list,
        &[("( WriteV", "(WriteW")],
        &["class-split WriteV_* WriteW_*"],
        &format!("{rules}{alias}"),
    );
    upgraded(
        rules,
        list,
        &[("WriteV", "WriteW")],
        &["class-renamed WriteV_* WriteW_*"],
        &rules.replace("WriteV", "WriteW"),
    );
    let rules = "for n in [1, 2] { override A${n} { def(E1 + n, $d); } }";
    let changes = ["opcode-renamed A1 VA1", "opcode-renamed A2 VA2"];
    upgraded(rules, list, &[("instruction A", "instruction VA")], &changes, &rules.replace("A$", "VA$"));
}

#[test]
fn subunits_renamed_or_split() {
    let list = "#ADD(R d(O)) { subunit(alu); } #SUB(R d(O)) { subunit(alu ); }";
    let rules = "||| func_unit U() { subunit alu(); } subunit alu() {{ def(E2, $d); }}";
    upgraded(rules, list, &[("alu", "arith")], &["class-renamed alu arith"], &rules.replace("alu", "arith"));
    let result = rules.replace("alu() {{", "alu : sub() {{") + "\nsubunit sub() {}";
    upgraded(rules, list, &[("alu )", "sub)")], &["class-split alu sub"], &result);
}

#[test]
fn opcodes_renamed_or_removed() {
    let list = "#MUL(R d(O)) { def(W, $d); } #MULH(R d(O), R a(I)) { def(W, $d); } #LD(R d(O), F a(I)) { def(W, $d); }";
    let with = |selection: &str| format!("class W {{ def(E1); }} override {selection} {{ def(E3, $d); }}");
    let renamed = [("MULH", "SMULH")];
    let change = ["opcode-renamed MULH SMULH"];
    for (selection, result) in [
        ("MUL, MULH", "MUL, SMULH"),
        ("\"MUL\"", "\"MUL\", SMULH"),
        ("\"MULH$\"", "\"SMULH$\""),
        ("\"LD|MULH\"", "\"LD\", SMULH"),
        ("\"[LS]\"", "\"[LS]\" except SMULH"),
        ("\"[LS]\" except MUL", "\"[LS]\" except MUL, SMULH"),
    ] {
        upgraded(&with(selection), list, &renamed, &change, &with(result));
    }
    silent(&with("MULH"), list, &renamed, &with("SMULH"));
    silent(&with("LD"), list, &renamed, &with("LD"));
    let guess = ["opcode-renamed MULH XYZZY?"];
    upgraded(&with("MULH"), list, &[("MULH", "XYZZY")], &guess, &with("XYZZY"));
    let removed = [("instruction MULH", "// ")];
    upgraded(&with("MUL, MULH, LD"), list, &removed, &["opcode-removed MULH"], &with("MUL, LD"));
    upgraded(&with("MULH"), list, &removed, &["opcode-removed MULH"], "class W { def(E1); }");
}

#[test]
fn a_fusion_needs_a_feature_that_the_target_has() {
    let sandbox = changed(NAMED, &format!("llvm {{ SubtargetFeatures = [TuneFuse]; }} {TWO}"), &[]);
    sandbox.write("core.mdl", description(&format!("fuse MAC -> MSU as TuneFusse; {NAMED}")));
    let run = sandbox.mdlc("check core.mdl");
    assert!(run.status == 1 && run.stderr.contains("`TuneFuse`"), "{run:?}");
    let list = format!("llvm {{ SubtargetFeatures = [TuneOther, TuneFuse]; }} {TWO}");
    let with = |feature: &str| format!("fuse MAC -> MSU{feature}; {NAMED}");
    upgraded(&with(" as TuneFuse"), &list, &[(", TuneFuse", "")], &["feature-removed TuneFuse?"], &with(""));
}

#[test]
fn registers_classes_and_features_that_the_model_names() {
    let list = "llvm { SubtargetFeatures = [FeatureFast, FeatureOld, FeatureMul]; } #MOV(R d(O), F a(I)) {}";
    let rules = "reorder_buffer<8>; register_file P<9> { rename R, F; } override MOV { def(E2, $d); }\n  \
        llvm { Features = [FeatureFast, FeatureOld, FeatureMul]; }";
    let edits = [("class F", "class FPR"), ("F a", "FPR a"), ("FeatureFast, FeatureOld", "TuneFast")];
    let changes =
        ["type-renamed F FPR", "feature-renamed FeatureFast TuneFast", "feature-removed FeatureOld?"];
    upgraded(
        rules,
        list,
        &edits,
        &changes,
        &rules.replace("R, F", "R, FPR").replace("FeatureFast, FeatureOld", "TuneFast"),
    );
}

#[test]
fn a_predicate_that_is_gone_leaves_the_unsupported_features() {
    let list = "llvm { Predicates = [HasVector, HasCrypto]; } #MOV(R d(O)) {}";
    let rules = "override MOV { def(E2, $d); }\n  llvm { UnsupportedFeatures = [HasVector, HasCrypto]; }";
    let edits = [(", HasCrypto", "")];
    upgraded(rules, list, &edits, &["feature-removed HasCrypto?"], &rules.replace(", HasCrypto", ""));
}

#[test]
fn new_instructions_are_listed_by_class_until_they_are_timed() {
    let added =
        [("instruction MUL", "#DIV(R d(O)) { def(WriteDiv, $d); } #REM(R d(O)) { def(WriteDiv, $d); } #MUL")];
    let sandbox = changed(CLASSES, CLASSED, &added);
    let lock = sandbox.read("core.lock");
    let run = sandbox.mdlc("compile core.mdl");
    assert!(run.status == 0 && run.stderr.contains("`WriteDiv`: `DIV` and `REM`"), "{run:?}");
    assert_eq!(sandbox.read("core.lock"), lock);
    assert_eq!(sandbox.mdlc("upgrade core.mdl").status, 1);
    sandbox.write("core.mdl", description(&CLASSES.replace("WriteMul", "WriteMul, WriteDiv")));
    assert_eq!(sandbox.mdlc("upgrade core.mdl").status, 0);
}

#[test]
fn a_rename_of_operand_and_rule_together_is_silent() {
    silent(NAMED, TWO, &[("merge", "passthru")], &NAMED.replace("merge", "passthru"));
    let one = [("MSU(R d(O), R merge", "MSU(R d(O), R passthru")];
    silent(NAMED, TWO, &one, &NAMED.replace("$merge", "$merge, $passthru"));
    silent(
        NAMED,
        TWO,
        &[("F x(I)", "F x(I), CC(O)")],
        &NAMED.replace("def(E4, $d);", "def(E4, $d); def(E6, $CC);"),
    );
}

#[test]
fn without_a_lock_a_renamed_class_is_a_warning() {
    let sandbox = changed(CLASSES, CLASSED, &[("WriteMul", "WriteProduct")]);
    std::fs::remove_file(sandbox.path("core.lock")).unwrap();
    let run = sandbox.mdlc("check --fix core.mdl");
    assert!(run.stderr.contains("the class `WriteMul`; it seems to be called `WriteProduct`"), "{run:?}");
    assert_eq!(sandbox.read("core.mdl"), description(CLASSES));
}

const PAIR: &str = "#ADD(R d(O)) { def(WA, $d); } #MUL(R d(O)) { def(WM, $d); }";

#[test]
fn a_new_class_with_the_name_of_a_helper_is_a_question() {
    let rules = "class WA, WM { def(E1); } class Slow { def(E3); } override ADD { def(Slow, $d); }";
    upgraded(rules, PAIR, &[("WM", "Slow")], &["classes-merged WM Slow?"], rules);
}

#[test]
fn a_merged_class_keeps_its_text_until_a_person_decides() {
    let rules = "class WA { def(E1); } class WM { def(E4); }";
    upgraded(rules, PAIR, &[("WM", "WA")], &["classes-merged WM WA?"], rules);
}

#[test]
fn a_renamed_class_leaves_an_exception() {
    let rules = "class \"W\" except WM { def(E1); } class WM { def(E4); }";
    upgraded(rules, PAIR, &[("WM", "WMul")], &["class-renamed WM WMul"], &rules.replace("WM", "WMul"));
    let result = "class \"W\" { def(E1); } class Mul { def(E4); }";
    upgraded(rules, PAIR, &[("WM", "Mul")], &["class-renamed WM Mul"], result);
}

#[test]
fn an_expectation_that_stops_holding_is_a_question() {
    let rules = "class WA { def(E1); } class WM { def(E5); } ||| expect \"AD\" = 1;";
    let sandbox = changed(rules, PAIR, &[("MUL", "ADMUL")]);
    let run = sandbox.mdlc("upgrade core.mdl");
    assert!(run.status == 1 && run.stdout.contains("the latency of `ADMUL` is 5, not 1"), "{run:?}");
    sandbox.mdlc("lock core.mdl");
    let run = sandbox.mdlc("compile core.mdl");
    assert!(run.status == 0 && run.stderr.contains("warning[failed-expectation]"), "{run:?}");
}

#[test]
fn numbers_move_once_however_often_the_old_list_is_given() {
    let sandbox = changed(NUMBERED, TWO, &[("F x(I)", "R mask(I), F x(I)")]);
    sandbox.write("old.mdl", format!("{TYPES}{}", TWO.replace("#", "\ninstruction ")));
    assert!(sandbox.mdlc("check core.mdl").stderr.contains("if you have renumbered the rules yourself"));
    for restores in [false, false, true] {
        if restores {
            sandbox.write("core.mdl", description(NUMBERED));
        }
        assert_eq!(sandbox.mdlc("upgrade core.mdl --from old.mdl").status, 0);
        assert_eq!(sandbox.read("core.mdl"), description(&NUMBERED.replace("@1", "@2")));
    }
}

#[test]
fn fused_pairs_keep_their_instructions_tests_and_ties() {
    let list = "#ADD(R d(O), R a(I), R b(I)) {} #ADC(R d(O), R a(I)) {} #BR(R c(I)) {}";
    let with = |fuse: &str, outside: &str| format!("override \".\" {{ fus(U); }} fuse {fuse}; ||| {outside}");
    let test =
        |numbers: &str| with("ADD if P -> BR", &format!("predicate P : CheckSameRegOperand<{numbers}>;"));
    let inserted = [("ADD(R d(O),", "ADD(R d(O), Imm k(I),")];
    upgraded(&test("1, 2"), list, &inserted, &["operand-inserted k"], &test("2, 3"));
    let tie = |name: &str| with(&format!("ADD -> BR tied(d, {name})"), "");
    upgraded(&tie("c"), list, &[("R c(I)", "R cond(I)")], &["operand-renamed c cond"], &tie("cond"));
    let set = |members: &str| with("S -> BR", &format!("set S : {members};"));
    upgraded(&set("\"AD\""), list, &[("ADC", "XADC")], &["opcode-renamed ADC XADC"], &set("\"AD\", XADC"));
}

#[test]
fn a_comment_in_a_list_outlives_a_member() {
    let removed = [("instruction MSU", "// ")];
    for (list, result) in
        [("MSU, // slow\n MAC", " // slow\n MAC"), ("MAC, /* slow */ MSU", "MAC /* slow */ ")]
    {
        let with = |list: &str| format!("override {list} {{ def(E2, $d); }}");
        upgraded(&with(list), TWO, &removed, &["opcode-removed MSU"], &with(result));
    }
}

#[test]
fn a_setting_follows_its_instruction() {
    let rules = "override \".\" { def(E2, $d); } ||| llvm { MSU.Pins = 0; }";
    upgraded(rules, TWO, &[("MSU", "MSUB")], &["opcode-renamed MSU MSUB"], &rules.replace("MSU", "MSUB"));
}

#[test]
fn numbers_move_once_however_often_and_from_wherever_one_upgrades() {
    let inserted = [("R merge(I)", "R k(I), R merge(I)")];
    let upgrades = [
        "upgrade core.mdl; upgrade derived.mdl",
        "upgrade derived.mdl; upgrade core.mdl",
        "upgrade far/derived.mdl; upgrade core.mdl; upgrade derived.mdl",
        "upgrade core.mdl; check far/derived.mdl",
        "upgrade core.mdl --from old.mdl; lock core.mdl; upgrade core.mdl --from old.mdl",
    ];
    for commands in upgrades {
        let sandbox = changed(NUMBERED, TWO, &[]);
        sandbox.write("old.mdl", sandbox.read("list.mdl"));
        std::fs::create_dir(sandbox.path("far")).unwrap();
        for (file, base) in [("derived.mdl", "core.mdl"), ("far/derived.mdl", "../core.mdl")] {
            sandbox.write(file, format!("import \"{base}\"; cpu Derived : C {{}}"));
            assert_eq!(sandbox.mdlc(&format!("lock {file}")).status, 0);
        }
        sandbox.write("list.mdl", changed(NUMBERED, TWO, &inserted).read("list.mdl"));
        for command in commands.split("; ") {
            let run = sandbox.mdlc(command);
            assert_eq!(run.status, 0, "{commands}: {run:?}");
        }
        let moved = "override \"M\" { def(E4, @0); use(E3, @1); use(E2, @2); }";
        assert_eq!(sandbox.read("core.mdl"), description(moved), "{commands}");
    }
}

#[test]
fn files_of_one_name_each_have_their_numbers_moved() {
    let sandbox = changed(NUMBERED, TWO, &[]);
    for (core, phase) in [("big", "E3"), ("little", "E2")] {
        std::fs::create_dir(sandbox.path(core)).unwrap();
        let rules = description(&format!("override MAC {{ def(E4, $d); use({phase}, @0); }}"));
        sandbox.write(&format!("{core}/rules.mdl"), rules.replace("list.mdl", "../list.mdl"));
        sandbox.write(&format!("{core}.mdl"), format!("import \"{core}/rules.mdl\";"));
        assert_eq!(sandbox.mdlc(&format!("lock {core}.mdl")).status, 0);
    }
    sandbox.write("list.mdl", sandbox.read("list.mdl").replace("R merge(I)", "R k(I), R merge(I)"));
    for core in ["big", "little"] {
        assert_eq!(sandbox.mdlc(&format!("upgrade {core}.mdl")).status, 0);
        assert!(sandbox.read(&format!("{core}/rules.mdl")).contains("@1"), "{core}");
    }
}
