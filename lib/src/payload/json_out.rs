//! Writes decoded values as compact JSON.

use std::fmt;
use std::io::Write;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::fault::Fault;

/// Appends to a buffer, or to nothing, so that one walk both checks and decodes.
pub(super) struct JsonOut<'a> {
    buffer: Option<&'a mut Vec<u8>>,
    max_len: usize,
}

impl<'a> JsonOut<'a> {
    pub(super) fn nowhere() -> Self {
        JsonOut { buffer: None, max_len: usize::MAX }
    }

    /// Names come from the schema and repeat, so a small body could fill any amount of memory.
    pub(super) fn for_body(body: &[u8], buffer: &'a mut Vec<u8>) -> Self {
        let room = body.len().saturating_mul(128).clamp(1 << 20, 256 << 20);
        JsonOut { max_len: buffer.len() + room, buffer: Some(buffer) }
    }

    #[inline]
    pub(super) fn check_room(&self) -> Result<(), Fault> {
        match &self.buffer {
            Some(buffer) if buffer.len() > self.max_len => {
                Err(Fault::not_checked("the decoded form is too large"))
            }
            _ => Ok(()),
        }
    }

    // Writing to a vector cannot fail, so results of writes are dropped.
    #[inline]
    fn with<T>(&mut self, write: impl FnOnce(&mut Vec<u8>) -> T) {
        if let Some(buffer) = &mut self.buffer {
            write(buffer);
        }
    }

    #[inline]
    pub(super) fn raw(&mut self, text: &str) {
        self.with(|buffer| buffer.extend_from_slice(text.as_bytes()));
    }

    /// Starts an element, with a comma unless it is the first.
    #[inline]
    pub(super) fn item(&mut self) {
        self.with(|buffer| {
            if !matches!(buffer.last(), Some(b'[' | b'{')) {
                buffer.push(b',');
            }
        });
    }

    /// Starts a member of an object.
    #[inline]
    pub(super) fn member(&mut self, name: &str) {
        self.item();
        self.string(name);
        self.raw(":");
    }

    /// An integer or a boolean.
    #[inline]
    pub(super) fn plain(&mut self, value: impl fmt::Display) {
        self.with(|buffer| write!(buffer, "{value}"));
    }

    /// JSON has no NaN or infinity, so they become strings.
    #[inline]
    pub(super) fn float(&mut self, value: impl Into<f64> + fmt::Debug + Copy) {
        self.with(|buffer| match value.into() {
            f64::INFINITY => write!(buffer, "\"Infinity\""),
            f64::NEG_INFINITY => write!(buffer, "\"-Infinity\""),
            wide if wide.is_nan() => write!(buffer, "\"NaN\""),
            _ => write!(buffer, "{value:?}"),
        });
    }

    #[inline]
    pub(super) fn string(&mut self, text: &str) {
        self.with(|buffer| serde_json::to_writer(buffer, text));
    }

    #[inline]
    pub(super) fn base64(&mut self, bytes: &[u8]) {
        self.with(|buffer| write!(buffer, "\"{}\"", BASE64_STANDARD.encode(bytes)));
    }

    /// A big-endian two's complement integer of which the last `scale` digits are the fraction.
    pub(super) fn decimal(&mut self, unscaled: &[u8], scale: usize) {
        let (Some(&first), ..=16, ..=38) = (unscaled.first(), unscaled.len(), scale) else {
            return self.base64(unscaled);
        };
        self.with(|buffer| {
            let mut wide = [if first < 0x80 { 0 } else { 0xff }; 16];
            wide[16 - unscaled.len()..].copy_from_slice(unscaled);
            let magnitude = i128::from_be_bytes(wide).unsigned_abs();
            let digits = format!("{magnitude:0width$}", width = scale + 1);
            let (whole, fraction) = digits.split_at(digits.len() - scale);
            let sign = if first < 0x80 { "" } else { "-" };
            let point = if scale == 0 { "" } else { "." };
            write!(buffer, "{sign}{whole}{point}{fraction}")
        });
    }
}
