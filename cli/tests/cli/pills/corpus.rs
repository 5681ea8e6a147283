//! The pills that were planted in real clusters, and the log dirs that have none.

use std::collections::BTreeSet;

use kfsck_testdata::shared::Shared;
use serde_json::Value;

use crate::support::{command, kfsck, list, run};

fn place(line: &Value, offset: i64) -> (String, i64, i64) {
    (line["topic"].as_str().unwrap().to_owned(), line["partition"].as_i64().unwrap(), offset)
}

#[test]
fn exactly_the_planted_pills_are_found_and_the_stuck_groups_explained() {
    let Some(shared) = Shared::find("the planted pills") else { return };
    let stuck: [(&str, &[&str]); 4] = [
        ("healthy", &["fulfilment pill"; 2]),
        (
            "killed",
            &[
                "fulfilment pill",
                "fulfilment pill",
                "settlement-reader open-transaction",
                "settlement-reader open-transaction",
            ],
        ),
        ("diverged", &["reconciler out-of-range"; 2]),
        ("jbod", &[]),
    ];
    for (name, expected) in stuck {
        let truth = shared.json(&format!("clusters/{name}.json"));
        let run = kfsck("pills --format json", shared.unpack(&format!("clusters/{name}")).root());
        let planted: BTreeSet<_> = (list(&truth["pills"]).iter())
            .map(|pill| {
                // Nothing proves that the consumers of a topic of text need UTF-8.
                let is_warning = pill["decodes"] == true || pill["topic"] == "app-log-lines";
                (place(pill, pill["offset"].as_i64().unwrap()), is_warning)
            })
            .collect();
        let mut found = BTreeSet::new();
        for finding in run.alarms() {
            let [first, last] =
                ["first_offset", "last_offset"].map(|key| finding[key].as_i64().unwrap());
            for offset in first..=last {
                assert!(found.insert((place(&finding, offset), finding["severity"] == "warning")));
            }
        }
        assert_eq!(found, planted, "{name}");
        let brief =
            |line: &Value| format!("{} {}", line["group"], line["blocker"]).replace('"', "");
        assert_eq!(run.of_type("group").iter().map(brief).collect::<Vec<_>>(), expected, "{name}");
    }
}

#[test]
fn topics_that_mix_formats_by_habit_have_no_error() {
    let Some(shared) = Shared::find("pills in the releases") else { return };
    for name in ["kafka-0.9", "kafka-0.10", "kafka-1.1", "kafka-2.8", "upgraded", "clients"] {
        let run = kfsck("pills", shared.unpack(&format!("releases/{name}")).root());
        assert_eq!(run.status, 0, "{name}: {}", run.stdout);
    }
}

#[test]
fn the_payloads_of_real_systems_are_read_rightly() {
    let Some(shared) = Shared::find("the payload cases") else { return };
    for (case, line, status, expected) in [
        ("bare-avro", "pills data", 0, "opaque"),
        ("streams-repartition", "pills --strict data", 0, "an encoding of Kafka Streams"),
        ("encrypted-field", "pills --strict data", 0, "no pills found"),
        ("unusable-schemas", "pills --strict data", 0, "no pills found"),
        ("context-id", "dump data --topic t --decode", 0, r#"{"email":"#),
        ("top-level-decimal", "dump data --topic t --decode -f %s,", 0, "564,4660,"),
        ("top-level-decimal", "pills data --schema commented.avsc", 0, "no pills found"),
        ("damaged-commits", "pills b1 --group billing", 1, "cannot load group billing"),
        ("damaged-commits", "describe groups b1 --group billing", 1, "cannot load group billing"),
        ("offsets-topic-grown", "pills data --group billing", 1, "stuck[lost-commit]"),
        ("offsets-topic-grown", "describe groups data", 0, "no longer hashes to"),
        ("schema-id-reused", "pills data --group dupid", 1, "2 schemas have the id 1"),
        ("lag-one-marker", "pills data --group lagone", 0, "all that is left is the marker"),
    ] {
        let dir = shared.unpack(&format!("cases/{case}"));
        let ran = run(command().args(line.split(' ')).current_dir(dir.root()));
        assert_eq!(ran.status, status, "{case}: {}{}", ran.stdout, ran.stderr);
        assert!(ran.stdout.contains(expected), "{case}: {}", ran.stdout);
        assert!(!ran.stdout.contains("look at the client"), "{case}: {}", ran.stdout);
    }
}
