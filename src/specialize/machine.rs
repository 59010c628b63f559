//! One CPU's hardware: phases, slots, unit instances and the kinds of unit that `fus` can name.

use super::resources::{Resource, Scope};
use super::{Context, Exhausted, KindId, ResourceId, SlotId, UnitId, forward};
use crate::diagnostic::{Code, Diagnostic};
use crate::id::{IdVec, Map, OrderedMap, Set};
use crate::resolve::settings::Settings;
use crate::resolve::{CpuId, Program, TemplateId};
use crate::source::Span;
use crate::syntax::Name;
use crate::syntax::ast::{self, Buffer, Ident, PhaseRange, Protection, SettingValue};
use std::sync::Arc;

#[derive(Debug)]
pub struct Machine {
    pub cpu: CpuId,
    /// The CPU's own phases, then the global ones that they do not hide.
    pub phases: OrderedMap<Name, NamedPhase>,
    /// X, from which latencies count.
    pub first_execute: i32,
    /// The latencies of a load and of a slow instruction whose result no rule mentions.
    pub load_latency: i32,
    pub high_latency: i32,
    pub issue_width: u32,
    pub reorder_buffer: u32,
    /// Latencies follow LLVM's itinerary rules.
    pub itineraries: bool,
    pub slots: IdVec<SlotId, Slot>,
    pub units: IdVec<UnitId, Unit>,
    pub resources: IdVec<ResourceId, Resource>,
    pub kinds: IdVec<KindId, UnitKind>,
    pub kind_by_name: Map<Name, KindId>,
    /// By producer and consumer.
    pub forwards: OrderedMap<(UnitId, UnitId), Forward>,
    /// Each target of a `forward` statement that lost an entry, and the target that took it.
    pub overwritten_forwards: Map<Span, Span>,
    /// The names that several clusters use.
    repeated_units: Set<Name>,
    repeated_slots: Set<Name>,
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
    /// Its components and all their bases, each with its component's buffer size.
    pub templates: Vec<(TemplateId, Option<u32>)>,
    /// False for `<>`: the behaviors on it do not claim it.
    pub reserved: bool,
    /// An instruction takes any one of these, or with `needs_all_slots`, all. Empty if there are none.
    pub slots: Arc<[SlotId]>,
    pub needs_all_slots: bool,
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

/// The resources that unit arguments can name: the CPU's, and those of each named cluster.
pub(super) struct Scopes {
    pub cpu: Scope,
    pub clusters: Vec<Scope>,
}

impl Machine {
    /// The latency of a write in `phase`. It is negative for one well before the first execute phase.
    pub fn latency_of(&self, phase: i64) -> i64 {
        phase - i64::from(self.first_execute) + 1
    }

    pub fn forward(&self, from: UnitId, to: UnitId) -> i32 {
        self.forwards.get(&(from, to)).map_or(0, |forward| forward.cycles)
    }

    /// `alu`, or `side1.alu` if another cluster has an `alu` too.
    pub fn unit_name(&self, program: &Program, id: UnitId) -> String {
        let unit = &self.units[id];
        qualified(program, unit.cluster.filter(|_| self.repeated_units.contains(&unit.name.name)), unit.name)
    }

    pub fn slot_name(&self, program: &Program, id: SlotId) -> String {
        let slot = &self.slots[id];
        qualified(program, slot.cluster.filter(|_| self.repeated_slots.contains(&slot.name.name)), slot.name)
    }

    pub(super) fn trail(&self, program: &Program) -> String {
        format!("on cpu `{}`", program.cpu_name(self.cpu))
    }

    /// Reports an unknown phase with `trail`.
    pub(super) fn phase(
        &self,
        cx: &mut Context,
        name: Ident,
        trail: &dyn Fn() -> String,
    ) -> Option<NamedPhase> {
        let found = self.phases.get(&name.name).copied();
        if found.is_none() {
            let error = cx.program.unknown(name, "phase", self.phases.keys().copied(), cx.out);
            cx.out.extend(error.map(|error| error.trail(trail())));
        }
        found
    }

