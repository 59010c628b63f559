//! Finds the `class` statement behind each write and read, so that the output has the description's records.
//!
//! LLVM adds up the resources and micro-ops of an instruction's writes, so it is free which write has them.
//! Each gets those of its own class, and so is the same record wherever the class is named.

use super::Export;
use super::demands::Usage;
use super::operands::Layout;
use crate::id::{Map, Set};
use crate::model::{Case, Cpu, Fus, Phase, Role, StatedClass};
use crate::source::{Name, Span};
use std::collections::BTreeMap;

/// The part of an instruction's usage that one write has.
#[derive(Default)]
pub struct Share {
    pub class: Option<Name>,
    pub usage: Usage,
}

pub struct Authors<'a> {
    cpu: &'a Cpu,
    by_name: Map<Name, &'a StatedClass>,
    /// The first class of each statement that has no `if`.
    by_place: BTreeMap<Position, &'a StatedClass>,
    /// A claim before the first execute phase makes all others start late, and those do not add up.
    has_early_claims: bool,
}

/// File, pass of a loop, and offset.
type Position = (u16, u16, u32);

fn position(span: Span) -> Position {
    (span.file.0, span.pass, span.start)
}

impl<'a> Authors<'a> {
    pub fn new(cpu: &'a Cpu) -> Self {
        let mut by_place = BTreeMap::new();
        for class in cpu.outline.classes.iter().filter(|class| !class.has_if) {
            by_place.entry(position(class.statement)).or_insert(class);
        }
        let is_early = |start: &Phase| start.fixed().is_none_or(|start| start < cpu.machine.first_execute);
        let mut has_early_claims = false;
        for behavior in cpu.behaviors.iter().chain(cpu.class_timings.iter().map(|it| &it.behavior)) {
            behavior.body.walk(&mut |body| {
                has_early_claims |= body.fus.iter().flat_map(|fus| &fus.items).any(|it| is_early(&it.start));
            });
        }
        let by_name = cpu.outline.classes.iter().map(|class| (class.name.name, class)).collect();
        Authors { cpu, by_name, by_place, has_early_claims }
    }

    pub fn stated(&self, class: Name) -> Option<&'a StatedClass> {
        self.by_name.get(&class).copied()
    }

    /// The class that has a rule. Of the names of one statement, it is the one that the behavior is named for.
    fn class_of(&self, case: &Case, rule: Span) -> Option<Name> {
        let (_, first) = self.by_place.range(..=position(rule)).next_back()?;
        let named = case.paths[0].behavior.subunit.and_then(|name| self.stated(name.name));
        let class = named.filter(|it| it.statement == first.statement).unwrap_or(first);
        class.statement.contains(rule).then_some(class.name.name)
    }

    /// For each of `count` writes or reads, the class that times it.
    pub fn classes(&self, layout: &Layout, case: &Case, role: Role, count: usize) -> Vec<Option<Name>> {
        let mut classes = vec![None; count];
        let accesses = case.paths[0].parts.iter().flat_map(|part| &part.body.accesses);
        for access in accesses.filter(|access| (role.admits)(access.verb)) {
            if let Some(slot) = layout.slot(access.target, role.writes).filter(|&slot| slot < count) {
                classes[slot] = self.class_of(case, access.span);
            }
        }
        classes
    }

    /// Parts `whole` among writes with these classes. What belongs to no class goes to the first that has none.
    pub fn shares(
        &self,
        export: &mut Export,
        case: &Case,
        classes: &[Option<Name>],
        whole: Usage,
    ) -> Vec<Share> {
        let parts = &case.paths[0].parts;
        let mut left: Vec<&Fus> = parts.iter().flat_map(|part| &part.body.fus).map(|fus| &**fus).collect();
        let is_only_fus = case.paths.len() == 1
            && case.paths[0].behavior.unit.is_none()
            && parts.iter().all(|part| part.is_certain && part.body.claims.is_empty())
            && !left.is_empty()
            && whole.unknown_latency.is_none();
        let first = i64::from(self.cpu.machine.first_execute);
        let adds_up = !self.has_early_claims && whole.demands.iter().all(|it| it.start == first);
        let mut shares: Vec<Share> = classes.iter().map(|_| Share::default()).collect();
        if !is_only_fus || !adds_up && classes.len() > 1 {
            shares.iter_mut().take(1).for_each(|share| share.usage = whole.clone());
            return shares;
        }
        let mut owned: Vec<Vec<&Fus>> = Vec::new();
        for (share, &class) in shares.iter_mut().zip(classes) {
            // A class that is named twice has given its rules twice.
            let mut seen = Set::default();
            let is_own = |fus: &mut &Fus| {
                class.is_some() && self.class_of(case, fus.span) == class && seen.insert(fus.span)
            };
            let own: Vec<_> = left.extract_if(.., is_own).collect();
            share.class = class.filter(|_| !own.is_empty());
            owned.push(own);
        }
        if !left.is_empty() && !shares.is_empty() {
            let heir = shares.iter().position(|share| share.class.is_none()).unwrap_or(0);
            shares[heir].class = None;
            owned[heir].append(&mut left);
        }
        if let [only] = &mut shares[..] {
            only.usage = whole;
            return shares;
        }
        for (share, own) in shares.iter_mut().zip(owned) {
            share.usage = Usage::of_fus(export, case, &own);
        }
        shares
    }
}
