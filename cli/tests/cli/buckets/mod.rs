//! Buckets of tiered storage, as part of each command's log.

mod scene;

mod faults;
mod real;
mod object_store;

use kfsck_testdata::{Log, Plugin};
use serde_json::json;

use self::scene::*;
use crate::support::kfsck_in;

#[test]
fn each_offset_is_given_once_whichever_tier_has_it() {
    for plugin in PLUGINS {
        let Tiered { dir, .. } = tiered(plugin);
        for flags in
            ["", "--isolation read-committed", "--offsets 345-505", "--tail 250", "--offsets 600-"]
        {
            let dump =
                |paths| kfsck_in(&dir, &format!("dump {paths} --topic t --format json {flags}"));
            let (both, whole) = (dump("b1 bucket"), dump("whole"));
            assert_eq!((both.status, both.stderr.as_str()), (0, ""), "{plugin:?} {flags}");
            assert!(
                records(&both) == records(&whole) && !records(&whole).is_empty(),
                "{plugin:?} {flags}"
            );
        }
        let matches =
            |paths| records(&kfsck_in(&dir, &format!("search . {paths} --topic t --format json")));
        assert_eq!(matches("b1 bucket").len(), 699);
    }
}

#[test]
fn a_healthy_tier_raises_nothing() {
    for plugin in PLUGINS {
        let Tiered { dir, .. } = tiered(plugin);
        let triage = format!("triage --at {}", Log::time_at(0));
        for command in
            ["check", "check --depth structure", "compare", "pills", &triage, "describe producers"]
        {
            for paths in ["b1 b2 bucket", "b1 bucket"] {
                let run = kfsck_in(&dir, &format!("{command} {paths} --format json"));
                assert_eq!((run.status, alarms(&run)), (0, vec![]), "{plugin:?} {command} {paths}");
            }
        }
    }
}

#[test]
fn a_bucket_alone_says_once_what_it_cannot_know() {
    for plugin in PLUGINS {
        let Tiered { dir, .. } = tiered(plugin);
        let dump = kfsck_in(&dir, "dump bucket --format json");
        assert!(
            records(&dump) == records(&kfsck_in(&dir, "dump whole --offsets 0-599 --format json"))
        );
        let check = kfsck_in(&dir, "check bucket");
        assert_eq!((dump.status, check.status), (0, 0), "{}", check.stdout);
        for said in [dump.stderr, check.stdout] {
            assert_eq!(said.matches("without __remote_log_metadata").count(), 1, "{said}");
        }
        assert_eq!(kfsck_in(&dir, "manifest bucket").status, 2);
    }
}

#[test]
fn reading_begins_at_the_log_start_inside_an_upload() {
    let tiered = tiered(Plugin::Aiven);
    tiered.dir.write("b1/log-start-offset-checkpoint", "0\n1\nt 0 215\n");
    let dump = kfsck_in(&tiered.dir, "dump b1/t-0 bucket --format json");
    assert_eq!((dump.status, &records(&dump)[0][0]), (0, &json!(215)));
}

#[test]
fn an_upload_of_a_history_that_was_given_up_is_not_served() {
    for plugin in PLUGINS {
        let mut tiered = tiered(plugin);
        let dir = &tiered.dir;
        // The old leader went on in epoch 0 beyond offset 250, and uploaded that.
        Log::default().fill(30).roll().fill(8).roll().write(&dir.path("lost/t-0"));
        tiered.uploads.push(plugin.upload(&dir.path("lost/t-0"), 300..=379, &dir.path("bucket")));
        tiered.record(tiered.uploads.iter());
        let (dir, whole) =
            (&tiered.dir, records(&kfsck_in(&tiered.dir, "dump whole --format json")));
        assert!(records(&kfsck_in(dir, "dump b1 bucket --topic t --format json")) == whole);
        assert!(records(&kfsck_in(dir, "dump bucket --format json")) == whole[..599]);
        assert_eq!(alarms(&kfsck_in(dir, "check b1 bucket --format json")), [""; 0], "{plugin:?}");
    }
}

