//! Says what a group at one offset of a partition sits at, or meets within a poll.

use std::cell::OnceCell;
use std::cmp::Reverse;
use std::ops::{Range, RangeInclusive};

use itertools::chain;

use super::anomalies::AnomalyKind;
use super::commits::GroupCommit;
use super::leftovers::IdleEnd;
use super::output::{Blocker, BlockerKind, Effect, Leftover, Pill};
use super::poll::{Poll, PollWindow};
use super::topic_scan::TopicScan;
use super::topics::TopicCopy;
use super::{runs, skipped, wording};
use crate::base::Offset;
use crate::engine::finding::{Summary, words};
use crate::engine::log::{LogEnd, OpenTransaction, oldest_open_transaction};

/// The copies of a partition, and the one that a leader would serve.
pub(super) struct ServedPartition<'a> {
    scan: &'a TopicScan<'a>,
    replicas: &'a [TopicCopy],
    best: usize,
    pub(super) end: LogEnd,
    open_transaction: OnceCell<Option<OpenTransaction>>,
    idle_end: OnceCell<IdleEnd>,
}

/// What lies ahead of a group.
#[derive(Default)]
pub(super) struct Outlook {
    pub(super) blocker: Option<Blocker>,
    /// The pills within the group's next poll.
    pub(super) pills: Vec<Pill>,
    pub(super) leftover: Option<Leftover>,
}

/// A log's end is searched for aborted records only for a group that lags by at most this much.
const MAX_ABORTED_LAG: i64 = 100_000;

impl<'a> ServedPartition<'a> {
    pub(super) fn new(scan: &'a TopicScan<'a>, replicas: &'a [TopicCopy]) -> Option<Self> {
        let ends = replicas.iter().map(|replica| LogEnd::of(&replica.log)).enumerate();
        let (best, end) =
            ends.rev().max_by_key(|&(at, end)| (end, Reverse(replicas[at].log_start)))?;
        let (open_transaction, idle_end) = Default::default();
        Some(ServedPartition { scan, replicas, best, end, open_transaction, idle_end })
    }

    /// Hands each of `commits` to `found`, with its outlook. What was read is added to `read`.
    pub(super) fn look(
        &self,
        mut commits: Vec<GroupCommit>,
        read: &mut Summary,
        mut found: impl FnMut(GroupCommit, Outlook),
    ) {
        read.partitions += self.replicas.len() as u64;
        commits.sort_by_key(|commit| commit.offset);
        let (mut polling, best) = (Vec::new(), &self.replicas[self.best]);
        for commit in commits {
            if let Some(blocker) = self.out_of_range(&commit) {
                let outlook = self.unless_the_end_is_lost(blocker, commit.offset);
                found(commit, outlook);
            } else if let Some(remote) = best.remote_from(commit.offset) {
                found(commit, Outlook { pills: vec![Pill::bare(remote)], ..Outlook::default() });
            } else {
                polling.push(commit);
            }
        }
        let offsets = Vec::from_iter(polling.iter().map(|commit| commit.offset));
        let (mut offsets, mut polling) = (&offsets[..], polling.into_iter());
        while !offsets.is_empty() {
            let first = PollWindow::read(self.scan, &self.replicas[0], offsets, 1);
            let (covered, rest) = offsets.split_at(first.polls);
            let others = self.replicas[1..].iter();
            let others = others.map(|it| PollWindow::read(self.scan, it, covered, covered.len()));
            let windows = Vec::from_iter(chain([first], others));
            for window in &windows {
                read.files += window.files;
                window.anomalies.count_in(read);
            }
            for commit in polling.by_ref().take(covered.len()) {
                let outlook = self.outlook(commit.offset, &windows);
                found(commit, outlook);
            }
            offsets = rest;
        }
    }

