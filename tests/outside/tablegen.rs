//! LLVM 19 and 22 accept the TableGen output, and their tables give mdlc's latencies.

use crate::common::{self, Sandbox, succeed};
use crate::llvm_tables::{Class, Tables};
use crate::{trial, trial_unless};
use libtest_mimic::Trial;
use mdlc::{Compiler, Model, TableGenOptions};
use std::path::Path;
use std::process::Command;

/// LLVM 19 has one advance for a read, so these are the only distances that may be longer there: the file, and
/// the instruction if it is only one.
const APPROXIMATED: &[(&str, Option<&str>)] = &[("offsets", Some("MAC")), ("gpu", None)];

pub fn trials() -> Vec<Trial> {
    let mut trials = vec![trial_unless("tablegen::refusals", None, refusals)];
    for version in [19, 22] {
        let programs = [format!("llvm-tblgen-{version}"), format!("llvm-config-{version}")];
        let programs = programs.each_ref().map(String::as_str);
        for path in common::targets().into_iter().chain(common::descriptions("tests/fixtures/tablegen")) {
            let name = format!("tablegen::{}::llvm{version}", path.file_stem().unwrap().display());
            trials.push(trial(name, &programs, move || same_latencies(&path, version)));
        }
        trials.push(trial(format!("tablegen::figures::llvm{version}"), &programs, move || figures(version)));
    }
    trials
}

fn fixture(name: &str) -> Model {
    Compiler::new().compile_file(common::repo(&format!("tests/fixtures/tablegen/{name}.mdl"))).unwrap()
}

pub fn run_llvm(text: &str, version: u32) -> Tables {
    let sandbox = Sandbox::new();
    let file = sandbox.write("model.td", text);
    let include = succeed(Command::new(format!("llvm-config-{version}")).arg("--includedir"));
    let [subtarget, instr_info] = ["-gen-subtarget", "-gen-instr-info"].map(|backend| {
        succeed(
            Command::new(format!("llvm-tblgen-{version}")).args([backend, "-I", include.trim()]).arg(&file),
        )
    });
    Tables { subtarget, instr_info }
}

/// The record of an instruction, and the names of its writes and of its register reads, as TableGen
/// was given them.
fn declaration(text: &str, name: &str) -> (String, [Vec<String>; 2]) {
    let starts = [name.to_owned(), format!("\"{name}\""), format!("MDL_{name}")];
    let find = |start: &String| {
        Some((start.clone(), text.split_once(&format!("\ndef {start} : MDL_Instruction<"))?.1))
    };
    let (record, rest) = starts.iter().find_map(find).unwrap();
    let rest = rest.split("\ndef ").next().unwrap().split("\n\n").next().unwrap();
    let (outs, ins) = rest.split_once(")>").unwrap().0.split_once("(ins").unwrap();
    let names = |(list, field): (&str, &str)| {
        let explicit = list.split(',').filter(|operand| !operand.contains("i32imm:"));
        let explicit = explicit.filter_map(|operand| Some(operand.split_once('$')?.1));
        let implicit = rest.split_once(field).map(|found| found.1.split(']').next().unwrap().split(','));
        let all = explicit.chain(implicit.into_iter().flatten());
        all.map(|name| name.trim().trim_end_matches(')').to_owned()).collect()
    };
    (record.replace('"', ""), [(outs, "Defs = ["), (ins, "Uses = [")].map(names))
}

fn same_latencies(path: &Path, version: u32) {
    let model = Compiler::new().compile_file(path).unwrap();
    let options = TableGenOptions::default().standalone(true).llvm(version);
    let (text, warnings) = model.to_tablegen(&options).unwrap();
    let file = path.file_stem().unwrap().to_str().unwrap();
    let longer = excesses(&model, &text, &run_llvm(&text, version));
    let Some((_, only)) = APPROXIMATED.iter().find(|entry| version < 22 && entry.0 == file) else {
        assert!(longer.is_empty(), "{longer:?}");
        return;
    };
    assert!(warnings.iter().any(|warning| warning.message().contains("different advances")));
    assert!(!longer.is_empty());
    for excess in longer {
        let is_excused = only.is_none_or(|name| excess.records[1] == name);
        assert!(is_excused, "{:?} on {}", excess.records, excess.cpu);
    }
}

#[derive(Debug)]
struct Excess {
    cpu: String,
    /// The writer's and the reader's.
    records: [String; 2],
}

