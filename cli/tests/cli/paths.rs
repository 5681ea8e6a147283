//! Paths that are missing, empty, foreign, unreadable or oddly named.

use kfsck_testdata::{Log, LogDir};

use crate::support::{command, kfsck, run};

#[test]
fn nothing_to_check_gives_2_and_names_the_path_and_the_cause() {
    let dir = LogDir::empty("empty");
    let notes = LogDir::empty("notes");
    notes.write("todo.txt", "restore the broker");
    for (path, cause) in [
        (dir.path("absent"), "No such file"),
        (dir.root().to_owned(), "no Kafka files"),
        (notes.root().to_owned(), "no Kafka files"),
        (notes.path("todo.txt"), "not a Kafka file"),
    ] {
        for command in ["check", "dump --format json"] {
            let run = kfsck(command, &path);
            assert_eq!((run.status, &*run.stdout), (2, ""));
            assert!(
                run.stderr.contains(path.to_str().unwrap()) && run.stderr.contains(cause),
                "{}",
                run.stderr
            );
        }
    }
}

#[cfg(unix)]
#[test]
fn a_segment_that_cannot_be_opened_leaves_the_run_incomplete_and_is_no_loss() {
    let dir = LogDir::stopped(&Log::sample());
    dir.remove("t-0/200.log");
    // Permissions would not stop a test that runs as root.
    std::os::unix::fs::symlink("/no/such/disk", dir.path("t-0/200.log")).unwrap();
    let checked = kfsck("check --format json", dir.root());
    assert_eq!(
        (checked.status, checked.alarms().len(), &checked.alarms()[0]["code"]),
        (3, 1, &"unreadable".into())
    );

    let dumped = kfsck("dump --format json", dir.root());
    assert_eq!((dumped.status, dumped.of_type("record").len()), (3, 400));
    assert!(
        dumped.stderr.contains("200.log") && dumped.stderr.contains("cannot be read"),
        "{}",
        dumped.stderr
    );
}

#[test]
fn relative_paths_keep_their_context_and_their_spelling() {
    let dir = LogDir::stopped(&Log::sample());
    dir.edit("t-0/400.log", |bytes| bytes.truncate(bytes.len() - 5));
    let name = "00000000000000000400.log";
    for (from, path, expected) in [
        ("t-0", ".", format!("./{name}")),
        ("t-0", name, name.into()),
        ("", "t-0", format!("t-0/{name}")),
    ] {
        let alarms =
            run(command().current_dir(dir.path(from)).args(["check", "--format", "json", path]))
                .alarms();
        let finding = ["severity", "topic", "path"].map(|key| alarms[0][key].as_str().unwrap());
        assert_eq!(finding, ["error", "t", &expected]);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn hostile_file_names_stay_inert_in_text_and_exact_in_json() {
    use std::os::unix::ffi::OsStrExt;

    let dir = LogDir::stopped(&Log::sample());
    let path = dir.path("t-0").join(std::ffi::OsStr::from_bytes(b"\x1b[2J\xff.log"));
    std::fs::write(&path, "").unwrap();
    let text = kfsck("check", dir.root()).stdout;
    assert!(text.contains(r"\x1b[2J\xff.log") && !text.contains('\x1b'), "{text}");

    let alarm = &kfsck("check --format json", dir.root()).alarms()[0];
    let exact = crate::support::bytes(&serde_json::json!({"base64": alarm["path_base64"]}));
    assert_eq!(exact.as_deref(), Some(path.as_os_str().as_bytes()));
}

#[test]
fn no_command_changes_or_adds_a_file() {
    let dir = kfsck_testdata::fixtures::copy("damaged");
    dir.remove("orders-1/0.index");
    let state = || {
        let inventory = kfsck::Inventory::open([dir.root()]).unwrap();
        let paths = inventory.partitions().map(|partition| partition.path()).chain([dir.root()]);
        let entries = paths.flat_map(|path| std::fs::read_dir(path).unwrap()).map(Result::unwrap);
        entries
            .map(|entry| (entry.path(), entry.metadata().unwrap().modified().unwrap()))
            .collect::<Vec<_>>()
    };
    let before = state();
    for command in ["check", "check --mmap", "dump --tail 5", "dump --hex --offsets 300-400"] {
        assert!(!kfsck(command, dir.root()).stdout.is_empty());
    }
    assert_eq!(state(), before);
}
