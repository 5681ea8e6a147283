//! The metadata that a node would start with.
//!
//! A node catches up with its quorum, so damage to its own copy costs it nothing. A sole voter has
//! no one to ask: it starts on whatever recovery leaves, and disowns the topics that it forgot.

use std::ops::ControlFlow;

use crate::context::node::Node;
use crate::format::file_name::FileKind;
use crate::layout::log_dir::LogDir;
use crate::layout::partition::Partition;
use crate::parallel::Resources;
use crate::replay::metadata::Metadata;
use crate::start::placement::Knowledge;
use crate::start::{Conditions, Load, Start};
use crate::survey::partition::PartitionFacts;
use crate::survey::{Depth, Parsed, Surveyed, survey};

/// What a sole voter would know after recovering its metadata log.
pub(super) fn after_recovery(node: &Node<'_, '_>, resources: &Resources) -> Option<Metadata> {
    let ((dir, log), own) = node.metadata_log().zip(node.own_metadata())?;
    if own.voters().len() > 1 {
        return None;
    }
    let mut recovered = None;
    let is_log = |partition: &Partition| std::ptr::eq(partition, log);
    let dirs = std::iter::once::<&LogDir>(dir);
    let _ = survey(dirs, &is_log, Depth::Checksums, resources, |surveyed| {
        if let Surveyed::Partition(root, facts) = surveyed
            && let Some(name) = &log.name
            && is_sole_voter(node, own, facts)
        {
            let conditions = Conditions {
                root,
                has_clean_marker: false,
                has_indexes: true,
                config: Default::default(),
                knowledge: Knowledge::default(),
                now: 0,
            };
            let load = Load::of(name, facts, &conditions);
            if load.start() == Start::Ok {
                let logs = load.parts.iter().map(|part| part.facts.log().as_loaded(part.bytes.end));
                let snapshot = facts.listing.live(FileKind::KraftSnapshot).next_back().cloned();
                recovered = Some(Metadata::of_files(log, logs.chain(snapshot).collect()));
            }
        }
        ControlFlow::Continue(())
    });
    recovered
}

fn is_sole_voter(node: &Node<'_, '_>, own: &Metadata, facts: &PartitionFacts<'_>) -> bool {
    let listed = facts.quorum_state.as_ref().and_then(Parsed::get).map_or(&[][..], Vec::as_slice);
    let voters = if listed.is_empty() { own.voters() } else { listed };
    node.id.is_some_and(|id| voters == [id])
}
