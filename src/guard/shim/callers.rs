//! The shimmed calls that this one runs under.

use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

use anyhow::{Result, bail, ensure};

/// It holds their names, outermost first.
const VARIABLE: &str = "HANDOFF_GUARD_CALLERS";

/// Programs that each hand on to the next one on PATH can call each other for ever.
const DEEPEST: usize = 48;

pub struct Callers(String);

impl Callers {
    pub fn inherited() -> Result<Self> {
        let callers = std::env::var(VARIABLE).unwrap_or_default();
        ensure!(
            callers.split(' ').count() < DEEPEST,
            "git or gh has called itself {DEEPEST} times over"
        );
        Ok(Self(callers))
    }

    /// Each caller's name, nearest first. It is `gh`, `bd`, a subcommand of git, or `git` for a call that has none.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.split_whitespace().rev()
    }

    pub fn nearest(&self) -> Option<&str> {
        self.names().next()
    }

    pub fn includes(&self, name: &str) -> bool {
        self.names().any(|caller| caller == name)
    }

    pub fn includes_git(&self) -> bool {
        self.names().any(|caller| caller != "gh" && caller != "bd")
    }

    /// How many wrappers of `program` have just handed back to the shim. That many copies on PATH are passed over, so
    /// that a wrapper gets the next one and not itself.
    pub fn wrappers_of(&self, program: &str) -> usize {
        self.names().take_while(|&name| name == program).count()
    }

    /// Has the children of `command` take `name` for their nearest caller.
    pub fn hand_on(&self, name: &str, command: &mut Command) {
        command.env(VARIABLE, format!("{} {name}", self.0));
    }

    /// Becomes `command`, which is called `name`.
    pub fn exec(&self, name: &str, command: &mut Command) -> Result<ExitCode> {
        self.hand_on(name, command);
        let error = command.exec();
        bail!("cannot start {}: {error}", command.get_program().display())
    }
}
