//! One CPU's writes, reads, variants and `InstRW`s.

use super::demands::{Demands, Usage};
use super::reads::{self, Advance, Producers};
use super::resources::Resources;
use super::text::{joined, line, record};
use super::timing::{self, Events, Lowering};
use super::{Export, Table, cases, late_claims, operands::Layout, out_of_order, predicates};
use crate::id::{IdVec, Map, OrderedMap, OrderedSet, Set};
use crate::model::{Behavior, Cpu, InstructionId, Role, SchedClassId};
use crate::source::{Name, Span};

/// The subunit that first needed a record: it gives the record its name and comment.
#[derive(Clone, Copy)]
struct Origin<'a> {
    name: &'a str,
    span: Span,
}

/// One case, with indices of writes and reads.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Arm {
    predicate: String,
    writes: Vec<usize>,
    reads: Vec<usize>,
}

pub struct Schedule<'a> {
    cpu: &'a Cpu,
    /// Only the first write of a list has a usage.
    writes: OrderedMap<(Events, Usage), Origin<'a>>,
    /// The first is no advance.
    advances: OrderedMap<Advance, Origin<'a>>,
    lists: OrderedMap<Vec<Arm>, (Origin<'a>, Vec<InstructionId>)>,
}

impl<'a> Schedule<'a> {
    pub fn new(export: &mut Export<'a>, cpu: &'a Cpu, layouts: &IdVec<SchedClassId, Layout>) -> Self {
        let (model, classes) = (export.input.model, &export.input.model.classes);
        let nameless = Origin { name: "Default", span: cpu.machine.name.span };
        let (lowering, demands) = (Lowering::new(cpu), Demands::new(cpu));
        let (mut writes, mut reads, mut rows) = (OrderedMap::default(), OrderedMap::default(), Vec::new());
        for (class, layout) in layouts.entries() {
            let behaviors: Vec<&Behavior> = cpu.behaviors_of(class).collect();
            let Some(first) = behaviors.first() else { continue };
            let origin =
                first.subunit.map_or(nameless, |name| Origin { name: model.text(name), span: name.span });
            let mut arms = Vec::new();
            for case in cases::list(export, &behaviors) {
                let mut usage = demands.usage(export, &case, origin.span);
                let member = model.instructions[classes[class].members[0]].name.name;
                let stated = model.cpu_settings(cpu.machine.cpu).number(Some(member), "UnknownLatency");
                usage.unknown_latency = stated.filter(|latency| (i16::MIN.into()..0).contains(latency));
                let [written, read] =
                    [Role::PRODUCER, Role::CONSUMER].map(|role| lowering.slots(export, layout, &case, role));
                if written.iter().chain(&read).any(|slot| slot.iter().any(|it| it.phase != slot[0].phase)) {
                    let cause = "the behaviors of one instruction differ in their timing";
                    export.approximate(origin.span, cause, "the latest def and the earliest use");
                }
                let holding: Vec<_> = case.holding().collect();
                let predicate = match holding.last() {
                    Some(last) => {
                        let head = predicates::predicate(export, layout, &holding);
                        export.shared(model.text(last.name), head, Vec::new())
                    }
                    None => "NoSchedPred".to_owned(),
                };
                let write = |events| intern(&mut writes, (events, std::mem::take(&mut usage)), origin);
                arms.push(Arm {
                    predicate,
                    writes: written.into_iter().map(write).collect(),
                    reads: read.into_iter().map(|events| intern(&mut reads, events, origin)).collect(),
                });
            }
            rows.push((class, origin, arms));
        }

        let mut producers = Producers::default();
        for (index, (events, _)) in writes.keys().enumerate().filter(|(_, write)| !write.0.is_empty()) {
            producers.entry(events).or_default().push(index);
        }
        let mut advances = OrderedMap::from_iter([(Advance::default(), nameless)]);
        let advance = |(read, &origin): (&Events, &Origin<'a>)| {
            intern(&mut advances, reads::advance(export, &cpu.machine, &producers, read, origin.span), origin)
        };
        let advance_of: Vec<usize> = reads.iter().map(advance).collect();

        let verbatim = model.cpu_settings(cpu.machine.cpu).is_on(None, "VerbatimReads");
        let mut lists = OrderedMap::default();
        for (class, origin, mut arms) in rows {
            for arm in &mut arms {
                arm.reads.iter_mut().for_each(|read| *read = advance_of[*read]);
                if !verbatim && !reads::fill_for_mca(&mut arm.reads, &layouts[class].mca_slots()) {
                    let cause =
                        "llc and llvm-mca number these reads differently, since an immediate comes first";
                    export.approximate(origin.span, cause, "llc's numbering");
                }
                arm.reads.truncate(arm.reads.iter().rposition(|&read| read != 0).map_or(0, |last| last + 1));
            }
            if arms.iter().all(|arm| (&arm.writes, &arm.reads) == (&arms[0].writes, &arms[0].reads)) {
                arms.drain(..arms.len() - 1);
            }
            lists.entry(arms).or_insert((origin, Vec::new())).1.extend(&classes[class].members);
        }
        Schedule { cpu, writes, advances, lists }
    }

