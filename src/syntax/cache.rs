//! The trees of the files that an editor or an upgrade is not changing, so that an edit need not parse them again.

use super::ast::Item;
use super::{Context, Names};
use crate::diagnostic::{Diagnostic, LintScope};
use crate::source::FileId;
use std::sync::Arc;

#[derive(Debug, Default)]
pub struct Cache {
    /// What the trees' names refer to. A compilation that uses them starts from a copy.
    names: Names,
    files: Vec<Arc<Cached>>,
}

#[derive(Debug)]
struct Cached {
    file: FileId,
    text: String,
    /// `None` if the file has a fault, since recovery leaves more than a tree behind.
    items: Option<Vec<Item>>,
    lints: Vec<LintScope>,
    range_names: usize,
}

impl Cache {
    /// The same trees, with later names. Its compilations give those the same numbers.
    pub fn with_names(&self, names: &Names) -> Self {
        Cache { names: names.clone(), files: self.files.clone() }
    }

    /// Parses a file, and keeps its tree.
    pub fn parse_and_keep(
        &mut self,
        file: FileId,
        text: &str,
        context: &mut Context,
    ) -> (Vec<Item>, Vec<Diagnostic>) {
        let (lints, range_names) = (context.lints.len(), context.range_names);
        let (items, errors) = super::parse(file, text, context);
        self.files.push(Arc::new(Cached {
            file,
            text: text.into(),
            items: errors.is_empty().then(|| items.clone()),
            lints: context.lints[lints..].to_vec(),
            range_names: context.range_names - range_names,
        }));
        (items, errors)
    }

    #[cfg(feature = "cli")]
    pub fn new(files: &[(FileId, &str)]) -> Self {
        let mut cache = Cache::default();
        for &(file, text) in files {
            let mut context = Context { names: std::mem::take(&mut cache.names), ..Context::default() };
            cache.parse_and_keep(file, text, &mut context);
            cache.names = context.names;
        }
        cache
    }

    #[cfg(feature = "cli")]
    pub fn holds(&self, files: &[(FileId, &str)]) -> bool {
        self.files.iter().map(|cached| (cached.file, &*cached.text)).eq(files.iter().copied())
    }

    pub fn context(&self) -> Context {
        Context { names: self.names.clone(), ..Context::default() }
    }

    /// Like [`super::parse`], for a context that this cache has made.
    pub fn parse(&self, file: FileId, text: &str, context: &mut Context) -> (Vec<Item>, Vec<Diagnostic>) {
        match self.files.iter().find(|cached| cached.file == file && cached.text == text).map(|it| &**it) {
            Some(Cached { items: Some(items), lints, range_names, .. })
                if context.range_names + range_names <= crate::limits::RANGE_NAMES =>
            {
                context.lints.extend_from_slice(lints);
                context.range_names += range_names;
                (items.clone(), Vec::new())
            }
            _ => super::parse(file, text, context),
        }
    }
}
