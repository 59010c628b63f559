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
    mut overrides: Vec<(Option<CpuId>, Override)>,
    out: &mut Diagnostics,
) {
    // A CPU's own come after those of the top level, wherever they stand. Its bases' are already before its own.
    overrides.sort_by_key(|(cpu, _)| cpu.is_some());
    for (cpu, Override { replaced, selection, body, span, .. }) in overrides {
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
