//! Turns text into tokens. Bad characters are reported and skipped, so that parsing can go on.

use super::interner::Words;
use super::repeats::Repeats;
use super::token::{Kind, Token};
use super::{Name, Names};
use crate::diagnostic::{Code, Diagnostic};
use crate::limits;
use crate::source::{Edit, FileId, Span};
use logos::Logos;

#[derive(Default)]
pub struct Lexed {
    pub tokens: Vec<Token>,
    pub comments: Vec<Span>,
    pub errors: Vec<Diagnostic>,
    /// Where text was skipped that may have stood for a token.
    pub skipped: Vec<u32>,
    /// Set when the rest of the file was given up.
    pub cut_short: bool,
}

struct Lexer<'a, 'n> {
    file: FileId,
    text: &'a str,
    raw: logos::Lexer<'a, Kind>,
    words: Words<'n>,
    repeats: Option<Repeats<'a>>,
    out: Lexed,
}

pub fn lex(file: FileId, text: &str, names: &mut Names) -> Lexed {
    run(file, text, names, None).0
}

pub(super) fn lex_less_repeats<'a>(file: FileId, text: &'a str, names: &mut Names) -> (Lexed, Repeats<'a>) {
    // Where the limit on tokens could be reached, all must be counted.
    run(file, text, names, (text.len() <= limits::TOKENS).then(|| Repeats::for_text(text)))
}

fn run<'a>(
    file: FileId,
    text: &'a str,
    names: &mut Names,
    repeats: Option<Repeats<'a>>,
) -> (Lexed, Repeats<'a>) {
    let out = Lexed { tokens: Vec::with_capacity((text.len() / 4).min(limits::TOKENS)), ..Lexed::default() };
    // About what an imported list needs. Growing the table costs more than filling it.
    names.reserve(text.len().min(limits::TOKENS) / 100);
    let mut lexer = Lexer { file, text, raw: Kind::lexer(text), words: Words::new(names), repeats, out };
    while !lexer.out.cut_short {
        match lexer.raw.next() {
            Some(Ok(kind)) => lexer.token(kind),
            Some(Err(())) => lexer.stray_character(),
            None => break,
        }
    }
    (lexer.out, lexer.repeats.unwrap_or_default())
}

impl Lexer<'_, '_> {
    fn span(&self) -> Span {
        Span::new(self.file, self.raw.span().start as u32, self.raw.span().end as u32)
    }

    fn report(&mut self, error: Diagnostic) {
        self.out.errors.push(error);
        if self.out.errors.len() == limits::SYNTAX_ERRORS {
            self.give_up(super::too_many_errors(self.span()));
        }
    }

    fn give_up(&mut self, error: Diagnostic) {
        self.out.errors.push(error);
        self.out.cut_short = true;
    }

    #[inline(always)]
    fn push(&mut self, kind: Kind, text: Name) {
        let span = self.span();
        if self.out.tokens.len() == limits::TOKENS {
            self.too_many_tokens();
        }
        self.out.tokens.push(Token { kind, text, start: span.start, end: span.end });
    }

    #[cold]
    fn too_many_tokens(&mut self) {
        self.give_up(Diagnostic::limit(self.span(), "this file has too many tokens", limits::TOKENS));
    }

    fn push_text(&mut self, kind: Kind, text: &str) {
        let text = self.words.names.intern(text);
        self.push(kind, text);
    }

    fn push_word(&mut self, kind: Kind) {
        let name = self.words.intern(self.text, self.raw.span());
        self.push(kind, name);
    }

