//! Expands the statements of one instance: guards are tested, numbers filled in, classes replaced by their
//! rules, and claims given their resources.

use super::claims;
use super::context::{Context, Exhausted};
use super::instances::{Argument, BoundArm, BoundRule, Instance, Node, argument_named, narrow};
use super::numbers::Filler;
use super::resources::{self, Binding, Scopes};
use super::site::Site;
use crate::diagnostic::{Code, Diagnostic};
use crate::id::Map;
use crate::limits;
use crate::model::{Fus, FusItem, LatencyId, Machine, Phase, PredicateId};
use crate::resolve::Purpose;
use crate::source::{Ident, Name};
use crate::syntax::ast::{
    self, LatencyKind, OperandRef, OperandTarget, Selector, Sibling, Statement, StatementKind, Verb,
};
use std::sync::Arc;

/// The list of rules that is being expanded, and what it was given.
pub(super) struct Frame<'a> {
    latency: LatencyId,
    arguments: &'a [Argument],
    filler: Filler<'a>,
    /// Set within a class.
    call: Option<ClassCall<'a>>,
}

#[derive(Clone, Copy)]
struct ClassCall<'a> {
    class: Ident,
    /// The rule that named the operand, through any number of classes, and the latency that has it.
    caller: &'a Arc<ast::Rule>,
    latency: LatencyId,
    depth: usize,
}

impl<'a> Frame<'a> {
    pub fn of_latency(cx: &Context<'a>, site: Site, latency: LatencyId, arguments: &'a [Argument]) -> Self {
        let header = &cx.program.latencies[latency].header;
        let filler = Filler::of_template(cx, site.cpu, header, |at| arguments.get(at)?.number);
        Frame { latency, arguments, filler, call: None }
    }

    /// What does not depend on the operand comes once, however many operands the caller names.
    fn is_repeat(&self) -> bool {
        self.call.is_some_and(|call| call.caller.sibling == Sibling::Further)
    }
}

pub(super) struct Expander<'a, 'b> {
    pub cx: &'a mut Context<'b>,
    pub machine: &'a Machine,
    pub scopes: &'a Scopes,
    pub site: Site,
    /// Gets the timing of each class that is called.
    pub classes: &'a mut Vec<LatencyId>,
    pub class_fus: &'a mut ClassFus,
}

/// The `fus` rules of one CPU's classes, by their address. Thousands of instances can call a class, and they
/// all get the same.
#[derive(Default)]
pub(super) struct ClassFus(Map<usize, (Arc<ast::Fus>, Option<Arc<Fus>>)>);

/// An instance that has only `def(class, @0)`, or `use(class, @0)`.
pub(super) fn class_alone(
    cx: &mut Context,
    machine: &Machine,
    scopes: &Scopes,
    class: Ident,
    writes: bool,
) -> Result<Instance, Exhausted> {
    let site = Site { cpu: machine.cpu, unit: None, subunit: None };
    let first = OperandRef { ty: None, target: OperandTarget::Ordinal(0), span: class.span };
    let verb = if writes { Verb::Def } else { Verb::Use };
    let listed = crate::syntax::facts::ClassUse { verb, class, operands: vec![first], span: class.span };
    let frame = Frame::of_latency(cx, site, cx.program.timed[site.cpu][&class.name].latency, &[]);
    let mut nodes = Vec::new();
    Expander { cx, machine, scopes, site, classes: &mut Vec::new(), class_fus: &mut ClassFus::default() }
        .statements(&frame, &[listed.statement()], &mut nodes)?;
    Ok(Instance::new(site, nodes, Vec::new()))
}

impl Expander<'_, '_> {
    fn report(&mut self, error: Diagnostic) {
        self.cx.out.push(error.trail(self.site.trail(self.cx.program, self.machine)));
    }

