//! What tiered storage puts in a bucket: the names of the objects, and Aiven's manifests.

pub(crate) mod key;
pub(crate) mod segment;
pub(crate) mod chunks;
pub(crate) mod manifest;

pub(crate) use self::chunks::ChunkIndex;
pub(crate) use self::key::{Layout, ObjectKind, ObjectName, PartitionKey};
pub(crate) use self::manifest::{Encryption, UploadManifest};
pub(crate) use self::segment::RemoteSegment;
