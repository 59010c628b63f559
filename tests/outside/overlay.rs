//! TableGen output after a target's own description, itineraries, and what LLVM can only approximate.
//! The expected figures are those of `Mini.td`, or follow from the rules beside them.

use crate::common::{self, Sandbox, succeed};
use crate::llvm_tables::{Class, Tables};
use crate::tablegen::run_llvm;
use crate::{trial, trial_unless};
use libtest_mimic::Trial;
use mdlc::TableGenOptions;
use std::process::Command;

pub fn trials() -> Vec<Trial> {
    let tests = [
        ("round_trip", round_trip as fn()),
        ("new_core", new_core),
        ("lowered_itineraries", lowered_itineraries),
        ("standalone_itineraries", standalone_itineraries),
        ("resources", resources),
        ("read_numbering", read_numbering),
    ];
    let needs = ["llvm-tblgen-19", "llvm-config-19"];
    let trials = tests.map(|(name, test)| trial(format!("overlay::{name}"), &needs, test));
    trials.into_iter().chain([trial_unless("overlay::overflows", None, overflows)]).collect()
}

const TARGET: &str = include_str!("../fixtures/llvm/Mini.td");

pub fn imported() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("Mini.td", TARGET);
    let include = succeed(Command::new("llvm-config-19").arg("--includedir"));
    let run = sandbox.mdlc(&format!("import Mini.td --tblgen llvm-tblgen-19 -I {}", include.trim()));
    assert!(sandbox.path("Mini.mdl").exists(), "{}", run.stderr);
    sandbox
}

/// LLVM's tables for the target with a description's output after it, and mdlc's warnings.
pub fn overlay(sandbox: &Sandbox, arguments: &str) -> (Tables, String) {
    let run = sandbox.mdlc(&format!("compile {arguments} --emit tablegen -o -"));
    assert!(!run.stdout.is_empty(), "{}", run.stderr);
    (run_llvm(&format!("{TARGET}{}", run.stdout), 19), run.stderr)
}

/// The bits of a processor's features and tuning features.
fn features<'a>(tables: &'a Tables, processor: &str) -> &'a str {
    tables.processor_row(processor).split_once(',').unwrap().1.split('&').next().unwrap()
}

fn round_trip() {
    let sandbox = imported();
    let (tables, warnings) = overlay(&sandbox, "Mini.mdl --prefix mdl-");
    assert_eq!(warnings, "");
    for name in ["plain", "mdl-plain"] {
        let classes = tables.processor(name);
        assert_eq!(classes.keys().collect::<Vec<_>>(), ["ADD", "ADDI", "COPY", "MUL"]);
        let (add, multiply) = (&classes["ADD"][0], &classes["MUL"][0]);
        let latencies = [(add, 0), (multiply, 0), (multiply, 1)];
        assert_eq!(latencies.map(|(from, read)| from.latency(0, Some(add), read)), [1, 2, 4]);
        assert_eq!(multiply.resources.values().collect::<Vec<_>>(), [&(0, 2); 2]);
        // The group lists one of its two members again.
        assert_eq!(tables.units(multiply.resources.keys().nth(1).unwrap()), 3);
    }
    assert_eq!(features(&tables, "mdl-plain"), features(&tables, "plain"));
    assert_ne!(features(&tables, "mdl-plain"), features(&tables, "mdl-staged"));
    for name in ["staged", "mdl-staged"] {
        assert_eq!(tables.itinerary(name, "ADD"), "1 | 1 Left|Right 1 | 2* 1* 1");
        assert_eq!(tables.itinerary(name, "MUL"), "2 | 2 Right 3, 1 Port 1 weak | 5 1 2");
        assert_eq!(tables.itinerary(name, "ODD"), "0 |  | ");
    }
    let clash = sandbox.mdlc("compile Mini.mdl --emit tablegen -o -").stderr;
    assert!(clash.contains("already has a processor `plain`") && clash.contains("--prefix"), "{clash}");
}

const HEADER: &str = "import \"Mini_instructions.mdl\"; phases { F1, E[1..9] }";

