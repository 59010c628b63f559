//! The trees of the files that an editor is not changing, so that an edit need not parse them again.

use super::ast::Item;
use super::{Context, Names};
use crate::diagnostic::{Diagnostic, LintScope};
use crate::source::FileId;

#[derive(Debug, Default)]
pub struct Cache {
    /// What the trees' names refer to. A compilation that uses them starts from a copy.
    names: Names,
    files: Vec<Cached>,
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
    #[cfg(feature = "cli")]
    pub fn new(files: &[(FileId, &str)]) -> Self {
        let mut cache = Cache::default();
        for &(file, text) in files {
            let mut context = Context { names: cache.names, ..Context::default() };
            let (items, errors) = super::parse(file, text, &mut context);
            let (items, Context { lints, range_names, .. }) = (errors.is_empty().then_some(items), &context);
            cache.files.push(Cached {
                file,
                text: text.into(),
                items,
                lints: lints.clone(),
                range_names: *range_names,
            });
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
        match self.files.iter().find(|cached| cached.file == file && cached.text == text) {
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
