//! Plans a patch without writing it, so that `triage` knows what the patch would repair and lose.

use std::path::PathBuf;

use super::item::{SalvageItem, SalvageKind};
use super::outlook;
use super::partition::PartitionPlan;
use super::settings::Salvage;
use super::subject::SalvageSource;
use crate::analysis::forecast::rejoin::LoadedReplica;
use crate::base::{Error, OffsetSet};
use crate::engine::cluster::Context;
use crate::engine::finding::Finding;
use crate::engine::log::RootFacts;
use crate::engine::run::Resources;
use crate::format::PartitionName;
use crate::io::Inventory;

pub(crate) struct Rehearsal {
    /// The partitions that were asked for, and that the log dir or a copy has.
    pub(crate) partitions: Vec<RehearsedPartition>,
    /// The root's files that must go once the patch is in place.
    pub(crate) to_move_aside: Vec<PathBuf>,
    /// Whether a log goes on after the clean stop. The marker must then go even if nothing is lost.
    pub(crate) has_stale_marker: bool,
}

pub(crate) struct RehearsedPartition {
    pub(crate) name: PartitionName,
    /// The lines of its report.
    pub(crate) items: Vec<SalvageItem>,
    /// The offsets that the patch mends, fills or gives up.
    pub(crate) dealt_with: OffsetSet,
    /// What is wrong with it, and would be with the copy too.
    pub(crate) uncured: Vec<Finding>,
    pub(crate) repaired: LoadedReplica,
    pub(crate) bytes: u64,
}

/// Plans a patch of `root`'s log dir, with all other log dirs of `inventory` as its copies. It
/// flips bits back, so that those batches can be told from the ones that are lost.
pub(crate) fn rehearse(
    inventory: &Inventory,
    contexts: &[Context<'_>],
    root: &RootFacts<'_>,
    named: &[PartitionName],
    resources: &Resources,
) -> Result<Rehearsal, Error> {
    let settings = Salvage { patch: Some(named.to_vec()), fixes_bits: true, ..Salvage::new() };
    let subject = SalvageSource::patch_of(root.dir, named);
    let settings = settings.resources(resources.clone());
    let plan = settings.plan_in(contexts, &subject, inventory, Some(inventory))?;
    let has_stale_marker = plan.partitions.iter().any(|it| it.was_written_after_the_stop);
    let partitions = plan.partitions.into_iter().filter_map(|partition| {
        let name = partition.name.clone()?;
        Some(RehearsedPartition {
            repaired: outlook::as_repaired(root, &name, &partition),
            bytes: partition.log.segments.iter().map(|segment| segment.size()).sum(),
            dealt_with: dealt_with(&partition),
            items: partition.folder.items,
            uncured: partition.uncured,
            name,
        })
    });
    let to_move_aside = plan.outlook.to_move_aside.iter().map(|(path, _)| path.clone()).collect();
    Ok(Rehearsal { partitions: partitions.collect(), to_move_aside, has_stale_marker })
}

fn dealt_with(plan: &PartitionPlan) -> OffsetSet {
    use SalvageKind::{BitFixed, Filled, Lost, MarkerWritten, Mended};
    let changes =
        |it: &&SalvageItem| matches!(it.kind(), Filled | Mended | BitFixed | MarkerWritten | Lost);
    plan.folder.items.iter().filter(changes).filter_map(SalvageItem::offsets).collect()
}
