//! Positioned reads of an object, served from few and long ranged requests.

use std::io;
use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use bytes::{Buf, Bytes};

use super::client::{Body, Client, Object};
use super::failure::Failure;
use super::url::Url;
use crate::base::Position;
use crate::io::store::{ReadAt, lock};

/// What a request asks for beyond what is expected, since a batch runs on past any boundary.
const SLACK_BYTES: u64 = 64 << 10;
const LONGEST_REQUEST: u64 = 16 << 20;
/// One file can have a reader on each thread, as an archive does.
const MAX_OPEN_REPLIES: usize = 16;

pub(super) struct ObjectReader {
    client: Arc<Client>,
    url: Url,
    object: Arc<Object>,
    longest_request: u64,
    expected_end: AtomicU64,
    /// The one that was used last is last.
    replies: Mutex<Vec<Reply>>,
}

struct Reply {
    body: Body,
    /// The bytes of the object that are yet to be taken from it. They begin with `piece`.
    rest: Range<Position>,
    piece: Bytes,
    requested: u64,
}

impl ObjectReader {
    pub(super) fn new(
        client: Arc<Client>,
        url: Url,
        object: Arc<Object>,
        longest: Option<u64>,
    ) -> Self {
        let (expected_end, replies) = Default::default();
        let longest_request = longest.unwrap_or(LONGEST_REQUEST);
        ObjectReader { client, url, object, longest_request, expected_end, replies }
    }

    fn read(&self, buffer: &mut [u8], position: Position) -> Result<usize, Failure> {
        let mut requested = 0;
        if let Some(mut reply) = self.take_reply_near(position) {
            // A reply that has waited for its reader may have timed out, and is asked for again.
            if position < reply.rest.end
                && let Ok(read) = reply.read(&self.client, buffer, position)
            {
                self.keep(reply);
                return Ok(read);
            }
            requested = reply.requested;
            self.client.drain(reply.body);
        }
        let mut reply = self.request(position, buffer.len() as u64, requested)?;
        let read = reply.read(&self.client, buffer, position)?;
        self.keep(reply);
        Ok(read)
    }

    /// Where nothing is announced, each request that goes on from another is twice as long.
    fn request(&self, position: Position, wanted: u64, before: u64) -> Result<Reply, Failure> {
        let len = match self.expected_end.load(Relaxed) {
            0 => wanted.max(2 * before).max(SLACK_BYTES),
            end => end.saturating_sub(position).max(wanted) + SLACK_BYTES,
        };
        let requested = len.min(self.longest_request);
        let rest = position..(position + requested).min(self.object.size);
        let body = self.client.get(&self.url, &self.object, rest.clone())?;
        Ok(Reply { body, rest, piece: Bytes::new(), requested })
    }

    fn take_reply_near(&self, position: Position) -> Option<Reply> {
        let mut replies = lock(&self.replies);
        let is_near = |it: &Reply| {
            (it.rest.start..=it.rest.end.min(it.rest.start + 4 * SLACK_BYTES)).contains(&position)
        };
        let at = replies.iter().rposition(is_near)?;
        Some(replies.remove(at))
    }

    fn keep(&self, reply: Reply) {
        let mut replies = lock(&self.replies);
        replies.push(reply);
        if replies.len() > MAX_OPEN_REPLIES {
            replies.remove(0).close(&self.client);
        }
    }
}

impl Reply {
    fn read(
        &mut self,
        client: &Client,
        buffer: &mut [u8],
        position: Position,
    ) -> Result<usize, Failure> {
        while self.rest.start + self.piece.len() as u64 <= position {
            self.rest.start += self.piece.len() as u64;
            self.piece = client.next_piece(&mut self.body)?;
        }
        self.piece.advance((position - self.rest.start) as usize);
        let len = buffer.len().min(self.piece.len());
        self.piece.copy_to_slice(&mut buffer[..len]);
        self.rest.start = position + len as u64;
        Ok(len)
    }

    /// A new connection costs more than the rest of a short reply.
    fn close(self, client: &Client) {
        if self.rest.end.saturating_sub(self.rest.start) <= 4 * SLACK_BYTES {
            client.drain(self.body);
        }
    }
}

impl ReadAt for ObjectReader {
    fn read_at(&self, buffer: &mut [u8], position: Position) -> io::Result<usize> {
        if let Some(failure) = self.object.failure.get() {
            return Err(failure.clone().into());
        }
        if position >= self.object.size || buffer.is_empty() {
            return Ok(0);
        }
        self.read(buffer, position)
            .map_err(|failure| self.object.failure.get_or_init(|| failure).clone().into())
    }

    fn expect_reads_until(&self, end: Position) {
        self.expected_end.store(end, Relaxed);
    }
}

impl Drop for ObjectReader {
    fn drop(&mut self) {
        lock(&self.replies).drain(..).for_each(|reply| reply.close(&self.client));
    }
}
