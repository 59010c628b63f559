//! Remembers the last write of each register while code runs, and eliminates moves.

use super::Block;
use super::steady::State;
use super::window::Window;
use smallvec::SmallVec;

/// One write of one instruction of the run.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Producer {
    pub number: u64,
    /// The instruction's place in the region, and the write's place in the instruction.
    pub op: u32,
    pub write: u32,
}

/// An instruction's wait for an earlier one's write.
#[derive(Clone, Copy)]
pub struct Link {
    pub producer: Producer,
    /// The read's place in its instruction; `None` for a partial write.
    pub read: Option<u32>,
    /// From issue to issue. It can be negative.
    pub distance: i64,
}

#[derive(Clone, Copy, Default)]
struct Cell {
    producer: Option<Producer>,
    /// In llvm-mca, an eliminated move leaves the view of its source here.
    alias: Option<usize>,
    is_zero: bool,
}

pub struct Registers<'b> {
    block: &'b Block<'b>,
    cells: Vec<Cell>,
    /// For each instruction, the links that it has had, whose distances need not be worked out again.
    known: Vec<SmallVec<[Link; 2]>>,
}

impl Block<'_> {
    /// Once a producer has retired, llvm-mca counts a read's advance from its finish, and not from its write.
    pub(super) fn arrival_after_retirement(&self, link: Link, finish: u64) -> u64 {
        let latency = self.ops[link.producer.op as usize].writes[link.producer.write as usize].latency;
        finish.saturating_add_signed(link.distance - i64::from(latency))
    }
}

impl<'b> Registers<'b> {
    pub fn new(block: &'b Block<'b>) -> Self {
        Registers {
            block,
            cells: vec![Cell::default(); block.cells.count],
            known: vec![SmallVec::new(); block.ops.len()],
        }
    }

    fn own(&self, view: usize) -> Cell {
        self.block.cells.views[view].own.map_or(Cell::default(), |cell| self.cells[cell as usize])
    }

    fn cells_read(&self, view: usize) -> &'b [u32] {
        &self.block.cells.views[self.own(view).alias.unwrap_or(view)].cells
    }

    /// Lists what an instruction waits for, and then records its writes.
    pub fn rename(&mut self, number: u64, place: usize, links: &mut Vec<Link>) {
        let Block { ops, cells, .. } = self.block;
        let op = &ops[place];
        let operands = &cells.of_op[place];
        for at in (0..op.reads.len()).filter(|&at| !op.reads[at].is_ignored) {
            let first = links.len();
            for &cell in self.cells_read(operands.views[at]) {
                let Some(producer) = self.cells[cell as usize].producer else { continue };
                if links[first..].iter().all(|link| link.producer != producer) {
                    links.push(Link {
                        producer,
                        read: Some(at as u32),
                        distance: self.distance(producer, place, at),
                    });
                }
            }
        }
        if let Some([Some(first), Some(second)]) =
            operands.swap.map(|views| views.map(|it| cells.views[it].own))
        {
            self.cells.swap(first as usize, second as usize);
        }
        for store in &operands.stores {
            let merged = if store.is_partial { self.own(store.view).producer } else { None };
            if let Some(producer) = merged.filter(|producer| producer.number != number) {
                // It needs the old value only in its last cycle.
                let old = ops[producer.op as usize].writes[producer.write as usize].latency;
                let lead = op.writes[store.write as usize].latency.saturating_sub(1);
                links.push(Link { producer, read: None, distance: old.saturating_sub(lead).into() });
            }
            for &cell in &cells.lists[store.values] {
                let cell = &mut self.cells[cell as usize];
                cell.producer = Some(Producer { number, op: place as u32, write: store.write });
                cell.alias = None;
            }
            for &cell in &cells.lists[store.zeros] {
                self.cells[cell as usize].is_zero = op.is_zero_idiom;
            }
        }
    }

    fn distance(&mut self, producer: Producer, place: usize, read: usize) -> i64 {
        let key = (producer.op, producer.write, Some(read as u32));
        if let Some(link) =
            self.known[place].iter().find(|it| (it.producer.op, it.producer.write, it.read) == key)
        {
            return link.distance;
        }
        let (earlier, later) = (&self.block.ops[producer.op as usize], &self.block.ops[place]);
        let distance = self.block.core.distance(
            earlier,
            &earlier.writes[producer.write as usize],
            later,
            &later.reads[read],
        );
        self.known[place].push(Link { producer, read: key.2, distance });
        distance
    }

    /// Whether the instruction is a move that its file can eliminate, if the cycle has room for it.
    pub fn can_eliminate(&self, place: usize) -> bool {
        let operands = &self.block.cells.of_op[place];
        if operands.transfers.is_empty() {
            return false;
        }
        let file = &self.block.core.machine.out_of_order.register_files[operands.move_file];
        !file.eliminates_only_zero || operands.transfers.iter().all(|it| self.own(it.source).is_zero)
    }

    pub fn eliminate(&mut self, place: usize) {
        let Block { core, cells, .. } = self.block;
        let transfers = &cells.of_op[place].transfers;
        // A swap reads both of its sources first.
        let latest =
            |view| self.cells_read(view).iter().filter_map(|&cell| self.cells[cell as usize].producer).max();
        let source = |view| Cell { producer: latest(view), ..self.own(view) };
        let sources: SmallVec<[Cell; 2]> = transfers.iter().map(|it| source(it.source)).collect();
        for (transfer, source) in transfers.iter().zip(sources) {
            if core.quirks.moves_alias {
                let alias = self.own(transfer.renamed_source).alias.unwrap_or(transfer.renamed_source);
                for &cell in &cells.lists[transfer.aliases] {
                    self.cells[cell as usize].alias = Some(alias);
                }
            }
            for &cell in &cells.lists[transfer.values] {
                let cell = &mut self.cells[cell as usize];
                cell.is_zero = source.is_zero;
                if !core.quirks.moves_alias {
                    cell.producer = source.producer;
                }
            }
        }
    }

    pub fn record(&self, window: &Window, state: &mut State) {
        for cell in &self.cells {
            let producer = cell.producer.filter(|producer| window.matters(producer.number, state.now));
            window.record_reference(producer.map(|producer| producer.number), state);
            let write = producer.map_or(0, |producer| u64::from(producer.write));
            let alias = cell.alias.map_or(0, |view| view as u64 + 1);
            state.push(alias << 32 | write << 1 | u64::from(cell.is_zero));
        }
    }
}
