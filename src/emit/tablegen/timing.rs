//! Lowers the terms of distances to LLVM's: a latency for each write, and an advance for each read.

use super::Export;
use super::operands::Layout;
use crate::id::{OrderedSet, Set};
use crate::model::{Access, Case, Claim, Cpu, Machine, Path, Role, Target, UnitId};
use crate::runtime::terms::End;
use crate::source::Name;

/// One way in which an operand is written or read.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Event {
    /// `None` if no rule mentions the operand.
    pub phase: Option<i64>,
    /// A write's tags, with 0; the tags that a read accepts, with their gains.
    pub tags: Vec<(Name, i32)>,
    /// Empty if forwarding cannot apply.
    pub units: Vec<UnitId>,
    /// A write's latency where a distance has no terms.
    pub default_latency: i64,
}

/// All the ways for one slot; the worst counts. Empty for a write that no operand has.
pub type Events = Vec<Event>;

/// An operand, and LLVM's number for it among the writes or the reads.
struct Placed {
    slot: usize,
    target: Target,
}

pub struct Lowering<'a> {
    machine: &'a Machine,
    /// Other tags change nothing, so they do not keep writes apart.
    accepted_tags: Set<Name>,
}

impl<'a> Lowering<'a> {
    pub fn new(cpu: &'a Cpu) -> Self {
        let mut accepted_tags = Set::default();
        for behavior in cpu.behaviors.iter() {
            behavior.body.walk(&mut |body| {
                for bypass in body.accesses.iter().filter_map(|access| access.bypass.as_ref()) {
                    accepted_tags.extend(bypass.tags.iter().map(|tag| tag.name));
                }
            });
        }
        Lowering { machine: &cpu.machine, accepted_tags }
    }

    /// By slot. There is always a first write, to carry the resources.
    pub fn slots(&self, export: &mut Export, layout: &Layout, case: &Case, role: Role) -> Vec<Events> {
        let mut slots = vec![Events::new(); role.writes.into()];
        for Placed { slot, target } in self.place(export, layout, case, role) {
            slots.resize(slots.len().max(slot + 1), Events::new());
            for path in &case.paths {
                for event in self.events(export, case, path, target, role) {
                    if !slots[slot].contains(&event) {
                        slots[slot].push(event);
                    }
                }
            }
        }
        // The whole instruction lasts until its stages end, which LLVM reads from its longest write.
        if role.writes && self.machine.itineraries {
            let end = stages_end(export, case);
            if slots.iter().all(|write| latency(self.machine, write) < end) {
                slots.push(vec![Event { default_latency: end, ..Event::default() }]);
            }
        }
        slots
    }

    /// The operands that LLVM's list covers. It ends with the last write that a rule mentions, since
    /// LLVM's own default serves the rest.
    fn place(&self, export: &mut Export, layout: &Layout, case: &Case, role: Role) -> Vec<Placed> {
        let parts = case.paths.iter().flat_map(|path| &path.parts);
        let accesses = parts.flat_map(|part| &part.body.accesses).filter(|access| (role.admits)(access.verb));
        let declared = &layout.shape.leaves;
        let is_variadic =
            |access: &Access| matches!(access.target, Target::Operand(at) if at as usize >= declared.len());
        let mut leaves = layout.slots(role.writes);
        // Variadic operands take the numbers of the implicit ones, which matters only if those have rules too.
        if !self.machine.itineraries && accesses.clone().any(is_variadic) {
            let is_timed = |leaf| accesses.clone().any(|access| access.target == Target::Operand(leaf));
            while leaves.pop_if(|leaf| declared[*leaf as usize].is_implicit() && !is_timed(*leaf)).is_some() {
            }
        }
        let mut targets: OrderedSet<Target> = leaves.iter().map(|&leaf| Target::Operand(leaf)).collect();
        let mut count = if role.writes && !self.machine.itineraries { 1 } else { leaves.len() };
        let mut written_inputs = Vec::new();
        for access in accesses {
            match layout.slot(access.target, role.writes) {
                Some(slot) if slot > usize::from(u16::MAX) => {
                    export.overflow(access.span, "this operand's number", u16::MAX.into())
                }
                Some(slot) => {
                    count = count.max(slot + 1);
                    if targets.insert(access.target) && slot < leaves.len() {
                        let cause = "this operand has the same position in LLVM as another";
                        export.approximate(access.span, cause, "the worse timing for both");
                    }
                }
                None if role.writes => {
                    let cause = "LLVM has no write for an operand that is declared as an input";
                    export.approximate(access.span, cause, "a surplus write");
                    written_inputs.push(access.target);
                }
                None => {}
            }
        }
        let surplus = count.max(leaves.len());
        if !written_inputs.is_empty() {
            count = surplus + 1;
        }
        let mut placed = Vec::new();
        for target in targets {
            if let Some(slot) = layout.slot(target, role.writes).filter(|&slot| slot < count) {
                placed.push(Placed { slot, target });
            }
        }
        placed.extend(written_inputs.into_iter().map(|target| Placed { slot: surplus, target }));
        placed
    }

