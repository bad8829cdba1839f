//! A git call that is about to be made, with the means to ask git about the place where it runs.

use std::ffi::OsString;
use std::io::Read;
use std::path::PathBuf;

use anyhow::Result;

use super::branches::NewBranch;
use super::callers::Callers;
use super::halt::GitHalt;
use super::stash::HeldStash;
use super::{branches, push};
use crate::guard::belongings::Belongings;
use crate::guard::call::{self, GitAction, GitCall, StashCall, among};
use crate::guard::denial::{Rule, Verdict};
use crate::guard::inventory::JobMade;
use crate::guard::policy::Policy;
use crate::guard::probe::GitProbe;
use crate::guard::repository::RepositoryAddress;
use crate::guard::{linux, paths};
use crate::role::GitRight;

/// What must hold for a call that breaks no rule outright.
pub enum CallNeeds {
    Nothing,
    Commit,
    /// It needs the right to push, and would write these refs of the remote.
    Push(Vec<String>),
    /// It needs `--ff-only` at this place among the subcommand's arguments, since config can turn a fast-forward into
    /// a commit.
    FastForwardOnly {
        at: usize,
    },
}

pub struct LiveGitCall<'a> {
    pub call: GitCall<'a>,
    pub action: GitAction,
    pub probe: GitProbe<'a>,
    /// The subcommand's arguments, byte for byte.
    pub exact_args: &'a [OsString],
    pub callers: &'a Callers,
}

