//! Decides whether a bundle is legal by trying the combinations of its instructions' ways.

use super::machine::Issue;
use super::ways::{Cell, Way};

/// The cycles that a plain schedule may reach.
const HORIZON: usize = 64;

/// The issue bandwidth used in one cycle.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Row {
    micro_ops: u32,
    /// It has an instruction that must come first, so nothing may spill into it.
    begun: bool,
    ended: bool,
}

/// What earlier bundles have committed. A plain schedule is one that ends before it can wrap around.
#[derive(Clone)]
pub struct Checker {
    width: u32,
    rows: Vec<Row>,
    /// By resource and row: whether the cell is taken and, if so, whether only weakly.
    committed: Vec<Option<bool>>,
    pub cycle: u32,
}

impl Checker {
    pub fn new(width: u32, resources: usize) -> Self {
        Checker {
            width,
            rows: vec![Row::default(); HORIZON],
            committed: vec![None; resources * HORIZON],
            cycle: 0,
        }
    }

    fn row(&self, phase: u32) -> usize {
        (self.cycle + phase) as usize % self.rows.len()
    }

    fn index(&self, cell: &Cell) -> usize {
        cell.resource * self.rows.len() + self.row(cell.phase)
    }

    /// Rules 8 and 9, within the bundle.
    fn clash(&self, one: &Cell, other: &Cell, same_instruction: bool) -> bool {
        if one.resource != other.resource || self.row(one.phase) != self.row(other.phase) {
            return false;
        }
        let repeat = same_instruction && one.merges && other.merges;
        let shared = one.value.is_some() && one.value == other.value;
        !(one.weak && other.weak || one.phase == other.phase && (repeat || shared))
    }

    /// Whether the way is free of conflicts with itself.
    pub fn is_consistent(&self, way: &Way) -> bool {
        let cells = &way.cells;
        (0..cells.len())
            .all(|index| cells[..index].iter().all(|other| !self.clash(&cells[index], other, true)))
    }

    /// Rule 8, against committed cells.
    pub fn is_free(&self, way: &Way) -> bool {
        way.cells.iter().all(|cell| self.committed[self.index(cell)].is_none_or(|weak| weak && cell.weak))
    }

    fn go_together(&self, one: &Way, other: &Way) -> bool {
        for cell in &one.cells {
            for other in &other.cells {
                if cell.resource == other.resource && self.clash(cell, other, false) {
                    return false;
                }
            }
        }
        true
    }

    /// Whether one way can be taken from each list, so that no two clash.
    fn any_combination(&self, lists: &[Vec<&Way>]) -> bool {
        let Some(shortest) = (0..lists.len()).min_by_key(|&index| lists[index].len()) else { return true };
        lists[shortest].iter().any(|way| {
            let mut rest = vec![];
            for list in lists[..shortest].iter().chain(&lists[shortest + 1..]) {
                let left: Vec<_> =
                    list.iter().copied().filter(|other| self.go_together(way, other)).collect();
                if left.is_empty() {
                    return false;
                }
                rest.push(left);
            }
            self.any_combination(&rest)
        })
    }

    /// Rule 3: the current row with one more instruction, if that fits.
    fn join(&self, row: Row, issue: Issue) -> Option<Row> {
        let micro_ops = row.micro_ops + issue.micro_ops;
        let open = !row.ended && row.micro_ops < self.width;
        let fits = row.micro_ops == 0 || micro_ops <= self.width && !issue.begins;
        let room = self.spill(micro_ops).all(|(index, spilled)| {
            let next = self.rows[index];
            index != self.row(0) && !next.begun && next.micro_ops + spilled <= self.width
        });
        (open && fits && room).then_some(Row {
            micro_ops,
            begun: row.begun || issue.begins,
            ended: issue.ends,
        })
    }

    /// The later rows that take the micro-ops past the width, and how many each takes.
    fn spill(&self, micro_ops: u32) -> impl Iterator<Item = (usize, u32)> {
        (1..micro_ops.div_ceil(self.width))
            .map(move |later| (self.row(later), (micro_ops - later * self.width).min(self.width)))
    }

    /// The state of the current row after each legal choice; none if the bundle is illegal.
    /// Each instruction comes as those of its ways that are consistent and free.
    pub fn outcomes(&self, bundle: &[Vec<&Way>]) -> Vec<Row> {
        let mut outcomes = vec![];
        self.choose_issues(bundle, self.rows[self.row(0)], &mut vec![], &mut outcomes);
        outcomes
    }

    fn choose_issues<'a>(
        &self,
        bundle: &[Vec<&'a Way>],
        row: Row,
        chosen: &mut Vec<Vec<&'a Way>>,
        outcomes: &mut Vec<Row>,
    ) {
        let Some(ways) = bundle.get(chosen.len()) else {
            if !outcomes.contains(&row) && self.any_combination(chosen) {
                outcomes.push(row);
            }
            return;
        };
        let mut left = ways.clone();
        while let Some(&&Way { issue, .. }) = left.first() {
            let alike;
            (alike, left) = left.into_iter().partition(|way| way.issue == issue);
            if let Some(row) = self.join(row, issue) {
                chosen.push(alike);
                self.choose_issues(bundle, row, chosen, outcomes);
                chosen.pop();
            }
        }
    }

    pub fn commit<'a>(&mut self, ways: impl Iterator<Item = &'a Way>, row: Row) {
        for cell in ways.flat_map(|way| &way.cells) {
            let index = self.index(cell);
            self.committed[index] = Some(cell.weak && self.committed[index] != Some(false));
        }
        for (index, spilled) in self.spill(row.micro_ops).collect::<Vec<_>>() {
            self.rows[index].micro_ops += spilled;
        }
        let index = self.row(0);
        self.rows[index] = Row { micro_ops: row.micro_ops.min(self.width), ..row };
    }
}
