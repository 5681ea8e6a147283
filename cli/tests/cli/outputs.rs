//! The files that kfsck writes: where they may lie, and what an export holds.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;

use kfsck_testdata::{Batch, Log, LogDir, Record, fixtures, schemas};

use crate::support::{Run, command, run};

const WRITERS: [&str; 3] = ["pills --export", "describe groups --export", "manifest --output"];

/// A folder with the log dir `all/b`, in which these groups stand at a pill.
fn scene(groups: &[&str]) -> LogDir {
    let values =
        (0..100).map(|at| if at == 50 { "{".to_owned() } else { format!("{{\"n\":{at}}}") });
    let commits: Vec<_> = groups.iter().map(|group| (*group, 50)).collect();
    let broker = LogDir::stopped(&Log::default().push(Batch::of_values(values)));
    let scene = LogDir::empty("scene");
    scene.copy_in(broker.with_commits(&commits).root(), "all/b");
    scene
}

fn inside(scene: &LogDir, line: &str) -> Run {
    run(command().current_dir(scene.root()).args(line.split_whitespace()))
}

#[track_caller]
fn assert_refused(scene: &LogDir, line: &str) {
    let ran = inside(scene, line);
    assert_eq!((ran.status, ran.stdout.as_str()), (2, ""), "{line}");
    assert!(ran.stderr.contains("among the files that are read"), "{line}: {}", ran.stderr);
}

#[test]
fn no_command_writes_inside_its_input() {
    let scene = scene(&["g"]);
    symlink("all/b/t-0", scene.path("to-partition")).unwrap();
    symlink("all/b/new", scene.path("dangling")).unwrap();
    symlink("all/b/t-0/00000000000000000000.log", scene.path("to-segment")).unwrap();
    fs::hard_link(scene.path("all/b/cleaner-offset-checkpoint"), scene.path("hard")).unwrap();
    // A partition that lives on another disk.
    scene.rename("all/b/__consumer_offsets-0", "disk-2");
    symlink("../../disk-2", scene.path("all/b/__consumer_offsets-0")).unwrap();
    let in_log_dir = ["all/b/f", "to-partition/../f", "dangling", "to-segment", "hard", "disk-2/f"];
    for writer in WRITERS {
        for input in ["all", "all/b", "all/b/t-0", "all/b/t-0/00000000000000000000.log"] {
            for place in in_log_dir {
                assert_refused(&scene, &format!("{writer} {place} {input}"));
            }
        }
        assert_refused(&scene, &format!("{writer} all/f all"));
        assert_refused(&scene, &format!("{writer} f ."));

        assert_ne!(inside(&scene, &format!("{writer} all/b/../f all/b")).status, 2);
        scene.remove("all/f");
    }
    assert!(!scene.path("all/b/new").exists());
    assert_eq!(scene.read("hard"), b"");
}

