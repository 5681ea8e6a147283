//! The verdict on a partition.

use std::fmt;
use std::ops::{Range, RangeInclusive};
use std::path::{Path, PathBuf};

use super::cost::ElectionCost;
use super::sample::Sample;
use crate::base::{Offset, Offsets};
use crate::format::PartitionName;

/// How the copies of a partition stand to one another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Verdict {
    /// The same batches, byte for byte, however they are cut into segments.
    Identical,
    /// The same content in other bytes, as compaction and retention leave it.
    Equivalent,
    /// They differ only in what is missing at the end, or was never committed.
    Lagging,
    /// There is only one copy, and it was not read.
    Single,
    /// The evidence at hand does not tell whether they agree.
    Undecided,
    /// A copy fails its own checks.
    Damaged,
    /// They disagree on committed data.
    Diverged,
    /// They belong to different topics of the same name.
    OtherTopic,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Verdict::Identical => "identical",
            Verdict::Equivalent => "equivalent",
            Verdict::Lagging => "lagging",
            Verdict::Single => "single",
            Verdict::Undecided => "undecided",
            Verdict::Damaged => "damaged",
            Verdict::Diverged => "diverged",
            Verdict::OtherTopic => "other-topic",
        })
    }
}

/// The outcome for one partition.
#[derive(Clone, Debug)]
pub struct Comparison {
    pub(super) name: Option<PartitionName>,
    pub(super) verdict: Verdict,
    pub(super) trust: Option<PathBuf>,
    pub(super) reason: String,
    pub(super) replicas: Vec<Replica>,
    pub(super) lag: Option<Offsets>,
    pub(super) hurt_groups: Vec<HurtGroup>,
    pub(super) samples: Vec<Sample>,
}

/// One copy of a partition that was compared.
#[derive(Clone, Debug)]
pub struct Replica {
    pub(super) path: PathBuf,
    pub(super) offsets: Range<Offset>,
    pub(super) high_watermark: Option<Offset>,
    pub(super) leader_epoch: Option<i32>,
    pub(super) damaged: Vec<Offsets>,
    pub(super) differing: Vec<Offsets>,
    pub(super) costs: Vec<ElectionCost>,
    pub(super) costs_in_words: Vec<String>,
}

/// A consumer group whose committed offset lies beyond the fork of an unclean election.
#[derive(Clone, Debug)]
pub struct HurtGroup {
    pub(super) id: String,
    pub(super) offset: Offset,
    pub(super) read_lost: Offsets,
    pub(super) skips: Option<Offsets>,
    pub(super) is_past_the_end: bool,
    pub(super) is_certain: bool,
}

impl Comparison {
    /// The topic, if any copy's directory is named like a partition.
    pub fn topic(&self) -> Option<&str> {
        self.name.as_ref().map(|name| name.topic.as_str())
    }

    /// The partition's number, if any copy's directory is named like a partition.
    pub fn partition(&self) -> Option<i32> {
        self.name.as_ref().map(|name| name.number)
    }

    /// The worst that was found.
    pub fn verdict(&self) -> Verdict {
        self.verdict
    }

    /// The copy that is sound and holds every committed record, if the evidence decides on one.
    pub fn trust(&self) -> Option<&Path> {
        self.trust.as_deref()
    }

    /// Why that copy, or why none, in words.
    pub fn reason(&self) -> &str {
        &self.reason
    }

    /// The copies, in the order of the inputs. A [single](Verdict::Single) one is not listed.
    pub fn replicas(&self) -> &[Replica] {
        &self.replicas
    }

    /// The offsets that the copy furthest behind has yet to fetch. The metadata log has none, as in
    /// Kafka's own tool.
    pub fn lag(&self) -> Option<RangeInclusive<Offset>> {
        self.lag.clone()
    }

    /// The groups that the divergence hurts, as far as `__consumer_offsets` is at hand.
    pub fn hurt_groups(&self) -> &[HurtGroup] {
        &self.hurt_groups
    }

    /// The first records that differ, if they were [asked for](crate::Compare::keep_samples). The
    /// metadata log gives none, since it can hold passwords.
    pub fn samples(&self) -> &[Sample] {
        &self.samples
    }
}

impl Replica {
    /// The partition directory or segment. In a manifest, it starts with the manifest's path.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// From the first offset that its files account for, up to its log end offset.
    pub fn offsets(&self) -> Range<Offset> {
        self.offsets.clone()
    }

    /// The checkpointed high watermark.
    pub fn high_watermark(&self) -> Option<Offset> {
        self.high_watermark
    }

    /// The last leader epoch that it took part in.
    pub fn leader_epoch(&self) -> Option<i32> {
        self.leader_epoch
    }

    /// The offsets that cannot be read from it.
    pub fn damaged(&self) -> &[RangeInclusive<Offset>] {
        &self.damaged
    }

    /// The offsets at which it is the odd one out, or may be.
    pub fn differing(&self) -> &[RangeInclusive<Offset>] {
        &self.differing
    }

    /// What electing it would do, as phrases such as "lose offsets 7-9".
    pub fn costs_of_electing(&self) -> &[String] {
        &self.costs_in_words
    }

    /// The same as [`costs_of_electing`](Self::costs_of_electing), as values.
    pub fn election_costs(&self) -> &[ElectionCost] {
        &self.costs
    }
}

impl HurtGroup {
    /// The group's id.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The offset that it committed.
    pub fn offset(&self) -> Offset {
        self.offset
    }

    /// The offsets at which it read records that the newer history does not have.
    pub fn read_lost(&self) -> RangeInclusive<Offset> {
        self.read_lost.clone()
    }

    /// The offsets of the newer history that it will not read.
    pub fn skips(&self) -> Option<RangeInclusive<Offset>> {
        self.skips.clone()
    }

    /// Whether its offset lies beyond the end of the newer history.
    pub fn is_past_the_end(&self) -> bool {
        self.is_past_the_end
    }

    /// Whether it is proven to have read the older history. A commit without a leader epoch can leave
    /// that open.
    pub fn is_certain(&self) -> bool {
        self.is_certain
    }

    /// The offset to reset it to: the first at which the histories differ.
    pub fn reset_to(&self) -> Offset {
        *self.read_lost.start()
    }
}
