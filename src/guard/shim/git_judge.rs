//! Judges a real git call under every policy that applies, and prepares for an allowed one.

use std::ffi::OsString;
use std::process::Command;

use anyhow::{Result, bail};

use super::arguments::command_line;
use super::ask::ask;
use super::branches::NewBranch;
use super::callers::Callers;
use super::halt::GitHalt;
use super::live_call::{CallNeeds, LiveGitCall};
use super::stash::HeldStash;
use crate::guard::call::{GitAction, GitCall, StashCall, lossy};
use crate::guard::denial::Rule;
use crate::guard::lines;
use crate::guard::probe::GitProbe;
use crate::guard::setup::GuardSetup;
use crate::process;

const LONGEST_ALIAS_CHAIN: usize = 20;

pub struct AllowedGit<'a> {
    /// The arguments to make the call with.
    pub args: Vec<OsString>,
    pub afterwards: Afterwards,
    pub new_branches: Vec<NewBranch<'a>>,
}

/// What can only be noted in the job's inventory once git has ended.
pub enum Afterwards {
    Nothing,
    NoteStashEntries(HeldStash),
    NoteLooseCommit,
}

/// A person's yes is handed on to `real`.
pub fn judge<'a>(
    setup: &'a GuardSetup,
    callers: &Callers,
    args: Vec<OsString>,
    real: &mut Command,
) -> Result<AllowedGit<'a>, GitHalt> {
    let args = expand_aliases(setup, args)?;
    let words = lossy(&args);
    let call = GitCall::parse(&words);
    let first_arg = words.len() - call.args.len();
    let probe = GitProbe::new(setup, &args[..call.globals.end]);
    let action = if is_gits_own_step(&call, callers, &probe) {
        GitAction::Other
    } else {
        GitAction::of(&call)
    };
    let live = LiveGitCall {
        call,
        action,
        probe,
        exact_args: &args[first_arg..],
        callers,
    };

    let stash = hold_stash(setup, &live)?;
    let mut questions = Vec::new();
    let mut fast_forward_at = None;
    let mut destinations = Vec::new();
    for policy in setup.policies() {
        let right = match live.judge(policy)? {
            CallNeeds::Nothing => None,
            CallNeeds::Commit => Some(Rule::Commit),
            CallNeeds::Push(refs) => {
                destinations.push((policy, refs));
                Some(Rule::Push)
            }
            CallNeeds::FastForwardOnly { at } => {
                fast_forward_at = Some(first_arg + at);
                None
            }
        };
        if let Some(rule) = right {
            policy.grants(rule)?;
            questions.extend(policy.desk().map(|socket| (socket, rule)));
        }
        if let Err(denial) = live.judge_theirs(policy, stash.as_ref()) {
            match &policy.ask_socket {
                Some(socket) if denial.rule == Rule::Theirs => {
                    questions.push((socket, Rule::Theirs));
                }
                _ => return Err(denial.into()),
            }
        }
    }
    ask(&questions, &command_line("git", &words), real)?;

    for (policy, refs) in destinations {
        for reference in refs {
            // A push that cannot be noted is later taken for one that the guard did not see.
            let _ = lines::append(&policy.folder.pushes(), &reference);
        }
    }
    let mut new_branches = Vec::new();
    for policy in setup.policies() {
        live.await_checkpoint(policy)?;
        live.note_new_worktree(policy)?;
        new_branches.extend(live.new_branches(policy)?);
    }
    let mut allowed = args.clone();
    if let Some(at) = fast_forward_at {
        allowed.insert(at, "--ff-only".into());
    }
    let mut afterwards = Afterwards::Nothing;
    if let Some(stash) = stash
        && let Some(stash_call) = StashCall::of(&live.call)
    {
        allowed.extend(
            stash
                .entry_to_name(&stash_call, &setup.policy.inventory)
                .map(Into::into),
        );
        afterwards = Afterwards::NoteStashEntries(stash);
    } else if matches!(live.action, GitAction::LooseCommit) && live.runs_in(&setup.policy)? {
        afterwards = Afterwards::NoteLooseCommit;
    }
    Ok(AllowedGit {
        args: allowed,
        afterwards,
        new_branches,
    })
}

/// Takes hold of the stash, if the call changes that of a guarded repository.
fn hold_stash(setup: &GuardSetup, live: &LiveGitCall) -> Result<Option<HeldStash>> {
    // An older `git stash` drops an entry by calling `git reflog`.
    let is_a_step = live.callers.nearest() == Some("stash") && live.call.name != "stash";
    if is_a_step || StashCall::of(&live.call).is_none() {
        return Ok(None);
    }
    let Some(location) = live.probe.location()? else {
        return Ok(None);
    };
    if !setup
        .policies()
        .any(|policy| policy.covers(&location.common_dir))
    {
        return Ok(None);
    }
    let is_nested = live.callers.includes("stash");
    HeldStash::hold(&live.probe, &location.common_dir, is_nested).map(Some)
}

fn expand_aliases(setup: &GuardSetup, mut args: Vec<OsString>) -> Result<Vec<OsString>> {
    for _ in 0..LONGEST_ALIAS_CHAIN {
        let words = lossy(&args);
        let call = GitCall::parse(&words);
        if !call.may_be_alias() || is_external_command(setup, call.name) {
            return Ok(args);
        }
        let name_at = words.len() - call.args.len() - 1;
        let alias = GitProbe::new(setup, &args[..name_at])
            .git()
            .args(["config", "--get", &format!("alias.{}", call.name)])
            .answer()?;
        let Some(expansion) = alias.as_deref().and_then(GitCall::expansion) else {
            return Ok(args);
        };
        args.splice(name_at..=name_at, expansion.into_iter().map(Into::into));
    }
    bail!("the alias goes round in a circle")
}

/// Git prefers a program named `git-NAME` to an alias.
fn is_external_command(setup: &GuardSetup, name: &str) -> bool {
    let program = format!("git-{name}");
    setup.exec_dir.join(&program).exists() || process::locate(program).is_some()
}

/// Git carries some allowed commands out with calls that would be refused on their own.
fn is_gits_own_step(call: &GitCall, callers: &Callers, probe: &GitProbe) -> bool {
    let caller = callers.names().find(|name| !name.starts_with("remote-"));
    match (caller.unwrap_or_default(), call.name) {
        ("rebase" | "cherry-pick" | "revert", "commit") => {
            let settles_signing = has_option(call, "--no-gpg-sign") || has_option(call, "-S");
            call.args.first().is_some_and(|arg| arg == "-n") && settles_signing
        }
        ("pull", "rebase") if !has_option(call, "--interactive") => match call.args {
            [.., onto, base] => onto == base && probe.is_straight_ahead_of(base),
            _ => false,
        },
        ("push", "send-pack" | "http-push") => has_option(call, "--helper-status"),
        // `stash --all` has saved the ignored files.
        ("stash", "clean") => true,
        _ => false,
    }
}

fn has_option(call: &GitCall, start: &str) -> bool {
    call.args.iter().any(|arg| arg.starts_with(start))
}
