//! A call's arguments as text.

use crate::text::shell_words;

/// The call as a person would type it.
pub fn command_line(program: &str, args: &[String]) -> String {
    let mut words = vec![program];
    words.extend(args.iter().map(String::as_str));
    shell_words(words)
}
