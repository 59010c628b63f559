//! Distances as `docs/timing.md` defines them, by trying everything that is not known.

use super::draw::{Access, FIRST_EXECUTE, KINDS, Machine, PREDICATES, Rule, Subunit, Verb};

/// All that the predicates can ask of one instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct World {
    pub p: bool,
    pub q: bool,
    pub n: i64,
}

impl World {
    pub fn all() -> Vec<World> {
        (0..12).map(|number| World { p: number & 1 != 0, q: number & 2 != 0, n: number / 4 }).collect()
    }

    fn holds(self, predicate: usize) -> bool {
        match PREDICATES[predicate] {
            "P" => self.p,
            "Q" => self.q,
            "Zero" => self.n == 0,
            "One" => self.n == 1,
            "NotP" => !self.p,
            "PAndZero" => self.p && self.n == 0,
            _ => self.q || self.n == 1,
        }
    }
}

/// What a query says of one instruction.
#[derive(Clone, Copy, Debug, Default)]
pub struct Known {
    pub instruction: usize,
    pub world: Option<World>,
    /// The register file of each operand.
    pub files: [Option<usize>; 3],
    pub unit: Option<usize>,
}

/// One subunit on one unit, in one world.
#[derive(Clone, Debug)]
pub struct Way<'a> {
    pub unit: usize,
    pub accesses: Vec<&'a Access>,
    pub kinds: Vec<usize>,
}

fn select<'a>(rules: &'a [Rule], world: World, way: &mut Way<'a>) {
    for rule in rules {
        match rule {
            Rule::Access(access) => way.accesses.push(access),
            Rule::Fus(kind) => way.kinds.push(*kind),
            Rule::If { predicate, then, otherwise } => {
                select(if world.holds(*predicate) { then } else { otherwise }, world, way)
            }
        }
    }
}

impl Subunit {
    pub fn ways(&self, world: World) -> Vec<Way<'_>> {
        let mut way = Way { unit: 0, accesses: Vec::new(), kinds: Vec::new() };
        select(&self.rules, world, &mut way);
        let mut units = self.units.clone();
        for (kind, (_, instances)) in KINDS.iter().enumerate() {
            if way.kinds.contains(&kind) {
                units.extend(*instances);
            }
        }
        units.into_iter().map(|unit| Way { unit, ..way.clone() }).collect()
    }
}

/// The rules for one operand that tie in the phase that counts.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct End {
    pub unit: usize,
    /// `None` if there are no rules.
    pub phase: Option<i32>,
    /// The protection of each rule.
    pub protected: Vec<bool>,
    /// Each with its gain.
    pub tags: Vec<(usize, i32)>,
}

#[derive(Clone, Copy)]
pub struct Pick {
    verbs: &'static [Verb],
    last: bool,
}

pub const LAST_DEF: Pick = Pick { verbs: &[Verb::Def, Verb::Or], last: true };
pub const FIRST_USE: Pick = Pick { verbs: &[Verb::Use], last: false };
pub const LAST_USE: Pick = Pick { verbs: &[Verb::Use], last: true };
pub const FIRST_WRITE: Pick = Pick { verbs: &[Verb::Def, Verb::Or, Verb::Kill], last: false };
pub const LAST_WRITE: Pick = Pick { last: true, ..FIRST_WRITE };

impl Way<'_> {
    pub fn fits(&self, files: [Option<usize>; 3]) -> bool {
        self.accesses
            .iter()
            .all(|access| access.port.zip(files[access.operand]).is_none_or(|(port, file)| port == file))
    }

    pub fn end(&self, operand: usize, pick: Pick) -> End {
        let own = self
            .accesses
            .iter()
            .filter(|access| access.operand == operand && pick.verbs.contains(&access.verb));
        let phases = own.clone().map(|access| access.phase);
        let phase = if pick.last { phases.max() } else { phases.min() };
        let mut end = End { unit: self.unit, phase, protected: Vec::new(), tags: Vec::new() };
        for access in own.filter(|access| Some(access.phase) == phase) {
            end.protected.push(access.protected);
            end.tags.extend(access.tags.iter().map(|&tag| (tag, access.gain)));
        }
        if phase.is_none() {
            end.protected.push(true);
        }
        end
    }
}

