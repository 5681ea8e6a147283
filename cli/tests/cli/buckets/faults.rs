//! Objects that are removed, cut or altered, and uploads that contradict the rest.

use std::collections::BTreeSet;

use kfsck_testdata::{Log, Plugin, Upload, damage};
use serde_json::json;

use super::scene::*;
use crate::support::{Run, kfsck_in};

const CHECK: &str = "check b1 b2 bucket --format json";

#[test]
fn any_harm_to_any_object_is_an_error_unless_another_copy_holds_its_offsets() {
    type Harm = fn(&mut Vec<u8>);
    let harms: [(&str, Harm); 3] = [
        ("removed", Vec::clear),
        ("cut", |bytes| bytes.truncate(bytes.len() - 3)),
        ("altered", |bytes| {
            let middle = bytes.len() / 2;
            bytes[middle..].iter_mut().take(8).for_each(|byte| *byte ^= 0x55);
        }),
    ];
    for plugin in PLUGINS {
        let tiered = tiered(plugin);
        for (upload, offsets, severity) in [(0, 0..=199, "error"), (3, 500..=599, "warning")] {
            for (object, (name, harm)) in
                tiered.uploads[upload].objects().iter().flat_map(|it| harms.map(|harm| (it, harm)))
            {
                let sound = std::fs::read(object).unwrap();
                edit(object, harm);
                if name == "removed" {
                    std::fs::remove_file(object).unwrap();
                }
                let run = kfsck_in(&tiered.dir, CHECK);
                let case = format!("{} {name}: {}", object.display(), run.stdout);
                assert!((1..=2).contains(&run.alarms().len()), "{case}");
                for alarm in run.alarms() {
                    assert_eq!(alarm["severity"], severity, "{case}");
                    assert!(offsets.contains(&alarm["last_offset"].as_i64().unwrap()), "{case}");
                    assert!(
                        alarm["path"].as_str().unwrap().starts_with("bucket/")
                            && alarm["step"].is_null()
                    );
                }
                std::fs::write(object, sound).unwrap();
            }
        }
    }
}

