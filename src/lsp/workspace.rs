//! The open buffers, the descriptions that they belong to, and what the client was last told.

use super::analysis::Analysis;
use super::client::Client;
use super::importers::Importers;
use super::messages::{self, ContentChange, Params, PublishDiagnostics, WorkspaceEdit};
use super::symbols::Occurrence;
use super::{protocol, uri};
use crate::driver::{self, Compilation, Options};
use crate::id::OrderedMap;
use crate::load::{Disk, Files, identity};
use crate::lock::{self, Lock};
use crate::source::{Edit, FileId, SourceFile, Span};
use crate::syntax::Cache;
use crate::upgrade;
use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

struct Document {
    uri: String,
    version: Option<i64>,
    source: SourceFile,
    /// The file that imports this one, directly or not, and that no other imports; or this one.
    root: PathBuf,
}

fn written_at(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|entry| entry.modified()).ok()
}

/// Every path here is a `load::identity`.
pub struct Workspace {
    pub client: Client,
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

impl Document {
    fn apply(&mut self, change: ContentChange) {
        let old = &self.source;
        let text = match change.range {
            Some(range) => {
                let start = protocol::offset(old, range.start) as usize;
                let end = protocol::offset(old, range.end) as usize;
                [&old.text[..start], &change.text, &old.text[end.max(start)..]].concat()
            }
            None => change.text,
        };
        // An edit from the first column replaces the byte order mark too.
        let keeps_mark = change.range.is_some_and(|range| {
            range.start.line > 0 || range.start.character > 0 || range.end == range.start
        });
        let mark = if keeps_mark { old.mark() } else { &[] };
        self.source = SourceFile::new(old.path.clone(), [mark, text.as_bytes()].concat());
    }
}

impl Files for Workspace {
    /// A byte order mark takes a column only if the client has sent it, so that of a closed file is dropped.
    fn read(&self, path: &Path) -> std::io::Result<Vec<u8>> {
        match self.documents.get(&identity(path)) {
            Some(Document { source, .. }) => Ok([source.mark(), source.text.as_bytes()].concat()),
            None => Ok(SourceFile::new(PathBuf::new(), Disk.read(path)?).text.into_bytes()),
        }
    }
}

impl Workspace {
    pub fn new(mut options: Options) -> Self {
        options.resolve.allow_instructions_alone = true;
        Workspace {
            client: Client::default(),
            options,
            documents: OrderedMap::default(),
            analyses: OrderedMap::default(),
            caches: OrderedMap::default(),
            changed: Vec::new(),
            reported: Vec::new(),
        }
    }

    pub fn is_stale(&self) -> bool {
        !self.changed.is_empty()
    }

    /// `None` if the notification is of no use.
    pub fn notice(&mut self, method: &str, params: Params) -> Option<()> {
        let named = params.text_document;
        let path = identity(&uri::to_path(&named.uri));
        match method.strip_prefix("textDocument/")? {
            "didOpen" => {
                let source = SourceFile::new(path.clone(), named.text?.into_bytes());
                let root = self.root_of(&path);
                self.documents
                    .insert(path.clone(), Document { uri: named.uri, version: named.version, source, root });
            }
            "didChange" => {
                let document = self.documents.get_mut(&path)?;
                document.version = named.version;
                for change in params.content_changes? {
                    document.apply(change);
                }
            }
            // A saved `import` line may give any open file another root.
            "didSave" => self.find_roots(),
            "didClose" => _ = self.documents.shift_remove(&path)?,
            _ => return None,
        }
        if !self.changed.contains(&path) {
            self.changed.push(path);
        }
        Some(())
    }

    fn find_roots(&mut self) {
        for index in 0..self.documents.len() {
            self.documents[index].root = self.root_of(&self.documents[index].source.path);
        }
    }

    /// The client has seen these files change, appear or go.
    pub fn notice_files<'a>(&mut self, uris: impl Iterator<Item = &'a str>) {
        self.changed.extend(uris.map(|uri| identity(&uri::to_path(uri))));
        self.find_roots();
    }

