//! Words a CPU's schedule as statements: writes, reads, the target's classes and `InstRW`s. Each kind follows
//! the description's order, and has its names and comments.

use super::late_claims::{self, Use};
use super::resources::Resources;
use super::schedule::{Arm, List, Schedule};
use super::statements::{Defined, Side, Statement};
use super::text::{joined, reference};
use super::{Export, class_lists, labels, overlay, selection, timing};
use crate::id::{Map, OrderedMap, Set};
use crate::model::{ListedClass, SchedClassId};
use crate::source::{Name, Span};
use std::collections::BTreeSet;

const NO_ADVANCE: &str = "ReadDefault";

pub fn statements(export: &mut Export, schedule: &Schedule, resources: &Resources) -> Vec<Statement> {
    let mut listing = Listing {
        export,
        schedule,
        writes: Vec::new(),
        reads: Vec::new(),
        of_target: Map::default(),
        variants: Map::default(),
        statements: Vec::new(),
    };
    listing.section(|it| it.add_writes(resources));
    listing.section(Listing::add_reads);
    listing.section(Listing::add_classes);
    listing.section(Listing::add_lists);
    listing.statements
}

struct Listing<'l, 'e> {
    export: &'l mut Export<'e>,
    schedule: &'l Schedule<'l>,
    /// The name of each write and read.
    writes: Vec<String>,
    reads: Vec<String>,
    /// The timing of each of the target's classes that needs no record of the CPU's own.
    of_target: Map<Name, Timing>,
    /// Their names, by their definitions.
    variants: Map<String, String>,
    statements: Vec<Statement>,
}

/// What a write or a read holds.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Timing {
    arguments: String,
    /// Its `AcquireAtCycles`, if any claim starts late.
    starts: Option<String>,
    flags: Vec<String>,
}

/// A write or a read of the CPU's own. Those that the description states come first.
struct Record {
    place: Option<Span>,
    statement: Statement,
}

fn order(span: Span) -> (u16, u32, u16) {
    (span.file.0, span.start, span.pass)
}

impl<'l, 'e> Listing<'l, 'e> {
    fn section(&mut self, add: impl FnOnce(&mut Self)) {
        let start = self.statements.len();
        add(self);
        if let Some(first) = self.statements.get_mut(start) {
            first.comments.insert(0, String::new());
        }
    }

    /// The record has the name of its class if it has one, and else the label.
    fn record(&mut self, side: Side, class: Option<Name>, label: &str, text: String) -> Record {
        let model = self.export.input.model;
        let label = class.map_or(label, |class| &model.names[class]);
        let name = self.export.names.fresh(&format!("{}_{label}", self.export.cpu_stem));
        let kept = class.and_then(|class| self.export.kept_class(class));
        let place = class.and_then(|class| self.schedule.authors.stated(class)).map(|it| it.statement);
        Record {
            place,
            statement: Statement { defined: Some(Defined { name, kept, side }), ..Statement::new(text) },
        }
    }

    fn add_records(&mut self, mut records: Vec<Record>) {
        records.sort_by_cached_key(|it| (it.place.is_none(), it.place.map(order), it.name()));
        for Record { place, mut statement } in records {
            statement.comments = place.map_or(Vec::new(), |place| self.export.comments.of(place));
            self.statements.push(statement);
        }
    }

    fn add_writes(&mut self, resources: &Resources) {
        let (schedule, model) = (self.schedule, self.export.input.model);
        let mut records = Vec::new();
        for (index, (write, origin)) in schedule.writes.iter().enumerate() {
            let uses = late_claims::list(self.export, resources, &write.usage.demands, origin.span);
            if uses.iter().any(|it| it.release > u16::MAX.into()) {
                self.export.overflow(
                    origin.span,
                    "the last cycle of a claim of this subunit",
                    u16::MAX.into(),
                );
            }
            let latency = self.latency(index);
            let timing = write_timing(latency, &uses, write.usage.micro_ops, &write.usage.flags);
            if !schedule.used_writes.contains(&index) {
                self.writes.push(String::new());
            } else if let Some(class) = schedule.target_class(Side::Write, index) {
                self.writes.push(reference("SchedWrite", &model.names[class]));
                self.of_target.insert(class, timing);
            } else {
                let labelled: Vec<_> =
                    uses.iter().map(|it| Use { name: self.export.label(it.name), ..*it }).collect();
                let label = labels::write(latency, &self.tags([index]), &labelled, &write.usage);
                let record = self.record(Side::Write, write.class, &label, own_write(&timing));
                self.writes.push(record.name());
                records.push(record);
            }
        }
        self.add_records(records);
    }

