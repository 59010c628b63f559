//! Lists every way in which one instruction can run: each behavior, with each choice of slots and members.
//!
//! The numbered rules are those of bundle legality: 1 units, 2 slots, 3 width, 4 ports, 5 fixed claims,
//! 6 group requests, 7 pool requests, 8 exclusion and 9 sharing.

use super::machine::*;

/// One resource, in one cycle counted from issue.
#[derive(Clone, Copy, Debug)]
pub struct Cell {
    pub resource: Id,
    pub phase: u32,
    pub weak: bool,
    /// Whether a repeat within the instruction counts once.
    pub merges: bool,
    /// What it holds, if that can be shared.
    pub value: Option<Operand>,
}

#[derive(Clone, Debug)]
pub struct Way {
    pub unit: Option<usize>,
    pub issue: Issue,
    pub cells: Vec<Cell>,
}

/// The sets of cells of which any one meets a claim.
type Alternatives = Vec<Vec<Cell>>;

pub fn issue_width(machine: &Machine) -> u32 {
    let units = |cluster| machine.units.iter().filter(|unit| unit.cluster == cluster).count();
    let mut width = 0;
    let mut units_without_own_slots = units(None);
    for (index, slots) in machine.clusters.iter().enumerate() {
        width += slots.len();
        if slots.is_empty() {
            units_without_own_slots += units(Some(index));
        }
    }
    let mut pins = machine.units.iter().flat_map(|unit| &unit.pin);
    let pinned = pins.any(|(Pin::Either(slots) | Pin::Both(slots))| {
        slots.iter().any(|slot| machine.cpu_slots.contains(slot))
    });
    let shared = pinned || units_without_own_slots > 0 && !machine.cpu_slots.is_empty();
    (width + if shared { machine.cpu_slots.len() } else { units_without_own_slots }).max(1) as u32
}

pub fn ways(machine: &Machine, instruction: Instruction, strict: bool) -> Vec<Way> {
    let lister = Lister { machine, instruction, strict };
    let behaviors = lister.behaviors();
    if behaviors.is_empty() {
        return vec![Way { unit: None, issue: Issue { micro_ops: 1, ..Issue::default() }, cells: vec![] }];
    }
    let allowed =
        behaviors.into_iter().filter(|(unit, _)| instruction.unit.is_none() || instruction.unit == *unit);
    allowed.flat_map(|(unit, subunit)| lister.ways(unit, subunit)).collect()
}

fn run(resource: Id, start: u32, cycles: u32, merges: bool) -> Vec<Cell> {
    (start..start + cycles).map(|phase| Cell { resource, phase, weak: false, merges, value: None }).collect()
}

fn overlap(one: usize, other: usize) -> bool {
    CLASSES[one].1 <= CLASSES[other].2 && CLASSES[other].1 <= CLASSES[one].2
}

fn targets(rules: &[Rule]) -> Vec<Target> {
    let of_rule = |rule: &Rule| match rule {
        Rule::Fus { items, .. } => items.iter().map(|item| item.target).collect(),
        Rule::If { then, otherwise, .. } => [targets(then), targets(otherwise)].concat(),
        _ => vec![],
    };
    rules.iter().flat_map(of_rule).collect()
}

struct Lister<'a> {
    machine: &'a Machine,
    instruction: Instruction,
    strict: bool,
}

