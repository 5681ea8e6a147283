//! What the tests share.

use std::io::{self, Read};
use std::num::NonZeroUsize;
use std::ops::{ControlFlow, Range};
use std::path::Path;

use kfsck::{
    Check, Decompressor, Entry, Finding, Inventory, Resources, Scan, SegmentReader, Severity,
};
use kfsck_testdata::{LogDir, damage};

pub fn threads(count: usize) -> Resources {
    Resources::default().threads(NonZeroUsize::new(count).unwrap())
}

pub fn findings_with(check: Check, path: &Path) -> Vec<Finding> {
    let mut findings = Vec::new();
    let summary = check.run(&Inventory::open([path]).unwrap(), |finding| {
        findings.push(finding);
        ControlFlow::Continue(())
    });
    assert!(!summary.was_stopped());
    findings
}

pub fn findings(path: &Path) -> Vec<Finding> {
    findings_with(Check::new().resources(threads(1)), path)
}

/// The errors and warnings, each as `severity code` and then `first-last` if it has offsets.
/// Offsets that are only bounds end in `?`.
pub fn alarms_in(findings: &[Finding]) -> Vec<String> {
    let alarms =
        findings.iter().filter(|finding| finding.severity() > Severity::Note).map(|finding| {
            let doubt = if finding.offsets_are_exact() { "" } else { "?" };
            let offsets = finding
                .offsets()
                .map(|offsets| format!(" {}-{}{doubt}", offsets.start(), offsets.end()));
            format!("{} {}{}", finding.severity(), finding.code(), offsets.unwrap_or_default())
        });
    alarms.collect()
}

#[track_caller]
pub fn assert_alarms(dir: &LogDir, expected: &[&str]) {
    let findings = findings(dir.root());
    assert_eq!(alarms_in(&findings), expected, "{findings:#?}");
}

#[track_caller]
pub fn assert_quiet(dir: &LogDir) {
    assert_alarms(dir, &[]);
}

/// Changes the batch with this number in a segment, counting from 0.
pub fn edit_batch(dir: &LogDir, segment: &str, number: usize, change: impl FnOnce(&mut [u8])) {
    dir.edit(segment, |bytes| {
        let frame = damage::frames(bytes).swap_remove(number);
        change(&mut bytes[frame]);
    });
}

/// Where the batch with this number lies in a segment.
pub fn frame(dir: &LogDir, segment: &str, number: usize) -> Range<usize> {
    damage::frames(&dir.read(segment)).swap_remove(number)
}

/// The offsets of all records that a scan vouches for.
pub fn offsets_in(segment: &[u8]) -> Vec<i64> {
    let mut decompressor = Decompressor::new();
    let mut offsets = Vec::new();
    for batch in Scan::new(segment).filter_map(|entry| entry.intact_batch()) {
        offsets.extend(
            batch.records(&mut decompressor).unwrap().map(|record| record.unwrap().offset()),
        );
    }
    offsets
}

/// A stream that gives a few bytes at a time.
struct Trickle<'a>(&'a [u8], usize);

impl Read for Trickle<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = buffer.len().min(self.1);
        self.0.read(&mut buffer[..len])
    }
}

/// Scans `segment` from every kind of source, and checks that all agree and tile it.
#[track_caller]
pub fn scan_everywhere(segment: &[u8]) -> Vec<Entry<'_>> {
    fn assert_same<R: Read>(mut reader: SegmentReader<R>, entries: &[Entry<'_>]) {
        for entry in entries {
            assert_eq!(format!("{:?}", reader.next_entry()), format!("{:?}", Some(entry)));
        }
        assert!(reader.next_entry().is_none());
    }
    let entries: Vec<_> = Scan::new(segment).collect();
    let end = entries.iter().fold(0, |position, entry| {
        assert_eq!(entry.range().start, position, "{entries:#?}");
        entry.range().end
    });
    assert_eq!(end, segment.len() as u64);

    let dir = LogDir::empty("scan");
    dir.write("dense", segment);
    dir.copy_in(&dir.path("dense"), "sparse");
    assert_same(SegmentReader::new(Trickle(segment, 1 + segment.len() / 20_000)), &entries);
    assert_same(SegmentReader::open(dir.path("dense")).unwrap(), &entries);
    assert_same(SegmentReader::open(dir.path("sparse")).unwrap(), &entries);
    #[allow(unsafe_code)]
    // SAFETY: the file is this test's own, and nothing changes it.
    assert_same(unsafe { SegmentReader::open_mapped(dir.path("sparse")) }.unwrap(), &entries);
    entries
}
