//! URLs as paths, against a real MinIO and a proxy that fails.

use std::net::SocketAddr;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use kfsck_testdata::minio::{ACCESS_KEY, Minio, SECRET_KEY};
use kfsck_testdata::proxy::{Fate, PASSED, Proxy};
use kfsck_testdata::shared::Shared;
use kfsck_testdata::{Batch, Log, LogDir, Plugin, fixtures};

use super::real;
use super::scene::*;
use crate::support::{Run, command, kfsck_in, run};

fn minio(test: &str) -> Option<Minio> {
    let minio = Minio::start();
    if minio.is_none() {
        kfsck_testdata::say_skipped(test, "minio and mc are not in the PATH");
    }
    minio
}

/// Runs `kfsck` in `dir`, with the server at `address`. `more` are further variables.
fn through(
    minio: &Minio,
    address: SocketAddr,
    dir: &LogDir,
    line: &str,
    more: &[(&str, &str)],
) -> Run {
    let mut kfsck = command();
    kfsck.current_dir(dir.root()).envs(minio.environment(address)).envs(more.iter().copied());
    let run = run(kfsck.args(line.split_whitespace()));
    let printed = format!("{}{}", run.stdout, run.stderr);
    assert!(!printed.contains(ACCESS_KEY) && !printed.contains(SECRET_KEY), "{printed}");
    run
}

#[test]
fn real_clusters_in_minio_give_what_consumers_got() {
    let Some((shared, minio)) = Shared::find("the real buckets").zip(minio("the real buckets"))
    else {
        return;
    };
    for name in real::NAMES {
        let dir = real::unpack(&shared, name);
        minio.upload(&dir.path(name), name);
        real::assert_as_consumed(
            &shared,
            &dir,
            name,
            &format!("s3://tier/{name}"),
            &minio.environment(minio.address),
        );
    }
}

#[test]
fn a_url_can_be_all_that_a_path_can() {
    let Some(minio) = minio("URLs") else { return };
    let dir = LogDir::empty("here");
    dir.copy_in(&fixtures::path("damaged"), "data");
    dir.copy_in(&fixtures::path("healthy"), "backup");
    dir.copy_in(&fixtures::path("archives/kafka-4.4.tar.gz"), "old.tar.gz");
    kfsck_in(&dir, "manifest backup --output backup.manifest");
    minio.upload(dir.root(), "a b+c");
    minio.upload(dir.root(), "x");
    let s3 = |line: &str| through(&minio, minio.address, &dir, line, &[]);
    for line in [
        "check @data",
        "check @data/orders-0/",
        "check @old.tar.gz",
        "check @old.tar.gz/kafka-4.4/__cluster_metadata-0",
        "check --manifest @backup.manifest @backup",
        "compare @data @backup.manifest",
        "dump @data/orders-0/00000000000000000223.log --offsets 300-345",
        "describe groups @backup --rate-limit 10M",
    ] {
        let (remote, local) =
            (s3(&line.replace('@', "s3://tier/x/")), kfsck_in(&dir, &line.replace('@', "")));
        let verdict = |run: &Run| {
            (
                run.status,
                run.stdout
                    .replace("s3://tier/x/", "")
                    .lines()
                    .rfind(|it| it.contains(char::is_numeric) && !it.contains('`'))
                    .map(String::from),
            )
        };
        assert_eq!(verdict(&remote), verdict(&local), "{line}: {}", remote.stderr);
    }
    let whole = s3("check s3://tier --format json").summary();
    assert_eq!((&whole["errors"], &whole["complete"]), (&4.into(), &true.into()));
    let salvage = s3("salvage s3://tier/x/data --from s3://tier/x/backup --output repaired");
    assert_eq!(salvage.status, 0, "{}{}", salvage.stdout, salvage.stderr);
    assert_eq!(kfsck_in(&dir, "compare repaired backup --strict").status, 0);
    assert_eq!(dir.read("repaired/meta.properties"), dir.read("data/meta.properties"));
}

