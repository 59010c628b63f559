//! Builds one CPU's hardware: phases, slots, unit instances and the kinds of unit that `fus` can name.

use super::context::{Context, Exhausted};
use crate::diagnostic::{Code, Diagnostic};
use crate::id::{IdVec, Map, OrderedMap, Set};
use crate::model::{
    CpuId, KindId, Machine, NamedPhase, Settings, Slot, SlotId, TemplateId, Unit, UnitId, UnitKind,
    UnitTemplate,
};
use crate::syntax::Name;
use crate::syntax::ast::{self, Buffer, Ident, PhaseRange, SettingValue};
use std::sync::Arc;

pub(super) fn build(cx: &mut Context, id: CpuId) -> Result<Machine, Exhausted> {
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
    let is_on = |key| Settings { names: &program.names, all: &cpu.settings }.is_on(None, key);
    let (itineraries, has_verbatim_reads) = (is_on("Itineraries"), is_on("VerbatimReads"));
    let mut machine = Machine {
        cpu: id,
        name: cpu.name,
        processors: if cpu.processors.is_empty() { vec![cpu.name] } else { cpu.processors.clone() },
        base_processor: cpu.base_processor,
        settings: cpu.settings.clone(),
        first_execute: marked.and_then(|phase| value(phase.name.name)).or(value(Name::E1)).unwrap_or(lowest),
        load_latency: own_value(Name::LOAD_PHASE).unwrap_or(4),
        high_latency: own_value(Name::HIGH_PHASE).unwrap_or(10),
        phases,
        issue_width: 1,
        reorder_buffer: cpu.reorder_buffer.first().map_or(0, |size| size.0),
        out_of_order: Default::default(),
        fusions: Vec::new(),
        itineraries,
        has_verbatim_reads,
        is_from_llvm: program.is_from_llvm(id),
        slots: IdVec::default(),
        units: IdVec::default(),
        resources: IdVec::default(),
        kinds: IdVec::default(),
        kind_by_name: Map::default(),
        forwards: OrderedMap::default(),
        pair_distances: Default::default(),
        repeated_units: Set::default(),
        repeated_slots: Set::default(),
    };
    add_units(cx, &mut machine, cpu)?;
    machine.repeated_units = repeated(machine.units.iter().map(|unit| unit.name.name));
    machine.repeated_slots = repeated(machine.slots.iter().map(|slot| slot.name.name));
    add_kinds(cx, &mut machine, cpu)?;
    Ok(machine)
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
                for id in closure.into_iter().flatten() {
                    let name = program.templates[id].syntax.header.name;
                    templates.entry(id).or_insert(UnitTemplate { id, name, buffer: size });
                }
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
                templates: templates.into_values().collect(),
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
    let own = machine.cpu;
    let Machine { units, kinds, kind_by_name, .. } = machine;
    let template_name = |template: TemplateId| program.templates[template].syntax.header.name;
    for (id, unit) in units.entries() {
        for &UnitTemplate { name, buffer, .. } in &unit.templates {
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
    let settings = Settings { names: &program.names, all: &cpu.settings };

    let is_visible = |(id, group): &(_, &ast::UnitGroup)| {
        program.own_groups.is_empty() || program.group_on(own, group.name.name) == Some(*id)
    };
    for (id, group) in program.groups.entries().filter(is_visible) {
        let templates = program.templates_on(own, id);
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
