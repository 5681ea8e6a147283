//! An archive must give what its unpacked directory gives.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use kfsck_testdata::shared::Shared;
use kfsck_testdata::{LogDir, Rng, fixtures, say_skipped};
use serde_json::Value;

use crate::support::{Run, command, kfsck, run};

const CHECK: &str = "check --format json";
const SUFFIXES: [&str; 4] = ["tar", "tar.gz", "tar.zst", "tar.xz"];

fn files_under(directory: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path());
    let mut files: Vec<_> = paths
        .flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] })
        .collect();
    files.sort();
    files
}

/// The files under `root` in no order, with no directory members, and with macOS's litter.
fn shuffled_tar(root: &Path) -> Vec<u8> {
    let (mut files, mut rng) = (files_under(root), Rng::new(1));
    files.sort_by_cached_key(|_| rng.bits());
    let mut tar = tar::Builder::new(Vec::new());
    for file in files {
        let name = file.strip_prefix(root).unwrap();
        let litter = name.with_file_name(format!("._{}", name.file_name().unwrap().display()));
        let mut header = tar::Header::new_gnu();
        header.set_size(4);
        tar.append_data(&mut header, litter, &b"\0\x05\x16\x07"[..]).unwrap();
        tar.append_path_with_name(&file, name).unwrap();
    }
    tar.into_inner().unwrap()
}

fn compress(suffix: &str, tar: &[u8]) -> Vec<u8> {
    match suffix {
        "tar.gz" => {
            let mut encoder =
                flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
            encoder.write_all(tar).unwrap();
            encoder.finish().unwrap()
        }
        "tar.zst" => {
            let mut encoder = zstd::Encoder::new(Vec::new(), 1).unwrap();
            encoder.include_checksum(true).unwrap();
            encoder.write_all(tar).unwrap();
            encoder.finish().unwrap()
        }
        "tar.xz" => liblzma::encode_all(tar, 0).unwrap(),
        _ => tar.to_vec(),
    }
}

fn store(folder: &LogDir, suffix: &str, bytes: &[u8]) -> PathBuf {
    let path = folder.root().join(format!("backup.{suffix}"));
    fs::write(&path, bytes).unwrap();
    path
}

/// The status, and the lines after the first with paths that start at `root`.
fn relative(run: &Run, root: &Path) -> (i32, Vec<String>) {
    let root = root.to_str().unwrap();
    let lines = run.lines().into_iter().skip(1).map(|mut line| {
        if let Some(Value::String(member)) = line.as_object_mut().unwrap().remove("member") {
            assert_eq!(line["path"], root);
            line["path"] = format!("{root}/{member}").into();
        }
        // An archive cannot be repaired where it is, so its next steps differ.
        line.as_object_mut()
            .unwrap()
            .retain(|key, _| !["advice", "step", "commands"].contains(&&**key));
        line.to_string().replace(root, "")
    });
    (run.status, lines.collect())
}

fn assert_same(line: &str, archive: &Path, unpacked: &Path) {
    let mut expected = relative(&kfsck(line, unpacked), unpacked);
    assert_eq!(relative(&kfsck(line, archive), archive), expected, "{archive:?}");

    // With little room, partitions come in the archive's order.
    let cramped =
        |threads| kfsck(&format!("{line} --temp-bytes 300K --threads {threads}"), archive);
    let on_one_thread = cramped(1);
    assert_eq!(on_one_thread.stdout, cramped(4).stdout);
    let mut found = relative(&on_one_thread, archive);
    found.1.sort();
    expected.1.sort();
    assert_eq!(found, expected, "{archive:?}");
}

