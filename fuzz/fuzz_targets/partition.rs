//! A whole partition with edits in its files, through `Check`, `Query` and `Forecast`.

#![no_main]

use std::ops::ControlFlow;

use kfsck::{Check, Forecast, Query};
use kfsck_testdata::{Batch, Codec, Log, LogDir, damage};

const FILES: [&str; 8] = [
    "t-0/0.log",
    "t-0/0.index",
    "t-0/0.timeindex",
    "t-0/0.txnindex",
    "t-0/60.log",
    "t-0/60.snapshot",
    "t-0/leader-epoch-checkpoint",
    "recovery-point-offset-checkpoint",
];

const LEFTOVERS: [&str; 3] = ["swap", "cleaned", "deleted"];

/// Which file is copied under a suffix, and whether the original stays.
type Leftover = (u8, bool);

/// Which file, where, what to write there, whether to cut the file after it, and whether to reseal.
type Edit<'a> = (u8, u16, &'a [u8], bool, bool);

libfuzzer_sys::fuzz_target!(|input: (bool, [Option<Leftover>; 3], Vec<Edit<'_>>)| {
    let (was_killed, leftovers, edits) = input;
    let aborted =
        Log::default().push(Batch::sample(9).in_transaction(1)).push(Batch::marker(1, false));
    let log =
        aborted.fill(5).roll().elect(3).push(Batch::sample(5).stored_as(2, Codec::Snappy)).fill(1);
    let dir = if was_killed { LogDir::killed(&log) } else { LogDir::stopped(&log) };
    for (file, at, with, cuts, reseals) in edits.into_iter().take(4) {
        dir.edit(FILES[usize::from(file) % FILES.len()], |bytes| {
            let at = usize::from(at) % (bytes.len() + 1);
            let end = if cuts { bytes.len() } else { bytes.len().min(at + with.len()) };
            bytes.splice(at..end, with.iter().copied());
            if reseals {
                damage::reseal_all(bytes);
            }
        });
    }
    for (leftover, suffix) in leftovers.into_iter().zip(LEFTOVERS) {
        let Some((file, keeps_the_original)) = leftover else { continue };
        let file = FILES[usize::from(file) % FILES.len()];
        if file.contains('.') && dir.path(file).exists() {
            let leftover = dir.path(file).display().to_string() + "." + suffix;
            std::fs::copy(dir.path(file), leftover).unwrap();
            (!keeps_the_original).then(|| dir.remove(file));
        }
    }

    let inventory = kfsck_fuzz::options().open([dir.root()]).unwrap();
    let resources = kfsck_fuzz::one_thread();
    let checked = Check::new().resources(resources.clone()).run(&inventory, |finding| {
        assert!(
            finding.offsets().is_none_or(|offsets| !offsets.is_empty())
                || !finding.offsets_are_exact()
        );
        ControlFlow::Continue(())
    });
    let query = Query::new().resources(resources.clone());
    let read = |query: Query| query.run(&inventory, |(), _| {}, |_| ControlFlow::Continue(()));
    let everything = read(query.clone());
    // What stops a reader is never passed in silence by the check.
    assert!(everything.errors() == 0 || checked.errors() + checked.warnings() > 0);
    assert!(read(query.read_committed().offsets(5..).tail(30)).records() <= everything.records());

    // Beside a sound replica, the forecast also says what rejoining would truncate.
    let replica = LogDir::stopped(&log);
    replica.write("meta.properties", "version=1\nnode.id=2\ncluster.id=kfsckTestClusterAAAAAA\n");
    let both = kfsck_fuzz::options().open([dir.root(), replica.root()]).unwrap();
    let _ = Forecast::new().resources(resources).run(&both, |_| ControlFlow::Continue(()));
});
