//! Finds the letters in brackets that no match uses.

use super::automaton::{Automaton, Letter, Step};
use std::ops::Range;

/// Past this many moves the search gives up, and reports nothing.
const MOST_MOVES: usize = 2_000_000;

/// Byte ranges of the pattern. Brackets in which every letter is dead lie in a dead alternative, and are left out.
pub fn dead<'a>(automaton: &Automaton, names: impl Iterator<Item = &'a str> + Clone) -> Vec<Range<usize>> {
    let mut search = Search { automaton, visited: Vec::new(), pending: Vec::new(), moves: 0 };
    let mut dead = Vec::new();
    for listed in automaton.letters.chunk_by(|one, next| one.class == next.class) {
        let mut unused = Vec::new();
        for letter in listed {
            let mut holders = names.clone().map(str::as_bytes).filter(|name| name.contains(&letter.byte));
            if !holders.any(|name| search.moves > MOST_MOVES || search.uses(letter, name)) {
                unused.push(letter.at..letter.at + 1);
            }
        }
        if unused.len() < listed.len() {
            dead.append(&mut unused);
        }
    }
    dead
}

struct Search<'a> {
    automaton: &'a Automaton,
    visited: Vec<u64>,
    pending: Vec<State>,
    moves: usize,
}

#[derive(Clone, Copy)]
struct State {
    step: usize,
    read: usize,
    has_used: bool,
}

impl Search<'_> {
    /// Whether some way of matching `name` takes the letter.
    fn uses(&mut self, letter: &Letter, name: &[u8]) -> bool {
        let Automaton { steps, classes, .. } = self.automaton;
        self.visited.clear();
        self.visited.resize((2 * steps.len() * (name.len() + 1)).div_ceil(64), 0);
        self.moves += self.visited.len();
        self.pending.clear();
        self.pending.push(State { step: 0, read: 0, has_used: false });
        while let Some(state) = self.pending.pop() {
            let bit = (state.read * steps.len() + state.step) * 2 + usize::from(state.has_used);
            if self.visited[bit / 64] >> (bit % 64) & 1 == 1 {
                continue;
            }
            self.visited[bit / 64] |= 1 << (bit % 64);
            self.moves += 1;
            let jump = |by: i32| State { step: state.step.wrapping_add_signed(by as isize), ..state };
            let consumed = State { read: state.read + 1, ..jump(1) };
            match (steps[state.step], name.get(state.read)) {
                (Step::Match, _) if state.has_used => return true,
                (Step::Letter(own) | Step::Byte(own), Some(&byte)) if own == byte => {
                    self.pending.push(consumed)
                }
                (Step::Class(class), Some(&byte)) if classes[class as usize].contains(byte) => {
                    let has_used = state.has_used || class == letter.class && byte == letter.byte;
                    self.pending.push(State { has_used, ..consumed });
                }
                (Step::Start, _) if state.read == 0 => self.pending.push(jump(1)),
                (Step::End, None) => self.pending.push(jump(1)),
                (Step::Fork(target), _) => self.pending.extend([jump(target), jump(1)]),
                (Step::Jump(target) | Step::Leave { target, .. }, _) => self.pending.push(jump(target)),
                _ => {}
            }
        }
        false
    }
}
