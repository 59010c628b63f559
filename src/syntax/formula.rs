//! Integer arithmetic on constants and parameters, in 64 bits.

pub use super::expr::Function;
use super::expr::{Expr, ExprKind};
use super::generic::{Entry, Value};
use super::{Name, Names};
use crate::diagnostic::{Code, Diagnostic, wording};
use crate::id::OrderedMap;
use crate::limits;
use crate::model::Operator;
use crate::source::Ident;
use crate::source::Span;
use std::sync::Arc;

impl Function {
    pub const SPELLINGS: [(&str, Function); 6] = [
        ("min", Function::Min),
        ("max", Function::Max),
        ("log2", Function::Log2),
        ("ceil_div", Function::CeilDiv),
        ("round_up", Function::RoundUp),
        ("entry", Function::Entry),
    ];

    pub fn name(self) -> &'static str {
        Self::SPELLINGS.iter().find(|it| it.1 == self).map_or("if", |it| it.0)
    }

    /// The error says what is wrong with the last argument.
    pub fn apply(self, values: &[i64]) -> Result<i64, String> {
        let last = values.last().copied().unwrap_or(0);
        match self {
            Function::Min => return Ok(values.iter().copied().fold(last, i64::min)),
            Function::Max => return Ok(values.iter().copied().fold(last, i64::max)),
            Function::If(relation) => {
                return Ok(if relation.holds(values[0], values[1]) { values[2] } else { last });
            }
            Function::Entry => return Err("`entry` takes the name of a list, and a number".to_owned()),
            _ if last < 1 => return Err(format!("`{}` needs 1 or more here, but gets {last}", self.name())),
            Function::Log2 => return Ok(last.ilog2().into()),
            Function::CeilDiv | Function::RoundUp => {}
        }
        let quotient = values[0].div_euclid(last) + i64::from(values[0].rem_euclid(last) != 0);
        match self {
            Function::CeilDiv => Ok(quotient),
            _ => quotient.checked_mul(last).ok_or_else(|| OVERFLOW.to_owned()),
        }
    }
}

const OVERFLOW: &str = "the result does not fit in 64 bits";

impl Operator {
    /// `None` on overflow or division by zero.
    pub fn apply(self, left: i64, right: i64) -> Option<i64> {
        match self {
            Operator::Add => left.checked_add(right),
            Operator::Subtract => left.checked_sub(right),
            Operator::Multiply => left.checked_mul(right),
            Operator::Divide => left.checked_div(right),
            Operator::Maximum => Some(left.max(right)),
        }
    }
}

/// What a constant or a parameter comes to.
#[derive(Clone, Debug)]
pub enum Known {
    Number(i64),
    /// Its fault has been reported.
    Faulty,
    /// A string, defined here.
    NoNumber(Span),
    List(Span, Arc<[Entry]>),
    /// A CPU sets it, or what it is made of, here.
    Varies(Span),
}

pub type Numbers = OrderedMap<Name, Known>;

pub struct Evaluator<'a> {
    pub names: &'a Names,
    /// The first that has a name decides.
    pub scopes: &'a [&'a Numbers],
    pub errors: &'a mut Vec<Diagnostic>,
}

pub fn varies(names: &Names, name: Ident, setter: Span) -> Diagnostic {
    let message = format!("`{}` differs from CPU to CPU, but all CPUs share this", names.text(name));
    Diagnostic::new(Code::Number, name.span, message)
        .label(setter, "a CPU sets it here")
        .note("use it in a rule, an argument or the size of a pool, or move this into the `cpu`")
}

