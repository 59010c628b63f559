//! Runs the passes in order.

use crate::diagnostic::{Code, Diagnostic, Diagnostics, Levels, Scopes};
use crate::emit::{Input, c, tablegen};
use crate::explain::Explainer;
use crate::id::Set;
use crate::lint::advice;
use crate::load::{self, Files};
use crate::model::{Check, CpuId, Model};
use crate::resolve::{self, Formula, Program};
use crate::runtime::Family;
use crate::runtime::rows::Tables;
use crate::source::{FileId, Ident, Sources, Span};
use crate::specialize::{self, Expansion};
use crate::syntax::Cache;
use crate::{elaborate, expect, lint, tables};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub import_dirs: Vec<PathBuf>,
    pub levels: Levels,
    pub resolve: resolve::Options,
    pub specialize: specialize::Options,
    /// Report advice. Without this, only the advice that has been made a warning or an error is looked for.
    pub advises: bool,
    /// The tables will be wanted, so pack them while the lints run.
    pub pack_early: bool,
    /// Empty, except in the language server.
    pub cache: Arc<Cache>,
}

/// A description after every pass. If it `failed`, the model holds only what could be made out.
#[cfg_attr(not(feature = "cli"), expect(dead_code, reason = "the library asks only for the model"))]
pub struct Compilation {
    pub sources: Sources,
    /// Each `import` line with the file that it found.
    pub imports: Vec<(Ident, FileId)>,
    pub program: Program,
    pub expansion: Expansion,
    pub model: Model,
    pub diagnostics: Vec<Diagnostic>,
    /// The references that `renamed-operand` found.
    pub renamed: Set<Span>,
    pub levels: Levels,
    all_cpus: Vec<CpuId>,
    specialize: specialize::Options,
    tables: OnceLock<Tables>,
}

pub fn compile(path: &Path, bytes: Vec<u8>, files: &dyn Files, options: &Options) -> Compilation {
    let mut out = Diagnostics::default();
    let load::Loaded { mut sources, items, mut context, imports } =
        load::load(path, bytes, files, &options.import_dirs, &options.cache, &mut out);
    let (items, constants) = elaborate::elaborate(items, &mut sources, &mut context, &mut out);
    let levels = Levels { scopes: Scopes::new(context.lints), ..options.levels.clone() };
    let program =
        resolve::resolve(items, constants, context.names, context.damage, options.resolve, &mut out);
    let (model, expansion) = specialize::specialize(&program, &options.specialize, &mut out);
    let all_cpus: Vec<_> = model.cpus.ids().collect();
    let tables = OnceLock::new();
    let pack_early = options.pack_early && !out.failed();
    // With some CPUs left out, what only they use would show as unused.
    let is_whole = options.specialize.only_cpus.is_empty();
    let (renamed, _) = rayon::join(
        || lint::check(&sources, &program, &expansion, &model, &levels, is_whole, &mut out),
        || pack_early.then(|| tables.set(tables::pack(&model, &all_cpus)).is_ok()),
    );
    let seeks_advice = |code: Code| if options.advises { levels.wants(code) } else { levels.is_raised(code) };
    if is_whole
        && !out.failed()
        && renamed.is_empty()
        && Code::lints().filter(|it| it.is_advice()).any(seeks_advice)
    {
        let subject =
            advice::Subject { sources: &sources, program: &program, expansion: &expansion, model: &model };
        advice::check(subject, &levels, &mut out);
    }
    // A rule lost to a rename would fail expectations for a cause that has been reported.
    if !program.expectations.is_empty()
        && is_whole
        && !out.failed()
        && renamed.is_empty()
        && levels.wants(Code::Expectation)
    {
        let family = Family { tables: tables.get_or_init(|| tables::pack(&model, &all_cpus)) };
        expect::check(
            Explainer {
                sources: &sources,
                program: &program,
                expansion: &expansion,
                model: &model,
                family,
                cpu: CpuId(0),
            },
            &mut out,
        );
    }
    out.retain(|diagnostic| !program.damage.explains(diagnostic));
    let mut diagnostics = levels.apply(out.into_vec(), &sources);
    diagnostics.retain(|diagnostic| options.advises || !diagnostic.is_advice);
    Compilation {
        sources,
        imports,
        program,
        expansion,
        model,
        diagnostics,
        renamed,
        levels,
        all_cpus,
        specialize: options.specialize.clone(),
        tables,
    }
}

impl Compilation {
    pub fn failed(&self) -> bool {
        self.diagnostics.iter().any(|diagnostic| diagnostic.is_error)
    }

    /// The queries, on all CPUs. CPUs, opcodes, registers and units are numbered as in the model.
    pub fn family(&self) -> Family<'_> {
        Family { tables: self.tables.get_or_init(|| tables::pack(&self.model, &self.all_cpus)) }
    }

    #[cfg(feature = "cli")]
    pub fn cpu(&self, id: CpuId) -> crate::runtime::Cpu<'_> {
        crate::runtime::Cpu { tables: self.family().tables, index: id.0 as usize }
    }

    #[cfg(feature = "cli")]
    pub fn explainer(&self, cpu: CpuId) -> Explainer<'_> {
        Explainer {
            sources: &self.sources,
            program: &self.program,
            expansion: &self.expansion,
            model: &self.model,
            family: self.family(),
            cpu,
        }
    }

    /// TableGen for `cpus`, or for all CPUs if it is empty.
    pub fn tablegen(
        &self,
        cpus: &[CpuId],
        options: &tablegen::Options,
        out: &mut Diagnostics,
        notes: &mut Vec<tablegen::Note>,
    ) -> String {
        let mut tests_kinds = false;
        for predicate in self.program.predicates.iter() {
            predicate
                .formula
                .walk(&mut |it| tests_kinds |= matches!(it, Formula::Check(Check::IsRegister(_), _)));
        }
        if !tests_kinds && self.program.target_classes.is_empty() {
            return self.emit(cpus, |input| tablegen::emit(input, options, out, notes));
        }
        // The model has settled such tests by the operands' types, which llc does not keep to. Nor has it
        // timed the classes on their own.
        let for_llc = specialize::Options { is_for_llc: true, ..self.specialize.clone() };
        let mut faults = Diagnostics::default();
        let (model, _) = specialize::specialize(&self.program, &for_llc, &mut faults);
        if faults.failed() {
            out.extend(faults.into_vec().into_iter().filter(|fault| fault.is_error));
            return String::new();
        }
        self.emit(cpus, |input| tablegen::emit(Input { model: &model, ..input }, options, out, notes))
    }

    /// The C header for `cpus`, or for all CPUs if it is empty. It packs tables of its own.
    pub fn c_header(&self, cpus: &[CpuId], prefix: Option<&str>, out: &mut Diagnostics) -> String {
        let cpus = if cpus.is_empty() { &self.all_cpus } else { cpus };
        c::emit(
            Input { sources: &self.sources, model: &self.model, cpus, tables: &Tables::default() },
            prefix,
            out,
        )
    }

    /// Hands `emit` the tables of `cpus`, or of all CPUs if it is empty.
    pub fn emit<T>(&self, cpus: &[CpuId], emit: impl FnOnce(Input) -> T) -> T {
        let Compilation { sources, model, .. } = self;
        match cpus {
            [] => emit(Input { sources, model, cpus: &self.all_cpus, tables: self.family().tables }),
            _ => emit(Input { sources, model, cpus, tables: &tables::pack(model, cpus) }),
        }
    }
}
