//! A word that became a keyword after a release is still a name wherever it was one.

use crate::common::Sandbox;
use mdlc::Compiler;
use regex::Regex;
use std::collections::BTreeSet;

const KEYWORDS: [&str; 11] = [
    "clearing",
    "clears",
    "constant",
    "effects",
    "fuse",
    "idiom",
    "load_queue",
    "register_file",
    "retire",
    "store_queue",
    "tied",
];
const RELEASED: &str = include_str!("../released/fb5a20f/every_construct.mdl");

/// The JSON and the warnings, if it compiles.
fn meaning(text: &str) -> Option<String> {
    let model = Compiler::new().compile_str("test.mdl", text).ok()?;
    let warnings: Vec<_> = model.warnings().iter().map(|warning| warning.message().to_owned()).collect();
    Some(model.to_json() + &warnings.join("\n"))
}

#[test]
fn each_can_replace_any_name_of_a_released_file() {
    let words: BTreeSet<_> =
        Regex::new(r"[A-Za-z_]\w*").unwrap().find_iter(RELEASED).map(|word| word.as_str()).collect();
    let mut names = 0;
    for word in words {
        let pattern = Regex::new(&format!(r"\b{word}\b")).unwrap();
        let Some(expected) = meaning(&pattern.replace_all(RELEASED, "plainword")) else { continue };
        names += 1;
        for keyword in KEYWORDS {
            let found = meaning(&pattern.replace_all(RELEASED, keyword));
            assert_eq!(found, Some(expected.replace("plainword", keyword)), "{word} as {keyword}");
        }
    }
    assert!(names > 30, "{names}");
}

/// Each `NAME` stands where one of the keywords could begin its own construct.
const AMBUSH: &str = "\
phases { E[1..2] }
register NAME, NAME[0..1];
register_class R { NAME, NAME[0..1] }
cpu C {
  resource bus;
  func_unit NAME u(bus);
}
func_unit NAME(resource r) {
  u: subunit NAME(r);
}
subunit NAME(resource r) {{
  NAME: def(E2, $d, r);
  C, NAME: use(E1, $NAME);
}}
instruction NAME(R d(O), NAME(I)) { subunit(NAME); }
";

#[test]
fn none_is_taken_for_its_construct_by_the_parser_or_the_formatter() {
    let sandbox = Sandbox::new();
    let expected = meaning(&AMBUSH.replace("NAME", "plainword")).unwrap();
    for keyword in KEYWORDS {
        let text = AMBUSH.replace("NAME", keyword);
        assert_eq!(meaning(&text), Some(expected.replace("plainword", keyword)));
        sandbox.write("m.mdl", text);
        assert_eq!(sandbox.mdlc("fmt --check m.mdl").stderr, "", "{keyword}");
    }
}
