//! Gives new classes the timing of those that they came from, and holds single instructions to their old ones.

use super::editor::{Editor, fill};
use super::names::{self, Pasted};
use crate::id::{Map, OrderedMap, OrderedSet, Set};
use crate::lock::comparison::{Form, Heir};
use crate::lock::{Comparison, Differences, Version, words};
use crate::model::{CpuId, InstructionId, Target};
use crate::resolve::Program;
use crate::source::{Ident, Name, Span};
use crate::syntax::ast::{self, OperandRef, OperandTarget};

pub fn mend(comparison: &Comparison, editor: &mut Editor) {
    let [old, new] = comparison.versions;
    let (mut settled, mut renamed) = (Set::default(), Set::default());
    let mut pasted = Pasted::default();
    let mut aliases: OrderedMap<CpuId, Vec<[&str; 2]>> = OrderedMap::default();
    let heir_count = |class: Name| comparison.heirs.iter().filter(|heir| heir.old == class).count();
    for &heir in comparison.heirs.iter().filter(|heir| settled.insert(heir.new)) {
        let (was, is) = (old.text(heir.old), old.text(heir.new));
        let takes_name = heir.replaces && heir_count(heir.old) == 1 && renamed.insert(heir.old);
        if heir.form != Form::Class {
            mend_selecting(new.program, heir, takes_name, editor);
            continue;
        }
        for cpu in old.model.cpus.ids() {
            let Some(timed) = old.program.timed[cpu].get(&heir.old) else { continue };
            let (place, written) = (timed.name.span, editor.sources.text(timed.name.span));
            match new.program.timed[cpu].get(&heir.new) {
                Some(taken) if taken.name.span == place => continue,
                // The rules were written for it already.
                Some(_) if old.program.timed[cpu].contains_key(&heir.new) => continue,
                Some(taken) => editor.add_exception(taken.name.span, is),
                None => {}
            }
            let is_still_timed = new.program.timed[cpu].contains_key(&heir.old);
            if takes_name && written == was {
                editor.replace(place, is);
            } else if place.pass == 0 {
                editor.add_member(place, is);
            } else if takes_name && !written.contains(['$', '"']) {
                names::entries(editor, was).into_iter().for_each(|entry| editor.replace(entry, is));
            } else if is_still_timed && !(takes_name && is_wholly_renamed(comparison, cpu, place)) {
                aliases.entry(cpu).or_default().push([is, was]);
                continue;
            } else {
                pasted.add(place, was, is);
            }
            // A pattern no longer takes the old name, by which other rules may call the class.
            if takes_name && (written == was || !is_still_timed || place.pass != 0) {
                for call in new.program.class_calls().into_iter().filter(|it| it.name == heir.old) {
                    match editor.sources.text(call.span) {
                        written if written == was => editor.replace(call.span, is),
                        _ => pasted.add(call.span, was, is),
                    }
                }
            }
        }
    }
    pasted.respell(editor);
    for (&cpu, own) in &aliases {
        let inherited =
            bases(new.program, cpu).filter_map(|base| aliases.get(&base)).flatten().collect::<Vec<_>>();
        let own: Vec<_> = own.iter().filter(|alias| !inherited.contains(alias)).copied().collect();
        for (verb, writes) in [("def", true), ("use", false)] {
            let is_chosen = |class| {
                new.program
                    .names
                    .find(class)
                    .is_some_and(|it| new.program.target_classes[&it].writes == writes)
            };
            for statement in
                alias_statements(verb, own.iter().filter(|[class, _]| is_chosen(class)).copied().collect())
            {
                editor.add_to_cpu(new.program.cpus[cpu].name.span, &statement);
            }
        }
    }
}

/// Whether all the classes of a loop's name or pattern have new names, which one new spelling gives.
fn is_wholly_renamed(comparison: &Comparison, cpu: CpuId, place: Span) -> bool {
    let old = comparison.versions[0];
    let own = old.program.timed[cpu].values().filter(|it| it.name.span.as_written() == place.as_written());
    let respelling = |timed: Ident| {
        let heir = comparison.heirs.iter().find(|heir| heir.old == timed.name && heir.replaces)?;
        names::respelling(old.sources.text(place), old.text(heir.old), old.text(heir.new))
    };
    let spellings: OrderedSet<_> = own.map(|timed| respelling(timed.name)).collect();
    spellings.len() == 1 && spellings[0].is_some()
}