    /// What lies ahead of a group at `committed`. `windows` has one for each copy.
    fn outlook(&self, committed: Offset, windows: &[PollWindow]) -> Outlook {
        let poll = &windows[self.best].poll(committed);
        let mut per_copy = Vec::from_iter(windows.iter().map(|it| it.anomalies_near(committed)));
        // A departure that is common in the topic counts only if it is right at the committed offset.
        for (kind, runs) in per_copy.iter_mut().flat_map(|anomalies| &mut anomalies.runs) {
            if matches!(kind, AnomalyKind::Habit(_)) {
                runs.retain(|run| run.first == committed && !run.is_scattered());
            }
        }
        let runs = runs::merge(&mut per_copy);
        let mut pills = wording::pills(&self.scan.profile, self.replicas, runs, per_copy);
        pills.retain(|pill| lies_in(pill, committed, poll));

        let first_pill = |is_wanted: &dyn Fn(&Pill) -> bool| {
            let pill = pills.iter().find(|pill| is_wanted(pill))?;
            Some(self.of_pill(pill, committed, poll))
        };
        let stops_consumers =
            |pill: &Pill| matches!(pill.effect, Effect::Stops | Effect::ChangesFormat);
        // A group that has read into a run of oddities is not stopped by them.
        let may_stop_this_one = |pill: &Pill| {
            pill.effect == Effect::MayStop
                && pill.finding.offsets().is_some_and(|offsets| *offsets.start() >= committed)
        };
        let is_a_gap = |pill: &Pill| pill.effect == Effect::Harmless && pill.records.is_none();
        let certain = chain(first_pill(&stops_consumers), self.open_transaction(committed, poll));
        let blocker = (certain.min_by_key(|blocker| *blocker.offsets.start()))
            .or_else(|| first_pill(&may_stop_this_one))
            .or_else(|| if pills.iter().all(is_a_gap) { self.gap(committed, poll) } else { None });
        let lag = self.end.end_offset - committed;
        let may_be_idle = poll.has_transactions && (1..=MAX_ABORTED_LAG).contains(&lag);
        // The groups come in the order of their offsets, so the first reads enough for all.
        let idle_end =
            || self.idle_end.get_or_init(|| IdleEnd::read(&self.replicas[self.best], committed));
        let leftover = (may_be_idle && blocker.is_none()).then(|| idle_end().left_from(committed));
        Outlook { blocker, pills, leftover: leftover.flatten() }
    }

    /// The outlook of a group that is out of range. If the copy has lost its end, the group must not be
    /// moved before the repair.
    fn unless_the_end_is_lost(&self, blocker: Blocker, committed: Offset) -> Outlook {
        let (best, end) = (&self.replicas[self.best], self.end.end_offset);
        if committed < end {
            return Outlook { blocker: Some(blocker), ..Outlook::default() };
        }
        let at_the_end = PollWindow::read(self.scan, best, &[end], 1).anomalies;
        let mut pills = wording::log_faults(vec![at_the_end]);
        pills.retain(|pill| {
            pill.finding.may_hide_records()
                && pill.finding.offsets().is_some_and(|it| *it.end() >= end)
        });
        if pills.is_empty() {
            return Outlook { blocker: Some(blocker), ..Outlook::default() };
        }
        let advice =
            "This copy has lost its end. Repair it with `kfsck salvage` before you move the group.";
        let blocker = Blocker { resume_offset: None, advice: advice.to_owned(), ..blocker };
        Outlook { blocker: Some(blocker), pills, leftover: None }
    }

    fn out_of_range(&self, commit: &GroupCommit) -> Option<Blocker> {
        let (start, end) = (self.replicas[self.best].first_served(), self.end.end_offset);
        let committed = commit.offset;
        let (unread, message, advice) = if committed < start {
            (
                committed..start,
                format!(
                    "the log starts at {start}: {} deleted before the group read so far",
                    words::offsets_are(&(committed..=start - 1))
                ),
                "A consumer falls back on auto.offset.reset: it fails under none, and skips the whole \
                 log under latest. Move the group to the start of the log.",
            )
        } else if committed > end {
            (
                self.divergence(commit.leader_epoch),
                format!("the log ends at {end}: records that the group has read are not in it"),
                "Make sure that the leader's copy is among the paths. If it is, the log was truncated \
                 or the topic created anew: move the group back to the first record written since. \
                 `kfsck compare` finds it, given the old leader's copy.",
            )
        } else {
            return None;
        };
        // Each replica applies retention by itself, so another can start earlier.
        let may_be_elsewhere = committed < start && self.lacks_a_replica();
        Some(Blocker {
            resume_offset: Some(unread.end),
            may_skip_readable: may_be_elsewhere || self.may_hold_readable(unread),
            ..Blocker::new(BlockerKind::OutOfRange, committed..=committed, message, advice)
        })
    }

