//! The judge of the bundle packer: depth-first search that copies its state at each step.
//!
//! It checks the issue width first, then tries to extend the assignment that it has, and only then
//! searches the whole bundle again.

/// Any one of some resources, for some cycles.
pub struct Need {
    pub phase: usize,
    pub cycles: usize,
    pub choices: Vec<usize>,
}

pub struct Behavior {
    /// An operand, and a bit for each register that it may be.
    pub ports: Vec<(usize, u64)>,
    pub needs: Vec<Need>,
}

pub struct Class {
    pub micro_ops: usize,
    pub behaviors: Vec<Behavior>,
}

#[derive(Clone, Copy)]
pub struct Instruction<'a> {
    pub class: &'a Class,
    pub registers: &'a [usize],
}

#[derive(Clone)]
struct State {
    /// For each phase, a bit for each resource.
    taken: Vec<u64>,
    /// The resource given to each need so far.
    assignment: Vec<usize>,
}

pub struct Packer<'a> {
    width: usize,
    micro_ops: usize,
    members: Vec<Instruction<'a>>,
    idle: State,
    state: State,
}

impl<'a> Packer<'a> {
    pub fn new(width: usize, phases: usize) -> Self {
        let idle = State { taken: vec![0; phases], assignment: Vec::new() };
        Packer { width, micro_ops: 0, members: Vec::new(), state: idle.clone(), idle }
    }

    pub fn clear(&mut self) {
        self.members.clear();
        (self.micro_ops, self.state) = (0, self.idle.clone());
    }

    pub fn add(&mut self, instruction: Instruction<'a>) -> bool {
        let micro_ops = self.micro_ops + instruction.class.micro_ops;
        if self.micro_ops != 0 && (self.micro_ops >= self.width || micro_ops > self.width) {
            return false;
        }
        self.members.push(instruction);
        match place(&[instruction], &self.state).or_else(|| place(&self.members, &self.idle)) {
            Some(state) => {
                (self.micro_ops, self.state) = (micro_ops, state);
                true
            }
            None => {
                self.members.pop();
                false
            }
        }
    }
}

fn place(instructions: &[Instruction], state: &State) -> Option<State> {
    let Some((first, rest)) = instructions.split_first() else { return Some(state.clone()) };
    let reaches = |&(operand, class): &(usize, u64)| class >> first.registers[operand] & 1 != 0;
    let mut behaviors = first.class.behaviors.iter().filter(|behavior| behavior.ports.iter().all(reaches));
    behaviors.find_map(|behavior| meet(&behavior.needs, rest, state))
}

fn meet(needs: &[Need], instructions: &[Instruction], state: &State) -> Option<State> {
    let Some((need, rest)) = needs.split_first() else { return place(instructions, state) };
    let phases = need.phase..need.phase + need.cycles;
    need.choices.iter().find_map(|&resource| {
        if state.taken[phases.clone()].iter().any(|row| row >> resource & 1 != 0) {
            return None;
        }
        let mut next = state.clone();
        next.taken[phases.clone()].iter_mut().for_each(|row| *row |= 1 << resource);
        next.assignment.push(resource);
        meet(rest, instructions, &next)
    })
}