fn bases(program: &Program, cpu: CpuId) -> impl Iterator<Item = CpuId> {
    program.cpus[cpu].bases.iter().filter_map(|base| program.cpus.find(base.name))
}

/// `class New { def(Old); }` for each pair of a new and an old name, and a loop for those that end alike.
fn alias_statements(verb: &str, mut aliases: Vec<[&str; 2]>) -> Vec<String> {
    aliases.sort_unstable();
    let mut series: OrderedMap<[&str; 2], Vec<String>> = OrderedMap::default();
    for [new, old] in aliases {
        let end = &new[new.len() - words::shared_ends(&[new, old]).1..];
        let suffix = end.split_once('_').map_or("", |(_, suffix)| suffix);
        let suffix = if words::is_word(suffix) { suffix } else { "" };
        series
            .entry([new, old].map(|name| &name[..name.len() - suffix.len()]))
            .or_default()
            .push(suffix.to_owned());
    }
    let statement = |([new, old], suffixes): ([&str; 2], Vec<String>)| match &suffixes[..] {
        [suffix] => format!("class {new}{suffix} {{ {verb}({old}{suffix}); }}"),
        _ => format!(
            "for suffix in [{}] {{\n  class {new}${{suffix}} {{ {verb}({old}${{suffix}}); }}\n}}",
            fill(17, "    ", &suffixes, ", ")
        ),
    };
    series.into_iter().map(statement).collect()
}

/// A subunit is renamed, or becomes an alternative for the new one. An itinerary class is a set.
fn mend_selecting(program: &Program, heir: Heir, takes_name: bool, editor: &mut Editor) {
    let is = &program.names[heir.new];
    let mut mentions = program.selecting_names();
    if heir.form == Form::Subunit {
        let Some(subunit) =
            program.subunits.get(heir.old).filter(|_| program.subunits.find(heir.new).is_none())
        else {
            return;
        };
        if !takes_name {
            editor.replace(subunit.header.name.span.after(), format!(" : {is}"));
            return editor.add_to_file(subunit.header.span.file, &format!("subunit {is}() {{}}"));
        }
        mentions = program.replaced_subunits.clone();
        mentions.push(subunit.header.name);
        mentions.extend(program.subunits.iter().flat_map(|it| &it.header.bases));
        mentions.extend(program.templates.iter().flat_map(|it| &it.syntax.subunits).map(|call| call.name));
        // `{{ }}` gives its latency the same name.
        if program.latencies.get(heir.old).is_some_and(|it| it.kind == ast::LatencyKind::Inline) {
            mentions.extend(program.latencies.iter().flat_map(|it| &it.header.bases));
            mentions.extend(program.subunits.iter().flat_map(|it| &it.latencies).map(|call| call.name));
        }
    }
    for mention in mentions.into_iter().filter(|it| it.name == heir.old) {
        if editor.sources.text(mention.span) != &program.names[heir.old] {
            continue;
        }
        if takes_name { editor.replace(mention.span, is) } else { editor.add_member(mention.span, is) }
    }
}

/// Overrides the instructions that still differ with their old classes. Each is tried once on a CPU.
pub fn pin(
    comparison: &Comparison,
    current: Version,
    differences: &Differences,
    tried: &mut Set<(CpuId, InstructionId)>,
    editor: &mut Editor,
) {
    if differences.is_empty() {
        return;
    }
    let groups = comparison.alignment.groups.iter();
    let maps: Map<_, _> =
        groups.flat_map(|group| group.members.iter().map(|ids| (ids[0], group.map))).collect();
    let mut overrides: OrderedMap<(CpuId, String), Vec<String>> = OrderedMap::default();
    let tried_before = tried.clone();
    for (&id, cpus) in differences {
        let Some(heir) = comparison.alignment.successors[id] else { continue };
        let is_guess = comparison.alignment.renamed.get(&id) == Some(&true);
        for &cpu in cpus {
            // A base's override may serve, which the next round shows.
            let waits = bases(current.program, cpu)
                .any(|base| cpus.contains(&base) && !tried_before.contains(&(base, id)));
            if waits || is_guess && current.supports(cpu, heir) || !tried.insert((cpu, id)) {
                continue;
            }
            if let Some(rules) = old_rules(comparison, current, cpu, [id, heir], maps[&id]) {
                overrides
                    .entry((cpu, rules))
                    .or_default()
                    .push(current.model.instruction_name(heir).to_owned());
            }
        }
    }
    for ((cpu, rules), mut names) in overrides {
        names.sort_unstable();
        let statement = format!("override {} {{{rules}}}", fill(11, "    ", &names, ", "));
        editor.add_to_cpu(current.program.cpus[cpu].name.span, &statement);
    }
}

