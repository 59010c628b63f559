use super::{ClearingEncodings, Constants, Effect, Function, OtherTriple, Target, Test, UNKNOWN};

pub const TARGET: Target = Target {
    family: "X86",
    triple: Some("x86_64"),
    other_triples: &[OtherTriple { feature: "FeatureX86_64", has: false, triple: "i386" }],
    sorts_tuples_in: true,
    clearing: &["GR32"],
    clearing_encodings: Some(ClearingEncodings {
        encodings: &["EncVEX", "EncEVEX", "EncXOP"],
        classes: &["VR128X", "VR256X"],
    }),
    effects: &[
        Effect { instruction: "LFENCE", effect: "load_fence" },
        Effect { instruction: "SFENCE", effect: "store_fence" },
        Effect { instruction: "MFENCE", effect: "fence" },
    ],
    constants: &[Constants { prefix: "X86::COND_", names: "O NO B AE E NE BE A S NS P NP L GE LE G" }],
    functions: &[Function { name: "X86_MC::hasLockPrefix", holds_if: Test::Prefix("lock") }],
    ..UNKNOWN
};
