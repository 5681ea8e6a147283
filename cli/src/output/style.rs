//! Colour, and the wrapping of prose.

use std::fmt::Display;

use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};
use kfsck::Severity;

use super::escape;
use crate::options::flags::Color;

/// Fixed, so that a report is the same on every terminal and in every ticket.
const WIDTH: usize = 100;

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const GUTTER: Style = AnsiColor::Blue.on_default().bold();

pub fn of(severity: Severity) -> Style {
    let color = match severity {
        Severity::Error => AnsiColor::Red,
        Severity::Warning => AnsiColor::Yellow,
        Severity::Note => AnsiColor::Cyan,
    };
    color.on_default().bold()
}

#[derive(Clone, Copy, Debug)]
pub struct Painter {
    has_color: bool,
}

impl Painter {
    pub fn for_stdout(color: Color) -> Self {
        Painter::new(color, AutoStream::choice(&std::io::stdout()))
    }

    pub fn for_stderr(color: Color) -> Self {
        Painter::new(color, AutoStream::choice(&std::io::stderr()))
    }

    fn new(color: Color, detected: ColorChoice) -> Self {
        let has_color = match color {
            Color::Always => true,
            Color::Never => false,
            Color::Auto => detected != ColorChoice::Never,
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
