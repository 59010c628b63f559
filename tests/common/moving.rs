//! Small machines whose instructions choose among resources, and brute force on them.

use super::Random;
use std::collections::BTreeSet;

const RESOURCES: usize = 4;
pub const OPCODES: usize = 4;

#[derive(Clone)]
pub struct Need {
    pub any_of: Vec<usize>,
    phase: usize,
    cycles: usize,
}

#[derive(Clone)]
pub struct Behavior {
    pub needs: Vec<Need>,
    micro_ops: usize,
}

pub struct Machine {
    width: usize,
    /// For each opcode.
    pub behaviors: Vec<Vec<Behavior>>,
}

impl Machine {
    pub fn draw(random: &mut Random) -> Self {
        let width = random.between(1, 3);
        let behavior = |random: &mut Random| {
            // The needs of one behavior have no resource in common.
            let order = random.some(0..RESOURCES, RESOURCES, RESOURCES);
            let lists = [&order[..random.between(1, 2)], &order[2..random.between(3, 4)]];
            let count = random.between(1, 2);
            let need = |list: &&[usize]| Need {
                any_of: list.to_vec(),
                phase: random.below(3),
                cycles: random.between(1, 2),
            };
            let needs = lists[..count].iter().map(need).collect();
            Behavior { needs, micro_ops: if random.one_in(4) { random.between(2, 4) } else { 1 } }
        };
        let behaviors =
            (0..OPCODES).map(|_| (0..random.between(1, 2)).map(|_| behavior(random)).collect()).collect();
        Machine { width, behaviors }
    }

    pub fn text(&self) -> String {
        let mut calls = String::new();
        let mut text = String::from("phases { P[0..3] }\n");
        for (opcode, behaviors) in self.behaviors.iter().enumerate() {
            text += &format!("instruction I{opcode}() {{}}\n");
            for (nth, Behavior { needs, micro_ops }) in behaviors.iter().enumerate() {
                let names = |need: &Need| {
                    need.any_of.iter().map(|it| format!("r{it}")).collect::<Vec<_>>().join(" | ")
                };
                calls += &format!(
                    "subunit s{opcode}_{nth}({}, {});",
                    names(&needs[0]),
                    needs.get(1).map_or("__".into(), names)
                );
                let rule =
                    |(need, name): (&Need, &str)| format!("use(P{}:{}, {name});", need.phase, need.cycles);
                let rules: String = needs.iter().zip(["a", "b"]).map(rule).collect();
                text += &format!(
                    "subunit s{opcode}_{nth} : \"I{opcode}\" (resource a, b) {{{{ {rules} fus({micro_ops}); }}}}\n"
                );
            }
        }
        text += &format!("func_unit U() {{ resource r0, r1, r2, r3; {calls} }}\n");
        let slots = self.width - 1;
        format!("{text} cpu C {{ issue s[0..{slots}]; func_unit U<> u(); }}")
    }

    /// Whether the opcodes fit at their cycles, taken modulo `interval`.
    fn fits(
        &self,
        placed: &[(usize, usize)],
        interval: usize,
        taken: &BTreeSet<[usize; 2]>,
        fill: &[usize],
    ) -> bool {
        let Some((&(opcode, cycle), rest)) = placed.split_first() else { return true };
        self.behaviors[opcode].iter().any(|behavior| {
            let mut fill = fill.to_vec();
            let rows = behavior.micro_ops.div_ceil(self.width);
            for row in 0..rows {
                fill[(cycle + row) % interval] += self.width.min(behavior.micro_ops - row * self.width);
            }
            let choices: usize = behavior.needs.iter().map(|need| need.any_of.len()).product();
            let works = |mut choice: usize| {
                let mut taken = taken.clone();
                let is_free = behavior.needs.iter().all(|need| {
                    let resource = need.any_of[choice % need.any_of.len()];
                    choice /= need.any_of.len();
                    (0..need.cycles).all(|at| taken.insert([resource, (cycle + need.phase + at) % interval]))
                });
                is_free && self.fits(rest, interval, &taken, &fill)
            };
            fill.iter().all(|&used| used <= self.width) && (0..choices).any(works)
        })
    }

    pub fn is_legal(&self, placed: &[(usize, usize)], interval: usize) -> bool {
        self.fits(placed, interval, &BTreeSet::new(), &vec![0; interval])
    }
}
