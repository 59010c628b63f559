use super::{Effect, Modes, OtherTriple, Target, TimedAs, UNKNOWN};
use crate::id::OrderedMap;
use crate::import::records::{Record, Records};

pub const TARGET: Target = Target {
    family: "RISCV",
    triple: Some("riscv64"),
    other_triples: &[OtherTriple { feature: "Feature32Bit", has: true, triple: "riscv32" }],
    // LLVM marks only the pseudos that expand to these.
    effects: &[
        Effect { instruction: "JAL", effect: "branch" },
        Effect { instruction: "JALR", effect: "branch" },
        Effect { instruction: "C_JR", effect: "jump" },
    ],
    modes: Some(Modes { setters: &["VSETVLI", "VSETIVLI"], operand: "vtypei", pseudos }),
    ..UNKNOWN
};

/// `vtype` holds LMUL's logarithm, signed, in its low three bits, and that of SEW's bytes in the next two.
const LMULS: usize = 8;
const MODES: i64 = 32;
const RESERVED_LMUL: i64 = 4;

fn pseudos(records: &Records) -> Vec<TimedAs<'_>> {
    let mut by_opcode: OrderedMap<&str, Vec<Record>> = OrderedMap::default();
    for pseudo in records.of_class("RISCVVPseudo") {
        if let Some(base) = pseudo.record("BaseInstr") {
            by_opcode.entry(base.name()).or_default().push(pseudo);
        }
    }
    by_opcode.sort_keys();
    let mut all = Vec::new();
    for (instruction, mut candidates) in by_opcode {
        candidates.sort_by_key(|pseudo| pseudo.name());
        let mut pseudos: Vec<_> = (0..MODES).map(|mode| pseudo_for(instruction, &candidates, mode)).collect();
        if pseudos.chunks(LMULS).all(|row| row == &pseudos[..LMULS]) {
            pseudos.truncate(LMULS);
        }
        if pseudos.iter().any(Option::is_some) {
            all.push(TimedAs { instruction, pseudos });
        }
    }
    all
}

fn pseudo_for<'a>(instruction: &str, candidates: &[Record<'a>], mode: i64) -> Option<&'a str> {
    let lmul = mode & 7;
    let sew = 8i64 << (mode >> 3);
    let find = |lmul, sew| {
        let fits = |pseudo: &&Record| pseudo.bits("VLMul") == Some(lmul) && pseudo.bits("SEW") == Some(sew);
        candidates.iter().find(fits).map(|pseudo| pseudo.name())
    };
    if lmul == RESERVED_LMUL {
        return None;
    }
    let Some(width) = own_width(instruction) else { return find(lmul, sew).or_else(|| find(lmul, 0)) };
    let logarithm = if lmul > RESERVED_LMUL { lmul - 8 } else { lmul };
    let scaled = logarithm + i64::from(width.ilog2()) - i64::from(sew.ilog2());
    if (-3..=3).contains(&scaled) { find(scaled & 7, width) } else { None }
}

/// The element width of a unit-stride or strided access, which does not follow SEW.
fn own_width(instruction: &str) -> Option<i64> {
    if ["VLM_V", "VSM_V"].contains(&instruction) {
        return Some(8);
    }
    let rest = ["VLE", "VSE", "VLSE", "VSSE"].iter().find_map(|prefix| instruction.strip_prefix(prefix))?;
    rest.strip_suffix("_V")?.parse().ok().filter(|&width| width > 0)
}
