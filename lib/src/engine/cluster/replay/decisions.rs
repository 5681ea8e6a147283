//! How a coordinator ended one producer's transactions, and which of them a partition left open.
//!
//! The coordinator's log names no offsets. A transaction is identified by its producer's epoch, by its
//! place after the producer's previous marker, and by time.

use super::cluster::Cluster;
use super::coordinators::current_copies;
use super::metadata::Metadata;
use super::source::replay_best;
use super::transactions::{Transaction, TransactionState, Transactions, read_record};
use crate::base::Timestamp;
use crate::engine::log::Previous;
use crate::format::InternalTopic;

/// How far the clocks of two hosts are taken to differ at most.
const CLOCK_SKEW_MS: i64 = 10_000;

/// A transaction that has data in a partition, and no marker after it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Unended<'a> {
    pub(crate) topic: &'a str,
    pub(crate) partition: i32,
    pub(crate) producer_epoch: i16,
    pub(crate) first_timestamp: Option<Timestamp>,
    pub(crate) previous: Previous,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Outcome {
    /// The coordinator committed or aborted it. `marker_epoch` is the producer epoch in the marker.
    Ended {
        is_commit: bool,
        marker_epoch: i16,
    },
    /// The coordinator has ended nothing that could be this transaction.
    NotEnded,
    Unknown,
}

/// The commits and aborts of one producer that are still in the coordinator's log. Compaction removes
/// only the oldest.
#[derive(Debug, Default)]
pub(crate) struct Decisions {
    list: Vec<Decision>,
    /// The first record, with its time.
    oldest: Option<(Transaction, Timestamp)>,
    /// The producer's epoch while its present transaction was open.
    ongoing_epoch: Option<i16>,
}

#[derive(Debug)]
struct Decision {
    /// The first record that tells the outcome. Only a `Prepare` record lists the partitions.
    record: Transaction,
    /// The epoch of the transaction's data.
    data_epoch: i16,
    /// The markers are written between these two times.
    prepared: Option<Timestamp>,
    completed: Option<Timestamp>,
}

impl Decisions {
    /// Rereads the producer's coordinator partition. `None` if that is incomplete or lacks the producer.
    pub(crate) fn load(
        cluster: &Cluster<'_>,
        metadata: Option<&Metadata>,
        transactions: &Transactions,
        producer_id: i64,
    ) -> Option<Self> {
        let (id, _) = transactions.of_producer(producer_id)?;
        let number = transactions.coordinators.partition_of(id)?;
        let copies =
            current_copies(cluster, metadata, InternalTopic::TransactionState).remove(&number)?;
        let (decisions, source) = replay_best(&copies, |log, reader| {
            let mut decisions = Decisions::default();
            reader.read_log(log, |batch, record| {
                if !batch.is_control()
                    && let (_, Some(state)) = read_record(record)?
                    && state.producer_id == producer_id
                {
                    decisions.add(state, record.timestamp()?);
                }
                Some(())
            });
            decisions
        })?;
        source.is_complete().then_some(decisions)
    }

    fn add(&mut self, record: Transaction, time: Timestamp) {
        use TransactionState::{
            CompleteAbort, CompleteCommit, Ongoing, PrepareAbort, PrepareCommit,
        };
        self.oldest.get_or_insert_with(|| (record.clone(), time));
        let (prepared, completed) = match (record.state, self.list.last_mut()) {
            (Ongoing, _) => {
                self.ongoing_epoch = Some(record.producer_epoch);
                return;
            }
            (CompleteCommit | CompleteAbort, Some(last)) if last.completed.is_none() => {
                last.completed = Some(time);
                return;
            }
            (CompleteCommit | CompleteAbort, None) => (None, Some(time)),
            (PrepareCommit | PrepareAbort, Some(last)) if last.completed.is_none() => return,
            (PrepareCommit | PrepareAbort, _) => (Some(time), None),
            _ => return,
        };
        let before_the_bump = record.producer_epoch.saturating_sub(record.bumps_epoch.into());
        let data_epoch = self.ongoing_epoch.take().unwrap_or(before_the_bump);
        self.list.push(Decision { record, data_epoch, prepared, completed });
    }

    /// Whether the producer is known to have committed anything.
    pub(crate) fn has_a_commit(&self) -> bool {
        self.list.iter().any(Decision::is_commit)
    }

    pub(crate) fn outcome(&self, unended: &Unended<'_>) -> Outcome {
        let here = Vec::from_iter(self.list.iter().filter(|decision| decision.concerns(unended)));
        let is_of_its_epoch = |decision: &Decision| decision.data_epoch == unended.producer_epoch;
        if let Some(own) = here.iter().find(|it| it.record.bumps_epoch && is_of_its_epoch(it)) {
            return own.outcome();
        }
        if let Some(place) = self.place_after(unended.previous, &here) {
            return match here.get(place) {
                Some(next) if is_of_its_epoch(next) => next.outcome(),
                Some(_) => Outcome::Unknown,
                None => Outcome::NotEnded,
            };
        }

        // The previous marker does not identify the decision, so all candidates must have the same outcome.
        let since = match unended.previous {
            Previous::Marker { time, .. } => Some(time),
            _ => unended.first_timestamp,
        };
        let Some(since) = since.filter(|&since| self.reaches_back_to(since, unended)) else {
            return Outcome::Unknown;
        };
        let earliest = since.saturating_sub(CLOCK_SKEW_MS);
        let mut candidates = here.into_iter().filter(|decision| {
            is_of_its_epoch(decision) && decision.completed.is_none_or(|time| time >= earliest)
        });
        let Some(last) = candidates.next_back() else { return Outcome::NotEnded };
        let is_later = last.prepared.or(last.record.start_time).is_some_and(|time| time >= since);
        let all_agree = candidates.all(|other| other.is_commit() == last.is_commit());
        if is_later && all_agree { last.outcome() } else { Outcome::Unknown }
    }

