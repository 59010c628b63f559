//! Tells which LLVM a tree belongs to, and picks the `llvm-tblgen` for it.

use crate::code::llvm;
use crate::host;
use std::fmt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

const TARGET_FILE: &str = "llvm/Target/Target.td";
/// From the `include` folder: installed headers, a source tree, and a source tree before 19.
const STATEMENTS: [&str; 3] =
    ["llvm/Config/llvm-config.h", "../../cmake/Modules/LLVMVersion.cmake", "../CMakeLists.txt"];
const SUPPORTED: u32 = 19;
const LATEST_SOUGHT: u32 = 39;

/// A major version.
#[derive(Clone, Copy)]
pub enum Version {
    Stated(u32),
    /// A part of a tree does not state its version, but its classes date it.
    AtLeast(u32),
    Unknown,
}

impl Version {
    /// That of the LLVM whose `Target.td` is among `files`; `None` if there is none.
    pub fn of_tree(files: &[PathBuf]) -> Option<Self> {
        let target = files.iter().find(|file| file.ends_with(TARGET_FILE))?;
        let folder = target.ancestors().nth(3)?;
        if let Some(major) = STATEMENTS.iter().find_map(|file| stated_in(&folder.join(file))) {
            return Some(Version::Stated(major));
        }
        let is_recent = text_of(target).contains("class RegClassByHwMode");
        Some(if is_recent { Version::AtLeast(22) } else { Version::Unknown })
    }

    pub fn stated(self) -> Option<u32> {
        if let Version::Stated(major) = self { Some(major) } else { None }
    }

    pub fn admits(self, major: u32) -> bool {
        match self {
            Version::Stated(own) => major == own,
            Version::AtLeast(least) => major >= least,
            Version::Unknown => true,
        }
    }

    /// The program of this version on the `PATH` or in Homebrew, or else the next later one, which can read older files.
    pub fn tblgen(self) -> PathBuf {
        let plain = PathBuf::from("llvm-tblgen");
        let numbered = |major: u32| llvm::numbered("llvm-tblgen", Some(major.into()));
        let first_from = |least: u32| (least..=LATEST_SOUGHT).find_map(numbered);
        let (Version::Stated(least) | Version::AtLeast(least)) = self else {
            return first_from(SUPPORTED).unwrap_or(plain);
        };
        if let Some(program) = numbered(least) {
            return program;
        }
        let plain_major = of_program(&plain);
        if plain_major.is_some_and(|major| self.admits(major)) {
            return plain;
        }
        match first_from(least.max(SUPPORTED)) {
            Some(program) => program,
            None if plain_major.is_some_and(|major| major > least) => plain,
            None => (SUPPORTED..least.min(LATEST_SOUGHT)).rev().find_map(numbered).unwrap_or(plain),
        }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Version::Stated(major) => write!(f, "the tree is from LLVM {major}"),
            Version::AtLeast(major) => write!(f, "the tree is from LLVM {major} or later"),
            Version::Unknown => write!(f, "the tree does not state its version"),
        }
    }
}

/// For an `include` folder that does not state its version: that of an installed LLVM whose headers have the same
/// central files, which every release changes.
pub fn of_installed_twin(include: &Path) -> Option<u32> {
    if Version::of_tree(&[include.join(TARGET_FILE)])?.stated().is_some() {
        return None;
    }
    let central =
        |folder: &Path| [TARGET_FILE, "llvm/IR/Intrinsics.td"].map(|file| text_of(&folder.join(file)));
    let own = central(include);
    for program in host::installations("llvm-tblgen") {
        // Debian's `llvm-tblgen-N` is a link into the installation's `bin`.
        let Ok(program) = program.canonicalize() else { continue };
        let Some(prefix) = program.ancestors().nth(2) else { continue };
        if central(&prefix.join("include")) == own {
            return of_program(&program);
        }
    }
    None
}

pub fn of_program(tblgen: &Path) -> Option<u32> {
    let output = Command::new(tblgen).arg("--version").stdin(Stdio::null()).output().ok()?;
    let text = String::from_utf8_lossy(&output.stdout);
    text.split_once("LLVM version ")?.1.split('.').next()?.parse().ok()
}

fn text_of(path: &Path) -> String {
    let bytes = if path.is_file() { std::fs::read(path).unwrap_or_default() } else { Vec::new() };
    String::from_utf8_lossy(&bytes).into_owned()
}

/// Reads `#define LLVM_VERSION_MAJOR 22` or `set(LLVM_VERSION_MAJOR 22)`.
fn stated_in(path: &Path) -> Option<u32> {
    let number = |rest: &str| rest.trim_start().split(|c: char| !c.is_ascii_digit()).next()?.parse().ok();
    text_of(path)
        .split("LLVM_VERSION_MAJOR")
        .skip(1)
        .find_map(number)
        .filter(|major| (1..1000).contains(major))
}