    /// The earliest and the latest offset at which this log can diverge from the longer one in which a group
    /// read a record of `epoch`. The group has read nothing that this log got after that.
    fn divergence(&self, epoch: Option<i32>) -> Range<Offset> {
        let replica = &self.replicas[self.best];
        let (start, end) = (replica.first_served(), self.end.end_offset);
        let Some(epoch) = epoch.filter(|&epoch| epoch >= 0) else { return start..end };
        let (shared, Some(next)) = replica.log.epoch_history().end_of(epoch) else {
            return start..end;
        };
        let latest = next.max(start).min(end);
        if shared == Some(epoch) { latest..latest } else { start..latest }
    }

    fn may_hold_readable(&self, offsets: Range<Offset>) -> bool {
        let reaches_into = |remote: &RangeInclusive<Offset>| {
            offsets.start.max(*remote.start()) < offsets.end.min(remote.end() + 1)
        };
        self.replicas[self.best].remote.as_ref().is_some_and(reaches_into)
            || (self.replicas.iter())
                .any(|replica| skipped::may_hold_readable(self.scan, replica, offsets.clone()))
    }

    pub(super) fn is_remote(&self, offset: Offset) -> bool {
        self.replicas[self.best].remote.as_ref().is_some_and(|remote| remote.contains(&offset))
    }

    /// Whether a replica is not at hand. It may hold intact what is damaged or missing in these copies.
    fn lacks_a_replica(&self) -> bool {
        let number = self.replicas[self.best].number();
        number.is_some_and(|number| self.scan.topic.lack_a_replica.contains(&number))
    }

    #[expect(clippy::disallowed_methods, reason = "a blocker passes on the code of its pill")]
    fn of_pill(&self, pill: &Pill, committed: Offset, poll: &Poll<'_>) -> Blocker {
        let finding = &pill.finding;
        let offsets = finding.offsets().unwrap_or(committed..=committed);
        let records_before = poll.records_before(*offsets.start());
        let is_damage = pill.records.is_none();
        let has_sound_copy = is_damage && self.replicas.len() > 1 + finding.related_paths().len();
        // A warning is no reason to skip the records before it, or more than a poll of them.
        let is_cause = pill.effect == Effect::Stops
            || records_before == 0 && poll.reaches(offsets.end().saturating_add(1));
        let resume_offset = if is_cause { pill.next_good_offset } else { None };
        // A batch that was written malformed is the same in every replica. Other damage is not.
        let may_be_intact_elsewhere = finding.cause().is_some() && self.lacks_a_replica();
        // A group that has read into a run of bad records may well read on.
        let is_inside_run = !is_damage && *offsets.start() < committed;
        let may_skip_readable = resume_offset.is_some_and(|resume| {
            may_be_intact_elsewhere
                || is_inside_run
                || records_before > 0
                || self.may_hold_readable(committed..resume)
        });
        let advice = match pill.next_good_offset {
            _ if has_sound_copy => {
                "It holds the group only while this copy leads. Compare the \
                replicas, and make a sound one the leader before you skip anything."
            }
            _ if may_be_intact_elsewhere => {
                "Another replica may have these records intact. Add its log dir to the paths \
                before you skip anything."
            }
            Some(_) if pill.effect == Effect::Stops && !may_skip_readable => {
                "Make the consumer skip it, or move the group past it."
            }
            Some(_) if pill.effect == Effect::Stops && records_before > 0 => {
                "Make the consumer skip it. Or let it commit the records before it, as with \
                max.poll.records=1, and move the group past it then."
            }
            Some(_) if is_damage => {
                "Intact records lie between the group and the next offset that can be fetched. Run \
                `kfsck check` on this copy, and repair it before you skip them."
            }
            None if is_damage => {
                "No later offset can be fetched from this copy. Run `kfsck check` on it."
            }
            _ => finding.advice(),
        };
        Blocker {
            kind: if is_damage { BlockerKind::Damage } else { BlockerKind::Pill },
            code: Some(finding.code()),
            is_certain: pill.effect == Effect::Stops,
            offsets,
            records_before,
            resume_offset,
            may_skip_readable,
            message: match is_damage {
                true => format!("{} in {}", finding.message(), finding.path().display()),
                false => finding.message().to_owned(),
            },
            advice: advice.to_owned(),
        }
    }

