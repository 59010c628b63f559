//! Gives instructions, registers, types and features their new names, and drops those that are gone.

use super::editor::Editor;
use super::tokens::statement;
use crate::diagnostic::Code;
use crate::driver::Compilation;
use crate::id::{OrderedMap, OrderedSet};
use crate::lock::comparison::{Reselection, StalePath};
use crate::lock::{Comparison, Version};
use crate::model::InstructionId;
use crate::pattern::NameIndex;
use crate::resolve::as_regex;
use crate::source::{Edit, Ident, Span};
use crate::syntax::token::Kind;

pub fn mend(comparison: &Comparison, editor: &mut Editor) {
    let new = comparison.versions[1];
    for &(span, heir) in &comparison.stale_names {
        match heir {
            Some(heir) => editor.replace(span, new.text(heir)),
            None if is_dispensable(editor, span) => editor.remove_member(span),
            None => drop_feature_of_fusion(editor, span),
        }
    }
    mend_opcodes(comparison, editor);
    let respelt = mend_dead_patterns(comparison, editor);
    for Reselection { place, included, excluded } in &comparison.reselections {
        let is_open = |&&(_, member): &&(InstructionId, Span)| !respelt.contains(&member.as_written());
        // In a loop it would join the selection of every pass.
        for &(id, _) in included.iter().filter(is_open).filter(|_| place.pass == 0) {
            editor.add_member(*place, new.model.instruction_name(id));
        }
        for &(id, _) in excluded {
            editor.add_exception(*place, new.model.instruction_name(id));
        }
    }
    comparison.stale_paths.iter().for_each(|path| mend_path(comparison, path, editor));
}

/// A pattern whose instructions all have new names is spelt anew if that takes just those, and else gives way to
/// the names. Returns the places of the first kind.
fn mend_dead_patterns(comparison: &Comparison, editor: &mut Editor) -> OrderedSet<Span> {
    let [old, new] = comparison.versions;
    let index = std::cell::LazyCell::new(|| {
        NameIndex::new(new.model.instructions.iter().map(|it| new.model.text(it.name)))
    });
    let mut pasted = Pasted::default();
    for pattern in patterns(old).filter(|&it| new.expansion.ties.members.of_pattern(it).is_empty()) {
        let members = old.expansion.ties.members.of_pattern(pattern).iter().map(|&id| InstructionId(id));
        let pairs: Vec<_> =
            members.filter_map(|id| Some([id, comparison.alignment.successors[id]?])).collect();
        let names = |&[was, is]: &[InstructionId; 2]| {
            [old.model.instruction_name(was), new.model.instruction_name(is)]
        };
        let takes_just_those = |text: String| {
            let mut heirs: Vec<u32> = pairs.iter().map(|pair| pair[1].0).collect();
            heirs.sort_unstable();
            index.find(as_regex(&text)).is_ok_and(|found| found.names == heirs)
        };
        let spellings: OrderedSet<_> =
            pairs.iter().map(names).map(|[was, is]| respelling(old.text(pattern.name), was, is)).collect();
        let fits = spellings.len() == 1 && spellings[0].clone().is_some_and(takes_just_those);
        for [was, is] in pairs.iter().map(names) {
            if fits {
                pasted.add(pattern.span, was, is);
            } else if pattern.span.pass == 0 && expectation_at(new, pattern.span).is_none() {
                editor.add_member(pattern.span, is);
            }
        }
    }
    pasted.respell(editor)
}

fn patterns(version: Version<'_>) -> impl Iterator<Item = Ident> {
    let selecting = version.program.subunits.iter().flat_map(|subunit| subunit.selection.patterns());
    selecting.chain(version.program.loose_patterns())
}

fn expectation_at(version: Version, place: Span) -> Option<Span> {
    version.program.expectations.iter().map(|it| it.span).find(|span| span.contains(place))
}

