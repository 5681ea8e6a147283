use super::Failure;

const FIRST_BYTES: usize = 64 << 10;

/// The buffer that codecs fill. It stays initialised between batches and never outgrows its limit.
pub(super) struct Output {
    buffer: Vec<u8>,
    filled: usize,
    limit: usize,
}

impl Output {
    pub(super) fn new(limit: usize) -> Self {
        Output { buffer: Vec::new(), filled: 0, limit }
    }

    pub(super) fn set_limit(&mut self, limit: usize) {
        if limit != self.limit {
            *self = Output::new(limit);
        }
    }

    pub(super) fn clear(&mut self) {
        self.filled = 0;
    }

    pub(super) fn filled(&self) -> &[u8] {
        &self.buffer[..self.filled]
    }

    pub(super) fn spare(&mut self) -> &mut [u8] {
        &mut self.buffer[self.filled..]
    }

    /// Marks `len` bytes of the spare room as filled.
    pub(super) fn advance(&mut self, len: usize) {
        self.filled += len;
    }

    /// Doubles the buffer, for codecs that learn the size only by trying.
    pub(super) fn grow(&mut self) -> Result<(), Failure> {
        if self.buffer.len() >= self.limit {
            return Err(Failure::TooLarge);
        }
        let len = self.buffer.len().saturating_mul(2).max(FIRST_BYTES).min(self.limit);
        self.buffer.resize(len, 0);
        Ok(())
    }

    /// Marks exactly `len` more bytes as filled, and returns them to be written.
    pub(super) fn extend(&mut self, len: usize) -> Result<&mut [u8], Failure> {
        if len > self.limit - self.filled {
            return Err(Failure::TooLarge);
        }
        while self.spare().len() < len {
            self.grow()?;
        }
        self.filled += len;
        Ok(&mut self.buffer[self.filled - len..self.filled])
    }
}
