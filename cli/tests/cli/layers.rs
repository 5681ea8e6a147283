//! Imports point down: a module uses only those that are declared before it.

use std::fs;
use std::path::{Path, PathBuf};

use kfsck_testdata::fixtures;

/// The files that declare layers, each with the path by which its layers are imported.
const STACKS: [(&str, &str); 5] = [
    ("../lib/src/lib.rs", "crate::"),
    ("../lib/src/io/mod.rs", "super::"),
    ("../lib/src/engine/mod.rs", "crate::engine::"),
    ("../lib/src/analysis/mod.rs", "crate::analysis::"),
    ("../cli/src/main.rs", "crate::"),
];

/// The analyses that are built on another. The rest share facts, and never import one another.
const BUILT_ON_OTHERS: [&str; 4] = ["combined", "dump_log", "salvage", "bad_disks"];

fn sources(module: &Path) -> Vec<PathBuf> {
    match fs::read_dir(module) {
        Ok(entries) => entries.flat_map(|entry| sources(&entry.unwrap().path())).collect(),
        Err(_) => vec![module.with_extension("rs")],
    }
}

fn layers(declarations: &str) -> Vec<&str> {
    let lines = declarations.lines().map(|line| line.trim_start_matches("pub(crate) "));
    lines.filter_map(|line| line.strip_prefix("mod ")?.strip_suffix(';')).collect()
}

#[test]
fn no_module_imports_from_a_higher_layer() {
    for (root, prefix) in STACKS {
        let root = fixtures::path(root);
        let declarations = fs::read_to_string(&root).unwrap();
        let layers = layers(&declarations);
        assert!(layers.len() > 3);
        for (height, &layer) in layers.iter().enumerate() {
            let mut forbidden = layers[height + 1..].to_vec();
            if prefix == "crate::analysis::" && !BUILT_ON_OTHERS.contains(&layer) {
                forbidden.extend(&layers[..height]);
            }
            for source in sources(&root.with_file_name(layer)) {
                let code = fs::read_to_string(&source).unwrap();
                let imports = |other: &&&str| {
                    let within_io = format!("crate::io::{other}::");
                    code.contains(&format!("{prefix}{other}::")) || code.contains(&within_io)
                };
                assert_eq!(forbidden.iter().find(imports), None, "{}", source.display());
            }
        }
    }
}
