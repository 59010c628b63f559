//! Finds a target's top file and its include path in a tree of LLVM's source.

use crate::cli::console::{Outcome, Stop};
use crate::diagnostic::{Code, Diagnostic, wording};
use std::path::{Path, PathBuf};

const TARGET_FILE: &str = "llvm/Target/Target.td";

/// A target's folder, and what triples and distributions call it, in lower case and without `-` or `_`.
const ALIASES: &[(&str, &[&str])] = &[
    ("AArch64", &["arm64", "arm64e", "arm64ec", "arm6432", "aarch64be", "aarch6432"]),
    ("AMDGPU", &["amdgcn"]),
    ("ARM", &["arm32", "aarch32", "armeb", "armel", "armhf", "thumb", "thumbeb"]),
    ("BPF", &["bpfel", "bpfeb", "ebpf"]),
    ("DirectX", &["dxil"]),
    ("LoongArch", &["loongarch32", "loongarch64", "loong64"]),
    ("Mips", &["mipsel", "mips32", "mips64", "mips64el"]),
    ("NVPTX", &["nvptx64", "ptx"]),
    ("PowerPC", &["ppc32", "ppcle", "ppc64", "ppc64le", "ppc64el", "powerpcle", "powerpc64", "powerpc64le"]),
    ("RISCV", &["riscv32", "riscv64", "riscv64gc", "rv32", "rv64"]),
    ("SPIRV", &["spirv32", "spirv64"]),
    ("Sparc", &["sparcel", "sparcv9", "sparc64"]),
    ("SystemZ", &["s390", "s390x"]),
    ("WebAssembly", &["wasm", "wasm32", "wasm64"]),
    ("X86", &["x8664", "x64", "amd64", "i386", "i486", "i586", "i686", "ia32"]),
];

pub struct Located {
    pub top: PathBuf,
    /// `None` if the tree lacks it, and `-I` makes up for that.
    pub include: Option<PathBuf>,
}

struct Target {
    name: String,
    top: PathBuf,
}

/// `tree` is the monorepo, or a folder that holds `include` and `lib/Target`.
pub fn locate(tree: &Path, name: Option<&str>, include_dirs: &[PathBuf]) -> Outcome<Located> {
    let shown = tree.display();
    let metadata = tree.metadata().map_err(|error| Stop::io("read", tree, &error))?;
    if !metadata.is_dir() {
        let error =
            usage(format!("`{shown}` is a file, but a target's name goes with a tree of LLVM's source"));
        return Err(error.note("give the tree's folder, or leave the name out").into());
    }
    let roots = [tree.join("llvm"), tree.to_owned()];
    let Some(root) = roots.iter().find(|root| root.join("lib/Target").is_dir()) else {
        return Err(not_a_tree(tree).into());
    };
    let folder = root.join("lib/Target");
    let targets = targets_in(&folder)?;
    if targets.is_empty() {
        return Err(Stop::usage(format!("`{}` holds no target's `.td` files", folder.display())));
    }
    let names = targets.iter().map(|target| target.name.as_str());
    let choices = format!("its targets are {}", wording::list_up_to(usize::MAX, names.clone(), "and"));
    let Some(name) = name else {
        let error = usage(format!("`{shown}` is a tree of LLVM's source, so name a target after it"));
        return Err(error.note(choices).into());
    };
    // A triple starts with the architecture, which may itself hold a `-`.
    let mut beginnings = name.rmatch_indices('-').map(|(at, _)| &name[..at]);
    let Some(target) = find(&targets, name).or_else(|| beginnings.find_map(|it| find(&targets, it))) else {
        let mut error = usage(format!("`{shown}` has no target `{}`", name.escape_debug())).note(choices);
        if let Some(closest) = wording::closest(name, names) {
            error = error.note(format!("help: did you mean `{closest}`?"));
        }
        return Err(error.into());
    };
    let include = Some(root.join("include")).filter(|folder| folder.join(TARGET_FILE).is_file());
    if include.is_none() && !include_dirs.iter().any(|folder| folder.join(TARGET_FILE).is_file()) {
        let error = usage(format!("`{}` lacks `include/{TARGET_FILE}`", root.display()));
        return Err(error.note("add LLVM's `include` folder to the tree, or name it with `-I DIR`").into());
    }
    Ok(Located { top: target.top.clone(), include })
}

fn usage(message: String) -> Diagnostic {
    Diagnostic::unplaced(Code::Usage, message)
}

fn not_a_tree(folder: &Path) -> Diagnostic {
    let message = format!(
        "`{}` is not a tree of LLVM's source: it has neither `lib/Target` nor `llvm/lib/Target`",
        folder.display()
    );
    let whole = folder.canonicalize().unwrap_or_default();
    let advice = match whole.ancestors().find(|above| above.join("lib/Target").is_dir()) {
        Some(root) => format!("help: give `{}`, and the target's name", root.display()),
        None => {
            "an installed LLVM lacks the targets' `.td` files; get the source of the same version".to_owned()
        }
    };
    usage(message).note(advice)
}

fn find<'a>(targets: &'a [Target], name: &str) -> Option<&'a Target> {
    let plain = |name: &str| name.replace(['-', '_'], "").to_ascii_lowercase();
    let name = plain(name);
    let is_own = |target: &&Target| {
        let stem = target.top.file_stem().unwrap_or_default().to_string_lossy();
        plain(&target.name) == name || plain(&stem) == name
    };
    let mut meant = ALIASES.iter().find(|(_, aliases)| aliases.contains(&&*name)).map(|&(folder, _)| folder);
    if name.starts_with("armv") || name.starts_with("thumbv") {
        meant = Some("ARM");
    }
    targets.iter().find(is_own).or_else(|| targets.iter().find(|target| Some(&*target.name) == meant))
}

fn targets_in(folder: &Path) -> Outcome<Vec<Target>> {
    let mut targets = Vec::new();
    for entry in folder.read_dir().map_err(|error| Stop::io("read", folder, &error))?.flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        if let Some(top) = top_file(&entry.path(), &name) {
            targets.push(Target { name, top });
        }
    }
    // The one target without a folder of its own.
    let r600 = folder.join("AMDGPU/R600.td");
    if r600.is_file() {
        targets.push(Target { name: "R600".to_owned(), top: r600 });
    }
    targets.sort_by_key(|target| target.name.to_ascii_lowercase());
    Ok(targets)
}

/// It has the folder's name, or else is the one that includes `Target.td`, as PowerPC's `PPC.td` does.
fn top_file(folder: &Path, name: &str) -> Option<PathBuf> {
    let namesake = folder.join(format!("{name}.td"));
    if namesake.is_file() {
        return Some(namesake);
    }
    let include = format!("include \"{TARGET_FILE}\"");
    let is_top = |path: &PathBuf| {
        path.extension().is_some_and(|it| it == "td")
            && path.is_file()
            && std::fs::read(path).is_ok_and(|text| memchr::memmem::find(&text, include.as_bytes()).is_some())
    };
    folder.read_dir().ok()?.flatten().map(|entry| entry.path()).filter(is_top).min()
}
