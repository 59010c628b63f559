//! Subunit instances, whose rules know their resources but no operands, and the arguments that they get.

use super::claims::Request;
use super::context::Context;
use super::numbers::Filler;
use super::resources::{self, Binding};
use super::site::Site;
use crate::model::{Fus, LatencyId, Machine, PredicateId, Registers, UnitId};
use crate::source::Span;
use crate::syntax::ast::{self, Ident, Narrowing, OperandRef, Protection, Selector, Verb};
use std::sync::Arc;

#[derive(Debug)]
pub struct Instance {
    pub site: Site,
    pub rules: Vec<Node>,
    /// Whether it has an `if`, and so may treat two opcodes of one shape differently.
    pub conditional: bool,
    /// Whether an operand's class or type can matter. If not, one binding serves all shapes of an outline.
    pub sees_types: bool,
    /// The timings of the classes that it calls.
    pub classes: Vec<LatencyId>,
}

#[derive(Debug)]
pub enum Node {
    Rule(BoundRule),
    /// `bound` is given if no start depends on an operand.
    Fus {
        syntax: Arc<ast::Fus>,
        latency: LatencyId,
        bound: Option<Arc<Fus>>,
    },
    If(Vec<BoundArm>),
}

#[derive(Debug)]
pub struct BoundArm {
    pub predicate: Option<(Ident, PredicateId)>,
    pub rules: Vec<Node>,
}

#[derive(Debug)]
pub struct BoundRule {
    pub syntax: Arc<ast::Rule>,
    /// The rule that calls its class, if it gets its operand from that.
    pub caller: Option<Arc<ast::Rule>>,
    /// The one that names its operand.
    pub latency: LatencyId,
    /// Given if it is a valid constant; otherwise it is worked out, or reported, once the rule applies.
    pub phase: Option<(i32, Protection)>,
    pub requests: Vec<Request>,
    /// The classes of the ports that it names.
    pub classes: Vec<(Registers, Span)>,
}

impl BoundRule {
    pub fn operand(&self) -> Option<&OperandRef> {
        self.caller.as_ref().unwrap_or(&self.syntax).operand.as_ref()
    }

    /// Whether it reads its operand just as one without a rule is read.
    pub fn is_default_read(&self, machine: &Machine) -> bool {
        self.syntax.verb == Verb::Use
            && self.phase == Some((machine.first_execute, Protection::Protected))
            && self.syntax.repeat.0 == 1
            && self.syntax.bypass.is_none()
            && self.syntax.claims.is_empty()
            && !machine.itineraries
    }

    /// Whether its statement can take further operands.
    pub fn has_siblings(&self) -> bool {
        self.caller.is_some() || self.syntax.sibling != ast::Sibling::Only
    }

    /// As [`ast::Rule::references`], with the caller's operand.
    pub fn references<'a>(&'a self, visit: &mut impl FnMut(&'a OperandRef, Option<Verb>)) {
        self.operand().into_iter().for_each(|operand| visit(operand, Some(self.syntax.verb)));
        self.syntax.phase.operands(&mut |operand| visit(operand, None));
    }
}

/// Calls `visit` on every node, in all arms.
fn walk<'a>(nodes: &'a [Node], visit: &mut impl FnMut(&'a Node)) {
    for node in nodes {
        visit(node);
        if let Node::If(arms) = node {
            arms.iter().for_each(|arm| walk(&arm.rules, visit));
        }
    }
}

impl Instance {
    pub(super) fn new(site: Site, rules: Vec<Node>, classes: Vec<LatencyId>) -> Self {
        let mut sees_types = false;
        walk(&rules, &mut |node| match node {
            Node::Rule(rule) => {
                sees_types |= !rule.syntax.claims.is_empty() && rule.syntax.operand.is_some();
                rule.references(&mut |reference, _| sees_types |= reference.ty.is_some());
            }
            Node::Fus { bound, .. } => sees_types |= bound.is_none(),
            Node::If(_) => sees_types = true,
        });
        let conditional = rules.iter().any(|node| matches!(node, Node::If(_)));
        Instance { site, rules, conditional, sees_types, classes }
    }

    pub fn unit(&self) -> Option<UnitId> {
        self.site.unit.map(|unit| unit.0)
    }
}

/// What a parameter of a subunit or latency stands for. A resource is a port with no class.
#[derive(Clone, Debug, Default)]
pub(super) struct Argument {
    pub class: Option<Registers>,
    pub resources: Vec<Binding>,
    /// For an `int`, unless it was an error.
    pub number: Option<i64>,
}

impl Argument {
    pub fn of_resource(binding: Binding) -> Self {
        Argument { resources: vec![binding], ..Argument::default() }
    }

    pub fn of_number(cx: &mut Context, filler: &Filler, written: &Selector) -> Self {
        Argument { number: written.formula().and_then(|it| filler.evaluate(cx, &it)), ..Argument::default() }
    }
}

pub(super) fn narrow(
    cx: &mut Context,
    machine: &Machine,
    site: Site,
    argument: Option<&Argument>,
    selection: (Ident, Narrowing),
) -> Argument {
    let (program, Some(argument)) = (cx.program, argument) else { return Argument::default() };
    let trail = || site.trail(program, machine);
    let resources =
        argument.resources.iter().map(|binding| resources::narrow(cx, machine, binding, selection, &trail));
    Argument { resources: resources.collect(), ..*argument }
}

/// A base's parameters are a prefix of the derived template's, so positions agree.
pub(super) fn argument_named<'a>(
    header: &ast::Header,
    arguments: &'a [Argument],
    name: Ident,
) -> Option<&'a Argument> {
    arguments.get(header.parameters.iter().position(|parameter| parameter.name.name == name.name)?)
}
