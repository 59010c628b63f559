//! Retirement, queues, register files and idioms, in the tables that `llvm-tblgen` makes of mdlc's output.

use crate::llvm_tables::Tables;
use crate::overlay::{imported, overlay};
use crate::tablegen::run_llvm;
use crate::{common, trial};
use libtest_mimic::Trial;
use mdlc::TableGenOptions;

pub fn trials() -> Vec<Trial> {
    let needs = |version: u32| [format!("llvm-tblgen-{version}"), format!("llvm-config-{version}")];
    let mut trials = Vec::new();
    for version in [19, 22] {
        let name = format!("out_of_order::standalone::llvm{version}");
        trials.push(trial(name, &needs(version).each_ref().map(String::as_str), move || standalone(version)));
    }
    trials.push(trial("out_of_order::overlay", &needs(19).each_ref().map(String::as_str), after_a_target));
    trials
}

/// The text after `start` and before `end`, without comments and white space.
fn between(tables: &Tables, start: &str, end: &str) -> String {
    let rest = tables.subtarget.split_once(start).unwrap_or_else(|| panic!("no `{start}`")).1;
    let lines = rest.split_once(end).unwrap().0.lines().map(|line| line.split("//").next().unwrap());
    lines.flat_map(str::split_whitespace).collect()
}

fn table(tables: &Tables, name: &str) -> String {
    between(tables, &format!("{name} = {{"), "\n};")
}

/// The sizes of the resources that are the load queue and the store queue; 0 where there is none.
fn queue_sizes(tables: &Tables) -> [i64; 2] {
    let info = table(tables, "_ModelExtraInfo");
    let ids: Vec<usize> =
        info.trim_end_matches(',').rsplit(',').take(2).map(|id| id.parse().unwrap()).collect();
    let model = info.split(',').nth(2).unwrap().trim_end_matches("RegisterFiles");
    let resources = table(tables, &format!("{model}ProcResources[]"));
    let rows: Vec<_> = resources.split("},").collect();
    [ids[1], ids[0]].map(|id| rows[id].split(',').nth(3).unwrap().parse().unwrap())
}

/// The body of one of the functions that llvm-mca asks.
fn function(tables: &Tables, name: &str) -> String {
    between(tables, &format!("::{name}(const MCInst &MI"), "\n}")
}

fn standalone(version: u32) {
    let model =
        common::model(&format!("family F; {}", include_str!("../fixtures/tablegen/out_of_order.mdl")));
    let (text, warnings) = model.to_tablegen(&TableGenOptions::default().standalone(true)).unwrap();
    assert!(warnings.is_empty(), "{warnings:?}");
    let tables = run_llvm(&text, version);
    assert!(table(&tables, "_ModelExtraInfo").starts_with("96,4,"));
    assert_eq!(queue_sizes(&tables), [16, 12]);
    // The size, the number of classes, the first of them, the moves a cycle, and "zero only".
    assert!(table(&tables, "RegisterFiles[]").contains("Integer\",48,2,0,3,0}"));
    let costs = table(&tables, "RegisterCosts[]");
    assert!(costs.contains("WideRegClassID,2,1}") && costs.contains("FLAGSRegClassID,0,0}"), "{costs}");

    let same = |a, b| format!("MI.getOperand({a}).getReg()==MI.getOperand({b}).getReg()");
    let zero = function(&tables, "isZeroIdiom");
    assert!(zero.contains("::XOR:") && zero.contains(&same(1, 2)) && !zero.contains("CMP"), "{zero}");
    // `b` is the third read, since the immediate counts. TableGen prints the three bits 100 as signed.
    let independent = function(&tables, "isDependencyBreaking");
    assert!(independent.contains("::CMP:") && independent.contains(&same(2, 3)), "{independent}");
    assert!(independent.contains("Mask=-4;"), "{independent}");
    let moves = function(&tables, "isOptimizableRegisterMove");
    assert!(moves.contains("::MOV:") && moves.contains("returntrue;"), "{moves}");
}

fn after_a_target() {
    let sandbox = imported();
    sandbox.write(
        "new.mdl",
        "import \"Mini_instructions.mdl\"; phases { E[1..9] }
         predicate Same : CheckSameRegOperand<$a, $b>;
         cpu New {
           func_unit U u(); reorder_buffer<32>; retire<2>; store_queue<6>;
           register_file Int<20> { rename GPR, R0(3); eliminate_zero<1> GPR; }
           idiom zero MUL if Same;
         }
         subunit s : \"MUL$\" () {{ def(E3, $d); fus(U, 1); }}",
    );
    let (tables, warnings) = overlay(&sandbox, "new.mdl");
    assert!(warnings.contains("the target has no register class for `R0`"), "{warnings}");
    assert!(table(&tables, "_ModelExtraInfo").starts_with("32,2,"));
    assert_eq!(queue_sizes(&tables), [0, 6]);
    assert!(table(&tables, "RegisterFiles[]").contains("Int\",20,1,0,1,1}"));
    assert_eq!(table(&tables, "RegisterCosts[]"), "{Mini::GPRRegClassID,1,1},");
    assert!(function(&tables, "isZeroIdiom").contains("caseMini::MUL:"));
}
