//! Writes the findings as a CPU that is derived from the base.

use super::Findings;
use super::forms::{Catalog, Form, Skip, Slot};
use super::ports::Usage;
use super::survey::Group;
use crate::code::line::nth_operand;
use crate::id::{Id, OrderedMap, OrderedSet};
use crate::import::layout::{Namespace, fill, identifier};
use crate::model::{CpuId, IdiomKind, InstructionId, Machine, Model, Target};
use crate::pattern::PatternWriter;
use std::fmt::Write;

/// So many classes get `expect` lines: those with the most instructions.
const EXPECTED: usize = 24;

pub struct Heading<'a> {
    pub name: &'a str,
    /// The file to import, and the CPU as the user named it.
    pub file: &'a str,
    pub base: &'a str,
    pub base_cpu: CpuId,
    /// What LLVM calls the base, or nothing.
    pub processor: &'a str,
}

/// What a class says. Instructions that differ only in their operands share one.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Timing {
    latency: u32,
    usage: Usage,
}

struct Class {
    name: String,
    /// The first that has it, and how many do.
    group: usize,
    members: usize,
}

struct Writer<'a> {
    catalog: &'a Catalog<'a>,
    model: &'a Model,
    base: &'a Machine,
    findings: &'a Findings,
    name: &'a str,
    patterns: PatternWriter<'a>,
    /// The ports that no set tells apart.
    kinds: Vec<u64>,
    names: Namespace,
    classes: OrderedMap<Timing, Class>,
    predicates: OrderedMap<String, String>,
}

pub fn description(catalog: &Catalog, findings: &Findings, heading: &Heading) -> String {
    let model = catalog.model;
    let map = &findings.units.map;
    let is_used =
        |set: usize| map.usages.iter().any(|usage| usage.claims.iter().any(|claim| claim.set == set));
    let mut used = map.clone();
    used.sets = (0..map.sets.len()).filter(|&set| is_used(set)).map(|set| map.sets[set]).collect();
    let mut kinds = used.kinds_of_port(None);
    // In the order of their finding, with the spare ones last.
    kinds.sort_by_key(|&kind| (kind & map.sets[0] != 0, kind.trailing_zeros()));
    let mut writer = Writer {
        catalog,
        model,
        base: &model.cpus[heading.base_cpu].machine,
        findings,
        name: heading.name,
        patterns: PatternWriter::new(model.instructions.ids().map(|id| model.instruction_name(id)).collect()),
        kinds,
        names: Namespace::default(),
        classes: OrderedMap::default(),
        predicates: OrderedMap::default(),
    };
    let (overrides, idioms) = (writer.overrides(), writer.idioms());
    let Heading { name, file, base, .. } = *heading;
    let mut text =
        format!("// What this CPU does not override keeps the timing and the units of `{base}`.\n\n");
    text +=
        "// A store has no result, so its `def` names a position: it says when a load can have the value.\n";
    _ = writeln!(text, "#![allow(surplus-position)]\n\nimport \"{file}\";\n");
    for (test, predicate) in
        writer.predicates.iter().filter(|it| overrides.contains(it.1) || idioms.contains(it.1))
    {
        _ = writeln!(text, "predicate {predicate} : {test};");
    }
    text += &writer.port_groups(&used.sets);
    let base = if identifier(base) == base { base.to_owned() } else { format!("\"{base}\"") };
    _ = writeln!(text, "\ncpu {name} : {base} {{");
    let parts =
        [writer.core(heading.processor), idioms, writer.class_lines(), overrides, writer.expectations()];
    text += &parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n");
    text += "}\n";
    crate::import::stamp::MEASURED.add(&crate::import::formatted(text + &writer.skipped()))
}

