//! Finds cycles and overlong chains among definitions that name each other.

use super::{Links, Program};
use crate::diagnostic::{Code, Diagnostic, Diagnostics, wording};
use crate::id::{Id, IdVec};
use crate::limits;
use crate::syntax::ast::Ident;
use petgraph::graph::{DiGraph, NodeIndex};

pub struct Checked<I> {
    /// The edges, less all those of a definition that was reported.
    pub links: Links<I>,
    /// Each definition after those that it names.
    pub order: Vec<I>,
    pub faulty: IdVec<I, bool>,
}

const MOST_LABELS: usize = 10;

/// `relation` completes "the `what` `x` … itself".
pub fn check<I: Id>(
    program: &Program,
    mut edges: IdVec<I, Vec<I>>,
    name: impl Fn(I) -> Ident,
    (what, relation): (&str, &str),
    out: &mut Diagnostics,
) -> Checked<I> {
    let mut graph = DiGraph::<(), ()>::with_capacity(edges.len(), 0);
    edges.iter().for_each(|_| _ = graph.add_node(()));
    for (from, targets) in edges.entries() {
        graph.extend_with_edges(
            targets.iter().map(|to| (NodeIndex::new(from.index()), NodeIndex::new(to.index()))),
        );
    }
    let (mut order, mut faulty, mut depth) = (Vec::new(), edges.map(|_| false), edges.map(|_| 0));
    // Unlike Tarjan's, this algorithm does not recurse, so a long chain cannot overflow the stack.
    for mut component in petgraph::algo::kosaraju_scc(&graph) {
        component.sort();
        let members = || component.iter().map(|node| I::new(node.index()));
        for member in members() {
            let subject = || format!("the {what} `{}`", program.text(name(member)));
            depth[member] = edges[member].iter().map(|&next| depth[next] + 1).max().unwrap_or(0);
            if component.len() > 1 || edges[member].iter().any(|next| next.index() == member.index()) {
                let mut error = Diagnostic::new(
                    Code::Cycle,
                    name(member).span,
                    format!("{} {relation} itself", subject()),
                );
                if component.len() > 1 && member.index() == component[0].index() {
                    let names = members().map(|member| program.text(name(member)));
                    error = error
                        .note(format!("the cycle runs through {}", wording::list(names.take(100), "and")));
                    error = members()
                        .skip(1)
                        .take(MOST_LABELS)
                        .fold(error, |error, other| error.label(name(other).span, "part of the cycle"));
                }
                // One cycle is one fault.
                out.extend((member.index() == component[0].index()).then_some(error));
            } else if depth[member] == limits::NESTING + 1 {
                out.push(Diagnostic::limit(
                    name(member).span,
                    &format!("{} starts too long a chain", subject()),
                    limits::NESTING,
                ));
            } else if depth[member] <= limits::NESTING {
                order.push(member);
                continue;
            }
            faulty[member] = true;
            edges[member].clear();
            order.push(member);
        }
    }
    Checked { links: Links(edges), order, faulty }
}
