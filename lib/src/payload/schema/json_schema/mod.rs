//! JSON Schema, through the `jsonschema` crate, cut off from files and the network.

mod java_regex;
mod meter;
mod subschemas;

use std::error::Error;
use std::fmt;

use jsonschema::error::ValidationErrorKind;
use jsonschema::paths::LocationSegment;
use jsonschema::{Draft, Retrieve, Uri, ValidationError, Validator};
use serde_json::{Map, Value};

use super::compiled::{Encrypted, SchemaText};
use crate::payload::fault::{Fault, FaultKind, Tolerance, check_json};

/// The body is parsed into a tree, which can be thirty times its size.
const MAX_BODY_BYTES: usize = 4 << 20;

/// A violation is explained by a copy of each value that is wrong in some way.
const MAX_EXPLAINED_BYTES: usize = 256 << 10;

/// How many references may be followed.
const FREE_STEPS: usize = 1 << 16;
const STEPS_PER_BYTE: usize = 16;

pub(in crate::payload) struct JsonSchema(Box<Validator>);

impl JsonSchema {
    pub(super) fn compile(
        text: &str,
        references: &[SchemaText<'_>],
        encrypted: &Encrypted,
    ) -> Result<Self, String> {
        let mut installer = meter::Installer::default();
        let (schema, draft) = parse(text, Draft::Draft7, encrypted, &mut installer)?;
        let references = references.iter().map(|source| {
            let name = source.name.trim_start_matches(['.', '/']).trim_end_matches('#');
            Ok((name.to_owned(), parse(source.text, draft, encrypted, &mut installer)?.0))
        });
        let references = References(references.collect::<Result<_, String>>()?);
        installer.finish()?;
        // Validators disagree on formats and content types, so neither can prove a record bad.
        let options = jsonschema::options()
            .with_draft(draft)
            .with_base_uri("registry:///")
            .with_retriever(references)
            .should_validate_formats(false)
            .without_content_media_type_support("application/json")
            .without_content_encoding_support("base64")
            .with_keyword(meter::KEYWORD, |_, _, _| Ok(Box::new(meter::LimitReached)));
        let validator = options.build(&schema).map_err(|error| error.to_string())?;
        Ok(JsonSchema(Box::new(validator)))
    }

    /// `start` is where the body begins in the payload.
    pub(super) fn check(&self, body: &[u8], start: usize) -> Result<(), Fault> {
        check_json(body, start)?;
        if body.len() > MAX_BODY_BYTES {
            return Err(Fault::not_checked("too large to test against a JSON Schema"));
        }
        let value: Value = serde_json::from_slice(body)
            .map_err(|error| Fault::not_checked(format_args!("cannot be tested: {error}")))?;
        match meter::run(FREE_STEPS + STEPS_PER_BYTE * body.len(), || self.0.is_valid(&value)) {
            Some(true) => Ok(()),
            Some(false) => {
                let explain = || meter::run(FREE_STEPS, || self.0.validate(&value))?.err();
                Err(match (body.len() <= MAX_EXPLAINED_BYTES).then(explain).flatten() {
                    Some(error) => violation(meter::original(&error)),
                    None => breach("the schema rejects it"),
                })
            }
            None => Err(Fault::not_checked("the schema's references take too long to follow")),
        }
    }
}

fn parse(
    text: &str,
    default: Draft,
    encrypted: &Encrypted,
    installer: &mut meter::Installer,
) -> Result<(Value, Draft), String> {
    let mut schema: Value = serde_json::from_str(text).map_err(|error| error.to_string())?;
    let draft = match default.detect(&schema) {
        Draft::Unknown => {
            // Registries fall back on the default where `$schema` is something else.
            schema.as_object_mut().map(|object| object.remove("$schema"));
            default
        }
        draft => draft,
    };
    subschemas::each(&mut schema, 0, &mut |schema, depth| {
        if holds_ciphertext(schema, encrypted) {
            schema.clear();
        }
        java_regex::rewrite_in(schema);
        installer.install(schema, draft, depth);
    });
    Ok((schema, draft))
}

fn holds_ciphertext(schema: &Map<String, Value>, encrypted: &Encrypted) -> bool {
    match (encrypted, schema.get("confluent:tags")) {
        (Encrypted::Any, _) => true,
        (Encrypted::Tagged(tags), Some(Value::Array(own))) => {
            own.iter().any(|own| tags.iter().any(|tag| own == tag))
        }
        _ => false,
    }
}

fn breach(reason: impl fmt::Display) -> Fault {
    Fault::new(FaultKind::SchemaViolation, reason).tolerated(Tolerance::JsonSchema)
}

fn violation(error: &ValidationError<'_>) -> Fault {
    let reason = error.masked_with("the value");
    let fault = match error.kind() {
        ValidationErrorKind::BacktrackLimitExceeded { .. }
        | ValidationErrorKind::Referencing(_) => Fault::not_checked(reason),
        _ => breach(reason),
    };
    error.instance_path().iter().rfold(fault, |fault, segment| match segment {
        LocationSegment::Property(name) => fault.in_field(&name),
        LocationSegment::Index(index) => fault.in_item(index),
    })
}

/// The only documents that a `$ref` can reach, by name.
struct References(Vec<(String, Value)>);

impl Retrieve for References {
    fn retrieve(&self, uri: &Uri<String>) -> Result<Value, Box<dyn Error + Send + Sync>> {
        // A relative name arrives resolved against the `$id` of the schema that uses it.
        let is_named = |name: &str| {
            uri.as_str()
                .strip_suffix(name)
                .is_some_and(|base| base.is_empty() || base.ends_with('/'))
        };
        let named = self.0.iter().filter(|(name, _)| is_named(name));
        let (_, schema) = named
            .max_by_key(|(name, _)| name.len())
            .ok_or("it is no registered reference, and nothing is fetched")?;
        Ok(schema.clone())
    }
}
