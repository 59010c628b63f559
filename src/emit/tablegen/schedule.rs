//! One CPU's writes, reads, variants and `InstRW`s. Each kind is sorted by name, and each subunit has
//! its own `InstRW`s, so that an edit to one subunit leaves the lines of the others alone.

use super::classes::Aliases;
use super::demands::{Demands, Usage};
use super::reads::{self, Advance, Producers};
use super::resources::Resources;
use super::text::{WIDTH, joined, line, record, reference};
use super::timing::{self, Events, Lowering};
use super::{Export, Table, cases, labels, late_claims, operands::Layout, out_of_order, predicates};
use crate::id::{IdVec, Map, OrderedMap, OrderedSet, Set};
use crate::model::{Behavior, Cpu, InstructionId, ListedClass, Role, SchedClassId};
use crate::source::{Name, Span};
use std::collections::{BTreeMap, BTreeSet};

/// The subunit that first needed a record, where messages about the record point.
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

/// What one `InstRW` says.
#[derive(PartialEq, Eq, Hash)]
struct List<'a> {
    subunit: &'a str,
    arms: Vec<Arm>,
}

pub struct Schedule<'a> {
    cpu: &'a Cpu,
    /// Only the first write of a list has a usage.
    writes: OrderedMap<(Events, Usage), Origin<'a>>,
    /// The first is no advance.
    advances: OrderedMap<Advance, Origin<'a>>,
    lists: OrderedMap<List<'a>, Vec<InstructionId>>,
    /// The target's classes that the CPU times, each with one write or one read in each arm.
    classes: Vec<(ListedClass, Vec<Arm>)>,
    /// Instructions that it does not support, although their classes would.
    refused: Vec<InstructionId>,
}

