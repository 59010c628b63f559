//! The open bundle, for as long as all its instructions have `ready` masks.
//!
//! Each choice of an instruction becomes a *pick*, which holds one of its masks. To add one:
//!
//! 1. Take the first mask that is free.
//! 2. Or else find the *rivals*: the picks that hold a cell which it, or another rival, could use. No others need move.
//! 3. Refuse if the rivals need more cells than they can reach.
//! 4. Take a mask from others, and place those in turn.
//!
//! What takes too many steps is left to the general search.

use super::cpu::Cpu;
use super::host;
use super::instruction::{Instruction, Opcode, Resource, Value};
use super::outcome::{Claim, Conflict, Protection};
use super::plain::bits;
use super::ready::{Choice, Form, Gate, Mask, Ready, run};
use super::requests::Ports;
use super::width::Fill;

const MOST_MEMBERS: usize = 32;
const MOST_PICKS: usize = 32;
const STEPS: u32 = 256;

#[derive(Clone, Copy)]
struct Member {
    opcode: Opcode,
    fill: Fill,
}

#[derive(Clone, Copy, Default)]
struct Pick {
    /// Less the masks that the instruction's registers shut.
    choice: Choice,
    cells: u64,
    member: u8,
}

#[derive(Clone)]
pub(crate) struct Packet<'t> {
    pub ready: &'t Ready,
    cpu: Cpu<'t>,
    width: u32,
    pub fill: Fill,
    /// The cells of earlier cycles, and those of the picks.
    taken: u64,
    pub held: u64,
    pub length: usize,
    pick_count: usize,
    members: [Member; MOST_MEMBERS],
    picks: [Pick; MOST_PICKS],
}

impl<'t> Packet<'t> {
    /// `None` if the CPU has no masks, or if they reach past `rows` cycles.
    pub fn new(cpu: Cpu<'t>, rows: u32) -> Option<Self> {
        let ready = cpu.tables.ready.get(cpu.index).filter(|it| (1..=rows).contains(&it.phases))?;
        Some(Packet {
            ready,
            cpu,
            width: cpu.issue_width(),
            fill: Fill::default(),
            taken: 0,
            held: 0,
            length: 0,
            pick_count: 0,
            members: [Member { opcode: Opcode(0), fill: Fill::default() }; MOST_MEMBERS],
            picks: [Pick::default(); MOST_PICKS],
        })
    }

    #[inline]
    pub fn clear(&mut self, carried: Fill) {
        self.fill = carried;
        self.held = 0;
        self.length = 0;
        self.pick_count = 0;
    }

    /// Says what earlier cycles have taken: `row` gives the resources of a phase.
    #[inline]
    pub fn start_from(&mut self, row: impl Fn(u32) -> u64) {
        let cells = (0..self.ready.phases).map(|phase| row(phase) << (phase * self.ready.resources));
        self.taken = cells.fold(0, |all, cells| all | cells);
    }

    /// As `Bundle::attempt`. `None` if the general search must decide.
    #[inline(always)]
    pub fn attempt(&mut self, instruction: Instruction<'_>, keep: bool) -> Option<Result<(), Conflict>> {
        let class = host::constant(self.cpu.tables).opcode_classes.get(instruction.opcode.index())?;
        let form = self.ready.forms.get(self.ready.forms_of.get(class)?.wrapping_sub(1))?;
        if !instruction.is_unplaced() || self.length >= MOST_MEMBERS {
            return None;
        }
        let (first, others) = run(&self.ready.choices, form.choices).split_first()?;
        let mut first = *first;
        if form.gates[0] != form.gates[1] && !self.pass_gates(instruction, form, &mut first) {
            return self.misfit(instruction).map(Err);
        }
        let own = Fill { micro_ops: form.micro_ops, flags: form.flags };
        let Some(fill) = self.fill.join(own, self.width) else {
            let is_grouped = self.fill.is_grouped_against(own);
            return Some(Err(if is_grouped { Conflict::Group } else { Conflict::Width }));
        };
        let picks_before = self.pick_count;
        let mut outcome = self.add_pick(first);
        for &choice in others {
            if outcome == Some(Ok(())) {
                outcome = self.add_pick(choice);
            }
        }
        if outcome == Some(Ok(())) && keep {
            self.members[self.length % MOST_MEMBERS] = Member { opcode: instruction.opcode, fill: own };
            self.length += 1;
            self.fill = fill;
        } else {
            while self.pick_count > picks_before {
                self.pick_count -= 1;
                self.held &= !self.picks[self.pick_count % MOST_PICKS].cells;
            }
        }
        outcome
    }

