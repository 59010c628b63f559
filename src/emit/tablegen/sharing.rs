//! Writes each CPU's records. What CPUs with mostly the same statements have in common, as a derived one
//! and its base do, becomes a multiclass.
//!
//! LLVM ties each record to one model, so every CPU gets its own copies. The multiclass takes a CPU's resources
//! as arguments, and finds its writes and reads by name.

use super::statements::{Statement, renamed, tokens};
use super::text::{Namespace, joined, line, quoted};
use crate::id::{Map, OrderedMap, Set};

/// Fewer statements are easier to read twice.
const FEWEST_SHARED: usize = 20;

/// What stands within one CPU's `let SchedModel`.
#[derive(Default)]
pub struct Block {
    pub model: String,
    pub stem: String,
    /// The records of the resources, and their names by label.
    pub hardware: String,
    pub resources: OrderedMap<String, String>,
    pub statements: Vec<Statement>,
    pub rest: String,
}

impl Block {
    fn label<'a>(&self, name: &'a str) -> &'a str {
        &name[self.stem.len() + 1..]
    }

    fn defined(&self) -> impl Iterator<Item = &super::statements::Defined> {
        self.statements.iter().filter_map(|statement| statement.defined.as_ref())
    }

    /// Each statement in words that do not depend on the CPU's name.
    fn keys(&self) -> Vec<String> {
        let resources = self.resources.iter().map(|(label, name)| (&**name, format!("%{label}")));
        let records = self.defined().map(|it| (&*it.name, format!("@{}", self.label(&it.name))));
        let labels: Map<&str, String> = resources.chain(records).collect();
        let key = |statement: &Statement| {
            let label = statement.defined.as_ref().map_or("", |it| self.label(&it.name));
            format!("{label}:{}", renamed(&statement.text, |word| labels.get(word).map(String::as_str)))
        };
        self.statements.iter().map(key).collect()
    }

    fn wrapped(&self, timing: &str) -> String {
        let parts = [&*self.hardware, timing, &self.rest].map(|part| part.trim_start_matches('\n'));
        let records: Vec<_> = parts.into_iter().filter(|part| !part.is_empty()).collect();
        if records.is_empty() {
            return String::new();
        }
        format!("\nlet SchedModel = {} in {{\n{}}}\n", self.model, records.join("\n"))
    }

    fn alone(&self) -> String {
        let kept: Map<&str, &str> =
            self.defined().filter_map(|it| Some((&*it.name, it.kept.as_deref()?))).collect();
        let lines = |statement: &Statement| {
            let name = statement.defined.as_ref().map(|it| it.kept.as_deref().unwrap_or(&it.name));
            statement.lines(name, |word| kept.get(word).copied())
        };
        self.wrapped(&self.statements.iter().map(lines).collect::<String>())
    }

    /// For each statement, whether it must follow the multiclass, since it names a record of that.
    /// If such a statement is shared, and cannot be, the error has its key.
    fn late<'k>(&self, keys: &'k [String], shared: &Set<&str>) -> Result<Vec<bool>, Vec<&'k str>> {
        let (mut of_multiclass, mut after_it) = (Set::default(), Set::default());
        let (mut late, mut misplaced) = (Vec::new(), Vec::new());
        for (statement, key) in self.statements.iter().zip(keys) {
            let names = |records: &Set<&str>| tokens(&statement.text).any(|word| records.contains(word));
            let name = statement.defined.as_ref().map(|it| &*it.name);
            let is_shared = shared.contains(&**key);
            let is_late = names(&after_it) || !is_shared && (name.is_none() || names(&of_multiclass));
            if is_late {
                after_it.extend(name);
                misplaced.extend(is_shared.then_some(&**key));
            } else if is_shared {
                of_multiclass.extend(name);
            }
            late.push(is_late);
        }
        if misplaced.is_empty() { Ok(late) } else { Err(misplaced) }
    }
}

/// CPUs by their places in the output, and the keys of the statements that they all have.
struct Family<'k> {
    members: Vec<usize>,
    shared: Set<&'k str>,
}

