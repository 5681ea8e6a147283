//! Takes fingerprints during a survey, so that sound logs are read once for both.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::Fingerprint;
use super::builder::FingerprintBuilder;
use super::hashed::HashedChunk;
use super::log::DigestedLog;
use crate::engine::log::{LogFiles, PartitionFacts, Rider, RootFacts, SegmentRole};
use crate::io::{Entry, SoundBatches};

pub(crate) struct DigestRider<'r, 'a> {
    roots: HashMap<&'r Path, &'r RootFacts<'a>>,
    prepare: &'r dyn Fn(LogFiles) -> DigestedLog,
    builder: Option<FingerprintBuilder>,
    pub(crate) taken: Taken,
}

/// The fingerprints of the logs that have no fault, by their directories.
#[derive(Default)]
pub(crate) struct Taken(HashMap<PathBuf, Fingerprint>);

impl Taken {
    /// Spares `log` its reading, if its fingerprint is here.
    pub(crate) fn give_to(&mut self, log: &mut DigestedLog) {
        log.taken = self.0.remove(log.files.path()).map(Box::new);
    }
}

impl<'r, 'a> DigestRider<'r, 'a> {
    /// It passes over the log dirs that are not among `roots`.
    pub(crate) fn new(
        roots: impl Iterator<Item = &'r RootFacts<'a>>,
        prepare: &'r dyn Fn(LogFiles) -> DigestedLog,
    ) -> Self {
        // A running broker's files will have changed by the time that the spans are used.
        let roots = roots.filter(|root| !root.is_running).map(|root| (root.dir.path(), root));
        DigestRider { roots: roots.collect(), prepare, builder: None, taken: Taken::default() }
    }
}

impl Rider for DigestRider<'_, '_> {
    type Gathered = HashedChunk;

    fn gather(chunk: &mut HashedChunk, entry: &Entry<'_>) {
        if let Entry::Batch(batch) = entry {
            chunk.push(batch);
        }
    }

    fn gather_sound(chunk: &mut HashedChunk, batches: SoundBatches<'_>) {
        chunk.push_sound(batches);
    }

    fn begin_partition(&mut self, facts: &PartitionFacts<'_>) {
        let partition = facts.partition;
        let root = if partition.scope.is_everything() {
            self.roots.get(&*partition.log_dir)
        } else {
            None
        };
        let files = root.map(|root| LogFiles::of(root, partition, facts.listing.clone()));
        self.builder = files.map(|files| FingerprintBuilder::new((self.prepare)(files)));
    }

    fn begin_segment(&mut self, role: SegmentRole) {
        match (role, &mut self.builder) {
            (SegmentRole::Live, Some(builder)) => builder.enter_next_segment(),
            _ => self.builder = None,
        }
    }

    fn take(&mut self, chunk: HashedChunk) {
        if let Some(builder) = &mut self.builder {
            builder.add_chunk(&chunk);
        }
    }

    fn end_partition(&mut self, is_sound: bool) {
        if let Some(builder) = self.builder.take()
            && is_sound
        {
            let (log, print) = builder.finish();
            self.taken.0.insert(log.files.path().to_owned(), print);
        }
    }
}