impl End {
    pub fn phase_or_default(&self) -> i32 {
        self.phase.unwrap_or(FIRST_EXECUTE)
    }

    pub fn gain_from(&self, write: &End) -> i32 {
        let accepted = self.tags.iter().filter(|(tag, _)| write.tags.iter().any(|(given, _)| given == tag));
        accepted.map(|&(_, gain)| gain).max().unwrap_or(0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    ReadAfterWrite,
    WriteAfterRead,
    WriteAfterWrite,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Distance {
    pub min: u32,
    pub max: u32,
    pub protected: bool,
}

impl Machine {
    /// With `ports`, only those that the known registers can reach.
    pub fn ways(&self, known: Known, ports: bool) -> Vec<Way<'_>> {
        let mut ways = Vec::new();
        for world in known.world.map_or(World::all(), |world| vec![world]) {
            for subunit in &self.instructions[known.instruction] {
                ways.extend(subunit.ways(world));
            }
        }
        ways.retain(|way| {
            known.unit.is_none_or(|unit| unit == way.unit) && (!ports || way.fits(known.files))
        });
        ways
    }

    pub fn ends(&self, known: Known, operand: usize, pick: Pick) -> Vec<End> {
        let reached = self.ways(known, true);
        let ways = if reached.is_empty() { self.ways(known, false) } else { reached };
        let mut ends = Vec::new();
        for end in ways.iter().map(|way| way.end(operand, pick)) {
            if !ends.contains(&end) {
                ends.push(end);
            }
        }
        ends
    }

    /// D, U, F and B.
    pub fn terms(&self, write: &End, read: &End) -> [i32; 4] {
        [
            write.phase_or_default(),
            read.phase_or_default(),
            self.forwards[write.unit][read.unit],
            read.gain_from(write),
        ]
    }

    /// From `first` to `second`, through the result and the operand `source`. `None` if one cannot run.
    pub fn distance(&self, kind: Kind, first: Known, second: Known, source: usize) -> Option<Distance> {
        let (earlier, later) = match kind {
            Kind::ReadAfterWrite => (self.ends(first, 0, LAST_DEF), self.ends(second, source, FIRST_USE)),
            Kind::WriteAfterRead => (self.ends(first, source, LAST_USE), self.ends(second, 0, FIRST_WRITE)),
            Kind::WriteAfterWrite => (self.ends(first, 0, LAST_WRITE), self.ends(second, 0, FIRST_WRITE)),
        };
        let mut all = Vec::new();
        for early in &earlier {
            for late in &later {
                for protected in
                    early.protected.iter().flat_map(|one| late.protected.iter().map(move |other| one & other))
                {
                    all.push(self.one_case(kind, early, late, protected));
                }
            }
        }
        all.into_iter().reduce(|one, other| Distance {
            min: one.min.min(other.min),
            max: one.max.max(other.max),
            protected: one.protected && other.protected,
        })
    }

    fn one_case(&self, kind: Kind, early: &End, late: &End, mut protected: bool) -> Distance {
        let cycles = match kind {
            Kind::ReadAfterWrite if early.phase.is_none() => {
                protected = true;
                1
            }
            Kind::ReadAfterWrite => {
                let [d, u, f, b] = self.terms(early, late);
                d - u + 1 - f - b
            }
            Kind::WriteAfterRead if protected => 0,
            Kind::WriteAfterRead => {
                let [d, u, f, b] = self.terms(late, early);
                u - d + f + b
            }
            Kind::WriteAfterWrite if protected => 1,
            Kind::WriteAfterWrite => early.phase_or_default() - late.phase_or_default() + 1,
        };
        let cycles = cycles.max(0) as u32;
        Distance { min: cycles, max: cycles, protected }
    }
}
