//! Partitions a CPU's hardware into `ProcResource`s, and covers them with `ProcResGroup`s.

use super::demands::{Atom, Demand, Wanted};
use super::text::{comments, joined, record};
use super::{Export, Note, overlay};
use crate::id::{Map, OrderedMap, OrderedSet};
use crate::model::{KindId, Machine, Model};
use crate::source::Span;
use petgraph::unionfind::UnionFind;
use std::collections::BTreeSet;

/// Atoms that no demand tells apart.
struct Block {
    name: String,
    atoms: Vec<Atom>,
    /// The set that is just this block, and lends it its name.
    owner: Option<usize>,
    buffer: Option<u32>,
}

/// What a demand can name.
struct Choice {
    name: String,
    blocks: BTreeSet<usize>,
    is_group: bool,
    /// The phase that LLVM's cycle 0 stands for.
    origin: i64,
}

pub struct Resources<'a> {
    machine: &'a Machine,
    blocks: Vec<Block>,
    choices: OrderedMap<Wanted, Choice>,
    /// TableGen wants a group around any two that overlap.
    umbrellas: Vec<(String, BTreeSet<usize>)>,
}

impl<'a> Resources<'a> {
    pub fn new(export: &mut Export, stem: &str, machine: &'a Machine, demands: &[&Demand]) -> Self {
        let has_fus =
            demands.iter().any(|demand| matches!(demand.wanted.atoms(machine)[0], Atom::Instance(_)));
        let kinds = machine.kinds.entries().filter(|(_, kind)| has_fus && kind.complete);
        let wanted: OrderedSet<Wanted> =
            kinds.map(|(id, _)| Wanted::Kind(id)).chain(demands.iter().map(|it| it.wanted.clone())).collect();
        let mut sets_of: OrderedMap<Atom, Vec<usize>> = OrderedMap::default();
        for (index, set) in wanted.iter().enumerate() {
            set.atoms(machine).into_iter().for_each(|atom| sets_of.entry(atom).or_default().push(index));
        }
        let mut partition: OrderedMap<Vec<usize>, Vec<Atom>> = OrderedMap::default();
        sets_of.into_iter().for_each(|(atom, sets)| partition.entry(sets).or_default().push(atom));
        let (mut members, mut linked) = (vec![BTreeSet::new(); wanted.len()], UnionFind::new(wanted.len()));
        for (block, sets) in partition.keys().enumerate() {
            for &set in sets {
                members[set].insert(block);
                linked.union(sets[0], set);
            }
        }

        // Only the distances between claims on one resource matter, so the earliest is at cycle 0.
        let mut origins: Map<usize, i64> = Map::default();
        for demand in demands {
            let set = wanted.get_index_of(&demand.wanted).unwrap_or_default();
            let is_fus = matches!(demand.wanted.atoms(machine)[0], Atom::Instance(_));
            let origin = origins.entry(linked.find(set));
            let origin = origin.or_insert(if is_fus { machine.first_execute.into() } else { i64::MAX });
            *origin = demand.start.min(*origin);
        }

        let name = |export: &mut Export, set: &Wanted| {
            let label = label(export, machine, set, has_fus);
            let made_up = format!("{stem}_{label}");
            let is_described = match set {
                Wanted::Kind(_) => true,
                Wanted::OneOf(atoms) => atoms.len() == 1 && !(has_fus && matches!(atoms[0], Atom::Unit(_))),
            };
            if is_described { export.described(&label, &made_up) } else { export.names.fresh(&made_up) }
        };
        let mut names: Vec<String> = wanted.iter().map(|set| name(export, set)).collect();
        let is_group =
            |set: usize| matches!(wanted[set], Wanted::Kind(kind) if !machine.kinds[kind].members.is_empty());
        let mut blocks = Vec::new();
        for (sets, atoms) in partition {
            let owner = sets.iter().copied().find(|&set| members[set].len() == 1 && !is_group(set));
            let name =
                owner.map_or_else(|| name(export, &Wanted::OneOf(atoms.clone())), |set| names[set].clone());
            blocks.push(Block {
                name,
                atoms,
                owner,
                buffer: buffer(machine, &wanted[owner.unwrap_or(sets[0])]),
            });
        }
        let umbrellas = uncovered(&members, &linked)
            .map(|blocks| (export.names.fresh(&format!("{stem}_Overlap")), blocks))
            .collect();
        let choice = |(index, (set, members)): (usize, (Wanted, BTreeSet<usize>))| {
            let is_group = members.iter().all(|&block| blocks[block].owner != Some(index));
            let origin = origins.get(&linked.find(index)).copied().unwrap_or(0);
            (set, Choice { name: std::mem::take(&mut names[index]), blocks: members, is_group, origin })
        };
        let choices = wanted.into_iter().zip(members).enumerate().map(choice).collect();
        Resources { machine, blocks, choices, umbrellas }
    }

