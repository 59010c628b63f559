//! The dead parts of an imported model's patterns.
//!
//! Most do no harm: a pattern lists every width, and some do not exist. One is likely a slip if a small
//! change to it would match an instruction that no override of the CPU covers.

use crate::diagnostic::Code;
use crate::id::Set;
use crate::lint::advice::{Figure, Finding, Reviewed};
use crate::model::{CpuId, InstructionId, Model};
use crate::pattern::NameIndex;
use crate::resolve::as_regex;
use crate::source::Span;
use rayon::prelude::*;
use std::ops::Range;

pub struct Pattern {
    pub cpu: CpuId,
    pub text: String,
    pub span: Span,
    /// Words for where LLVM has it, or nothing.
    pub origin: String,
}

pub fn patterns(subject: Reviewed) -> Vec<Pattern> {
    let mut patterns = Vec::new();
    for (cpu, expanded) in subject.expansion.cpus.entries() {
        for subunit in expanded.instances.iter().filter_map(|instance| instance.site.subunit) {
            for pattern in subject.program.subunits[subunit].selection.patterns() {
                // Only these can have a dead part.
                let text = as_regex(subject.program.text(pattern));
                if text.contains(['|', '[']) {
                    patterns.push(Pattern {
                        cpu,
                        text: text.to_owned(),
                        span: pattern.span,
                        origin: String::new(),
                    });
                }
            }
        }
    }
    patterns
}

pub fn check(model: &Model, mut patterns: Vec<Pattern>, cpus: &[CpuId]) -> Vec<Finding> {
    patterns.retain(|pattern| cpus.contains(&pattern.cpu));
    let index = NameIndex::with_letters(model.instructions.ids().map(|id| model.instruction_name(id)));
    patterns.par_iter().flat_map_iter(|pattern| dead_parts(model, &index, pattern)).collect()
}

fn dead_parts(model: &Model, index: &NameIndex, pattern: &Pattern) -> Vec<Finding> {
    let Ok(found) = index.find(&pattern.text) else { return Vec::new() };
    let whole = (found.names.is_empty() && found.dead.is_empty()).then_some(0..pattern.text.len());
    let alternatives =
        found.dead.iter().cloned().chain(whole).map(|dead| (Code::DeadPattern, "alternative", dead));
    let letters = found.dead_letters.iter().map(|dead| (Code::DeadLetter, "letter", dead.clone()));
    let mut findings = Vec::new();
    for (code, what, dead) in alternatives.chain(letters) {
        let Pattern { text, origin, .. } = pattern;
        let mut complaint =
            format!("the {what} `{}` of \"{text}\"{origin} matches no instruction", &text[dead.clone()]);
        let is_left_out = |id: &InstructionId| {
            found.names.binary_search(&id.0).is_err()
                && model.cpus[pattern.cpu]
                    .behaviors_of(model.class_of(*id))
                    .all(|behavior| behavior.is_listed)
        };
        let near = near_misses(text, &dead).and_then(|text| index.matches(&text).ok()).unwrap_or_default();
        let instructions: Vec<_> = near.into_iter().map(InstructionId).filter(is_left_out).collect();
        if let Some(&first) = instructions.first() {
            complaint +=
                &format!("; it nearly matches `{}`, which no override covers", model.instruction_name(first));
        }
        findings.push(Finding {
            cpu: pattern.cpu,
            follows_name: false,
            is_weak: instructions.is_empty(),
            instructions,
            ..Finding::new(code, complaint, Figure::new(pattern.span, "the pattern"))
        });
    }
    findings
}

/// The pattern, with a word changed to all that are one slip away: a letter more or fewer, two letters swapped,
/// or one in the other case. Another letter or digit is no slip, since that is how widths differ.
fn near_misses(pattern: &str, dead: &Range<usize>) -> Option<String> {
    let word = &pattern[dead.clone()];
    if !(3..=40).contains(&word.len())
        || !word.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
    {
        return None;
    }
    let mut spellings = Set::default();
    for at in 0..word.len() {
        let (before, letter, after) = (&word[..at], &word[at..at + 1], &word[at + 1..]);
        spellings.insert(format!("{before}{after}"));
        spellings.insert(format!("{before}.{letter}{after}"));
        spellings.insert(format!("{before}[{}{}]{after}", letter.to_lowercase(), letter.to_uppercase()));
        if !after.is_empty() {
            spellings.insert(format!("{before}{}{letter}{}", &after[..1], &after[1..]));
        }
    }
    let spellings: Vec<_> = spellings.into_iter().collect();
    Some(format!("{}({}){}", &pattern[..dead.start], spellings.join("|"), &pattern[dead.end..]))
}
