//! Files as people save them.

use crate::common::{Sandbox, repo};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};

#[derive(Clone, Copy, Debug)]
pub enum Form {
    Utf8,
    MarkedUtf8,
    Utf16Le,
    Utf16Be,
}

impl Form {
    pub const ALL: [Form; 4] = [Form::Utf8, Form::MarkedUtf8, Form::Utf16Le, Form::Utf16Be];

    /// A whole file, with its byte order mark.
    pub fn save(self, text: &str) -> Vec<u8> {
        match self {
            Form::Utf8 => text.into(),
            _ => self.encode(&format!("\u{FEFF}{text}")),
        }
    }

    fn encode(self, text: &str) -> Vec<u8> {
        match self {
            Form::Utf8 | Form::MarkedUtf8 => text.into(),
            Form::Utf16Le => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            Form::Utf16Be => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        }
    }

    /// Characters of every length, and pieces that are malformed unless their neighbours complete them.
    fn scraps(self) -> Vec<Vec<u8>> {
        let broken: &[&[u8]] = match self {
            Form::Utf8 | Form::MarkedUtf8 => &[
                b"\x80",
                b"\xA0",
                b"\xBD",
                b"\xC0",
                b"\xC3",
                b"\xE0",
                b"\xE9",
                b"\xED",
                b"\xEF\xBF",
                b"\xF0\x9D",
                b"\xF0\x9D\x84",
                b"\xF4",
                b"\xFF",
            ],
            Form::Utf16Le => &[b"\x34\xD8", b"\x1E\xDD"],
            Form::Utf16Be => &[b"\xD8\x34", b"\xDD\x1E"],
        };
        let mut scraps = ["a", "é", "→", "𝄞", "\u{FFFD}", "\u{FEFF}"].map(|text| self.encode(text)).to_vec();
        scraps.extend(broken.iter().map(|bytes| bytes.to_vec()));
        scraps
    }
}

type Saver = fn(&str) -> Vec<u8>;

const SAVERS: [(&str, Saver); 9] = [
    ("CRLF", |text| text.replace('\n', "\r\n").into()),
    ("CR", |text| text.replace('\n', "\r").into()),
    ("a byte order mark", |text| Form::MarkedUtf8.save(text)),
    ("UTF-16LE", |text| Form::Utf16Le.save(&text.replace('\n', "\r\n"))),
    ("UTF-16BE", |text| Form::Utf16Be.save(text)),
    ("tabs", |text| text.replace(' ', "\t").into()),
    ("no-break spaces", |text| text.replace(' ', "\u{A0}").into()),
    ("no final newline", |text| text.trim_end().into()),
    ("Latin-1 in comments", |text| [b"// caf\xE9 \xFF\n", text.as_bytes(), b"/* \x93 \x81 */"].concat()),
];

fn valid() -> String {
    std::fs::read_to_string(repo("tests/cases/every_construct.mdl")).unwrap()
}

#[test]
fn every_encoding_gives_the_same_tables() {
    let sandbox = Sandbox::new();
    sandbox.write("outer.mdl", "import \"a.mdl\";");
    let outputs = |bytes: Vec<u8>| {
        sandbox.write("a.mdl", bytes);
        ["a.mdl --emit rust", "a.mdl --emit json", "outer.mdl --emit json"].map(|arguments| {
            let run = sandbox.mdlc(&format!("compile {arguments} -o -"));
            assert_eq!((run.status, run.stderr.as_str()), (0, ""));
            run.stdout
        })
    };
    let plain = outputs(valid().into());
    for (name, save) in SAVERS {
        assert!(outputs(save(&valid())) == plain, "{name}");
    }
}

#[test]
fn a_fix_keeps_the_encoding() {
    let sandbox = Sandbox::new();
    let broken = valid().replace("$m.base", "$m.bsae").replace("<32>;", "<32>").replace("-> a;", "→ a;");
    for (name, save) in SAVERS {
        let path = sandbox.write("a.mdl", save(&broken));
        let run = sandbox.mdlc("check a.mdl --fix");
        assert_eq!((run.status, run.stderr.as_str()), (0, "fixed a.mdl: 3 edits\n"), "{name}");
        assert!(std::fs::read(path).unwrap() == save(&valid()), "{name}");
    }
}