    fn token(&mut self, kind: Kind) {
        let slice = self.raw.slice();
        match kind {
            Kind::LineComment => self.out.comments.push(self.span()),
            Kind::BlockComment => {
                if self.skip_past("*/", "comment") {
                    self.out.comments.push(self.span());
                }
            }
            Kind::Text => self.string(slice),
            Kind::Lint => self.push_text(if slice.starts_with("#!") { Kind::FileLint } else { kind }, slice),
            Kind::Word | Kind::Pasted | Kind::Number if slice.len() > limits::NAME_BYTES => {
                self.give_up(Diagnostic::limit(self.span(), "this word is too long", limits::NAME_BYTES))
            }
            Kind::Word | Kind::Pasted | Kind::Number => self.push_word(kind),
            // `$${name}` is the operand whose name a variable holds.
            Kind::DollarDollar if self.raw.remainder().starts_with('{') => {
                let start = self.span().start;
                if let Some(last) = self.out.tokens.last_mut().filter(|last| last.kind == Kind::Colon) {
                    last.kind = Kind::TypeColon;
                }
                self.out.tokens.push(Token { kind: Kind::Dollar, text: Name::NULL, start, end: start + 1 });
                self.resume_at(start as usize + 1);
            }
            Kind::OpenBracket if self.raw.remainder().starts_with('{') && self.code_may_follow() => {
                if self.skip_past("}]", "C++ text") {
                    let code = self.raw.slice();
                    self.push_text(Kind::Code, &code[2..code.len() - 2].replace("\r\n", "\n"));
                }
            }
            Kind::Instruction => {
                let start = self.raw.span().start;
                match self
                    .repeats
                    .as_mut()
                    .and_then(|repeats| repeats.skip(self.file, self.text, start, &mut self.words))
                {
                    Some(end) => self.resume_at(end),
                    None => self.push_word(kind),
                }
            }
            _ if kind.is_keyword() => self.push_word(kind),
            _ => {
                // No keyword stands before `:` or `,`, so any name can start a guard.
                match (self.out.tokens.last_mut(), kind) {
                    (Some(last), Kind::Colon | Kind::Comma) if last.kind.is_keyword() => {
                        last.kind = Kind::Word
                    }
                    (Some(last), Kind::Dollar | Kind::DollarDollar) if last.kind == Kind::Colon => {
                        last.kind = Kind::TypeColon;
                    }
                    _ => {}
                }
                self.push(kind, Name::NULL);
            }
        }
    }

    /// Elsewhere `[{` starts a list with a mask in it.
    fn code_may_follow(&self) -> bool {
        let last = self.out.tokens.last().map(|token| token.kind);
        matches!(last, Some(Kind::Colon | Kind::Less | Kind::Comma | Kind::Equals))
    }

    fn skip_past(&mut self, closer: &str, what: &str) -> bool {
        let found = self.raw.remainder().find(closer);
        match found {
            Some(at) => self.raw.bump(at + closer.len()),
            None => self.give_up(
                Diagnostic::new(Code::Syntax, self.span(), format!("this {what} is never closed"))
                    .here(format!("no `{closer}` follows")),
            ),
        }
        found.is_some()
    }

    fn string(&mut self, slice: &str) {
        if let Some(contents) = slice[1..].strip_suffix('"') {
            return self.push_text(Kind::Text, contents);
        }
        // Resume where the closing quote most likely belongs.
        let curly = slice.find(is_quote);
        let length = curly.or(slice.find([';', ')', ' '])).unwrap_or(slice.len());
        let start = self.span().start;
        let end = Span::new(self.file, start + length as u32, start + length as u32);
        let closer = curly.and_then(|at| slice[at..].chars().next());
        self.resume_at(end.end as usize + closer.map_or(0, char::len_utf8));
        let error = match closer {
            Some(quote) => lookalike(Span { end: self.span().end, ..end }, quote, "\""),
            None => Diagnostic::new(Code::Syntax, Span { start, ..end }, "this string is never closed")
                .here("a string ends with `\"` on the line where it starts"),
        };
        self.report(error);
        let (text, end) = (self.words.names.intern(&slice[1..length]), self.span().end);
        self.out.tokens.push(Token { kind: Kind::Text, text, start, end });
    }

    fn resume_at(&mut self, offset: usize) {
        self.raw = Kind::lexer(self.text);
        self.raw.bump(offset);
    }

