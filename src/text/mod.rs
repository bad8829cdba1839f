//! Text that comes from outside: reading it, and making it safe to show.

mod duration;
pub mod secrets;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};
pub use duration::parse_duration;
pub use secrets::mask;
use uuid::Uuid;

use crate::file;

/// The most that a task, a config or a role file may hold.
pub const MAX_BYTES: usize = 4 << 20;

/// Reads text that a person saved, without its byte-order mark.
pub fn read(source: impl Read) -> Result<String> {
    let mut bytes = Vec::new();
    source.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    ensure!(
        bytes.len() <= MAX_BYTES,
        "it is larger than the limit of 4 MiB; shorten it"
    );
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    ensure!(
        !malformed && !text.contains('\0'),
        "it is not UTF-8 text; save it as UTF-8"
    );
    Ok(text.into_owned())
}

/// Like [`read`], for a file that need not exist.
pub fn read_optional(path: &Path) -> Result<Option<String>> {
    let content = match file::optional(File::open(path)) {
        Ok(None) => return Ok(None),
        Ok(Some(file)) => read(file),
        Err(error) => Err(error.into()),
    };
    let content = content.with_context(|| format!("cannot read {}", path.display()))?;
    Ok(Some(content))
}

/// Spells out control characters, and breaks up workflow commands, so that neither a terminal nor CI obeys them.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    let text = text.replace("\r\n", "\n");
    let mut rest = text.as_str();
    while let Some(position) = rest.bytes().position(needs_a_look) {
        shown.push_str(&rest[..position]);
        let mut characters = rest[position..].chars();
        let character = characters.next().unwrap_or_default();
        rest = characters.as_str();
        match character {
            '[' if shown.ends_with("##") => shown.push_str(r"\["),
            ':' if shown.strip_suffix(':').is_some_and(last_line_is_blank) => shown.push_str(r"\:"),
            '\n' | '\t' => shown.push(character),
            _ if acts_on_a_terminal(character) => shown.extend(character.escape_default()),
            _ => shown.push(character),
        }
    }
    shown + rest
}

/// Most of a text is plain ASCII, which is copied in runs.
fn needs_a_look(byte: u8) -> bool {
    !matches!(byte, b' '..=b'~') || matches!(byte, b'[' | b':')
}

fn last_line_is_blank(text: &str) -> bool {
    text.chars()
        .rev()
        .take_while(|&character| character != '\n')
        .all(char::is_whitespace)
}

/// Whether it is a control character, or one that changes the direction of the text.
fn acts_on_a_terminal(character: char) -> bool {
    character.is_control() || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The first `limit` bytes at most, cut between characters.
pub fn head(text: &str, limit: usize) -> &str {
    &text[..text.floor_char_boundary(limit)]
}

/// The last `limit` bytes at most, cut between characters.
pub fn tail(text: &str, limit: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(limit))..]
}

/// The first `shown` items, with a count of the others, for a sentence.
pub fn first_few(items: &[String], shown: usize) -> String {
    if items.len() <= shown {
        return items.join(", ");
    }
    let more = items.len() - shown;
    format!("{} and {more} more", items[..shown].join(", "))
}

/// A Markdown code block that nothing in `content` can close.
pub fn code_block(label: &str, content: &str) -> String {
    let longest = content
        .split(|character| character != '`')
        .map(str::len)
        .max()
        .unwrap_or_default();
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{label}\n{content}\n{fence}")
}

/// A stable fingerprint, fit for a file name.
pub fn digest(bytes: impl AsRef<[u8]>) -> String {
    Uuid::new_v5(&Uuid::NAMESPACE_OID, bytes.as_ref())
        .simple()
        .to_string()
}

/// The known word that `word` was most likely meant to be.
pub fn nearest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = head(word, 200).to_lowercase();
    known
        .into_iter()
        .map(|candidate| (candidate, strsim::jaro_winkler(&word, candidate)))
        .max_by(|(_, likeness), (_, other)| likeness.total_cmp(other))
        .map(|(candidate, _)| candidate)
}

/// Words as a shell would need them typed.
pub fn shell_words<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    shlex::Quoter::new()
        .allow_nul(true)
        .join(words)
        .unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_byte_order_mark_is_dropped_and_other_bytes_are_refused() {
        assert_eq!(read(&b"\xef\xbb\xbfcaf\xc3\xa9"[..]).unwrap(), "café");
        assert_eq!(read(&b"\xff\xfeh\0i\0"[..]).unwrap(), "hi");
        assert!(
            read(&b"caf\xe9"[..])
                .unwrap_err()
                .to_string()
                .contains("UTF-8")
        );
        assert!(
            read(std::io::repeat(b'x'))
                .unwrap_err()
                .to_string()
                .contains("4 MiB")
        );
    }

    #[test]
    fn escape_sequences_are_spelled_out() {
        assert_eq!(
            printable("a\x1b[2J\u{9b}b\rc\r\n\td"),
            "a\\u{1b}[2J\\u{9b}b\\rc\n\td"
        );
    }

    #[test]
    fn cuts_fall_between_characters() {
        assert_eq!((head("aéb", 2), tail("aéb", 2)), ("a", "b"));
    }
}
