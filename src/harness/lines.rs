//! JSON lines as Node programs really write them.

use std::io::{ErrorKind, Read};

use serde::de::DeserializeOwned;

/// A longer line is cut here, so that a stream with no line end cannot fill the memory.
const LONGEST_LINE: usize = 256 << 20;

/// Cuts a stream into lines on LF alone. Only a line that spans two chunks is copied.
#[derive(Default)]
pub struct Lines {
    partial: Vec<u8>,
}

impl Lines {
    pub fn push(&mut self, mut chunk: &mut [u8], mut each: impl FnMut(&mut [u8])) {
        while let Some(end) = memchr::memchr(b'\n', chunk) {
            let (line, rest) = chunk.split_at_mut(end + 1);
            if self.partial.is_empty() {
                each(line);
            } else {
                self.keep(line);
                self.finish(&mut each);
            }
            chunk = rest;
        }
        self.keep(chunk);
    }

    /// Gives the last line, if it had no line end.
    pub fn finish(&mut self, mut each: impl FnMut(&mut [u8])) {
        let mut line = std::mem::take(&mut self.partial);
        if !line.is_empty() {
            each(&mut line);
        }
    }

    /// Pushes all that `source` has now.
    pub fn read(
        &mut self,
        mut source: impl Read,
        mut each: impl FnMut(&mut [u8]),
    ) -> std::io::Result<()> {
        let mut chunk = vec![0; 256 << 10];
        loop {
            match source.read(&mut chunk) {
                Ok(0) => return Ok(()),
                Ok(count) => self.push(&mut chunk[..count], &mut each),
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
    }

    fn keep(&mut self, bytes: &[u8]) {
        let room = LONGEST_LINE - self.partial.len();
        let kept = bytes.len().min(room);
        self.partial.extend_from_slice(&bytes[..kept]);
    }
}

/// A line's `type`. Both harnesses write it first, so most lines need no parsing.
pub fn kind(line: &[u8]) -> Option<&[u8]> {
    #[derive(serde::Deserialize)]
    struct TaggedLine<'a> {
        r#type: &'a str,
    }
    if let Some(rest) = line.strip_prefix(br#"{"type":""#) {
        return Some(&rest[..memchr::memchr(b'"', rest)?]);
    }
    let tagged: TaggedLine = serde_json::from_slice(line).ok()?;
    Some(tagged.r#type.as_bytes())
}

/// Parses a line, mending it first if it holds half of a surrogate pair, which Node writes and serde refuses.
pub fn parse<T: DeserializeOwned>(line: &mut [u8]) -> Option<T> {
    if let Ok(parsed) = serde_json::from_slice(line) {
        return Some(parsed);
    }
    replace_lone_surrogates(line);
    serde_json::from_slice(line).ok()
}

/// The length of an escape such as `\ud83d`.
const ESCAPE_LENGTH: usize = 6;

fn replace_lone_surrogates(line: &mut [u8]) {
    let mut at = 0;
    while let Some(rest) = line.get(at..)
        && let Some(distance) = memchr::memchr(b'\\', rest)
    {
        at += distance;
        let unit = code_unit(line, at);
        let next_unit = code_unit(line, at + ESCAPE_LENGTH);
        match (unit, next_unit) {
            (Some(0xd800..=0xdbff), Some(0xdc00..=0xdfff)) => at += 2 * ESCAPE_LENGTH,
            (Some(0xd800..=0xdfff), _) => {
                line[at..at + ESCAPE_LENGTH].copy_from_slice(br"\ufffd");
                at += ESCAPE_LENGTH;
            }
            // The escaped character is skipped, since it may be a backslash.
            _ => at += 2,
        }
    }
}

/// The UTF-16 code unit that the escape at this place stands for.
fn code_unit(line: &[u8], at: usize) -> Option<u16> {
    let digits = line.get(at..at + ESCAPE_LENGTH)?.strip_prefix(br"\u")?;
    u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_lone_surrogates_are_replaced() {
        let mut line = br#""\ud83d \udc00 \\ud83d \ud83d\ud83d\ude00""#.to_vec();
        assert_eq!(
            parse::<String>(&mut line).unwrap(),
            "\u{fffd} \u{fffd} \\ud83d \u{fffd}😀"
        );
    }

    #[test]
    fn the_type_is_found_wherever_it_stands() {
        assert_eq!(kind(br#"{"type":"a","b":1}"#), Some(&b"a"[..]));
        assert_eq!(kind(br#"{"b": "\ud83d", "type": "a"}"#), Some(&b"a"[..]));
        assert_eq!(kind(b"mise node@24 installed"), None);
    }
}
