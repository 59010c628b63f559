//! The small enums and values that mean the same in the text and in the model.

use crate::source::Ident;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Protection {
    #[default]
    Protected,
    Unprotected,
    Hard,
}

impl Protection {
    pub fn name(self) -> &'static str {
        ["protected", "unprotected", "hard"][self as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Verb {
    Use,
    Def,
    UseDef,
    Kill,
    Or,
    Predicate,
    Hold,
    Res,
}

impl Verb {
    pub const SPELLINGS: [(&str, Verb); 9] = [
        ("use", Verb::Use),
        ("def", Verb::Def),
        ("usedef", Verb::UseDef),
        ("kill", Verb::Kill),
        ("or", Verb::Or),
        ("predicate", Verb::Predicate),
        ("hold", Verb::Hold),
        ("res", Verb::Res),
        ("reserve", Verb::Res),
    ];

    pub fn name(self) -> &'static str {
        Self::SPELLINGS[self as usize].0
    }

    pub fn reads(self) -> bool {
        matches!(self, Verb::Use | Verb::UseDef | Verb::Predicate)
    }

    /// `kill` is among these, though it gives no value.
    pub fn writes(self) -> bool {
        matches!(self, Verb::Def | Verb::UseDef | Verb::Kill | Verb::Or)
    }

    pub fn gives_value(self) -> bool {
        self.writes() && self != Verb::Kill
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct IssueFlags {
    pub begin_group: bool,
    pub end_group: bool,
    pub retire_out_of_order: bool,
}

impl IssueFlags {
    pub fn names(self) -> impl Iterator<Item = &'static str> {
        let flags = [
            (self.begin_group, "BeginGroup"),
            (self.end_group, "EndGroup"),
            (self.retire_out_of_order, "RetireOOO"),
        ];
        flags.into_iter().filter_map(|(set, name)| set.then_some(name))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    /// `{e}` is `max(0, e)`.
    Maximum,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Direction {
    Unmarked,
    In,
    Out,
}

/// `if lit [0..7]`; an empty list holds for every value of the kind.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ValueTest {
    pub kind: ValueKind,
    pub any_of: Vec<ValueSet>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ValueKind {
    Literal,
    Address,
    Label,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ValueSet {
    Range(i64, i64),
    /// Values with no bit outside the mask.
    Mask(i64),
}

/// `from A, B (2)`: the cycles that a read gains from a write with one of the tags.
#[derive(Clone, Debug)]
pub struct Bypass {
    /// Never empty.
    pub tags: Vec<Ident>,
    pub cycles: i32,
}

/// A dependence that passes no value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Hazard {
    WriteAfterWrite,
    WriteAfterRead,
}

impl Hazard {
    pub fn name(self) -> &'static str {
        ["write_after_write", "write_after_read"][self as usize]
    }
}
