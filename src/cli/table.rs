//! Rows of figures in columns, each with a text that takes the room that is left.

use anyhow::Result;
use unicode_width::UnicodeWidthStr;

use super::ui::{self, Label, Ui};

/// The spaces between two columns.
const GUTTER: usize = 2;
/// A text keeps this many columns, however narrow the terminal is.
const LEAST_TEXT: usize = 16;

/// A table whose first column is text, and whose others are figures.
pub(super) struct Table {
    rows: Vec<(Label, Vec<String>)>,
}

impl Table {
    /// A table with these headings.
    pub(super) fn new(headings: &[&str]) -> Self {
        let headings = headings.iter().map(|&heading| heading.to_owned());
        Table {
            rows: vec![(Label::Dim, headings.collect())],
        }
    }

    /// Adds a row, which has a cell for each heading.
    pub(super) fn push(&mut self, label: Label, cells: Vec<String>) {
        self.rows.push((label, cells));
    }

    pub(super) fn print(&self, ui: &mut Ui) -> Result<()> {
        let mut widths: Vec<usize> = Vec::new();
        for (_, cells) in &self.rows {
            widths.resize(widths.len().max(cells.len()), 0);
            for (width, cell) in widths.iter_mut().zip(cells) {
                *width = cell.width().max(*width);
            }
        }
        let Some((text_width, figure_widths)) = widths.split_first() else {
            return Ok(());
        };
        let for_figures: usize = figure_widths.iter().map(|width| width + GUTTER).sum();
        let room = ui.columns().saturating_sub(for_figures).max(LEAST_TEXT);
        for (label, cells) in &self.rows {
            let Some((text, figures)) = cells.split_first() else {
                continue;
            };
            let mut line = ui::fit(text, room.min(*text_width));
            for (figure, width) in figures.iter().zip(figure_widths) {
                line += &format!("{figure:>0$}", width + GUTTER);
            }
            ui.line(&[(*label, &line.trim_end())])?;
        }
        Ok(())
    }
}
