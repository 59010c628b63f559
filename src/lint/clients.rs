//! Which instructions a latency or a predicate serves.

use crate::id::{IdVec, Map, OrderedSet};
use crate::model::{LatencyId, Model, PredicateId, ShapeId, SubunitId};
use crate::resolve::{Formula, Program};
use crate::source::Span;
use crate::specialize::Expansion;
use crate::syntax::ast::{self, StatementKind};
use std::cell::OnceCell;

/// What holds a reference to an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Holder {
    Latency(LatencyId),
    Predicate(PredicateId),
}

pub struct Clients<'a> {
    program: &'a Program,
    expansion: &'a Expansion,
    model: &'a Model,
    /// The subunits that instantiate each latency, or one derived from it.
    pub subunits: IdVec<LatencyId, Vec<SubunitId>>,
    /// The latencies that test each predicate, or one that names it.
    pub testers: IdVec<PredicateId, Vec<LatencyId>>,
    owners: OnceCell<Map<Span, PredicateId>>,
}

impl<'a> Clients<'a> {
    pub fn new(program: &'a Program, expansion: &'a Expansion, model: &'a Model) -> Self {
        let mut subunits = program.latencies.map(|_| Vec::new());
        for (id, subunit) in program.subunits.entries() {
            let called = subunit.latencies.iter().filter_map(|call| program.latencies.find(call.name.name));
            called
                .flat_map(|latency| program.latency_bases.closure(latency))
                .for_each(|latency| subunits[latency].push(id));
        }
        for instance in expansion.cpus.iter().flat_map(|cpu| cpu.instances.iter()) {
            for &class in &instance.classes {
                subunits[class].extend(instance.site.subunit);
            }
        }
        let (mut testers, mut pending) = (program.predicates.map(|_| Vec::new()), Vec::new());
        for (id, latency) in program.latencies.entries() {
            ast::walk(&latency.body, &mut |statement| {
                if let StatementKind::If(arms) = &statement.kind {
                    pending.extend(arms.iter().filter_map(|arm| program.predicates.find(arm.0?.name)));
                }
            });
            while let Some(predicate) = pending.pop() {
                if testers[predicate].last() != Some(&id) {
                    testers[predicate].push(id);
                    pending.extend(&program.predicates[predicate].uses);
                }
            }
        }
        Self { program, expansion, model, subunits, testers, owners: OnceCell::new() }
    }

    /// The shapes of the instructions that the holder serves, perhaps with repeats.
    pub fn shapes(&self, holder: Holder) -> impl Iterator<Item = ShapeId> + Clone {
        let (own, testers) = match holder {
            Holder::Latency(latency) => (Some(latency), &[][..]),
            Holder::Predicate(predicate) => (None, &self.testers[predicate][..]),
        };
        let subunits =
            own.into_iter().chain(testers.iter().copied()).flat_map(|latency| &self.subunits[latency]);
        subunits
            .flat_map(|&subunit| &self.expansion.ties.clients[subunit])
            .map(|&(class, _)| self.model.classes[class].shape)
    }

    pub fn distinct_shapes(&self, holder: Holder) -> OrderedSet<ShapeId> {
        self.shapes(holder).collect()
    }

    /// The predicate in which the check at `span` is written.
    pub fn holder_of_check(&self, span: Span) -> Holder {
        let owners = self.owners.get_or_init(|| {
            let mut owners = Map::default();
            for (id, predicate) in self.program.predicates.entries() {
                predicate.formula.walk(&mut |formula| {
                    owners.extend(if let Formula::Check(_, span) = formula {
                        Some((*span, id))
                    } else {
                        None
                    })
                });
            }
            owners
        });
        Holder::Predicate(owners[&span])
    }
}