    fn stray_character(&mut self) {
        let start = self.span().start as usize;
        let rest = &self.text[start..];
        let character = rest.chars().next().unwrap_or_default();
        let file = self.file;
        let span_of = |from: usize, length: usize| Span::new(file, from as u32, (from + length) as u32);
        let span = span_of(start, character.len_utf8());
        self.resume_at(span.end as usize);
        let after = self.raw.remainder();
        let mut on_line = after.char_indices().take(1000).take_while(|(_, c)| !matches!(c, '\r' | '\n'));
        if (is_quote(character) || character == '\'')
            && let Some((length, closer)) = on_line.find(|&(_, c)| is_quote(c) || matches!(c, '"' | '\''))
        {
            let closing = span_of(span.end as usize + length, closer.len_utf8());
            let edits = [span, closing].map(|span| Edit { span, text: "\"".into() }).to_vec();
            self.report(lookalike(span, character, "\"").fix("use plain double quotes", edits, true));
            self.raw.bump(length + closer.len_utf8());
            let text = self.words.names.intern(&after[..length]);
            return self.out.tokens.push(Token {
                kind: Kind::Text,
                text,
                start: span.start,
                end: closing.end,
            });
        }
        let meant = match character {
            '→' | '⟶' | '➔' | '➜' => Some(Kind::Arrow),
            '–' | '—' | '−' | '‐' | '‑' if after.starts_with('>') => {
                self.raw.bump(1);
                self.report(lookalike(span, character, "-"));
                return self.out.tokens.push(Token {
                    kind: Kind::Arrow,
                    text: Name::NULL,
                    start: span.start,
                    end: span.end + 1,
                });
            }
            '–' | '—' | '−' | '‐' | '‑' => Some(Kind::Minus),
            '…' => Some(Kind::Ellipsis),
            '×' | '∗' => Some(Kind::Star),
            // Full-width punctuation, as East Asian keyboards type it.
            '！'..='～' => {
                let plain = char::from((character as u32 - 0xFEE0) as u8).to_string();
                Kind::MARKS.iter().copied().find(|kind| kind.spelling() == Some(&plain))
            }
            _ => None,
        };
        if let Some(kind) = meant {
            self.report(lookalike(span, character, kind.spelling().unwrap_or_default()));
            return self.out.tokens.push(Token { kind, text: Name::NULL, start: span.start, end: span.end });
        }
        if character == char::REPLACEMENT_CHARACTER {
            self.out.skipped.push(span.start);
            let error = Diagnostic::new(Code::Character, span, "found bytes that are not UTF-8");
            return self.report(error.note("the file is in another encoding, or damaged; save it as UTF-8"));
        }
        let mut error =
            Diagnostic::new(Code::Character, span, format!("MDL has no use for {}", describe(character)));
        if character == '\0' {
            return self
                .give_up(error.note("this may be a binary file, or UTF-16 without a byte order mark"));
        }
        if character.is_alphabetic() {
            // Keep the name in one piece, so that its other uses still find it.
            let length = after.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(after.len());
            self.raw.bump(length);
            let first = self.out.tokens.pop_if(|last| last.kind.is_name() && last.end == span.start);
            let word = Span { start: first.map_or(span.start, |token| token.start), ..self.span() };
            let text = self.words.names.intern(&self.text[word.range()]);
            self.out.tokens.push(Token { kind: Kind::Word, text, start: word.start, end: word.end });
            error = error.note("a name is made of ASCII letters, digits and `_`");
        } else {
            self.out.skipped.push(span.start);
        }
        self.report(error);
    }
}

fn is_quote(character: char) -> bool {
    matches!(character, '“' | '”' | '„' | '‘' | '’' | '«' | '»' | '＂')
}

fn lookalike(span: Span, found: char, meant: &str) -> Diagnostic {
    Diagnostic::new(Code::Character, span, format!("found {} where `{meant}` belongs", describe(found))).fix(
        format!("write `{meant}`"),
        vec![Edit { span, text: meant.into() }],
        true,
    )
}

fn describe(character: char) -> String {
    let name = match character {
        '“' => " left double quotation mark",
        '”' => " right double quotation mark",
        '„' => " low double quotation mark",
        '‘' => " left single quotation mark",
        '’' => " right single quotation mark",
        '\'' => " apostrophe",
        '«' | '»' => " angle quotation mark",
        '→' | '⟶' | '➔' | '➜' => " rightwards arrow",
        '–' => " en dash",
        '—' => " em dash",
        '−' => " minus sign",
        '‐' | '‑' => " hyphen",
        '…' => " ellipsis",
        '×' => " multiplication sign",
        '！'..='～' => " full-width form",
        _ => "",
    };
    let shown = if character.is_ascii_graphic() {
        character.to_string()
    } else {
        character.escape_debug().to_string()
    };
    format!("`{shown}` (U+{:04X}{name})", character as u32)
}
