//! Mutates valid descriptions. Nothing may panic, and what compiles must give valid Rust and JSON.

use crate::common::{self, Sandbox, descriptions, repo, succeed};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use std::cell::RefCell;
use std::path::PathBuf;
use std::process::Command;

const CASES: u32 = 700;
const GIVEN_TO_RUSTC: usize = 6;

/// Words that Rust reserves or that the output uses, and numbers at the limits.
const AWKWARD: &str = "self Self crate _ __ fn type Opcode Option u32 core 0 1 63 64 255 256 1024 65535 1000000 2147483647 0xFFFFFFFFFFFFFFFF";

/// The kind of change, and two places or choices.
type Mutation = (u8, Index, Index);

fn tokens(text: &str) -> Vec<&[u8]> {
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    text.as_bytes()
        .chunk_by(|a, b| is_word(a) && is_word(b) || b.is_ascii_whitespace() && !is_word(a))
        .collect()
}

fn by_token(text: &str, mutations: &[Mutation]) -> Vec<u8> {
    let (mut tokens, awkward) = (tokens(text), AWKWARD.split(' ').map(str::as_bytes).collect::<Vec<_>>());
    for (kind, at, other) in mutations {
        let (at, donor) = (at.index(tokens.len()), *other.get(&tokens));
        let old = tokens[at];
        // A name for a name, or a number for a number, often still compiles.
        let class =
            |token: &[u8]| (token[0].is_ascii_digit(), token[0].is_ascii_alphabetic() || token[0] == b'_');
        let alike = |pool: &[&'_ [u8]]| {
            let places: Vec<_> = (0..pool.len()).filter(|&index| class(pool[index]) == class(old)).collect();
            (!places.is_empty()).then(|| *other.get(&places))
        };
        match kind % 8 {
            0 => _ = tokens.remove(at),
            1 => tokens.insert(at, donor),
            2 => tokens[at] = donor,
            3 | 4 => tokens[at] = alike(&tokens).map_or(old, |index| tokens[index]),
            _ => {
                let new = alike(&awkward).map_or(old, |index| awkward[index]);
                tokens.iter_mut().filter(|token| **token == old).for_each(|token| *token = new);
            }
        }
    }
    tokens.concat()
}

fn by_byte(text: &str, mutations: &[Mutation]) -> Vec<u8> {
    let mut bytes = text.as_bytes().to_vec();
    for (kind, at, other) in mutations {
        let (at, byte) = (at.index(bytes.len()), other.index(256) as u8);
        match kind % 8 {
            0 | 1 => bytes[at] = byte,
            2 | 3 => bytes[at] ^= 1 << (byte % 8),
            4 => bytes.insert(at, byte),
            5 => bytes.insert(at, *other.get(&bytes)),
            6 => _ = bytes.drain(at.max(1)..bytes.len().min(at + 1 + usize::from(byte % 16))),
            _ => bytes.truncate(at + 1),
        }
    }
    bytes
}

/// Without comments, where a mutation would show nothing.
fn seeds() -> Vec<String> {
    let code = |path: PathBuf| {
        let text = std::fs::read_to_string(path).unwrap();
        text.lines().flat_map(|line| [line.split("//").next().unwrap(), "\n"]).collect::<String>()
    };
    descriptions("tests/cases").into_iter().chain(common::targets()).map(code).collect()
}

fn survives(mutate: fn(&str, &[Mutation]) -> Vec<u8>) {
    let (sandbox, seeds, outputs) = (Sandbox::new(), seeds(), RefCell::new(Vec::new()));
    let compiler =
        mdlc::Compiler::new().import_dir(repo("targets")).lint("renamed-operand", mdlc::Level::Warn);
    // Small descriptions come up more often, since they take less time.
    let choices: Vec<_> = seeds
        .iter()
        .flat_map(|text| vec![text; if text.contains("import") || text.len() > 4000 { 1 } else { 10 }])
        .collect();
    let config =
        Config { cases: CASES, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
    let inputs = (any::<Index>(), prop::collection::vec(any::<Mutation>(), 1..3));
    let outcome = TestRunner::new(config).run(&inputs, |(seed, mutations)| {
        let seed = seed.get(&choices);
        match compiler.compile_file(sandbox.write("a.mdl", mutate(seed, &mutations))) {
            Err(error) => prop_assert!(error.diagnostics().iter().any(mdlc::Diagnostic::is_error)),
            Ok(model) => {
                prop_assert!(serde_json::from_str::<serde::de::IgnoredAny>(&model.to_json()).is_ok());
                _ = (model.warnings(), model.to_tablegen(&mdlc::TableGenOptions::default().standalone(true)));
                _ = model.to_c("t_");
                outputs.borrow_mut().push(model.to_rust());
            }
        }
        Ok(())
    });
    if let Err(failure) = outcome {
        panic!("{failure}");
    }

    let mut outputs = outputs.into_inner();
    outputs.sort();
    outputs.dedup();
    assert!(outputs.len() >= 2 * GIVEN_TO_RUSTC, "only {} mutants compiled", outputs.len());
    let mut root = String::new();
    for (index, rust) in outputs.iter().step_by(outputs.len() / GIVEN_TO_RUSTC).enumerate() {
        sandbox.write(&format!("mutant{index}.rs"), rust);
        root += &format!("pub mod mutant{index};\n");
    }
    succeed(
        Command::new(std::env::var_os("RUSTC").unwrap_or("rustc".into()))
            .args(["--crate-type=lib", "--emit=metadata", "--edition=2024", "-Dwarnings", "--out-dir"])
            .args([sandbox.path(""), sandbox.write("lib.rs", root)]),
    );
}

#[test]
fn mutations_by_token() {
    survives(by_token);
}

#[test]
fn mutations_by_byte() {
    survives(by_byte);
}
