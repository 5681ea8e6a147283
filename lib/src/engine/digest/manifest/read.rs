//! Reads a manifest back. Nothing in it is believed before its checksum holds.

use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytes;

use super::ManifestErrorKind::{Io, Malformed};
use super::line::{AssignmentFields, ManifestLine, PartitionLine};
use super::{
    AfterStart, DirIdentity, FileContent, ListedDir, ListedFile, ListedPartition, Manifest,
    ManifestError, ManifestErrorKind, SIGNATURE, VERSION, inside, spans,
};
use crate::base::Uuid;
use crate::engine::cluster::Assignment;
use crate::engine::digest::{EpochSpan, Fingerprint};
use crate::format::CLEAN_MARKER;
use crate::io::lone_file;

const MAX_LINE_BYTES: u64 = 16 << 20;

impl Manifest {
    /// Reads the manifest at `path`.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, ManifestError> {
        let path = path.as_ref();
        let failed = |cause| ManifestError { path: path.to_owned(), cause: Io(cause) };
        Manifest::read(lone_file::open(path).map_err(failed)?, path)
    }

    /// Reads a manifest that reports will call `path`. CRLF, a byte order mark and UTF-16
    /// do no harm.
    pub fn read(input: impl Read, path: impl AsRef<Path>) -> Result<Self, ManifestError> {
        let mut manifest = Manifest { path: path.as_ref().to_owned(), ..Manifest::default() };
        match manifest.read_lines(BufReader::new(DecodeReaderBytes::new(input))) {
            Ok(()) => Ok(manifest),
            Err(cause) => Err(ManifestError { path: manifest.path, cause }),
        }
    }

    /// Whether `path` is a regular file that starts like a manifest, of any version.
    pub fn is_at(path: impl AsRef<Path>) -> bool {
        let mut start = Vec::new();
        lone_file::is_regular(path.as_ref())
            && lone_file::open(path.as_ref())
                .and_then(|file| DecodeReaderBytes::new(file).take(64).read_to_end(&mut start))
                .is_ok()
            && start.starts_with(SIGNATURE.as_bytes())
    }

    fn read_lines(&mut self, mut input: impl BufRead) -> Result<(), ManifestErrorKind> {
        let mut hasher = blake3::Hasher::new();
        let mut malformed = None;
        let mut buffer = Vec::new();
        for number in 1.. {
            buffer.clear();
            let mut line = input.by_ref().take(MAX_LINE_BYTES);
            line.read_until(b'\n', &mut buffer).map_err(Io)?;
            if number == 1 && !buffer.starts_with(SIGNATURE.as_bytes()) {
                return Err(ManifestErrorKind::NotAManifest);
            }
            if buffer.is_empty() {
                break;
            }
            let text = buffer.trim_ascii_end();
            match serde_json::from_slice(text).ok() {
                Some(ManifestLine::Header { version }) if number == 1 && version > VERSION => {
                    return Err(ManifestErrorKind::Newer(version));
                }
                Some(ManifestLine::Checksum { blake3 }) => {
                    let mut rest = Vec::new();
                    input.take(MAX_LINE_BYTES).read_to_end(&mut rest).map_err(Io)?;
                    if blake3 != hasher.finalize().to_string() || !rest.trim_ascii().is_empty() {
                        return Err(ManifestErrorKind::Altered);
                    }
                    return malformed.map_or(Ok(()), |line| Err(Malformed(line)));
                }
                line => {
                    if malformed.is_none() && line.and_then(|line| self.add(line)).is_none() {
                        malformed = Some(number);
                    }
                }
            }
            hasher.update(text).update(b"\n");
        }
        Err(ManifestErrorKind::Cut)
    }

    /// `None` if the line is out of place, or its values make no sense.
    fn add(&mut self, line: ManifestLine) -> Option<()> {
        match line {
            ManifestLine::LogDir {
                path,
                whole,
                cluster_id,
                node_id,
                directory_id,
                checked,
                voters,
            } => {
                let identity =
                    DirIdentity { cluster_id, node_id, directory_id: uuid(directory_id)? };
                self.log_dirs.push(ListedDir {
                    name: path,
                    identity,
                    is_whole: whole,
                    is_checked: checked == Some(true),
                    voters: voters.unwrap_or_default(),
                    ..ListedDir::default()
                });
            }
            ManifestLine::Alarm(alarm) => self.log_dirs.last_mut()?.alarms.push(alarm),
            ManifestLine::Partition(line) => {
                self.log_dirs.last_mut()?.partitions.push(partition(*line)?)
            }
            ManifestLine::File { name, size, blake3: Some(hex) } => {
                let blake3 = blake3::Hash::from_hex(hex).ok()?.into();
                self.add_file(name, FileContent::Hashed { size, blake3 })?;
            }
            ManifestLine::File { name, size, blake3: None } => {
                self.add_file(name, FileContent::Unreadable { size })?
            }
            ManifestLine::Foreign { name } => self.add_file(name, FileContent::Foreign)?,
            ManifestLine::Flaw(line) => {
                let path = self.path_of(self.log_dirs.last()?);
                let partition = self.log_dirs.last_mut()?.partitions.last_mut()?;
                partition.print.add_fault(line.fault(&inside(&path, &partition.name))?);
            }
            ManifestLine::Ranges { digests } => {
                let print = &mut self.log_dirs.last_mut()?.partitions.last_mut()?.print;
                let next =
                    print.spans.last().map_or(print.start, |span| span.last.saturating_add(1));
                spans::decode(&digests, next, &mut print.spans)?;
            }
            ManifestLine::Header { .. } | ManifestLine::Checksum { .. } | ManifestLine::Unknown => {
            }
        }
        Some(())
    }

    /// A file belongs to the last partition, or else to the log dir.
    fn add_file(&mut self, name: String, content: FileContent) -> Option<()> {
        let dir = self.log_dirs.last_mut()?;
        dir.stopped_cleanly |= dir.partitions.is_empty() && name == CLEAN_MARKER;
        let files = dir.partitions.last_mut().map_or(&mut dir.files, |last| &mut last.files);
        files.push(ListedFile { name, content });
        Some(())
    }
}