    /// The values at the two ends of a declared range.
    pub(super) fn phase_range(&self, cx: &mut Context, range: PhaseRange) -> Option<(NamedPhase, i32)> {
        let program = cx.program;
        let [start, end] = [range.start, range.end.unwrap_or(range.start)]
            .map(|name| self.phase(cx, name, &|| self.trail(program)));
        let (start, end) = (start?, end?.value);
        if let Some(last) = range.end.filter(|_| end < start.value) {
            let error = Diagnostic::new(
                Code::Phase,
                range.start.span.to(last.span),
                "this range of phases runs backwards",
            );
            cx.out.push(error.trail(self.trail(program)));
        }
        Some((start, end))
    }
}

fn qualified(program: &Program, cluster: Option<Ident>, name: Ident) -> String {
    cluster.map_or(String::new(), |cluster| format!("{}.", program.text(cluster))) + program.text(name)
}

pub(super) fn build(cx: &mut Context, id: CpuId) -> Result<(Machine, Scopes), Exhausted> {
    let program = cx.program;
    let cpu = &program.cpus[id];
    let pipelines = || cpu.pipelines.iter().chain(&program.pipelines);
    cx.spend(200 + 2 * pipelines().map(|pipeline| pipeline.phases.len()).sum::<usize>(), cpu.name.span)?;
    let mut phases = OrderedMap::default();
    for pipeline in pipelines() {
        for phase in &pipeline.phases {
            phases.entry(phase.name.name).or_insert(NamedPhase {
                value: phase.value,
                protection: pipeline.protection,
                span: phase.name.span,
            });
        }
    }
    let value = |name: Name| phases.get(&name).map(|phase| phase.value);
    let own = cpu.pipelines.iter().flat_map(|pipeline| &pipeline.phases);
    let own_value = |name: Name| own.clone().find(|phase| phase.name.name == name).map(|phase| phase.value);
    let marked = pipelines().flat_map(|pipeline| &pipeline.phases).find(|phase| phase.first_execute);
    let lowest = i32::from(phases.values().all(|phase| phase.value != 0));
    let mut machine = Machine {
        cpu: id,
        first_execute: marked.and_then(|phase| value(phase.name.name)).or(value(Name::E1)).unwrap_or(lowest),
        load_latency: own_value(Name::LOAD_PHASE).unwrap_or(4),
        high_latency: own_value(Name::HIGH_PHASE).unwrap_or(10),
        phases,
        issue_width: 1,
        reorder_buffer: cpu.reorder_buffer.first().map_or(0, |size| size.0),
        itineraries: Settings(program, &cpu.settings).is_on(None, "Itineraries"),
        slots: IdVec::default(),
        units: IdVec::default(),
        resources: IdVec::default(),
        kinds: IdVec::default(),
        kind_by_name: Map::default(),
        forwards: OrderedMap::default(),
        overwritten_forwards: Map::default(),
        repeated_units: Set::default(),
        repeated_slots: Set::default(),
    };
    add_units(cx, &mut machine, cpu)?;
    machine.repeated_units = repeated(machine.units.iter().map(|unit| unit.name.name));
    machine.repeated_slots = repeated(machine.slots.iter().map(|slot| slot.name.name));
    add_kinds(cx, &mut machine, cpu)?;
    forward::fill(cx, &mut machine, cpu)?;
    let scopes = super::resources::declare_cpu(cx, &mut machine, cpu)?;
    Ok((machine, scopes))
}

fn repeated(names: impl Iterator<Item = Name>) -> Set<Name> {
    let mut seen = Set::default();
    names.filter(|&name| !seen.insert(name)).collect()
}

fn add_slots(
    cx: &mut Context,
    machine: &mut Machine,
    cluster: Option<Ident>,
    syntax: &ast::Cluster,
) -> Arc<[SlotId]> {
    let add = |&(name, range): &(Ident, Option<PhaseRange>)| {
        let phase =
            range.and_then(|range| machine.phase_range(cx, range)).map_or(0, |(start, _)| start.value);
        machine.slots.push(Slot { name, cluster, phase })
    };
    syntax.slots.iter().map(add).collect()
}

fn add_units(cx: &mut Context, machine: &mut Machine, cpu: &ast::Cpu) -> Result<(), Exhausted> {
    let program = cx.program;
    let shared = add_slots(cx, machine, None, &cpu.own);
    let (mut width, mut shared_counts) = (0, cpu.clusters.is_empty());
    for (cluster, syntax) in
        cpu.clusters.iter().map(|(name, syntax)| (Some(*name), syntax)).chain([(None, &cpu.own)])
    {
        let own = if cluster.is_some() { add_slots(cx, machine, cluster, syntax) } else { Arc::default() };
        let usable = if own.is_empty() { &shared } else { &own };
        shared_counts |= own.is_empty() && (cluster.is_some() || !syntax.units.is_empty());
        width += if usable.is_empty() { syntax.units.len() } else { own.len() };
        for unit in &syntax.units {
            let mut templates = OrderedMap::default();
            for &(kind, buffer) in &unit.kinds {
                let size = if let Buffer::Size(size) = buffer { Some(size) } else { None };
                let closure = program
                    .templates
                    .find(kind.name)
                    .map(|template| program.template_bases.closure(template));
                closure
                    .into_iter()
                    .flatten()
                    .for_each(|template| _ = templates.entry(template).or_insert(size));
            }
            cx.spend(
                2 + templates.len()
                    + usable.len()
                    + unit.pin.as_ref().map_or(0, |pin| pin.names.len() * machine.slots.len() / 16),
                unit.name.span,
            )?;
            let visible = || own.iter().chain(shared.iter()).copied();
            let mut pinned = |&name: &Ident| {
                let found = visible().find(|&slot| machine.slots[slot].name.name == name.name);
                if found.is_none() {
                    program.report_unknown(
                        name,
                        "issue slot",
                        visible().map(|slot| machine.slots[slot].name.name),
                        cx.out,
                    );
                }
                found
            };
            let slots = unit.pin.as_ref().map_or(usable.clone(), |pin| {
                pin.names
                    .iter()
                    .filter_map(&mut pinned)
                    .collect::<crate::id::OrderedSet<_>>()
                    .into_iter()
                    .collect()
            });
            shared_counts |= unit.pin.is_some() && slots.iter().any(|slot| shared.contains(slot));
            machine.units.push(Unit {
                name: unit.name,
                cluster,
                templates: templates.into_iter().collect(),
                reserved: unit.kinds[0].1 != Buffer::Unreserved,
                slots,
                needs_all_slots: unit.pin.as_ref().is_some_and(|pin| pin.all),
            });
        }
    }
    machine.issue_width = (width + if shared_counts { shared.len() } else { 0 }).max(1) as u32;
    Ok(())
}

fn add_kinds(cx: &mut Context, machine: &mut Machine, cpu: &ast::Cpu) -> Result<(), Exhausted> {
    let program = cx.program;
    let Machine { units, kinds, kind_by_name, .. } = machine;
    let template_name = |template: TemplateId| program.templates[template].syntax.header.name;
    for (id, unit) in units.entries() {
        for &(template, buffer) in &unit.templates {
            let name = template_name(template);
            let blank = || UnitKind {
                name,
                instances: Vec::new(),
                buffer,
                members: Vec::new(),
                complete: true,
                parent: None,
            };
            let kind = *kind_by_name.entry(name.name).or_insert_with(|| kinds.push(blank()));
            kinds[kind].instances.push(id);
        }
    }
    let settings = Settings(program, &cpu.settings);
    for (id, group) in program.groups.entries() {
        let templates = &program.group_templates[id];
        let members: Vec<KindId> = templates
            .iter()
            .filter_map(|&template| kind_by_name.get(&template_name(template).name).copied())
            .collect();
        let mut instances: Vec<UnitId> =
            members.iter().flat_map(|&member| kinds[member].instances.iter().copied()).collect();
        cx.spend((templates.len() + instances.len()) / 8, group.name.span)?;
        instances.sort_unstable();
        instances.dedup();
        let kind = match members[..] {
            [] => continue,
            [only] if templates.len() == 1 && !settings.is_on(Some(group.name.name), "ProcResGroup") => only,
            _ => {
                let complete = members.len() == templates.len();
                kinds.push(UnitKind {
                    name: group.name,
                    instances,
                    buffer: group.buffer,
                    members,
                    complete,
                    parent: None,
                })
            }
        };
        kind_by_name.entry(group.name.name).or_insert(kind);
    }
    for setting in cpu.settings.iter().filter(|setting| program.text(setting.key) == "Super") {
        let (Some(child), SettingValue::Text(parent)) = (setting.owner, &setting.value) else { continue };
        let fault = match [child, *parent].map(|name| kind_by_name.get(&name.name).copied()) {
            [Some(child), Some(parent)] => {
                let mut chain = std::iter::successors(Some(parent), |&kind| kinds[kind].parent).enumerate();
                if !chain.any(|(depth, kind)| kind == child || depth == crate::limits::NESTING) {
                    kinds[child].parent = Some(parent);
                    continue;
                }
                "this makes a unit its own `Super`"
            }
            _ => "`Super` needs two kinds of unit that this CPU has",
        };
        cx.out.push(Diagnostic::new(Code::Setting, setting.span, fault));
    }
    Ok(())
}
