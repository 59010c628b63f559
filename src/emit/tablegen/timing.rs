//! The writes and reads of one case, and the advance that a read has on a write.

use super::Export;
use super::cases::{Case, Path};
use super::operands::Layout;
use crate::id::{OrderedSet, Set};
use crate::resolve::shapes::Target;
use crate::specialize::machine::Machine;
use crate::specialize::{Access, Cpu, UnitId};
use crate::syntax::Name;
use crate::syntax::ast::{Protection, Verb};

/// One way in which an operand is written or read.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Event {
    /// Counted from the first execute phase. `None` if no rule mentions the operand.
    pub phase: Option<i64>,
    /// A write's tags, with 0; the tags that a read accepts, with their bypasses.
    pub tags: Vec<(Name, i32)>,
    /// Empty if forwarding cannot apply.
    pub units: Vec<UnitId>,
    /// For a write under the rules of itineraries: its latency where the phases give none.
    pub fallback: Option<i64>,
}

/// All the ways for one slot; the worst counts. Empty for a write that no operand has.
pub type Events = Vec<Event>;

pub struct Timer<'a> {
    cpu: &'a Cpu,
    /// Other tags change nothing, so they do not keep writes apart.
    accepted_tags: Set<Name>,
}

impl<'a> Timer<'a> {
    pub fn new(cpu: &'a Cpu) -> Self {
        let mut accepted_tags = Set::default();
        for behavior in cpu.behaviors.iter() {
            behavior.body.walk(&mut |body| {
                let bypasses = body.accesses.iter().filter_map(|access| access.rule.bypass.as_ref());
                accepted_tags.extend(bypasses.flat_map(|bypass| &bypass.0).map(|tag| tag.name));
            });
        }
        Timer { cpu, accepted_tags }
    }

    /// By slot. There is always a first write, to carry the resources.
    pub fn slots(&self, export: &mut Export, layout: &Layout, case: &Case, writes: bool) -> Vec<Events> {
        let leaves = layout.slots(writes);
        let mut targets: OrderedSet<Target> = leaves.iter().map(|&leaf| Target::Operand(leaf)).collect();
        let itineraries = self.cpu.machine.itineraries;
        let mut count = match writes {
            true if itineraries => leaves.len().max(1),
            true => 1,
            false => leaves.len(),
        };
        let mut strays = Vec::new();
        for (access, _) in case.paths.iter().flat_map(|path| accesses(path, writes)) {
            if access.protection != Protection::Protected {
                let cause = "LLVM's tables cannot say that a phase is `unprotected` or `hard`";
                let name = export.input.program.cpus[self.cpu.machine.cpu].name;
                export.approximate(
                    name.span,
                    cause,
                    "the latencies; the target needs a pass to enforce them",
                );
            }
            match layout.slot(access.target, writes) {
                Some(slot) if slot > usize::from(u16::MAX) => {
                    export.overflow(access.rule.span, "this operand's number", u16::MAX.into())
                }
                Some(slot) => {
                    count = count.max(slot + 1);
                    if targets.insert(access.target) && slot < leaves.len() {
                        let cause = "this operand has the same position in LLVM as another";
                        export.approximate(access.rule.span, cause, "the worse timing for both");
                    }
                }
                None if writes => {
                    let cause = "LLVM has no write for an operand that is declared as an input";
                    export.approximate(access.rule.span, cause, "a surplus write");
                    strays.push(access.target);
                }
                None => {}
            }
        }
        let placed = targets.iter().filter_map(|&target| Some((layout.slot(target, writes)?, target)));
        let surplus = count.max(leaves.len());
        let mut placed: Vec<_> = placed.chain(strays.iter().map(|&target| (surplus, target))).collect();
        count = if strays.is_empty() { count } else { surplus + 1 };
        placed.retain(|&(slot, _)| slot < count);
        let mut slots = vec![OrderedSet::default(); count];
        for (slot, target) in placed {
            for path in &case.paths {
                slots[slot].extend(self.events(export, (case, path), target, writes));
            }
        }
        let mut slots: Vec<Events> = slots.into_iter().map(|events| events.into_iter().collect()).collect();
        // The whole instruction lasts until its stages end, which LLVM reads from its longest write.
        if writes && itineraries {
            let end = stage_latency(export, case);
            if slots.iter().all(|write| latency(write) < end) {
                slots.push(vec![Event { fallback: Some(end), ..Event::default() }]);
            }
        }
        slots
    }

