//! The shim for `bd`. It refuses nothing, and notes what an agent writes on an issue under the user's name.

use std::ffi::OsString;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};

use super::callers::Callers;
use super::sent_files::SentFiles;
use crate::guard::call::{among, lossy};
use crate::guard::folder::real_programs;
use crate::guard::sent;
use crate::guard::setup::GuardSetup;

const WRITING_COMMANDS: &str = "comment comments note update";
const FILE_OPTIONS: &str = "-f --file --body-file --design-file";

pub fn bd(setup: &GuardSetup, args: &[OsString]) -> Result<ExitCode> {
    let callers = Callers::inherited()?;
    let program = real_programs("bd")
        .take(callers.wrappers_of("bd") + 1)
        .last();
    let mut real = Command::new(program.context("`bd` is not on PATH")?);
    let mut texts = lossy(args);
    if texts.iter().any(|word| among(word, WRITING_COMMANDS)) {
        let mut files = SentFiles::default();
        for name in named_files(&texts) {
            texts.push(files.text(&name, &mut real));
        }
        sent::note_all(setup, &texts);
    }
    callers.exec("bd", real.args(args))
}

fn named_files(words: &[String]) -> Vec<String> {
    let mut names = Vec::new();
    for (position, word) in words.iter().enumerate() {
        if word == "--stdin" {
            names.push("-".to_owned());
        } else if among(word, FILE_OPTIONS) {
            names.extend(words.get(position + 1).cloned());
        } else if let Some((option, name)) = word.split_once('=')
            && among(option, FILE_OPTIONS)
        {
            names.push(name.to_owned());
        }
    }
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_may_come_from_a_file_or_from_stdin() {
        for (line, expected) in [
            ("comments add hx-1 -f notes.md", &["notes.md"][..]),
            ("update hx-1 --body-file=a --design-file b", &["a", "b"]),
            ("note hx-1 --stdin", &["-"]),
            ("comments add hx-1 notes.md", &[]),
        ] {
            assert_eq!(named_files(&shlex::split(line).unwrap()), expected);
        }
    }
}
