//! Names with a suffix that are timed unlike the names without it, where the suffix usually changes nothing.

use super::{Pair, View};
use crate::diagnostic::Code;
use crate::lint::advice::{Figure, Finding, Findings};

pub fn check(view: View, is_imported: bool, findings: &mut Findings) {
    let latency = |id| view.summary(id).and_then(|summary| summary.latency());
    for pairs in &view.siblings.suffixed {
        let timed = |pair: &&Pair| latency(pair.plain).is_some();
        let (same, odd): (Vec<&Pair>, Vec<&Pair>) = pairs.iter().filter(timed).partition(|pair| {
            latency(pair.plain).map(|it| it.cycles) == latency(pair.marked).map(|it| it.cycles)
        });
        if same.len() < 2 * odd.len() {
            continue;
        }
        for &Pair { plain, marked } in odd {
            let Some(usual) = view.summary(plain) else { continue };
            let Some(theirs) = usual.latency() else { continue };
            let sibling = view.name(plain);
            let beside = Figure::new(theirs.span, format!("`{sibling}` takes {}", theirs.cycles));
            let finding = match (view.summary(marked), latency(marked)) {
                (Some(summary), Some(own)) => {
                    let complaint =
                        format!("differs from `{sibling}`, though that suffix seldom changes a latency");
                    let odd = Figure::new(own.span, format!("`{}` takes {}", view.name(marked), own.cycles));
                    // LLVM's models time many twins apart on purpose. A slip shows as an override that misses one.
                    let is_left_out = summary.behavior.is_listed && !usual.behavior.is_listed;
                    let weight = (own.cycles - theirs.cycles).abs();
                    Finding {
                        weight,
                        is_weak: is_imported && !is_left_out,
                        ..Finding::new(Code::OddTwin, complaint, odd)
                    }
                }
                (None, _) => {
                    let odd = Figure::new(theirs.span, format!("this leaves out `{}`", view.name(marked)));
                    let complaint = format!("has no timing, though `{sibling}` has");
                    Finding { is_weak: is_imported, ..Finding::new(Code::OddTwin, complaint, odd) }
                }
                _ => continue,
            };
            findings.add(u32::from(finding.is_weak), finding.beside(beside), [marked]);
        }
    }
}
