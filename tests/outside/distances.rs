//! TableGen's tables for random CPUs, against the reference of `tests/distances`.

#[allow(dead_code)] // The tests of the commands use the rest.
#[path = "../distances/draw.rs"]
pub mod draw;
#[allow(dead_code)]
#[path = "../distances/reference.rs"]
mod reference;

use crate::common::{self, Random};
use crate::tablegen::run_llvm;
use crate::trial;
use draw::{INSTRUCTIONS, Machine, PREAMBLE};
use libtest_mimic::Trial;
use mdlc::TableGenOptions;
use reference::{Kind, Known, World};
use std::collections::BTreeSet;

/// The CPUs of one run of TableGen.
const BATCH: usize = 40;

pub fn trials() -> Vec<Trial> {
    let each = |version: u32| {
        let programs = [format!("llvm-tblgen-{version}"), format!("llvm-config-{version}")];
        trial(format!("distances::llvm{version}"), &[&programs[0], &programs[1]], move || check(version))
    };
    vec![each(19), each(22)]
}

fn check(version: u32) {
    let options = TableGenOptions::default().standalone(true).llvm(version);
    let seeds: Vec<u64> = draw::seeds(80).collect();
    let mut exact_count = 0;
    for batch in seeds.chunks(BATCH) {
        let machines: Vec<_> =
            batch.iter().map(|&seed| (format!("C{seed}"), Machine::draw(&mut Random(seed)))).collect();
        let all: String = machines.iter().map(|(name, machine)| machine.text(name, "T")).collect();
        let (text, _) = common::model(&format!("{PREAMBLE}{all}")).to_tablegen(&options).unwrap();
        let tables = run_llvm(&text, version);
        for (name, machine) in &machines {
            let alone = format!("{PREAMBLE}{}", machine.text(name, "T"));
            let (_, warnings) = common::model(&alone).to_tablegen(&options).unwrap();
            // Other approximations, of resources or of protection, must leave the distances exact.
            let is_exact = !warnings.iter().any(|it| {
                ["advances", "below 0", "their timing"].iter().any(|part| it.message().contains(part))
            });
            exact_count += usize::from(is_exact);
            let classes = tables.processor(name);
            for [writer, reader, source] in
                (0..2 * INSTRUCTIONS * INSTRUCTIONS).map(|at| [at % 3, at / 3 % 3, 1 + at / 9])
            {
                // Each pair of arms serves some pair of worlds, and the other way round.
                let mut found = BTreeSet::new();
                for from in &classes[&format!("I{writer}")] {
                    found.extend(
                        classes[&format!("I{reader}")].iter().map(|to| from.latency(0, Some(to), source - 1)),
                    );
                }
                let wanted = worst_in_each_world(machine, [writer, reader], source);
                let holds = if is_exact {
                    found == wanted
                } else {
                    found.first() >= wanted.first() && found.last() >= wanted.last()
                };
                assert!(
                    holds,
                    "I{writer} to source {source} of I{reader}: {found:?}, not {wanted:?}\n{alone}"
                );
            }
        }
    }
    assert!(exact_count > seeds.len() / 8, "only {exact_count} were exact");
    println!("{exact_count} of {} were exact", seeds.len());
}

fn worst_in_each_world(machine: &Machine, instructions: [usize; 2], source: usize) -> BTreeSet<i64> {
    let [writers, readers] = instructions.map(|instruction| {
        World::all().into_iter().map(move |world| Known {
            instruction,
            world: Some(world),
            ..Known::default()
        })
    });
    let mut worst = BTreeSet::new();
    for writer in writers {
        for reader in readers.clone() {
            worst.insert(machine.distance(Kind::ReadAfterWrite, writer, reader, source).unwrap().max.into());
        }
    }
    worst
}
