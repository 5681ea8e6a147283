//! How a run ends.

use std::process::ExitCode;
use std::{fmt, io};

use kfsck::Summary;
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Clean = 0,
    ErrorsFound = 1,
    CouldNotRun = 2,
    Incomplete = 3,
}

impl Status {
    /// A search follows grep.
    pub const NO_MATCH: Status = Status::ErrorsFound;
}

impl From<Status> for ExitCode {
    fn from(status: Status) -> Self {
        ExitCode::from(status as u8)
    }
}

/// The figures of a summary line. A command may add what it found without the library's help.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Totals {
    #[serde(skip)]
    pub was_stopped: bool,
    pub errors: u64,
    pub warnings: u64,
    pub notes: u64,
    /// The warnings that only say that something was not checked.
    pub unchecked: u64,
    pub partitions: u64,
    pub files: u64,
    pub bytes: u64,
    pub batches: u64,
    pub records: u64,
    /// Only for the commands that model a broker's start.
    #[serde(flatten)]
    pub start: Option<StartTotals>,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct StartTotals {
    #[serde(rename = "start_blockers")]
    pub blockers: u64,
    #[serde(rename = "records_lost_at_start")]
    pub lost_records: u64,
}

impl Totals {
    pub fn of(summary: &Summary) -> Self {
        let mut totals = Totals::default();
        totals.add(summary);
        totals
    }

    pub fn add(&mut self, summary: &Summary) {
        self.was_stopped |= summary.was_stopped();
        self.errors += summary.errors();
        self.warnings += summary.warnings();
        self.notes += summary.notes();
        self.unchecked += summary.unchecked();
        self.partitions += summary.partitions();
        self.files += summary.files();
        self.bytes += summary.bytes();
        self.batches += summary.batches();
        self.records += summary.records();
    }

    pub fn add_with_start(&mut self, summary: &Summary) {
        self.add(summary);
        let (blockers, lost_records) = (summary.start_blockers(), summary.records_lost_at_start());
        self.start = Some(StartTotals { blockers, lost_records });
    }

    pub fn is_complete(&self) -> bool {
        !self.was_stopped && self.unchecked == 0
    }

    /// What could not be checked is never a fault, however strict the run.
    pub fn status(&self, is_strict: bool) -> Status {
        if self.errors > 0 || (is_strict && self.warnings > self.unchecked) {
            Status::ErrorsFound
        } else if self.is_complete() {
            Status::Clean
        } else {
            Status::Incomplete
        }
    }
}

/// Why a command could not run.
#[derive(Debug)]
pub enum Failure {
    Input(kfsck::Error),
    Output(io::Error),
    Refused(String),
}

pub fn refuse<T>(reason: impl Into<String>) -> Result<T, Failure> {
    Err(Failure::Refused(reason.into()))
}

impl From<kfsck::Error> for Failure {
    fn from(error: kfsck::Error) -> Self {
        Failure::Input(error)
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Failure::Input(error) => error.fmt(f),
            Failure::Output(error) => write!(f, "cannot write the output: {error}"),
            Failure::Refused(reason) => f.write_str(reason),
        }
    }
}
