//! Words what is found in a loop: once for a place, with the values of the first pass that had it.

use super::{Diagnostic, wording};
use crate::id::OrderedMap;
use crate::source::Sources;

pub(super) fn fold(diagnostics: Vec<Diagnostic>, sources: &Sources) -> Vec<Diagnostic> {
    let mut folded = Vec::with_capacity(diagnostics.len());
    // By code and place, where the first stands and the passes of all.
    let mut firsts = OrderedMap::default();
    for mut diagnostic in diagnostics {
        if let Some(span) = diagnostic.span()
            && let Some(values) = sources.values(span)
        {
            let (_, passes) =
                firsts.entry((diagnostic.code, span.as_written())).or_insert((folded.len(), Vec::new()));
            if passes.last() != Some(&values) {
                passes.push(values);
            }
            if passes.len() > 1 {
                continue;
            }
        }
        // An edit to a loop's text would change its other passes too.
        diagnostic.fix = diagnostic.fix.map(|mut fix| {
            if fix.edits.iter().any(|edit| edit.span.pass != 0) {
                fix.edits.clear();
                fix.certain = false;
            }
            fix
        });
        let own = diagnostic.span().and_then(|span| sources.values(span));
        for label in &mut diagnostic.labels {
            if let Some(values) = sources.values(label.span).filter(|&values| Some(values) != own) {
                label.message = format!("{} (with {values})", label.message).trim_start().to_owned();
            }
            label.span = label.span.as_written();
        }
        folded.push(diagnostic);
    }
    for (at, passes) in firsts.into_values() {
        let mut note = format!("with {}", passes[0]);
        wording::shorten(&mut note);
        if passes.len() > 1 {
            note += &format!(
                ", and in {} of the loop",
                match passes.len() - 1 {
                    1 => "1 other pass".to_owned(),
                    more => format!("{more} other passes"),
                }
            );
        }
        folded[at].notes.insert(0, note);
    }
    folded
}