/// The pairs for which LLVM has a longer distance than mdlc. It may have none that is shorter.
fn excesses(model: &Model, text: &str, tables: &Tables) -> Vec<Excess> {
    let mut found = Vec::new();
    let family = model.family();
    // For writes and for reads: the opcode, its record, LLVM's slot, and mdlc's operands of that name.
    let mut operands = [Vec::new(), Vec::new()];
    for opcode in family.opcodes() {
        let (record, lists) = declaration(text, family.opcode_name(opcode).unwrap());
        for (list, names) in operands.iter_mut().zip(lists) {
            for (slot, name) in names.iter().enumerate() {
                let same = |own: &str| [own.replace('.', "_"), format!("{own}_2")].contains(name);
                let own = family.operand_names(opcode).enumerate().filter(|own| same(own.1));
                list.push((opcode, record.clone(), slot, own.map(|own| own.0).collect::<Vec<_>>()));
            }
        }
    }
    for cpu in family.cpus() {
        let classes = tables.processor(cpu.processors().next().unwrap());
        for (writer, record, write, written) in &operands[0] {
            assert_eq!(classes.contains_key(record), cpu.supports(*writer), "{record} on {}", cpu.name());
            let Some(producers) = classes.get(record) else { continue };
            for (reader, other, read, used) in &operands[1] {
                let Some(consumers) = classes.get(other) else { continue };
                let pairs = producers.iter().flat_map(|from| consumers.iter().map(move |to| (from, to)));
                let theirs = pairs.map(|(from, to)| from.latency(*write, Some(to), *read)).max().unwrap();
                let mut pairs = written.iter().flat_map(|&from| used.iter().map(move |&to| (from, to)));
                let place = format!("{}: {record} write {write} to {other} read {read}", cpu.name());
                let ours = pairs.find_map(|(from, to)| cpu.operand_latency(*writer, from, *reader, to));
                let ours = i64::from(ours.expect(&place));
                assert!(theirs >= ours, "{place}: LLVM has {theirs}, mdlc {ours}");
                if theirs > ours {
                    found.push(Excess { cpu: cpu.name().into(), records: [record.clone(), other.clone()] });
                }
            }
        }
    }
    found
}

/// The expected figures are worked out in the fixtures' comments.
fn figures(version: u32) {
    let options = TableGenOptions::default().standalone(true).llvm(version);
    let model = fixture("offsets");
    let (text, warnings) = model.to_tablegen(&options).unwrap();
    assert_eq!(warnings.len(), usize::from(version < 22), "{warnings:?}");
    let tables = run_llvm(&text, version);
    let longer = excesses(&model, &text, &tables);
    assert!(longer.iter().all(|excess| version < 22 && excess.records[1] == "MAC"), "{longer:?}");
    let classes = tables.processor("Offsets");
    let to_mac = |name: &str| classes[name][0].latency(0, Some(&classes["MAC"][0]), 0);
    assert_eq!(["ADD", "MUL", "MAC"].map(to_mac), [1, 3, if version >= 22 { 2 } else { 3 }]);

    let (text, _) = fixture("features").to_tablegen(&options.prefix("x-")).unwrap();
    let tables = run_llvm(&text, version);
    let uses = |class: &Class| {
        let short = |name: &str| name.splitn(4, '_').last().unwrap().to_owned();
        let all = class.resources.iter().map(|(name, (from, to))| format!("{}:{from}:{to}", short(name)));
        all.collect::<Vec<_>>().join(" ")
    };
    let classes = tables.processor("x-wide");
    assert_eq!(uses(&classes["DIV"][0]), "Div:1:9 Mul:1:9");
    assert_eq!(uses(&classes["ADD"][0]), "Alu:0:1 Any:0:1");
    assert_eq!(classes["DIV"][0].micro_ops, 2);
    let shifts: Vec<_> = classes["SHL"].iter().map(|class| class.latency(0, None, 0)).collect();
    assert_eq!(shifts, [1, 2, 3]);
    // llc's slot and llvm-mca's.
    assert_eq!(classes["CSR"][0].reads, [[0, 0, 1], [1, 0, 1]]);
    let classes = tables.processor("x-Pinned");
    assert_eq!(uses(&classes["ADD"][0]), "left_or_right:0:1");
    assert_eq!(uses(&classes["DIV"][0]), "left_or_right:0:1 right:0:1 right_divider:0:4");
}

fn refusals() {
    let refused = |rules: &str, options: TableGenOptions| {
        let model = common::model(&format!(
            "family F; phases p {{ E[1..9] }}; cpu C {{ func_unit U u(); }} func_unit U() {{ subunit s(); }}
             operand imm() {{ type(i32); }} register r; register_class R {{ r }};
             instruction I(R d(O), imm n(I)) {{ subunit(s); }}
             subunit s() {{{{ {rules} }}}}"
        ));
        let error = model.to_tablegen(&options).unwrap_err();
        assert_eq!(error.diagnostics()[0].code(), "cannot-export");
        error.diagnostics()[0].message().to_owned()
    };
    let plain = TableGenOptions::default;
    assert!(refused("def(E1 + 40000, $d);", plain()).contains("does not fit"));
    assert!(refused("def(E1 + $n, $d);", plain()).contains("no bound"));
    assert!(refused("fus(U, 8190);", plain()).contains("micro-ops"));
    assert!(refused("def(E1, $d);", plain().prefix("a\"b")).contains("prefix"));
}
