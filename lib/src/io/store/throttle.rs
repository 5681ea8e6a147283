//! Holds the reads of all threads together to a number of bytes a second.

use std::io;
use std::num::NonZeroU64;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::{ReadAt, lock};
use crate::base::Position;

/// How far the reads may catch up after a pause. It also absorbs sleeps that run long.
const BURST: Duration = Duration::from_millis(50);

#[derive(Debug)]
pub(super) struct Throttle {
    bytes_per_second: NonZeroU64,
    /// When the bytes read so far will have been paid for.
    paid_until: Mutex<Instant>,
}

impl Throttle {
    pub(super) fn new(bytes_per_second: NonZeroU64) -> Self {
        Throttle { bytes_per_second, paid_until: Mutex::new(Instant::now()) }
    }

    /// Books `bytes` that were read at `now`, and says how long to wait for them.
    fn book(&self, bytes: usize, now: Instant) -> Duration {
        let cost = Duration::from_secs_f64(bytes as f64 / self.bytes_per_second.get() as f64);
        let mut paid_until = lock(&self.paid_until);
        *paid_until = (*paid_until).max(now.checked_sub(BURST).unwrap_or(now)) + cost;
        paid_until.saturating_duration_since(now)
    }

    /// A quarter of a second's worth, so that one read is neither a burst nor a long sleep.
    pub(super) fn largest_read(&self) -> usize {
        (self.bytes_per_second.get() / 4).clamp(4096, 256 << 10) as usize
    }
}

pub(super) struct Throttled {
    pub(super) source: Box<dyn ReadAt>,
    pub(super) throttle: Arc<Throttle>,
}

impl ReadAt for Throttled {
    fn read_at(&self, buffer: &mut [u8], position: Position) -> io::Result<usize> {
        let len = buffer.len().min(self.throttle.largest_read());
        let read = self.source.read_at(&mut buffer[..len], position)?;
        std::thread::sleep(self.throttle.book(read, Instant::now()));
        Ok(read)
    }

    fn expect_reads_until(&self, end: Position) {
        self.source.expect_reads_until(end);
    }

    fn skip_hole(&self, position: Position) -> Position {
        self.source.skip_hole(position)
    }

    fn is_locked(&self) -> bool {
        self.source.is_locked()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn readers_share_the_rate_and_a_pause_saves_up_little() {
        let throttle = Throttle::new(NonZeroU64::new(1000).unwrap());
        let start = *throttle.paid_until.lock().unwrap();
        let wait = |bytes, second| throttle.book(bytes, start + Duration::from_secs(second));
        let waits = [wait(500, 0), wait(2000, 0), wait(500, 1), wait(1000, 3600)];
        assert_eq!(waits.map(|wait| wait.as_millis()), [500, 2500, 2000, 950]);
    }
}
