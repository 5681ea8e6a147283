//! One partition under examination: its facts, and what the rules have concluded so far.

use std::ops::Range;
use std::path::Path;

use crate::base::{Offset, Offsets, Position};
use crate::engine::cluster::TopicConfig;
use crate::engine::finding::{Code, Finding, Severity};
use crate::engine::log::{
    BatchFlags, Checkpointed, PartitionFacts, RootFacts, SegmentFacts, SegmentRole, Shutdown,
    Stretch,
};
use crate::format::{FileKind, FileState, PartitionName, PartitionState};
use crate::io::KafkaFile;

/// More gaps than this are the cleaner's work, not an accident.
const MAX_ACCIDENTAL_GAPS: u64 = 3;

/// A finding's place in the check, for later rules to fold their observations into.
#[derive(Clone, Copy, Debug)]
pub(super) struct FindingId(usize);

pub(super) struct PartitionCheck<'a> {
    pub(super) root: &'a RootFacts<'a>,
    pub(super) facts: &'a PartitionFacts<'a>,
    pub(super) shutdown: Shutdown,
    pub(super) checkpointed: Checkpointed,
    pub(super) config: TopicConfig,
    /// The live segments by base offset, then the other files of batches.
    pub(super) logs: Vec<Log<'a>>,
    /// Offsets of the live log that a finding already accounts for.
    pub(super) holes: Vec<(Offsets, FindingId)>,
    findings: Vec<Finding>,
}

/// A file of batches, with its place in the partition.
pub(super) struct Log<'a> {
    pub(super) facts: &'a SegmentFacts,
    /// The base of the next live segment.
    pub(super) ceiling: Option<Offset>,
    /// Whether it is live and only empty segments follow it.
    pub(super) ends_the_log: bool,
    /// The stretches whose offsets are believed, corrected where that is certain.
    pub(super) trusted: Vec<Stretch>,
    /// In the order of their bytes.
    pub(super) misnumbered: Vec<Misnumbered>,
    /// Where bytes may have been inserted or removed, so that later index positions are off.
    pub(super) shifted_from: Option<(Position, FindingId)>,
}

pub(super) struct Misnumbered {
    pub(super) bytes: Range<Position>,
    /// What to add to a claimed offset to get the true one, when that is certain.
    pub(super) correction: Option<i64>,
    pub(super) finding: FindingId,
}

impl<'a> PartitionCheck<'a> {
    pub(super) fn new(
        root: &'a RootFacts<'a>,
        facts: &'a PartitionFacts<'a>,
        config: TopicConfig,
    ) -> Self {
        let last_with_data = facts.segments.iter().rposition(|segment| segment.log().size() > 0);
        let log = |facts, ceiling, ends_the_log| Log {
            facts,
            ceiling,
            ends_the_log,
            trusted: Vec::new(),
            misnumbered: Vec::new(),
            shifted_from: None,
        };
        let live = facts.segments.iter().enumerate().map(|(index, segment)| {
            log(
                segment,
                facts.segments.get(index + 1).map(SegmentFacts::base),
                Some(index) >= last_with_data,
            )
        });
        let others = facts
            .others
            .iter()
            .filter(|other| other.role != SegmentRole::Swap || survives_start(facts, other.log()));
        PartitionCheck {
            root,
            facts,
            shutdown: root.shutdown_of(facts.partition),
            checkpointed: root.checkpointed(facts.partition),
            config,
            logs: live.chain(others.map(|other| log(other, None, false))).collect(),
            holes: Vec::new(),
            findings: Vec::new(),
        }
    }

    pub(super) fn report(&mut self, finding: Finding) -> FindingId {
        self.findings.push(finding);
        FindingId(self.findings.len() - 1)
    }

    /// Records that what is wrong with the file at `path` is a consequence of `finding`.
    pub(super) fn fold(&mut self, finding: FindingId, path: &Path) {
        self.findings[finding.0].relate(path);
    }

