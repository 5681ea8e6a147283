/// Caps on the memory and the stack that a file can make the library use.
///
/// What exceeds a cap is reported as too large to check, never as damage.
#[derive(Clone, Debug)]
pub struct Limits {
    pub(crate) batch_bytes: usize,
    pub(crate) expanded_bytes: usize,
    pub(crate) file_bytes: usize,
    pub(crate) window_bytes: usize,
    pub(crate) members: usize,
    pub(crate) nesting: usize,
    pub(crate) faults: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Limits::DEFAULT
    }
}

impl Limits {
    pub(crate) const DEFAULT: Limits = Limits {
        // A broker refuses requests above 100 MiB unless told otherwise.
        batch_bytes: 128 << 20,
        expanded_bytes: 128 << 20,
        // A snapshot of five million producers.
        file_bytes: 256 << 20,
        // What `zstd --long` needs, and twice what `xz -9` does.
        window_bytes: 128 << 20,
        members: 2_000_000,
        // Where Protobuf's own parsers stop.
        nesting: 100,
        // More than a segment of 1 GiB has batches, at the producers' default size.
        faults: 70_000,
    };

    /// The nesting that still fits the stack of a thread.
    pub(crate) const DEEPEST_NESTING: usize = 500;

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

    /// Sets the largest index, snapshot or checkpoint that is loaded. The default is 256 MiB.
    #[must_use]
    pub fn max_file_bytes(mut self, bytes: usize) -> Self {
        self.file_bytes = bytes;
        self
    }

    /// Sets the largest window that the compression of an archive may ask for. The default is 128 MiB.
    #[must_use]
    pub fn max_window_bytes(mut self, bytes: usize) -> Self {
        self.window_bytes = bytes;
        self
    }

    /// Sets how many members of one archive, or objects under one URL, are listed. The default is two million.
    #[must_use]
    pub fn max_members(mut self, members: usize) -> Self {
        self.members = members;
        self
    }

    /// Sets after how many faults an analysis leaves the rest of a segment unchecked. The
    /// default is 70,000. Scans keep none, and go on regardless.
    #[must_use]
    pub fn max_faults(mut self, faults: usize) -> Self {
        self.faults = faults;
        self
    }

    /// Sets how deep Avro and Protobuf payloads are followed. The default is 100, and more than 500
    /// counts as 500.
    #[must_use]
    pub fn max_nesting(mut self, levels: usize) -> Self {
        self.nesting = levels.min(Limits::DEEPEST_NESTING);
        self
    }
}
