//! Finds the CPUs whose timing comes down to one number for each register and resource: the cycle when it is next free.
//!
//! That holds where one instruction issues at a time, every distance is a write's phase less a read's, and each
//! resource is claimed by name and always from the same phase. Most small cores are like that.

use crate::id::{Map, Set};
use crate::runtime::ends::Pick;
use crate::runtime::requests::Request;
use crate::runtime::resolution::Resolved;
use crate::runtime::rows::{AccessRow, BodyRow, ClaimRow};
use crate::runtime::{Cpu, Protection};

#[derive(Default)]
struct Survey {
    /// The phase from which each resource is claimed.
    starts: Map<u32, u32>,
    contested: u64,
    /// Some read is not in the first execute phase.
    has_shifted_read: bool,
    /// Some result takes a default latency, which is the same for every read.
    has_default: bool,
}

/// For such a CPU, a bit for each resource that can still be busy when the next instruction issues.
pub fn contested(cpu: Cpu) -> Option<u64> {
    let row = cpu.row();
    let is_simple = row.issue_width == 1
        && row.reorder_buffer <= 1
        && row.itineraries == 0
        && cpu.protection() == Protection::Protected
        && cpu.tables.pairs.words(row.pairs).is_empty()
        && cpu.tables.units.list(row.units).all(|unit| cpu.tables.forwards.words(unit.forwards).is_empty());
    is_simple.then_some(())?;
    let mut survey = Survey::default();
    let mut seen = Set::default();
    for opcode in cpu.family().examples() {
        let resolved = cpu.resolve(opcode.into())?;
        (resolved.behaviors().count() <= 1).then_some(())?;
        let is_new = seen.insert(resolved.row);
        let mut outcome = Some(());
        resolved.each_possible_case(&mut |case| {
            outcome = outcome.and_then(|()| if is_new { survey.add(&resolved, case) } else { Some(()) });
        });
        outcome?;
        // An instruction that the CPU lacks is not run.
        survey.has_default |= resolved.row != 0 && takes_a_default(&resolved);
    }
    (!(survey.has_default && survey.has_shifted_read)).then_some(survey.contested)
}

fn takes_a_default(resolved: &Resolved) -> bool {
    let declared = resolved.cpu.family().operand_names(resolved.instruction.opcode).len();
    let mut found = resolved.cpu.family().has_variadic_results(resolved.instruction.opcode);
    for operand in (0..declared).filter(|&operand| resolved.directions(operand).writes) {
        let pick = Pick::last(operand, AccessRow::GIVES_VALUE);
        resolved.each_side(pick, &mut |write| found |= !write.is_mentioned());
    }
    found
}

impl Survey {
    /// `None` if the case needs more than such numbers.
    fn add(&mut self, resolved: &Resolved, case: BodyRow) -> Option<()> {
        let (cpu, tables) = (resolved.cpu, resolved.cpu.tables);
        let rest = tables.rests.row(case.rest);
        let micro_ops = resolved.fill(case)?.micro_ops;
        let is_plain = |claim: ClaimRow| claim.kind == ClaimRow::USE && claim.sharing == ClaimRow::NEVER;
        (rest.choices == 0 && micro_ops > 0 && tables.claims.list(rest.claims).all(is_plain)).then_some(())?;
        for read in tables.accesses.list(case.accesses).filter(|it| it.flags & AccessRow::READS != 0) {
            tables.numbers.words(read.bypass_tags).is_empty().then_some(())?;
            self.has_shifted_read |= resolved.phase(read.phase) != Some(cpu.row().first_execute as i32);
        }
        let mut is_simple = true;
        let outcome = resolved.each_request(case, &mut |request: Request| {
            let resource = request.base + request.members(tables).first().unwrap_or(&0);
            is_simple &= request.length == 1 && request.flags & Request::SLOT_PHASES == 0 && resource < 64;
            is_simple &= *self.starts.entry(resource).or_insert(request.start) == request.start;
            self.contested |= u64::from(request.cycles > micro_ops) << (resource % 64);
        });
        outcome.ok().filter(|()| is_simple)
    }
}
