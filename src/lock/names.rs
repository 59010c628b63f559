//! Finds where the rules name an instruction, an operand, a register, a type or a feature that is gone.

use super::alignment::likeliest;
use super::comparison::{Cause, Comparison, StalePath};
use super::{Kind, Version, selections};
use crate::diagnostic::wording::likeness;
use crate::id::{Map, OrderedMap, OrderedSet, Set};
use crate::model::{InstructionId, Verb};
use crate::resolve::Program;
use crate::source::{Ident, Name, Names, Span};
use crate::syntax::ast::Expected;
use crate::syntax::facts::CoreFact;
use crate::syntax::token::Kind as Token;

pub(super) fn compare(comparison: &mut Comparison) {
    instructions(comparison);
    operands(comparison);
    let [old, new] = comparison.versions;
    let mut gone: OrderedMap<Name, (Cause, Option<Name>)> = OrderedMap::default();
    for (&name, &heir) in &comparison.alignment.types {
        let kinds = match old.model.registers.find(name) {
            Some(_) => [Kind::RegisterRenamed, Kind::RegisterRemoved],
            None => [Kind::TypeRenamed, Kind::TypeRemoved],
        };
        let to = heir.map_or("", |heir| old.text(heir));
        gone.insert(
            name,
            (Cause::new(kinds[usize::from(heir.is_none())], old.text(name), to, heir.is_none()), heir),
        );
    }
    // Only a list that has them all shows that one is gone.
    if !new.program.target_list("SubtargetFeatures").is_empty() {
        gone.extend(gone_features(old, [old, new].map(|version| version.program.features())));
    }
    if !new.program.target_list("Predicates").is_empty() {
        let tests = gone_features(old, [old, new].map(|version| version.program.feature_tests()));
        // A predicate of the rules may have the same name.
        gone.extend(tests.into_iter().filter(|(name, _)| new.program.predicates.find(*name).is_none()));
    }
    let mut mentioned = Set::default();
    for Ident { name, span } in words(new, &|name| gone.contains_key(&name)) {
        let (cause, heir) = gone[&name].clone();
        comparison.stale_names.push((span, heir));
        comparison.change(cause).places.push(span);
        mentioned.insert(name);
    }
    // A range such as `r[0..3]` has no word to replace, and would declare the register anew.
    for (name, (cause, _)) in gone.into_iter().filter(|(name, _)| !mentioned.contains(name)) {
        if let Some(register) = new.model.registers.get(name) {
            comparison.change(Cause { is_question: true, ..cause }).places.push(register.span.as_written());
        }
    }
}

/// The chosen words of all files but those that only list instructions. Operands are left out.
fn words(version: Version, is_chosen: &dyn Fn(Name) -> bool) -> Vec<Ident> {
    let mut found = Vec::new();
    for (file, source) in
        version.sources.entries().filter(|(file, _)| !version.program.only_lists_instructions(*file))
    {
        let tokens = crate::syntax::lexer::lex(file, &source.text, &mut Names::default()).tokens;
        for pair in tokens.windows(2).filter(|pair| pair[1].kind == Token::Word) {
            let span = Span::new(file, pair[1].start, pair[1].end);
            let name = version.program.names.find(version.sources.text(span)).filter(|&name| is_chosen(name));
            if !matches!(pair[0].kind, Token::Dollar | Token::Dot) {
                found.extend(name.map(|name| Ident { name, span }));
            }
        }
    }
    found
}

/// One lives on under another prefix, or perhaps as a new one of nearly its name.
fn gone_features(old: Version, [was, is]: [OrderedSet<Name>; 2]) -> Vec<(Name, (Cause, Option<Name>))> {
    const NEARLY: u32 = 85;
    let fresh: Vec<Name> = is.difference(&was).copied().collect();
    let gone: Vec<Name> = was.difference(&is).copied().collect();
    let bare = |name: Name| {
        let text = old.text(name);
        ["Feature", "Tuning", "Tune"].iter().find_map(|prefix| text.strip_prefix(prefix)).unwrap_or(text)
    };
    let mut all = Vec::new();
    for &name in &gone {
        let namesake = fresh.iter().copied().find(|&other| bare(other).eq_ignore_ascii_case(bare(name)));
        let is_near = |&other: &Name| {
            gone.len() == 1 && fresh.len() == 1 || likeness(bare(name), bare(other)) >= NEARLY
        };
        let heir = namesake.or_else(|| likeliest(old, name, fresh.iter().copied().filter(is_near), 0));
        let kind = if heir.is_some() { Kind::FeatureRenamed } else { Kind::FeatureRemoved };
        all.push((
            name,
            (Cause::new(kind, old.text(name), heir.map_or("", |it| old.text(it)), namesake.is_none()), heir),
        ));
    }
    all
}

