//! Evaluates TableGen's set expressions, as found in `MemberList` and `InstRW`.

use super::layout::identifier;
use super::records::{Record, Records, Value};
use crate::id::{Map, OrderedSet};
use crate::limits;
use crate::pattern::NameIndex;
use std::rc::Rc;

/// Names, since the registers that `RegisterTuples` makes have no records.
pub type Names = OrderedSet<Rc<str>>;

pub struct Sets<'a> {
    records: &'a Records,
    instructions: Vec<Rc<str>>,
    index: NameIndex<'a>,
    are_spellable: bool,
    expanded: Map<Record<'a>, Names>,
    /// Models repeat each other's patterns.
    matched: Map<&'a str, Vec<u32>>,
    terms: Map<&'a str, Option<Term>>,
    /// The numbers of the instructions, by name and by itinerary class.
    numbers: Map<&'a str, u32>,
    by_itinerary: Map<Record<'a>, Vec<u32>>,
}

impl<'a> Sets<'a> {
    pub fn new(records: &'a Records) -> Self {
        let names = records.of_class("Instruction").map(Record::name);
        let mut by_itinerary: Map<Record, Vec<u32>> = Map::default();
        for (number, instruction) in (0..).zip(records.of_class("Instruction")) {
            instruction
                .record("Itinerary")
                .into_iter()
                .for_each(|class| by_itinerary.entry(class).or_default().push(number));
        }
        Self {
            by_itinerary,
            are_spellable: names.clone().all(|name| identifier(name) == name),
            numbers: names.clone().zip(0..).collect(),
            terms: Map::default(),
            records,
            instructions: names.clone().map(Rc::from).collect(),
            index: NameIndex::new(names),
            expanded: Map::default(),
            matched: Map::default(),
        }
    }

    /// The members of a register class, a tuple definition or an `InstRW`; any other record is its own.
    pub fn members(&mut self, record: Record<'a>) -> Result<Names, String> {
        self.expand(record, 0)
    }

    /// The set that the instruction file makes of an itinerary class.
    pub fn itinerary_class(&self, class: Record<'a>) -> Option<Term> {
        let is_set = class.name() != "NoItinerary" && identifier(class.name()) == class.name();
        Some(Term {
            text: class.name().to_owned(),
            matches: self.by_itinerary.get(&class).filter(|_| is_set)?.clone(),
        })
    }

    /// Those of an `InstRW`'s names and patterns that mean the same in MDL. `members` must have read it.
    pub fn terms(&mut self, record: Record<'a>) -> Vec<Term> {
        let mut terms = Vec::new();
        // If MDL spells a name otherwise, a pattern may match otherwise.
        if self.are_spellable {
            self.add_terms(record.value("Instrs"), &mut terms);
        }
        terms
    }

    fn add_terms(&mut self, value: &'a Value, terms: &mut Vec<Term>) {
        match value {
            Value::Record(id) => {
                let name = self.records.get(*id).name();
                terms.extend(
                    self.numbers
                        .get(name)
                        .map(|&number| Term { text: name.to_owned(), matches: vec![number] }),
                );
            }
            Value::List(items) => items.iter().for_each(|item| self.add_terms(item, terms)),
            Value::Dag(operator, arguments)
                if ["add", "instrs", "instregex"].contains(&self.records.get(*operator).name()) =>
            {
                arguments.iter().for_each(|argument| self.add_terms(&argument.0, terms))
            }
            Value::Text(pattern) => {
                let exact = || {
                    let text = pattern.strip_prefix('^').unwrap_or(pattern);
                    let matches = self.matched.get(&**pattern)?;
                    let is_same = !text.is_empty()
                        && !text.contains(['"', '\n', '\r'])
                        && !text.contains("${")
                        && self
                            .index
                            .matches(crate::resolve::as_regex(text))
                            .is_ok_and(|own| own == *matches);
                    is_same.then(|| Term { text: format!("\"{text}\""), matches: matches.clone() })
                };
                terms.extend(self.terms.entry(pattern).or_insert_with(exact).clone());
            }
            _ => {}
        }
    }

