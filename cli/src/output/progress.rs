//! The progress bar, which appears on a terminal once a run has taken a moment.

use std::io::IsTerminal;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use kfsck::{FileKind, FileState, Inventory, Progress};

const PATIENCE: Duration = Duration::from_millis(500);
const TICK: Duration = Duration::from_millis(100);
const TEMPLATE: &str =
    "{wide_bar} {binary_bytes}/{binary_total_bytes}  {binary_bytes_per_sec}  {eta} left";

/// Runs `work`, which must print only inside [`ProgressBar::suspend`]. It goes over the segments
/// `passes` times, and with none there is no bar.
pub fn showing<T>(
    passes: u64,
    inventory: &Inventory,
    progress: &Progress,
    work: impl FnOnce(&ProgressBar) -> T,
) -> T {
    over((passes > 0).then_some(|| passes * segment_bytes(inventory)), progress, work)
}

/// The same for work of so many `bytes`, which are counted only when the bar appears.
pub fn over<T>(
    bytes: Option<impl FnOnce() -> u64 + Send>,
    progress: &Progress,
    work: impl FnOnce(&ProgressBar) -> T,
) -> T {
    let bar = ProgressBar::hidden();
    let bytes = match bytes {
        Some(bytes) if std::io::stderr().is_terminal() => bytes,
        _ => return work(&bar),
    };
    let (running, finished) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        let shown = bar.clone();
        scope.spawn(move || {
            let is_running = |wait| finished.recv_timeout(wait) == Err(RecvTimeoutError::Timeout);
            if is_running(PATIENCE) {
                shown.set_style(
                    ProgressStyle::with_template(TEMPLATE).expect("the template is valid"),
                );
                shown.set_length(bytes());
                shown.set_draw_target(ProgressDrawTarget::stderr());
                while is_running(TICK) {
                    shown.set_position(progress.bytes());
                }
                shown.finish_and_clear();
            }
        });
        let result = work(&bar);
        drop(running);
        result
    })
}

/// Listing every partition a second time is worth it only for a run that is long anyway.
fn segment_bytes(inventory: &Inventory) -> u64 {
    let named = inventory.named_files().unwrap_or_default();
    let is_whole = |partition: &&kfsck::Partition| {
        !named.iter().any(|(_, of)| of.is_some_and(|of| of.path() == partition.path()))
    };
    let found = inventory
        .partitions()
        .filter(is_whole)
        .flat_map(|partition| partition.files().unwrap_or_default());
    let found = found.filter(|file| matches!(file.state(), FileState::Live | FileState::Copy));
    let files = found.chain(named.iter().map(|(file, _)| file.clone()));
    let logs = files.filter(|file| file.kind() == FileKind::Log);
    logs.map(|file| file.size()).sum::<u64>() + inventory.remote_bytes()
}