fn families(keys: &[Vec<String>]) -> Vec<Family<'_>> {
    let mut families: Vec<Family> = Vec::new();
    for (member, own) in keys.iter().enumerate() {
        let own: Set<&str> = own.iter().map(String::as_str).collect();
        let fits = |family: &&mut Family| {
            let count = own.intersection(&family.shared).count();
            count >= FEWEST_SHARED && 2 * count >= own.len().max(keys[family.members[0]].len())
        };
        match families.iter_mut().find(fits) {
            Some(family) => {
                family.members.push(member);
                family.shared.retain(|key| own.contains(key));
            }
            None => families.push(Family { members: vec![member], shared: own }),
        }
    }
    families
}

/// The text of each block. A multiclass stands before the first that uses it.
pub fn texts(blocks: &[Block], names: &mut Namespace) -> Vec<String> {
    if let [only] = blocks {
        return vec![only.alone()];
    }
    let keys: Vec<_> = blocks.iter().map(Block::keys).collect();
    let mut texts = vec![String::new(); blocks.len()];
    for Family { members, mut shared } in families(&keys) {
        if let [only] = members[..] {
            texts[only] = blocks[only].alone();
            continue;
        }
        let late = loop {
            match members.iter().map(|&at| blocks[at].late(&keys[at], &shared)).collect::<Result<Vec<_>, _>>()
            {
                Ok(late) => break late,
                Err(misplaced) => misplaced.iter().for_each(|key| _ = shared.remove(key)),
            }
        };
        let is_shared = |member: usize, at: usize| shared.contains(&*keys[member][at]);
        let first = &blocks[members[0]];
        let common = first.statements.iter().enumerate().filter(|&(at, _)| is_shared(members[0], at));
        let multiclass = Multiclass::new(first, common.map(|it| it.1).collect(), names);
        texts[members[0]] = multiclass.definition(first);
        for (&member, late) in members.iter().zip(late) {
            let block = &blocks[member];
            let (mut before, mut after) = (String::new(), String::new());
            for (at, statement) in block.statements.iter().enumerate().filter(|it| !is_shared(member, it.0)) {
                let lines = statement.lines(statement.defined.as_ref().map(|it| &*it.name), |_| None);
                *(if late[at] { &mut after } else { &mut before }) += &lines;
            }
            texts[member] += &block.wrapped(&(before + &multiclass.call(block) + &after));
        }
    }
    texts
}

struct Multiclass<'a> {
    name: String,
    statements: Vec<&'a Statement>,
    /// The labels of the resources that they name.
    parameters: Vec<&'a str>,
}

impl<'a> Multiclass<'a> {
    fn new(first: &'a Block, statements: Vec<&'a Statement>, names: &mut Namespace) -> Self {
        let words: Set<&str> = statements.iter().flat_map(|it| tokens(&it.text)).collect();
        let named = first.resources.iter().filter(|(_, name)| words.contains(name.as_str()));
        let parameters = named.map(|(label, _)| label.as_str()).collect();
        Multiclass { name: names.fresh(&format!("{}_Timing", first.stem)), statements, parameters }
    }

    fn with_resources(&self, block: &Block, kind: &str) -> String {
        let list = joined(self.parameters.iter().map(|&label| format!("{kind}{}", block.resources[label])));
        if list.is_empty() { self.name.clone() } else { format!("{}<{list}>", self.name) }
    }

    fn definition(&self, first: &Block) -> String {
        let mut text = "\n// What several CPUs share.\n".to_owned();
        line(&mut text, 0, &format!("multiclass {} {{", self.with_resources(first, "ProcResourceKind ")));
        // Lines are broken while the names are short, so that they break as they do for one CPU alone.
        let mut marks = Map::default();
        let mut casts = Map::default();
        for defined in first.defined() {
            let label = first.label(&defined.name);
            let mark = defined.kept.as_deref().unwrap_or(&defined.name);
            marks.insert(&*defined.name, mark);
            casts.insert(mark, format!("!cast<{}>(NAME # {})", defined.side.class(), quoted(label)));
        }
        let mut body = String::new();
        for statement in &self.statements {
            let name = statement.defined.as_ref().map(|it| quoted(first.label(&it.name)));
            let lines = statement.lines(name.as_deref(), |word| marks.get(word).copied());
            body += &renamed(&lines, |word| casts.get(word).map(String::as_str));
        }
        text + body.trim_start_matches('\n') + "}\n"
    }

    fn call(&self, block: &Block) -> String {
        let mut text = String::new();
        line(&mut text, 2, &format!("defm {}_ : {};", block.stem, self.with_resources(block, "")));
        text
    }
}
