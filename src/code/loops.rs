//! Finds the loops of a control flow that has one node for each instruction.
//!
//! A loop is a strongly connected part. Those inside it remain when the ways back to its entries are cut.

use crate::id::Set;
use crate::limits;
use petgraph::graph::{DiGraph, NodeIndex};

pub struct Loop {
    /// Ascending, with those of the loops inside it.
    pub members: Vec<usize>,
    pub innermost: bool,
}

struct Finder<'a> {
    successors: &'a [Vec<usize>],
    predecessors: &'a [Vec<usize>],
    loops: Vec<Loop>,
}

/// In the order of their first members.
pub fn find(successors: &[Vec<usize>], predecessors: &[Vec<usize>]) -> Vec<Loop> {
    let mut finder = Finder { successors, predecessors, loops: Vec::new() };
    finder.search(&(0..successors.len()).collect::<Vec<_>>(), &Set::default(), 0);
    finder.loops.sort_by_key(|found| found.members[0]);
    finder.loops
}

impl Finder<'_> {
    /// Returns whether it found any.
    fn search(&mut self, nodes: &[usize], entries: &Set<usize>, depth: usize) -> bool {
        let mut graph = DiGraph::<(), ()>::default();
        for _ in nodes {
            graph.add_node(());
        }
        for (from, &node) in nodes.iter().enumerate() {
            let targets = self.successors[node].iter().filter(|to| !entries.contains(to));
            for to in targets.filter_map(|to| nodes.binary_search(to).ok()) {
                graph.add_edge(NodeIndex::new(from), NodeIndex::new(to), ());
            }
        }
        let mut parts = petgraph::algo::kosaraju_scc(&graph);
        parts.retain(|part| part.len() > 1 || graph.contains_edge(part[0], part[0]));
        for part in &parts {
            let mut members: Vec<usize> = part.iter().map(|node| nodes[node.index()]).collect();
            members.sort_unstable();
            let is_entry = |&node: &usize| {
                node == 0 || self.predecessors[node].iter().any(|from| members.binary_search(from).is_err())
            };
            let mut entries: Set<usize> = members.iter().copied().filter(is_entry).collect();
            if entries.is_empty() {
                entries.insert(members[0]);
            }
            let innermost = depth == limits::NESTING || !self.search(&members, &entries, depth + 1);
            self.loops.push(Loop { members, innermost });
        }
        !parts.is_empty()
    }
}
