//! One cause by which the instructions no longer fit the rules, and its wording.

use crate::diagnostic::{Code, Diagnostic, wording};
use crate::source::Span;

macro_rules! kinds {
    ($($kind:ident $name:literal,)*) => {
        /// In the order in which they are listed.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Kind { $($kind,)* }

        impl Kind {
            pub fn name(self) -> &'static str {
                match self { $(Kind::$kind => $name,)* }
            }

            pub fn named(name: &str) -> Option<Kind> {
                match name { $($name => Some(Kind::$kind),)* _ => None }
            }
        }
    };
}

kinds! {
    OpcodeRenamed "opcode-renamed",
    OpcodeRemoved "opcode-removed",
    OperandRenamed "operand-renamed",
    OperandsSwapped "operands-swapped",
    OperandsReordered "operands-reordered",
    OperandInserted "operand-inserted",
    OperandRemoved "operand-removed",
    OperandRetyped "operand-retyped",
    OperandTied "operand-tied",
    ClassRenamed "class-renamed",
    ClassSplit "class-split",
    ClassesMerged "classes-merged",
    ClassAdded "class-added",
    ClassRemoved "class-removed",
    ClassMoved "class-moved",
    ClassShifted "class-shifted",
    RegisterRenamed "register-renamed",
    RegisterRemoved "register-removed",
    TypeRenamed "type-renamed",
    TypeRemoved "type-removed",
    FeatureRenamed "feature-renamed",
    FeatureRemoved "feature-removed",
    TimingChanged "timing-changed",
    RuleMisses "rule-misses",
    ExpectationFails "expectation-fails",
    Unmended "unmended",
    Untimed "instructions-added",
}

#[derive(Clone, Debug)]
pub struct Change {
    pub kind: Kind,
    /// Either is empty where there is no such name, or where the notes give several.
    pub from: String,
    pub to: String,
    /// By today's names, or if they are gone, by their last. Sorted.
    pub instructions: Vec<String>,
    /// The rules concerned.
    pub places: Vec<Span>,
    /// Where the first instruction shows the change.
    pub declaration: Option<Span>,
    /// An edit cannot keep the timing, or may keep the wrong one, so a person must decide.
    pub is_question: bool,
    pub is_about_subunits: bool,
    /// Some of the rules give an operand by its number.
    pub moves_numbers: bool,
    pub notes: Vec<String>,
}

impl Change {
    pub fn new(kind: Kind, from: &str, to: &str) -> Self {
        Change {
            kind,
            from: from.to_owned(),
            to: to.to_owned(),
            instructions: Vec::new(),
            places: Vec::new(),
            declaration: None,
            is_question: false,
            is_about_subunits: false,
            moves_numbers: false,
            notes: Vec::new(),
        }
    }

    /// One line, with both names and the first instructions.
    pub fn summary(&self) -> String {
        let Change { from, to, .. } = self;
        let instructions = wording::list_up_to(3, &self.instructions, "and");
        let within =
            if self.instructions.is_empty() { String::new() } else { format!(", in {instructions}") };
        let class = if self.is_about_subunits { "subunit" } else { "class" };
        match self.kind {
            Kind::OpcodeRenamed if from.is_empty() => {
                format!("{instructions} may be old instructions under new names")
            }
            Kind::OpcodeRenamed => format!("the instruction `{from}` is now called `{to}`"),
            Kind::OpcodeRemoved if self.instructions.len() == 1 => {
                format!("the instruction {instructions} is gone")
            }
            Kind::OpcodeRemoved => format!("the instructions {instructions} are gone"),
            Kind::OperandRenamed => format!("the operand `{from}` is now called `{to}`{within}"),
            Kind::OperandsSwapped => format!("the operands `{from}` and `{to}` have swapped{within}"),
            Kind::OperandsReordered => {
                format!("the operands `{from}` and `{to}` have changed places{within}")
            }
            Kind::OperandInserted => format!("the operand `{to}` is new{within}"),
            Kind::OperandRemoved => format!("the operand `{from}` is gone{within}"),
            Kind::OperandRetyped if from == to && from == "..." => {
                format!("the variadic operands have changed{within}")
            }
            Kind::OperandRetyped if from == to => {
                format!("an operand of the type `{from}` has other parts{within}")
            }
            Kind::OperandRetyped => format!("an operand that was `{from}` is now `{to}`{within}"),
            Kind::OperandTied => format!("the operand `{from}` is now read through the tied `{to}`{within}"),
            Kind::ClassRenamed => format!("the {class} `{from}` is now called `{to}`{within}"),
            Kind::ClassSplit => format!("the {class} `{to}` was split off `{from}`{within}"),
            Kind::ClassesMerged => format!("the {class} `{from}` was merged into `{to}`{within}"),
            Kind::ClassAdded => format!("the {class} `{to}` was added{within}"),
            Kind::ClassRemoved => format!("the {class} `{from}` is no longer listed{within}"),
            Kind::ClassMoved if from == to => {
                format!("the {class} `{from}` now times other operands{within}")
            }
            Kind::ClassMoved => format!("{instructions} moved from the {class} `{from}` to `{to}`"),
            Kind::ClassShifted => format!("{instructions} moved among the classes `{from}`"),
            Kind::RegisterRenamed => format!("the register `{from}` is now called `{to}`{within}"),
            Kind::RegisterRemoved => format!("the register `{from}` is gone"),
            Kind::TypeRenamed => format!("the register class or type `{from}` is now called `{to}`"),
            Kind::TypeRemoved => format!("the register class or type `{from}` is gone"),
            Kind::FeatureRenamed => format!("the feature `{from}` is now called `{to}`"),
            Kind::FeatureRemoved => format!("the feature `{from}` is gone"),
            Kind::TimingChanged => format!("the timing of {instructions} has changed, and no edit keeps it"),
            Kind::RuleMisses => {
                "some rules now serve instructions whose operands they do not name".to_owned()
            }
            Kind::ExpectationFails => {
                "some expectations no longer hold, and are now marked as warnings".to_owned()
            }
            Kind::Unmended => "the description has errors that no edit mends".to_owned(),
            Kind::Untimed => {
                format!(
                    "no rule times {}: {instructions}",
                    wording::count(self.instructions.len(), "new instruction")
                )
            }
        }
    }

    /// The notes that a person can take in.
    pub fn first_notes(&self) -> Vec<String> {
        const MOST_SHOWN: usize = 12;
        let mut notes: Vec<String> = self.notes.iter().take(MOST_SHOWN).cloned().collect();
        if self.notes.len() > MOST_SHOWN {
            notes.push(format!(
                "and {} more, which `mdlc upgrade --json` lists",
                self.notes.len() - MOST_SHOWN
            ));
        }
        notes
    }

    pub fn diagnostic(&self, help: &str) -> Diagnostic {
        const MOST_LABELS: usize = 3;
        let code = if self.kind == Kind::Untimed { Code::NewInstruction } else { Code::InstructionChange };
        let mut diagnostic = Diagnostic::unplaced(code, self.summary());
        for &place in self.places.iter().take(MOST_LABELS) {
            diagnostic = diagnostic.label(place, "written before the change");
        }
        if let Some(declaration) = self.declaration {
            diagnostic = diagnostic.label(declaration, "as it is now");
        }
        diagnostic.notes = self.first_notes();
        if self.moves_numbers {
            diagnostic = diagnostic.note(
                "a number cannot show which list it was written for: if you have renumbered the rules yourself, do not upgrade them",
            );
        }
        diagnostic.note(help)
    }
}
