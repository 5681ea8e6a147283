//! What each replica would truncate on following the last leader (Kafka's `AbstractFetcherThread`).

use std::path::PathBuf;

use crate::base::{Offset, Offsets};
use crate::engine::cluster::Assignment;
use crate::engine::finding::{Code, Committed, Finding, Impact, Side, Step, words};
use crate::format::EpochHistory;

/// One replica, as it would be after its broker's start.
#[derive(Clone, Default)]
pub(crate) struct LoadedReplica {
    pub(crate) path: PathBuf,
    pub(crate) broker: Option<i32>,
    pub(crate) epochs: EpochHistory,
    /// The last epoch that it took part in, even if it wrote nothing or the start would cut that off.
    pub(crate) last_epoch: Option<i32>,
    pub(crate) start: Offset,
    pub(crate) end: Offset,
    pub(crate) high_watermark: Option<Offset>,
}

/// What one replica would cut off, from `offset` to its end.
pub(crate) struct Truncation<'r> {
    pub(crate) follower: &'r LoadedReplica,
    pub(crate) leader: &'r LoadedReplica,
    pub(crate) offset: Offset,
    /// The other followers that hold the same records from `offset` on, and would truncate them too.
    fellows: Vec<&'r LoadedReplica>,
}

/// `assignment`, unless a replica has a later leader epoch. Such metadata does not know who led last.
pub(super) fn if_current<'a>(
    assignment: Option<&'a Assignment>,
    replicas: &[LoadedReplica],
) -> Option<&'a Assignment> {
    let newest_epoch = replicas.iter().filter_map(|replica| replica.last_epoch).max();
    assignment
        .filter(|assignment| newest_epoch.is_none_or(|newest| assignment.leader_epoch >= newest))
}

pub(crate) fn last_leader<'r>(
    replicas: &'r [LoadedReplica],
    assignment: Option<&Assignment>,
) -> Option<&'r LoadedReplica> {
    let assignment = if_current(assignment, replicas);
    let standing = |replica: &LoadedReplica| {
        assignment.zip(replica.broker).map(|(assignment, broker)| {
            (assignment.leader == Some(broker), assignment.isr.contains(&broker))
        })
    };
    replicas.iter().rev().max_by_key(|replica| {
        let is_leader = standing(replica).is_some_and(|(is_leader, _)| is_leader);
        (is_leader, replica.last_epoch, standing(replica), replica.end)
    })
}

pub(crate) fn truncations<'r>(
    replicas: &'r [LoadedReplica],
    assignment: Option<&Assignment>,
) -> Vec<Truncation<'r>> {
    let Some(leader) = last_leader(replicas, assignment) else { return Vec::new() };
    // Two copies of one broker's log dir never follow one another.
    let followers = replicas.iter().filter(|replica| {
        !std::ptr::eq(*replica, leader)
            && (replica.broker.is_none() || replica.broker != leader.broker)
    });
    // If the metadata names no leader, `leader` is the longest of the replicas with the latest epoch.
    let cuts: Vec<_> = followers
        .map(|follower| (follower, follower.truncation_under(leader)))
        .filter(|&(follower, offset)| offset < follower.end)
        .collect();
    let truncations = cuts.iter().map(|&(follower, offset)| {
        let fellows = cuts.iter().map(|&(other, _)| other).filter(|other| {
            !std::ptr::eq(*other, follower)
                && other.end > offset
                && other.epoch_at(offset) == follower.epoch_at(offset)
        });
        Truncation { follower, leader, offset, fellows: fellows.collect() }
    });
    truncations.collect()
}

impl LoadedReplica {
    fn epoch_at(&self, offset: Offset) -> Option<i32> {
        self.epochs.epoch_at(offset)
    }

    /// Whether `other` has all that this one has, and goes on in a history that this one shares.
    pub(super) fn lags_behind(&self, other: &LoadedReplica) -> bool {
        self.end < other.end
            && self.truncation_under(other) == self.end
            && self.last_epoch <= other.epoch_at(self.end.max(other.start))
    }

    /// The largest epoch that it has up to `epoch`, and where the one after that begins.
    fn end_of(&self, epoch: i32) -> (i32, Offset) {
        let (shared, end) = self.epochs.end_of(epoch);
        (shared.unwrap_or(epoch), end.unwrap_or(self.end))
    }

    /// The offset that this replica truncates to when it follows `leader`. A follower asks where its last
    /// epoch ends, truncates, and asks again until they agree.
    pub(crate) fn truncation_under(&self, leader: &LoadedReplica) -> Offset {
        let mut end = self.end;
        while let Some(epoch) = self.epoch_at(end.saturating_sub(1)) {
            let (shared, leader_end) = leader.end_of(epoch);
            // Retention has removed that epoch from the leader, so the leader cannot show a divergence.
            if leader.epochs.rows().first().is_some_and(|first| {
                first.epoch > epoch && first.start_offset <= leader.start && leader.start >= end
            }) {
                break;
            }
            let agreed = end.min(leader_end).min(self.end_of(shared).1);
            if agreed == end {
                break;
            }
            end = agreed;
        }
        end.max(self.start)
    }
}

impl Truncation<'_> {
    pub(crate) fn offsets(&self) -> Offsets {
        self.offset..=self.follower.end - 1
    }

    fn high_watermark(&self) -> Option<Offset> {
        self.fellows.iter().chain([&self.follower]).filter_map(|it| it.high_watermark).max()
    }

    pub(crate) fn committed(&self) -> Committed {
        Committed::at(self.offset, self.high_watermark())
    }

    pub(crate) fn save(&self) -> Step {
        Step::save_records(&self.follower.path, self.offsets())
    }

    pub(crate) fn finding(&self) -> Finding {
        let Truncation { follower, leader, offset, ref fellows } = *self;
        let message = format!(
            "on rejoining, this replica would truncate {}",
            words::offsets(&self.offsets())
        );
        let sides = [follower, leader].map(|replica| Side {
            path: replica.path.clone(),
            leader_epoch: if offset < replica.end { replica.epoch_at(offset) } else { None },
        });
        let finding = Finding::new(Code::REJOIN_TRUNCATES, &follower.path, message)
            .with_offsets(self.offsets(), true)
            .with_detail(format!("the last leader, {}, does not have them", leader.path.display()))
            .with_related(fellows.iter().map(|fellow| fellow.path.as_path()))
            .with_step(self.save())
            .between(sides.into(), self.committed());
        let (Committed::Yes, Some(mark)) = (self.committed(), self.high_watermark()) else {
            return finding.at_most(Impact::Likely);
        };
        let committed = words::offsets(&(offset..=mark.min(follower.end) - 1));
        let copies = match fellows[..] {
            [] => "this is the only copy among the paths",
            _ => "every other copy among the paths would truncate them too",
        };
        finding.with_remark(format!("consumers could read {committed}, and {copies}"))
    }
}
