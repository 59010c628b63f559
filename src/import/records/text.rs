//! Reads `--print-records` output as it streams by. Its strings are not escaped, and can span lines.

use super::signatures::Class;
use super::{Contents, Records, Value, Whole, known_class, known_field};
use crate::diagnostic::wording;
use crate::limits;
use std::io::BufRead;

struct Lines<R> {
    input: R,
    text: Vec<u8>,
    number: usize,
}

impl<R: BufRead> Lines<R> {
    /// Appends the next line to `text`, with `\n` before it if that is not empty. False at the end.
    fn more(&mut self) -> Result<bool, String> {
        if !self.text.is_empty() {
            self.text.push(b'\n');
        }
        let room = limits::FILE_BYTES.saturating_sub(self.text.len() as u64);
        let read = std::io::Read::take(&mut self.input, room)
            .read_until(b'\n', &mut self.text)
            .map_err(|error| wording::cause(&error))?;
        self.number += 1;
        if read as u64 == room {
            return Err(format!(
                "line {} starts a field longer than {} MiB",
                self.number,
                limits::FILE_BYTES >> 20
            ));
        }
        for ending in [b'\n', b'\r'] {
            self.text.pop_if(|last| *last == ending);
        }
        Ok(read > 0)
    }

    fn next(&mut self) -> Result<bool, String> {
        self.text.clear();
        self.more()
    }

    /// Like `next`, but keeps only the start of a long line: a class can print a field of any size.
    fn next_start(&mut self) -> Result<bool, String> {
        const KEPT: u64 = 4096;
        self.text.clear();
        self.number += 1;
        let cause = |error| wording::cause(&error);
        let read =
            std::io::Read::take(&mut self.input, KEPT).read_until(b'\n', &mut self.text).map_err(cause)?;
        if !self.text.ends_with(b"\n") {
            self.input.skip_until(b'\n').map_err(cause)?;
        }
        self.text.truncate(self.text.trim_ascii_end().len());
        Ok(read > 0)
    }
}

pub(super) fn read(input: impl BufRead, records: &mut Records) -> Result<(), String> {
    let mut lines = Lines { input, text: Vec::new(), number: 0 };
    let is_heading = |line: &[u8], title: &str| {
        line.ends_with(b"---") && line.split(|&byte| byte == b' ').nth(1) == Some(title.as_bytes())
    };
    while lines.next()? && lines.text.trim_ascii().is_empty() {}
    if !is_heading(&lines.text, "Classes") && !is_heading(&lines.text, "Defs") {
        let first = String::from_utf8_lossy(&lines.text).chars().take(80).collect::<String>();
        let what = "the output of `llvm-tblgen --print-records` or `--dump-json`";
        return Err(
            match ["warning:", "note:", "error:"]
                .iter()
                .any(|word| lines.text.windows(word.len()).any(|it| it == word.as_bytes()))
            {
                true => format!(
                    "line 1 is a message, `{}`, and no part of {what}; save it without standard error",
                    first.escape_debug()
                ),
                false => format!("it is neither a `.td` file nor {what}"),
            },
        );
    }
    let mut has_target_td = false;
    let mut open_class: Option<Class> = None;
    while !is_heading(&lines.text, "Defs") {
        match open_class.take() {
            None => open_class = Class::start(&lines.text),
            Some(class) if lines.text == b"}" => class.finish(records),
            Some(mut class) => {
                class.read_field(&lines.text);
                open_class = Some(class);
            }
        }
        has_target_td |= lines.text.starts_with(b"class GenericInstruction ");
        if !lines.next_start()? {
            return Err(format!("it is cut short at line {}, before its first record", lines.number - 1));
        }
    }
    while lines.next()? {
        if lines.text.is_empty() {
            continue;
        }
        let header = String::from_utf8_lossy(&lines.text).into_owned();
        let Some((name, classes)) = header.strip_prefix("def ").and_then(|rest| rest.split_once(" {")) else {
            return Err(format!(
                "line {} does not start a record; the file is cut short or damaged",
                lines.number
            ));
        };
        let mut contents =
            Contents { classes: classes.split(' ').filter_map(known_class).collect(), ..Default::default() };
        if contents.classes.contains(&"Processor") {
            let classes =
                classes.split_whitespace().filter(|&word| word != "//").map(str::to_owned).collect();
            contents.whole = Some(Box::new(Whole { classes, ..Default::default() }));
        }
        let cut_short = |lines: &Lines<_>| {
            format!("it is cut short at line {}, inside the record `{name}`", lines.number - 1)
        };
        loop {
            if !lines.next()? {
                return Err(cut_short(&lines));
            }
            if lines.text == b"}" {
                break;
            }
            let equals = lines.text.iter().position(|&byte| byte == b'=').unwrap_or(0);
            while !is_complete(&lines.text, equals) {
                if !lines.more()? {
                    return Err(cut_short(&lines));
                }
            }
            if contents.classes.is_empty() {
                continue;
            }
            let field =
                lines.text[..equals].trim_ascii_end().rsplit(|&byte| byte == b' ').next().unwrap_or_default();
            let text =
                || String::from_utf8_lossy(lines.text[equals + 1..lines.text.len() - 1].trim_ascii_start());
            if let Some(whole) = &mut contents.whole {
                let field = String::from_utf8_lossy(field).into_owned();
                if text().starts_with("[{") {
                    whole.code_fields.push(field.clone());
                }
                whole.fields.push((field, field_value(&text(), records)));
            }
            if let Some(field) = str::from_utf8(field).ok().and_then(known_field) {
                contents.fields.push((field, field_value(&text(), records)));
            }
        }
        records.define(name, contents);
    }
    // Records come sorted by name, and `Target.td` defines one of the very last.
    if has_target_td && !records.names.contains("zero_reg") {
        return Err(format!("it is cut short at line {}: the last records are missing", lines.number - 1));
    }
    Ok(())
}

