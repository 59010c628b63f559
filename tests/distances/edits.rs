//! Edits of a drawn CPU, and all that `diff` is to see of one.

use super::draw::{Machine, PREDICATES, Rule, UNITS, Verb};
use super::reference::{End, FIRST_USE, FIRST_WRITE, LAST_DEF, LAST_USE, World};
use crate::common::Random;
use std::collections::{BTreeMap, BTreeSet};

/// Says the same in other `if`s and another order.
fn restate(rules: &[Rule], random: &mut Random) -> Vec<Rule> {
    let named = |name| PREDICATES.iter().position(|&own| own == name).unwrap();
    let mut restated = Vec::new();
    for rule in random.some(rules, 99, 99) {
        let Rule::If { predicate, then, otherwise } = rule else {
            let predicate = random.below(PREDICATES.len());
            let in_both_arms =
                Rule::If { predicate, then: vec![rule.clone()], otherwise: vec![rule.clone()] };
            restated.push(if random.one_in(4) { in_both_arms } else { rule.clone() });
            continue;
        };
        let [then, otherwise] = [then, otherwise].map(|arm| restate(arm, random));
        let predicate = *predicate;
        if predicate == named("P") && random.one_in(2) {
            restated.push(Rule::If { predicate: named("NotP"), then: otherwise, otherwise: then });
        } else if random.one_in(3) {
            restated.push(Rule::If { predicate, then: Vec::new(), otherwise });
            restated.push(Rule::If { predicate, then, otherwise: Vec::new() });
        } else {
            restated.push(Rule::If { predicate, then, otherwise });
        }
    }
    restated
}

/// Changes one thing, which may or may not matter.
fn change(rules: &mut [Rule], random: &mut Random) {
    if rules.is_empty() {
        return;
    }
    match &mut rules[random.below(rules.len())] {
        Rule::Fus(kind) => *kind = 1 - *kind,
        Rule::If { predicate, .. } if random.one_in(4) => *predicate = random.below(PREDICATES.len()),
        Rule::If { then, .. } if random.one_in(2) => change(then, random),
        Rule::If { otherwise, .. } => change(otherwise, random),
        Rule::Access(access) if random.one_in(4) || access.verb == Verb::Kill => access.phase += 1,
        Rule::Access(access) if access.verb == Verb::Use && random.one_in(2) => access.gain += 1,
        Rule::Access(access) => access.tags = random.some(0..3, 0, 1),
    }
}

/// What one behavior does in one world, but for its tags.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Timing {
    instruction: usize,
    world: World,
    unit: Option<usize>,
    /// The verb, operand, phase and protection of each access.
    accesses: BTreeSet<(Verb, usize, i32, bool)>,
    ports: BTreeSet<(usize, usize)>,
    kinds: Vec<usize>,
}

/// Every term of every distance.
#[derive(PartialEq)]
pub struct Terms {
    forwards: [[i32; UNITS.len()]; UNITS.len()],
    timings: Vec<Timing>,
    /// For each pair of timings and each source, the gains that can occur, as bits.
    gains: Vec<u32>,
}

impl Machine {
    pub fn edited(&self, random: &mut Random) -> Machine {
        let mut edited = self.clone();
        for subunit in edited.instructions.iter_mut().flatten() {
            subunit.rules = restate(&subunit.rules, random);
        }
        match random.below(8) {
            0 => {}
            1 => edited.forwards[random.below(UNITS.len())][random.below(UNITS.len())] += 1,
            _ => {
                let instruction = random.below(edited.instructions.len());
                let subunits = &mut edited.instructions[instruction];
                let nth = random.below(subunits.len());
                change(&mut subunits[nth].rules, random);
            }
        }
        edited
    }

    /// Write after read has terms only if some phase is `exposed`.
    pub fn all_terms(&self, exposed: bool) -> Terms {
        let mut ways = BTreeMap::<Timing, Vec<_>>::new();
        for (instruction, subunits) in self.instructions.iter().enumerate() {
            for (subunit, world) in
                subunits.iter().flat_map(|one| World::all().into_iter().map(move |world| (one, world)))
            {
                for mut way in subunit.ways(world) {
                    way.kinds.sort_unstable();
                    let timing = Timing {
                        instruction,
                        world,
                        unit: (!subunit.units.is_empty()).then_some(way.unit),
                        accesses: way
                            .accesses
                            .iter()
                            .map(|it| (it.verb, it.operand, it.phase, it.protected))
                            .collect(),
                        ports: way.accesses.iter().filter_map(|it| Some((it.operand, it.port?))).collect(),
                        kinds: way.kinds.clone(),
                    };
                    ways.entry(timing).or_default().push(way);
                }
            }
        }
        let ends = |operand, pick| -> Vec<Vec<End>> {
            ways.values().map(|alike| alike.iter().map(|way| way.end(operand, pick)).collect()).collect()
        };
        let mut gains = Vec::new();
        for &(writing, reading) in
            &[(LAST_DEF, FIRST_USE), (FIRST_WRITE, LAST_USE)][..1 + usize::from(exposed)]
        {
            let readers = [ends(1, reading), ends(2, reading)].concat();
            for writes in ends(0, writing) {
                for reads in &readers {
                    let mut bits = 0;
                    for write in &writes {
                        reads.iter().for_each(|read| bits |= 1 << (read.gain_from(write) + 8));
                    }
                    gains.push(bits);
                }
            }
        }
        Terms { forwards: self.forwards, timings: ways.into_keys().collect(), gains }
    }
}
