//! `--config`, and what a verdict leaves out.

use kfsck_testdata::{Assignment, Log, LogDir, Record};
use serde_json::json;

use super::scene::*;
use crate::support::{Run, kfsck_in};

const CONFIG: &str = "--config b1.properties";

#[test]
fn the_file_gives_the_paths_to_every_command_that_takes_it() {
    let dir = broker(KAFKA_4_4, &[]);
    configure(&dir, "log.retention.ms=-1");
    for command in ["check", "forecast", "salvage --output new"] {
        let run = kfsck_in(&dir, &format!("{command} {CONFIG} --format json"));
        assert_eq!((run.status, &run.lines()[0]["paths"]), (0, &json!(["b1"])), "{command}");
    }
}

#[test]
fn a_missing_disk_and_a_wrong_id_abort_the_start() {
    let dir = broker(KAFKA_4_4, &[]);
    dir.write("unmounted/lost+found/file", "");
    for (lines, cause) in [
        ("log.dirs=b1,gone", "gone"),
        ("log.dirs=b1,unmounted", "unmounted"),
        ("node.id=2", "has the id 2"),
    ] {
        configure(&dir, lines);
        assert_says(&finding(&forecast(&dir, CONFIG), "start-aborts"), cause);
        assert_eq!(kfsck_in(&dir, &format!("check {CONFIG}")).status, 1, "{lines}");
    }
}

#[test]
fn the_metadata_log_must_be_where_the_file_puts_it() {
    let dir = broker(KAFKA_4_4, &[]);
    dir.write("d2/meta.properties", dir.read("b1/meta.properties"));
    configure(&dir, "log.dirs=b1,d2");
    assert_eq!(forecast(&dir, CONFIG).status, 0);
    for lines in ["log.dirs=d2,b1", "log.dirs=b1\nmetadata.log.dir=d2"] {
        configure(&dir, lines);
        assert_says(&finding(&forecast(&dir, CONFIG), "start-aborts"), "__cluster_metadata-0");
    }
}

#[test]
fn a_copy_elsewhere_is_known_by_its_node_id() {
    let dir = broker(KAFKA_4_4, &[]);
    configure(&dir, "log.dirs=/var/lib/no-such-kafka\nlog.retention.ms=1");
    assert_eq!(alarms(&forecast(&dir, &format!("b1 {CONFIG}"))), ["warning retention-deletes"]);
    configure(&dir, "log.dirs=/var/lib/no-such-kafka,/var/lib/no-such-disk");
    assert_eq!(forecast(&dir, &format!("b1 {CONFIG}")).status, 3);
}

#[test]
fn the_file_is_read_as_people_save_it() {
    let dir = broker(KAFKA_4_4, &[]);
    let plain = "process.roles=broker\nlog.dirs=b1\nlog.retention.ms=1\n";
    let utf16 = [0xfeff].into_iter().chain(plain.encode_utf16()).flat_map(u16::to_le_bytes);
    let variants: [Vec<u8>; 5] = [
        format!("\u{feff}{plain}").replace('\n', "\r\n").into(),
        utf16.collect(),
        [b"# caf\xe9\n", plain.as_bytes()].concat(),
        "! old\n process.roles : broker\nlog.dir b1\nlog.retention.\\\n   ms = 1 ".into(),
        format!("log.dir=other\nlog.retention.ms=-1\n{plain}").into(),
    ];
    for bytes in variants {
        dir.write("b1.properties", &bytes);
        assert_eq!(alarms(&forecast(&dir, CONFIG)), ["warning retention-deletes"], "{bytes:?}");
    }
}

#[test]
fn a_bad_file_is_named_with_its_cause_and_without_its_secrets() {
    let dir = broker(KAFKA_4_4, &[]);
    for (lines, cause) in [
        ("log.retention.hours=hunter2", "line 5: log.retention.hours is not a whole number"),
        ("ssl.key.password=\\uhunter2", "line"),
        ("broker.id=7", "differ"),
        ("log.retention.minutes=0\nlog.retention.hours=1", "a time of 0"),
        ("log.index.size.max.bytes=3", "out of the range"),
        ("log.retention.hours=2147483648", "out of the range"),
        ("controller.quorum.voters=hunter2", "ID@HOST:PORT"),
    ] {
        configure(&dir, &format!("sasl.jaas.config=password=\"hunter2\";\n{lines}"));
        let Run { status, stdout, stderr } = kfsck_in(&dir, &format!("forecast {CONFIG}"));
        assert!(status == 2 && stderr.contains("b1.properties"), "{stderr}");
        assert!(stderr.contains(cause) && !(stdout + &stderr).contains("unter2"), "{stderr}");
    }
    for (file, cause) in [("nowhere", "No such file"), ("b1/meta.properties", "no server.prop")] {
        let run = kfsck_in(&dir, &format!("forecast --config {file}"));
        assert!(run.status == 2 && run.stderr.contains(cause), "{}", run.stderr);
    }
}

#[test]
fn a_green_verdict_names_what_it_did_not_examine() {
    let dir = LogDir::cluster(&[Log::sample(), Log::sample()]);
    let keep = [Record::config("t", "retention.ms", "-1")];
    let records = [&Record::topic(&Assignment::in_sync(2))[..], &keep].concat();
    ["b1", "b2"].iter().for_each(|node| dir.write_metadata(node, &records, &[1, 2]));
    configure(&dir, "");
    let left_out = |line| of_dirs(&forecast(&dir, line), "not_examined").remove(0);
    assert_eq!(left_out("b1"), json!(["rejoining", "controllers", "broker-settings"]));
    assert_eq!(left_out("b1 b2 --config b1.properties"), json!([]));
    let text = kfsck_in(&dir, "forecast b1").stdout;
    assert!(text.contains("not examined: who leads and who truncates"), "{text}");
    assert!(text.ends_with("nothing stands in the way in what was examined\n"), "{text}");
}

#[test]
fn a_kraft_node_without_its_metadata_log_gets_no_verdict() {
    let dir = broker(KAFKA_4_4, &[]);
    dir.remove("b1/__cluster_metadata-0");
    let run = forecast(&dir, "b1");
    assert_eq!((run.status, of_dirs(&run, "start")), (3, vec![json!("unknown")]));
}
