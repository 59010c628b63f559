//! Words the rules of a timing, and lays them out.

use super::layout::{WIDTH, fill};
use super::naming::Binding;
use super::timing::{OperandTiming, Rules, Slot, Statement, Tree};
use crate::id::{Map, OrderedSet};
use crate::resolve::Program;
use crate::syntax::ast::Verb;

impl Statement {
    /// A rule's verb, and whether it is for operands.
    fn subject(&self) -> Option<(&str, bool)> {
        let Statement::Rule(rule) = self else { return None };
        Some((rule.split('(').next()?, rule.contains(['$', '@'])))
    }
}

/// `word` gives the rules of one arm.
pub fn of_tree(tree: &Tree<String, Rules>, word: &dyn Fn(&Rules) -> Vec<String>) -> Vec<Statement> {
    let arms = match tree {
        Tree::Leaf(rules) => {
            return word(rules)
                .into_iter()
                .chain(rules.others.iter().cloned())
                .map(Statement::Rule)
                .collect();
        }
        Tree::Choice(arms) => arms,
    };
    let mut worded = Vec::new();
    for (test, arm) in arms {
        let head = match (worded.is_empty(), test) {
            (true, Some(test)) => format!("if {test}"),
            (false, Some(test)) => format!("else if {test}"),
            (_, None) => "else".to_owned(),
        };
        worded.push((head, of_tree(arm, word)));
    }
    vec![Statement::Arms(worded)]
}

fn rule(verb: Verb, operand: &OperandTiming, references: &[String], keeps_tags: bool) -> String {
    let after_write = if verb.writes() && keeps_tags { &*operand.after_write } else { "" };
    let after_read = if verb.reads() && keeps_tags { &*operand.after_read } else { "" };
    let operands: String = references.iter().map(|reference| format!(", {reference}")).collect();
    format!("{}({}{operands}){after_write}{after_read};", verb.name(), operand.when)
}

/// The rules of a class, which name no operand.
pub fn for_class(rules: &Rules) -> Vec<String> {
    let verb =
        |operand: &OperandTiming| if let Slot::Write(_) = operand.slot { Verb::Def } else { Verb::Use };
    rules.operands.iter().map(|operand| rule(verb(operand), operand, &[], true)).collect()
}

/// Neighbors that are timed alike share a rule, except for classes of writes, each of which claims its units.
pub fn for_operands(
    program: &Program,
    rules: &Rules,
    bindings: &Map<Slot, OrderedSet<Binding>>,
    keeps_tags: &dyn Fn(&OperandTiming) -> bool,
) -> Vec<String> {
    let mut gathered: Vec<(Verb, &OperandTiming, Vec<String>)> = Vec::new();
    for operand in &rules.operands {
        for &Binding { verb, reference } in &bindings[&operand.slot] {
            let shares = |(other_verb, other, _): &&mut (Verb, &OperandTiming, Vec<String>)| {
                let is_alike = (&other.when, &other.after_write, &other.after_read)
                    == (&operand.when, &operand.after_write, &operand.after_read);
                *other_verb == verb
                    && is_alike
                    && (other.slot == operand.slot || !(rules.names_classes && verb.writes()))
            };
            match gathered.iter_mut().rev().take(2).find(shares) {
                Some((.., references)) => references.push(reference.text(program)),
                None => gathered.push((verb, operand, vec![reference.text(program)])),
            }
        }
    }
    gathered
        .iter()
        .map(|(verb, operand, references)| rule(*verb, operand, references, keeps_tags(operand)))
        .collect()
}

fn on_one_line(statements: &[Statement]) -> String {
    let statement = |statement: &Statement| match statement {
        Statement::Rule(rule) => rule.clone(),
        Statement::Arms(arms) => {
            arms.iter().map(|(head, body)| format!("{head} {}", braced(body))).collect::<Vec<_>>().join(" ")
        }
    };
    statements.iter().map(statement).collect::<Vec<_>>().join(" ")
}

fn braced(body: &[Statement]) -> String {
    if body.is_empty() { "{}".to_owned() } else { format!("{{ {} }}", on_one_line(body)) }
}

/// `head` and a block of `body`, which stays on the head's last line if it fits. `braces` is 2 for `{{ }}`.
pub fn block(head: &str, body: &[Statement], braces: usize) -> String {
    let indent = &head[..head.len() - head.trim_start().len()];
    let open = "{".repeat(braces - 1);
    let close = "}".repeat(braces - 1);
    let short = format!("{head} {open}{}{close}", braced(body));
    if short.lines().last().is_some_and(|line| line.len() <= WIDTH) {
        return short;
    }
    let inner = format!("{indent}  ");
    let mut lines = Vec::new();
    // The writes, the reads and the claims each start a line.
    for run in body.chunk_by(|one, next| one.subject().is_some() && one.subject() == next.subject()) {
        match run {
            [Statement::Arms(arms)] => {
                lines.extend(arms.iter().map(|(head, body)| block(&format!("{inner}{head}"), body, 1)))
            }
            _ => lines.extend(rules_on_lines(&inner, run)),
        }
    }
    format!("{head} {open}{{\n{}\n{indent}}}{close}", lines.join("\n"))
}

fn rules_on_lines(indent: &str, rules: &[Statement]) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for rule in rules.chunks(1).map(on_one_line) {
        match lines.last_mut() {
            Some(line) if line.len() + 1 + rule.len() <= WIDTH => *line += &format!(" {rule}"),
            _ => lines.push(fill(indent, rule.split(' '), " ", "")),
        }
    }
    lines
}

/// A CPU's statement of `keyword`, a list and a block. A short block that does not fit after the list goes below it.
pub fn listing(keyword: &str, words: &[String], body: &[Statement]) -> String {
    let head = match words {
        [only] => format!("  {keyword} {only}"),
        _ => fill(&format!("  {keyword} {} ", words[0]), &words[1..], " ", ""),
    };
    let after = block(&head, body, 1);
    let below = format!("      {}", braced(body));
    if after.lines().count() > head.lines().count() && below.len() <= WIDTH {
        format!("{head}\n{below}")
    } else {
        after
    }
}

/// The words, each but the last with its comma.
pub fn with_commas(words: impl IntoIterator<Item = String>) -> Vec<String> {
    let mut words: Vec<String> = words.into_iter().collect();
    let last = words.len().saturating_sub(1);
    words[..last].iter_mut().for_each(|word| word.push(','));
    words
}