    /// The error or warning about `path`, and about `position` in it if there are several.
    pub(super) fn alarm_at(
        &mut self,
        path: &Path,
        position: Option<Position>,
    ) -> Option<&mut Finding> {
        let closeness = |finding: &Finding| {
            let bytes = finding.bytes().zip(position);
            let is_there = bytes.is_some_and(|(bytes, at)| (bytes.start..=bytes.end).contains(&at));
            let is_about = finding.path() == path;
            let is_related = finding.code() == Code::LOG_START_WRONG
                && finding.related_paths().iter().any(|related| related == path);
            (finding.severity() > Severity::Note && (is_about || is_related))
                .then_some((is_there, finding.severity()))
        };
        let alarms = self.findings.iter_mut().rev().filter(|finding| closeness(finding).is_some());
        alarms.max_by_key(|finding| closeness(finding))
    }

    pub(super) fn has_error(&self) -> bool {
        self.findings.iter().any(|finding| finding.severity() == Severity::Error)
    }

    pub(super) fn live_logs(&self) -> &[Log<'a>] {
        &self.logs[..self.facts.segments.len()]
    }

    /// The finding that accounts for `offset` being unreadable or gone.
    pub(super) fn hole_at(&self, offset: Offset) -> Option<FindingId> {
        self.holes
            .iter()
            .find(|(offsets, _)| offsets.contains(&offset))
            .map(|&(_, finding)| finding)
    }

    pub(super) fn is_metadata_log(&self) -> bool {
        self.facts.partition.name.as_ref().is_some_and(PartitionName::is_metadata_log)
    }

    /// Whether the directory is named like a partition, so that files can be missed in it.
    pub(super) fn is_partition_directory(&self) -> bool {
        self.facts.partition.name.is_some()
    }

    /// Whether the next start verifies this segment, and so rebuilds its indexes.
    pub(super) fn is_recovered(&self, log: &Log<'_>) -> bool {
        let recovery_point = self.checkpointed.recovery_point.unwrap_or(0);
        self.is_metadata_log()
            || (self.shutdown == Shutdown::Unclean
                && log.ceiling.is_none_or(|next| next > recovery_point))
    }

    /// A finding about one of the segment's indexes, which does no harm if the next start rebuilds it.
    pub(super) fn unless_rebuilt(&self, log: &Log<'_>, finding: Finding) -> Finding {
        let is_rebuilt = self.is_recovered(log) || log.facts.segment.offset_index.is_none();
        if !is_rebuilt || finding.severity() == Severity::Note || finding.code().means_unchecked() {
            return finding;
        }
        let advice =
            "Nothing needs to be done if no error is reported: a start rebuilds these indexes.";
        finding.at_most(Severity::Warning).with_advice(advice)
    }

    /// Whether the cleaner has been at work here, or on the leader that this replica copied.
    pub(super) fn shows_compaction(&self) -> bool {
        self.checkpointed.first_dirty.is_some()
            || self
                .facts
                .segments
                .iter()
                .any(|segment| segment.totals.flags.has(BatchFlags::CLEANED))
            || self.live_logs().iter().map(Log::inner_gaps).sum::<u64>() > MAX_ACCIDENTAL_GAPS
    }

    /// Whether an interrupted swap has yet to put this index of `log` in place.
    pub(super) fn awaits(&self, log: &SegmentFacts, kind: FileKind) -> bool {
        let files = &self.facts.listing.files;
        let siblings =
            files[files.partition_point(|file| file.offset() < Some(log.base()))..].iter();
        let mut siblings = siblings.take_while(|file| file.offset() == Some(log.base()));
        siblings.any(|file| (file.kind(), file.state()) == (kind, FileState::Swap))
    }

    /// The offset that a broker is known to have written the log up to.
    pub(super) fn flushed_end(&self) -> Option<Offset> {
        let newest_snapshot = self.facts.listing.live(FileKind::ProducerSnapshot).next_back();
        let final_snapshot = newest_snapshot.filter(|_| self.shutdown == Shutdown::Clean);
        self.checkpointed.recovery_point.or_else(|| final_snapshot?.offset())
    }

