//! Text from GitHub, made into data for a prompt.

use pulldown_cmark::{Event, Parser, Tag};

use crate::text;

pub fn fenced(content: &str) -> String {
    text::code_block("github-data", with_glyphs(content).trim())
}

/// What a reader of the page sees of Markdown. HTML comments are dropped, even one that forms where another was cut out,
/// and one that is never closed hides all that follows. In code they are ordinary text.
pub fn visible(markdown: &str) -> String {
    let is_code = code_bytes(markdown);
    let mut shown = String::new();
    let mut opened = None;
    for (position, character) in markdown.char_indices() {
        if has_glyph(character) {
            shown.push(character);
        }
        match opened {
            None if character == '-' && !is_code[position] && shown.ends_with("<!--") => {
                opened = Some(shown.len() - "<!--".len());
            }
            Some(start) if shown.ends_with("-->") => {
                shown.truncate(start);
                opened = None;
            }
            _ => {}
        }
    }
    shown.truncate(opened.unwrap_or(shown.len()));
    shown
}

/// For each byte, whether it lies in a code span or a code block.
fn code_bytes(markdown: &str) -> Vec<bool> {
    let mut is_code = vec![false; markdown.len()];
    for (event, range) in Parser::new(markdown).into_offset_iter() {
        if matches!(event, Event::Code(_) | Event::Start(Tag::CodeBlock(_))) {
            is_code[range].fill(true);
        }
    }
    is_code
}

fn with_glyphs(content: &str) -> String {
    content.replace(|character| !has_glyph(character), "")
}

fn has_glyph(character: char) -> bool {
    let is_invisible = matches!(
        character,
        '\u{200b}' | '\u{feff}' | '\u{e0000}'..='\u{e007f}'
    );
    matches!(character, '\n' | '\t') || !(character.is_control() || is_invisible)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hidden_text_is_dropped() {
        assert_eq!(
            visible("a<!-- x\ny -->b<!<!-- -->-- z -->c\u{e0041}<!-- open"),
            "abc"
        );
    }

    #[test]
    fn a_comment_in_code_is_kept_unless_the_page_would_hide_it() {
        for code in ["a `<!--` b", "```\n<!-- x -->\n```", "    <!-- x -->"] {
            assert_eq!(visible(code), code);
        }
        for no_code in ["`\n<!-- x -->\n`", "\\`<!-- x -->`", "<div>`<!-- x -->`"] {
            assert!(!visible(no_code).contains('x'), "{no_code}");
        }
    }

    #[test]
    fn the_fence_outlasts_any_inside() {
        assert_eq!(
            fenced("a\n````\nb<!-- x -->\x1b"),
            "`````github-data\na\n````\nb<!-- x -->\n`````"
        );
    }
}
