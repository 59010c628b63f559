//! Turns a behavior, with what is known of the operands, into requests for resources.

use super::host::Word;
use super::instruction::Value;
use super::outcome::Conflict;
use super::resolution::Resolved;
use super::rows::{AttributeRow, BodyRow, ClaimRow, ConstraintRow, FusRow, Tables, optional};
use super::scoreboard::Layout;
use super::width::Fill;

/// A need for `count` consecutive members of a list, for some cycles.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Request {
    /// A bit for each member if the request is plain, and else 0.
    pub mask: u64,
    /// The members are `length` words of the `numbers` lists from `offset`, each added to `base`.
    pub offset: u32,
    pub length: u32,
    pub base: u32,
    pub count: u32,
    pub start: u32,
    pub cycles: u32,
    /// The position of its instruction in the bundle.
    pub instruction: u32,
    /// Under a test of unknown outcome, the number of the choice and of the arm, from 1.
    pub arm: (u16, u16),
    pub flags: u8,
    pub protection: u8,
    /// For sharing: the list of masks, if any, and the operand's value.
    pub masks: u32,
    pub value: i64,
}

impl Request {
    /// A claim that names its resource; repeats within an instruction count once.
    pub const FIXED: u8 = 1;
    /// A unit, or a `fus` item; those of one instruction never conflict.
    pub const UNIT: u8 = 2;
    pub const WEAK: u8 = 4;
    pub const SHARES_CONSTANT: u8 = 8;
    pub const SHARES_REGISTER: u8 = 16;
    pub const SHARES: u8 = Self::SHARES_CONSTANT | Self::SHARES_REGISTER;
    /// Its members are slots, each claimed in a phase of its own.
    pub const SLOT_PHASES: u8 = 32;
    /// Set by the matching test: it needs cells apart from those of every request before it.
    pub const EXCLUSIVE: u8 = 64;

    #[inline]
    pub fn members<'t>(&self, tables: &'t Tables) -> &'t [Word] {
        tables.numbers.lists.get(self.offset as usize..(self.offset + self.length) as usize).unwrap_or(&[])
    }

    /// With its `mask`, if it wants one of the first 64 resources for itself, in the issue cycle alone.
    #[inline(always)]
    // `Word` can be `u16` in generated Rust.
    #[allow(clippy::unnecessary_cast)]
    pub fn with_mask(self, tables: &Tables) -> Request {
        let is_plain = (self.count, self.start, self.cycles, self.arm.0) == (1, 0, 1, 0)
            && self.flags & (Self::WEAK | Self::SHARES | Self::SLOT_PHASES) == 0;
        // The members must ascend, so that the lowest bit is the first choice.
        let add = |mask: u64, &member: &Word| {
            1u64.checked_shl(self.base + member as u32).filter(|&bit| bit > mask).map(|bit| mask | bit)
        };
        let mask = if is_plain { self.members(tables).iter().try_fold(0, add) } else { None };
        Request { mask: mask.unwrap_or(0), ..self }
    }

    /// The bits that it puts in the `nth` member that it takes.
    pub fn piece(&self, tables: &Tables, nth: u32) -> i64 {
        match tables.numbers.words(self.masks as usize).get(nth as usize) {
            Some(&mask) => {
                let mask = tables.constant(mask as usize) as u64;
                ((self.value as u64 & mask).checked_shr(mask.trailing_zeros()).unwrap_or(0)) as i64
            }
            None => self.value,
        }
    }

    #[inline]
    fn of_list(self, tables: &Tables, list: usize) -> Request {
        Request { offset: list as u32 + 1, length: tables.numbers.words(list).len() as u32, ..self }
    }

    /// The first word of the lists is 0, which serves as a list of one.
    fn of_unit(self, unit: u32) -> Request {
        Request { offset: 0, length: 1, base: unit, ..self }
    }

    fn each_member(self) -> impl Iterator<Item = Request> {
        (0..self.length).map(move |nth| Request {
            offset: self.offset + nth,
            length: 1,
            flags: self.flags | Request::FIXED,
            ..self
        })
    }
}

/// Receives requests.
pub(crate) trait Sink: FnMut(Request) -> Result<(), Conflict> {}

impl<F: FnMut(Request) -> Result<(), Conflict>> Sink for F {}

/// What an instruction's operands made of the first 64 port constraints, which its behaviors repeat.
#[derive(Default)]
pub(crate) struct Ports {
    failed: u64,
    passed: u64,
}

