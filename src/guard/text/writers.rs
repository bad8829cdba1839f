//! The files that common programs would change.

use std::path::Path;

use super::find::FindCall;
use super::shell::ShellState;
use super::tree::FileEffect;
use crate::guard::call::{Grammar, among};

const FLAGS_ONLY: Grammar = Grammar("");
const TOUCH: Grammar = Grammar("d|date= r|reference= t= s|size=");
const MKDIR: Grammar = Grammar("m|mode=");
const COPY: Grammar =
    Grammar("t|target-directory= m|mode= T|no-target-directory n|no-clobber f|force b|backup?");
const SORT: Grammar = Grammar("o|output= k= t= T= S=");
const SED: Grammar = Grammar("i|in-place? e|expression= f|file= M= I=");

pub fn targets(program: &str, args: &[String], shell: &ShellState) -> Vec<(String, FileEffect)> {
    let (effect, paths) = match program {
        "cp" | "ln" | "install" | "mv" => return copy_targets(program, args, shell),
        "rm" | "unlink" | "shred" => (FileEffect::Remove, FLAGS_ONLY.parse(args).operands),
        "find" => deleted_by_find(args),
        "truncate" => (FileEffect::Replace, TOUCH.parse(args).operands),
        "tee" => written_by_tee(args),
        "sort" => (
            FileEffect::Replace,
            SORT.parse(args).values("output").collect(),
        ),
        "dd" => {
            let outputs = args.iter().filter_map(|arg| arg.strip_prefix("of="));
            (FileEffect::Replace, outputs.collect())
        }
        "sed" | "perl" => (FileEffect::Replace, edited_in_place(args)),
        "touch" | "rmdir" => (FileEffect::Touch, TOUCH.parse(args).operands),
        "mkdir" => (FileEffect::Touch, MKDIR.parse(args).operands),
        // A mode such as `-x` reads as an option.
        "chmod" if args.first().is_some_and(|mode| among(mode, "-x -w -r")) => {
            (FileEffect::Touch, FLAGS_ONLY.parse(args).operands)
        }
        "chmod" | "chown" | "chgrp" => (
            FileEffect::Touch,
            after_first(FLAGS_ONLY.parse(args).operands),
        ),
        _ => return Vec::new(),
    };
    paths
        .into_iter()
        .map(|path| (path.into(), effect))
        .collect()
}

fn copy_targets(program: &str, args: &[String], shell: &ShellState) -> Vec<(String, FileEffect)> {
    let options = COPY.parse(args);
    let mut sources = options.operands.clone();
    let destination = match options.value("target-directory") {
        Some(folder) => folder,
        None if sources.len() > 1 => sources.pop().unwrap_or_default(),
        None => return Vec::new(),
    };
    let keeps_old_file = options.negates("clobber")
        || options.has("backup")
        || (program == "ln" && !options.has("force"));
    let effect = if keeps_old_file {
        FileEffect::Touch
    } else {
        FileEffect::Replace
    };
    let is_folder = shell.place(destination).likely().is_some_and(Path::is_dir);
    let mut targets = Vec::new();
    for source in sources {
        if program == "mv" {
            targets.push((source.into(), FileEffect::Remove));
        }
        match Path::new(source).file_name() {
            Some(name) if is_folder => {
                targets.push((format!("{destination}/{}", name.display()), effect));
            }
            _ => targets.push((destination.into(), effect)),
        }
    }
    targets
}

fn deleted_by_find(args: &[String]) -> (FileEffect, Vec<&str>) {
    let call = FindCall::parse(args);
    if !call.deletes() {
        (FileEffect::Touch, Vec::new())
    } else if call.selects_everything() {
        (FileEffect::Remove, call.starts)
    } else {
        // The text does not tell which files it picks.
        (FileEffect::Touch, call.starts)
    }
}

fn written_by_tee(args: &[String]) -> (FileEffect, Vec<&str>) {
    let options = Grammar("a|append").parse(args);
    if options.has("append") {
        (FileEffect::Touch, options.operands)
    } else {
        (FileEffect::Replace, options.operands)
    }
}

fn edited_in_place(args: &[String]) -> Vec<&str> {
    let options = SED.parse(args);
    if !options.has("in-place") {
        Vec::new()
    } else if options.has("expression file") {
        options.operands
    } else {
        after_first(options.operands)
    }
}

fn after_first(operands: Vec<&str>) -> Vec<&str> {
    operands.into_iter().skip(1).collect()
}
