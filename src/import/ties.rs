//! Ties instructions to subunits. Sets of instructions that recur get a name, as a subunit with no
//! rules, so that each model need not spell them out again.

use super::layout::Namespace;
use super::patterns::PatternWriter;
use crate::id::{Map, OrderedMap, Set};

/// Fewer instructions than this are as quickly spelled out as named.
const SMALLEST_NAMED: usize = 4;

pub struct Ties {
    /// The named sets, each with its bases and patterns.
    pub sets: Vec<(String, Vec<String>)>,
    /// The bases and patterns of each subunit.
    pub of_subunit: Vec<Vec<String>>,
}

/// A set that could be named, as a list of atoms: instructions that no subunit tells apart.
struct Candidate {
    atoms: Vec<usize>,
    size: usize,
    /// The name that LLVM's own classes suggest.
    name: Option<String>,
}

/// `families` are the sets that the target's own scheduling classes make.
pub fn tie(
    subunits: &[&[u32]],
    families: Vec<(String, Vec<u32>)>,
    names: Vec<&str>,
    namespace: &mut Namespace,
) -> Ties {
    let atom_of = refine(names.len(), subunits.iter().copied());
    let mut atoms: Vec<Vec<u32>> = vec![Vec::new(); atom_of.iter().max().map_or(0, |last| last + 1)];
    (0..).zip(&atom_of).for_each(|(instruction, &atom)| atoms[atom].push(instruction));
    let as_atoms = |instructions: &[u32]| {
        let mut list: Vec<usize> =
            instructions.iter().map(|&instruction| atom_of[instruction as usize]).collect();
        list.sort_unstable();
        list.dedup();
        list
    };
    let wanted: Vec<Vec<usize>> = subunits.iter().map(|instructions| as_atoms(instructions)).collect();
    let size = |list: &[usize]| list.iter().map(|&atom| atoms[atom].len()).sum::<usize>();
    let mut distinct: OrderedMap<Vec<usize>, Option<String>> = OrderedMap::default();
    for (name, instructions) in
        families.into_iter().filter(|family| size(&as_atoms(&family.1)) == family.1.len())
    {
        distinct.entry(as_atoms(&instructions)).or_insert(Some(name));
    }
    wanted
        .iter()
        .cloned()
        .chain((0..atoms.len()).map(|atom| vec![atom]))
        .for_each(|list| _ = distinct.entry(list).or_default());
    let mut candidates: Vec<Candidate> =
        distinct.into_iter().map(|(atoms, name)| Candidate { size: size(&atoms), atoms, name }).collect();
    candidates.retain(|candidate| candidate.size >= SMALLEST_NAMED);
    candidates.sort_by_key(|candidate| std::cmp::Reverse(candidate.size));

    // A name that is used once saves nothing. Dropping it lets smaller sets take its place.
    let (covers, inner) = loop {
        let mut starting_at = vec![Vec::new(); atoms.len()];
        candidates.iter().enumerate().for_each(|(at, candidate)| starting_at[candidate.atoms[0]].push(at));
        let covers: Vec<_> = wanted.iter().map(|list| cover(list, None, &candidates, &starting_at)).collect();
        let (mut uses, mut inner) = (vec![0; candidates.len()], Map::default());
        covers.iter().flat_map(|cover| &cover.0).for_each(|&at| uses[at] += 1);
        for (at, candidate) in candidates.iter().enumerate() {
            if uses[at] > 0 {
                inner
                    .entry(at)
                    .or_insert(cover(&candidate.atoms, Some(at), &candidates, &starting_at))
                    .0
                    .iter()
                    .for_each(|&part| uses[part] += 1);
            }
        }
        if !uses.contains(&1) {
            break (covers, inner);
        }
        let mut uses = uses.into_iter();
        candidates.retain(|_| uses.next() != Some(1));
    };

    let mut named: Vec<usize> = inner.keys().copied().collect();
    named.sort_by_key(|&at| (atoms[candidates[at].atoms[0]][0], at));
    let name = |&at: &usize| {
        let example = names[atoms[candidates[at].atoms[0]][0] as usize];
        let wishes = [format!("Like_{example}"), format!("Like_{example}_x{}", candidates[at].size)];
        (at, namespace.take(candidates[at].name.clone().into_iter().chain(wishes)))
    };
    let set_names: OrderedMap<usize, String> = named.iter().map(name).collect();
    let writer = PatternWriter::new(names);
    let words = |(sets, rest): &(Vec<usize>, Vec<usize>)| {
        let patterns = writer.write(rest.iter().flat_map(|&atom| atoms[atom].iter().copied()));
        sets.iter().map(|at| set_names[at].clone()).chain(patterns).collect()
    };
    Ties {
        sets: set_names.iter().map(|(at, name)| (name.clone(), words(&inner[at]))).collect(),
        of_subunit: covers.iter().map(words).collect(),
    }
}

/// Numbers the instructions so that two share a number if every set has both or neither.
fn refine<'a>(count: usize, sets: impl Iterator<Item = &'a [u32]>) -> Vec<usize> {
    let (mut numbers, mut next) = (vec![0; count], 0);
    for set in sets {
        let mut split = Map::default();
        for &instruction in set {
            let number = &mut numbers[instruction as usize];
            *number = *split.entry(*number).or_insert_with(|| {
                next += 1;
                next
            });
        }
    }
    let mut dense = crate::id::OrderedSet::default();
    numbers.into_iter().map(|number| dense.insert_full(number).0).collect()
}

/// Disjoint candidates within `atoms`, largest first, and the atoms left over.
fn cover(
    atoms: &[usize],
    except: Option<usize>,
    candidates: &[Candidate],
    starting_at: &[Vec<usize>],
) -> (Vec<usize>, Vec<usize>) {
    let mut left: Set<usize> = atoms.iter().copied().collect();
    let mut offered: Vec<usize> =
        atoms.iter().flat_map(|&atom| &starting_at[atom]).copied().filter(|&at| Some(at) != except).collect();
    offered.sort_unstable();
    offered.retain(|&at| {
        let fits = candidates[at].atoms.iter().all(|atom| left.contains(atom));
        candidates[at].atoms.iter().filter(|_| fits).for_each(|atom| _ = left.remove(atom));
        fits
    });
    (offered, atoms.iter().copied().filter(|atom| left.contains(atom)).collect())
}
