//! Printing. Stdout is the answer alone, and no text in it can act on a terminal.

use std::io::{ErrorKind, Write};

use anyhow::Result;
use comfy_table::{ContentArrangement, Table, presets};
use jiff::Timestamp;
use serde::Serialize;

use super::screen::{self, Screen};
use super::words;
use crate::store::Message;
use crate::text;

const COLUMN_GAP: u16 = 2;

pub fn json(value: &impl Serialize) -> Result<()> {
    // GitHub Actions obeys `##[` anywhere in a line.
    let line = serde_json::to_string(value)?.replace("##[", r"##\u005b") + "\n";
    Ok(std::io::stdout().write_all(line.as_bytes())?)
}

pub fn line(line: impl AsRef<str>) -> Result<()> {
    Ok(writeln!(
        std::io::stdout(),
        "{}",
        text::printable(line.as_ref())
    )?)
}

/// Like [`line`], for a command that has more to do or a verdict to give, whether or not anyone reads it.
pub fn aside(text: impl AsRef<str>) -> Result<()> {
    read_or_not(line(text))
}

/// Lets a command go on after a print that failed only because nobody reads it.
pub fn read_or_not(printed: Result<()>) -> Result<()> {
    match printed {
        Err(error) if is_closed_pipe(&error) => Ok(()),
        printed => printed,
    }
}

/// Whether a reader such as `head` has seen enough.
pub fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let io_error = error.downcast_ref::<std::io::Error>();
    io_error.is_some_and(|error| error.kind() == ErrorKind::BrokenPipe)
}

/// Prints rows in aligned columns under their headings. On a terminal, the widest cells wrap until the table fits.
pub fn table<const N: usize>(
    headings: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> Result<()> {
    let mut screen = Screen::of_stdout();
    let mut table = Table::new();
    table.load_style(presets::NOTHING);
    table.set_content_arrangement(ContentArrangement::Dynamic);
    table.set_width(u16::try_from(screen.width + usize::from(COLUMN_GAP))?);
    table.add_row(headings);
    for row in rows {
        table.add_row(row.map(|cell| screen::one_line(&cell)));
    }
    for column in table.column_iter_mut() {
        column.set_padding((0, COLUMN_GAP));
    }
    for (position, line) in table.lines().enumerate() {
        let style = if position == 0 {
            screen::FAINT
        } else {
            screen::PLAIN
        };
        screen.line(screen::paint(style, line.trim_end()));
    }
    screen.print()
}

pub fn local_time(time: Timestamp) -> String {
    words::local(time, "%F %R")
}

pub fn message(message: &Message) -> String {
    let text = message.text.replace('\n', "\n  ");
    format!(
        "{} from {}\n  {text}",
        local_time(message.sent_at),
        message.from
    )
}
