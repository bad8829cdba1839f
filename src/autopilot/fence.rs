//! Text from GitHub, made into data for a prompt.

/// Encloses text in a fence that nothing in it can close.
pub fn fenced(content: &str) -> String {
    let content = without_comments(content);
    let longest = content.split(|character| character != '`').map(str::len).max().unwrap_or_default();
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}github-data\n{}\n{fence}", content.trim())
}

/// What a reader of the page sees of a comment: an HTML comment that is never closed hides all that follows.
pub fn visible(markdown: &str) -> String {
    let mut shown = without_comments(markdown);
    shown.truncate(shown.find("<!--").unwrap_or(shown.len()));
    shown
}

/// Drops HTML comments, even one that forms where another was cut out, and characters that have no glyph.
fn without_comments(content: &str) -> String {
    let (mut kept, mut opened) = (String::new(), None);
    for character in content.chars().filter(|&character| has_glyph(character)) {
        kept.push(character);
        match opened {
            None if kept.ends_with("<!--") => opened = Some(kept.len() - "<!--".len()),
            Some(start) if kept.ends_with("-->") => {
                kept.truncate(start);
                opened = None;
            }
            _ => {}
        }
    }
    kept
}

fn has_glyph(character: char) -> bool {
    let is_invisible = matches!(character, '\u{200b}' | '\u{feff}' | '\u{e0000}'..='\u{e007f}');
    matches!(character, '\n' | '\t') || !(character.is_control() || is_invisible)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hidden_text_is_dropped() {
        assert_eq!(visible("a<!-- x\ny -->b<!<!-- -->-- z -->c\u{e0041}<!-- open"), "abc");
    }

    #[test]
    fn the_fence_outlasts_any_inside() {
        assert_eq!(fenced("a\n````\nb<!-- x -->\x1b"), "`````github-data\na\n````\nb\n`````");
    }
}
