//! Resolves a CPU's `fuse` statements.

use super::context::{Context, Exhausted};
use super::fold::Folded;
use super::members::Members;
use super::out_of_order::fold;
use crate::model::{Condition, CpuId, Direction, Fused, Fusion, InstructionId};
use crate::source::Ident;
use crate::syntax::facts::{CoreFact, FusedSide};

pub(super) fn build(cx: &mut Context, cpu: CpuId, members: &Members) -> Result<Vec<Fusion>, Exhausted> {
    let mut fusions = Vec::new();
    for statement in &cx.program.cpus[cpu].core {
        let CoreFact::Fusion { sides, ties, feature } = &statement.fact else { continue };
        let mut side =
            |at: usize| side(cx, &sides[at], &ties.iter().map(|tie| tie[at]).collect::<Vec<_>>(), members);
        fusions.push(Fusion { sides: [side(0)?, side(1)?], feature: *feature, span: statement.span });
    }
    Ok(fusions)
}

fn side(
    cx: &mut Context,
    syntax: &FusedSide,
    tied: &[Ident],
    members: &Members,
) -> Result<Vec<Fused>, Exhausted> {
    let program = cx.program;
    let mut ids: Vec<u32> =
        syntax.instructions.iter().flat_map(|&name| members.of_name(program, name)).collect();
    cx.spend(ids.len() * (1 + tied.len()), syntax.instructions[0].span)?;
    ids.sort_unstable();
    ids.dedup();
    let mut all = Vec::new();
    for instruction in ids.into_iter().map(InstructionId) {
        let mut condition = None;
        if let Some(name) = syntax.predicate {
            match fold(cx, instruction, name)? {
                Folded::Known(false) => continue,
                Folded::Known(true) => {}
                Folded::Open(test) => condition = Some(Condition { name, test }),
            }
        }
        let leaf = |&name: &Ident| match program.shape_of(instruction).named(name.name).next() {
            Some((leaf, _)) => Some(leaf),
            None => program.operand_going(instruction, name, Direction::In, cx.out),
        };
        let tied: Option<Vec<u32>> = tied.iter().map(leaf).collect();
        all.extend(tied.map(|tied| Fused { instruction, condition, tied }));
    }
    Ok(all)
}
