//! Tells a pointer that moves through a loop from one that keeps naming the same slot.

use super::assembly::{Instruction, register};
use crate::code::listing::integer;

/// Beside the 32 registers: a value that came from memory other than the stack.
const LOADED: u64 = 1 << 32;

/// For each of a loop's instructions, in order, whether its address changes from one iteration to the next.
///
/// One pass notes which of the values at the loop's start each register comes from. A register that comes from
/// its own, directly or through others, is an induction variable, unless its steps cancel.
pub fn moving(body: &[&Instruction]) -> Vec<bool> {
    let mut origins: [u64; 32] = std::array::from_fn(|own| 1 << own);
    let mut written = 0u64;
    let mut addresses = Vec::new();
    for instruction in body {
        let base = instruction.operands.get(1).filter(|it| it.ends_with(')')).and_then(|it| register(it));
        addresses.push(base.map_or(0, |base| origins[base as usize]));
        let Some(result) = instruction.integer_result().filter(|&result| result != 0 && result != 2) else {
            continue;
        };
        let sources = instruction.integer_sources().fold(0, |all, source| all | origins[source as usize]);
        origins[result as usize] = if base.is_some_and(|base| base != 2) { LOADED } else { sources };
        written |= 1 << result;
    }
    written &= !restored(body);
    for _ in 0..5 {
        let through =
            |own: u64| (0..32).filter(|at| own >> at & 1 == 1).fold(own, |all, at| all | origins[at]);
        origins = origins.map(through);
    }
    let set_of =
        |holds: &dyn Fn(usize) -> bool| (0..32).filter(|&at| holds(at)).fold(LOADED, |all, at| all | 1 << at);
    let stepping = set_of(&|at| (written & origins[at]) >> at & 1 == 1);
    let changing = set_of(&|at| origins[at] & stepping != 0);
    addresses.into_iter().map(|address| address & changing != 0).collect()
}

/// A bit for each register that ends the loop as it began, having had the same added and taken away.
fn restored(body: &[&Instruction]) -> u64 {
    /// Multiples of each register's value at the loop's start. That of `zero` is the constant term.
    type Sum = [i64; 32];
    let start = |own: usize| -> Sum { std::array::from_fn(|at| i64::from(at == own && own != 0)) };
    let mut sums: [Option<Sum>; 32] = std::array::from_fn(|own| Some(start(own)));
    for instruction in body {
        let Some(result) = instruction.integer_result().filter(|&result| result != 0) else { continue };
        let value = |operand: &str| match register(operand) {
            Some(source) => sums[source as usize],
            None => integer(operand).map(|number| std::array::from_fn(|at| if at == 0 { number } else { 0 })),
        };
        let combine = |left: &str, sign: i64, right: &str| {
            let [left, right] = [value(left)?, value(right)?];
            Some(std::array::from_fn(|at| left[at].wrapping_add(right[at].wrapping_mul(sign))))
        };
        sums[result as usize] = match (instruction.mnemonic, &instruction.operands[..]) {
            ("mv" | "li", &[_, source]) => value(source),
            ("add" | "addi", &[_, left, right] | &[left, right]) => combine(left, 1, right),
            ("sub", &[_, left, right] | &[left, right]) => combine(left, -1, right),
            _ => None,
        };
    }
    (0..32).filter(|&own| sums[own] == Some(start(own))).fold(0, |all, own| all | 1 << own)
}
