//! Edits the model to follow a rename: in place if the old name is gone, else with a second rule.

use super::Finding;
use super::clauses::Clauses;
use super::evidence::Evidence;
use crate::diagnostic::Diagnostic;
use crate::id::{Map, OrderedMap, OrderedSet, Set};
use crate::lint::Linter;
use crate::model::ShapeId;
use crate::source::{Edit, Span};
use crate::specialize::instances::BoundRule;
use crate::syntax::Name;
use crate::syntax::ast::{self, StatementKind, Verb};

pub struct Planner<'a> {
    linter: &'a Linter<'a>,
    /// For each reference, its new names, and the shapes that are to take each.
    renames: Map<Span, OrderedMap<Name, Set<ShapeId>>>,
    /// For each rule and shape, the names that have to change.
    lost_names: Map<(Span, ShapeId), Set<Name>>,
    clauses: Clauses,
}

impl<'a> Planner<'a> {
    pub fn new(linter: &'a Linter<'a>, findings: &[Finding]) -> Self {
        let clauses = Clauses::new(linter);
        let mut planner = Planner { linter, renames: Map::default(), lost_names: Map::default(), clauses };
        for finding in findings {
            let shape = linter.model.classes[finding.class].shape;
            planner
                .renames
                .entry(finding.lost.path.span)
                .or_default()
                .entry(finding.new_name)
                .or_default()
                .insert(shape);
            if let Some(rule) = finding.lost.rule {
                planner
                    .lost_names
                    .entry((rule.syntax.span, shape))
                    .or_default()
                    .insert(finding.lost.path.name);
            }
        }
        planner
    }

    pub fn add_fix(&self, error: Diagnostic, (old, new): (&str, &str), findings: &[&Finding]) -> Diagnostic {
        let Linter { program, clients, model, .. } = self.linter;
        let mut certain = findings.iter().all(|finding| finding.certain);
        let (mut edits, mut copies) = (Vec::new(), OrderedMap::<Span, (&BoundRule, Vec<Edit>)>::default());
        let mut adds_names = false;
        let references: OrderedMap<Span, &Finding> =
            findings.iter().map(|&finding| (finding.lost.path.span, finding)).collect();
        for (span, finding) in references {
            let (lost, renames) = (finding.lost, &self.renames[&span]);
            let shapes: OrderedSet<ShapeId> = clients.distinct_shapes(lost.holder);
            // An operand can go without a rule on purpose, so being in the right place proves nothing. Nor can one name
            // have become several. An only result is the exception.
            let is_only_result = |shape: &ShapeId| {
                lost.verb.is_some_and(Verb::writes) && program.shapes[*shape].ordinals(true).count() == 1
            };
            let is_weak = renames.len() > 1
                || finding.evidence == Evidence::SamePlace && !self.changes_nothing(finding);
            certain &= !is_weak || renames.values().flatten().all(is_only_result);
            // A client that the new name would reach by chance must keep its timing.
            let renamed = lost.renamed(finding.new_name);
            let reached =
                |shape: &&ShapeId| program.shapes[**shape].find(program, &renamed, lost.verb).is_ok();
            certain &= shapes.iter().filter(reached).all(|shape| renames[&finding.new_name].contains(shape));
            let mut all_shapes = shapes.iter().chain(self.clauses.tested_for(span));
            let still_needed =
                all_shapes.any(|&shape| program.shapes[shape].named(lost.path.name).next().is_some());
            let edit = Edit { span, text: program.names[finding.new_name].to_owned() };
            match lost.rule {
                _ if !still_needed && renames.get_index_of(&finding.new_name) == Some(0) => {
                    certain &= lost.rule.is_some() || renames.len() == 1;
                    edits.push(edit);
                }
                Some(rule) if rule.has_siblings() => {
                    edits.push(Edit { span: lost.reference.span.after(), text: format!(", ${}", edit.text) });
                    certain &= lost.reference.ty.is_none() && lost.verb.is_some();
                    adds_names = true;
                }
                Some(rule) => {
                    certain &= self.lost_names[&(rule.syntax.span, model.classes[finding.class].shape)].len() == 1;
                    copies.entry(rule.syntax.span).or_insert((rule, Vec::new())).1.push(edit);
                }
                None => return error.note(format!("help: other instructions still need `${old}`, so write a second test or rule for `${new}`")),
            }
        }
        let help = if adds_names {
            format!("name `${new}` too, since other instructions need `${old}`")
        } else if copies.is_empty() {
            format!("write `${new}`")
        } else {
            format!("add the same rule for `${new}`, since other instructions need the one that is there")
        };
        edits.extend(copies.into_values().map(|(rule, renames)| self.copy(rule, renames)));
        edits.extend(self.clauses.edits(model, findings));
        error.fix(help, edits, certain)
    }

    /// Whether the lost rule says only what the default says.
    fn changes_nothing(&self, finding: &Finding) -> bool {
        finding
            .lost
            .rule
            .is_some_and(|rule| rule.is_default_read(&self.linter.model.cpus[finding.cpu].machine))
    }

    /// Repeats the rule's statement, guard included, laid out as it is.
    fn copy(&self, rule: &BoundRule, mut renames: Vec<Edit>) -> Edit {
        let mut span = rule.syntax.span;
        ast::walk(&self.linter.program.latencies[rule.latency].body, &mut |statement| {
            if matches!(&statement.kind, StatementKind::Rule(own) if own.span == rule.syntax.span) {
                span = statement.span;
            }
        });
        let text = &self.linter.sources[span.file].text;
        let mut copy = text[span.range()].to_owned();
        renames.sort_by_key(|edit| std::cmp::Reverse(edit.span));
        for edit in renames {
            copy.replace_range(
                (edit.span.start - span.start) as usize..(edit.span.end - span.start) as usize,
                &edit.text,
            );
        }
        let indent = text[..span.start as usize].rsplit(['\n', '\r']).next().unwrap_or_default();
        let (rest, newline) =
            text[span.end as usize..].split_at(text[span.end as usize..].find(['\n', '\r']).unwrap_or(0));
        if indent.trim().is_empty()
            && newline.starts_with(['\n', '\r'])
            && (rest.trim().is_empty() || rest.trim().starts_with("//"))
        {
            let newline = if newline.starts_with("\r\n") { "\r\n" } else { &newline[..1] };
            return Edit {
                span: Span { end: span.end + rest.len() as u32, ..span }.after(),
                text: format!("{newline}{indent}{copy}"),
            };
        }
        Edit { span: span.after(), text: format!(" {copy}") }
    }
}
