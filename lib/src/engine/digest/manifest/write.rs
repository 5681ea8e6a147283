//! Writes a manifest as JSON lines.

use std::io::{self, Write};

use super::findings::FlawLine;
use super::line::{ManifestLine, PartitionLine};
use super::{AfterStart, FileContent, ListedFile, ListedPartition, Manifest, VERSION, spans};
use crate::engine::cluster::Assignment;

/// Keeps lines short enough for any tool.
const SPANS_PER_LINE: usize = 256;

impl Manifest {
    /// Writes the manifest. The same files give the same bytes, on any host and at any time.
    pub fn write(&self, out: impl Write) -> io::Result<()> {
        let mut lines = Lines { out, hasher: blake3::Hasher::new() };
        lines.put(ManifestLine::Header { version: VERSION })?;
        for dir in &self.log_dirs {
            lines.put(ManifestLine::LogDir {
                path: dir.name.clone(),
                whole: dir.is_whole,
                cluster_id: dir.identity.cluster_id.clone(),
                node_id: dir.identity.node_id,
                directory_id: dir.identity.directory_id.map(|id| id.to_string()),
                checked: dir.is_checked.then_some(true),
                voters: Some(dir.voters.clone()).filter(|voters| !voters.is_empty()),
            })?;
            for alarm in &dir.alarms {
                lines.put(ManifestLine::Alarm(alarm.clone()))?;
            }
            lines.files(&dir.files)?;
            for partition in &dir.partitions {
                lines.partition(partition)?;
            }
        }
        lines.put(ManifestLine::Checksum { blake3: lines.hasher.finalize().to_string() })?;
        lines.out.flush()
    }
}

struct Lines<W> {
    out: W,
    hasher: blake3::Hasher,
}

impl<W: Write> Lines<W> {
    fn put(&mut self, line: ManifestLine) -> io::Result<()> {
        let line = serde_json::to_string(&line)? + "\n";
        self.hasher.update(line.as_bytes());
        self.out.write_all(line.as_bytes())
    }

    fn files(&mut self, files: &[ListedFile]) -> io::Result<()> {
        for ListedFile { name, content } in files.iter().cloned() {
            self.put(match content {
                FileContent::Hashed { size, blake3 } => ManifestLine::File {
                    name,
                    size,
                    blake3: Some(blake3::Hash::from(blake3).to_string()),
                },
                FileContent::Unreadable { size } => ManifestLine::File { name, size, blake3: None },
                FileContent::Foreign => ManifestLine::Foreign { name },
            })?;
        }
        Ok(())
    }

    fn partition(&mut self, partition: &ListedPartition) -> io::Result<()> {
        let print = &partition.print;
        self.put(ManifestLine::Partition(Box::new(PartitionLine {
            name: partition.name.clone(),
            topic_id: print.topic_id.map(|id| id.to_string()),
            partial: print.is_partial.then_some(true),
            start: print.start,
            end: print.end,
            high_watermark: print.high_watermark,
            log_start: print.log_start,
            first_dirty: print.first_dirty,
            compacted: print.is_compacted,
            epochs: print.epochs.iter().map(|run| (run.epoch, run.first, run.last)).collect(),
            epoch_checkpoint: print.checkpoint.clone(),
            end_after_start: match partition.after_start {
                AfterStart::EndsAt(end) => Some(end),
                _ => None,
            },
            stray: (partition.after_start == AfterStart::Stray).then_some(true),
            assignment: partition.assignment.clone().map(|it| {
                let Assignment { replicas, isr, elr, last_known_elr, leader, .. } = it;
                (replicas, isr, elr, last_known_elr, leader, it.leader_epoch, it.partition_epoch)
            }),
            unclean: partition.elects_uncleanly.then_some(true),
        })))?;
        self.files(&partition.files)?;
        for fault in &print.faults {
            self.put(ManifestLine::Flaw(FlawLine::of(fault)))?;
        }
        let mut next = print.start;
        for spans in print.spans.chunks(SPANS_PER_LINE) {
            self.put(ManifestLine::Ranges { digests: spans::encode(spans, next) })?;
            next = spans.last().map_or(next, |span| span.last.saturating_add(1));
        }
        Ok(())
    }
}
