//! How each transaction of a copy ends, as a consumer of that copy would see it.

use std::collections::HashMap;

use crate::base::Offset;
use crate::engine::digest::{Cursor, Span};
use crate::format::{Batch, ControlRecord, ControlType, Decompressor};

#[derive(Clone, Copy, Debug)]
pub(super) struct Transaction {
    pub(super) first: Offset,
    /// `None` while it is open.
    pub(super) marker: Option<Offset>,
    pub(super) is_aborted: bool,
    /// The last batch that came after offsets which the copy lacks, any of which may be a marker.
    pub(super) resumed_at: Option<Offset>,
    /// How many gaps the log had shown by its last batch, and by its first.
    gaps_seen: u64,
    gaps_before: u64,
}

/// By producer, in order. A plain committed transaction, with no gap inside, is not kept.
#[derive(Default)]
pub(super) struct Transactions(HashMap<i64, Vec<Transaction>>);

impl Transactions {
    /// `see` is shown every batch, so that the caller needs no pass of its own.
    pub(super) fn read(
        mut cursor: Cursor<'_>,
        decompressor: &mut Decompressor,
        mut see: impl FnMut(&Batch<'_>, Span),
    ) -> Self {
        let mut kept = Transactions::default();
        let mut open = HashMap::<i64, Transaction>::new();
        let (mut next, mut gaps) = (0, 0);
        let mut add = |batch: &Batch<'_>, first: Offset| {
            gaps += u64::from(first > next);
            next = batch.last_offset().saturating_add(1);
            let producer = batch.producer_id().filter(|_| batch.is_transactional())?;
            if let Some(is_aborted) = marker(batch, decompressor) {
                let ended =
                    Transaction { marker: Some(first), is_aborted, ..open.remove(&producer)? };
                if is_aborted || gaps > ended.gaps_before {
                    kept.0.entry(producer).or_default().push(ended);
                }
            } else if !batch.is_control() && batch.record_count() > Some(0) {
                let (marker, resumed_at) = (None, None);
                let (gaps_seen, gaps_before) = (gaps, gaps);
                let begun = Transaction {
                    first,
                    marker,
                    is_aborted: false,
                    resumed_at,
                    gaps_seen,
                    gaps_before,
                };
                let transaction = open.entry(producer).or_insert(begun);
                if gaps > transaction.gaps_seen {
                    (transaction.resumed_at, transaction.gaps_seen) = (Some(first), gaps);
                }
            }
            Some(())
        };
        while cursor.next_with(|batch, span| (see(batch, span), add(batch, span.first))).is_some() {
        }
        for (producer, transaction) in open {
            kept.0.entry(producer).or_default().push(transaction);
        }
        kept
    }

    /// The kept transaction of `producer` that is under way at `offset`.
    pub(super) fn at(&self, producer: i64, offset: Offset) -> Option<&Transaction> {
        let own = self.0.get(&producer)?;
        let at = own.partition_point(|own| own.marker.is_some_and(|marker| marker <= offset));
        own.get(at).filter(|transaction| transaction.first <= offset)
    }

    /// The open transactions, with their producers.
    pub(super) fn open(&self) -> impl Iterator<Item = (i64, &Transaction)> {
        let last = self.0.iter().filter_map(|(&producer, own)| Some((producer, own.last()?)));
        last.filter(|(_, transaction)| transaction.marker.is_none())
    }
}

/// Whether the batch aborts a transaction, if it ends one.
pub(super) fn marker(batch: &Batch<'_>, decompressor: &mut Decompressor) -> Option<bool> {
    let record = batch.is_control().then(|| batch.records(decompressor).ok()?.next()?.ok())??;
    match ControlRecord::parse(&record).ok()?.control_type() {
        ControlType::ABORT => Some(true),
        ControlType::COMMIT => Some(false),
        _ => None,
    }
}
