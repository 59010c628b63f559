//! A map of instructions to ports, the time that it gives a mix, and the search for the best one.
//!
//! A mix of independent instructions takes as long as its busiest resource: the width, or a set of ports with all the
//! work that can go nowhere else.

use smallvec::SmallVec;

/// An instruction takes at most this many different sets.
const MOST_CLAIMS: usize = 4;
/// What a further set, and a further micro-op, must gain. Both count in relative errors.
const CLAIM_COST: f64 = 0.08;
const MICRO_OP_COST: f64 = 0.04;
/// The same for a set that serves none of the instruction's kinds of operand, and for memory that takes no set.
const SURPRISE_COST: f64 = 0.4;
/// An error below this is noise.
const NOISE: f64 = 0.015;
/// A real scheduler wastes cycles but never gains any. So a map that is too slow is the more wrong, and one that is
/// too fast by up to `WASTE` is hardly wrong.
const TOO_SLOW: f64 = 1.6;
const WASTE: f64 = 0.1;
const WASTE_WEIGHT: f64 = 0.25;

/// The first set is no real one. It takes up the time that no port accounts for, in quarters of a cycle.
pub const SPARE: usize = 0;
pub const SPARE_PORTS: u64 = 0b1111;

pub const MEMORY: u32 = 1 << 31;

/// What one instruction takes.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Usage {
    pub micro_ops: u32,
    /// Sorted by set.
    pub claims: SmallVec<[Claim; MOST_CLAIMS]>,
}

impl Default for Usage {
    fn default() -> Self {
        Usage { micro_ops: 1, claims: SmallVec::new() }
    }
}

/// Any one port of a set, for some cycles.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Claim {
    pub set: usize,
    pub cycles: u32,
}

/// Independent instructions, and their time.
#[derive(Clone)]
pub struct Mix {
    /// Groups, each with its number of copies.
    pub parts: Vec<(usize, u32)>,
    pub cycles: f64,
    pub weight: f64,
}

#[derive(Clone, Default)]
pub struct PortMap {
    pub width: u32,
    /// Each has a bit for each of its ports.
    pub sets: Vec<u64>,
    /// By group.
    pub usages: Vec<Usage>,
    /// What each set's blocker, and each group, works on: a bit for each bank of registers, and `MEMORY`.
    pub set_domains: Vec<u32>,
    pub domains: Vec<u32>,
    /// The lowest set that a fit may take. The spare one would hide those that are yet to be found.
    pub first_set: usize,
}

impl Usage {
    /// With `cycles` on the set, in place of what it had.
    pub fn with(&self, set: usize, cycles: u32) -> Usage {
        let mut usage = self.clone();
        usage.claims.retain(|claim| claim.set != set);
        if cycles > 0 {
            usage.claims.insert(usage.claims.partition_point(|claim| claim.set < set), Claim { set, cycles });
        }
        usage
    }
}

impl PortMap {
    /// The cycles of a mix, in which one group may have a usage on trial.
    pub fn cycles(&self, parts: &[(usize, u32)], trial: Option<(usize, &Usage)>) -> f64 {
        let mut micro_ops = 0;
        let mut work: SmallVec<[(u64, u32); 16]> = SmallVec::new();
        for &(group, count) in parts {
            let usage = trial.filter(|it| it.0 == group).map_or(&self.usages[group], |it| it.1);
            micro_ops += usage.micro_ops * count;
            for claim in &usage.claims {
                match work.iter_mut().find(|it| it.0 == self.sets[claim.set]) {
                    Some(known) => known.1 += claim.cycles * count,
                    None => work.push((self.sets[claim.set], claim.cycles * count)),
                }
            }
        }
        // A union of sets that do not meet is never busier than its busiest part.
        let mut unions: SmallVec<[u64; 32]> = work.iter().map(|it| it.0).collect();
        let mut longest = f64::from(micro_ops) / f64::from(self.width);
        let mut next = 0;
        while let Some(&ports) = unions.get(next) {
            let mut confined = 0;
            for &(own, cycles) in &work {
                if own & !ports == 0 {
                    confined += cycles;
                } else if own & ports != 0 && !unions.contains(&(own | ports)) {
                    unions.push(own | ports);
                }
            }
            longest = longest.max(f64::from(confined) / f64::from(ports.count_ones()));
            next += 1;
        }
        longest
    }

    pub fn loss(&self, mixes: &[&Mix], trial: Option<(usize, &Usage)>) -> f64 {
        let error = |mix: &&Mix| {
            let cycles = self.cycles(&mix.parts, trial);
            let off = ((cycles - mix.cycles).abs() / cycles.min(mix.cycles).max(0.01) - NOISE).max(0.0);
            let is_slow_alone = mix.parts.len() == 1 && mix.cycles > 1.0;
            let excused = if cycles > mix.cycles || is_slow_alone {
                0.0
            } else {
                off.min(WASTE) * (1.0 - WASTE_WEIGHT)
            };
            // Damped, so that one wild figure does not outweigh the others.
            mix.weight * (off - excused).ln_1p() * if cycles > mix.cycles { TOO_SLOW } else { 1.0 }
        };
        mixes.iter().map(error).sum::<f64>() + trial.map_or(0.0, |(group, usage)| self.cost(group, usage))
    }

    /// How unlikely a usage is, before any timing.
    fn cost(&self, group: usize, usage: &Usage) -> f64 {
        let served = usage.claims.iter().map(|claim| self.set_domains[claim.set] & self.domains[group]);
        let lacks_memory = self.domains[group] & MEMORY != 0 && !served.clone().any(|it| it & MEMORY != 0);
        let surprises = served.filter(|&it| it == 0).count() + usize::from(lacks_memory);
        CLAIM_COST * usage.claims.len() as f64
            + MICRO_OP_COST * f64::from(usage.micro_ops).log2()
            + SURPRISE_COST * surprises as f64
    }

