//! Writes how each instruction is spelled, and the features that it needs.
//!
//! Only `measure` reads this, so it is one piece of text, which other commands pass over unparsed.

use super::layout::identifier;
use super::records::{Record, Records};
use crate::id::OrderedMap;
use std::fmt::Write;

/// Empty if no instruction has a spelling.
pub fn table(records: &Records) -> String {
    let mut by_needs: OrderedMap<String, String> = OrderedMap::default();
    for instruction in records.of_class("Instruction").filter(|it| !it.flag("isPseudo")) {
        let spelling = first_variant(instruction.text("AsmString"));
        let spelling = spelling.split_whitespace().collect::<Vec<_>>().join(" ");
        // `}]` would end the text.
        if !spelling.is_empty() && !spelling.contains("}]") {
            let lines = by_needs.entry(needs(instruction)).or_default();
            _ = writeln!(lines, "    {} {spelling}", identifier(instruction.name()));
        }
    }
    by_needs.sort_keys();
    by_needs.iter().map(|(needs, lines)| format!("  ({needs})\n{lines}")).collect()
}

fn needs(instruction: Record) -> String {
    let named = instruction.records("Predicates").filter(|it| !it.is_anonymous());
    named.map(|it| identifier(it.name())).collect::<Vec<_>>().join(" ")
}

/// `{a|b}` gives `a`. Braces within it, after a `$` and after a backslash are text.
fn first_variant(template: &str) -> String {
    let mut text = String::new();
    let mut depth = 0_u32;
    let mut is_in_variants = false;
    let mut is_skipping = false;
    let mut previous = ' ';
    for character in template.chars() {
        let is_escaped = previous == '\\';
        let mut is_kept = !is_skipping;
        match character {
            '\\' => is_kept = false,
            '{' if !is_escaped => {
                if depth == 0 && previous != '$' {
                    (is_in_variants, is_kept) = (true, false);
                }
                depth += 1;
            }
            '}' if !is_escaped && depth > 0 => {
                depth -= 1;
                if depth == 0 && is_in_variants {
                    (is_in_variants, is_skipping, is_kept) = (false, false, false);
                }
            }
            '|' if !is_escaped && is_in_variants && depth == 1 => (is_skipping, is_kept) = (true, false),
            _ => {}
        }
        text.extend(is_kept.then_some(character));
        previous = character;
    }
    text
}

#[test]
fn the_first_variant_is_taken() {
    assert_eq!(first_variant("cmov${cond}{q} {$b, $a|$a, $b}"), "cmov${cond}q $b, $a");
    assert_eq!(first_variant("add {$a, $d {${mask}} {z}|$d {${mask}} {z}, $a}"), "add $a, $d {${mask}} {z}");
    assert_eq!(first_variant(r"ld \{$t\}, [$n]"), "ld {$t}, [$n]");
}
