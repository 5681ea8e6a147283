//! Aligned columns, with a dash for what is not known so that `awk` can split them.

use super::escape;
use super::style::{self, Painter};

pub struct Table {
    rows: Vec<Vec<String>>,
}

/// A cell for what may not be known.
pub fn or_dash(value: Option<impl ToString>) -> String {
    value
        .map(|value| value.to_string())
        .filter(|text| !text.is_empty())
        .unwrap_or_else(|| "-".into())
}

/// A cell for a list.
pub fn joined(items: impl IntoIterator<Item = impl ToString>) -> String {
    or_dash(Some(items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(",")))
}

impl Table {
    /// `headings` are separated by spaces.
    pub fn new(headings: &str) -> Self {
        Table::with_headings(headings.split(' '))
    }

    pub fn with_headings<'a>(headings: impl IntoIterator<Item = &'a str>) -> Self {
        Table { rows: vec![headings.into_iter().map(str::to_owned).collect()] }
    }

    pub fn add(&mut self, cells: impl IntoIterator<Item = String>) {
        self.rows.push(cells.into_iter().map(|cell| escape::text(&cell)).collect());
    }

    /// The table followed by a blank line, or nothing if it has no rows.
    pub fn render(&self, painter: Painter) -> String {
        if self.rows.len() == 1 {
            return String::new();
        }
        let width = |column| {
            self.rows
                .iter()
                .filter_map(|row| row.get(column))
                .map(|cell: &String| cell.chars().count())
                .max()
        };
        let widths: Vec<usize> = (0..).map_while(width).collect();
        let mut lines = self.rows.iter().map(|row| {
            let cells: Vec<_> =
                row.iter().zip(&widths).map(|(cell, &width)| format!("{cell:<width$}")).collect();
            cells.join("  ").trim_end().to_owned()
        });
        let heading = painter.paint(style::BOLD, lines.next().unwrap_or_default());
        std::iter::once(heading).chain(lines).map(|line| line + "\n").collect::<String>() + "\n"
    }
}
