//! One class's behaviors as an itinerary: stages, operand cycles and micro-ops.

use super::Export;
use super::demands::{Atom, Demands};
use super::operands::Layout;
use crate::id::OrderedSet;
use crate::model::{Behavior, Bypass, Case, ClaimKind, Cpu, Path, Sharing, Take, Target};
use crate::source::Name;
use std::collections::{BTreeMap, BTreeSet};

/// Why there is no itinerary, worded to follow an instruction's name.
pub type Obstacle = &'static str;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Stage {
    pub start: i64,
    pub cycles: i64,
    pub weak: bool,
    /// It takes all the atoms of any one choice. A choice with none stands for a spare unit.
    pub choices: BTreeSet<Vec<Atom>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Cycle {
    At(i64, Option<Name>),
    /// A register that no rule mentions.
    UnknownRead,
    UnknownWrite,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Itinerary {
    pub stages: Vec<Stage>,
    /// By position. An immediate has no entry, so any cycle suits it.
    pub operands: BTreeMap<usize, Cycle>,
    pub micro_ops: i64,
}

impl Itinerary {
    /// `None` for a class with no behavior.
    pub fn of<'a>(
        export: &mut Export,
        (cpu, demands): (&Cpu, &Demands),
        layout: &Layout,
        behaviors: impl Iterator<Item = &'a Behavior>,
    ) -> Result<Option<Self>, Obstacle> {
        let mut all = OrderedSet::default();
        for behavior in behaviors {
            let body = &behavior.body;
            if !body.choices.is_empty() {
                return Err("depends on a condition");
            }
            let names_units = body.fus.iter().flat_map(|fus| &fus.items).any(|item| item.kind.is_some());
            if names_units || body.fus.iter().any(|fus| fus.flags.names().count() > 0) {
                return Err("has a `fus` with units or flags");
            }
            let counts = || body.fus.iter().map(|fus| i64::from(fus.micro_ops));
            let total = counts().reduce(|a, b| if a.min(b) < 0 { -1 } else { a + b });
            all.insert(Itinerary {
                stages: stages(export, cpu, demands, behavior)?,
                operands: operands(layout, behavior)?,
                micro_ops: total.unwrap_or(1),
            });
        }
        let Some(mut merged) = all.first().cloned() else { return Ok(None) };
        let frame = |it: &Itinerary| {
            let times: Vec<_> = it.stages.iter().map(|it| (it.start, it.cycles, it.weak)).collect();
            (times, it.operands.clone(), it.micro_ops)
        };
        if all.iter().any(|other| frame(other) != frame(&merged)) {
            return Err("has behaviors that differ in their timing");
        }
        // The choices of different stages are independent in LLVM, so every combination must be there.
        let mut combinations = 1usize;
        for (at, stage) in merged.stages.iter_mut().enumerate() {
            let sets: OrderedSet<_> = all.iter().map(|other| &other.stages[at].choices).collect();
            combinations = combinations.saturating_mul(sets.len());
            stage.choices = sets.into_iter().flatten().cloned().collect();
        }
        if combinations != all.len() {
            return Err("has behaviors whose stages cannot be chosen one by one");
        }
        merged.stages = merged.stages.into_iter().flat_map(Stage::side_by_side).collect();
        if merged.stages.first().is_some_and(|first| first.start > 0) {
            merged.stages.insert(0, Stage { start: 0, cycles: 0, weak: true, choices: BTreeSet::new() });
        }
        // An empty list of units is not valid in LLVM's C++. Weak claims on a spare one never conflict.
        for stage in merged.stages.iter_mut().filter(|stage| stage.choices.is_empty()) {
            (stage.weak, stage.choices) = (true, [Vec::new()].into());
        }
        Ok(Some(merged))
    }

    /// Makes it serve `other`'s instructions too. False if they disagree.
    pub fn absorb(&mut self, other: &Itinerary) -> bool {
        let mut agrees = |(&position, &cycle): (&usize, &Cycle)| {
            let own = self.operands.entry(position).or_insert(cycle);
            if (*own, cycle) == (Cycle::UnknownRead, Cycle::UnknownWrite) {
                *own = cycle;
            }
            *own == cycle || (*own, cycle) == (Cycle::UnknownWrite, Cycle::UnknownRead)
        };
        other.operands.iter().all(&mut agrees)
            && (&self.stages, self.micro_ops) == (&other.stages, other.micro_ops)
    }

    /// How many operand cycles it lists.
    pub fn length(&self) -> usize {
        self.operands.iter().rfind(|it| matches!(it.1, Cycle::At(..))).map_or(0, |last| last.0 + 1)
    }

    /// A list can end early, but cannot leave a result out.
    pub fn has_gap(&self) -> bool {
        self.operands.range(..self.length()).any(|it| *it.1 == Cycle::UnknownWrite)
    }
}

