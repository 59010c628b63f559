//! A modulo reservation table in which no assignment is final: it is one bundle that spans all its rows.

use super::bundle::Bundle;
use super::cpu::Cpu;
use super::hazards::Claim;
use super::instruction::{Instruction, Unit};
use super::outcome::Conflict;
use super::rows::optional;
use super::scoreboard::{Fill, Scoreboard};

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
        (interval > 0).then(|| ModuloTable(Bundle::new(self, [], interval, true)))
    }
}

impl<const PACKETS: usize> ModuloTable<'_, PACKETS> {
    /// Makes every `fus` item block its unit, and not only those on a `<0>` unit.
    pub fn strict(mut self) -> Self {
        self.0.strict = true;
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
        bundle.row = Some(row);
        bundle.least = bundle.row_fill(row, false).unwrap_or_default();
        match bundle.attempt(instruction.into(), true) {
            Ok(()) => bundle.members.last_mut().into_iter().for_each(|member| member.id = id),
            Err(Conflict::Resource { resource, phase, holder, protection }) => {
                let holder = holder.map(|at| bundle.members.get(at).map_or(id, |member| member.id));
                return Err(Conflict::Resource {
                    resource,
                    phase: phase.saturating_sub(row),
                    holder,
                    protection,
                });
            }
            Err(conflict) => return Err(conflict),
        }
        Ok(())
    }

    /// Takes an instruction out. False if there is none with this id.
    pub fn remove(&mut self, id: usize) -> bool {
        self.position(id).is_some_and(|position| self.0.remove(position))
    }

    /// The unit that an instruction has now.
    pub fn unit(&self, id: usize) -> Option<Unit> {
        self.0.unit(self.position(id)?)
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
    fn row_fill(&self, row: u32, as_chosen: bool) -> Option<Fill> {
        let fill = |at: usize| {
            let member = self.members[at];
            let way =
                optional(self.variables[member.variable as usize].chosen as usize).filter(|_| as_chosen);
            way.map_or(member.least, |way| self.ways[way].fill)
        };
        let rows = u64::from(self.board.rows);
        let mut total = Fill::default();
        for (at, member) in self.members.iter().enumerate() {
            for (phase, micro_ops) in Scoreboard::<S>::spill(fill(at), self.width) {
                if (u64::from(member.row) + u64::from(phase)) % rows == u64::from(row) {
                    total.micro_ops = total.micro_ops.saturating_add(micro_ops);
                }
            }
        }
        let mut own = (0..self.members.len()).filter(|&at| self.members[at].row == row);
        (total.micro_ops <= self.width).then_some(())?;
        own.try_fold(total, |total, at| total.join(fill(at), self.width))
    }

    /// Two spills cannot meet unless one crosses the row of a member, so only those rows are tried.
    pub fn rows_fit(&self, as_chosen: bool) -> bool {
        self.members.iter().all(|member| self.row_fill(member.row, as_chosen).is_some())
    }

    /// Whether two variables could want one resource in one row.
    pub fn compete(&self, one: usize, other: usize) -> bool {
        let requests =
            |variable| self.ways_of(variable).iter().flat_map(|way| &self.requests[way.requests.range()]);
        let period = i64::from(self.board.rows);
        requests(one).any(|ours| {
            requests(other).any(|theirs| {
                self.spots(ours).any(|(first, start)| {
                    self.spots(theirs).any(|(their_first, their_start)| {
                        let gap = i64::from(their_start) - i64::from(start);
                        first < their_first + theirs.count
                            && their_first < first + ours.count
                            && (gap.rem_euclid(period) < ours.cycles.into()
                                || (-gap).rem_euclid(period) < theirs.cycles.into())
                    })
                })
            })
        })
    }
}
