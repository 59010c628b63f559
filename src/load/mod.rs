//! Reads a description and the files that it imports.

use crate::diagnostic::{Code, Diagnostic, Diagnostics, wording};
use crate::id::Set;
use crate::limits;
use crate::source::{FileId, SourceFile, Sources};
use crate::syntax::ast::{Ident, Item};
use crate::syntax::{Cache, Context};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

/// Where text comes from. An editor puts its unsaved buffers in front of the disk.
pub trait Files {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>>;
}

pub struct Disk;

impl Files for Disk {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        let file = std::fs::File::open(path)?;
        let mut bytes = Vec::with_capacity(file.metadata()?.len().min(limits::FILE_BYTES) as usize + 1);
        // One byte more shows that the limit was passed, without reading an endless device.
        file.take(limits::FILE_BYTES + 1).read_to_end(&mut bytes)?;
        Ok(bytes)
    }
}

/// Files that have been read already, by the paths under which they were found.
pub struct Texts<'a>(pub crate::id::Map<&'a Path, &'a [u8]>);

impl<'a> Texts<'a> {
    pub fn of(sources: &'a Sources) -> Self {
        Texts(sources.iter().map(|source| (source.path.as_path(), source.text.as_bytes())).collect())
    }
}

impl Files for Texts<'_> {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.0.get(path).map(|bytes| bytes.to_vec()).ok_or(io::ErrorKind::NotFound.into())
    }
}

/// The items of all files, each import replaced by what it names.
pub struct Loaded {
    pub sources: Sources,
    pub items: Vec<Item>,
    pub context: Context,
    /// Each `import` line with the file that it found.
    pub imports: Vec<(Ident, FileId)>,
    /// Empty unless they were asked for.
    pub trees: Cache,
}

/// Where the tree of a file comes from.
#[derive(Clone, Copy)]
pub enum Trees<'a> {
    /// From the cache, if it has the file.
    Cached(&'a Cache),
    /// From the parser, and a copy is kept.
    Kept,
}

struct Loader<'a> {
    files: &'a dyn Files,
    import_dirs: &'a [PathBuf],
    trees: Trees<'a>,
    seen: crate::id::Map<PathBuf, FileId>,
    loaded: Loaded,
    failures: usize,
    out: &'a mut Diagnostics,
}

pub fn load(
    path: &Path,
    bytes: Vec<u8>,
    files: &dyn Files,
    import_dirs: &[PathBuf],
    trees: Trees,
    wanted_cpus: &[String],
    out: &mut Diagnostics,
) -> Loaded {
    let mut context = if let Trees::Cached(cache) = trees { cache.context() } else { Context::default() };
    context.wanted_cpus = wanted_cpus.to_vec();
    let loaded = Loaded {
        sources: Sources::default(),
        items: Vec::new(),
        context,
        trees: Cache::default(),
        imports: Vec::new(),
    };
    let mut loader = Loader { files, import_dirs, trees, seen: Default::default(), loaded, failures: 0, out };
    loader.add(path.to_owned(), bytes, 0);
    loader.loaded
}

/// The path by which two names of one file are told to be the same.
pub fn identity(path: &Path) -> PathBuf {
    path.canonicalize().or_else(|_| std::path::absolute(path)).unwrap_or_else(|_| path.to_owned())
}

/// The path of a file from a folder. Both are absolute.
pub fn relative(file: &Path, folder: &Path) -> PathBuf {
    let shared = file.components().zip(folder.components()).take_while(|(one, other)| one == other).count();
    let up = folder.components().skip(shared).map(|_| std::path::Component::ParentDir);
    up.chain(file.components().skip(shared)).collect()
}

/// Whether writing to one path would change what is read from the other, also through a hard link.
#[cfg(feature = "cli")]
pub fn is_same_file(one: &Path, other: &Path) -> bool {
    // Opening a pipe to ask would wait for ever.
    let are_files = one.is_file() && other.is_file();
    identity(one) == identity(other) || are_files && same_file::is_same_file(one, other).unwrap_or(false)
}

/// Where an `import` of `written` is sought, in order.
pub fn search_folders(importer: &Path, written: &str, import_dirs: &[PathBuf]) -> Vec<PathBuf> {
    let mut folders = vec![importer.parent().unwrap_or(Path::new("")).to_owned()];
    if Path::new(written).components().count() == 1 {
        folders.push(PathBuf::new());
    }
    folders.extend(import_dirs.iter().cloned());
    let mut distinct = Set::default();
    folders.retain(|folder| distinct.insert(folder.clone()));
    folders
}

