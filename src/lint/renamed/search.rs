//! Finds the operands that seem to have been renamed.
//!
//! Specialization records each instance and class in which a name found no operand. For each of them:
//!
//! 1. `mentions` retraces the rules, for the references that are lost and the operands that are covered.
//! 2. `evidence` weighs each lost reference against each operand that it could have meant.
//! 3. `pairing` takes the likeliest pairs first, and says which of them are certain.
//!
//! Last, the classes are compared: a name that no client has keeps only the operands that fit it best.

use super::evidence::{Evidence, Judge};
use super::mentions::Mentions;
use super::pairing::{self, Pair, Rank};
use super::{Finding, Lost};
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::id::{Map, Set};
use crate::limits;
use crate::lint::Linter;
use crate::model::{CpuId, SchedClassId, Shape, SubunitId, Target};
use crate::resolve::Program;
use crate::source::{Name, Span};
use crate::specialize::instances::Instance;
use crate::specialize::trace::trace;
use crate::syntax::ast::Verb;

struct Search<'a, 'b> {
    linter: &'b Linter<'a>,
    judge: Judge<'a, 'b>,
    found: Vec<Finding<'a>>,
    /// The pairs weighed so far, those of a long operand list counting for more.
    work: usize,
}

/// The class at which the search ran into its limit.
struct TooManyPairs(SchedClassId);

pub fn find<'a>(linter: &Linter<'a>, out: &mut Diagnostics) -> Vec<Finding<'a>> {
    let mut search = Search { linter, judge: Judge::new(linter), found: Vec::new(), work: 0 };
    if let Err(TooManyPairs(class)) = search.run() {
        let instruction = &linter.program.instructions[linter.model.classes[class].members[0]];
        let what = "too many operands may have been renamed to check them all";
        let error =
            Diagnostic::limit(instruction.syntax.name.span, what, format!("{} pairs", limits::RENAME_PAIRS));
        out.push(error.note("mend the renames reported so far, or pass `-A renamed-operand`"));
        for finding in &mut search.found {
            finding.certain = false;
        }
    }
    keep_best_fits(search.found)
}

impl<'a> Search<'a, '_> {
    fn run(&mut self) -> Result<(), TooManyPairs> {
        let expansion = self.linter.expansion;
        for (cpu_id, cpu) in expansion.cpus.entries() {
            // Outlines in which an instance that sees no types has shown no rename.
            let mut cleared = Set::default();
            for &(instance_id, class) in &cpu.misses {
                let outline = expansion.ties.outlines[class];
                if cleared.contains(&(instance_id, outline)) {
                    continue;
                }
                let instance = &cpu.instances[instance_id];
                let known = self.found.len();
                self.examine(cpu_id, instance, class)?;
                if self.found.len() == known && !instance.sees_types {
                    cleared.insert((instance_id, outline));
                }
            }
        }
        Ok(())
    }

    fn examine(
        &mut self,
        cpu: CpuId,
        instance: &'a Instance,
        class: SchedClassId,
    ) -> Result<(), TooManyPairs> {
        let program = self.linter.program;
        let instruction = self.linter.model.classes[class].members[0];
        let shape = program.shape_of(instruction);
        let mentions = Mentions::of(self.linter, shape, &trace(program, instance, instruction));
        let pairs = self.weigh(shape, &mentions).ok_or(TooManyPairs(class))?;
        if pairs.is_empty()
            || shape.faulty
            || instance.site.subunit.is_some_and(|subunit| is_damaged(program, subunit))
        {
            return Ok(());
        }
        self.found.extend(pairing::choose(pairs, &mentions.lost, cpu, class));
        Ok(())
    }

    /// Every pair that has evidence, by reference and then by operand. `None` past the limit.
    fn weigh(&mut self, shape: &Shape, mentions: &Mentions) -> Option<Vec<Pair>> {
        let mut pairs = Vec::new();
        for (reference, lost) in mentions.lost.iter().enumerate() {
            let wants_register = mentions.wants_register(lost);
            for (operand, leaf) in (0..).zip(&shape.leaves) {
                if !leaf.admits(lost.verb) {
                    continue;
                }
                let cover = mentions.operands[operand as usize];
                let is_covered = cover.serves(leaf, lost.verb);
                // An operand that rules time can still be the one that a test or a phase meant.
                if is_covered && (lost.verb.is_some() || cover.otherwise) {
                    continue;
                }
                let Some(new_name) = new_name(self.linter.program, shape, lost, operand) else { continue };
                let Some(evidence) = self.judge.evidence(lost, shape, operand, new_name, wants_register)
                else {
                    continue;
                };
                if is_covered && !self.judge.outweighs_cover(lost, evidence) {
                    continue;
                }
                self.work += 1 + shape.leaves.len() / 4;
                if self.work > limits::RENAME_PAIRS {
                    return None;
                }
                let last_step = |name: Name| self.linter.program.names[name].rsplit('.').next();
                let last_step_differs = last_step(new_name) != last_step(lost.path.name);
                let rank = Rank { is_covered, evidence, last_step_differs };
                pairs.push(Pair { rank, reference, operand, new_name });
            }
        }
        Some(pairs)
    }
}

/// The name by which the lost reference would find an operand, its type and direction permitting.
fn new_name(program: &Program, shape: &Shape, lost: &Lost, operand: u32) -> Option<Name> {
    let leaf = &shape.leaves[operand as usize];
    let dots = |name: Name| program.names[name].matches('.').count();
    let finds_it = |name| shape.find(program, &lost.renamed(name), lost.verb) == Ok(Target::Operand(operand));
    // A reference that named a whole operand goes on doing so.
    if let Some(parent) = leaf.parent
        && dots(parent) == dots(lost.path.name)
        && lost.reference.ty.is_none()
        && finds_it(parent)
    {
        return Some(parent);
    }
    finds_it(leaf.path).then_some(leaf.path)
}

/// Whether a rule of the subunit may have been lost to an error, which would leave operands uncovered.
fn is_damaged(program: &Program, subunit: SubunitId) -> bool {
    let subunit = &program.subunits[subunit];
    if program.is_damaged(subunit.header.span) {
        return true;
    }
    for call in subunit.latencies.iter() {
        let Some(called) = program.latencies.find(call.name.name) else { return true };
        for latency in program.latency_bases.closure(called) {
            let header = &program.latencies[latency].header;
            let lacks_a_base = header.bases.len() != program.latency_bases.0[latency].len();
            if lacks_a_base || program.is_damaged(header.span) {
                return true;
            }
        }
    }
    false
}

/// A name that is gone has gone from every client, but only the best fits are its new name. Each
/// reference is left with one finding for a CPU and a class.
fn keep_best_fits(found: Vec<Finding>) -> Vec<Finding> {
    let mut best: Map<Span, Evidence> = Map::default();
    for finding in &found {
        let known = best.entry(finding.lost.path.span).or_insert(finding.evidence);
        *known = finding.evidence.min(*known);
    }
    let mut kept = Vec::new();
    let mut seen = Set::default();
    for finding in found {
        let span = finding.lost.path.span;
        let is_outdone =
            matches!(finding.evidence, Evidence::NameIsGone(_)) && finding.evidence != best[&span];
        // A result that loses its write is reported however it fits.
        let is_write = finding.lost.verb.is_some_and(Verb::writes);
        if (is_write || !is_outdone) && seen.insert((span, finding.cpu, finding.class)) {
            kept.push(finding);
        }
    }
    kept
}