impl<'a> Lister<'a> {
    fn opcode(&self) -> &'a Opcode {
        &self.machine.opcodes[self.instruction.opcode]
    }

    fn kinds(&self, target: Target) -> (Vec<usize>, Buffer) {
        match target {
            Target::Kind(kind) => (vec![kind], self.machine.kinds[kind].buffer),
            Target::Group(group) => {
                let group = &self.machine.kind_groups[group];
                (group.kinds.clone(), group.buffer)
            }
        }
    }

    /// Each subunit with its unit, or with none if only `fus` ties it to the CPU.
    fn behaviors(&self) -> Vec<(Option<usize>, &'a Subunit)> {
        let mut behaviors = vec![];
        for index in &self.opcode().subunits {
            let subunit = &self.machine.subunits[*index];
            let always_ported = subunit.rules.iter().any(|rule| match rule {
                // Without an immediate this test is decided at compile time.
                Rule::If { test: Test::ImmediateIsZero, otherwise, .. } if !self.opcode().has_immediate => {
                    matches!(otherwise[..], [Rule::Port { .. }])
                }
                _ => matches!(rule, Rule::Port { .. }),
            });
            for (number, unit) in self.machine.units.iter().enumerate() {
                let disqualified = always_ported && !overlap(unit.class, self.opcode().class);
                if self.machine.kinds[unit.kind].subunits.contains(index) && !disqualified {
                    behaviors.push((Some(number), subunit));
                }
            }
            let named: Vec<_> =
                targets(&subunit.rules).into_iter().flat_map(|target| self.kinds(target).0).collect();
            if !named.is_empty() && named.iter().all(|&kind| !self.machine.kinds[kind].explicit) {
                behaviors.push((None, subunit));
            }
        }
        behaviors
    }

    fn applied(&self, rules: &'a [Rule]) -> Vec<&'a Rule> {
        let resolve = |rule: &'a Rule| match rule {
            Rule::If { test, then, otherwise } => {
                let holds = match test {
                    Test::ImmediateIsZero => self.instruction.immediate == Some(Operand::Immediate(0)),
                    Test::RegisterIsR1 => self.instruction.register == Operand::Register(1),
                };
                self.applied(if holds { then } else { otherwise })
            }
            _ => vec![rule],
        };
        rules.iter().flat_map(resolve).collect()
    }

    fn ways(&self, number: Option<usize>, subunit: &'a Subunit) -> Vec<Way> {
        let unit = number.map(|number| &self.machine.units[number]);
        let mut claims = unit.map_or(vec![], |unit| vec![self.instance(unit), self.slots(unit)]);
        let mut issue: Option<Issue> = None;
        let mut busy: Vec<(Target, u32, u32)> = vec![];
        for rule in self.applied(&subunit.rules) {
            match rule {
                Rule::Claim(claim) => claims.push(self.claim(unit.unwrap(), claim)),
                Rule::Port { phase } => claims.push(self.port(unit.unwrap(), *phase)),
                Rule::Fus { items, issue: own } => {
                    let total = issue.get_or_insert_default();
                    total.micro_ops += own.micro_ops;
                    total.begins |= own.begins;
                    total.ends |= own.ends;
                    for item in items {
                        match busy.iter_mut().find(|(target, ..)| *target == item.target) {
                            Some((_, _, cycles)) => *cycles += item.cycles,
                            None => busy.push((
                                item.target,
                                item.start.unwrap_or(self.machine.execute),
                                item.cycles,
                            )),
                        }
                    }
                }
                Rule::If { .. } => unreachable!(),
            }
        }
        for (target, start, cycles) in busy {
            let (kinds, buffer) = self.kinds(target);
            if self.strict || buffer == Buffer::Size(0) {
                let instances = self.machine.units.iter().filter(|unit| kinds.contains(&unit.kind));
                claims.push(instances.map(|unit| run(unit.id, start, cycles, true)).collect());
            }
        }
        let product = claims.iter().fold(vec![vec![]], |so_far: Alternatives, claim| {
            so_far.iter().flat_map(|cells| claim.iter().map(|more| [&cells[..], more].concat())).collect()
        });
        let issue = issue.unwrap_or(Issue { micro_ops: 1, ..Issue::default() });
        product.into_iter().map(|cells| Way { unit: number, issue, cells }).collect()
    }

    /// Rule 1.
    fn instance(&self, unit: &Unit) -> Alternatives {
        let reserved = self.machine.kinds[unit.kind].buffer != Buffer::Unreserved;
        vec![run(unit.id, 0, reserved.into(), true)]
    }

    /// Rule 2.
    fn slots(&self, unit: &Unit) -> Alternatives {
        let take = |&slot: &Id| run(slot, self.machine.resources[slot].phase.unwrap_or(0), 1, false);
        let own =
            unit.cluster.map(|cluster| &self.machine.clusters[cluster]).filter(|slots| !slots.is_empty());
        match (&unit.pin, own.unwrap_or(&self.machine.cpu_slots)) {
            (Some(Pin::Both(slots)), _) => vec![slots.iter().flat_map(take).collect()],
            (None, slots) if slots.is_empty() => vec![vec![]],
            (Some(Pin::Either(slots)), _) | (None, slots) => slots.iter().map(take).collect(),
        }
    }

    /// Rule 4.
    fn port(&self, unit: &Unit, phase: u32) -> Alternatives {
        let (_, low, high) = CLASSES[unit.class];
        let fits = match self.instruction.register {
            Operand::Register(register) => (low..=high).contains(&register),
            _ => overlap(unit.class, self.opcode().class),
        };
        let (parameter, operand) = (Parameter::Ported, Some(Field::Register));
        let claim =
            Claim { parameter, phase, cycles: 1, operand, count: Count::Bare, masked: false, weak: false };
        if fits { self.claim(unit, &claim) } else { vec![] }
    }

    /// Rules 5 to 7.
    fn claim(&self, unit: &Unit, claim: &Claim) -> Alternatives {
        if claim.operand == Some(Field::Immediate) && !self.opcode().has_immediate {
            return vec![vec![]];
        }
        let fixed = |members: Vec<Id>| vec![self.cells(claim, &members, true)];
        match (&unit.arguments[claim.parameter as usize].binding, claim.count) {
            (Binding::Nothing, _) => fixed(vec![]),
            (Binding::Single(id), _) => fixed(vec![*id]),
            (Binding::AllOf(members), _) | (Binding::AnyOf(members), Count::Every) => fixed(members.clone()),
            (Binding::AnyOf(members), _) => {
                members.iter().map(|&id| self.cells(claim, &[id], false)).collect()
            }
            (&Binding::Pool { base, first, last }, count) => {
                let size = match count {
                    Count::Bare | Count::Every => return fixed((base + first..=base + last).collect()),
                    Count::Literal(size) => size,
                    Count::Attribute => self.size(),
                };
                if size == 0 {
                    return fixed(vec![]);
                }
                let starts = (first..=last).filter(|start| start % size == 0 && start + size - 1 <= last);
                starts
                    .map(|start| self.cells(claim, &Vec::from_iter(base + start..base + start + size), false))
                    .collect()
            }
        }
    }

    fn holds(&self, guard: Guard) -> bool {
        match (guard, self.instruction.immediate) {
            (Guard::Always, _) | (Guard::Address, Some(Operand::Address)) => true,
            (Guard::Between(low, high), Some(Operand::Immediate(value))) => (low..=high).contains(&value),
            _ => false,
        }
    }

    fn size(&self) -> usize {
        let sizes = &self.machine.sizes;
        let largest = sizes.iter().max_by_key(|(_, size)| size);
        sizes.iter().find(|(guard, _)| self.holds(*guard)).or(largest).unwrap().1
    }

    fn cells(&self, claim: &Claim, members: &[Id], merges: bool) -> Vec<Cell> {
        let of_member = |(position, &id): (usize, &Id)| {
            let resource = &self.machine.resources[id];
            let value = self.value(claim, position, members.len()).filter(|_| resource.has_bits);
            let cells = run(id, resource.phase.unwrap_or(claim.phase), claim.cycles, merges);
            cells.into_iter().map(move |cell| Cell { weak: claim.weak, value, ..cell })
        };
        members.iter().enumerate().flat_map(of_member).collect()
    }

    /// Rule 9: what the claim puts in one of its `count` members.
    fn value(&self, claim: &Claim, position: usize, count: usize) -> Option<Operand> {
        let operand = match claim.operand? {
            Field::Register => self.instruction.register,
            Field::Immediate => self.instruction.immediate?,
        };
        match operand {
            Operand::Immediate(value) if claim.masked => {
                let mut tuples = self.machine.masks.iter();
                let mask =
                    tuples.find(|(guard, masks)| masks.len() == count && self.holds(*guard))?.1[position];
                Some(Operand::Immediate((value & mask) >> mask.trailing_zeros()))
            }
            Operand::Immediate(_) | Operand::Register(_) if count == 1 => Some(operand),
            _ => None,
        }
    }
}
