//! The tiered clusters of the outside corpus, against what their consumers got.

use std::process::Command;

use kfsck_testdata::LogDir;
use kfsck_testdata::shared::Shared;
use serde_json::{Value, json};

use super::scene::edit;
use crate::support::{Run, command, digest, kfsck_in, list, run, stated_digest};

pub const NAMES: [&str; 4] = ["local", "aiven-plain", "aiven-zstd", "aiven-encrypted"];
const KEY: &str = "aiven-encrypted.private.pem";

/// A folder with the cluster `name`, and the key beside it.
pub fn unpack(shared: &Shared, name: &str) -> LogDir {
    let dir = LogDir::empty("tiered");
    let mut tar = Command::new("tar");
    tar.current_dir(dir.root()).arg("-xf").arg(shared.path(&format!("tiered/{name}.tar.xz")));
    assert!(tar.status().unwrap().success());
    dir
}

/// `top` is where the cluster's directories lie, and `environment` lets kfsck get there.
pub fn assert_as_consumed(
    shared: &Shared,
    dir: &LogDir,
    name: &str,
    top: &str,
    environment: &[(&str, String)],
) {
    let truth = shared.json(&format!("tiered/{name}.json"));
    let kfsck = |line: &str, nodes: &[&str]| -> Run {
        let mut kfsck = command();
        kfsck.current_dir(dir.root()).envs(environment.iter().cloned()).args(line.split(' '));
        kfsck.args(nodes.iter().map(|node| format!("{top}/{node}"))).args(["--format", "json"]);
        run(kfsck.args(["--decryption-key", KEY].iter().filter(|_| dir.path(KEY).exists())))
    };
    for isolation in ["read_uncommitted", "read_committed"] {
        let dump = kfsck(
            &format!("dump --isolation {}", isolation.replace('_', "-")),
            &["broker-1", "bucket"],
        );
        assert_eq!((dump.status, dump.stderr.as_str()), (0, ""), "{name}");
        let records = dump.of_type("record");
        for (topic, stated) in
            truth["topics"].as_object().unwrap().iter().filter(|(_, it)| it["internal"] == false)
        {
            for partition in list(&stated["partitions"]) {
                let is_its = |it: &&Value| {
                    it["topic"] == **topic && it["partition"] == partition["partition"]
                };
                assert_eq!(
                    digest(records.iter().filter(is_its)),
                    stated_digest(&partition[isolation], "count"),
                    "{name} {topic}"
                );
            }
        }
    }
    let all = ["broker-1", "broker-2", "bucket"];
    for (line, nodes) in [("check", &all[..]), ("compare", &all), ("check", &["bucket"])] {
        let run = kfsck(line, nodes);
        assert_eq!((run.status, run.alarms()), (0, vec![]), "{name} {line}");
    }
    let pills = kfsck("pills", &all);
    let place = |it: &Value, key: &str| json!([it["topic"], it["partition"], it[key]]);
    let planted = Vec::from_iter(list(&truth["pills"]).iter().map(|it| place(it, "offset")));
    assert_eq!(Vec::from_iter(pills.alarms().iter().map(|it| place(it, "first_offset"))), planted);
    let stuck = pills.of_type("group").into_iter().filter(|it| it["blocker"] == "pill");
    assert_eq!(Vec::from_iter(stuck.map(|it| place(&it, "offset"))), planted);
}

#[test]
fn real_buckets_give_what_consumers_got() {
    let Some(shared) = Shared::find("the real buckets") else { return };
    for name in NAMES {
        assert_as_consumed(&shared, &unpack(&shared, name), name, name, &[]);
    }
}

#[test]
fn without_its_key_a_bucket_is_checked_by_names_and_sizes_and_says_so_once() {
    let Some(shared) = Shared::find("the encrypted bucket") else { return };
    let dir = unpack(&shared, "aiven-encrypted");
    let run = kfsck_in(&dir, "check aiven-encrypted");
    assert_eq!(
        (run.status, run.stdout.matches("--decryption-key").count()),
        (3, 1),
        "{}",
        run.stdout
    );
    assert!(run.stdout.contains("not listed: 7 more with a cause"), "{}", run.stdout);
    assert_eq!(kfsck_in(&dir, "dump aiven-encrypted/bucket").status, 3);
    assert_eq!(
        kfsck_in(&dir, "salvage aiven-encrypted/bucket --accept-loss --output plain").status,
        2
    );
    let run = kfsck_in(&dir, "check aiven-encrypted --decryption-key aiven-encrypted.public.pem");
    assert!(
        run.status == 2 && run.stderr.contains("public.pem: not an RSA private key"),
        "{}",
        run.stderr
    );

    let truth = shared.json("tiered/aiven-encrypted.json");
    let objects = truth["topics"]["archive"]["partitions"][0]["live_remote_segments"][1]["objects"]
        .as_object()
        .unwrap();
    let log = objects.keys().find(|key| key.ends_with(".log")).unwrap();
    let log = dir.root().join("aiven-encrypted/bucket").join(log);
    edit(&log, |object| object[40] ^= 1);
    // As Windows would save it.
    let key = String::from_utf8(dir.read(KEY)).unwrap().replace('\n', "\r\n");
    dir.write("key.pem", format!("\u{feff}{key}"));
    let run = kfsck_in(&dir, "check aiven-encrypted --topic archive --decryption-key key.pem");
    assert!(run.status == 1 && run.stdout.contains("does not authenticate"), "{}", run.stdout);
    edit(&log, |object| object.truncate(99));
    assert_eq!(kfsck_in(&dir, "check aiven-encrypted").status, 1);
}
