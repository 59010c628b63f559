//! Which subunits an `override` displaces, for each class of instructions on one CPU.

use super::context::Context;
use super::instances::Instance;
use super::ties::Ties;
use crate::diagnostic::{Code, Diagnostic};
use crate::id::{Map, OrderedMap};
use crate::model::{Model, SchedClassId, SubunitId};
use crate::resolve::{Program, Purpose};

#[derive(Debug, Default)]
pub struct Overrides {
    /// By class, the last override that names no subunit. Empty if the CPU has none.
    whole: Vec<Option<SubunitId>>,
    /// By class and subunit, the last override of that subunit.
    partial: Map<(SchedClassId, SubunitId), SubunitId>,
}

impl Overrides {
    pub(super) fn new(cx: &mut Context, model: &Model, ties: &Ties, instances: &[Instance]) -> Self {
        let program = cx.program;
        let is_top_level =
            |id: SubunitId| matches!(program.purposes[id], Purpose::Override { cpu: None, .. });
        // By the two overrides, a class that both take.
        let mut conflicts = OrderedMap::default();
        let mut found = Overrides::default();
        for subunit in instances.iter().filter_map(|instance| instance.site.subunit) {
            let Purpose::Override { replaced, .. } = program.purposes[subunit] else { continue };
            found.whole.resize(ties.classes.len(), None);
            for &(class, _) in &ties.clients[subunit] {
                let last = match replaced {
                    None => found.whole[class.0 as usize].get_or_insert(subunit),
                    Some(target) if ties.classes[class].subunits.contains(&target) => {
                        found.partial.entry((class, target)).or_insert(subunit)
                    }
                    Some(_) => continue,
                };
                if *last != subunit && is_top_level(subunit) && is_top_level(*last) {
                    conflicts.entry([subunit.min(*last), subunit.max(*last)]).or_insert(class);
                }
                *last = subunit.max(*last);
            }
        }
        for (&(class, _), _) in found.partial.iter().filter(|(_, own)| !is_top_level(**own)) {
            found.whole[class.0 as usize].take_if(|whole| is_top_level(*whole));
        }
        for (pair, class) in conflicts {
            let [earlier, later] = pair.map(|id| program.subunits[id].header.name.span);
            let name = model.instruction_name(model.classes[class].members[0]);
            let error =
                Diagnostic::new(Code::OverrideOrder, later, format!("two top-level overrides time `{name}`"));
            let advice =
                "only their order would decide; take it out of one with `except`, or move one into the `cpu`";
            cx.out.push(error.label(earlier, "the other").note(advice));
        }
        found
    }

    /// Whether an override decides all of a class's timing, even if that is none.
    pub(super) fn takes(&self, class: SchedClassId) -> bool {
        self.whole.get(class.0 as usize).is_some_and(Option::is_some)
    }

    /// The subunit that runs in the place of one that the class is tied to. That is the subunit itself
    /// unless it is overridden, or is an override of a subunit that the class does not have.
    pub fn in_place_of(
        &self,
        program: &Program,
        subunit: SubunitId,
        class: SchedClassId,
    ) -> Option<SubunitId> {
        let Some(&whole) = self.whole.get(class.0 as usize) else { return Some(subunit) };
        whole.or_else(|| match program.purposes[subunit] {
            Purpose::Override { replaced: Some(target), .. } => self.partial.get(&(class, target)).copied(),
            _ => Some(self.partial.get(&(class, subunit)).copied().unwrap_or(subunit)),
        })
    }
}
