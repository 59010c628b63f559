//! Whether an instruction has the same resolved timing under two interfaces.
//!
//! Both were compiled from one text of CPUs and with one table of names, so units, resources and tags compare
//! directly. Operands go through the map. An operand that only one side has counts for the instruction's latency
//! alone, and a read that says only what the default says counts for nothing.

use super::Version;
use super::alignment::Alignment;
use super::operands::OperandMap;
use crate::model::{
    Access, Behavior, Body, Check, Claim, Condition, CpuId, Fus, FusItem, Fused, Idiom, InstructionId,
    Machine, Phase, Protection, RegisterId, Registers, Target, Test, Verb,
};

#[derive(Clone, Copy)]
pub struct Timings<'a> {
    pub versions: [Version<'a>; 2],
    pub cpu: CpuId,
    pub map: &'a OperandMap,
    pub alignment: &'a Alignment,
}

/// Whether the lists are the same but for their order.
fn pair_off<A: Copy, B: Copy>(
    mut old: impl Iterator<Item = A>,
    mut new: impl Iterator<Item = B>,
    is_same: impl Fn(A, B) -> bool,
) -> bool {
    // Nearly always they are in one order.
    let (first, other) = loop {
        match (old.next(), new.next()) {
            (Some(first), Some(other)) if is_same(first, other) => {}
            (Some(first), Some(other)) => break (first, other),
            (first, other) => return first.is_none() && other.is_none(),
        }
    };
    let mut unpaired: Vec<B> = new.chain([other]).collect();
    for item in old.chain([first]) {
        let Some(at) = unpaired.iter().position(|&other| is_same(item, other)) else { return false };
        unpaired.remove(at);
    }
    unpaired.is_empty()
}

/// Whether it reads as an operand without a rule is read.
fn is_default_read(machine: &Machine, access: &Access) -> bool {
    access.verb == Verb::Use
        && access.phase == Phase::Fixed(machine.first_execute)
        && access.protection == Protection::Protected
        && access.bypass.is_none()
        && !machine.itineraries
}

