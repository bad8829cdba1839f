//! Printing. Stdout is the answer alone, and no text in it can act on a terminal.

use std::io::{self, BufWriter, ErrorKind, Write};

use anyhow::Result;
use comfy_table::{ContentArrangement, Table, presets};
use jiff::Timestamp;
use serde::Serialize;
use serde_json::ser::{Formatter, Serializer};

use super::screen::{self, Screen};
use super::words;
use crate::store::Message;
use crate::text;

const COLUMN_GAP: u16 = 2;

pub fn json(value: &impl Serialize) -> Result<()> {
    let mut stdout = BufWriter::new(std::io::stdout().lock());
    let mut serializer = Serializer::with_formatter(&mut stdout, InertJson);
    value.serialize(&mut serializer).map_err(io::Error::from)?;
    stdout.write_all(b"\n")?;
    Ok(stdout.flush()?)
}

/// Writes compact JSON with no `##[` in it, which GitHub Actions obeys anywhere in a line.
struct InertJson;

impl Formatter for InertJson {
    fn write_string_fragment<W: ?Sized + Write>(
        &mut self,
        out: &mut W,
        text: &str,
    ) -> io::Result<()> {
        let text = text.as_bytes();
        let mut written = 0;
        for start in memchr::memmem::find_iter(text, b"##[") {
            out.write_all(&text[written..start])?;
            out.write_all(br"##\u005b")?;
            written = start + "##[".len();
        }
        out.write_all(&text[written..])
    }

    fn write_raw_fragment<W: ?Sized + Write>(&mut self, out: &mut W, json: &str) -> io::Result<()> {
        self.write_string_fragment(out, json)
    }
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
