//! A function's control flow and its loops, one node for each instruction.

use super::assembly::register;
use super::assembly::{Function, Transfer, hexadecimal};
use crate::code::loops::{self, Loop};
use crate::id::Map;

pub struct Flow {
    pub successors: Vec<Vec<usize>>,
    pub predecessors: Vec<Vec<usize>>,
    /// The branches whose target the listing does not show.
    pub unresolved: Vec<usize>,
    pub loops: Vec<Loop>,
}

enum Target {
    Inside(usize),
    /// Another function.
    Outside,
    Unknown,
}

fn target(function: &Function, labels: &Map<&str, Vec<usize>>, at: usize) -> Target {
    let instruction = &function.code[at];
    let written = instruction.operands.last().copied().unwrap_or_default();
    let by_label = |label: &str| match labels.get(label).map(|places| &places[..]) {
        Some(&[only]) => Target::Inside(only),
        None if !label.starts_with('.') && !label.starts_with(|first: char| first.is_ascii_digit()) => {
            Target::Outside
        }
        _ => Target::Unknown,
    };
    let Some(own) = instruction.address.filter(|_| !written.starts_with('<')) else {
        // `1b` and `1f` are the nearest label `1` behind and ahead.
        let numbered = |suffix| {
            written
                .strip_suffix(suffix)
                .filter(|label| label.parse::<u32>().is_ok())
                .and_then(|label| labels.get(label))
        };
        let behind = numbered('b').and_then(|places| places.iter().rfind(|&&place| place <= at));
        let nearest = behind.or(numbered('f').and_then(|places| places.iter().find(|&&place| place > at)));
        return nearest
            .map_or_else(|| by_label(written.trim_matches(['<', '>'])), |&place| Target::Inside(place));
    };
    match (written.split(' ').next().and_then(hexadecimal), instruction.relocation) {
        // In an unlinked object the linker has yet to fill in the target, so the branch points at itself.
        (Some(address), _) if address != own => function
            .code
            .binary_search_by_key(&Some(address), |other| other.address)
            .map_or(if function.is_excerpt { Target::Unknown } else { Target::Outside }, Target::Inside),
        (_, Some((_, symbol))) if !symbol.contains('+') => by_label(symbol),
        _ => Target::Unknown,
    }
}

impl Flow {
    pub fn of(function: &Function) -> Self {
        let (count, mut labels) = (function.code.len(), Map::<&str, Vec<usize>>::default());
        function.labels.iter().for_each(|&(label, at)| labels.entry(label).or_default().push(at));
        let mut flow = Flow {
            successors: vec![Vec::new(); count],
            predecessors: vec![Vec::new(); count],
            unresolved: Vec::new(),
            loops: Vec::new(),
        };
        for (at, instruction) in function.code.iter().enumerate() {
            let transfer = instruction.transfer();
            let taken = match transfer {
                Transfer::Branch | Transfer::Jump => target(function, &labels, at),
                // After `auipc` it is a far tail call; otherwise it may be a `switch`.
                Transfer::Indirect
                    if at == 0
                        || function.code[at - 1].mnemonic != "auipc" && !function.name.ends_with("plt") =>
                {
                    Target::Unknown
                }
                _ => Target::Outside,
            };
            flow.unresolved.extend(matches!(taken, Target::Unknown).then_some(at));
            let next =
                matches!(transfer, Transfer::Next | Transfer::Call | Transfer::Branch).then_some(at + 1);
            for to in next
                .into_iter()
                .chain(if let Target::Inside(to) = taken { Some(to) } else { None })
                .filter(|&to| to < count)
            {
                flow.successors[at].push(to);
                flow.predecessors[to].push(at);
            }
        }
        // `t0` can hold a return address, and `t1` the target of a tail call. So they do, unless some code has no way in.
        let is_reached = |at: usize| {
            !flow.predecessors[at].is_empty() || matches!(function.code[at].mnemonic, "nop" | "unimp")
        };
        if (1..count).all(is_reached) {
            let may_leave = |at: usize| {
                let jump = &function.code[at];
                jump.transfer() == Transfer::Indirect
                    && jump.operands.iter().any(|it| matches!(register(it), Some(5 | 6)))
            };
            flow.unresolved.retain(|&at| !may_leave(at));
        }
        flow.loops = loops::find(&flow.successors, &flow.predecessors);
        flow
    }

    /// The state before each instruction. `join` must only ever move a state one way. What an
    /// unresolved branch carries goes to the code that nothing else leads to.
    pub fn propagate<T: Copy + PartialEq>(
        &self,
        start: T,
        step: impl Fn(usize, T) -> T,
        join: impl Fn(T, T) -> T,
    ) -> Vec<T> {
        let orphans: Vec<usize> =
            (1..self.successors.len()).filter(|&at| self.predecessors[at].is_empty()).collect();
        let (mut states, mut pending, mut carried) =
            (vec![None; self.successors.len()], vec![(0, start)], None);
        while let Some((at, arriving)) = pending.pop() {
            let state = states[at].map_or(arriving, |known| join(known, arriving));
            if states[at].replace(state) == Some(state) {
                continue;
            }
            let after = step(at, state);
            pending.extend(self.successors[at].iter().map(|&to| (to, after)));
            let all = carried.map_or(after, |known| join(known, after));
            if self.unresolved.binary_search(&at).is_ok() && carried.replace(all) != Some(all) {
                pending.extend(orphans.iter().map(|&to| (to, all)));
            }
        }
        states.into_iter().map(|state| state.unwrap_or(start)).collect()
    }
}