impl Resolved<'_, '_> {
    /// The most micro-ops that the behavior can have, and its group flags. `None` if the caller
    /// should have supplied the count.
    #[inline]
    pub(crate) fn fill(&self, body: BodyRow) -> Option<Fill> {
        // The most micro-ops if some `fus` applies, and whether it can be that none does.
        type Count = (Option<u32>, bool);
        let (tables, mut flags) = (self.cpu.tables, 0);
        let has_choices = tables.rests.row(body.rest).choices != 0;
        if body.fus == 0 && !has_choices {
            return Some(Fill { micro_ops: 1, flags: 0 });
        }
        let mut measure = |part: BodyRow| {
            let fus = tables.fus.row(part.fus);
            flags |= fus.flags;
            (
                (fus.flags & FusRow::PRESENT != 0).then_some(fus.micro_ops as u32),
                fus.flags & FusRow::PRESENT == 0,
            )
        };
        let both =
            |a: Count, b: Count| (a.0.zip(b.0).map(|(a, b)| a.saturating_add(b)).or(a.0).or(b.0), a.1 && b.1);
        let (most, may_lack) = if !has_choices {
            measure(body)
        } else {
            self.fold(body, &mut measure, both, |a, b| (a.0.max(b.0), a.1 || b.1))
        };
        let supplied =
            if flags & FusRow::CALLER_COUNTS != 0 { self.instruction.operands.micro_ops()? } else { 0 };
        let micro_ops = most.unwrap_or(0).saturating_add(supplied).max(may_lack.into());
        Some(Fill { micro_ops, flags: (flags & (FusRow::BEGIN_GROUP | FusRow::END_GROUP)) as u32 })
    }

    /// A bit for each of its `count` behaviors whose ports reach the operands, with one test of each constraint.
    /// 0 also where the list has no gates, or the caller has narrowed it.
    #[inline(always)]
    pub(crate) fn past_the_gates(&self, count: usize) -> u64 {
        let tables = self.cpu.tables;
        let is_narrowed = self.instruction.unit.is_some() || self.instruction.behavior.is_some();
        let gates = tables.gates_of.get(self.row).unwrap_or(0);
        if gates == 0 || is_narrowed {
            return 0;
        }
        if self.instruction.passed != 0 {
            return self.instruction.passed.into();
        }
        let mut passed = (1 << count) - 1;
        for gate in tables.gates.list(gates) {
            // No branch, since registers are hard to predict.
            let is_shut = !self.satisfies(tables.constraints.row(gate.constraint));
            passed &= !(gate.bodies as u64 * u64::from(is_shut));
        }
        passed
    }

    /// The first operand that lies outside its port's class.
    #[inline]
    pub(crate) fn misfit(&self, body: BodyRow, ports: &mut Ports) -> Option<usize> {
        let (rests, mut misfit) = (&self.cpu.tables.rests, None);
        let rest = rests.row(body.rest);
        if rest.choices == 0 {
            return self.first_misfit(rest.constraints, ports);
        }
        self.parts(body, true, &mut |part, _| {
            misfit = misfit.or_else(|| self.first_misfit(rests.row(part.rest).constraints, ports));
        });
        misfit
    }

    #[inline(always)]
    fn first_misfit(&self, list: usize, ports: &mut Ports) -> Option<usize> {
        let constraints = &self.cpu.tables.constraints;
        for index in constraints.indices(list) {
            let bit = 1u64.checked_shl(index as u32).unwrap_or(0);
            if ports.passed & bit != 0 {
                continue;
            }
            let constraint = constraints.row(index);
            if ports.failed & bit != 0 || !self.satisfies(constraint) {
                ports.failed |= bit;
                return Some(constraint.operand);
            }
            ports.passed |= bit;
        }
        None
    }

    #[inline]
    pub(crate) fn satisfies(&self, constraint: ConstraintRow) -> bool {
        match self.instruction.operands.value(constraint.operand) {
            Value::Register(register) => match self.cpu.tables.numbers.words(constraint.registers) {
                // Most classes have no gaps.
                class @ &[first, .., last] if (last - first) as usize == class.len() - 1 => {
                    register.index().wrapping_sub(first as usize) < class.len()
                }
                class => class.binary_search_by_key(&register.index(), |&word| word as usize).is_ok(),
            },
            Value::NoRegister => true,
            Value::Virtual(_) => match self.instruction.operands.virtual_class(constraint.operand) {
                Some(class) => {
                    let tables = self.cpu.tables;
                    let reached = tables.numbers.words(constraint.registers);
                    let own = tables.numbers.words(tables.register_classes.row(class.index()).registers);
                    own.iter().all(|register| reached.binary_search(register).is_ok())
                }
                None => constraint.satisfiable != 0,
            },
            _ => constraint.satisfiable != 0,
        }
    }

