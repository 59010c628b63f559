//! The one layout of MDL. Only white space changes, and lines break where the author broke them.

use crate::diagnostic::Diagnostic;
use crate::source::{Edit, FileId, Span};
use crate::syntax::token::Kind;
use crate::syntax::{self, Context, lexer, soft_keywords};

const INDENT: usize = 2;
/// Added when a statement goes on in the next line, outside any bracket of its own.
const CONTINUATION: usize = 4;

/// The edits that lay `text` out, in order; or its syntax errors.
pub fn edits(file: FileId, text: &str) -> Result<Vec<Edit>, Vec<Diagnostic>> {
    let mut context = Context::default();
    let (_, mut errors) = syntax::parse(file, text, &mut context);
    errors.retain(|error| error.is_error);
    if !errors.is_empty() {
        return Err(errors);
    }
    let mut lexed = lexer::lex(file, text, &mut context.names);
    soft_keywords::demote(&mut lexed.tokens);
    let tokens = lexed.tokens.iter().map(|token| (token.start, token.end, Some(token.kind)));
    let comments = lexed.comments.iter().map(|span| {
        (span.start, span.start + text[span.range()].trim_end_matches([' ', '\t']).len() as u32, None)
    });
    let mut pieces: Vec<_> = tokens.chain(comments).collect();
    pieces.sort_by_key(|piece| piece.0);

    let first_break = text.find('\n');
    let newline = if first_break.is_some_and(|at| text[..at].ends_with('\r')) { "\r\n" } else { "\n" };
    let (mut layout, mut edits, mut done) = (Layout::default(), Vec::new(), 0);
    let mut replace = |start: u32, end: u32, wanted: String| {
        let span = Span::new(file, start, end);
        if text[span.range()] != wanted {
            edits.push(Edit { span, text: wanted });
        }
    };
    let mut after_comment = false;
    // The column that the output has reached, and the old and new columns of a comment that ended the last line.
    let (mut column, mut trailing) = (0, None);
    for (start, end, kind) in pieces {
        let gap = &text[done as usize..start as usize];
        let breaks = gap.matches('\n').count().max(gap.matches('\r').count());
        let old_column = || last_line(&text[..start as usize]).chars().count();
        let goes_on = trailing.filter(|&(old, _)| kind.is_none() && breaks == 1 && old == old_column());
        let wanted = match (kind, goes_on) {
            _ if done == 0 => String::new(),
            (_, Some((_, new))) => newline.to_owned() + &" ".repeat(new),
            _ if breaks > 0 => newline.repeat(breaks.min(2)) + &" ".repeat(layout.start_line(kind)),
            // Authors line up the comments at the ends of their lines.
            (None, _) => " ".repeat(gap.chars().count().max(1)),
            (Some(kind), _) => " ".repeat(usize::from(after_comment || layout.wants_space(kind))),
        };
        column = advance(column, &wanted);
        replace(done, start, wanted);
        let piece = &text[start as usize..end as usize];
        let is_trailing = piece.starts_with("//") && (goes_on.is_some() || breaks == 0 && done > 0);
        trailing = is_trailing.then(|| (old_column(), column));
        let moved = (kind.is_none() && piece.contains('\n')).then(|| shift(piece, old_column(), column));
        column = advance(column, moved.as_deref().unwrap_or(piece));
        moved.into_iter().for_each(|moved| replace(start, end, moved));
        kind.into_iter().for_each(|kind| layout.pass(kind));
        (done, after_comment) = (end, kind.is_none());
    }
    replace(done, text.len() as u32, newline.repeat(usize::from(done > 0)));
    Ok(edits)
}

fn last_line(text: &str) -> &str {
    text.rsplit(['\n', '\r']).next().unwrap_or_default()
}

/// The column after `text` is written at `column`.
fn advance(column: usize, text: &str) -> usize {
    let last = last_line(text);
    last.chars().count() + if last.len() == text.len() { column } else { 0 }
}

/// A block comment whose later lines move with its first, if they are indented at least as far.
fn shift(comment: &str, from: usize, to: usize) -> String {
    let later = || comment.split_inclusive('\n').skip(1);
    let indent = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
    if from == to || later().any(|line| !line.trim().is_empty() && indent(line) < from) {
        return comment.into();
    }
    let moved =
        later().map(|line| if line.trim().is_empty() { line.into() } else { " ".repeat(to) + &line[from..] });
    comment.split_inclusive('\n').take(1).map(str::to_owned).chain(moved).collect()
}

/// A bracket that is still open.
#[derive(Clone, Copy)]
struct Open {
    /// Of the line that will close it.
    indent: usize,
    /// Braces around statements or a list of names, and not the brackets of an expression.
    is_block: bool,
    /// Something follows it on its line, so later lines continue that.
    hangs: bool,
    /// The second of `{{`.
    is_doubled: bool,
    outer: Statement,
}

#[derive(Clone, Copy, Default)]
struct Statement {
    /// Its first token, after any guard.
    first: Option<Kind>,
    /// It has bases or a bypass, whose last name a `(` does not belong to.
    has_trailing_names: bool,
}

#[derive(Default)]
struct Layout {
    open: Vec<Open>,
    statement: Statement,
    previous: Option<Kind>,
    /// No space follows the previous token.
    clings: bool,
    just_closed_doubled: bool,
    indent: usize,
    is_continued: bool,
}

