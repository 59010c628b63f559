//! Finds the references to operands that are lost, or that land on another operand.

use super::alignment::Group;
use super::comparison::{Cause, Comparison};
use super::operand_uses::{Owner, Reference, Servers, references, statement_references};
use super::operands::OperandMap;
use super::timing::Timings;
use super::{Kind, Version};
use crate::id::{Map, OrderedMap, OrderedSet};
use crate::lint::clients::{Clients, Holder};
use crate::model::{CpuId, Direction, InstructionId, Shape};
use crate::source::Span;
use crate::specialize::instances::BoundRule;
use crate::syntax::ast::OperandTarget;

/// What a reference meant and what it finds, on one group.
struct Binding<'a> {
    reference: Reference<'a>,
    before: Option<u32>,
    wanted: Option<u32>,
    found: Option<u32>,
}

struct Finding<'a> {
    cause: Cause,
    group: usize,
    place: Option<Span>,
    broken: Option<Reference<'a>>,
    note: Option<&'static str>,
}

struct Search<'a, 'c> {
    comparison: &'c Comparison<'a>,
    clients: std::cell::OnceCell<Clients<'a>>,
    /// Whether a reference finds an operand on any old instruction.
    is_live: Map<Span, bool>,
    findings: Vec<Finding<'a>>,
    meant: OrderedSet<usize>,
}

pub(super) fn compare(comparison: &mut Comparison) {
    let mut search = Search {
        comparison,
        clients: Default::default(),
        is_live: Map::default(),
        findings: Vec::new(),
        meant: OrderedSet::default(),
    };
    for cpu in comparison.versions[0].model.cpus.ids() {
        let servers = Servers::new(comparison.versions[0], cpu);
        let idioms = statement_references(comparison.versions[0], cpu);
        for (at, group) in comparison.alignment.groups.iter().enumerate().filter(|(_, it)| it.is_reshaped) {
            for (_, instance) in servers.of(group.classes[0]) {
                let ids = group.members[0];
                search.examine(cpu, references(comparison.versions[0], instance, ids[0]), at, ids);
            }
            for &ids in &group.members {
                if let Some(references) = idioms.get(&ids[0]) {
                    search.examine(cpu, references.clone(), at, ids);
                }
            }
            search.weigh_rival(cpu, at);
        }
    }
    let Search { findings, meant, .. } = search;
    for group in meant {
        comparison.meant.extend(comparison.alignment.groups[group].members.iter().map(|ids| ids[0]));
    }
    let mut blamed = OrderedMap::default();
    for Finding { cause, group, place, broken, note } in findings {
        comparison.broken.extend(broken.map(|it| (it.syntax.span.as_written(), it)));
        let key = (cause.kind, cause.from.clone(), cause.to.clone(), cause.is_question, group, place);
        if blamed.insert(key, ()).is_some() {
            continue;
        }
        let is_by_number = broken.is_some_and(|it| !matches!(it.syntax.target, OperandTarget::Path(..)));
        for [id, _] in comparison.alignment.groups[group].members.clone() {
            let change = comparison.blame(cause.clone(), id, place);
            change.moves_numbers |= is_by_number;
            if change.notes.is_empty() {
                change.notes.extend(note.map(str::to_owned));
            }
        }
    }
}

