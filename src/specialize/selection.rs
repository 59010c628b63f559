//! Which CPUs are to get behaviors, and which subunits that can take.

use crate::id::IdVec;
use crate::model::{CpuId, Model, SubunitId};
use crate::resolve::{Program, Purpose};
use crate::source::{Ident, Name};

pub(super) struct Selection {
    pub cpus: IdVec<CpuId, bool>,
    pub subunits: IdVec<SubunitId, bool>,
}

impl Selection {
    /// `only` holds names of CPUs or processors, in any letter case. If it is empty, everything is selected.
    pub fn new(
        program: &Program,
        model: &Model,
        only: &[String],
        attached: &IdVec<CpuId, Vec<SubunitId>>,
    ) -> Self {
        let is_named = |name: Name| only.iter().any(|it| it.eq_ignore_ascii_case(&model.names[name]));
        let aliases = model.target.aliases.iter().filter(|(alias, _)| is_named(**alias));
        let aliased: Vec<Name> = aliases.map(|(_, &processor)| processor).collect();
        let is_wanted = |name: &Ident| is_named(name.name) || aliased.contains(&name.name);
        let cpus = program.cpus.map(|cpu| {
            let is_second_form = crate::syntax::is_second_form(model.text(cpu.name));
            only.is_empty() || is_second_form || is_wanted(&cpu.name) || cpu.processors.iter().any(is_wanted)
        });
        let mut subunits = program.subunits.map(|_| only.is_empty());
        let listed = program.templates.iter().flat_map(|template| &template.syntax.subunits);
        let mut pending: Vec<SubunitId> =
            listed.filter_map(|call| program.subunits.find(call.name.name)).collect();
        let follows_another =
            |id: &SubunitId| matches!(program.purposes[*id], Purpose::Override { replaced: Some(_), .. });
        pending.extend(program.subunits.ids().filter(follows_another));
        for cpu in cpus.ids().filter(|&cpu| cpus[cpu]) {
            pending.extend(&attached[cpu]);
        }
        while let Some(subunit) = pending.pop() {
            if !std::mem::replace(&mut subunits[subunit], true) {
                pending.extend(&program.subunit_bases.0[subunit]);
            }
        }
        Selection { cpus, subunits }
    }
}
