//! `kfsck dump-log` against what Kafka's own tool printed, and where it must do better.

use std::fs;
use std::path::Path;

use kfsck_testdata::{Batch, Codec, Log, LogDir, damage, fixtures, index_bytes};
use sha2::{Digest, Sha256};

use crate::support::{Run, command, kfsck, run};

const LOG: &str = "t-0/00000000000000000000.log";
const INDEX: &str = "t-0/00000000000000000000.index";
const TIME_INDEX: &str = "t-0/00000000000000000000.timeindex";

fn dump_log(dir: &LogDir, flags: &str, files: &str) -> Run {
    let mut command = command();
    command.current_dir(dir.root()).args(["dump-log", "--files", files]);
    run(command.args(flags.split_whitespace()))
}

/// The files of a log dir and of its partitions, relative to it and sorted.
fn files_in(dir: &LogDir) -> Vec<String> {
    let children = |path: &Path| fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path());
    let mut files: Vec<_> = children(dir.root())
        .flat_map(|path| if path.is_dir() { children(&path).collect() } else { vec![path] })
        .map(|path| path.strip_prefix(dir.root()).unwrap().to_str().unwrap().to_owned())
        .collect();
    files.sort();
    files
}

fn apply_to(flags: &str, file: &str) -> bool {
    let endings = match flags {
        "" => return true,
        _ if flags.contains("index") => [".index", ".timeindex"],
        _ => [".log", ".checkpoint"],
    };
    endings.iter().any(|ending| file.ends_with(ending))
}

/// One segment of `count` batches of ten records, and where each batch starts.
fn segment(count: usize) -> (LogDir, Vec<usize>) {
    let log = (0..count).fold(Log::starting_at(0), |log, _| log.push(Batch::sample(10)));
    let starts = damage::frames(&log.bytes()).iter().map(|frame| frame.start).collect();
    (LogDir::stopped(&log), starts)
}

fn count(run: &Run, text: &str) -> usize {
    run.stdout.matches(text).count()
}

#[test]
fn stdout_is_that_of_kafkas_tool_for_every_fixture_in_every_mode() {
    let table = fs::read_to_string(fixtures::path("expected/dump-log.tsv")).unwrap();
    let rows: Vec<Vec<_>> = table.lines().map(|row| row.split('\t').collect()).collect();
    assert!(rows.len() > 80);
    for rows in rows.chunk_by(|a, b| a[0] == b[0]) {
        let dir = fixtures::copy(rows[0][0]);
        for row in rows {
            let &[fixture, flags, expected, thrown] = row.as_slice() else { panic!("{row:?}") };
            let mut files = files_in(&dir);
            files.retain(|file| apply_to(flags, file) && !thrown.split(',').any(|f| f == file));
            let run = dump_log(&dir, flags, &format!("{},", files.join(",")));
            let digest = Sha256::digest(&run.stdout);
            let digest: String = digest.iter().map(|byte| format!("{byte:02x}")).collect();
            assert_eq!((run.status, &*digest), (0, expected), "{fixture} {flags}: {}", run.stderr);
        }
    }
}

#[test]
fn true_findings_are_those_of_kafkas_tool() {
    let dir = fixtures::copy("odd-files");
    let mut files = files_in(&dir);
    files.retain(|file| !file.starts_with("__"));
    let run = dump_log(&dir, "--print-data-log", &files.join(","));
    let root = format!("{}/", dir.root().canonicalize().unwrap().display());
    let findings = run.stderr.split_inclusive('\n').filter(|line| !line.starts_with("kfsck: "));
    let both = run.stdout.clone() + &findings.collect::<String>().replace(&root, "");
    assert_eq!(both, fs::read_to_string(fixtures::path("expected/dump-log.txt")).unwrap());
    assert_eq!(run.status, 0);
    assert!(run.stderr.contains("long-length-0/00000000000000000000.log: intact batches follow"));
}

#[test]
fn healthy_brokers_raise_no_alarm() {
    for fixture in fixtures::HEALTHY {
        let dir = fixtures::copy(fixture);
        for flags in ["--deep-iteration", "--index-sanity-check"] {
            let run = dump_log(&dir, flags, &files_in(&dir).join(","));
            let is_harmless =
                |line: &&str| line.starts_with("Ignoring") || line.contains("preallocated file");
            let alarms: Vec<_> = run.stderr.lines().filter(|line| !is_harmless(line)).collect();
            assert_eq!((run.status, alarms), (0, vec![]), "{fixture} {flags}");
        }
    }
}