#[test]
fn a_rewrite_keeps_every_byte_that_it_does_not_edit() {
    let sandbox = Sandbox::new();
    let config =
        Config { cases: 100, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
    let comments = prop::collection::vec(prop::collection::vec(any::<prop::sample::Index>(), 0..8), 1..6);
    let outcome = TestRunner::new(config).run(&(select(&Form::ALL), comments), |(form, comments)| {
        let scraps = form.scraps();
        // Each line has a comment, and then a statement that ends in `ending`.
        let file = |ending: &str| {
            let mut bytes = form.save("phases { E1 }\n");
            for (line, comment) in comments.iter().enumerate() {
                bytes.extend(form.encode("/*"));
                for choice in comment {
                    bytes.extend(choice.get(&scraps));
                }
                bytes.extend(form.encode(&format!("*/ register r{line}{ending}\n")));
            }
            bytes
        };
        for (command, fault) in [("check --fix", "；"), ("fmt", " \u{A0};")] {
            let path = sandbox.write("a.mdl", file(fault));
            let run = sandbox.mdlc(&format!("{command} a.mdl"));
            prop_assert_eq!(std::fs::read(path).unwrap(), file(";"), "{:?}", run);
        }
        Ok(())
    });
    if let Err(failure) = outcome {
        panic!("{failure}");
    }
}

#[test]
fn a_file_cut_within_a_character_gets_its_final_newline() {
    let sandbox = Sandbox::new();
    for form in Form::ALL {
        let whole = form.save("register r; // 𝄞");
        for lost in 1..4 {
            let cut = &whole[..whole.len() - lost];
            let path = sandbox.write("a.mdl", cut);
            assert_eq!(sandbox.mdlc("fmt a.mdl").status, 0);
            let bytes = std::fs::read(path).unwrap();
            assert!(bytes.starts_with(cut) && bytes.ends_with(&form.encode("\n")), "{form:?}: {bytes:x?}");
            assert_eq!(sandbox.mdlc("fmt --check a.mdl").status, 0, "{form:?}: {bytes:x?}");
        }
    }
}

#[test]
fn bytes_that_are_not_utf8_are_named_as_the_cause() {
    let sandbox = Sandbox::new();
    let text = valid();
    let (before, after) = text.split_once("family Wide;").unwrap();
    for line in [&b"family Wide; \x85"[..], b"family\xA0Wide;", b"family Wid\xE9;", b"family W\xEFde;"] {
        sandbox.write("a.mdl", [before.as_bytes(), line, after.as_bytes()].concat());
        let run = sandbox.mdlc("check a.mdl --message-format short");
        assert!(run.status == 1 && run.stderr.lines().count() == 1, "{run:?}");
        assert!(run.stderr.contains("error[invalid-character]: found bytes that are not UTF-8"), "{run:?}");
    }
}

#[test]
fn a_string_may_hold_bytes_that_are_not_utf8() {
    let sandbox = Sandbox::new();
    let text = valid();
    let (before, after) = text.split_once("\"duo\"").unwrap();
    sandbox.write("a.mdl", [before.as_bytes(), b"\"du\xF6\"", after.as_bytes()].concat());
    let run = sandbox.mdlc("check a.mdl");
    assert_eq!(run.status, 0, "{run:?}");
}

#[test]
fn listings_and_batches_may_be_saved_in_any_encoding() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "a.mdl",
        "phases { E[1..3] } register_class R { r[0..3] } cpu C { func_unit U u(); }
         func_unit U() { subunit s(); } subunit s() {{ def(E3, $d); use(E1, $a); }}
         instruction MUL(R d(O), R a(I)) { subunit(s); }",
    );
    for (command, text) in [
        ("latency a.mdl --batch input", "C MUL d MUL a\n"),
        ("simulate a.mdl input --cpu C", "MUL r1, r0\nMUL r2, r1\n"),
        ("spills input", "f:\n  vs1r.v v8, (sp)\n  vl1r.v v8, (sp)\n  ret\n"),
    ] {
        let outputs = Form::ALL.map(|form| {
            sandbox.write("input", form.save(text));
            let run = sandbox.mdlc(command);
            assert_eq!(run.status, 0, "{form:?}: {run:?}");
            run.stdout
        });
        assert!(outputs.iter().all(|output| *output == outputs[0] && !output.contains('?')), "{outputs:?}");
    }
}

#[test]
fn lines_and_columns_do_not_depend_on_the_encoding() {
    let sandbox = Sandbox::new();
    for (name, save) in &SAVERS[..8] {
        sandbox.write("a.mdl", save(&valid().replace("family Wide;", "family Wide; ?")));
        let run = sandbox.mdlc("check a.mdl --message-format short");
        assert!(run.stderr.starts_with("a.mdl:2:14: error[invalid-character]"), "{name}: {}", run.stderr);
    }
}

#[test]
fn pasted_characters_are_named_and_fixed() {
    let sandbox = Sandbox::new();
    for (plain, pasted, name) in [
        ("\"duo\"", "“duo”", "U+201C left double quotation mark"),
        ("\"duo\"", "\"duo”", "U+201D right double quotation mark"),
        ("\"duo\"", "‘duo’", "U+2018 left single quotation mark"),
        ("-> a;", "→ a;", "U+2192 rightwards arrow"),
        ("-> a;", "–> a;", "U+2013 en dash"),
        ("(-1)", "(−1)", "U+2212 minus sign"),
        ("...", "…", "U+2026 ellipsis"),
        ("Wide;", "Wide；", "U+FF1B full-width form"),
    ] {
        sandbox.write("a.mdl", valid().replace(plain, pasted));
        let run = sandbox.mdlc("check a.mdl --message-format short");
        assert!(run.status == 1 && run.stderr.lines().count() == 1 && run.stderr.contains(name), "{run:?}");
        assert_eq!(sandbox.mdlc("check a.mdl --fix").status, 0);
        assert_eq!(sandbox.read("a.mdl"), valid());
    }
}

#[test]
fn utf16_without_a_mark_is_named_as_the_likely_cause() {
    let sandbox = Sandbox::new();
    sandbox.write("a.mdl", Form::Utf16Le.encode(&valid()));
    let run = sandbox.mdlc("check a.mdl");
    assert!(run.status == 1 && run.stderr.contains("UTF-16 without a byte order mark"), "{run:?}");
}
