//! A modulo reservation table in which no assignment is final: it is one bundle that spans all its rows.

use super::bundle::{Bundle, Member, Time};
use super::cpu::Cpu;
use super::instruction::{Instruction, Unit};
use super::outcome::{Claim, Conflict};
use super::requests::Request;
use super::width::Fill;

/// The instructions of a software-pipelined loop, each at a cycle.
///
/// Adding one may move any of the others to other units, slots and resources, but never to another cycle.
/// In generated Rust it has room for about `PACKETS` times the issue width; past that, the answer is
/// [`Conflict::Capacity`].
#[derive(Clone)]
pub struct ModuloTable<'t, const PACKETS: usize>(Bundle<'t, [u64; 0], PACKETS>);

impl<'t> Cpu<'t> {
    /// An empty table for an initiation interval. `None` if that is 0.
    pub fn modulo_table<const PACKETS: usize>(self, interval: u32) -> Option<ModuloTable<'t, PACKETS>> {
        (interval > 0).then(|| ModuloTable(Bundle::new(self, [], interval, Time::Modulo { row: 0 })))
    }
}

impl<const PACKETS: usize> ModuloTable<'_, PACKETS> {
    /// Makes every `fus` item block its unit, and not only those on a `<0>` unit.
    pub fn strict(mut self) -> Self {
        self.0.mode.is_strict = true;
        self
    }

    /// Adds an instruction at `cycle`, if any assignment of the whole table is legal. `id` is the caller's
    /// number for it, which is also what a conflict gives as its `holder`.
    pub fn insert<'a>(
        &mut self,
        id: usize,
        instruction: impl Into<Instruction<'a>>,
        cycle: u64,
    ) -> Result<(), Conflict> {
        let bundle = &mut self.0;
        let row = (cycle % u64::from(bundle.board.rows)) as u32;
        bundle.mode.time = Time::Modulo { row };
        bundle.least = bundle.row_fill(row, |member| member.least).unwrap_or_default();
        let position = bundle.members.len();
        let mut outcome = bundle.attempt(instruction.into(), true);
        match &mut outcome {
            Ok(()) => bundle.members[position].id = id,
            Err(Conflict::Resource { phase, holder, .. }) => {
                *phase = phase.saturating_sub(row);
                *holder = holder.map(|at| if at == position { id } else { bundle.members[at].id });
            }
            Err(_) => {}
        }
        outcome
    }

    /// Takes an instruction out. False if there is none with this id.
    pub fn remove(&mut self, id: usize) -> bool {
        self.position(id).is_some_and(|position| self.0.remove(position))
    }

    /// The unit that an instruction has now.
    pub fn unit(&self, id: usize) -> Option<Unit> {
        let position = self.position(id)?;
        self.0.unit_among(self.0.claims(), position, self.0.behavior(position)?)
    }

    /// The whole assignment. Each `instruction` is an id, and each `phase` counts from that one's cycle.
    pub fn claims(&self) -> impl Iterator<Item = Claim> + '_ {
        self.0.claims().map(|claim| {
            let member = self.0.members[claim.instruction];
            Claim { instruction: member.id, phase: claim.phase - member.row, ..claim }
        })
    }

    fn position(&self, id: usize) -> Option<usize> {
        self.0.members.iter().position(|member| member.id == id)
    }
}

impl<const PACKETS: usize> core::fmt::Debug for ModuloTable<'_, PACKETS> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("ModuloTable").field("interval", &self.0.board.rows).finish_non_exhaustive()
    }
}

impl<S: AsRef<[u64]> + AsMut<[u64]>, const N: usize> Bundle<'_, S, N> {
    /// What a row holds, of its own members and of those that are wider than the machine. `None` if it overflows.
    fn row_fill(&self, row: u32, fill_of: impl Fn(&Member) -> Fill) -> Option<Fill> {
        let mut total = Fill::default();
        for member in self.members.iter() {
            let fill = fill_of(member);
            for later in 1..fill.micro_ops.div_ceil(self.width) {
                if (u64::from(member.row) + u64::from(later)) % u64::from(self.board.rows) == u64::from(row) {
                    let share = fill.carried(later, self.width).micro_ops.min(self.width);
                    total.micro_ops = total.micro_ops.saturating_add(share);
                }
            }
        }
        if total.micro_ops > self.width {
            return None;
        }
        for member in self.members.iter().filter(|member| member.row == row) {
            total = total.join(fill_of(member), self.width)?;
        }
        Some(total)
    }

    /// Two spills cannot meet unless one crosses the row of a member, so only those rows are tried.
    pub fn rows_fit(&self, fill_of: impl Fn(&Member) -> Fill) -> bool {
        self.members.iter().all(|member| self.row_fill(member.row, &fill_of).is_some())
    }

    /// Whether two variables could want one resource in one row.
    pub fn compete(&self, one: usize, other: usize) -> bool {
        self.requests_of(one).any(|ours| self.requests_of(other).any(|theirs| self.could_meet(ours, theirs)))
    }

    fn could_meet(&self, ours: &Request, theirs: &Request) -> bool {
        let interval = i64::from(self.board.rows);
        for (first, start) in self.spots(ours) {
            for (their_first, their_start) in self.spots(theirs) {
                let shares_resource = first < their_first + theirs.count && their_first < first + ours.count;
                let gap = i64::from(their_start) - i64::from(start);
                let starts_during_ours = gap.rem_euclid(interval) < ours.cycles.into();
                let starts_during_theirs = (-gap).rem_euclid(interval) < theirs.cycles.into();
                if shares_resource && (starts_during_ours || starts_during_theirs) {
                    return true;
                }
            }
        }
        false
    }
}
