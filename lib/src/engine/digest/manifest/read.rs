//! Reads a manifest back. Nothing in it is believed before its checksum holds.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use serde_json::Value;

use super::{
    DirIdentity, FileContent, ListedDir, ListedFile, ListedPartition, Manifest, ManifestError,
    ManifestErrorKind, SIGNATURE, VERSION, inside, spans,
};
use crate::base::{Offset, Uuid};
use crate::engine::digest::{DigestFault, EpochSpan, Fingerprint};
use crate::engine::finding::{Code, Finding, Severity, words};
use crate::engine::log::Impact;

const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";
const CHECKSUM_LINE: &[u8] = br#"{"type":"checksum""#;
const MAX_LINE_BYTES: u64 = 16 << 20;

impl Manifest {
    /// Reads the manifest at `path`.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, ManifestError> {
        let path = path.as_ref();
        let failed =
            |cause| ManifestError { path: path.to_owned(), cause: ManifestErrorKind::Io(cause) };
        Manifest::read(File::open(path).map_err(failed)?, path)
    }

    /// Reads a manifest that reports will call `path`. CRLF and a byte order mark do no harm.
    pub fn read(input: impl Read, path: impl AsRef<Path>) -> Result<Self, ManifestError> {
        let mut manifest = Manifest { path: path.as_ref().to_owned(), ..Manifest::default() };
        match manifest.read_lines(BufReader::new(input)) {
            Ok(()) => Ok(manifest),
            Err(cause) => Err(ManifestError { path: manifest.path, cause }),
        }
    }

    /// Whether `path` is a regular file that starts like a manifest, of any version.
    pub fn is_at(path: impl AsRef<Path>) -> bool {
        let mut start = Vec::new();
        path.as_ref().is_file()
            && File::open(path).and_then(|file| file.take(64).read_to_end(&mut start)).is_ok()
            && !matches!(check_signature(&start), Err(ManifestErrorKind::NotAManifest))
    }

    fn read_lines(&mut self, mut input: impl BufRead) -> Result<(), ManifestErrorKind> {
        let mut hasher = blake3::Hasher::new();
        let mut malformed = None;
        let mut buffer = Vec::new();
        for number in 1.. {
            buffer.clear();
            input
                .by_ref()
                .take(MAX_LINE_BYTES)
                .read_until(b'\n', &mut buffer)
                .map_err(ManifestErrorKind::Io)?;
            let line = if number == 1 { check_signature(&buffer)? } else { &buffer };
            if line.is_empty() {
                break;
            }
            let line = line.trim_ascii_end();
            let object = serde_json::from_slice::<Value>(line).unwrap_or_default();
            if let Some(version) =
                object["version"].as_u64().filter(|&v| number == 1 && v > VERSION)
            {
                return Err(ManifestErrorKind::Newer(version));
            }
            if line.starts_with(CHECKSUM_LINE) && object.is_object() {
                let mut rest = Vec::new();
                input.take(MAX_LINE_BYTES).read_to_end(&mut rest).map_err(ManifestErrorKind::Io)?;
                let holds = object["blake3"].as_str() == Some(&hasher.finalize().to_hex());
                return match holds && rest.trim_ascii().is_empty() {
                    true => {
                        malformed.map_or(Ok(()), |line| Err(ManifestErrorKind::Malformed { line }))
                    }
                    false => Err(ManifestErrorKind::Altered),
                };
            }
            hasher.update(line).update(b"\n");
            if malformed.is_none() && self.add(&object).is_none() {
                malformed = Some(number);
            }
        }
        Err(ManifestErrorKind::Cut)
    }

    fn add(&mut self, line: &Value) -> Option<()> {
        let name = || line["name"].as_str().map(str::to_owned);
        match line["type"].as_str()? {
            "log_dir" => self.log_dirs.push(log_dir(line)?),
            "partition" => {
                let partition =
                    ListedPartition { name: name()?, print: print(line)?, files: vec![] };
                self.log_dirs.last_mut()?.partitions.push(partition);
            }
            type_ @ ("file" | "foreign") => {
                let content = if type_ == "file" { content(line)? } else { FileContent::Foreign };
                let dir = self.log_dirs.last_mut()?;
                let files =
                    dir.partitions.last_mut().map_or(&mut dir.files, |last| &mut last.files);
                files.push(ListedFile { name: name()?, content });
            }
            "flaw" => {
                let path = self.path_of(self.log_dirs.last()?);
                let partition = self.log_dirs.last_mut()?.partitions.last_mut()?;
                partition.print.add_flaw(flaw(line, &inside(&path, &partition.name))?);
            }
            "ranges" => {
                let print = &mut self.log_dirs.last_mut()?.partitions.last_mut()?.print;
                let next =
                    print.spans.last().map_or(print.start, |span| span.last.saturating_add(1));
                spans::decode(line["digests"].as_str()?, next, &mut print.spans)?;
            }
            // Later releases may add types without raising the version.
            _ => {}
        }
        Some(())
    }
}