    /// Counts its rows in LLVM's tables, where equal lists are stored once.
    fn count_rows(&self, export: &mut Export, resources: &Resources) {
        let span = export.input.model.cpus[self.cpu.machine.cpu].machine.name.span;
        let arms = || self.lists.keys().flatten();
        let reads: OrderedSet<_> = arms().map(|arm| &arm.reads).collect();
        let advances = reads.into_iter().flatten().filter_map(|&read| self.advances.get_index(read));
        export.add_rows(span, Table::ReadAdvances, advances.map(|it| it.0.entries()).sum());

        // A write keeps its number only if a read names it.
        let named: Set<usize> = self.advances.keys().flat_map(|it| &it.writes).map(|it| it.0).collect();
        let latencies: Vec<_> =
            self.writes.keys().map(|write| timing::latency(&self.cpu.machine, &write.0)).collect();
        let row = |write: &usize| (latencies[*write], named.get(write));
        let lists: OrderedSet<Vec<_>> = arms().map(|arm| arm.writes.iter().map(row).collect()).collect();
        export.add_rows(span, Table::Latencies, lists.iter().map(Vec::len).sum());

        let uses: OrderedSet<_> = self.writes.keys().map(|write| &write.1.demands).collect();
        export.add_rows(span, Table::ResourceUses, uses.into_iter().map(|it| resources.rows(it)).sum());
        export.add_rows(span, Table::Writes, self.writes.len());
        // TableGen makes a class of each list, and one more of each arm of a variant.
        let variants = self.lists.keys().filter(|arms| arms.len() > 1).map(Vec::len).sum::<usize>();
        export.add_rows(span, Table::VariantClasses, variants);
    }

    /// The records, and whether any claim starts late.
    pub fn text(&self, export: &mut Export, stem: &str) -> (String, bool) {
        let demands: Vec<_> = self.writes.keys().flat_map(|write| &write.1.demands).collect();
        let resources = Resources::new(export, stem, &self.cpu.machine, &demands);
        self.count_rows(export, &resources);
        let mut sections: [String; 4] = Default::default();
        resources.write(export.input.model, &mut sections[0]);
        let usable = Some(&resources).filter(|_| !self.writes.is_empty());
        sections[0] += &out_of_order::queues(export, &self.cpu.machine, stem, usable);
        let writes = self.write_writes(export, stem, &resources, &mut sections[1]);
        let reads = self.write_reads(export, stem, &writes, &mut sections[2]);
        self.write_lists(export, stem, [&writes, &reads], &mut sections[3]);
        let late =
            demands.iter().flat_map(|demand| resources.uses(demand)).any(|(_, acquire, _)| acquire > 0);
        (sections.into_iter().filter(|section| !section.is_empty()).collect::<Vec<_>>().join("\n"), late)
    }

