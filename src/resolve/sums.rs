//! Reads the formulas and the tests that settings hold as text. An error is the cause, in words.

use crate::model::{Bits, Formula, OperandTest, Slice, Term};
use std::ops::RangeInclusive;

/// Finds an operand by its name.
pub(super) type Operands<'a> = &'a dyn Fn(&str) -> Result<u32, String>;

/// `$base + 8 * $offset + $index << $shift`. The shift belongs to its term.
pub(super) fn formula(text: &str, operand: Operands) -> Result<Formula, String> {
    let slice = |text: &str| {
        let (name, bits) = split_bits(text)?;
        Ok::<_, String>(Slice { operand: operand(name)?, bits })
    };
    let mut terms = Vec::new();
    for written in text.split('+').filter(|_| !text.trim().is_empty()) {
        let (product, shift) =
            written.split_once("<<").map_or((written, None), |(it, shift)| (it, Some(shift)));
        let shift = shift.map(|it| slice(it.trim().trim_start_matches('$'))).transpose()?;
        let mut term = Term { coefficient: 1, operands: Vec::new(), symbol: None, shift };
        for factor in product.split('*').map(str::trim) {
            let is_word = !factor.is_empty() && factor.bytes().all(|it| it.is_ascii_uppercase());
            match (factor.strip_prefix('$'), factor.parse::<i64>()) {
                (Some(name), _) => term.operands.push(slice(name)?),
                (_, Ok(number)) => term.coefficient = term.coefficient.wrapping_mul(number),
                _ if is_word && term.symbol.is_none() => term.symbol = Some(factor.into()),
                _ => return Err(format!("`{}` is no number and no `$operand`", factor.escape_debug())),
            }
        }
        terms.push(term);
    }
    Ok(Formula(terms))
}

/// Splits `what if $a == 0 and MODE[7] >= 1`.
pub(super) fn split_tests<'t>(
    text: &'t str,
    operand: Operands,
) -> Result<(&'t str, Vec<OperandTest>), String> {
    let Some((subject, written)) = text.split_once(" if ") else { return Ok((text.trim(), Vec::new())) };
    let mut tests = Vec::new();
    for test in written.split(" and ") {
        let fault =
            || format!("`{}` is no test such as `$a == 0` or `MODE[7] >= 1`", test.trim().escape_debug());
        let (tested, number) = test.split_once("==").or(test.split_once(">=")).ok_or_else(fault)?;
        let (name, bits) = split_bits(tested.trim())?;
        let operand = match name.strip_prefix('$') {
            Some(name) => Some(operand(name)?),
            None if name == "MODE" => None,
            None => return Err(fault()),
        };
        let number = number.trim().parse().map_err(|_| fault())?;
        tests.push(OperandTest { operand, bits, number, is_minimum: test.contains(">=") });
    }
    Ok((subject.trim(), tests))
}

/// `name`, `name[8]` or `name[0-7]`.
fn split_bits(text: &str) -> Result<(&str, Bits), String> {
    let Some((name, rest)) = text.split_once('[') else { return Ok((text, Bits(None))) };
    match rest.strip_suffix(']').and_then(bit_range) {
        Some(bits) => Ok((name, Bits(Some(bits)))),
        None => Err(format!("`[{}` is no range of bits below 32, such as `[0-7]`", rest.escape_debug())),
    }
}

pub(super) fn bit_range(text: &str) -> Option<RangeInclusive<u32>> {
    let (low, high) = text.split_once('-').unwrap_or((text, text));
    let (low, high) = (low.parse().ok()?, high.parse().ok()?);
    (low <= high && high < 32).then_some(low..=high)
}
