//! Writes the pairs that a CPU's processors fuse: from `Fusion` records, and from what `targets` knows of the C++.

use super::layout::{fill, identifier};
use super::out_of_order::Writer;
use super::records::{Record, Records};
use super::timing::Cpu;
use super::{processors, targets};
use crate::id::{OrderedMap, OrderedSet};

/// A fusion, by LLVM's operand numbers.
#[derive(Default)]
struct Pair<'a> {
    sides: [Side<'a>; 2],
    ties: Vec<[u32; 2]>,
}

#[derive(Default)]
struct Side<'a> {
    instructions: Vec<Record<'a>>,
    /// What to call its predicate, and the parts of that.
    name: String,
    tests: Vec<Record<'a>>,
    texts: Vec<String>,
}

/// All that stand for a fusion.
pub fn features(records: &Records) -> impl Iterator<Item = Record<'_>> {
    records
        .of_class("Fusion")
        .chain(targets::of(records).fusions.iter().filter_map(|it| records.named(it.feature)))
}

impl<'a> Pair<'a> {
    fn known(records: &'a Records, fusion: &targets::Fusion) -> Self {
        let firsts = fusion
            .stems
            .split(' ')
            .flat_map(|stem| fusion.endings.split(' ').map(move |it| [stem, it].concat()));
        let names: [Vec<String>; 2] =
            [firsts.collect(), fusion.seconds.split(' ').map(str::to_owned).collect()];
        let mut pair = Pair { ties: fusion.ties.to_vec(), ..Pair::default() };
        for ((side, names), test) in pair.sides.iter_mut().zip(names).zip(fusion.tests) {
            side.instructions = names.iter().filter_map(|name| records.named(name)).collect();
            if let Some((name, text)) = test {
                (side.name, side.texts) = (name.to_owned(), vec![text.to_owned()]);
            }
        }
        pair
    }

    /// `None` if it takes C++ to tell.
    fn of_record(fusion: Record<'a>) -> Option<Self> {
        let mut pair = Pair::default();
        for step in fusion.records("Predicates") {
            let operands = ["FirstOpIdx", "SecondOpIdx"].map(|field| step.number(field).unwrap_or(0) as u32);
            let sides = match step.record("Target").map(|it| it.name()) {
                Some("first_fusion_target") => 0..1,
                Some("second_fusion_target") => 1..2,
                _ => 0..2,
            };
            if step.is("TieReg") {
                pair.ties.push(operands);
            } else if ["SameReg", "FirstInstHasSameReg", "SecondInstHasSameReg"]
                .into_iter()
                .any(|it| step.is(it))
            {
                let side = usize::from(!step.is("FirstInstHasSameReg"));
                pair.sides[side].texts.push(format!("CheckSameRegOperand<{}, {}>", operands[0], operands[1]));
            } else if step.is("FusionPredicateWithMCInstPredicate") {
                let test = step.record("Predicate")?;
                pair.sides[sides].iter_mut().for_each(|side| side.add(test));
            } else if !step.is("WildcardPred") && !step.is("OneUsePred") {
                return None;
            }
        }
        for (side, place) in pair.sides.iter_mut().zip(["First", "Second"]) {
            side.name = format!("{}_{place}", fusion.name());
        }
        pair.sides.iter().all(|side| !side.instructions.is_empty()).then_some(pair)
    }
}

impl<'a> Side<'a> {
    fn add(&mut self, test: Record<'a>) {
        if test.is("CheckAll") {
            test.records("Predicates").for_each(|part| self.add(part));
        } else if test.is("CheckOpcode") && self.instructions.is_empty() {
            self.instructions.extend(test.records("ValidOpcodes"));
        } else if !test.is("MCTrue") {
            self.tests.push(test);
        }
    }
}

impl<'a> Writer<'a, '_> {
    pub(super) fn fusions(&mut self, cpu: &Cpu<'a>) -> String {
        let records = cpu.model.records;
        let own: OrderedSet<Record> =
            cpu.processors.iter().flat_map(|&it| processors::features(it)).collect();
        let mut text = String::new();
        for fusion in records.of_class("Fusion").filter(|it| own.contains(it)) {
            match Pair::of_record(fusion) {
                Some(mut pair) => {
                    pair.sides.iter_mut().for_each(|side| self.add_short_forms(side, records));
                    text += &self.fuse(&pair, fusion.name());
                }
                None => self.losses.add("fusions that need C++", fusion.name()),
            }
        }
        for fusion in targets::of(records).fusions {
            if records.named(fusion.feature).is_some_and(|it| own.contains(&it)) {
                text += &self.fuse(&Pair::known(records, fusion), fusion.feature);
            }
        }
        text
    }

    /// LLVM fuses a pair before the assembler shortens it. A short form counts if its operands are the same.
    fn add_short_forms(&self, side: &mut Side<'a>, records: &'a Records) {
        let Some(prefix) = targets::of(records).short_prefix else { return };
        let operand_count =
            |record| self.instructions.get(&record).map(|&id| self.program.shape_of(id).leaves.len());
        for long in side.instructions.clone() {
            let short = records.named(&format!("{prefix}{}", long.name()));
            side.instructions.extend(short.filter(|&short| operand_count(short) == operand_count(long)));
        }
    }

    /// One statement for each way in which the instructions name the tied operands.
    fn fuse(&mut self, pair: &Pair<'a>, feature: &str) -> String {
        let program = self.program;
        let [firsts, seconds] = [0, 1].map(|at| {
            let side = &pair.sides[at];
            let mut by_operands: OrderedMap<Vec<String>, Vec<String>> = OrderedMap::default();
            for &id in side.instructions.iter().filter_map(|it| self.instructions.get(it)) {
                let operands =
                    pair.ties.iter().map(|tie| program.shape_of(id).operand_name(&program.names, tie[at]));
                by_operands
                    .entry(operands.collect())
                    .or_default()
                    .push(program.instruction_name(id).to_owned());
            }
            if !side.tests.is_empty() || !side.texts.is_empty() {
                let predicate = self.predicates.of_parts(&side.name, &side.tests, &side.texts);
                by_operands
                    .values_mut()
                    .filter_map(|names| names.last_mut())
                    .for_each(|last| *last += &format!(" if {predicate}"));
            }
            by_operands
        });
        let mut text = String::new();
        for (own, first) in &firsts {
            for (other, second) in &seconds {
                let ties: String =
                    own.iter().zip(other).map(|(own, other)| format!(" tied({own}, {other})")).collect();
                let [first, second] = [first, second].map(|names| names.join(", "));
                let statement = format!("{first} -> {second}{ties} as {}", identifier(feature));
                text += &fill("  fuse ", statement.split(' '), " ", ";");
                text.push('\n');
            }
        }
        text
    }
}
