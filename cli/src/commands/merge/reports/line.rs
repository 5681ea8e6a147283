//! One JSON object, with its fields in their order and their values as they were written.

use std::fmt;

use serde::de::{Deserialize, DeserializeOwned, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Line {
    /// Each value is valid JSON.
    fields: Vec<(String, String)>,
}

impl Line {
    pub fn parse(text: &[u8]) -> Option<Line> {
        serde_json::from_slice(text).ok()
    }

    pub fn is(&self, type_: &str) -> bool {
        self.text("type").is_some_and(|own| own == type_)
    }

    pub fn raw(&self, key: &str) -> Option<&str> {
        self.fields().find(|&(own, _)| own == key).map(|(_, value)| value)
    }

    /// A field, if it is there and of this type.
    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        serde_json::from_str(self.raw(key)?).ok()
    }

    pub fn text(&self, key: &str) -> Option<String> {
        self.get(key)
    }

    pub fn fields(&self) -> impl Iterator<Item = (&str, &str)> {
        self.fields.iter().map(|(key, value)| (key.as_str(), value.as_str()))
    }

    /// Sets a field to `json`, in its old place or at the end.
    pub fn set(&mut self, key: &str, json: String) {
        match self.fields.iter_mut().find(|(own, _)| own == key) {
            Some((_, value)) => *value = json,
            None => self.fields.push((key.to_owned(), json)),
        }
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&str, &str) -> bool) {
        self.fields.retain(|(key, value)| keep(key, value));
    }
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("{")?;
        for (index, (key, value)) in self.fields().enumerate() {
            let comma = if index > 0 { "," } else { "" };
            write!(f, "{comma}{}:{value}", serde_json::Value::from(key))?;
        }
        f.write_str("}")
    }
}

impl<'de> Deserialize<'de> for Line {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Line::default())
    }
}

/// Far above any real line. Fields are looked up one by one.
const MAX_FIELDS: usize = 1000;

impl<'de> Visitor<'de> for Line {
    type Value = Line;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Line, A::Error> {
        while let Some((key, value)) = map.next_entry::<String, Box<RawValue>>()? {
            if self.fields.len() == MAX_FIELDS {
                return Err(serde::de::Error::custom("too many fields"));
            }
            self.set(&key, value.get().to_owned());
        }
        Ok(self)
    }
}
