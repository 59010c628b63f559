//! Scheduling classes: which ones instructions list, and which rules time each on each CPU.
//!
//! Each distinct list becomes a subunit, which runs on the CPUs that time all of its writes.

use super::Program;
use super::overrides::{Purpose, add_unnamed};
use crate::diagnostic::{Code, Diagnostic, Diagnostics};
use crate::id::{Map, OrderedMap};
use crate::limits;
use crate::model::{CpuId, InstructionId, LatencyId, SubunitId};
use crate::pattern::NameIndex;
use crate::source::{Ident, Name};
use crate::syntax::ast::{
    ClassTiming, Expr, Header, Latency, LatencyKind, Members, OperandTarget, Rule, Selection, Sibling,
    Statement, Verb,
};
use crate::syntax::facts::{ClassUse, Clause};
use crate::syntax::for_each_operand;

/// A class that instructions list.
#[derive(Clone, Copy, Debug)]
pub struct TargetClass {
    pub writes: bool,
    /// The first instruction that lists it. `None` if only the target's other classes are made of it.
    pub example: Option<InstructionId>,
}

/// A class on one CPU.
#[derive(Clone, Copy, Debug)]
pub struct Timed {
    /// Its place is that of the name or the pattern.
    pub name: Ident,
    pub latency: LatencyId,
    author: Name,
}

impl ClassUse {
    /// The same, as it would be written among rules.
    pub fn statement(self) -> Statement {
        let rule = Rule {
            verb: self.verb,
            phase: Expr::of_name(self.class),
            cycles: 1,
            repeat: (1, 1),
            operand: None,
            claims: Vec::new(),
            tag: None,
            bypass: None,
            weak: false,
            open: Vec::new(),
            sibling: Sibling::Only,
            span: self.span,
        };
        Statement { guard: Vec::new(), kind: for_each_operand(rule, self.operands), span: self.span }
    }
}

impl Program {
    pub fn listed_classes(&self, id: InstructionId) -> impl Iterator<Item = ClassUse> {
        let clauses = self.instructions[id].syntax.fields.clauses();
        clauses.filter_map(|clause| if let Clause::Class(listed) = clause { Some(listed) } else { None })
    }

    /// The names that rules have in the place of a phase.
    pub fn class_calls(&self) -> Vec<Ident> {
        let mut names = Vec::new();
        for latency in self.latencies.iter().filter(|it| it.kind != LatencyKind::Listed) {
            crate::syntax::ast::walk(&latency.body, &mut |statement| {
                if let crate::syntax::ast::StatementKind::Rule(rule) = &statement.kind {
                    names.extend(rule.phase.name());
                }
            });
        }
        names
    }

    /// The class that a rule names in the place of a phase.
    pub fn class_called(&self, cpu: CpuId, rule: &Rule) -> Option<&Timed> {
        self.timed[cpu].get(&rule.phase.name()?.name)
    }
}

pub(super) fn resolve(program: &mut Program, out: &mut Diagnostics) {
    let timings: Vec<Vec<ClassTiming>> =
        program.cpus.ids().map(|id| std::mem::take(&mut program.cpus.items[id].timings)).collect();
    program.timed = program.cpus.map(|_| OrderedMap::default());
    if timings.iter().all(Vec::is_empty) {
        return;
    }
    add_lists(program);
    for (key, writes) in [("SchedWrites", true), ("SchedReads", false)] {
        for class in program.target_list(key).to_vec() {
            program.target_classes.entry(class.name).or_insert(TargetClass { writes, example: None });
        }
    }
    let names = program.names.clone();
    let classes: Vec<Name> = program.target_classes.keys().copied().collect();
    let index = std::sync::LazyLock::new(|| NameIndex::new(classes.iter().map(|&class| &names[class])));
    let mut budget = limits::LINKS;
    for (cpu, timings) in program.cpus.ids().zip(timings) {
        for timing in timings {
            let mut expand = |members: &Members| {
                let mut found = members.names.clone();
                for &pattern in &members.patterns {
                    let matched = matched(program, &index, pattern, &mut budget, out);
                    found.extend(
                        matched.into_iter().map(|at| Ident { name: classes[at as usize], ..pattern }),
                    );
                }
                found
            };
            let mut own = expand(&timing.classes.included);
            let excluded: crate::id::Set<Name> =
                expand(&timing.classes.excluded).iter().map(|it| it.name).collect();
            own.retain(|class| !excluded.contains(&class.name));
            for name in timing
                .classes
                .excluded
                .names
                .iter()
                .filter(|it| !program.target_classes.contains_key(&it.name))
            {
                program.report_unknown(*name, "class", classes.iter().copied(), out);
            }
            program.excepted_classes.extend(&timing.classes.excluded.names);
            add_timing(program, cpu, timing, &own, out);
        }
    }
}

