//! What `llvm { }` blocks say.

use crate::source::{Ident, Name, Names, Span};

/// One line of an `llvm { }` block: `key = value;` or `owner.key = value;`.
#[derive(Clone, Debug)]
pub struct Setting {
    pub owner: Option<Ident>,
    pub key: Ident,
    pub value: SettingValue,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum SettingValue {
    Number(i64),
    /// A name, a string or C++ text.
    Text(Ident),
    List(Vec<Ident>),
}

impl SettingValue {
    pub fn text(&self) -> Option<Ident> {
        if let SettingValue::Text(text) = *self { Some(text) } else { None }
    }

    /// Empty unless it is a list.
    pub fn list(&self) -> &[Ident] {
        if let SettingValue::List(names) = self { names } else { &[] }
    }

    /// `true` and `false` read as 1 and 0.
    pub fn number(&self, names: &Names) -> Option<i64> {
        match self {
            SettingValue::Number(number) => Some(*number),
            SettingValue::Text(word) if names.text(*word) == "false" => Some(0),
            SettingValue::Text(word) if names.text(*word) == "true" => Some(1),
            SettingValue::Text(_) | SettingValue::List(_) => None,
        }
    }
}

/// The settings of one CPU, or of the target.
#[derive(Clone, Copy)]
pub struct Settings<'a> {
    pub names: &'a Names,
    pub all: &'a [Setting],
}

impl<'a> Settings<'a> {
    pub fn get(self, owner: Option<Name>, key: &str) -> Option<&'a Setting> {
        let key = self.names.find(key)?;
        self.all
            .iter()
            .find(|setting| setting.key.name == key && setting.owner.map(|owner| owner.name) == owner)
    }

    pub fn number(self, owner: Option<Name>, key: &str) -> Option<i64> {
        self.get(owner, key)?.value.number(self.names)
    }

    pub fn is_on(self, owner: Option<Name>, key: &str) -> bool {
        self.number(owner, key).is_some_and(|value| value != 0)
    }
}
