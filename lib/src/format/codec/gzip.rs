//! gzip as Java's `GZIPInputStream` reads it: members are joined, and junk after the last is ignored.
//!
//! The member framing is walked here because flate2's own decoders cannot be reused across batches.

use flate2::{Decompress, FlushDecompress, Status};

use super::Failure;
use super::output::Output;
use crate::base::Crc;

const MAGIC_AND_METHOD: [u8; 3] = [0x1f, 0x8b, 8];
const HAS_HEADER_CRC: u8 = 0x02;
const HAS_EXTRA: u8 = 0x04;
const HAS_NAME: u8 = 0x08;
const HAS_COMMENT: u8 = 0x10;

const BAD_STREAM: Failure = Failure::Corrupt("gzip stream");

#[derive(Default)]
pub(super) struct Decoder {
    inflater: Option<Decompress>,
}

impl Decoder {
    pub(super) fn expand(&mut self, input: &[u8], output: &mut Output) -> Result<(), Failure> {
        let inflater = self.inflater.get_or_insert_with(|| Decompress::new(false));
        let mut member = skip_header(input).ok_or(Failure::Corrupt("gzip header"))?;
        loop {
            let start = output.filled().len();
            let trailer = inflate(inflater, member, output)?;
            let rest = check_trailer(trailer, &output.filled()[start..])?;
            match skip_header(rest) {
                Some(next) => member = next,
                None => return Ok(()),
            }
        }
    }
}

fn skip_header(member: &[u8]) -> Option<&[u8]> {
    let (fixed, mut rest) = member.split_first_chunk::<10>()?;
    let flags = *fixed.strip_prefix(&MAGIC_AND_METHOD)?.first()?;
    if flags & HAS_EXTRA != 0 {
        let (len, extra) = rest.split_first_chunk()?;
        rest = extra.get(usize::from(u16::from_le_bytes(*len))..)?;
    }
    for text in [HAS_NAME, HAS_COMMENT] {
        if flags & text != 0 {
            rest = &rest[rest.iter().position(|&byte| byte == 0)? + 1..];
        }
    }
    if flags & HAS_HEADER_CRC != 0 {
        let computed = Crc::Ieee.of(&member[..member.len() - rest.len()]) as u16;
        rest = rest.strip_prefix(&computed.to_le_bytes())?;
    }
    Some(rest)
}

/// Expands one deflate stream and returns what follows it.
fn inflate<'a>(
    inflater: &mut Decompress,
    input: &'a [u8],
    output: &mut Output,
) -> Result<&'a [u8], Failure> {
    inflater.reset(false);
    loop {
        let (read, written) = (inflater.total_in() as usize, inflater.total_out());
        let status = inflater
            .decompress(&input[read..], output.spare(), FlushDecompress::None)
            .map_err(|_| BAD_STREAM)?;
        output.advance((inflater.total_out() - written) as usize);
        match status {
            Status::StreamEnd => return Ok(&input[inflater.total_in() as usize..]),
            _ if output.spare().is_empty() => output.grow()?,
            _ => return Err(BAD_STREAM),
        }
    }
}

fn check_trailer<'a>(trailer: &'a [u8], expanded: &[u8]) -> Result<&'a [u8], Failure> {
    trailer
        .strip_prefix(&Crc::Ieee.of(expanded).to_le_bytes())
        .and_then(|rest| rest.strip_prefix(&(expanded.len() as u32).to_le_bytes()))
        .ok_or(Failure::Corrupt("gzip trailer"))
}
