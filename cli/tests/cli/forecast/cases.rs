//! Log dirs from real incidents, from the folder that `KFSCK_SHARED` names.

use kfsck_testdata::shared::Shared;

use super::scene::{assert_says, finding};
use crate::support::{forecast, kfsck_in};

/// The case, the command, the exit status, and a finding's code with some of its words.
#[rustfmt::skip]
const CASES: [(&str, &str, i32, &str, &str); 15] = [
    ("old-backup", "forecast b1", 0, "retention-deletes", "330 of its 500 records"),
    ("just-deleted", "forecast b1", 0, "start-removes-deleted", "can still be saved"),
    ("bootstrap", "forecast empty", 1, "start-aborts", "bootstrap.checkpoint"),
    ("bootstrap", "forecast zeroed", 1, "start-aborts", "bootstrap.checkpoint"),
    ("no-metadata", "forecast no-metadata", 3, "start-unknown", "metadata log"),
    ("no-metadata", "check all-stray", 0, "partition-stray", "warning"),
    ("controller-wiped", "forecast data/broker data/controller", 1, "partition-stray", "orders-0"),
    ("metadata-replay-fails", "forecast data", 1, "start-aborts", "cites epoch 24"),
    ("snapshot-mid-batch", "check data", 0, "kraft-snapshot-misaligned", "105-111"),
    ("migrated-broker", "forecast data", 1, "partition-stray", "old-0"),
    ("stray-on-3.6", "forecast data", 1, "partition-stray", "would delete"),
    ("jbod-meta-properties", "forecast d1 d2", 1, "start-offline", "d2"),
    ("damaged-commits", "forecast b1", 1, "coordinator-load-fails", "all committed offsets"),
    ("foreign-epochs", "check data-0 meta", 0, "leader-epoch-ahead", "warning"),
    ("many-producers", "check data --verbose", 0, "many-producers", "2000 producers, each"),
];

#[test]
fn real_starts_that_did_harm_are_foreseen() {
    let Some(shared) = Shared::find("the forecast cases") else { return };
    for (case, line, status, code, words) in CASES {
        let line = line.strip_prefix("forecast").map_or(line.into(), forecast);
        let dir = shared.unpack(&format!("cases/{case}"));
        let run = kfsck_in(&dir, &format!("{line} --format json"));
        assert_eq!(run.status, status, "{case}: {}{}", run.stdout, run.stderr);
        assert_says(&finding(&run, code), words);
    }
}
