//! What a salvage is told.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use fieldwork::Fieldwork;

use crate::engine::run::Resources;
use crate::format::PartitionName;
use crate::io::Inventory;

/// Plans a repaired copy of a log dir, a partition directory or a segment. Of a bucket of tiered
/// storage it makes plain partitions.
///
/// ```
/// use kfsck::{Inventory, Salvage, SalvageKind};
///
/// let damaged = Inventory::open(["../testdata/damaged"])?;
/// let backup = Inventory::open(["../testdata/healthy"])?;
/// # let folder = tempfile::tempdir()?;
/// # let output = folder.path().join("repaired");
/// let plan = Salvage::new().plan(&damaged, Some(&backup), &output)?;
/// assert_eq!(plan.items().filter(|item| item.kind() == SalvageKind::Filled).count(), 2);
/// for step in plan.write()?.steps() {
///     println!("{}", step.message());
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default, Fieldwork)]
#[fieldwork(opt_in, with(template = "{}", doc_template = "{}"))]
pub struct Salvage {
    /// Sets whether the copy is written even if it lacks offsets.
    #[field(with = accept_loss)]
    pub(super) accepts_loss: bool,
    /// Sets whether a bit that a checksum locates is flipped back, where no other copy helps.
    #[field(with = fix_bits)]
    pub(super) fixes_bits: bool,
    /// Sets whether the copy of a log dir holds only partition directories, and no files of the root.
    /// That is always so when only some partitions are [selected](Inventory::select).
    #[field(with = partitions_only)]
    pub(super) is_for_partitions_only: bool,
    pub(super) patch: Option<Vec<PartitionName>>,
    /// Sets `index.interval.bytes` for all topics. By default the metadata log tells, or it is 4096.
    #[field(with = index_interval_bytes, option_set_some)]
    pub(super) index_interval: Option<u32>,
    /// The log dirs of the target cluster. They are only read, so a panic cannot leave them inconsistent.
    pub(super) cluster: Option<Arc<AssertUnwindSafe<Inventory>>>,
    /// Sets the topic that a copy [for a cluster](Self::for_cluster) goes into, in place of its own.
    #[field(with = as_topic, option_set_some, into)]
    pub(super) topic: Option<String>,
    /// Sets the threads and the progress handle, which counts each segment about three times.
    #[field(with)]
    pub(super) resources: Resources,
}

impl Salvage {
    /// A salvage that guesses nothing, and refuses to lose anything.
    pub fn new() -> Self {
        Self::default()
    }

    /// Makes the copy a patch for a log dir: these partitions, by topic and number, and the
    /// checkpoints that have to change. A partition whose directory is gone is taken from a copy.
    ///
    /// No start is forecast, since other repairs may be still to come.
    #[must_use]
    pub fn patch<T: Into<String>>(
        mut self,
        partitions: impl IntoIterator<Item = (T, i32)>,
    ) -> Self {
        let name = |(topic, number): (T, i32)| PartitionName::live(&topic.into(), number);
        self.patch = Some(partitions.into_iter().map(name).collect());
        self
    }

    /// Fits the copy to the topics of the cluster whose log dirs these are. One of them must hold
    /// the metadata log. The copy is then a folder of partition directories, for every replica.
    ///
    /// Offsets and records stay. Topic ids, leader epochs and producer ids do not, and a transaction
    /// that is open at the end is closed. A topic that is missing or holds records is refused.
    #[must_use]
    pub fn for_cluster(mut self, log_dirs: Inventory) -> Self {
        self.cluster = Some(Arc::new(AssertUnwindSafe(log_dirs)));
        self
    }
}
