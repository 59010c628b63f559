//! Declares resources, pools and groups, and narrows what a name is bound to.

use super::context::{Context, Exhausted};
use super::numbers::Filler;
use crate::diagnostic::{Code, Diagnostic};
use crate::id::Map;
use crate::model::{Machine, Resource, ResourceId};
use crate::source::Span;
use crate::syntax::Name;
use crate::syntax::ast::{self, Choice, Ident, Narrowing, ResourceShape, Selector};
use std::sync::Arc;

/// What a resource name stands for.
#[derive(Clone, Debug)]
pub enum Binding {
    /// `__`, or a name that was an error.
    Nothing,
    Single(ResourceId),
    /// Elements `first..=last` of a pool; `start` is element `first`.
    Pool {
        start: ResourceId,
        first: u32,
        last: u32,
    },
    /// Each member with the name under which it was listed.
    Group {
        members: Arc<[(Name, ResourceId)]>,
        all: bool,
    },
}

pub(super) type Scope = Map<Name, Binding>;

/// The resources that unit arguments can name: the CPU's, and those of each named cluster.
pub(super) struct Scopes {
    pub cpu: Scope,
    pub clusters: Vec<Scope>,
}

/// Declares resources in one scope.
pub(super) struct Declarer<'a, 'b> {
    pub cx: &'a mut Context<'b>,
    pub machine: &'a mut Machine,
    pub scope: &'a mut Scope,
    /// Where a group's members are looked up next.
    pub outer: Option<&'a Scope>,
    pub filler: &'a Filler<'b>,
    pub owner: Arc<str>,
}

pub(super) fn declare_cpu(cx: &mut Context, machine: &mut Machine) -> Result<Scopes, Exhausted> {
    let program = cx.program;
    let cpu = &program.cpus[machine.cpu];
    let mut scopes = Scopes { cpu: Scope::default(), clusters: Vec::new() };
    let filler = &Filler::of_cpu(cx, machine.cpu);
    let mut declarer =
        Declarer { cx, machine, scope: &mut scopes.cpu, outer: None, filler, owner: "".into() };
    declarer.declare(program.resources.iter().chain(&cpu.own.resources))?;
    cpu.own.units.iter().try_for_each(|unit| declarer.declare_inline(&unit.arguments))?;
    for (name, cluster) in &cpu.clusters {
        let mut scope = Scope::default();
        let mut declarer = Declarer {
            cx,
            machine,
            scope: &mut scope,
            outer: Some(&scopes.cpu),
            filler,
            owner: program.text(*name).into(),
        };
        declarer.declare(cluster.resources.iter())?;
        cluster.units.iter().try_for_each(|unit| declarer.declare_inline(&unit.arguments))?;
        scopes.clusters.push(scope);
    }
    Ok(scopes)
}

