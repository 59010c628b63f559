//! What the formats and tools around LLVM do differently for each architecture. Nothing here bears on timing.

pub struct Architecture {
    /// How its triples start. The first is suggested.
    pub triples: &'static [&'static str],
    /// What the name of its format contains, in objdump's heading.
    formats: &'static [&'static str],
    /// What a C compiler for it defines.
    pub macros: &'static [&'static str],
    /// Its instructions are little-endian, whatever its data is.
    pub has_little_code: bool,
    /// How an instruction decodes can depend on those before it.
    pub has_decoder_state: bool,
    /// The directive for the syntax that has no `%` before a register.
    pub bare_syntax: Option<&'static str>,
    /// What `llvm-objdump` prints as an instruction of its own, although it belongs to the next.
    pub prefixes: &'static [&'static str],
    /// An instruction that `llvm-mc` accepts only together with the right one after it.
    pub leaders: &'static [&'static str],
    /// A relocation counts from its own place, and the instruction from its end.
    pub counts_from_end: bool,
    /// For a description that was not imported: options that print registers by number, and a directive that
    /// keeps instructions as they are written.
    pub plain_options: &'static [&'static str],
    pub plain_directive: &'static str,
    pub far_jumps: &'static [FarJump],
}

/// A pseudo-instruction that `llvm-mc` expands only as it encodes.
pub struct FarJump {
    pub mnemonic: &'static str,
    pub operands: usize,
    /// What it stands for. `$0` and so on are its operands.
    pub instructions: &'static str,
}

const OTHER: Architecture = Architecture {
    triples: &[],
    formats: &[],
    macros: &[],
    has_little_code: false,
    has_decoder_state: false,
    bare_syntax: None,
    prefixes: &[],
    leaders: &[],
    counts_from_end: false,
    plain_options: &[],
    plain_directive: "",
    far_jumps: &[],
};

const X86: Architecture = Architecture {
    bare_syntax: Some(".intel_syntax noprefix"),
    prefixes: &[
        "lock", "rep", "repne", "data16", "data32", "addr16", "addr32", "rex64", "cs", "ds", "es", "fs",
        "gs", "ss", "xacquire", "xrelease",
    ],
    counts_from_end: true,
    ..OTHER
};

const RISCV: Architecture = Architecture {
    plain_options: &["-M", "numeric", "-M", "no-aliases"],
    plain_directive: ".option norvc",
    far_jumps: &[
        FarJump { mnemonic: "call", operands: 1, instructions: "auipc ra, 0; jalr ra, 0(ra)" },
        FarJump { mnemonic: "call", operands: 2, instructions: "auipc $0, 0; jalr $0, 0($0)" },
        FarJump { mnemonic: "tail", operands: 1, instructions: "auipc t1, 0; jalr zero, 0(t1)" },
        FarJump { mnemonic: "jump", operands: 2, instructions: "auipc $1, 0; jalr zero, 0($1)" },
    ],
    ..OTHER
};

const ALL: [Architecture; 10] = [
    Architecture { triples: &["x86_64", "amd64"], formats: &["x86-64"], macros: &["__x86_64__"], ..X86 },
    Architecture {
        triples: &["i386", "i486", "i586", "i686"],
        formats: &["i386"],
        macros: &["__i386__"],
        ..X86
    },
    Architecture {
        triples: &["aarch64", "arm64"],
        formats: &["aarch64", "arm64"],
        macros: &["__aarch64__", "__ARM_ARCH=8", "__ARM_NEON"],
        leaders: &["movprfx"],
        has_little_code: true,
        ..OTHER
    },
    Architecture {
        triples: &["arm", "thumb"],
        formats: &["arm"],
        macros: &["__arm__", "__ARM_ARCH=7"],
        has_little_code: true,
        has_decoder_state: true,
        ..OTHER
    },
    Architecture {
        triples: &["riscv32"],
        formats: &["elf32-littleriscv"],
        macros: &["__riscv", "__riscv_xlen=32"],
        ..RISCV
    },
    Architecture {
        triples: &["riscv64"],
        formats: &["elf64-littleriscv"],
        macros: &["__riscv", "__riscv_xlen=64"],
        ..RISCV
    },
    Architecture { triples: &["s390x", "systemz"], formats: &["s390"], macros: &["__s390x__"], ..OTHER },
    Architecture { triples: &["powerpc", "ppc"], formats: &["powerpc"], macros: &["__powerpc__"], ..OTHER },
    Architecture { triples: &["mips"], formats: &["mips"], macros: &["__mips__"], ..OTHER },
    Architecture { triples: &["sparc"], formats: &["sparc"], macros: &["__sparc__"], ..OTHER },
];

impl Architecture {
    pub fn of_triple(triple: &str) -> &'static Self {
        ALL.iter().find(|it| it.triples.iter().any(|start| triple.starts_with(start))).unwrap_or(&OTHER)
    }

    /// `None` if it is not known.
    pub fn of_format(format: &str) -> Option<&'static Self> {
        ALL.iter().find(|it| it.formats.iter().any(|name| format.to_ascii_lowercase().contains(name)))
    }

    /// Whether the words that objdump prints for this format have their first byte first.
    pub fn prints_big_words(&self, format: &str) -> bool {
        let is_big = ["big", "sparc", "s390", "powerpc"].iter().any(|it| format.contains(it))
            && !format.ends_with("le");
        is_big && !self.has_little_code
    }
}

/// The triple for Thumb code on the same processor.
pub fn thumb(triple: &str) -> String {
    triple.strip_prefix("arm").map_or(triple.to_owned(), |rest| format!("thumb{rest}"))
}
