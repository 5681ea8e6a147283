//! A node's `server.properties` (Kafka's `KafkaConfig`).

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytes;
use java_properties::{LineContent, PropertiesIter};

use crate::base::Error;
use crate::format::LOST_AND_FOUND;
use crate::io::store::{DiskStore, Store};

const MAX_BYTES: u64 = 1 << 20;
const MAX_INT: i64 = i32::MAX as i64;
const ANY_INT: RangeInclusive<i64> = i32::MIN as i64..=MAX_INT;
/// The keys for how long records are kept, each with its unit in milliseconds. The first that is set counts.
pub(crate) const RETENTION_TIMES: [(&str, i64); 3] = [
    ("log.retention.ms", 1),
    ("log.retention.minutes", 60_000),
    ("log.retention.hours", 3_600_000),
];

/// The numeric keys, each with the values that a broker accepts. Only these and `TEXTS` are kept, so that
/// no secret can be printed.
const NUMBERS: [(&str, RangeInclusive<i64>); 10] = [
    ("node.id", ANY_INT),
    ("broker.id", ANY_INT),
    ("log.retention.ms", i64::MIN..=i64::MAX),
    ("log.retention.minutes", ANY_INT),
    ("log.retention.hours", ANY_INT),
    ("log.retention.bytes", i64::MIN..=i64::MAX),
    ("log.index.interval.bytes", 0..=MAX_INT),
    ("log.index.size.max.bytes", 4..=MAX_INT),
    ("message.max.bytes", 0..=MAX_INT),
    ("offsets.retention.minutes", 1..=MAX_INT),
];
const TEXTS: [&str; 8] = [
    "log.dirs",
    "log.dir",
    "process.roles",
    "zookeeper.connect",
    "metadata.log.dir",
    "controller.quorum.voters",
    "log.cleanup.policy",
    "unclean.leader.election.enable",
];

/// The settings of one node that decide what its start does to its files.
///
/// [`Inventory::configure`](crate::Inventory::configure) gives them to every analysis. Passwords
/// and all other keys are dropped as the file is read.
///
/// ```
/// let file = "process.roles=broker\nnode.id=1\nlog.dirs=/data/a, /data/b\n";
/// let config = kfsck::ServerConfig::read(file.as_bytes(), "server.properties")?;
/// assert_eq!(config.log_dirs().len(), 2);
/// # Ok::<(), kfsck::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct ServerConfig {
    pub(crate) path: PathBuf,
    /// `None` for a value that a config provider fills in, which only the broker can do.
    values: BTreeMap<&'static str, Option<String>>,
}

