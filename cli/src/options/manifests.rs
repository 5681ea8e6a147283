//! Manifests among the arguments.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use kfsck::__private::{tells_of_a_partition, topics_with_missing_partitions};
use kfsck::{ErrorKind, Inventory, Manifest};

use super::flags::{ConfigFiles, Input};
use super::settings;
use crate::exit::{Failure, refuse};

/// Reads a manifest, narrowed as the inventory is.
pub fn open(path: &Path, input: &Input) -> Result<Manifest, Failure> {
    let mut manifest = Manifest::open(path).map_err(|error| Failure::Refused(error.to_string()))?;
    if input.is_narrowed() {
        manifest.select(|topic, number| input.selects(topic, number));
    }
    Ok(manifest)
}

/// The same as [`settings::configured`], where some paths may be manifests.
pub fn with_configured(
    input: &Input,
    config: &ConfigFiles,
) -> Result<(Inventory, Vec<Manifest>, Input), Failure> {
    let lack_dirs = input.paths.iter().all(Manifest::is_at);
    let (configs, input) = settings::with_their_dirs(input, config, lack_dirs)?;
    let (mut inventory, manifests) = with_inventory(&input)?;
    inventory.configure(configs)?;
    Ok((inventory, manifests, input))
}

/// Sorts the paths of a comparison into files and manifests.
pub fn with_inventory(input: &Input) -> Result<(Inventory, Vec<Manifest>), Failure> {
    let (mut named, paths): (Vec<_>, Vec<_>) =
        input.paths.iter().cloned().partition(|path| Manifest::is_at(path));
    if let [folder] = &input.paths[..] {
        named.extend(in_folder(folder));
    }
    if named.is_empty() {
        return Ok((settings::inventory(input)?, Vec::new()));
    }
    // The same manifest twice would be two votes.
    let mut seen = std::collections::HashSet::new();
    named.retain(|path| seen.insert(path.canonicalize().unwrap_or_else(|_| path.clone())));
    let mut manifests: Vec<_> = named.iter().map(|path| open(path, input)).try_collect()?;

    // A topic may be in the manifests alone, so the inventory is narrowed afterwards.
    let unfiltered =
        Input { paths, topic: None, partition: Vec::new(), shard: None, ..input.clone() };
    let mut inventory = match settings::inventory(&unfiltered) {
        Err(Failure::Input(error))
            if error.kind() == ErrorKind::NotKafka && input.paths.len() == 1 =>
        {
            Inventory::default()
        }
        inventory => inventory?,
    };
    if input.is_narrowed() {
        let flags = input.clone();
        inventory.select_by_name(move |topic, number| flags.selects(topic, number));
        if !manifests.iter().any(tells_of_a_partition)
            && settings::is_empty(&inventory)
            && topics_with_missing_partitions(&inventory).is_empty()
        {
            return refuse("no partition in these copies matches --topic and --partition");
        }
    }
    if let Some(shard) = input.shard {
        inventory.select_shard(shard);
        for manifest in &mut manifests {
            manifest.select_shard(shard);
        }
    }
    Ok((inventory, manifests))
}

/// The manifests directly in `folder`, by name. The inventory reports a folder that cannot be listed.
fn in_folder(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let mut found: Vec<_> =
        entries.map(|entry| entry.path()).filter(|path| Manifest::is_at(path)).collect();
    found.sort();
    found
}