    /// The open transaction that the poll reaches. A group past its start must be `read_uncommitted`.
    fn open_transaction(&self, committed: Offset, poll: &Poll<'_>) -> Option<Blocker> {
        if !poll.has_transactions {
            return None;
        }
        let find = || oldest_open_transaction(&self.replicas[self.best].log, self.end);
        let open = (*self.open_transaction.get_or_init(find))?;
        let (first, producer) = (open.first_offset, open.producer_id);
        if first < committed || !poll.reaches(first) {
            return None;
        }
        let offsets = first..=self.end.end_offset.saturating_sub(1).max(first);
        let message = format!(
            "producer {producer} has a transaction open since offset {first}, and read_committed \
             consumers get nothing from there on"
        );
        let advice = "Moving the group does not help. The coordinator aborts the transaction when it \
             times out. If it does not, `kfsck describe transactions` says whether an abort is safe.";
        let blocker = Blocker::new(BlockerKind::OpenTransaction, offsets, message, advice);
        Some(Blocker { records_before: poll.records_before(first), ..blocker })
    }

    /// The gap at the start or the end of the poll. A gap between two of its records stops no client.
    fn gap(&self, committed: Offset, poll: &Poll<'_>) -> Option<Blocker> {
        let last = self.end.end_offset - 1;
        let offsets: RangeInclusive<Offset> = match poll.occupied {
            None if committed <= last => committed..=last,
            Some((first, _)) if first > committed => committed..=first - 1,
            Some((_, occupied)) if !poll.is_full && occupied < last => occupied + 1..=last,
            _ => return None,
        };
        let (cause, advice) = match self.scan.topic.is_compacted {
            true => (
                "compacted away",
                "Current clients step over the gap, and the lag counts offsets that hold nothing. If \
                 the group does not move, upgrade the client or move the group past the gap.",
            ),
            false => (
                "not in the log, which is not known to be compacted",
                "Consumers step over the gap. Run `kfsck check` to see whether a segment is missing.",
            ),
        };
        let records_before = poll.records_before(*offsets.start());
        let resume_offset = if records_before == 0 { offsets.end().checked_add(1) } else { None };
        let may_be_elsewhere = !self.scan.topic.is_compacted && self.lacks_a_replica();
        let may_skip_readable = resume_offset
            .is_some_and(|resume| may_be_elsewhere || self.may_hold_readable(committed..resume));
        let message = format!("{} {cause}", words::offsets_are(&offsets));
        let blocker = Blocker::new(BlockerKind::CompactionGap, offsets, message, advice);
        Some(Blocker {
            is_certain: false,
            records_before,
            resume_offset,
            may_skip_readable,
            ..blocker
        })
    }
}

/// Whether a fetch from `committed` meets the pill within `poll`.
fn lies_in(pill: &Pill, committed: Offset, poll: &Poll<'_>) -> bool {
    let Some(offsets) = pill.finding.offsets() else {
        return pill.next_good_offset.is_none_or(|next| next > committed);
    };
    // Damage to the framing also catches the fetches that start a little after it.
    let is_damage = pill.records.is_none() && !pill.finding.problem.is_unchecked();
    let is_ahead = *offsets.end() >= committed
        || is_damage && pill.next_good_offset.is_none_or(|next| next > committed);
    is_ahead && poll.reaches(*offsets.start())
}