/// The first line without its byte order mark.
fn check_signature(start: &[u8]) -> Result<&[u8], ManifestErrorKind> {
    let line = start.strip_prefix(BYTE_ORDER_MARK).unwrap_or(start);
    if line.starts_with(SIGNATURE.as_bytes()) {
        return Ok(line);
    }
    let narrowed = start.iter().copied().filter(|byte| !matches!(byte, 0 | 0xfe | 0xff));
    match narrowed.take(SIGNATURE.len()).eq(SIGNATURE.bytes()) {
        true => Err(ManifestErrorKind::Utf16),
        false => Err(ManifestErrorKind::NotAManifest),
    }
}

/// `None` if the field is there and `read` cannot make sense of it.
fn optional<T>(field: &Value, read: impl FnOnce(&Value) -> Option<T>) -> Option<Option<T>> {
    if field.is_null() { Some(None) } else { read(field).map(Some) }
}

fn offset(field: &Value) -> Option<Offset> {
    field.as_i64().filter(|&offset| offset >= 0)
}

fn int(field: &Value) -> Option<i32> {
    field.as_i64()?.try_into().ok()
}

fn uuid(field: &Value) -> Option<Uuid> {
    Uuid::parse(field.as_str()?)
}

fn rows<T>(field: &Value, read: impl Fn(&Value) -> Option<T>) -> Option<Vec<T>> {
    field.as_array()?.iter().map(read).collect()
}

fn log_dir(line: &Value) -> Option<ListedDir> {
    let identity = DirIdentity {
        cluster_id: optional(&line["cluster_id"], |id| id.as_str().map(str::to_owned))?,
        node_id: optional(&line["node_id"], int)?,
        directory_id: optional(&line["directory_id"], uuid)?,
    };
    let (name, is_whole) = (line["path"].as_str()?.to_owned(), line["whole"].as_bool()?);
    Some(ListedDir { name, identity, is_whole, ..ListedDir::default() })
}

fn content(line: &Value) -> Option<FileContent> {
    let size = line["size"].as_u64()?;
    let hash = optional(&line["blake3"], |hex| blake3::Hash::from_hex(hex.as_str()?).ok())?;
    Some(hash.map_or(FileContent::Unreadable { size }, |hash| FileContent::Hashed {
        size,
        blake3: hash.into(),
    }))
}

fn print(line: &Value) -> Option<Fingerprint> {
    let run = |row: &Value| {
        Some(EpochSpan { epoch: int(&row[0])?, first: offset(&row[1])?, last: offset(&row[2])? })
            .filter(|run| run.first <= run.last)
    };
    let print = Fingerprint {
        topic_id: optional(&line["topic_id"], uuid)?,
        is_partial: optional(&line["partial"], Value::as_bool)?.unwrap_or(false),
        start: offset(&line["start"])?,
        end: offset(&line["end"])?,
        high_watermark: optional(&line["high_watermark"], Value::as_i64)?,
        log_start: optional(&line["log_start"], Value::as_i64)?,
        first_dirty: optional(&line["first_dirty"], Value::as_i64)?,
        is_compacted: optional(&line["compacted"], Value::as_bool)?,
        epochs: rows(&line["epochs"], run)?,
        checkpoint: rows(&line["epoch_checkpoint"], |row| Some((int(&row[0])?, row[1].as_i64()?)))?,
        ..Fingerprint::default()
    };
    let is_ordered = print.epochs.is_sorted_by(|a, b| a.last <= b.first);
    (is_ordered && print.start <= print.end).then_some(print)
}

fn flaw(line: &Value, partition: &Path) -> Option<DigestFault> {
    let last = optional(&line["last"], Value::as_i64)?;
    let hidden = offset(&line["first"])?..=last.unwrap_or(Offset::MAX);
    // A code from a later release still says that these offsets were not vouched for.
    let code = Code::from_name(line["code"].as_str()?).unwrap_or(Code::UNSUPPORTED_FORMAT);
    let severity = if line["severity"] == "error" { Severity::Error } else { Severity::Warning };
    let place = match last {
        Some(_) if !hidden.is_empty() => words::offsets(&hidden),
        _ => format!("offset {}", hidden.start()),
    };
    let message = format!("when the manifest was made, at {place}: {}", code.title());
    let mut finding =
        Finding::new(code, &inside(partition, line["file"].as_str()?), message).at_most(severity);
    if last.is_some() && !hidden.is_empty() {
        finding = finding.with_offsets(hidden.clone(), false);
    }
    let impact = match severity {
        _ if code.means_unchecked() => Impact::Unchecked,
        Severity::Error => Impact::Proven,
        _ => Impact::Likely,
    };
    Some(DigestFault { hidden, impact, is_misnumbering: code == Code::BATCH_OFFSET_WRONG, finding })
}
