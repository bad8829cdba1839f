//! Follows a script as far as its text tells, and finds the programs that it would start.

use anyhow::anyhow;

use super::programs::ProgramJudge;
use super::shell::{FunctionBody, ShellState};
use super::syntax;
use super::tree::{ShellNode, ShellWord, SimpleCommand, WordPiece};
use super::whereabouts::Whereabouts;
use super::wrappers::{self, Wrapped};
use crate::guard::call::{UNKNOWN, UNKNOWN_WORD, among};
use crate::guard::denial::{Denial, Verdict};

/// Work is bounded by size and depth, never by a clock, so a busy machine gives the same verdict.
const DEEPEST: usize = 40;
const MOST_BYTES: usize = 8 << 20;
/// What a command costs besides its words, in bytes.
const COMMAND_COST: usize = 32;
/// Past this, a loop's variable is unknown.
const MOST_ROUNDS: usize = 200;

pub struct ScriptWalk<'a> {
    programs: ProgramJudge<'a>,
    /// How many functions, wrappers and scripts in strings the walk is inside.
    depth: usize,
    bytes: usize,
    rounds: usize,
}

impl<'a> ScriptWalk<'a> {
    pub fn new(programs: ProgramJudge<'a>) -> Self {
        Self {
            programs,
            depth: 0,
            bytes: 0,
            rounds: 0,
        }
    }

    pub fn script(&mut self, text: &str, shell: &mut ShellState) -> Verdict {
        self.spend(text.len() * self.depth)?;
        match syntax::parse(&text.replace(UNKNOWN, "${__unknown}")) {
            Ok(nodes) => self.nodes(&nodes, shell),
            Err(error) if self.depth == 0 => Err(error.into()),
            // A script in a string may have been garbled by what is unknown in it.
            Err(_) => Ok(()),
        }
    }

    fn nodes(&mut self, nodes: &[ShellNode], shell: &mut ShellState) -> Verdict {
        for node in nodes {
            match node {
                ShellNode::Command(command) => self.command(command, shell)?,
                ShellNode::Subshell(nodes) => self.nodes(nodes, &mut shell.clone())?,
                ShellNode::Branch(nodes) => {
                    let mut taken = shell.clone();
                    self.nodes(nodes, &mut taken)?;
                    shell.merge(&taken);
                }
                ShellNode::Loop {
                    variable,
                    words,
                    body,
                } => {
                    for value in self.loop_values(words, shell)? {
                        shell.set(variable, &value);
                        self.nodes(body, shell)?;
                    }
                }
                ShellNode::Function { name, body } => shell.define(name, body.clone()),
            }
        }
        Ok(())
    }

    fn loop_values(
        &mut self,
        words: &[ShellWord],
        shell: &ShellState,
    ) -> Result<Vec<String>, Denial> {
        let mut values = self.arguments(words, shell)?;
        if values.is_empty() || self.rounds + values.len() > MOST_ROUNDS {
            values = vec![UNKNOWN_WORD.into()];
        }
        self.rounds += values.len();
        Ok(values)
    }

    fn command(&mut self, command: &SimpleCommand, shell: &mut ShellState) -> Verdict {
        self.spend(COMMAND_COST)?;
        let words = self.arguments(&command.words, shell)?;
        for (word, effect) in &command.outputs {
            for path in self.arguments(std::slice::from_ref(word), shell)? {
                self.programs.judge_file(&path, *effect, shell)?;
            }
        }
        let mut input = None;
        if let Some(word) = &command.input {
            self.substitutions(word, shell)?;
            input = Some(shell.text(word));
        }
        if words.is_empty() {
            for (name, value) in &command.assignments {
                self.assign(name, value, shell)?;
            }
            return Ok(());
        }
        if command.assignments.is_empty() {
            return self.run(&words, input.as_deref(), shell);
        }
        // Assignments before a command are for that command alone.
        let mut own_shell = shell.clone();
        for (name, value) in &command.assignments {
            self.assign(name, value, &mut own_shell)?;
            own_shell.export(name);
        }
        self.run(&words, input.as_deref(), &mut own_shell)?;
        shell.folder = own_shell.folder;
        Ok(())
    }