impl Program {
    /// Every name that stands for an instruction in the rules, or for a set.
    pub fn instruction_mentions(&self) -> Vec<Ident> {
        let mut names = self.selecting_names();
        for statement in self.cpus.iter().flat_map(|cpu| &cpu.core) {
            if let CoreFact::Idiom { instructions, .. } = &statement.fact {
                names.extend(instructions);
            }
        }
        names.extend(self.predicates.iter().flat_map(|predicate| &predicate.opcodes));
        for expected in self.expectations.iter().map(|it| &it.expected) {
            names
                .extend(expected.subjects().into_iter().filter(|it| !it.is_pattern).map(|it| it.instruction));
            match expected {
                Expected::Bundle { instructions, .. } => {
                    names.extend(instructions.iter().map(|it| it.instruction))
                }
                Expected::Latency(_, value) => {
                    names.extend(value.name().filter(|it| !self.constant_names.contains_key(&it.name)))
                }
                Expected::Distance(..) | Expected::Throughput(..) => {}
            }
        }
        names
    }
}

fn instructions(comparison: &mut Comparison) {
    let [old, new] = comparison.versions;
    let mut seen = Set::default();
    for name in old.program.instruction_mentions().into_iter().chain(old.program.described_instructions()) {
        if let Some(id) = old.model.instructions.find(name.name)
            && new.program.selected(name).is_none()
            && seen.insert(name.span)
        {
            let heir = comparison.alignment.successors[id].map(|heir| new.model.instructions[heir].name.name);
            comparison.stale_opcodes.push((name, heir));
            selections::blame(comparison, id, name.span);
        }
    }
}

/// The operands that idioms, fusions and expectations name, which they do without a `$`.
fn operands(comparison: &mut Comparison) {
    let [old, new] = comparison.versions;
    let members = &old.expansion.ties.members;
    let mut paths: Vec<(Ident, Verb, Vec<u32>)> = Vec::new();
    for statement in old.program.cpus.iter().flat_map(|cpu| &cpu.core) {
        if let CoreFact::Idiom { sources, instructions, .. } = &statement.fact {
            let all: Vec<u32> =
                instructions.iter().flat_map(|&name| members.of_name(old.program, name)).collect();
            paths.extend(sources.iter().map(|&path| (path, Verb::Use, all.clone())));
        }
        if let CoreFact::Fusion { sides, ties, .. } = &statement.fact {
            for (side, verb) in [Verb::Def, Verb::Use].into_iter().enumerate() {
                let names = sides[side].instructions.iter();
                let all: Vec<u32> = names.flat_map(|&name| members.of_name(old.program, name)).collect();
                paths.extend(ties.iter().map(|tie| (tie[side], verb, all.clone())));
            }
        }
    }
    for expectation in &old.program.expectations {
        for (subject, verb) in expectation.expected.subjects().into_iter().zip([Verb::Def, Verb::Use]) {
            let all = members.of_subject(old.program, subject);
            paths.extend(subject.operand.map(|path| (path, verb, all)));
        }
    }
    if paths.is_empty() {
        return;
    }
    let groups = &comparison.alignment.groups;
    let maps: Map<InstructionId, usize> =
        groups.iter().flat_map(|group| group.members.iter().map(|ids| (ids[0], group.map))).collect();
    for (path, verb, all) in paths {
        let text = old.program.text(path);
        let mut changed = Vec::new();
        let count = all.len();
        for id in all.into_iter().map(InstructionId) {
            let (Some(heir), Some(before)) =
                (comparison.alignment.successors[id], old.model.operand_named(id, text, verb))
            else {
                continue;
            };
            let wanted = comparison.alignment.maps[maps[&id]].successor(before as u32).map(|it| it as usize);
            let is_kept = new.model.operand_named(heir, text, verb) == wanted && wanted.is_some();
            let name = wanted.and_then(|it| new.model.shape_of(heir).leaves.get(it)).map(|leaf| leaf.path);
            changed.extend((!is_kept).then_some((id, name)));
        }
        if comparison.moved_files.contains(&path.span.file) {
            comparison.meant.extend(changed.drain(..).map(|(id, _)| id));
        }
        for &(id, name) in &changed {
            let cause = match name {
                Some(name) => {
                    let (from, to) = crate::lint::renamed_part(text, new.text(name));
                    Cause::new(Kind::OperandRenamed, from, to, false)
                }
                None => Cause::new(Kind::OperandRemoved, text, "", true),
            };
            comparison.blame(cause, id, Some(path.span));
        }
        if !changed.is_empty() {
            let is_everywhere = changed.len() == count;
            comparison.stale_paths.push(StalePath { place: path.span, changed, is_everywhere });
        }
    }
}