impl Declarer<'_, '_> {
    /// Groups come last, since their members may be declared anywhere in the scope.
    pub fn declare<'r>(
        &mut self,
        resources: impl Iterator<Item = &'r ast::Resource> + Clone,
    ) -> Result<(), Exhausted> {
        let is_group = |resource: &&ast::Resource| matches!(resource.shape, ResourceShape::Group(_));
        for group in resources.clone().filter(is_group) {
            self.scope
                .entry(group.name.name)
                .or_insert(Binding::Group { members: Arc::default(), all: false });
        }
        for syntax in
            resources.clone().filter(|resource| !is_group(resource)).chain(resources.filter(is_group))
        {
            let syntax = self.filler.resource(self.cx, syntax);
            let phases = syntax.phases.and_then(|range| self.machine.phase_range(self.cx, range));
            let model = Resource {
                name: syntax.name,
                owner: self.owner.clone(),
                index: None,
                pool: None,
                bits: syntax.bits,
                phases,
            };
            if syntax.bits.is_some()
                && syntax.phases.is_none()
                && !matches!(syntax.shape, ResourceShape::Single)
            {
                let error = Diagnostic::new(
                    Code::Resource,
                    syntax.name.span,
                    "a pool or group with a bit width needs a phase",
                );
                self.cx.out.push(
                    error.note("write `resource(PHASE) ...`, naming the phase in which its bits are shared"),
                );
            }
            self.cx.spend(2, syntax.name.span)?;
            let binding = match &syntax.shape {
                ResourceShape::Single => Binding::Single(self.machine.resources.push(model)),
                &ResourceShape::Pool(first, last) => {
                    self.cx.spend(4 * (last - first) as usize, syntax.name.span)?;
                    let start = ResourceId(self.machine.resources.len() as u32);
                    for index in first..=last {
                        self.machine.resources.push(Resource {
                            index: Some(index),
                            pool: Some(start),
                            ..model.clone()
                        });
                    }
                    Binding::Pool { start, first, last }
                }
                ResourceShape::Group(choice) => {
                    self.declare_members(choice, &model)?;
                    let scopes: Vec<&Scope> = [&*self.scope].into_iter().chain(self.outer).collect();
                    group(self.cx, self.machine, choice, &scopes, Some(&model))
                }
            };
            self.scope.insert(syntax.name.name, binding);
        }
        Ok(())
    }

    /// Declares the new members of each `a | b` among `arguments`.
    pub fn declare_inline(&mut self, arguments: &[Selector]) -> Result<(), Exhausted> {
        for argument in arguments {
            let Selector::Inline(choice) = argument else { continue };
            // New members take after the first one that exists.
            let known = choice.names.iter().find_map(|name| match self.find(name.name) {
                Some(&Binding::Single(id)) => Some(&self.machine.resources[id]),
                _ => None,
            });
            let (bits, phases) = known.map_or((None, None), |known| (known.bits, known.phases));
            self.declare_members(
                choice,
                &Resource {
                    name: choice.names[0],
                    owner: self.owner.clone(),
                    index: None,
                    pool: None,
                    bits,
                    phases,
                },
            )?;
        }
        Ok(())
    }

    fn find(&self, name: Name) -> Option<&Binding> {
        self.scope.get(&name).or_else(|| self.outer?.get(&name))
    }

    fn declare_members(&mut self, choice: &Choice, model: &Resource) -> Result<(), Exhausted> {
        for &name in &choice.names {
            self.cx.spend(2, name.span)?;
            if self.find(name.name).is_none() && name.name != Name::NULL {
                self.scope.insert(
                    name.name,
                    Binding::Single(self.machine.resources.push(Resource { name, ..model.clone() })),
                );
            }
        }
        Ok(())
    }
}

/// The group of declared members, which must be like `model`, or else like each other.
fn group<'m>(
    cx: &mut Context,
    machine: &'m Machine,
    choice: &Choice,
    scopes: &[&Scope],
    mut model: Option<&'m Resource>,
) -> Binding {
    let (program, mut members, mut seen) = (cx.program, Vec::new(), crate::id::Set::default());
    for &name in &choice.names {
        let mut fault = |how: &str, declared: Option<Span>| {
            let mut error = Diagnostic::new(
                Code::Resource,
                name.span,
                format!("the group member `{}` {how}", program.text(name)),
            );
            if let Some(span) = declared {
                error = error.label(span, "declared here");
            }
            cx.out.push(error.trail(machine.trail(program)));
        };
        let id = match scopes.iter().find_map(|scope| scope.get(&name.name)) {
            None | Some(Binding::Nothing) => continue,
            Some(&Binding::Single(id)) => id,
            Some(&Binding::Pool { start, first, last }) if first == last => start,
            Some(Binding::Pool { start, .. }) => {
                fault(
                    "is a pool, but a group holds single resources",
                    Some(machine.resources[*start].name.span),
                );
                continue;
            }
            Some(Binding::Group { .. }) => {
                fault("is a group, but groups cannot be nested", None);
                continue;
            }
        };
        let member = &machine.resources[id];
        let model = *model.get_or_insert(member);
        if member.bits != model.bits {
            fault("differs from the group in its bit width", Some(member.name.span));
        } else if member.timing() != model.timing() {
            fault("differs from the group in its phases", Some(member.name.span));
        }
        if seen.insert(id) {
            members.push((name.name, id));
        }
    }
    if members.is_empty() {
        Binding::Nothing
    } else {
        Binding::Group { members: members.into(), all: choice.all }
    }
}