impl<'a> Schedule<'a> {
    pub fn new(export: &mut Export<'a>, cpu: &'a Cpu, layouts: &IdVec<SchedClassId, Layout>) -> Self {
        let (model, classes) = (export.input.model, &export.input.model.classes);
        let nameless = Origin { name: "Default", span: cpu.machine.name.span };
        let (lowering, demands) = (Lowering::new(cpu), Demands::new(cpu));
        let (mut writes, mut reads, mut rows) = (OrderedMap::default(), OrderedMap::default(), Vec::new());
        let aliases = Aliases::new(export, cpu);
        let of_classes =
            aliases.timings.iter().map(|it| (it.behavior.class, vec![&it.behavior], Some(it.class)));
        let of_instructions =
            layouts.ids().map(|class| (class, cpu.behaviors_of(class).collect::<Vec<&Behavior>>(), None));
        for (class, behaviors, alias) in of_classes.chain(of_instructions) {
            let layout = &layouts[class];
            let Some(first) = behaviors.first() else { continue };
            let origin =
                first.subunit.map_or(nameless, |name| Origin { name: model.text(name), span: name.span });
            let mut arms = Vec::new();
            for case in cases::list(export, &behaviors) {
                let mut usage = demands.usage(export, &case, origin.span);
                let member = model.instructions[classes[class].members[0]].name.name;
                let stated = model.cpu_settings(cpu.machine.cpu).number(Some(member), "UnknownLatency");
                let stated = stated.filter(|_| alias.is_none());
                usage.unknown_latency = stated.filter(|latency| (i16::MIN.into()..0).contains(latency));
                let [mut written, mut read] =
                    [Role::PRODUCER, Role::CONSUMER].map(|role| lowering.slots(export, layout, &case, role));
                if let Some(alias) = alias {
                    written.truncate(alias.writes.into());
                    read.resize((!alias.writes).into(), Events::new());
                }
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
            rows.push((class, origin, arms, alias));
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

        let verbatim = cpu.machine.has_verbatim_reads;
        let mut lists: OrderedMap<List, Vec<InstructionId>> = OrderedMap::default();
        let mut timed = Vec::new();
        for (class, origin, mut arms, alias) in rows {
            let mut is_as_listed = alias.is_none() && aliases.give_timing(model, cpu, class);
            for arm in &mut arms {
                arm.reads.iter_mut().for_each(|read| *read = advance_of[*read]);
                if alias.is_some() {
                    continue;
                }
                let usages = arm.writes.iter().filter_map(|&write| writes.get_index(write)).map(|it| &it.0.1);
                let first = i64::from(cpu.machine.first_execute);
                // LLVM adds up the late claims of several writes otherwise, and llvm-mca may need reads of its own.
                is_as_listed &= usages.clone().all(|usage| usage.unknown_latency.is_none())
                    && (arm.writes.len() == 1
                        || usages.flat_map(|it| &it.demands).all(|it| it.start == first))
                    && (verbatim
                        || arm.reads.iter().all(|&read| read == 0)
                        || layouts[class].mca_slots().into_iter().eq(0..layouts[class].slots(false).len()));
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
            match alias {
                Some(alias) => timed.push((alias, arms)),
                None if is_as_listed => {}
                None => lists
                    .entry(List { subunit: origin.name, arms })
                    .or_default()
                    .extend(&classes[class].members),
            }
        }
        lists.values_mut().for_each(|members| members.sort_unstable());
        lists.sort_by(|a, of_a, b, of_b| (a.subunit, of_a).cmp(&(b.subunit, of_b)));
        timed.sort_by_key(|(class, _)| (!class.writes, &model.names[class.name]));
        let refused = model
            .instructions
            .ids()
            .filter(|&id| aliases.would_support(model, cpu, model.class_of(id)))
            .collect();
        Schedule { cpu, writes, advances, lists, classes: timed, refused }
    }

    pub fn times_classes(&self) -> bool {
        !self.classes.is_empty()
    }

    fn arms(&self) -> impl Iterator<Item = &Arm> {
        self.lists.keys().flat_map(|list| &list.arms).chain(self.classes.iter().flat_map(|it| &it.1))
    }

    /// Counts its rows in LLVM's tables, where equal lists are stored once.
    fn count_rows(&self, export: &mut Export, resources: &Resources) {
        let span = export.input.model.cpus[self.cpu.machine.cpu].machine.name.span;
        let reads: OrderedSet<_> = self.arms().map(|arm| &arm.reads).collect();
        let advances = reads.into_iter().flatten().filter_map(|&read| self.advances.get_index(read));
        export.add_rows(span, Table::ReadAdvances, advances.map(|it| it.0.entries()).sum());

        // A write keeps its number only if a read names it.
        let named: Set<usize> = self.advances.keys().flat_map(|it| &it.writes).map(|it| it.0).collect();
        let latencies: Vec<_> =
            self.writes.keys().map(|write| timing::latency(&self.cpu.machine, &write.0)).collect();
        let row = |write: &usize| (latencies[*write], named.get(write));
        let lists: OrderedSet<Vec<_>> = self.arms().map(|arm| arm.writes.iter().map(row).collect()).collect();
        export.add_rows(span, Table::Latencies, lists.iter().map(Vec::len).sum());

        let uses: OrderedSet<_> = self.writes.keys().map(|write| &write.1.demands).collect();
        export.add_rows(span, Table::ResourceUses, uses.into_iter().map(|it| resources.rows(it)).sum());
        export.add_rows(span, Table::Writes, self.writes.len());
        // TableGen makes a class of each list, and one more of each arm of a variant.
        let variants = self.lists.keys().map(|list| list.arms.len()).filter(|&arms| arms > 1).sum();
        export.add_rows(span, Table::VariantClasses, variants);
    }

    /// The records, and whether any claim starts late.
    pub fn text(&self, export: &mut Export, stem: &str) -> (String, bool) {
        let demands: Vec<_> = self.writes.keys().flat_map(|write| &write.1.demands).collect();
        let resources = Resources::new(export, stem, &self.cpu.machine, &demands);
        self.count_rows(export, &resources);
        let mut sections: [String; 5] = Default::default();
        resources.write(export.input.model, &mut sections[0]);
        let usable = Some(&resources).filter(|_| !self.writes.is_empty());
        sections[0] += &out_of_order::queues(export, &self.cpu.machine, stem, usable);
        let writes = self.write_writes(export, stem, &resources, &mut sections[1]);
        let reads = self.write_reads(export, stem, &writes, &mut sections[2]);
        self.write_classes(export, stem, [&writes, &reads], &mut sections[3]);
        self.write_lists(export, stem, [&writes, &reads], &mut sections[4]);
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
        let machine = &self.cpu.machine;
        let unknown = machine.phases.get(&Name::UNKNOWN_PHASE);
        let unknown = unknown.map(|phase| machine.latency_of(phase.value.into()));
        let own_start = format!("{stem}_");
        let mut names = Vec::new();
        let mut records = BTreeMap::new();
        for (index, ((events, usage), origin)) in self.writes.iter().enumerate() {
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
            let mut labelled = Vec::new();
            for own in &uses {
                labelled.push(late_claims::Use {
                    name: own.name.strip_prefix(&own_start).unwrap_or(own.name),
                    ..*own
                });
            }
            let label = labels::write(latency, &self.tags(export, [index]), &labelled, usage);
            let name = export.names.fresh(&format!("{stem}_{label}"));
            record(
                records.entry(name.clone()).or_insert_with(String::new),
                2,
                &format!("{name} : SchedWriteRes<[{}]>", joined(uses.iter().map(|it| it.name))),
                &fields,
            );
            names.push(name);
        }
        text.extend(records.into_values());
        names
    }

    /// The tags that some writes have between them.
    fn tags<'e>(&self, export: &Export<'e>, writes: impl IntoIterator<Item = usize>) -> BTreeSet<&'e str> {
        let model = export.input.model;
        let writes = writes.into_iter().filter_map(|index| self.writes.get_index(index));
        let events = writes.flat_map(|((events, _), _)| events);
        events.flat_map(|event| &event.tags).map(|&(tag, _)| &model.names[tag]).collect()
    }

    fn write_reads(
        &self,
        export: &mut Export,
        stem: &str,
        writes: &[String],
        text: &mut String,
    ) -> Vec<String> {
        let mut names = vec!["ReadDefault".to_owned()];
        let mut records = BTreeMap::new();
        // An instruction that its classes time leaves its own writes unused, and TableGen refuses a read of those.
        let used: Set<usize> = self.arms().flat_map(|arm| &arm.writes).copied().collect();
        for advance in self.advances.keys().skip(1) {
            let mut producers = advance.writes.clone();
            producers.retain(|(write, _)| used.contains(write));
            if producers.is_empty() && !advance.writes.is_empty() {
                names.push("ReadDefault".to_owned());
                continue;
            }
            producers.sort_by_key(|&(write, _)| &writes[write]);
            let tags = self.tags(export, producers.iter().map(|it| it.0));
            let label = labels::read(advance.cycles, Some(&tags).filter(|_| !producers.is_empty()));
            let name = export.names.fresh(&format!("{stem}_{label}"));
            let mut arguments = advance.cycles.to_string();
            if !producers.is_empty() {
                arguments += &format!(", [{}]", joined(producers.iter().map(|it| &writes[it.0])));
            }
            if producers.iter().any(|it| it.1 != 0) {
                arguments += &format!(", [{}]", joined(producers.iter().map(|it| it.1)));
            }
            let own = records.entry(name.clone()).or_insert_with(String::new);
            record(own, 2, &format!("{name} : SchedReadAdvance<{arguments}>"), &[]);
            names.push(name);
        }
        text.extend(records.into_values());
        names
    }

    /// An instruction that the target gains later gets its timing from these.
    fn write_classes(&self, export: &mut Export, stem: &str, names: [&[String]; 2], text: &mut String) {
        let model = export.input.model;
        let mut timed = Set::default();
        let mut variants = Map::default();
        for (class, arms) in &self.classes {
            let name = &model.names[class.name];
            let (side, names) = if class.writes { ("Write", names[0]) } else { ("Read", names[1]) };
            let own = side_of(
                export,
                arms,
                (side, names),
                &format!("{stem}_{side}Variant_{name}"),
                &mut variants,
                text,
            );
            if own != "ReadDefault" {
                line(
                    text,
                    2,
                    &format!("def : SchedAlias<{}, {own}>;", reference(&format!("Sched{side}"), name)),
                );
                timed.insert(class.name);
            }
        }
        if self.times_classes() {
            super::overlay::stubs(export, &timed, text);
        }
    }

    fn write_lists(&self, export: &mut Export, stem: &str, names: [&[String]; 2], text: &mut String) {
        let mut variants = Map::default();
        let mut last_subunit = None;
        for (List { subunit, arms }, members) in &self.lists {
            if last_subunit.replace(subunit) != Some(subunit) {
                *text += &format!("  // {subunit}\n");
                variants.clear();
            }
            let mut items = Vec::new();
            for (side, names) in ["Write", "Read"].into_iter().zip(names) {
                let wish = format!("{stem}_{side}Variant_{subunit}");
                items.push(side_of(export, arms, (side, names), &wish, &mut variants, text));
            }
            let items = joined(items.iter().filter(|item| !item.is_empty()));
            let members = joined(members.iter().map(|&member| export.records.instruction(member)));
            let timing = format!("def : InstRW<[{items}],");
            let members = format!("(instrs {members})>;");
            if timing.len() + members.len() + 3 <= WIDTH {
                line(text, 2, &format!("{timing} {members}"));
            } else {
                // On lines of their own, the members stay put when the timing changes.
                line(text, 2, &timing);
                line(text, 4, &members);
            }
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
        } else if !self.refused.is_empty() {
            let refused = joined(self.refused.iter().map(|&id| export.records.instruction(id)));
            *text += "  // These are not supported, whatever their classes say.\n";
            line(text, 2, &format!("def : InstRW<[], (instrs {refused})>;"));
        }
    }
}

/// The writes, or the reads, of `arms`. If the arms differ, that is a variant, which is defined unless it is known.
fn side_of(
    export: &mut Export,
    arms: &[Arm],
    (side, names): (&str, &[String]),
    wish: &str,
    variants: &mut Map<String, String>,
    text: &mut String,
) -> String {
    let list = |arm: &Arm| {
        let indices = if side == "Write" { &arm.writes } else { &arm.reads };
        joined(indices.iter().map(|&index| &names[index]))
    };
    if arms.iter().all(|arm| list(arm) == list(&arms[0])) {
        return list(&arms[0]);
    }
    let choice = |arm| match list(arm) {
        list if list.is_empty() => format!("SchedVar<{}, [ReadDefault]>", arm.predicate),
        list => format!("SchedVar<{}, [{list}]>", arm.predicate),
    };
    let class = format!("Sched{side}Variant<[{}]>", joined(arms.iter().map(choice)));
    let name = variants.entry(class).or_insert_with_key(|class| {
        let name = export.names.fresh(wish);
        record(text, 2, &format!("{name} : {class}"), &["Variadic = true".to_owned()]);
        name
    });
    name.clone()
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