#[test]
fn a_followers_index_is_no_mismatch() {
    let (dir, starts) = segment(6);
    dir.write(INDEX, index_bytes(0, &[(39, starts[1]), (59, starts[4])]));
    let run = dump_log(&dir, "", INDEX);
    assert_eq!((run.status, count(&run, "position: "), &*run.stderr), (0, 2, ""));
}

#[test]
fn a_time_index_is_listed_when_its_offset_index_leads_nowhere() {
    let (dir, _) = segment(3);
    dir.write(INDEX, index_bytes(0, &[(9, 1 << 20)]));
    let run = dump_log(&dir, "", TIME_INDEX);
    assert_eq!((run.status, count(&run, " offset: 29\n")), (1, 1));
    assert!(run.stderr.contains("its .index points at byte 1048576"), "{}", run.stderr);
}

#[test]
fn batches_that_expand_far_are_all_printed() {
    let batch = || Batch::of_values([vec![b'x'; 3 << 20]]).stored_as(2, Codec::Zstd);
    let dir = LogDir::stopped(&(0..8).fold(Log::starting_at(0), |log, _| log.push(batch())));
    let run = dump_log(&dir, "--deep-iteration", LOG);
    assert_eq!((run.status, count(&run, " valueSize: 3145728 "), &*run.stderr), (0, 8, ""));
}

#[test]
fn a_fault_in_every_batch_is_reported_briefly() {
    let keyless = |log: Log, _| log.push(Batch::of_values(["value"]));
    let dir = LogDir::stopped(&(0..50).fold(Log::starting_at(0), keyless));
    let run = dump_log(&dir, "--offsets-decoder", LOG);
    assert_eq!((run.status, count(&run, "| offset"), run.stderr.lines().count()), (1, 50, 21));
    assert!(run.stderr.ends_with(": and 30 more\n"), "{}", run.stderr);
}

#[test]
fn no_file_is_created() {
    let (dir, _) = segment(3);
    dir.remove(INDEX);
    let before = files_in(&dir);
    let run = dump_log(&dir, "", TIME_INDEX);
    assert_eq!((run.status, count(&run, " offset: 29\n")), (0, 1));
    assert_eq!(dump_log(&dir, "", INDEX).status, 1);
    assert_eq!(dump_log(&dir, "", "t-0/00000000000000000000.txnindex").status, 0);
    assert_eq!(files_in(&dir), before);
}

#[test]
fn it_goes_on_where_kafkas_tool_throws() {
    let (dir, starts) = segment(5);
    dir.edit(LOG, |bytes| bytes[starts[1]..starts[3]].fill(0));
    dir.write(INDEX, index_bytes(0, &[(29, starts[2]), (49, starts[4])]));
    let run = dump_log(&dir, "--deep-iteration", &format!("{LOG},missing/1.log,{INDEX}"));
    assert_eq!((run.status, count(&run, "| offset"), count(&run, "Dumping")), (1, 30, 3));
    for complaint in [
        format!("bytes {}-{}: batches overwritten with zeros", starts[1], starts[3] - 1),
        "kfsck: missing/1.log: ".into(),
        format!("no batch starts at byte {}, where offset 29 is indexed", starts[2]),
        "  9 is followed by 30\n".into(),
    ] {
        assert!(run.stderr.contains(&complaint), "{complaint}: {}", run.stderr);
    }
}

#[test]
fn batches_that_a_wrong_length_swallows_are_found_again() {
    let (dir, starts) = segment(5);
    // It leads to the zeros in the base offset of a later batch.
    let length = (starts[3] - starts[1] - 12 - 8) as i32;
    dir.edit(LOG, |bytes| damage::overwrite(bytes, starts[1] + 8, &length.to_be_bytes()));
    let run = dump_log(&dir, "", LOG);
    assert_eq!(
        (run.status, count(&run, "isvalid: true"), count(&run, "isvalid: false")),
        (1, 4, 1)
    );
    assert!(run.stderr.contains("a batch with a wrong length"), "{}", run.stderr);
}