/// `None` unless the instruction had no timing, or that of classes which the CPU still times.
fn old_rules(
    comparison: &Comparison,
    current: Version,
    cpu: CpuId,
    ids: [InstructionId; 2],
    map: usize,
) -> Option<String> {
    let old = comparison.versions[0];
    let mut behaviors = old.model.cpus[cpu].behaviors_of(old.model.class_of(ids[0]));
    if !old.supports(cpu, ids[0]) {
        return Some(String::new());
    } else if !behaviors.all(|behavior| behavior.is_listed) {
        return None;
    }
    let shape = current.model.shape_of(ids[1]);
    let mut rules = String::from(" ");
    for listed in
        old.program.listed_classes(ids[0]).filter(|it| old.program.timed[cpu].contains_key(&it.class.name))
    {
        let heirs = comparison.heirs.iter().filter(|heir| heir.old == listed.class.name).map(|heir| heir.new);
        let class = [listed.class.name]
            .into_iter()
            .chain(heirs)
            .find(|it| current.program.timed[cpu].contains_key(it))?;
        let mut operands = OrderedSet::default();
        for reference in &listed.operands {
            let wanted = match old.model.shape_of(ids[0]).find(old.program, reference, Some(listed.verb)) {
                Ok(Target::Operand(before)) => comparison.alignment.maps[map].successor(before),
                _ => None,
            };
            let by_name = |index: u32| {
                let name = Ident { name: shape.leaves.get(index as usize)?.path, span: Span::START };
                let named =
                    OperandRef { ty: None, target: OperandTarget::Path(name, Vec::new()), span: Span::START };
                let finds_it =
                    shape.find(current.program, &named, Some(listed.verb)) == Ok(Target::Operand(index));
                finds_it.then(|| format!("${}", current.text(name.name)))
            };
            operands.extend(match wanted {
                Some(index) if index as usize >= shape.leaves.len() => {
                    Some(shape.operand_name(&current.program.names, index))
                }
                Some(index) => by_name(index).or(Some(format!("${index}"))),
                // A write past the last result still has its latency and its units.
                None => listed.verb.writes().then(|| format!("@{}", shape.ordinals(true).count())),
            });
        }
        if !operands.is_empty() {
            let operands = Vec::from_iter(operands).join(", ");
            rules += &format!("{}({}, {operands}); ", listed.verb.name(), current.text(class));
        }
    }
    Some(rules)
}

/// Drops the names of classes that the target no longer has. One stays while a rule calls it, or while a person has
/// yet to choose between its timing and that of the class which its instructions joined.
pub fn remove_unused(comparison: &Comparison, current: Version, editor: &mut Editor) {
    let (was, is) = (&comparison.versions[0].program.target_classes, &current.program.target_classes);
    let is_gone = |it: &Ident| was.contains_key(&it.name) && !is.contains_key(&it.name) && it.span.pass == 0;
    for class in current.program.excepted_classes.iter().filter(|it| is_gone(it)) {
        editor.remove_member(class.span);
    }
    let timed = current.program.timed.iter().flat_map(|timed| timed.values()).map(|timed| timed.name);
    let gone: Vec<Ident> = timed.filter(is_gone).collect();
    if gone.is_empty() {
        return;
    }
    let called: Set<Name> = current.program.class_calls().iter().map(|it| it.name).collect();
    for class in gone {
        if !called.contains(&class.name) && !comparison.abandoned.contains(&class.name) {
            editor.remove_member(class.span);
        }
    }
}