    fn latency(&mut self, index: usize) -> i64 {
        let machine = &self.schedule.cpu.machine;
        let (write, origin) = self.schedule.writes.get_index(index).expect("it is the index of a write");
        let unknown = machine.phases.get(&Name::UNKNOWN_PHASE);
        let unknown = unknown.map(|phase| machine.latency_of(phase.value.into()));
        let latency = timing::latency(machine, &write.events).max(0);
        // LLVM reads -1 as 1000, which would understate a later phase.
        if Some(latency) == unknown && latency <= 1000 {
            return write.usage.unknown_latency.unwrap_or(-1);
        }
        if latency > i16::MAX.into() {
            self.export.overflow(origin.span, "a latency of this subunit", i16::MAX.into());
        }
        latency
    }

    /// The tags that some writes have between them.
    fn tags(&self, writes: impl IntoIterator<Item = usize>) -> BTreeSet<&'e str> {
        let model = self.export.input.model;
        let writes = writes.into_iter().filter_map(|index| self.schedule.writes.get_index(index));
        let events = writes.flat_map(|(write, _)| &write.events);
        events.flat_map(|event| &event.tags).map(|&(tag, _)| &model.names[tag]).collect()
    }

    fn add_reads(&mut self) {
        let (schedule, model) = (self.schedule, self.export.input.model);
        let used: Set<usize> = schedule.arms().flat_map(|arm| &arm.reads).copied().collect();
        let mut records = Vec::new();
        for (index, read) in schedule.reads.keys().enumerate() {
            let advance = &read.advance;
            let mut producers = advance.writes.clone();
            // TableGen refuses a read of a write that nothing lists.
            producers.retain(|(write, _)| schedule.used_writes.contains(write));
            if index == 0 || !used.contains(&index) || producers.is_empty() && !advance.writes.is_empty() {
                self.reads.push(NO_ADVANCE.to_owned());
                continue;
            }
            producers.sort_by_key(|&(write, _)| &self.writes[write]);
            let mut arguments = advance.cycles.to_string();
            if !producers.is_empty() {
                let names: Vec<&str> = producers.iter().map(|it| &*self.writes[it.0]).collect();
                let is_target = |write| {
                    schedule
                        .target_class(Side::Write, write)
                        .is_some_and(|class| model.names[class] == self.writes[write])
                };
                // A grid would change their order, which offsets depend on.
                if producers.iter().all(|&(write, offset)| offset == 0 && is_target(write)) {
                    arguments += &format!(", {}", class_lists::list(Side::Write, &names));
                } else {
                    arguments += &format!(", [{}]", joined(names));
                }
            }
            if producers.iter().any(|it| it.1 != 0) {
                arguments += &format!(", [{}]", joined(producers.iter().map(|it| it.1)));
            }
            if let Some(class) = schedule.target_class(Side::Read, index) {
                self.reads.push(reference("SchedRead", &model.names[class]));
                self.of_target.insert(class, Timing { arguments, ..Timing::default() });
                continue;
            }
            let tags = self.tags(producers.iter().map(|it| it.0));
            let label = labels::read(advance.cycles, Some(&tags).filter(|_| !producers.is_empty()));
            let record =
                self.record(Side::Read, read.class, &label, format!("SchedReadAdvance<{arguments}>;"));
            self.reads.push(record.name());
            records.push(record);
        }
        self.add_records(records);
    }

    /// An instruction that the target gains later gets its timing from these.
    fn add_classes(&mut self) {
        #[derive(PartialEq, Eq, Hash)]
        enum Definition {
            Itself(Timing),
            Alias(String),
        }
        let (schedule, model) = (self.schedule, self.export.input.model);
        let place = |class: &ListedClass| schedule.authors.stated(class.name).map(|it| it.statement);
        let mut classes: Vec<_> = schedule.classes.iter().collect();
        classes.sort_by_key(|(class, _)| place(class).map(order));
        let mut timed = Set::default();
        // The passes of a loop count as one statement, so that those with one timing share a line.
        let text_of = |class: &ListedClass| place(class).map(|span| (span.file, span.start));
        for statement in classes.chunk_by(|a, b| text_of(&a.0) == text_of(&b.0)) {
            let start = self.statements.len();
            let mut alike: OrderedMap<(Side, Definition), Vec<&str>> = OrderedMap::default();
            for (class, arms) in statement {
                let name = &model.names[class.name];
                let side = if class.writes { Side::Write } else { Side::Read };
                let definition = match self.of_target.get(&class.name) {
                    Some(timing) => Definition::Itself(timing.clone()),
                    None => Definition::Alias(self.side_of(side, arms, class.name, side)),
                };
                if !matches!(&definition, Definition::Alias(own) if own == NO_ADVANCE) {
                    timed.insert(class.name);
                    alike.entry((side, definition)).or_default().push(name);
                }
            }
            for ((side, definition), names) in alike {
                self.statements.push(Statement::new(match (side, definition) {
                    (Side::Write, Definition::Itself(timing)) => write_res(&names, &timing),
                    (_, Definition::Itself(timing)) => {
                        overlay::for_each(side, &names, "ReadAdvance", &timing.arguments)
                    }
                    (_, Definition::Alias(own)) => overlay::for_each(side, &names, "SchedAlias", &own),
                }));
            }
            if let (Some(first), Some(place)) = (self.statements.get_mut(start), place(&statement[0].0)) {
                first.comments = self.export.comments.of(place);
            }
        }
        if schedule.times_classes() {
            let is_listed = |&class: &SchedClassId| schedule.cpu.behaviors_of(class).any(|it| it.is_listed);
            let lists = model.classes.ids().filter(is_listed).flat_map(|class| &*model.classes[class].listed);
            let in_use = lists.map(|listed| listed.name).collect();
            self.statements.extend(overlay::stubs(self.export, &timed, &in_use));
        }
    }

    fn add_lists(&mut self) {
        let (schedule, model) = (self.schedule, self.export.input.model);
        let mut lists: Vec<_> = schedule.lists.iter().collect();
        lists.sort_by_key(|(list, chosen)| (list.place.is_none(), list.place.map(order), chosen.members[0]));
        let mut last_title = None;
        for (List { place, arms }, chosen) in lists {
            let start = self.statements.len();
            let sides =
                [Side::Write, Side::Read].map(|side| self.side_of(side, arms, chosen.subunit, Side::Write));
            let items = joined(sides.iter().filter(|side| !side.is_empty()));
            let members = selection::dag(self.export, &chosen.members, chosen.patterns);
            self.export.listed.extend(&chosen.members);
            // On lines of their own, the members stay put when the timing changes.
            self.statements.push(Statement::new(format!("def : InstRW<[{items}],\n{members}>;")));

            let mut comments = place.map_or(Vec::new(), |place| self.export.comments.of(place));
            // An override has no name of its own, but that of a class or an instruction.
            let name = &model.names[chosen.subunit];
            let is_borrowed = schedule.authors.stated(chosen.subunit).is_some()
                || model.instruction_named(name).is_some()
                || name == "override";
            let title = match place {
                Some(_) => Some(name).filter(|_| !is_borrowed),
                None => Some("These need more than their classes say."),
            };
            if std::mem::replace(&mut last_title, title) != title {
                comments.extend(title.map(|title| format!("// {title}")));
            }
            self.statements[start].comments = comments;
        }
        if !schedule.unsupported.is_empty() {
            let members = selection::dag(self.export, &schedule.unsupported, &[]);
            self.export.listed.extend(&schedule.unsupported);
            self.statements.push(Statement {
                comments: vec!["// These are not supported.".to_owned()],
                ..Statement::new(format!("def : InstRW<[], {members}>;"))
            });
        }
    }

    /// The writes, or the reads, of `arms`. If the arms differ, that is a variant, which is defined unless it is known.
    /// The variant for `owner_side` has the name of `owner`, if that is a class with an `if`.
    fn side_of(&mut self, side: Side, arms: &[Arm], owner: Name, owner_side: Side) -> String {
        let names = if side == Side::Write { &self.writes } else { &self.reads };
        let lists: Vec<_> =
            arms.iter().map(|arm| joined(arm.side(side).iter().map(|&at| &names[at]))).collect();
        if lists.iter().all(|list| *list == lists[0]) {
            return lists[0].clone();
        }
        let choice = |(arm, list): (&Arm, &String)| {
            format!("\nSchedVar<{}, [{}]>", arm.predicate, if list.is_empty() { NO_ADVANCE } else { list })
        };
        let choices: Vec<_> = arms.iter().zip(&lists).map(choice).collect();
        let is_variadic = arms.iter().any(|arm| arm.side(side).len() > 1);
        let end = if is_variadic { " { let Variadic = true; }" } else { ";" };
        let text = format!("{}Variant<[{}]>{end}", side.class(), choices.join(","));
        if let Some(known) = self.variants.get(&text) {
            return known.clone();
        }
        let model = self.export.input.model;
        let has_if = self.schedule.authors.stated(owner).is_some_and(|class| class.has_if);
        let label = format!("{}Variant_{}", side.word(), &model.names[owner]);
        let record =
            self.record(side, Some(owner).filter(|_| has_if && side == owner_side), &label, text.clone());
        let name = record.name();
        self.statements.push(record.statement);
        self.variants.insert(text, name.clone());
        name
    }
}