fn new_core() {
    let sandbox = imported();
    let core = |like: &str| {
        format!(
            "{HEADER} cpu New(\"new\") {{ func_unit U u(); llvm {{ Like = {like}; }} }}
             subunit s : \"ODD\" : \"ADD$\" () {{{{ def(E3, $d); fus(U, 1); }}}}"
        )
    };
    sandbox.write("new.mdl", core("plain"));
    let (tables, _) = overlay(&sandbox, "new.mdl");
    let classes = tables.processor("new");
    assert_eq!(classes.keys().collect::<Vec<_>>(), ["ADD", "ODD"]);
    assert_eq!(classes["ODD"][0].latency(0, None, 0), 3);
    assert!(!tables.processor("plain").contains_key("ODD"));
    assert_eq!(features(&tables, "new"), features(&tables, "plain"));

    sandbox.write("new.mdl", core("plaim"));
    let error = sandbox.mdlc("compile new.mdl --emit tablegen -o -").stderr;
    assert!(error.contains("no processor `plaim`") && error.contains("`plain`"), "{error}");
}

/// `ADD` and `ADDI` share a class of the target, and differ.
const SPLIT_CLASS: &str = "
    cpu Split { func_unit U<> u(); llvm { Itineraries = true; } }
    func_unit U() { resource x, y; subunit slow(x, y); subunit quick(x); }
    subunit slow : \"ADD$\" (resource x, y) {{
      def(E2, $d); use(E1, $b); use(E1:2, x); use(E5:2, y);
    }}
    subunit quick : \"ADDI$\" (resource x) {{ def(E1, $d); use(E1, $a); use(F1, x); }}";

fn lowered_itineraries() {
    let sandbox = imported();
    sandbox.write("split.mdl", format!("{HEADER}{SPLIT_CLASS}"));
    let (tables, warnings) = overlay(&sandbox, "split.mdl");
    assert!(warnings.contains("`ADDI` differs from others of the target's class `IIAlu`"), "{warnings}");
    let classes = tables.processor("Split");
    let add = &classes["ADD"][0];
    // No rule reads `$a`, so it waits for the last stage, which ends at 5 + 2.
    assert_eq!([0, 1].map(|read| add.latency(0, Some(add), read)), [7, 2]);
    assert_eq!(add.writes.iter().map(|write| write[0]).max(), Some(7));
}

fn standalone_itineraries() {
    let instructions = "phases { F1, E[1..9] } register r; register_class R { r };
        instruction ADD(R d(O), R a(I), R b(I)) {} instruction ADDI(R d(O), R a(I)) {}";
    let (tables, warnings) = standalone(&format!("{instructions}{SPLIT_CLASS}"));
    assert_eq!(warnings, "");
    // A read two cycles after the last write has no cycle, to LLVM.
    assert_eq!(tables.itinerary("Split", "ADD"), "1 | 0 Idle 1 weak, 2 x 4, 2 y 2 | 2 4 1");
    assert_eq!(tables.itinerary("Split", "ADDI"), "1 | 1 x 1 | 1 1");
}

fn standalone(text: &str) -> (Tables, String) {
    let options = TableGenOptions::default().standalone(true);
    let (text, warnings) = common::model(&format!("family F; {text}")).to_tablegen(&options).unwrap();
    (run_llvm(&text, 19), warnings.iter().map(|warning| format!("{}\n", warning.message())).collect())
}

