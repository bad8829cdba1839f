//! The shell text of a check or a set-up command: which program it needs, and what fails it. Pure.

use shuck_ast::{BinaryCommand, BinaryOp, BuiltinCommand, Command, CompoundCommand, Stmt, StmtSeq};
use shuck_parser::parser::Parser;

/// Commands that leave `PATH` and the installed programs as they are.
const HARMLESS: [&str; 3] = ["cd", "set", "echo"];

/// Commands whose failure before `&&` is an answer, as in `[ -f .env ] && source .env`.
const QUESTIONS: [&str; 7] = ["[", "test", "command", "type", "which", "hash", "grep"];

/// `handoff_fail` does with the last status what `-e` would, and so only passes it on after `set +e`.
const PRELUDE: &str =
    "handoff_fail() { set -- $?; case $- in *e*) exit $1;; esac; return $1; }; set -eo pipefail; ";

const HEED: &str = " || handoff_fail ";

/// The first program that `script` runs. Only that one is certain to be needed as things stand, since it may install
/// the next, or change `PATH`. There is none if the script computes it, gives its path or may do without it.
pub fn first_program(script: &str) -> Option<String> {
    let statements = parse(script)?;
    for statement in statements.iter() {
        for link in links(statement, &[BinaryOp::And, BinaryOp::Pipe]) {
            let Command::Simple(command) = &link.command else {
                return None;
            };
            let mut assignments = command.assignments.iter();
            if assignments.any(|assignment| assignment.target.name.as_str() == "PATH") {
                return None;
            }
            let program = command.name.try_static_text(script)?;
            if program.is_empty() || program.contains('/') {
                return None;
            }
            if !HARMLESS.contains(&&*program) {
                return Some(program.into_owned());
            }
        }
    }
    None
}

/// The `script` as bash is to run it, so that it fails when one of its top-level lines does, or a part of a pipe.
pub fn strict(script: &str) -> String {
    let mut insertions = Vec::new();
    for statement in parse(script)
        .iter()
        .flat_map(|statements| statements.iter())
    {
        match &statement.command {
            Command::Binary(list) if list.op == BinaryOp::And => {
                if !exits(&list.right) {
                    heed_links(list, script, &mut insertions);
                }
            }
            _ => insertions.extend(end_of_negation(statement).map(|end| (end, HEED))),
        }
    }
    let mut strict = PRELUDE.to_owned();
    let mut copied = 0;
    for (position, insertion) in insertions {
        strict.push_str(&script[copied..position]);
        strict.push_str(insertion);
        copied = position;
    }
    strict + &script[copied..]
}

/// Bash's `-e` ignores a failure before `&&`, which is right only for a question. Adds what makes the others count.
fn heed_links(list: &BinaryCommand, script: &str, insertions: &mut Vec<(usize, &str)>) {
    let end = list.op_span.start.offset();
    match &list.left.command {
        Command::Binary(earlier) if earlier.op == BinaryOp::And => {
            heed_links(earlier, script, insertions);
            if !asks(&earlier.right, script) {
                let start = earlier.op_span.end.offset();
                insertions.extend([(start, " { "), (end, HEED), (end, "; } ")]);
            }
        }
        _ if asks(&list.left, script) => {}
        _ => insertions.push((end, HEED)),
    }
}

/// Bash's `-e` also ignores what follows `!`.
fn end_of_negation(statement: &Stmt) -> Option<usize> {
    if !statement.negated {
        return None;
    }
    end_of_words(links(statement, &[BinaryOp::Pipe]).pop()?)
}

/// Where a simple command's last word or redirection ends. The parser's span for a statement may take in the line end.
fn end_of_words(statement: &Stmt) -> Option<usize> {
    let Command::Simple(command) = &statement.command else {
        return None;
    };
    let last_word = command.args.last().unwrap_or(&command.name);
    let mut end = last_word.span.end.offset();
    for redirect in &statement.redirects {
        end = end.max(redirect.span.end.offset());
    }
    Some(end)
}

