//! The walk over the schemas that a JSON Schema holds.

use serde_json::{Map, Value};

/// Calls `visit` with each schema and its depth, the inner ones first. Recursion is as deep as the
/// JSON, which its parser limits.
pub(super) fn each(
    schema: &mut Value,
    depth: usize,
    visit: &mut dyn FnMut(&mut Map<String, Value>, usize),
) {
    let mut inside = |schema: &mut Value| each(schema, depth + 1, visit);
    match schema {
        Value::Array(schemas) => schemas.iter_mut().for_each(inside),
        Value::Object(object) => {
            for (keyword, value) in object.iter_mut() {
                match (keyword.as_str(), value) {
                    ("const" | "enum" | "default" | "examples", _) => {}
                    // Here the keys are names, which may be spelled like keywords.
                    (
                        "properties" | "patternProperties" | "dependencies" | "dependentSchemas"
                        | "definitions" | "$defs",
                        Value::Object(named),
                    ) => named.values_mut().for_each(&mut inside),
                    (_, value) => inside(value),
                }
            }
            visit(object, depth);
        }
        _ => {}
    }
}
