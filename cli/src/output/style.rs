//! Colour, and the wrapping of prose.

use std::fmt::Display;

use anstream::AutoStream;
use anstyle::{AnsiColor, Style};
use clap::ColorChoice;
use kfsck::Severity;

use super::escape;

/// Fixed, so that a report is the same on every terminal and in every ticket.
const WIDTH: usize = 100;

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const GUTTER: Style = AnsiColor::Blue.on_default().bold();
pub const ERROR: Style = AnsiColor::Red.on_default().bold();
pub const WARNING: Style = AnsiColor::Yellow.on_default().bold();

pub fn of(severity: Severity) -> Style {
    match severity {
        Severity::Error => ERROR,
        Severity::Warning => WARNING,
        Severity::Note => AnsiColor::Cyan.on_default().bold(),
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Painter {
    has_color: bool,
}

impl Painter {
    pub fn for_stdout(color: ColorChoice) -> Self {
        Painter::new(color, AutoStream::choice(&std::io::stdout()))
    }

    pub fn for_stderr(color: ColorChoice) -> Self {
        Painter::new(color, AutoStream::choice(&std::io::stderr()))
    }

    fn new(color: ColorChoice, detected: anstream::ColorChoice) -> Self {
        let has_color = match color {
            ColorChoice::Always => true,
            ColorChoice::Never => false,
            ColorChoice::Auto => detected != anstream::ColorChoice::Never,
        };
        Painter { has_color }
    }

    /// A line of plain text under a headline, escaped and wrapped.
    pub fn remark(self, text: &str) -> String {
        format!("   {} {}\n", self.paint(GUTTER, "="), prose(text, 5))
    }

    pub fn paint(self, style: Style, text: impl Display) -> String {
        if self.has_color { format!("{style}{text}{style:#}") } else { text.to_string() }
    }
}

/// Escapes `text`, and breaks it into lines that start at column `indent`. The first line's indent is
/// the caller's.
pub fn prose(text: &str, indent: usize) -> String {
    let text = escape::text(text);
    let mut wrapped = String::new();
    let mut column = indent;
    let mut is_in_command = false;
    // A command between backticks stays on one line, so that it can be pasted.
    let words = text.split(|character| {
        is_in_command ^= character == '`';
        character == ' ' && !is_in_command
    });
    for word in words {
        let width = word.chars().count();
        if column > indent && column + 1 + width > WIDTH {
            wrapped.push('\n');
            wrapped.extend(std::iter::repeat_n(' ', indent));
            column = indent;
        } else if !wrapped.is_empty() {
            wrapped.push(' ');
            column += 1;
        }
        wrapped.push_str(word);
        column += width;
    }
    wrapped
}
