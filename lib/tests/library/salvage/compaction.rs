//! A damaged tombstone or abort marker, and copies that no longer have it.

use kfsck::{Salvage, SalvageKind};
use kfsck_testdata::{Batch, Log, LogDir, Record, damage};

use super::harness::consume;
use super::{files, plan, salvaged};
use crate::support::edit_batch;

/// A value, an aborted record, the value's tombstone at 2 and the abort at 3. The cleaner has removed
/// the batches that are `cleaned`.
fn compacted(cleaned: &[usize]) -> LogDir {
    let put = |key: &str, value: Option<&str>| {
        Batch::new([Record {
            key: Some(key.into()),
            value: value.map(Into::into),
            ..Record::default()
        }])
    };
    let batches = [
        put("deleted", Some("value")),
        put("aborted", Some("value")).in_transaction(7),
        put("deleted", None),
        Batch::marker(7, false),
    ];
    let mut log = Log::default();
    for (number, batch) in batches.into_iter().enumerate() {
        log = if cleaned.contains(&number) { log.skip(1) } else { log.push(batch) };
    }
    let dir = LogDir::stopped(&log.fill(1).roll().fill(1));
    dir.checkpoint("cleaner", 14);
    dir
}

fn damaged() -> LogDir {
    let dir = compacted(&[]);
    for batch in [3, 2] {
        edit_batch(&dir, "t-0/0.log", batch, |bytes| bytes.fill(0));
    }
    dir.remove("t-0/0.txnindex");
    dir
}

#[test]
fn a_copy_that_has_cleaned_the_hole_away_is_taken_whole() {
    let copy = salvaged(&damaged(), &[compacted(&[0, 1, 2, 3]).root()]);
    assert_eq!(copy.news(), ["filled 0-23"]);
    assert_eq!(consume(&files(&copy.output())).keys().next(), Some(&4));
}

#[test]
fn a_copy_that_is_damaged_in_the_hole_does_not_fill_it() {
    let refused = plan(Salvage::new(), damaged().root(), &[damaged().root()]);
    assert_eq!(refused.news(), ["lost 2-3", "in-doubt 1-1"]);
    assert!(refused.says(SalvageKind::Lost, "tombstone") && refused.plan.write().is_err());
}

#[test]
fn a_copy_that_is_cleaned_and_damaged_elsewhere_is_not_used() {
    let other = compacted(&[0, 1, 2, 3]);
    edit_batch(&other, "t-0/14.log", 0, |bytes| bytes[99] ^= 1);
    let refused = plan(Salvage::new(), damaged().root(), &[other.root()]);
    assert!(
        refused.plan.loses_data() && refused.says(SalvageKind::Caution, "has cleaned records away")
    );
}

#[test]
fn batches_that_a_copy_has_lost_do_not_pass_for_cleaned_ones() {
    let put =
        |key: i32| Batch::new([Record { key: Some(format!("{key}").into()), ..Record::default() }]);
    let log = (0..6).fold(Log::default(), |log, key| log.push(put(key))).roll().push(put(6));
    let [own, other] = [(); 2].map(|()| LogDir::stopped(&log));
    [&own, &other].iter().for_each(|dir| dir.checkpoint("cleaner", 6));
    own.write("t-0/0.log", "");
    other.edit("t-0/0.log", |bytes| bytes.truncate(damage::frames(bytes)[3].start));
    assert_eq!(plan(Salvage::new(), own.root(), &[other.root()]).news(), ["lost 0-5"]);
}
