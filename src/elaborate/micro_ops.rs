//! `fus(N)` is parsed as naming a unit. If `N` is a constant or a parameter, it counts micro-ops.

use crate::id::Set;
use crate::source::{Ident, Name};
use crate::syntax::ast::{Expr, Item, Latency, ParameterKind, Statement, StatementKind};
use crate::syntax::formula::{Open, Quantity};
use std::sync::Arc;

pub(super) fn tell_from_units(items: &mut [Item], constants: &[Ident]) {
    let constants: Set<Name> = constants.iter().map(|constant| constant.name).collect();
    let is_constant = |name| constants.contains(&name);
    let in_latency = |Latency { header, body, .. }: &mut Latency| {
        let numbers = || header.parameters.iter().filter(|it| it.kind == ParameterKind::Int);
        if !constants.is_empty() || numbers().next().is_some() {
            rewrite(body, &|name| is_constant(name) || numbers().any(|it| it.name.name == name));
        }
    };
    for item in items {
        match item {
            Item::Latency(latency) => in_latency(latency),
            Item::Subunit(subunit) => subunit.inline.iter_mut().for_each(in_latency),
            _ if constants.is_empty() => {}
            Item::Override(replacement) => rewrite(&mut replacement.body, &is_constant),
            Item::Cpu(cpu) => {
                let overrides = cpu.overrides.iter_mut().map(|it| &mut it.body);
                for body in overrides.chain(cpu.timings.iter_mut().map(|it| &mut it.body)) {
                    rewrite(body, &is_constant);
                }
            }
            _ => {}
        }
    }
}

fn rewrite(statements: &mut [Statement], is_number: &dyn Fn(Name) -> bool) {
    for statement in statements {
        match &mut statement.kind {
            StatementKind::If(arms) => arms.iter_mut().for_each(|(_, body)| rewrite(body, is_number)),
            StatementKind::Block(body) => rewrite(body, is_number),
            StatementKind::Fus(fus) => {
                let [only] = &fus.items[..] else { continue };
                let name = only.name;
                let is_alone = only.expressions().next().is_none()
                    && only.cycles == 1
                    && fus.micro_ops == 1
                    && fus.open.is_empty();
                if is_alone && is_number(name.name) {
                    let fus = Arc::make_mut(fus);
                    fus.items.clear();
                    fus.open.push(Open { place: Quantity::MicroOps, formula: Expr::of_name(name) });
                }
            }
            StatementKind::Rule(_) => {}
        }
    }
}
