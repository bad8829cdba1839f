//! The shim for `git`.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::{Command, ExitCode, Stdio};

use anyhow::{Context, Result};

use super::callers::Callers;
use super::git_judge::{self, Afterwards, AllowedGit};
use super::stray;
use crate::guard::call::{self, GitCall, among, lossy};
use crate::guard::inventory::JobMade;
use crate::guard::probe::GitProbe;
use crate::guard::setup::GuardSetup;
use crate::guard::{linux, sandbox, trace, tripwire};

/// Built-in commands that commonly run the project's own programs, which stay traced for that reason.
const RUN_PROGRAMS: &str =
    "am bisect checkout cherry-pick commit hook merge pull push rebase revert switch worktree";

pub fn git(setup: &GuardSetup, args: Vec<OsString>) -> Result<ExitCode> {
    let callers = Callers::inherited()?;
    let typed = lossy(&args);
    if let [name, remote, url] = &typed[..]
        && Some(name.as_str()) == tripwire::HELPER.strip_prefix("git-")
    {
        return stray::relay(setup, &callers, remote, url);
    }
    let mut real = Command::new(real_git(setup, &callers));
    if tripwire::packs_for_stray_push(setup, &typed)?
        && let Some(code) = stray::judge_parent(setup, &callers, &mut real)?
    {
        return Ok(code);
    }
    let AllowedGit {
        args,
        afterwards,
        new_branches,
    } = match git_judge::judge(setup, &callers, args, &mut real) {
        Ok(allowed) => allowed,
        Err(halt) => return Ok(halt.report(setup, &typed)),
    };

    let words = lossy(&args);
    let call = GitCall::parse(&words);
    let (globals, rest) = args.split_at(call.globals.end);
    real.args(globals);
    if call.may_be_alias() {
        // Git would run its guess at a typo without coming back here.
        real.args(["-c", "help.autocorrect=0"]);
    }
    real.args(rest);
    set_variables(setup, &call, &mut real);
    let name = if call.name.is_empty() {
        "git"
    } else {
        call.name
    };
    if matches!(afterwards, Afterwards::Nothing) && new_branches.is_empty() {
        return callers.exec(name, &mut real);
    }
    callers.hand_on(name, &mut real);
    let probe = GitProbe::new(setup, globals);
    let code = run_and_note(setup, &probe, &afterwards, &mut real)?;
    for branch in new_branches {
        branch.note_if_made(&probe);
    }
    Ok(code)
}

fn real_git(setup: &GuardSetup, callers: &Callers) -> PathBuf {
    // A git needs subprograms of its own version, and it may be one that came on PATH during the run.
    if let Ok(parent) = linux::parents_program()
        && parent.ends_with("git")
    {
        return parent;
    }
    // The user's git may be a wrapper that hands back to the shim, and then git itself must follow.
    if callers.includes_git() {
        setup.plain_git()
    } else {
        setup.git.clone()
    }
}

/// Runs git to its end, and notes what it made as the job's own.
fn run_and_note(
    setup: &GuardSetup,
    probe: &GitProbe,
    afterwards: &Afterwards,
    real: &mut Command,
) -> Result<ExitCode> {
    if let Afterwards::NoteLooseCommit = afterwards {
        real.stdout(Stdio::piped());
    }
    let output = real
        .spawn()
        .context("cannot start git")?
        .wait_with_output()?;
    let made = match afterwards {
        Afterwards::NoteStashEntries(stash) => stash
            .new_entries(probe)?
            .into_iter()
            .map(JobMade::Stash)
            .collect(),
        Afterwards::NoteLooseCommit if output.status.success() => {
            let id = String::from_utf8_lossy(&output.stdout);
            vec![JobMade::LooseCommit(id.trim().into())]
        }
        _ => Vec::new(),
    };
    for policy in setup.policies() {
        for item in &made {
            policy.inventory.note(item);
        }
    }
    io::stdout().write_all(&output.stdout)?;
    Ok(sandbox::exit_code(output.status))
}

fn set_variables(setup: &GuardSetup, call: &GitCall, real: &mut Command) {
    if std::env::var_os("GIT_EXEC_PATH").is_none() {
        real.env("GIT_EXEC_PATH", setup.folder().bin());
    }
    if among(call.name, "push remote config") {
        real.envs(setup.lifted_tripwires());
    }
    if !trace::is_on(setup.folder()) {
        return;
    }
    if among(call.name, RUN_PROGRAMS) || call.may_be_alias() || call::moves_a_branch(call) {
        real.env("GIT_TRACE2_PARENT_SID", trace::SEEN);
    } else {
        real.env_remove("GIT_TRACE2_EVENT");
    }
}
