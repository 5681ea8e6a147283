//! How a copy differs from the manifest of its source.

const RUNNING: &str =
    "A broker ran on the source between the manifest and the copy, or on the copy.";
const UNAWARE: &str = "It knows nothing of manifests. The other findings say what it would do.";
const COPY_AGAIN: &str = "Copy it again from the source. If the source has moved on, `kfsck compare \
    MANIFEST COPY` tells whether the records still agree.";

catalog! {
    MANIFEST_FILE_MISSING = "manifest-file-missing", Proven, Files, "the copy lacks something that the manifest lists" {
        meaning: "A file, a partition or a whole log dir. It is a warning for a file that is not Kafka's.",
        broker: UNAWARE,
        harmless: RUNNING,
        next: COPY_AGAIN,
    }
    MANIFEST_FILE_EXTRA = "manifest-file-extra", Proven, Files, "the copy holds something that the manifest does not list" {
        meaning: "A file, a partition or a whole log dir. It is a warning for a file that is not Kafka's.",
        broker: UNAWARE,
        harmless: RUNNING,
        next: "Find out where it came from. Copying into a folder that holds an older backup leaves \
            such files.",
    }
    MANIFEST_FILE_CHANGED = "manifest-file-changed", Proven, Files, "a file is not the one that the manifest lists" {
        meaning: "Its size or its BLAKE3 hash differs.",
        broker: UNAWARE,
        harmless: RUNNING,
        next: COPY_AGAIN,
    }
}
