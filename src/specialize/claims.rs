//! Checks what a rule asks of a resource, and sizes the request for an operand.

use super::context::Context;
use super::resources::Binding;
use super::site::Site;
use crate::diagnostic::{Code, Diagnostic, wording};
use crate::model::{AttributeValue, Leaf, Machine, OperandTypeId, ResourceId, Sharing, Take, Type};
use crate::resolve::Program;
use crate::syntax::ast::{self, Count, Ident, Verb};
use std::sync::Arc;

/// A claim that knows its resources, but not yet its operand.
#[derive(Debug)]
pub struct Request {
    pub syntax: ast::Claim,
    pub members: Arc<[ResourceId]>,
    /// With an attribute for a count, a `Run` that has no sizes yet.
    pub take: Take,
    /// How many members one instruction can take at most.
    capacity: u32,
}

pub(super) fn request(
    cx: &mut Context,
    machine: &Machine,
    site: Site,
    rule: &ast::Rule,
    claim: &ast::Claim,
    binding: &Binding,
) -> Option<Request> {
    let (members, first_index, bare): (Arc<[ResourceId]>, _, _) = match *binding {
        // An itinerary's stage counts towards the latency even if it has no unit.
        Binding::Nothing if machine.itineraries && rule.operand.is_none() => {
            (Arc::default(), None, Some(Take::All))
        }
        Binding::Nothing => return None,
        Binding::Single(id) => ([id].into(), None, Some(Take::All)),
        Binding::Pool { start, first, last } => (
            (0..=last - first).map(|at| ResourceId(start.0 + at)).collect(),
            Some(first),
            (first == last).then_some(Take::All),
        ),
        Binding::Group { ref members, all } => (
            members.iter().map(|member| member.1).collect(),
            None,
            Some(if all { Take::All } else { Take::One }),
        ),
    };
    let capacity = if first_index.is_some() { members.len() as u32 } else { 1 };
    let name = cx.program.text(claim.name);
    let run = |sizes| Take::Run { first_index: first_index.unwrap_or(0), sizes };
    let take = match (claim.count, bare) {
        (Count::Every, _) => Ok(Take::All),
        (Count::Unstated, Some(bare)) => Ok(bare),
        (Count::Unstated, None) if claim.mask.is_some() => Ok(Take::One),
        (Count::Unstated, None) => Err(format!(
            "`{name}` is a pool of {capacity}, so say how many to take: `{name}:1`, `{name}:*` or `{name}[i]`"
        )),
        (Count::Literal(0), _) => Err("a claim cannot take 0 elements".to_owned()),
        (Count::Literal(1), Some(bare)) if first_index.is_none() => Ok(bare),
        (Count::Literal(1), _) => Ok(Take::One),
        (Count::Literal(_), _) if first_index.is_none() => {
            Err(format!("`{name}` is not a pool, so the count can only be 1"))
        }
        (Count::Literal(count), _) if count > capacity => {
            Err(format!("this takes {count} elements, but `{name}` has only {capacity}"))
        }
        (Count::Literal(count), _) if capacity % count != 0 => {
            Err(format!("the count {count} does not divide the {capacity} elements of `{name}`"))
        }
        (Count::Literal(count), _) => {
            Ok(run(vec![AttributeValue { values: vec![count.into()], condition: None }]))
        }
        (Count::Attribute(_), _) => Ok(run(Vec::new())),
    };
    let take = take.and_then(|take| match rule.verb {
        Verb::Hold | Verb::Res if take != Take::All => {
            Err(format!("`{}` needs particular resources, not a choice among them", rule.verb.name()))
        }
        _ => Ok(take),
    });
    let report = |message| {
        cx.out.push(Diagnostic::new(Code::Claim, claim.span, message).trail(site.trail(cx.program, machine)))
    };
    Some(Request { syntax: claim.clone(), members, take: take.map_err(report).ok()?, capacity })
}

