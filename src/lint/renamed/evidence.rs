//! Pairs lost references with uncovered operands.
//!
//! Two names that some client of the rule has side by side are never paired: they are known to be
//! different operands.

use super::{Finding, Lost};
use crate::diagnostic::wording::spelling_distance;
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::id::{Map, Set};
use crate::limits;
use crate::lint::Linter;
use crate::lint::clients::Holder;
use crate::model::{Check, CpuId, Leaf, SchedClassId, Shape, Target};
use crate::resolve::{Miss, Program};
use crate::source::Span;
use crate::specialize::instances::Instance;
use crate::specialize::trace::trace;
use crate::syntax::Name;
use crate::syntax::ast::{Direction, Ident, OperandRef, OperandTarget, Verb};
use std::hash::BuildHasher;

/// Strongest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Evidence {
    NearSpelling(usize),
    /// No client has the name. Several operands may fit; the lower the number, the better one does.
    NameIsGone(u8),
    /// A sibling has the name, and otherwise the same operands.
    SameOtherOperands,
    /// A sibling has the name in the same place and direction.
    SamePlace,
}

/// What the clients that do have a name show about it.
#[derive(Default)]
struct Siblings {
    companions: Set<Name>,
    kinds: Set<Kind>,
    places: Set<(Kind, Place)>,
}

/// The direction, and whether the operand is a register and implicit.
type Kind = (Direction, bool, bool);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Place {
    Index(u32),
    AmongItsDirection(usize),
    /// Immediates keep their order when instructions differ in their registers.
    AmongImmediates(usize),
    /// A digest of the other operands, in any order.
    Beside(u64),
}

fn kind(leaf: &Leaf) -> Kind {
    (leaf.direction, leaf.is_register(), leaf.is_implicit())
}

fn places(shape: &Shape, index: u32) -> [Place; 4] {
    let leaf = &shape.leaves[index as usize];
    let others = shape.leaves.iter().filter(|other| other.field != leaf.field);
    let digest = others.fold(0, |sum: u64, other| {
        sum.wrapping_add(rustc_hash::FxBuildHasher.hash_one((other.path, other.direction)).wrapping_pow(3))
    });
    let within_field =
        shape.leaves[..index as usize].iter().filter(|other| other.field == leaf.field).count();
    let like = shape.leaves[..index as usize].iter().filter(|other| kind(other) == kind(leaf)).count();
    let immediates = if leaf.is_register() { Place::Index(index) } else { Place::AmongImmediates(like) };
    let before =
        shape.leaves[..index as usize].iter().filter(|other| other.direction == leaf.direction).count();
    [
        Place::Beside(digest.wrapping_add(within_field as u64)),
        Place::Index(index),
        Place::AmongItsDirection(before),
        immediates,
    ]
}

/// How the rules of an instance mention one operand.
#[derive(Clone, Copy, Default)]
struct Mentions {
    read: bool,
    written: bool,
    /// In a phase expression, a predicate, a `hold` or a `res`.
    otherwise: bool,
}

impl Mentions {
    fn covers(self, leaf: &Leaf, verb: Option<Verb>) -> bool {
        match (verb, leaf.direction) {
            (Some(Verb::Hold | Verb::Res), _) => self.otherwise,
            (None, _) | (_, Direction::Unmarked) => self.read || self.written || self.otherwise,
            (Some(verb), _) => verb.reads() && self.read || verb.writes() && self.written,
        }
    }
}

