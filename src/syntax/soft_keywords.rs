//! Tells the keywords that can stand for any word from the names that are spelled like them, for
//! those who read tokens without the parser.

use super::token::{Kind, Token};

/// Makes each of these keywords a `Word` where it is used as a name.
pub fn demote(tokens: &mut [Token]) {
    use Kind::*;
    // The first token of each statement that is open, outermost first, and of the current one.
    let mut outer: Vec<Option<Kind>> = Vec::new();
    let mut first = None;
    for at in 0..tokens.len() {
        let ahead = |steps: usize| tokens.get(at + steps).map(|token| token.kind);
        let previous = at.checked_sub(1).map(|at| tokens[at].kind);
        let precedes_name = ahead(1).is_some_and(Kind::is_name);
        let precedes_member = precedes_name || ahead(1) == Some(Text);
        let mut definitions = outer.iter().flatten().filter(|&&kind| kind != For);
        let definition = definitions.next().copied();
        let starts_statement_of =
            |kind| first.is_none() && definition == Some(kind) && definitions.clone().count() == 0;
        let in_fields =
            matches!(definition, Some(Instruction | Operand)) && matches!(previous, Some(OpenParen | Comma));
        let is_keyword = match tokens[at].kind {
            Constant | Clearing => previous == Some(Register) && precedes_name,
            Tied if first == Some(Fuse) => ahead(1) == Some(OpenParen),
            Effects | Tied | Clears => starts_statement_of(Instruction),
            Retire | LoadQueue | StoreQueue | RegisterFile | Idiom | Fuse | WriteAfterRead
            | WriteAfterWrite => starts_statement_of(Cpu),
            Const => precedes_name && ahead(2) == Some(Equals),
            For => {
                precedes_name
                    && matches!(ahead(2), Some(In | Comma))
                    && !in_fields
                    && previous != Some(FuncGroup)
            }
            In => {
                first == Some(For) && previous.is_some_and(|kind| kind.is_name() && kind != For && kind != In)
            }
            Set => first.is_none() && precedes_name && ahead(2) == Some(Colon),
            Override => first.is_none() && precedes_member && !in_fields,
            Except => {
                let follows_member =
                    previous.is_some_and(|kind| kind == Text || kind.is_name() && Some(kind) != first);
                matches!(first, Some(Set | Override | Class | Subunit)) && follows_member && precedes_member
            }
            Int => matches!(previous, Some(OpenParen | Semicolon)) && precedes_name && !in_fields,
            _ => true,
        };
        if !is_keyword {
            tokens[at].kind = Word;
        }
        match tokens[at].kind {
            // These can follow a rule that lacks its `;`.
            kind @ (For | Const) => first = Some(kind),
            Semicolon | Lint | FileLint => first = None,
            CloseBrace => first = outer.pop().flatten().filter(|&kind| kind == Register),
            kind if kind.nesting() > 0 => outer.push(first.take().or(Some(kind))),
            kind if kind.nesting() < 0 => first = outer.pop().flatten(),
            kind => _ = first.get_or_insert(kind),
        }
    }
}
