//! The distances that CPUs state for pairs of sets of instructions.

use super::context::{Context, Exhausted};
use super::members::Members;
use crate::id::{IdVec, Map};
use crate::model::{InstructionId, Machine, PairGroup, StatedDistance};
use crate::source::{Ident, Name};

/// Each instruction's group, in which all are in the same of those sets. Empty if no CPU states a distance.
pub(super) fn groups(
    cx: &mut Context,
    members: &Members,
) -> Result<IdVec<InstructionId, PairGroup>, Exhausted> {
    let program = cx.program;
    let mut named = crate::id::OrderedMap::<Name, Ident>::default();
    for statement in program.cpus.iter().flat_map(|cpu| &cpu.distances) {
        let later = statement.later.iter().map(|(name, _)| name);
        named.extend(statement.earlier.iter().chain(later).map(|&name| (name.name, name)));
    }
    if named.is_empty() {
        return Ok(IdVec::default());
    }
    let mut numbers = vec![0; program.instructions.len()];
    let mut count = 0;
    for name in named.into_values() {
        let own = members.of_name(program, name);
        cx.spend(own.len(), name.span)?;
        let mut split = Map::default();
        for id in own {
            numbers[id as usize] = *split.entry(numbers[id as usize]).or_insert_with(|| {
                count += 1;
                count
            });
        }
    }
    let mut dense = crate::id::OrderedSet::default();
    Ok(numbers.into_iter().map(|number| PairGroup(dense.insert_full(number).0 as u32)).collect())
}

/// Of two statements for a pair, the later wins.
pub(super) fn fill(
    cx: &mut Context,
    machine: &mut Machine,
    members: &Members,
    groups: &IdVec<InstructionId, PairGroup>,
) -> Result<(), Exhausted> {
    let program = cx.program;
    let groups_of = |cx: &mut Context, name: Ident| {
        let mut own: Vec<PairGroup> =
            members.of_name(program, name).iter().map(|&id| groups[InstructionId(id)]).collect();
        cx.spend(own.len() / 4, name.span)?;
        own.sort_unstable();
        own.dedup();
        Ok(own)
    };
    for statement in &program.cpus[machine.cpu].distances {
        for &first in &statement.earlier {
            let earlier = groups_of(cx, first)?;
            for &(second, cycles) in &statement.later {
                let later = groups_of(cx, second)?;
                cx.spend(16 * earlier.len() * later.len(), second.span)?;
                for &from in &earlier {
                    for &to in &later {
                        let stated = StatedDistance { cycles, span: second.span };
                        machine.pair_distances.insert((statement.hazard, from, to), stated);
                    }
                }
            }
        }
    }
    Ok(())
}