struct Search<'a, 'b> {
    linter: &'b Linter<'a>,
    siblings: Map<(Holder, Name), Siblings>,
    /// The operand names that every client has.
    common: Map<Holder, Set<Name>>,
    /// Each name in the description, and whether it is always a register's.
    registers: std::cell::OnceCell<Map<Name, bool>>,
    found: Vec<(Evidence, Finding<'a>)>,
    /// The pairs weighed so far, those of a long operand list counting for more.
    work: usize,
}

pub fn find<'a>(linter: &Linter<'a>, out: &mut Diagnostics) -> Vec<Finding<'a>> {
    let mut search = Search {
        linter,
        siblings: Map::default(),
        common: Map::default(),
        registers: Default::default(),
        found: Vec::new(),
        work: 0,
    };
    'search: for (id, cpu) in linter.expansion.cpus.entries() {
        // Outlines in which an instance that sees no types has shown no rename.
        let mut cleared = Set::default();
        for &(instance, class) in &cpu.misses {
            let (outline, found) = ((instance, linter.expansion.ties.outlines[class]), search.found.len());
            if cleared.contains(&outline) {
                continue;
            }
            search.examine(id, &cpu.instances[instance], class);
            cleared.extend(
                (search.found.len() == found && !cpu.instances[instance].sees_types).then_some(outline),
            );
            if search.work > limits::RENAME_PAIRS {
                let instruction = &linter.program.instructions[linter.model.classes[class].members[0]];
                let what = "too many operands may have been renamed to check them all";
                let error = Diagnostic::limit(
                    instruction.syntax.name.span,
                    what,
                    format!("{} pairs", limits::RENAME_PAIRS),
                );
                out.push(error.note("mend the renames reported so far, or pass `-A renamed-operand`"));
                search.found.iter_mut().for_each(|found| found.1.certain = false);
                break 'search;
            }
        }
    }
    // A name that is gone has gone from every client, but only the best fits are its new name.
    let mut best: Map<Span, Evidence> = Map::default();
    for (evidence, finding) in &search.found {
        best.entry(finding.lost.path.span)
            .and_modify(|best| *best = (*best).min(*evidence))
            .or_insert(*evidence);
    }
    let (mut findings, mut seen) = (Vec::new(), Set::default());
    for (evidence, finding) in search.found {
        let (span, is_write) = (finding.lost.path.span, finding.lost.verb.is_some_and(Verb::writes));
        let stands = !matches!(evidence, Evidence::NameIsGone(_)) || is_write || evidence == best[&span];
        if stands && seen.insert((span, finding.cpu, finding.class)) {
            findings.push(finding);
        }
    }
    findings
}

