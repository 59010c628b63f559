//! Lets a processor take a long list of features from an earlier one, where its own begins with that.

use super::text::{WIDTH, is_identifier};

#[derive(Default)]
pub struct FeatureLists(Vec<Known>);

struct Known {
    /// The processor's class and the field. A class may add to its argument, so only its own kind can borrow.
    kind: (String, String),
    /// The list without its brackets.
    items: String,
    record: String,
}

impl FeatureLists {
    /// `argument` is what the `class` of the processor `record` is given for `field`.
    pub fn shorten(&mut self, argument: &mut String, record: &str, class: &str, field: &str) {
        let items = argument.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
        let Some(items) = items.filter(|items| items.len() > WIDTH / 2).map(str::to_owned) else { return };
        let kind = (class.to_owned(), field.to_owned());
        let earlier = self.0.iter().filter(|known| known.kind == kind);
        if let Some(same) = earlier.clone().find(|known| known.items == items) {
            *argument = format!("{}.{field}", same.record);
            return;
        }
        let rest = |known: &Known| items.strip_prefix(&known.items)?.strip_prefix(", ");
        let starts = earlier.filter_map(|known| Some((&known.record, rest(known)?)));
        if let Some((lender, rest)) = starts.min_by_key(|(_, rest)| rest.len()) {
            *argument = format!("!listconcat({lender}.{field}, [{rest}])");
        }
        if is_identifier(record) {
            self.0.push(Known { kind, items, record: record.to_owned() });
        }
    }
}
