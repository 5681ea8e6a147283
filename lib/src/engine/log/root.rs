//! What the root of a log dir says about its partitions.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;

use super::parsed::Parsed;
use crate::base::Offset;
use crate::format::{FileKind, MetaProperties, OffsetCheckpoint, file_name};
use crate::io::{KafkaFile, LogDir, Partition};

/// An offset by topic and partition number.
pub(crate) type Rows = HashMap<(String, i32), Offset>;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Shutdown {
    Clean,
    /// Killed, or still running.
    Unclean,
    /// The files were taken out of their log dir.
    #[default]
    Unknown,
}

#[derive(Debug)]
pub(crate) struct RootFacts<'a> {
    pub(crate) dir: &'a LogDir,
    pub(crate) shutdown: Shutdown,
    /// Whether a broker held the directory when its root was read.
    pub(crate) is_running: bool,
    pub(crate) checkpoints: Vec<Parsed<Rows>>,
    pub(crate) meta_properties: Option<Parsed<MetaProperties>>,
}

/// One partition's rows. All are absent for a directory that the checkpoints do not describe.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Checkpointed {
    pub(crate) recovery_point: Option<Offset>,
    pub(crate) high_watermark: Option<Offset>,
    pub(crate) log_start: Option<Offset>,
    pub(crate) first_dirty: Option<Offset>,
}

impl Checkpointed {
    /// Whether recovery after a crash verifies the segment that ends before `ceiling`. The last has none.
    pub(crate) fn is_unflushed(&self, ceiling: Option<Offset>) -> bool {
        ceiling.is_none_or(|next| next > self.recovery_point.unwrap_or(0))
    }

    /// The offset that the log is known to have reached.
    pub(crate) fn written_end(&self) -> Option<Offset> {
        self.recovery_point.max(self.high_watermark)
    }
}

impl<'a> RootFacts<'a> {
    pub(crate) fn load(dir: &'a LogDir) -> Self {
        let listing = &dir.listing;
        let is_running = dir.is_held_by_a_broker();
        let shutdown = match listing.live(FileKind::CleanShutdown).next() {
            _ if is_running => Shutdown::Unclean,
            Some(_) => Shutdown::Clean,
            None if listing.has_root_files() => Shutdown::Unclean,
            None => Shutdown::Unknown,
        };
        let checkpoints = listing.live(FileKind::OffsetCheckpoint).map(|file| {
            Parsed::read(file, |bytes| {
                let checkpoint = OffsetCheckpoint::parse(bytes)?;
                let rows = checkpoint.entries().iter();
                Ok(rows.map(|row| ((row.topic.to_owned(), row.partition), row.offset)).collect())
            })
        });
        let meta_properties = listing.live(FileKind::MetaProperties).next();
        RootFacts {
            dir,
            shutdown,
            is_running,
            checkpoints: checkpoints.collect(),
            meta_properties: meta_properties.map(|file| Parsed::read(file, MetaProperties::parse)),
        }
    }

    fn rows(&self, name: &str) -> Option<&Rows> {
        self.checkpoints.iter().find(|checkpoint| checkpoint.file.file_name() == name)?.get()
    }

    pub(crate) fn checkpointed(&self, partition: &Partition) -> Checkpointed {
        // A directory that was set aside shares its name with the one that took its place.
        let name = partition.live_name();
        name.map_or_else(Checkpointed::default, |name| self.rows_of(&name.topic, name.number))
    }

    /// The rows that a broker applies to every directory of this name, set aside or not.
    pub(crate) fn rows_of(&self, topic: &str, number: i32) -> Checkpointed {
        let key = (topic.to_owned(), number);
        let row = |file| self.rows(file)?.get(&key).copied();
        Checkpointed {
            recovery_point: row(file_name::RECOVERY_POINTS),
            high_watermark: row(file_name::HIGH_WATERMARKS),
            log_start: row(file_name::LOG_START_OFFSETS),
            first_dirty: row(file_name::CLEANER_OFFSETS),
        }
    }

    /// Whether a checkpoint has a row for a partition that has no directory here.
    pub(crate) fn lists_an_absent_partition(&self) -> bool {
        let live = self.dir.all_partitions.iter().filter_map(Partition::live_name);
        let present = HashSet::<_>::from_iter(live.map(|name| (name.topic.as_str(), name.number)));
        let mut listed = self.checkpoints.iter().filter_map(Parsed::get).flat_map(Rows::keys);
        listed.any(|(topic, number)| !present.contains(&(topic.as_str(), *number)))
    }

    /// Whether a missing row in the cleaner's checkpoint means that it never ran on the partition.
    pub(crate) fn knows_the_cleaner(&self) -> bool {
        self.rows(file_name::CLEANER_OFFSETS).is_some()
    }

    /// Whether a missing row in the log starts means that the log begins with its first segment.
    pub(crate) fn knows_the_log_starts(&self) -> bool {
        self.rows(file_name::LOG_START_OFFSETS).is_some()
    }

    pub(crate) fn cluster_id(&self) -> Option<&str> {
        self.meta_properties.as_ref()?.get()?.cluster_id()
    }

    /// The user that most of the root's files belong to. A broker rewrites them, so it is the broker's.
    pub(crate) fn owner(&self) -> Option<u32> {
        usual_owner(self.dir.files())
    }

    pub(crate) fn node_id(&self) -> Option<i32> {
        self.meta_properties.as_ref()?.get()?.node_id()
    }

    /// How the broker last left `partition`.
    pub(crate) fn shutdown_of(&self, partition: &Partition) -> Shutdown {
        match partition.name {
            // A broker never closes a set-aside log, so it looks crashed even after a clean shutdown.
            Some(_) if partition.is_set_aside() => Shutdown::Unclean,
            Some(_) => self.shutdown,
            None => Shutdown::Unknown,
        }
    }
}

pub(crate) fn usual_owner(files: &[KafkaFile]) -> Option<u32> {
    let counts = files.iter().filter_map(|file| file.owner).counts();
    counts.into_iter().max_by_key(|&(owner, count)| (count, owner)).map(|(owner, _)| owner)
}
