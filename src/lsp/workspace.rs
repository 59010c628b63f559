//! The open buffers, the descriptions that they belong to, and what the client was last told.

use super::importers::Importers;
use super::protocol;
use super::symbols::{self, Occurrence};
use crate::driver::{self, Compilation, Options};
use crate::id::{IdVec, OrderedMap};
use crate::load::{Disk, Files, identity};
use crate::source::{Edit, FileId, SourceFile, Sources, Span};
use crate::syntax::Cache;
use serde_json::{Value, json};
use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::sync::Arc;

struct Document {
    uri: String,
    version: Value,
    source: SourceFile,
    /// The file that imports this one, directly or not, and that no other imports; or this one.
    root: PathBuf,
}

/// One compiled description.
pub struct Analysis {
    pub compilation: Compilation,
    pub paths: IdVec<FileId, PathBuf>,
    uris: IdVec<FileId, String>,
    occurrences: OnceCell<Vec<Occurrence>>,
}

/// Every path here is a `load::identity`.
pub struct Workspace {
    options: Options,
    documents: OrderedMap<PathBuf, Document>,
    analyses: OrderedMap<PathBuf, Analysis>,
    /// For each root, the files that the last edit left alone.
    caches: OrderedMap<PathBuf, Arc<Cache>>,
    changed: Vec<PathBuf>,
    /// The URIs whose diagnostics must be cleared if they are not reported again.
    reported: Vec<String>,
}

/// The file that a request is about, and the place in it if the request has one.
#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    pub workspace: &'a Workspace,
    pub analysis: &'a Analysis,
    pub at: Span,
}

impl Files for Workspace {
    fn read(&self, path: &Path) -> std::io::Result<Vec<u8>> {
        let open = self.documents.get(&identity(path));
        open.map_or_else(|| Disk.read(path), |document| Ok(document.source.text.clone().into_bytes()))
    }
}

impl Workspace {
    pub fn new(mut options: Options) -> Self {
        options.resolve.allow_instructions_alone = true;
        let (documents, analyses, caches) = Default::default();
        Workspace { options, documents, analyses, caches, changed: Vec::new(), reported: Vec::new() }
    }

    pub fn is_stale(&self) -> bool {
        !self.changed.is_empty()
    }

    /// `None` if the notification is of no use.
    pub fn notice(&mut self, method: &str, params: &Value) -> Option<()> {
        let named = &params["textDocument"];
        let uri = named["uri"].as_str()?;
        let path = identity(&protocol::path_of(uri));
        let source = |text: &str| SourceFile::new(path.clone(), text.into());
        match method.strip_prefix("textDocument/")? {
            "didOpen" => {
                let (source, root) = (source(named["text"].as_str()?), self.root_of(&path));
                let version = named["version"].clone();
                self.documents.insert(path.clone(), Document { uri: uri.into(), version, source, root });
            }
            "didChange" => {
                let document = self.documents.get_mut(&path)?;
                document.version = named["version"].clone();
                for change in params["contentChanges"].as_array()? {
                    let old = &document.source;
                    let end =
                        |name: &str| protocol::offset(old, &change["range"][name]).map(|at| at as usize);
                    let (start, end) = end("start").zip(end("end")).unwrap_or((0, old.text.len()));
                    let pieces = [&old.text[..start], change["text"].as_str()?, &old.text[end.max(start)..]];
                    document.source = source(&pieces.concat());
                }
            }
            // A saved `import` line may give any open file another root.
            "didSave" => {
                let roots: Vec<_> = self.documents.keys().map(|path| self.root_of(path)).collect();
                self.documents.values_mut().zip(roots).for_each(|(document, root)| document.root = root);
            }
            "didClose" => _ = self.documents.shift_remove(&path)?,
            _ => return None,
        }
        if !self.changed.contains(&path) {
            self.changed.push(path);
        }
        Some(())
    }

