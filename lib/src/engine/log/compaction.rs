//! Whether the cleaner works on a log. Where it does, a gap in the offsets is no sign of a loss.

use super::durability::Durability;

/// More gaps than this inside segments are the cleaner's work, not an accident.
const MAX_ACCIDENTAL_GAPS: u64 = 3;

/// What is known about the cleaner's work on one copy of a log.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Compaction {
    /// What the topic's settings say.
    pub(crate) is_configured: Option<bool>,
    /// Whether the cleaner's checkpoint has a row for the log. `None` without that file.
    is_checkpointed: Option<bool>,
    has_cleaned_batches: bool,
    inner_gaps: u64,
}

impl Compaction {
    /// What is known before a segment is read.
    pub(crate) fn of(durability: &Durability, is_configured: Option<bool>) -> Self {
        let is_checkpointed = match durability.checkpointed.first_dirty {
            Some(_) => Some(true),
            None => durability.knows_the_cleaner.then_some(false),
        };
        Compaction { is_configured, is_checkpointed, ..Compaction::default() }
    }

    /// Takes in what some batches show: a mark that only the cleaner leaves, or gaps between them.
    pub(crate) fn see(&mut self, has_cleaned_batches: bool, inner_gaps: u64) {
        self.has_cleaned_batches |= has_cleaned_batches;
        self.inner_gaps += inner_gaps;
    }

    /// Replaces the count of gaps, once some have turned out to be wrong offsets.
    pub(super) fn recount(&mut self, inner_gaps: u64) {
        self.inner_gaps = inner_gaps;
    }

    /// Whether the cleaner has been at work here, or on the leader that this replica copied.
    pub(crate) fn has_run(&self) -> bool {
        self.is_checkpointed == Some(true)
            || self.has_cleaned_batches
            || self.inner_gaps > MAX_ACCIDENTAL_GAPS
    }

    /// Whether the log may have gaps that are no loss.
    pub(crate) fn allows_gaps(&self) -> bool {
        self.has_run() || self.is_configured == Some(true)
    }

    /// Whether every offset between two batches is known to have held a record.
    pub(crate) fn is_dense(&self) -> bool {
        !self.has_run() && self.inner_gaps == 0
    }

    /// Whether the cleaner will come again. A topic can have had another policy in the past.
    pub(crate) fn goes_on(&self) -> bool {
        self.is_configured.unwrap_or(self.is_checkpointed == Some(true))
    }

    /// Like [`allows_gaps`](Self::allows_gaps), with `None` where nothing at hand tells.
    pub(crate) fn is_compacted(&self) -> Option<bool> {
        if self.allows_gaps() { Some(true) } else { self.is_configured.or(self.is_checkpointed) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_few_gaps_are_an_accident_and_more_are_the_cleaner() {
        let mut compaction = Compaction::of(&Durability::default(), None);
        assert!(compaction.is_dense());
        compaction.see(false, 3);
        assert!(!compaction.is_dense() && compaction.is_compacted().is_none());
        compaction.see(false, 1);
        assert_eq!(compaction.is_compacted(), Some(true));
    }

    #[test]
    fn a_topic_that_is_no_longer_compacted_keeps_its_gaps() {
        let mut compaction = Compaction::of(&Durability::default(), Some(false));
        assert_eq!(compaction.is_compacted(), Some(false));
        compaction.see(true, 0);
        assert!(compaction.allows_gaps() && !compaction.goes_on());
    }
}