    /// The place in `here` of the decision that follows the `previous` marker, if that is certain.
    fn place_after(&self, previous: Previous, here: &[&Decision]) -> Option<usize> {
        match previous {
            Previous::Marker { time, is_commit } => {
                let wrote_it = |decision: &&Decision| {
                    let (from, to) = (decision.prepared, decision.completed);
                    decision.is_commit() == is_commit
                        && from.zip(to).is_some_and(|(from, to)| (from..=to).contains(&time))
                };
                Some(here.iter().position(wrote_it)? + 1)
            }
            Previous::Never => {
                let (oldest, _) = self.oldest.as_ref()?;
                (oldest.state == TransactionState::Empty && oldest.producer_epoch == 0).then_some(0)
            }
            Previous::Unknown => None,
        }
    }

    /// Whether the history begins before the transaction did, so that it cannot have been compacted.
    fn reaches_back_to(&self, since: Timestamp, unended: &Unended<'_>) -> bool {
        let Some((oldest, time)) = &self.oldest else { return false };
        let begins_an_epoch = oldest.state == TransactionState::Empty;
        oldest.producer_epoch < unended.producer_epoch
            || (begins_an_epoch && oldest.producer_epoch == unended.producer_epoch)
            || oldest.start_time.unwrap_or(*time) <= since
    }
}

impl Decision {
    fn is_commit(&self) -> bool {
        use TransactionState::{CompleteCommit, PrepareCommit};
        matches!(self.record.state, PrepareCommit | CompleteCommit)
    }

    fn concerns(&self, unended: &Unended<'_>) -> bool {
        self.prepared.is_none() || self.record.includes(unended.topic, unended.partition)
    }

    fn outcome(&self) -> Outcome {
        Outcome::Ended { is_commit: self.is_commit(), marker_epoch: self.record.producer_epoch }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use TransactionState::*;

    /// A producer that starts at time 0, and then ends a transaction in `t-0` every second.
    fn decisions(commits: &[bool], compacted: usize, bumps_epoch: bool) -> Decisions {
        let mut records = vec![(Empty, 0, 0, None)];
        for (number, &is_commit) in (0..).zip(commits) {
            let (start, epoch) = (i64::from(number) * 1000 + 1000, number * i16::from(bumps_epoch));
            let (prepare, complete) = if is_commit {
                (PrepareCommit, CompleteCommit)
            } else {
                (PrepareAbort, CompleteAbort)
            };
            let next_epoch = epoch + i16::from(bumps_epoch);
            records.push((Ongoing, epoch, start, Some(start)));
            records.push((prepare, next_epoch, start + 500, Some(start)));
            records.push((complete, next_epoch, start + 600, Some(start)));
        }
        let mut decisions = Decisions::default();
        for (state, producer_epoch, time, start_time) in records.into_iter().skip(compacted) {
            let record = Transaction {
                producer_id: 1,
                producer_epoch,
                previous_producer_id: None,
                next_producer_id: None,
                state,
                bumps_epoch,
                partitions: [("t".to_owned(), vec![0])].into(),
                start_time,
                update_time: time,
            };
            decisions.add(record, time);
        }
        decisions
    }

    fn ask(decisions: &Decisions, producer_epoch: i16, previous: Previous) -> Option<bool> {
        let first_timestamp = Some(2100);
        let unended =
            Unended { topic: "t", partition: 0, producer_epoch, first_timestamp, previous };
        match decisions.outcome(&unended) {
            Outcome::Ended { is_commit, .. } => Some(is_commit),
            _ => None,
        }
    }

    const AFTER_THE_FIRST: Previous = Previous::Marker { time: 1550, is_commit: true };

    #[test]
    fn the_previous_marker_or_the_epoch_tells_transactions_apart() {
        let mixed = decisions(&[true, false, true], 0, false);
        assert_eq!(ask(&mixed, 0, AFTER_THE_FIRST), Some(false));
        assert_eq!(ask(&mixed, 0, Previous::Never), Some(true));
        assert_eq!(ask(&mixed, 0, Previous::Unknown), None);
        assert_eq!(
            ask(&decisions(&[true, false, true], 6, true), 1, Previous::Unknown),
            Some(false)
        );
    }

    #[test]
    fn without_them_all_candidates_must_agree() {
        assert_eq!(
            ask(&decisions(&[true, true, true], 0, false), 0, Previous::Unknown),
            Some(true)
        );
    }

    #[test]
    fn a_history_that_is_compacted_or_behind_gives_no_answer() {
        assert_eq!(ask(&decisions(&[true, false, true], 9, false), 0, AFTER_THE_FIRST), None);
        for compacted in [0, 3] {
            assert_eq!(ask(&decisions(&[true], compacted, false), 0, AFTER_THE_FIRST), None);
        }
    }
}
