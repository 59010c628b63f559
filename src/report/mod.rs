//! A model as one HTML page that needs no network. The data goes in as JSON, and the scripts draw it.

mod diagram;
mod machine;
mod timings;

use crate::driver::Compilation;
use crate::id::OrderedSet;
use crate::model::coverage::Coverage;
use crate::model::{CpuId, Direction, Model, Shape};
use rayon::prelude::*;
use serde::Serialize;

const SCRIPTS: [&str; 9] = [
    include_str!("page/common.js"),
    include_str!("page/table.js"),
    include_str!("page/pipeline.js"),
    include_str!("page/machine.js"),
    include_str!("page/coverage.js"),
    include_str!("page/detail.js"),
    include_str!("page/place.js"),
    include_str!("page/address.js"),
    include_str!("page/main.js"),
];

/// What the scripts see. `page/common.js` gives the same types.
#[derive(Serialize)]
struct Data<'a> {
    title: &'a str,
    /// Each instruction's name and class.
    instructions: Vec<(&'a str, u32)>,
    /// Each class's place in `signatures`.
    classes: Vec<usize>,
    signatures: Vec<String>,
    cpus: Vec<Cpu<'a>>,
}

#[derive(Serialize)]
struct Cpu<'a> {
    #[serde(flatten)]
    machine: machine::Drawing<'a>,
    #[serde(flatten)]
    timings: timings::Timings<'a>,
    coverage: [usize; 3],
}

/// The page for `cpus`, or for all CPUs if it is empty. `title` serves if the description names no family.
pub fn page(compilation: &Compilation, cpus: &[CpuId], title: &str) -> String {
    let Compilation { model, .. } = compilation;
    let cpus: Vec<_> = model.cpus.ids().filter(|id| cpus.is_empty() || cpus.contains(id)).collect();
    // The tables are packed on first use, which must not happen inside the parallel loop.
    compilation.family();
    let gather = |&id: &CpuId| Cpu {
        machine: machine::describe(model, &model.cpus[id]),
        timings: timings::gather(compilation, id),
        coverage: Coverage::counts(model, id),
    };
    let mut signatures = OrderedSet::default();
    let classes = model.classes.iter();
    let classes =
        classes.map(|class| signatures.insert_full(signature(model, &model.shapes[class.shape])).0).collect();
    let data = Data {
        title: model.family.map_or(title, |name| model.text(name)),
        instructions: model
            .instructions
            .ids()
            .map(|id| (model.instruction_name(id), model.class_of(id).0))
            .collect(),
        classes,
        signatures: signatures.into_iter().collect(),
        cpus: cpus.par_iter().map(gather).collect(),
    };
    // With no `<` in it, nothing in the data can end its element or open a comment.
    let data = serde_json::to_string(&data).expect("every key is a string").replace('<', "\\u003c");
    // The data goes in last, so that it is never searched for a marker.
    include_str!("page/page.html")
        .replacen("{style}", include_str!("page/style.css"), 1)
        .replacen("{scripts}", &SCRIPTS.join("\n"), 1)
        .replacen("{data}", &data, 1)
}

/// Whether a file that starts with these bytes is such a page.
pub fn is_page(start: &[u8]) -> bool {
    String::from_utf8_lossy(start).contains(r#"<meta name="generator" content="mdlc">"#)
}

/// `out GPR d, GPR a, ...`.
fn signature(model: &Model, shape: &Shape) -> String {
    let operands = shape.leaves.iter().map(|leaf| {
        let direction = if leaf.direction == Direction::Out { "out " } else { "" };
        let kind = if leaf.is_implicit() { "implicit" } else { model.type_name(leaf.ty) };
        format!("{direction}{kind} {}", &model.names[leaf.path])
    });
    operands.chain(shape.variadic.then(|| "...".to_owned())).collect::<Vec<_>>().join(", ")
}
