//! Keeps a running broker's own work from being reported as damage.
//!
//! A partition with an alarm is listed a second time. An alarm stands only if the files that it
//! rests on are still what they were, and the broker is not in the middle of replacing them.

use std::collections::{BTreeSet, HashMap};
use std::io;
use std::path::Path;

use crate::base::{Error, Offset};
use crate::engine::finding::{Code, Concern, Finding, Problem, faults, words};
use crate::engine::log::{PartitionFacts, RootFacts, SegmentFacts};
use crate::format::{FileKind, FileName, FileState};
use crate::io::{Inventory, KafkaFile, LogDir, Partition};

pub(super) fn drop_races(
    root: &RootFacts<'_>,
    facts: &PartitionFacts<'_>,
    findings: &mut Vec<Finding>,
) {
    // An alarm about a start follows from a topic's settings here, so it cannot be a race.
    let is_alarm = |Finding { problem, .. }: &Finding| {
        problem.is_alarm() && !(root.is_running && problem.concern == Concern::Start)
    };
    if !findings.iter().any(is_alarm) || !(root.is_running || root.dir.is_held_by_a_broker()) {
        return;
    }
    let before = findings.len();
    match facts.partition.list() {
        Ok(now) => {
            let changes = Changes::between(root, facts, &now.files);
            findings
                .retain(|finding| !is_alarm(finding) || changes.leave_standing(&finding.problem));
        }
        Err(error) if is_gone(&error) && root.dir.is_held_by_a_broker() => {
            findings.retain(|finding| !is_alarm(finding));
        }
        // Any other error is the disk's and not a race with the broker, so every alarm stays.
        Err(error) => {
            return findings.push(faults::unreadable(&error).in_partition(facts.partition));
        }
    }
    if findings.len() < before {
        findings.push(changed(facts.partition));
    }
}

/// The finding for a directory that could not be listed. A running broker may have renamed it.
pub(super) fn unlisted(inventory: &Inventory, partition: &Partition, error: &Error) -> Finding {
    let is_its_dir = |dir: &&LogDir| partition.path().parent() == Some(dir.path());
    match is_gone(error)
        && inventory.log_dirs().iter().filter(is_its_dir).any(LogDir::is_held_by_a_broker)
    {
        true => changed(partition),
        false => faults::unreadable(error).in_partition(partition),
    }
}

fn is_gone(error: &Error) -> bool {
    let cause =
        std::error::Error::source(error).and_then(|cause| cause.downcast_ref::<io::Error>());
    cause.is_some_and(|cause| cause.kind() == io::ErrorKind::NotFound)
}

fn changed(partition: &Partition) -> Finding {
    let message = "the broker changed some of these files while they were read";
    Finding::new(Code::FILES_CHANGED, partition.path(), message).in_partition(partition)
}

struct Changes<'a> {
    segments: &'a [SegmentFacts],
    /// The offsets in the names of the files that came, went or changed, or are about to.
    unsettled: BTreeSet<Offset>,
    gone: BTreeSet<&'a Path>,
    /// Whether the segment that was active has done nothing but grow.
    active_only_grew: bool,
    high_watermark: Option<Offset>,
}

impl<'a> Changes<'a> {
    fn between(root: &RootFacts<'_>, facts: &'a PartitionFacts<'_>, now: &[KafkaFile]) -> Self {
        let then = &facts.listing.files;
        let sizes = |files: &'_ [KafkaFile]| -> HashMap<_, _> {
            files.iter().map(|file| (file.path().to_owned(), file.size())).collect()
        };
        let (sizes_then, mut sizes_now) = (sizes(then), sizes(now));
        // A size that the disk fails to give is not known to have changed.
        for file in now {
            if file.listing_error().is_some_and(|error| error.kind() != io::ErrorKind::NotFound) {
                let size = sizes_then.get(file.path()).copied().unwrap_or(0);
                sizes_now.insert(file.path().to_owned(), size);
            }
        }
        let is_unsettled = |file: &&KafkaFile| {
            matches!(file.state(), FileState::Cleaned | FileState::Swap)
                || (file.state() == FileState::Live
                    && sizes_then.get(file.path()) != sizes_now.get(file.path()))
        };
        let active = facts.segments.last().map(SegmentFacts::log);
        let is_replaced = |file: &KafkaFile| {
            file.state() != FileState::Live && file.offset() == active.and_then(KafkaFile::offset)
        };
        let unsettled = then.iter().chain(now).filter(is_unsettled);
        let gone = then.iter().filter(|file| !sizes_now.contains_key(file.path()));
        Changes {
            segments: &facts.segments,
            unsettled: unsettled.filter_map(KafkaFile::offset).collect(),
            gone: gone.map(KafkaFile::path).collect(),
            active_only_grew: active
                .is_some_and(|log| sizes_now.get(log.path()).is_some_and(|&now| now >= log.size()))
                && !now.iter().any(is_replaced),
            high_watermark: root.checkpointed(facts.partition).high_watermark,
        }
    }

    /// Whether `problem` is still valid, because the broker has changed none of the files that it depends on.
    fn leave_standing(&self, problem: &Problem) -> bool {
        if self.gone.contains(&*problem.path) {
            return false;
        }
        let name = FileName::parse(&words::file_name(&problem.path));
        let active = self.segments.last().map_or(0, SegmentFacts::base);
        // A snapshot is named after the end of what it describes.
        let offset = name.and_then(|name| match name.kind {
            FileKind::ProducerSnapshot => Some(name.offset? - 1),
            _ => name.offset,
        });
        let Some(offset) = offset.or_else(|| Some(*problem.offsets.as_ref()?.start())) else {
            // A problem with no offset depends on all the closed segments.
            return self.unsettled.range(..active).next().is_none();
        };
        if offset >= active {
            // A fault in the active segment is real only below the high watermark, where no write is
            // under way.
            let is_committed = problem
                .offsets
                .as_ref()
                .is_some_and(|lost| self.high_watermark.is_some_and(|mark| *lost.end() < mark));
            return problem.cause.is_some() && is_committed && self.active_only_grew;
        }
        let own =
            self.segments.partition_point(|segment| segment.base() <= offset).saturating_sub(1);
        let base_of = |index: usize| self.segments.get(index).map_or(active, SegmentFacts::base);
        let rests_on = match problem.cause {
            // Damage is in the bytes of one file.
            Some(_) => offset..offset + 1,
            // The cleaner can have merged all that comes before into one file.
            None => Offset::MIN..base_of(own + 2).min(active),
        };
        self.unsettled.range(rests_on).next().is_none()
    }
}