#[test]
fn every_command_sees_the_offsets_that_a_removed_upload_alone_held() {
    for plugin in PLUGINS {
        let tiered = tiered(plugin);
        tiered.remove(1);
        assert_eq!(alarms(&kfsck_in(&tiered.dir, CHECK)), ["error remote-object-missing 200-349"]);
        assert_eq!(
            alarms(&kfsck_in(&tiered.dir, "check bucket --format json")),
            ["error remote-offsets-missing 200-349"]
        );
        for line in
            ["dump b1 bucket --topic t", "dump bucket", "compare b1 bucket", "pills b1 bucket"]
        {
            let run = kfsck_in(&tiered.dir, &format!("{line} --format json"));
            assert_eq!(run.status, 1, "{plugin:?} {line}");
            assert!(
                run.stdout.contains(r#""first_offset":200,"last_offset":349"#),
                "{line}: {:?}",
                alarms(&run)
            );
        }
        let triage = kfsck_in(
            &tiered.dir,
            &format!("triage b1 b2 bucket --format json --at {}", Log::time_at(0)),
        );
        let lost = &triage.of_type("consequence")[0];
        assert_eq!((&lost["kind"], &lost["last_offset"]), (&json!("lost"), &json!(349)));
    }
}

#[test]
fn a_damaged_upload_still_holds_its_other_offsets() {
    let tiered = tiered(Plugin::Kafka);
    tiered.remove(1);
    edit(&tiered.uploads[2].object("log"), |log| *log.last_mut().unwrap() ^= 1);
    let lost = ["error remote-object-missing 200-349", "error batch-crc-mismatch 490-499"];
    for command in ["check", "pills"] {
        let run = kfsck_in(&tiered.dir, &format!("{command} b1 b2 bucket --format json"));
        assert_eq!(alarms(&run), lost, "{command}");
    }
}

#[test]
fn a_reader_calls_a_harmed_upload_what_check_calls_it() {
    type Harm = fn(&Upload);
    let harms: [Harm; 4] = [
        |upload| std::fs::remove_file(upload.object("log")).unwrap(),
        |upload| upload.objects().iter().for_each(|it| std::fs::remove_file(it).unwrap()),
        |upload| edit(&upload.object("log"), |log| log.truncate(log.len() / 2 + 7)),
        |upload| edit(&upload.object("log"), |log| log[3000] ^= 1),
    ];
    let verdicts = |run: &Run| {
        BTreeSet::from_iter(
            run.alarms().iter().map(|it| format!("{} {}", it["severity"], it["code"])),
        )
    };
    for plugin in [Plugin::Kafka, Plugin::Aiven] {
        for (number, harm) in harms.iter().enumerate() {
            let tiered = tiered(plugin);
            harm(&tiered.uploads[1]);
            for paths in ["b1 b2 bucket", "bucket"] {
                let ask =
                    |command| kfsck_in(&tiered.dir, &format!("{command} {paths} --format json"));
                let (check, search) = (verdicts(&ask("check")), verdicts(&ask("search nothing")));
                assert!(!check.is_empty());
                assert_eq!(check, search, "{plugin:?}, harm {number}, {paths}");
            }
        }
    }
}

#[test]
fn an_overlapping_upload_stands_in_for_the_end_of_one_that_is_cut() {
    for plugin in PLUGINS {
        let tiered = tiered(plugin);
        edit(&tiered.uploads[1].object("log"), |log| log.truncate(log.len() - 100));
        let dump = kfsck_in(&tiered.dir, "dump b1 bucket --topic t --format json");
        assert_eq!((dump.status, records(&dump).len()), (0, 699), "{}", dump.stderr);
        let run = kfsck_in(&tiered.dir, CHECK);
        assert_eq!((run.status, run.alarms().len()), (0, 1), "{}", run.stdout);
    }
}

#[test]
fn a_gap_between_the_tiers_is_an_error() {
    let tiered = tiered(Plugin::Aiven);
    [2, 3].into_iter().for_each(|upload| tiered.remove(upload));
    tiered.record(tiered.uploads.iter().take(2));
    assert_eq!(alarms(&kfsck_in(&tiered.dir, CHECK)), ["error remote-offsets-missing 400-499"]);
}

#[test]
fn overlaps_that_differ_under_valid_checksums_are_found() {
    for (upload, offsets) in [(2, "350-359"), (3, "500-509")] {
        let tiered = tiered(Plugin::Aiven);
        edit(&tiered.uploads[upload].object("log"), |log| {
            log[100] ^= 1;
            damage::reseal(log, 0);
        });
        assert_eq!(
            alarms(&kfsck_in(&tiered.dir, CHECK)),
            [format!("error remote-content-differs {offsets}")]
        );
    }
}

#[test]
fn a_chunk_that_does_not_decompress_is_named_and_hides_only_its_batches() {
    let tiered = tiered(Plugin::AivenZstd(2048));
    edit(&tiered.uploads[0].object("log"), |object| object[0] ^= 1);
    let run = kfsck_in(&tiered.dir, CHECK);
    assert_eq!(alarms(&run), ["error zeroed-range 0-19"]);
    assert!(run.stdout.contains("does not decompress"), "{}", run.stdout);
    assert_eq!(records(&kfsck_in(&tiered.dir, "dump b1/t-0 bucket --format json")).len(), 679);
}

#[test]
fn orphans_have_their_size_and_an_upload_newer_than_the_disk_is_none() {
    let tiered = tiered(Plugin::Kafka);
    let orphans = || {
        kfsck_in(&tiered.dir, CHECK)
            .of_type("finding")
            .into_iter()
            .find(|it| it["code"] == "remote-orphans")
    };
    tiered.record(tiered.uploads.iter().take(3));
    assert_eq!(orphans(), None);

    let dir = &tiered.dir;
    Log::default().fill(5).roll().write(&dir.path("old/t-0"));
    let orphan = Plugin::Kafka.upload(&dir.path("old/t-0"), 0..=49, &dir.path("bucket"));
    let bytes: u64 = orphan.objects().iter().map(|path| path.metadata().unwrap().len()).sum();
    assert_eq!(
        json!([orphans().unwrap()["severity"], orphans().unwrap()["held_bytes"]]),
        json!(["note", bytes])
    );
}

#[test]
fn without_the_metadata_a_copy_that_never_finished_is_no_alarm() {
    let tiered = tiered(Plugin::Aiven);
    let dir = &tiered.dir;
    Log::default().fill(5).roll().fill(5).roll().write(&dir.path("old/t-0"));
    let unfinished = Plugin::Aiven.upload(&dir.path("old/t-0"), 50..=99, &dir.path("bucket"));
    for upload in [&unfinished, &tiered.uploads[3]] {
        std::fs::remove_file(upload.object("rsm-manifest")).unwrap();
    }
    for command in ["check", "dump"] {
        assert_eq!(alarms(&kfsck_in(dir, &format!("{command} bucket --format json"))), [""; 0]);
    }
    std::fs::remove_file(tiered.uploads[1].object("rsm-manifest")).unwrap();
    assert_eq!(kfsck_in(dir, "check bucket").status, 1);
}

#[test]
fn a_last_upload_that_is_cut_between_batches_is_known_by_its_indexes() {
    let tiered = tiered(Plugin::Kafka);
    edit(&tiered.uploads[3].object("log"), |log| log.truncate(damage::frames(log)[4].start));
    for command in ["check", "dump", "pills"] {
        let run = kfsck_in(&tiered.dir, &format!("{command} bucket --format json"));
        assert_eq!(alarms(&run), ["error segment-truncated 540-599"], "{command}");
    }
}

#[test]
fn describe_names_the_remote_offsets_that_its_answer_lacks() {
    let tiered = tiered(Plugin::Kafka);
    let described =
        |line| alarms(&kfsck_in(&tiered.dir, &format!("describe {line} --format json")));
    assert_eq!(described("producers b1"), ["warning remote-not-checked 0-499"]);
    tiered.remove(1);
    assert_eq!(described("topics b1 bucket"), ["warning context-incomplete 200-349"]);
}

#[test]
fn every_command_sees_that_a_partition_is_gone_from_its_bucket() {
    let tiered = tiered(Plugin::Kafka);
    // Another partition shows that the bucket is this cluster's.
    let folder = tiered.uploads[0].stem.parent().unwrap();
    std::fs::rename(folder, folder.to_str().unwrap().replace("/t-0-", "/t-1-")).unwrap();
    let told = |line| {
        alarms(&kfsck_in(&tiered.dir, &format!("{line} bucket --partition 0 --format json")))
    };
    for line in ["check b1", "dump b1", "pills b1", "compare b1 b2"] {
        assert_eq!(told(line)[0], "error remote-offsets-missing 0-499", "{line}");
    }
    for line in ["describe topics b1", "describe producers b1"] {
        assert_eq!(told(line), ["warning context-incomplete 0-499"], "{line}");
    }
}