    /// The offset after the last intact batch, or the base of an empty last segment.
    pub(super) fn end_offset(&self) -> Option<Offset> {
        self.live_logs().last().filter(|log| log.facts.is_known()).map(Log::next_offset)
    }

    /// The findings about what was asked for, by file and position.
    pub(super) fn into_findings(self) -> Vec<Finding> {
        let partition = self.facts.partition;
        let is_asked_for = |finding: &Finding| {
            partition.scope.includes(finding.path())
                || finding.related_paths().iter().any(|path| partition.scope.names(path))
        };
        // The data is about to go, but a broker still loads the directory first.
        let cap = |finding: &Finding| match finding.code() {
            Code::FILE_NAME_INVALID
            | Code::START_ABORTS
            | Code::START_OFFLINE
            | Code::EPOCH_CHECKPOINT_MALFORMED
            | Code::PARTITION_METADATA_MALFORMED => Severity::Error,
            _ if partition.state() == PartitionState::Delete => Severity::Warning,
            _ => Severity::Error,
        };
        let findings = self.findings.into_iter().filter(is_asked_for).map(|finding| {
            let cap = cap(&finding);
            finding.at_most(cap).in_partition(partition)
        });
        let mut findings: Vec<_> = findings.collect();
        fn place(finding: &Finding) -> impl Ord {
            (finding.path(), finding.bytes().map(|bytes| bytes.start))
        }
        findings.sort_by(|a, b| place(a).cmp(&place(b)));
        findings
    }
}

impl Log<'_> {
    pub(super) fn is_live(&self) -> bool {
        self.facts.role == SegmentRole::Live
    }

    pub(super) fn next_offset(&self) -> Offset {
        self.trusted.last().map_or(self.facts.base(), |last| last.last.saturating_add(1))
    }

    /// Whether offsets lie too far above the base for an index, whose entries then mean nothing.
    pub(super) fn overflows(&self) -> bool {
        self.next_offset().saturating_sub(self.facts.base()) > i64::from(i32::MAX) + 1
    }

    /// How often offsets jump between two batches that touch.
    pub(super) fn inner_gaps(&self) -> u64 {
        let jumps = self.trusted.windows(2).filter(|pair| {
            pair[0].bytes.end == pair[1].bytes.start
                && pair[0].last.saturating_add(1) < pair[1].first
        });
        jumps.count() as u64 + self.trusted.iter().map(|stretch| stretch.inner_gaps).sum::<u64>()
    }

    /// The finding about wrong offsets from `from` to `to`. The batch after them sees them too.
    pub(super) fn misnumbered_around(&self, from: Position, to: Position) -> Option<FindingId> {
        let touching = |position| {
            let next = self.misnumbered.partition_point(|wrong| wrong.bytes.end < position);
            self.misnumbered.get(next).filter(|wrong| wrong.bytes.start <= position)
        };
        touching(from).and(touching(to)).map(|wrong| wrong.finding)
    }

    pub(super) fn misnumbered_at(&self, position: Position) -> Option<&Misnumbered> {
        let next = self.misnumbered.partition_point(|wrong| wrong.bytes.end <= position);
        self.misnumbered.get(next).filter(|wrong| wrong.bytes.start <= position)
    }

    /// The true offset of what the batch at `position` calls `claimed`, if that is known.
    pub(super) fn true_offset(&self, position: Position, claimed: Offset) -> Option<Offset> {
        match self.misnumbered_at(position) {
            Some(wrong) => Some(claimed.wrapping_add(wrong.correction?)),
            None => Some(claimed),
        }
    }
}

/// A start deletes every `.swap` file from the lowest unfinished `.cleaned` one on.
fn survives_start(facts: &PartitionFacts<'_>, swap: &KafkaFile) -> bool {
    let is_unfinished = |file: &KafkaFile| file.state() == FileState::Cleaned;
    facts.partition.scope.names(swap.path())
        || !facts
            .listing
            .files
            .iter()
            .any(|file| is_unfinished(file) && file.offset() <= swap.offset())
}
