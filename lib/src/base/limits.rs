/// Caps on the memory that a file can make the library allocate.
///
/// What exceeds a cap is reported as too large to check, never as damage.
#[derive(Clone, Debug)]
pub struct Limits {
    pub(crate) batch_bytes: usize,
    pub(crate) expanded_bytes: usize,
}

/// A broker refuses requests above 100 MiB unless told otherwise.
const DEFAULT_BYTES: usize = 128 << 20;

impl Default for Limits {
    fn default() -> Self {
        Limits { batch_bytes: DEFAULT_BYTES, expanded_bytes: DEFAULT_BYTES }
    }
}

impl Limits {
    /// Sets the largest batch, as stored, that a scan loads. The default is 128 MiB.
    #[must_use]
    pub fn max_batch_bytes(mut self, bytes: usize) -> Self {
        self.batch_bytes = bytes;
        self
    }

    /// Sets the largest size to which one batch is decompressed. The default is 128 MiB.
    #[must_use]
    pub fn max_expanded_bytes(mut self, bytes: usize) -> Self {
        self.expanded_bytes = bytes;
        self
    }
}
