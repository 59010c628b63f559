//! The references to operands that bear on an instruction, in rules, phases and tests.

use super::Version;
use super::alignment::Alignment;
use crate::id::{Map, OrderedMap};
use crate::model::{Check, CpuId, InstanceId, InstructionId, SchedClassId, Target, Verb};
use crate::source::{Ident, Span};
use crate::specialize::instances::{BoundRule, Instance};
use crate::specialize::trace::{checked_operand, checks, trace};
use crate::syntax::ast::OperandRef;
use crate::syntax::facts::CoreFact;

/// A reference, and what holds it.
#[derive(Clone, Copy)]
pub struct Reference<'a> {
    pub syntax: &'a OperandRef,
    /// `None` in a phase expression or a predicate.
    pub verb: Option<Verb>,
    pub owner: Owner<'a>,
}

#[derive(Clone, Copy)]
pub enum Owner<'a> {
    Rule(&'a BoundRule),
    /// With the span of the statement.
    Fus(crate::model::LatencyId, Span),
    Check(Span),
}

/// Those that can apply to the instruction, less the ones of its own list of classes.
pub fn references<'a>(version: Version<'a>, instance: &'a Instance, id: InstructionId) -> Vec<Reference<'a>> {
    let trace = trace(version.program, instance, id);
    let mut all = Vec::new();
    for (rule, _) in trace.rules.into_iter().filter(|(_, excluded)| excluded.is_none()) {
        let is_listed =
            version.program.latencies[rule.latency].kind == crate::syntax::ast::LatencyKind::Listed;
        rule.references(&mut |syntax, verb| {
            if !is_listed || verb.is_none() {
                all.push(Reference { syntax, verb, owner: Owner::Rule(rule) });
            }
        });
    }
    for (fus, latency) in trace.fus {
        for start in fus.items.iter().flat_map(|item| item.expressions()) {
            start.operands(&mut |syntax| {
                all.push(Reference { syntax, verb: None, owner: Owner::Fus(latency, fus.span) })
            });
        }
    }
    all.extend(check_references(trace.checks));
    all
}

/// Those of the predicates that a CPU's idioms and fusions test, by instruction.
pub fn statement_references(
    version: Version<'_>,
    cpu: CpuId,
) -> OrderedMap<InstructionId, Vec<Reference<'_>>> {
    let program = version.program;
    let mut all: OrderedMap<_, Vec<_>> = OrderedMap::default();
    for statement in &program.cpus[cpu].core {
        let tested = match &statement.fact {
            CoreFact::Idiom { instructions, predicate, .. } => vec![(instructions, predicate)],
            CoreFact::Fusion { sides, .. } => {
                sides.iter().map(|it| (&it.instructions, &it.predicate)).collect()
            }
            _ => continue,
        };
        for (instructions, predicate) in tested {
            let Some(predicate) = predicate.and_then(|it| program.predicates.find(it.name)) else { continue };
            let members =
                instructions.iter().flat_map(|&it| version.expansion.ties.members.of_name(program, it));
            for id in members.map(InstructionId) {
                all.entry(id).or_default().extend(check_references(checks(program, predicate, id)));
            }
        }
    }
    all
}

fn check_references(checks: Vec<(&Check<OperandRef>, Span)>) -> impl Iterator<Item = Reference<'_>> {
    let of_one = |(check, span)| {
        Check::operands(check).map(move |syntax| Reference { syntax, verb: None, owner: Owner::Check(span) })
    };
    checks.into_iter().flat_map(of_one)
}

impl Reference<'_> {
    /// The operand that `syntax` would find, in this reference's place.
    pub fn find(&self, syntax: &OperandRef, version: Version, id: InstructionId) -> Option<u32> {
        if let Owner::Check(_) = self.owner {
            return checked_operand(version.program, id, syntax).map(|found| found.0);
        }
        match version.program.shape_of(id).find(version.program, syntax, self.verb) {
            Ok(Target::Operand(index)) => Some(index),
            Ok(Target::Surplus(_)) | Err(_) => None,
        }
    }

    /// As it reads once its type has its new name.
    pub fn retyped(&self, alignment: &Alignment) -> OperandRef {
        let ty = self.syntax.ty.map(|ty| Ident { name: alignment.type_now(ty.name), ..ty });
        OperandRef { ty, ..self.syntax.clone() }
    }

    /// Whether its rule says no more than the default does.
    pub fn is_idle(&self, version: Version, cpu: CpuId) -> bool {
        let machine = &version.model.cpus[cpu].machine;
        matches!(self.owner, Owner::Rule(rule) if rule.is_default_read(machine))
    }
}

/// Which instances serve each class on one CPU, also those that come to nothing because their rules miss.
pub struct Servers<'a> {
    version: Version<'a>,
    cpu: CpuId,
    missing: Map<SchedClassId, Vec<InstanceId>>,
}

impl<'a> Servers<'a> {
    pub fn new(version: Version<'a>, cpu: CpuId) -> Self {
        let expanded = &version.expansion.cpus[cpu];
        let mut missing: Map<_, Vec<_>> = Map::default();
        for &(instance, class) in expanded.misses.iter().chain(&expanded.type_misses) {
            missing.entry(class).or_default().push(instance);
        }
        Servers { version, cpu, missing }
    }

    pub fn of(&self, class: SchedClassId) -> impl Iterator<Item = (InstanceId, &'a Instance)> + use<'a> {
        let mut ids: smallvec::SmallVec<[InstanceId; 4]> =
            self.version.model.cpus[self.cpu].behaviors_of(class).map(|it| it.instance).collect();
        ids.extend(self.missing.get(&class).into_iter().flatten().copied());
        ids.sort_unstable();
        ids.dedup();
        let instances = &self.version.expansion.cpus[self.cpu].instances;
        ids.into_iter().map(|id| (id, &instances[id]))
    }
}
