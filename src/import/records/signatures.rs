//! Finds, in the text of a class of processors, which field each argument sets.

use super::Records;

const FIELDS: [&str; 4] = ["Name", "SchedModel", "Features", "TuneFeatures"];

/// A class, as `class C<string C:n = ?, ...> { // Processor` and then lines such as `string Name = C:n;`.
pub(super) struct Class {
    name: String,
    parameters: Vec<Parameter>,
}

struct Parameter {
    /// With the class before it.
    name: String,
    has_default: bool,
    field: Option<&'static str>,
}

impl Class {
    /// `None` unless the line starts a class of processors.
    pub fn start(line: &[u8]) -> Option<Self> {
        let line = str::from_utf8(line.strip_prefix(b"class ")?).ok()?;
        let (head, parents) = line.rsplit_once("> {")?;
        parents.split_whitespace().find(|&parent| parent == "Processor")?;
        let (name, list) = head.split_once('<')?;
        let mut parameters = Vec::new();
        for rest in list.split(&format!(" {name}:")).skip(1) {
            // A default can name an earlier parameter, and is then not followed by `=`.
            let Some((own, default)) = rest.split_once(" = ").filter(|(own, _)| !own.contains(' ')) else {
                continue;
            };
            let has_default = !default.starts_with('?');
            parameters.push(Parameter { name: format!("{name}:{own}"), has_default, field: None });
        }
        Some(Class { name: name.to_owned(), parameters })
    }

    pub fn read_field(&mut self, line: &[u8]) {
        let line = String::from_utf8_lossy(line);
        let Some((declaration, value)) = line.trim_end_matches(';').split_once(" = ") else { return };
        let field = FIELDS.into_iter().find(|&field| declaration.rsplit(' ').next() == Some(field));
        if let Some(parameter) = self.parameters.iter_mut().find(|parameter| parameter.name == value) {
            parameter.field = parameter.field.or(field);
        }
    }

    pub fn finish(self, records: &mut Records) {
        let order: Vec<_> = self.parameters.iter().map_while(|parameter| parameter.field).collect();
        let rest_is_optional = self.parameters[order.len()..].iter().all(|parameter| parameter.has_default);
        if rest_is_optional && order.contains(&"Name") && order.contains(&"SchedModel") {
            records.signatures.insert(self.name, order);
        }
    }
}
