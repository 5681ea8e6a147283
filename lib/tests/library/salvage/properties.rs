//! The fuzz target's body, on seeded random inputs.

use kfsck_testdata::Rng;

#[test]
fn no_damage_makes_a_salvage_do_harm() {
    // KFSCK_SEEDS=FIRST-LAST runs more of them.
    let seeds = std::env::var("KFSCK_SEEDS").unwrap_or("0-119".into());
    let (first, last) = seeds.split_once('-').unwrap();
    let fails = |&seed: &u64| {
        std::panic::catch_unwind(|| super::harness::run(&Rng::new(seed).bytes(80), usize::MAX))
            .is_err()
    };
    let failed: Vec<_> = (first.parse().unwrap()..=last.parse().unwrap()).filter(fails).collect();
    assert_eq!(failed, [0u64; 0]);
}