impl LiveGitCall<'_> {
    /// Judges the call by every rule but `theirs`.
    pub fn judge(&self, policy: &Policy) -> Result<CallNeeds, GitHalt> {
        if policy.leaves_config_alone(&self.call, &variable) {
            return Ok(CallNeeds::Nothing);
        }
        Rule::Protected.forbids(self.edits_a_remote(policy)?)?;
        let verdict = policy.judge_git(&self.call, &self.action, &variable);
        let is_plain = matches!(self.action, GitAction::Other) && !call::moves_a_branch(&self.call);
        // Most calls end here, before any git has been asked.
        if verdict.is_ok() && is_plain {
            return Ok(CallNeeds::Nothing);
        }
        if !self.probe.concerns(policy, self.action.push())? {
            return Ok(CallNeeds::Nothing);
        }
        verdict?;
        self.judge_hooks(policy)?;
        if let GitAction::Push(request) = &self.action {
            let destinations = push::judge(policy, &self.probe, request, self.exact_args)?;
            return Ok(CallNeeds::Push(destinations));
        }
        if policy.right == GitRight::Push {
            return Ok(CallNeeds::Nothing);
        }
        Ok(self.needs_for_commits(policy)?)
    }

    /// Whether the call makes a commit, or must be kept from making one.
    fn needs_for_commits(&self, policy: &Policy) -> Result<CallNeeds> {
        if self.puts_loose_commit_on_a_branch(policy)? {
            return Ok(CallNeeds::Commit);
        }
        let needs = match &self.action {
            GitAction::Commit { .. } => CallNeeds::Commit,
            GitAction::Merge {
                heads, options_end, ..
            } => {
                if heads.iter().any(|head| self.probe.has_diverged_from(head)) {
                    CallNeeds::Commit
                } else {
                    CallNeeds::FastForwardOnly { at: *options_end }
                }
            }
            GitAction::MoveBranch(object) if self.probe.is_new_commit(object)? => CallNeeds::Commit,
            _ => CallNeeds::Nothing,
        };
        Ok(needs)
    }

    /// `commit-tree` is harmless until a branch is moved to what it made.
    fn puts_loose_commit_on_a_branch(&self, policy: &Policy) -> Result<bool> {
        if !call::moves_a_branch(&self.call) {
            return Ok(false);
        }
        let made = policy.inventory.read();
        if !made
            .iter()
            .any(|made| matches!(made, JobMade::LooseCommit(_)))
        {
            return Ok(false);
        }
        for arg in self.call.args.iter().filter(|arg| !arg.starts_with('-')) {
            let source = arg.split(':').next().unwrap_or_default();
            if let Some(id) = self.probe.commit_id(source.trim_start_matches('+'))?
                && made.contains(&JobMade::LooseCommit(id))
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn judge_hooks(&self, policy: &Policy) -> Verdict {
        if !self.action.runs_hooks() && !matches!(self.action, GitAction::SetHooksPath(_)) {
            return Ok(());
        }
        let Some(location) = self.probe.location()? else {
            return Ok(());
        };
        if location.common_dir != policy.common_dir {
            return Ok(());
        }
        let config = self.probe.config()?;
        match &self.action {
            GitAction::SetHooksPath(None) => {
                Rule::NoVerify.forbids(config.get("core.hookspath").is_some())
            }
            GitAction::SetHooksPath(path) => {
                policy.hooks.judge_path(path.as_deref(), &location.base)
            }
            _ => policy.hooks.judge_state(config, &location.base),
        }
    }

    /// A remote on this machine can also be changed from inside, with no push.
    fn edits_a_remote(&self, policy: &Policy) -> Result<bool> {
        let moves_refs = among(self.call.name, "branch fetch symbolic-ref tag update-ref")
            && call::writes(&self.call);
        let has_local_remote = policy
            .remotes
            .iter()
            .any(|remote| remote.local_path().is_some());
        if !moves_refs || !has_local_remote || self.callers.includes("push") {
            return Ok(false);
        }
        let Some(location) = self.probe.location()? else {
            return Ok(false);
        };
        let is_bare = location.base == location.common_dir;
        let address = RepositoryAddress::Local(location.common_dir.clone());
        Ok(is_bare && policy.remotes.contains(&address))
    }

    /// Judges whether the call destroys what is not the job's.
    pub fn judge_theirs(&self, policy: &Policy, stash: Option<&HeldStash>) -> Verdict {
        policy.judge_global_config(&self.call, &variable)?;
        let can_destroy = stash.is_some() || call::can_discard_work(&self.call);
        if !can_destroy || !self.runs_in(policy)? {
            return Ok(());
        }
        if let Some(location) = self.probe.location()? {
            Belongings::look(policy).judge_git(&self.call, &self.folder()?, &location.base)?;
        }
        if let Some(stash) = stash
            && let Some(stash_call) = StashCall::of(&self.call)
        {
            stash.judge(&stash_call, &policy.inventory, &self.probe)?;
        }
        branches::judge(
            &call::branch_edits(&self.call),
            &policy.inventory,
            &self.probe,
        )
    }

    pub fn new_branches<'a>(&self, policy: &'a Policy) -> Result<Vec<NewBranch<'a>>> {
        let edits = call::branch_edits(&self.call);
        if edits.is_empty() || !self.runs_in(policy)? {
            return Ok(Vec::new());
        }
        branches::about_to_be_made(&edits, &policy.inventory, &self.probe)
    }

    /// Notes the worktree that the call is about to make. That cannot wait, since git fills it with calls of its own.
    pub fn note_new_worktree(&self, policy: &Policy) -> Result<()> {
        if let Some(path) = call::new_worktree(&self.call)
            && self.runs_in(policy)?
        {
            let root = paths::resolve(&self.folder()?.join(path));
            // Git refuses a folder that holds anything, and so the call cannot claim one.
            if paths::entries(&root).is_empty() {
                policy.inventory.note(&JobMade::Worktree(root));
            }
        }
        Ok(())
    }

    /// Has the runner take a checkpoint, if the call can discard work. The runner hangs up when it has one.
    pub fn await_checkpoint(&self, policy: &Policy) -> Result<()> {
        let Some(socket) = &policy.checkpoint_socket else {
            return Ok(());
        };
        // These carry out their work with further git calls, in the middle of which there is nothing new to keep.
        let is_a_step = self
            .callers
            .nearest()
            .is_some_and(|name| among(name, "pull stash worktree"));
        if !is_a_step
            && !policy.is_read_only()
            && call::can_discard_work(&self.call)
            && self.runs_in(policy)?
            && let Ok(mut runner) = linux::connect(socket)
        {
            // A checkpoint that fails must not stop the agent's work.
            let _ = runner.read_to_end(&mut Vec::new());
        }
        Ok(())
    }

    /// Whether the call runs in the repository that `policy` guards.
    pub fn runs_in(&self, policy: &Policy) -> Result<bool> {
        self.probe.concerns(policy, None)
    }

    /// The folder from which git reads the call's relative paths.
    fn folder(&self) -> Result<PathBuf> {
        let mut folder = std::env::current_dir()?;
        folder.extend(self.call.globals.values("C"));
        Ok(folder)
    }
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok()
}
