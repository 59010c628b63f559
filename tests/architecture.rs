//! Holds the source to the order that `docs/architecture.md` gives.

use crate::common::repo;
use regex::Regex;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

const FRONT_END: [&str; 5] = ["syntax", "load", "elaborate", "resolve", "specialize"];
/// These read the model, and nothing of how it was written.
const OUTPUTS: [&str; 6] = ["tables", "emit", "code", "simulate", "diff", "report"];

fn captures(pattern: &str, text: &str) -> Vec<String> {
    Regex::new(pattern).unwrap().captures_iter(text).map(|found| found[1].to_owned()).collect()
}

/// The modules of the manual's table, in order.
fn documented() -> Vec<String> {
    let page = fs::read_to_string(repo("docs/architecture.md")).unwrap();
    captures(r"(?m)^\| `(\w+)` \|", page.split("\n## ").next().unwrap())
}

fn rust_files(path: &Path) -> Vec<PathBuf> {
    match path.read_dir() {
        Ok(entries) => entries.flat_map(|entry| rust_files(&entry.unwrap().path())).collect(),
        Err(_) => Some(path.with_extension("rs")).filter(|file| file.is_file()).into_iter().collect(),
    }
}

/// The names after `root::`, also those in braces.
fn named(root: &str, text: &str) -> BTreeSet<String> {
    let mut names = BTreeSet::from_iter(captures(&format!(r"\b{root}::(\w+)"), text));
    for list in captures(&format!(r"\b{root}::\{{([^;]*)\}};"), text) {
        names.extend(captures(r"(?:^|,)\s*(\w+)", &list));
    }
    names
}

#[test]
fn the_manual_lists_the_modules_in_their_order() {
    let declared = captures(r"(?m)^(?:pub )?mod (\w+);", &fs::read_to_string(repo("src/lib.rs")).unwrap());
    assert_eq!(documented(), declared);
}

#[test]
fn each_module_names_only_those_above_it() {
    let order = documented();
    for (place, module) in order.iter().enumerate() {
        let files = rust_files(&repo("src").join(module));
        assert!(!files.is_empty(), "{module}");
        for file in files {
            let text = fs::read_to_string(&file).unwrap();
            for name in named("crate", &text) {
                assert!(order[..=place].contains(&name), "{} names `{name}`", file.display());
                let is_barred =
                    OUTPUTS.contains(&&**module) && FRONT_END.contains(&&*name) || module == "runtime";
                assert!(!is_barred, "{} names `{name}`", file.display());
            }
            let reaches_syntax = !captures(r"\.(program|expansion)\b", &text).is_empty();
            assert!(!(OUTPUTS.contains(&&**module) && reaches_syntax), "{} reads syntax", file.display());
        }
    }
}

fn folders(path: &Path) -> Vec<PathBuf> {
    let inner = path.read_dir().unwrap().map(|entry| entry.unwrap().path()).filter(|it| it.is_dir());
    inner.flat_map(|it| folders(&it)).chain([path.to_owned()]).collect()
}

#[test]
fn the_files_of_a_folder_form_no_cycle() {
    for folder in folders(&repo("src")) {
        let mut imports = BTreeMap::new();
        for file in rust_files(&folder).into_iter().filter(|it| it.parent() == Some(&folder)) {
            let stem = file.file_stem().unwrap().display().to_string();
            imports.insert(stem, named("super", &fs::read_to_string(&file).unwrap()));
        }
        imports.remove("mod");
        let is_leaf = |all: &BTreeMap<String, BTreeSet<String>>, file: &String| {
            !all[file].iter().any(|it| all.contains_key(it))
        };
        while let Some(leaf) = imports.keys().find(|file| is_leaf(&imports, file)).cloned() {
            imports.remove(&leaf);
        }
        assert!(imports.is_empty(), "a cycle in {}, among {:?}", folder.display(), imports.keys());
    }
}

#[test]
fn words_that_had_several_meanings_name_one_type_each() {
    let text: String =
        rust_files(&repo("src")).iter().map(|file| fs::read_to_string(file).unwrap()).collect();
    for word in ["Way", "Subject", "Dependence", "Place"] {
        assert_eq!(captures(&format!(r"(?:struct|enum|type) ({word})\b"), &text).len(), 1, "{word}");
    }
}
