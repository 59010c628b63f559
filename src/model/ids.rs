//! The ids of everything that a description defines.

use crate::id::ids;

ids!(
    CpuId,
    TemplateId,
    GroupId,
    SubunitId,
    LatencyId,
    InstructionId,
    OperandTypeId,
    ClassId,
    RegisterId,
    PredicateId,
    SetId,
    ShapeId,
    TraitsId
);

ids! {
    /// Instructions that behave alike on every CPU: same operands, subunits and opcode tests.
    SchedClassId,
    /// Instructions that no stated distance tells apart.
    PairGroup,
    /// The rest are local to one CPU.
    UnitId, SlotId, ResourceId, KindId, InstanceId, BehaviorId,
}
