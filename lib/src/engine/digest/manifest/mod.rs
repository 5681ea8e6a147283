//! The manifest, and its file format. `docs/manifest.md` specifies it.

mod findings;
mod line;
mod read;
mod spans;
mod write;

pub(crate) use self::findings::ListedAlarm;

use std::path::{Path, PathBuf};
use std::{fmt, io};

use strum::Display;

use super::Fingerprint;
use crate::base::{Offset, Uuid};
use crate::engine::cluster::Assignment;
use crate::format::PartitionName;
use crate::io::Shard;

/// How every manifest starts, whatever its version.
const SIGNATURE: &str = r#"{"type":"kfsck-manifest""#;
const VERSION: u64 = 1;

/// A fingerprint of log dirs, with no payloads: ids, file hashes, and digests of offset ranges.
///
/// [`verify`](Self::verify) holds a copy against it, and [`Compare`](crate::Compare) takes it in
/// place of the files.
///
/// ```
/// use std::ops::ControlFlow;
/// use kfsck::{Inventory, Manifest, Resources};
///
/// let resources = Resources::default();
/// let source = Inventory::open(["../testdata/healthy"])?;
/// let (manifest, summary) = Manifest::create(&source, &resources, |_| ControlFlow::Continue(()));
/// assert!(summary.is_complete());
/// let mut file = Vec::new();
/// manifest.write(&mut file)?;
///
/// let copy = Inventory::open(["../testdata/damaged"])?;
/// let manifest = Manifest::read(&file[..], "source.manifest")?;
/// assert!(manifest.verify(&copy, &resources, |_| ControlFlow::Continue(())).errors() > 0);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Manifest {
    /// What reports call it.
    pub(crate) path: PathBuf,
    pub(crate) log_dirs: Vec<ListedDir>,
    /// Whether what belongs to no partition is left to another shard.
    pub(crate) is_later_shard: bool,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct ListedDir {
    /// Relative to the folder that holds all of the manifest's log dirs, with `/` between parts.
    pub(crate) name: String,
    pub(crate) identity: DirIdentity,
    /// Whether nothing in it was left out.
    pub(crate) is_whole: bool,
    pub(crate) files: Vec<ListedFile>,
    pub(crate) partitions: Vec<ListedPartition>,
    /// Whether a broker's start was forecast for it. False in older manifests, and for a running broker.
    pub(crate) is_checked: bool,
    pub(crate) stopped_cleanly: bool,
    pub(crate) alarms: Vec<ListedAlarm>,
    pub(crate) voters: Vec<i32>,
}

/// What a start would make of a partition, if not the log that was listed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum AfterStart {
    #[default]
    Unchanged,
    EndsAt(Offset),
    Stray,
}

/// What `meta.properties` says.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct DirIdentity {
    pub(crate) cluster_id: Option<String>,
    pub(crate) node_id: Option<i32>,
    pub(crate) directory_id: Option<Uuid>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct ListedPartition {
    /// The directory's name.
    pub(crate) name: String,
    pub(crate) print: Fingerprint,
    pub(crate) after_start: AfterStart,
    /// As the metadata at hand had it.
    pub(crate) assignment: Option<Assignment>,
    pub(crate) elects_uncleanly: bool,
    pub(crate) files: Vec<ListedFile>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct ListedFile {
    pub(crate) name: String,
    pub(crate) content: FileContent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FileContent {
    Hashed {
        size: u64,
        blake3: [u8; 32],
    },
    Unreadable {
        size: u64,
    },
    /// Not one of Kafka's files. It is never opened.
    Foreign,
}

impl Manifest {
    /// Narrows the manifest to the partitions whose topic and number `keep` accepts, as
    /// [`Inventory::select`](crate::Inventory::select) does for files.
    pub fn select(&mut self, mut keep: impl FnMut(&str, i32) -> bool) {
        let mut keeps = |name: PartitionName| keep(&name.topic, name.number);
        for dir in &mut self.log_dirs {
            dir.partitions.retain(|it| PartitionName::parse(&it.name).is_some_and(&mut keeps));
            dir.alarms.retain(|it| it.partition().is_none_or(&mut keeps));
        }
    }

    /// Narrows the manifest to one shard, as
    /// [`Inventory::select_shard`](crate::Inventory::select_shard) does for files.
    pub fn select_shard(&mut self, shard: Shard) {
        self.is_later_shard = !shard.is_first();
        let holds = |name: Option<PartitionName>| {
            name.map_or(shard.is_first(), |name| shard.holds(&name.topic, name.number))
        };
        for dir in &mut self.log_dirs {
            dir.partitions.retain(|it| holds(PartitionName::parse(&it.name)));
            dir.alarms.retain(|it| holds(it.partition()));
            dir.files.retain(|_| shard.is_first());
        }
    }

    /// How many partition directories it lists.
    pub fn partitions(&self) -> usize {
        self.log_dirs.iter().map(|dir| dir.partitions.len()).sum()
    }

    /// What reports call a listed directory: the manifest, as if it were a folder.
    pub(crate) fn path_of(&self, dir: &ListedDir) -> PathBuf {
        inside(&self.path, &dir.name)
    }
}

/// Whether the manifest says anything of a partition, if only that its directory was gone.
pub fn tells_of_a_partition(manifest: &Manifest) -> bool {
    let mut alarms = manifest.log_dirs.iter().flat_map(|dir| &dir.alarms);
    manifest.partitions() > 0 || alarms.any(|alarm| alarm.partition().is_some())
}

/// `folder` with a name from a manifest added, which can never lead out of it.
pub(crate) fn inside(folder: &Path, name: &str) -> PathBuf {
    let parts = name.split(['/', '\\']).filter(|part| !matches!(*part, "" | "." | ".."));
    parts.fold(folder.to_owned(), |path, part| path.join(part))
}

/// A manifest could not be read, or is not intact.
#[derive(Debug)]
pub struct ManifestError {
    path: PathBuf,
    cause: ManifestErrorKind,
}

#[derive(Debug, Display)]
enum ManifestErrorKind {
    #[strum(to_string = "{0}")]
    Io(io::Error),
    #[strum(to_string = "not a manifest")]
    NotAManifest,
    #[strum(to_string = "the manifest has version {0}, which needs a newer kfsck")]
    Newer(u64),
    #[strum(to_string = "the manifest is cut short: its checksum line is missing")]
    Cut,
    #[strum(to_string = "the manifest fails its checksum: it was edited or damaged")]
    Altered,
    #[strum(to_string = "line {0} of the manifest is malformed")]
    Malformed(usize),
}

impl fmt::Display for ManifestError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.path.display(), self.cause)
    }
}

impl std::error::Error for ManifestError {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        match &self.cause {
            ManifestErrorKind::Io(cause) => Some(cause),
            _ => None,
        }
    }
}