/// Whether the word is one of a list that means something without it.
fn is_dispensable(editor: &mut Editor, word: Span) -> bool {
    let (tokens, at) = editor.locate(word);
    let head = statement(&tokens, at).start;
    let opening = tokens[head..at].iter().rfind(|token| token.kind.nesting() != 0);
    let verb = editor.sources.text(Span::new(word.file, tokens[head].start, tokens[head].end));
    opening.is_some_and(|token| token.kind == Kind::OpenBracket)
        || ["rename", "eliminate", "eliminate_zero"].contains(&verb)
}

/// The pair still fuses, although LLVM no longer has that name for it.
fn drop_feature_of_fusion(editor: &mut Editor, word: Span) {
    let (tokens, at) = editor.locate(word);
    let head = statement(&tokens, at).start;
    let text = |at: usize| editor.sources.text(Span::new(word.file, tokens[at].start, tokens[at].end));
    if text(head) == "fuse" && text(at - 1) == "as" {
        editor.replace(Span { start: tokens[at - 2].end, ..word }, "");
    }
}

fn mend_opcodes(comparison: &Comparison, editor: &mut Editor) {
    let [_, new] = comparison.versions;
    let mut pasted = Pasted::default();
    for &(name, heir) in &comparison.stale_opcodes {
        let (was, written) = (new.text(name.name), editor.sources.text(name.span));
        let mut places = vec![name.span];
        if written.contains("${") {
            heir.into_iter().for_each(|heir| pasted.add(name.span, was, new.text(heir)));
            continue;
        } else if written != was {
            // It is the value of a variable, and stands in a list.
            places = entries(editor, was);
        }
        for place in places {
            match (heir, expectation_at(new, place)) {
                (Some(heir), _) => editor.replace(place, new.text(heir)),
                (None, Some(expectation)) => editor.remove_statement(expectation),
                (None, None) if place == name.span || is_dispensable(editor, place) => {
                    editor.remove_member(place)
                }
                (None, None) => {}
            }
        }
    }
    pasted.respell(editor);
}

/// Where a word stands in the lists of loops and constants.
pub fn entries(editor: &mut Editor, word: &str) -> Vec<Span> {
    let mut places = Vec::new();
    for file in editor.program.files_with_rules() {
        let mut depth = 0;
        for token in editor.tokens(file).iter() {
            depth += i32::from(token.kind == Kind::OpenBracket) - i32::from(token.kind == Kind::CloseBracket);
            let span = Span::new(file, token.start, token.end);
            places.extend((depth > 0 && editor.sources.text(span) == word).then_some(span));
        }
    }
    places
}

/// Names and patterns that stand for several renamed things, with the old and the new name of each.
#[derive(Default)]
pub struct Pasted<'a>(OrderedMap<Span, Vec<[&'a str; 2]>>);

impl<'a> Pasted<'a> {
    pub fn add(&mut self, place: Span, old: &'a str, new: &'a str) {
        self.0.entry(place.as_written()).or_default().push([old, new]);
    }

    /// Rewrites the plain start or end of each, where all its names changed there alike. Returns their places.
    pub fn respell(self, editor: &mut Editor) -> OrderedSet<Span> {
        let mut respelt = OrderedSet::default();
        for (place, renames) in self.0 {
            let written = editor.sources.text(place);
            let texts: OrderedSet<_> =
                renames.iter().map(|&[old, new]| respelling(written, old, new)).collect();
            if let (1, Some(Some(text))) = (texts.len(), texts.first()) {
                editor.replace(place, text);
                respelt.insert(place);
            }
        }
        respelt
    }
}

/// `VPLUS_${mx}`, for `VADD_${mx}` that stood for `VADD_M1`, which is now `VPLUS_M1`.
pub fn respelling(written: &str, old: &str, new: &str) -> Option<String> {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
    let body = written.trim_start_matches('"');
    let opening = &written[..written.len() - body.len()];
    let (body, closing) = body.split_at(body.trim_end_matches(['"', '$']).len());
    let (start, rest) = body.split_at(body.len() - body.trim_start_matches(is_plain).len());
    let (middle, end) = rest.split_at(rest.trim_end_matches(is_plain).len());
    if let Some(new_start) = old.strip_prefix(start).and_then(|rest| new.strip_suffix(rest)) {
        return Some([opening, new_start, middle, end, closing].concat());
    }
    let new_end = new.strip_prefix(old.strip_suffix(end)?)?;
    Some([opening, start, middle, new_end, closing].concat())
}

