//! Limits of the host that stop a broker.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::path::Path;

use itertools::Itertools;

use crate::engine::broker::{Rules, Software};
use crate::engine::cluster::Node;
use crate::engine::finding::{Code, Finding, words};
use crate::engine::log::PartitionFacts;
use crate::format::PartitionName;
use crate::io::platform::writing;
use crate::io::{LogDir, or_current};

/// Linux's default `vm.max_map_count`.
const MAX_MAPS: u64 = 65_530;
/// Free bytes below which a disk is about to fill. Indexes and snapshots of thousands of partitions fit.
const ROOM_FOR_RECOVERY: u64 = 100 << 20;

/// How many index files of each topic one node has.
#[derive(Default)]
pub(super) struct IndexFiles(HashMap<String, u64>);

impl IndexFiles {
    /// Counts two indexes for each segment, since a start creates those that are missing.
    pub(super) fn add(&mut self, name: &PartitionName, facts: &PartitionFacts<'_>) {
        *self.0.entry(name.topic.clone()).or_default() += 2 * facts.segments.len() as u64;
    }

    pub(super) fn finding(&self, node: &Node<'_, '_>) -> Option<Finding> {
        let (message, detail) = self.excess()?;
        let path = node.disks[0].dir.path();
        Some(Finding::new(Code::MANY_INDEX_FILES, path, message).with_detail(detail))
    }

    fn excess(&self) -> Option<(String, String)> {
        let all = Some(self.0.values().sum::<u64>()).filter(|&all| all > MAX_MAPS)?;
        let topics = self.0.iter().sorted_by_key(|&(topic, files)| (Reverse(files), topic));
        let most = topics.take(3).map(|(topic, files)| format!("{topic} has {files}")).join(", ");
        let limit = format!("vm.max_map_count is {MAX_MAPS} by default");
        Some((format!("the broker has {all} index files, and {limit}"), most))
    }
}

/// Warns if the disk has too little room for recovery. It is for a log dir whose logs would be recovered.
pub(super) fn full_disk(dir: &LogDir, software: &Software) -> Option<Finding> {
    with_free_bytes(dir.path(), writing::free_bytes(or_current(dir.path()))?, &software.rules)
}

fn with_free_bytes(path: &Path, free: u64, rules: &Rules) -> Option<Finding> {
    let effect = match rules.empties_on_io_error {
        true => "recovery can empty logs",
        false => "recovery can take the log dir offline",
    };
    let message = format!("{effect}, since its disk has only {} free", words::size(free));
    (free < ROOM_FOR_RECOVERY).then(|| Finding::new(Code::DISK_NEARLY_FULL, path, message))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::broker::release::KafkaRelease;

    #[test]
    fn a_full_disk_empties_logs_only_from_4_0_on() {
        let message = |free, minor: &str| {
            let rules = minor.parse::<KafkaRelease>().unwrap().rules().unwrap();
            Some(with_free_bytes(Path::new("d"), free, &rules)?.message().to_owned())
        };
        assert!(message(4096, "4.0").unwrap().contains("empty logs"));
        assert!(message(4096, "3.9").unwrap().contains("offline"));
        assert_eq!(message(1 << 30, "4.0"), None);
    }

    #[test]
    fn too_many_index_files_are_blamed_on_the_largest_topics() {
        let files = |large| IndexFiles([("small".into(), 30), ("large".into(), large)].into());
        assert_eq!(files(65_500).excess(), None);
        assert_eq!(files(65_502).excess().unwrap().1, "large has 65502, small has 30");
    }
}