    /// `blank` carries what all the requests share. With `strict`, every `fus` item blocks.
    #[inline]
    pub(crate) fn requests(
        &self,
        body: BodyRow,
        layout: Layout,
        blank: Request,
        strict: bool,
        sink: &mut impl Sink,
    ) -> Result<(), Conflict> {
        let (tables, cpu) = (self.cpu.tables, self.cpu.row());
        if let Some((index, unit)) =
            optional(body.unit).and_then(|index| Some((index, tables.units.nth(cpu.units, index)?)))
        {
            if unit.reserved != 0 {
                sink(Request { flags: Request::UNIT, ..blank }.of_unit(index as u32))?;
            }
            let (start, flags) =
                optional(cpu.slot_phase).map_or((0, Request::SLOT_PHASES), |phase| (phase as u32, 0));
            let slots =
                Request { base: layout.first_slot, start, flags, ..blank }.of_list(tables, unit.slots);
            match (slots.length, unit.needs_all_slots) {
                (0, _) => {}
                (_, 0) => sink(slots)?,
                _ => slots.each_member().try_for_each(&mut *sink)?,
            }
        }
        self.declared_requests(body, Request { base: layout.first_resource, ..blank }, sink)?;
        if !strict && cpu.has_unbuffered_units == 0 {
            return Ok(());
        }
        self.occupancy(body, &mut |kind, start, cycles| {
            let kind = tables.kinds.nth(cpu.kinds, kind).unwrap_or_default();
            if !strict && optional(kind.buffer) != Some(0) {
                return Ok(());
            }
            let request =
                Request { start, cycles, flags: Request::UNIT, ..blank }.of_list(tables, kind.instances);
            let assigned = self.instruction.unit.filter(|unit| {
                body.unit == 0 && request.members(tables).iter().any(|&word| word as usize == unit.0 as usize)
            });
            if cycles == 0 { Ok(()) } else { sink(assigned.map_or(request, |unit| request.of_unit(unit.0))) }
        })
    }

    /// Visits those of an instruction on its own, in an in-order pipeline.
    pub(crate) fn each_request(&self, body: BodyRow, visit: &mut dyn FnMut(Request)) -> Result<(), Conflict> {
        let blank = Request { count: 1, cycles: 1, ..Request::default() };
        self.requests(body, self.cpu.layout(), blank, true, &mut |request| {
            visit(request);
            Ok(())
        })
    }

    /// Those for the resources that the description declares.
    #[inline]
    pub(crate) fn declared_requests(
        &self,
        body: BodyRow,
        blank: Request,
        sink: &mut impl Sink,
    ) -> Result<(), Conflict> {
        let rest = self.cpu.tables.rests.row(body.rest);
        if rest.choices == 0 {
            self.own_claims(rest.claims, blank, sink)
        } else {
            self.claims(body, blank, &mut 0, sink)
        }
    }

    /// `choices` counts the choices of unknown outcome so far.
    fn claims(
        &self,
        part: BodyRow,
        blank: Request,
        choices: &mut u16,
        sink: &mut impl Sink,
    ) -> Result<(), Conflict> {
        let tables = self.cpu.tables;
        self.own_claims(tables.rests.row(part.rest).claims, blank, sink)?;
        for choice in self.choices(part) {
            *choices = choices.saturating_add(1);
            let number = *choices;
            for (nth, (arm, certain)) in self.arms(choice).enumerate() {
                let own = !certain && blank.arm.0 == 0 && number < u16::MAX;
                self.claims(
                    arm,
                    if own { Request { arm: (number, nth as u16), ..blank } } else { blank },
                    choices,
                    sink,
                )?;
            }
        }
        Ok(())
    }

    #[inline]
    fn own_claims(&self, list: usize, blank: Request, sink: &mut impl Sink) -> Result<(), Conflict> {
        let claims = self.cpu.tables.claims.list(list);
        for claim in claims {
            if claim.kind <= ClaimRow::WEAK && claim.cycles != 0 {
                self.claim(claim, blank, sink)?;
            }
        }
        Ok(())
    }

