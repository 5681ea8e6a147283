//! Messages as JSON, spelled as Kafka's generated converters and Jackson spell it.

use std::fmt::{self, Write};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::message::Message;
use super::value::{Field, Struct, UnknownTag, Value};
use crate::base::java_text::java_text;

/// What Kafka prints in place of a password.
const MASK: &str = "\"[hidden]\"";

/// Whether output holds passwords, keys and tokens.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Secrets {
    /// Each is replaced by the string `[hidden]`.
    Masked,
    /// They are written like any other value.
    Shown,
}

impl Message<'_> {
    /// Appends the message as one compact JSON object.
    ///
    /// ```text
    /// {"type":"TopicRecord","type_id":2,"version":0,"data":{"name":"orders","topicId":"..."}}
    /// ```
    ///
    /// `data` is what `kafka-dump-log.sh` 4.4 prints, but any struct in it may end in
    /// `"unknown_tags":[{"tag":9,"base64":"..."}]`. A body that is not understood is `raw_base64` in
    /// place of `data`, and bytes after the fields are `trailing_base64`. An unknown type has no
    /// `type`, and a key no `version`.
    pub fn write_json(&self, out: &mut String, secrets: Secrets) {
        let mut json = Json { out, secrets, has_unknown_tags: true };
        json.message(self).expect("a String takes any text");
    }
}

impl Struct<'_> {
    /// Appends exactly what Kafka prints as `data`: secrets are shown and unknown tags left out.
    #[doc(hidden)]
    pub fn write_kafka_json(&self, out: &mut String) {
        let mut json = Json { out, secrets: Secrets::Shown, has_unknown_tags: false };
        json.object(self).expect("a String takes any text");
    }
}

struct Json<'o> {
    out: &'o mut String,
    secrets: Secrets,
    has_unknown_tags: bool,
}

impl Json<'_> {
    fn message(&mut self, message: &Message<'_>) -> fmt::Result {
        self.out.push('{');
        if let Some(name) = message.type_name() {
            write!(self.out, r#""type":"{name}","#)?;
        }
        write!(self.out, r#""type_id":{}"#, message.type_id())?;
        if let Some(version) = message.version() {
            write!(self.out, r#","version":{version}"#)?;
        }
        if let Some(data) = message.data() {
            self.out.push_str(r#","data":"#);
            self.object(data)?;
        }
        if message.data().is_none() || !message.raw().is_empty() {
            let key = if message.data().is_none() { "raw_base64" } else { "trailing_base64" };
            write!(self.out, r#","{key}":"#)?;
            self.value_or_mask(&Value::Bytes(message.raw()), message.is_raw_secret())?;
        }
        self.out.write_char('}')
    }

    fn object(&mut self, object: &Struct<'_>) -> fmt::Result {
        self.out.push('{');
        let fields = object.fields().iter().filter(|field| !field.is_default_tag);
        self.join(fields, Self::field)?;
        if self.has_unknown_tags && !object.unknown_tags().is_empty() {
            let comma = if self.out.ends_with('{') { "" } else { "," };
            write!(self.out, r#"{comma}"unknown_tags":["#)?;
            self.join(object.unknown_tags(), Self::unknown_tag)?;
            self.out.push(']');
        }
        self.out.write_char('}')
    }

    fn field(&mut self, field: &Field<'_>) -> fmt::Result {
        write!(self.out, r#""{}":"#, field.name())?;
        match (field.label(), field.value()) {
            (Some(label), _) => write!(self.out, r#""{label}""#),
            (None, Value::Int(number)) if !field.labels.is_empty() => {
                write!(self.out, r#""{number}""#)
            }
            (None, value) => self.value_or_mask(value, field.is_secret()),
        }
    }

    fn unknown_tag(&mut self, unknown: &UnknownTag<'_>) -> fmt::Result {
        write!(self.out, r#"{{"tag":{},"base64":"#, unknown.tag())?;
        self.value_or_mask(&Value::Bytes(unknown.as_bytes()), unknown.is_secret())?;
        self.out.write_char('}')
    }

    fn value_or_mask(&mut self, value: &Value<'_>, is_secret: bool) -> fmt::Result {
        match self.secrets {
            Secrets::Masked if is_secret => self.out.write_str(MASK),
            _ => self.value(value),
        }
    }

    fn value(&mut self, value: &Value<'_>) -> fmt::Result {
        match value {
            Value::Null => self.out.write_str("null"),
            Value::Bool(value) => write!(self.out, "{value}"),
            Value::Int(value) => write!(self.out, "{value}"),
            Value::Float(value) => write_double(self.out, *value),
            Value::Uuid(id) => write!(self.out, r#""{id}""#),
            Value::String(bytes) => write_string(self.out, bytes),
            Value::Bytes(bytes) => write!(self.out, r#""{}""#, STANDARD.encode(bytes)),
            Value::Array(elements) => {
                self.out.push('[');
                self.join(elements, Self::value)?;
                self.out.write_char(']')
            }
            Value::Struct(object) => self.object(object),
        }
    }

    fn join<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        write: impl Fn(&mut Self, T) -> fmt::Result,
    ) -> fmt::Result {
        for (index, item) in items.into_iter().enumerate() {
            if index > 0 {
                self.out.push(',');
            }
            write(self, item)?;
        }
        Ok(())
    }
}

fn write_string(out: &mut String, bytes: &[u8]) -> fmt::Result {
    out.push('"');
    for character in java_text(bytes).chars() {
        match character {
            '"' | '\\' => write!(out, "\\{character}")?,
            '\x08' => out.push_str("\\b"),
            '\x0c' => out.push_str("\\f"),
            '\n' => out.push_str("\\n"),
            '\r' => out.push_str("\\r"),
            '\t' => out.push_str("\\t"),
            ..' ' => write!(out, "\\u{:04X}", u32::from(character))?,
            _ => out.push(character),
        }
    }
    out.write_char('"')
}

/// Java's `Double.toString`, with what JSON has no number for in quotes.
fn write_double(out: &mut String, value: f64) -> fmt::Result {
    if value.is_nan() {
        out.write_str(r#""NaN""#)
    } else if value.is_infinite() {
        out.write_str(if value > 0.0 { r#""Infinity""# } else { r#""-Infinity""# })
    } else if value == 0.0 || (1e-3..1e7).contains(&value.abs()) {
        write!(out, "{value:?}")
    } else {
        let text = format!("{value:E}");
        out.write_str(&if text.contains('.') { text } else { text.replace('E', ".0E") })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn doubles_are_spelled_as_in_java() {
        for (value, expected) in [
            (0.0, "0.0"),
            (0.001, "0.001"),
            (0.00025, "2.5E-4"),
            (1048576.0, "1048576.0"),
            (1e7, "1.0E7"),
            (-10485760.0, "-1.048576E7"),
            (f64::NAN, r#""NaN""#),
            (f64::NEG_INFINITY, r#""-Infinity""#),
        ] {
            let mut out = String::new();
            write_double(&mut out, value).unwrap();
            assert_eq!(out, expected);
        }
    }
}