/// The operand types whose attributes apply to a leaf, from the rule's type towards the declared one.
fn attribute_holders(program: &Program, named: Option<Ident>, leaf: Option<&Leaf>) -> Vec<OperandTypeId> {
    let Some(&Leaf { field_type: Type::Operand(declared), ty, .. }) = leaf else { return Vec::new() };
    let from = named.and_then(|name| program.operand_types.find(name.name)).unwrap_or(declared);
    let mut holders = program.derivation(from, declared).unwrap_or_default();
    holders.extend(if let Type::Operand(inner) = ty {
        Some(inner).filter(|&inner| inner != declared)
    } else {
        None
    });
    holders
}

impl Request {
    /// What to take and how to share it, given the leaf that the rule names.
    pub(super) fn sized(
        &self,
        cx: &mut Context,
        machine: &Machine,
        site: Site,
        rule: &ast::Rule,
        leaf: Option<&Leaf>,
    ) -> (Take, Sharing) {
        let (program, claim) = (cx.program, &self.syntax);
        let attributes = || {
            let holders =
                attribute_holders(program, rule.operand.as_ref().and_then(|operand| operand.ty), leaf);
            holders.into_iter().flat_map(|holder| &program.operand_types[holder].attributes)
        };
        let definitions = |name: Ident| -> Vec<AttributeValue> {
            let named = attributes().filter(|attribute| {
                attribute.name.name == name.name && site.passes(program, machine, &attribute.guard)
            });
            named
                .map(|attribute| AttributeValue {
                    values: attribute.values.clone(),
                    condition: attribute.condition.clone(),
                })
                .collect()
        };
        let mut report = |error: Diagnostic| cx.out.push(error.trail(site.trail(program, machine)));
        let fault = |message: String| Diagnostic::new(Code::Claim, claim.span, message);

        let mut take = self.take.clone();
        if let (Count::Attribute(name), Take::Run { sizes, .. }) = (claim.count, &mut take) {
            *sizes = definitions(name);
            if let Some(size) = sizes
                .iter()
                .map(|size| size.values[0])
                .find(|size| !(0..=self.capacity.into()).contains(size))
            {
                let (attribute, pool) = (program.text(name), program.text(claim.name));
                report(fault(format!(
                    "the attribute `{attribute}` can be {size}, but `{pool}` can give only 0 to {}",
                    self.capacity
                )));
            }
            if sizes.is_empty() {
                take = Take::All;
            }
        }
        let has_width = self.members.first().is_some_and(|&member| machine.resources[member].bits.is_some());
        let sharing = match (claim.mask, claim.count) {
            (Some(name), count) => {
                let (masks, written) = (definitions(name), program.text(name));
                let wanted = if let Count::Literal(count) = count { count as usize } else { 0 };
                if !attributes().any(|attribute| attribute.name.name == name.name) {
                    let error = Diagnostic::new(
                        Code::Claim,
                        name.span,
                        format!("this rule's operand has no attribute `{written}` to use as a mask"),
                    );
                    report(
                        error.suggest(written, attributes().map(|attribute| program.text(attribute.name))),
                    );
                } else if wanted > 0
                    && !masks.is_empty()
                    && masks.iter().all(|mask| mask.values.len() != wanted)
                {
                    report(fault(format!(
                        "no definition of `{written}` has {}, one for each element taken",
                        wording::count(wanted, "mask")
                    )));
                }
                Sharing::Masks(masks)
            }
            (None, Count::Literal(2..) | Count::Attribute(_)) if has_width => {
                let name = program.text(claim.name);
                report(fault(format!("`{name}` holds operand bits, so a request for several elements needs a mask attribute")).note(format!("write `{name}:count:mask`")));
                Sharing::Never
            }
            (None, _) if take == Take::One || self.members.len() == 1 => Sharing::WholeValue,
            (None, _) => Sharing::Never,
        };
        (take, if has_width && rule.cycles == 1 && rule.operand.is_some() { sharing } else { Sharing::Never })
    }
}
