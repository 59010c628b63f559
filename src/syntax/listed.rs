//! Reads a plainly written instruction straight from its bytes, several times as fast as the lexer and
//! the parser would. It reports nothing: whatever it does not know is left to them.

use super::ast::{Direction, Field, Ident, Instruction, OperandRef, OperandTarget, SharedFields, Verb};
use super::facts::{ClassUse, Clause};
use super::interner::Words;
use crate::model::EFFECTS;
use crate::runtime::Effects;
use crate::source::{FileId, Span};
use std::ops::Range;

struct Reader<'a, 'n> {
    file: FileId,
    text: &'a str,
    at: usize,
    words: &'a mut Words<'n>,
}

/// The instruction whose name has been read, up to its `}`.
pub fn read(name: Ident, text: &str, words: &mut Words) -> Option<Instruction> {
    let mut reader = Reader { file: name.span.file, text, at: name.span.end as usize, words };
    let mut fields = Vec::with_capacity(12);
    let mut rest = None;
    reader.list(true, |reader| {
        if rest.is_some() {
            return None;
        }
        if reader.takes("...") {
            rest = Some(reader.direction()?);
        } else {
            fields.push(reader.field()?);
        }
        Some(())
    })?;
    reader.expect("{")?;
    let subunits = reader.names_after("subunit")?;
    let derived = reader.names_after("derived")?;
    let mut clauses = Vec::new();
    while !reader.takes("}") {
        clauses.push(reader.clause()?);
        reader.expect(";")?;
    }
    if rest == Some(Direction::Out) {
        clauses.push(Clause::VariadicResults);
    }
    let fields = SharedFields::new(fields, clauses);
    Some(Instruction { name, fields, variadic: rest.is_some(), subunits, derived })
}

/// The end of the name that starts at `start`; `start` itself if none does.
pub fn end_of_word(text: &[u8], start: usize) -> usize {
    if text.get(start).is_some_and(u8::is_ascii_digit) {
        return start;
    }
    start + text[start..].iter().take_while(|&&byte| IS_IN_WORDS[usize::from(byte)]).count()
}

static IS_IN_WORDS: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0u8;
    while byte < 128 {
        table[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_';
        byte += 1;
    }
    table
};

impl Reader<'_, '_> {
    fn span(&self, range: Range<usize>) -> Span {
        Span::new(self.file, range.start as u32, range.end as u32)
    }

    #[inline]
    fn skip_spaces(&mut self) {
        while self.text.as_bytes().get(self.at).is_some_and(u8::is_ascii_whitespace) {
            self.at += 1;
        }
    }

    /// Takes `sign` if it is next, with no space before it.
    #[inline(always)]
    fn touches(&mut self, sign: &str) -> bool {
        let found = self.text.as_bytes()[self.at..].starts_with(sign.as_bytes());
        if found {
            self.at += sign.len();
        }
        found
    }

    #[inline(always)]
    fn takes(&mut self, sign: &str) -> bool {
        self.skip_spaces();
        self.touches(sign)
    }

    #[inline(always)]
    fn expect(&mut self, sign: &str) -> Option<()> {
        self.takes(sign).then_some(())
    }

    /// `(a, b)`.
    #[inline]
    fn list(&mut self, may_be_empty: bool, item: impl FnMut(&mut Self) -> Option<()>) -> Option<()> {
        self.expect("(")?;
        if may_be_empty && self.takes(")") { Some(()) } else { self.rest_of_list(item) }
    }

    #[inline]
    fn rest_of_list(&mut self, mut item: impl FnMut(&mut Self) -> Option<()>) -> Option<()> {
        item(self)?;
        while self.takes(",") {
            item(self)?;
        }
        self.expect(")")
    }

    #[inline]
    fn word(&mut self) -> Option<Range<usize>> {
        self.skip_spaces();
        let start = self.at;
        self.at = end_of_word(self.text.as_bytes(), start);
        (self.at > start).then_some(start..self.at)
    }

    fn intern(&mut self, range: Range<usize>) -> Ident {
        Ident { name: self.words.intern(self.text, range.clone()), span: self.span(range) }
    }

    #[inline]
    fn name(&mut self) -> Option<Ident> {
        self.word().map(|word| self.intern(word))
    }

    /// `a.b.c`, and its steps after the first.
    fn path(&mut self) -> Option<(Ident, Vec<Ident>)> {
        let first = self.word()?;
        let mut steps = Vec::new();
        while self.touches(".") {
            let dot = self.at;
            let step = self.word().filter(|step| step.start == dot)?;
            steps.push(self.intern(step));
        }
        if !steps.is_empty() {
            // As the lexer would, so that the name can be suggested.
            self.intern(first.clone());
        }
        Some((self.intern(first.start..self.at), steps))
    }

    fn direction(&mut self) -> Option<Direction> {
        if self.touches("(I)") {
            return Some(Direction::In);
        }
        if self.touches("(O)") {
            return Some(Direction::Out);
        }
        (!self.takes("(")).then_some(Direction::Unmarked)
    }

    fn field(&mut self) -> Option<Field> {
        Some(Field { ty: self.name()?, name: self.name(), direction: self.direction()? })
    }

    /// The names of `keyword(a, b);`, if that is next.
    #[inline]
    fn names_after(&mut self, keyword: &str) -> Option<Vec<Ident>> {
        let mut names = Vec::new();
        if self.takes(keyword) {
            self.list(false, |reader| reader.name().map(|name| names.push(name)))?;
            self.expect(";")?;
        }
        Some(names)
    }

    fn clause(&mut self) -> Option<Clause> {
        let word = self.word()?;
        match &self.text[word.clone()] {
            "def" => self.class_use(Verb::Def, word.start),
            "use" => self.class_use(Verb::Use, word.start),
            "effects" => self.effects(),
            "tied" => match self.paths()?[..] {
                [result, source] => Some(Clause::Tied { result, source }),
                _ => None,
            },
            "clears" => self.paths().map(Clause::Clears),
            _ => None,
        }
    }

    fn paths(&mut self) -> Option<Vec<Ident>> {
        let mut paths = Vec::new();
        self.list(false, |reader| reader.path().map(|(path, _)| paths.push(path)))?;
        Some(paths)
    }

    fn effects(&mut self) -> Option<Clause> {
        let mut all = Effects::default();
        self.list(true, |reader| {
            let word = &reader.text[reader.word()?];
            let (_, effect) = EFFECTS.iter().find(|(spelling, _)| *spelling == word)?;
            all.0 |= effect.0;
            Some(())
        })?;
        Some(Clause::Effects(all))
    }

    fn class_use(&mut self, verb: Verb, start: usize) -> Option<Clause> {
        self.expect("(")?;
        let class = self.name()?;
        self.expect(",")?;
        let mut operands = Vec::with_capacity(1);
        self.rest_of_list(|reader| reader.operand().map(|operand| operands.push(operand)))?;
        Some(Clause::Class(ClassUse { verb, class, operands, span: self.span(start..self.at) }))
    }

    /// `$a.b`, or `@n` with one digit.
    fn operand(&mut self) -> Option<OperandRef> {
        self.skip_spaces();
        let start = self.at;
        let target = match self.text.as_bytes()[start..] {
            [b'$', ..] => {
                self.at += 1;
                let (path, steps) = self.path()?;
                OperandTarget::Path(path, steps)
            }
            [b'@', digit @ b'0'..=b'9', ..] => {
                self.at += 2;
                OperandTarget::Ordinal((digit - b'0').into())
            }
            _ => return None,
        };
        Some(OperandRef { ty: None, target, span: self.span(start..self.at) })
    }
}