    fn assign(&mut self, name: &str, value: &ShellWord, shell: &mut ShellState) -> Verdict {
        self.substitutions(value, shell)?;
        shell.set(name, &shell.text(value));
        Ok(())
    }

    fn arguments(
        &mut self,
        words: &[ShellWord],
        shell: &ShellState,
    ) -> Result<Vec<String>, Denial> {
        let mut arguments = Vec::new();
        for word in words {
            self.substitutions(word, shell)?;
            arguments.extend(shell.fields(word));
        }
        Ok(arguments)
    }

    /// Follows the commands in a word, and pays for its expansion.
    fn substitutions(&mut self, word: &ShellWord, shell: &ShellState) -> Verdict {
        for piece in word {
            self.spend(1 + shell.value(piece).len())?;
            if let WordPiece::Unknown(nodes) = piece
                && !nodes.is_empty()
            {
                self.nodes(nodes, &mut shell.clone())?;
            }
        }
        Ok(())
    }

    fn run(&mut self, words: &[String], input: Option<&str>, shell: &mut ShellState) -> Verdict {
        let Some((name, args)) = words.split_first() else {
            return Ok(());
        };
        if let Some(body) = shell.function(name) {
            return self.call_function(name, body, shell);
        }
        let program = name.rsplit('/').next().unwrap_or_default();
        if program == "eval" {
            return self.deeper(|walk| walk.script(&args.join(" "), shell));
        }
        apply_builtin(program, args, shell);
        self.programs.judge(program, args, input, shell)?;
        for (wrapped, mut inner) in wrappers::unwrap(program, args, input, shell) {
            self.deeper(|walk| match &wrapped {
                Wrapped::Script(text) => walk.script(text, &mut inner),
                Wrapped::Command(words) => walk.run(words, input, &mut inner),
            })?;
            // These two run their command in the same shell.
            if among(program, "command builtin") {
                shell.folder = inner.folder;
            }
        }
        Ok(())
    }

    fn call_function(&mut self, name: &str, body: FunctionBody, shell: &mut ShellState) -> Verdict {
        // A call to itself shows nothing new, so the function is empty while it runs.
        shell.define(name, FunctionBody::default());
        self.deeper(|walk| walk.nodes(&body, shell))?;
        shell.define(name, body);
        Ok(())
    }

    fn deeper(&mut self, follow: impl FnOnce(&mut Self) -> Verdict) -> Verdict {
        if self.depth == DEEPEST {
            return Err(anyhow!("it is nested more than {DEEPEST} deep").into());
        }
        self.depth += 1;
        let verdict = follow(self);
        self.depth -= 1;
        verdict
    }

    fn spend(&mut self, bytes: usize) -> Verdict {
        self.bytes += bytes;
        if self.bytes > MOST_BYTES {
            return Err(anyhow!("it expands to more than 8 MiB").into());
        }
        Ok(())
    }
}

/// Applies a command that changes the shell's own folder or variables.
fn apply_builtin(program: &str, args: &[String], shell: &mut ShellState) {
    match program {
        "cd" | "pushd" | "popd" => match args.iter().find(|arg| !among(arg, "-- -L -P")) {
            Some(folder) if !folder.starts_with(['-', '+']) => shell.enter(folder),
            _ => shell.folder = Whereabouts::Unknown,
        },
        "export" | "declare" | "typeset" | "local" | "readonly" => {
            let exports = program == "export" || args.first().is_some_and(|arg| arg == "-x");
            for arg in args {
                declare(arg, exports, shell);
            }
        }
        "read" | "unset" | "mapfile" | "readarray" => {
            // Options are taken for names too, which does no harm.
            for name in args {
                shell.forget(name);
            }
        }
        "set" if args.iter().any(|arg| turns_on_allexport(arg)) => shell.exports_all = true,
        "source" | "." => {
            shell.doubt_variables();
            shell.folder = shell.folder.doubted();
        }
        _ => {}
    }
}

fn declare(arg: &str, exports: bool, shell: &mut ShellState) {
    let mut name = arg;
    if let Some((assigned, value)) = arg.split_once('=') {
        name = assigned;
        shell.set(name, value);
    }
    if exports {
        shell.export(name);
    }
}

fn turns_on_allexport(arg: &str) -> bool {
    arg == "allexport" || (arg.starts_with('-') && arg.contains('a'))
}
