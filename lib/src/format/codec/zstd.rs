//! Zstandard: any number of frames, skippable ones included, and nothing after them.
//!
//! Frames are decoded straight into the output, so a frame's window size allocates nothing.

use zstd::zstd_safe::DCtx;
use zstd::zstd_safe::zstd_sys::ZSTD_ErrorCode;

use super::Failure;
use super::output::Output;

/// The C library returns an error as its negated code.
const OUTPUT_TOO_SMALL: usize =
    (ZSTD_ErrorCode::ZSTD_error_dstSize_tooSmall as usize).wrapping_neg();

/// The densest block, a four-byte run, yields 128 KiB.
const MAX_EXPANSION: usize = 32 << 10;

#[derive(Default)]
pub(super) struct Decoder {
    context: Option<DCtx<'static>>,
}

impl Decoder {
    pub(super) fn expand(&mut self, input: &[u8], output: &mut Output) -> Result<(), Failure> {
        let context = self.context.get_or_insert_with(DCtx::create);
        loop {
            match context.decompress(output.spare(), input) {
                Ok(len) => {
                    output.advance(len);
                    return Ok(());
                }
                // Some corrupt blocks ask for more room however much there is.
                Err(OUTPUT_TOO_SMALL) if output.spare().len() / MAX_EXPANSION <= input.len() => {
                    output.grow()?;
                }
                Err(_) => return Err(Failure::Corrupt("zstd stream")),
            }
        }
    }
}
