//! Runs an automaton down the trie of names.
//!
//! The walk goes depth first, one byte at a time. It holds the *threads*: the steps that can take
//! the next byte. It enters only the branches that some thread can take, and reads a prefix once
//! for all the names that share it.
//!
//! After each byte, the threads that took it follow their forks and jumps until they need another.
//! Each step that they reach is logged as an *arrival*, with the arrival that it came from. Only the
//! first arrival at a step goes on, which bounds the work and ends empty loops; later ones are
//! chained to the first. So the log holds every way to read the path so far. At a match it is
//! traced backwards, and each alternative that is met on the way is used by that match.

use super::automaton::{Automaton, Step};
use super::byte_set::ByteSet;
use super::trie::{Node, Place, Trie};
use std::ops::Range;

/// These bound the time and the memory that one pattern takes.
pub const MOST_MOVES: usize = 200_000_000;
const MOST_HELD: usize = 4_000_000;

/// No arrival.
const NONE: u32 = u32::MAX;

/// What is known of an alternative.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Usage {
    Unused,
    Used,
}

#[derive(Debug)]
pub struct TooComplex;

impl From<TooComplex> for String {
    fn from(_: TooComplex) -> String {
        "it is too complex; there are too many ways to match it against the names".into()
    }
}

pub struct Outcome {
    /// Positions in the list of names, ascending.
    pub names: Vec<u32>,
    pub usage: Vec<Usage>,
    /// The work that it took.
    pub moves: usize,
}

pub struct Walk<'w> {
    automaton: &'w Automaton,
    trie: &'w Trie<'w>,
    moves: usize,
    most_moves: usize,
    /// The arrivals and the threads after each byte of the path from the root.
    arrivals: Vec<Arrival>,
    threads: Vec<Thread>,
    /// For each step, its first arrival since the last byte. An entry may be left over from before.
    first_arrivals: Vec<u32>,
    /// The arrivals that a trace has yet to look at.
    untraced: Vec<u32>,
    names: Vec<u32>,
    usage: Vec<Usage>,
    /// How many alternatives are `Unused`.
    unused: usize,
}

#[derive(Clone, Copy)]
struct Arrival {
    step: u32,
    from: u32,
    /// The next arrival at the same step after the same byte.
    twin: u32,
    is_traced: bool,
}

#[derive(Clone, Copy)]
struct Thread {
    step: u32,
    arrival: u32,
}

/// The state after some bytes of a name.
#[derive(Clone)]
struct State {
    /// Indices into `threads`.
    threads: Range<usize>,
    /// The length of `arrivals`.
    arrivals: usize,
    /// Whether these bytes match, or fewer of them did.
    has_matched: bool,
}

/// A node yet to be entered, and the state before its label.
struct Branch<'w> {
    node: &'w Node<'w>,
    state: State,
}

/// Whether `^` and `$` hold.
#[derive(Clone, Copy, Default)]
struct Edges {
    at_start: bool,
    at_end: bool,
}

impl<'w> Walk<'w> {
    pub fn new(automaton: &'w Automaton, trie: &'w Trie<'w>, most_moves: usize) -> Self {
        Walk {
            automaton,
            trie,
            moves: automaton.steps.len(),
            most_moves,
            arrivals: Vec::with_capacity(64),
            threads: Vec::with_capacity(64),
            first_arrivals: vec![NONE; automaton.steps.len()],
            untraced: Vec::new(),
            names: Vec::new(),
            usage: Vec::new(),
            unused: 0,
        }
    }

