//! Counts the registers of a GEMM tile, by placing its values in the groups of a register file.

use super::register_file::RegisterFile;

/// In eighths of a register.
#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Lmul {
    Mf8 = 1,
    Mf4 = 2,
    Mf2 = 4,
    M1 = 8,
    M2 = 16,
    M4 = 32,
    M8 = 64,
}

impl Lmul {
    pub fn name(self) -> &'static str {
        ["mf8", "mf4", "mf2", "m1", "m2", "m4", "m8"][(self as u64).ilog2() as usize]
    }
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Bias {
    /// There is none
    None,
    /// It is loaded after the loop
    After,
    /// It is live across the loop, which does not read it
    Across,
    /// The loop reads it
    Used,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Broadcast {
    /// The scalar goes into the instruction, as in `vfmacc.vf`
    Vf,
    /// The scalar is first spread over a register group
    Splat,
}

#[derive(Clone, Copy)]
pub struct Tile {
    pub vlen: u64,
    /// The accumulator's, like `lmul`.
    pub sew: u64,
    pub lmul: Lmul,
    pub rows: u64,
    pub columns: u64,
    pub masks: u64,
    pub bias: Bias,
    pub broadcast: Broadcast,
    pub widen: bool,
    pub unroll: u64,
}

/// Some values of one size.
#[derive(Clone, Copy)]
pub struct Item {
    pub name: &'static str,
    /// Its letter in the map.
    pub letter: char,
    pub count: u64,
    /// Registers in each.
    pub size: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Fits,
    SpillsOutside,
    SpillsInLoop,
}

/// What holds each register, and how many registers' worth found no place.
pub struct Allocation {
    pub holders: Vec<Option<char>>,
    pub unplaced: u64,
}

impl Tile {
    pub fn check(&self, file: &RegisterFile) -> Result<(), String> {
        const ELEN: u64 = 64;
        let (lmul, sew) = (self.lmul.name(), self.sew);
        Err(if !self.vlen.is_power_of_two() || !(32..=65536).contains(&self.vlen) {
            format!("VLEN must be a power of two from 32 to 65536, not {}", self.vlen)
        } else if ![8, 16, 32, 64].contains(&sew) {
            format!("SEW must be 8, 16, 32 or 64, not {sew}")
        } else if sew > self.vlen || self.vlmax() == 0 {
            format!("at VLEN {}, a register at {lmul} holds no element of {sew} bits", self.vlen)
        } else if sew * 8 > self.lmul as u64 * ELEN {
            format!("{lmul} is too small for elements of {sew} bits: LMUL must be at least SEW / {ELEN}")
        } else if self.widen && sew == 8 {
            "`--widen` takes SEW as the accumulator's, and no element is narrower than 8 bits".into()
        } else if file.groups(self.group_size()).is_empty() {
            format!(
                "the register file has no groups at {lmul}; its class `VRM{}` should list where they start",
                self.group_size()
            )
        } else if self.masks > 0 && file.mask.is_none() {
            "the register file has no mask register; its class `VMask` should name one, or pass `--masks 0`"
                .into()
        } else {
            return Ok(());
        })
    }

    pub fn vlmax(&self) -> u64 {
        self.lmul as u64 * self.vlen / (8 * self.sew)
    }

    pub fn group_size(&self) -> u64 {
        (self.lmul as u64).div_ceil(8)
    }

    /// Vectors in a row of the tile. A partial one costs a whole group.
    pub fn vectors(&self) -> u64 {
        self.columns.div_ceil(self.vlmax())
    }

    /// Several masks take turns in the mask register, so each needs a home besides.
    pub fn mask_registers(&self) -> u64 {
        self.masks + u64::from(self.masks > 1)
    }

    /// What is live in the loop, masks aside; with `read_there`, only what the loop reads.
    pub fn items(&self, read_there: bool) -> Vec<Item> {
        let (size, vectors) = (self.group_size(), self.vectors());
        let source_size = if self.widen { size.div_ceil(2) } else { size };
        let holds_bias = self.bias == Bias::Used || self.bias == Bias::Across && !read_there;
        let items = [
            Item { name: "accumulators", letter: 'A', count: self.rows * vectors, size },
            Item { name: "B", letter: 'B', count: vectors, size: source_size },
            Item { name: "bias", letter: 'b', count: if holds_bias { vectors } else { 0 }, size },
            Item {
                name: "splat",
                letter: 's',
                count: u64::from(self.broadcast == Broadcast::Splat),
                size: source_size,
            },
        ];
        items.into_iter().filter(|item| item.count > 0).collect()
    }

    pub fn registers(&self) -> u64 {
        self.items(false).iter().map(|item| item.count * item.size).sum()
    }

    /// Large values go first, so that the small ones fill the gaps, such as the one beside the mask.
    pub fn allocate(&self, file: &RegisterFile, mut items: Vec<Item>) -> Allocation {
        let mut allocation = Allocation { holders: vec![None; file.names.len()], unplaced: 0 };
        if let Some(mask) = file.mask.filter(|_| self.masks > 0) {
            allocation.holders[mask] = Some('M');
            items.push(Item { name: "masks", letter: 'M', count: self.mask_registers() - 1, size: 1 });
        }
        items.sort_by_key(|item| std::cmp::Reverse(item.size));
        for Item { letter, mut count, size, .. } in items {
            for group in file.groups(size) {
                if count > 0 && allocation.holders[group.clone()].iter().all(Option::is_none) {
                    allocation.holders[group.clone()].fill(Some(letter));
                    count -= 1;
                }
            }
            allocation.unplaced += count * size;
        }
        allocation
    }

    /// The groups that the masks leave.
    pub fn groups_available(&self, file: &RegisterFile) -> u64 {
        let mut holders = self.allocate(file, Vec::new()).holders;
        let take = |group: &&std::ops::Range<usize>| {
            holders[(*group).clone()]
                .iter()
                .all(Option::is_none)
                .then(|| holders[(*group).clone()].fill(Some('A')))
                .is_some()
        };
        file.groups(self.group_size()).iter().filter(take).count() as u64
    }

    pub fn verdict(&self, file: &RegisterFile) -> Verdict {
        // A bias loaded after the loop takes B's place, which is smaller when widening.
        let (accumulators, vectors) = (self.items(true)[0], self.vectors());
        let afterwards = Item {
            count: accumulators.count + if self.bias == Bias::After { vectors } else { 0 },
            ..accumulators
        };
        match [self.items(true), self.items(false), vec![afterwards]]
            .map(|items| self.allocate(file, items).unplaced == 0)
        {
            [false, ..] => Verdict::SpillsInLoop,
            [true, true, true] => Verdict::Fits,
            _ => Verdict::SpillsOutside,
        }
    }

    /// Why a compiler may spill a tile that fits on paper.
    pub fn doubts(&self, file: &RegisterFile) -> Vec<String> {
        let (mut doubts, items) = (Vec::new(), self.items(false));
        let scaled = |factor: &dyn Fn(Item) -> u64| {
            self.allocate(
                file,
                items.iter().map(|&item| Item { count: item.count * factor(item), ..item }).collect(),
            )
        };
        if self.broadcast == Broadcast::Splat
            && scaled(&|item| if item.letter == 's' { self.rows } else { 1 }).unplaced > 0
        {
            doubts.push("the compiler can keep a splat alive for every row at once, and that would not fit; `.vf` instructions need none".to_owned());
        }
        if self.unroll > 1
            && scaled(&|item| if matches!(item.letter, 'B' | 's') { self.unroll } else { 1 }).unplaced > 0
        {
            doubts.push(format!(
                "unrolled {} times, the compiler can load every copy of B early, and that would not fit",
                self.unroll
            ));
        }
        if doubts.is_empty() && scaled(&|_| 1).holders.iter().all(Option::is_some) {
            doubts.push("it takes every register, which leaves the compiler no room for a copy".to_owned());
        }
        doubts
    }

    /// The tiles that differ from this one in one way, and fit or spill where it does not.
    pub fn warnings(&self, file: &RegisterFile) -> Vec<String> {
        const USUAL_UNROLL: u64 = 4;
        let fits = |tile: Tile| tile.verdict(file) == Verdict::Fits;
        let (own, fused) = (fits(*self), matches!(self.bias, Bias::Across | Bias::Used));
        let (unmasked, unfused) = (Tile { masks: 0, ..*self }, Tile { bias: Bias::None, ..*self });
        let mut warnings = Vec::new();
        if fits(unmasked) && !fits(Tile { masks: self.masks.max(1), ..*self }) {
            warnings.push("it fits only without a mask: shapes that are a multiple of the tile run clean, and ragged ones spill".to_owned());
        }
        if fits(unfused) && !fits(Tile { bias: if fused { self.bias } else { Bias::Across }, ..*self }) {
            warnings.push("it fits only unfused: a bias that is live across the loop spills".to_owned());
        }
        if !own && warnings.is_empty() && fits(Tile { masks: 0, ..unfused }) {
            warnings.push("it fits only unfused and without a mask".to_owned());
        }
        if own {
            warnings
                .extend(self.doubts(file).into_iter().map(|doubt| format!("the fit is no promise: {doubt}")));
            if self.unroll == 1
                && self.doubts(file).is_empty()
                && !(Tile { unroll: USUAL_UNROLL, ..*self }).doubts(file).is_empty()
            {
                warnings.push(format!("it may spill if the loop is unrolled {USUAL_UNROLL} times"));
            }
        }
        warnings
    }

    /// The most rows that fit at this width; 0 if none does.
    pub fn most_rows(&self, file: &RegisterFile) -> u64 {
        (1..).take_while(|&rows| Tile { rows, ..*self }.verdict(file) == Verdict::Fits).count() as u64
    }

    pub fn most_columns(&self, file: &RegisterFile) -> u64 {
        self.vlmax()
            * (1..)
                .take_while(|vectors| {
                    Tile { columns: vectors * self.vlmax(), ..*self }.verdict(file) == Verdict::Fits
                })
                .count() as u64
    }
}
