//! The files around the log, and the place and the manner in which a copy is written.

use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use kfsck::{ErrorKind, Inventory, Progress, Resources, SalvageKind};
use kfsck_testdata::{Log, LogDir, fixtures};

use super::{batches, files, files_like, lossy, plan, salvaged};
use crate::support::edit_batch;

#[test]
fn a_healthy_log_dir_comes_out_with_its_own_batches_and_identity() {
    for name in fixtures::HEALTHY {
        let dir = fixtures::copy(name);
        let copy = salvaged(&dir, &[]);
        assert_eq!(copy.news(), [""; 0], "{name}");
        let kinds = ["log", "properties", "metadata", "checkpoint"];
        let (mut before, after) =
            (files_like(dir.root(), &kinds), files_like(&copy.output(), &kinds));
        for (path, bytes) in &mut before {
            let padding = bytes.split_off(after[path].len());
            assert!(padding.iter().all(|&byte| byte == 0), "{path:?}");
        }
        assert!(before == after, "{name}");
        assert_eq!(copy.has(".kafka_cleanshutdown"), dir.path(".kafka_cleanshutdown").exists());
    }
}

#[test]
fn a_partition_or_a_segment_becomes_a_directory_of_its_files() {
    let (dir, backup) = (LogDir::stopped(&Log::sample()), LogDir::stopped(&Log::sample()));
    dir.resize("t-0/200.log", 5000);
    let partition = plan(lossy(), &dir.path("t-0"), &[backup.root()]).written();
    assert!(files(&partition.output()) == files(&backup.path("t-0")));

    let segment = plan(lossy(), &dir.path("t-0/200.log"), &[backup.root()]).written();
    let mut expected = files_like(&backup.path("t-0"), &["log", "index", "timeindex"]);
    expected.retain(|path, _| path.to_str().unwrap().contains("200."));
    assert!(files(&segment.output()) == expected);

    let folder = LogDir::empty("loose");
    folder.write("from the disk", backup.read("t-0/200.log"));
    assert!(
        files(&plan(lossy(), &folder.path("from the disk"), &[]).written().output()) == expected
    );
}

#[test]
fn checkpoints_keep_the_rows_that_can_be_read_and_can_be_true() {
    let dir = LogDir::stopped(&Log::sample());
    dir.write("log-start-offset-checkpoint", "0\n3\nt 0 25\ngone 1 7\nbad 0 1x\n");
    dir.write("recovery-point-offset-checkpoint", [0; 20]);
    dir.write("t-0/leader-epoch-checkpoint", "0\n1\n5 0\n");
    let copy = salvaged(&dir, &[]);
    assert_eq!(copy.read("log-start-offset-checkpoint"), b"0\n2\ngone 1 7\nt 0 25\n");
    assert_eq!(copy.read("recovery-point-offset-checkpoint"), b"0\n1\nt 0 600\n");
    assert_eq!(copy.read("t-0/leader-epoch-checkpoint"), b"0\n1\n0 25\n");
    assert_eq!(copy.folder.read("copy.quarantine/recovery-point-offset-checkpoint"), [0; 20]);

    let dir = LogDir::stopped(&Log::sample());
    dir.checkpoint("log-start", 601);
    assert_eq!(salvaged(&dir, &[]).read("log-start-offset-checkpoint"), b"0\n0\n");
    assert!(plan(lossy(), &dir.path("t-0"), &[]).says(SalvageKind::Caution, "t 0 601"));
}

#[test]
fn a_clean_marker_from_another_moment_is_left_out() {
    let dir = LogDir::stopped(&Log::sample());
    ["recovery-point", "replication"].iter().for_each(|name| dir.checkpoint(name, 450));
    let copy = salvaged(&dir, &[]);
    assert!(!copy.has(".kafka_cleanshutdown") && batches(&copy.output()) == Log::sample().bytes());
}

#[test]
fn what_would_block_a_start_goes_to_the_quarantine_and_other_files_stay() {
    let dir = LogDir::stopped(&Log::sample());
    let (fatal, harmless) = (["lost+found/inode", "t-0/._x.log"], ["NOTES", "t-0/notes/today"]);
    fatal.iter().chain(&harmless).for_each(|name| dir.write(name, name));
    let copy = salvaged(&dir, &[]);
    assert!(fatal.iter().all(|name| !copy.has(name)) && harmless.iter().all(|name| copy.has(name)));
    let quarantined = files(copy.plan.quarantine()).into_values();
    assert_eq!(quarantined.collect::<Vec<_>>(), fatal.map(str::as_bytes));
}