#[test]
fn describe_has_the_uploads_and_their_size() {
    let tiered = tiered(Plugin::AivenZstd(2048));
    let objects = tiered.uploads.iter().flat_map(|upload| upload.objects());
    let bytes: u64 = objects.map(|path| path.metadata().unwrap().len()).sum();
    for paths in ["b1 bucket", "bucket"] {
        let run =
            kfsck_in(&tiered.dir, &format!("describe topics {paths} --topic t --format json"));
        let uploads = &run.of_type("topic_partition")[0]["uploads"];
        let figures = ["first_offset", "last_offset", "segments", "bytes"].map(|key| &uploads[key]);
        assert_eq!(json!(figures), json!([0, 599, 4, bytes]));
        let disks = kfsck_in(&tiered.dir, &format!("describe disks {paths} --format json"));
        assert_eq!(disks.of_type("disk_usage").pop().unwrap()["live_bytes"], bytes);
    }
}

#[test]
#[cfg(unix)]
fn the_printed_salvage_fills_a_local_hole_from_the_bucket() {
    for plugin in PLUGINS {
        let Tiered { dir, .. } = tiered(plugin);
        dir.edit("b1/t-0/500.log", |log| log[4096..8192].fill(0));
        let alarm = kfsck_in(&dir, "check b1 bucket --format json").alarms().remove(0);
        let salvage = crate::support::shell(&dir, &alarm["commands"][0]);
        assert_eq!(salvage.status, 0, "{alarm}\n{}{}", salvage.stdout, salvage.stderr);
        assert!(dir.read("b1.repaired/t-0/500.log") == dir.read("whole/t-0/500.log"));

        let triage =
            kfsck_in(&dir, &format!("triage b1 bucket --format json --at {}", Log::time_at(0)));
        assert_eq!(triage.of_type("consequence")[0]["kind"], "recoverable");
        assert!(triage.of_type("step")[0]["command"].as_str().unwrap().contains("--from bucket"));
    }
}

#[test]
fn a_bucket_alone_makes_a_plain_partition() {
    for plugin in PLUGINS {
        let tiered = tiered(plugin);
        let dir = &tiered.dir;
        let salvage = kfsck_in(dir, "salvage bucket --output plain");
        assert_eq!(salvage.status, 0, "{}{}", salvage.stdout, salvage.stderr);
        assert_eq!(alarms(&kfsck_in(dir, "check plain --format json")), [""; 0]);
        let committed = |path| {
            records(&kfsck_in(
                dir,
                &format!("dump {path} --offsets 0-599 --isolation read-committed --format json"),
            ))
        };
        assert!(committed("plain") == committed("whole"));
        assert_eq!(
            dir.read("plain/t-0/leader-epoch-checkpoint"),
            dir.read("whole/t-0/leader-epoch-checkpoint")
        );

        tiered.remove(2);
        assert_eq!(
            kfsck_in(dir, "salvage bucket --output holed").status,
            2,
            "a loss has to be accepted"
        );
        let lossy = kfsck_in(dir, "salvage bucket --output holed --accept-loss --format json");
        assert_eq!(
            (lossy.status, &lossy.summary()["lost_offsets"]),
            (1, &json!(100)),
            "{}",
            lossy.stdout
        );
    }
}

#[test]
fn shards_merge_into_the_report_of_one_run() {
    let tiered = tiered(Plugin::Kafka);
    tiered.remove(0);
    let check = |flags: &str| {
        kfsck_in(&tiered.dir, &format!("check b1 bucket --format json {flags}")).stdout
    };
    tiered
        .dir
        .write("reports", String::from_iter((1..=3).map(|it| check(&format!("--shard {it}/3")))));
    assert_eq!(kfsck_in(&tiered.dir, "merge reports --format json").stdout, check("--threads 1"));
}
