//! Who may lead a partition after a start (Kafka's `PartitionChangeBuilder`), and what that costs.
//!
//! The controller never looks at a log. It goes by the ISR, the eligible leader replicas and the
//! clean markers, so a replica that has lost its data can lead.

use super::rejoin::{self, LoadedReplica};
use crate::base::{Offset, Offsets};
use crate::engine::cluster::Assignment;
use crate::engine::finding::{Code, Finding, Impact, words};

pub(super) struct Election<'e> {
    pub(super) assignment: &'e Assignment,
    pub(super) stopped_cleanly: Vec<i32>,
    pub(super) is_unclean_allowed: bool,
    pub(super) loaded: &'e [LoadedReplica],
    pub(super) empty: &'e [LoadedReplica],
}

/// On what grounds a broker may become the leader. The lists are the other brokers that may.
#[derive(Debug, PartialEq, Eq)]
enum Chance {
    Alone,
    /// The only one in sync, where an unclean election can pass it over.
    First,
    InSync(Vec<i32>),
    Eligible(Vec<i32>),
    Unclean,
}

/// What it would cost if a replica led, beyond what the last leader's return would.
pub(crate) struct ElectionRisk<'e> {
    pub(crate) leader: &'e LoadedReplica,
    pub(super) broker: i32,
    chance: Chance,
    lost: Offsets,
    /// The last of the `lost` offsets that is known to be committed.
    pub(crate) last_committed: Option<Offset>,
    /// The brokers that would truncate, and those of their replicas that are at hand.
    peers: Vec<i32>,
    followers: Vec<&'e LoadedReplica>,
}

impl<'e> Election<'e> {
    fn chance(&self, broker: i32) -> Option<Chance> {
        let Assignment { replicas, isr, elr, last_known_elr, .. } = self.assignment;
        // A broker that crashed is no candidate, if an eligible leader replica stopped cleanly.
        let is_clean = |broker: &i32| self.stopped_cleanly.contains(broker);
        let has_a_clean_one = elr.iter().any(is_clean);
        let last_resort = if isr.is_empty() { &last_known_elr[..] } else { &[] };
        let mut candidates = [isr, elr, last_resort].concat();
        candidates.retain(|it| {
            !has_a_clean_one
                || (is_clean(it) && (isr.contains(it) || elr.contains(it)))
                || !self.is_at_hand(*it)
        });
        candidates.sort_unstable();
        candidates.dedup();
        let rivals = Vec::from_iter(candidates.iter().copied().filter(|&other| other != broker));
        match candidates.contains(&broker) {
            true if rivals.is_empty() && self.is_unclean_allowed => Some(Chance::First),
            true if rivals.is_empty() => Some(Chance::Alone),
            true if is_clean(&broker) && elr.contains(&broker) => Some(Chance::Eligible(rivals)),
            true => Some(Chance::InSync(rivals)),
            false => {
                (self.is_unclean_allowed && replicas.contains(&broker)).then_some(Chance::Unclean)
            }
        }
    }

    pub(super) fn can_lead(&self, broker: i32) -> bool {
        self.chance(broker).is_some()
    }

    fn all(&self) -> impl Iterator<Item = &'e LoadedReplica> + use<'e> {
        self.loaded.iter().chain(self.empty)
    }

    fn is_at_hand(&self, broker: i32) -> bool {
        self.all().any(|replica| replica.broker == Some(broker))
    }

    /// Whether the last leader would lead again, as a remark on the truncations under it.
    pub(super) fn last_leaders_chance(&self) -> Option<String> {
        let broker = rejoin::last_leader(self.loaded, Some(self.assignment))?.broker?;
        Some(when(broker, &self.chance(broker)?))
    }

