//! One schema as the registry stores it.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use md5::{Digest, Md5};
use serde_json::Value;

use crate::payload::schema::{Encrypted, SchemaKind};

#[derive(PartialEq, Eq, Hash)]
pub(super) struct Definition {
    /// It is unique only within a context.
    pub(super) id: i32,
    pub(super) guid: Option<[u8; 16]>,
    /// Nothing for a type that a plug-in added.
    pub(super) kind: Option<SchemaKind>,
    pub(super) text: String,
    pub(super) references: Vec<Reference>,
    /// Whether rules, such as encryption, change the body after it is serialized.
    pub(super) is_encoded: bool,
    pub(super) encrypted: Encrypted,
}

#[derive(PartialEq, Eq, Hash)]
pub(super) struct Reference {
    pub(super) name: String,
    /// With its context.
    pub(super) subject: String,
    pub(super) version: i32,
}

impl Definition {
    /// Reads the value of a SCHEMA record.
    pub(super) fn parse(subject: &str, value: &Value) -> Option<Self> {
        let text = value["schema"].as_str()?;
        let mut references: Vec<_> = (value["references"].as_array().into_iter().flatten())
            .map(Reference::parse)
            .collect::<Option<_>>()?;
        // Metadata and rules go into the GUID as well, in a form that changes with the release.
        let is_plain = value["metadata"].is_null() && value["ruleSet"].is_null();
        let guid = stored_guid(value).or_else(|| is_plain.then(|| derived_guid(text, &references)));
        for reference in &mut references {
            if context_of(&reference.subject).is_empty() {
                reference.subject.insert_str(0, context_of(subject));
            }
        }
        Some(Definition {
            id: value["id"].as_i64()?.try_into().ok()?,
            guid,
            kind: match value["schemaType"].as_str() {
                None | Some("AVRO") => Some(SchemaKind::Avro),
                Some("PROTOBUF") => Some(SchemaKind::Protobuf),
                Some("JSON") => Some(SchemaKind::JsonSchema),
                Some(_) => None,
            },
            text: text.to_owned(),
            references,
            is_encoded: !value["ruleSet"]["encodingRules"][0].is_null(),
            encrypted: encrypted_fields(value),
        })
    }

    /// Whether a body reads the same under both.
    pub(super) fn reads_like(&self, other: &Definition) -> bool {
        (self.kind, &self.text, &self.references) == (other.kind, &other.text, &other.references)
    }
}

fn encrypted_fields(value: &Value) -> Encrypted {
    let rules = value["ruleSet"]["domainRules"].as_array().into_iter().flatten();
    let mut tags = Vec::new();
    for rule in rules.filter(|rule| rule["type"] == "ENCRYPT") {
        let own = rule["tags"].as_array().into_iter().flatten().filter_map(Value::as_str);
        // A rule without tags covers every field, and metadata can tag fields by their paths.
        let has_paths = value["metadata"]["tags"].as_object().is_some_and(|it| !it.is_empty());
        if own.clone().next().is_none() || has_paths {
            return Encrypted::Any;
        }
        tags.extend(own.map(str::to_owned));
    }
    if tags.is_empty() { Encrypted::Nothing } else { Encrypted::Tagged(tags) }
}

impl Reference {
    fn parse(value: &Value) -> Option<Self> {
        Some(Reference {
            name: value["name"].as_str()?.to_owned(),
            subject: value["subject"].as_str()?.to_owned(),
            version: value["version"].as_i64()?.try_into().ok()?,
        })
    }
}

/// The `:.name:` that a subject starts with outside the default context.
pub(super) fn context_of(subject: &str) -> &str {
    let name_len = subject.strip_prefix(":.").and_then(|rest| rest.find(':'));
    name_len.map_or("", |len| &subject[..len + ":.:".len()])
}

fn stored_guid(value: &Value) -> Option<[u8; 16]> {
    if let Some(guid) = value["guid"].as_str() {
        return u128::from_str_radix(&guid.replace('-', ""), 16).ok().map(u128::to_be_bytes);
    }
    BASE64_STANDARD.decode(value["md5"].as_str()?).ok()?.try_into().ok()
}

/// The registry's GUID is an MD5 of the text and of each reference as it was given.
fn derived_guid(text: &str, references: &[Reference]) -> [u8; 16] {
    let mut md5 = Md5::new();
    md5.update(text);
    for reference in references {
        md5.update(&reference.name);
        md5.update(&reference.subject);
        md5.update(reference.version.to_be_bytes());
    }
    md5.finalize().into()
}