impl Evaluator<'_> {
    /// `None` after an error.
    pub fn evaluate(&mut self, expr: &Expr) -> Option<i64> {
        match &expr.kind {
            ExprKind::Number(value) => Some(*value),
            &ExprKind::Name(name) => self.look_up(Ident { name, span: expr.span }),
            ExprKind::Operand(_) => {
                self.fail(expr.span, "only a phase or a busy time can depend on an operand".into())
            }
            ExprKind::Binary(operator, sides) => {
                let left = self.evaluate(&sides.0);
                let right = self.evaluate(&sides.1)?;
                if right == 0 && *operator == Operator::Divide {
                    return self.fail(sides.1.span, "this divisor is zero".into());
                }
                operator.apply(left?, right).or_else(|| self.fail(expr.span, OVERFLOW.into()))
            }
            // The other value may not exist.
            ExprKind::Call(Function::If(relation), arguments) => {
                let [left, right] = [0, 1].map(|at| self.evaluate(&arguments[at]));
                self.evaluate(&arguments[if relation.holds(left?, right?) { 2 } else { 3 }])
            }
            ExprKind::Call(Function::Entry, arguments) => self.entry(&arguments[0], &arguments[1]),
            ExprKind::Call(function, arguments) => {
                let values: Vec<Option<i64>> = arguments.iter().map(|it| self.evaluate(it)).collect();
                match function.apply(&values.into_iter().collect::<Option<Vec<_>>>()?) {
                    Ok(value) => Some(value),
                    Err(fault) => self.fail(arguments.last()?.span, fault),
                }
            }
        }
    }

    /// Of a list of numbers, the one at a place; of a table of pairs, the second of the row whose first is the key.
    fn entry(&mut self, list: &Expr, key: &Expr) -> Option<i64> {
        let Some(name) = list.name() else {
            return self.fail(list.span, "this must be the name of a list".into());
        };
        let written = self.names.text(name);
        let depth = self.scopes.iter().position(|scope| scope.contains_key(&name.name)).unwrap_or(0);
        let Some(Known::List(defined, entries)) =
            self.scopes.get(depth).and_then(|scope| scope.get(&name.name))
        else {
            self.look_up(name)?;
            return self.fail(list.span, format!("`{written}` is not a list"));
        };
        let wanted = self.evaluate(key)?;
        // A template's parameters do not reach into the list.
        let mut inner = Evaluator { names: self.names, scopes: &self.scopes[depth..], errors: self.errors };
        let mut keys = Vec::new();
        for (place, entry) in (0..).zip(entries.iter()) {
            let Some((own_key, value)) = entry.key_and_value() else {
                let message = format!(
                    "`entry` needs `{written}` to hold numbers or pairs of them, with no range and no `entry`"
                );
                return self.fail(list.span, message);
            };
            let own_key = own_key.map_or(Some(place), |it| inner.evaluate(it))?;
            if own_key == wanted {
                return inner.evaluate(value);
            }
            keys.push(own_key);
        }
        let error = Diagnostic::new(
            Code::Number,
            key.span,
            format!("the list `{written}` has no entry for {wanted}"),
        );
        let has = if keys.is_empty() {
            "it is empty".to_owned()
        } else {
            format!("it has {}", wording::list(keys, "and"))
        };
        self.errors.push(error.label(*defined, has));
        None
    }

    fn fail(&mut self, span: Span, message: String) -> Option<i64> {
        self.errors.push(Diagnostic::new(Code::Number, span, message));
        None
    }

    fn look_up(&mut self, name: Ident) -> Option<i64> {
        let written = self.names.text(name);
        let error = match self.scopes.iter().find_map(|scope| scope.get(&name.name)) {
            Some(&Known::Number(value)) => return Some(value),
            Some(Known::Faulty) => return None,
            Some(&Known::NoNumber(defined) | &Known::List(defined, _)) => {
                Diagnostic::new(Code::Number, name.span, format!("`{written}` is not a number"))
                    .label(defined, "defined here")
            }
            Some(&Known::Varies(setter)) => varies(self.names, name, setter),
            None => {
                let known = self.scopes.iter().flat_map(|scope| scope.keys()).take(1000);
                Diagnostic::new(Code::Unknown, name.span, format!("there is no constant `{written}`"))
                    .suggest(written, known.map(|&known| &self.names[known]))
            }
        };
        self.errors.push(error);
        None
    }
}

impl Entry {
    /// `None` unless `entry` can read it. One that called `entry` itself might never end.
    pub fn key_and_value(&self) -> Option<(Option<&Expr>, &Expr)> {
        let Entry::Row(values, _) = self else { return None };
        let (key, value) = match &values[..] {
            [Value::Formula(value)] => (None, value),
            [Value::Formula(key), Value::Formula(value)] => (Some(key), value),
            _ => return None,
        };
        (!key.into_iter().chain([value]).any(reads_list)).then_some((key, value))
    }
}

fn reads_list(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Binary(_, sides) => reads_list(&sides.0) || reads_list(&sides.1),
        ExprKind::Call(function, arguments) => {
            *function == Function::Entry || arguments.iter().any(reads_list)
        }
        _ => false,
    }
}

/// A number in a template that depends on constants or parameters. Its field holds 1 until a CPU
/// fills in a copy.
#[derive(Clone, Debug)]
pub struct Open {
    pub place: Quantity,
    pub formula: Expr,
}

#[derive(Clone, Copy, Debug)]
pub enum Quantity {
    Cycles,
    Copies,
    Step,
    Bypass,
    /// Of this claim.
    Count(usize),
    /// The cycles of this `fus` item.
    Busy(usize),
    MicroOps,
    PoolSize,
    Bits,
}

impl Quantity {
    /// The value, if it can stand here.
    pub fn admit(self, value: i64, span: Span) -> Result<i32, Box<Diagnostic>> {
        let (what, least, most) = match self {
            Quantity::Cycles | Quantity::Step | Quantity::Busy(_) => {
                ("this number of cycles", 0, limits::CYCLES)
            }
            Quantity::Bypass => ("this number of cycles", i64::MIN, limits::CYCLES),
            Quantity::Copies => ("this number of repeats", 1, limits::REPEATS),
            Quantity::Count(_) | Quantity::Bits => ("this count", 0, limits::COUNT),
            Quantity::MicroOps => ("this micro-op count", -1, limits::COUNT),
            Quantity::PoolSize => ("this pool", 1, limits::RANGE),
        };
        let below = |code, message: &str| Diagnostic::new(code, span, message);
        let error = match self {
            _ if value >= least && value.unsigned_abs() <= most.into() => return Ok(value as i32),
            _ if value >= least => Diagnostic::limit(span, &format!("{what} is too large"), most),
            Quantity::Copies => below(Code::Number, &format!("a rule cannot be repeated {value} times")),
            Quantity::PoolSize => below(Code::Resource, "a pool needs at least one element"),
            Quantity::MicroOps => below(Code::Number, "a micro-op count cannot be negative")
                .note("only -1 is allowed, for a count that the caller supplies"),
            _ => below(Code::Number, &format!("{what} cannot be negative, but it is {value}")),
        };
        Err(Box::new(error))
    }
}