    fn events(&self, export: &mut Export, case: &Case, path: &Path, target: Target, role: Role) -> Events {
        let machine = self.machine;
        let mut default_latency = 1;
        if role.writes && machine.itineraries {
            // The description does not say which instructions load.
            let of_kind = machine.load_latency.max(1).into();
            default_latency = machine.pipeline().default_latency(of_kind, stages_end(export, case));
        }
        let units = self.forwarding_units(path, role);
        let mut events = Vec::new();
        for tie in path.ties(target, role, &mut |access| Some(self.phase(export, case, access, role))) {
            let mut event = Event { phase: None, tags: Vec::new(), units: units.clone(), default_latency };
            match tie {
                Some(tie) => {
                    event.phase = Some(tie.phase);
                    event.tags = tie.tags(role);
                    event.tags.retain(|(tag, _)| self.accepted_tags.contains(tag));
                }
                None if role.writes || machine.itineraries => event.units.clear(),
                None => event.phase = Some(machine.first_execute.into()),
            }
            events.push(event);
        }
        events
    }

    /// The worst value of an access's phase. Reports one that LLVM cannot hold.
    fn phase(&self, export: &mut Export, case: &Case, access: &Access, role: Role) -> i64 {
        let phase = case.bound(export, &access.phase, role.latest, access.span);
        if (phase - i64::from(self.machine.first_execute)).abs() >= i16::MAX.into() {
            export.overflow(access.span, "this rule's latency or advance", i16::MAX.into());
        } else if role.writes && self.machine.latency_of(phase) < 0 {
            export.approximate(access.span, "LLVM has no latency below 0", "0");
        }
        phase
    }

    /// Empty unless a `forward` names one of them, so that writes and reads stay shared.
    fn forwarding_units(&self, path: &Path, role: Role) -> Vec<UnitId> {
        if self.machine.forwards.is_empty() {
            return Vec::new();
        }
        let units = path.units(self.machine);
        let is_named = |&(from, to): &(UnitId, UnitId)| units.contains(if role.writes { &from } else { &to });
        if self.machine.forwards.keys().any(is_named) { units } else { Vec::new() }
    }
}

fn stages_end(export: &mut Export, case: &Case) -> i64 {
    let mut start_of = |claim: &Claim| case.bound(export, &claim.phase, true, claim.span);
    let ends = case.paths.iter().filter_map(|path| path.last_stage(&mut start_of));
    ends.map(|(_, end)| end).max().unwrap_or(0)
}

/// It can be negative.
pub fn latency(machine: &Machine, write: &[Event]) -> i64 {
    let of_one = |event: &Event| event.phase.map_or(event.default_latency, |phase| machine.latency_of(phase));
    write.iter().map(of_one).max().unwrap_or(1)
}

/// What LLVM must subtract from the write's latency to get the worst distance to the read.
pub fn advance(machine: &Machine, write: &[Event], read: &[Event]) -> i64 {
    let mut worst = None;
    for write in write {
        for read in read {
            worst = worst.max(Some(distance(machine, write, read)));
        }
    }
    worst.map_or(0, |worst| latency(machine, write) - worst)
}

/// On the worst pair of units. It can be negative.
fn distance(machine: &Machine, write: &Event, read: &Event) -> i64 {
    let mut forward = None;
    for &from in &write.units {
        for &to in &read.units {
            let cycles = machine.forwards.get(&(from, to)).map_or(0, |forward| i64::from(forward.cycles));
            forward = Some(cycles.min(forward.unwrap_or(cycles)));
        }
    }
    let terms = write.end().and_then(|end| machine.pipeline().derive(end, read.end(), forward.unwrap_or(0)));
    terms.map_or(write.default_latency, |terms| terms.sum())
}

impl Event {
    fn end(&self) -> Option<End<'_, [(Name, i32)]>> {
        self.phase.map(|phase| End { phase, tags: &self.tags[..] })
    }
}
