//! The stable diagnostic codes. `docs/diagnostics.md` explains each.

use super::Level;

macro_rules! codes {
    (errors { $($error:ident $error_name:literal,)* } lints { $($lint:ident $lint_name:literal $level:ident,)* }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Code { $($error,)* $($lint,)* }

        impl Code {
            pub const ALL: &[Code] = &[$(Code::$error,)* $(Code::$lint,)*];

            pub fn name(self) -> &'static str {
                match self { $(Code::$error => $error_name,)* $(Code::$lint => $lint_name,)* }
            }

            /// The default level of a lint; `None` for an error, whose level cannot be set.
            pub fn lint_level(self) -> Option<Level> {
                match self { $(Code::$error => None,)* $(Code::$lint => Some(Level::$level),)* }
            }
        }
    };
}

codes! {
    errors {
        Usage "usage",
        Io "io",
        Import "import",
        Character "invalid-character",
        Syntax "syntax",
        Number "invalid-number",
        Limit "limit",
        MissingDefinition "missing-definition",
        Family "conflicting-family",
        Duplicate "duplicate-name",
        Unknown "unknown-name",
        Cycle "cycle",
        Base "invalid-base",
        Arguments "argument-count",
        Pattern "invalid-pattern",
        UnmatchedPattern "unmatched-pattern",
        Phase "invalid-phase",
        Fus "invalid-fus",
        Guard "invalid-guard",
        Resource "invalid-resource",
        Narrowing "invalid-narrowing",
        Claim "invalid-claim",
        Field "invalid-field",
        OperandPath "invalid-operand-path",
        Predicate "invalid-predicate",
        Setting "invalid-setting",
        Export "cannot-export",
        Listing "invalid-listing",
        IllegalPacket "illegal-packet",
        Collision "collision",
        Assembly "invalid-assembly",
        Analysis "cannot-analyze",
        Records "cannot-import",
        Unformatted "unformatted",
        StaleOutput "stale-output",
        Lock "invalid-lock",
        StaleLock "stale-lock",
        InstructionChange "instruction-change",
    }
    lints {
        RenamedOperand "renamed-operand" Deny,
        Expectation "failed-expectation" Deny,
        OverrideOrder "override-order" Deny,
        MissedOperand "missed-operand" Warn,
        RenamedClass "renamed-class" Warn,
        UntimedOperand "untimed-operand" Allow,
        UntimedImmediate "untimed-immediate" Allow,
        UntimedUnprotected "untimed-unprotected" Warn,
        OperandType "operand-type" Warn,
        PredicateOperand "predicate-operand" Warn,
        DeadPattern "dead-pattern" Warn,
        UnsupportedInstruction "unsupported-instruction" Allow,
        DuplicateEntry "duplicate-entry" Warn,
        RepeatedUnit "repeated-unit" Warn,
        ImpossibleClaim "impossible-claim" Warn,
        UnusedRule "unused-rule" Warn,
        UnusedDefinition "unused-definition" Warn,
        UnusedResource "unused-resource" Warn,
        UnusedTag "unused-tag" Warn,
        UnusedForward "unused-forward" Warn,
        NoInstructions "no-instructions" Warn,
        UnknownGuard "unknown-guard" Warn,
        UnknownLint "unknown-lint" Warn,
        UnknownSetting "unknown-setting" Deny,
        FusOnTemplate "fus-on-template" Warn,
        UnusedUnit "unused-unit" Warn,
        MixedBuffers "mixed-buffers" Warn,
        Approximation "approximation" Warn,
        UnsafeApproximation "unsafe-approximation" Deny,
        StaleValue "stale-value" Warn,
        DefaultTiming "default-timing" Warn,
        NotImported "not-imported" Warn,
        NewInstruction "new-instruction" Warn,
        // Advice, from the strongest kind to the weakest.
        SlowAddressUpdate "slow-address-update" Advise,
        UntimedResult "untimed-result" Advise,
        UntimedExposed "untimed-exposed" Advise,
        TwoTimings "two-timings" Advise,
        FreeLoad "free-load" Advise,
        TimedAsStore "timed-as-store" Advise,
        UnheldUnit "unheld-unit" Advise,
        EarlyResult "early-result" Advise,
        ShortLoad "short-load" Advise,
        WrongLateRead "wrong-late-read" Advise,
        EarlyRead "early-read" Advise,
        LeftInClass "left-in-class" Advise,
        OddEncoding "odd-encoding" Advise,
        CheapWideForm "cheap-wide-form" Advise,
        IncompleteModel "incomplete-model" Advise,
        UnfedBypass "unfed-bypass" Advise,
        SurplusPosition "surplus-position" Advise,
        DeadLetter "dead-letter" Advise,
        CoverageGap "coverage-gap" Advise,
        LeftUntimed "left-untimed" Advise,
        NoUnit "no-unit" Advise,
        OddTwin "odd-twin" Advise,
    }
}

impl Code {
    /// One lint, or the group `advice`. Underscores are accepted for hyphens.
    pub fn lints_named(name: &str) -> Vec<Code> {
        let name = name.replace('_', "-");
        Code::lints().filter(|code| code.name() == name || name == "advice" && code.is_advice()).collect()
    }

    pub fn is_advice(self) -> bool {
        self.lint_level() == Some(Level::Advise)
    }

    pub fn lints() -> impl Iterator<Item = Code> {
        Code::ALL.iter().copied().filter(|code| code.lint_level().is_some())
    }
}
