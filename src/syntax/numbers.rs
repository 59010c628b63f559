//! Reads numbers and ranges, and holds them to their limits.

use super::ast::*;
use super::builder::Builder;
use super::formula::{Evaluator, Open, Quantity};
use super::parts::Extent;
use crate::diagnostic::{Code, Diagnostic};
use crate::limits;

impl Builder<'_> {
    pub fn number(&mut self, literal: Ident) -> Number {
        let written = &self.names[literal.name];
        if let Some(value) =
            written.parse::<u64>().ok().filter(|_| written.len() == 1 || !written.starts_with('0'))
        {
            return Number { value: value.into(), span: literal.span };
        }
        let text = written.replace('\'', "").to_ascii_lowercase();
        let (digits, radix, kind) = match text.as_bytes() {
            [b'0', b'x', ..] => (&text[2..], 16, "hexadecimal"),
            [b'0', b'b', ..] => (&text[2..], 2, "binary"),
            [b'0', _, ..] => (&text[1..], 8, "octal"),
            _ => (&text[..], 10, "decimal"),
        };
        let value = u64::from_str_radix(digits, radix).unwrap_or_else(|error| {
            let message = match error.kind() {
                std::num::IntErrorKind::PosOverflow => "this number does not fit in 64 bits".to_owned(),
                _ => format!("`{written}` is not a valid {kind} number"),
            };
            let error = Diagnostic::new(Code::Number, literal.span, message);
            self.errors.push(if radix == 8 {
                error.note("a leading `0` makes a number octal")
            } else {
                error
            });
            1
        });
        Number { value: value.into(), span: literal.span }
    }

    /// A stand-in value follows an error, so that checking can go on.
    pub fn at_most(&mut self, number: Number, most: u32, what: &str) -> i32 {
        if number.value.abs() > most.into() {
            self.errors.push(Diagnostic::limit(number.span, &format!("{what} is too large"), most));
            return 1;
        }
        number.value as i32
    }

    pub fn integer(&mut self, number: Number) -> i64 {
        i64::try_from(number.value).unwrap_or_else(|_| {
            self.errors.push(Diagnostic::limit(number.span, "this number is too large", i64::MAX));
            1
        })
    }

    /// The value of a formula that all uses of its definition share. 1 stands in until the constants are known.
    pub fn value(&mut self, formula: &Expr) -> Number {
        let constants = self.written_out.map(|it| it.constants);
        let value = if constants.is_none() && !formula.names().is_empty() {
            self.is_generic = true;
            None
        } else {
            Evaluator { names: &self.names, scopes: constants.as_slice(), errors: &mut self.errors }
                .evaluate(formula)
        };
        Number { value: value.unwrap_or(1).into(), span: formula.span }
    }

    pub fn natural(&mut self, formula: &Expr) -> Number {
        let number = self.value(formula);
        if number.value >= 0 {
            return number;
        }
        let message = format!("this number cannot be negative, but it is {}", number.value);
        self.errors.push(Diagnostic::new(Code::Number, number.span, message));
        Number { value: 1, ..number }
    }

    /// The value of a formula in a template, if it has no names. Otherwise it joins `open`.
    pub fn settle(&mut self, formula: Option<Box<Expr>>, place: Quantity, open: &mut Vec<Open>) -> i32 {
        let Some(formula) = formula else { return 1 };
        if !formula.names().is_empty() {
            open.push(Open { place, formula: *formula });
            return 1;
        }
        let value = self.value(&formula).value as i64;
        place.admit(value, formula.span).unwrap_or_else(|error| {
            self.errors.push(*error);
            1
        })
    }

    pub fn resource(&mut self, name: Ident, bits: Option<Box<Expr>>, extent: Extent) -> Resource {
        let mut open = Vec::new();
        let bits = bits.map(|bits| self.settle(Some(bits), Quantity::Bits, &mut open) as u32);
        let shape = match extent {
            Extent::Shape(shape) => shape,
            Extent::Size(size) => {
                ResourceShape::Pool(0, self.settle(Some(size), Quantity::PoolSize, &mut open) as u32 - 1)
            }
        };
        Resource { name, phases: None, bits, shape, open }
    }

    pub fn cycles(&mut self, number: Number) -> i32 {
        self.at_most(number, limits::CYCLES, "this number of cycles")
    }

    pub fn length(&mut self, number: Number) -> u32 {
        self.cycles(number) as u32
    }

    pub fn count(&mut self, number: Number) -> u32 {
        self.at_most(number, limits::COUNT, "this count") as u32
    }

    pub fn operand_number(&mut self, number: Number) -> u32 {
        self.at_most(number, limits::OPERANDS as u32, "this operand number") as u32
    }

    pub fn variadic(&mut self, number: Number) -> OperandTarget {
        if number.value == 0 {
            self.errors.push(Diagnostic::new(
                Code::Number,
                number.span,
                "variadic operands count from `$$1`",
            ));
        }
        OperandTarget::Variadic(self.operand_number(number).max(1))
    }

    /// A 64-bit value, written signed or unsigned.
    pub fn bits(&mut self, number: Number) -> i64 {
        if number.value < i64::MIN.into() {
            self.errors.push(Diagnostic::new(
                Code::Number,
                number.span,
                "this number does not fit in 64 bits",
            ));
        }
        number.value as i64
    }

    fn ascending(&mut self, low: Number, high: Number) -> bool {
        if low.value > high.value {
            let error = Diagnostic::new(Code::Number, low.span.to(high.span), "this range runs backwards");
            self.errors
                .push(error.note(format!("write the lower end first: `{}..{}`", high.value, low.value)));
        }
        low.value <= high.value
    }

    pub fn value_range(&mut self, low: Number, high: Number) -> ValueSet {
        self.ascending(low, high);
        ValueSet::Range(self.bits(low), self.bits(Number { value: high.value.min(i64::MAX.into()), ..high }))
    }

    pub fn range(&mut self, (low, high): (Number, Number)) -> (u32, u32) {
        let (low, high) = if self.ascending(low, high) { (low, high) } else { (high, low) };
        if high.value - low.value >= limits::RANGE.into() {
            self.errors.push(Diagnostic::limit(
                low.span.to(high.span),
                "this range is too long",
                limits::RANGE,
            ));
            return (0, 0);
        }
        let last = self.at_most(high, i32::MAX as u32, "this index") as u32;
        (last.min(low.value as u32), last)
    }

    pub fn indices(&mut self, range: (Number, Number), start: u32, end: u32) -> Narrowing {
        let (first, last) = self.range(range);
        Narrowing::Range(first, last, self.span(start, end))
    }

    /// False, after an error, if ranges have made too many names.
    pub fn count_range_names(&mut self, more: usize, span: crate::source::Span) -> bool {
        self.range_names += more;
        if self.range_names > limits::RANGE_NAMES {
            self.errors.push(Diagnostic::limit(
                span,
                "the ranges stand for too many names",
                limits::RANGE_NAMES,
            ));
        }
        self.range_names <= limits::RANGE_NAMES
    }

    /// `r[0..2]` is `r0, r1, r2`.
    pub fn numbered(&mut self, prefix: Ident, range: (Number, Number)) -> Vec<Ident> {
        let (first, last) = self.range(range);
        let text = self.names[prefix.name].to_owned();
        // A long prefix costs memory in each name.
        if !self.count_range_names((last - first + 1) as usize * text.len().div_ceil(32), prefix.span) {
            return Vec::new();
        }
        (first..=last)
            .map(|index| Ident { name: self.names.intern(&format!("{text}{index}")), ..prefix })
            .collect()
    }

    /// `R0..R15`.
    pub fn name_range(&mut self, first: Ident, last: Ident) -> Vec<Ident> {
        let split = |end: Ident| {
            let text = &self.names[end.name];
            let prefix = text.trim_end_matches(|c: char| c.is_ascii_digit());
            let value = text[prefix.len()..].parse::<u64>().ok()?.into();
            Some((prefix.to_owned(), Number { value, span: end.span }))
        };
        let span = first.span.to(last.span);
        match (split(first), split(last)) {
            (Some((prefix, low)), Some((same, high))) if prefix == same => {
                let name = self.names.intern(&prefix);
                self.numbered(Ident { name, span }, (low, high))
            }
            _ => {
                let message = "both ends of a register range need the same prefix and then a number";
                self.errors.push(Diagnostic::new(Code::Syntax, span, message).note("for example `R0..R15`"));
                vec![first, last]
            }
        }
    }
}
