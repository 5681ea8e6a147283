//! Reads what stands before a member's data: its header, long names and sparse maps.
//!
//! The `tar` crate decodes the fields. Its iterator is not used, because it loads a long name of any
//! size, stops at the first damage, and does not say where a sparse member's bytes lie.

use std::io::{self, Read};

use tar::{EntryType, GnuExtSparseHeader, GnuSparseHeader, Header};

use super::corrupt;
use super::member::MemberShape;
use super::pax::{self, Extensions};
use super::stream::Stream;
use crate::base::Position;

pub(super) const BLOCK: u64 = 512;
pub(super) type TarBlock = [u8; BLOCK as usize];

/// For all the extended headers and the sparse map of one member.
const MAX_PREAMBLE_BYTES: u64 = 16 << 20;
/// `PATH_MAX`. It also bounds the depth of the tree.
const MAX_NAME_BYTES: usize = 4096;

#[derive(Debug)]
pub(super) struct TarEntry {
    pub(super) name: Vec<u8>,
    pub(super) kind: TarKind,
    /// Where the next header is.
    pub(super) end: Position,
}

#[derive(Debug)]
pub(super) enum TarKind {
    File(MemberShape),
    Directory,
    HardLink(Vec<u8>),
    SymbolicLink(Vec<u8>),
    Special,
    /// A volume label or a global header.
    NoMember,
}

pub(super) fn is_header(block: &TarBlock) -> bool {
    let header = Header::from_byte_slice(block);
    header.cksum().is_ok_and(|stored| {
        let summed = block[..148].iter().chain(&[b' '; 8]).chain(&block[156..]);
        stored == summed.map(|&byte| u32::from(byte)).sum::<u32>()
    })
}

/// Reads on from the header in `block`, and leaves `stream` at the member's data.
pub(super) fn read(mut block: TarBlock, stream: &mut Stream) -> io::Result<TarEntry> {
    let mut preamble = Preamble { limit: stream.position() + MAX_PREAMBLE_BYTES, stream };
    let mut extensions = Extensions::default();
    loop {
        let header = Header::from_byte_slice(&block);
        match header.entry_type().as_byte() {
            b'x' | b'X' => extensions.add_pax(&preamble.content(header)?)?,
            b'L' => extensions.name = Some(until_nul(preamble.content(header)?)),
            b'K' => extensions.link = Some(until_nul(preamble.content(header)?)),
            _ => return preamble.entry(header, extensions),
        }
        block = preamble.block()?;
        if !is_header(&block) {
            return Err(corrupt("a header is damaged"));
        }
    }
}

struct Preamble<'a> {
    stream: &'a mut Stream,
    limit: Position,
}

impl Preamble<'_> {
    fn block(&mut self) -> io::Result<TarBlock> {
        if self.stream.position() >= self.limit {
            return Err(corrupt("the headers of one member take over 16 MiB"));
        }
        let mut block = [0; BLOCK as usize];
        self.stream.read_exact(&mut block)?;
        Ok(block)
    }

    fn content(&mut self, header: &Header) -> io::Result<Vec<u8>> {
        let len = field(header.entry_size())?;
        let mut content = Vec::new();
        while (content.len() as u64) < len {
            content.extend(self.block()?);
        }
        content.truncate(len as usize);
        Ok(content)
    }

    fn entry(mut self, header: &Header, mut extensions: Extensions) -> io::Result<TarEntry> {
        let name = extensions.sparse_name.take().or(extensions.name.take());
        let name = name.unwrap_or_else(|| header.path_bytes().into_owned());
        let link = extensions.link.take();
        let link =
            link.unwrap_or_else(|| header.link_name_bytes().unwrap_or_default().into_owned());
        if name.len().max(link.len()) > MAX_NAME_BYTES {
            return Err(corrupt("a name is longer than any path"));
        }
        let entry_type = header.entry_type();
        if entry_type.is_gnu_sparse() {
            self.gnu_map(header, &mut extensions)?;
        }
        let stored_len = match entry_type {
            EntryType::Directory | EntryType::Link | EntryType::Symlink => 0,
            _ => extensions.stored_len.map_or_else(|| field(header.entry_size()), Ok)?,
        };
        let data_end = self.stream.position().saturating_add(stored_len);
        let kind = match entry_type.as_byte() {
            // `D` is a directory in an incremental backup, with a list of its files as data.
            b'5' | b'D' => TarKind::Directory,
            b'0' if name.ends_with(b"/") => TarKind::Directory,
            b'0' | b'7' | b'S' => {
                let mut shape = self.shape(extensions, data_end)?;
                shape.owner = header.uid().ok().and_then(|id| id.try_into().ok());
                TarKind::File(shape)
            }
            b'1' => TarKind::HardLink(link),
            b'2' => TarKind::SymbolicLink(link),
            b'g' | b'V' => TarKind::NoMember,
            _ => TarKind::Special,
        };
        Ok(TarEntry {
            name,
            kind,
            end: data_end.checked_next_multiple_of(BLOCK).unwrap_or(u64::MAX),
        })
    }

    fn shape(&mut self, mut extensions: Extensions, data_end: Position) -> io::Result<MemberShape> {
        if extensions.map_leads_data {
            extensions.sparse_map = self.leading_map()?;
        }
        let stored_len = data_end.checked_sub(self.stream.position());
        let shape = match (extensions.sparse_len, stored_len.unwrap_or(0)) {
            (None, len) => MemberShape::new(len, &[[0, len]])?,
            (Some(len), _) => MemberShape::new(len, extensions.sparse_map.as_chunks().0)?,
        };
        if Some(shape.stored_len) != stored_len {
            return Err(corrupt("the map of a sparse member does not match its size"));
        }
        Ok(shape)
    }

    /// GNU's own format: four runs in the header, and more in blocks after it.
    fn gnu_map(&mut self, header: &Header, extensions: &mut Extensions) -> io::Result<()> {
        let header = header.as_gnu().ok_or_else(|| corrupt("a sparse header is not GNU's"))?;
        extensions.sparse_len = Some(field(header.real_size())?);
        let mut add = |runs: &[GnuSparseHeader]| {
            runs.iter().filter(|run| !run.is_empty()).try_for_each(|run| {
                extensions.sparse_map.extend([field(run.offset())?, field(run.length())?]);
                io::Result::Ok(())
            })
        };
        add(&header.sparse)?;
        let mut has_more = header.is_extended();
        while has_more {
            let mut more = GnuExtSparseHeader::new();
            *more.as_mut_bytes() = self.block()?;
            add(more.sparse())?;
            has_more = more.is_extended();
        }
        Ok(())
    }

    /// Decimal lines, padded to whole blocks: the number of runs, then each position and length.
    fn leading_map(&mut self) -> io::Result<Vec<u64>> {
        let (mut numbers, mut digits, mut runs) = (Vec::new(), Vec::new(), None::<u64>);
        loop {
            for byte in self.block()? {
                if byte != b'\n' {
                    digits.push(byte);
                    continue;
                }
                let number = pax::number(&digits)?;
                digits.clear();
                match runs {
                    None => runs = Some(number),
                    Some(_) => numbers.push(number),
                }
                if runs.and_then(|runs| runs.checked_mul(2)) == Some(numbers.len() as u64) {
                    return Ok(numbers);
                }
            }
        }
    }
}

fn field(number: io::Result<u64>) -> io::Result<u64> {
    number.map_err(|_| corrupt("a header holds a malformed number"))
}

fn until_nul(mut name: Vec<u8>) -> Vec<u8> {
    name.truncate(name.iter().position(|&byte| byte == 0).unwrap_or(name.len()));
    name
}
