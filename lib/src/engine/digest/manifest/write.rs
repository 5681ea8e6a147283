//! Writes a manifest as JSON lines.

use std::io::{self, Write};

use serde_json::{Value, json};

use super::{FileContent, ListedFile, ListedPartition, Manifest, SIGNATURE, VERSION, spans};
use crate::engine::finding::words;

/// Keeps lines short enough for any tool.
const SPANS_PER_LINE: usize = 256;

impl Manifest {
    /// Writes the manifest. The same files give the same bytes, on any host and at any time.
    pub fn write(&self, out: impl Write) -> io::Result<()> {
        let mut lines = Lines { out, hasher: blake3::Hasher::new() };
        lines.put(format!("{SIGNATURE},\"version\":{VERSION}}}\n"))?;
        for dir in &self.log_dirs {
            let identity = &dir.identity;
            lines.object(
                "log_dir",
                [
                    ("path", json!(dir.name)),
                    ("whole", json!(dir.is_whole)),
                    ("cluster_id", json!(identity.cluster_id)),
                    ("node_id", json!(identity.node_id)),
                    ("directory_id", json!(identity.directory_id.map(|id| id.to_string()))),
                ],
            )?;
            lines.files(&dir.files)?;
            dir.partitions.iter().try_for_each(|partition| lines.partition(partition))?;
        }
        let checksum = lines.hasher.finalize().to_hex();
        lines.object("checksum", [("blake3", json!(checksum.as_str()))])?;
        lines.out.flush()
    }
}

struct Lines<W> {
    out: W,
    hasher: blake3::Hasher,
}

impl<W: Write> Lines<W> {
    fn put(&mut self, line: String) -> io::Result<()> {
        self.hasher.update(line.as_bytes());
        self.out.write_all(line.as_bytes())
    }

    /// Keeps the order of `fields`, and leaves the null ones out.
    fn object<const N: usize>(
        &mut self,
        type_: &str,
        fields: [(&str, Value); N],
    ) -> io::Result<()> {
        let fields = fields.iter().filter(|(_, value)| !value.is_null());
        let fields: String = fields.map(|(key, value)| format!(",\"{key}\":{value}")).collect();
        self.put(format!("{{\"type\":\"{type_}\"{fields}}}\n"))
    }

    fn files(&mut self, files: &[ListedFile]) -> io::Result<()> {
        files.iter().try_for_each(|file| {
            let name = ("name", json!(file.name));
            match file.content {
                FileContent::Hashed { size, blake3 } => {
                    let hash = blake3::Hash::from_bytes(blake3).to_hex();
                    self.object(
                        "file",
                        [name, ("size", json!(size)), ("blake3", json!(hash.as_str()))],
                    )
                }
                FileContent::Unreadable { size } => {
                    self.object("file", [name, ("size", json!(size))])
                }
                FileContent::Foreign => self.object("foreign", [name]),
            }
        })
    }

    fn partition(&mut self, partition: &ListedPartition) -> io::Result<()> {
        let print = &partition.print;
        let epochs: Vec<_> =
            print.epochs.iter().map(|run| (run.epoch, run.first, run.last)).collect();
        self.object(
            "partition",
            [
                ("name", json!(partition.name)),
                ("topic_id", json!(print.topic_id.map(|id| id.to_string()))),
                ("partial", json!(print.is_partial.then_some(true))),
                ("start", json!(print.start)),
                ("end", json!(print.end)),
                ("high_watermark", json!(print.high_watermark)),
                ("log_start", json!(print.log_start)),
                ("first_dirty", json!(print.first_dirty)),
                ("compacted", json!(print.is_compacted)),
                ("epochs", json!(epochs)),
                ("epoch_checkpoint", json!(print.checkpoint)),
            ],
        )?;
        self.files(&partition.files)?;
        for flaw in &print.flaws {
            let finding = &flaw.finding;
            self.object(
                "flaw",
                [
                    ("code", json!(finding.code().name())),
                    ("severity", json!(finding.severity().to_string())),
                    ("file", json!(words::file_name(finding.path()))),
                    ("first", json!(flaw.hidden.start())),
                    ("last", json!(Some(flaw.hidden.end()).filter(|&&last| last < i64::MAX))),
                ],
            )?;
        }
        let mut next = print.start;
        for spans in print.spans.chunks(SPANS_PER_LINE) {
            self.object("ranges", [("digests", json!(spans::encode(spans, next)))])?;
            next = spans.last().map_or(next, |span| span.last.saturating_add(1));
        }
        Ok(())
    }
}
