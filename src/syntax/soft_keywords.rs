//! Tells the keywords that can stand for any word from the names that are spelled like them, for
//! those who read tokens without the parser.

use super::token::{Kind, Token};

/// Makes each of these keywords a `Word` where it is used as a name.
pub fn demote(tokens: &mut [Token]) {
    use Kind::*;
    let mut depth = 0;
    // `Cpu` or `Instruction`, within such a definition.
    let mut definition = None;
    let mut previous = None;
    for at in 0..tokens.len() {
        let kind = tokens[at].kind;
        let precedes_name = tokens.get(at + 1).is_some_and(|next| next.kind.is_name());
        let starts_statement =
            depth == 1 && matches!(previous, Some(Semicolon | OpenBrace | CloseBrace | Lint));
        let is_name = match kind {
            Constant | Clearing => !(previous == Some(Register) && precedes_name),
            Effects | Tied | Clears => !(starts_statement && definition == Some(Instruction)),
            Retire | LoadQueue | StoreQueue | RegisterFile | Idiom => {
                !(starts_statement && definition == Some(Cpu))
            }
            _ => false,
        };
        if is_name {
            tokens[at].kind = Word;
        }
        depth = (depth + kind.nesting()).max(0);
        match kind {
            Cpu | Instruction if depth == 0 && precedes_name => definition = Some(kind),
            CloseBrace | Semicolon if depth == 0 => definition = None,
            _ => {}
        }
        previous = Some(kind);
    }
}
