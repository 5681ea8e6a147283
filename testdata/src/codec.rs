use std::io::Write;

/// A codec, with the framing that some client gives it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Codec {
    /// No compression.
    #[default]
    None,
    /// One gzip member.
    Gzip,
    /// snappy under xerial framing, as Java writes it.
    Snappy,
    /// One raw snappy block, as librdkafka writes it.
    RawSnappy,
    /// An LZ4 frame of independent 64 KiB blocks.
    Lz4,
    /// One streamed zstd frame, with no content size.
    Zstd,
}

impl Codec {
    /// Every codec and framing.
    pub const ALL: [Codec; 6] =
        [Codec::None, Codec::Gzip, Codec::Snappy, Codec::RawSnappy, Codec::Lz4, Codec::Zstd];

    pub(crate) fn id(self) -> u8 {
        match self {
            Codec::None => 0,
            Codec::Gzip => 1,
            Codec::Snappy | Codec::RawSnappy => 2,
            Codec::Lz4 => 3,
            Codec::Zstd => 4,
        }
    }

    /// `plain` as a batch stores it.
    pub fn compress(self, plain: &[u8]) -> Vec<u8> {
        let snappy = |block| snap::raw::Encoder::new().compress_vec(block).unwrap();
        match self {
            Codec::None => plain.to_vec(),
            Codec::Gzip => {
                let mut encoder =
                    flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
                encoder.write_all(plain).unwrap();
                encoder.finish().unwrap()
            }
            Codec::Snappy => {
                let mut framed = b"\x82SNAPPY\0\0\0\0\x01\0\0\0\x01".to_vec();
                for block in plain.chunks(32 << 10).map(snappy) {
                    framed.extend((block.len() as u32).to_be_bytes());
                    framed.extend(block);
                }
                framed
            }
            Codec::RawSnappy => snappy(plain),
            Codec::Lz4 => {
                let info = lz4_flex::frame::FrameInfo::new()
                    .block_size(lz4_flex::frame::BlockSize::Max64KB);
                let mut encoder = lz4_flex::frame::FrameEncoder::with_frame_info(info, Vec::new());
                encoder.write_all(plain).unwrap();
                encoder.finish().unwrap()
            }
            Codec::Zstd => zstd::stream::encode_all(plain, 3).unwrap(),
        }
    }
}
