//! The analyses on a disk that fails. It lives in the crate, since the store is private.

use std::ffi::OsString;
use std::io;
use std::ops::{ControlFlow, Range};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use kfsck_testdata::{Batch, Codec, Log, LogDir, damage};

use crate::base::Position;
use crate::base::limits::Limits;
use crate::io::inventory::discover::discover;
use crate::io::store::{DiskStore, FileNode, ReadAt, Store};
use crate::{Check, Code, Finding, Inventory, Query, QueryOutput, Resources, Severity, Summary};

const EIO: i32 = 5;

#[derive(Clone, Debug)]
enum Fault {
    BadBytes(Range<Position>),
    /// The file was listed at its full size.
    ShrunkTo(Position),
    /// Neither opening the file nor listing the directory is allowed.
    Denied,
    /// A broker holds the log dir. Once a segment has been opened, listing the directory fails.
    UnlistedBesideBroker(io::ErrorKind),
    /// The same, but the listing fails only to give the sizes.
    UnsizedBesideBroker,
}

#[derive(Debug)]
struct FailingDisk {
    disk: DiskStore,
    path: PathBuf,
    fault: Fault,
    has_opened_a_segment: AtomicBool,
}

impl FailingDisk {
    fn admit(&self, path: &Path) -> io::Result<()> {
        match self.fault {
            Fault::Denied if path == self.path => Err(io::ErrorKind::PermissionDenied.into()),
            _ => Ok(()),
        }
    }
}

impl Store for FailingDisk {
    fn list(&self, directory: &Path) -> io::Result<Vec<(OsString, io::Result<FileNode>)>> {
        let entries = self.admit(directory).and_then(|()| self.disk.list(directory))?;
        if directory != self.path || !self.has_opened_a_segment.load(Ordering::SeqCst) {
            return Ok(entries);
        }
        let without_size = |(name, _)| (name, Err(io::Error::from_raw_os_error(EIO)));
        match self.fault {
            Fault::UnlistedBesideBroker(kind) => Err(kind.into()),
            Fault::UnsizedBesideBroker => Ok(entries.into_iter().map(without_size).collect()),
            _ => Ok(entries),
        }
    }

    fn stat(&self, path: &Path) -> io::Result<FileNode> {
        self.disk.stat(path)
    }

    fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
        self.disk.resolve(path)
    }

    fn open(&self, path: &Path) -> io::Result<Box<dyn ReadAt>> {
        let file = self.admit(path).and_then(|()| self.disk.open(path))?;
        if path.extension() == Some("log".as_ref()) {
            self.has_opened_a_segment.store(true, Ordering::SeqCst);
        }
        if path == self.path || path.ends_with(".lock") {
            return Ok(Box::new(FailingFile(file, self.fault.clone())));
        }
        Ok(file)
    }

    fn limits(&self) -> &Limits {
        self.disk.limits()
    }
}

struct FailingFile(Box<dyn ReadAt>, Fault);

impl ReadAt for FailingFile {
    fn read_at(&self, buffer: &mut [u8], position: Position) -> io::Result<usize> {
        let end = position + buffer.len() as u64;
        match &self.1 {
            Fault::BadBytes(bad) if position < bad.end && bad.start < end => {
                Err(io::Error::from_raw_os_error(EIO))
            }
            &Fault::ShrunkTo(len) => {
                let left = len.min(end).saturating_sub(position) as usize;
                self.0.read_at(&mut buffer[..left], position)
            }
            _ => self.0.read_at(buffer, position),
        }
    }

    fn is_locked(&self) -> bool {
        matches!(self.1, Fault::UnlistedBesideBroker(_) | Fault::UnsizedBesideBroker)
    }
}

fn inventory(dir: &LogDir, path: &str, fault: Fault) -> Inventory {
    let (disk, has_opened_a_segment) = Default::default();
    let disk = FailingDisk { disk, path: dir.path(path), fault, has_opened_a_segment };
    discover(Arc::new(disk), [dir.root()], Vec::new(), Default::default()).unwrap()
}

fn check(inventory: &Inventory, threads: usize) -> (Vec<Finding>, Summary) {
    let resources = Resources::default().threads(threads.try_into().unwrap());
    let mut alarms = Vec::new();
    let summary = Check::new().resources(resources).run(inventory, |finding| {
        alarms.extend(Some(finding).filter(|finding| finding.severity() > Severity::Note));
        ControlFlow::Continue(())
    });
    (alarms, summary)
}

fn readable_offsets(inventory: &Inventory) -> Vec<i64> {
    let mut offsets = Vec::new();
    let _ = Query::new().run(
        inventory,
        |found: &mut Vec<i64>, selected| found.extend(selected.records().map(|it| it.offset())),
        |output| {
            if let QueryOutput::Gathered(found) = output {
                offsets.extend(found);
            }
            ControlFlow::Continue(())
        },
    );
    offsets
}

#[track_caller]
fn assert_only_unreadable(inventory: &Inventory, what: &str) -> Vec<Finding> {
    let (alarms, summary) = check(inventory, 1);
    let codes: Vec<_> = alarms.iter().map(Finding::code).collect();
    assert_eq!(codes, [Code::UNREADABLE], "{what}: {alarms:#?}");
    assert_eq!((summary.errors(), summary.is_complete()), (0, false), "{what}");
    alarms
}

/// With an abort, two epochs, and batches that are smaller and larger than a page.
fn log() -> Log {
    let log = Log::default().fill(10).roll().fill(9).push(Batch::sample(9).in_transaction(4));
    let log = log.fill(5).push(Batch::sample(120)).push(Batch::marker(4, false)).elect(2).fill(9);
    log.push(Batch::sample(50).stored_as(2, Codec::Gzip)).fill(3).roll().fill(9)
}