#[test]
fn what_a_store_does_wrong_is_retried_and_then_unreadable_and_never_damage() {
    let Some(minio) = minio("failing stores") else { return };
    let Tiered { dir, .. } = tiered(Plugin::AivenZstd(2048));
    minio.upload(&dir.path("bucket"), "");
    let check = |proxy: &Proxy, flags: &str| {
        through(
            &minio,
            proxy.address,
            &dir,
            &format!("check b1 s3://tier {flags}"),
            &[("AWS_TIMEOUT", "2s")],
        )
    };
    let is_a_segment = |request: &str| request.contains(".log ");
    let throttled = Fate::Refused(503, "SlowDown");
    for fate in [throttled, Fate::Cut(900), Fate::After(Duration::from_secs(3))] {
        let count = AtomicU64::new(0);
        let proxy = Proxy::start(minio.address, move |it| {
            if is_a_segment(it) && count.fetch_add(1, SeqCst) < 2 { fate } else { PASSED }
        });
        let run = check(&proxy, "--format json");
        assert_eq!(
            (run.status, &run.summary()["complete"]),
            (0, &true.into()),
            "{fate:?}: {}",
            run.stdout
        );
    }
    for (fate, said) in [
        (throttled, "throttles"),
        (Fate::Cut(10), "remote-unreadable"),
        (Fate::Refused(403, "InvalidObjectState"), "archive storage class"),
        (Fate::Refused(412, "PreconditionFailed"), "changed after it was listed"),
        (Fate::Refused(404, "NoSuchKey"), "the object is gone"),
    ] {
        let run = check(
            &Proxy::start(minio.address, move |it| if is_a_segment(it) { fate } else { PASSED }),
            "",
        );
        assert_eq!(
            (run.status, run.stdout.matches(said).count()),
            (3, 1),
            "{fate:?}: {}",
            run.stdout
        );
    }

    let wrong_key = through(
        &minio,
        minio.address,
        &dir,
        "check s3://tier",
        &[("AWS_SECRET_ACCESS_KEY", "dummy-other")],
    );
    let no_bucket = through(&minio, minio.address, &dir, "check s3://nothing/x", &[]);
    let no_prefix = through(&minio, minio.address, &dir, "check s3://tier/x", &[]);
    for (run, said) in [
        (wrong_key, "refuses the credentials"),
        (no_bucket, "no such bucket"),
        (no_prefix, "no object"),
    ] {
        assert!(
            run.status == 2 && run.stderr.contains(said) && run.stderr.lines().count() == 1,
            "{}",
            run.stderr
        );
    }
}

#[test]
fn an_object_that_is_replaced_during_the_run_is_noticed() {
    let Some(minio) = minio("replaced objects").map(std::sync::Arc::new) else { return };
    let Tiered { dir, uploads } = tiered(Plugin::Kafka);
    minio.upload(&dir.path("bucket"), "");
    let log = uploads[0].object("log");
    edit(&log, |bytes| bytes[500] ^= 1);
    let key = log.strip_prefix(dir.path("bucket")).unwrap().display().to_string();
    let (server, once) = (std::sync::Arc::downgrade(&minio), std::sync::Once::new());
    let proxy = Proxy::start(minio.address, move |request| {
        if request.contains(&key) {
            once.call_once(|| server.upgrade().unwrap().upload(&log, &key));
        }
        PASSED
    });
    let run = through(&minio, proxy.address, &dir, "check b1 s3://tier", &[]);
    assert!(
        run.status == 3 && run.stdout.contains("changed after it was listed"),
        "{}",
        run.stdout
    );
}

#[test]
fn a_few_offsets_or_the_structure_fetch_a_small_part() {
    let Some(minio) = minio("partial reads") else { return };
    let dir = LogDir::empty("here");
    let batch = Batch::of_values([vec![b'x'; 20_000]]);
    let log = (0..1000).fold(Log::default(), |log, at| {
        if at % 250 == 249 { log.push(batch.clone()).roll() } else { log.push(batch.clone()) }
    });
    log.write(&dir.path("t-0"));
    for start in [0, 250, 500, 750] {
        Plugin::Aiven.upload(&dir.path("t-0"), start..=start + 249, &dir.path("bucket"));
    }
    minio.upload(&dir.path("bucket"), "");
    let fetched = |line| {
        let proxy = Proxy::start(minio.address, |_| PASSED);
        assert_eq!(through(&minio, proxy.address, &dir, line, &[]).status, 0);
        proxy.bytes.load(SeqCst) / 100_000
    };
    assert!((200..215).contains(&fetched("check s3://tier")));
    assert!(fetched("check s3://tier --depth structure") < 1);
    assert!(fetched("dump s3://tier --offsets 300-302") < 20);
}