fn resources() {
    let (tables, warnings) = standalone(
        "phases { E[1..9], UNKNOWN_PHASE = 999 } register r; register_class R { r };
         cpu C { func_unit U<> u(); }
         func_unit U() {
           resource a, b, c, lane[4], lock;
           subunit ab(a | b); subunit bc(b | c); subunit one(lane); subunit two(lane);
           subunit reserves(lock); subunit holds(lock);
         }
         instruction AB(R d(O)) { subunit(ab); } instruction BC() { subunit(bc); }
         instruction ONE() { subunit(one); } instruction TWO() { subunit(two); }
         instruction RES() { subunit(reserves); } instruction HOLD() { subunit(holds); }
         subunit ab(resource x) {{ def(UNKNOWN_PHASE, $d); use(E1, x); }}
         subunit bc(resource x) {{ use(E1, x); }}
         subunit one(resource x) {{ use(E1, x:1); }} subunit two(resource x) {{ use(E1, x:2); }}
         subunit reserves(resource x) {{ res(E4, x); }} subunit holds(resource x) {{ hold(E2, x); }}",
    );
    let classes = tables.processor("C");
    let cycles = |name: &str| classes[name][0].resources.values().copied().collect::<Vec<_>>();
    assert_eq!(classes["AB"][0].writes[0][0], -1);
    // Each takes its own group, and the one that TableGen wants around both.
    let has_umbrella =
        |class: &Class| class.resources.len() == 2 && class.resources.contains_key("MDL_C_Overlap");
    assert!(has_umbrella(&classes["AB"][0]) && has_umbrella(&classes["BC"][0]));
    // Four lanes hold two of the larger request.
    let pool = classes["ONE"][0].resources.keys().next().unwrap();
    assert_eq!(classes["ONE"][0].resources, classes["TWO"][0].resources);
    assert_eq!(tables.units(pool), 2);
    assert_eq!([cycles("RES"), cycles("HOLD")], [[(0, 4)], [(1, 2)]]);
    for cause in ["different amounts of one pool", "no `res`", "no `hold`"] {
        assert!(warnings.contains(cause), "{warnings}");
    }
}

fn read_numbering() {
    let reads = |sources: &str, settings: &str| {
        let (tables, warnings) = standalone(&format!(
            "phases {{ E[1..9] }} register r; register_class R {{ r }}; operand imm() {{ type(i32); }}
             cpu C {{ func_unit U u(); llvm {{ {settings} }} }}
             instruction I(R d(O), imm n(I), {sources}) {{ subunit(s); }}
             subunit s() {{{{ def(E5, $d); use(E3, $a); fus(U, 1); }}}}"
        ));
        let slots: Vec<_> = tables.processor("C")["I"][0].reads.iter().map(|read| read[0]).collect();
        (slots, warnings.contains("llc and llvm-mca"))
    };
    assert_eq!(reads("R a(I)", ""), (vec![0, 1], false));
    assert_eq!(reads("R a(I)", "VerbatimReads = true;"), (vec![0], false));
    // llvm-mca's slot for `a` is llc's for `b`.
    assert_eq!(reads("R a(I), R b(I)", ""), (vec![0], true));
    assert_eq!(reads("R a(I), R b(I)", "VerbatimReads = true;"), (vec![0], false));
}

fn overflows() {
    // 260 instructions, each with 260 rules or rows that are its own, pass 65,534.
    let refusal = |settings: &str, rules: &dyn Fn(usize) -> String| {
        let mut text = format!(
            "family F; phases {{ E[1..9] }} register r; register_class R {{ r }};
             cpu C {{ func_unit U<> u(); llvm {{ {settings} }} }}"
        );
        let mut subunits = String::new();
        for n in 0..260 {
            subunits += &format!("subunit s{n}(x);");
            text += &format!(
                "instruction I{n}(R d(O), R a(I), ...) {{ subunit(s{n}); }}
                 subunit s{n}(resource x) {{{{ {} }}}}",
                rules(n)
            );
        }
        text += &format!("func_unit U() {{ resource x; {subunits} }}");
        let error =
            common::model(&text).to_tablegen(&TableGenOptions::default().standalone(true)).unwrap_err();
        let refused = error.diagnostics().iter().find(|it| it.code() == "cannot-export");
        refused.unwrap().message().to_owned()
    };
    let tags = (0..259).map(|n| format!("T{n}")).collect::<Vec<_>>().join(", ");
    let staged = "Itineraries = true;";
    let cases: [(_, &dyn Fn(usize) -> String, _); 5] = [
        ("", &|n| format!("def(E1, $d) as T{n}; use(E1, $a) from {tags} ({});", n + 1), "read advances"),
        ("", &|n| format!("def(E1 + {n}, @259);"), "write latencies"),
        (staged, &|n| format!("def(E1, $d); use(E1 + {n}, $$258);"), "operand cycles"),
        ("", &|_| "use(E1:70000, x);".to_owned(), "last cycle of a claim"),
        ("", &|_| "def(E1, $d); use(E1 + 40000, $a);".to_owned(), "advance"),
    ];
    for (settings, rules, cause) in cases {
        let message = refusal(settings, rules);
        assert!(message.contains(cause) && message.contains("does not fit"), "{message}");
    }
}
