//! How many vector registers are live at each instruction.

use super::assembly::{Function, Instruction, vector_register};
use super::flow::Flow;

/// What `vsetvli` last set.
#[derive(Clone, Copy, PartialEq)]
struct VectorType {
    sew: u32,
    /// In eighths of a register.
    lmul: u32,
    keeps_tail: bool,
    keeps_masked: bool,
}

impl VectorType {
    fn after(self, instruction: &Instruction) -> Self {
        if !matches!(instruction.mnemonic, "vsetvli" | "vsetivli") {
            return self;
        }
        let words = &instruction.operands;
        let sized = |prefix, sizes: &[u32]| {
            words
                .iter()
                .find_map(|word| word.strip_prefix(prefix)?.parse().ok().filter(|size| sizes.contains(size)))
        };
        let lmul = sized("m", &[1, 2, 4, 8])
            .map(|whole| 8 * whole)
            .or(sized("mf", &[2, 4, 8]).map(|fraction| 8 / fraction));
        Self {
            sew: sized("e", &[8, 16, 32, 64]).unwrap_or(self.sew),
            lmul: lmul.unwrap_or(8),
            keeps_tail: !words.contains(&"ta"),
            keeps_masked: !words.contains(&"ma"),
        }
    }
}

impl Instruction<'_> {
    pub fn is_masked(&self) -> bool {
        self.operands.contains(&"v0.t") || self.mnemonic.contains("merge")
    }

    /// The `n` of `vl<n>r.v`, `vs<n>r.v` and `vmv<n>r.v`, with what follows the `r`.
    pub fn whole_registers(&self, prefix: &str) -> Option<(u32, &str)> {
        let (count, rest) = self.mnemonic.strip_prefix(prefix)?.strip_suffix(".v")?.split_once('r')?;
        Some((count.parse().ok().filter(|count| [1, 2, 4, 8].contains(count))?, rest))
    }

    fn is_vector_memory(&self) -> bool {
        self.operands.get(1).is_some_and(|operand| operand.ends_with(')'))
    }

    /// The registers in the operand at `position`.
    fn group_size(&self, position: usize, ty: VectorType) -> u32 {
        let (name, suffix) = self.mnemonic.split_once('.').unwrap_or((self.mnemonic, ""));
        let number_after = |word: &str| {
            name.rsplit_once(word)
                .and_then(|(_, rest)| rest.split(|c: char| !c.is_ascii_digit()).next()?.parse::<u8>().ok())
                .map(u32::from)
        };
        let whole = |eighths: u32| eighths.div_ceil(8).clamp(1, 8);
        if let Some((count, _)) = ["vl", "vs", "vmv"].iter().find_map(|prefix| self.whole_registers(prefix)) {
            return count;
        }
        if self.is_vector_memory() {
            let (scaled, fields) = (|bits| whole(ty.lmul * bits / ty.sew), number_after("seg").unwrap_or(1));
            return match (position, number_after("ei"), number_after("e")) {
                (0, Some(_), _) => whole(ty.lmul) * fields,
                (0, None, Some(bits)) => scaled(bits) * fields,
                (_, Some(bits), _) if self.operands[position] != "v0.t" => scaled(bits),
                _ => 1,
            };
        }
        let makes_mask = ["vms", "vmf", "vmadc"].iter().any(|prefix| name.starts_with(prefix));
        let is_single = matches!(suffix, "mm" | "x.s" | "s.x" | "f.s" | "s.f")
            || suffix == "m" && !(name == "viota" && position == 0)
            || suffix == "vs" && position != 1
            || makes_mask && position == 0
            || position + 1 == self.operands.len()
                && (self.operands[position] == "v0.t" || suffix.ends_with('m') && position > 1);
        let widens = position == 0 && (name.starts_with("vw") || name.starts_with("vfw"));
        let reads_wide = position == 1 && (suffix.starts_with('w') || suffix.ends_with(".w"));
        let divisor = suffix
            .strip_prefix("vf")
            .and_then(|factor| factor.parse().ok())
            .filter(|&factor| position == 1 && factor > 0)
            .unwrap_or(1);
        if is_single { 1 } else { whole(ty.lmul * if widens || reads_wide { 2 } else { 1 } / divisor) }
    }

    /// The vector registers that it reads and writes, as bits.
    fn vector_operands(&self, ty: VectorType) -> (u32, u32) {
        let (mut reads, mut writes) = (0, 0);
        let is_whole = ["vl", "vmv"].iter().any(|prefix| self.whole_registers(prefix).is_some());
        let accumulates =
            ["macc", "madd", "msac", "msub", "vslideup"].iter().any(|part| self.mnemonic.contains(part));
        for (position, first) in self
            .operands
            .iter()
            .enumerate()
            .filter_map(|(position, operand)| Some((position, vector_register(operand)?)))
        {
            let group = (((1u64 << self.group_size(position, ty).min(8)) - 1) << first) as u32;
            let is_result = position == 0 && !(self.is_vector_memory() && self.mnemonic.starts_with("vs"));
            let keeps_part =
                !is_whole && (ty.keeps_tail || ty.keeps_masked && self.operands.contains(&"v0.t"));
            writes |= if is_result { group } else { 0 };
            reads |= if !is_result || accumulates || keeps_part { group } else { 0 };
        }
        (reads, writes)
    }
}

/// For each instruction, the more of those live before it and after it.
pub fn live_registers(function: &Function, flow: &Flow) -> Vec<u32> {
    let unset = VectorType { sew: 8, lmul: 8, keeps_tail: false, keeps_masked: false };
    // Code is only valid if every path that needs a type has set the same one.
    let types = flow.propagate(
        unset,
        |at, ty| ty.after(&function.code[at]),
        |known, arriving| if known == unset { arriving } else { known },
    );
    let operands: Vec<(u32, u32)> =
        function.code.iter().zip(types).map(|(instruction, ty)| instruction.vector_operands(ty)).collect();
    let (mut before, mut pending) = (vec![0; operands.len()], (0..operands.len()).collect::<Vec<_>>());
    let after =
        |before: &[u32], at: usize| flow.successors[at].iter().fold(0, |live, &next| live | before[next]);
    while let Some(at) = pending.pop() {
        let live = after(&before, at) & !operands[at].1 | operands[at].0;
        if std::mem::replace(&mut before[at], live) != live {
            pending.extend(&flow.predecessors[at]);
        }
    }
    (0..operands.len())
        .map(|at| before[at].count_ones().max((after(&before, at) | operands[at].1).count_ones()))
        .collect()
}
