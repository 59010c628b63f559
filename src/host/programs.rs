//! Finds LLVM's programs where package managers put them.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

const VERSIONS: RangeInclusive<i64> = 19..=39;
/// On Apple silicon, on Intel Macs and on Linux.
const HOMEBREW_PREFIXES: [&str; 3] = ["/opt/homebrew", "/usr/local", "/home/linuxbrew/.linuxbrew"];

/// Homebrew's program of this major version; with no version, the first from 19 on. Its LLVM is keg-only,
/// which means that it is not on the PATH.
pub fn in_keg(name: &str, version: Option<i64>) -> Option<PathBuf> {
    let prefixes = match std::env::var_os("HOMEBREW_PREFIX").filter(|prefix| !prefix.is_empty()) {
        Some(prefix) => vec![PathBuf::from(prefix)],
        None => HOMEBREW_PREFIXES.map(PathBuf::from).to_vec(),
    };
    for version in version.map_or(VERSIONS, |version| version..=version) {
        for prefix in &prefixes {
            for formula in [format!("llvm@{version}"), "llvm".to_owned()] {
                let keg = prefix.join("opt").join(formula);
                let program = keg.join("bin").join(name);
                if program.is_file() && version_of_keg(&keg) == Some(version) {
                    return Some(program);
                }
            }
        }
    }
    None
}

/// A keg is a link to a folder such as `Cellar/llvm/22.1.8`. Its own name may lack the version, or be out of date.
fn version_of_keg(keg: &Path) -> Option<i64> {
    let folder = keg.canonicalize().ok()?;
    folder.file_name()?.to_str()?.split('.').next()?.parse().ok()
}

/// Every copy of a program: the numbered ones and Homebrew's, newest first, and then the plain name on the PATH.
pub fn installations(name: &str) -> Vec<PathBuf> {
    let folders: Vec<_> = std::env::var_os("PATH").iter().flat_map(std::env::split_paths).collect();
    let on_path = |name: &str| folders.iter().map(|folder| folder.join(name)).find(|path| path.is_file());
    let mut programs = Vec::new();
    for version in VERSIONS.rev() {
        programs.extend(on_path(&format!("{name}-{version}")).or_else(|| in_keg(name, Some(version))));
    }
    programs.extend(on_path(name));
    programs
}