    /// The usage that explains a group's mixes best, and its loss. It climbs from the group's present usage, and from
    /// the few most promising ways in which one resource could account for its throughput.
    pub fn fit(&self, group: usize, throughput: f64, mixes: &[&Mix]) -> (Usage, f64) {
        const STARTS: usize = 4;
        let filling = |count: u32| ((throughput * f64::from(count)).round() as u32).max(1);
        let mut starts: Vec<Usage> = (self.first_set..self.sets.len())
            .map(|set| Usage::default().with(set, filling(self.sets[set].count_ones())))
            .collect();
        starts.push(Usage { micro_ops: filling(self.width), ..Usage::default() });
        let mut starts: Vec<(Usage, f64)> =
            starts.into_iter().map(|it| self.judged(group, it, mixes)).collect();
        starts.sort_by(|a, b| a.1.total_cmp(&b.1));
        starts.truncate(STARTS);
        starts.insert(0, self.judged(group, self.usages[group].clone(), mixes));
        let climbed = starts.into_iter().map(|start| self.climb(group, throughput, start, mixes));
        climbed.min_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default()
    }

    fn judged(&self, group: usize, usage: Usage, mixes: &[&Mix]) -> (Usage, f64) {
        let loss = self.loss(mixes, Some((group, &usage)));
        (usage, loss)
    }

    fn climb(&self, group: usize, throughput: f64, mut best: (Usage, f64), mixes: &[&Mix]) -> (Usage, f64) {
        loop {
            let trials =
                self.neighbors(&best.0, throughput).into_iter().map(|it| self.judged(group, it, mixes));
            match trials.min_by(|a, b| a.1.total_cmp(&b.1)) {
                Some(next) if next.1 < best.1 - 1e-9 => best = next,
                _ => return best,
            }
        }
    }

    fn neighbors(&self, usage: &Usage, throughput: f64) -> Vec<Usage> {
        // No resource can have more work than the instruction's own throughput allows.
        let steps = |now: u32, capacity: u32| {
            let most = ((throughput * f64::from(capacity) * 1.1).round() as u32).max(1);
            let mut all =
                vec![0, 1, 2, now.saturating_sub(1), now + 1, now / 2, now * 2, most / 2, most - 1, most];
            all.retain(|&it| it != now && it <= most);
            all.sort_unstable();
            all.dedup();
            all
        };
        let micro_ops = steps(usage.micro_ops, self.width).into_iter().filter(|&it| it > 0);
        let mut all: Vec<Usage> = micro_ops.map(|micro_ops| Usage { micro_ops, ..usage.clone() }).collect();
        for (set, ports) in self.sets.iter().enumerate().skip(self.first_set) {
            let now = usage.claims.iter().find(|claim| claim.set == set).map_or(0, |claim| claim.cycles);
            if now > 0 || usage.claims.len() < MOST_CLAIMS {
                all.extend(steps(now, ports.count_ones()).into_iter().map(|cycles| usage.with(set, cycles)));
            }
            // All of another claim moves here, or one cycle of it.
            for other in usage.claims.iter().filter(|claim| claim.set != set) {
                all.push(usage.with(other.set, 0).with(set, now + other.cycles));
                if other.cycles > 1 && usage.claims.len() < MOST_CLAIMS {
                    all.push(usage.with(other.set, other.cycles - 1).with(set, now + 1));
                }
            }
        }
        all
    }

    /// The ports that no set but `except` tells apart, in runs.
    pub fn kinds_of_port(&self, except: Option<usize>) -> Vec<u64> {
        let others = || self.sets.iter().enumerate().filter(|it| Some(it.0) != except).map(|it| *it.1);
        let mut kinds = vec![others().fold(0, |all, ports| all | ports)];
        for ports in others() {
            kinds =
                kinds.iter().flat_map(|kind| [kind & ports, kind & !ports]).filter(|&it| it != 0).collect();
        }
        kinds.retain(|&it| it != 0);
        kinds
    }

    /// Moves a set onto the ports, old or new, that explain the mixes best. Its size stays. Of equals, the one
    /// with the most new ports wins, since sharing must be shown.
    pub fn place(&mut self, set: usize, mixes: &[&Mix]) {
        let mut kinds = self.kinds_of_port(Some(set));
        kinds.insert(0, !kinds.iter().fold(0, |all, ports| all | ports));
        kinds.retain(|&kind| kind != SPARE_PORTS);
        let mut choices = Vec::new();
        choose(&kinds, self.sets[set].count_ones(), 0, &mut choices);
        let mut best = (f64::MAX, self.sets[set]);
        for ports in choices {
            self.sets[set] = ports;
            let loss = self.loss(mixes, None) + 0.01 * f64::from((ports & !kinds[0]).count_ones());
            if loss < best.0 {
                best = (loss, ports);
            }
        }
        self.sets[set] = best.1;
    }
}

/// Every way to take `count` more ports, as so many of each kind.
fn choose(kinds: &[u64], count: u32, mut taken: u64, all: &mut Vec<u64>) {
    let Some((&first, others)) = kinds.split_first().filter(|_| count > 0) else {
        return all.extend((count == 0).then_some(taken));
    };
    let mut left = first;
    for own in 0..=count.min(first.count_ones()) {
        choose(others, count - own, taken, all);
        taken |= left & left.wrapping_neg();
        left &= left.wrapping_sub(1);
    }
}
