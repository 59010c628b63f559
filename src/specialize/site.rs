//! Where a subunit is instantiated.

use crate::model::{CpuId, Machine, Overriding, SubunitId, TemplateId, UnitId};
use crate::resolve::{Program, Purpose};
use crate::source::Span;
use crate::syntax::ast::Guard;

/// Where a subunit is instantiated. Guards are tested against it.
#[derive(Clone, Copy, Debug)]
pub struct Site {
    pub cpu: CpuId,
    /// The unit, the template being expanded, and its `subunit` statement; `None` if attached by `fus`.
    pub unit: Option<(UnitId, TemplateId, Span)>,
    /// `None` for the behaviors of instructions that have no subunit.
    pub subunit: Option<SubunitId>,
}

impl Site {
    pub fn passes(&self, program: &Program, machine: &Machine, guard: &Guard) -> bool {
        let names_unit = |name| {
            self.unit.is_some_and(|(unit, template, _)| {
                name == machine.units[unit].name.name
                    || name == program.templates[template].syntax.header.name.name
            })
        };
        guard.is_empty()
            || guard
                .iter()
                .any(|tested| program.cpus[self.cpu].answers_to(tested.name) || names_unit(tested.name))
    }

    pub fn overriding(&self, program: &Program) -> Option<Overriding> {
        let subunit = self.subunit?;
        let Purpose::Override { cpu, replaced } = program.purposes[subunit] else { return None };
        let name = program.subunits[subunit].header.name.name;
        Some(match replaced {
            _ if cpu.is_some_and(|cpu| program.timed[cpu].contains_key(&name)) => Overriding::WithClass,
            Some(_) => Overriding::OfSubunit,
            None => Overriding::Instructions,
        })
    }

    /// "on cpu `C`, in unit `u` (`T`), in subunit `s`".
    pub fn trail(&self, program: &Program, machine: &Machine) -> String {
        let mut trail = machine.trail(program);
        if let Some((unit, template, _)) = self.unit {
            let template = program.text(program.templates[template].syntax.header.name);
            trail += &format!(", in unit `{}` (`{template}`)", machine.unit_name(&program.names, unit));
        }
        if let Some(subunit) = self.subunit.filter(|&id| matches!(program.purposes[id], Purpose::Named)) {
            trail += &format!(", in subunit `{}`", program.subunit_name(subunit));
        }
        trail
    }
}