    pub fn statements(
        &mut self,
        frame: &Frame,
        statements: &[Statement],
        nodes: &mut Vec<Node>,
    ) -> Result<(), Exhausted> {
        let program = self.cx.program;
        self.cx.spend(statements.len() / 4, program.latencies[frame.latency].header.name.span)?;
        if nodes.is_empty() {
            nodes.reserve_exact(statements.iter().filter(|statement| statement.guard.is_empty()).count());
        }
        for statement in statements {
            if !self.site.passes(program, self.machine, &statement.guard) {
                continue;
            }
            self.cx.spend(2, statement.span)?;
            match &statement.kind {
                StatementKind::Rule(rule) => self.rule(frame, rule, nodes)?,
                StatementKind::Fus(_) if frame.is_repeat() => {}
                StatementKind::Fus(fus) => nodes.push(self.fus(frame, fus)?),
                StatementKind::Block(body) => self.statements(frame, body, nodes)?,
                StatementKind::If(arms) => {
                    let mut bound = Vec::new();
                    for (name, body) in arms {
                        let mut rules = Vec::new();
                        self.cx.spend(1, statement.span)?;
                        self.statements(frame, body, &mut rules)?;
                        // An unknown name has been reported; `TruePred` stands in for it.
                        let predicate = name
                            .map(|name| (name, program.predicates.find(name.name).unwrap_or(PredicateId(0))));
                        bound.push(BoundArm { predicate, rules });
                    }
                    nodes.push(Node::If(bound));
                }
            }
        }
        Ok(())
    }

    fn fus(&mut self, frame: &Frame, written: &Arc<ast::Fus>) -> Result<Node, Exhausted> {
        let program = self.cx.program;
        self.cx.spend(written.items.len(), written.span)?;
        let key = frame.call.map(|_| Arc::as_ptr(written).addr());
        if let Some((syntax, bound)) = key.and_then(|key| self.class_fus.0.get(&key)).cloned() {
            return Ok(Node::Fus { syntax, latency: frame.latency, bound });
        }
        let syntax = frame.filler.fus(self.cx, written);
        // Elsewhere a unit that the CPU lacks keeps the subunit off it.
        let is_own = |id| matches!(program.purposes[id], Purpose::Override { cpu: Some(_), .. });
        if frame.call.is_some() || self.site.subunit.is_some_and(is_own) {
            for name in syntax.items.iter().map(|item| item.name) {
                let is_kind =
                    program.templates.find(name.name).is_some() || program.groups.find(name.name).is_some();
                if is_kind && !self.machine.kind_by_name.contains_key(&name.name) {
                    self.report(Diagnostic::new(
                        Code::Fus,
                        name.span,
                        format!("this CPU has no `{}`", program.text(name)),
                    ));
                }
            }
        }
        let constant = |start: &ast::Expr| {
            self.machine.constant(start).filter(|phase| phase.0 >= 0).map(|phase| Phase::Fixed(phase.0))
        };
        let is_fixed = syntax.items.iter().all(|item| item.by_operand.is_none());
        let bound = self.machine.fus(&syntax, constant).filter(|_| is_fixed).map(Arc::new);
        self.class_fus.0.extend(key.map(|key| (key, (syntax.clone(), bound.clone()))));
        Ok(Node::Fus { syntax, latency: frame.latency, bound })
    }

    fn rule(
        &mut self,
        frame: &Frame,
        written: &Arc<ast::Rule>,
        nodes: &mut Vec<Node>,
    ) -> Result<(), Exhausted> {
        let program = self.cx.program;
        let call = frame.call.filter(|_| written.is_for_class());
        if frame.is_repeat() && call.is_none() {
            return Ok(());
        }
        if let Some(timed) = program.class_called(self.site.cpu, written) {
            let class = Ident { span: written.phase.span, ..timed.name };
            let depth = frame.call.map_or(0, |call| call.depth + 1);
            let (caller, latency) = call.map_or((written, frame.latency), |call| (call.caller, call.latency));
            return self.call(written, timed.latency, ClassCall { class, caller, latency, depth }, nodes);
        }
        let untimed = written.phase.name().filter(|name| !self.machine.phases.contains_key(&name.name));
        if let Some(name) = untimed.filter(|name| program.target_classes.contains_key(&name.name)) {
            // As in LLVM, a read that nothing times is an ordinary one.
            if written.verb != Verb::Use {
                let message = format!("this CPU does not time the class `{}`", program.text(name));
                self.report(Diagnostic::new(Code::Unknown, name.span, message));
            }
            return Ok(());
        }
        let syntax = frame.filler.rule(self.cx, written);
        if let Some(ClassCall { class, caller, .. }) = call
            && !(caller.verb.writes() && written.verb.writes() || caller.verb.reads() && written.verb.reads())
        {
            let deed = if written.verb.writes() { "a write" } else { "a read" };
            let message =
                format!("`{}` times {deed}, but is named in a `{}`", program.text(class), caller.verb.name());
            self.report(Diagnostic::new(Code::Field, written.span, message).label(caller.span, "named here"));
        }
        let mut rule = BoundRule {
            phase: self.machine.constant(&syntax.phase),
            latency: call.map_or(frame.latency, |call| call.latency),
            caller: call.map(|call| call.caller.clone()),
            syntax,
            requests: Vec::new(),
            classes: Vec::new(),
        };
        self.add_claims(frame, &mut rule)?;
        nodes.push(Node::Rule(rule));
        Ok(())
    }

