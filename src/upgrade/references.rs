//! Makes each reference find the operands that it found before, with the smallest edit that serves all of its
//! instructions:
//!
//! 1. Another spelling, as `$passthru` for `$merge`, or `@2` for `@1`.
//! 2. Further operands beside it, where some instructions need the old name and some a new one.
//! 3. An `if` on the opcode around its rule, or a switch around its test, with a copy for those that changed.

use super::editor::{Editor, fill};
use crate::diagnostic::{Code, Diagnostics};
use crate::driver::Compilation;
use crate::id::{OrderedMap, OrderedSet, Set};
use crate::lint;
use crate::lock::operand_uses::{Owner, Reference, Servers, references, statement_references};
use crate::lock::{self, Change, Comparison, Version};
use crate::model::{InstructionId, Target, Verb};
use crate::source::{Edit, Ident, Name, Span};
use crate::syntax::ast::{OperandRef, OperandTarget};
use crate::syntax::token::Kind;

/// Instructions on which a reference must find one operand, or none.
struct Need {
    /// New ids, of one shape.
    instructions: Vec<InstructionId>,
    operand: Option<u32>,
    /// It is a write past the last result, which counts for the latency.
    is_surplus: bool,
}

struct Mend<'a> {
    reference: Reference<'a>,
    /// As it reads after other edits.
    syntax: OperandRef,
    needs: Vec<Need>,
}

pub fn mend(comparison: &Comparison, editor: &mut Editor) {
    let new = comparison.versions[1];
    let mut mends = needs(comparison);
    // A name that a loop pastes has no text of its own.
    mends.retain(|&span, _| !editor.sources.text(span).contains("${"));
    let mut statements: OrderedMap<Span, Vec<&Mend>> = OrderedMap::default();
    for mend in mends.values() {
        statements.entry(mend.statement()).or_default().push(mend);
    }
    let mut predicates = OrderedMap::default();
    for (statement, own) in statements {
        if own.iter().all(|mend| mend.is_idle_read()) && drop_operands(statement, &own, editor) {
            continue;
        }
        match own.iter().map(|mend| mend.respelt(new, editor)).collect::<Option<Vec<_>>>() {
            Some(texts) => {
                own.iter().zip(texts).for_each(|(mend, text)| editor.replace(mend.syntax.span, text))
            }
            None => split(new, statement, &own, &mut predicates, editor),
        }
    }
    for (names, (name, file)) in predicates {
        let head = format!("predicate {name} : CheckOpcode<");
        editor.add_to_file(file, &format!("{head}{}>;", fill(head.len(), "    ", &names, ", ")));
    }
}

