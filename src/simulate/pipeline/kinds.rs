//! A CPU's hardware as the pipeline sees it: *units*, each with like instances, and *groups* of units.
//!
//! The instances that no template tells apart make one unit. A behavior's own `func_unit`, each
//! declared resource and each slot are units of one instance.

use crate::id::{IdVec, OrderedMap};
use crate::import::records::natural_key;
use crate::model::{KindId, Machine, Model, ResourceId, SlotId, UnitId};
use crate::source::Span;

/// They are ordered as LLVM numbers its resources, which decides who is picked first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Unit {
    /// Its place in `Kinds::pools`.
    Pool(u32),
    Own(UnitId),
    Resource(ResourceId),
    Slot(SlotId),
}

/// Instances that are alike.
struct Pool {
    instances: Vec<UnitId>,
    /// The template that has just these.
    kind: Option<KindId>,
}

/// What a `fus` rule can name.
pub struct Kind {
    /// Sorted.
    pub members: Vec<Unit>,
    pub is_group: bool,
    /// Its place in the order of names.
    pub rank: usize,
    /// The first group with the same members, or else itself.
    pub twin: KindId,
    /// The groups that have all of its members, itself included.
    pub covers: Vec<KindId>,
}

pub struct Kinds<'a> {
    model: &'a Model,
    pub machine: &'a Machine,
    pools: Vec<Pool>,
    pub pool_of: IdVec<UnitId, Option<Unit>>,
    pub all: IdVec<KindId, Kind>,
    /// Some unit cannot take just any slot, so that the slots are more than a width.
    pub has_pinned_slots: bool,
}

impl<'a> Kinds<'a> {
    pub fn new(model: &'a Model, machine: &'a Machine) -> Self {
        let mut by_name: Vec<KindId> = machine.kinds.ids().collect();
        by_name.sort_by_cached_key(|&kind| natural_key(model.text(machine.kinds[kind].name)));
        let templates = || by_name.iter().copied().filter(|&kind| machine.kinds[kind].members.is_empty());
        let mut templates_of: OrderedMap<UnitId, Vec<KindId>> = OrderedMap::default();
        for kind in templates() {
            for &instance in &machine.kinds[kind].instances {
                templates_of.entry(instance).or_default().push(kind);
            }
        }
        let mut alike: OrderedMap<&[KindId], Vec<UnitId>> = OrderedMap::default();
        for (&instance, templates) in &templates_of {
            alike.entry(templates).or_default().push(instance);
        }
        let mut pool_of = machine.units.map(|_| None);
        let mut pools = Vec::new();
        for (templates, instances) in alike {
            for &instance in &instances {
                pool_of[instance] = Some(Unit::Pool(pools.len() as u32));
            }
            let is_exact = |kind: &KindId| machine.kinds[*kind].instances.len() == instances.len();
            pools.push(Pool { kind: templates.iter().copied().find(is_exact), instances });
        }
        let mut all: IdVec<KindId, Kind> = IdVec::default();
        for (id, kind) in machine.kinds.entries() {
            let mut members: Vec<Unit> = kind.instances.iter().filter_map(|&unit| pool_of[unit]).collect();
            members.sort_unstable();
            members.dedup();
            let is_group = members.len() > 1 || !kind.members.is_empty();
            all.push(Kind { members, is_group, rank: 0, twin: id, covers: Vec::new() });
        }
        for (rank, &id) in by_name.iter().enumerate() {
            all[id].rank = rank;
        }
        // A group of which the CPU lacks a member belongs to another CPU, unless a rule names it.
        by_name.retain(|&kind| all[kind].is_group);
        for id in all.ids() {
            let covers = |group: &KindId| {
                (machine.kinds[*group].complete || *group == id)
                    && all[id].members.iter().all(|member| all[*group].members.binary_search(member).is_ok())
            };
            all[id].covers = by_name.iter().copied().filter(covers).collect();
            let is_twin = |group: &KindId| all[id].is_group && all[*group].members == all[id].members;
            all[id].twin = all[id].covers.iter().copied().find(is_twin).unwrap_or(id);
        }
        let has_pinned_slots = machine.units.iter().any(|unit| {
            let takes_several = unit.needs_all_slots && unit.slots.len() > 1;
            takes_several || (1..machine.slots.len()).contains(&unit.slots.len())
        });
        Kinds { model, machine, pools, pool_of, all, has_pinned_slots }
    }

    pub fn instances(&self, unit: Unit) -> usize {
        if let Unit::Pool(pool) = unit { self.pools[pool as usize].instances.len() } else { 1 }
    }

    pub fn name(&self, unit: Unit) -> String {
        let names = &self.model.names;
        match unit {
            Unit::Pool(pool) => match &self.pools[pool as usize] {
                Pool { kind: Some(kind), .. } => self.kind_name(*kind).to_owned(),
                Pool { instances, .. } => self.machine.unit_name(names, instances[0]),
            },
            Unit::Own(unit) => self.machine.unit_name(names, unit),
            Unit::Resource(resource) => self.machine.resources[resource].full_name(names),
            Unit::Slot(slot) => self.machine.slot_name(names, slot),
        }
    }

    pub fn kind_name(&self, kind: KindId) -> &str {
        self.model.text(self.machine.kinds[kind].name)
    }

    /// Where the CPU declares it.
    pub fn span(&self, unit: Unit) -> Span {
        match unit {
            Unit::Pool(pool) => self.machine.units[self.pools[pool as usize].instances[0]].name.span,
            Unit::Own(unit) => self.machine.units[unit].name.span,
            Unit::Resource(resource) => self.machine.resources[resource].name.span,
            Unit::Slot(slot) => self.machine.slots[slot].name.span,
        }
    }

    pub fn kind_span(&self, kind: KindId) -> Span {
        let own = &self.machine.kinds[kind];
        if own.members.is_empty() { self.machine.units[own.instances[0]].name.span } else { own.name.span }
    }
}
