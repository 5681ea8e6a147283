//! Manifests: the format, a copy held against one, and comparisons without the files.

use std::ops::ControlFlow;

use kfsck::{Compare, Inventory, Manifest, Verdict};
use kfsck_testdata::{Log, LogDir, fixtures};

use crate::compare::{Outcome, alter, run};
use crate::support::{alarms_in, threads};

fn bytes_of(dir: &LogDir) -> Vec<u8> {
    let inventory = Inventory::open([dir.root()]).unwrap();
    let (manifest, summary) =
        Manifest::create(&inventory, &threads(2), |_| ControlFlow::Continue(()));
    assert!(summary.is_complete());
    let mut bytes = Vec::new();
    manifest.write(&mut bytes).unwrap();
    bytes
}

fn manifest_of(dir: &LogDir) -> Manifest {
    Manifest::read(&bytes_of(dir)[..], "m").unwrap()
}

fn verify(manifest: &Manifest, dir: &LogDir) -> Vec<String> {
    let mut findings = Vec::new();
    let summary =
        manifest.verify(&Inventory::open([dir.root()]).unwrap(), &threads(2), |finding| {
            findings.push(finding);
            ControlFlow::Continue(())
        });
    assert!(summary.is_complete());
    alarms_in(&findings)
}

fn compare(dirs: &[&LogDir]) -> Outcome {
    run(dirs.iter().map(|dir| manifest_of(dir)).fold(Compare::new(), Compare::manifest), &[])
}

/// Never regenerate the sample: manifests that are already in people's vaults must keep opening.
#[test]
fn the_sample_of_version_1_opens_and_still_matches_its_files() {
    let sample = Manifest::open(fixtures::path("expected/healthy-v1.manifest")).unwrap();
    let healthy = fixtures::copy("healthy");
    assert_eq!(verify(&sample, &healthy), [""; 0]);
    run(Compare::new().manifest(sample), &[&healthy.path("")]).is(Verdict::Identical, &[]);
}

#[test]
fn line_ends_do_no_harm_and_all_other_harm_is_named() {
    let text = String::from_utf8(bytes_of(&LogDir::stopped(&Log::sample()))).unwrap();
    let read = |bytes: &[u8]| {
        Manifest::read(bytes, "m").map(|m| m.partitions()).map_err(|e| e.to_string())
    };
    assert_eq!(read(format!("\u{feff}{}\r\n", text.replace('\n', "\r\n")).as_bytes()), Ok(1));
    let utf16: Vec<_> =
        format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(read(&utf16), Ok(1));
    for (bytes, cause) in [
        (&text.as_bytes()[..text.len() / 2], "cut short"),
        (text.replacen("\"end\":600", "\"end\":601", 1).as_bytes(), "fails its checksum"),
        (text.repeat(2).as_bytes(), "fails its checksum"),
        (text.replacen("\"version\":1", "\"version\":2", 1).as_bytes(), "newer kfsck"),
        (b"", "not a manifest"),
    ] {
        assert!(
            read(bytes).is_err_and(|error| error.contains(cause)),
            "{cause}: {:?}",
            read(bytes)
        );
    }
}

#[test]
fn missing_extra_and_changed_files_come_with_their_offsets() {
    let dir = LogDir::stopped(&Log::sample());
    let manifest = manifest_of(&dir);
    assert_eq!(verify(&manifest, &dir), [""; 0]);
    alter(&dir, "t-0/0.log", 3);
    dir.remove("t-0/200.log");
    dir.write("t-0/600.log", Log::starting_at(600).fill(1).bytes());
    dir.write("t-0/notes.txt", "");
    assert_eq!(
        verify(&manifest, &dir),
        [
            "error manifest-file-changed 30-39",
            "error manifest-file-missing 200-399",
            "error manifest-file-extra 600-609",
            "warning manifest-file-extra",
        ]
    );
    dir.remove("t-0");
    assert_eq!(verify(&manifest, &dir), ["error manifest-file-missing 0-599"]);
}

#[test]
fn large_logs_compare_by_ranges_within_the_size_limit() {
    let whole = LogDir::stopped(&Log::default().fill(1000).roll().fill(3000));
    let size = whole.read("t-0/0.log").len() * 4;
    assert!(bytes_of(&whole).len() < size / 1000 + 14 * 300);

    let rolled = LogDir::stopped(&Log::default().fill(2500).roll().fill(1500));
    compare(&[&whole, &rolled]).is(Verdict::Identical, &[]);
    let behind = compare(&[&whole, &LogDir::stopped(&Log::default().fill(3950))]);
    assert_eq!(behind.is(Verdict::Lagging, &[]).findings.len(), 1);

    // The last range of a copy that is far behind has no digest in the other's manifest.
    let far_behind = LogDir::stopped(&Log::default().fill(2000));
    let names =
        |outcome: &Outcome| outcome.findings.iter().map(|f| f.code().name()).collect::<Vec<_>>();
    assert_eq!(
        names(compare(&[&whole, &far_behind]).is(Verdict::Lagging, &[])),
        ["edge-not-compared", "replica-lags"]
    );
    assert_eq!(
        names(&run(Compare::new().manifest(manifest_of(&far_behind)), &[whole.root()])),
        ["replica-lags"]
    );

    alter(&rolled, "t-0/0.log", 1234);
    let altered = compare(&[&whole, &rolled]);
    assert_eq!(altered.partition.verdict(), Verdict::Diverged);
    assert!(altered.findings[0].offsets().unwrap().contains(&12_349));
}

#[test]
fn damage_is_carried_and_compaction_needs_the_files() {
    let [one, other] = [(); 2].map(|()| LogDir::stopped(&Log::sample()));
    other.edit("t-0/200.log", |bytes| bytes[100] ^= 1);
    compare(&[&one, &other]).is(Verdict::Damaged, &["error batch-crc-mismatch 200-209?"]);

    let cleaned = LogDir::stopped(&Log::sample());
    for emptied in ["log", "index", "timeindex"] {
        cleaned.write(&format!("t-0/200.{emptied}"), "");
    }
    cleaned.checkpoint("cleaner", 400);
    let outcome = compare(&[&one, &cleaned]);
    outcome.is(Verdict::Undecided, &["warning files-needed 200-399?"]);
    assert_eq!(outcome.partition.trust(), None);
}
