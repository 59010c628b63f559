//! Definitions, rules, tags, forwards and resources that have no effect.

use super::Linter;
use super::clients::Holder;
use crate::diagnostic::{Code, Diagnostic, Diagnostics, wording};
use crate::id::{OrderedMap, Set};
use crate::model::{Claim, ClaimKind, LatencyId, Take};
use crate::resolve::{Miss, Program, Purpose};
use crate::source::{Name, Span};
use crate::syntax::ast::{self, Ident, LatencyKind, OperandTarget, StatementKind};
use crate::syntax::facts::CoreFact;

pub fn check(linter: &Linter, out: &mut Diagnostics) {
    let wants = |code| linter.levels.wants(code);
    let (mut given, mut accepted) = (OrderedMap::default(), OrderedMap::default());
    for (id, latency) in linter.program.latencies.entries() {
        ast::walk(&latency.body, &mut |statement| {
            let StatementKind::Rule(rule) = &statement.kind else { return };
            rule.tag.iter().for_each(|tag| _ = given.entry(tag.name).or_insert(*tag));
            rule.bypass
                .iter()
                .flat_map(|bypass| &bypass.tags)
                .for_each(|tag| _ = accepted.entry(tag.name).or_insert(*tag));
            out.extend(
                wants(Code::UnusedRule)
                    .then(|| unused_rule(linter, id, rule, out.has_room_to_suggest()))
                    .flatten(),
            );
        });
    }
    let text = |tag: &Ident| linter.program.text(*tag);
    for (tags, others, lack) in
        [(&accepted, &given, "no rule writes `as`"), (&given, &accepted, "no rule reads `from`")]
    {
        for tag in tags.values().filter(|tag| !others.contains_key(&tag.name)) {
            let warning =
                Diagnostic::new(Code::UnusedTag, tag.span, format!("{lack} the tag `{}`", text(tag)))
                    .here("so this bypass never applies");
            out.push(warning.suggest(
                text(tag),
                others.values().take(if out.has_room_to_suggest() { usize::MAX } else { 0 }).map(text),
            ));
        }
    }
    definitions(linter, out);
    names(linter, out);
    patterns(linter, out);
    forwards(linter, out);
    resources(linter, out);
    if wants(Code::UnsupportedInstruction) {
        unsupported(linter, out);
    }
}

fn unused_rule(linter: &Linter, latency: LatencyId, rule: &ast::Rule, suggest: bool) -> Option<Diagnostic> {
    let program = linter.program;
    let shapes = || linter.clients.shapes(Holder::Latency(latency)).map(|shape| &program.shapes[shape]);
    let mut reason = None;
    for shape in shapes() {
        let mut miss = None;
        rule.references(&mut |reference, verb| {
            miss = miss.or(shape.find(program, reference, verb).err().map(|miss| (reference, miss, shape)))
        });
        // An operand of that name tells more than its absence elsewhere.
        reason = Some(miss?).filter(|found| found.1 != Miss::Absent).or(reason).or(miss);
    }
    let (reference, miss, shape) =
        reason.filter(|reason| !linter.renamed_references.contains(&reason.0.span))?;
    let warning = Diagnostic::new(Code::UnusedRule, reference.span, "this rule applies to no instruction");
    Some(match miss {
        Miss::Type(index) => warning.here(format!(
            "the operand has the type `{}`",
            program.type_name(shape.leaves[index as usize].field_type)
        )),
        Miss::Direction(_) => {
            warning.here(format!("the operand's direction does not admit `{}`", rule.verb.name()))
        }
        Miss::Absent => {
            let warning = warning.here(format!(
                "none that `{}` serves has this operand",
                program.text(program.latencies[latency].header.name)
            ));
            let OperandTarget::Path(path, _) = reference.target else { return Some(warning) };
            let known = shapes()
                .take(if suggest { 1000 } else { 0 })
                .flat_map(|shape| &shape.leaves)
                .map(|leaf| &program.names[leaf.path]);
            match wording::closest(program.text(path), known) {
                Some(closest) => warning.note(format!("help: did you mean `${closest}`?")),
                None => warning,
            }
        }
    })
}

