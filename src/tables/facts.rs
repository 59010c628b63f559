//! Packs what running code needs: register overlap, instructions' clauses, and an out-of-order core.

use super::{Packer, flags, optional_field};
use crate::id::Id;
use crate::model::{Idiom, IdiomKind, Machine, Model, RegisterTrait};
use crate::runtime::rows::*;

impl Packer {
    pub(super) fn register_traits(&mut self, model: &Model) {
        let all = &model.register_traits;
        if all.iter().all(RegisterTrait::is_plain) {
            return;
        }
        let around = all.around();
        for (id, own) in all.entries() {
            let mut parts: Vec<usize> = own.parts.iter().chain([&id]).map(|part| part.index()).collect();
            parts.sort_unstable();
            let row = RegisterRow {
                flags: flags([
                    (own.is_constant, RegisterRow::CONSTANT),
                    (own.is_clearing, RegisterRow::CLEARING),
                ]),
                parts: self.registers.indices(parts),
                around: self.registers.indices(around[id].iter().map(|whole| whole.index())),
            };
            self.registers.push(row);
        }
    }

    pub(super) fn instruction_traits(&mut self, model: &Model) {
        if model.traits.len() <= 1 {
            return;
        }
        for traits in model.traits.iter() {
            let ties = traits.ties.iter();
            let ties = ties.map(|tie| TieRow { result: tie.result as usize, source: tie.source as usize });
            self.traits.push(TraitsRow {
                effects: optional_field(traits.effects.map(|effects| effects.0.into())),
                ties: self.ties.list(ties),
                clears: self.numbers.numbers(&traits.clears),
                has_variadic_results: traits.has_variadic_results.into(),
            });
        }
        for instruction in model.instructions.iter() {
            self.tables.opcode_traits.push(instruction.traits.0);
        }
    }

    /// A row with only these facts filled in.
    pub(super) fn out_of_order(&mut self, model: &Model, machine: &Machine) -> CpuRow {
        let core = &machine.out_of_order;
        let mut files = Vec::new();
        for file in &core.register_files {
            files.push(RegisterFileRow {
                name: self.name(model.text(file.name)),
                size: file.size as usize,
                moves_per_cycle: file.moves_per_cycle as usize,
                eliminates_only_zero: file.eliminates_only_zero.into(),
            });
        }
        let mut renamings = Vec::new();
        if !files.is_empty() {
            for (register, renaming) in core.renamings(model).entries() {
                let Some(renaming) = renaming else { continue };
                renamings.push(RenamingRow {
                    register: register.index(),
                    file: renaming.file,
                    cost: renaming.cost as usize,
                    renamed_as: renaming.renamed_as.index(),
                    eliminates: renaming.eliminates.into(),
                });
            }
        }
        let mut idioms: Vec<_> = core.idioms.iter().map(|idiom| self.idiom(model, idiom)).collect();
        for (kind, side) in (IdiomRow::FUSED..).zip(machine.fusions.iter().flat_map(|fusion| &fusion.sides)) {
            for fused in side {
                idioms.push(IdiomRow {
                    opcode: fused.instruction.index(),
                    kind,
                    test: optional_field(
                        fused.condition.as_ref().map(|condition| self.test(model, &condition.test)),
                    ),
                    sources: self.numbers.numbers(&fused.tied),
                    first_variadic: 0,
                });
            }
        }
        idioms.sort_by_key(|row| (row.opcode, row.kind));
        CpuRow {
            retire_width: core.retire.map_or(0, |retire| retire.width) as usize,
            in_flight: machine.micro_ops_in_flight() as usize,
            load_queue: core.load_queue.map_or(0, |queue| queue.size) as usize,
            store_queue: core.store_queue.map_or(0, |queue| queue.size) as usize,
            register_files: self.register_files.list(files),
            renamings: self.renamings.list(renamings),
            idioms: self.idioms.list(idioms),
            ..CpuRow::default()
        }
    }

    fn idiom(&mut self, model: &Model, idiom: &Idiom) -> IdiomRow {
        let shape = model.shape_of(idiom.instruction);
        let ignores_variadic = idiom.kind != IdiomKind::Move
            && idiom.sources.is_empty()
            && shape.variadic
            && !model.traits_of(idiom.instruction).has_variadic_results;
        IdiomRow {
            opcode: idiom.instruction.index(),
            kind: match idiom.kind {
                IdiomKind::Zero => IdiomRow::ZERO,
                IdiomKind::Independent => IdiomRow::INDEPENDENT,
                IdiomKind::Move => IdiomRow::MOVE,
            },
            test: optional_field(idiom.condition.as_ref().map(|condition| self.test(model, &condition.test))),
            sources: self.numbers.numbers(&idiom.ignored(model)),
            first_variadic: optional_field(ignores_variadic.then_some(shape.leaves.len())),
        }
    }
}
