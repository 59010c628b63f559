//! Lines an old interface up with a new one: instructions, their operands, and the names of other things.

use super::Version;
use super::opcodes;
use super::operands::{self, OperandMap};
use crate::diagnostic::wording::likeness;
use crate::id::{IdVec, Map, OrderedMap, OrderedSet, Set};
use crate::model::{InstructionId, SchedClassId, Type};
use crate::source::Name;

#[derive(Clone)]
pub struct Alignment {
    /// By old instruction.
    pub successors: IdVec<InstructionId, Option<InstructionId>>,
    /// The old instructions that have a new name, each with whether that is a guess.
    pub renamed: OrderedMap<InstructionId, bool>,
    pub guesses: usize,
    /// The new instructions that no old one became.
    pub added: Vec<InstructionId>,
    pub groups: Vec<Group>,
    pub maps: OrderedSet<OperandMap>,
    /// The registers, register classes and operand types that are gone, each with its new name if it has one.
    pub types: OrderedMap<Name, Option<Name>>,
}

/// Instructions that behave alike before, and alike after.
#[derive(Clone)]
pub struct Group {
    /// The old and the new id of each.
    pub members: Vec<[InstructionId; 2]>,
    pub classes: [SchedClassId; 2],
    /// An index of `Alignment::maps`.
    pub map: usize,
    /// Their operands differ in a name, a place or a type.
    pub is_reshaped: bool,
}

impl Alignment {
    pub fn new(versions: [Version; 2]) -> Self {
        let [old, new] = versions;
        let mut successors = old.model.instructions.map(|it| new.model.instructions.find(it.name.name));
        let gone: Vec<_> = successors.ids().filter(|&id| successors[id].is_none()).collect();
        let is_new =
            |&id: &InstructionId| old.model.instructions.find(new.model.instructions[id].name.name).is_none();
        let mut added: Vec<_> = new.model.instructions.ids().filter(is_new).collect();
        let mut renamed = OrderedMap::default();
        for rename in opcodes::find_renames(versions, &gone, &added) {
            successors[rename.old] = Some(rename.new);
            renamed.insert(rename.old, rename.is_guess);
        }
        let heirs: Set<_> = renamed.keys().map(|&id| successors[id]).collect();
        added.retain(|&id| !heirs.contains(&Some(id)));
        let mut alignment = Alignment {
            successors,
            guesses: renamed.values().filter(|&&is_guess| is_guess).count(),
            renamed,
            added,
            groups: Vec::new(),
            maps: OrderedSet::default(),
            types: OrderedMap::default(),
        };
        alignment.sort_into_groups(versions);
        alignment.types = alignment.gone_types(versions);
        alignment
    }

    /// The same, for the new instructions under edited rules.
    pub fn regrouped(&self, versions: [Version; 2]) -> Self {
        let mut alignment = Alignment { groups: Vec::new(), maps: OrderedSet::default(), ..self.clone() };
        alignment.sort_into_groups(versions);
        alignment
    }

    fn sort_into_groups(&mut self, versions: [Version; 2]) {
        let mut groups = OrderedMap::default();
        let mut unchanged_shapes = Map::default();
        for (old, &new) in self.successors.entries() {
            let Some(ids) = new.map(|new| [old, new]) else { continue };
            let instructions = [0, 1].map(|at| &versions[at].model.instructions[ids[at]]);
            let classes = [0, 1].map(|at| versions[at].model.class_of(ids[at]));
            let group = groups.entry((classes, instructions.map(|it| it.traits))).or_insert_with(|| {
                let unchanged =
                    *unchanged_shapes.entry(instructions.map(|it| it.shape)).or_insert_with(|| {
                        let count = versions[0].model.shape_of(old).leaves.len();
                        have_same_operands(versions, ids)
                            .then(|| self.maps.insert_full(OperandMap::unchanged(count)).0)
                    });
                let map =
                    unchanged.unwrap_or_else(|| self.maps.insert_full(operands::align(versions, ids)).0);
                Group { members: Vec::new(), classes, map, is_reshaped: unchanged.is_none() }
            });
            group.members.push(ids);
        }
        self.groups = groups.into_values().collect();
    }

