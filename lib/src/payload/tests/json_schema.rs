use FaultKind::*;

use super::*;

fn verdict(schema: &Value, body: &str) -> Result<(), Fault> {
    judge(&chain("JSON", &[("only", &schema.to_string())]), &framed(1, body.as_bytes()))
}

#[test]
fn violations_name_their_field_and_quote_no_value() {
    let schema = json!({
        "required": ["lines"],
        "properties": {
            "lines": { "items": { "$ref": "#/definitions/line" } },
            "at": { "format": "date-time" },
        },
        "definitions": { "line": { "properties": { "qty": { "type": "integer" } } } },
    });
    assert_eq!(verdict(&schema, r#"{"lines":[{"qty":1}],"at":"formats are not tested"}"#), Ok(()));
    let wrong = verdict(&schema, r#"{"lines":[{"qty":1},{"qty":"secret"}]}"#);
    assert!(!wrong.clone().unwrap_err().reason().contains("secret"));
    assert_fault(wrong, SchemaViolation, "lines[1].qty");
    assert_fault(verdict(&schema, "{}"), SchemaViolation, "");
    assert_eq!(verdict(&schema, "{").unwrap_err().reason(), "the JSON is cut short at byte 6");
}

#[test]
fn references_mean_what_their_draft_says() {
    let schema = |draft| {
        json!({
            "$schema": draft,
            "properties": { "enum": { "$ref": "#/$defs/number", "maximum": 5 } },
            "$defs": { "number": { "type": "number" } },
        })
    };
    let old = schema("http://json-schema.org/draft-07/schema#");
    let new = schema("https://json-schema.org/draft/2020-12/schema");
    assert_eq!(verdict(&old, r#"{"enum":9}"#), Ok(()));
    assert_eq!(verdict(&schema("urn:house-rules"), r#"{"enum":9}"#), Ok(()));
    assert_fault(verdict(&new, r#"{"enum":9}"#), SchemaViolation, "enum");
    assert_fault(verdict(&old, r#"{"enum":""}"#), SchemaViolation, "enum");

    let root = json!({ "$ref": "#/$defs/c", "$defs": { "c": { "const": { "$ref": "data" } } } });
    assert_eq!(verdict(&root, r#"{"$ref":"data"}"#), Ok(()));
    assert_fault(verdict(&root, "{}"), SchemaViolation, "");
}

#[test]
fn registered_references_resolve_with_or_without_a_base() {
    for id in [json!({}), json!({ "$id": "registry://shop/schemas/order.json" })] {
        let mut order = json!({ "properties": { "to": { "$ref": "address.json" } } });
        order.as_object_mut().unwrap().extend(id.as_object().unwrap().clone());
        let registry = chain(
            "JSON",
            &[
                ("urn:zip", r#"{"type":"string"}"#),
                ("address.json", r#"{"properties":{"zip":{"$ref":"urn:zip"}}}"#),
                ("orders", &order.to_string()),
            ],
        );
        assert_eq!(
            decode(&registry, &framed(3, br#"{ "to": {"zip": "1"} }"#)),
            r#"{"to":{"zip":"1"}}"#
        );
        assert_fault(
            judge(&registry, &framed(3, br#"{"to":{"zip":1}}"#)),
            SchemaViolation,
            "to.zip",
        );
    }
}

#[test]
fn a_reference_does_not_open_files() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("other.json");
    std::fs::write(&path, "{}").unwrap();
    let schema = json!({ "$ref": format!("file://{}", path.display()) });
    assert_eq!(kind(verdict(&schema, "1")), Some(NotChecked));
    let beside = schema_file(&[("main.json", r#"{"$ref":"other.json"}"#), ("other.json", "{}")]);
    assert!(beside.unwrap_err().to_string().contains("nothing is fetched"));
}

/// Definitions of which each refers to the next in the way that `link` says.
fn ladder(steps: usize, link: impl Fn(Value) -> Value) -> Value {
    let to = |step: usize| json!({ "$ref": format!("#/definitions/{step}") });
    let links = (0..steps).map(|step| (step.to_string(), link(to(step + 1))));
    let definitions: Value =
        links.chain([(steps.to_string(), json!({ "type": "string" }))]).collect();
    json!({ "allOf": [to(0)], "definitions": definitions })
}

#[test]
fn runaway_references_end() {
    let doubling = ladder(60, |next| json!({ "anyOf": [next, next] }));
    assert_eq!(verdict(&doubling, r#""text""#), Ok(()));
    assert!(matches!(kind(verdict(&doubling, "1")), Some(NotChecked | SchemaViolation)));
    let long = ladder(2000, |next| json!({ "not": { "not": next } }));
    assert_eq!(kind(verdict(&long, "1")), Some(NotChecked));
    assert!(matches!(kind(verdict(&json!({ "$ref": "#" }), "1")), None | Some(NotChecked)));
}

#[test]
fn runaway_references_end_under_unevaluated_properties() {
    for (steps, copies) in [(20, 2), (41, 1), (5000, 1)] {
        let mut schema = ladder(steps, |next| json!({ "allOf": vec![next; copies] }));
        schema["$schema"] = "https://json-schema.org/draft/2020-12/schema".into();
        schema["definitions"][steps.to_string()] = json!({});
        schema["unevaluatedProperties"] = false.into();
        assert!(matches!(kind(verdict(&schema, r#"{"a":1}"#)), Some(NotChecked | SchemaViolation)));
    }
}

#[test]
fn bodies_past_a_limit_are_not_checked() {
    let tree = json!({ "items": { "$ref": "#" } });
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    assert_eq!(verdict(&tree, &nested(100)), Ok(()));
    assert_eq!(kind(verdict(&tree, &nested(500))), Some(NotChecked));
    assert_eq!(kind(verdict(&tree, &format!("\"{}\"", "x".repeat(5 << 20)))), Some(NotChecked));
}

#[test]
fn patterns_are_javas() {
    for (pattern, fitting, other) in [
        (r"^[\w-.]+\@?$", "a-b.c@", "a,b"),
        (r"\A\p{Alpha}\p{Punct}[\p{Digit}\_]\z", "a]_", "é]_"),
        (r"^\Qa.b\E\h\#$", "a.b #", "axb #"),
        (r"(?i)^abc$", "ABC", "abd"),
    ] {
        let registry = chain("JSON", &[("s", &json!({ "pattern": pattern }).to_string())]);
        let verdict = |text| judge(&registry, &framed(1, json!(text).to_string().as_bytes()));
        assert_eq!(verdict(fitting), Ok(()), "{pattern}");
        assert_eq!(kind(verdict(other)), Some(FaultKind::SchemaViolation), "{pattern}");
    }
}

#[test]
fn encrypted_fields_are_not_judged() {
    let short = |tag| json!({ "maxLength": 3, "confluent:tags": [tag] });
    let schema = json!({ "properties": { "ssn": short("PII"), "zip": short("OPEN") } }).to_string();
    let is_sound = |rule: Value, body: &str| {
        let more = json!({ "schemaType": "JSON", "ruleSet": { "domainRules": [rule] } });
        let registry = SchemaRegistry::from_records(&[row("s", 1, &schema, more)]);
        judge(&registry, &framed(1, body.as_bytes())).is_ok()
    };
    let (ssn, zip) = (r#"{"ssn":"ciphertext"}"#, r#"{"zip":"ciphertext"}"#);
    assert!(is_sound(json!({ "type": "ENCRYPT", "tags": ["PII"] }), ssn));
    assert!(!is_sound(json!({ "type": "ENCRYPT", "tags": ["PII"] }), zip));
    assert!(!is_sound(json!({ "type": "CEL", "tags": ["PII"] }), ssn));
    assert!(is_sound(json!({ "type": "ENCRYPT" }), zip));
}
