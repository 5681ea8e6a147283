use fieldwork::Fieldwork;

use super::{Finding, Severity};

/// What a run covered and found.
#[derive(Clone, Debug, Default, Fieldwork)]
#[fieldwork(get(doc_template = "{}"))]
#[must_use = "a run that was not complete proves nothing"]
pub struct Summary {
    /// The number of errors.
    errors: u64,
    /// The number of warnings.
    warnings: u64,
    /// The number of notes.
    notes: u64,
    /// How many of the findings say that something [was not checked](crate::Code::means_unchecked).
    unchecked: u64,
    /// Whether the run was cancelled, or stopped by its callback.
    pub(crate) was_stopped: bool,
    /// The partition directories covered.
    pub(crate) partitions: u64,
    /// The files read.
    pub(crate) files: u64,
    /// The size of those files, without the zeros that they were preallocated with.
    pub(crate) bytes: u64,
    /// The intact batches in segments.
    pub(crate) batches: u64,
    /// The data records in those batches. Control records are not counted.
    pub(crate) records: u64,
    /// How many things would abort a broker's start, or take a log dir offline.
    pub(crate) start_blockers: u64,
    /// How many intact data records a start would wrongly delete, or set aside as stray.
    #[field(get = records_lost_at_start)]
    pub(crate) start_losses: u64,
}

impl Summary {
    /// The same summary with its counts of findings at zero, for a report that will count other findings.
    pub(crate) fn without_findings(self) -> Self {
        Summary { errors: 0, warnings: 0, notes: 0, unchecked: 0, ..self }
    }

    pub(crate) fn count(&mut self, finding: &Finding) {
        match Severity::of(finding.problem.impact) {
            Severity::Error => self.errors += 1,
            Severity::Warning => self.warnings += 1,
            Severity::Note => self.notes += 1,
        }
        self.unchecked += u64::from(finding.problem.is_unchecked());
    }

    /// Whether the run reached its end, and nothing was left unchecked on the way.
    pub fn is_complete(&self) -> bool {
        !self.was_stopped && self.unchecked == 0
    }
}
