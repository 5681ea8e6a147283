//! Holds a partition's uploads, `__remote_log_metadata` and the local logs against one another.

mod objects;
mod content;
mod overlaps;
mod held;

use std::ops::ControlFlow;

use self::held::Held;
use self::objects::{Audited, Unread};
use self::overlaps::{Digests, Overlaps};
use crate::base::{Offset, OffsetSet, Offsets, hull};
use crate::engine::cluster::{Context, tiered};
use crate::engine::finding::{Code, Finding, Impact, Summary, words};
use crate::engine::log::{Depth, LogFiles, Standing, Tier, model_logs};
use crate::engine::run::Resources;
use crate::format::EpochHistory;
use crate::io::{LogDir, Partition};

/// How many of the orphans a finding names.
const MAX_NAMED: usize = 8;

pub(super) struct BucketCheck<'c, 'a> {
    pub(super) context: &'c Context<'a>,
    pub(super) bucket: &'c LogDir,
    pub(super) partition: &'c Partition,
    pub(super) depth: Depth,
    pub(super) resources: &'c Resources,
}

impl BucketCheck<'_, '_> {
    /// `None` if the run was cancelled.
    pub(super) fn findings(&self, summary: &mut Summary) -> Option<Vec<Finding>> {
        let (tier, partition) = (self.context.tier(self.partition), self.partition);
        let replicas =
            Vec::from_iter(self.context.replicas_of(partition).into_iter().map(|it| it.1));
        let served = tier.served();
        let opened = tier.open(&served);
        let lineage = tier.lineage(&served, &opened);
        let mut overlaps = Overlaps::new(&opened, &replicas);
        let mut uploads = objects::audit(&tier, opened);
        summary.partitions += u64::from(replicas.is_empty());
        if self.depth == Depth::Structure {
            summary.files += served.iter().map(|(it, _)| it.objects.len() as u64).sum::<u64>();
        } else if self.read(&mut uploads, &lineage, &mut overlaps, summary).is_break() {
            return None;
        }

        let mut findings = Vec::from_iter(self.context.unknown_liveness(partition));
        findings.extend(orphans(&tier));
        findings.extend(joined(uploads.iter().filter_map(|it| it.unread.as_ref())));
        let gaps = gaps(&tier, &uploads, &lineage, &replicas);
        let is_faulty = !gaps.is_empty() || uploads.iter().any(|it| !it.faults.is_empty());
        let mut held = Held::by(&uploads, &lineage);
        if is_faulty || self.depth > Depth::Structure {
            held.add_sound(overlaps.read_replicas(&replicas, &self.resources.progress));
        }
        for it in uploads {
            let start = it.upload.upload.start;
            if it.may_be_unfinished && held.has_a_sound_copy_of(start) {
                continue;
            }
            // No consumer is served an upload whose history an unclean election has discarded.
            let is_served = it.upload.end_within(&lineage).is_none_or(|last| last >= start);
            let cap = if is_served { Impact::Proven } else { Impact::Tolerable };
            findings.extend(it.faults.into_iter().flat_map(|fault| held.weigh(fault.at_most(cap))));
        }
        findings.extend(
            gaps.into_iter().flat_map(|gap| held.weigh(tiered::missing(partition.path(), gap))),
        );
        findings.extend(overlaps.differences());
        let findings = findings.into_iter().map(|finding| finding.in_partition(partition));
        (!self.resources.progress.is_cancelled()).then(|| findings.collect())
    }

    /// Reads each upload whole, as a log of its own.
    fn read(
        &self,
        uploads: &mut [Audited<'_>],
        lineage: &EpochHistory,
        overlaps: &mut Overlaps,
        summary: &mut Summary,
    ) -> ControlFlow<()> {
        let readable = uploads.iter_mut().filter(|it| !it.may_be_unfinished && it.unread.is_none());
        let (logs, mut audited): (Vec<_>, Vec<_>) = readable
            .filter_map(|it| Some((LogFiles::of_one_upload(self.partition, &it.upload)?, it)))
            .unzip();
        let config = self.context.config(self.partition.topic().unwrap_or_default(), None);
        let mut digests = Digests::at(&overlaps.boundaries);
        let BucketCheck { bucket, depth, resources, .. } = *self;
        model_logs(&logs, config, depth, resources, &mut digests, |place, model, digests| {
            content::audit(audited[place], bucket, model, lineage, summary);
            overlaps.add(&logs[place], digests.finish());
        })
    }
}

/// The offsets from the log start to the local logs that no upload even claims.
fn gaps(
    tier: &Tier<'_>,
    uploads: &[Audited<'_>],
    lineage: &EpochHistory,
    replicas: &[LogFiles],
) -> Vec<Offsets> {
    let mut claimed = OffsetSet::default();
    let mut span: Option<Offsets> = None;
    for (place, it) in uploads.iter().enumerate() {
        let (upload, start) = (&it.upload, it.upload.upload.start);
        // An upload whose end is in doubt has its own finding, and may reach as far as the next upload.
        let is_in_doubt =
            upload.stated().is_none() && (it.unread.is_some() || !it.faults.is_empty());
        let next =
            uploads[place..].iter().map(|it| it.upload.upload.start).find(|&next| next > start);
        let last = match upload.end_within(lineage) {
            Some(last) if !is_in_doubt => last,
            _ => next.map_or(Offset::MAX, |next| next - 1),
        };
        if it.may_be_unfinished && next.is_none() {
            continue;
        }
        claimed.insert(start..=last);
        span = Some(span.map_or(start..=last, |span| *span.start()..=last.max(*span.end())));
    }
    let local = replicas.iter().filter_map(LogFiles::first_base).max().map(|first| first - 1);
    let first = tier.first_offset(span.as_ref().map(|span| *span.start()));
    let last = local.max(span.map(|span| *span.end()));
    first.zip(last).map_or_else(Vec::new, |(first, last)| claimed.outside(&(first..=last)))
}

fn orphans(tier: &Tier<'_>) -> Option<Finding> {
    let mut orphans = tier.standings();
    orphans.retain(|(_, standing)| *standing == Standing::Orphan);
    let bytes = orphans.iter().map(|(upload, _)| upload.stored_bytes()).sum();
    let uploads = words::count(orphans.len() as u64, "upload");
    let message = format!("no live segment accounts for {uploads}");
    let mut finding = Finding::new(Code::REMOTE_ORPHANS, &tier.bucket.path, message);
    finding.hold_back(bytes, format!("no retention frees their {}", words::size(bytes)));
    for (upload, _) in orphans.iter().take(MAX_NAMED) {
        finding.relate(&tier.bucket.path_of(upload, upload.objects[0].0));
    }
    (!orphans.is_empty()).then_some(finding)
}

/// Neighbouring uploads that could not be read for one reason get one finding.
fn joined<'u>(unread: impl Iterator<Item = &'u Unread>) -> Vec<Finding> {
    let unread = Vec::from_iter(unread);
    let join = |alike: &[&Unread]| {
        let span = hull(alike.iter().filter_map(|it| it.offsets.clone()));
        let message = format!("{} not checked", words::count(alike.len() as u64, "remote segment"));
        let finding = Finding::new(Code::REMOTE_UNREADABLE, &alike[0].path, message);
        let finding = finding.with_detail(&alike[0].reason).with_shared_cause(&alike[0].reason);
        match span {
            Some(span) => finding.with_offsets(span, alike.len() == 1),
            None => finding,
        }
    };
    unread.chunk_by(|a, b| a.reason == b.reason).map(join).collect()
}