impl<'a> Search<'a, '_> {
    fn examine(&mut self, cpu: CpuId, instance: &'a Instance, class: SchedClassId) {
        let Linter { program, model, .. } = *self.linter;
        let instruction = model.classes[class].members[0];
        let shape = program.shape_of(instruction);
        let (mut mentions, mut lost) =
            (smallvec::SmallVec::<[_; 16]>::from_elem(Mentions::default(), shape.leaves.len()), Vec::new());
        let mut note =
            |reference: &'a OperandRef,
             verb: Option<Verb>,
             holder: &dyn Fn() -> Holder,
             rule,
             counts: bool| match (shape.find(program, reference, verb), &reference.target) {
                (Ok(Target::Operand(index)) | Err(Miss::Type(index)), _) => {
                    let Some(mention) = mentions.get_mut(index as usize) else { return };
                    mention.read |= verb.is_some_and(Verb::reads);
                    mention.written |= verb.is_some_and(Verb::writes);
                    mention.otherwise |= matches!(verb, None | Some(Verb::Hold | Verb::Res));
                }
                (Err(Miss::Absent), &OperandTarget::Path(path, _)) if counts => {
                    lost.push(Lost { reference, path, verb, holder: holder(), rule })
                }
                _ => {}
            };
        let traced = trace(program, instance, instruction);
        for &(rule, excluded) in &traced.rules {
            rule.syntax.references(&mut |reference, verb| {
                note(reference, verb, &|| Holder::Latency(rule.latency), Some(rule), excluded.is_none())
            });
        }
        for &(fus, latency) in &traced.fus {
            let starts = fus.items.iter().filter_map(|item| item.start.as_ref());
            starts.for_each(|start| {
                start.operands(&mut |reference| {
                    note(reference, None, &|| Holder::Latency(latency), None, true)
                })
            });
        }
        let mut wants_register: Vec<Span> = Vec::new();
        for &(check, span) in &traced.checks {
            check.operands().for_each(|reference| {
                note(reference, None, &|| self.linter.clients.holder_of_check(span), None, true)
            });
            if !matches!(check, Check::Immediate { .. } | Check::IsImmediate(_)) {
                wants_register.extend(check.operands().map(|reference| reference.span));
            }
        }

        let mut pairs = Vec::new();
        for (at, lost) in lost.iter().enumerate() {
            let wants_register = lost.verb.is_some() || wants_register.contains(&lost.reference.span);
            for (index, leaf) in (0..).zip(&shape.leaves).filter(|(_, leaf)| leaf.admits(lost.verb)) {
                let covered = mentions[index as usize].covers(leaf, lost.verb);
                // An operand that rules time can still be the one that a test or a phase meant.
                if covered && (lost.verb.is_some() || mentions[index as usize].otherwise) {
                    continue;
                }
                let Some(new_name) = spelling(program, shape, lost, index) else { continue };
                let evidence = self.evidence(lost, shape, (index, new_name), wants_register);
                let evidence = evidence.filter(|evidence| {
                    !covered
                        || self.siblings(lost).kinds.is_empty()
                            && matches!(evidence, Evidence::NearSpelling(_) | Evidence::NameIsGone(..4))
                });
                let last_step = |name: Name| program.names[name].rsplit('.').next();
                self.work += usize::from(evidence.is_some()) * (1 + shape.leaves.len() / 4);
                if self.work > limits::RENAME_PAIRS {
                    return;
                }
                pairs.extend(evidence.map(|evidence| {
                    (
                        (covered, evidence, last_step(new_name) != last_step(lost.path.name)),
                        at,
                        index,
                        new_name,
                    )
                }));
            }
        }
        if pairs.is_empty()
            || shape.faulty
            || instance.site.subunit.is_some_and(|subunit| is_damaged(program, subunit))
        {
            return;
        }
        pairs.sort_by_key(|&(rank, at, index, _)| (rank, at, index));
        // The likeliest pairs go first. Each name takes one operand, and each operand one name.
        let mut taken: Vec<(Name, u32)> = Vec::new();
        for &(rank, at, operand, new_name) in &pairs {
            let old = lost[at].path.name;
            if taken.iter().any(|&(name, index)| (name == old) != (index == operand)) {
                continue;
            }
            taken.push((old, operand));
            let as_likely = || pairs.iter().filter(|other| other.0 == rank);
            let rivals: Vec<Name> = as_likely()
                .filter(|other| other.1 == at && other.2 != operand)
                .map(|other| other.3)
                .collect();
            let is_guess = matches!(rank.1, Evidence::NameIsGone(_))
                && (rank.0
                    || rank.1 >= Evidence::NameIsGone(4)
                    || pairs.iter().any(|other| {
                        other.1 == at && other.2 != operand && matches!(other.0.1, Evidence::NameIsGone(..4))
                    }));
            let certain = !is_guess
                && !as_likely().any(|other| (lost[other.1].path.name == old) != (other.2 == operand));
            self.found
                .push((rank.1, Finding { lost: lost[at], cpu, class, operand, new_name, certain, rivals }));
        }
    }

    fn siblings(&mut self, lost: &Lost) -> &Siblings {
        let Linter { program, clients, .. } = self.linter;
        self.siblings.entry((lost.holder, lost.path.name)).or_insert_with(|| {
            let mut siblings = Siblings::default();
            for shape in clients.distinct_shapes(lost.holder).into_iter().map(|shape| &program.shapes[shape])
            {
                for (index, leaf) in shape.named(lost.path.name) {
                    siblings.companions.extend(shape.leaves.iter().map(|leaf| leaf.path));
                    siblings.kinds.insert(kind(leaf));
                    siblings.places.extend(places(shape, index).map(|place| (kind(leaf), place)));
                }
            }
            siblings
        })
    }

    fn evidence(
        &mut self,
        lost: &Lost,
        shape: &Shape,
        (index, new_name): (u32, Name),
        wants_register: bool,
    ) -> Option<Evidence> {
        let (program, leaf) = (self.linter.program, &shape.leaves[index as usize]);
        let siblings = self.siblings(lost);
        if siblings.companions.contains(&leaf.path) {
            return None;
        }
        let is_gone = siblings.kinds.is_empty();
        if let Some(distance) = near_spelling(program.text(lost.path), &program.names[new_name])
            && (is_gone || siblings.kinds.iter().any(|kind| kind.1 == leaf.is_register()))
        {
            return Some(Evidence::NearSpelling(distance));
        }
        if !is_gone {
            let shared = places(shape, index)
                .iter()
                .position(|&place| siblings.places.contains(&(kind(leaf), place)))?;
            return Some(if shared == 0 { Evidence::SameOtherOperands } else { Evidence::SamePlace });
        }
        // Other instructions may still show what sort of operand the name stood for.
        let is_register = self.always_a_register(lost.path.name);
        if is_register && !leaf.is_register() {
            return None;
        }
        let is_implicit = program.registers.find(lost.path.name).is_some();
        let Linter { clients, .. } = self.linter;
        let common = self.common.entry(lost.holder).or_insert_with(|| {
            let names = clients
                .distinct_shapes(lost.holder)
                .into_iter()
                .map(|shape| program.shapes[shape].leaves.iter().map(|leaf| leaf.path).collect::<Set<_>>());
            names.reduce(|all, next| &all & &next).unwrap_or_default()
        });
        let misfits = [
            leaf.is_register() != wants_register,
            leaf.is_implicit() != is_implicit,
            common.contains(&leaf.path),
        ];
        Some(Evidence::NameIsGone(misfits.into_iter().fold(0, |rank, misfit| 2 * rank + u8::from(misfit))))
    }

    fn always_a_register(&self, name: Name) -> bool {
        let registers = self.registers.get_or_init(|| {
            let mut registers = Map::default();
            for leaf in self.linter.program.shapes.iter().flat_map(|shape| &shape.leaves) {
                *registers.entry(leaf.path).or_insert(true) &= leaf.is_register();
            }
            registers
        });
        registers.get(&name) == Some(&true)
    }
}

