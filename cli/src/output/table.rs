//! Aligned columns, with a dash for what is not known so that `awk` can split them.

use std::fmt::{Display, Write};

use itertools::Itertools;

use super::escape;
use super::style::{self, Painter};

pub struct Table {
    /// A line for each row, with a tab after each cell. Escaping leaves neither inside a cell.
    cells: String,
    widths: Vec<usize>,
}

/// A row of cells, each from anything that displays.
macro_rules! cells {
    ($($cell:expr),* $(,)?) => { [$($cell.to_string()),*] };
}
pub(crate) use cells;

/// A cell for what may not be known.
pub fn or_dash(value: Option<impl ToString>) -> String {
    value
        .map(|value| value.to_string())
        .filter(|text| !text.is_empty())
        .unwrap_or_else(|| "-".into())
}

/// A cell for a list.
pub fn joined(items: impl IntoIterator<Item = impl Display>) -> String {
    or_dash(Some(items.into_iter().join(",")))
}

impl Table {
    /// `headings` are separated by spaces.
    pub fn new(headings: &str) -> Self {
        Table::with_headings(headings.split(' '))
    }

    pub fn with_headings<'a>(headings: impl IntoIterator<Item = &'a str>) -> Self {
        let mut table = Table { cells: String::new(), widths: Vec::new() };
        table.add(headings.into_iter().map(str::to_owned));
        table
    }

    pub fn add(&mut self, cells: impl IntoIterator<Item = String>) {
        for (column, cell) in cells.into_iter().enumerate() {
            let cell = escape::text(&cell);
            self.widths.resize(self.widths.len().max(column + 1), 0);
            self.widths[column] = self.widths[column].max(cell.chars().count());
            self.cells.extend([&cell, "\t"]);
        }
        self.cells.push('\n');
    }

    /// The table followed by a blank line, or nothing if it has no rows.
    pub fn render(&self, painter: Painter) -> String {
        let mut lines = self.cells.lines().map(|row| {
            let mut line = String::new();
            for (cell, &width) in row.split('\t').zip(&self.widths) {
                let _ = write!(line, "{cell:<width$}  ");
            }
            line.trim_end().to_owned()
        });
        let heading = painter.paint(style::BOLD, lines.next().unwrap_or_default());
        let rows = lines.join("\n");
        if rows.is_empty() { rows } else { format!("{heading}\n{rows}\n\n") }
    }
}
