//! Every command on hostile input and on a hostile machine.

#![cfg(unix)]

use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

use kfsck_testdata::{Batch, Codec, Log, LogDir, Record, Rng, damage, fixtures, hostile};
use rustix::process::{Pid, Signal, kill_process};

use crate::support::{command, kfsck, run};

/// Each takes one more path, and `--format`.
const COMMANDS: [&str; 12] = [
    "check",
    "dump",
    "dump --decode",
    "dump --batches",
    "search e",
    "pills",
    "compare testdata/healthy",
    "manifest --output /dev/null",
    "forecast",
    "describe topics",
    "describe groups",
    "describe transactions",
];

const ESCAPES: &str = "\x1b]0;title\x07\x1b[2J\r\u{9b}31m";

fn has_control_character(text: &str) -> bool {
    text.contains(|character: char| character.is_control() && character != '\n')
}

fn codes(line: &str, path: &Path) -> (i32, Vec<String>) {
    let run = kfsck(&format!("{line} --format json"), path);
    (run.status, run.alarms().iter().map(|alarm| alarm["code"].as_str().unwrap().into()).collect())
}

#[test]
fn bombs_boasts_and_false_headers_get_an_answer_in_little_memory() {
    let bomb = |codec| (hostile::bomb(codec, 160 << 20), 3, "limit-reached");
    for (segment, status, code) in [
        bomb(Codec::Gzip),
        bomb(Codec::Snappy),
        bomb(Codec::Lz4),
        bomb(Codec::Zstd),
        (hostile::empty_boast(), 1, "batch-undecodable"),
        (hostile::near_valid_headers(2 << 20, 1 << 20), 1, "batch-crc-mismatch"),
    ] {
        let dir = LogDir::empty("t-0");
        dir.write("0.log", segment);
        dir.write("0.index", "");
        let mut confined = Command::new("sh");
        confined.args(["-c", r#"ulimit -v 524288; exec "$@""#, "sh", env!("CARGO_BIN_EXE_kfsck")]);
        let checked = run(confined.args(["check", "--threads=2", "--format=json"]).arg(dir.root()));
        assert_eq!((checked.status, &checked.alarms()[0]["code"]), (status, &code.into()));
    }
}

#[test]
fn each_limit_is_named_when_it_is_reached_and_raised_by_its_flag() {
    let dir = LogDir::stopped(&Log::sample().push(Batch::sample(99).stored_as(2, Codec::Zstd)));
    let archives = LogDir::empty("archives");
    let mut tar = tar::Builder::new(Vec::new());
    tar.append_dir_all("logs", dir.root()).unwrap();
    archives.write("a.tar.zst", zstd::encode_all(&tar.into_inner().unwrap()[..], 3).unwrap());
    for (flag, low, high) in [
        ("--max-batch-bytes", "500", "1M"),
        ("--max-expanded-bytes", "5K", "1M"),
        ("--max-file-bytes", "20", "1M"),
        ("--max-window-bytes", "4K", "4G"),
        ("--max-members", "9", "99"),
    ] {
        let limited = kfsck(&format!("check {flag} {low}"), archives.path("a.tar.zst"));
        assert_eq!(limited.status, 3, "{flag}: {}{}", limited.stdout, limited.stderr);
        assert!(
            limited.stdout.contains("[limit-reached]") && limited.stdout.contains(flag),
            "{}",
            limited.stdout
        );
        assert_eq!(kfsck(&format!("check {flag} {high}"), archives.path("a.tar.zst")).status, 0);
    }
}

#[test]
fn a_segment_with_too_many_faults_is_left_unchecked_and_is_not_salvaged() {
    let large = || Batch::of_values([format!(r#"{{"text":"{}"}}"#, "e".repeat(500_000))]);
    let log = (0..10).fold(Log::default().fill(9), |log, _| log.push(large()));
    let (intact, dir) = (LogDir::stopped(&log), LogDir::stopped(&log));
    dir.edit("t-0/0.log", |segment| {
        for frame in damage::frames(segment)[1..9].iter().step_by(2) {
            segment[frame.end - 5] ^= 0x33;
        }
    });
    let compare = format!("compare {}", intact.root().display());
    for line in ["check", "pills", "dump", &compare] {
        let alarms = |limit| codes(&format!("{line} --max-faults {limit}"), dir.root()).1;
        assert!(alarms(3).contains(&"limit-reached".into()), "{line}: {:?}", alarms(3));
        assert_eq!(alarms(4), ["batch-crc-mismatch"; 4], "{line}");
    }

    let folder = LogDir::empty("outputs");
    let output = folder.path("repaired");
    let salvage = |limit| {
        let line = format!("salvage --accept-loss --max-faults {limit} -o {}", output.display());
        kfsck(&line, dir.root())
    };
    let refused = salvage(3);
    assert!(refused.status == 2 && refused.stderr.contains("--max-faults"), "{}", refused.stderr);
    assert!(!output.exists());
    salvage(4);
    assert!(output.exists());
}

#[test]
fn wrong_offsets_and_epochs_count_as_faults() {
    let large = || Batch::of_values([vec![b'e'; 500_000]]);
    let log = (0..10).fold(Log::default().fill(12), |log, _| log.push(large()));
    for (byte, code) in [(3, "batch-offset-wrong"), (13, "batch-epoch-wrong")] {
        let dir = LogDir::stopped(&log);
        dir.edit("t-0/0.log", |segment| {
            for frame in damage::frames(segment)[1..12].iter().step_by(3) {
                segment[frame.start + byte] ^= 0x10;
            }
        });
        assert!(codes("check --max-faults 3", dir.root()).1.contains(&"limit-reached".into()));
        assert_eq!(codes("check --max-faults 4", dir.root()).1, [code; 4]);
    }
}

#[test]
fn a_fifo_or_a_link_loop_in_place_of_any_file_blocks_nothing() {
    for file in ["0.log", "0.index", "partition.metadata", "../meta.properties", "../.lock"] {
        for is_fifo in [true, false] {
            let dir = fixtures::copy("healthy");
            let path = dir.path(&format!("orders-0/{file}"));
            fs::remove_file(&path).ok();
            match is_fifo {
                true => assert!(Command::new("mkfifo").arg(&path).status().unwrap().success()),
                false => symlink(&path, &path).unwrap(),
            }
            let expected =
                if file == "../.lock" { (0, vec![]) } else { (3, vec!["unreadable".into()]) };
            assert_eq!(codes("check", dir.root()), expected, "{file}");
            for line in COMMANDS {
                let run = kfsck(line, dir.root());
                assert!(
                    [0, 3].contains(&run.status) || line == "pills",
                    "{line} {file}: {}{}",
                    run.stdout,
                    run.stderr
                );
            }
        }
    }
}

#[test]
fn what_the_user_may_not_read_is_unreadable_and_what_is_read_only_is_fine() {
    const NOBODY: u32 = 65534;
    let dir = LogDir::stopped(&Log::sample());
    let binary = dir.root().with_file_name("kfsck");
    // Root may read anything, and another user may not reach the build directory.
    assert!(
        Command::new("cp")
            .arg(env!("CARGO_BIN_EXE_kfsck"))
            .arg(&binary)
            .status()
            .unwrap()
            .success()
    );
    let chmod = |mode: &str| {
        let folder = dir.root().parent().unwrap();
        assert!(Command::new("chmod").args(["-R", mode]).arg(folder).status().unwrap().success());
    };
    let check = || {
        let mut command = Command::new(&binary);
        if rustix::process::geteuid().is_root() {
            command.uid(NOBODY);
        }
        run(command.arg("check").arg(dir.root()))
    };
    for denied in [None, Some("t-0/200.log"), Some("t-0"), Some("replication-offset-checkpoint")] {
        chmod("a=rX");
        if let Some(path) = denied {
            fs::set_permissions(dir.path(path), fs::Permissions::from_mode(0o000)).unwrap();
        }
        let checked = check();
        chmod("u=rwX");
        let verdict = (checked.status, checked.stdout.contains("Permission denied"));
        assert_eq!(verdict, denied.map_or((0, false), |_| (3, true)), "{}", checked.stdout);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_under_the_output_fails_every_command() {
    for line in COMMANDS.into_iter().chain(["manifest --output -"]) {
        for format in ["--format=text", "--format=json"] {
            let mut command = command();
            command.args(line.split(' ')).args([format, "testdata/damaged"]);
            let run = run(command.stdout(File::create("/dev/full").unwrap()));
            assert_eq!(run.status, 2, "{line} {format}");
            assert!(run.stderr.contains("No space left"), "{line}: {}", run.stderr);
        }
    }
}

#[cfg(target_os = "linux")]
#[test]
fn an_interrupted_run_exits_with_3_and_says_that_it_is_incomplete() {
    let dir = fixtures::copy("healthy");
    let catches = |pid: u32, signal: Signal| {
        let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
        let mask = status.lines().find_map(|line| line.strip_prefix("SigCgt:\t")).unwrap();
        u64::from_str_radix(mask, 16).unwrap() >> (signal.as_raw() - 1) & 1 == 1
    };
    for (line, signal) in COMMANDS.into_iter().zip([Signal::INT, Signal::TERM].into_iter().cycle())
    {
        // The rate keeps the run going until the signal comes.
        let mut command = command();
        command.args(line.split(' ')).args(["--format=json", "--rate-limit=60K"]).arg(dir.root());
        let child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        while !catches(child.id(), signal) {
            std::thread::yield_now();
        }
        kill_process(Pid::from_child(&child), signal).unwrap();
        let output = child.wait_with_output().unwrap();
        let report = String::from_utf8(output.stdout).unwrap();
        assert_eq!(output.status.code(), Some(3), "{line}: {report}");
        assert!(report.lines().last().unwrap().contains(r#""complete":false"#), "{line}");
    }
}

#[test]
fn a_gentle_run_gives_the_same_report() {
    let usual = kfsck("check --format json", "testdata/damaged").stdout;
    for flags in ["--page-cache spare", "--rate-limit 9M", "--rate-limit 9M --page-cache use"] {
        assert_eq!(
            kfsck(&format!("check --format json {flags}"), "testdata/damaged").stdout,
            usual
        );
    }
}

#[cfg(target_os = "linux")]
#[test]
fn sparing_the_page_cache_leaves_in_it_what_was_there_and_nothing_else() {
    // Unlike the system's temporary directory, this one is rarely held in memory.
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    Log::sample().write(folder.path());
    let [cold, warm] = [0, 200].map(|base| folder.path().join(format!("{base:020}.log")));
    let file = File::open(&cold).unwrap();
    file.sync_all().unwrap();
    rustix::fs::fadvise(&file, 0, None, rustix::fs::Advice::DontNeed).unwrap();
    let cached_pages = || {
        let counted = Command::new("fincore").args(["-rno", "PAGES"]).args([&cold, &warm]).output();
        counted.map(|output| String::from_utf8(output.stdout).unwrap()).unwrap_or_default()
    };
    let before = cached_pages();
    if !before.starts_with("0\n") {
        return eprintln!("skipped: no fincore, or a file system that keeps files in memory");
    }
    assert_eq!(kfsck("check --rate-limit 9M", folder.path()).status, 0);
    assert_eq!(cached_pages(), before);
    assert_eq!(kfsck("check", folder.path()).status, 0);
    assert_ne!(cached_pages(), before);
}

/// A log dir whose names and payloads all try to drive the terminal.
fn booby_trapped() -> (LogDir, String) {
    let text = || Some(format!("key{ESCAPES}").into_bytes());
    let record = Record {
        key: text(),
        value: text(),
        headers: vec![(ESCAPES.into(), text())],
        ..Record::default()
    };
    let dir = fixtures::copy("healthy");
    let partition = format!("{ESCAPES}-0");
    Log::default().push(Batch::new([record])).fill(3).write(&dir.path(&partition));
    dir.edit(&format!("{partition}/0.log"), |bytes| *bytes.last_mut().unwrap() ^= 1);
    dir.write(&format!("{partition}/leader-epoch-checkpoint"), format!("0\n1\n{ESCAPES} 0\n"));
    dir.write(&format!("orders-0/{ESCAPES}.log"), "");
    dir.write("orders-1/partition.metadata", format!("version: 0\ntopic_id: {ESCAPES}"));
    dir.write("cleaner-offset-checkpoint", format!("0\n1\n{ESCAPES} 0 9\n"));
    dir.edit("meta.properties", |bytes| bytes.extend(format!("cluster.id={ESCAPES}\n").bytes()));
    (dir, partition)
}

#[test]
fn no_command_passes_on_an_escape_sequence() {
    let (dir, partition) = booby_trapped();
    let named = ["", &partition, "cleaner-offset-checkpoint", "meta.properties", ESCAPES];
    for line in COMMANDS.into_iter().chain(["check --verbose", "search -l key", "search -c key"]) {
        for (format, path) in ["text", "json"].iter().flat_map(|it| named.map(|path| (it, path))) {
            let run = kfsck(&format!("{line} --format {format}"), dir.path(path));
            let printed = run.stdout + &run.stderr;
            assert!(
                !printed.is_empty() && !has_control_character(&printed)
                    || line.starts_with("search") && printed.is_empty(),
                "{line}: {printed:?}"
            );
        }
    }
}

#[test]
fn exact_output_is_escaped_on_a_terminal_and_exact_in_a_pipe() {
    use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
    let (dir, partition) = booby_trapped();
    let log = dir.path(&format!("{partition}/0.log"));
    for line in ["dump -f %s", "search key -f %k", "dump-log --print-data-log --files"] {
        assert!(kfsck(line, &log).stdout.contains(ESCAPES), "{line}");

        let screen = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
        grantpt(&screen).and_then(|()| unlockpt(&screen)).unwrap();
        let name = ptsname(&screen, Vec::new()).unwrap();
        let terminal = || File::options().write(true).open(name.to_str().unwrap()).unwrap();
        let mut command = command();
        command.env("NO_COLOR", "1").args(line.split(' ')).arg(&log);
        let mut child = command.stdout(terminal()).stderr(terminal()).spawn().unwrap();
        drop(command);
        let mut shown = Vec::new();
        // A terminal whose other end has closed gives an error, not an end.
        File::from(screen).read_to_end(&mut shown).ok();
        child.wait().unwrap();
        let shown = String::from_utf8_lossy(&shown).replace("\r\n", "\n");
        assert!(
            shown.contains(r"key\x1b]0;title") && !has_control_character(&shown),
            "{line}: {shown:?}"
        );
    }
}

#[test]
fn seeded_damage_under_fresh_checksums_crashes_no_command() {
    for seed in 0..12 {
        let (dir, mut rng) = (fixtures::copy("healthy"), Rng::new(seed));
        let inventory = kfsck::Inventory::open([dir.root()]).unwrap();
        let files = inventory.partitions().flat_map(|partition| partition.files().unwrap());
        for file in files.filter(|file| file.size() > 0) {
            let mut bytes = fs::read(file.path()).unwrap();
            for _ in 0..rng.below(4) {
                let at = rng.below(bytes.len());
                bytes[at] = rng.pick(&[0, 0x1b, 0x7f, 0x80, 0xff]);
            }
            damage::reseal_all(&mut bytes);
            fs::write(file.path(), bytes).unwrap();
        }
        for line in COMMANDS {
            let run = kfsck(&format!("{line} --format json"), dir.root());
            assert!([0, 1, 3].contains(&run.status), "seed {seed}, {line}: {}", run.stderr);
            assert_eq!(run.summary()["type"], "summary");
            let run = kfsck(line, dir.root());
            assert!([0, 1, 3].contains(&run.status), "seed {seed}, {line}: {}", run.stderr);
            assert!(!has_control_character(&(run.stdout + &run.stderr)), "seed {seed}, {line}");
        }
    }
}
