//! Reads `--dump-json` output, one record at a time.

use super::{Contents, Records, Value, Whole, known_class, known_field};
use serde::de::{Deserialize, Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::Value as Json;
use std::fmt;
use std::io::{BufReader, Read};

/// serde_json reads byte by byte, which is fast only straight from a `BufReader`.
pub(super) fn read(input: BufReader<impl Read>, records: &mut Records) -> Result<(), String> {
    let mut deserializer = serde_json::Deserializer::from_reader(input);
    let read = deserializer.deserialize_map(Dump(records)).and_then(|()| deserializer.end());
    read.map_err(|error| {
        if error.is_eof() {
            format!("it is cut short: {error}")
        } else {
            format!("it is not the output of `llvm-tblgen --dump-json`: {error}")
        }
    })
}

struct Dump<'a>(&'a mut Records);

impl<'de> Visitor<'de> for Dump<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object of records")
    }

    fn visit_map<M: MapAccess<'de>>(self, mut map: M) -> Result<(), M::Error> {
        while let Some(name) = map.next_key::<String>()? {
            if name.starts_with('!') {
                map.next_value::<IgnoredAny>()?;
                continue;
            }
            let Fields { classes, fields, processor_classes, other_fields } = map.next_value()?;
            let whole = processor_classes.map(|classes| {
                let known = fields.iter().map(|(field, json)| (*field, json));
                let all = known.chain(other_fields.iter().map(|(field, json)| (field.as_str(), json)));
                let fields = all.map(|(field, json)| (field.to_owned(), convert(json, self.0))).collect();
                Box::new(Whole { classes, fields, code_fields: Vec::new() })
            });
            let fields = fields
                .iter()
                .filter(|_| !classes.is_empty())
                .map(|(field, json)| (*field, convert(json, self.0)))
                .collect();
            self.0.define(&name, Contents { classes, fields, whole });
        }
        Ok(())
    }
}

#[derive(Default)]
struct Fields {
    classes: Vec<&'static str>,
    fields: Vec<(&'static str, Json)>,
    /// Of a processor, all its classes and the fields that are not known.
    processor_classes: Option<Vec<String>>,
    other_fields: Vec<(String, Json)>,
}

impl<'de> Deserialize<'de> for Fields {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Fields::default())
    }
}

impl<'de> Visitor<'de> for Fields {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a record")
    }

    fn visit_map<M: MapAccess<'de>>(mut self, mut map: M) -> Result<Self, M::Error> {
        while let Some(key) = map.next_key::<String>()? {
            match known_field(&key) {
                Some(field) => self.fields.push((field, map.next_value()?)),
                None if key == "!superclasses" => {
                    let classes: Vec<String> = map.next_value()?;
                    self.classes = classes.iter().filter_map(|class| known_class(class)).collect();
                    self.processor_classes = self.classes.contains(&"Processor").then_some(classes);
                }
                // Keys are sorted, so the classes come before any field.
                None if self.processor_classes.is_some() && !key.starts_with('!') => {
                    self.other_fields.push((key, map.next_value()?))
                }
                None => _ = map.next_value::<IgnoredAny>()?,
            }
        }
        Ok(self)
    }
}

fn convert(json: &Json, records: &mut Records) -> Value {
    match (json, json["def"].as_str(), json["operator"]["def"].as_str()) {
        (Json::Number(number), ..) => number.as_i64().map_or(Value::Unset, Value::Number),
        (Json::String(text), ..) => Value::Text(text.as_str().into()),
        (Json::Array(items), ..) => Value::List(items.iter().map(|item| convert(item, records)).collect()),
        (_, Some(name), _) => Value::Record(records.mention(name)),
        (_, _, Some(operator)) => {
            let arguments = json["args"]
                .as_array()
                .into_iter()
                .flatten()
                .map(|pair| (convert(&pair[0], records), pair[1].as_str().map(Box::from)))
                .collect();
            Value::Dag(records.mention(operator), arguments)
        }
        _ => Value::Unset,
    }
}