impl Writer<'_> {
    fn phase(&self, cycles: u32) -> String {
        let name = format!("E{cycles}");
        if self.model.names.find(&name).is_some_and(|it| self.base.phases.contains_key(&it)) {
            name
        } else if cycles == 0 {
            "E1 - 1".to_owned()
        } else {
            format!("E1 + {}", cycles - 1)
        }
    }

    fn set_name(&self, ports: u64) -> String {
        let numbers = (0..self.kinds.len()).filter(|&at| self.kinds[at] & ports != 0);
        format!("{}P{}", self.name, numbers.map(|it| it.to_string()).collect::<Vec<_>>().join("_"))
    }

    /// What runs on exactly these ports.
    fn purpose(&self, ports: u64) -> String {
        let units = &self.findings.units;
        match units.map.sets.iter().position(|&it| it == ports).map(|set| units.blockers[set]) {
            Some(Some(form)) => format!("  // As for {}.", self.catalog.name(form)),
            Some(None) => "  // For the time that no port accounts for.".to_owned(),
            None => String::new(),
        }
    }

    fn port_groups(&self, sets: &[u64]) -> String {
        let mut text = String::from("\n");
        for ports in sets.iter().copied().filter(|it| !self.kinds.contains(it)).collect::<OrderedSet<_>>() {
            let members: Vec<String> =
                self.kinds.iter().filter(|&it| it & ports != 0).map(|&it| self.set_name(it)).collect();
            _ = writeln!(
                text,
                "func_group {} : {};{}",
                self.set_name(ports),
                members.join(", "),
                self.purpose(ports)
            );
        }
        text
    }

    fn core(&self, processor: &str) -> String {
        let width = self.findings.units.map.width;
        let mut text = format!("  issue issue_slot[0..{}];\n", width - 1);
        if self.base.out_of_order.retire.is_some_and(|retire| (1..=width).contains(&retire.width)) {
            _ = writeln!(text, "  retire<{}>;", 2 * width);
        }
        for (at, &kind) in self.kinds.iter().enumerate() {
            let range = if kind.count_ones() > 1 {
                format!("_[0..{}]", kind.count_ones() - 1)
            } else {
                String::new()
            };
            _ = writeln!(
                text,
                "  func_unit {} {}_p{at}{range}();{}",
                self.set_name(kind),
                self.name,
                self.purpose(kind)
            );
        }
        if self.findings.branch.is_some() {
            _ = writeln!(
                text,
                "  func_unit {0}Taken {0}_taken();  // For fetching from a branch's target.",
                self.name
            );
        }
        text += &self.register_files();
        let like = if processor.is_empty() { String::new() } else { format!(" Like = \"{processor}\";") };
        let attributes = self.catalog.set.attributes;
        let attributes =
            if attributes.is_empty() { String::new() } else { format!(" Attributes = \"{attributes}\";") };
        if like.is_empty() && attributes.is_empty() {
            text
        } else {
            text + &format!("  llvm {{{like}{attributes} }}\n")
        }
    }

    /// The base's files, less their eliminations, if it eliminates a move that this machine executes.
    fn register_files(&self) -> String {
        let moves = self.base.out_of_order.idioms.iter().filter(|idiom| idiom.kind == IdiomKind::Move);
        let moves: Vec<InstructionId> = moves.map(|idiom| idiom.instruction).collect();
        let is_executed = |group: &Group| {
            group.longest_latency() > 0.5
                && group.members.iter().any(|&form| moves.contains(&self.catalog.forms[form].opcode))
        };
        let mut text = String::new();
        for file in self
            .base
            .out_of_order
            .register_files
            .iter()
            .filter(|_| self.findings.survey.groups.iter().any(is_executed))
        {
            let entry = |it: &crate::model::RenamedClass| {
                let cost = if it.cost == 1 { String::new() } else { format!("({})", it.cost) };
                format!("{}{cost}", self.model.registers_name(it.registers))
            };
            let size = if file.size == 0 { String::new() } else { format!("<{}>", file.size) };
            let entries: Vec<String> = file.entries.iter().map(entry).collect();
            if file.entries.iter().any(|it| it.eliminates) {
                _ = writeln!(
                    text,
                    "  register_file {}{size} {{ rename {}; }}",
                    self.model.text(file.name),
                    entries.join(", ")
                );
            }
        }
        text
    }

    /// A flattened operand, as the rules of the form's timed instruction call it.
    fn operand(&self, form: &Form, at: usize) -> Option<String> {
        let (own, timed) = (self.model.shape_of(form.opcode), self.model.shape_of(form.timed_as));
        let writes = form.slots[at].is_result();
        let at = nth_operand(timed, own.ordinals(writes).position(|it| it as usize == at)?, writes);
        Some(format!("${}", &self.model.names[timed.leaves.get(at)?.path]))
    }

    fn class(&mut self, timing: Timing, group: usize) -> String {
        let own = &self.findings.survey.groups[group];
        let class = self.classes.entry(timing).or_insert_with(|| {
            let name = self.names.take([format!("{}_{}", self.name, self.catalog.name(own.members[0]))]);
            Class { name, group, members: 0 }
        });
        class.members += 1;
        class.name.clone()
    }

    /// A result comes after its slowest source. A source is read as late as the results allow.
    fn rules(&mut self, at: usize, form: &Form) -> String {
        let group = &self.findings.survey.groups[at];
        // Halves are common, and must not go up in one run and down in the next.
        let cycles = |cycles: f64| (cycles + 0.35) as u32;
        let of_result = |result: usize| {
            group
                .latencies
                .iter()
                .filter(|it| it.link.result == result)
                .map(|it| cycles(it.cycles))
                .max()
                .unwrap_or(1)
        };
        let mut defs: Vec<(u32, String)> = Vec::new();
        for result in (0..form.slots.len()).filter(|&it| form.slots[it].is_result()) {
            defs.extend(self.operand(form, result).map(|name| (of_result(result), name)));
        }
        if let Some(latency) = group.store_latency {
            let shape = self.model.shape_of(form.timed_as);
            let ordinal = shape.ordinals(true).count() as u32;
            defs.push((cycles(latency), shape.target_name(&self.model.names, Target::Surplus(ordinal))));
        }
        let accesses_memory = form.slots.iter().any(|slot| matches!(slot, Slot::Base(_)));
        let mut uses: OrderedMap<u32, Vec<String>> = OrderedMap::default();
        for source in (0..form.slots.len())
            .filter(|&it| form.slots[it].is_source() && !matches!(form.slots[it], Slot::Base(_)))
        {
            let own = group.latencies.iter().filter(|it| it.link.source == source);
            let slack = own.map(|it| of_result(it.link.result) - cycles(it.cycles)).min();
            // Without a rule, `analyze` would take the source of a load to be read late.
            if let Some(slack) = slack.filter(|&slack| slack > 0 || accesses_memory) {
                uses.entry(slack).or_default().extend(self.operand(form, source));
            }
        }
        let (latency, first) = defs.first().cloned().unwrap_or((1, "@0".to_owned()));
        let usage = self.findings.units.map.usages[at].clone();
        let mut text = format!("def({}, {first});", self.class(Timing { latency, usage }, at));
        for (latency, name) in defs.iter().skip(1) {
            _ = write!(text, " def({}, {name});", self.phase(*latency));
        }
        for (slack, names) in uses.iter().filter(|it| !it.1.is_empty()) {
            _ = write!(text, " use({}, {});", self.phase(1 + slack), names.join(", "));
        }
        text
    }

    fn predicate(&mut self, test: String, name: &str) -> String {
        self.predicates
            .entry(test)
            .or_insert_with(|| self.names.take([format!("{}{name}", self.name)]))
            .clone()
    }

    fn same_sources(&mut self, form: &Form) -> Option<String> {
        let [one, other] = form.twin_sources()?;
        let test =
            format!("CheckSameRegOperand<{}, {}>", self.operand(form, one)?, self.operand(form, other)?);
        Some(self.predicate(test, "SameSources"))
    }

    fn selection(&self, instructions: &[InstructionId]) -> Vec<String> {
        if instructions.len() <= 3 {
            return instructions.iter().map(|&id| self.model.instruction_name(id).to_owned()).collect();
        }
        self.patterns.write(instructions.iter().map(|id| id.index() as u32))
    }

    fn overrides(&mut self) -> String {
        let (catalog, findings) = (self.catalog, self.findings);
        let mut plain: OrderedMap<InstructionId, String> = OrderedMap::default();
        let mut arms: OrderedMap<InstructionId, Vec<(String, String)>> = OrderedMap::default();
        for (at, group) in findings.survey.groups.iter().enumerate() {
            for &member in &group.members {
                let form = &catalog.forms[member];
                let rules = self.rules(at, form);
                if let Some(variant) = form.variant.map(|it| &catalog.set.variants[it]) {
                    let predicate = self.predicate(variant.predicate.to_owned(), variant.name);
                    arms.entry(form.timed_as).or_default().push((predicate, rules));
                    continue;
                }
                plain.entry(form.timed_as).or_insert(rules);
                // An idiom that runs at the full width takes no unit.
                let is_free = |cycles: &&f64| **cycles * f64::from(findings.units.map.width) < 1.2;
                if let Some(predicate) =
                    findings.survey.idioms.get(&member).filter(is_free).and_then(|_| self.same_sources(form))
                {
                    let results = (0..form.slots.len()).filter(|&it| form.slots[it].is_result());
                    let results: Vec<String> = results.filter_map(|it| self.operand(form, it)).collect();
                    let rules = format!("def({}, {}); fus(1);", self.phase(0), results.join(", "));
                    arms.entry(form.timed_as).or_default().push((predicate, rules));
                }
            }
        }
        let mut by_rules: OrderedMap<String, Vec<InstructionId>> = OrderedMap::default();
        for (id, rules) in
            plain.sorted_by(|a, _, b, _| self.model.instruction_name(*a).cmp(self.model.instruction_name(*b)))
        {
            let differing = arms.get(&id).into_iter().flatten().filter(|arm| arm.1 != rules);
            let tests: String =
                differing.map(|(predicate, rules)| format!("if {predicate} {{ {rules} }} else ")).collect();
            by_rules
                .entry(if tests.is_empty() { rules } else { format!("{tests}{{ {rules} }}") })
                .or_default()
                .push(id);
        }
        if let Some(branch) = findings.branch {
            let busy = if branch.cycles > 1 { format!("<{}>", branch.cycles) } else { String::new() };
            let end = if branch.ends_cycle { ", EndGroup" } else { "" };
            let branches =
                catalog.set.branches.split(' ').filter_map(|name| self.model.instruction_named(name));
            by_rules.insert(
                format!("fus({}Taken{busy}, {}{end});", self.name, branch.micro_ops),
                branches.collect(),
            );
        }
        let line = |(rules, members): (&String, &Vec<InstructionId>)| {
            let head = fill("  override ", self.selection(members), ", ", "");
            let fits = head.lines().last().unwrap_or_default().len() + rules.len() < 115;
            format!("{head}{}{{ {rules} }}\n", if fits { " " } else { "\n      " })
        };
        by_rules.iter().map(line).collect()
    }

    /// Those that the base does not have already.
    fn idioms(&mut self) -> String {
        let mut by_predicate: OrderedMap<String, Vec<&str>> = OrderedMap::default();
        for &member in self.findings.survey.idioms.keys() {
            let form = &self.catalog.forms[member];
            let is_known =
                self.base.out_of_order.idioms.iter().any(|idiom| idiom.instruction == form.timed_as);
            if !is_known
                && form.timed_as == form.opcode
                && let Some(predicate) = self.same_sources(form)
            {
                by_predicate.entry(predicate).or_default().push(self.catalog.name(member));
            }
        }
        let line = |(predicate, names): (&String, &Vec<&str>)| {
            fill("  idiom independent ", names, ", ", &format!(" if {predicate};\n"))
        };
        by_predicate.iter().map(line).collect()
    }

    fn class_lines(&self) -> String {
        let map = &self.findings.units.map;
        let mut text = String::new();
        for (Timing { latency, usage }, class) in &self.classes {
            let claim = |claim: &super::ports::Claim| {
                self.set_name(map.sets[claim.set])
                    + &if claim.cycles > 1 { format!("<{}>", claim.cycles) } else { String::new() }
            };
            let mut arguments = Vec::from_iter(
                (!usage.claims.is_empty())
                    .then(|| usage.claims.iter().map(claim).collect::<Vec<_>>().join(" & ")),
            );
            arguments.extend(
                (usage.micro_ops != 1 || usage.claims.is_empty()).then(|| usage.micro_ops.to_string()),
            );
            _ = writeln!(
                text,
                "  class {} {{ def({}); fus({}); }}{}",
                class.name,
                self.phase(*latency),
                arguments.join(", "),
                self.rounding(class.group, *latency)
            );
        }
        text
    }

    /// The measured figures that the class does not give.
    fn rounding(&self, at: usize, latency: u32) -> String {
        let group = &self.findings.survey.groups[at];
        let mut notes = Vec::new();
        let first = group.latencies.iter().filter(|it| it.link.result == group.latencies[0].link.result);
        if let Some(measured) = first.map(|it| it.cycles).reduce(f64::max).or(group.store_latency)
            && (measured - f64::from(latency)).abs() > 0.1
        {
            notes.push(format!("a latency of {measured:.2}"));
        }
        if (self.findings.units.map.cycles(&[(at, 1)], None) / group.throughput - 1.0).abs() > 0.05 {
            notes.push(format!("one in {:.2} cycles", group.throughput));
        }
        if notes.is_empty() { String::new() } else { format!("  // Measured {}.", notes.join(", and ")) }
    }

    fn expectations(&self) -> String {
        let mut classes: Vec<(&Timing, &Class)> = self.classes.iter().collect();
        classes.sort_by_key(|(_, class)| std::cmp::Reverse(class.members));
        let mut lines = Vec::new();
        for (timing, class) in classes {
            let member = self.findings.survey.groups[class.group].members[0];
            let form = &self.catalog.forms[member];
            let has_arms = self.findings.survey.idioms.contains_key(&member)
                || self.catalog.forms.iter().any(|it| it.opcode == form.opcode && it.variant.is_some());
            if matches!(form.slots[0], Slot::Result { .. })
                && !has_arms
                && let Some(result) = self.operand(form, 0)
            {
                lines.push(format!(
                    "  expect {}.{} = {};\n",
                    self.model.instruction_name(form.timed_as),
                    &result[1..],
                    timing.latency
                ));
            }
            if lines.len() == EXPECTED {
                break;
            }
        }
        lines.concat()
    }

    fn skipped(&self) -> String {
        let mut text = String::new();
        for (skip, instructions) in self.findings.survey.skipped_instructions(self.catalog) {
            _ = writeln!(text, "\n// {}:", skip.heading(instructions.len()));
            let words = match skip {
                Skip::Lacks(_) => self.findings.survey.missing_features(),
                _ => self.selection(&instructions),
            };
            for line in fill("    ", words, ", ", "").lines() {
                _ = writeln!(text, "//   {}", line.trim_start());
            }
        }
        text
    }
}