    /// Finds the names that match. Each alternative starts with this `usage`, and is `Used` once a match uses it.
    pub fn run(mut self, usage: Usage) -> Result<Outcome, TooComplex> {
        self.usage = vec![usage; self.automaton.alternatives.len()];
        self.unused = if usage == Usage::Unused { self.usage.len() } else { 0 };
        let mut branches = Vec::with_capacity(16);
        if let Some(root) = self.trie.root() {
            self.arrive(0, NONE);
            let has_matched = self.settle(0, Edges { at_start: true, at_end: false });
            if has_matched {
                self.names.extend(self.trie.names_under(root));
            }
            let state = State { threads: 0..self.threads.len(), arrivals: self.arrivals.len(), has_matched };
            branches.push(Branch { node: root, state });
        }
        while let Some(branch) = branches.pop() {
            self.enter(branch, &mut branches)?;
        }
        self.names.sort_unstable();
        Ok(Outcome { names: self.names, usage: self.usage, moves: self.moves })
    }

    /// Reads down to where the paths part, and adds to `branches` those that are worth entering.
    fn enter(&mut self, branch: Branch<'w>, branches: &mut Vec<Branch<'w>>) -> Result<(), TooComplex> {
        let Branch { node, mut state } = branch;
        self.arrivals.truncate(state.arrivals);
        self.threads.truncate(state.threads.end);
        let mut place = Place::before(node);
        loop {
            if self.is_finished(&state) || !self.skip_letters(&mut state, &mut place) {
                return Ok(());
            }
            let Some((&byte, unread)) = place.unread.split_first() else { break };
            place.unread = unread;
            if self.read_byte(&mut state, byte)? && !state.has_matched {
                self.names.extend(self.trie.names_under(place.node));
                state.has_matched = true;
            }
        }
        self.branch_out(place.node, &state, branches);
        Ok(())
    }

    /// At the end of a label, tries the names that end there, and then chooses among the children.
    fn branch_out(&mut self, node: &'w Node<'w>, state: &State, branches: &mut Vec<Branch<'w>>) {
        let mut wanted = ByteSet::default();
        let mut wants_end = false;
        for thread in &self.threads[state.threads.clone()] {
            match self.automaton.steps[thread.step as usize] {
                Step::Letter(byte) | Step::Byte(byte) => wanted.insert(byte),
                Step::Class(class) => wanted.insert_all(&self.automaton.classes[class as usize]),
                _ => wants_end = true,
            }
        }
        let ending = self.trie.names_ending_at(node);
        let at_start = node.label.is_empty();
        if wants_end && !ending.is_empty() && self.read_end(state, at_start) && !state.has_matched {
            self.names.extend(ending);
        }
        if wanted.is_empty() {
            return;
        }
        for (initial, child) in self.trie.children(node) {
            if wanted.contains(initial) {
                branches.push(Branch { node: child, state: state.clone() });
            }
        }
    }

    /// Takes a lone thread straight to the last byte of its word, which is most of a typical walk.
    /// Returns whether any name goes on with that word.
    fn skip_letters(&mut self, state: &mut State, place: &mut Place<'w>) -> bool {
        let [thread] = self.threads[state.threads.clone()] else { return true };
        let mut skipped = 0;
        for step in &self.automaton.steps[thread.step as usize..] {
            let (Step::Letter(byte) | Step::Byte(byte)) = *step else { break };
            if !self.trie.turn_to(place, byte) {
                return false;
            }
            if matches!(step, Step::Byte(_)) {
                break;
            }
            place.unread = &place.unread[1..];
            skipped += 1;
        }
        if skipped > 0 {
            self.moves += skipped as usize;
            state.threads = self.threads.len()..self.threads.len() + 1;
            self.threads.push(Thread { step: thread.step + skipped, ..thread });
        }
        true
    }

    /// Whether more bytes can show nothing new.
    fn is_finished(&self, state: &State) -> bool {
        state.threads.is_empty() || (state.has_matched && self.unused == 0)
    }

