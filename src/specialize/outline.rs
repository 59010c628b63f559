//! Notes where a CPU's classes are stated, and which patterns choose its instructions.

use super::instances::Instance;
use crate::id::IdVec;
use crate::model::{CpuId, InstanceId, Outline, StatedClass};
use crate::resolve::Program;
use crate::syntax::ast::{self, StatementKind};

pub(super) fn new(program: &Program, cpu: CpuId, instances: &IdVec<InstanceId, Instance>) -> Outline {
    let mut outline = Outline::default();
    for timed in program.timed[cpu].values() {
        let latency = &program.latencies[timed.latency];
        let mut has_if = false;
        ast::walk(&latency.body, &mut |statement| has_if |= matches!(statement.kind, StatementKind::If(_)));
        outline.classes.push(StatedClass { name: timed.name, statement: latency.header.span, has_if });
    }
    for (id, instance) in instances.entries() {
        let Some(subunit) = instance.site.subunit else { continue };
        let patterns = &program.subunits[subunit].selection.included.patterns;
        if !patterns.is_empty() {
            outline.patterns.insert(id, patterns.clone());
        }
    }
    outline
}
