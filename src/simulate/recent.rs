//! The earlier instructions on which a new one may still depend, so that the scheduler need not try them all.
//!
//! Each piece of a register lists those that have touched it. A later write of the piece depends on them, and
//! every later access on that write; so once the chain of writes has put enough cycles between, they are dropped.

use super::dependence::{has_claim, pieces};
use crate::code::line::Line;
use crate::id::Map;
use crate::runtime::resolution::Resolved;
use crate::runtime::rows::ClaimRow;
use crate::runtime::{Protection, Value};

/// Regions are scheduled one after another, so no more than this many can still be in flight.
const MOST_KEPT: usize = 512;

struct Touch {
    at: usize,
    writes: bool,
    /// The cycles that must still be known to pass before nothing can depend on it.
    reach: u64,
    /// A later write has already depended on it.
    is_covered: bool,
}

#[derive(Default)]
pub struct Recent {
    by_piece: Map<Value, Vec<Touch>>,
    /// Those with a `res`.
    reserving: Vec<usize>,
}

impl Recent {
    /// In program order.
    pub fn candidates(&self, line: &Line) -> Vec<usize> {
        let mut found = Vec::new();
        for (operands, writes) in [(&line.reads, false), (&line.writes, true)] {
            for piece in operands.iter().flat_map(|operand| pieces(line, operand)) {
                if let Some(touches) = self.by_piece.get(&piece) {
                    match writes {
                        true => found.extend(touches.iter().map(|touch| touch.at)),
                        false => {
                            found.extend(touches.iter().rev().find(|it| it.writes).map(|touch| touch.at))
                        }
                    }
                }
            }
        }

        found.sort_unstable();
        found.dedup();
        found
    }

    /// Those for which an instruction may have to hold.
    pub fn reserving(&self, resolved: &Resolved) -> &[usize] {
        let kept = if has_claim(resolved, ClaimRow::HOLD) { MOST_KEPT } else { 0 };
        &self.reserving[self.reserving.len().saturating_sub(kept)..]
    }

    /// `edges` are the line's dependences, each with its distance.
    pub fn add(&mut self, at: usize, line: &Line, resolved: &Resolved, edges: &[(usize, u32)]) {
        let is_exposed = resolved.cpu.protection() != Protection::Protected;
        let depth = if is_exposed { resolved.cpu.depth(resolved.instruction).unwrap_or(u32::MAX) } else { 0 };
        let reach = u64::from(depth) + resolved.cpu.longest_wait_after_finish();
        let gap = |earlier: usize| {
            edges.iter().filter(|edge| edge.0 == earlier).map(|edge| u64::from(edge.1)).max()
        };
        for piece in line.writes.iter().flat_map(|write| pieces(line, write)) {
            let touches = self.by_piece.entry(piece).or_default();
            let step = touches.iter().rev().find(|it| it.writes).and_then(|last| gap(last.at)).unwrap_or(0);
            touches.retain_mut(|touch| {
                let passed = if touch.is_covered { step } else { gap(touch.at).unwrap_or(0) };
                touch.reach = touch.reach.saturating_sub(passed);
                touch.is_covered = true;
                touch.reach > 0 && at - touch.at < MOST_KEPT
            });
            touches.push(Touch { at, writes: true, reach, is_covered: false });
        }
        for piece in line.reads.iter().flat_map(|read| pieces(line, read)) {
            let touches = self.by_piece.entry(piece).or_default();
            if touches.len() > 2 * MOST_KEPT {
                touches.retain(|touch| touch.writes || at - touch.at < MOST_KEPT);
            }
            touches.push(Touch { at, writes: false, reach, is_covered: false });
        }
        if has_claim(resolved, ClaimRow::RES) {
            self.reserving.push(at);
        }
    }
}