    pub(super) fn risks(&self) -> Vec<ElectionRisk<'e>> {
        let last_leader = rejoin::last_leader(self.loaded, Some(self.assignment));
        self.all().filter_map(|leader| self.risk(leader, last_leader)).collect()
    }

    fn risk(
        &self,
        leader: &'e LoadedReplica,
        last_leader: Option<&LoadedReplica>,
    ) -> Option<ElectionRisk<'e>> {
        let broker = leader.broker?;
        let chance = self.chance(broker)?;
        let mut cuts = Vec::new();
        for follower in self.loaded.iter().filter(|it| it.broker != leader.broker) {
            let kept_so_far =
                last_leader.map_or(follower.end, |last| follower.truncation_under(last));
            let offset = follower.truncation_under(leader);
            cuts.extend((offset < kept_so_far).then_some((follower, offset)));
        }
        let ranges = cuts.iter().map(|&(follower, offset)| (offset, follower.end));
        let mut lost = ranges.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        let mut peers = Vec::from_iter(cuts.iter().filter_map(|(follower, _)| follower.broker));
        // Peers that are not at hand have at least what this replica knew to be committed.
        let mut unseen = self.assignment.replicas.clone();
        unseen.retain(|&broker| !self.is_at_hand(broker));
        if let Some(mark) =
            leader.high_watermark.filter(|&mark| mark > leader.end && !unseen.is_empty())
        {
            lost = lost.or(Some((leader.end, mark)));
            peers.extend(unseen);
        }
        let (first, end) = lost?;
        let followers = Vec::from_iter(cuts.into_iter().map(|(follower, _)| follower));
        let watermark = followers.iter().chain([&leader]).filter_map(|it| it.high_watermark).max();
        let last_committed = watermark.filter(|&mark| mark > first).map(|mark| mark.min(end) - 1);
        Some(ElectionRisk {
            leader,
            broker,
            chance,
            lost: first..=end - 1,
            last_committed,
            peers,
            followers,
        })
    }
}

impl ElectionRisk<'_> {
    pub(super) fn finding(&self) -> Finding {
        let state = match self.leader.end {
            0 => "an empty log".into(),
            end => format!("a log that ends at {end}"),
        };
        let (peers, lost) = (words::brokers(&self.peers), words::offsets(&self.lost));
        let message =
            format!("this replica can lead with {state}, and {peers} would then truncate {lost}");
        let finding = Finding::new(Code::ELECTION_TRUNCATES, &self.leader.path, message)
            .with_offsets(self.lost.clone(), true)
            .with_related(self.followers.iter().map(|follower| follower.path.as_path()))
            .with_remark(when(self.broker, &self.chance));
        let Some(last) = self.last_committed else {
            return finding
                .at_most(Impact::Likely)
                .with_detail("no high watermark shows them to be committed");
        };
        finding
            .with_detail(format!("{} committed", words::offsets_are(&(*self.lost.start()..=last))))
    }
}

fn when(broker: i32, chance: &Chance) -> String {
    match chance {
        Chance::Alone => {
            format!("broker {broker} alone may lead, so it does under any order of starts")
        }
        Chance::First => format!(
            "broker {broker} alone is in sync, so it leads unless an unclean election comes first"
        ),
        Chance::InSync(rivals) => format!(
            "broker {broker} is as in sync as {} to the controller, which keeps whichever it fences \
             last, so no order of starts rules that out",
            words::brokers(rivals)
        ),
        Chance::Eligible(rivals) => format!(
            "broker {broker} stopped cleanly and is eligible, so it leads if it is up before {}",
            words::brokers(rivals)
        ),
        Chance::Unclean => format!(
            "unclean elections are allowed, so broker {broker} leads if it is up before an in-sync replica"
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The chances of brokers 1 to 3, which are all at hand.
    fn chances(isr: &[i32], elr: &[i32], last_known: &[i32], clean: &[i32]) -> [Option<Chance>; 3] {
        let assignment = Assignment {
            replicas: vec![1, 2, 3],
            directories: Vec::new(),
            isr: isr.into(),
            elr: elr.into(),
            last_known_elr: last_known.into(),
            leader: None,
            leader_epoch: 0,
            partition_epoch: 0,
        };
        let loaded = [1, 2, 3].map(|id| LoadedReplica { broker: Some(id), ..Default::default() });
        let election = Election {
            assignment: &assignment,
            stopped_cleanly: clean.into(),
            is_unclean_allowed: false,
            loaded: &loaded,
            empty: &[],
        };
        [1, 2, 3].map(|broker| election.chance(broker))
    }

    #[test]
    fn the_last_in_sync_replica_leads_whatever_it_holds() {
        assert_eq!(chances(&[3], &[], &[], &[1, 2]), [None, None, Some(Chance::Alone)]);
    }

    #[test]
    fn after_a_crash_any_in_sync_replica_can_lead() {
        let in_sync = |rival| Some(Chance::InSync(vec![rival]));
        assert_eq!(chances(&[1, 2], &[], &[], &[]), [in_sync(2), in_sync(1), None]);
    }

    #[test]
    fn an_eligible_replica_needs_its_clean_marker_if_another_has_one() {
        assert_eq!(chances(&[], &[2, 3], &[], &[2]), [None, Some(Chance::Alone), None]);
        let eligible = |rival| Some(Chance::Eligible(vec![rival]));
        assert_eq!(chances(&[], &[2, 3], &[], &[2, 3]), [None, eligible(3), eligible(2)]);
        assert_eq!(chances(&[], &[], &[1], &[]), [Some(Chance::Alone), None, None]);
    }
}
