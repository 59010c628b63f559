//! Gathers what each instruction does in running code. The files of `targets` know it.

use super::operands::Leaf;
use super::records::Record;
use crate::id::OrderedMap;

/// An instruction, as a target's file sees it.
pub struct Seen<'a> {
    pub name: &'a str,
    pub leaves: &'a [Leaf],
    pub effects: &'a [&'static str],
    stated: Vec<(&'static str, Fact)>,
}

#[derive(PartialEq, Eq, Hash)]
pub enum Fact {
    Number(u32),
    Text(String),
    List(Vec<String>),
}

/// The instructions of which each fact holds.
#[derive(Default)]
pub struct Gathered(pub OrderedMap<(&'static str, Fact), Vec<String>>);

impl Gathered {
    /// `describe` states the facts.
    pub fn add(
        &mut self,
        record: Record,
        name: &str,
        leaves: &[Leaf],
        effects: &[&'static str],
        describe: fn(&mut Seen),
    ) {
        let mut seen = Seen { name, leaves, effects, stated: Vec::new() };
        if record.flag("isPseudo") {
            return;
        }
        if record.flag("hasDelaySlot") {
            seen.number("DelaySlot", 1);
        }
        describe(&mut seen);
        for fact in seen.stated {
            self.0.entry(fact).or_default().push(name.to_owned());
        }
    }
}

impl<'a> Seen<'a> {
    pub fn number(&mut self, key: &'static str, number: u32) {
        self.stated.push((key, Fact::Number(number)));
    }

    pub fn text(&mut self, key: &'static str, text: impl Into<String>) {
        self.stated.push((key, Fact::Text(text.into())));
    }

    pub fn list<S: Into<String>>(&mut self, key: &'static str, items: impl IntoIterator<Item = S>) {
        self.stated.push((key, Fact::List(items.into_iter().map(Into::into).collect())));
    }

    /// `names` are separated by spaces.
    pub fn is(&self, names: &str) -> bool {
        names.split(' ').any(|name| name == self.name)
    }

    pub fn starts_with(&self, prefixes: &str) -> bool {
        prefixes.split(' ').any(|prefix| self.name.starts_with(prefix))
    }

    pub fn accesses_memory(&self) -> bool {
        self.effects.contains(&"load") || self.effects.contains(&"store")
    }

    pub fn leaf(&self, path: &str) -> Option<&'a Leaf> {
        self.leaves.iter().find(|leaf| leaf.path == path)
    }

    pub fn sources(&self) -> Vec<&'a Leaf> {
        self.leaves.iter().filter(|leaf| !leaf.is_result).collect()
    }

    /// States that its first result is `formula`, in which `$0`, `$1` and so on are its sources.
    pub fn gives(&mut self, formula: &str) {
        let result = self.leaves.iter().find(|leaf| leaf.is_result);
        if let Some((result, sum)) = result.zip(self.with_sources(formula)) {
            self.text("Gives", format!("${} = {sum}", result.path));
        }
    }

    /// `$1[0-7]` keeps its bits.
    fn with_sources(&self, formula: &str) -> Option<String> {
        let sources = self.sources();
        let word = |word: &str| match word.strip_prefix('$') {
            Some(rest) => {
                let (number, bits) = rest.split_at(rest.find('[').unwrap_or(rest.len()));
                Some(format!("${}{bits}", sources.get(number.parse::<usize>().ok()?)?.path))
            }
            None => Some(word.to_owned()),
        };
        Some(formula.split(' ').map(word).collect::<Option<Vec<_>>>()?.join(" "))
    }

    /// If it accesses memory and has one of `results`, states that this needs only the named `sources`.
    pub fn updates_base(&mut self, results: &str, sources: &str) {
        let is_among =
            |leaf: &Leaf, names: &str| names.split(' ').any(|it| leaf.path.split('.').next() == Some(it));
        let base = self.leaves.iter().find(|leaf| leaf.is_result && is_among(leaf, results));
        if let Some(base) = base.filter(|_| self.accesses_memory()) {
            let needed = self.sources().into_iter().filter(|leaf| is_among(leaf, sources));
            self.list("BaseUpdate", [base].into_iter().chain(needed).map(|leaf| &*leaf.path));
        }
    }

    /// The parts of its source that has one of these types.
    pub fn parts_of_type(&self, types: &str) -> Vec<&'a str> {
        let is_wanted = |leaf: &&Leaf| !leaf.is_result && types.split(' ').any(|it| it == leaf.whole_type);
        self.leaves.iter().filter(is_wanted).map(|leaf| &*leaf.path).collect()
    }
}
