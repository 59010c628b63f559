//! Which subunits an `override` displaces, for each class of instructions on one CPU.

use super::instances::Instance;
use super::ties::Ties;
use crate::id::Map;
use crate::model::{SchedClassId, SubunitId};
use crate::resolve::{Program, Purpose};

#[derive(Debug, Default)]
pub struct Overrides {
    /// By class, the last override that names no subunit. Empty if the CPU has none.
    whole: Vec<Option<SubunitId>>,
    /// By class and subunit, the last override of that subunit.
    partial: Map<(SchedClassId, SubunitId), SubunitId>,
}

impl Overrides {
    pub(super) fn new(program: &Program, ties: &Ties, instances: &[Instance]) -> Self {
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
                *last = subunit.max(*last);
            }
        }
        found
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