impl Layout {
    fn in_expression(&self) -> bool {
        self.open.last().is_some_and(|open| !open.is_block)
    }

    /// The indent of a line that starts with `kind`, or with a comment.
    fn start_line(&mut self, kind: Option<Kind>) -> usize {
        use Kind::*;
        let closes = kind.is_some_and(|kind| kind.nesting() < 0);
        let is_operator = |kind| matches!(kind, Some(Colon | Equals | And | Or | Arrow | Except));
        // The verbs of a register file are no keywords.
        let in_register_file = self.open.last().is_some_and(|open| open.outer.first == Some(RegisterFile));
        let starts_with_verb = in_register_file || self.statement.first.is_some_and(Kind::is_keyword);
        let in_list = self.previous == Some(Comma) && (self.statement.has_trailing_names || starts_with_verb);
        let follows_list = kind == Some(OpenBrace) && matches!(self.statement.first, Some(Class | Override));
        self.is_continued = !closes
            && !self.in_expression()
            && (is_operator(self.previous) || is_operator(kind) || in_list || follows_list);
        if let Some(open) = self.open.last_mut() {
            open.hangs &= self.previous.is_none_or(|previous| previous.nesting() <= 0);
        }
        self.indent = self.open.last().map_or(0, |open| match open.hangs {
            _ if closes => open.indent,
            true => open.indent + CONTINUATION,
            false => open.indent + INDENT,
        });
        self.indent + if self.is_continued { CONTINUATION } else { 0 }
    }

    /// Whether a colon here brings in a base or a body, and is no part of a guard or a count.
    fn colon_stands_apart(&self) -> bool {
        let is_definition = self.around().next().is_none()
            && !matches!(self.statement.first, Some(Kind::Resource | Kind::Expect));
        is_definition || matches!(self.statement.first, Some(Kind::Override | Kind::FuncGroup))
    }

    /// The open brackets, less those of loops.
    fn around(&self) -> impl Iterator<Item = &Open> {
        self.open.iter().filter(|open| !(open.is_block && open.outer.first == Some(Kind::For)))
    }

    fn doubles_brace(&self) -> bool {
        matches!(self.around().collect::<Vec<_>>()[..], [only] if only.outer.first == Some(Kind::Subunit))
            && self.previous == Some(Kind::OpenBrace)
    }

    fn wants_space(&self, kind: Kind) -> bool {
        use Kind::*;
        let Some(previous) = self.previous.filter(|_| !self.clings) else { return false };
        match kind {
            Semicolon if previous == Colon => true,
            Comma | Semicolon | CloseParen | CloseBracket | Less | Greater | Dot | DotDot | TypeColon => {
                false
            }
            Colon => self.colon_stands_apart(),
            OpenParen if self.statement.has_trailing_names => true,
            OpenParen | OpenBracket if matches!(previous, In | If) && self.statement.first == Some(For) => {
                true
            }
            OpenBracket if self.statement.first == Some(Attribute) => true,
            OpenParen | OpenBracket => !(ends_value(previous) || previous == Ellipsis),
            OpenBrace => !self.doubles_brace(),
            CloseBrace => !(previous == OpenBrace || self.in_expression() || self.just_closed_doubled),
            _ => true,
        }
    }

    fn pass(&mut self, kind: Kind) {
        use Kind::*;
        let in_expression = self.in_expression();
        let is_guard = kind == Colon && !self.statement.first.is_some_and(Kind::is_keyword);
        self.clings = match kind {
            OpenParen | OpenBracket | Less | Dot | DotDot | Dollar | DollarDollar | At | Hash | TypeColon => {
                true
            }
            OpenBrace => in_expression,
            Minus | Plus => !self.previous.is_some_and(ends_value),
            Colon => {
                in_expression
                    || !(is_guard || self.colon_stands_apart() || self.statement.first == Some(Expect))
            }
            _ => false,
        };
        self.just_closed_doubled = false;
        self.statement.first.get_or_insert(kind);
        match kind.nesting() {
            1 => {
                let is_block = kind == OpenBrace && !in_expression;
                self.open.push(Open {
                    indent: self.indent + if self.is_continued && !is_block { CONTINUATION } else { 0 },
                    is_block,
                    hangs: true,
                    is_doubled: is_block && self.doubles_brace(),
                    outer: self.statement,
                });
                self.statement = Statement::default();
            }
            -1 => {
                if let Some(open) = self.open.pop() {
                    // A block that opens after a list of several lines hangs from where the list began.
                    (self.indent, self.is_continued) = (self.indent.min(open.indent), false);
                    // A `register` line goes on after the parts of one register.
                    let ends_statement = open.is_block && open.outer.first != Some(Register);
                    self.statement = if ends_statement { Statement::default() } else { open.outer };
                    self.statement.has_trailing_names = false;
                    self.just_closed_doubled = open.is_doubled;
                }
            }
            _ if in_expression => {}
            _ if is_guard || matches!(kind, Semicolon | Lint | FileLint) => {
                self.statement = Statement::default()
            }
            _ if kind == Colon => self.statement.has_trailing_names |= self.colon_stands_apart(),
            _ => self.statement.has_trailing_names |= kind == From && self.previous != Some(Subunit),
        }
        self.previous = Some(kind);
    }
}

fn ends_value(kind: Kind) -> bool {
    kind.is_name() || kind == Kind::Number || kind.nesting() < 0
}