fn codes(run: &Run) -> Vec<String> {
    run.alarms().iter().map(|finding| finding["code"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn every_compression_gives_the_findings_and_records_of_the_directory() {
    let (damaged, folder) = (fixtures::path("damaged"), LogDir::empty("backups"));
    let tar = shuffled_tar(&damaged);
    for suffix in SUFFIXES {
        let archive = store(&folder, suffix, &compress(suffix, &tar));
        assert_same(CHECK, &archive, &damaged);
        assert_same("dump --format json --isolation read-committed --tail 40", &archive, &damaged);
    }
}

#[test]
fn several_frames_and_padding_after_them_are_one_archive() {
    let (healthy, folder) = (fixtures::path("healthy"), LogDir::empty("backups"));
    let tar = shuffled_tar(&healthy);
    for suffix in &SUFFIXES[1..] {
        let mut bytes: Vec<_> =
            tar.chunks(300_001).flat_map(|part| compress(suffix, part)).collect();
        bytes.resize(bytes.len().next_multiple_of(10240), 0);
        assert_same(CHECK, &store(&folder, suffix, &bytes), &healthy);
    }
}

#[test]
fn sparse_files_long_names_and_hard_links_survive_each_format_of_gnu_tar() {
    let version = Command::new("tar").arg("--version").output();
    if !version.is_ok_and(|output| output.stdout.starts_with(b"tar (GNU tar)")) {
        return say_skipped("GNU tar's formats", "it is not installed");
    }
    let (dir, folder) = (LogDir::empty("brokers"), LogDir::empty("backups"));
    let long = "long".repeat(40);
    dir.copy_in(&fixtures::path("damaged"), &long);
    let partition = dir.root().join(long).join("orders-1");
    let grown = |name| File::options().append(true).open(partition.join(name)).unwrap();
    grown("00000000000000000669.timeindex").set_len(12 << 20).unwrap();
    // More runs of data than fit into a GNU header.
    let mut log = grown("00000000000000000669.log");
    for run in 1..30 {
        log.set_len(run << 16).unwrap();
        log.write_all(b"x").unwrap();
    }
    fs::create_dir(dir.root().join("linked-1")).unwrap();
    for file in files_under(&partition) {
        fs::hard_link(&file, dir.root().join("linked-1").join(file.file_name().unwrap())).unwrap();
    }
    for format in ["--format=gnu", "--sparse-version=0.0", "--sparse-version=0.1", "--format=pax"] {
        let mut tar = Command::new("tar");
        tar.args(format.starts_with("--sparse").then_some("--format=pax"));
        let tar = tar.args([format, "-Scf", "-", "."]).current_dir(dir.root()).output().unwrap();
        for suffix in ["tar", "tar.zst"] {
            assert_same(CHECK, &store(&folder, suffix, &compress(suffix, &tar.stdout)), dir.root());
        }
    }
}

#[test]
fn an_archive_cut_anywhere_is_an_error_and_the_run_incomplete() {
    let (tar, folder) = (shuffled_tar(&fixtures::path("healthy")), LogDir::empty("backups"));
    for suffix in SUFFIXES {
        let bytes = compress(suffix, &tar);
        for len in [0, 3, 100, 512, bytes.len() / 2, bytes.len() - 1024, bytes.len() - 1] {
            let archive = store(&folder, suffix, &bytes[..len]);
            for line in [CHECK, "dump --format json --tail 1 --topic orders"] {
                let cut = kfsck(line, &archive);
                assert_eq!((cut.status, &cut.summary()["complete"]), (1, &false.into()));
                assert_eq!(codes(&cut)[0], "archive-truncated", "{suffix} at {len}");
            }
        }
    }
}

#[test]
fn a_flipped_bit_in_the_compression_is_an_error() {
    let (tar, folder) = (shuffled_tar(&fixtures::path("healthy")), LogDir::empty("backups"));
    for suffix in &SUFFIXES[1..] {
        let bytes = compress(suffix, &tar);
        for at in [0, bytes.len() / 2, bytes.len() - 2] {
            let mut flipped = bytes.clone();
            flipped[at] ^= 4;
            let corrupt = kfsck(CHECK, store(&folder, suffix, &flipped));
            assert_eq!(
                (corrupt.status, &*codes(&corrupt)[0]),
                (1, "archive-corrupt"),
                "{suffix} {at}"
            );
        }
    }
}

#[test]
fn members_after_a_damaged_or_zeroed_header_are_still_checked() {
    let (healthy, folder) = (fixtures::path("healthy"), LogDir::empty("backups"));
    for (filler, len) in [(b'x', 10), (0, 512), (0, 1024)] {
        let mut tar = shuffled_tar(&healthy);
        tar[..len].fill(filler);
        let corrupt = kfsck(CHECK, store(&folder, "tar", &tar));
        assert_eq!(codes(&corrupt), ["archive-corrupt"]);
        assert_eq!(corrupt.summary()["records"], kfsck(CHECK, &healthy).summary()["records"]);
    }
}

#[test]
fn standard_input_is_spooled_and_leaves_nothing_behind() {
    let (damaged, folder) = (fixtures::path("damaged"), LogDir::empty("backups"));
    let temp = LogDir::empty("temp");
    let piped = |file: &Path, temp: &Path| {
        let words = ["check", "--format", "json", "-", "--temp-dir"];
        run(command().args(words).arg(temp).stdin(File::open(file).unwrap()))
    };
    for suffix in ["tar", "tar.gz"] {
        let archive = store(&folder, suffix, &compress(suffix, &shuffled_tar(&damaged)));
        let checked = piped(&archive, temp.root());
        assert_eq!(codes(&checked), codes(&kfsck(CHECK, &damaged)));
        assert_eq!(checked.alarms()[0]["path"], "-");
        assert_eq!(checked.alarms()[0]["member"], "orders-0/00000000000000000223.log");
        assert_eq!(fs::read_dir(temp.root()).unwrap().count(), 0);

        let refused = piped(&archive, &temp.root().join("absent"));
        assert!(refused.status == 2 && refused.stderr.contains("temporary directory"));
    }
    for content in ["", "not an archive"] {
        assert_eq!(piped(&store(&folder, "txt", content.as_bytes()), temp.root()).status, 2);
    }
}

#[test]
fn a_path_may_lead_into_an_archive_of_any_name() {
    let (damaged, folder) = (fixtures::path("damaged"), LogDir::empty("backups"));
    let archive = store(&folder, "monday", &compress("tar.zst", &shuffled_tar(&damaged)));
    for member in ["orders-0", "payments-0/00000000000000000154.log"] {
        let (inside, outside) = (archive.join(member), damaged.join(member));
        assert_eq!(
            relative(&kfsck(CHECK, inside), &archive),
            relative(&kfsck(CHECK, outside), &damaged)
        );
    }
    assert_eq!(kfsck(CHECK, archive.join("absent-0")).status, 2);
}

#[test]
fn only_a_plain_tar_can_be_compared_but_any_can_be_held_against_a_manifest() {
    let (healthy, folder) = (fixtures::path("healthy"), LogDir::empty("backups"));
    let manifest = folder.root().join("manifest");
    run(command().arg("manifest").arg(&healthy).arg("--output").arg(&manifest));
    for (suffix, status) in [("tar", 0), ("tar.gz", 2)] {
        let archive = store(&folder, suffix, &compress(suffix, &shuffled_tar(&healthy)));
        let compared = run(command().args(["compare", "--strict"]).arg(&healthy).arg(&archive));
        assert_eq!(compared.status, status, "{}", compared.stdout);
        assert_eq!(compared.stderr.contains("needs random access"), status == 2);
        let verified = run(command().args(["check", "--manifest"]).arg(&manifest).arg(&archive));
        assert_eq!(verified.status, 0, "{}", verified.stdout);
    }
}

#[test]
fn the_archives_of_the_corpus_give_the_findings_of_their_directories() {
    let Some(shared) = Shared::find("the corpus's archives") else { return };
    let mut archives = vec![shared.path("wild/log-dirs.tar.gz")];
    archives
        .extend(["clusters", "releases"].iter().flat_map(|name| files_under(&shared.path(name))));
    for archive in archives.iter().filter(|path| path.to_str().unwrap().contains(".tar.")) {
        let dir = LogDir::empty("unpacked");
        let status = Command::new("tar").arg("-xf").arg(archive).arg("-C").arg(dir.root()).status();
        assert!(status.unwrap().success());
        assert_same(CHECK, archive, dir.root());
    }
}