#[test]
fn an_archive_a_registry_and_a_schema_are_input_too() {
    let scene = scene(&["g"]);
    scene.copy_in(&fixtures::path("archives/kafka-4.4.tar.gz"), "b.tgz");
    fs::hard_link(scene.path("b.tgz"), scene.path("hard")).unwrap();
    for writer in WRITERS {
        assert_refused(&scene, &format!("{writer} hard b.tgz"));
    }
    schemas::registry_log(&[("JSON", "{}")]).write(&scene.path("registry/_schemas-0"));
    assert_refused(&scene, "pills all --registry registry --export registry/f");

    scene.write("own.json", r#"{"type":"object"}"#);
    let ran = inside(&scene, "pills all --schema own.json --export own.json");
    assert!(ran.stderr.contains("it exists, and is not replaced"), "{}", ran.stderr);
    assert_eq!(scene.read("own.json"), br#"{"type":"object"}"#);
}

#[test]
fn a_file_may_lie_beside_a_loose_segment() {
    let scene = scene(&["g"]);
    scene.rename("all/b/t-0/0.log", "0.log");
    assert_eq!(inside(&scene, "manifest 00000000000000000000.log --output f").status, 0);
    assert!(kfsck::Manifest::is_at(scene.path("f")));
}

#[test]
fn a_manifest_replaces_an_older_one_behind_a_link_and_has_the_usual_permissions() {
    let scene = scene(&["g"]);
    symlink("night-1", scene.path("latest")).unwrap();
    for input in ["all/b/t-0", "all/b"] {
        assert_eq!(inside(&scene, &format!("manifest {input} --output latest")).status, 0);
        assert_eq!(
            scene.read("night-1"),
            inside(&scene, &format!("manifest {input}")).stdout.as_bytes()
        );
    }
    assert!(scene.path("latest").is_symlink());
    scene.write("usual", "");
    let mode = |name| scene.path(name).metadata().unwrap().permissions().mode();
    assert_eq!(mode("night-1"), mode("usual"));
}

/// Runs the printed commands in `sh`, with a function in the place of Kafka's tool. Gives the
/// groups that each was for, with its file's content.
fn applied(scene: &LogDir, printed: &str) -> Vec<(Vec<String>, String)> {
    let commands =
        printed.lines().filter_map(|line| line.strip_prefix("  kafka-consumer-groups.sh"));
    let apply = |arguments| {
        let script = format!(r#"tool() {{ printf '%s\000' "$@"; }}; tool{arguments}"#);
        let mut shell = Command::new("sh");
        let ran =
            run(shell.args(["-c", &script]).env("BOOTSTRAP", "b:1").current_dir(scene.root()));
        let words: Vec<_> = ran.stdout.split_terminator('\0').collect();
        let [
            "--bootstrap-server",
            "b:1",
            groups @ ..,
            "--reset-offsets",
            "--from-file",
            file,
            "--dry-run",
        ] = &words[..]
        else {
            panic!("{words:?}");
        };
        assert!(groups.chunks(2).all(|pair| pair[0] == "--group"));
        let groups = groups.chunks(2).map(|pair| pair[1].to_owned());
        (groups.collect(), String::from_utf8(scene.read(file)).unwrap())
    };
    commands.map(apply).collect()
}

#[test]
fn a_name_that_is_no_safe_cell_gets_a_file_without_that_column() {
    let apart = [" @SUM(1)", "+1", "-1", "=1+1", "a;=1", "tab\t$(echo x)", "two\nlines\n"];
    let shared = ["a 'b', \"c\"", "plain"];
    for (writer, offset) in [("pills", 51), ("describe groups --quiet", 50)] {
        let scene = scene(&[&apart[..], &shared, &["nul\0"]].concat());
        let ran = inside(&scene, &format!("{writer} all --export f.csv"));
        assert!(ran.stderr.contains(r"group nul\x00 is not exported"), "{}", ran.stderr);

        let both = format!("\"a 'b', \"\"c\"\"\",t,0,{offset}\nplain,t,0,{offset}\n");
        let mut expected = vec![(shared.map(String::from).to_vec(), both)];
        expected.extend(apart.map(|group| (vec![group.to_owned()], format!("t,0,{offset}\n"))));
        assert_eq!(applied(&scene, &(ran.stdout + &ran.stderr)), expected);
    }
}

#[test]
fn one_numbered_file_that_is_taken_stops_the_whole_export() {
    let scene = scene(&["=a", "=b", "c"]);
    scene.write("f.2.csv", "earlier");
    assert_eq!(inside(&scene, "pills all --export f.csv").status, 2);
    assert_eq!(fs::read_dir(scene.root()).unwrap().count(), 2);
    assert_eq!(scene.read("f.2.csv"), b"earlier");
}

#[test]
fn a_topic_may_start_with_a_hyphen_and_a_forged_name_is_left_out() {
    let scene = scene(&["g"]);
    let commits = ["-t", "=1+1"].map(|topic| Record::commit("g", topic, 7, -1));
    Log::default().push(Batch::new(commits)).write(&scene.path("all/b/__consumer_offsets-0"));
    let ran = inside(&scene, "describe groups all --export f");
    assert_eq!(scene.read("f"), b"-t,0,7\n");
    assert!(ran.stderr.contains("not exported for =1+1-0"), "{}", ran.stderr);
}

#[test]
fn an_offset_in_an_earlier_topic_of_the_name_is_not_exported() {
    let dir = fixtures::copy("kafka-4.4");
    dir.write("orders-0/partition.metadata", "version: 0\ntopic_id: AAAAAAAAAAAAAAAAAAAAAg");
    let ran = inside(&dir, "describe groups . --group billing --export ../f");
    assert!(ran.stderr.contains("not exported for orders-0"), "{}", ran.stderr);
    let rows = String::from_utf8(dir.read("../f")).unwrap();
    assert!(rows.starts_with("orders,1,") && rows.lines().count() == 1, "{rows}");
}
