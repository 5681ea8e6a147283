//! Tar archives.

use super::NONE;

const NO_RESTORE: &str = "A broker reads no archives. On the unpacked files it would start without \
    what the archive has lost.";

catalog! {
    ARCHIVE_TRUNCATED = "archive-truncated", Proven, Archive, "an archive is cut short" {
        meaning: "The tar archive, or the compression around it, ends before its end mark. The members \
            before the cut are checked. Nothing tells which came after it, so the run is incomplete.",
        broker: NO_RESTORE,
        harmless: "The archive is still being written or copied.",
        next: "Keep the previous backup. Look for a full disk or a broken transfer, and take this one \
            again.",
    }
    ARCHIVE_CORRUPT = "archive-corrupt", Proven, Archive, "an archive is corrupt" {
        meaning: "A tar header is damaged, or the compressed stream does not decode or fails its \
            checksum. Reading resumes at the next sound header, but ends at damage to the compression. \
            The run is incomplete.",
        broker: NO_RESTORE,
        harmless: NONE,
        next: "Keep the previous backup. Fetch this archive again from where it was made, or take the \
            backup again.",
    }
}