    /// A kind's `Super`, and whether LLVM's field can name it: only between plain resources.
    fn parent(&self, child: &Wanted) -> Option<(Wanted, bool)> {
        let Wanted::Kind(kind) = child else { return None };
        let parent = Wanted::Kind(self.machine.kinds[*kind].parent?);
        let plain = !self.choices[child].is_group && !self.choices.get(&parent)?.is_group;
        Some((parent, plain))
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.choices.values().map(|choice| &*choice.name)
    }

    /// The record of a kind, if it has one.
    pub fn of_kind(&self, kind: KindId) -> Option<&str> {
        self.choices.get(&Wanted::Kind(kind)).map(|choice| &*choice.name)
    }

    /// The resources to list for a demand, with its acquire and release cycles.
    pub fn uses(&self, demand: &Demand) -> Vec<(&str, i64, i64)> {
        let choice = &self.choices[&demand.wanted];
        let chain =
            std::iter::successors(Some((demand.wanted.clone(), false)), |(kind, _)| self.parent(kind));
        let listed = chain.filter(|(_, implied)| !implied).map(|(kind, _)| &*self.choices[&kind].name);
        listed.map(|name| (name, demand.start - choice.origin, demand.end - choice.origin)).collect()
    }

    /// The records that TableGen charges along with a listed one: each `Super`, and each group around it.
    pub fn implied(&self, name: &str) -> Vec<&str> {
        let Some((set, own)) = self.choices.iter().find(|(_, choice)| choice.name == name) else {
            return Vec::new();
        };
        let above = |set: &Wanted| self.parent(set).filter(|(_, is_field)| *is_field).map(|(set, _)| set);
        let supers = std::iter::successors(above(set), above).map(|set| &*self.choices[&set].name);
        let groups = self.choices.values().filter(|it| it.is_group).map(|it| (&it.name, &it.blocks));
        let groups = groups.chain(self.umbrellas.iter().map(|(name, blocks)| (name, blocks)));
        let around = groups.filter(|(other, blocks)| *other != name && blocks.is_superset(&own.blocks));
        supers.chain(around.map(|(name, _)| name.as_str())).collect()
    }

    /// The rows that TableGen makes of some demands: it adds each `Super`, and each group around one.
    pub fn rows(&self, demands: &[Demand]) -> usize {
        let chain = |demand: &Demand| {
            std::iter::successors(Some(demand.wanted.clone()), |kind| Some(self.parent(kind)?.0))
        };
        let taken: Vec<_> = demands.iter().flat_map(chain).map(|set| &self.choices[&set].blocks).collect();
        let all = self.choices.values().map(|it| &it.blocks).chain(self.umbrellas.iter().map(|it| &it.1));
        all.filter(|blocks| taken.iter().any(|part| blocks.is_superset(part))).count()
    }

    /// The members that a group lists again. LLVM counts their units each time.
    fn repeats<'b>(&'b self, model: &'b Model, group: &Wanted) -> Vec<&'b String> {
        let Wanted::Kind(group) = group else { return Vec::new() };
        let settings = model.cpu_settings(self.machine.cpu);
        let names = overlay::list(settings.get(Some(self.machine.kinds[*group].name.name), "Repeats"));
        let kinds = names.iter().filter_map(|name| self.machine.kind_by_name.get(&name.name));
        let members = kinds.filter(|kind| self.machine.kinds[*group].members.contains(kind));
        let blocks =
            members.filter_map(|&kind| self.choices.get(&Wanted::Kind(kind))).flat_map(|it| &it.blocks);
        blocks.map(|&block| &self.blocks[block].name).collect()
    }

