//! Bounds the time and the stack that a JSON Schema's references take.
//!
//! A short schema can chain references without end, or double the work at each. The validator has
//! no limit for either, so each reference gets an alternative that passes once one is reached.

use std::cell::Cell;

use jsonschema::error::ValidationErrorKind;
use jsonschema::{Draft, Keyword, ValidationError};
use serde_json::{Map, Value, json};

pub(super) const KEYWORD: &str = "kfsck-limit-reached";

/// An eighth of what a spawned thread has by default.
const MAX_STACK_BYTES: usize = 256 << 10;

/// The `unevaluated` keywords follow references past the meter, so their schemas must be small.
const MAX_UNMETERED_WEIGHT: usize = 256;

thread_local! {
    /// Nothing once a limit has been reached.
    static STEPS_LEFT: Cell<Option<usize>> = const { Cell::new(None) };
    static STACK_START: Cell<usize> = const { Cell::new(0) };
}

/// The result of `validate`, unless it reached a limit and so means nothing.
pub(super) fn run<T>(steps: usize, validate: impl FnOnce() -> T) -> Option<T> {
    STEPS_LEFT.set(Some(steps));
    STACK_START.set(stack_position());
    let result = validate();
    STEPS_LEFT.get().map(|_| result)
}

#[inline(never)]
fn stack_position() -> usize {
    let local = 0u8;
    std::ptr::from_ref(std::hint::black_box(&local)).addr()
}

/// Whether the limits still hold.
fn spend(steps: usize) -> bool {
    let has_stack = stack_position().abs_diff(STACK_START.get()) < MAX_STACK_BYTES;
    let left =
        if has_stack { STEPS_LEFT.get().and_then(|left| left.checked_sub(steps)) } else { None };
    STEPS_LEFT.set(left);
    left.is_some()
}

/// An error keeps a copy of its value, so explaining one costs by size.
fn spend_on_copy(value: &Value) -> bool {
    match value {
        Value::Array(items) => spend(1) && items.iter().all(spend_on_copy),
        Value::Object(members) => {
            spend(1)
                && members
                    .iter()
                    .all(|(name, value)| spend(name.len() / 32) && spend_on_copy(value))
        }
        Value::String(text) => spend(1 + text.len() / 32),
        _ => spend(1),
    }
}

pub(super) struct LimitReached;

impl<'i> Keyword<'i> for LimitReached {
    fn validate(&self, instance: &'i Value) -> Result<(), ValidationError<'i>> {
        if spend_on_copy(instance) { Err(ValidationError::custom(KEYWORD)) } else { Ok(()) }
    }

    fn is_valid(&self, _: &'i Value) -> bool {
        !spend(1)
    }
}

/// The error that the schema would have given without the meter.
pub(super) fn original<'e, 'i>(mut error: &'e ValidationError<'i>) -> &'e ValidationError<'i> {
    let is_meter =
        |error: &ValidationError<'_>| matches!(error.kind(), ValidationErrorKind::Custom { .. });
    while let ValidationErrorKind::AnyOf { context } = error.kind()
        && let [meter, reference] = &context[..]
        && meter.iter().any(is_meter)
        && let Some(inner) = reference.first()
    {
        error = inner;
    }
    error
}

/// Rewrites a schema and its references, with `{"$ref": R}` as
/// `{"allOf": [{"anyOf": [{KEYWORD: true}, {"$ref": R}]}]}`.
#[derive(Default)]
pub(super) struct Installer {
    uses_unevaluated: bool,
    /// At least the depth of the longest chain of references.
    weight: usize,
}

impl Installer {
    pub(super) fn finish(self) -> Result<(), String> {
        if self.uses_unevaluated && self.weight > MAX_UNMETERED_WEIGHT {
            return Err("too many references for unevaluatedProperties or unevaluatedItems".into());
        }
        Ok(())
    }

    pub(super) fn install(&mut self, schema: &mut Map<String, Value>, draft: Draft, depth: usize) {
        self.uses_unevaluated |= schema.keys().any(|key| key.starts_with("unevaluated"));
        self.weight += guard_references(schema, draft) * (depth + 3);
    }
}

/// Says how many there were.
fn guard_references(object: &mut Map<String, Value>, draft: Draft) -> usize {
    let mut count = 0;
    for keyword in ["$ref", "$recursiveRef", "$dynamicRef"] {
        let Some(Value::String(target)) = object.get(keyword) else { continue };
        let guarded = json!({ "anyOf": [{ KEYWORD: true }, { keyword: target }] });
        object.remove(keyword);
        if keyword == "$ref" && matches!(draft, Draft::Draft4 | Draft::Draft6 | Draft::Draft7) {
            // These drafts ignore what stands beside a reference. Only targets of others stay.
            let is_root = object.contains_key("$schema");
            object.retain(|key, value| match key.as_str() {
                "$schema" | "$id" | "id" => is_root,
                key => value.is_object() && !draft.is_known_keyword(key) || key == "definitions",
            });
        }
        if let Value::Array(all) = object.entry("allOf").or_insert_with(|| json!([])) {
            all.push(guarded);
        }
        count += 1;
    }
    count
}
