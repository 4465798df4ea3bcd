//! Formats tables for a terminal or a pull request. The program's names are escaped, so that they never act as
//! markup.

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::output::printable;

const MAX_CELL_WIDTH: usize = 72;

/// Rows of text, which can be printed as aligned columns or as Markdown.
pub struct Table {
    /// The headings come first.
    rows: Vec<Vec<String>>,
    is_left: Vec<bool>,
}

impl Table {
    /// A heading that begins with `<` makes a column of text. The others are for numbers.
    pub fn new(headings: &[&str]) -> Self {
        let is_left = headings.iter().map(|heading| heading.starts_with('<')).collect();
        let mut table = Self { rows: Vec::new(), is_left };
        table.add(headings.iter().map(|it| it.strip_prefix('<').unwrap_or(it).to_owned()));
        table
    }

    pub fn add(&mut self, cells: impl IntoIterator<Item = String>) {
        self.rows.push(cells.into_iter().map(|cell| fitted(&cell)).collect());
    }

    pub fn is_empty(&self) -> bool {
        self.rows.len() == 1
    }

    /// Returns the columns that have anything in them.
    fn columns(&self) -> Vec<usize> {
        let is_used = |&column: &usize| self.rows[1..].iter().any(|row| !row[column].is_empty());
        (0..self.is_left.len()).filter(is_used).collect()
    }

    pub fn lines(&self) -> Vec<String> {
        let width = |column: usize| self.rows.iter().map(|row| row[column].width()).max();
        let columns: Vec<_> = self.columns().into_iter().map(|it| (it, width(it))).collect();
        let line = |row: &Vec<String>| {
            let cells = columns.iter().map(|&(column, width)| {
                let cell = &row[column];
                let gap = " ".repeat(width.unwrap_or(0) - cell.width());
                if self.is_left[column] { format!("{cell}{gap}") } else { gap + cell }
            });
            cells.collect::<Vec<_>>().join("  ").trim_end().to_owned()
        };
        self.rows.iter().map(line).collect()
    }

    /// Formats the table as Markdown. `names` are the columns that hold the program's text.
    pub fn markdown(&self, names: &[usize]) -> Vec<String> {
        let columns = self.columns();
        let line = |cell: &dyn Fn(usize) -> String| {
            format!("| {} |", columns.iter().map(|&it| cell(it)).collect::<Vec<_>>().join(" | "))
        };
        let mut lines = vec![
            line(&|column| self.rows[0][column].clone()),
            line(&|column| if self.is_left[column] { "---" } else { "---:" }.into()),
        ];
        lines.extend(self.rows[1..].iter().map(|row| {
            line(&|column| match names.contains(&column) {
                // A backslash in the name would cancel the one that keeps a `|` inside its cell.
                true => code(&row[column]).replace("\\|", "\\ |").replace('|', "\\|"),
                false => row[column].clone(),
            })
        }));
        lines
    }
}

/// Wraps text in a Markdown code span, which alone stops links and mentions as well as markup.
pub fn code(text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let (fence, gap) = ("`".repeat(longest + 1), if longest > 0 { " " } else { "" });
    format!("{fence}{gap}{}{gap}{fence}", if text.is_empty() { " " } else { text })
}

/// Makes text printable, and cuts its middle out if it is too wide, because the end of a path says the most.
pub fn fitted(text: &str) -> String {
    fn part(chars: impl Iterator<Item = char>, mut room: usize) -> Vec<char> {
        let fits = |c: &char| {
            room.checked_sub(c.width().unwrap_or(0).max(1)).map(|left| room = left).is_some()
        };
        chars.take_while(fits).collect()
    }
    let text = printable(text);
    if text.width() <= MAX_CELL_WIDTH {
        return text;
    }
    let first = part(text.chars(), MAX_CELL_WIDTH / 3);
    let last = part(text.chars().rev(), MAX_CELL_WIDTH * 2 / 3 - 1);
    first.into_iter().chain(['…']).chain(last.into_iter().rev()).collect()
}