fn matched(
    program: &Program,
    index: &NameIndex,
    pattern: Ident,
    budget: &mut usize,
    out: &mut Diagnostics,
) -> Vec<u32> {
    if *budget == 0 {
        return Vec::new();
    }
    let found = super::search(program, index, pattern);
    *budget = budget.saturating_sub(super::effort(&found));
    if *budget == 0 {
        out.push(Diagnostic::limit(pattern.span, "the patterns of classes match too much", limits::LINKS));
    }
    let found = found.unwrap_or_else(|fault| {
        out.push(super::invalid_pattern(pattern, &fault));
        Default::default()
    });
    if found.names.is_empty()
        && !program.damage.total
        && out.places(Code::Pattern).all(|it| it != pattern.span)
    {
        let error = Diagnostic::new(Code::UnmatchedPattern, pattern.span, "this pattern matches no class");
        out.push(error.note("it is matched against the classes that instructions list"));
    }
    if !found.names.is_empty() && !program.damage.total {
        out.extend(found.dead.iter().map(|dead| program.dead_alternative(pattern, dead, "class")));
    }
    found.names
}

fn add_timing(
    program: &mut Program,
    cpu: CpuId,
    timing: ClassTiming,
    classes: &[Ident],
    out: &mut Diagnostics,
) {
    let Members { names, patterns } = &timing.classes.included;
    let Some(&name) = names.first().or(classes.first()).or(patterns.first()) else { return };
    let header = Header { name, bases: Vec::new(), parameters: Vec::new(), span: timing.span };
    let latency =
        program.latencies.items.push(Latency { header, body: timing.body, kind: LatencyKind::Class });
    for &name in classes {
        let earlier = program.timed[cpu].insert(name.name, Timed { name, latency, author: timing.author });
        // A derived CPU's timing replaces that of its base, and a class can match two patterns of one list.
        if let Some(earlier) = earlier.filter(|it| it.author == timing.author && it.latency != latency) {
            let message = format!("the class `{}` is timed twice", program.text(name));
            out.push(
                Diagnostic::new(Code::Duplicate, name.span, message).label(earlier.name.span, "first here"),
            );
        }
    }
}

/// What tells one `ClassUse` from another.
#[derive(PartialEq, Eq, Hash)]
enum Part {
    Class(Verb, Name),
    Type(Name),
    Path(Name),
    Number(std::mem::Discriminant<OperandTarget>, u32),
}

fn add_parts(listed: &ClassUse, key: &mut Vec<Part>) {
    key.push(Part::Class(listed.verb, listed.class.name));
    for operand in &listed.operands {
        key.extend(operand.ty.map(|ty| Part::Type(ty.name)));
        key.push(match operand.target {
            OperandTarget::Path(path, _) => Part::Path(path.name),
            OperandTarget::Index(number)
            | OperandTarget::Variadic(number)
            | OperandTarget::Ordinal(number) => Part::Number(std::mem::discriminant(&operand.target), number),
        });
    }
}

fn add_lists(program: &mut Program) {
    let mut by_text: Map<usize, Option<SubunitId>> = Map::default();
    let mut by_parts: Map<Vec<Part>, SubunitId> = Map::default();
    by_text.reserve(program.instructions.len());
    by_parts.reserve(program.instructions.len() / 4);
    for id in program.instructions.ids() {
        let identity = program.instructions[id].syntax.fields.identity();
        program.instructions.items[id].listed = *by_text.entry(identity).or_insert_with(|| {
            let list: Vec<ClassUse> = program.listed_classes(id).collect();
            let mut key = Vec::new();
            for listed in &list {
                add_parts(listed, &mut key);
                let class = TargetClass { writes: listed.verb.writes(), example: Some(id) };
                program.target_classes.entry(listed.class.name).or_insert(class);
            }
            let first = list.iter().find(|listed| listed.verb.writes())?;
            let header =
                Header { name: first.class, bases: Vec::new(), parameters: Vec::new(), span: first.span };
            Some(*by_parts.entry(key).or_insert_with(|| {
                let classes = list
                    .iter()
                    .map(|it| crate::model::ListedClass { name: it.class.name, writes: it.verb.writes() });
                let purpose = Purpose::Listed(classes.collect());
                let body = list.into_iter().map(ClassUse::statement).collect();
                add_unnamed(program, header, Selection::default(), body, purpose)
            }))
        });
    }
}