    /// Shuts the masks whose ports do not reach the operands. False if none is left.
    #[inline]
    fn pass_gates(&self, instruction: Instruction<'_>, form: &Form, choice: &mut Choice) -> bool {
        let (mut operand, mut value) = (u32::MAX, Value::Unknown);
        for gate in run(&self.ready.gates, form.gates) {
            if gate.operand != operand {
                (operand, value) = (gate.operand, instruction.operands.value(gate.operand as usize));
            }
            let passes = match value {
                Value::Register(register) if gate.count != 0 => {
                    register.0.wrapping_sub(gate.first) < gate.count
                }
                _ => self.passes(instruction, gate),
            };
            // No branch, since registers are hard to predict.
            choice.open &= !(gate.masks * u64::from(!passes));
        }
        choice.reach = bits(choice.open).fold(0, |reach, nth| reach | self.cells(choice, nth));
        choice.open != 0
    }

    #[inline(never)]
    fn passes(&self, instruction: Instruction<'_>, gate: &Gate) -> bool {
        let constraint = self.cpu.tables.constraints.row(gate.constraint as usize);
        self.cpu.resolve(instruction).is_some_and(|resolved| resolved.satisfies(constraint))
    }

    /// `None` if some behavior does reach the operands, and has no mask because it conflicts with itself.
    #[cold]
    fn misfit(&self, instruction: Instruction<'_>) -> Option<Conflict> {
        let resolved = self.cpu.resolve(instruction)?;
        let mut first = None;
        for body in resolved.behaviors() {
            first = first.or(Some(resolved.misfit(body, &mut Ports::default())?));
        }
        first.map(|operand| Conflict::Port { operand })
    }

    #[inline(always)]
    fn cells(&self, choice: &Choice, nth: u32) -> u64 {
        self.ready.masks.get(choice.first_mask as usize + nth as usize).map_or(0, |mask| mask.cells)
    }

    #[inline(always)]
    fn first_free(&self, choice: &Choice, busy: u64) -> Option<u64> {
        if choice.is_single {
            let free = choice.reach & !busy;
            return (free != 0).then_some(free & free.wrapping_neg());
        }
        bits(choice.open).map(|nth| self.cells(choice, nth)).find(|cells| cells & busy == 0)
    }

    #[inline(always)]
    fn add_pick(&mut self, choice: Choice) -> Option<Result<(), Conflict>> {
        let free = self.first_free(&choice, self.taken | self.held);
        *self.picks.get_mut(self.pick_count)? =
            Pick { choice, cells: free.unwrap_or(0), member: self.length as u8 };
        match free {
            Some(cells) => self.held |= cells,
            None if self.make_room()? => {}
            None => return Some(Err(self.obstacle(&choice))),
        }
        self.pick_count += 1;
        Some(Ok(()))
    }

    /// Whether moving others places the pick after the last. `None` if undecided.
    fn make_room(&mut self) -> Option<bool> {
        let (newest, others) = self.picks.get(..=self.pick_count)?.split_last()?;
        let mut wanted = newest.choice.reach;
        let needed = loop {
            let (before, mut needed) = (wanted, u32::from(newest.choice.size));
            for other in others {
                let is_rival = other.cells & before != 0;
                wanted |= other.choice.reach * u64::from(is_rival);
                needed += u32::from(other.choice.size) * u32::from(is_rival);
            }
            if wanted == before {
                break needed;
            }
        };
        if needed > (wanted & !self.taken).count_ones() {
            return Some(false);
        }
        let mut steps = STEPS;
        let solved = self.displace(1 << self.pick_count, self.taken, self.held, &mut steps);
        (solved || steps > 0).then_some(solved)
    }

