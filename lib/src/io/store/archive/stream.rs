//! The bytes of a tar archive from front to back, with any compression taken off.

use std::io::{self, BufRead, BufReader, ErrorKind, Read};
use std::sync::Arc;

use flate2::bufread::GzDecoder;
use liblzma::bufread::XzDecoder;

use super::corrupt;
use crate::base::{Limits, Position};
use crate::io::store::{ReadAt, repeated};

/// The powers of two that the zstd library takes.
const ZSTD_WINDOW_LOGS: (u32, u32) = (10, if usize::BITS < 64 { 30 } else { 31 });
const BUFFER_BYTES: usize = 128 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Codec {
    Gzip,
    Zstd,
    Xz,
}

impl Codec {
    pub(super) fn of(start: &[u8]) -> Option<Codec> {
        match start {
            [0x1f, 0x8b, ..] => Some(Codec::Gzip),
            // pzstd starts with a skippable frame.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Some(Codec::Zstd),
            [0xfd, b'7', b'z', b'X', b'Z', ..] => Some(Codec::Xz),
            _ => None,
        }
    }
}

/// An archive's file as it is stored.
#[derive(Clone)]
pub(super) struct Stored {
    pub(super) source: Arc<dyn ReadAt>,
    pub(super) len: u64,
    pub(super) codec: Option<Codec>,
    pub(super) limits: Limits,
}

/// Its errors are `UnexpectedEof` for a cut and `InvalidData` for corruption. Any other is not the
/// archive's fault. After an error it stays failed.
pub(super) struct Stream {
    input: StreamInput,
    position: Position,
    failure: Option<Arc<io::Error>>,
}

enum StreamInput {
    Plain(StreamCursor),
    Compressed(Box<Frame>),
}

impl Stream {
    pub(super) fn new(stored: &Stored) -> Self {
        let cursor = StreamCursor { stored: stored.clone(), position: 0 };
        let input = match stored.codec {
            None => StreamInput::Plain(cursor),
            Some(codec) => {
                let input = BufReader::with_capacity(BUFFER_BYTES, cursor);
                StreamInput::Compressed(Box::new(Frame::Between(codec, input)))
            }
        };
        Stream { input, position: 0, failure: None }
    }

    pub(super) fn position(&self) -> Position {
        self.position
    }

    pub(super) fn has_failed(&self) -> bool {
        self.failure.is_some()
    }

    /// Moves forward to `position`, or as far as the archive goes.
    pub(super) fn skip_to(&mut self, position: Position) -> io::Result<()> {
        if let StreamInput::Plain(cursor) = &mut self.input {
            cursor.position = position.min(cursor.stored.len);
            self.position = cursor.position;
        } else {
            let distance = position.saturating_sub(self.position);
            io::copy(&mut self.take(distance), &mut io::sink())?;
        }
        if self.position < position { Err(ErrorKind::UnexpectedEof.into()) } else { Ok(()) }
    }
}

impl Read for Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let failure = match &self.failure {
            Some(failure) => failure,
            None => {
                let outcome = match &mut self.input {
                    StreamInput::Plain(cursor) => cursor.read(buffer),
                    StreamInput::Compressed(frames) => frames.read(buffer).map_err(classify),
                };
                match outcome {
                    Ok(read) => {
                        self.position += read as u64;
                        return Ok(read);
                    }
                    Err(error) => self.failure.insert(Arc::new(error)),
                }
            }
        };
        Err(repeated(failure))
    }
}

/// The decoders disagree on the kinds of their errors.
fn classify(error: io::Error) -> io::Error {
    if error.raw_os_error().is_some() || error.kind() == ErrorKind::UnexpectedEof {
        error
    } else if needs_a_larger_window(&error) {
        io::Error::new(
            ErrorKind::OutOfMemory,
            "its compression needs a larger window than `Limits::max_window_bytes` allows",
        )
    } else {
        corrupt(error.to_string())
    }
}

fn needs_a_larger_window(error: &io::Error) -> bool {
    use zstd::zstd_safe::zstd_sys::ZSTD_ErrorCode::ZSTD_error_frameParameter_windowTooLarge;
    // The zstd crate keeps only the name of an error's code.
    let too_large = (ZSTD_error_frameParameter_windowTooLarge as usize).wrapping_neg();
    error.get_ref().is_some_and(|cause| {
        matches!(cause.downcast_ref(), Some(liblzma::stream::Error::MemLimit))
            || cause.to_string() == zstd::zstd_safe::get_error_name(too_large)
    })
}

struct StreamCursor {
    stored: Stored,
    position: Position,
}

impl Read for StreamCursor {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = (self.stored.len - self.position).min(buffer.len() as u64) as usize;
        let read = self.stored.source.read_fully(&mut buffer[..len], self.position)?;
        self.position += read as u64;
        Ok(read)
    }
}

/// The place among any number of compressed frames, as parallel compressors write them.
enum Frame {
    Between(Codec, BufReader<StreamCursor>),
    Gzip(GzDecoder<BufReader<StreamCursor>>),
    Zstd(zstd::Decoder<'static, BufReader<StreamCursor>>),
    Xz(XzDecoder<BufReader<StreamCursor>>),
    Ended,
}

impl Read for Frame {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let read = match self {
                Frame::Gzip(decoder) => decoder.read(buffer)?,
                Frame::Zstd(decoder) => decoder.read(buffer)?,
                Frame::Xz(decoder) => decoder.read(buffer)?,
                Frame::Between(..) => 0,
                Frame::Ended => return Ok(0),
            };
            if read > 0 || buffer.is_empty() {
                return Ok(read);
            }
            *self = match std::mem::replace(self, Frame::Ended) {
                Frame::Gzip(decoder) => Frame::Between(Codec::Gzip, decoder.into_inner()),
                Frame::Zstd(decoder) => Frame::Between(Codec::Zstd, decoder.finish()),
                Frame::Between(codec, input) => next_frame(codec, input)?,
                Frame::Xz(_) | Frame::Ended => Frame::Ended,
            };
        }
    }
}

fn next_frame(codec: Codec, mut input: BufReader<StreamCursor>) -> io::Result<Frame> {
    // bsdtar pads what it writes to a pipe with zeros, after the compression.
    loop {
        let bytes = input.fill_buf()?;
        if bytes.is_empty() {
            return Ok(Frame::Ended);
        }
        match bytes.iter().take_while(|&&byte| byte == 0).count() {
            0 => break,
            zeros => input.consume(zeros),
        }
    }
    let window_bytes = input.get_ref().stored.limits.window_bytes;
    Ok(match codec {
        Codec::Gzip => Frame::Gzip(GzDecoder::new(input)),
        Codec::Zstd => {
            let mut decoder = zstd::Decoder::with_buffer(input)?.single_frame();
            decoder.window_log_max(
                window_bytes.max(1).ilog2().clamp(ZSTD_WINDOW_LOGS.0, ZSTD_WINDOW_LOGS.1),
            )?;
            Frame::Zstd(decoder)
        }
        Codec::Xz => {
            let memory = (window_bytes as u64).saturating_add(1 << 20);
            let flags = liblzma::stream::CONCATENATED;
            let decoder = liblzma::stream::Stream::new_stream_decoder(memory, flags)?;
            Frame::Xz(XzDecoder::new_stream(input, decoder))
        }
    })
}
