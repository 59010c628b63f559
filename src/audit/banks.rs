//! Which classes of registers are equally wide, and which lie in one register file.

use crate::id::{IdVec, Map, Set};
use crate::model::{ClassId, Model, RegisterId, Type};

/// Registers of one width in one file. Its classes differ only in which of them an encoding can name.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Bank {
    /// The first of the classes whose registers overlap.
    pub file: ClassId,
    /// The most parts that a register has, which orders the banks of one file.
    pub width: usize,
}

pub struct Banks {
    banks: IdVec<ClassId, Bank>,
    /// The classes that are narrower than every register of their file that clears the rest.
    merging: Set<ClassId>,
}

impl Banks {
    pub fn new(model: &Model) -> Self {
        let (classes, traits) = (&model.register_classes, &model.register_traits);
        // Each class points to an earlier one of its file, or else to itself.
        let mut earlier: IdVec<ClassId, ClassId> = classes.entries().map(|(id, _)| id).collect();
        let mut first_users: Map<RegisterId, ClassId> = Map::default();
        for (id, class) in classes.entries() {
            for part in class.members.iter().flat_map(|&register| traits.variable_parts(register)) {
                let first = *first_users.entry(part).or_insert(id);
                let [one, other] = [id, first].map(|it| earliest(&mut earlier, it));
                earlier[one.max(other)] = one.min(other);
            }
        }
        let mut banks = Vec::new();
        let mut narrowest_clearing: Map<ClassId, usize> = Map::default();
        for (id, class) in classes.entries() {
            let width = class.members.iter().map(|&it| traits[it].parts.len()).max().unwrap_or(0);
            let file = earliest(&mut earlier, id);
            banks.push(Bank { file, width });
            if class.members.iter().any(|&it| traits[it].is_clearing) {
                let narrowest = narrowest_clearing.entry(file).or_insert(width);
                *narrowest = width.min(*narrowest);
            }
        }
        let banks: IdVec<ClassId, Bank> = banks.into_iter().collect();
        let merges = |&id: &ClassId| narrowest_clearing.get(&banks[id].file) > Some(&banks[id].width);
        Banks { merging: banks.ids().filter(merges).collect(), banks }
    }

    /// `None` for what is no class of registers.
    pub fn of(&self, ty: Type) -> Option<Bank> {
        if let Type::Class(class) = ty { Some(self.banks[class]) } else { None }
    }

    /// Whether a write to such a register keeps the rest of a wider one, where a wider write would not.
    pub fn merges(&self, ty: Type) -> bool {
        matches!(ty, Type::Class(class) if self.merging.contains(&class))
    }
}

/// The end of the chain from `class`. It shortens the chain on the way.
fn earliest(earlier: &mut IdVec<ClassId, ClassId>, mut class: ClassId) -> ClassId {
    while earlier[class] != class {
        earlier[class] = earlier[earlier[class]];
        class = earlier[class];
    }
    class
}