fn definitions(linter: &Linter, out: &mut Diagnostics) {
    let Linter { program, expansion, model, clients, .. } = linter;
    let mut report = |name: Ident, what: &str, why: &str| {
        out.push(
            Diagnostic::new(
                Code::UnusedDefinition,
                name.span,
                format!("the {what} `{}` is never used", program.text(name)),
            )
            .here(why),
        );
    };
    let (mut instantiated, mut is_base) = (program.subunits.map(|_| false), program.subunits.map(|_| false));
    let instances = expansion.cpus.iter().flat_map(|cpu| cpu.instances.iter());
    instances.filter_map(|instance| instance.site.subunit).for_each(|subunit| instantiated[subunit] = true);
    program.subunit_bases.0.iter().flatten().for_each(|&base| is_base[base] = true);
    for (id, subunit) in program.subunits.entries().filter(|(id, _)| !is_base[*id]) {
        if !matches!(program.purposes[id], Purpose::Named) {
            continue;
        }
        if expansion.ties.clients[id].is_empty() {
            report(subunit.header.name, "subunit", "no instruction is tied to it");
        } else if !instantiated[id] && !subunit.latencies.is_empty() {
            report(
                subunit.header.name,
                "subunit",
                "no unit of any CPU has it, and no `fus` rule attaches it to one",
            );
        }
    }
    for (_, latency) in program
        .latencies
        .entries()
        .filter(|(id, it)| it.kind != LatencyKind::Class && clients.subunits[*id].is_empty())
    {
        report(latency.header.name, "latency", "no subunit instantiates it");
    }
    let units = model.cpus.iter().flat_map(|cpu| cpu.machine.units.iter());
    let built: Set<_> = units.flat_map(|unit| &unit.templates).map(|template| template.id).collect();
    for (_, template) in program.templates.entries().filter(|(id, _)| !built.contains(id)) {
        report(template.syntax.header.name, "unit template", "no CPU instantiates it");
    }
    let mut of_idioms = Vec::new();
    for statement in program.cpus.iter().flat_map(|cpu| &cpu.core) {
        let names = match &statement.fact {
            CoreFact::Idiom { predicate, .. } => [*predicate, None],
            CoreFact::Fusion { sides, .. } => [sides[0].predicate, sides[1].predicate],
            _ => continue,
        };
        of_idioms.extend(names.iter().flatten().filter_map(|name| program.predicates.find(name.name)));
    }
    let mut serves_idiom = Set::default();
    while let Some(id) = of_idioms.pop() {
        if serves_idiom.insert(id) {
            of_idioms.extend(&program.predicates[id].uses);
        }
    }
    for (_, predicate) in program.predicates.entries().filter(|(id, predicate)| {
        clients.testers[*id].is_empty() && !serves_idiom.contains(id) && predicate.name.span != Span::START
    }) {
        report(predicate.name, "predicate", "no `if` tests it");
    }
    for (id, subunit) in program.subunits.entries() {
        let Purpose::Override { replaced, .. } = program.purposes[id] else { continue };
        let mut tied =
            expansion.ties.clients[id].iter().map(|&(class, _)| &expansion.ties.classes[class].subunits);
        let why = match replaced {
            None if tied.len() == 0 => "it selects no instruction".to_owned(),
            Some(target) if !tied.any(|subunits| subunits.contains(&target)) => {
                format!("none of its instructions is tied to `{}`", program.subunit_name(target))
            }
            Some(target) if !instantiated[id] => {
                format!("`{}` does not run on its CPU", program.subunit_name(target))
            }
            None if !instantiated[id] => "no CPU has the units of its `fus` rules".to_owned(),
            Some(target) => {
                let is_untied = |name: &&Ident| {
                    let class = program.instructions.find(name.name).map(|id| linter.model.class_of(id));
                    class.is_some_and(|class| !expansion.ties.classes[class].subunits.contains(&target))
                };
                for name in subunit.selection.included.names.iter().filter(is_untied) {
                    let message = format!("this override does nothing for `{}`", program.text(*name));
                    let why = format!("it is not tied to `{}`", program.subunit_name(target));
                    out.push(Diagnostic::new(Code::UnusedDefinition, name.span, message).here(why));
                }
                continue;
            }
            None => continue,
        };
        out.push(
            Diagnostic::new(Code::UnusedDefinition, subunit.header.name.span, "this override is never used")
                .here(why),
        );
    }
}

