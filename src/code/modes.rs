//! The mode in which an instruction runs. RISC-V's `vsetvli` sets one, which decides how the vector instructions
//! after it are timed, and how many registers each of their operands stands for.

use super::flow::Flow;
use super::line::{Line, ModeField};
use super::program::Program;
use crate::runtime::{Effects, Value};
use smallvec::SmallVec;

/// Those that may be in force, ascending. `None` if any may be.
#[derive(Clone, Default, PartialEq)]
pub struct Modes(Option<SmallVec<[u32; 4]>>);

impl Modes {
    /// More are taken for any.
    const MOST: usize = 64;

    fn of(all: impl Iterator<Item = u32>) -> Self {
        let mut all: SmallVec<_> = all.collect();
        all.sort_unstable();
        all.dedup();
        Modes((all.len() <= Modes::MOST).then_some(all))
    }

    pub fn or(&self, other: &Modes) -> Modes {
        let both = self.0.as_ref().zip(other.0.as_ref());
        both.map_or(Modes(None), |(own, other)| Modes::of(own.iter().chain(other).copied()))
    }

    /// What each possible mode chooses from a list. Nothing if any is possible.
    pub fn choose<'a, T: Copy>(&'a self, list: &'a [T]) -> impl Iterator<Item = T> + 'a {
        self.0.iter().flatten().map(|&mode| list[mode as usize % list.len()])
    }

    /// False if any mode is possible.
    pub fn any(&self, holds: impl Fn(u32) -> bool) -> bool {
        self.0.iter().flatten().any(|&mode| holds(mode))
    }

    /// What they choose, if they agree.
    pub fn agreed<T: Copy + PartialEq>(&self, list: &[T]) -> Option<T> {
        let mut choices = self.choose(list);
        choices.next().filter(|&first| choices.all(|other| other == first))
    }

    /// Obeys the comments before an instruction.
    pub fn reach(&mut self, line: &Line) {
        for &ModeField { stride, values, value, count } in &line.stated_modes {
            // The digits that no comment can state are taken to be high, as RISC-V's usual `ta, ma` are.
            let first = (u32::MAX / count - 1) * count;
            let all = self.0.take().unwrap_or_else(|| (first..first + count.min(1 << 16)).collect());
            let stated = |mode: u32| mode - mode / stride % values * stride + value * stride;
            *self = Modes::of(
                all.into_iter().map(|mode| (mode - mode % count).saturating_add(stated(mode % count))),
            );
        }
    }

    /// Goes past an instruction.
    pub fn pass(&mut self, line: &Line) {
        self.reach(line);
        let follows_text = line.target.quirks.takes_modes_from_text;
        match line.target.facts.mode_setters.get(&line.id).map(|&at| line.values[at as usize]) {
            Some(Value::Immediate(mode)) => *self = Modes::of([mode as u32].into_iter()),
            _ if follows_text => {}
            Some(_) => *self = Modes(None),
            None if line.has(Effects::CALL) => *self = Modes(None),
            None => {}
        }
    }

    /// Those that reach each step: along the flow, or without one, from the lines above.
    pub fn reaching(program: &Program, flow: Option<&Flow>) -> Vec<Modes> {
        let after = |step: usize, mut modes: Modes| {
            program.steps[step].line.iter().for_each(|line| modes.pass(line));
            modes
        };
        let length = program.steps.len();
        let Some(flow) = flow else {
            let mut modes = Modes(None);
            let before = |step| {
                let next = after(step, modes.clone());
                std::mem::replace(&mut modes, next)
            };
            return (0..length).map(before).collect();
        };
        let mut reaching: Vec<Option<Modes>> = vec![None; length];
        // Whatever nothing before it has reached is an entry.
        for entry in 0..length {
            if reaching[entry].is_some() {
                continue;
            }
            reaching[entry] = Some(Modes(None));
            let mut changed = vec![entry];
            while let Some(step) = changed.pop() {
                let leaving = after(step, reaching[step].clone().unwrap_or_default());
                for &next in &flow.successors[step] {
                    let joined =
                        Some(reaching[next].as_ref().map_or(leaving.clone(), |own| own.or(&leaving)));
                    if joined != reaching[next] {
                        reaching[next] = joined;
                        changed.push(next);
                    }
                }
            }
        }
        reaching.into_iter().map(Option::unwrap_or_default).collect()
    }
}
