//! Random machines, small enough for brute force and crowded enough for conflicts.

use super::machine::*;
use crate::common::Random;

pub fn machine(random: &mut Random) -> Machine {
    let machine = Machine { execute: random.below(2) as u32, ..Machine::default() };
    let window = random.pick(&[2, 2, 3, 4, 4]);
    // A machine that uses few features contends for them more.
    let favored = random.some(PARAMETERS, 1, 5);
    let (weak_odds, flag_odds) = (random.pick(&[2, 6, 50, 50]), random.pick(&[3, 10, 50]));
    let mut generator = Generator { random, machine, window, favored, weak_odds, flag_odds };
    generator.attributes();
    generator.slots();
    generator.kinds();
    let choices = generator.resources();
    generator.units(&choices);
    generator.subunits();
    generator.opcodes();
    generator.machine
}

pub fn instruction(random: &mut Random, machine: &Machine) -> Instruction {
    let index = random.below(machine.opcodes.len());
    let opcode = &machine.opcodes[index];
    let mut rules = opcode.subunits.iter().flat_map(|&subunit| &machine.subunits[subunit].rules);
    // The rules of legality take every `if` as resolved.
    let known = rules.any(|rule| matches!(rule, Rule::If { .. }));
    let (_, low, high) = CLASSES[opcode.class];
    let register = match known || !random.one_in(5) {
        true => Operand::Register(random.between(low, high)),
        false => Operand::Virtual,
    };
    let immediate = match known || !random.one_in(6) {
        true => Operand::Immediate(random.pick(&[0, 0, 1, 1, 2, 0x11, 0x11, 0x12, 0x21, 0x111, -1])),
        false => random.pick(&[Operand::Address, Operand::Label]),
    };
    Instruction { opcode: index, register, immediate: opcode.has_immediate.then_some(immediate), unit: None }
}

struct Generator<'a> {
    random: &'a mut Random,
    machine: Machine,
    /// How many members of a pool each unit is given.
    window: usize,
    favored: Vec<Parameter>,
    weak_odds: usize,
    flag_odds: usize,
}