impl ServerConfig {
    /// Reads the file at `path`.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        ServerConfig::read(File::open(path).map_err(|cause| Error::io(path, cause))?, path)
    }

    /// Reads a file that messages will call `path`.
    pub fn read(input: impl Read, path: impl AsRef<Path>) -> Result<Self, Error> {
        let (path, mut bytes) = (path.as_ref(), Vec::new());
        let mut text = DecodeReaderBytes::new(input).take(MAX_BYTES + 1);
        if text.read_to_end(&mut bytes).map_err(|cause| Error::io(path, cause))? as u64 > MAX_BYTES
        {
            return Err(Error::bad_config(path, "it is larger than any server.properties"));
        }
        let mut config = ServerConfig { path: path.to_owned(), values: BTreeMap::new() };
        // The crate panics on text that ends inside a character.
        let text = String::from_utf8_lossy(&bytes);
        for line in PropertiesIter::new_with_encoding(text.as_bytes(), encoding_rs::UTF_8) {
            let line = line.map_err(|error| Error::bad_config(path, error.to_string()))?;
            if let LineContent::KVPair(key, value) = line.content() {
                let at_line = |why| {
                    Error::bad_config(path, format!("line {}: {key} {why}", line.line_number()))
                };
                config.set(key, value.trim()).map_err(at_line)?;
            }
        }
        config.validate().map_err(|why| Error::bad_config(path, why))?;
        Ok(config)
    }

    fn set(&mut self, key: &str, value: &str) -> Result<(), &'static str> {
        let number = NUMBERS.into_iter().find(|(known, _)| *known == key);
        let known =
            number.as_ref().map(|(key, _)| *key).or(TEXTS.into_iter().find(|it| *it == key));
        let Some(key) = known else { return Ok(()) };
        let value = match key {
            _ if value.contains("${") => None,
            _ if number.is_some() && value.parse::<i64>().is_err() => {
                return Err("is not a whole number. A comment needs a line of its own");
            }
            _ if number
                .zip(value.parse().ok())
                .is_some_and(|((_, range), it)| !range.contains(&it)) =>
            {
                return Err("is out of the range that a broker accepts");
            }
            "log.dirs" | "log.dir" | "metadata.log.dir" if list(value).next().is_none() => {
                return Err("names no directory");
            }
            "controller.quorum.voters" if list(value).any(|voter| voter_id(voter).is_none()) => {
                return Err("is not a list of ID@HOST:PORT");
            }
            "process.roles"
                if list(value).any(|role| !["broker", "controller"].contains(&role)) =>
            {
                return Err("has a role other than broker and controller");
            }
            _ => Some(value.to_owned()),
        };
        self.values.insert(key, value);
        Ok(())
    }

    fn validate(&self) -> Result<(), &'static str> {
        if !TEXTS[..4].iter().any(|key| self.values.contains_key(key)) {
            return Err(
                "it is no server.properties: it sets none of log.dirs, process.roles and zookeeper.connect",
            );
        }
        let retention = RETENTION_TIMES.iter().find(|(key, _)| self.values.contains_key(key));
        if retention.is_some_and(|(key, _)| self.number(key) == Some(0)) {
            return Err(
                "it keeps records for a time of 0, which a broker refuses. For no limit, set -1",
            );
        }
        match self.number("node.id").zip(self.number("broker.id")) {
            Some((node, broker)) if node != broker => {
                Err("node.id and broker.id differ, which a broker refuses")
            }
            _ => Ok(()),
        }
    }

    /// `log.dirs` or `log.dir`, and then `metadata.log.dir` if that is not among them.
    pub fn log_dirs(&self) -> Vec<PathBuf> {
        let value = self.values.get("log.dirs").or(self.values.get("log.dir"));
        let value = value.map_or(Some("/tmp/kafka-logs"), Option::as_deref);
        let mut dirs = Vec::from_iter(list(value.unwrap_or_default()).map(PathBuf::from));
        if let Some(own) = self.text("metadata.log.dir").map(PathBuf::from)
            && !dirs.contains(&own)
        {
            dirs.push(own);
        }
        dirs
    }

    /// Those of the [log dirs](Self::log_dirs) that hold anything on this machine, or cannot be listed.
    pub fn present_log_dirs(&self) -> Vec<PathBuf> {
        let is_present = |dir: &PathBuf| match DiskStore::default().list(dir) {
            Ok(entries) => entries.iter().any(|(name, _)| name != LOST_AND_FOUND),
            Err(error) => error.kind() != std::io::ErrorKind::NotFound,
        };
        self.log_dirs().into_iter().filter(is_present).collect()
    }

    pub(crate) fn metadata_dir(&self) -> Option<PathBuf> {
        match self.values.get("metadata.log.dir") {
            Some(value) => value.as_ref().map(PathBuf::from),
            None => self.log_dirs().into_iter().next(),
        }
    }

    pub(crate) fn text(&self, key: &str) -> Option<&str> {
        self.values.get(key)?.as_deref()
    }

    pub(crate) fn number(&self, key: &str) -> Option<i64> {
        self.text(key)?.parse().ok()
    }

    /// Whether the file sets `key` to something that only the broker can look up.
    pub(crate) fn uses_config_provider(&self, key: &str) -> bool {
        self.values.get(key).is_some_and(Option::is_none)
    }

    /// `node.id` or `broker.id`. `None` if a ZooKeeper broker leaves its id to be generated.
    pub(crate) fn node_id(&self) -> Option<i32> {
        let id = self.number("node.id").or(self.number("broker.id"))?;
        id.try_into().ok().filter(|&id| id >= 0)
    }

    pub(crate) fn is_kraft(&self) -> Option<bool> {
        match self.values.get("process.roles") {
            Some(roles) => Some(roles.as_deref() != Some("")),
            None => self.values.contains_key("zookeeper.connect").then_some(false),
        }
    }

    pub(crate) fn is_controller(&self) -> Option<bool> {
        Some(list(self.text("process.roles")?).any(|role| role == "controller"))
    }

    /// The ids in `controller.quorum.voters`. There are none for a dynamic quorum.
    pub(crate) fn voters(&self) -> Vec<i32> {
        list(self.text("controller.quorum.voters").unwrap_or_default())
            .filter_map(voter_id)
            .collect()
    }
}

fn list(value: &str) -> impl Iterator<Item = &str> {
    value.split(',').map(str::trim).filter(|item| !item.is_empty())
}

fn voter_id(voter: &str) -> Option<i32> {
    voter.split_once('@')?.0.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_may_end_in_a_letter_of_latin_1() {
        let config = ServerConfig::read(&b"log.dirs=/data\n# caf\xe9"[..], "server.properties");
        assert_eq!(config.unwrap().log_dirs(), [PathBuf::from("/data")]);
    }
}