    /// A name lives on in the new name that most of its operands now have, or in the new class with its members.
    fn gone_types(&self, [old, new]: [Version; 2]) -> OrderedMap<Name, Option<Name>> {
        let [old_names, new_names] = [old, new].map(Version::declared_types);
        let mut votes: OrderedMap<Name, OrderedMap<Name, usize>> =
            old_names.difference(&new_names).map(|&name| (name, OrderedMap::default())).collect();
        let mut vote = |from: Option<Name>, to: Option<Name>| {
            if let (Some(votes), Some(to)) = (from.and_then(|from| votes.get_mut(&from)), to)
                && !old_names.contains(&to)
            {
                *votes.entry(to).or_default() += 1;
            }
        };
        for group in self.groups.iter().filter(|group| group.is_reshaped) {
            let [was, is] =
                [old.model.class_shape(group.classes[0]), new.model.class_shape(group.classes[1])];
            for (leaf, &to) in was.leaves.iter().zip(&self.maps[group.map].successors) {
                let Some(heir) = to.map(|to| &is.leaves[to as usize]) else { continue };
                vote(old.type_name(leaf.ty), new.type_name(heir.ty));
                vote(old.type_name(leaf.field_type), new.type_name(heir.field_type));
            }
        }
        let members = |version: Version, class| -> Vec<Name> {
            let members = &version.model.register_classes[class].members;
            members.iter().map(|&id| version.model.registers[id].name).collect()
        };
        let fresh: Vec<Name> = new_names.difference(&old_names).copied().collect();
        let mut gone = OrderedMap::default();
        for (name, votes) in votes {
            let voted = votes.into_iter().max_by_key(|vote| vote.1).map(|vote| vote.0);
            let heir = voted.or_else(|| match old.program.type_named(name)? {
                Type::Class(class) => {
                    let own: Set<Name> = members(old, class).into_iter().collect();
                    let has_same_members = |&other: &Name| {
                        let class = new.model.register_classes.find(other);
                        class.is_some_and(|class| members(new, class).into_iter().collect::<Set<_>>() == own)
                    };
                    likeliest(old, name, fresh.iter().copied().filter(has_same_members), 0)
                }
                Type::Register(_) => {
                    let classes = old.classes_holding(name);
                    let is_alike = |&other: &Name| {
                        new.model.registers.find(other).is_some() && new.classes_holding(other) == classes
                    };
                    let least = if classes.is_empty() { 50 } else { 0 };
                    likeliest(old, name, fresh.iter().copied().filter(is_alike), least)
                }
                Type::Operand(_) | Type::Any => None,
            });
            gone.insert(name, heir);
        }
        gone
    }

    /// What a register, a class or a type is called now.
    pub fn type_now(&self, name: Name) -> Name {
        self.types.get(&name).copied().flatten().unwrap_or(name)
    }
}

/// The one candidate that is most like `name`, and at least `least` percent.
pub fn likeliest(
    old: Version,
    name: Name,
    candidates: impl Iterator<Item = Name>,
    least: u32,
) -> Option<Name> {
    let names = &old.program.names;
    let mut scored: Vec<_> = candidates.map(|other| (likeness(&names[name], &names[other]), other)).collect();
    scored.sort_by_key(|entry| std::cmp::Reverse(entry.0));
    let &(score, best) = scored.first()?;
    (score >= least && scored.get(1).is_none_or(|next| next.0 < score)).then_some(best)
}

fn have_same_operands(versions: [Version; 2], ids: [InstructionId; 2]) -> bool {
    let [old, new] = [0, 1].map(|at| {
        let version = versions[at];
        let shape = version.model.shape_of(ids[at]);
        let leaves = shape.leaves.iter().map(move |leaf| {
            (
                leaf.path,
                leaf.direction,
                leaf.is_register(),
                version.type_name(leaf.ty),
                version.type_name(leaf.field_type),
            )
        });
        ((shape.variadic, shape.has_variadic_results), leaves)
    });
    old.0 == new.0 && old.1.eq(new.1)
}
