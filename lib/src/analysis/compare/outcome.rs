//! The verdict on a partition.

use std::ops::{Range, RangeInclusive};
use std::path::PathBuf;

use fieldwork::Fieldwork;
use strum::Display;

use super::cost::ElectionCost;
use super::sample::Sample;
use crate::base::{Offset, Offsets};
use crate::format::PartitionName;

/// How the copies of a partition stand to one another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Display)]
#[strum(serialize_all = "kebab-case")]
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

/// The outcome for one partition.
#[derive(Clone, Debug, Fieldwork)]
#[fieldwork(get(doc_template = "{}"))]
pub struct Comparison {
    #[field(skip)]
    pub(crate) name: Option<PartitionName>,
    /// The worst that was found.
    #[field(copy)]
    pub(super) verdict: Verdict,
    /// The copy that is sound and holds every committed record, if the evidence decides on one.
    pub(super) trust: Option<PathBuf>,
    /// Why that copy, or why none, in words.
    pub(super) reason: String,
    /// The copies, in the order of the inputs. A [single](Verdict::Single) one is not listed.
    pub(super) replicas: Vec<Replica>,
    #[field(skip)]
    pub(super) lag: Option<Offsets>,
    /// The groups that the divergence hurts, as far as `__consumer_offsets` is at hand.
    pub(super) hurt_groups: Vec<HurtGroup>,
    /// The first records that differ, if they were [asked for](crate::Compare::keep_samples). The
    /// metadata log gives none, since it can hold passwords.
    pub(super) samples: Vec<Sample>,
}

/// One copy of a partition that was compared.
#[derive(Clone, Debug, Fieldwork)]
#[fieldwork(get(doc_template = "{}"))]
pub struct Replica {
    /// The partition directory or segment. In a manifest, it starts with the manifest's path.
    pub(super) path: PathBuf,
    #[field(skip)]
    pub(super) offsets: Range<Offset>,
    /// The checkpointed high watermark.
    #[field(copy)]
    pub(super) high_watermark: Option<Offset>,
    /// The last leader epoch that it took part in.
    pub(super) leader_epoch: Option<i32>,
    /// The offsets that cannot be read from it.
    pub(super) damaged: Vec<Offsets>,
    /// The offsets at which it is the odd one out, or may be.
    pub(super) differing: Vec<Offsets>,
    /// The same as [`costs_of_electing`](Self::costs_of_electing), as values.
    #[field(get = election_costs)]
    pub(super) costs: Vec<ElectionCost>,
    /// What electing it would do, as phrases such as "lose offsets 7-9".
    #[field(get = costs_of_electing)]
    pub(super) costs_in_words: Vec<String>,
}

/// A consumer group whose committed offset lies beyond the fork of an unclean election.
#[derive(Clone, Debug, Fieldwork)]
#[fieldwork(get(doc_template = "{}"))]
pub struct HurtGroup {
    /// The group's id.
    pub(super) id: String,
    /// The offset that it committed.
    #[field(copy)]
    pub(super) offset: Offset,
    #[field(skip)]
    pub(super) read_lost: Offsets,
    #[field(skip)]
    pub(super) skips: Option<Offsets>,
    /// Whether its offset lies beyond the end of the newer history.
    pub(super) is_past_the_end: bool,
    /// Whether it is proven to have read the older history. A commit without a leader epoch can leave
    /// that open.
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

    /// The offsets that the copy furthest behind has yet to fetch. The metadata log has none, as in
    /// Kafka's own tool.
    pub fn lag(&self) -> Option<RangeInclusive<Offset>> {
        self.lag.clone()
    }
}

impl Replica {
    /// From the first offset that its files account for, up to its log end offset.
    pub fn offsets(&self) -> Range<Offset> {
        self.offsets.clone()
    }
}

impl HurtGroup {
    /// The offsets at which it read records that the newer history does not have.
    pub fn read_lost(&self) -> RangeInclusive<Offset> {
        self.read_lost.clone()
    }

    /// The offsets of the newer history that it will not read.
    pub fn skips(&self) -> Option<RangeInclusive<Offset>> {
        self.skips.clone()
    }

    /// The offset to reset it to: the first at which the histories differ.
    pub fn reset_to(&self) -> Offset {
        *self.read_lost.start()
    }
}
