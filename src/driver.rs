//! Runs the passes in order.

use crate::diagnostic::{Code, Diagnostic, Diagnostics, Levels, Scopes};
use crate::emit::{Input, c, tablegen};
use crate::explain::Explainer;
use crate::id::Set;
use crate::lint::advice;
use crate::load::{self, Files, Texts, Trees};
use crate::lock::{self, Change, Interface, Kind, Lock, Moved, Version};
use crate::model::{Check, CpuId, Model};
use crate::resolve::{self, Formula, Program};
use crate::runtime::Family;
use crate::runtime::rows::Tables;
use crate::source::{FileId, Ident, Name, SourceFile, Sources, Span};
use crate::specialize::{self, Expansion};
use crate::syntax::{self, Cache};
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
    /// Parse only the timings of `specialize.only_cpus`. The caller must then ask `has_timings`.
    pub sheds_timings: bool,
    /// The text is not that of the file whose name it has.
    pub ignores_lock: bool,
    /// It has a lock, which has been verified.
    pub knows_lock: bool,
    /// Empty, except in the language server.
    pub cache: Arc<Cache>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LockState {
    Absent,
    Current,
    /// The instructions have changed, at no cost to any rule.
    Outdated,
    /// It holds an upgrade's questions.
    Undecided,
    /// The instructions have changed, and that needs an upgrade.
    Changed,
}

/// A description after every pass. If it `failed`, the model holds only what could be made out.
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
    pub lock: LockState,
    /// The file that was made from a lock, if the rules were bound to that.
    lock_file: Option<FileId>,
    /// Those of its files, if it may be bound again.
    trees: Cache,
    all_cpus: Vec<CpuId>,
    /// The names of the CPUs whose timings were not parsed.
    bare_cpus: Set<Name>,
    specialize: specialize::Options,
    tables: OnceLock<Tables>,
}

/// Runs the passes that make the model, and holds back what they report. It also gives the digest of the interface, if
/// that is wanted.
fn make_model(
    load::Loaded { mut sources, items, mut context, imports, trees }: load::Loaded,
    earlier: Option<&Lock>,
    options: &Options,
    wants_digest: bool,
    out: &mut Diagnostics,
) -> (Compilation, Option<u64>) {
    let (mut items, constants) = elaborate::elaborate(items, &mut sources, &mut context, out);
    let mut lock_file = None;
    if let Some(lock) = earlier {
        let file =
            sources.push(SourceFile::new(lock::path_for(&sources[FileId(0)].path), lock.to_mdl().into()));
        let (locked, _) = syntax::parse(file, &sources[file].text, &mut context);
        items = lock::replace_instructions(items, locked, &context.names);
        lock_file = Some(file);
    }
    let levels = Levels { scopes: Scopes::new(context.lints), ..options.levels.clone() };
    let program = resolve::resolve(items, constants, context.names, context.damage, options.resolve, out);
    let is_sound = !program.damage.is_any() && !out.has(Code::Limit);
    let ((model, expansion), digest) = rayon::join(
        || specialize::specialize(&program, &options.specialize, out),
        || (wants_digest && is_sound).then(|| Interface::of(&program).digest()),
    );
    let compilation = Compilation {
        sources,
        imports,
        program,
        expansion,
        all_cpus: model.cpus.ids().collect(),
        bare_cpus: context.bare_cpus,
        model,
        diagnostics: Vec::new(),
        renamed: Set::default(),
        levels,
        lock: LockState::Absent,
        lock_file,
        trees,
        specialize: options.specialize.clone(),
        tables: OnceLock::new(),
    };
    (compilation, digest)
}

/// The model alone, without lints or a look at the lock. Its diagnostics are as the passes gave them.
fn bind_with(
    path: &Path,
    bytes: Vec<u8>,
    files: &dyn Files,
    trees: Trees,
    earlier: Option<&Lock>,
    options: &Options,
) -> Compilation {
    let mut out = Diagnostics::suggesting(false);
    let loaded = load::load(path, bytes, files, &options.import_dirs, trees, &[], &mut out);
    let (compilation, _) = make_model(loaded, earlier, options, false, &mut out);
    Compilation { diagnostics: out.into_vec(), ..compilation }
}

#[cfg(feature = "cli")]
pub fn bind(path: &Path, bytes: Vec<u8>, files: &dyn Files, options: &Options) -> Compilation {
    bind_with(path, bytes, files, Trees::Kept, None, options)
}

/// The same for an edited text of `other`, with which it then shares its names.
#[cfg(feature = "cli")]
pub fn bind_beside(other: &Compilation, texts: &Texts, options: &Options) -> Compilation {
    other.rebind(texts, None, options)
}

pub fn compile(path: &Path, bytes: Vec<u8>, files: &dyn Files, options: &Options) -> Compilation {
    compile_and_watch(path, bytes, files, options, &mut |_| {})
}

