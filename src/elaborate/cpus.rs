//! Builds each CPU under its own constants. A derived CPU is its bases, built again under those, with its
//! own statements in the place of theirs.

use super::constants::Constants;
use super::draft::{Body, Draft};
use super::loops::Writer;
use super::scope::Scope;
use super::{Abandoned, Elaborator};
use crate::diagnostic::{Code, Diagnostic};
use crate::id::{Map, Set};
use crate::limits;
use crate::source::{Ident, Name, Span};
use crate::syntax::ast::{Cluster, Cpu, Item};
use crate::syntax::facts::CoreFact;
use crate::syntax::generic::{Constant, Expansion, Form, FormKind, Generic, Reach};
use std::hash::Hash;
use std::rc::Rc;

impl Elaborator<'_> {
    pub(super) fn draft(
        &mut self,
        generic: &Rc<Generic>,
        form: &Form,
        (name, base, processors): (Ident, Option<Ident>, &[Ident]),
        scope: &Scope,
        globals: &Constants,
    ) -> Result<Draft, Abandoned> {
        let mut constants = Vec::new();
        for inner in &form.inner {
            if let FormKind::Constant(constant, Reach::Cpu) = &inner.kind {
                let name = Ident { span: scope.place(constant.name.span), ..constant.name };
                constants.push(Constant { name, meaning: self.meaning(&constant.meaning, scope, globals)? });
            }
        }
        Ok(Draft {
            name: self.word(name, scope, globals)?,
            base: base.map(|base| self.processor(base, scope, globals)).transpose()?,
            processors: processors
                .iter()
                .map(|&it| self.processor(it, scope, globals))
                .collect::<Result<_, _>>()?,
            constants: self.distinct(constants),
            body: Body::Text { generic: generic.clone(), form: form.clone(), scope: scope.clone() },
        })
    }

    /// One for each draft; `None` after an error.
    pub(super) fn build_cpus(&mut self, drafts: &[Draft], globals: &Constants) -> Vec<Option<Box<Cpu>>> {
        // A CPU's own name wins over a processor's, and the first of several over the others.
        let mut by_name: Map<Name, &Draft> = Map::default();
        for draft in drafts.iter().rev() {
            by_name.extend(draft.processors.iter().map(|processor| (processor.name, draft)));
        }
        by_name.extend(drafts.iter().rev().map(|draft| (draft.name.name, draft)));
        let mut build = |draft| {
            let lineage = self.lineage(draft, drafts, &by_name)?;
            self.build_cpu(&lineage, globals)
        };
        drafts.iter().map(|draft| build(draft).ok()).collect()
    }

    /// The CPU, its base, and so on.
    fn lineage<'d>(
        &mut self,
        draft: &'d Draft,
        all: &[Draft],
        by_name: &Map<Name, &'d Draft>,
    ) -> Result<Vec<&'d Draft>, Abandoned> {
        let mut lineage = vec![draft];
        while let Some(base) = lineage[lineage.len() - 1].base {
            let names = &self.context.names;
            let subject = format!("the CPU `{}`", names.text(draft.name));
            let error = match by_name.get(&base.name) {
                None if self.context.damage.total || self.context.damage.names.contains(&base.name) => None,
                None => {
                    let message = format!("there is no CPU `{}`", names.text(base));
                    let known =
                        all.iter().take(1000).flat_map(|other| other.processors.iter().chain([&other.name]));
                    let known = known.map(|&name| names.text(name));
                    Some(Diagnostic::new(Code::Unknown, base.span, message).suggest(names.text(base), known))
                }
                Some(next) if next.name.name == draft.name.name => Some(Diagnostic::new(
                    Code::Cycle,
                    draft.name.span,
                    format!("{subject} is a base of itself"),
                )),
                // The cycle is reported for those that are in it.
                Some(next) if lineage.iter().any(|earlier| earlier.name.name == next.name.name) => None,
                Some(_) if lineage.len() > limits::NESTING => {
                    let what = format!("{subject} starts too long a chain");
                    Some(Diagnostic::limit(draft.name.span, &what, limits::NESTING))
                }
                Some(&next) => {
                    lineage.push(next);
                    continue;
                }
            };
            return Err(self.abandon(error));
        }
        Ok(lineage)
    }

    fn build_cpu(&mut self, lineage: &[&Draft], globals: &Constants) -> Result<Box<Cpu>, Abandoned> {
        let name = lineage[0].name;
        let mut constants = Constants { definitions: globals.definitions.clone(), ..Constants::default() };
        for draft in lineage.iter().rev() {
            constants.definitions.extend(draft.constants.clone());
        }
        self.spend(4 * constants.definitions.len(), name.span)?;
        // A fault that comes from this CPU's values does not show where it is reported.
        let reported = self.out.len();
        self.work_out(&mut constants);
        let layers: Result<Vec<_>, _> =
            lineage.iter().map(|draft| self.layer(draft, &constants, draft.name.span != name.span)).collect();
        if lineage.len() > 1 || !lineage[0].constants.is_empty() {
            self.out.note_since(reported, &format!("on cpu `{}`", self.context.names.text(name)));
        }
        let mut layers = layers?.into_iter();
        let mut cpu = layers.next().ok_or(Abandoned)?;
        for base in layers {
            inherit(&mut cpu, *base);
        }
        // A base that was named by its processor is known by its own name from here on.
        for (base, draft) in cpu.bases.iter_mut().zip(&lineage[1..]) {
            cpu.base_processor = cpu.base_processor.or((base.name != draft.name.name).then_some(base.name));
            base.name = draft.name.name;
        }
        self.fill_settings(&mut cpu.settings, &constants);
        cpu.constants = constants.numbers;
        Ok(cpu)
    }

    /// What one draft says itself.
    fn layer(&mut self, draft: &Draft, constants: &Constants, is_base: bool) -> Result<Box<Cpu>, Abandoned> {
        let (generic, form, scope) = match &draft.body {
            Body::Parsed(cpu) => {
                let units = cpu.all_clusters().map(|it| it.units.len() + it.slots.len() + it.resources.len());
                let size =
                    units.sum::<usize>() + cpu.overrides.len() + cpu.timings.len() + cpu.settings.len();
                self.spend(if is_base { 16 * size } else { 0 }, draft.name.span)?;
                return Ok(cpu.clone());
            }
            Body::Text { generic, form, scope } => (generic, form, scope),
        };
        let current = Expansion::default();
        let mut writer = Writer { elaborator: self, generic, constants, pieces: Vec::new(), current };
        writer.walk(form.span, &form.inner, &mut scope.clone())?;
        let tokens = writer.current;
        match self.parse(&tokens, constants).pop() {
            Some(Item::Cpu(cpu)) => Ok(cpu),
            _ => Err(Abandoned),
        }
    }
}