/// What each broken reference must find, on every instruction that it serves.
fn needs<'a>(comparison: &Comparison<'a>) -> OrderedMap<Span, Mend<'a>> {
    let Comparison { versions: [old, new], alignment, broken, .. } = comparison;
    let mend = |&reference: &Reference<'a>| Mend {
        reference,
        syntax: reference.retyped(alignment),
        needs: Vec::new(),
    };
    let mut mends: OrderedMap<Span, Mend> =
        broken.iter().map(|(&span, reference)| (span, mend(reference))).collect();
    if mends.is_empty() {
        return mends;
    }
    let mut seen = Set::default();
    for cpu in old.model.cpus.ids() {
        let (servers, idioms) = (Servers::new(*old, cpu), statement_references(*old, cpu));
        // Without an `if`, an instance has the same references for every instruction.
        let mut unconcerned = Set::default();
        for (at, group) in alignment.groups.iter().enumerate() {
            let first = group.members[0][0];
            let mut own: Vec<Reference> =
                group.members.iter().filter_map(|ids| idioms.get(&ids[0])).flatten().copied().collect();
            for (id, instance) in
                servers.of(group.classes[0]).filter(|(id, _)| !unconcerned.contains(id)).collect::<Vec<_>>()
            {
                let found = references(*old, instance, first);
                if !instance.conditional
                    && !found.iter().any(|it| broken.contains_key(&it.syntax.span.as_written()))
                {
                    unconcerned.insert(id);
                }
                own.extend(found);
            }
            for reference in own {
                let span = reference.syntax.span.as_written();
                let Some(mend) = mends.get_mut(&span).filter(|_| seen.insert((span, at))) else { continue };
                let before = old.model.shape_of(first).find(old.program, reference.syntax, reference.verb);
                mend.needs.push(Need {
                    instructions: group.members.iter().map(|ids| ids[1]).collect(),
                    operand: reference
                        .find(reference.syntax, *old, first)
                        .and_then(|it| alignment.maps[group.map].successor(it)),
                    is_surplus: matches!(before, Ok(Target::Surplus(_)))
                        && reference.verb.is_some_and(Verb::writes),
                });
            }
        }
    }
    // A new instruction keeps what a name finds on it today.
    for cpu in new.model.cpus.ids() {
        let servers = Servers::new(*new, cpu);
        for &id in &alignment.added {
            let all =
                servers.of(new.model.class_of(id)).flat_map(|(_, instance)| references(*new, instance, id));
            for reference in all.filter(|it| matches!(it.syntax.target, OperandTarget::Path(..))) {
                let mend = mends.get_mut(&reference.syntax.span.as_written());
                if let (Some(mend), operand @ Some(_)) = (mend, reference.find(reference.syntax, *new, id)) {
                    mend.needs.push(Need { instructions: vec![id], operand, is_surplus: false });
                }
            }
        }
    }
    mends
}