impl<'a> Search<'a, '_> {
    fn examine(&mut self, cpu: CpuId, references: Vec<Reference<'a>>, at: usize, ids: [InstructionId; 2]) {
        let Comparison { versions: [old, new], alignment, differences, .. } = self.comparison;
        let group = &alignment.groups[at];
        let map = &alignment.maps[group.map];
        let bind = |reference: Reference<'a>| {
            let before = reference.find(reference.syntax, *old, ids[0]);
            let found = reference.find(&reference.retyped(alignment), *new, ids[1]);
            Binding { reference, before, wanted: before.and_then(|it| map.successor(it)), found }
        };
        let bindings: Vec<Binding> = references.into_iter().map(bind).collect();
        let differs = differences.get(&ids[0]).is_some_and(|cpus| cpus.contains(&cpu));
        // The references that were written for the new operands.
        let mut updated = Vec::new();
        for binding in bindings.iter().filter(|it| it.before.is_none() && it.found.is_some()) {
            let replaces_another = |other: &Binding| other.wanted == binding.found && other.found.is_none();
            if !self.is_live(binding.reference) || !differs && bindings.iter().any(replaces_another) {
                updated.push((binding.found, binding.reference.verb));
                self.meant.extend(differs.then_some(at));
            }
        }
        let shapes = [old.model.shape_of(ids[0]), new.model.shape_of(ids[1])];
        for binding in &bindings {
            let Binding { reference, before, wanted, found } = *binding;
            let place = Some(reference.syntax.span);
            if wanted != found && self.comparison.moved_files.contains(&reference.syntax.span.file) {
                self.meant.extend(differs.then_some(at));
                continue;
            }
            if let Some(cause) = self.newly_tied(group, binding) {
                let note = Some("the rule reads the result, so no rule times the source that is tied to it");
                self.findings.push(Finding { cause, group: at, place, broken: None, note });
            }
            let is_by_name = matches!(reference.syntax.target, OperandTarget::Path(..));
            let counts = match (before, wanted) {
                _ if updated.contains(&(wanted.or(found), reference.verb)) => false,
                (Some(_), None) => differs || is_by_name && !reference.is_idle(*old, cpu),
                _ => wanted != found && (differs || is_by_name && found.is_none()),
            };
            if !counts {
                continue;
            }
            let mut cause = self.cause(shapes, map, binding);
            // A rule that reaches a new operand, or loses a result, changes the timing in a way that no edit mends.
            let reaches_new = before.is_none() && found.is_some_and(|it| map.predecessor(it).is_none());
            let loses_effect = before.is_some() && wanted.is_none() && found.is_none() && differs;
            let is_doubted = cause.kind == Kind::OperandRenamed && (map.is_guess || map.rival.is_some())
                || matches!(cause.kind, Kind::OperandsSwapped | Kind::OperandsReordered)
                    && map.rival.is_some();
            cause.is_question = is_doubted || reaches_new || loses_effect;
            let note = is_doubted.then_some("that is only the likeliest reading, so check the edit");
            self.findings.push(Finding {
                cause,
                group: at,
                place,
                broken: (!reaches_new).then_some(reference),
                note,
            });
        }
    }

    fn is_live(&mut self, reference: Reference) -> bool {
        let old = self.comparison.versions[0];
        let clients = self.clients.get_or_init(|| Clients::new(old.program, old.expansion, old.model));
        *self.is_live.entry(reference.syntax.span).or_insert_with(|| {
            let holder = match reference.owner {
                Owner::Rule(&BoundRule { latency, .. }) | Owner::Fus(latency, _) => Holder::Latency(latency),
                Owner::Check(span) => clients.holder_of_check(span),
            };
            let mut shapes = clients.shapes(holder).map(|shape| &old.program.shapes[shape]);
            shapes.any(|shape| shape.find(old.program, reference.syntax, reference.verb).is_ok())
        })
    }

    fn cause(&self, [was, is]: [&Shape; 2], map: &OperandMap, binding: &Binding) -> Cause {
        let [old, new] = self.comparison.versions;
        let old_name = |index| was.operand_name(&old.program.names, index);
        let new_name = |index| is.operand_name(&new.program.names, index);
        let cause = |kind, from: &str, to: &str| Cause::new(kind, from, to, false);
        // The operand that the reference has lost, or else the one that it has gained.
        let (from, to) = match (binding.before, binding.found) {
            (Some(before), _) => (Some(before), binding.wanted),
            (None, found) => (found.and_then(|it| map.predecessor(it)), found),
        };
        let (from, to) = match (from, to) {
            (Some(from), Some(to)) => (from, to),
            (Some(from), None) => return cause(Kind::OperandRemoved, &old_name(from), ""),
            (None, to) => return cause(Kind::OperandInserted, "", &new_name(to.unwrap_or_default())),
        };
        if !matches!(binding.reference.syntax.target, OperandTarget::Path(..)) {
            if let Some(inserted) = (0..to.min(map.new_count)).rfind(|&it| map.predecessor(it).is_none()) {
                return cause(Kind::OperandInserted, "", &new_name(inserted));
            }
            if let Some(removed) = (0..from).rfind(|&it| map.successor(it).is_none()) {
                return cause(Kind::OperandRemoved, &old_name(removed), "");
            }
            if let Some(other) = binding.found.filter(|&found| found != to) {
                let mut pair = [new_name(to), new_name(other)];
                pair.sort_unstable();
                return cause(Kind::OperandsReordered, &pair[0], &pair[1]);
            }
        }
        let (old_path, new_path) = (old_name(from), new_name(to));
        if old_path == new_path {
            let describe = |version: Version, shape: &Shape, index: u32| {
                let Some(leaf) = shape.leaves.get(index as usize) else { return "...".to_owned() };
                let is_turned = was.leaves.get(from as usize).map(|it| it.direction)
                    != is.leaves.get(to as usize).map(|it| it.direction);
                let mark = match leaf.direction {
                    Direction::In if is_turned => "(I)",
                    Direction::Out if is_turned => "(O)",
                    _ => "",
                };
                format!("{}{mark}", version.program.type_name(leaf.field_type))
            };
            return cause(Kind::OperandRetyped, &describe(old, was, from), &describe(new, is, to));
        }
        let namesake = (0..was.leaves.len() as u32).find(|&it| old_name(it) == new_path);
        let is_swap = namesake.and_then(|it| map.successor(it)).is_some_and(|it| new_name(it) == old_path);
        let (old_path, new_path) = crate::lint::renamed_part(&old_path, &new_path);
        if is_swap {
            return cause(Kind::OperandsSwapped, old_path.min(new_path), old_path.max(new_path));
        }
        let is_implicit = was.leaves.get(from as usize).is_some_and(|leaf| leaf.is_implicit());
        cause(if is_implicit { Kind::RegisterRenamed } else { Kind::OperandRenamed }, old_path, new_path)
    }

    /// An operand that was read and written has become a result and a source that is tied to it.
    fn newly_tied(&self, group: &Group, binding: &Binding) -> Option<Cause> {
        let Comparison { versions: [old, new], alignment, .. } = self.comparison;
        let ids = group.members[0];
        binding.reference.verb.filter(|verb| verb.reads())?;
        let mut ties = new.model.traits_of(ids[1]).ties.iter();
        let tie = ties.find(|tie| Some(tie.result) == binding.wanted)?;
        alignment.maps[group.map].predecessor(tie.source).is_none().then(|| {
            let from = old
                .model
                .shape_of(ids[0])
                .operand_name(&old.program.names, binding.before.unwrap_or_default());
            let to = new.model.shape_of(ids[1]).operand_name(&new.program.names, tie.source);
            Cause::new(Kind::OperandTied, &from, &to, true)
        })
    }

    /// Asks where the timing is kept under the chosen reading, but not under its rival.
    fn weigh_rival(&mut self, cpu: CpuId, at: usize) {
        let Comparison { versions, alignment, differences, .. } = self.comparison;
        let group = &alignment.groups[at];
        let (ids, map) = (group.members[0], &alignment.maps[group.map]);
        let Some(rival) = &map.rival else { return };
        let differs = differences.get(&ids[0]).is_some_and(|cpus| cpus.contains(&cpu));
        if differs || (Timings { versions: *versions, cpu, map: rival, alignment }).have_same_behaviors(ids) {
            return;
        }
        let [was, is] = [0, 1].map(|side| versions[side].model.shape_of(ids[side]));
        let names = &versions[0].program.names;
        let Some(from) = (0..was.leaves.len() as u32).find(|&it| map.successor(it) != rival.successor(it))
        else {
            return;
        };
        // Unless names only changed places, the rules have followed them, and that tells which reading is right.
        if map
            .successors
            .iter()
            .zip(&was.leaves)
            .any(|(to, leaf)| to.is_none_or(|to| is.leaves[to as usize].path != leaf.path))
        {
            return;
        }
        let mut pair = [was.operand_name(names, from), is.operand_name(names, from)];
        pair.sort_unstable();
        let servers = Servers::new(versions[0], cpu);
        let all =
            servers.of(group.classes[0]).flat_map(|(_, instance)| references(versions[0], instance, ids[0]));
        let mut naming = all.filter(|it| {
            it.find(it.syntax, versions[0], ids[0]).is_some_and(|it| map.successor(it) != Some(it))
        });
        self.findings.push(Finding {
            cause: Cause::new(Kind::OperandsSwapped, &pair[0], &pair[1], true),
            group: at,
            place: naming.next().map(|it| it.syntax.span),
            broken: None,
            note: Some("if they changed places, the rules are right; if only their names did, swap those in the rules"),
        });
    }
}