#[test]
fn a_topic_id_is_restored_only_from_a_metadata_log_that_leaves_no_doubt() {
    let dir = fixtures::copy("healthy");
    let id = dir.read("orders-0/partition.metadata");
    dir.remove("orders-0/partition.metadata");
    assert_eq!(salvaged(&dir, &[]).read("orders-0/partition.metadata"), id);

    let unknown = b"version: 0\ntopic_id: q1Sh-9_ISia_zwGINzRvyQ";
    dir.write("orders-0/partition.metadata", unknown);
    assert!(plan(lossy(), dir.root(), &[]).says(SalvageKind::Rebuilt, "nothing else knows"));
    dir.copy_in(&dir.path("orders-0"), "../backup/orders-0");
    assert!(!plan(lossy(), dir.root(), &[&dir.path("../backup")]).says(SalvageKind::Rebuilt, ""));

    dir.remove("orders-0");
    Log::default().elect(99).fill(2).write(&dir.path("orders-0"));
    dir.remove("orders-0/partition.metadata");
    assert!(plan(lossy(), dir.root(), &[]).says(SalvageKind::Refused, "leader epochs are above"));

    let dir = LogDir::stopped(&Log::sample());
    dir.write("t-0/partition.metadata", "");
    assert!(plan(lossy(), dir.root(), &[]).says(SalvageKind::Refused, "no metadata log"));
}

#[test]
fn the_identity_and_the_metadata_log_are_never_papered_over() {
    let refusal = |harm: &dyn Fn(&LogDir), words| {
        let dir = fixtures::copy("healthy");
        harm(&dir);
        let refused = plan(lossy(), dir.root(), &[]);
        assert!(refused.says(SalvageKind::Refused, words), "{words}");
        assert_eq!(refused.plan.write().unwrap_err().kind(), ErrorKind::Refused);
        dir
    };
    refusal(&|dir| dir.write("meta.properties", "version=1"), "identity");
    refusal(&|dir| dir.resize("__cluster_metadata-0/quorum-state", 9), "vote");
    let wipe =
        |dir: &LogDir| edit_batch(dir, "__cluster_metadata-0/0.log", 9, |bytes| bytes.fill(0));
    let dir = refusal(&wipe, "never take it from a sole voter");
    let backup = fixtures::path("healthy");
    assert!(batches(&salvaged(&dir, &[&backup]).output()) == batches(&backup));
}

#[test]
fn no_copy_is_written_over_anything_or_into_a_source() {
    let (dir, backup) = (LogDir::stopped(&Log::sample()), LogDir::stopped(&Log::sample()));
    let (elsewhere, other_broker) = (LogDir::empty("out"), LogDir::stopped(&Log::default()));
    elsewhere.write("taken.quarantine", "");
    let mut outputs = vec![
        elsewhere.root().to_owned(),
        elsewhere.path("taken"),
        dir.path("copy"),
        dir.path("t-0/copy"),
        backup.path("copy"),
        other_broker.path("t-1"),
    ];
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink(dir.path("t-0"), elsewhere.path("link")).unwrap();
        outputs.push(elsewhere.path("link/copy"));
    }
    let [source, copies] =
        [dir.path("t-0"), backup.path("")].map(|path| Inventory::open([path]).unwrap());
    for output in outputs {
        let error = lossy().plan(&source, Some(&copies), &output).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Refused, "{output:?}");
    }
}

#[test]
fn a_run_that_cannot_finish_leaves_nothing() {
    let dir = LogDir::stopped(&Log::sample());
    let progress = Progress::default();
    let cancelled =
        plan(lossy().resources(Resources::default().progress(&progress)), dir.root(), &[]);
    progress.cancel();
    let changed = plan(lossy(), dir.root(), &[]);
    edit_batch(&dir, "t-0/400.log", 3, |bytes| bytes[99] ^= 1);
    for planned in [cancelled, changed] {
        assert_eq!(planned.plan.write().unwrap_err().kind(), ErrorKind::Io);
        assert_eq!(fs::read_dir(planned.folder.root()).unwrap().count(), 0);
    }
}

#[test]
fn a_copy_that_fails_its_check_is_removed() {
    let dir = LogDir::stopped(&Log::sample());
    let planned = plan(lossy(), dir.root(), &[]);
    dir.write("t-0/partition.metadata", "version");
    assert!(planned.plan.write().unwrap_err().to_string().contains("did not pass its check"));
    assert_eq!(fs::read_dir(planned.folder.root()).unwrap().count(), 0);
}

#[cfg(unix)]
#[test]
fn modes_times_and_owners_are_kept_and_nothing_is_hard_linked() {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
    let dir = LogDir::stopped(&Log::sample());
    edit_batch(&dir, "t-0/200.log", 3, |bytes| bytes[16] = 9);
    let names = ["t-0/0.log", "t-0/200.log", "t-0/200.index", "meta.properties", "t-0", ""];
    for (number, name) in (0..).zip(names) {
        let file = File::open(dir.path(name)).unwrap();
        file.set_permissions(fs::Permissions::from_mode(0o710 + number)).unwrap();
        file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(1000 + u64::from(number)))
            .unwrap();
    }
    // Only root may give files away. For anyone else they stay their own, in the copy too.
    for name in files(dir.root()).into_keys().chain(["t-0".into(), "".into()]) {
        chown(dir.root().join(name), Some(4321), Some(8765)).ok();
    }
    let copy = salvaged(&dir, &[]);
    for name in names {
        let [old, new] = [dir.path(name), copy.folder.path(&format!("copy/{name}"))]
            .map(|path| path.metadata().unwrap());
        let traits = |of: &fs::Metadata| (of.mode(), of.mtime(), of.uid(), of.gid(), of.nlink());
        assert!(traits(&old) == traits(&new) && old.ino() != new.ino(), "{name}");
    }
}