impl Loader<'_> {
    fn add(&mut self, path: PathBuf, mut bytes: Vec<u8>, depth: usize) -> FileId {
        let too_large = bytes.len() as u64 > limits::FILE_BYTES;
        if too_large {
            bytes.clear();
        }
        let key = identity(&path);
        let file = self.loaded.sources.push(SourceFile::new(path, bytes));
        self.seen.insert(key, file);
        if too_large {
            let span = crate::source::Span::new(file, 0, 0);
            self.fail(Diagnostic::limit(
                span,
                "this file is too large",
                format!("{} MiB", limits::FILE_BYTES >> 20),
            ));
        }
        let Loaded { sources, context, trees, .. } = &mut self.loaded;
        let (items, errors) = match self.trees {
            Trees::Cached(cache) => cache.parse(file, &sources[file].text, context),
            Trees::Kept => trees.parse_and_keep(file, &sources[file].text, context),
        };
        self.out.extend(errors);
        self.loaded.items.reserve(items.len());
        for item in items {
            match item {
                Item::Import(name) if depth == limits::IMPORT_DEPTH => {
                    self.fail(Diagnostic::limit(
                        name.span,
                        "imports are nested too deeply",
                        limits::IMPORT_DEPTH,
                    ));
                }
                Item::Import(name) if self.loaded.sources.len() == limits::FILES => {
                    self.fail(Diagnostic::limit(name.span, "there are too many files", limits::FILES));
                }
                // Each failed search reads folders, and more of them would tell nothing new.
                Item::Import(_) if self.failures > limits::SYNTAX_ERRORS => {}
                Item::Import(name) => self.import(name, depth + 1),
                item => self.loaded.items.push(item),
            }
        }
        file
    }

    fn fail(&mut self, error: Diagnostic) {
        self.loaded.context.damage.total = true;
        self.failures += 1;
        self.out.push(error);
    }

    fn import(&mut self, name: Ident, depth: usize) {
        let written = self.loaded.context.names[name.name].to_owned();
        let folders = search_folders(&self.loaded.sources[name.span.file].path, &written, self.import_dirs);
        for path in folders.iter().map(|folder| folder.join(&written)) {
            let found = match self.seen.get(&identity(&path)) {
                Some(&file) => Ok(file),
                // Opening a pipe or a terminal would wait for ever.
                None if path.metadata().is_ok_and(|entry| !entry.is_file()) => {
                    Err(io::Error::other("it is not a file"))
                }
                None => self.files.read(&path).map(|bytes| self.add(path.clone(), bytes, depth)),
            };
            match found {
                Ok(file) => return self.loaded.imports.push((name, file)),
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                Err(error) => {
                    let message = format!("cannot read `{}`: {}", path.display(), wording::cause(&error));
                    return self.fail(Diagnostic::new(Code::Import, name.span, message));
                }
            }
        }
        self.fail(not_found(name, &written, &folders));
    }
}

fn not_found(name: Ident, written: &str, folders: &[PathBuf]) -> Diagnostic {
    let folders =
        || folders.iter().map(|folder| if folder.as_os_str().is_empty() { Path::new(".") } else { folder });
    let error = Diagnostic::new(Code::Import, name.span, format!("cannot find `{written}`")).note(format!(
        "looked in {}; `-I DIR` adds a folder",
        wording::list(folders().map(Path::display), "and")
    ));
    let entries = folders().filter_map(|folder| folder.read_dir().ok()).flatten().flatten();
    let files: Vec<String> = entries.map(|entry| format!("\"{}\"", entry.file_name().display())).collect();
    error.suggest(&format!("\"{written}\""), files.iter().map(String::as_str))
}

/// A text file that is not MDL, in any encoding that MDL may have.
pub fn text_file(path: &Path, bytes: Vec<u8>) -> Result<SourceFile, Box<Diagnostic>> {
    if bytes.len() as u64 > limits::FILE_BYTES {
        let message =
            format!("cannot read `{}`: it is larger than {} MiB", path.display(), limits::FILE_BYTES >> 20);
        return Err(Box::new(Diagnostic::unplaced(Code::Io, message)));
    }
    Ok(SourceFile::new(path.to_owned(), bytes))
}