    /// The parts of each register that a `RegisterTuples` makes.
    pub fn tuples(&mut self, record: Record<'a>) -> Result<Vec<Vec<Rc<str>>>, String> {
        self.tuples_at(record, 0)
    }

    fn tuples_at(&mut self, record: Record<'a>, depth: usize) -> Result<Vec<Vec<Rc<str>>>, String> {
        let mut columns = Vec::new();
        for column in record.list("SubRegs") {
            columns.push(self.evaluate(column, depth + 1)?);
        }
        let count = columns.iter().map(Names::len).min().unwrap_or(0);
        Ok((0..count).map(|at| columns.iter().map(|column| column[at].clone()).collect()).collect())
    }

    /// The members of those of `classes` that the target has.
    pub fn members_of_classes(&mut self, classes: &[&str]) -> Names {
        let records = self.records;
        let classes =
            classes.iter().filter_map(|name| records.named(name)).filter(|it| it.is("RegisterClass"));
        classes.flat_map(|class| self.members(class).unwrap_or_default()).collect()
    }

    fn expand(&mut self, record: Record<'a>, depth: usize) -> Result<Names, String> {
        if let Some(known) = self.expanded.get(&record) {
            return Ok(known.clone());
        }
        let members = if record.is("InstRW") {
            return self.evaluate(record.value("Instrs"), depth + 1);
        } else if record.is("RegisterClass") {
            self.evaluate(record.value("MemberList"), depth + 1)?
        } else if record.is("RegisterTuples") {
            self.tuples_at(record, depth)?.iter().map(|parts| parts.join("_").into()).collect()
        } else {
            return Ok([record.name().into()].into_iter().collect());
        };
        self.expanded.insert(record, members.clone());
        Ok(members)
    }

    fn union(&mut self, values: impl Iterator<Item = &'a Value>, depth: usize) -> Result<Names, String> {
        let mut names = Names::default();
        for value in values {
            names.extend(self.evaluate(value, depth + 1)?);
        }
        Ok(names)
    }

    fn evaluate(&mut self, value: &'a Value, depth: usize) -> Result<Names, String> {
        let (operator, arguments) = match value {
            _ if depth > limits::NESTING => return Err("a set is nested too deeply".into()),
            Value::Record(id) => return self.expand(self.records.get(*id), depth),
            Value::List(items) => return self.union(items.iter(), depth),
            Value::Dag(operator, arguments) => (self.records.get(*operator).name(), arguments),
            _ => return Err("a set holds something that is no record".into()),
        };
        let values = || arguments.iter().map(|argument| &argument.0);
        let number = |at: usize| {
            if let Some((Value::Number(number), _)) = arguments.get(at) { Some(*number) } else { None }
        };
        let malformed = || format!("the set operator `{operator}` has arguments that are not understood");
        match operator {
            "add" | "instrs" => self.union(values(), depth),
            "instregex" => {
                let mut names = Names::default();
                for value in values() {
                    let Value::Text(pattern) = value else { return Err(malformed()) };
                    if !self.matched.contains_key(&**pattern) {
                        let found = super::instregex::matches(&self.index, &self.instructions, pattern)
                            .map_err(|fault| format!("the pattern \"{pattern}\" is not valid: {fault}"))?;
                        self.matched.insert(pattern, found);
                    }
                    names.extend(
                        self.matched[&**pattern].iter().map(|&at| self.instructions[at as usize].clone()),
                    );
                }
                Ok(names)
            }
            "sequence" => {
                let (Some(Value::Text(format)), Some(from), Some(to)) =
                    (values().next(), number(1), number(2))
                else {
                    return Err(malformed());
                };
                let step = number(3).unwrap_or(1).unsigned_abs().max(1);
                let numbers = (0..=(from.abs_diff(to) / step).min(limits::RANGE.into())).map(|at| {
                    if from <= to {
                        from.saturating_add_unsigned(at * step)
                    } else {
                        from.saturating_sub_unsigned(at * step)
                    }
                });
                let (mut names, records) = (Names::default(), self.records);
                for name in numbers.map(|number| printf(format, number)) {
                    names.extend(self.expand(
                        records.named(&name).ok_or_else(|| format!("there is no record `{name}`"))?,
                        depth + 1,
                    )?);
                }
                Ok(names)
            }
            "interleave" => {
                let parts =
                    values().map(|part| self.evaluate(part, depth + 1)).collect::<Result<Vec<_>, _>>()?;
                let longest = parts.iter().map(Names::len).max().unwrap_or(0);
                Ok((0..longest)
                    .flat_map(|at| parts.iter().filter_map(move |part| part.get_index(at).cloned()))
                    .collect())
            }
            "sub" | "and" => {
                let (mut first, rest) =
                    (self.union(values().take(1), depth)?, self.union(values().skip(1), depth)?);
                first.retain(|name| rest.contains(name) == (operator == "and"));
                Ok(first)
            }
            "shl" | "trunc" | "rotl" | "rotr" | "decimate" => {
                let mut names: Vec<_> = self.union(values().take(1), depth)?.into_iter().collect();
                let (amount, length) = (number(1).ok_or_else(malformed)?, names.len().max(1) as i64);
                let turn = amount.rem_euclid(length) as usize;
                match operator {
                    "shl" => names = names.into_iter().skip(amount as usize).collect(),
                    "trunc" => names.truncate(amount as usize),
                    "rotl" => names.rotate_left(turn),
                    "rotr" => names.rotate_right(turn),
                    _ => names = names.into_iter().step_by(amount.max(1) as usize).collect(),
                }
                Ok(names.into_iter().collect())
            }
            _ => Err(format!("the set operator `{operator}` is not known")),
        }
    }
}

