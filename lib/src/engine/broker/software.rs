//! Which release would start a node, and in which mode.

use strum::Display;

use super::release::{KafkaRelease, Rules, WithoutTopicId};
use crate::engine::cluster::{METADATA_VERSION, Node};
use crate::format::FileKind;

/// How the release of a forecast was chosen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum ReleaseSource {
    /// The caller named it.
    Named,
    /// It is the one that last ran, by the node's registration in the metadata log.
    Registered,
    /// It is a guess, since the files only narrow it down to a range of releases.
    Assumed,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Software {
    /// One that the model knows.
    pub(crate) release: KafkaRelease,
    pub(crate) source: ReleaseSource,
    /// Whether `release` stands in for a newer one.
    pub(crate) stands_in: bool,
    pub(crate) rules: Rules,
    pub(crate) is_kraft: Option<bool>,
}

impl Software {
    pub(crate) fn of(node: &Node<'_, '_>, named: Option<KafkaRelease>) -> Self {
        let is_kraft = node.is_kraft();
        let level =
            node.context.metadata().zip(node.id).and_then(|(it, id)| it.highest_level_of(id));
        let (release, source) = match (named, level) {
            (Some(named), _) => (named.rules().map(|_| named), ReleaseSource::Named),
            (None, Some(level)) => (KafkaRelease::with_level(level), ReleaseSource::Registered),
            (None, None) => (Some(likeliest(node, is_kraft)), ReleaseSource::Assumed),
        };
        let (stands_in, release) = (release.is_none(), release.unwrap_or(KafkaRelease::NEWEST));
        let rules = release.rules().expect("the release is in the table");
        Software { release, source, stands_in, rules, is_kraft }
    }

    /// Whether a partition without a `partition.metadata` is lost to this node.
    pub(crate) fn needs_topic_ids(&self) -> bool {
        self.is_kraft == Some(true) && self.rules.without_topic_id != WithoutTopicId::Adopted
    }

    /// Why this release refuses the node's files outright.
    pub(super) fn refusal(&self, node: &Node<'_, '_>) -> Option<String> {
        let release = self.release;
        let (lowest, highest) = match (self.is_kraft?, self.rules.levels) {
            (false, _) if self.rules.has_zookeeper => return None,
            (false, _) => {
                return Some(format!("the broker uses ZooKeeper, which Kafka {release} does not"));
            }
            (true, None) => {
                return Some(format!(
                    "the node uses KRaft, and Kafka {release} is modelled with ZooKeeper only"
                ));
            }
            (true, Some(levels)) => levels,
        };
        let level = node.context.metadata()?.feature(METADATA_VERSION)?;
        (level < lowest || (level > highest && !self.stands_in)).then(|| {
            format!("metadata.version is at level {level}, and Kafka {release} takes {lowest} to {highest}")
        })
    }
}

/// Guesses the release. If the files show 3.7 or later, it is the last release of the node's mode. Otherwise
/// it is 2.8 under ZooKeeper, 3.6 under KRaft after a clean stop, and else the newest.
fn likeliest(node: &Node<'_, '_>, is_kraft: Option<bool>) -> KafkaRelease {
    let markers =
        || node.disks.iter().flat_map(|disk| disk.dir.listing.live(FileKind::CleanShutdown));
    let has_run_3_7 = node.disks.iter().any(|disk| disk.id().is_some())
        || markers().any(|marker| marker.size() > 0);
    match (is_kraft, has_run_3_7) {
        (Some(false), true) => KafkaRelease::new(3, 9),
        (Some(false), false) => KafkaRelease::new(2, 8),
        (Some(true), false) if markers().next().is_some() => KafkaRelease::new(3, 6),
        _ => KafkaRelease::NEWEST,
    }
}