    fn call(
        &mut self,
        rule: &ast::Rule,
        timing: LatencyId,
        call: ClassCall,
        nodes: &mut Vec<Node>,
    ) -> Result<(), Exhausted> {
        let program = self.cx.program;
        let is_bare =
            rule.claims.is_empty() && rule.tag.is_none() && rule.bypass.is_none() && rule.open.is_empty();
        if !is_bare || rule.repeat.0 != 1 || !matches!(rule.verb, Verb::Def | Verb::Use) {
            let message = "a rule that names a class is a plain `def` or `use` of operands";
            self.report(
                Diagnostic::new(Code::Syntax, rule.span, message).note("the rest belongs in the class"),
            );
        }
        if call.depth == limits::NESTING {
            let message = format!("the class `{}` is made of itself", program.text(call.class));
            self.report(Diagnostic::new(Code::Cycle, call.class.span, message));
            // Each level may call it many times.
            return self.cx.spend(limits::EXPANSION / 64, call.class.span);
        }
        if self.classes.last() != Some(&timing) {
            self.classes.push(timing);
        }
        let frame = Frame {
            latency: timing,
            arguments: &[],
            filler: Filler::of_cpu(self.cx, self.site.cpu),
            call: Some(call),
        };
        self.statements(&frame, &program.latencies[timing].body, nodes)
    }

    fn add_claims(&mut self, frame: &Frame, rule: &mut BoundRule) -> Result<(), Exhausted> {
        let program = self.cx.program;
        let latency = &program.latencies[frame.latency];
        let sees_cpu = matches!(latency.kind, LatencyKind::Override | LatencyKind::Class);
        for claim in &rule.syntax.claims {
            let is_parameter = latency.header.parameters.iter().any(|it| it.name.name == claim.name.name);
            let mut argument = if sees_cpu && (claim.group.is_some() || !is_parameter) {
                self.resource_of_cpu(claim)
            } else {
                let passed = argument_named(&latency.header, frame.arguments, claim.name);
                narrow(self.cx, self.machine, self.site, passed, (claim.name, claim.narrowing))
            };
            rule.classes.extend(argument.class.map(|class| (class, claim.span)));
            if argument.resources.is_empty() {
                argument.resources.push(Binding::Nothing);
            }
            for binding in &argument.resources {
                let request = claims::request(self.cx, self.machine, self.site, &rule.syntax, claim, binding);
                self.cx
                    .spend(2 + request.as_ref().map_or(0, |request| request.members.len() / 8), claim.span)?;
                rule.requests.extend(request);
            }
        }
        Ok(())
    }

    fn resource_of_cpu(&mut self, claim: &ast::Claim) -> Argument {
        let program = self.cx.program;
        let (site, machine, scope) = (self.site, self.machine, &self.scopes.cpu);
        let selector = match &claim.group {
            Some(group) => Selector::Inline(ast::Choice::clone(group)),
            None => Selector::Named(claim.name, claim.narrowing),
        };
        let members = claim.group.iter().flat_map(|group| &group.names);
        for &member in members.filter(|member| member.name != Name::NULL && !scope.contains_key(&member.name))
        {
            if let Some(error) = program.unknown(member, "resource", scope.keys().copied(), self.cx.out) {
                self.report(error);
            }
        }
        Argument::of_resource(resources::select(self.cx, machine, &selector, &[scope], &|| {
            site.trail(program, machine)
        }))
    }
}

impl Machine {
    /// `None` if `start` gives no phase for one of the items.
    pub(super) fn fus(
        &self,
        syntax: &ast::Fus,
        mut start: impl FnMut(&ast::Expr) -> Option<Phase>,
    ) -> Option<Fus> {
        let item = |item: &ast::FusItem| {
            let start = item.start.as_ref().map_or(Some(Phase::Fixed(self.first_execute)), &mut start)?;
            let kind = self.kind_by_name.get(&item.name.name).copied();
            let name = kind.map_or(item.name, |kind| self.kinds[kind].name).name;
            Some(FusItem { name, kind, start, cycles: item.cycles })
        };
        let items = syntax.items.iter().map(item).collect::<Option<_>>()?;
        Some(Fus { items, micro_ops: syntax.micro_ops, flags: syntax.flags, span: syntax.span })
    }
}
