//! Splits the update of its base register off a load or a store. The new base needs only the old one, so
//! an out-of-order core does not make it wait for the data.

use super::Core;
use super::op::Op;
use super::waits::Waits;
use crate::runtime::width::Fill;

impl<'a> Core<'a> {
    /// Puts each update after its access, as an op that takes no unit and no place in the width.
    pub(super) fn split_base_updates(&self, ops: &mut Vec<Op<'a>>, waits: &mut Waits) {
        let has_updates = ops.iter().any(|op| !op.line.facts.base_update.is_empty());
        if !has_updates || !self.is_out_of_order() || self.quirks.updates_base_late {
            return;
        }
        let mut places = Vec::new();
        for mut access in std::mem::take(ops) {
            let update = self.take_update(&mut access);
            places.push(ops.len());
            ops.push(access);
            ops.extend(update);
        }
        waits.spread(&places, ops.len());
    }

    fn take_update(&self, access: &mut Op<'a>) -> Option<Op<'a>> {
        let (&base, sources) = access.line.facts.base_update.split_first()?;
        if access.leads_pair || access.follows.is_some() || access.line.is_conditional() {
            return None;
        }
        let mut update = self.whole_op(access.row, access.line).ok()?;
        update.writes.retain(|write| write.operand == base as usize);
        update.reads.retain(|read| sources.contains(&(read.operand as u32)));
        update.latency = update.writes.first()?.latency;
        update.fill = Fill::default();
        update.is_base_update = true;
        access.writes.retain(|write| write.operand != base as usize);
        Some(update)
    }
}
