//! Kafka's releases, and the one table of how their starts differ.

use std::fmt;
use std::str::FromStr;

/// A release of Apache Kafka, such as `3.9` or `3.7.1`.
///
/// It parses for 2.8, and for 3.3 and later. A release newer than the model is treated as the newest known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KafkaRelease {
    major: u16,
    minor: u16,
    patch: Option<u16>,
}

/// Text that names no [`KafkaRelease`] that the model knows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnknownRelease(());

/// What becomes of a partition that the KRaft metadata does not have on this broker.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum StrayFate {
    Deleted,
    SetAside,
}

/// What becomes of a partition without a `partition.metadata`, under KRaft.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum WithoutTopicId {
    Adopted,
    Aborts,
    Stray,
}

/// How one release's start behaves, where releases differ.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Rules {
    /// The values of `metadata.version` that it runs with. Without any, it has no KRaft.
    pub(crate) levels: Option<(i16, i16)>,
    pub(crate) has_zookeeper: bool,
    pub(crate) strays: StrayFate,
    pub(crate) without_topic_id: WithoutTopicId,
    /// Whether it drops a stale incarnation of a partition before two can collide.
    pub(crate) survives_two_incarnations: bool,
    /// Whether a malformed `meta.properties` only takes its log dir offline.
    pub(crate) survives_bad_meta_properties: bool,
    /// The same for a malformed `leader-epoch-checkpoint` or `partition.metadata`.
    pub(crate) survives_bad_partition_files: bool,
    /// Whether it forgets a `quorum-state` that is no JSON, and goes on.
    pub(crate) clears_bad_quorum_state: bool,
    /// Whether an I/O error in recovery empties the segment, in place of failing the log dir.
    pub(crate) empties_on_io_error: bool,
    /// Whether it recovers a `.swap` file, and the segment that this replaces.
    pub(crate) recovers_swaps: bool,
    /// Whether a segment that is recovered for want of an index gives its epochs to the cache.
    pub(crate) learns_epochs_from_rebuilds: bool,
    pub(crate) knows_remote_index_cache: bool,
    /// Whether retention goes by time, size and the log start, and not the other way round.
    pub(crate) expires_by_time_first: bool,
    /// Whether `log.initial.task.delay.ms` can put the first pass of retention off.
    pub(crate) can_delay_retention: bool,
}

const V2_8: Rules = Rules {
    levels: None,
    has_zookeeper: true,
    strays: StrayFate::Deleted,
    without_topic_id: WithoutTopicId::Adopted,
    survives_two_incarnations: false,
    survives_bad_meta_properties: false,
    survives_bad_partition_files: false,
    clears_bad_quorum_state: true,
    empties_on_io_error: false,
    recovers_swaps: true,
    learns_epochs_from_rebuilds: false,
    knows_remote_index_cache: false,
    expires_by_time_first: true,
    can_delay_retention: false,
};
const V3_3: Rules = Rules {
    survives_bad_partition_files: true,
    recovers_swaps: false,
    learns_epochs_from_rebuilds: true,
    expires_by_time_first: false,
    ..V2_8
};
const V3_5: Rules = Rules { knows_remote_index_cache: true, ..V3_3 };
const V3_7_0: Rules = Rules {
    strays: StrayFate::SetAside,
    without_topic_id: WithoutTopicId::Aborts,
    survives_bad_meta_properties: true,
    ..V3_5
};
const V3_7: Rules =
    Rules { without_topic_id: WithoutTopicId::Stray, survives_two_incarnations: true, ..V3_7_0 };
const V3_8: Rules = Rules { can_delay_retention: true, clears_bad_quorum_state: false, ..V3_7 };
const V4_0: Rules = Rules { has_zookeeper: false, empties_on_io_error: true, ..V3_8 };

