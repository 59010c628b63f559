//! Random CPUs with conditions, tags, forwards, ports and alternatives, and their text.

use crate::common::Random;

pub const INSTRUCTIONS: usize = 3;
/// The first three run subunits; `fus` rules name the others by their kind.
pub const UNITS: [&str; 6] = ["u0", "u1", "u2", "k0", "k1", "l0"];
pub const KINDS: [(&str, &[usize]); 2] = [("K", &[3, 4]), ("L", &[5])];
/// The result, and the two sources. An immediate `n` follows them.
pub const OPERANDS: [&str; 3] = ["d", "a", "b"];
pub const PREDICATES: [&str; 7] = ["P", "Q", "Zero", "One", "NotP", "PAndZero", "QOrOne"];
/// Phase 2 is `E1`.
pub const FIRST_EXECUTE: i32 = 2;

/// What any number of drawn CPUs share.
pub const PREAMBLE: &str = "#![allow(renamed-operand, unsafe-approximation)]
family Drawn;
phases stalls { F, D, E[1..6] }
unprotected phases exposed { X[0..7] }
register_class Left { A[0..3] }
register_class Right { B[0..3] }
register_class R { A[0..3], B[0..3] }
operand Imm() { type(i32); }
predicate P : [{ p(*MI) }];
predicate Q : [{ q(*MI) }];
predicate Zero : CheckImmOperand<$n, 0>;
predicate One : CheckImmOperand<$n, 1>;
predicate NotP : CheckNot<P>;
predicate PAndZero : CheckAll<P, Zero>;
predicate QOrOne : CheckAny<Q, One>;
instruction I0(R d(O), R a(I), R b(I), Imm n(I)) {}
instruction I1(R d(O), R a(I), R b(I), Imm n(I)) {}
instruction I2(R d(O), R a(I), R b(I), Imm n(I)) {}
";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verb {
    Use,
    Def,
    Or,
    Kill,
}

#[derive(Clone, Debug)]
pub struct Access {
    pub verb: Verb,
    pub operand: usize,
    pub phase: i32,
    pub protected: bool,
    /// The tag that a write gives, or those that a read accepts.
    pub tags: Vec<usize>,
    pub gain: i32,
    /// 0 for the left registers, 1 for the right.
    pub port: Option<usize>,
}

#[derive(Clone, Debug)]
pub enum Rule {
    Access(Access),
    Fus(usize),
    If { predicate: usize, then: Vec<Rule>, otherwise: Vec<Rule> },
}

#[derive(Clone, Debug)]
pub struct Subunit {
    /// Empty if `fus` rules attach it.
    pub units: Vec<usize>,
    pub rules: Vec<Rule>,
}

#[derive(Clone, Debug)]
pub struct Machine {
    /// The alternatives of each instruction.
    pub instructions: Vec<Vec<Subunit>>,
    /// By producer and consumer.
    pub forwards: [[i32; UNITS.len()]; UNITS.len()],
}

struct Drawer<'r> {
    random: &'r mut Random,
    /// Of four accesses, how many are protected.
    protected: usize,
    has_ports: bool,
    /// With few phases most rules tie; with one gain LLVM 19 can hold the advances.
    is_narrow: bool,
}

impl Drawer<'_> {
    fn access(&mut self, on_unit: bool) -> Access {
        let random = &mut *self.random;
        let verb = random.pick(&[
            Verb::Use,
            Verb::Use,
            Verb::Use,
            Verb::Use,
            Verb::Def,
            Verb::Def,
            Verb::Def,
            Verb::Or,
            Verb::Kill,
        ]);
        let reads = verb == Verb::Use;
        let (earliest, latest) = match (reads, self.is_narrow) {
            (true, true) => (2, 2),
            (true, false) => (1, 3),
            (false, true) => (5, 5),
            (false, false) => (1, 6),
        };
        Access {
            verb,
            operand: if reads { random.between(1, 2) } else { 0 },
            phase: random.between(earliest, latest) as i32,
            protected: random.below(4) < self.protected,
            tags: random.some(0..3, 0, [1, 2][usize::from(reads)] * usize::from(verb != Verb::Kill)),
            gain: if self.is_narrow && !random.one_in(8) { 2 } else { random.below(6) as i32 - 2 },
            port: (on_unit && self.has_ports && random.one_in(3)).then(|| random.below(2)),
        }
    }

    fn rules(&mut self, depth: usize, on_unit: bool) -> Vec<Rule> {
        let mut rules = Vec::new();
        for _ in 0..self.random.between(2 - depth.min(2), 4 - depth) {
            rules.push(match self.random.below(8) {
                0 | 1 if depth < 2 => Rule::If {
                    predicate: self.random.below(PREDICATES.len()),
                    then: self.rules(depth + 1, on_unit),
                    otherwise: if self.random.one_in(3) {
                        Vec::new()
                    } else {
                        self.rules(depth + 1, on_unit)
                    },
                },
                2 if !on_unit => Rule::Fus(self.random.below(KINDS.len())),
                _ => Rule::Access(self.access(on_unit)),
            });
        }
        rules
    }

    fn subunit(&mut self) -> Subunit {
        if self.random.one_in(3) {
            let mut rules = self.rules(0, false);
            let arm = |random: &mut Random| vec![Rule::Fus(random.below(KINDS.len()))];
            let predicate = self.random.below(PREDICATES.len());
            rules.push(Rule::If { predicate, then: arm(self.random), otherwise: arm(self.random) });
            return Subunit { units: Vec::new(), rules };
        }
        Subunit { units: self.random.some(0..3, 1, 2), rules: self.rules(0, true) }
    }
}