impl Generator<'_> {
    fn add(&mut self, name: String, phase: Option<u32>, has_bits: bool) -> Id {
        self.machine.resources.push(Resource { name, phase, has_bits });
        self.machine.resources.len() - 1
    }

    fn phase(&mut self) -> u32 {
        self.random.pick(&[0, 0, 1, 1, 1, 1, 2, 3])
    }

    fn rare_phase(&mut self) -> Option<u32> {
        self.random.one_in(4).then(|| self.phase())
    }

    fn guard(&mut self) -> Guard {
        use Guard::*;
        self.random.pick(&[
            Always,
            Address,
            Between(0, 0),
            Between(-1, 2),
            Between(1, 0x11),
            Between(0, 0xFF),
        ])
    }

    fn attributes(&mut self) {
        for _ in 0..self.random.between(1, 3) {
            let size = (self.guard(), self.random.pick(&[0, 1, 1, 2, 2, 3, 4]).min(self.window));
            self.machine.sizes.push(size);
        }
        for length in (1..=self.window).chain([1, 2]) {
            let masks = (0..length).map(|_| self.random.pick(&[0xF, 0xF0, 0xF00, 0xFF, 0x3])).collect();
            let guard = self.guard();
            self.machine.masks.push((guard, masks));
        }
    }

    fn some_slots(&mut self, most: usize) -> Vec<Id> {
        let count = if self.random.one_in(3) { 0 } else { self.random.between(1, most) };
        let slot = |_| {
            let phase = self.rare_phase();
            self.add(format!("slot{}", self.machine.resources.len()), phase, false)
        };
        (0..count).map(slot).collect()
    }

    fn slots(&mut self) {
        self.machine.cpu_slots = self.some_slots(4);
        self.machine.clusters = (0..self.random.pick(&[0, 0, 1, 2])).map(|_| self.some_slots(3)).collect();
    }

    fn kinds(&mut self) {
        use Buffer::*;
        let explicit = self.random.between(1, 3);
        for index in 0..explicit + self.random.below(3) {
            let explicit = index < explicit;
            let buffer = match explicit {
                true => self.random.pick(&[Unstated, Unstated, Unreserved, Unreserved, Size(0)]),
                false => self.random.pick(&[Size(0), Size(0), Size(0), Size(1), Size(8), Unstated]),
            };
            self.machine.kinds.push(Kind { explicit, buffer, subunits: vec![] });
        }
        let kinds = self.machine.kinds.len();
        for _ in 0..self.random.below(kinds.min(3)) {
            let buffer = self.random.pick(&[Size(0), Size(0), Size(4), Unstated]);
            self.machine.kind_groups.push(KindGroup { buffer, kinds: self.random.some(0..kinds, 2, 3) });
        }
    }

    fn declare(&mut self, phase: Option<u32>, text: String) {
        let at = phase.map_or(String::new(), |phase| format!("(P{phase})"));
        self.machine.declarations.push(format!("resource{at} {text};"));
    }

    fn single(&mut self, name: &str, phase: Option<u32>, has_bits: bool) -> Argument {
        self.declare(phase, format!("{name}{}", if has_bits { ":4" } else { "" }));
        Argument { text: name.into(), binding: Binding::Single(self.add(name.into(), phase, has_bits)) }
    }

    /// Every subrange of the window's size, and one member on its own.
    fn pool(&mut self, name: &str, phase: Option<u32>, has_bits: bool) -> (Vec<Argument>, Argument) {
        let size = self.window + self.random.pick(&[0, 0, 1, 2, self.window]);
        self.declare(phase, format!("{name}{}[{size}]", if has_bits { ":4" } else { "" }));
        let base = self.machine.resources.len();
        for index in 0..size {
            self.add(format!("{name}[{index}]"), phase, has_bits);
        }
        let range = |first, last| Argument {
            text: match last - first + 1 {
                1 => format!("{name}[{first}]"),
                length if length == size => name.into(),
                _ => format!("{name}[{first}..{last}]"),
            },
            binding: Binding::Pool { base, first, last },
        };
        let member = self.random.below(size);
        let windows = (0..=size - self.window).map(|first| range(first, first + self.window - 1));
        (windows.collect(), range(member, member))
    }

    /// Declares the CPU's resources, and returns what may be passed for each parameter but `Own`.
    fn resources(&mut self) -> [Vec<Argument>; 8] {
        let base = self.machine.resources.len();
        let plain = self.random.between(2, 5);
        let mut singles: Vec<_> =
            (0..plain).map(|index| self.single(&format!("x{index}"), None, false)).collect();
        let mut groups = vec![];
        for index in 0..4 {
            let members = self.random.some(0..plain, 2, 3);
            let named = self.random.one_in(2);
            let separator = self.random.pick(&["|", "|", "&", if named { "," } else { "|" }]);
            let names: Vec<_> = members.iter().map(|member| format!("x{member}")).collect();
            let mut text = names.join(separator);
            let ids: Vec<_> = members.iter().map(|member| base + member).collect();
            if named {
                self.declare(None, format!("g{index} {{ {text} }}"));
                text = format!("g{index}");
                singles.push(Argument {
                    text: format!("{text}.{}", names[0]),
                    binding: Binding::Single(ids[0]),
                });
            }
            let binding = if separator == "&" { Binding::AllOf(ids) } else { Binding::AnyOf(ids) };
            groups.push(Argument { text, binding });
        }
        let phase = self.phase();
        singles.push(self.single("timed", Some(phase), false));
        singles.push(Argument { text: "__".into(), binding: Binding::Nothing });

        let phase = self.rare_phase();
        let (pools, member) = self.pool("pool", phase, false);
        singles.extend([member.clone(), member]);

        let phase = self.phase();
        let (bit_pools, member) = self.pool("field", Some(phase), true);
        let rare_phase = self.rare_phase();
        let mut bits = vec![member, self.single("latch", rare_phase, true)];
        self.declare(Some(phase), "buses:4 { left | right }".into());
        let buses = ["left", "right"].map(|name| self.add(name.into(), Some(phase), true));
        bits.push(Argument { text: "buses.left".into(), binding: Binding::Single(buses[0]) });
        let bit_groups = vec![Argument { text: "buses".into(), binding: Binding::AnyOf(buses.into()) }];

        let ported = [&singles[..2], &groups[..1], &bits, &bit_groups].concat();
        [singles, ported, groups.clone(), groups, pools, bits, bit_groups, bit_pools]
    }

    fn units(&mut self, choices: &[Vec<Argument>]) {
        let (kinds, clusters) = (self.machine.kinds.len(), self.machine.clusters.len());
        let all_in_clusters = clusters > 0 && !self.random.one_in(3);
        let mut last_arguments: Vec<Argument> = vec![];
        // Every kind and every cluster gets a unit.
        for index in 0..kinds.max(clusters) + self.random.below(4) {
            let kind = if index < kinds { index } else { self.random.below(kinds) };
            let place = match index < clusters {
                true => index,
                false => self.random.below(clusters + usize::from(!all_in_clusters)),
            };
            let cluster = (place < clusters).then_some(place);
            let own_slots = cluster.map_or(&[][..], |cluster| &self.machine.clusters[cluster]);
            let pinned = self.random.some([own_slots, &self.machine.cpu_slots].concat(), 1, 2);
            let pin = (!pinned.is_empty() && self.random.one_in(3))
                .then(|| if self.random.one_in(3) { Pin::Both(pinned) } else { Pin::Either(pinned) });
            let id = self.add(format!("u{index}"), None, false);
            let mut arguments = vec![];
            if self.machine.kinds[kind].explicit {
                // Units that are alike are what a search may wrongly take to be interchangeable.
                if last_arguments.is_empty() || self.random.one_in(2) {
                    last_arguments = choices.iter().map(|choice| self.random.pick(choice)).collect();
                }
                let own = self.add(format!("u{index}.own"), None, false);
                arguments.clone_from(&last_arguments);
                arguments.push(Argument { text: String::new(), binding: Binding::Single(own) });
            }
            let class = self.random.pick(&[0, 0, 0, 1, 2, 3]);
            self.machine.units.push(Unit { id, kind, cluster, pin, class, arguments });
        }
    }

    fn claim(&mut self) -> Rule {
        use Parameter::*;
        let (parameter, phase) = (self.random.pick(&self.favored), self.phase());
        if parameter == Ported && !self.random.one_in(4) {
            return Rule::Port { phase };
        }
        let divisor = if self.window == 4 { self.random.pick(&[2, 2, 4]) } else { self.window };
        let (one, several) = (Count::Literal(1), Count::Literal(divisor));
        let count = match parameter {
            Ported | Own => Count::Bare,
            Single | Bits | BitsGroup => self.random.pick(&[Count::Bare, Count::Bare, one]),
            Group | OtherGroup => self.random.pick(&[Count::Bare, Count::Bare, Count::Bare, Count::Every]),
            Pool | BitsPool => self.random.pick(&[
                one,
                one,
                one,
                several,
                several,
                Count::Attribute,
                Count::Attribute,
                Count::Every,
            ]),
        };
        let has_bits = matches!(parameter, Bits | BitsGroup | BitsPool);
        let masked = has_bits
            && count != Count::Every
            && (![Count::Bare, one].contains(&count) || self.random.one_in(2));
        let operand = match masked || count == Count::Attribute {
            true => Some(Field::Immediate),
            false => (self.random.one_in(4) != has_bits)
                .then(|| self.random.pick(&[Field::Register, Field::Immediate])),
        };
        let cycles = if operand.is_some() { 1 } else { self.random.pick(&[1, 1, 1, 2, 2, 4]) };
        let weak = self.random.one_in(self.weak_odds);
        Rule::Claim(Claim { parameter, phase, cycles, operand, count, masked, weak })
    }

    fn fus(&mut self, item_count: usize) -> Rule {
        let (kinds, groups) = (self.machine.kinds.len(), self.machine.kind_groups.len());
        let item = |_| {
            // Later kinds are the implicit ones.
            let index = self.random.below(kinds + groups).max(self.random.below(kinds));
            let target = if index < kinds { Target::Kind(index) } else { Target::Group(index - kinds) };
            Busy { target, start: self.rare_phase(), cycles: self.random.pick(&[1, 1, 1, 2, 3]) }
        };
        let items = (0..item_count).map(item).collect();
        let issue = Issue {
            micro_ops: self.random.pick(&[0, 0, 0, 1, 1, 1, 1, 1, 2, 2, 3, 7]),
            begins: self.random.one_in(self.flag_odds),
            ends: self.random.one_in(self.flag_odds),
        };
        Rule::Fus { items, issue }
    }

    fn rule(&mut self, has_parameters: bool) -> Rule {
        match has_parameters {
            true if self.random.one_in(5) => self.fus(0),
            true => self.claim(),
            false => {
                let item_count = self.random.pick(&[1, 1, 2]);
                self.fus(item_count)
            }
        }
    }

    fn subunits(&mut self) {
        for index in 0..self.random.between(4, 8) {
            let has_parameters = !self.random.one_in(4);
            let count = if has_parameters {
                self.random.pick(&[0, 1, 1, 2, 2, 3])
            } else {
                self.random.pick(&[1, 1, 2])
            };
            let mut rules: Vec<_> = (0..count).map(|_| self.rule(has_parameters)).collect();
            if self.random.one_in(5) {
                let test = self.random.pick(&[Test::ImmediateIsZero, Test::RegisterIsR1]);
                let then = rules.pop().into_iter().collect();
                let otherwise = (0..self.random.below(2)).map(|_| self.rule(has_parameters)).collect();
                // When `fus` items merge, the tables take the start of one outside an `if` even if it is
                // written later. Where items are named the `if` goes last, so that "first" has one meaning.
                let position = self.random.below(rules.len() + 1);
                let position = if has_parameters { position } else { rules.len() };
                rules.insert(position, Rule::If { test, then, otherwise });
            }
            self.machine.subunits.push(Subunit { has_parameters, rules });
            let hosts = self.machine.kinds.iter_mut().filter(|kind| kind.explicit);
            for kind in self.random.some(hosts, usize::from(has_parameters), 1 + usize::from(has_parameters))
            {
                kind.subunits.push(index);
            }
        }
    }

    fn opcodes(&mut self) {
        for _ in 0..8 {
            let count = if self.random.one_in(30) { 0 } else { self.random.pick(&[1, 1, 2]) };
            self.machine.opcodes.push(Opcode {
                class: self.random.pick(&[0, 0, 0, 0, 1, 3]),
                has_immediate: !self.random.one_in(6),
                subunits: self.random.some(0..self.machine.subunits.len(), count, count),
            });
        }
    }
}
