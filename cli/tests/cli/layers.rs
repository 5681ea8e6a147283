//! Imports point down: a module uses only those that are declared before it.

use std::fs;
use std::path::{Path, PathBuf};

use kfsck_testdata::fixtures;

/// The files that declare layers, each with the path by which its layers are imported.
const STACKS: [(&str, &str); 10] = [
    ("../lib/src/lib.rs", "crate::"),
    ("../lib/src/io/mod.rs", "super::"),
    ("../lib/src/engine/mod.rs", "crate::engine::"),
    ("../lib/src/analysis/mod.rs", "crate::analysis::"),
    ("../lib/src/analysis/compare/mod.rs", "super::"),
    ("../lib/src/analysis/undelete/mod.rs", "super::"),
    ("../lib/src/analysis/triage/mod.rs", "super::"),
    ("../lib/src/engine/log/mod.rs", "super::"),
    ("../cli/src/main.rs", "crate::"),
    ("../cli/src/output/mod.rs", "super::"),
];

/// The analyses that are built on another. The rest share facts, and never import one another.
const BUILT_ON_OTHERS: [&str; 8] =
    ["combined", "manifest", "dump_log", "describe", "salvage", "undelete", "triage", "bad_disks"];

fn sources(module: &Path) -> Vec<PathBuf> {
    match fs::read_dir(module) {
        Ok(entries) => entries.flat_map(|entry| sources(&entry.unwrap().path())).collect(),
        Err(_) => Vec::from_iter(Some(module.with_extension("rs")).filter(|it| it.exists())),
    }
}

fn layers(declarations: &str) -> Vec<&str> {
    let lines = declarations
        .lines()
        .map(|line| line.trim_start_matches("pub(crate) ").trim_start_matches("pub "));
    lines.filter_map(|line| line.strip_prefix("mod ")?.strip_suffix(';')).collect()
}

/// The first word of each path that follows `prefix`, in a list in braces too.
fn names<'a>(code: &'a str, prefix: &str) -> Vec<&'a str> {
    let word = |text: &'a str| text.trim().split(|c: char| !c.is_alphanumeric() && c != '_').next();
    let lists = code.split(prefix).skip(1).map(|rest| match rest.strip_prefix('{') {
        Some(list) => list.split('}').next().unwrap(),
        None => word(rest).unwrap(),
    });
    lists.flat_map(|list| list.split(',').filter_map(word)).collect()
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
                    let module = root.parent().unwrap().file_name().unwrap().display();
                    // Only a file directly in the folder means its neighbours by `super`.
                    let is_neighbour = prefix != "super::" || source.parent() == root.parent();
                    (is_neighbour && names(&code, prefix).contains(*other))
                        || names(&code, &format!("::{module}::")).contains(*other)
                };
                assert_eq!(forbidden.iter().find(imports), None, "{}", source.display());
            }
        }
    }
}
