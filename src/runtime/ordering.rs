//! Distances that keep two instructions in order, where no value passes between them.

use super::cpu::Cpu;
use super::ends::{Pick, Side};
use super::host::Word;
use super::instruction::Value;
use super::outcome::Bounds;
use super::resolution::Resolved;
use super::rows::{AccessRow, BodyRow, KindRow, PairRow, optional};
use super::terms::{Terms, bypass};

impl Cpu<'_> {
    fn stated(self, hazard: usize, earlier: &Resolved, later: &Resolved) -> Option<i64> {
        let group = |resolved: &Resolved| self.tables.pair_groups.get(resolved.instruction.opcode.index());
        let wanted = (hazard, group(earlier)?, group(later)?);
        let row = |word: &Word| self.tables.pairs.row(*word as usize);
        let all = self.tables.pairs.words(self.row().pairs);
        let key = |word: &Word| (row(word).hazard, row(word).earlier, row(word).later);
        Some(row(&all[all.binary_search_by_key(&wanted, key).ok()?]).cycles as i64)
    }
}

impl<'t, 'a> Resolved<'t, 'a> {
    pub(crate) fn output_bounds(&self, written: usize, second: &Self, second_written: usize) -> Bounds {
        let mut bounds = Bounds::new();
        let stated = self.cpu.stated(PairRow::WRITE_AFTER_WRITE, self, second);
        let picks = (Pick::last(written, AccessRow::WRITES), Pick::first(second_written, AccessRow::WRITES));
        self.each_pair(second, picks, &mut bounds, &mut |bounds, early, late| {
            match early.access.protection.max(late.access.protection) {
                protection if stated.is_some() => bounds.add(stated.unwrap_or(0), protection),
                0 if self.cpu.reorder_buffer() <= 1 => bounds.add(1, 0),
                0 if second.may_keep_old_value(late.case, second_written) => {
                    // Its registers could show that it reads the old value anyway.
                    bounds.varies = true;
                    bounds.require(self.latency().map(drop));
                    bounds.add(self.latency().unwrap_or(0).into(), 0);
                }
                0 => {
                    bounds.asks = true;
                    bounds.add(self.uses_unbuffered_unit(early.case).into(), 0);
                }
                protection => bounds.add(i64::from(early.phase) - i64::from(late.phase) + 1, protection),
            }
        });
        bounds
    }

    pub(crate) fn anti_bounds(&self, read: usize, writer: &Self, written: usize) -> Bounds {
        let mut bounds = Bounds::new();
        let stated = self.cpu.stated(PairRow::WRITE_AFTER_READ, self, writer);
        let picks = (Pick::last(read, AccessRow::READS), Pick::first(written, AccessRow::WRITES));
        self.each_pair(writer, picks, &mut bounds, &mut |bounds, read, write| {
            let protection = read.access.protection.max(write.access.protection);
            if protection == 0 || stated.is_some() {
                return bounds.add(stated.unwrap_or(0), protection);
            }
            // Forwarding shows the new value early, so the write must wait that much longer.
            let bypass = bypass(&write, &read);
            write.each_forward(&read, &mut |forward| {
                let terms = Terms { write: write.phase.into(), read: read.phase.into(), forward, bypass };
                bounds.add(terms.reversed(), protection);
            });
        });
        bounds
    }

    /// Visits each pair of accesses that could be picked.
    fn each_pair(
        &self,
        other: &Self,
        picks: (Pick, Pick),
        bounds: &mut Bounds,
        visit: &mut dyn FnMut(&mut Bounds, Side<'t, 'a>, Side<'t, 'a>),
    ) {
        let known = self.each_side(picks.0, &mut |ours| {
            let known = other.each_side(picks.1, &mut |theirs| visit(bounds, ours, theirs));
            bounds.require(known);
        });
        bounds.require(known);
    }

    /// Whether the instruction is predicated and does not read the register that it may write.
    pub(crate) fn may_keep_old_value(&self, body: BodyRow, written: usize) -> bool {
        let operands = self.instruction.operands;
        let mut predicated = operands.is_predicated();
        let mut updates = false;
        self.each_access(body, &mut |access, certain| {
            predicated |= access.flags & AccessRow::PREDICATE != 0;
            updates |= certain && Pick::last(written, AccessRow::READS).matches(access);
        });
        let register = operands.value(written);
        let is_known = matches!(register, Value::Register(_) | Value::Virtual(_));
        let reads_it = |index| {
            index != written
                && is_known
                && operands.value(index) == register
                && self.can(index, AccessRow::READS)
        };
        predicated
            && !updates
            && !(0..self.cpu.family().operand_names(self.instruction.opcode).len()).any(reads_it)
    }

    /// As in LLVM's tables, a `fus` also uses each `Super` of its unit, and each group around it.
    pub(crate) fn uses_unbuffered_unit(&self, body: BodyRow) -> bool {
        if self.cpu.row().has_unbuffered_units == 0 {
            return false;
        }
        let (tables, kinds) = (self.cpu.tables, self.cpu.row().kinds);
        let is_unbuffered = |kind: &KindRow| optional(kind.buffer) == Some(0);
        let runs_on =
            |kind: KindRow| tables.numbers.indices(kind.instances).any(|unit| unit + 1 == body.unit);
        let mut found = tables.kinds.list(kinds).filter(is_unbuffered).any(runs_on);
        let parent = |kind: &KindRow| tables.kinds.nth(kinds, optional(kind.parent)?);
        let surrounds = |group: KindRow, kind: KindRow| {
            let has = |unit| tables.numbers.indices(group.instances).any(|own| own == unit);
            group.is_group != 0 && tables.numbers.indices(kind.instances).all(has)
        };
        let reaches_unbuffered = |kind: KindRow| {
            core::iter::successors(Some(kind), parent).any(|kind| is_unbuffered(&kind))
                || tables.kinds.list(kinds).filter(is_unbuffered).any(|group| surrounds(group, kind))
        };
        self.parts(body, true, &mut |part, _| {
            let mut named = tables
                .busy
                .list(tables.fus.row(part.fus).items)
                .filter_map(|busy| tables.kinds.nth(kinds, busy.kind));
            found |= named.any(reaches_unbuffered);
        });
        found
    }
}