    fn write_writes(
        &self,
        export: &mut Export,
        stem: &str,
        resources: &Resources,
        text: &mut String,
    ) -> Vec<String> {
        let (model, machine) = (export.input.model, &self.cpu.machine);
        let unknown = machine.phases.get(&Name::UNKNOWN_PHASE);
        let unknown = unknown.map(|phase| machine.latency_of(phase.value.into()));
        let mut names = Vec::new();
        for ((events, usage), origin) in &self.writes {
            let tag = events.iter().flat_map(|event| &event.tags).next().map(|tag| &model.names[tag.0]);
            let name = export.names.fresh(&format!("{stem}_Write_{}", tag.unwrap_or(origin.name)));
            let uses = late_claims::list(export, resources, &usage.demands, origin.span);
            if uses.iter().any(|it| it.release > u16::MAX.into()) {
                export.overflow(origin.span, "the last cycle of a claim of this subunit", u16::MAX.into());
            }
            // LLVM reads -1 as 1000, which would understate a later phase.
            let latency = timing::latency(machine, events).max(0);
            let latency = if Some(latency) == unknown && latency <= 1000 {
                usage.unknown_latency.unwrap_or(-1)
            } else {
                latency
            };
            if latency > i16::MAX.into() {
                export.overflow(origin.span, "a latency of this subunit", i16::MAX.into());
            }
            let mut fields = vec![format!("Latency = {latency}")];
            if usage.micro_ops != 1 {
                fields.push(format!("NumMicroOps = {}", usage.micro_ops));
            }
            if uses.iter().any(|it| it.acquire != 0) {
                fields.push(format!("AcquireAtCycles = [{}]", joined(uses.iter().map(|it| it.acquire))));
            }
            if uses.iter().any(|it| (it.acquire, it.release) != (0, 1)) {
                fields.push(format!("ReleaseAtCycles = [{}]", joined(uses.iter().map(|it| it.release))));
            }
            fields.extend(usage.flags.iter().map(|flag| format!("{flag} = true")));
            *text += &format!("  // {}\n", export.place(origin.span));
            record(
                text,
                2,
                &format!("{name} : SchedWriteRes<[{}]>", joined(uses.iter().map(|it| it.name))),
                &fields,
            );
            names.push(name);
        }
        names
    }

    fn write_reads(
        &self,
        export: &mut Export,
        stem: &str,
        writes: &[String],
        text: &mut String,
    ) -> Vec<String> {
        let mut names = vec!["ReadDefault".to_owned()];
        for (advance, origin) in self.advances.iter().skip(1) {
            let name = export.names.fresh(&format!("{stem}_Read_{}", origin.name));
            let mut arguments = advance.cycles.to_string();
            if !advance.writes.is_empty() {
                arguments += &format!(", [{}]", joined(advance.writes.iter().map(|it| &writes[it.0])));
            }
            if advance.writes.iter().any(|it| it.1 != 0) {
                arguments += &format!(", [{}]", joined(advance.writes.iter().map(|it| it.1)));
            }
            *text += &format!("  // {}\n", export.place(origin.span));
            record(text, 2, &format!("{name} : SchedReadAdvance<{arguments}>"), &[]);
            names.push(name);
        }
        names
    }

    fn write_lists(&self, export: &mut Export, stem: &str, names: [&[String]; 2], text: &mut String) {
        let mut variants = Map::default();
        for (arms, (origin, members)) in &self.lists {
            let mut items = Vec::new();
            for (side, names) in ["Write", "Read"].into_iter().zip(names) {
                let list = |arm: &Arm| {
                    let indices = if side == "Write" { &arm.writes } else { &arm.reads };
                    joined(indices.iter().map(|&index| &names[index]))
                };
                if arms.iter().all(|arm| list(arm) == list(&arms[0])) {
                    items.push(list(&arms[0]));
                    continue;
                }
                let choice = |arm| match list(arm) {
                    list if list.is_empty() => format!("SchedVar<{}, [ReadDefault]>", arm.predicate),
                    list => format!("SchedVar<{}, [{list}]>", arm.predicate),
                };
                let class = format!("Sched{side}Variant<[{}]>", joined(arms.iter().map(choice)));
                let name = variants.entry(class).or_insert_with_key(|class| {
                    let name = export.names.fresh(&format!("{stem}_{side}Variant_{}", origin.name));
                    record(text, 2, &format!("{name} : {class}"), &["Variadic = true".to_owned()]);
                    name
                });
                items.push(name.clone());
            }
            let items = joined(items.iter().filter(|item| !item.is_empty()));
            let mut members = members.clone();
            members.sort_unstable();
            let members = joined(members.into_iter().map(|member| export.records.instruction(member)));
            line(text, 2, &format!("def : InstRW<[{items}], (instrs {members})>;"));
        }
        if super::overlay::is_complete(export, self.cpu.machine.cpu) {
            let model = export.input.model;
            let all = export.input.model.instructions.ids();
            let rest = all.filter(|&id| self.cpu.row(model.class_of(id)).is_empty());
            let rest = joined(rest.map(|id| export.records.instruction(id)));
            if !rest.is_empty() {
                *text += "  // A complete model must list the instructions that it does not support.\n";
                line(text, 2, &format!("def : InstRW<[], (instrs {rest})>;"));
            }
        }
    }
}

fn intern<'a, K: std::hash::Hash + Eq>(
    table: &mut OrderedMap<K, Origin<'a>>,
    key: K,
    origin: Origin<'a>,
) -> usize {
    let entry = table.entry(key);
    let index = entry.index();
    entry.or_insert(origin);
    index
}
