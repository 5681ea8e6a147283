//! The models of whole log dirs, from one read of their files.

use std::ops::ControlFlow;

use super::config::TopicConfig;
use super::durability::Durability;
use super::files::LogFiles;
use super::model::LogModel;
use super::root::RootFacts;
use super::survey::batch::Depth;
use super::survey::plan::Choose;
use super::survey::rider::Rider;
use super::survey::{Finished, survey_log_dirs, survey_logs};
use crate::base::Error;
use crate::engine::run::Resources;
use crate::io::{LogDir, Partition};

/// What the read has finished. A log dir comes before its partitions.
pub(crate) enum Modelled<'m> {
    LogDir(&'m RootFacts<'m>),
    Partition(&'m RootFacts<'m>, &'m LogModel<'m>),
    Unlisted(&'m Partition, Error),
}

/// Models the partitions of `log_dirs` that `choose` gives settings for. Any number of analyses can
/// take each model in turn.
pub(crate) fn model_log_dirs<'a>(
    log_dirs: impl Iterator<Item = &'a LogDir>,
    choose: Choose<'_>,
    depth: Depth,
    resources: &Resources,
    deliver: impl FnMut(&Modelled<'_>) -> ControlFlow<()>,
) -> ControlFlow<()> {
    model_with_rider(log_dirs, choose, depth, resources, &mut (), deliver)
}

/// The same, with the batches shown to `rider` too.
pub(crate) fn model_with_rider<'a>(
    log_dirs: impl Iterator<Item = &'a LogDir>,
    choose: Choose<'_>,
    depth: Depth,
    resources: &Resources,
    rider: &mut impl Rider,
    mut deliver: impl FnMut(&Modelled<'_>) -> ControlFlow<()>,
) -> ControlFlow<()> {
    let mut root = None;
    survey_log_dirs(log_dirs, choose, depth, resources, rider, |finished, rider| match finished {
        Finished::Root(facts) => deliver(&Modelled::LogDir(root.insert(*facts))),
        Finished::Unlisted(partition, error) => deliver(&Modelled::Unlisted(partition, error)),
        Finished::Partition(facts) => {
            let root = root.as_ref().expect("a log dir comes before its partitions");
            let durability = Durability::of(root, facts.partition, &facts.listing);
            let model = LogModel::of(&facts, durability);
            rider.end_partition(model.faults.is_empty());
            deliver(&Modelled::Partition(root, &model))
        }
    })
}

/// Models logs of one topic that are already listed. Each comes with its place in `logs`.
pub(crate) fn model_logs<R: Rider>(
    logs: &[LogFiles],
    config: TopicConfig,
    depth: Depth,
    resources: &Resources,
    rider: &mut R,
    mut deliver: impl FnMut(usize, &LogModel<'_>, &mut R),
) -> ControlFlow<()> {
    let mut place = 0;
    survey_logs(logs.iter(), config, depth, resources, rider, |finished, rider| {
        if let Finished::Partition(facts) = finished {
            let model = LogModel::of(&facts, logs[place].durability);
            rider.end_partition(model.faults.is_empty());
            deliver(place, &model, rider);
            place += 1;
        }
        ControlFlow::Continue(())
    })
}