/// What an argument stands for, looking through `scopes` in order.
pub(super) fn select(
    cx: &mut Context,
    machine: &Machine,
    selector: &Selector,
    scopes: &[&Scope],
    trail: &dyn Fn() -> String,
) -> Binding {
    let (name, narrowing) = match selector {
        Selector::Inline(choice) => return group(cx, machine, choice, scopes, None),
        Selector::Number(_) => return Binding::Nothing,
        Selector::Named(name, _) if name.name == Name::NULL => return Binding::Nothing,
        Selector::Named(name, narrowing) => (*name, *narrowing),
    };
    let Some(binding) = scopes.iter().find_map(|scope| scope.get(&name.name)) else {
        let error = cx.program.unknown(
            name,
            "resource",
            scopes.iter().flat_map(|scope| scope.keys().copied()),
            cx.out,
        );
        cx.out.extend(error.map(|error| error.trail(trail())));
        return Binding::Nothing;
    };
    narrow(cx, machine, binding, (name, narrowing), trail)
}

pub(super) fn narrow(
    cx: &mut Context,
    machine: &Machine,
    binding: &Binding,
    (name, narrowing): (Ident, Narrowing),
    trail: &dyn Fn() -> String,
) -> Binding {
    let program = cx.program;
    let subject = program.text(name);
    let fault = |span, message| Diagnostic::new(Code::Narrowing, span, message);
    let error = match (binding, narrowing) {
        (Binding::Nothing, _) | (_, Narrowing::Whole) => return binding.clone(),
        (Binding::Group { members, .. }, Narrowing::Member(wanted)) => {
            // A member keeps its own name when it comes in through a parameter.
            let own_name = |id| machine.resources[id].name.name;
            let listed = members.iter().find(|member| member.0 == wanted.name);
            if let Some(member) =
                listed.or_else(|| members.iter().find(|member| own_name(member.1) == wanted.name))
            {
                return Binding::Single(member.1);
            }
            let known = || members.iter().map(|member| &program.names[member.0]);
            fault(wanted.span, format!("the group `{subject}` has no member `{}`", program.text(wanted)))
                .note(format!("its members are {}", crate::diagnostic::wording::list(known(), "and")))
                .suggest(program.text(wanted), known())
        }
        (_, Narrowing::Member(wanted)) => {
            fault(wanted.span, format!("`{subject}` is not a group, so it has no members"))
        }
        (Binding::Single(_), Narrowing::Range(.., span)) => {
            fault(span, format!("`{subject}` is a single resource, so it takes no index"))
        }
        (&Binding::Pool { start, first, last }, Narrowing::Range(low, high, span)) => {
            if first <= low && high <= last {
                return Binding::Pool { start: ResourceId(start.0 + (low - first)), first: low, last: high };
            }
            fault(span, format!("`{subject}` has only the elements {first} to {last}"))
                .note("indices always use the numbering of the whole pool")
        }
        (Binding::Group { members, all }, Narrowing::Range(low, high, span)) => match members
            .get(low as usize..=high as usize)
        {
            Some([only]) => return Binding::Single(only.1),
            Some(part) => return Binding::Group { members: part.into(), all: *all },
            None => {
                fault(span, format!("the group `{subject}` has only the members 0 to {}", members.len() - 1))
            }
        },
    };
    cx.out.push(error.trail(trail()));
    Binding::Nothing
}