    fn events(
        &self,
        export: &mut Export,
        (case, path): (&Case, &Path),
        target: Target,
        writes: bool,
    ) -> Events {
        let first_execute = i64::from(self.cpu.machine.first_execute);
        let machine = &self.cpu.machine;
        // The description does not say which instructions load.
        let fallback = (writes && machine.itineraries)
            .then(|| stage_latency(export, case).max(machine.load_latency.max(1).into()));
        let mut sure = Event { units: self.units(path, writes), fallback, ..Event::default() };
        let mut events = Vec::new();
        for (access, certain) in accesses(path, writes).filter(|(access, _)| access.target == target) {
            let rule = &access.rule;
            let phase = case.bound(export, &access.phase, writes, rule.span) - first_execute;
            if phase.abs() >= i16::MAX.into() {
                export.overflow(rule.span, "this rule's latency or advance", i16::MAX.into());
            } else if writes && phase < -1 {
                export.approximate(rule.span, "LLVM has no latency below 0", "0");
            }
            let tags: Vec<_> = match &rule.bypass {
                _ if writes => rule
                    .tag
                    .iter()
                    .map(|tag| (tag.name, 0))
                    .filter(|tag| self.accepted_tags.contains(&tag.0))
                    .collect(),
                Some((tags, cycles)) => tags.iter().map(|tag| (tag.name, *cycles)).collect(),
                None => Vec::new(),
            };
            if !certain {
                events.push(Event { phase: Some(phase), tags, units: sure.units.clone(), fallback });
            } else if sure.phase == Some(phase) {
                sure.tags.extend(tags);
            } else if sure.phase.is_none_or(|other| (phase > other) == writes) {
                (sure.phase, sure.tags) = (Some(phase), tags);
            }
        }
        if !writes && !machine.itineraries {
            sure.phase.get_or_insert(0);
        } else if sure.phase.is_none() {
            sure.units.clear();
        }
        events.push(sure);
        events
    }

    /// The behavior's own unit, or else those that its `fus` rules name.
    fn units(&self, path: &Path, writes: bool) -> Vec<UnitId> {
        let machine = &self.cpu.machine;
        if machine.forwards.is_empty() {
            return Vec::new();
        }
        let items = path.parts.iter().flat_map(|part| &part.0.fus).flat_map(|fus| &fus.items);
        let named = items.filter_map(|item| item.kind).flat_map(|kind| &machine.kinds[kind].instances);
        let own = self.cpu.instances[path.behavior.instance].unit();
        let mut units: Vec<_> = own.map_or_else(|| named.copied().collect(), |unit| vec![unit]);
        units.sort_unstable();
        units.dedup();
        let forwards = |&(from, to): &(UnitId, UnitId)| units.contains(if writes { &from } else { &to });
        if machine.forwards.keys().any(forwards) { units } else { Vec::new() }
    }
}

fn accesses<'a>(path: &Path<'a>, writes: bool) -> impl Iterator<Item = (&'a Access, bool)> {
    let all = path.parts.iter().flat_map(|&(body, sure)| body.accesses.iter().map(move |it| (it, sure)));
    all.filter(
        move |(access, _)| if writes { gives_value(access.rule.verb) } else { access.rule.verb.reads() },
    )
}

pub fn gives_value(verb: Verb) -> bool {
    verb.writes() && verb != Verb::Kill
}

/// The end of the last stage.
fn stage_latency(export: &mut Export, case: &Case) -> i64 {
    let claims = case.paths.iter().flat_map(|path| &path.parts).flat_map(|part| &part.0.claims);
    let ends =
        claims.map(|claim| case.bound(export, &claim.phase, true, claim.span) + i64::from(claim.cycles));
    ends.max().unwrap_or(0)
}

/// It can be negative.
pub fn latency(write: &[Event]) -> i64 {
    write
        .iter()
        .map(|event| event.phase.map_or(event.fallback.unwrap_or(1), |phase| phase + 1))
        .max()
        .unwrap_or(1)
}

/// What LLVM must subtract from the write's latency to get the worst distance to the read.
pub fn advance(machine: &Machine, write: &[Event], read: &[Event]) -> i64 {
    let distance = |write: &Event, read: &Event| {
        let Some(phase) = write.phase else { return write.fallback.unwrap_or(1) };
        if let Some(fallback) = write.fallback.filter(|_| read.phase.is_none_or(|read| read > phase + 1)) {
            return fallback;
        }
        let accepted = read.tags.iter().filter(|tag| write.tags.iter().any(|own| own.0 == tag.0));
        let bypass = accepted.map(|tag| tag.1).max().unwrap_or(0);
        let pairs = write.units.iter().flat_map(|&from| read.units.iter().map(move |&to| (from, to)));
        let forward = pairs.map(|(from, to)| machine.forward(from, to)).min().unwrap_or(0);
        phase + 1 - read.phase.unwrap_or(0) - i64::from(bypass) - i64::from(forward)
    };
    let distances = write.iter().flat_map(|write| read.iter().map(move |read| distance(write, read)));
    distances.max().map_or(0, |worst| latency(write) - worst)
}
