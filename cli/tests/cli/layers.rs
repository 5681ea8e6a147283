//! Imports point down: a module uses only those that are declared before it.

use std::fs;
use std::path::{Path, PathBuf};

use kfsck_testdata::fixtures;

/// These share facts, and never import one another. `dump_log` and `salvage` are built on `check`.
const ANALYSES: [&str; 6] = ["check", "compare", "manifest", "describe", "forecast", "pills"];

fn sources(module: &Path) -> Vec<PathBuf> {
    match fs::read_dir(module) {
        Ok(entries) => entries.flat_map(|entry| sources(&entry.unwrap().path())).collect(),
        Err(_) => vec![module.with_extension("rs")],
    }
}

#[test]
fn no_module_imports_from_a_higher_layer() {
    for root in ["../lib/src/lib.rs", "../cli/src/main.rs"].map(fixtures::path) {
        let declarations = fs::read_to_string(&root).unwrap();
        let layers: Vec<_> = declarations
            .lines()
            .filter_map(|line| line.strip_prefix("mod ")?.strip_suffix(';'))
            .collect();
        assert!(layers.len() > 5);
        for (height, &layer) in layers.iter().enumerate() {
            let is_peer = |other: &&str| {
                *other != layer && ANALYSES.contains(other) && ANALYSES.contains(&layer)
            };
            let forbidden: Vec<_> = layers[height + 1..]
                .iter()
                .copied()
                .chain(layers.iter().copied().filter(is_peer))
                .collect();
            for source in sources(&root.with_file_name(layer)) {
                let code = fs::read_to_string(&source).unwrap();
                let import =
                    forbidden.iter().find(|other| code.contains(&format!("crate::{other}::")));
                assert_eq!(import, None, "{}", source.display());
            }
        }
    }
}
