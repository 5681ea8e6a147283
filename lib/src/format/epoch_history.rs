//! Which leader wrote which offsets (Kafka's `LeaderEpochFileCache`).

use super::checkpoint_text;
use super::text::checkpoint::{EpochCheckpoint, EpochEntry};
use crate::base::{Offset, Offsets, overlap};

/// The rows of a `leader-epoch-checkpoint` that is in order.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct EpochHistory(Vec<EpochEntry>);

impl EpochHistory {
    /// Rows that do not rise tell nothing, and give an empty history.
    pub(crate) fn new(rows: &[EpochEntry]) -> Self {
        EpochHistory(if Self::first_disorder(rows).is_none() { rows.to_vec() } else { Vec::new() })
    }

    /// The first row that does not rise above the one before. Releases before 2.1 kept the rows of
    /// epochs that wrote nothing, so starts can repeat.
    pub(crate) fn first_disorder(rows: &[EpochEntry]) -> Option<EpochEntry> {
        let falls =
            |a: &EpochEntry, b: &EpochEntry| a.epoch >= b.epoch || a.start_offset > b.start_offset;
        rows.windows(2).find(|pair| falls(&pair[0], &pair[1])).map(|pair| pair[1])
    }

    /// So does a file that is malformed.
    pub(crate) fn parse(file: &[u8]) -> Self {
        EpochCheckpoint::parse(file).map_or_else(|_| Self::default(), |it| Self::new(it.entries()))
    }

    /// The rows for the offsets below `end`.
    pub(crate) fn below(&self, end: Offset) -> Self {
        EpochHistory(self.0[..self.0.partition_point(|row| row.start_offset < end)].to_vec())
    }

    /// The rows as a broker leaves them when it moves the log start to `start`.
    pub(crate) fn since(&self, start: Offset) -> Self {
        let at_start = self.epoch_at(start).map(|epoch| EpochEntry { epoch, start_offset: start });
        let later = self.0.iter().copied().filter(|row| row.start_offset > start);
        EpochHistory(at_start.into_iter().chain(later).collect())
    }

    pub(crate) fn rows(&self) -> &[EpochEntry] {
        &self.0
    }

    pub(crate) fn start(&self) -> Option<Offset> {
        self.0.first().map(|row| row.start_offset)
    }

    pub(crate) fn latest(&self) -> Option<i32> {
        self.0.last().map(|row| row.epoch)
    }

    /// Retention moves the first row up to the log start, so earlier offsets have no epoch.
    pub(crate) fn epoch_at(&self, offset: Offset) -> Option<i32> {
        let after = self.0.partition_point(|row| row.start_offset <= offset);
        Some(self.0[after.checked_sub(1)?].epoch)
    }

    /// A leader's answer to where `epoch` ends: the largest epoch that it has up to that one, and
    /// where the next begins.
    pub(crate) fn end_of(&self, epoch: i32) -> (Option<i32>, Option<Offset>) {
        let (own, later) = self.0.split_at(self.0.partition_point(|row| row.epoch <= epoch));
        (own.last().map(|row| row.epoch), later.first().map(|row| row.start_offset))
    }

    pub(crate) fn offsets_of(&self, epoch: i32) -> Option<Offsets> {
        let at = self.0.binary_search_by_key(&epoch, |row| row.epoch).ok()?;
        let last = self.0.get(at + 1).map_or(Offset::MAX, |next| next.start_offset - 1);
        Some(self.0[at].start_offset..=last)
    }

    /// Each of its epochs, with the part of `offsets` that lies in it.
    pub(crate) fn parts(&self, offsets: Offsets) -> impl Iterator<Item = (i32, Offsets)> {
        self.rows().iter().filter_map(move |row| {
            Some((row.epoch, overlap(&offsets, &self.offsets_of(row.epoch)?)?))
        })
    }

    /// The first of `offsets` that `other` gives another epoch, or none.
    pub(crate) fn first_difference(
        &self,
        other: &EpochHistory,
        offsets: Offsets,
    ) -> Option<Offset> {
        self.parts(offsets).find_map(|(epoch, own)| match other.offsets_of(epoch) {
            Some(theirs) if theirs.contains(own.start()) => {
                (theirs.end() < own.end()).then(|| theirs.end() + 1)
            }
            _ => Some(*own.start()),
        })
    }

    /// Its own rows below `offset`, and those of `later` from there on. `None` if epochs would fall.
    pub(crate) fn followed_by(&self, later: &EpochHistory, offset: Offset) -> Option<Self> {
        let mut rows = Vec::from_iter(self.0.iter().copied().filter(|r| r.start_offset < offset));
        for row in later.since(offset).0 {
            match rows.last() {
                Some(last) if last.epoch > row.epoch => return None,
                Some(last) if last.epoch == row.epoch => {}
                _ => rows.push(row),
            }
        }
        Some(EpochHistory(rows))
    }

    /// The file's content.
    pub(crate) fn text(&self) -> String {
        checkpoint_text(self.0.iter().map(|row| format!("{} {}", row.epoch, row.start_offset)))
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

    pub(crate) fn history(rows: &[(i32, Offset)]) -> EpochHistory {
        let rows = rows.iter().map(|&(epoch, start_offset)| EpochEntry { epoch, start_offset });
        EpochHistory::new(&Vec::from_iter(rows))
    }

    #[test]
    fn two_histories_join_where_their_epochs_rise() {
        let earlier = history(&[(0, 0), (2, 40), (9, 70)]);
        let join = |later| earlier.followed_by(&history(later), 50);
        assert_eq!(join(&[(2, 50), (3, 60)]), Some(history(&[(0, 0), (2, 40), (3, 60)])));
        assert_eq!(join(&[(3, 45)]), Some(history(&[(0, 0), (2, 40), (3, 50)])));
        assert_eq!(join(&[(1, 50)]), None);
    }
}
