//! Two copies that are held against each other.

use std::cell::RefCell;

use super::key_filter::KeyFilter;
use super::replica_set::ReplicaSet;
use crate::base::Offsets;
use crate::engine::digest::{DigestedLog, Fingerprint, SpanCursor};

pub(super) struct Pair<'a> {
    pub(super) set: &'a ReplicaSet<'a>,
    /// Indexes into the set's members.
    pub(super) at: [usize; 2],
    /// The keys of the records that only one side holds.
    pub(super) one_sided_keys: RefCell<KeyFilter>,
}

impl<'a> Pair<'a> {
    pub(super) fn new(set: &'a ReplicaSet<'a>, at: [usize; 2]) -> Self {
        Pair { set, at, one_sided_keys: RefCell::default() }
    }

    pub(super) fn print(&self, side: usize) -> &'a Fingerprint {
        self.set.print(self.at[side])
    }

    pub(super) fn log(&self, side: usize) -> Option<&'a DigestedLog> {
        self.set.members[self.at[side]].log.as_ref()
    }

    /// The two copies, `side` first.
    pub(super) fn from(&self, side: usize) -> [usize; 2] {
        [self.at[side], self.at[1 - side]]
    }

    pub(super) fn cursor(&self, side: usize, offsets: &Offsets) -> Option<SpanCursor<'a>> {
        self.set.cursor(self.at[side], offsets)
    }
}
