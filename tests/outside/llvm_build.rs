//! mdlc inside LLVM's build: trees that include its output, several outputs, and the CMake functions.

use crate::common::{self, Run, Sandbox, succeed};
use crate::overlay::imported;
use crate::tablegen::run_llvm;
use crate::trial;
use libtest_mimic::Trial;
use std::process::Command;
use std::time::Duration;

const TARGET: &str = include_str!("../fixtures/llvm/Mini.td");

pub fn trials() -> Vec<Trial> {
    let llvm = ["llvm-tblgen-19", "llvm-config-19", "llvm-tblgen-22", "llvm-config-22"];
    let tests = [
        ("own_output", own_output as fn()),
        ("import_depfile", import_depfile),
        ("versions", versions),
        ("trees", trees),
        ("two_outputs", two_outputs),
    ];
    let mut trials = Vec::from(tests.map(|(name, test)| trial(format!("llvm_build::{name}"), &llvm, test)));
    for (tool, generator) in [("ninja", "Ninja"), ("make", "Unix Makefiles")] {
        let needs = ["cmake", tool, "llvm-tblgen-19", "llvm-config-19"];
        trials.push(trial(format!("llvm_build::cmake::{tool}"), &needs, move || cmake(generator)));
    }
    trials
}

fn config(version: u32, option: &str) -> String {
    succeed(Command::new(format!("llvm-config-{version}")).arg(option)).trim().to_owned()
}

fn import(sandbox: &Sandbox, arguments: &str) -> Run {
    sandbox.mdlc(&format!("import -I {} {arguments}", config(19, "--includedir")))
}

/// A core that gives a class to `ODD`, which has none in the target, and has a variant.
fn core(name: &str, pattern: &str, latency: u32) -> String {
    format!(
        "import \"Mini_instructions.mdl\"; phases {{ E[1..9] }}
         cpu {name} {{ func_unit U u(); }}
         predicate Zero : CheckZeroOperand<2>;
         subunit s : \"{pattern}\" () {{{{ def(E{latency}, $d); fus(U, 1); }}}}
         subunit t : \"ADDI\" () {{{{ if Zero {{ def(E1, $d); }} else {{ def(E2, $d); }} fus(U, 1); }}}}"
    )
}

fn own_output() {
    let sandbox = imported();
    let files = |folder: &str| {
        ["Mini_instructions.mdl", "Mini.mdl"].map(|it| sandbox.read(&format!("{folder}/{it}")))
    };
    let original = files(".");
    let assert_same = |arguments: &str| {
        let run = import(&sandbox, &format!("Mini.td -o again {arguments}"));
        assert_eq!(run.status, 0, "{run:?}");
        assert_eq!(files("again"), original);
        run.stderr
    };
    sandbox.write("a.mdl", core("A", "ODD", 3));
    let output = sandbox.path("gen/core.td");
    sandbox.write("Mini.td", format!("{TARGET}include \"sub/Cores.td\"\n"));
    sandbox.write("sub/Cores.td", format!("include /* ours */\n\"{}\"", output.display()));

    let run = import(&sandbox, "Mini.td -o again");
    assert!(run.status == 1 && run.stderr.contains("--generated FILE"), "{run:?}");
    assert_same("--generated core.td");
    sandbox.write("gen/core.mdl", "");
    assert!(assert_same("").contains("note[own-output]"));

    assert_eq!(sandbox.mdlc("compile a.mdl -o gen/core.td").status, 0);
    assert!(!assert_same("").contains("note"));
    let include = config(19, "--includedir");
    let mut tblgen = Command::new("llvm-tblgen-19");
    sandbox
        .write("saved.txt", succeed(tblgen.current_dir(sandbox.path("")).args(["-I", &include, "Mini.td"])));
    assert!(sandbox.mdlc("import saved.txt").stderr.contains("note[own-output]"));

    // A target that names one of our records cannot do without them.
    sandbox.write("Needy.td", "include \"Mini.td\"\ndef : ProcessorModel<\"b\", MDL_A_Model, []>;");
    let run = import(&sandbox, "Needy.td");
    assert!(run.status == 0 && run.stderr.contains("cannot be read without"), "{run:?}");

    sandbox.write("gen/core.td", sandbox.read("gen/core.td").replace("ODD", "GONE"));
    assert_same("");
    assert_same("--instructions-only");

    sandbox.write("sub/Cores.td", sandbox.read("sub/Cores.td") + "\ndef : Broken;");
    let run = import(&sandbox, "Mini.td -o again");
    assert!(run.stderr.contains("sub/Cores.td:3:") && !run.stderr.contains("mdlc-copy"), "{run:?}");
}