impl Mend<'_> {
    /// The rule or the test that holds it.
    fn statement(&self) -> Span {
        match self.reference.owner {
            Owner::Rule(rule) if self.reference.verb.is_some() => {
                rule.caller.as_ref().unwrap_or(&rule.syntax).span
            }
            Owner::Rule(rule) => rule.syntax.span,
            Owner::Fus(_, span) | Owner::Check(span) => span,
        }
        .as_written()
    }

    fn is_idle_read(&self) -> bool {
        self.reference.verb == Some(Verb::Use) && self.needs.iter().all(|need| need.operand.is_none())
    }

    fn finds(&self, new: Version, syntax: &OperandRef, need: &Need) -> Option<u32> {
        self.reference.find(syntax, new, need.instructions[0])
    }

    fn serves(&self, new: Version, syntax: &OperandRef, need: &Need) -> bool {
        let keeps_surplus = !need.is_surplus || matches!(syntax.target, OperandTarget::Ordinal(_));
        self.finds(new, syntax, need) == need.operand && keeps_surplus
    }

    /// The ways to write what one need wants, the most like the old one first.
    fn spellings(&self, new: Version, need: &Need) -> Vec<OperandRef> {
        let shape = new.model.shape_of(need.instructions[0]);
        let writes = self.reference.verb.is_some_and(Verb::writes);
        let with = |ty: Option<Name>, target| OperandRef {
            ty: ty.map(|name| Ident { name, span: self.syntax.span }),
            target,
            span: self.syntax.span,
        };
        let Some(operand) = need.operand else {
            let past_the_last = OperandTarget::Ordinal(shape.ordinals(writes).count() as u32);
            return Vec::from_iter(self.reference.verb.map(|_| with(None, past_the_last)));
        };
        let mut targets = Vec::new();
        match self.syntax.target {
            OperandTarget::Ordinal(_) => targets.extend(
                shape
                    .ordinals(writes)
                    .position(|it| it == operand)
                    .map(|it| OperandTarget::Ordinal(it as u32)),
            ),
            OperandTarget::Index(_) => targets.push(OperandTarget::Index(operand)),
            OperandTarget::Path(..) | OperandTarget::Variadic(_) => {}
        }
        let leaf = shape.leaves.get(operand as usize);
        let names_whole = matches!(&self.syntax.target, OperandTarget::Path(_, steps) if steps.is_empty());
        let paths = leaf
            .into_iter()
            .flat_map(|leaf| [leaf.parent.filter(|_| names_whole), Some(leaf.path)])
            .flatten();
        targets.extend(
            paths.map(|name| OperandTarget::Path(Ident { name, span: self.syntax.span }, Vec::new())),
        );
        targets.push(match leaf {
            Some(_) => OperandTarget::Index(operand),
            None => OperandTarget::Variadic(operand + 1 - shape.leaves.len() as u32),
        });
        let mut types = vec![self.syntax.ty.map(|ty| ty.name)];
        if self.syntax.ty.is_some() {
            types.extend([leaf.and_then(|leaf| new.type_name(leaf.field_type)), None]);
        }
        let all = targets.into_iter().flat_map(|target| types.iter().map(move |&ty| (ty, target.clone())));
        all.map(|(ty, target)| with(ty, target)).filter(|it| self.serves(new, it, need)).collect()
    }

    fn text(&self, new: Version, syntax: &OperandRef, editor: &Editor) -> String {
        let text = lock::spell(new.program, syntax);
        let is_bare_number =
            editor.sources.text(self.syntax.span).starts_with(|it: char| it.is_ascii_digit());
        match syntax.target {
            OperandTarget::Index(index) if is_bare_number => index.to_string(),
            _ => text,
        }
    }

    /// One spelling, or several side by side, that serve every need.
    fn respelt(&self, new: Version, editor: &Editor) -> Option<String> {
        let is_by_name = |syntax: &OperandRef| matches!(syntax.target, OperandTarget::Path(..));
        let unserved: Vec<&Need> =
            self.needs.iter().filter(|need| !self.serves(new, &self.syntax, need)).collect();
        let Some(&first) = unserved.first() else { return Some(self.text(new, &self.syntax, editor)) };
        // A name says more than a number, so it never becomes one.
        let spellings = |need| {
            self.spellings(new, need).into_iter().filter(|it| is_by_name(it) || !is_by_name(&self.syntax))
        };
        if let Some(only) =
            spellings(first).find(|it| self.needs.iter().all(|need| self.serves(new, it, need)))
        {
            return Some(self.text(new, &only, editor));
        }
        let Owner::Rule(rule) = self.reference.owner else { return None };
        if self.reference.verb.is_none() || !rule.caller.as_ref().unwrap_or(&rule.syntax).claims.is_empty() {
            return None;
        }
        let does_no_harm = |syntax: &OperandRef, chosen: &[OperandRef]| {
            self.needs.iter().all(|need| match self.finds(new, syntax, need) {
                None => is_by_name(syntax) && !need.is_surplus,
                found => found == need.operand && chosen.iter().all(|it| self.finds(new, it, need).is_none()),
            })
        };
        let mut chosen: Vec<OperandRef> = Vec::new();
        for need in self.needs.iter().filter(|need| need.operand.is_some()) {
            if chosen.iter().all(|it| !self.serves(new, it, need)) {
                let own = Some(self.syntax.clone()).filter(|it| self.serves(new, it, need));
                chosen.push(own.into_iter().chain(spellings(need)).find(|it| does_no_harm(it, &chosen))?);
            }
        }
        let mut texts: Vec<String> = chosen.iter().map(|it| self.text(new, it, editor)).collect();
        texts.sort_by_key(|text| *text != self.text(new, &self.syntax, editor));
        (!texts.is_empty()).then(|| texts.join(", "))
    }
}

/// Takes reads that no instruction needs out of their rule, or the rule out if it has no others.
fn drop_operands(statement: Span, mends: &[&Mend], editor: &mut Editor) -> bool {
    let (tokens, first) = editor.locate(statement);
    let own = tokens[first..].iter().take_while(|token| token.end <= statement.end);
    let count =
        own.filter(|token| matches!(token.kind, Kind::Dollar | Kind::DollarDollar | Kind::At)).count();
    let has_claims =
        |mend: &&Mend| matches!(mend.reference.owner, Owner::Rule(rule) if !rule.syntax.claims.is_empty());
    if mends.iter().any(has_claims) {
        return false;
    }
    if count == mends.len() {
        editor.remove_statement(statement);
        return true;
    }
    for mend in mends {
        let (tokens, at) = editor.locate(mend.syntax.span);
        editor.replace(Span { start: tokens[at - 1].start, ..mend.syntax.span }, "");
    }
    true
}

