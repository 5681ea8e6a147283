//! Where each finding goes, and in which words.

use std::path::Path;

use kfsck::__private::DumpLogFinding;

use crate::output::escape;

/// In the order in which they are printed, after all files.
const HEADINGS: [&str; 5] = [
    "Mismatches in :",
    "Found timestamp mismatch in :",
    "Found out of order timestamp in :",
    "The following indexed offsets are not found in :",
    "Non-consecutive offsets in ",
];

/// The findings that Kafka's tool keeps for the end of standard error.
#[derive(Default)]
pub struct Closing([String; HEADINGS.len()]);

/// What is printed as soon as a file ends.
#[derive(Default)]
pub struct Immediate {
    pub stdout: String,
    pub stderr: String,
}

impl Closing {
    /// Keeps what belongs under a heading, and returns the rest.
    pub fn add(&mut self, path: &Path, findings: &[DumpLogFinding]) -> Immediate {
        let mut now = Immediate::default();
        let mut sections: [String; HEADINGS.len()] = Default::default();
        let [offsets, times, disorder, not_found, jumps] = &mut sections;
        for finding in findings {
            let place = match finding {
                DumpLogFinding::OffsetMismatch { .. } => &mut *offsets,
                DumpLogFinding::TimeMismatch { .. } => &mut *times,
                DumpLogFinding::TimeOutOfOrder { .. } => &mut *disorder,
                DumpLogFinding::OffsetNotFound { .. } => &mut *not_found,
                DumpLogFinding::NonConsecutive { .. } => &mut *jumps,
                DumpLogFinding::InvalidTail(_) => &mut now.stdout,
                _ => &mut now.stderr,
            };
            place.push_str(&line(path, finding));
            place.push('\n');
        }
        for ((all, heading), lines) in self.0.iter_mut().zip(HEADINGS).zip(sections) {
            if !lines.is_empty() {
                let absolute = std::env::current_dir().unwrap_or_default().join(path);
                all.push_str(&format!("{heading}{}\n{lines}", absolute.display()));
            }
        }
        now
    }

    pub fn text(&self) -> String {
        self.0.concat()
    }
}

fn line(path: &Path, finding: &DumpLogFinding) -> String {
    match finding {
        DumpLogFinding::OffsetMismatch { indexed, found } => {
            format!("  Index offset: {indexed}, log offset: {found}")
        }
        DumpLogFinding::TimeMismatch { indexed, found } => {
            format!("  Index timestamp: {indexed}, log timestamp: {found}")
        }
        DumpLogFinding::TimeOutOfOrder { indexed, previous } => {
            format!("  Index timestamp: {indexed}, Previously indexed timestamp: {previous}")
        }
        DumpLogFinding::OffsetNotFound { indexed, found } => {
            format!("Indexed offset: {indexed}, found log offset: {}", found.unwrap_or(-1))
        }
        DumpLogFinding::NonConsecutive { before, after } => {
            format!("  {before} is followed by {after}")
        }
        DumpLogFinding::InvalidTail(bytes) => {
            let name = path.file_name().unwrap_or_default().display();
            format!("Found {bytes} invalid bytes at the end of {name}")
        }
        DumpLogFinding::SnapshotChecksum { stored, computed } => format!(
            "Snapshot is corrupt (CRC is no longer valid). Stored crc: {stored}. Computed crc: {computed}"
        ),
        DumpLogFinding::SnapshotLayout(reason) => {
            format!("Snapshot failed schema validation: {reason}")
        }
        DumpLogFinding::Remark(message) | DumpLogFinding::Failure(message) => {
            format!("kfsck: {}: {}", escape::path(path), escape::text(message))
        }
    }
}