/// `once_parsed` sees the files before the passes run, and so can start what they need not wait for.
pub fn compile_and_watch(
    path: &Path,
    bytes: Vec<u8>,
    files: &dyn Files,
    options: &Options,
    once_parsed: &mut dyn FnMut(&load::Loaded),
) -> Compilation {
    let lock = if options.ignores_lock { Ok(None) } else { Lock::beside(path, files) };
    // After a change of the instructions, a search for near spellings would be long, and in vain.
    let suggests = !matches!(lock, Ok(Some(_)));
    let copy = if suggests { Vec::new() } else { bytes.clone() };
    let mut out = Diagnostics::suggesting(suggests);
    let trees = Trees::Cached(&options.cache);
    let cpus = if options.sheds_timings { &options.specialize.only_cpus[..] } else { &[] };
    let loaded = load::load(path, bytes, files, &options.import_dirs, trees, cpus, &mut out);
    once_parsed(&loaded);
    let (mut compilation, digest) = make_model(loaded, None, options, !suggests, &mut out);
    let lacks_suggestions = !suggests
        && [Code::Unknown, Code::UnknownGuard, Code::UnmatchedPattern].into_iter().any(|it| out.has(it));
    out.start_suggesting();
    let lock = lock.unwrap_or_else(|error| {
        out.push(*error);
        None
    });
    let lock = lock.filter(|_| !compilation.is_incomplete() && !out.has(Code::Limit));
    let Compilation { sources, program, expansion, model, levels, all_cpus, tables, .. } = &compilation;
    let pack_early = options.pack_early && !out.failed();
    let is_whole = options.specialize.only_cpus.is_empty();
    let scope = lint::Scope { checks_usage: is_whole, has_lock: lock.is_some() || options.knows_lock };
    let (_, renamed) = rayon::join(
        || pack_early.then(|| tables.set(tables::pack(model, all_cpus)).is_ok()),
        || lint::check(sources, program, expansion, model, levels, scope, &mut out),
    );
    let state = match lock.zip(digest) {
        Some((lock, digest)) => compilation.verify(&lock, digest, options, &mut out),
        None => LockState::Absent,
    };
    if lacks_suggestions && matches!(state, LockState::Absent | LockState::Current | LockState::Outdated) {
        let again = Options { ignores_lock: true, knows_lock: scope.has_lock, ..options.clone() };
        return Compilation { lock: state, ..compile(path, copy, files, &again) };
    }
    let seeks_advice = |code: Code| if options.advises { levels.wants(code) } else { levels.is_raised(code) };
    if is_whole
        && !out.failed()
        && renamed.is_empty()
        && Code::lints().filter(|it| it.is_advice()).any(seeks_advice)
    {
        let subject = advice::Reviewed { sources, program, expansion, model };
        advice::check(subject, levels, &mut out);
    }
    // A rule lost to a rename would fail expectations for a cause that has been reported.
    if !program.expectations.is_empty()
        && is_whole
        && !out.failed()
        && renamed.is_empty()
        && levels.wants(Code::Expectation)
    {
        expect::check(compilation.explainer(CpuId(0)), &mut out);
    }
    out.retain(|diagnostic| !program.damage.explains(diagnostic));
    let mut diagnostics = levels.apply(out.into_vec(), sources);
    diagnostics.retain(|diagnostic| options.advises || !diagnostic.is_advice);
    (compilation.diagnostics, compilation.renamed, compilation.lock) = (diagnostics, renamed, state);
    compilation
}