#[test]
fn a_log_of_many_blocks_keeps_its_order_and_its_large_batches() {
    let large = Batch::of_values([vec![b'x'; 600 << 10]]);
    let small = |log: Log| (0..1500).fold(log, |log, _| log.push(Batch::sample(10)));
    let dir = LogDir::stopped(&small(small(Log::starting_at(0)).push(large)));
    let run = dump_log(&dir, "--print-data-log", LOG);
    let offsets = run.stdout.lines().filter_map(|line| line.strip_prefix("| offset: "));
    let offsets = offsets.map(|rest| rest.split(' ').next().unwrap().parse::<i64>().unwrap());
    assert!(offsets.eq(0..30_001));
    assert_eq!((run.status, count(&run, "isvalid: true"), &*run.stderr), (0, 3001, ""));
}

#[test]
fn no_flipped_bit_or_cut_ends_in_a_crash() {
    let (dir, starts) = segment(3);
    let sound = dir.read(LOG);
    let mut files = Vec::new();
    for (number, at) in (starts[1]..starts[1] + 80).enumerate() {
        for (variant, mask) in [0x01, 0x04, 0x80, 0].into_iter().enumerate() {
            let mut bytes = sound[..if mask == 0 { at } else { sound.len() }].to_vec();
            bytes.get_mut(at).into_iter().for_each(|byte| *byte ^= mask);
            files.push(format!("{variant}-{number}/00000000000000000000.log"));
            dir.write(files.last().unwrap(), bytes);
        }
    }
    let run = dump_log(&dir, "--print-data-log", &files.join(","));
    assert_eq!((run.status, count(&run, "baseOffset: 0 lastOffset: 9 ")), (1, files.len()));
}

#[test]
fn decoder_classes_are_built_in_under_both_names_and_others_are_refused() {
    let dir = fixtures::copy("odd-files");
    let file = "numbers-0/00000000000000000000.log";
    for package in ["org.apache.kafka.tools.api", "kafka.serializer"] {
        let flags = format!(
            "--key-decoder-class {package}.IntegerDecoder --value-decoder-class={package}.DefaultDecoder"
        );
        assert_eq!(count(&dump_log(&dir, &flags, file), " key: -1 payload: [B@"), 1);
    }
    let refused = dump_log(&dir, "--value-decoder-class com.example.Avro", file);
    assert_eq!((refused.status, &*refused.stdout), (1, ""));
    assert!(refused.stderr.contains("cannot load the class com.example.Avro"));
}

#[test]
fn flags_are_spelled_and_refused_as_in_kafka() {
    let log = "testdata/healthy/orders-0/00000000000000000000.log";
    let plain = kfsck("dump-log --deep-iteration --files", log);
    let odd = format!("-files={},,", log.replace('/', "//"));
    let respelled = kfsck("dump-log -deep-iteration --deep-iteration=yes stray", odd);
    assert_eq!((respelled.status, respelled.stdout), (0, plain.stdout));

    for bad in ["--help", "--deep", "--max-bytes x", "--max-bytes=-1", "--files a"] {
        let run = kfsck(&format!("dump-log {bad} --files"), log);
        assert_eq!((run.status, &*run.stdout), (1, ""), "{bad}");
    }
    let no_files = kfsck("dump-log", "--deep-iteration");
    assert!(no_files.status == 1 && no_files.stderr.starts_with("Missing required argument"));
    let version = kfsck("dump-log", "--version");
    assert_eq!((version.status, &*version.stdout), (0, "4.4.0\n"));
}

#[cfg(unix)]
#[test]
fn the_binary_answers_to_the_names_of_kafkas_script() {
    let (dir, _) = segment(1);
    for name in ["kafka-dump-log", "kafka-dump-log.sh"] {
        std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_kfsck"), dir.path(name)).unwrap();
        let mut alias = std::process::Command::new(dir.path(name));
        let aliased = run(alias.current_dir(dir.root()).args(["--files", LOG]));
        assert_eq!((aliased.status, aliased.stdout), (0, dump_log(&dir, "", LOG).stdout));
    }
}
