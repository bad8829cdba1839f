//! The words of a command line, some of which only the shell can know.

use std::ffi::OsString;

/// Stands for a part of a word that only the shell can know. No real argument can hold it.
pub const UNKNOWN: char = '\0';

/// A word of which nothing is known.
pub const UNKNOWN_WORD: &str = "\0";

/// Gives the value of an environment variable.
pub type VariableLookup<'a> = &'a dyn Fn(&str) -> Option<String>;

/// Whether `word` is in a space-separated list.
pub fn among(word: &str, list: &str) -> bool {
    list.split_ascii_whitespace().any(|listed| listed == word)
}

/// The words to judge. The real program still gets the exact bytes.
pub fn lossy(args: &[OsString]) -> Vec<String> {
    args.iter()
        .map(|arg| arg.to_string_lossy().into_owned())
        .collect()
}