impl Stage {
    /// A stage that takes several units, as one stage for each.
    fn side_by_side(self) -> Vec<Stage> {
        match self.choices.first().filter(|_| self.choices.len() == 1) {
            Some(all) => all.iter().map(|&atom| Stage { choices: [vec![atom]].into(), ..self }).collect(),
            None => vec![self],
        }
    }
}

fn stages(
    export: &mut Export,
    cpu: &Cpu,
    demands: &Demands,
    behavior: &Behavior,
) -> Result<Vec<Stage>, Obstacle> {
    let case = Case { answers: Vec::new(), paths: vec![Path { behavior, parts: Vec::new() }] };
    let (mut stages, mut others) = (Vec::new(), Vec::new());
    if let Some(unit) = behavior.unit {
        demands.issue(unit, &mut others);
    }
    for claim in &behavior.body.claims {
        let start = claim.phase.fixed().ok_or("has a phase that depends on an operand")?;
        let is_plain = claim.kind.is_stage()
            && claim.sharing == Sharing::Never
            && !matches!(claim.take, Take::Run { .. })
            && claim.members.iter().all(|&member| !demands.is_in_run(member));
        if !is_plain {
            demands.claim(export, &case, claim, &mut others);
            continue;
        }
        let atoms = claim.members.iter().copied().map(Atom::Resource);
        let choices = match claim.take {
            Take::All if !claim.members.is_empty() => [atoms.collect()].into(),
            _ => atoms.map(|atom| vec![atom]).collect(),
        };
        let weak = claim.kind == ClaimKind::Weak;
        stages.push(Stage { start: start.into(), cycles: claim.cycles.into(), weak, choices });
    }
    stages.extend(others.into_iter().map(|demand| Stage {
        start: demand.start,
        cycles: demand.end - demand.start,
        weak: false,
        choices: demand.wanted.atoms(&cpu.machine).into_iter().map(|atom| vec![atom]).collect(),
    }));
    stages.sort_by_key(|stage| stage.start);
    if stages.iter().any(|stage| stage.start < 0) {
        return Err("has a claim before the first phase");
    }
    Ok(stages)
}

fn operands(layout: &Layout, behavior: &Behavior) -> Result<BTreeMap<usize, Cycle>, Obstacle> {
    // By position, and whether it is written.
    let mut sides: BTreeMap<(usize, bool), (i64, Option<Name>)> = BTreeMap::new();
    for access in &behavior.body.accesses {
        let Target::Operand(leaf) = access.target else { continue };
        let phase = access.phase.fixed().ok_or("has a phase that depends on an operand")?;
        let phase = i64::from(phase);
        if phase < 0 {
            return Err("has an operand before the first phase");
        }
        let accepted = match access.bypass.as_deref() {
            None => None,
            Some(Bypass { tags, cycles: 1 }) if tags.len() == 1 => Some(tags[0].name),
            Some(_) => return Err("has a `from` that is not one tag and one cycle"),
        };
        for (writes, applies, tag) in
            [(true, access.verb.gives_value(), access.tag), (false, access.verb.reads(), accepted)]
        {
            if applies {
                let known = sides.entry((layout.position(leaf, writes), writes)).or_insert((phase, tag));
                if known.0 == phase && known.1 != tag {
                    return Err("has two tags on one operand");
                } else if (phase > known.0) == writes {
                    *known = (phase, tag);
                }
            }
        }
    }
    let mut cycles = BTreeMap::new();
    for ((position, _), (phase, tag)) in sides {
        if cycles.insert(position, Cycle::At(phase, tag)).is_some_and(|other| other != Cycle::At(phase, tag))
        {
            return Err("reads and writes one operand in different phases");
        }
    }
    for (writes, unknown) in [(true, Cycle::UnknownWrite), (false, Cycle::UnknownRead)] {
        for leaf in layout.slots(writes) {
            cycles.entry(layout.position(leaf, writes)).or_insert(unknown);
        }
    }
    Ok(cycles)
}
