//! Finds the pairs of a region that issue as one.

use super::Core;
use super::op::Op;
use crate::code::regions::Region;
use crate::runtime::Effects;

impl<'a> Core<'a> {
    pub(super) fn fuse(&self, region: &Region<'a>, ops: &mut [Op<'a>]) {
        let fusions = &self.machine.fusions;
        if fusions.is_empty()
            || self.quirks.lacks_fusion
            || !self.is_out_of_order() && region.runs_as_written(self.cpu)
        {
            return;
        }
        let allowed: Vec<bool> = fusions
            .iter()
            .map(|it| it.feature.is_none_or(|it| !self.target.lacks_feature(it.name)))
            .collect();
        for at in 1..ops.len() {
            let (first, second) = (&ops[at - 1], &ops[at]);
            // In order, the first of a pair claims nothing, which a load could not do.
            let can_lead =
                first.follows.is_none() && (self.is_out_of_order() || !first.line.has(Effects::LOAD));
            if can_lead
                && self.cpu.fuses_by(first.line.instruction(), second.line.instruction(), &|it| allowed[it])
                    == Some(true)
            {
                ops[at].follows = Some(ops[at - 1].line);
                ops[at - 1].leads_pair = true;
                ops[at - 1].fill.micro_ops += std::mem::take(&mut ops[at].fill.micro_ops).saturating_sub(1);
                ops[at - 1].fill.flags |= std::mem::take(&mut ops[at].fill.flags);
            }
        }
    }
}
