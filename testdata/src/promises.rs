//! The listings in `testdata/promises/`: what a release had, and every later one must have.

use std::collections::BTreeSet;
use std::fs;

use crate::fixtures;

/// Fails if a line of the listing `name` is not among `facts`. More facts do no harm.
///
/// With `KFSCK_PROMISE=1` they are added to the listing. Nothing is ever taken out of it.
#[track_caller]
pub fn assert_kept(name: &str, facts: impl IntoIterator<Item = String>) {
    let path = fixtures::path(&format!("promises/{name}.txt"));
    let facts: BTreeSet<_> = facts.into_iter().collect();
    let mut promised: BTreeSet<_> =
        fs::read_to_string(&path).unwrap().lines().map(str::to_owned).collect();
    if std::env::var_os("KFSCK_PROMISE").is_some() {
        promised.extend(facts.iter().cloned());
        fs::write(&path, promised.iter().map(|line| line.clone() + "\n").collect::<String>())
            .unwrap();
    }
    assert!(!promised.is_empty(), "{} is empty", path.display());
    let broken: Vec<_> = promised.difference(&facts).collect();
    assert!(broken.is_empty(), "released, and now gone or changed: {broken:#?}");
}
