//! What advice and the audit report.

use crate::diagnostic::{Code, Diagnostic, Fix, Level, Levels, wording};
use crate::id::OrderedMap;
use crate::model::{CpuId, InstructionId, Model};
use crate::source::Span;

/// A fact, and the place that sets it.
#[derive(Clone)]
pub struct Figure {
    pub text: String,
    pub span: Span,
}

impl Figure {
    pub fn new(span: Span, text: impl Into<String>) -> Self {
        Figure { text: text.into(), span }
    }
}

/// Instructions that look wrong for one cause.
#[derive(Clone)]
pub struct Finding {
    pub code: Code,
    pub cpu: CpuId,
    /// It is about the first instruction. With `follows_name`, it reads on from that one's name.
    pub complaint: String,
    pub follows_name: bool,
    pub instructions: Vec<InstructionId>,
    pub odd: Figure,
    pub sibling: Option<Figure>,
    pub fix: Option<Fix>,
    /// Among findings of one code, the higher is the stronger.
    pub weight: i64,
    /// Most such findings are deliberate, so it is shown only on request.
    pub is_weak: bool,
}

impl Finding {
    pub fn new(code: Code, complaint: impl Into<String>, odd: Figure) -> Self {
        Finding {
            code,
            cpu: CpuId(0),
            complaint: complaint.into(),
            follows_name: true,
            instructions: Vec::new(),
            odd,
            sibling: None,
            fix: None,
            weight: 0,
            is_weak: false,
        }
    }

    pub fn beside(self, sibling: Figure) -> Self {
        Finding { sibling: Some(sibling), ..self }
    }

    pub fn help(self, message: impl Into<String>) -> Self {
        Finding { fix: Some(Fix { message: message.into(), edits: Vec::new(), certain: false }), ..self }
    }

    pub fn message(&self, model: &Model) -> String {
        match self.instructions.first().filter(|_| self.follows_name) {
            Some(&first) => format!("`{}` {}", model.instruction_name(first), self.complaint),
            None => self.complaint.clone(),
        }
    }

    /// Less the instructions for which it is allowed, at its own places or at theirs. `None` if nothing is left.
    pub fn without(mut self, model: &Model, is_allowed: &dyn Fn(Code, &[Span]) -> bool) -> Option<Self> {
        if self.instructions.is_empty() {
            return (!is_allowed(self.code, &[self.odd.span])).then_some(self);
        }
        self.instructions
            .retain(|&id| !is_allowed(self.code, &[self.odd.span, model.instructions[id].name.span]));
        (!self.instructions.is_empty()).then_some(self)
    }

    /// The name of an instruction for which it has `level`.
    pub fn instruction_at(&self, level: Level, model: &Model, levels: &Levels) -> Option<Span> {
        let mut names = self.instructions.iter().map(|&id| model.instructions[id].name.span);
        names.find(|&name| levels.at(self.code, [self.odd.span, name].into_iter()) == level)
    }

    pub fn diagnostic(self, model: &Model, levels: &Levels) -> Diagnostic {
        // A diagnostic has the level of its labels' places.
        let own_level = levels.at(self.code, [self.odd.span].into_iter());
        let mut stricter = [Level::Deny, Level::Warn].into_iter().take_while(|&level| level != own_level);
        let raised_at = stricter.find_map(|level| self.instruction_at(level, model, levels));
        let mut advice = Diagnostic::new(self.code, self.odd.span, self.message(model)).here(self.odd.text);
        if let Some(sibling) = self.sibling {
            advice = advice.label(sibling.span, sibling.text);
        }
        if let Some(name) = raised_at {
            advice = advice.label(name, "its level is raised for this instruction");
        }
        let others = &self.instructions[usize::from(self.follows_name).min(self.instructions.len())..];
        if !others.is_empty() {
            let names = wording::list(others.iter().map(|&id| model.instruction_name(id)), "and");
            let lead = if self.follows_name { "the same goes for" } else { "it concerns" };
            advice = advice.note(format!("{lead} {names}"));
        }
        advice.fix = self.fix;
        advice
    }
}

/// The findings on one CPU. Those with one code, place and cause are one.
pub struct Findings {
    cpu: CpuId,
    by_cause: OrderedMap<(Code, Span, u32), Finding>,
}

impl Findings {
    pub fn new(cpu: CpuId) -> Self {
        Findings { cpu, by_cause: OrderedMap::default() }
    }

    /// `cause` tells apart the findings of one code at one place.
    pub fn add(
        &mut self,
        cause: u32,
        finding: Finding,
        instructions: impl IntoIterator<Item = InstructionId>,
    ) {
        let entry = self.by_cause.entry((finding.code, finding.odd.span, cause));
        let weight = finding.weight;
        let kept = entry.or_insert(Finding { cpu: self.cpu, ..finding });
        kept.weight = kept.weight.max(weight);
        kept.instructions.extend(instructions);
    }

    pub fn finish(self) -> impl Iterator<Item = Finding> {
        self.by_cause.into_values().map(|mut finding| {
            // The words are about the first, which so must stay in front.
            if let Some(&first) = finding.instructions.first() {
                finding.instructions.sort_unstable_by_key(|&id| (id != first, id));
                finding.instructions.dedup();
            }
            finding
        })
    }
}
