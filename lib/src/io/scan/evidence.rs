//! What other files can say of batches that stand between two damaged ranges.

use crate::base::Position;
use crate::format::Batch;

/// The files that a broker wrote along with a segment. A scan asks them only about damage.
pub(crate) trait RunJudge: Send + Sync {
    /// Judges whether `run`, neighbouring batches whose checksums hold, belongs where it lies.
    fn weigh(&mut self, run: &[Batch<'_>]) -> RunEvidence;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RunEvidence {
    /// The offset index has one of the batches at this very position.
    InPlace,
    /// The offset index fits the file further on and has other batches here, or it has these offsets
    /// here and the time index contradicts their times.
    OutOfPlace,
    /// The number of files that know these batches, less those that contradict them.
    Balance(i32),
}

/// The batches that follow one another in `bytes`, which lie at `position` in their file.
pub(crate) fn batches_in(mut bytes: &[u8], mut position: Position) -> Vec<Batch<'_>> {
    let mut run = Vec::new();
    while let Ok(batch) = Batch::parse(bytes, position) {
        bytes = &bytes[batch.as_bytes().len()..];
        position += batch.as_bytes().len() as u64;
        run.push(batch);
    }
    run
}
