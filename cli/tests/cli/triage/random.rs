//! Plans for clusters that are damaged at random.

use kfsck_testdata::{Assignment, LogDir, Rng, damage, seeds};

use super::scene::*;
use crate::harm::{harm, random_log};

/// The segments of a node's `t-0`, end to end, but for the one at `except`.
fn log_of(dir: &LogDir, node: &str, except: Option<i64>) -> Vec<u8> {
    let files = std::fs::read_dir(dir.path(&format!("{node}/t-0"))).into_iter().flatten();
    let mut paths = Vec::from_iter(files.map(|entry| entry.unwrap().path()));
    let except = except.map(|base| dir.path(&format!("{node}/t-0/{base}.log")));
    paths.retain(|path| path.to_str().unwrap().trim_end_matches(".swap").ends_with(".log"));
    paths.retain(|path| Some(path) != except.as_ref());
    paths.sort();
    paths.iter().flat_map(|path| std::fs::read(path).unwrap()).collect()
}

fn contains(log: &[u8], bytes: &[u8]) -> bool {
    log.windows(bytes.len()).any(|window| window == bytes)
}

#[test]
fn a_plan_gives_every_node_each_batch_that_any_node_has() {
    let mut failures = Vec::new();
    // These have a wrong leader epoch at the edge of a hole, on the only node that can fill it.
    for seed in seeds(60).chain([2491, 2698, 4186, 4193, 4525]) {
        let mut rng = Rng::new(seed);
        let (log, bases) = random_log(&mut rng);
        let dir = cluster_of([(); 3].map(|()| log.clone()), &Assignment::in_sync(3), &[]);
        let favourite = rng.pick(&bases);
        let kinds = ["b1", "b2", "b3"].map(|node| {
            let base = if rng.below(3) == 0 { rng.pick(&bases) } else { favourite };
            (base, harm(&dir, &format!("{node}/t-0/{base}"), &mut rng))
        });
        let whole = log.bytes();
        // Batches beside garbage may have come in a misdirected page, so no other node has to take them.
        let left = ALL.split(' ').zip(kinds).flat_map(|(node, (base, kind))| {
            log_of(&dir, node, (kind == "garbage").then_some(base))
        });
        let left = Vec::from_iter(left);
        let batches = damage::frames(&whole).into_iter().map(|frame| &whole[frame]);
        let (kept, lost): (Vec<_>, Vec<_>) = batches.partition(|batch| contains(&left, batch));

        let run = triage(&dir, ALL);
        if let Err(failure) = try_to_follow(&dir, &run, 1) {
            failures.push(format!("seed {seed}, {kinds:?}: {failure:?}"));
            continue;
        }
        let lacks = |node: &&str| {
            let log = log_of(&dir, node, None);
            (lost.is_empty() && log != whole) || !kept.iter().all(|batch| contains(&log, batch))
        };
        let lacking = Vec::from_iter(ALL.split(' ').filter(lacks));
        let asks_in_vain = lost.is_empty() && safety(&run) == "after-decision";
        if asks_in_vain || !lacking.is_empty() {
            let (steps, said) = (outline(&run), consequences(&run));
            failures.push(format!("seed {seed}, {kinds:?}: {lacking:?} after {steps:?} {said:?}"));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