    /// Compares each closed file with the text that was compiled.
    pub fn notice_disk(&mut self) {
        let mut changed = Vec::new();
        for analysis in self.analyses.values() {
            for (path, source) in analysis.paths.iter().zip(analysis.sources().iter()) {
                if !self.documents.contains_key(path)
                    && !self.read(path).is_ok_and(|now| now == source.text.as_bytes())
                {
                    changed.push(path.clone());
                }
            }
            let lock = lock::path_for(&analysis.paths[FileId(0)]);
            if written_at(&lock) != analysis.lock_written_at {
                changed.push(lock);
            }
        }
        self.changed.append(&mut changed);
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

    /// An open file keeps the client's own spelling, which the client may compare as text.
    fn uri_of(&self, path: &Path) -> String {
        self.documents.get(path).map_or_else(|| uri::from_path(path), |document| document.uri.clone())
    }

    pub fn analyze(&self, root: &Path) -> Analysis {
        let lock_written_at = written_at(&lock::path_for(root));
        let compilation = self.compile(root, self);
        let paths = compilation.sources.map(|source| identity(&source.path));
        let uris = paths.map(|path| self.uri_of(path));
        Analysis { compilation, paths, uris, lock_written_at, occurrences: OnceCell::new() }
    }

    /// Compiles the descriptions that have a changed file, and hands `publish` each file's diagnostics.
    pub fn refresh(&mut self, publish: &mut dyn FnMut(PublishDiagnostics)) {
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

    fn report(&mut self, publish: &mut dyn FnMut(PublishDiagnostics)) {
        let mut lists: OrderedMap<String, Vec<messages::Diagnostic>> = OrderedMap::default();
        for document in self.documents.values() {
            lists.insert(document.uri.clone(), Vec::new());
        }
        for uri in std::mem::take(&mut self.reported) {
            lists.insert(uri, Vec::new());
        }
        for analysis in self.analyses.values() {
            for diagnostic in &analysis.compilation.diagnostics {
                let uri = &analysis.uris[diagnostic.span().unwrap_or(Span::START).file];
                let shown = protocol::diagnostic(&self.client, analysis, diagnostic);
                let list = lists.entry(uri.clone()).or_default();
                // Descriptions that share a file repeat its faults.
                if self.analyses.len() == 1 || !list.contains(&shown) {
                    list.push(shown);
                }
            }
        }
        for (uri, diagnostics) in lists {
            if !diagnostics.is_empty() {
                self.reported.push(uri.clone());
            }
            let document = self.documents.values().find(|document| document.uri == uri);
            let version = document.and_then(|document| document.version);
            publish(PublishDiagnostics { uri, version, diagnostics });
        }
    }

    fn find(&self, path: &Path) -> Option<(&Analysis, FileId)> {
        self.analyses.values().find_map(|analysis| Some((analysis, analysis.file(path)?)))
    }

    pub fn cursor(&self, params: &Params) -> Option<Cursor<'_>> {
        let (analysis, file) = self.find(&identity(&uri::to_path(&params.text_document.uri)))?;
        let source = &analysis.sources()[file];
        let first = params.position.or(params.range.map(|range| range.start)).unwrap_or_default();
        let last = params.range.map_or(first, |range| range.end);
        let start = protocol::offset(source, first);
        let end = protocol::offset(source, last);
        Some(Cursor { workspace: self, analysis, at: Span::new(file, start, end) })
    }

    /// What `mdlc upgrade` would write, the lock too. `None` if it would refuse.
    pub fn upgrade(&self, analysis: &Analysis) -> Option<WorkspaceEdit> {
        let root = &analysis.paths[FileId(0)];
        let today = driver::bind(root, self.read(root).ok()?, self, &self.options);
        let upgrade = upgrade::upgrade(&today, &Lock::beside(root, self).ok()??, &self.options).ok()?;
        let mut edit = WorkspaceEdit::default();
        for (file, (bytes, _)) in upgrade.files {
            let text = SourceFile::new(PathBuf::new(), bytes).text;
            edit.changes.insert(
                analysis.uris[file].clone(),
                vec![protocol::replacement(&today.sources[file], &text)],
            );
        }
        let path = lock::path_for(root);
        let old = SourceFile::new(path.clone(), self.read(&path).ok()?);
        edit.changes.insert(self.uri_of(&path), vec![protocol::replacement(&old, &upgrade.lock)]);
        Some(edit)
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

impl<'a> Cursor<'a> {
    pub fn occurrence(self) -> Option<&'a Occurrence> {
        self.analysis.occurrences().iter().find(|occurrence| occurrence.span.contains(self.at))
    }
}