/// The predicates that splits test: by their instructions, the name and the file.
type Predicates = OrderedMap<Vec<String>, (String, crate::source::FileId)>;

fn split(new: Version, statement: Span, mends: &[&Mend], predicates: &mut Predicates, editor: &mut Editor) {
    let mut edits: OrderedMap<InstructionId, Vec<Edit>> = OrderedMap::default();
    for mend in mends {
        for need in mend.needs.iter().filter(|need| !mend.serves(new, &mend.syntax, need)) {
            let Some(spelling) = mend.spellings(new, need).into_iter().next() else { continue };
            let edit = Edit { span: mend.syntax.span.as_written(), text: mend.text(new, &spelling, editor) };
            need.instructions.iter().for_each(|&id| edits.entry(id).or_default().push(edit.clone()));
        }
    }
    let mut copies: OrderedMap<String, OrderedSet<String>> = OrderedMap::default();
    for (id, own) in edits {
        copies
            .entry(editor.edited_text(statement, own))
            .or_default()
            .insert(new.model.instruction_name(id).to_owned());
    }
    if copies.is_empty() {
        return;
    }
    let original = editor.edited_text(statement, Vec::new());
    let copies =
        copies.into_iter().map(|(copy, names)| (copy, names.sorted_by(Ord::cmp).collect::<Vec<_>>()));
    if let Owner::Check(_) = mends[0].reference.owner {
        let cases: String = copies
            .map(|(copy, names)| format!("OpcodeSwitchCase<[{}], {copy}>, ", names.join(", ")))
            .collect();
        return editor
            .replace(statement, format!("OpcodeSwitchStatement<{cases}ReturnStatement<{original}>>"));
    }
    let mut text = String::new();
    for (copy, names) in copies {
        let is_free = |name: &String| {
            new.program.names.find(name).is_none() && predicates.values().all(|(taken, _)| taken != name)
        };
        let wishes = (1..)
            .map(|n| format!("Like{}{}", names[0], if n == 1 { String::new() } else { format!("_{n}") }));
        let name = wishes.into_iter().find(is_free).unwrap_or_default();
        let (name, _) = predicates.entry(names).or_insert((name, statement.file));
        text += &format!("if {name} {{ {copy}; }} else ");
    }
    let (tokens, next) = editor.locate(statement.after());
    let semicolon = tokens.get(next).filter(|token| token.kind == Kind::Semicolon);
    let whole = Span { end: semicolon.map_or(statement.end, |token| token.end), ..statement };
    editor.replace(whole, format!("{text}{{ {original}; }}"));
}

/// Asks about the rules that miss the operands of a new instruction. One that now serves no instruction at all looks
/// like a rename to the lint, which the lock has ruled out, so there the lint is allowed.
pub fn note_misses(
    comparison: &Comparison,
    current: &Compilation,
    question: &mut Change,
    editor: &mut Editor,
) {
    let mut out = Diagnostics::suggesting(false);
    let Compilation { sources, program, expansion, model, levels, .. } = current;
    let scope = lint::Scope { checks_usage: false, has_lock: true };
    let lost = lint::check(sources, program, expansion, model, levels, scope, &mut out);
    for finding in levels.apply(out.into_vec(), sources) {
        let counts = finding.code == Code::RenamedOperand || comparison.is_about_new_instructions(&finding);
        if counts && !question.notes.contains(&finding.message) {
            question.notes.push(finding.message);
        }
    }
    let mut lost: Vec<Span> = lost.into_iter().map(Span::as_written).collect();
    lost.sort_unstable();
    for reference in lost {
        if levels.at(Code::RenamedOperand, [reference].into_iter()) != crate::diagnostic::Level::Allow {
            editor.mark(reference, "#[allow(renamed-operand)] ");
        }
    }
}