    pub fn importers(&self) -> Importers<'_> {
        let open = self.documents.keys().cloned().collect();
        Importers { files: self, open, import_dirs: &self.options.import_dirs }
    }

    fn root_of(&self, path: &Path) -> PathBuf {
        self.importers().roots(path).into_iter().next().unwrap_or_default()
    }

    fn compile(&self, root: &Path, files: &dyn Files) -> Compilation {
        let options =
            Options { cache: self.caches.get(root).cloned().unwrap_or_default(), ..self.options.clone() };
        driver::compile(root, files.read(root).unwrap_or_default(), files, &options)
    }

    pub fn analyze(&self, root: &Path) -> Analysis {
        let compilation = self.compile(root, self);
        let paths = compilation.sources.map(|source| identity(&source.path));
        let uris = paths.map(|path| {
            self.documents.get(path).map_or_else(|| protocol::uri_of(path), |document| document.uri.clone())
        });
        Analysis { compilation, paths, uris, occurrences: OnceCell::new() }
    }

    /// Compiles the descriptions that have a changed file, and hands `publish` each file's diagnostics.
    pub fn refresh(&mut self, publish: &mut dyn FnMut(Value)) {
        let changed = std::mem::take(&mut self.changed);
        if changed.is_empty() {
            return;
        }
        let mut old = std::mem::take(&mut self.analyses);
        let roots: Vec<_> =
            self.documents.iter().map(|(path, open)| (path.clone(), open.root.clone())).collect();
        for (path, root) in roots {
            // An unsaved edit may have cut a file off from its root; then it stands alone.
            for root in [root, path.clone()] {
                if self.find(&path).is_none() && !self.analyses.contains_key(&root) {
                    let holds = old.get(&root).is_some_and(|old| old.holds_despite(&changed));
                    let kept = if holds { old.swap_remove(&root) } else { None };
                    let analysis = kept.unwrap_or_else(|| self.analyze(&root));
                    self.analyses.insert(root, analysis);
                }
            }
        }
        self.report(publish);
        // These take time on a large model, so they come after the client has its answer.
        drop(old);
        self.renew_caches(&changed);
    }

    fn renew_caches(&mut self, changed: &[PathBuf]) {
        self.caches.retain(|root, _| self.analyses.contains_key(root));
        for (root, analysis) in &self.analyses {
            let sources =
                analysis.sources().entries().filter(|(file, _)| !changed.contains(&analysis.paths[*file]));
            let unchanged: Vec<_> = sources.map(|(file, source)| (file, &*source.text)).collect();
            let cache = self.caches.entry(root.clone()).or_default();
            if unchanged.len() < analysis.paths.len() && !cache.holds(&unchanged) {
                *cache = Arc::new(Cache::new(&unchanged));
            }
        }
    }

    fn report(&mut self, publish: &mut dyn FnMut(Value)) {
        let open = self.documents.values().map(|document| document.uri.clone());
        let mut lists: OrderedMap<String, Vec<Value>> =
            open.chain(self.reported.drain(..)).map(|uri| (uri, Vec::new())).collect();
        for analysis in self.analyses.values() {
            for diagnostic in &analysis.compilation.diagnostics {
                let uri = &analysis.uris[diagnostic.span().unwrap_or(Span::START).file];
                let value =
                    protocol::diagnostic(analysis.sources(), diagnostic, |span| analysis.location(span));
                let list = lists.entry(uri.clone()).or_default();
                // Descriptions that share a file repeat its faults.
                if self.analyses.len() == 1 || !list.contains(&value) {
                    list.push(value);
                }
            }
        }
        for (uri, list) in lists {
            let mut report = json!({"uri": uri, "diagnostics": list});
            if let Some(document) = self.documents.values().find(|document| document.uri == uri) {
                report["version"] = document.version.clone();
            }
            publish(report);
            self.reported.extend((!list.is_empty()).then_some(uri));
        }
    }

    fn find(&self, path: &Path) -> Option<(&Analysis, FileId)> {
        self.analyses.values().find_map(|analysis| Some((analysis, analysis.file(path)?)))
    }

    pub fn cursor(&self, params: &Value) -> Option<Cursor<'_>> {
        let (analysis, file) =
            self.find(&identity(&protocol::path_of(params["textDocument"]["uri"].as_str()?)))?;
        let offset = |position: &Value| protocol::offset(&analysis.sources()[file], position);
        let start = offset(&params["position"]).or(offset(&params["range"]["start"])).unwrap_or(0);
        let end = offset(&params["range"]["end"]).unwrap_or(start);
        Some(Cursor { workspace: self, analysis, at: Span { file, start, end } })
    }

    /// The description as it would be after `edits`, which are in order.
    pub fn preview(&self, analysis: &Analysis, edits: &[Edit]) -> Compilation {
        struct Edited<'a>(&'a Analysis, &'a [Edit]);
        impl Files for Edited<'_> {
            fn read(&self, path: &Path) -> std::io::Result<Vec<u8>> {
                let Edited(analysis, edits) = self;
                let file = analysis.file(&identity(path)).ok_or(std::io::ErrorKind::NotFound)?;
                let own: Vec<_> = edits.iter().filter(|edit| edit.span.file == file).cloned().collect();
                Ok(analysis.sources()[file].rewrite(&own))
            }
        }
        self.compile(&analysis.paths[FileId(0)], &Edited(analysis, edits))
    }
}

impl Analysis {
    /// A failed description may lack the very file that has just appeared.
    fn holds_despite(&self, changed: &[PathBuf]) -> bool {
        !self.compilation.failed() && !self.paths.iter().any(|path| changed.contains(path))
    }

    pub fn sources(&self) -> &Sources {
        &self.compilation.sources
    }

    /// In source order.
    pub fn occurrences(&self) -> &[Occurrence] {
        self.occurrences.get_or_init(|| symbols::find(self.sources(), &self.compilation.program))
    }

    pub fn location(&self, span: Span) -> Value {
        json!({"uri": self.uris[span.file], "range": protocol::range(self.sources(), span)})
    }

    pub fn file(&self, path: &Path) -> Option<FileId> {
        self.paths.entries().find(|entry| entry.1 == path).map(|entry| entry.0)
    }

    /// The edit as the protocol writes it, and its file's URI.
    pub fn edit(&self, edit: &Edit) -> (&str, Value) {
        (&self.uris[edit.span.file], protocol::edit(self.sources(), edit))
    }
}

impl<'a> Cursor<'a> {
    pub fn occurrence(self) -> Option<&'a Occurrence> {
        self.analysis.occurrences().iter().find(|occurrence| occurrence.span.contains(self.at))
    }
}