/// The list to expect is the one that `llvm-tblgen -d` writes.
fn import_depfile() {
    let sandbox = Sandbox::new();
    let tail = r#"
        // include "no.td"
        /* /* */ include "no.td" */
        def Text { string a = "include \"no.td\" /*"; code b = [{ include "no.td" }]; string c = "x" #"y"; }
        include "defines.td"
        #ifdef DEFINED
        include "yes.td"
        #else
        include "no.td"
        #endif
        #ifndef DEFINED
        #ifndef OTHER
        include "no.td"
        #endif
        #endif
    "#;
    sandbox.write("Mini.td", format!("{TARGET}{tail}"));
    sandbox.write("defines.td", "#ifndef DEFINED\n#define DEFINED\ninclude \"defines.td\"\n#endif\n");
    sandbox.write("yes.td", "");
    sandbox.write("no.td", "");
    assert_eq!(import(&sandbox, "Mini.td --depfile ours.d").status, 0);
    let include = config(19, "--includedir");
    let arguments = ["-I", &include, "Mini.td", "-o", "Mini.td.out", "-d", "theirs.d"];
    succeed(Command::new("llvm-tblgen-19").current_dir(sandbox.path("")).args(arguments));
    let inputs = |name: &str| {
        let text = sandbox.read(name);
        let words = text.split_whitespace().filter(|word| word.ends_with(".td") && *word != "Mini.td");
        words.map(str::to_owned).collect::<std::collections::BTreeSet<_>>()
    };
    assert_eq!(inputs("ours.d"), inputs("theirs.d"));
    assert!(sandbox.read("ours.d").starts_with("./Mini_instructions.mdl ./Mini.mdl: \\\n  Mini.td "));
}

fn trees() {
    for version in [19, 22] {
        let sandbox = Sandbox::new();
        let installed = config(version, "--includedir");
        for top in ["X86/X86.td", "PowerPC/PPC.td"] {
            sandbox.write(&format!("tree/llvm/lib/Target/{top}"), TARGET);
        }
        // Nothing in this tree states its version.
        let folder = sandbox.path("tree/llvm/include/llvm");
        std::fs::create_dir_all(&folder).unwrap();
        for part in ["Target", "IR", "CodeGen"] {
            std::os::unix::fs::symlink(format!("{installed}/llvm/{part}"), folder.join(part)).unwrap();
        }
        let by_file = format!("import tree/llvm/lib/Target/X86/X86.td -I {installed} -o by_file");
        assert_eq!(sandbox.mdlc(&by_file).status, 0);
        let expected = sandbox.read("by_file/X86_instructions.mdl");
        let forms = [
            ("tree X86", "X86"),
            ("tree/llvm --target x86-64-linux-gnu", "X86"),
            ("tree powerpc", "PPC"),
            ("tree ppc", "PPC"),
            ("tree PPC64LE", "PPC"),
        ];
        for (at, (arguments, stem)) in forms.into_iter().enumerate() {
            let run = sandbox.mdlc(&format!("import {arguments} -o {at}"));
            assert!(run.status == 0 && !run.stderr.contains("note["), "{run:?}");
            assert_eq!(sandbox.read(&format!("{at}/{stem}_instructions.mdl")), expected);
        }
    }
}

fn versions() {
    let sandbox = Sandbox::new();
    sandbox.write("Mini.td", TARGET);
    let import = |arguments: &str| {
        let run = sandbox.mdlc(&format!("import Mini.td --instructions-only {arguments}"));
        assert_eq!(run.status, 0, "{run:?}");
        let text = sandbox.read("Mini_instructions.mdl");
        let version: u32 = text.split_once("Version = ").unwrap().1[..2].parse().unwrap();
        (version, run.stderr.contains("note[llvm-version]") && run.stderr.contains("--tblgen PATH"))
    };
    for version in [19, 22] {
        let installed = config(version, "--includedir");
        assert_eq!(import(&format!("-I {installed}")), (version, false));

        // A source tree has the same files, less the configured header.
        let folder = sandbox.path(&format!("{version}/llvm/include/llvm"));
        std::fs::create_dir_all(&folder).unwrap();
        for part in ["Target", "IR", "CodeGen"] {
            std::os::unix::fs::symlink(format!("{installed}/llvm/{part}"), folder.join(part)).unwrap();
        }
        let source = format!("-I {version}/llvm/include");
        assert!(import(&source).1);
        assert_eq!(import(&format!("{source} --llvm-version {version}")), (version, false));
        sandbox.write(
            &format!("{version}/cmake/Modules/LLVMVersion.cmake"),
            format!("if(NOT DEFINED LLVM_VERSION_MAJOR)\n  set(LLVM_VERSION_MAJOR {version})\nendif()"),
        );
        assert_eq!(import(&source), (version, false));
    }
    let run = sandbox.mdlc("import Mini.td -I 22/llvm/include --tblgen llvm-tblgen-19");
    let advice = "the tree is from LLVM 22, and `llvm-tblgen-19` is from LLVM 19";
    assert!(
        run.status == 1 && run.stderr.contains(advice) && run.stderr.contains("--tblgen PATH"),
        "{run:?}"
    );
}

fn two_outputs() {
    let sandbox = Sandbox::new();
    let target = format!("{TARGET}def EVEN : Op<(ins), NoItinerary, []>;\n");
    sandbox.write("Mini.td", &target);
    assert_eq!(import(&sandbox, "Mini.td").status, 0);
    let mut outputs = Vec::new();
    for (name, pattern, latency) in [("A", "ODD", 3), ("B", "ODD|EVEN", 4), ("C", "EVEN", 5)] {
        sandbox.write("core.mdl", core(name, pattern, latency));
        outputs.push(sandbox.mdlc("compile core.mdl --emit tablegen -o -").stdout);
    }
    for (version, remap) in [(19, ""), (22, "defm : RemapAllTargetPseudoPointerOperands<GPR>;\n")] {
        outputs.reverse();
        let tables = run_llvm(&format!("{target}{remap}{}", outputs.concat()), version);
        for (name, instruction, latency) in
            [("A", "ODD", 3), ("B", "ODD", 4), ("B", "EVEN", 4), ("C", "EVEN", 5)]
        {
            let classes = tables.processor(name);
            assert_eq!(classes[instruction][0].latency(0, None, 0), latency);
            assert_eq!(classes["ADDI"].len(), 2);
        }
        assert_eq!(tables.processor("plain").keys().collect::<Vec<_>>(), ["ADD", "ADDI", "COPY", "MUL"]);
    }
}

/// It calls LLVM's own `tablegen()`.
const PROJECT: &str = r#"
cmake_minimum_required(VERSION 3.20)
project(Mini NONE)
include(TableGen)
include(Mdlc)
include_directories("${LLVM_MAIN_INCLUDE_DIR}")

mdlc_import(Mini.td GENERATED A.td B.td)
mdlc_tablegen(A.td a.mdl)
mdlc_tablegen(B.td b.mdl OPTIONS --prefix my-)

set(LLVM_TARGET_DEFINITIONS Mini.td)
tablegen(LLVM Subtarget.inc -gen-subtarget)
add_custom_target(tables ALL DEPENDS ${TABLEGEN_OUTPUT})
"#;

fn cmake(generator: &str) {
    let sandbox = Sandbox::new();
    let write = |name: &str, text: &str| {
        // A coarse clock must still show the edit as later than the build.
        std::thread::sleep(Duration::from_millis(50));
        sandbox.write(&format!("source/{name}"), text);
    };
    let timing = "my timing/a.mdl";
    write("CMakeLists.txt", PROJECT);
    write("Mini.td", &format!("{TARGET}include \"More.td\"\ninclude \"A.td\"\ninclude \"B.td\"\n"));
    write("More.td", "def OLD : Op<(ins), NoItinerary, []>;");
    write("a.mdl", &format!("import \"{timing}\";"));
    write(timing, &core("A", "ODD|OLD", 3));
    write("b.mdl", &core("B", "ODD", 4));
    let modules = format!("{};{}", config(19, "--cmakedir"), common::repo("targets").display());
    let cmake = || {
        let mut command = Command::new("cmake");
        command.current_dir(sandbox.path(""));
        command
    };
    succeed(
        cmake()
            .args(["-S", "source", "-B", "build", "-G", generator])
            .arg(format!("-DCMAKE_MODULE_PATH={modules}"))
            .arg(format!("-DMDLC_EXECUTABLE={}", env!("CARGO_BIN_EXE_mdlc")))
            .arg(format!("-DLLVM_TABLEGEN_EXE={}/llvm-tblgen", config(19, "--bindir")))
            .arg(format!("-DLLVM_MAIN_INCLUDE_DIR={}", config(19, "--includedir"))),
    );
    let build = || {
        let log = succeed(cmake().args(["--build", "build"]));
        let steps = ["Importing", "Compiling A.td", "Compiling B.td", "Building Subtarget.inc"];
        steps.into_iter().filter(|step| log.contains(step)).collect::<Vec<_>>().join(", ")
    };
    let everything = "Importing, Compiling A.td, Compiling B.td, Building Subtarget.inc";
    let has_latency =
        |cycles: u32| sandbox.read("build/Subtarget.inc").contains(&format!("{{ {cycles},  0}}"));
    assert_eq!(build(), everything);
    assert!(has_latency(3) && !has_latency(7) && sandbox.read("build/Subtarget.inc").contains("\"my-B\""));
    assert_eq!(build(), "");
    write("unrelated.mdl", "");
    assert_eq!(build(), "");

    write(timing, &core("A", "ODD|OLD", 7));
    assert_eq!(build(), "Compiling A.td, Building Subtarget.inc");
    assert!(has_latency(7) && !has_latency(3));
    assert_eq!(build(), "");

    // Make does not notice that a step left its output alone, and would repeat that step.
    if generator == "Ninja" {
        write(timing, &(core("A", "ODD|OLD", 7) + "\n// A comment on no statement."));
        assert_eq!(build(), "Compiling A.td");
        assert_eq!(build(), "");
    }

    // `A.td` still names the instruction that is gone.
    write("More.td", "def OLDER : Op<(ins), NoItinerary, []>;");
    assert_eq!(build(), everything);
    assert!(sandbox.read("build/A.td").contains("OLDER"));

    // Now the pattern misses it.
    write("More.td", "def VOLDER : Op<(ins), NoItinerary, []>;");
    let stopped = common::run(cmake().args(["--build", "build"]));
    assert!(
        stopped.status != 0 && (stopped.stdout + &stopped.stderr).contains("`OLDER` is now called `VOLDER`")
    );
    succeed(cmake().args(["--build", "build", "--target", "mdlc_A_td_upgrade"]));
    succeed(cmake().args(["--build", "build", "--target", "mdlc_B_td_lock"]));
    build();
    assert!(sandbox.read("build/A.td").contains("VOLDER"));
}
