//! What the integration tests share.

#![allow(unused)] // Each test program uses a part.

pub mod evolving;
pub mod moving;
mod quick;
mod random;
mod simulation;
pub mod timed;

pub use quick::compare_quick;
pub use random::Random;
pub use simulation::Simulation;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

/// A path from the root of the repository.
pub fn repo(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// The `.mdl` files under a folder of the repository, in order.
pub fn descriptions(folder: impl AsRef<Path>) -> Vec<PathBuf> {
    let mut paths: Vec<_> =
        repo("").join(folder).read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let below = |path: PathBuf| if path.is_dir() { descriptions(path) } else { vec![path] };
    paths
        .into_iter()
        .flat_map(below)
        .filter(|path| path.extension().is_some_and(|own| own == "mdl"))
        .collect()
}

/// Those of `targets/` that define a CPU; the others are imported by them.
pub fn targets() -> Vec<PathBuf> {
    let has_cpu =
        |path: &PathBuf| std::fs::read_to_string(path).unwrap().lines().any(|line| line.starts_with("cpu "));
    // Those in `targets/llvm` need an import of LLVM's instructions.
    descriptions("targets")
        .into_iter()
        .filter(|path| has_cpu(path) && !path.starts_with(repo("targets/llvm")))
        .collect()
}

pub fn model(text: &str) -> mdlc::Model {
    mdlc::Compiler::new().compile_str("test.mdl", text).unwrap()
}

pub fn mdlc() -> Command {
    Command::new(env!("CARGO_BIN_EXE_mdlc"))
}

/// How a command ended.
#[derive(Debug)]
pub struct Run {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

pub fn run(command: &mut Command) -> Run {
    let Output { status, stdout, stderr } =
        command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let text = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).into_owned();
    Run { status: status.code().unwrap_or(-1), stdout: text(stdout), stderr: text(stderr) }
}

/// The standard output of a command that must succeed.
pub fn succeed(command: &mut Command) -> String {
    let run = run(command);
    assert_eq!(run.status, 0, "{command:?}\n{}{}", run.stdout, run.stderr);
    run.stdout
}

/// A folder that is removed when the test ends.
pub struct Sandbox(tempfile::TempDir);

impl Sandbox {
    pub fn new() -> Self {
        Sandbox(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, contents).unwrap();
        path
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// Runs mdlc here, with the arguments that `line` separates by spaces.
    pub fn mdlc(&self, line: &str) -> Run {
        run(mdlc().current_dir(self.0.path()).args(line.split_whitespace()))
    }
}