/// Constants, sets and classes that nothing names. A misspelled one would change nothing.
fn names(linter: &Linter, out: &mut Diagnostics) {
    let program = linter.program;
    let mut report = |name: Ident, what: &str, why: &str, known: &mut dyn Iterator<Item = Name>| {
        report_name(program, name, (what, why), known, out)
    };
    let is_mentioned = |name: &Name| program.constants.mentioned.contains(name);
    for &constant in program.constants.defined.iter().filter(|constant| !is_mentioned(&constant.name)) {
        report(
            constant,
            "constant",
            "nothing names it",
            &mut program.constant_names.keys().copied().filter(is_mentioned),
        );
    }
    if program.sets.iter().any(|set| !set.implicit) {
        let subjects = program.expectations.iter().flat_map(|expectation| expectation.expected.subjects());
        let named = program.selecting_names().into_iter().chain(subjects.map(|subject| subject.instruction));
        let named: Set<Name> = named.map(|name| name.name).collect();
        for set in program.sets.iter().filter(|set| !set.implicit && !named.contains(&set.syntax.name.name)) {
            report(set.syntax.name, "set", "nothing names it", &mut std::iter::empty());
        }
    }
    let mut called = Set::default();
    for latency in program.latencies.iter().filter(|_| program.timed.iter().any(|timed| !timed.is_empty())) {
        ast::walk(&latency.body, &mut |statement| {
            if let StatementKind::Rule(rule) = &statement.kind {
                called.extend(rule.phase.name().map(|name| name.name));
            }
        });
    }
    let mut unused = Vec::new();
    for (cpu, timed) in program.timed.entries() {
        let idle = timed.values().filter(|it| {
            !called.contains(&it.name.name) && !program.target_classes.contains_key(&it.name.name)
        });
        unused.extend(idle.map(|timed| (cpu, timed.name)));
    }
    let renamed = super::classes::check(linter, &unused, out);
    for (_, class) in unused.into_iter().filter(|(_, class)| !renamed.contains(&class.span)) {
        let why = "no instruction lists it, and no rule names it";
        report_name(program, class, ("class", why), &mut program.target_classes.keys().copied(), out);
    }
}

fn report_name(
    program: &Program,
    name: Ident,
    (what, why): (&str, &str),
    known: &mut dyn Iterator<Item = Name>,
    out: &mut Diagnostics,
) {
    let message = format!("the {what} `{}` is never used", program.text(name));
    let known =
        known.take(if out.has_room_to_suggest() { usize::MAX } else { 0 }).map(|name| &program.names[name]);
    out.push(
        Diagnostic::new(Code::UnusedDefinition, name.span, message)
            .here(why)
            .suggest(program.text(name), known),
    );
}

fn patterns(linter: &Linter, out: &mut Diagnostics) {
    let program = linter.program;
    let matches = &linter.expansion.ties.members.matches;
    for pattern in
        program.subunits.iter().flat_map(|it| it.selection.patterns()).chain(program.loose_patterns())
    {
        for dead in matches.get(&pattern.name).into_iter().flat_map(|found| &found.dead) {
            out.push(program.dead_alternative(pattern, dead, "instruction"));
        }
    }
}

