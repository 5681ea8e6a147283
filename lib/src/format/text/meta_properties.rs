//! `meta.properties` (Kafka's `MetaProperties`), in Java's properties syntax.
//!
//! Version 0 (ZooKeeper) has `broker.id`. Version 1 (KRaft) has `node.id` and `cluster.id`.

use super::Lines;
use crate::base::{DecodeError, DecodeErrorKind, Uuid};

/// A `meta.properties` file: which node of which cluster a log dir belongs to.
#[derive(Clone, Debug, Default)]
pub struct MetaProperties {
    version: i32,
    node_id: Option<i32>,
    cluster_id: Option<String>,
    directory_id: Option<Uuid>,
}

impl MetaProperties {
    /// Reads the file. Comments and unknown keys are skipped.
    pub fn parse(bytes: &[u8]) -> Result<Self, DecodeError> {
        // Java takes the mark for a part of the first key, which matters unless that is a comment.
        Self::read(bytes).map_err(|error| match super::has_byte_order_mark(bytes) {
            true => DecodeError::new(DecodeErrorKind::Invalid, "text (byte-order mark)", 0),
            false => error,
        })
    }

    fn read(bytes: &[u8]) -> Result<Self, DecodeError> {
        let mut properties = MetaProperties::default();
        let (mut broker_id, mut node_id) = (None, None);
        for line in Lines::new(bytes) {
            // Java reads the file as Latin-1, so no byte in a comment can be wrong.
            let text = String::from_utf8_lossy(line.bytes);
            let Some((key, value)) = key_and_value(&text) else { continue };
            match key {
                "version" => properties.version = line.number(value, "version")?,
                "broker.id" => broker_id = Some(line.number(value, "broker.id")?),
                "node.id" => node_id = Some(line.number(value, "node.id")?),
                "cluster.id" => properties.cluster_id = Some(value.replace('\\', "")),
                "directory.id" => {
                    let id = Uuid::parse(value).ok_or_else(|| line.invalid("directory.id"))?;
                    properties.directory_id = Some(id);
                }
                _ => {}
            }
        }
        let error = |kind, field| Err(DecodeError::new(kind, field, 0));
        match properties.version {
            0 if node_id.is_some() && broker_id.is_none() => {
                error(DecodeErrorKind::Invalid, "file (node.id without version=1)")
            }
            0 if broker_id.is_none() && properties.cluster_id.is_none() => {
                error(DecodeErrorKind::Invalid, "file (no broker.id or node.id)")
            }
            0 => Ok(MetaProperties { node_id: broker_id, ..properties }),
            1 if node_id.is_none() || properties.cluster_id.is_none() => {
                error(DecodeErrorKind::Invalid, "file (no node.id or no cluster.id)")
            }
            1 => Ok(MetaProperties { node_id, ..properties }),
            _ => error(DecodeErrorKind::Unsupported, "version"),
        }
    }

    /// The version of the file's layout: 0 under ZooKeeper, 1 under KRaft.
    pub fn version(&self) -> i32 {
        self.version
    }

    /// `node.id`, or `broker.id` in version 0.
    pub fn node_id(&self) -> Option<i32> {
        self.node_id
    }

    /// `cluster.id`, which older ZooKeeper clusters do not store.
    pub fn cluster_id(&self) -> Option<&str> {
        self.cluster_id.as_deref()
    }

    /// `directory.id`, written from Kafka 3.7.
    pub fn directory_id(&self) -> Option<Uuid> {
        self.directory_id
    }
}

fn key_and_value(line: &str) -> Option<(&str, &str)> {
    let line = line.trim_ascii_start();
    let (key, rest) = line.split_at(line.find(['=', ':', ' ', '\t'])?);
    let rest = rest.trim_ascii_start();
    Some((key, rest.strip_prefix(['=', ':']).unwrap_or(rest).trim_ascii_start()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_versions_name_the_node() {
        let zookeeper = MetaProperties::parse(b"#caf\xe9\r\nbroker.id = 4\r\n").unwrap();
        assert_eq!((zookeeper.version(), zookeeper.node_id()), (0, Some(4)));

        let text =
            "#node.id=9\nnode.id=2\ndirectory.id=X_cEvjPm5pHo_UAJx1YHSg\nversion:1\ncluster.id=c";
        let kraft = MetaProperties::parse(text.as_bytes()).unwrap();
        assert_eq!((kraft.version(), kraft.node_id(), kraft.cluster_id()), (1, Some(2), Some("c")));
        assert_eq!(kraft.directory_id().unwrap().to_string(), "X_cEvjPm5pHo_UAJx1YHSg");
    }

    #[test]
    fn a_file_that_names_no_node_is_refused() {
        for text in ["", "version=1\ncluster.id=c", "version=1\nnode.id=x\ncluster.id=c"] {
            let error = MetaProperties::parse(text.as_bytes()).unwrap_err();
            assert_eq!(error.kind(), DecodeErrorKind::Invalid, "{text}");
        }
    }
}
