//! The other copies of a partition that a salvage was given.

use std::cmp::Reverse;
use std::collections::HashMap;

use crate::base::Uuid;
use crate::engine::cluster::Context;
use crate::engine::log::{LogEnd, LogFiles, RootFacts};
use crate::format::PartitionName;
use crate::io::{Inventory, LogDir, Partition};

/// The live partition directories that were named whole, or lie in a log dir that was.
pub(super) struct Copies<'a> {
    pub(super) inventory: Option<&'a Inventory>,
    /// The roots of all its log dirs.
    pub(super) roots: Vec<&'a RootFacts<'a>>,
    by_name: HashMap<(&'a str, i32), Vec<(&'a RootFacts<'a>, &'a Partition)>>,
}

pub(super) struct Copy<'a> {
    pub(super) root: &'a RootFacts<'a>,
    pub(super) partition: &'a Partition,
    pub(super) log: LogFiles,
    pub(super) topic_id: Option<Uuid>,
    pub(super) end: LogEnd,
}

impl<'a> Copies<'a> {
    /// Indexes the partitions of `inventory`, whose log dirs must all be in `contexts`. It leaves out the
    /// log dir `own`, and the log dirs of running brokers, whose logs have no end that can be copied.
    pub(super) fn new(
        inventory: Option<&'a Inventory>,
        contexts: &'a [Context<'_>],
        own: &LogDir,
    ) -> Self {
        let dirs = inventory.iter().flat_map(|inventory| inventory.log_dirs());
        let roots = Vec::from_iter(dirs.filter_map(|dir| Context::of(contexts, dir)?.root_of(dir)));
        let mut by_name = HashMap::<_, Vec<_>>::new();
        for &root in roots.iter().filter(|it| !it.is_running && !std::ptr::eq(it.dir, own)) {
            for partition in
                root.dir.partitions().filter(|partition| partition.scope.is_everything())
            {
                if let Some(name) = partition.live_name() {
                    by_name.entry((&*name.topic, name.number)).or_default().push((root, partition));
                }
            }
        }
        Copies { inventory, roots, by_name }
    }

    /// The copies of a partition, the one that reaches furthest first. It reads the end of each.
    pub(super) fn of(&self, name: &PartitionName) -> Vec<Copy<'a>> {
        let named = self.by_name.get(&(&*name.topic, name.number)).into_iter().flatten();
        let mut copies = Vec::from_iter(named.filter_map(|&(root, partition)| {
            let log = LogFiles::list(root, partition).ok()?;
            Some(Copy { root, partition, topic_id: log.topic_id(), end: LogEnd::of(&log), log })
        }));
        copies.sort_by_key(|copy| Reverse(copy.end));
        copies
    }

    /// The same, without those that are known to be of another topic than `id`.
    pub(super) fn of_topic(&self, name: &PartitionName, id: Option<Uuid>) -> Vec<Copy<'a>> {
        let mut copies = self.of(name);
        copies.retain(|copy| copy.topic_id.zip(id).is_none_or(|(theirs, own)| theirs == own));
        copies
    }
}
