//! The fuzz targets' bodies, on seeded random inputs.

use kfsck_testdata::{Rng, seeds};

use super::harness;

fn assert_holds(property: fn(&[u8])) {
    let fails =
        |&seed: &u64| std::panic::catch_unwind(|| property(&Rng::new(seed).bytes(80))).is_err();
    let failed: Vec<_> = seeds(120).filter(fails).collect();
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
