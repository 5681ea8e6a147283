//! What the repair of one log starts from.

use crate::base::{Offset, Uuid};
use crate::engine::cluster::Unended;
use crate::engine::cluster::replay::decisions;
use crate::engine::log::{Checkpointed, LogFiles, LogModel, PartitionFacts, RootFacts};
use crate::engine::run::Resources;

/// All that is known of a partition before its repair.
pub(crate) struct PartitionEvidence<'a> {
    pub(crate) facts: &'a PartitionFacts<'a>,
    pub(crate) model: &'a LogModel<'a>,
    pub(crate) checkpointed: Checkpointed,
    pub(crate) topic_id: Option<Uuid>,
    pub(crate) cluster_id: Option<&'a str>,
    /// The offset below which a tiered log is in remote storage.
    pub(crate) remote_end: Option<Offset>,
    /// How far other copies reach, if a crash may have cost this one its end.
    pub(crate) peers_end: Option<Offset>,
    /// Asks the coordinator how it ended a transaction of the producer with this id.
    pub(crate) outcome_of: &'a dyn Fn(i64, &Unended<'_>) -> decisions::Outcome,
    /// The log dirs in which other copies may lie.
    pub(crate) copies: &'a [&'a RootFacts<'a>],
    /// Gives the partition's uploads from some offset on, if a bucket among the copies has any.
    pub(crate) uploads_from: &'a dyn Fn(Offset) -> Option<LogFiles>,
    pub(crate) fixes_bits: bool,
    /// Whether the copy is fitted to a cluster, where no coordinator will end its open transactions.
    pub(crate) leaves_its_cluster: bool,
    pub(crate) resources: &'a Resources,
}

impl PartitionEvidence<'_> {
    /// Whether its files were put together from batches that were found on a disk.
    pub(super) fn is_recovered(&self) -> bool {
        self.facts.partition.assembled.is_some() && self.facts.partition.remote.is_none()
    }
}
