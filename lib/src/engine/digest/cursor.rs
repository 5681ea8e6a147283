//! Reads again the batches that a fingerprint's spans were made of.

use super::log::Log;
use super::{Fingerprint, Location, Span, digest};
use crate::base::{Offset, Offsets};
use crate::format::Batch;
use crate::io::{Buffer, Entry, KafkaFile, Place, Scanner};

pub(crate) struct Cursor<'a> {
    log: &'a Log,
    print: &'a Fingerprint,
    offsets: Offsets,
    at: Location,
    scanner: Option<Scanner<'static>>,
    /// The lowest offset that the next batch can hold.
    floor: Offset,
}

impl<'a> Cursor<'a> {
    /// A cursor over the batches that hold any of `offsets`.
    pub(crate) fn new(log: &'a Log, print: &'a Fingerprint, offsets: Offsets) -> Self {
        let span =
            print.spans.get(print.spans.partition_point(|span| span.last < *offsets.start()));
        let past_the_end = Location { segment: log.segments.len(), position: 0 };
        let (at, floor) = span.map_or((past_the_end, 0), |span| (span.at, span.first));
        Cursor { log, print, offsets, at, scanner: None, floor }
    }

    /// Passes the next batch to `take`, with a span of its own.
    ///
    /// Damage is passed over, since the fingerprint has it. Damage that it does not have marks the
    /// log as [changed](Log::has_changed).
    pub(crate) fn next_with<T>(&mut self, take: impl FnOnce(&Batch<'_>, Span) -> T) -> Option<T> {
        while self.floor <= *self.offsets.end() {
            let file = self.log.segments.get(self.at.segment)?;
            if self.scanner.is_none() {
                self.scanner = file.scanner(Buffer::default()).ok();
                match &mut self.scanner {
                    Some(scanner) => scanner.seek(Place::at(self.at.position)),
                    None => self.expect_a_flaw_in(file),
                }
            }
            let batch = match self.scanner.as_mut().and_then(Scanner::next_entry) {
                Some(Entry::Batch(batch)) => batch,
                Some(Entry::Padding(_)) => continue,
                Some(_) => {
                    self.expect_a_flaw_in(file);
                    continue;
                }
                None => {
                    self.scanner = None;
                    self.at = Location { segment: self.at.segment + 1, position: 0 };
                    continue;
                }
            };
            let at = Location { segment: self.at.segment, position: batch.position() };
            if self.print.misplaced.contains(&at) {
                continue;
            }
            let (first, last) = (batch.base_offset().unwrap_or(self.floor), batch.last_offset());
            self.floor = last.saturating_add(1);
            if first > *self.offsets.end() {
                break;
            }
            if last >= *self.offsets.start() {
                return Some(take(
                    &batch,
                    Span { first, last, batches: 1, digest: digest(&batch), at },
                ));
            }
        }
        self.at.segment = self.log.segments.len();
        None
    }

    fn expect_a_flaw_in(&self, file: &KafkaFile) {
        if self.print.flaws.iter().all(|flaw| flaw.finding.path() != file.path()) {
            self.log.has_changed.set(true);
        }
    }
}