/// An idiom whose instructions no longer agree on a name is written again for those that changed.
fn mend_path(comparison: &Comparison, path: &StalePath, editor: &mut Editor) {
    let [old, new] = comparison.versions;
    let names: OrderedSet<_> = path.changed.iter().map(|&(_, name)| name).collect();
    if let (true, 1, Some(&Some(name))) = (path.is_everywhere, names.len(), names.first()) {
        return editor.replace(path.place, new.text(name));
    }
    let (tokens, at) = editor.locate(path.place);
    let range = statement(&tokens, at);
    let span = |at: usize| Span::new(path.place.file, tokens[at].start, tokens[at].end);
    let sources_end = (at..range.end).find(|&at| tokens[at].kind == Kind::CloseParen);
    let (None, Some(close)) = (expectation_at(new, path.place), sources_end) else { return };
    let tail = (close..range.end).find(|&at| tokens[at].kind == Kind::If).unwrap_or(range.end - 1);
    for &(id, name) in &path.changed {
        let was = old.model.instruction_name(id);
        let Some(member) = (close..tail).map(span).find(|&it| editor.sources.text(it) == was) else {
            continue;
        };
        editor.remove_member(member);
        let (Some(name), Some(heir)) = (name, comparison.alignment.successors[id]) else { continue };
        let edit = Edit { span: path.place.as_written(), text: new.text(name).to_owned() };
        let head = editor.edited_text(span(range.start).to(span(close)), vec![edit]);
        let end = editor.sources.text(span(tail - 1).after().to(span(range.end - 1)));
        let copy =
            format!("{head} {}{end}\n{}", new.model.instruction_name(heir), editor.indent(span(range.start)));
        editor.replace(span(range.start).before(), copy);
    }
}

/// Drops the patterns, and their alternatives, that matched among the old instructions and no longer do.
pub fn remove_dead_patterns(earlier: &Compilation, today: &Compilation, editor: &mut Editor) {
    let new = today.version();
    for place in
        today.diagnostics.iter().filter(|it| it.code == Code::UnmatchedPattern).filter_map(|it| it.span())
    {
        match expectation_at(new, place) {
            _ if place.pass != 0 || editor.is_replaced(place) => {}
            Some(expectation) => editor.remove_statement(expectation),
            None => editor.remove_member(place),
        }
    }
    let dead_before = dead_alternatives(earlier);
    let mut by_pattern: OrderedMap<Span, Vec<Span>> = OrderedMap::default();
    for dead in dead_alternatives(today).into_iter().filter(|it| it.pass == 0 && !dead_before.contains(it)) {
        let (tokens, at) = editor.locate(dead);
        by_pattern.entry(Span::new(dead.file, tokens[at].start, tokens[at].end)).or_default().push(dead);
    }
    for (pattern, mut dead) in by_pattern {
        let mut text = editor.sources.text(pattern).to_owned();
        dead.sort_unstable();
        for part in dead.into_iter().rev() {
            let (start, end) = ((part.start - pattern.start) as usize, (part.end - pattern.start) as usize);
            if text[end..].starts_with('|') {
                text.replace_range(start..=end, "");
            } else if text[..start].ends_with('|') {
                text.replace_range(start - 1..end, "");
            }
        }
        editor.replace(pattern, text);
    }
}

/// Of the patterns of instructions and of classes.
fn dead_alternatives(compilation: &Compilation) -> OrderedSet<Span> {
    let of_classes = compilation.diagnostics.iter().filter(|it| it.code == Code::DeadPattern);
    let mut all: OrderedSet<Span> = of_classes.filter_map(|it| it.span()).collect();
    for pattern in patterns(compilation.version()) {
        let found = compilation.expansion.ties.members.matches.get(&pattern.name);
        all.extend(
            found
                .iter()
                .flat_map(|it| &it.dead)
                .map(|dead| compilation.program.part_of_pattern(pattern, dead)),
        );
    }
    all
}
