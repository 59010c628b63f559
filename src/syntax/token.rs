//! The tokens of MDL.

use super::Name;
use logos::Logos;

macro_rules! tokens {
    (keywords { $($keyword:ident $word:literal,)* } marks { $($mark:ident $sign:literal,)* }) => {
        /// The kind of a token, as logos finds it.
        #[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
        #[logos(skip r"[ \t\r\n\x0B\x0C\u{A0}\u{2000}-\u{200B}\u{202F}\u{3000}\u{FEFF}]+")]
        pub enum Kind {
            #[regex("[A-Za-z_][A-Za-z0-9_]*")]
            Word,
            /// A name with the value of a variable in it: `Load${size}`.
            #[regex(r"([A-Za-z_][A-Za-z0-9_]*)?(\$\{[A-Za-z_][A-Za-z0-9_]*\}[A-Za-z0-9_]*)+")]
            Pasted,
            #[regex("[0-9][A-Za-z0-9_']*")]
            Number,
            #[regex(r#""[^"\r\n]*"?"#, allow_greedy = true)]
            Text,
            #[regex(r"//[^\r\n]*", allow_greedy = true)]
            LineComment,
            #[token("/*")]
            BlockComment,
            /// `#[allow(...)]`, or `#![allow(...)]` for a whole file.
            #[regex(r"#!?\[[^\[\]\r\n]*\]", allow_greedy = true)]
            #[regex(r#"#!?\[[^\[\]\r\n"]*"[^"\r\n]*[\[\]][^"\r\n]*" *\) *\]"#, allow_greedy = true, priority = 1)]
            Lint,
            /// `[{ ... }]`, which the lexer finds by its context.
            Code,
            /// The `:` of `T:$x`.
            TypeColon,
            /// `#![...]`.
            FileLint,
            /// What a variable stands for, once a loop is written out.
            Formula,
            $(#[token($word)] $keyword,)*
            $(#[token($sign)] $mark,)*
        }

        impl Kind {
            pub const KEYWORDS: &[Kind] = &[$(Kind::$keyword,)*];
            pub const MARKS: &[Kind] = &[$(Kind::$mark,)*];

            /// `None` for the kinds whose text varies.
            pub fn spelling(self) -> Option<&'static str> {
                match self {
                    $(Kind::$keyword => Some($word),)*
                    $(Kind::$mark => Some($sign),)*
                    Kind::TypeColon => Some(":"),
                    _ => None,
                }
            }

            pub fn is_keyword(self) -> bool {
                matches!(self, $(Kind::$keyword)|*)
            }
        }
    };
}

tokens! {
    keywords {
        As "as", Attribute "attribute", Class "class", Cluster "cluster", Connect "connect", Cpu "cpu",
        Derived "derived", Else "else", Expect "expect", Family "family", Forward "forward", From "from",
        FuncGroup "func_group", FuncUnit "func_unit", Fus "fus", Hard "hard", If "if", Import "import",
        Instruction "instruction", Issue "issue", Latency "latency", Llvm "llvm", Operand "operand",
        Phases "phases", Port "port", Predicate "predicate", Protected "protected", Register "register",
        RegisterClass "register_class", ReorderBuffer "reorder_buffer", Resource "resource",
        Subunit "subunit", To "to", Type "type", Unprotected "unprotected", Via "via", Weak "weak",
        Clearing "clearing", Clears "clears", Constant "constant", Effects "effects", Idiom "idiom",
        LoadQueue "load_queue", RegisterFile "register_file", Retire "retire", StoreQueue "store_queue",
        Tied "tied", Const "const", Except "except", For "for", In "in", Int "int", Override "override",
        Set "set", Fuse "fuse", WriteAfterRead "write_after_read", WriteAfterWrite "write_after_write",
    }
    marks {
        Semicolon ";", Comma ",", OpenParen "(", CloseParen ")", OpenBrace "{", CloseBrace "}",
        OpenBracket "[", CloseBracket "]", Less "<", Greater ">", Colon ":", Equals "=", And "&", Or "|",
        Plus "+", Minus "-", Star "*", Slash "/", Hash "#", Dot ".", DotDot "..", Ellipsis "...",
        Arrow "->", Dollar "$", DollarDollar "$$", At "@", AtMost "<=", AtLeast ">=", Same "==", Unlike "!=",
    }
}

impl Kind {
    pub fn is_name(self) -> bool {
        matches!(self, Kind::Word | Kind::Pasted) || self.is_keyword()
    }

    /// 1 for an opening bracket of any shape, -1 for a closing one.
    pub fn nesting(self) -> i32 {
        match self {
            Kind::OpenParen | Kind::OpenBrace | Kind::OpenBracket | Kind::Less => 1,
            Kind::CloseParen | Kind::CloseBrace | Kind::CloseBracket | Kind::Greater => -1,
            _ => 0,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub kind: Kind,
    /// The text of a name, a number or a lint level; the contents of a string or of C++.
    pub text: Name,
    pub start: u32,
    pub end: u32,
}