/// Whether a rule of the subunit may have been lost to an error, which would leave operands uncovered.
fn is_damaged(program: &Program, subunit: crate::model::SubunitId) -> bool {
    let subunit = &program.subunits[subunit];
    let intact = |name: Ident| {
        program.latencies.find(name.name).is_some_and(|called| {
            program.latency_bases.closure(called).into_iter().all(|id| {
                let header = &program.latencies[id].header;
                !program.is_damaged(header.span) && header.bases.len() == program.latency_bases.0[id].len()
            })
        })
    };
    program.is_damaged(subunit.header.span) || !subunit.latencies.iter().all(|call| intact(call.name))
}

/// Names that differ only in a final number, as `src1` and `src2`, are a series and no misspelling.
fn near_spelling(old: &str, new: &str) -> Option<usize> {
    let (old, new) = super::renamed_part(old, new);
    let shared = old
        .rfind('.')
        .filter(|&dot| new.as_bytes().get(..=dot) == old.as_bytes().get(..=dot))
        .map_or(0, |dot| dot + 1);
    let stems = [old, new].map(|name| name.trim_end_matches(|c: char| c.is_ascii_digit()));
    spelling_distance(&old[shared..], &new[shared..]).filter(|_| stems[0] != stems[1])
}

/// The name by which the lost reference would find an operand, its type and direction permitting.
fn spelling(program: &Program, shape: &Shape, lost: &Lost, index: u32) -> Option<Name> {
    let leaf = &shape.leaves[index as usize];
    let steps = |name: Name| program.names[name].matches('.').count();
    let shortened =
        leaf.parent.filter(|&parent| steps(parent) == steps(lost.path.name) && lost.reference.ty.is_none());
    shortened
        .into_iter()
        .chain([leaf.path])
        .find(|&name| shape.find(program, &lost.renamed(name), lost.verb) == Ok(Target::Operand(index)))
}

impl Lost<'_> {
    pub(super) fn renamed(&self, name: Name) -> OperandRef {
        OperandRef {
            ty: self.reference.ty,
            target: OperandTarget::Path(Ident { name, ..self.path }, Vec::new()),
            span: self.reference.span,
        }
    }
}
