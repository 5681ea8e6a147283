//! The images of the outside corpus, against the batches that their brokers removed.

use std::collections::{HashMap, HashSet};
use std::process::Command;

use kfsck_testdata::LogDir;
use kfsck_testdata::shared::Shared;
use sha2::{Digest, Sha256};

use super::{recovered, undelete};
use crate::support::{hex, kfsck_in, list};

#[test]
fn real_disks_give_back_what_their_brokers_removed() {
    let Some(shared) = Shared::find("the real disks") else { return };
    for name in ["ext4", "xfs"] {
        let dir = LogDir::empty("here");
        for part in ["img", "data"] {
            let archive = shared.path(&format!("disks/{name}.{part}.tar.xz"));
            assert!(
                Command::new("tar")
                    .current_dir(dir.root())
                    .arg("-xSf")
                    .arg(archive)
                    .status()
                    .unwrap()
                    .success()
            );
        }
        let truth = shared.json(&format!("disks/{name}.json"));
        let lost = truth["lost"].as_object().unwrap();
        let lost = lost.iter().flat_map(|(partition, batches)| {
            list(batches).iter().map(move |it| (it[2].as_str().unwrap(), (partition, &it[3])))
        });
        let lost = HashMap::<_, _>::from_iter(lost);

        let run = undelete(&dir, &format!("{name}.img data"));
        let (mut found, mut named) = (HashSet::new(), 0);
        for (directory, batches) in recovered(&dir) {
            let hashes =
                Vec::from_iter(batches.iter().map(|batch| hex(&Sha256::digest(batch)[..8])));
            let owners = HashSet::<_>::from_iter(
                hashes.iter().map(|it| lost.get(&**it).map(|(owner, _)| *owner)),
            );
            let [Some(owner)] = Vec::from_iter(owners)[..] else {
                panic!("{directory}: {}", run.stdout)
            };
            assert!(
                directory == *owner || directory.starts_with("unnamed-"),
                "{directory} is {owner}"
            );
            named += usize::from(directory == *owner);
            found.extend(hashes);
        }
        let share = |state: &str| {
            let all = Vec::from_iter(lost.iter().filter(|(_, it)| it.1 == state));
            all.iter().filter(|(hash, _)| found.contains(**hash)).count() * 100 / all.len()
        };
        assert!(
            share("whole") == 100 && share("fragmented") >= 90 && named >= 8,
            "{name}: {}",
            run.stdout
        );
    }
}

#[test]
fn what_was_just_deleted_is_pointed_at_and_comes_back() {
    let Some(shared) = Shared::find("the deleted files") else { return };
    let dir = shared.unpack("cases/just-deleted");
    for line in ["search x b1", "dump b1", "check b1", "triage b1"] {
        let run = kfsck_in(&dir, line);
        assert!((run.stdout + &run.stderr).contains("kfsck undelete"), "{line}");
    }
    let run = undelete(&dir, "b1");
    assert_eq!(
        (run.status, &run.summary()["records"], &run.summary()["unnamed"]),
        (0, &3000.into(), &0.into())
    );
}