    /// Whether the pattern matches up to and including this byte.
    fn read_byte(&mut self, state: &mut State, byte: u8) -> Result<bool, TooComplex> {
        let first_thread = self.threads.len();
        for index in state.threads.clone() {
            let Thread { step, arrival } = self.threads[index];
            match self.automaton.steps[step as usize] {
                // Within a word there is nothing to log.
                Step::Letter(wanted) if wanted == byte => {
                    self.threads.push(Thread { step: step + 1, arrival })
                }
                Step::Byte(wanted) if wanted == byte => self.arrive(step + 1, arrival),
                Step::Class(class) if self.automaton.classes[class as usize].contains(byte) => {
                    self.arrive(step + 1, arrival);
                }
                _ => {}
            }
        }
        let matches = self.arrivals.len() > state.arrivals && self.settle(state.arrivals, Edges::default());
        self.moves += state.threads.len();
        if self.moves > self.most_moves || self.arrivals.len() + self.threads.len() > MOST_HELD {
            return Err(TooComplex);
        }
        state.threads = first_thread..self.threads.len();
        state.arrivals = self.arrivals.len();
        Ok(matches)
    }

    /// Whether the pattern matches by way of a `$`, if the name ends here.
    fn read_end(&mut self, state: &State, at_start: bool) -> bool {
        for index in state.threads.clone() {
            let thread = self.threads[index];
            if matches!(self.automaton.steps[thread.step as usize], Step::End) {
                self.arrive(thread.step + 1, thread.arrival);
            }
        }
        self.settle(state.arrivals, Edges { at_start, at_end: true })
    }

    fn arrive(&mut self, step: u32, from: u32) {
        self.arrivals.push(Arrival { step, from, twin: NONE, is_traced: false });
    }

    /// Takes the arrivals from `since` on as far as they go without a byte, and adds the threads that
    /// they become. Returns whether one of them is a match.
    fn settle(&mut self, since: usize, edges: Edges) -> bool {
        let mut matched = None;
        let mut next = since;
        while let Some(&Arrival { step, .. }) = self.arrivals.get(next) {
            let arrival = next as u32;
            next += 1;
            if self.chain_to_earlier(arrival, since as u32) {
                continue;
            }
            match self.automaton.steps[step as usize] {
                Step::End if edges.at_end => self.arrive(step + 1, arrival),
                Step::Letter(_) | Step::Byte(_) | Step::Class(_) | Step::End => {
                    self.threads.push(Thread { step, arrival })
                }
                Step::Start if edges.at_start => self.arrive(step + 1, arrival),
                Step::Start => {}
                Step::Fork(target) => {
                    self.arrive(step + 1, arrival);
                    self.arrive(step.wrapping_add_signed(target), arrival);
                }
                Step::Jump(target) | Step::Leave { target, .. } => {
                    self.arrive(step.wrapping_add_signed(target), arrival);
                }
                Step::Match => matched = Some(arrival),
            }
        }
        self.moves += next - since;
        // Only now are all the twins known.
        if let Some(arrival) = matched {
            self.trace(arrival);
        }
        matched.is_some()
    }

    /// Whether one of the arrivals from `since` on has reached the same step already.
    fn chain_to_earlier(&mut self, arrival: u32, since: u32) -> bool {
        let step = self.arrivals[arrival as usize].step;
        let first = self.first_arrivals[step as usize];
        if !(since..arrival).contains(&first) || self.arrivals[first as usize].step != step {
            self.first_arrivals[step as usize] = arrival;
            return false;
        }
        self.arrivals[arrival as usize].twin = self.arrivals[first as usize].twin;
        self.arrivals[first as usize].twin = arrival;
        true
    }

    /// Marks the alternatives on every way to this arrival as used.
    fn trace(&mut self, matched: u32) {
        let mut start = Some(matched);
        while let Some(mut next) = start {
            while self.unused > 0 && next != NONE && !self.arrivals[next as usize].is_traced {
                let arrival = &mut self.arrivals[next as usize];
                arrival.is_traced = true;
                if let Step::Leave { alternative, .. } = self.automaton.steps[arrival.step as usize]
                    && self.usage[alternative as usize] == Usage::Unused
                {
                    self.usage[alternative as usize] = Usage::Used;
                    self.unused -= 1;
                }
                if arrival.twin != NONE {
                    self.untraced.push(arrival.twin);
                }
                next = arrival.from;
            }
            start = self.untraced.pop();
        }
    }
}