impl Timings<'_> {
    pub fn have_same_behaviors(self, ids: [InstructionId; 2]) -> bool {
        let [old, new] = [0, 1].map(|at| {
            let model = self.versions[at].model;
            model.cpus[self.cpu].behaviors_of(model.class_of(ids[at]))
        });
        pair_off(old, new, |old: &Behavior, new: &Behavior| {
            old.unit == new.unit && self.bodies(&old.body, &new.body)
        })
    }

    /// The idioms, fusions and stated distances, which instructions of one class need not share.
    pub fn have_same_statements(self, ids: [InstructionId; 2]) -> bool {
        let models = self.versions.map(|version| version.model);
        let [old, new] = [0, 1].map(|at| {
            let idioms = models[at].cpus[self.cpu].machine.out_of_order.idioms.iter();
            idioms.filter(move |idiom| idiom.instruction == ids[at])
        });
        let same_idiom = |old: &Idiom, new: &Idiom| {
            old.kind == new.kind
                && self.conditions(&old.condition, &new.condition)
                && pair_off(old.sources.iter(), new.sources.iter(), |&old, &new| self.operands(old, new))
        };
        let [was, is] = [0, 1].map(|at| {
            let own = models[at].pair_group(ids[at]);
            let mut stated = Vec::new();
            for (&(hazard, earlier, later), distance) in &models[at].cpus[self.cpu].machine.pair_distances {
                if Some(earlier) == own || Some(later) == own {
                    stated.push((hazard, Some(earlier) == own, Some(later) == own, distance.cycles));
                }
            }
            stated.sort_unstable();
            stated.dedup();
            stated
        });
        let fusions = models.map(|model| &model.cpus[self.cpu].machine.fusions);
        let same_fusions = fusions[0].iter().zip(fusions[1]).all(|(old, new)| {
            (0..2).all(|side| self.fused(old.member(side, ids[0]), new.member(side, ids[1])))
        });
        was == is && same_fusions && pair_off(old, new, same_idiom)
    }

    fn fused(self, old: Option<&Fused>, new: Option<&Fused>) -> bool {
        let (Some(old), Some(new)) = (old, new) else { return old.is_none() && new.is_none() };
        self.conditions(&old.condition, &new.condition)
            && old.tied.iter().zip(&new.tied).all(|(&old, &new)| self.operands(old, new))
    }

    fn bodies(self, old: &Body, new: &Body) -> bool {
        let machine = &self.versions[0].model.cpus[self.cpu].machine;
        let counts = |access: &Access, counterpart: &dyn Fn(u32) -> Option<u32>| match access.target {
            Target::Operand(operand) => counterpart(operand).is_some() && !is_default_read(machine, access),
            Target::Surplus(_) => false,
        };
        let last_write = |body: &Body| {
            body.accesses.iter().filter(|it| it.verb.gives_value()).map(|it| it.phase.fixed()).max()
        };
        let same_choice = |old: &Vec<crate::model::Arm>, new: &Vec<crate::model::Arm>| {
            let mut arms = old.iter().zip(new);
            old.len() == new.len()
                && arms.all(|(old, new)| {
                    self.conditions(&old.condition, &new.condition) && self.bodies(&old.body, &new.body)
                })
        };
        let old_accesses =
            old.accesses.iter().filter(|it| counts(it, &|operand| self.map.successor(operand)));
        let new_accesses =
            new.accesses.iter().filter(|it| counts(it, &|operand| self.map.predecessor(operand)));
        let old_ports = old.constraints.iter().filter(|it| self.map.successor(it.operand).is_some());
        let new_ports = new.constraints.iter().filter(|it| self.map.predecessor(it.operand).is_some());
        last_write(old) == last_write(new)
            && pair_off(old_accesses, new_accesses, |old, new| self.accesses(old, new))
            && pair_off(old.claims.iter(), new.claims.iter(), |old, new| self.claims(old, new))
            && pair_off(old.fus.iter(), new.fus.iter(), |old, new| self.fus(old, new))
            && pair_off(old.choices.iter(), new.choices.iter(), same_choice)
            && pair_off(old_ports, new_ports, |old, new| {
                self.operands(old.operand, new.operand)
                    && old.satisfiable == new.satisfiable
                    && self.registers(old.registers, new.registers)
            })
    }

    fn operands(self, old: u32, new: u32) -> bool {
        self.map.successor(old) == Some(new)
    }

    fn registers(self, old: Registers, new: Registers) -> bool {
        let [was, is] = [(0, old), (1, new)].map(|(at, registers)| {
            let model = self.versions[at].model;
            match registers {
                Registers::Class(class) => model.register_classes[class].name.name,
                Registers::One(register) => model.registers[register].name,
            }
        });
        was == is || self.alignment.type_now(was) == is
    }

    fn accesses(self, old: &Access, new: &Access) -> bool {
        let Access { verb, target, phase, protection, tag, bypass, span: _ } = old;
        let same_bypass = match (bypass, &new.bypass) {
            (Some(old), Some(new)) => {
                old.cycles == new.cycles
                    && pair_off(old.tags.iter(), new.tags.iter(), |a, b| a.name == b.name)
            }
            (old, new) => old.is_none() && new.is_none(),
        };
        matches!((*target, new.target), (Target::Operand(old), Target::Operand(new)) if self.operands(old, new))
            && (*verb, *protection, *tag) == (new.verb, new.protection, new.tag)
            && self.phases(phase, &new.phase)
            && same_bypass
    }

    fn phases(self, old: &Phase, new: &Phase) -> bool {
        match (old, new) {
            (Phase::Operand(old), Phase::Operand(new)) => self.operands(*old, *new),
            (Phase::Binary(was, old), Phase::Binary(is, new)) => {
                was == is && self.phases(&old.0, &new.0) && self.phases(&old.1, &new.1)
            }
            _ => old == new,
        }
    }

    fn claims(self, old: &Claim, new: &Claim) -> bool {
        let Claim { kind, phase, cycles, protection, members, take, operand, sharing, span: _ } = old;
        (kind, cycles, protection, members, take, sharing)
            == (&new.kind, &new.cycles, &new.protection, &new.members, &new.take, &new.sharing)
            && self.phases(phase, &new.phase)
            && operand.and_then(|operand| self.map.successor(operand)) == new.operand
    }

    fn fus(self, old: &Fus, new: &Fus) -> bool {
        let Fus { items, micro_ops, flags, span: _ } = old;
        let same_item = |(old, new): (&FusItem, &FusItem)| {
            (old.name, old.cycles) == (new.name, new.cycles) && self.phases(&old.start, &new.start)
        };
        (*micro_ops, *flags, items.len()) == (new.micro_ops, new.flags, new.items.len())
            && items.iter().zip(&new.items).all(same_item)
    }

    fn conditions(self, old: &Option<Condition>, new: &Option<Condition>) -> bool {
        match (old, new) {
            (Some(old), Some(new)) => self.tests(&old.test, &new.test),
            _ => old.is_none() && new.is_none(),
        }
    }

    fn tests(self, old: &Test, new: &Test) -> bool {
        match (old, new) {
            (Test::All(old), Test::All(new)) | (Test::Any(old), Test::Any(new)) => {
                pair_off(old.iter(), new.iter(), |old, new| self.tests(old, new))
            }
            (Test::Not(old), Test::Not(new)) => self.tests(old, new),
            (Test::Check(old), Test::Check(new)) => self.checks(old, new),
            _ => false,
        }
    }

    fn checks(self, old: &Check<u32>, new: &Check<u32>) -> bool {
        let same_register =
            |old: RegisterId, new: RegisterId| self.registers(Registers::One(old), Registers::One(new));
        let same_question = match (old, new) {
            (
                Check::Register { register: old, function: was, .. },
                Check::Register { register: new, function: is, .. },
            ) => was == is && same_register(*old, *new),
            (
                Check::Immediate { value: old, function: was, .. },
                Check::Immediate { value: new, function: is, .. },
            ) => (old, was) == (new, is),
            (Check::MappedRegister(_, old), Check::MappedRegister(_, new)) => old == new,
            (Check::OperandCount(old), Check::OperandCount(new)) => {
                i64::from(*old) - self.map.successors.len() as i64
                    == i64::from(*new) - i64::from(self.map.new_count)
            }
            (Check::Opaque(..), _) => old == new,
            _ => std::mem::discriminant(old) == std::mem::discriminant(new),
        };
        same_question && old.operands().zip(new.operands()).all(|(&old, &new)| self.operands(old, new))
    }
}
