//! Programs that run another one.

use super::find::FindCall;
use super::shell::ShellState;
use super::whereabouts::Whereabouts;
use crate::guard::call::{Grammar, ParsedOptions, UNKNOWN, UNKNOWN_WORD, among};

pub enum Wrapped {
    Command(Vec<String>),
    Script(String),
}

/// What `program` would run, each with the state that it would start in.
pub fn unwrap(
    program: &str,
    args: &[String],
    input: Option<&str>,
    shell: &ShellState,
) -> Vec<(Wrapped, ShellState)> {
    let mut found = Vec::new();
    if among(program, "sh bash dash zsh ksh ash") {
        if let Some(script) = shell_script(args, input) {
            found.push((Wrapped::Script(script.into()), shell.child()));
        }
    } else if program == "find" {
        found = find_commands(args, shell);
    } else {
        found.extend(wrapped_command(program, args, shell));
    }
    found
}

/// The script that a shell gets by `-c` or on its input.
fn shell_script<'a>(args: &'a [String], input: Option<&'a str>) -> Option<&'a str> {
    let (options, rest) = Grammar("o= O= rcfile= init-file=").parse_leading(args);
    if options.has("n") {
        None
    } else if options.has("c") {
        rest.first().map(String::as_str)
    } else if rest.is_empty() {
        input
    } else {
        None
    }
}

/// A wrapper's options that take a value.
fn wrapper_grammar(program: &str) -> Option<Grammar> {
    let options = match program {
        "builtin" | "busybox" | "chronic" | "command" | "nohup" | "setsid" | "unbuffer" => "",
        "exec" => "a=",
        "env" => "u|unset= C|chdir= S|split-string=",
        "sudo" | "doas" => "u|user= g|group= D|chdir= h|host= p|prompt= C= R= T= U=",
        "nice" | "ionice" | "stdbuf" => "n|adjustment= c|class= i|input= o|output= e|error=",
        "time" => "f|format= o|output=",
        "timeout" => "s|signal= k|kill-after=",
        "flock" => "w|timeout= E=",
        "xargs" => "I= i|replace? n|max-args= L= P|max-procs= d|delimiter= a|arg-file= s= E=",
        _ => return None,
    };
    Some(Grammar(options))
}

fn wrapped_command(
    program: &str,
    args: &[String],
    shell: &ShellState,
) -> Option<(Wrapped, ShellState)> {
    let (options, mut rest) = wrapper_grammar(program)?.parse_leading(args);
    if program == "command" && options.has("v V") {
        return None;
    }
    // A duration or a lock file comes before the command.
    if among(program, "timeout flock") {
        rest = rest.get(1..)?;
    }
    let mut inner = wrapped_state(program, &options, shell);
    while let Some((name, value)) = rest.first().and_then(|word| word.split_once('=')) {
        // A PATH that is handed on brings the shim back.
        if name == "PATH" && value.contains(UNKNOWN) {
            inner.unguarded = false;
        }
        inner.set(name, value);
        inner.export(name);
        rest = &rest[1..];
    }
    let words = if let Some(line) = options.value("split-string") {
        [shlex::split(line)?, rest.into()].concat()
    } else if program == "xargs" {
        xargs_command(&options, rest)
    } else {
        rest.into()
    };
    Some((Wrapped::Command(words), inner))
}

fn wrapped_state(program: &str, options: &ParsedOptions, shell: &ShellState) -> ShellState {
    let mut inner = shell.child();
    if let Some(folder) = options.value("chdir") {
        inner.folder = shell.place(folder);
    }
    let clears_environment = program == "env" && options.has("i ignore-environment");
    if clears_environment {
        inner.forget_variables();
    }
    for name in options.values("unset") {
        inner.forget(name);
    }
    if clears_environment || among(program, "sudo doas") {
        inner.unguarded = true;
    }
    inner
}

fn xargs_command(options: &ParsedOptions, words: &[String]) -> Vec<String> {
    match options.value("I").or(options.value("replace")) {
        Some(placeholder) => replaced(words, placeholder, UNKNOWN_WORD),
        None if options.has("replace") => replaced(words, "{}", UNKNOWN_WORD),
        None => [words, &[UNKNOWN_WORD.into()]].concat(),
    }
}

/// The commands of find's `-exec` and its kin.
fn find_commands(args: &[String], shell: &ShellState) -> Vec<(Wrapped, ShellState)> {
    let call = FindCall::parse(args);
    let found = format!("{}/{UNKNOWN}", call.starts[0]);
    // With `-execdir`, only what is found right here makes the command run right here.
    let stays_here = args
        .get(..3)
        .is_some_and(|start| start == [".", "-maxdepth", "1"]);
    let mut commands = Vec::new();
    for (primary, words) in call.commands {
        let mut inner = shell.child();
        if primary.ends_with("dir") && !stays_here {
            inner.folder = Whereabouts::Unknown;
        }
        commands.push((Wrapped::Command(replaced(words, "{}", &found)), inner));
    }
    commands
}

fn replaced(words: &[String], placeholder: &str, value: &str) -> Vec<String> {
    words
        .iter()
        .map(|word| word.replace(placeholder, value))
        .collect()
}