fn forwards(linter: &Linter, out: &mut Diagnostics) {
    for (syntax, cpu) in linter
        .program
        .cpus
        .iter()
        .zip(linter.model.cpus.iter())
        .filter(|(_, cpu)| !cpu.machine.forwards.is_empty())
    {
        let mut busy = cpu.machine.units.map(|_| false);
        for behavior in cpu.behaviors.iter() {
            behavior.unit.iter().for_each(|&unit| busy[unit] = true);
            behavior.body.walk(&mut |body| {
                let kinds = body.fus.iter().flat_map(|fus| &fus.items).filter_map(|item| item.kind);
                kinds.flat_map(|kind| &cpu.machine.kinds[kind].instances).for_each(|&unit| busy[unit] = true);
            });
        }
        let standing: Set<Span> = cpu.machine.forwards.values().map(|forward| forward.span).collect();
        let effective: Set<Span> = cpu
            .machine
            .forwards
            .iter()
            .filter(|&(&(from, to), _)| busy[from] && busy[to])
            .map(|(_, forward)| forward.span)
            .collect();
        let targets =
            syntax.all_clusters().flat_map(|cluster| &cluster.forwards).flat_map(|statement| &statement.to);
        for (target, _) in targets.filter(|(target, _)| !effective.contains(&target.span)) {
            let warning = Diagnostic::new(Code::UnusedForward, target.span, "this forward has no effect");
            out.push(
                match linter.expansion.cpus[cpu.machine.cpu]
                    .overwritten_forwards
                    .get(&target.span)
                    .filter(|_| !standing.contains(&target.span))
                {
                    Some(&later) => warning.label(later, "this one replaces it"),
                    None => warning.here("no instruction runs on one of the two units"),
                },
            );
        }
    }
}

fn resources(linter: &Linter, out: &mut Diagnostics) {
    // By declaration, whether it is occupied, held and reserved on any CPU.
    let mut uses: OrderedMap<Span, (Ident, [bool; 3])> = OrderedMap::default();
    for cpu in linter.model.cpus.iter().filter(|cpu| !cpu.machine.resources.is_empty()) {
        let mut claimed = cpu.machine.resources.map(|_| [false; 3]);
        for behavior in cpu.behaviors.iter() {
            behavior.body.walk(&mut |body| {
                for claim in &body.claims {
                    let role = [ClaimKind::Hold, ClaimKind::Res]
                        .iter()
                        .position(|&kind| kind == claim.kind)
                        .map_or(0, |at| at + 1);
                    claim.members.iter().for_each(|&member| claimed[member][role] = true);
                    out.extend(impossible(claim));
                }
            });
        }
        for (resource, claimed) in cpu.machine.resources.iter().zip(claimed.iter()) {
            let seen = &mut uses.entry(resource.name.span).or_insert((resource.name, [false; 3])).1;
            *seen = std::array::from_fn(|role| seen[role] || claimed[role]);
        }
    }
    // A dropped rule takes its claims along, and has been reported.
    for (name, seen) in uses.into_values().filter(|_| linter.renamed_references.is_empty()) {
        let complaint = match seen {
            [false, false, false] => "is never claimed",
            [_, true, false] => "is waited for with `hold`, but no rule reserves it with `res`",
            [_, false, true] => "is reserved with `res`, but no rule waits for it with `hold`",
            _ => continue,
        };
        out.push(Diagnostic::new(
            Code::UnusedResource,
            name.span,
            format!("the resource `{}` {complaint}", linter.program.text(name)),
        ));
    }
}

fn impossible(claim: &Claim) -> Option<Diagnostic> {
    let Take::Run { first_index, sizes } = &claim.take else { return None };
    let (first, end) = (u64::from(*first_index), u64::from(*first_index) + claim.members.len() as u64);
    let size = sizes
        .iter()
        .map(|size| size.values[0] as u64)
        .find(|&size| size > 0 && first.next_multiple_of(size) + size > end)?;
    let warning = Diagnostic::new(
        Code::ImpossibleClaim,
        claim.span,
        format!("a request for {size} elements can never be met from elements {first} to {}", end - 1),
    );
    Some(warning.note(format!(
        "the elements taken must start at an index that {size} divides, so the instruction can never issue"
    )))
}

fn unsupported(linter: &Linter, out: &mut Diagnostics) {
    let Linter { program, expansion, model, .. } = linter;
    let is_supported = |id| model.cpus.iter().any(|cpu| !cpu.row(model.class_of(id)).is_empty());
    for (id, instruction) in program.instructions.entries().filter(|(id, _)| !is_supported(*id)) {
        let tied = !expansion.ties.classes[model.class_of(id)].subunits.is_empty();
        let warning = Diagnostic::new(
            Code::UnsupportedInstruction,
            instruction.syntax.name.span,
            format!("`{}` has no behavior on any CPU", program.instruction_name(id)),
        );
        out.push(warning.here(if tied {
            "no unit offers any of its subunits"
        } else {
            "it lists no subunit, and no pattern matches it"
        }));
    }
}
