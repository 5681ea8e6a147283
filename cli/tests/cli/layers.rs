//! Imports point down: a module uses only those that are declared before it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use kfsck_testdata::fixtures;

/// The files that declare layers, each with the path by which its layers are imported.
const STACKS: [(&str, &str); 11] = [
    ("../lib/src/lib.rs", "crate::"),
    ("../lib/src/io/mod.rs", "super::"),
    ("../lib/src/engine/mod.rs", "crate::engine::"),
    ("../lib/src/analysis/mod.rs", "crate::analysis::"),
    ("../lib/src/analysis/compare/mod.rs", "super::"),
    ("../lib/src/analysis/undelete/mod.rs", "super::"),
    ("../lib/src/analysis/triage/mod.rs", "super::"),
    ("../lib/src/engine/log/mod.rs", "super::"),
    ("../lib/src/engine/broker/mod.rs", "super::"),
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

/// A module's path from its crate's root.
type Module = Vec<String>;

/// The modules of the crate in `root`, each with the paths in its `use` lines. Re-exports are left out.
fn imported_paths(root: &Path) -> BTreeMap<Module, Vec<Module>> {
    let mut modules = BTreeMap::new();
    for source in sources(root) {
        let inside = source.strip_prefix(root).unwrap().with_extension("");
        let mut module = Module::from_iter(inside.iter().map(|it| it.display().to_string()));
        module.pop_if(|last| ["mod", "lib", "main"].contains(&last.as_str()));
        let code = fs::read_to_string(&source).unwrap();
        let mut paths = Vec::new();
        for line in code.split("\nuse ").skip(1) {
            let line = line.split(';').next().unwrap().trim_end_matches('}');
            let (stem, list) = line.split_once('{').unwrap_or(("", line));
            for item in list.split(',').map(str::trim).filter(|item| !item.is_empty()) {
                paths.extend(from_the_root(&module, &format!("{stem}{item}")));
            }
        }
        modules.insert(module, paths);
    }
    modules
}

/// `None` for a path into another crate.
fn from_the_root(module: &Module, path: &str) -> Option<Module> {
    let mut whole = module.clone();
    for word in path.split("::") {
        match word {
            "crate" => whole.clear(),
            "super" => _ = whole.pop(),
            "self" => {}
            name => whole.push(name.to_owned()),
        }
    }
    ["crate::", "super::", "self::"].iter().any(|it| path.starts_with(it)).then_some(whole)
}

/// A type and its iterator may need each other. A larger circle has no file to start reading at.
#[test]
fn no_more_than_three_files_import_one_another() {
    for root in ["../lib/src", "../cli/src"] {
        let modules = imported_paths(&fixtures::path(root));
        assert!(modules.values().flatten().count() > modules.len());
        let owner = |path: &Module| {
            let mut parents = (0..=path.len()).rev().map(|len| &path[..len]);
            parents.find_map(|parent| modules.get_key_value(parent)).unwrap().0
        };
        let mut reach = BTreeMap::new();
        for start in modules.keys() {
            let (mut reached, mut next) = (BTreeSet::new(), vec![start]);
            while let Some(module) = next.pop() {
                next.extend(modules[module].iter().map(owner).filter(|&it| reached.insert(it)));
            }
            reach.insert(start, reached);
        }
        for (module, reached) in &reach {
            let circle = reached.iter().filter(|&other| reach[other].contains(module));
            let circle = Vec::from_iter(circle.map(|it| it.join("/")));
            assert!(circle.len() <= 3, "these import one another: {circle:?}");
        }
    }
}
