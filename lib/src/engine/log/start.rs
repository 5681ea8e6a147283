//! Where a log begins (Kafka's `LogLoader`).

use crate::base::{Offset, Offsets};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct LogStart {
    /// The first offset that consumers are given.
    pub(crate) offset: Offset,
    /// The first of them that is on this disk.
    pub(crate) local: Offset,
}

impl LogStart {
    /// `row` is the partition's entry in `log-start-offset-checkpoint`, and `first_base` the base offset of
    /// its first segment. `is_tiered` is what the topic's config says, if that is known.
    pub(crate) fn of(row: Option<Offset>, first_base: Offset, is_tiered: Option<bool>) -> Self {
        let local = row.unwrap_or(0).max(first_base);
        // Only a tiered log is checkpointed below its first segment, though retention can pass any log's row
        // later. In doubt, assume tiering: records that may exist must not be called deleted.
        let is_tiered = is_tiered.unwrap_or(row.is_some());
        LogStart { offset: if is_tiered { row.unwrap_or(0) } else { local }, local }
    }

    /// The offsets that only remote storage holds.
    pub(crate) fn remote(self) -> Option<Offsets> {
        (self.offset < self.local).then(|| self.offset..=self.local - 1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_tiered_log_begins_before_its_first_segment() {
        let remote = |row, is_tiered| LogStart::of(row, 500, is_tiered).remote();
        assert_eq!(remote(Some(20), Some(true)), Some(20..=499));
        assert_eq!(remote(None, Some(true)), Some(0..=499));
        assert_eq!(remote(Some(20), None), Some(20..=499));
        assert_eq!([remote(Some(20), Some(false)), remote(None, None)], [None, None]);
        assert_eq!(LogStart::of(Some(510), 500, Some(true)), LogStart { offset: 510, local: 510 });
    }
}
