//! The fuzz targets' bodies, on seeded random inputs.

use kfsck_testdata::Rng;

use super::harness;

fn assert_holds(property: fn(&[u8])) {
    // KFSCK_SEEDS=FIRST-LAST runs more of them.
    let seeds = std::env::var("KFSCK_SEEDS").unwrap_or("0-119".into());
    let (first, last) = seeds.split_once('-').unwrap();
    let fails =
        |&seed: &u64| std::panic::catch_unwind(|| property(&Rng::new(seed).bytes(80))).is_err();
    let failed: Vec<_> = (first.parse().unwrap()..=last.parse().unwrap()).filter(fails).collect();
    assert_eq!(failed, [0u64; 0]);
}

#[test]
fn no_damage_makes_a_salvage_do_harm() {
    assert_holds(|input| harness::damage_bytes(input, usize::MAX));
}

#[test]
fn no_page_and_no_donor_changes_the_final_state() {
    assert_holds(harness::damage_pages);
}
