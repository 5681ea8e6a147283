//! A log or a KRaft snapshot: where the tool stops, and what is done about it.

use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::ops::ControlFlow;

use super::finding::DumpLogFinding;
use super::frame::{DumpLogBatch, Jump};
use super::walk::{Halt, Walk};
use super::{DumpLogFile, checked};
use crate::base::Position;
use crate::engine::finding::{Finding, Impact};

impl DumpLogFile {
    /// Reads the batches of a log or a KRaft snapshot that lie within its first `max_bytes`.
    ///
    /// `render` runs on worker threads, and adds one batch to a page. `deliver` gets the pages on
    /// the calling thread, in file order. It must empty each, since pages are used again.
    ///
    /// Where the tool ends early, so does this. Where it throws, this goes on at the next intact
    /// batch.
    pub fn batches<Page: Default + Send>(
        &mut self,
        max_bytes: Option<u64>,
        render: impl Fn(&mut Page, DumpLogBatch<'_>) + Sync,
        mut deliver: impl FnMut(&mut Page) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        let file = self.file.clone();
        let mut walk = match Walk::open(&file, 0, max_bytes.unwrap_or(u64::MAX)) {
            Ok(walk) => walk,
            Err(error) => {
                self.fail(error.reason());
                return ControlFlow::Continue(());
            }
        };
        let faults = LazyCell::new(|| checked(&file, Impact::Likely));
        let mut true_jumps = BTreeMap::new();
        let mut deliver = |page: &mut Page, jumps: &[Jump]| {
            // Offsets never go back. They leap forward after compaction, which the check knows.
            let is_true = |jump: &&Jump| {
                jump.after <= jump.before || faults.iter().any(|fault| touches(fault, jump))
            };
            true_jumps.extend(jumps.iter().filter(is_true).map(|jump| (jump.before, jump.after)));
            deliver(page)
        };
        loop {
            let halt = walk.run(&render, &mut deliver)?;
            let next_batch = self.after_halt(&mut walk, halt, max_bytes.is_some());
            if !next_batch.is_some_and(|position| walk.resume(position)) {
                break;
            }
        }
        walk.trace.failures.iter().for_each(|failure| self.fail(failure));
        if walk.trace.more_failures > 0 {
            self.fail(format!("and {} more", walk.trace.more_failures));
        }
        for (before, after) in true_jumps {
            self.findings.push(DumpLogFinding::NonConsecutive { before, after });
        }
        ControlFlow::Continue(())
    }

    /// Records why the walk halted, and says where it should go on.
    fn after_halt(
        &mut self,
        walk: &mut Walk<'_>,
        halt: Halt,
        is_limited: bool,
    ) -> Option<Position> {
        let tool_ends_here = matches!(halt, Halt::Short) && walk.trace.failures.is_empty();
        if matches!(halt, Halt::End) || (matches!(halt, Halt::Short) && is_limited) {
            return None;
        }
        let skipped = walk.look_past_halt().map_err(|error| self.fail(error.reason())).ok()?;
        if matches!(halt, Halt::Short) && (tool_ends_here || skipped.next_batch.is_none()) {
            self.findings.push(DumpLogFinding::InvalidTail(walk.left()));
            if let Some(position) = skipped.next_batch {
                self.remark(format!(
                    "intact batches follow from byte {position}, and `kfsck dump` prints them"
                ));
            }
            return None;
        }
        if skipped.is_padding {
            self.judge_padding(walk.position);
            return None;
        }
        if skipped.faults.is_empty() {
            let reason = match halt {
                Halt::Unreadable(error) => error.to_string(),
                _ => "no batch starts here".to_owned(),
            };
            walk.trace.add_failure(format!("byte {}: {reason}", walk.position));
        }
        skipped.faults.into_iter().for_each(|fault| walk.trace.add_failure(fault));
        skipped.next_batch
    }

    fn judge_padding(&mut self, start: Position) {
        let reaches_zeros = |finding: &Finding| finding.bytes().is_some_and(|at| at.end > start);
        match checked(&self.file, Impact::Proven).into_iter().find(reaches_zeros) {
            Some(finding) => self.fail(finding.message()),
            None => self
                .remark(format!("only zeros follow from byte {start}, as in a preallocated file")),
        }
    }
}

fn touches(Finding { problem, .. }: &Finding, jump: &Jump) -> bool {
    problem.bytes.as_ref().is_some_and(|it| (it.start..=it.end).contains(&jump.position))
        || problem
            .offsets
            .as_ref()
            .is_some_and(|it| *it.start() < jump.after && *it.end() > jump.before)
}
