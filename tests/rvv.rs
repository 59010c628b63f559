//! `mdlc budget` and `mdlc spills`. Expected counts are worked out on paper.

use crate::common::{Sandbox, repo};
use serde_json::{Value, json};

fn budget(arguments: &str) -> Value {
    let run = Sandbox::new().mdlc(&format!("budget --json --vlen 256 {arguments}"));
    serde_json::from_str(&run.stdout).unwrap_or_else(|_| panic!("{run:?}"))
}

#[track_caller]
fn assert_has(found: &Value, wanted: Value) {
    wanted
        .as_object()
        .unwrap()
        .iter()
        .for_each(|(key, value)| assert_eq!(&found[key], value, "{key} in {found}"));
}

#[test]
fn a_mask_costs_a_whole_group() {
    for (lmul, masked, unmasked) in
        [("mf2", 31, 32), ("m1", 31, 32), ("m2", 15, 16), ("m4", 7, 8), ("m8", 3, 4)]
    {
        assert_eq!(budget(&format!("--lmul {lmul} --tile 1x1"))["groups_available"], masked);
        assert_eq!(budget(&format!("--lmul {lmul} --tile 1x1 --masks 0"))["groups_available"], unmasked);
    }
}

#[test]
fn tiles_are_counted() {
    assert_has(
        &budget("--lmul m2 --tile 4x16"),
        json!({"groups": 7, "registers": 14, "registers_left": 18, "fits": true, "max_mr": 12, "max_nr": 32}),
    );
    assert_has(&budget("--lmul m2 --tile 4x32"), json!({"groups": 13, "fits": true}));
    // A partial vector costs a whole group.
    assert_has(&budget("--lmul m2 --tile 4x17"), json!({"groups": 13}));
    // A narrow B shares the mask's group: 3 * 8 + 4 + 1 registers.
    assert_has(
        &budget("--lmul m8 --tile 3x64 --bias none --broadcast vf --widen"),
        json!({"registers": 28, "fits": true}),
    );
    // So is a splat, since it is a source: 3 * 8 + 4 + 4.
    assert_has(&budget("--lmul m8 --tile 3x64 --bias none --widen"), json!({"registers": 32}));
    // Two masks take three registers.
    assert_has(&budget("--lmul m1 --tile 1x8 --masks 2 --bias none --broadcast vf"), json!({"max_mr": 28}));
}

#[test]
fn the_two_failure_modes_are_named() {
    let masked = budget("--lmul m8 --tile 3x64 --bias none --broadcast vf");
    assert!(
        masked["loop_fits"] == false
            && masked["warnings"][0].as_str().unwrap().contains("only without a mask")
    );
    let fused = budget("--lmul m4 --tile 7x32 --masks 0 --broadcast vf");
    assert_has(&fused, json!({"fits": false, "loop_fits": true, "verdict": "spills outside the loop"}));
    assert!(fused["warnings"][0].as_str().unwrap().contains("only unfused"));
    assert_has(
        &budget("--lmul m4 --tile 7x32 --masks 0 --broadcast vf --bias used"),
        json!({"loop_fits": false}),
    );
    assert_has(
        &budget("--lmul m1 --tile 20x8 --masks 0 --bias none"),
        json!({"fits": true, "promised": false}),
    );
}

#[test]
fn impossible_settings_are_refused() {
    for arguments in [
        "--vlen 100",
        "--sew 24",
        "--lmul mf8 --sew 32",
        "--sew 8 --widen",
        "--lmul m1 --tile 0x4",
        "--tile 4x4",
        "--lmul m3",
    ] {
        let run = Sandbox::new().mdlc(&format!("budget {arguments}"));
        assert!(run.status == 2 && run.stdout.is_empty() && run.stderr.starts_with("error"), "{run:?}");
    }
}

#[test]
fn the_register_file_comes_from_the_description() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "half.mdl",
        std::fs::read_to_string(repo("targets/rvv.mdl"))
            .unwrap()
            .replace("VR { v[0..31] }", "VR { v[0..14] }"),
    );
    let found = serde_json::from_str(
        &sandbox.mdlc("budget --model half.mdl --vlen 256 --lmul m2 --tile 4x16 --json").stdout,
    )
    .unwrap();
    assert_has(&found, json!({"groups_available": 6, "registers_left": 1, "fits": false}));
    sandbox.write("none.mdl", "register r0;");
    assert!(sandbox.mdlc("budget --model none.mdl").stderr.contains("no register class `VR`"));
}

/// The status under `--deny`, and the first function.
fn spills(listing: &str) -> (i32, Value) {
    let sandbox = Sandbox::new();
    sandbox.write("k.s", listing);
    let run = sandbox.mdlc("spills k.s --json --deny");
    (run.status, serde_json::from_str::<Value>(&run.stdout).unwrap_or_default()["functions"][0].clone())
}

