//! Judges a shell command before it runs, for what the shim cannot see: a cleared environment, `sudo`, `curl`.
//! It refuses only what it is sure of. A word or a folder that it cannot work out is left to the shim.

mod find;
mod mentions;

mod programs;
mod shell;
mod syntax;
mod tree;
mod walk;
mod whereabouts;
mod wrappers;
mod writers;

use std::path::Path;

use anyhow::Result;
use programs::ProgramJudge;
use shell::ShellState;
use walk::ScriptWalk;

use super::denial::{Rule, Verdict};
use super::paths;
use super::policy::Policy;
use super::repository::{self, WorktreeDirs};
use crate::config::{Config, RepositorySettings};
use crate::role::Roles;

/// The refusal that a role would get for a command in the current folder. It starts no program.
pub fn check(config: &Config, role: &str, command: &str) -> Result<Option<String>> {
    let folder = std::env::current_dir()?;
    let worktree = WorktreeDirs::holding(&folder);
    let no_git_folder = folder.join(".git");
    let (root, common_dir) = match &worktree {
        Some(worktree) => (&worktree.root, &worktree.common_dir),
        None => (&folder, &no_git_folder),
    };
    let main_root = repository::main_worktree(common_dir).unwrap_or(root);
    let config = config.overlaid(RepositorySettings::read(main_root)?)?;
    let right = Roles::load(&config)?.get(role)?.git;
    let policy = Policy::new(right, root, common_dir, config.guard.protected);
    let branch = worktree.as_ref().and_then(WorktreeDirs::branch);
    let verdict = judge(&policy, command, &folder, branch, &[]);
    Ok(verdict.err().map(|denial| denial.to_string()))
}

/// `branch` is the one checked out, if that is sure to hold when the command starts. A person has `waived` some rules.
pub fn judge(
    policy: &Policy,
    command: &str,
    folder: &Path,
    branch: Option<String>,
    waived: &[Rule],
) -> Verdict {
    let mut shell = ShellState::new(paths::resolve(folder));
    if let Some(home) = &policy.home.path {
        shell.set("HOME", &home.to_string_lossy());
        shell.export("HOME");
    }
    let programs = ProgramJudge::new(policy, branch, waived);
    match ScriptWalk::new(programs).script(command, &mut shell) {
        // A command that cannot be followed is refused only if it may reach git or GitHub.
        Err(denial) if denial.rule == Rule::Undecided && !mentions::git_or_github(command) => {
            Ok(())
        }
        verdict => verdict,
    }
}