/// Each release, with the lowest and the highest `metadata.version` that it takes.
#[rustfmt::skip]
const RELEASES: [(KafkaRelease, Rules); 14] = [
    (KafkaRelease::new(2, 8), V2_8),
    (KafkaRelease::new(3, 3), V3_3.with_levels(1, 7)),
    (KafkaRelease::new(3, 4), V3_3.with_levels(1, 8)),
    (KafkaRelease::new(3, 5), V3_5.with_levels(1, 11)),
    (KafkaRelease::new(3, 6), V3_5.with_levels(1, 14)),
    (KafkaRelease::new(3, 7), V3_7.with_levels(1, 19)),
    (KafkaRelease { major: 3, minor: 7, patch: Some(0) }, V3_7_0.with_levels(1, 19)),
    (KafkaRelease::new(3, 8), V3_8.with_levels(1, 20)),
    (KafkaRelease::new(3, 9), V3_8.with_levels(1, 21)),
    (KafkaRelease::new(4, 0), V4_0.with_levels(7, 25)),
    (KafkaRelease::new(4, 1), V4_0.with_levels(7, 27)),
    (KafkaRelease::new(4, 2), V4_0.with_levels(7, 29)),
    (KafkaRelease::new(4, 3), V4_0.with_levels(7, 30)),
    (KafkaRelease::new(4, 4), V4_0.with_levels(7, 33)),
];

impl Rules {
    const fn with_levels(self, lowest: i16, highest: i16) -> Self {
        Rules { levels: Some((lowest, highest)), ..self }
    }
}

impl KafkaRelease {
    pub(crate) const NEWEST: KafkaRelease = RELEASES[RELEASES.len() - 1].0;

    pub(crate) const fn new(major: u16, minor: u16) -> Self {
        KafkaRelease { major, minor, patch: None }
    }

    /// The oldest release that knows this `metadata.version`. `None` if it is newer than the model.
    pub(crate) fn with_level(level: i16) -> Option<Self> {
        let knows = |rules: &Rules| rules.levels.is_some_and(|(_, highest)| level <= highest);
        Some(RELEASES.iter().find(|(_, rules)| knows(rules))?.0)
    }

    pub(crate) fn is_newer_than(self, other: KafkaRelease) -> bool {
        (self.major, self.minor) > (other.major, other.minor)
    }

    /// `None` for a release that is not in the table.
    pub(crate) fn rules(self) -> Option<Rules> {
        let row = |release| RELEASES.iter().find(|(known, _)| *known == release);
        Some(row(self).or(row(KafkaRelease { patch: None, ..self }))?.1)
    }
}

impl FromStr for KafkaRelease {
    type Err = UnknownRelease;

    fn from_str(text: &str) -> Result<Self, UnknownRelease> {
        let parts = text.trim().trim_start_matches('v').trim_end_matches(".x").split('.');
        let release = match parts.map(str::parse).collect::<Result<Vec<u16>, _>>().as_deref() {
            Ok(&[major, minor]) => KafkaRelease::new(major, minor),
            Ok(&[major, minor, patch]) => KafkaRelease { major, minor, patch: Some(patch) },
            _ => return Err(UnknownRelease(())),
        };
        let is_known = release.rules().is_some() || release.is_newer_than(KafkaRelease::NEWEST);
        is_known.then_some(release).ok_or(UnknownRelease(()))
    }
}

impl fmt::Display for KafkaRelease {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)?;
        self.patch.map_or(Ok(()), |patch| write!(f, ".{patch}"))
    }
}

impl fmt::Display for UnknownRelease {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "expected a release of Apache Kafka such as 3.9 or 3.9.2: the model knows 2.8, 3.3 to 3.9, and 4.0 to {}",
            KafkaRelease::NEWEST
        )
    }
}

impl std::error::Error for UnknownRelease {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_patch_release_has_the_rules_of_its_minor_unless_it_has_its_own() {
        let rule =
            |text: &str| text.parse::<KafkaRelease>().unwrap().rules().unwrap().without_topic_id;
        assert_eq!(rule("3.7.0"), WithoutTopicId::Aborts);
        assert_eq!([rule("3.7"), rule(" v3.7.2"), rule("3.7.x")], [WithoutTopicId::Stray; 3]);
    }

    #[test]
    fn only_known_and_newer_releases_parse() {
        for text in ["", "3", "2.7", "3.1", "3.10", "latest", "3.9.2.1", "3.-9"] {
            assert!(text.parse::<KafkaRelease>().is_err(), "{text}");
        }
        assert!("4.7".parse::<KafkaRelease>().unwrap().rules().is_none());
    }

    #[test]
    fn a_level_names_the_first_release_that_knows_it() {
        let release = |level| KafkaRelease::with_level(level).map(|it| it.to_string());
        assert_eq!([14, 19, 22].map(|level| release(level).unwrap()), ["3.6", "3.7", "4.0"]);
        assert_eq!(release(34), None);
    }
}
