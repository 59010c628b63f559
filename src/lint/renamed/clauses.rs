//! The operands that `tied`, `clears`, idioms and expectations name. A fix must neither break these nor leave them stale.

use super::Finding;
use crate::id::{Map, OrderedMap, OrderedSet};
use crate::lint::Linter;
use crate::model::{InstructionId, Model, PredicateId, ShapeId};
use crate::resolve::{Formula, Program};
use crate::source::{Edit, Ident, Span};
use crate::syntax::ast::OperandTarget;
use crate::syntax::facts::CoreFact;

/// One place that names an operand.
struct Mention {
    path: Ident,
    /// Each must have that operand.
    shapes: OrderedSet<ShapeId>,
    in_instruction: bool,
}

#[derive(Default)]
pub struct Clauses {
    /// Those that none of their shapes can answer.
    stale: Vec<Mention>,
    /// For each operand in a predicate, the shapes of the idioms that test it.
    tested: Map<Span, OrderedSet<ShapeId>>,
}

impl Clauses {
    pub fn new(linter: &Linter) -> Self {
        let program = linter.program;
        let mut clauses = Clauses::default();
        for instruction in program.instructions.iter() {
            for path in instruction.syntax.fields.clauses().flat_map(|clause| clause.operands()) {
                let shapes = OrderedSet::from_iter([instruction.shape]);
                clauses.add(program, Mention { path, shapes, in_instruction: true });
            }
        }
        for subject in program.expectations.iter().flat_map(|it| it.expected.subjects()) {
            let Some(path) = subject.operand else { continue };
            let members = linter.expansion.ties.members.of_subject(program, subject);
            let shapes =
                members.into_iter().map(|id| program.instructions[InstructionId(id)].shape).collect();
            clauses.add(program, Mention { path, shapes, in_instruction: false });
        }
        let mut served: OrderedMap<PredicateId, OrderedSet<ShapeId>> = OrderedMap::default();
        for statement in program.cpus.iter().flat_map(|cpu| &cpu.core) {
            let CoreFact::Idiom { sources, instructions, predicate, .. } = &statement.fact else { continue };
            let ids = instructions.iter().filter_map(|name| program.instructions.find(name.name));
            let shapes: OrderedSet<ShapeId> = ids.map(|id| program.instructions[id].shape).collect();
            for &path in sources {
                clauses.add(program, Mention { path, shapes: shapes.clone(), in_instruction: false });
            }
            let mut pending = Vec::from_iter(predicate.and_then(|name| program.predicates.find(name.name)));
            while let Some(id) = pending.pop() {
                let own = served.entry(id).or_default();
                if !shapes.is_subset(own) {
                    own.extend(&shapes);
                    pending.extend(&program.predicates[id].uses);
                }
            }
        }
        for (id, shapes) in served {
            for path in tested_paths(&program.predicates[id].formula) {
                clauses.tested.insert(path.span, shapes.clone());
                // If a rule tests it, the rule's fix covers it.
                if linter.clients.testers[id].is_empty() {
                    clauses.add(program, Mention { path, shapes: shapes.clone(), in_instruction: false });
                }
            }
        }
        clauses
    }

    fn add(&mut self, program: &Program, mention: Mention) {
        let lacks_it = |&shape: &ShapeId| program.shapes[shape].named(mention.path.name).next().is_none();
        if mention.shapes.iter().all(lacks_it) {
            self.stale.push(mention);
        }
    }

    /// The shapes of the idioms that test the operand at `span`.
    pub fn tested_for(&self, span: Span) -> impl Iterator<Item = &ShapeId> {
        self.tested.get(&span).into_iter().flatten()
    }

    /// Renames what the findings show to have been renamed.
    pub fn edits(&self, model: &Model, findings: &[&Finding]) -> Vec<Edit> {
        let mut edits = Vec::new();
        for Mention { path, shapes, in_instruction } in &self.stale {
            let explains = |finding: &&&Finding| {
                let has_new = |&shape: &ShapeId| model.shapes[shape].named(finding.new_name).next().is_some();
                // A file that only lists instructions is never edited, and would hold up the whole fix.
                let can_edit = !in_instruction || path.span.file == finding.lost.path.span.file;
                finding.lost.path.name == path.name
                    && can_edit
                    && shapes.contains(&model.classes[finding.class].shape)
                    && shapes.iter().all(has_new)
            };
            if let Some(finding) = findings.iter().find(explains) {
                edits.push(Edit { span: path.span, text: model.names[finding.new_name].to_owned() });
            }
        }
        edits
    }
}

fn tested_paths(formula: &Formula) -> Vec<Ident> {
    let mut paths = Vec::new();
    formula.walk(&mut |part| {
        let Formula::Check(check, _) = part else { return };
        for reference in check.operands() {
            if let OperandTarget::Path(path, _) = reference.target {
                paths.push(path);
            }
        }
    });
    paths
}