/// Puts the base's list before the CPU's own, less the entries that one of those replaces.
fn keep_unreplaced<T, K: Hash + Eq>(own: &mut Vec<T>, mut base: Vec<T>, key: impl Fn(&T) -> Option<K>) {
    let replaced: Set<K> = own.iter().filter_map(&key).collect();
    base.retain(|entry| key(entry).is_none_or(|key| !replaced.contains(&key)));
    own.splice(..0, base);
}

fn keep_all<T>(own: &mut Vec<T>, base: Vec<T>) {
    own.splice(..0, base);
}

/// Processors and expectations are not inherited.
fn inherit(cpu: &mut Cpu, mut base: Cpu) {
    cpu.bases.append(&mut base.bases);
    let own_phases: Set<Name> =
        cpu.pipelines.iter().flat_map(|it| &it.phases).map(|it| it.name.name).collect();
    let own_blocks: Set<Name> = cpu.pipelines.iter().filter_map(|it| Some(it.name?.name)).collect();
    for mut pipeline in base.pipelines {
        pipeline.phases.retain(|phase| !own_phases.contains(&phase.name.name));
        pipeline.name.take_if(|name| own_blocks.contains(&name.name));
        cpu.pipelines.push(pipeline);
    }
    keep_unreplaced(&mut cpu.reorder_buffer, base.reorder_buffer, |_| Some(()));
    keep_unreplaced(&mut cpu.classes, base.classes, |class| Some(class.name.name));
    keep_unreplaced(&mut cpu.groups, base.groups, |group| Some(group.name.name));
    keep_unreplaced(&mut cpu.core, base.core, |statement| match statement.fact {
        CoreFact::Idiom { .. } | CoreFact::Fusion { .. } => None,
        CoreFact::RegisterFile { name, .. } => {
            Some((std::mem::discriminant(&statement.fact), Some(name.name)))
        }
        _ => Some((std::mem::discriminant(&statement.fact), None)),
    });
    let is_processor =
        |owner: Ident| base.processors.iter().chain([&base.name]).any(|it| it.name == owner.name);
    base.settings.retain(|setting| !setting.owner.is_some_and(is_processor));
    keep_unreplaced(&mut cpu.settings, base.settings, |it| Some((it.owner.map(|it| it.name), it.key.name)));
    keep_all(&mut cpu.overrides, base.overrides);
    keep_all(&mut cpu.timings, base.timings);
    keep_all(&mut cpu.distances, base.distances);
    inherit_cluster(&mut cpu.own, base.own);
    let mut clusters = Vec::new();
    for (name, inherited) in base.clusters {
        let own = cpu.clusters.iter().position(|(own, _)| own.name == name.name);
        let (name, mut cluster) = own.map_or((name, Cluster::default()), |at| cpu.clusters.remove(at));
        inherit_cluster(&mut cluster, inherited);
        clusters.push((name, cluster));
    }
    keep_all(&mut cpu.clusters, clusters);
}

fn inherit_cluster(cluster: &mut Cluster, mut base: Cluster) {
    // The units of a range have one place. A range replaces the whole of one that it overlaps, so that it can shrink.
    let ranged: Set<Name> =
        cluster.units.iter().filter(|unit| unit.is_of_range).map(|unit| unit.name.name).collect();
    let overlapped: Set<Span> = base
        .units
        .iter()
        .filter(|unit| ranged.contains(&unit.name.name))
        .map(|unit| unit.name.span)
        .collect();
    base.units.retain(|unit| !overlapped.contains(&unit.name.span));
    keep_unreplaced(&mut cluster.resources, base.resources, |resource| Some(resource.name.name));
    keep_unreplaced(&mut cluster.slots, base.slots, |_| Some(()));
    keep_unreplaced(&mut cluster.units, base.units, |unit| Some(unit.name.name));
    keep_all(&mut cluster.forwards, base.forwards);
}