    #[inline]
    fn claim(&self, claim: ClaimRow, blank: Request, sink: &mut impl Sink) -> Result<(), Conflict> {
        let tables = self.cpu.tables;
        let start = self
            .phase(claim.phase)
            .and_then(|phase| u32::try_from(phase).ok())
            .ok_or(Conflict::UnknownValue)?;
        let flags = if claim.kind == ClaimRow::WEAK { Request::WEAK } else { 0 };
        let request = Request {
            start,
            cycles: claim.cycles as u32,
            flags,
            protection: claim.protection as u8,
            ..blank
        }
        .of_list(tables, claim.members);
        match (claim.take, claim.sharing) {
            _ if request.length == 0 => Ok(()),
            (ClaimRow::ONE, ClaimRow::NEVER) => sink(request),
            (ClaimRow::ALL, ClaimRow::NEVER) => request.each_member().try_for_each(sink),
            _ => self.claim_by_value(claim, request, sink),
        }
    }

    /// A claim whose size or sharing depends on its operand.
    fn claim_by_value(
        &self,
        claim: ClaimRow,
        mut request: Request,
        sink: &mut impl Sink,
    ) -> Result<(), Conflict> {
        let tables = self.cpu.tables;
        let value = optional(claim.operand)
            .map_or(Value::Unknown, |operand| self.instruction.operands.value(operand));
        if claim.take == ClaimRow::RUN {
            request.count = self.size(claim.sizes, value);
            let misalignment = (claim.first_index as u32)
                .checked_next_multiple_of(request.count)
                .map_or(0, |aligned| aligned - claim.first_index as u32);
            // Keep one member, so that a request that can never be met still names its pool.
            let skipped = misalignment.min(request.length.saturating_sub(1));
            (request.offset, request.length) = (request.offset + skipped, request.length - skipped);
        }
        let taken = if claim.take == ClaimRow::ALL { request.length } else { request.count };
        if claim.sharing != ClaimRow::NEVER {
            let suits = |tuple: &AttributeRow| {
                tables.numbers.words(tuple.values).len() == taken as usize
                    && self.holds(*tuple, value) == Some(true)
            };
            let masks = if claim.sharing == ClaimRow::MASKS {
                tables.attributes.list(claim.masks).find(suits).map(|tuple| tuple.values)
            } else {
                Some(0)
            };
            let (flag, known) = match (masks, value) {
                (Some(_), Value::Immediate(value)) => (Request::SHARES_CONSTANT, value),
                (Some(_), Value::Register(register)) => (Request::SHARES_REGISTER, register.index() as i64),
                _ => (0, 0),
            };
            request = Request {
                flags: request.flags | flag,
                masks: masks.unwrap_or(0) as u32,
                value: known,
                ..request
            };
        }
        match claim.take {
            _ if taken == 0 => Ok(()),
            ClaimRow::ALL => request.each_member().zip(0..).try_for_each(|(member, nth)| {
                sink(Request { value: request.piece(tables, nth), masks: 0, ..member })
            }),
            _ => sink(request),
        }
    }

    /// The first size that applies; the largest that could, if the value is unknown or none does.
    fn size(&self, sizes: usize, value: Value) -> u32 {
        let tables = self.cpu.tables;
        let size = |row: AttributeRow| {
            tables.numbers.indices(row.values).next().map_or(0, |constant| tables.constant(constant) as u32)
        };
        let mut possible = 0;
        for row in tables.attributes.list(sizes) {
            match self.holds(row, value) {
                Some(true) => return possible.max(size(row)),
                Some(false) => {}
                None => possible = possible.max(size(row)),
            }
        }
        tables.attributes.list(sizes).map(size).max().unwrap_or(0)
    }

    fn holds(&self, row: AttributeRow, value: Value) -> Option<bool> {
        let tables = self.cpu.tables;
        Some(match (row.kind, value) {
            (AttributeRow::ALWAYS, _) => true,
            (_, Value::Unknown) => return None,
            (AttributeRow::ADDRESS, Value::Address) | (AttributeRow::LABEL, Value::Label) => {
                return (row.any_of == 0).then_some(true);
            }
            (AttributeRow::LITERAL, Value::Immediate(value)) => {
                let mut sets = tables.value_sets.list(row.any_of);
                let contains = |low: i64, high: i64, is_mask| {
                    if is_mask { value & !low == 0 } else { (low..=high).contains(&value) }
                };
                row.any_of == 0
                    || sets.any(|set| {
                        contains(tables.constant(set.low), tables.constant(set.high), set.is_mask != 0)
                    })
            }
            _ => false,
        })
    }
}