    /// They come in the description's order.
    pub fn write(&self, export: &mut Export, text: &mut String) {
        let model = export.input.model;
        let size = |buffer: Option<u32>| buffer.map(|size| format!("BufferSize = {size}"));
        let parent = |block: &Block| {
            let (parent, _) =
                self.parent(self.choices.get_index(block.owner?)?.0).filter(|parent| parent.1)?;
            Some(&self.choices[&parent])
        };
        // A `Super` is defined before the records that name it.
        let above = |block: &&Block| Some(&self.blocks[*parent(block)?.blocks.first()?]);
        let mut blocks: Vec<_> = self.blocks.iter().collect();
        blocks.sort_by_key(|&block| (std::iter::successors(Some(block), above).count(), block.atoms[0]));
        for block in blocks {
            comments(text, 2, &export.comments.of(place(self.machine, block.atoms[0])));
            let parent = parent(block).map(|parent| format!("Super = {}", parent.name));
            let fields: Vec<_> = size(block.buffer).into_iter().chain(parent).collect();
            record(text, 2, &format!("{} : ProcResource<{}>", block.name, block.atoms.len()), &fields);
        }
        let named = self.choices.iter().filter(|(_, choice)| choice.is_group);
        let named = named.map(|(set, choice)| (&choice.name, &choice.blocks, Some(set)));
        for (name, blocks, set) in named.chain(self.umbrellas.iter().map(|it| (&it.0, &it.1, None))) {
            if let Some(&Wanted::Kind(kind)) = set {
                comments(text, 2, &export.comments.of(self.machine.kinds[kind].name.span));
            }
            let repeats = set.into_iter().flat_map(|set| self.repeats(model, set));
            let members = joined(blocks.iter().map(|&block| &self.blocks[block].name).chain(repeats));
            let buffer = set.and_then(|set| buffer(self.machine, set));
            record(text, 2, &format!("{name} : ProcResGroup<[{members}]>"), size(buffer).as_slice());
        }
    }
}

/// llvm-mca has a bit of a 64-bit mask for each resource and group among a CPU's `records`, queues included.
pub fn too_many(cpu: &str, records: &str) -> Option<Note> {
    let classes =
        records.lines().filter_map(|line| line.trim_start().strip_prefix("def ")?.split_once(" : "));
    let count = classes.filter(|(_, class)| class.starts_with("ProcRes")).count();
    if count <= 64 {
        return None;
    }
    let message = format!("`{cpu}` has {count} resources and groups; llc can use them, but llvm-mca only 64");
    Some(Note { code: "many-resources", message })
}

fn place(machine: &Machine, atom: Atom) -> Span {
    match atom {
        Atom::Instance(unit) | Atom::Unit(unit) => machine.units[unit].name.span,
        Atom::Slot(slot) => machine.slots[slot].name.span,
        Atom::Resource(resource) => machine.resources[resource].name.span,
    }
}

fn buffer(machine: &Machine, set: &Wanted) -> Option<u32> {
    match set {
        Wanted::Kind(kind) => machine.kinds[*kind].buffer,
        Wanted::OneOf(atoms) => match atoms[0] {
            Atom::Instance(unit) => machine.units[unit].templates.first()?.buffer,
            _ => Some(0),
        },
    }
}

/// The blocks of each family of linked sets in which two overlap with no set around both.
fn uncovered(
    members: &[BTreeSet<usize>],
    linked: &UnionFind<usize>,
) -> impl Iterator<Item = BTreeSet<usize>> + use<> {
    let mut families: OrderedMap<usize, Vec<&BTreeSet<usize>>> = OrderedMap::default();
    for (set, blocks) in members.iter().enumerate().filter(|(_, blocks)| blocks.len() > 1) {
        families.entry(linked.find(set)).or_default().push(blocks);
    }
    let lacks_cover = |sets: &&Vec<&BTreeSet<usize>>| {
        let covered = |a, b| sets.iter().any(|cover| cover.is_superset(a) && cover.is_superset(b));
        sets.iter().any(|&a| sets.iter().any(|&b| !a.is_disjoint(b) && !covered(a, b)))
    };
    let union = |sets: &Vec<&BTreeSet<usize>>| sets.iter().copied().flatten().copied().collect();
    families.values().filter(lacks_cover).map(union).collect::<Vec<_>>().into_iter()
}

fn label(export: &Export, machine: &Machine, set: &Wanted, has_fus: bool) -> String {
    let model = export.input.model;
    let atoms = match set {
        Wanted::Kind(kind) => return model.text(machine.kinds[*kind].name).to_owned(),
        Wanted::OneOf(atoms) => atoms,
    };
    let name = |atom: &Atom| atom_name(model, machine, *atom);
    let issue = if has_fus && matches!(atoms[0], Atom::Unit(_)) { "Issue_" } else { "" };
    match &atoms[..] {
        [first, _, _, .., last] => format!("{issue}{}_to_{}", name(first), name(last)),
        _ => format!("{issue}{}", atoms.iter().map(name).collect::<Vec<_>>().join("_or_")),
    }
}

pub fn atom_name(model: &Model, machine: &Machine, atom: Atom) -> String {
    match atom {
        Atom::Instance(unit) | Atom::Unit(unit) => machine.unit_name(&model.names, unit),
        Atom::Slot(slot) => machine.slot_name(&model.names, slot),
        Atom::Resource(resource) => {
            machine.resources[resource].full_name(&model.names).replace(['[', ']'], "")
        }
    }
}