/// `sequence` hands its format to C's `printf`. A conversion that takes no integer is left as it is.
fn printf(format: &str, number: i64) -> String {
    let mut printed = String::new();
    let mut rest = format;
    while let Some((before, after)) = rest.split_once('%') {
        printed += before;
        rest = after;
        match convert(after, number) {
            Some((converted, unread)) => {
                printed += &converted;
                rest = unread;
            }
            None => printed.push('%'),
        }
    }
    printed + rest
}

/// Reads the `02lX` of a `%02lX` from the start of `format`. Returns what it prints, and the rest.
fn convert(format: &str, number: i64) -> Option<(String, &str)> {
    let unpadded = format.strip_prefix('0').unwrap_or(format);
    let (width, rest) = unpadded.split_at(unpadded.bytes().take(2).take_while(u8::is_ascii_digit).count());
    let (conversion, rest) = rest.trim_start_matches('l').split_at_checked(1)?;
    let digits = match conversion {
        "%" => "%".to_owned(),
        "x" => format!("{number:x}"),
        "X" => format!("{number:X}"),
        "o" => format!("{number:o}"),
        "d" | "i" | "u" => number.to_string(),
        _ => return None,
    };
    let width = width.parse().unwrap_or(0);
    let padded =
        if format.starts_with('0') { format!("{digits:0>width$}") } else { format!("{digits:>width$}") };
    Some((padded, rest))
}

/// The texts in a set's expression, which only `instregex` has.
pub fn patterns(value: &Value) -> Vec<String> {
    match value {
        Value::Text(pattern) => vec![pattern.to_string()],
        Value::List(items) => items.iter().flat_map(patterns).collect(),
        Value::Dag(_, arguments) => arguments.iter().flat_map(|argument| patterns(&argument.0)).collect(),
        _ => Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn printf_converts_integers_only() {
        let cases = [
            ("R%u", "R26"),
            ("%d_%i", "26_26"),
            ("V%03X%x", "V01A1a"),
            ("%4llo", "  32"),
            ("%%d", "%d"),
            ("%s%é%100d%d%", "%s%é%100d26%"),
        ];
        for (format, printed) in cases {
            assert_eq!(super::printf(format, 26), printed);
        }
    }
}

/// A name or a pattern of LLVM's that means the same in MDL.
#[derive(Clone)]
pub struct Term {
    pub text: String,
    /// The numbers of its instructions.
    pub matches: Vec<u32>,
}