fn asks(statement: &Stmt, script: &str) -> bool {
    match &statement.command {
        _ if statement.negated => true,
        Command::Simple(command) => {
            let program = command.name.span.slice(script);
            QUESTIONS.contains(&program)
        }
        Command::Binary(pipe) => asks(&pipe.right, script),
        Command::Compound(CompoundCommand::Conditional(_) | CompoundCommand::Arithmetic(_)) => true,
        _ => false,
    }
}

/// A list that ends in `exit` has lines after it only for the case that it stops short.
fn exits(statement: &Stmt) -> bool {
    match &statement.command {
        Command::Builtin(BuiltinCommand::Exit(_)) => true,
        Command::Compound(CompoundCommand::BraceGroup(body)) => body.iter().any(exits),
        _ => false,
    }
}

/// The parts of `statement` that the `operators` join, in order.
fn links<'a>(statement: &'a Stmt, operators: &[BinaryOp]) -> Vec<&'a Stmt> {
    match &statement.command {
        Command::Binary(binary) if operators.contains(&binary.op) => {
            let mut parts = links(&binary.left, operators);
            parts.extend(links(&binary.right, operators));
            parts
        }
        _ => vec![statement],
    }
}

/// What the parser cannot read is left to bash.
fn parse(script: &str) -> Option<StmtSeq> {
    let parsed = Parser::new(script).parse();
    if parsed.is_err() {
        return None;
    }
    Some(parsed.file.body)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn exit_code(script: &str) -> Option<i32> {
        let mut bash = std::process::Command::new("bash");
        bash.env_clear().env("PATH", "/usr/bin:/bin");
        let output = bash.args(["-c", &strict(script)]).output().unwrap();
        output.status.code()
    }

    #[test]
    fn a_line_that_fails_is_not_hidden_by_the_next() {
        for line in [
            "false",
            "false && true",
            "cd / && false && true",
            "false | cat && true",
            "false && test -d / && true",
            "cd / && [ -d usr ] && false && true",
            "[ -d / ] && # why\n  false <<END &&\nEND\n  true",
            "false || false && true",
            "false &&\n  true # why",
            "(false) && (true)",
            "true é\\\n  && { false; }&&true",
            "! echo found | grep found",
            "! true 'é' \"$HOME\" >/dev/null 2>&1 # why",
            "! true $(echo a);",
            "! grep found <<END\nfound\nEND",
            "! grep found <<<found",
            "! grep found <<-'END' >/dev/null\n\tfound\n\tEND",
            "! true >&2 a\\ b",
            "! true 2>&-",
            "! true &>\"/dev/null\"",
            "! cat < <(echo a)",
            "! true `echo a`",
            "! true ${A:-a b}{c,d}$'\\n'",
            "false <<END && true\nit's é\nEND",
        ] {
            assert_eq!(exit_code(&format!("{line}\ntrue")), Some(1), "{line}");
        }
        assert_eq!(exit_code("(exit 7) && true; true"), Some(7));
    }

    #[test]
    fn a_line_that_passes_or_stands_for_an_if_fails_nothing() {
        for line in [
            "A=1 && cd /usr && [ $A$PWD = 1/usr ]",
            "cat <<END && true\nfalse && true\nEND",
            "! grep found <<END\nother\nEND",
            "! echo other | grep found >/dev/null",
            "! (false)",
            "[ -f /none ] && source /none",
            "cd / && test -f none && . none",
            "[[ -n $CI ]] && false",
            "((0)) && false",
            "[ -f /none ] && false && false",
            "true && cd /usr && A=1 && true; test $A$PWD = 1/usr",
            "command -v none >/dev/null && none",
            "echo a | grep -q b && false",
            "! true && false",
            "false && exit 1",
            "false && { echo found; exit 1; }",
            "false && true || true",
            "false && true &",
            "set +e; false && kill $$",
            "set +e; false && true; test $? = 1 || exit 1",
        ] {
            assert_eq!(exit_code(&format!("{line}\ntrue")), Some(0), "{line}");
        }
    }
}