/// The history of the instructions.
impl Compilation {
    pub fn version(&self) -> Version<'_> {
        let Compilation { sources, program, expansion, model, .. } = self;
        Version { sources, program, expansion, model, lock: self.lock_file }
    }

    /// Whether some text could not be read, so that an instruction that seems gone may only be broken.
    pub fn is_incomplete(&self) -> bool {
        let is_unread =
            |it: &Diagnostic| matches!(it.code, Code::Syntax | Code::Character | Code::Limit | Code::Import);
        self.program.damage.is_any() || self.diagnostics.iter().any(is_unread)
    }

    fn rebind(&self, texts: &Texts, earlier: Option<&Lock>, options: &Options) -> Compilation {
        let path = &self.sources[FileId(0)].path;
        let cache = self.trees.with_names(&self.program.names);
        let bytes = texts.read(path).unwrap_or_default();
        let compilation = bind_with(path, bytes, texts, Trees::Cached(&cache), earlier, options);
        Compilation { trees: cache, ..compilation }
    }

    /// The same rules, bound to the instructions that a lock holds.
    pub fn on_instructions_of(&self, lock: &Lock, options: &Options) -> Compilation {
        self.rebind(&Texts::of(&self.sources), Some(lock), options)
    }

    pub fn has_fault(&self, fault: &Diagnostic) -> bool {
        self.diagnostics.iter().any(|own| own.code == fault.code && own.span() == fault.span())
    }

    /// What an upgrade asked, less what the rules show to be settled.
    pub fn open_questions(&self, lock: &Lock) -> Vec<Change> {
        let mut questions = lock.questions.clone();
        questions.retain_mut(|question| match question.kind {
            Kind::Untimed => {
                let is_untimed = |name: &String| {
                    let id = self.model.names.find(name).and_then(|name| self.model.instructions.find(name));
                    id.is_some_and(|id| self.version().is_left_out(id))
                };
                question.instructions.retain(is_untimed);
                !question.instructions.is_empty()
            }
            Kind::Unmended => self.failed(),
            _ => true,
        });
        questions
    }

    /// `digest` is that of today's interface.
    fn verify(&self, lock: &Lock, digest: u64, options: &Options, out: &mut Diagnostics) -> LockState {
        let file = &self.sources[FileId(0)].name;
        let accept = format!("`mdlc lock {file}`");
        let has_same_interface = digest == lock.digest;
        let mut changes = Vec::new();
        if !has_same_interface {
            let earlier = self.on_instructions_of(lock, options);
            let moved = Moved::find(lock, self.version(), digest);
            let comparison = lock::compare([earlier.version(), self.version()], moved);
            changes = comparison.changes();
            out.retain(|it| it.code != Code::MissedOperand || comparison.is_about_new_instructions(it));
            // The changes say better what the passes and the lints have made of them.
            if changes.iter().any(|change| change.kind != Kind::Untimed) {
                out.retain(|diagnostic| diagnostic.is_error && earlier.has_fault(diagnostic));
            }
        }
        for change in &changes {
            out.push(change.diagnostic(&match change.is_question {
                true => format!("help: run `mdlc upgrade {file}` and decide; {accept} accepts it as it is"),
                false => format!("help: `mdlc upgrade {file}` keeps the timing; {accept} accepts the change"),
            }));
        }
        let questions = self.open_questions(lock);
        for question in &questions {
            out.push(
                question.diagnostic(&format!("help: an upgrade left this to you; decide, then run {accept}")),
            );
        }
        match (changes.is_empty(), questions.is_empty()) {
            (true, true) if has_same_interface && lock.questions.is_empty() => LockState::Current,
            (true, true) => LockState::Outdated,
            (true, false) => LockState::Undecided,
            (false, _) => LockState::Changed,
        }
    }
}

impl Compilation {
    pub fn failed(&self) -> bool {
        self.diagnostics.iter().any(|diagnostic| diagnostic.is_error)
    }

    /// False if the timings of this CPU, or of a base, were shed.
    #[cfg(feature = "cli")]
    pub fn has_timings(&self, cpu: CpuId) -> bool {
        let cpu = &self.program.cpus[cpu];
        cpu.bases.iter().chain([&cpu.name]).all(|it| !self.bare_cpus.contains(&it.name))
    }

    /// The queries, on all CPUs. CPUs, opcodes, registers and units are numbered as in the model.
    pub fn family(&self) -> Family<'_> {
        Family { tables: self.tables.get_or_init(|| tables::pack(&self.model, &self.all_cpus)) }
    }

    pub fn cpu(&self, id: CpuId) -> crate::runtime::Cpu<'_> {
        crate::runtime::Cpu { tables: self.family().tables, index: id.0 as usize }
    }

    /// The CPU named, or else the only one.
    pub fn choose_cpu(&self, name: Option<&str>) -> Result<CpuId, Box<Diagnostic>> {
        let model = &self.model;
        let own_names = model.cpus.iter().map(|cpu| model.text(cpu.machine.name));
        let Some(name) = name else {
            let error = Diagnostic::unplaced(
                Code::Usage,
                "the description has several CPUs, so choose one with `--cpu`",
            );
            return if model.cpus.len() == 1 {
                Ok(CpuId(0))
            } else {
                Err(Box::new(error.offer("", own_names)))
            };
        };
        model.cpu_named(name).ok_or_else(|| {
            let processors =
                model.cpus.iter().flat_map(|cpu| &cpu.machine.processors).map(|&name| model.text(name));
            let known: crate::id::OrderedSet<&str> = own_names.chain(processors).collect();
            Box::new(
                Diagnostic::unplaced(Code::Usage, format!("there is no CPU `{name}`"))
                    .offer(name, known.iter().copied()),
            )
        })
    }

    /// Gives the diagnostics of some code their levels. The description's own marks do not reach them.
    pub fn judge_code(&self, out: Diagnostics, code: &Sources) -> Vec<Diagnostic> {
        Levels { scopes: Default::default(), ..self.levels.clone() }.apply(out.into_vec(), code)
    }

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
