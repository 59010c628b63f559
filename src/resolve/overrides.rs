//! Files each `override` as a subunit that no unit lists.

use super::Program;
use crate::diagnostic::Diagnostics;
use crate::model::{CpuId, ListedClass, SubunitId};
use crate::source::Ident;
use crate::syntax::ast::{
    self, Call, Header, Latency, LatencyKind, Narrowing, Override, Selection, Selector, Statement,
    StatementKind, Subunit,
};
use std::sync::Arc;

/// What a subunit was written as.
#[derive(Clone, Debug)]
pub enum Purpose {
    Named,
    /// Of two for one instruction, the one with the higher id counts.
    Override {
        cpu: Option<CpuId>,
        replaced: Option<SubunitId>,
    },
    /// The classes that some instructions list.
    Listed(Arc<[ListedClass]>),
}

pub(super) fn resolve(
    program: &mut Program,
    overrides: Vec<(Option<CpuId>, Override)>,
    out: &mut Diagnostics,
) {
    for (cpu, Override { replaced, selection, body, span, .. }) in in_order_of_force(program, overrides) {
        let target = replaced.and_then(|name| program.subunits.find(name.name));
        if let (Some(name), None) = (replaced, target) {
            program.report_unknown(name, "subunit", program.subunits.names(), out);
            continue;
        }
        program.replaced_subunits.extend(replaced);
        let parameters =
            target.map_or(Vec::new(), |target| program.subunits[target].header.parameters.clone());
        // Outputs name it after the first class that it calls, or else after what it replaces or selects.
        let mut first_class = None;
        ast::walk(&body, &mut |statement| {
            if let (StatementKind::Rule(rule), Some(cpu), None) = (&statement.kind, cpu, first_class) {
                first_class = program.class_called(cpu, rule).map(|class| class.name);
            }
        });
        let place =
            selection.names().chain(selection.patterns()).map(|member| member.span).min().unwrap_or(span);
        let name = match first_class.or(replaced).or(selection.included.names.first().copied()) {
            Some(name) => name.name,
            None => Arc::make_mut(&mut program.names).intern("override"),
        };
        let header = Header { name: Ident { name, span: place }, bases: Vec::new(), parameters, span };
        add_unnamed(program, header, selection, body, Purpose::Override { cpu, replaced: target });
    }
}

/// An inherited override ranks where its base stands among the top-level ones, and a CPU's own never before that.
fn in_order_of_force(
    program: &Program,
    overrides: Vec<(Option<CpuId>, Override)>,
) -> Vec<(Option<CpuId>, Override)> {
    // A place is the number of top-level overrides before it. Each CPU's own overrides show its place.
    let mut places = program.cpus.map(|_| 0);
    let mut count = 0;
    for (cpu, _) in &overrides {
        match *cpu {
            Some(cpu) => places[cpu] = count,
            None => count += 1,
        }
    }
    let mut reached = program.cpus.map(|_| 0);
    let mut count = 0;
    let mut ranked = Vec::new();
    for (cpu, own) in overrides {
        let author = own.author.and_then(|name| program.cpus.find(name));
        let rank = match cpu {
            Some(cpu) => {
                reached[cpu] = places[author.unwrap_or(cpu)].max(reached[cpu]);
                2 * reached[cpu]
            }
            None => {
                count += 1;
                2 * count - 1
            }
        };
        ranked.push((rank, (cpu, own)));
    }
    ranked.sort_by_key(|entry| entry.0);
    ranked.into_iter().map(|entry| entry.1).collect()
}

/// Adds a subunit and its latency. The header's name is shown, but finds neither.
pub(super) fn add_unnamed(
    program: &mut Program,
    header: Header,
    selection: Selection,
    body: Vec<Statement>,
    purpose: Purpose,
) -> SubunitId {
    let kind =
        if matches!(purpose, Purpose::Listed(_)) { LatencyKind::Listed } else { LatencyKind::Override };
    let key = Arc::make_mut(&mut program.names).intern(&format!("(#{})", program.latencies.len()));
    let arguments = header.parameters.iter().map(|it| Selector::Named(it.name, Narrowing::Whole)).collect();
    let call = Call { guard: Vec::new(), name: Ident { name: key, ..header.name }, arguments };
    program.latencies.add(key, Latency { header: header.clone(), body, kind });
    program.purposes.push(purpose);
    program.subunits.items.push(Subunit { header, selection, latencies: vec![call], inline: None })
}
