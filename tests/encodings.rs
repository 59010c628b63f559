//! Files as people save them.

use crate::common::{Sandbox, repo};

type Saver = fn(&str) -> Vec<u8>;

fn utf16(text: &str, pair: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{FEFF}{text}").encode_utf16().flat_map(pair).collect()
}

const SAVERS: [(&str, Saver); 9] = [
    ("CRLF", |text| text.replace('\n', "\r\n").into()),
    ("CR", |text| text.replace('\n', "\r").into()),
    ("a byte order mark", |text| format!("\u{FEFF}{text}").into()),
    ("UTF-16LE", |text| utf16(&text.replace('\n', "\r\n"), u16::to_le_bytes)),
    ("UTF-16BE", |text| utf16(text, u16::to_be_bytes)),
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
    sandbox.write("a.mdl", &utf16(&valid(), u16::to_le_bytes)[2..]);
    let run = sandbox.mdlc("check a.mdl");
    assert!(run.status == 1 && run.stderr.contains("UTF-16 without a byte order mark"), "{run:?}");
}
