//! One CPU's hardware: phases, slots, unit instances, resources and the kinds of unit that `fus` can name.

use super::ids::{CpuId, KindId, PairGroup, ResourceId, SlotId, TemplateId, UnitId};
use super::out_of_order::OutOfOrder;
use super::settings::Setting;
use super::vocabulary::{Hazard, Protection};
use crate::id::{IdVec, Map, OrderedMap, Set};
use crate::runtime::terms::Pipeline;
use crate::source::{Ident, Name, Names, Span};
use std::collections::BTreeMap;
use std::sync::Arc;

#[derive(Debug)]
pub struct Machine {
    pub cpu: CpuId,
    pub name: Ident,
    /// The LLVM processor names that select it; its own name if it lists none.
    pub processors: Vec<Ident>,
    /// The processor by which it names its base.
    pub base_processor: Option<Name>,
    pub settings: Vec<Setting>,
    /// The CPU's own phases, then the global ones that they do not hide.
    pub phases: OrderedMap<Name, NamedPhase>,
    /// X, from which latencies count.
    pub first_execute: i32,
    /// The latencies of a load and of a slow instruction whose result no rule mentions.
    pub load_latency: i32,
    pub high_latency: i32,
    pub issue_width: u32,
    pub reorder_buffer: u32,
    pub out_of_order: OutOfOrder,
    /// In the description's order.
    pub fusions: Vec<super::fusion::Fusion>,
    /// Latencies follow LLVM's itinerary rules.
    pub itineraries: bool,
    /// Its reads keep the numbers that they had in LLVM's tables.
    pub has_verbatim_reads: bool,
    /// `import` wrote it, so it keeps LLVM's habits.
    pub is_from_llvm: bool,
    pub slots: IdVec<SlotId, Slot>,
    pub units: IdVec<UnitId, Unit>,
    pub resources: IdVec<ResourceId, Resource>,
    pub kinds: IdVec<KindId, UnitKind>,
    pub kind_by_name: Map<Name, KindId>,
    /// By producer and consumer.
    pub forwards: OrderedMap<(UnitId, UnitId), Forward>,
    /// By the earlier and the later instruction.
    pub pair_distances: BTreeMap<(Hazard, PairGroup, PairGroup), StatedDistance>,
    /// The names that several clusters use.
    pub repeated_units: Set<Name>,
    pub repeated_slots: Set<Name>,
}

#[derive(Clone, Copy, Debug)]
pub struct NamedPhase {
    pub value: i32,
    pub protection: Protection,
    pub span: Span,
}

#[derive(Debug)]
pub struct Slot {
    pub name: Ident,
    pub cluster: Option<Ident>,
    pub phase: i32,
}

#[derive(Debug)]
pub struct Unit {
    pub name: Ident,
    pub cluster: Option<Ident>,
    /// Its components and all their bases.
    pub templates: Vec<UnitTemplate>,
    /// False for `<>`: the behaviors on it do not claim it.
    pub reserved: bool,
    /// An instruction takes any one of these, or with `needs_all_slots`, all. Empty if there are none.
    pub slots: Arc<[SlotId]>,
    pub needs_all_slots: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct UnitTemplate {
    pub id: TemplateId,
    pub name: Ident,
    /// That of the component that is, or derives from, this template.
    pub buffer: Option<u32>,
}

/// A unit template or group, as `fus` sees it on this CPU.
#[derive(Debug)]
pub struct UnitKind {
    pub name: Ident,
    /// Sorted, and never empty.
    pub instances: Vec<UnitId>,
    /// 0 makes it a real hazard.
    pub buffer: Option<u32>,
    /// A group's templates that the CPU has; empty for a template.
    pub members: Vec<KindId>,
    /// False for a group of which the CPU lacks some template.
    pub complete: bool,
    /// LLVM's `Super`: a claim on this kind also claims that one.
    pub parent: Option<KindId>,
}

#[derive(Clone, Copy, Debug)]
pub struct Forward {
    /// Positive shortens the latency.
    pub cycles: i32,
    /// The target in the statement that set it.
    pub span: Span,
}

#[derive(Clone, Copy, Debug)]
pub struct StatedDistance {
    pub cycles: u32,
    /// The later instructions, in the statement that set it.
    pub span: Span,
}

/// One thing that can be claimed: a plain resource, a group's member or a pool's element.
#[derive(Clone, Debug)]
pub struct Resource {
    pub name: Ident,
    /// The cluster or unit instance that has its own copy, as `side1.alu`; empty for the CPU.
    pub owner: Arc<str>,
    /// Its index, in a pool.
    pub index: Option<u32>,
    /// The first element of its pool.
    pub pool: Option<ResourceId>,
    pub bits: Option<u32>,
    /// The phase in which it is always claimed, and the end of the declared range.
    pub phases: Option<(NamedPhase, i32)>,
}

impl Resource {
    /// `bus`, `imm[2]` or `alu.port`.
    pub fn full_name(&self, names: &Names) -> String {
        let dot = if self.owner.is_empty() { "" } else { "." };
        format!(
            "{}{dot}{}{}",
            self.owner,
            names.text(self.name),
            self.index.map_or(String::new(), |index| format!("[{index}]"))
        )
    }

    pub fn timing(&self) -> Option<(i32, i32)> {
        self.phases.map(|(start, end)| (start.value, end))
    }
}

impl Machine {
    /// How many micro-ops can await retirement.
    pub fn micro_ops_in_flight(&self) -> u32 {
        let stated = self.out_of_order.retire.and_then(|retire| retire.in_flight);
        stated.filter(|&size| size != 0).unwrap_or(self.reorder_buffer)
    }

    pub fn latency_of(&self, phase: i64) -> i64 {
        self.pipeline().latency(phase)
    }

    pub fn pipeline(&self) -> Pipeline {
        Pipeline { first_execute: self.first_execute.into(), itineraries: self.itineraries }
    }

    /// `alu`, or `side1.alu` if another cluster has an `alu` too.
    pub fn unit_name(&self, names: &Names, id: UnitId) -> String {
        let unit = &self.units[id];
        qualified(names, unit.cluster.filter(|_| self.repeated_units.contains(&unit.name.name)), unit.name)
    }

    pub fn slot_name(&self, names: &Names, id: SlotId) -> String {
        let slot = &self.slots[id];
        qualified(names, slot.cluster.filter(|_| self.repeated_slots.contains(&slot.name.name)), slot.name)
    }
}

fn qualified(names: &Names, cluster: Option<Ident>, name: Ident) -> String {
    cluster.map_or(String::new(), |cluster| format!("{}.", names.text(cluster))) + names.text(name)
}