#[test]
fn undelete_passes_over_a_bad_block_and_counts_it() {
    let dir = LogDir::stopped(&Log::default().fill(60));
    let (path, bad) = (dir.path("t-0/0.log"), 4096..8192);
    let (disk, has_opened_a_segment) = Default::default();
    let fault = Fault::BadBytes(4096..8192);
    let disk = FailingDisk { disk, path: path.clone(), fault, has_opened_a_segment };
    let image = crate::DiskImage::in_store(Arc::new(disk), &path).unwrap();
    let no_log_dirs = Inventory::assembled(dir.root(), std::iter::empty(), &Limits::DEFAULT);
    let plan = crate::Undelete::new().image(image).plan(&no_log_dirs).unwrap();

    let mut spared = damage::frames(&dir.read("t-0/0.log"));
    spared.retain(|frame| frame.end <= bad.start || bad.end <= frame.start);
    assert!(spared.last().unwrap().start > bad.end);
    assert_eq!(plan.unreadable_bytes, bad.len() as u64);
    // These batches are all alike, so the end of another can complete one that is cut.
    let whole = plan.partitions.iter().map(|it| it.batches - it.rejoined_batches);
    assert_eq!(whole.sum::<u64>(), spared.len() as u64);
}

#[test]
fn a_bad_page_loses_only_the_batches_on_it_and_is_no_damage() {
    let log = log();
    let dir = LogDir::stopped(&log);
    for file in ["t-0/100.log".to_owned(), format!("t-0/{}.log", log.last_base())] {
        let segment = dir.read(&file);
        let base_at = |at: usize| i64::from_be_bytes(segment[at..at + 8].try_into().unwrap());
        let end = if file == "t-0/100.log" { log.last_base() } else { log.end_offset() };
        for start in (0..segment.len()).step_by(4096) {
            let mut touched = damage::frames(&segment);
            touched.retain(|frame| frame.start < start + 4096 && start < frame.end);
            let after = touched.last().unwrap().end;
            let lost =
                base_at(touched[0].start)..if after < segment.len() { base_at(after) } else { end };

            let inventory = inventory(&dir, &file, Fault::BadBytes(start as u64..start as u64 + 1));
            let alarms = assert_only_unreadable(&inventory, &format!("{file} at {start}"));
            assert_eq!(alarms[0].offsets(), Some(lost.start..=lost.end - 1), "{file} at {start}");
            let kept: Vec<_> = (0..log.end_offset()).filter(|at| !lost.contains(at)).collect();
            assert_eq!(readable_offsets(&inventory), kept, "{file} at {start}");
        }
    }
}

#[test]
fn a_bad_page_where_threads_divide_a_segment_is_one_finding() {
    let dir =
        LogDir::stopped(&(0..9).fold(Log::default(), |log, _| {
            log.push(Batch::of_values([vec![b'x'; 500_000]])).fill(3)
        }));
    let inventory =
        inventory(&dir, "t-0/0.log", Fault::BadBytes((4 << 20) - 4096..(4 << 20) + 4096));
    let alarms = assert_only_unreadable(&inventory, "one thread");
    assert_eq!(alarms[0].offsets(), Some(248..=248));
    assert_eq!(format!("{:?}", check(&inventory, 3).0), format!("{alarms:?}"));
}

#[test]
fn a_locked_lost_and_found_beside_the_log_dir_is_no_concern() {
    let volume = LogDir::empty("volume");
    volume.copy_in(LogDir::stopped(&log()).root(), "logs");
    for (name, unreadable) in [("lost+found", 0), ("other", 1)] {
        std::fs::create_dir(volume.path(name)).unwrap();
        assert_eq!(inventory(&volume, name, Fault::Denied).unreadable().len(), unreadable);
    }
}

#[test]
fn any_file_that_fails_is_unreadable_and_nothing_is_concluded_from_it() {
    let dir = LogDir::stopped(&log());
    let mut tried = 0;
    for folder in ["", "t-0/"] {
        for entry in std::fs::read_dir(dir.path(folder)).unwrap().map(Result::unwrap) {
            let (name, len) = (entry.file_name(), entry.metadata().unwrap().len());
            let path = format!("{folder}{}", name.display());
            let faults = match entry.path().is_dir() {
                true => vec![Fault::Denied],
                // Only its presence counts.
                false if len == 0 || path == ".kafka_cleanshutdown" => continue,
                // A broker replaces these whole, so a shorter one is only a newer one.
                false if path.ends_with("checkpoint") => {
                    vec![Fault::Denied, Fault::BadBytes(0..len)]
                }
                false => vec![Fault::Denied, Fault::BadBytes(0..len), Fault::ShrunkTo(len / 2)],
            };
            for fault in faults {
                assert_only_unreadable(
                    &inventory(&dir, &path, fault.clone()),
                    &format!("{path} {fault:?}"),
                );
                tried += 1;
            }
        }
    }
    assert!(tried > 50);
}

#[test]
fn beside_a_broker_only_a_directory_that_is_gone_excuses_damage() {
    let dir = LogDir::killed(&Log::sample());
    dir.write(".lock", "");
    dir.edit("t-0/200.log", |log| log[5000] ^= 1);
    let codes = |fault| -> Vec<_> {
        check(&inventory(&dir, "t-0", fault), 1).0.iter().map(Finding::code).collect()
    };
    assert_eq!(
        codes(Fault::UnlistedBesideBroker(io::ErrorKind::Other)),
        [Code::BATCH_CRC_MISMATCH, Code::UNREADABLE]
    );
    assert_eq!(codes(Fault::UnsizedBesideBroker), [Code::BATCH_CRC_MISMATCH]);
    assert_eq!(codes(Fault::UnlistedBesideBroker(io::ErrorKind::NotFound)), []);
}
