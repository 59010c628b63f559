//! The sums and the tests by which settings speak of an instruction's operands.

use std::ops::RangeInclusive;

/// A sum of products.
#[derive(Clone, Debug, Default)]
pub struct Formula(pub Vec<Term>);

#[derive(Clone, Debug)]
pub struct Term {
    pub coefficient: i64,
    pub operands: Vec<Slice>,
    /// A factor that is not known but never changes, such as the length of a vector.
    pub symbol: Option<Box<str>>,
    /// The operand by which the product is shifted left.
    pub shift: Option<Slice>,
}

/// An operand, by its leaf number, or some bits of one.
#[derive(Clone, Debug)]
pub struct Slice {
    pub operand: u32,
    pub bits: Bits,
}

/// `None` for all of them. The highest is below 32.
#[derive(Clone, Debug)]
pub struct Bits(pub Option<RangeInclusive<u32>>);

/// A comparison of an operand or of the mode with a number.
#[derive(Clone, Debug)]
pub struct OperandTest {
    /// `None` for the mode.
    pub operand: Option<u32>,
    pub bits: Bits,
    pub number: i64,
    /// A greater value passes too.
    pub is_minimum: bool,
}

impl Bits {
    #[cfg(feature = "cli")]
    pub fn of(&self, value: i64) -> i64 {
        self.0.as_ref().map_or(value, |bits| (value & ((2 << bits.end()) - 1)) >> bits.start())
    }

    fn text(&self) -> String {
        self.0.as_ref().map_or(String::new(), |bits| format!("[{}-{}]", bits.start(), bits.end()))
    }
}

impl OperandTest {
    #[cfg(feature = "cli")]
    pub fn passes(&self, value: i64) -> bool {
        let value = self.bits.of(value);
        value == self.number || self.is_minimum && value > self.number
    }

    /// ` if A and B`, or nothing.
    pub fn text_of_all(tests: &[OperandTest], operand: impl Fn(u32) -> String) -> String {
        let mut text = String::new();
        for test in tests {
            let word = if text.is_empty() { "if" } else { "and" };
            let subject = test.operand.map_or("MODE".to_owned(), |it| format!("${}", operand(it)));
            let comparison = if test.is_minimum { ">=" } else { "==" };
            text += &format!(" {word} {subject}{} {comparison} {}", test.bits.text(), test.number);
        }
        text
    }
}

impl Formula {
    pub fn text(&self, operand: impl Fn(u32) -> String) -> String {
        let slice = |it: &Slice| format!("${}{}", operand(it.operand), it.bits.text());
        let term = |Term { coefficient, operands, symbol, shift }: &Term| {
            let mut factors = Vec::from_iter((*coefficient != 1).then(|| coefficient.to_string()));
            factors.extend(symbol.as_deref().map(str::to_owned));
            factors.extend(operands.iter().map(slice));
            factors.join(" * ") + &shift.as_ref().map_or(String::new(), |it| format!(" << {}", slice(it)))
        };
        if self.0.is_empty() {
            "none".to_owned()
        } else {
            self.0.iter().map(term).collect::<Vec<_>>().join(" + ")
        }
    }
}
