use super::{Finding, Severity};

/// What a run covered and found.
#[derive(Clone, Debug, Default)]
#[must_use = "a run that was not complete proves nothing"]
pub struct Summary {
    errors: u64,
    warnings: u64,
    notes: u64,
    unchecked: u64,
    pub(crate) was_stopped: bool,
    pub(crate) partitions: u64,
    pub(crate) files: u64,
    pub(crate) bytes: u64,
    pub(crate) batches: u64,
    pub(crate) records: u64,
    pub(crate) start_blockers: u64,
    pub(crate) start_losses: u64,
}

impl Summary {
    /// What was read, for a report that will count other findings.
    pub(crate) fn without_findings(self) -> Self {
        Summary { errors: 0, warnings: 0, notes: 0, unchecked: 0, ..self }
    }

    pub(crate) fn count(&mut self, finding: &Finding) {
        *match Severity::of(finding.problem.impact) {
            Severity::Error => &mut self.errors,
            Severity::Warning => &mut self.warnings,
            Severity::Note => &mut self.notes,
        } += 1;
        self.unchecked += u64::from(finding.problem.is_unchecked());
    }

    /// Whether the run reached its end, and nothing was left unchecked on the way.
    pub fn is_complete(&self) -> bool {
        !self.was_stopped && self.unchecked == 0
    }

    /// Whether the run was cancelled, or stopped by its callback.
    pub fn was_stopped(&self) -> bool {
        self.was_stopped
    }

    /// The number of errors.
    pub fn errors(&self) -> u64 {
        self.errors
    }

    /// The number of warnings.
    pub fn warnings(&self) -> u64 {
        self.warnings
    }

    /// The number of notes.
    pub fn notes(&self) -> u64 {
        self.notes
    }

    /// How many of the findings say that something [was not checked](crate::Code::means_unchecked).
    pub fn unchecked(&self) -> u64 {
        self.unchecked
    }

    /// The partition directories covered.
    pub fn partitions(&self) -> u64 {
        self.partitions
    }

    /// The files read.
    pub fn files(&self) -> u64 {
        self.files
    }

    /// The size of those files, without the zeros that they were preallocated with.
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// The intact batches in segments.
    pub fn batches(&self) -> u64 {
        self.batches
    }

    /// The data records in those batches. Control records are not counted.
    pub fn records(&self) -> u64 {
        self.records
    }

    /// How many things would abort a broker's start, or take a log dir offline.
    pub fn start_blockers(&self) -> u64 {
        self.start_blockers
    }

    /// How many intact data records a start would wrongly delete, or set aside as stray.
    pub fn records_lost_at_start(&self) -> u64 {
        self.start_losses
    }
}