impl Record {
    fn name(&self) -> String {
        self.statement.defined.as_ref().map_or(String::new(), |it| it.name.clone())
    }
}

/// The arguments are those of `MDL_Write`.
fn write_timing(latency: i64, uses: &[Use], micro_ops: i64, flags: &[&str]) -> Timing {
    let mut arguments = format!("[{}], {latency}", joined(uses.iter().map(|it| it.name)));
    if uses.iter().any(|it| (it.acquire, it.release) != (0, 1)) {
        arguments += &format!(", [{}]", joined(uses.iter().map(|it| it.release)));
    } else if micro_ops != 1 {
        arguments += ", []";
    }
    if micro_ops != 1 {
        arguments += &format!(", {micro_ops}");
    }
    let is_late = uses.iter().any(|it| it.acquire != 0);
    let starts = is_late.then(|| format!("[{}]", joined(uses.iter().map(|it| it.acquire))));
    Timing { arguments, starts, flags: flags.iter().map(|flag| format!("{flag} = true")).collect() }
}

fn own_write(Timing { arguments, starts, flags }: &Timing) -> String {
    let starts = starts.iter().map(|starts| format!("AcquireAtCycles = {starts}"));
    let fields: Vec<_> = starts.chain(flags.iter().cloned()).collect();
    if fields.is_empty() {
        return format!("MDL_Write<{arguments}>;");
    }
    format!("MDL_Write<{arguments}>\n{{ let {}; }}", fields.join("; let "))
}

fn write_res(names: &[&str], Timing { arguments, starts, flags }: &Timing) -> String {
    let starts = starts.as_ref().map_or(String::new(), |starts| format!(", starts = {starts}"));
    let statement =
        format!("defm : MDL_WriteRes<{}, {arguments}{starts}>;", class_lists::list(Side::Write, names));
    if flags.is_empty() { statement } else { format!("let {} in\n{statement}", joined(flags)) }
}