/// `None` if there is an id, and it does not parse.
fn uuid(text: Option<String>) -> Option<Option<Uuid>> {
    text.map_or(Some(None), |text| Uuid::parse(&text).map(Some))
}

fn partition(line: PartitionLine) -> Option<ListedPartition> {
    let span = |(epoch, first, last)| EpochSpan { epoch, first, last };
    let print = Fingerprint {
        topic_id: uuid(line.topic_id)?,
        is_partial: line.partial == Some(true),
        start: line.start,
        end: line.end,
        high_watermark: line.high_watermark,
        log_start: line.log_start,
        first_dirty: line.first_dirty,
        is_compacted: line.compacted,
        epochs: line.epochs.into_iter().map(span).collect(),
        checkpoint: line.epoch_checkpoint,
        ..Fingerprint::default()
    };
    let is_ordered = (0..=print.end).contains(&print.start)
        && print.epochs.iter().all(|run| (0..=run.last).contains(&run.first))
        && print.epochs.is_sorted_by(|a, b| a.last <= b.first);
    let after_start = match (line.stray, line.end_after_start) {
        (Some(true), _) => AfterStart::Stray,
        (_, Some(end @ 0..)) => AfterStart::EndsAt(end),
        _ => AfterStart::Unchanged,
    };
    is_ordered.then(|| ListedPartition {
        name: line.name,
        print,
        after_start,
        assignment: line.assignment.map(assignment),
        elects_uncleanly: line.unclean == Some(true),
        files: Vec::new(),
    })
}

fn assignment(fields: AssignmentFields) -> Assignment {
    let (replicas, isr, elr, last_known_elr, leader, leader_epoch, partition_epoch) = fields;
    let directories = Vec::new();
    Assignment {
        replicas,
        directories,
        isr,
        elr,
        last_known_elr,
        leader,
        leader_epoch,
        partition_epoch,
    }
}