impl Machine {
    pub fn draw(random: &mut Random) -> Self {
        let protected = random.pick(&[4, 4, 4, 0, 2]);
        let has_ports = random.one_in(2);
        let is_narrow = random.one_in(2);
        let most_alternatives = random.between(1, 3);
        let mut drawer = Drawer { random, protected, has_ports, is_narrow };
        let mut instructions = Vec::new();
        for _ in 0..INSTRUCTIONS {
            let count = drawer.random.between(1, most_alternatives);
            instructions.push((0..count).map(|_| drawer.subunit()).collect());
        }
        let mut forwards = [[0; UNITS.len()]; UNITS.len()];
        for _ in 0..random.pick(&[0, 2, 12]) {
            forwards[random.below(UNITS.len())][random.below(UNITS.len())] = random.below(5) as i32 - 2;
        }
        Machine { instructions, forwards }
    }

    /// The CPU `name`, with templates of its own. `tag` begins the names of its tags.
    pub fn text(&self, name: &str, tag: &str) -> String {
        let mut text = format!("cpu {name} {{\n");
        for unit in &UNITS[..3] {
            text += &format!("  func_unit {name}_{unit} {unit}();\n");
        }
        for (kind, units) in KINDS {
            units.iter().for_each(|&unit| text += &format!("  func_unit {name}_{kind} {}();\n", UNITS[unit]));
        }
        for (from, row) in UNITS.iter().zip(self.forwards) {
            for (to, cycles) in UNITS.iter().zip(row).filter(|(_, cycles)| *cycles != 0) {
                text += &format!("  forward {from} -> {to}({cycles});\n");
            }
        }
        text += "}\n";
        let mut calls = [const { String::new() }; 3];
        for (instruction, subunits) in self.instructions.iter().enumerate() {
            for (nth, Subunit { units, rules }) in subunits.iter().enumerate() {
                let own = format!("{name}_s{instruction}_{nth}");
                let ports = if units.is_empty() { "" } else { "port p0, p1" };
                let body = write(rules, name, tag);
                text += &format!("subunit {own} : \"I{instruction}\" ({ports}) {{{{\n{body}}}}}\n");
                units.iter().for_each(|&unit| calls[unit] += &format!(" subunit {own}(p0, p1);"));
            }
        }
        for (unit, calls) in UNITS.iter().zip(calls) {
            text += &format!("func_unit {name}_{unit}() {{ port p0<Left>, p1<Right>;{calls} }}\n");
        }
        text
    }
}

fn write(rules: &[Rule], cpu: &str, tag: &str) -> String {
    let mut text = String::new();
    for rule in rules {
        text += &match rule {
            Rule::Fus(kind) => format!("fus({cpu}_{}, 0);\n", KINDS[*kind].0),
            Rule::If { predicate, then, otherwise } => {
                let [then, otherwise] = [then, otherwise].map(|arm| write(arm, cpu, tag));
                format!("if {} {{\n{then}}} else {{\n{otherwise}}}\n", PREDICATES[*predicate])
            }
            Rule::Access(access) => {
                let verb = format!("{:?}", access.verb).to_lowercase();
                let zero = if access.protected { "F" } else { "X0" };
                let port = access.port.map_or(String::new(), |port| format!(", p{port}"));
                let tags: Vec<_> = access.tags.iter().map(|number| format!("{tag}{number}")).collect();
                let suffix = match access.verb {
                    _ if tags.is_empty() => String::new(),
                    Verb::Use => format!(" from {} ({})", tags.join(", "), access.gain),
                    _ => format!(" as {}", tags[0]),
                };
                format!("{verb}({zero} + {}, ${}{port}){suffix};\n", access.phase, OPERANDS[access.operand])
            }
        };
    }
    text
}

/// The seeds to try: `usual` of them, or as many as `DISTANCE_CASES` says.
pub fn seeds(usual: u64) -> std::ops::Range<u64> {
    0..std::env::var("DISTANCE_CASES").map_or(usual, |count| count.parse().unwrap())
}