    /// Places the `homeless` picks apart from the `fixed` cells. `held` is what the others have. On failure none has moved.
    fn displace(&mut self, homeless: u32, fixed: u64, held: u64, steps: &mut u32) -> bool {
        if homeless == 0 {
            self.held = held;
            return true;
        }
        let at = homeless.trailing_zeros() as usize % MOST_PICKS;
        let Pick { choice, cells: before, .. } = self.picks[at];
        for may_evict in [false, true] {
            for nth in bits(choice.open) {
                let cells = self.cells(&choice, nth);
                if cells & fixed != 0 || (cells & held != 0) != may_evict || *steps == 0 {
                    continue;
                }
                *steps -= 1;
                let (mut evicted, mut freed) = (0, 0);
                for (other, pick) in
                    self.picks.iter().enumerate().take(self.pick_count * usize::from(may_evict))
                {
                    let is_evicted = pick.cells & cells != 0 && homeless >> other & 1 == 0;
                    evicted |= u32::from(is_evicted) << other;
                    freed |= pick.cells * u64::from(is_evicted);
                }
                self.picks[at].cells = cells;
                if self.displace(
                    homeless & (homeless - 1) | evicted,
                    fixed | cells,
                    held & !freed | cells,
                    steps,
                ) {
                    return true;
                }
                self.picks[at].cells = before;
            }
        }
        false
    }

    /// What is in the way of the mask that comes nearest to fitting.
    #[inline]
    fn obstacle(&self, choice: &Choice) -> Conflict {
        let busy = self.taken | self.held;
        let blocked = bits(choice.open).map(|nth| self.cells(choice, nth) & busy);
        let nearest =
            if choice.is_single { None } else { blocked.min_by_key(|cells| cells & (cells - 1) != 0) };
        let cell = nearest.unwrap_or(choice.reach).trailing_zeros() % 64;
        let mut holder = None;
        for pick in self.picks.iter().take(self.pick_count) {
            holder = if pick.cells >> cell & 1 != 0 { Some(pick.member.into()) } else { holder };
        }
        let phase = if cell < self.ready.resources { 0 } else { cell / self.ready.resources.max(1) };
        Conflict::Resource {
            resource: Resource(cell - phase * self.ready.resources),
            phase,
            holder,
            protection: Protection::from_field(
                host::constant(self.cpu.tables).cpus.row(self.cpu.index).execute_protection,
            ),
        }
    }

    pub fn remove(&mut self, position: usize, carried: Fill) -> bool {
        if position >= self.length {
            return false;
        }
        let before = self.clone();
        self.clear(carried);
        for (_, &member) in before.members[..before.length].iter().enumerate().filter(|it| it.0 != position) {
            self.members[self.length] = member;
            self.length += 1;
            self.fill = self.fill.join(member.fill, self.width).unwrap_or(self.fill);
        }
        for pick in before.picks().iter().filter(|pick| usize::from(pick.member) != position) {
            let member = pick.member - u8::from(usize::from(pick.member) > position);
            self.picks[self.pick_count] = Pick { member, ..*pick };
            self.pick_count += 1;
            self.held |= pick.cells;
        }
        true
    }

    fn picks(&self) -> &[Pick] {
        &self.picks[..self.pick_count]
    }

    fn open_masks(&self, pick: &Pick) -> impl Iterator<Item = &'t Mask> + use<'t> {
        let (masks, first) = (&self.ready.masks, pick.choice.first_mask as usize);
        bits(pick.choice.open).filter_map(move |nth| masks.get(first + nth as usize))
    }

    fn mask(&self, pick: &Pick) -> Option<&'t Mask> {
        self.open_masks(pick).find(|mask| mask.cells == pick.cells)
    }

    fn first_pick(&self, position: usize) -> Option<&Pick> {
        self.picks().iter().find(|pick| usize::from(pick.member) == position)
    }

    pub fn behavior(&self, position: usize) -> Option<u32> {
        Some(self.mask(self.first_pick(position)?)?.body)
    }

    pub fn claims(&self) -> impl Iterator<Item = Claim> + '_ {
        self.picks().iter().flat_map(move |pick| {
            let claims = self.mask(pick).map_or(&[][..], |mask| run(&self.ready.claims, mask.claims));
            claims.iter().map(move |&[resource, phase, cycles]| Claim {
                instruction: pick.member.into(),
                resource: Resource(resource.into()),
                phase: phase.into(),
                cycles: cycles.into(),
                weak: false,
            })
        })
    }

    /// An instruction that the general search will treat as it would the member, whose operands are gone by now.
    pub fn stand_in(&self, position: usize) -> Option<Instruction<'static>> {
        let instruction = Instruction::from(self.members.get(position)?.opcode);
        let resolved = self.cpu.resolve(instruction)?;
        let pick = self.first_pick(position)?;
        let mut passed = 0;
        for (nth, body) in self.cpu.tables.bodies.indices(resolved.row).enumerate().take(16) {
            passed |= u16::from(self.open_masks(pick).any(|mask| mask.body as usize == body + 1)) << nth;
        }
        Some(Instruction { passed, ..instruction })
    }
}