/// Whether a field's value, which starts after `equals`, has been read to its end.
fn is_complete(field: &[u8], equals: usize) -> bool {
    let Some(value) = field.get(equals + 2..).and_then(|value| value.strip_suffix(b";")) else {
        return false;
    };
    match value {
        [b'[', b'{', ..] => value.ends_with(b"}]"),
        [b'"', rest @ ..] => rest.ends_with(b"\""),
        [b'[', ..] => value.ends_with(b"]"),
        [b'(', ..] => value.ends_with(b")"),
        _ => true,
    }
}

fn field_value(text: &str, records: &mut Records) -> Value {
    let within = |open, close| text.strip_prefix(open)?.strip_suffix(close);
    match within("[{", "}]").or(within("\"", "\"")) {
        Some(text) => Value::Text(text.into()),
        None => Parser { rest: text, records }.value(0).unwrap_or_default(),
    }
}

struct Parser<'a> {
    rest: &'a str,
    records: &'a mut Records,
}

impl<'a> Parser<'a> {
    fn eat(&mut self, text: &str) -> bool {
        self.rest.strip_prefix(text).map(|rest| self.rest = rest).is_some()
    }

    fn word(&mut self) -> Option<&'a str> {
        let (word, rest) =
            self.rest.split_at(self.rest.find([',', ' ', ')', ']', ':']).unwrap_or(self.rest.len()));
        self.rest = rest;
        Some(word).filter(|word| !word.is_empty())
    }

    fn name(&mut self) -> Option<Box<str>> {
        if self.eat(":$") || self.eat(":") { self.word().map(Box::from) } else { None }
    }

    fn value(&mut self, depth: usize) -> Option<Value> {
        if depth > limits::NESTING {
            return None;
        }
        if self.eat("\"") {
            let ends = |at: &usize| {
                matches!(
                    self.rest.as_bytes()[at + 1..],
                    [] | [b',', b' ', ..] | [b')' | b']', ..] | [b':', b'$', ..]
                )
            };
            let end = self.rest.match_indices('"').map(|found| found.0).find(ends)?;
            let text = &self.rest[..end];
            self.rest = &self.rest[end + 1..];
            return Some(Value::Text(text.into()));
        }
        if self.eat("[") {
            let mut items = Vec::new();
            while !self.eat("]") {
                items.push(self.value(depth + 1)?);
                self.eat(", ");
            }
            return Some(Value::List(items));
        }
        if self.eat("{ ") {
            let (bits, rest) = self.rest.split_once(" }")?;
            self.rest = rest;
            let bit = |bit: &str| bit.parse().map_or(Value::Unset, Value::Number);
            return Some(Value::List(bits.rsplit(", ").map(bit).collect()));
        }
        if self.eat("(") {
            let operator = self.word().filter(|word| !word.contains(['?', '(', '!']))?;
            let mut arguments = Vec::new();
            self.name();
            self.eat(" ");
            while !self.eat(")") {
                arguments.push((self.value(depth + 1)?, self.name()));
                self.eat(", ");
            }
            return Some(Value::Dag(self.records.mention(operator), arguments));
        }
        match self.word()? {
            "?" => Some(Value::Unset),
            word if word.contains(['{', '(', '!']) => None,
            word => {
                Some(word.parse().map_or_else(|_| Value::Record(self.records.mention(word)), Value::Number))
            }
        }
    }
}
