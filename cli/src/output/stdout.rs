//! Standard output that survives a closed pipe, and reports a full disk.

use std::io::{self, BufWriter, IsTerminal, StdoutLock, Write};
use std::ops::ControlFlow;

use super::{escape, flag_names};
use crate::exit::Failure;

pub struct Stdout {
    writer: BufWriter<StdoutLock<'static>>,
    error: Option<io::Error>,
    escapes: bool,
}

impl Stdout {
    pub fn new() -> Self {
        Stdout {
            writer: BufWriter::with_capacity(64 << 10, io::stdout().lock()),
            error: None,
            escapes: false,
        }
    }

    /// For output that holds untrusted bytes as they are. Only a terminal gets them escaped.
    pub fn for_exact_bytes() -> Self {
        Stdout { escapes: io::stdout().is_terminal(), ..Stdout::new() }
    }

    /// Writes `bytes`. `Break` says that nothing more can be written.
    pub fn write(&mut self, bytes: impl AsRef<[u8]>) -> ControlFlow<()> {
        let escaped = self.escapes.then(|| escape::lines(bytes.as_ref()));
        self.attempt(|writer| writer.write_all(escaped.as_deref().unwrap_or(bytes.as_ref())))
    }

    pub fn flush(&mut self) -> ControlFlow<()> {
        self.attempt(Write::flush)
    }

    fn attempt(
        &mut self,
        action: impl FnOnce(&mut BufWriter<StdoutLock<'static>>) -> io::Result<()>,
    ) -> ControlFlow<()> {
        if self.error.is_none() {
            self.error = action(&mut self.writer).err();
        }
        if self.error.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    /// Whether the reader has gone away, as `head` does.
    pub fn is_closed(&self) -> bool {
        self.error.as_ref().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
    }

    /// Writes `last`, and fails on any error so far but a closed pipe.
    pub fn finish(mut self, last: impl AsRef<[u8]>) -> Result<(), Failure> {
        if self.write(last).is_continue() && self.flush().is_continue() || self.is_closed() {
            return Ok(());
        }
        self.error.map_or(Ok(()), |error| Err(Failure::Output(error)))
    }
}

/// Writes to standard error. If even that fails, the exit status is all that is left.
pub fn complain(text: &str) {
    io::stderr().write_all(text.as_bytes()).ok();
}

/// Like [`complain`], for text that holds untrusted names as they are.
pub fn complain_exactly(text: &str) {
    let escaped = io::stderr().is_terminal().then(|| escape::lines(text.as_bytes()));
    io::stderr().write_all(escaped.as_deref().unwrap_or(text.as_bytes())).ok();
}

/// Says one line on standard error, in kfsck's name.
pub fn say(message: impl ToString) {
    complain(&format!("kfsck: {}\n", escape::text(&flag_names::of(&message.to_string()))));
}