#[test]
fn only_accesses_through_stack_pointers_count() {
    let (status, function) = spills(
        "f: vsetvli t0, zero, e32, m2, ta, ma
            addi s1, sp, 16
            vs2r.v v8, (s1)
            mv s0, a0
         1: sh2add t1, t0, s1
            vl2r.v v10, (t1)        # a reload
            vl2re32.v v12, (t1)     # a reload, as GCC spells it
            vs2r.v v12, (s0)        # Folded Spill, says a comment
            ld t1, 0(a1)
            vl2r.v v14, (t1)
            vfmacc.vv v8, v10, v14, v0.t
            bnez a2, 1b
            call g
            vl2r.v v8, (s1)
            vl2r.v v8, (t1)
            ret",
    );
    assert_eq!(status, 1);
    assert_has(
        &function,
        json!({"name": "f", "inner": {"spills": 0, "reloads": 2}, "outside": {"spills": 1, "reloads": 1}}),
    );
    // v0, v8, v10, and one of v12 and v14.
    assert_has(
        &function["loops"][0],
        json!({"first_line": 5, "last_line": 12, "masked": true, "peak_live_registers": 7}),
    );
}

#[test]
fn an_outer_loop_s_traffic_is_not_denied() {
    let (status, function) = spills(
        "f:\nouter: vs1r.v v1, (sp)\ninner: vadd.vv v1, v1, v2\n bnez a0, inner\n bnez a1, outer\n ret",
    );
    assert_eq!(
        (status, &function["outside"]["spills"], function["loops"].as_array().unwrap().len()),
        (0, &json!(1), 2)
    );
}

#[test]
fn an_unresolved_branch_is_never_clean() {
    let listing = "k.o: file format elf64-littleriscv\n\n0000 <f>:\n 0: 02056407 vle32.v v8, (a0)\n 4: 00a59063 bne a1, a0, 0x4 <f+0x4>\n 8: 8082 ret\n";
    let (status, function) = spills(listing);
    assert_eq!((status, &function["loops_known"]), (1, &json!(false)));
    assert_eq!(spills(&listing.replace("0x4 <f+0x4>", "0x0 <f>")).0, 0);
    assert_eq!(
        spills(&listing.replace("0x4 <f+0x4>", "0x0 <f>").replace("vle32.v v8, (a0)", "<unknown>")).0,
        1
    );
}

#[test]
fn other_input_is_an_error() {
    let inputs = [
        "",
        "Dear reader,\nthis is prose.",
        "f:\n movq %rdi, %rax\n addq $1, %rax\n retq",
        "f:\n ldr x0, [x1]\n add x0, x0, x2\n mov w1, #3\n ret",
        "a.o: file format elf64-x86-64\n0000 <f>:\n 0: c3 ret",
    ];
    inputs.into_iter().for_each(|input| assert_eq!(spills(input), (1, Value::Null), "{input}"));
}

#[test]
fn line_ends_and_colours_hide_nothing() {
    let listing = "f:\n1: vs2r.v v8, (sp)\n bnez a0, 1b\n ret\n";
    for text in [listing.replace('\n', "\r"), listing.replace("vs2r.v", "\x1b[0;33mvs2r.v\x1b[0m")] {
        assert_has(&spills(&text).1, json!({"inner": {"spills": 1, "reloads": 0}}));
    }
}

/// A function whose loop has `lines`.
fn looping(lines: &str) -> String {
    format!("f:\n addi a5, sp, 16\n.L1:\n {lines}\n addi a0, a0, -1\n bnez a0, .L1\n ret\n")
}

#[test]
fn text_beside_an_instruction_hides_nothing() {
    let disassembly = |marks: &str| {
        format!(
            "0000 <f>:\n   |- n = X10\n 0: e2810807 vl8r.v v16, (sp){marks}\n 4: fd75 bnez a0, 0x0 <f>{marks}\n 6: 8082 ret{marks}\n"
        )
    };
    let commented = [
        "vl8r.v v16, (sp) /* a reload */",
        "/* vs8r.v v8, (sp)\n is gone; # */ vl8r.v /* to */ v16, ( sp )",
        "# see /* below\n vl8r.v v16, (sp) // */",
    ];
    let drawn = ["   | | ^ ", "| v", "   \u{2503} \u{253B}"];
    for text in commented.map(looping).into_iter().chain(drawn.map(disassembly)) {
        assert_has(&spills(&text).1, json!({"loops_known": true, "inner": {"spills": 0, "reloads": 1}}));
    }
}

#[test]
fn a_line_that_could_be_a_reload_is_never_clean() {
    let hiding = [
        "reload v16",
        "restore_acc",
        "restore a5",
        ".word 0xe2810807",
        "vl8r.v v16, (P)",
        "th.vle.v v16, (sp)",
    ];
    for line in hiding {
        let (status, function) = spills(&looping(line));
        assert_eq!((status, &function["undecoded_lines"]), (1, &json!([4])), "{line}");
    }
    let harmless = ["th.addsl a1, a1, a2, 1", "STEP = 4", ".section .rodata\n.L2: .word .L1\n.text"];
    for line in harmless {
        assert_eq!(spills(&(looping(line) + ".word 7\ng: ret")).0, 0, "{line}");
    }
}

#[test]
fn a_pointer_whose_steps_cancel_names_a_slot() {
    for (there, back, reloads) in [
        ("addi a5, a5, 32", "addi a5, a5, -0x20", 1),
        ("add a5, a5, t0", "sub a5, a5, t0", 1),
        ("addi a5, a5, 32", "addi a5, a5, -16", 0),
        ("add a5, a5, t0", "sub a5, a5, t1", 0),
    ] {
        let function = spills(&looping(&format!("{there}\n vle32.v v8, (a5)\n {back}"))).1;
        assert_eq!(function["inner"]["reloads"], reloads, "{there}; {back}");
    }
}
