//! A list of names as a tree, in which names that start alike share a path.

use std::ops::Range;

pub struct Trie<'a> {
    /// The root comes first, unless there are no names.
    nodes: Vec<Node<'a>>,
    /// The byte that each node's label starts with, kept apart so that a search reads little memory.
    initials: Vec<u8>,
    /// The positions of the names in the list, in the order of their bytes.
    sorted: Vec<u32>,
}

pub struct Node<'a> {
    /// The bytes that all its names have after those of its parent. Only the root's can be none.
    pub label: &'a [u8],
    /// Indices into `nodes`.
    children: Range<u32>,
    /// Indices into `sorted`. The first `ending` names end here, and the children have the others.
    names: Range<u32>,
    ending: u32,
}

/// A place within the label of a node.
pub struct Place<'t> {
    pub node: &'t Node<'t>,
    pub unread: &'t [u8],
}

impl<'t> Place<'t> {
    pub fn before(node: &'t Node<'t>) -> Self {
        Place { node, unread: node.label }
    }
}

impl<'a> Trie<'a> {
    pub fn new(names: &[&'a str]) -> Self {
        let mut sorted: Vec<u32> = (0..names.len() as u32).collect();
        sorted.sort_by_key(|&position| names[position as usize]);
        let texts: Vec<&[u8]> = sorted.iter().map(|&position| names[position as usize].as_bytes()).collect();

        let mut nodes = Vec::with_capacity(2 * texts.len());
        // For each node, the length of the path down to it, its label included.
        let mut depths = Vec::with_capacity(2 * texts.len());
        if !texts.is_empty() {
            nodes.push(Node::new(&texts, 0, 0));
            depths.push(nodes[0].label.len());
        }
        // Breadth first, so that the children of a node lie side by side.
        let mut parent = 0;
        while let Some(&depth) = depths.get(parent) {
            let first_child = nodes.len() as u32;
            let mut start = (nodes[parent].names.start + nodes[parent].ending) as usize;
            let end = nodes[parent].names.end as usize;
            for branch in texts[start..end].chunk_by(|a, b| a[depth] == b[depth]) {
                let child = Node::new(branch, start, depth);
                depths.push(depth + child.label.len());
                nodes.push(child);
                start += branch.len();
            }
            nodes[parent].children = first_child..nodes.len() as u32;
            parent += 1;
        }
        let initials = nodes.iter().map(|node| node.label.first().copied().unwrap_or(0)).collect();
        Trie { nodes, initials, sorted }
    }

    pub fn root(&self) -> Option<&Node<'a>> {
        self.nodes.first()
    }

    /// Each child of a node, after the byte that its label starts with.
    pub fn children(&self, node: &Node) -> impl Iterator<Item = (u8, &Node<'a>)> {
        let children = node.children.start as usize..node.children.end as usize;
        self.initials[children.clone()].iter().copied().zip(&self.nodes[children])
    }

    /// The place after these bytes, if any name starts with them.
    pub fn find(&self, bytes: &[u8]) -> Option<Place<'_>> {
        let mut place = Place::before(self.root()?);
        for &byte in bytes {
            if !self.turn_to(&mut place, byte) {
                return None;
            }
            place.unread = &place.unread[1..];
        }
        Some(place)
    }

    /// Whether a name goes on from `place` with this byte. If so, `place.unread` now starts with it.
    #[inline]
    pub fn turn_to<'t>(&'t self, place: &mut Place<'t>, byte: u8) -> bool {
        if let Some(&next) = place.unread.first() {
            return next == byte;
        }
        let children = place.node.children.start as usize..place.node.children.end as usize;
        let Some(child) = self.initials[children.clone()].iter().position(|&initial| initial == byte) else {
            return false;
        };
        *place = Place::before(&self.nodes[children.start + child]);
        true
    }

    /// The positions of the names that pass through a node or end at it.
    pub fn names_under(&self, node: &Node) -> &[u32] {
        &self.sorted[node.names.start as usize..node.names.end as usize]
    }

    pub fn names_ending_at(&self, node: &Node) -> &[u32] {
        &self.names_under(node)[..node.ending as usize]
    }
}

impl<'a> Node<'a> {
    /// `texts` are the sorted names from `start` on, and agree in their first `depth` bytes.
    fn new(texts: &[&'a [u8]], start: usize, depth: usize) -> Self {
        let mut label = &texts[0][depth..];
        if let [_, .., last] = texts {
            let shared = label.iter().zip(&last[depth..]).take_while(|(a, b)| a == b).count();
            label = &label[..shared];
        }
        let ending = texts.iter().take_while(|text| text.len() == depth + label.len()).count();
        Node {
            label,
            children: 0..0,
            names: start as u32..(start + texts.len()) as u32,
            ending: ending as u32,
        }
    }
}
