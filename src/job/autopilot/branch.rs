//! Brings the checkout to the pull request's head for a round, or leaves it untouched if it holds a person's work.

use anyhow::Result;

use super::memory::LeftCheckout;
use super::remote::{RemoteBranch, needs_person};
use crate::git::{Capture, Checkout, Plumbing};
use crate::github::{self, Look, PullRequest};

/// The local branch that a round works on.
pub struct LocalBranch<'a> {
    pub checkout: &'a Checkout,
    pub name: &'a str,
    pub remote: &'a RemoteBranch,
    pub look: &'a Look,
    /// What the agent is known to have left in the checkout.
    pub left: Option<&'a LeftCheckout>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum BranchSync {
    /// The checkout has the pull request's head.
    Current,
    /// The remote's history was rewritten, and the checkout has followed it.
    Rewritten,
    /// The agent's own commits or edits are in the way of a fast-forward.
    Diverged,
    /// The remote is no longer at the head that GitHub showed, so the checkout was left as it is.
    Overtaken,
}

impl LocalBranch<'_> {
    /// `now` is the state that the checkout is in.
    pub fn sync(&self, now: &Capture) -> Result<BranchSync> {
        self.checkout.require_identity()?;
        self.check_files(now)?;
        if self.remote.fetch(self.checkout)? != self.head() {
            return Ok(BranchSync::Overtaken);
        }
        let is_elsewhere = now.branch.as_deref() != Some(self.name);
        if is_elsewhere {
            self.check_may_switch(now)?;
        }
        let tip = self
            .checkout
            .resolve(&format!("refs/heads/{}", self.name))?;
        let mut was_rewritten = false;
        if let Some(tip) = &tip
            && !is_ancestor(self.checkout, tip, self.head())?
        {
            was_rewritten = self.was_on_remote(tip)?;
            if !was_rewritten {
                self.check_commits_are_the_agents(tip)?;
            }
        }

        if is_elsewhere {
            self.switch(tip.is_some())
                .map_err(|error| needs_person(format!("{error:#}")))?;
        }
        if was_rewritten {
            self.follow_rewrite()
        } else {
            self.fast_forward()
        }
    }

    fn head(&self) -> &str {
        &self.look.pr.head
    }

    fn check_files(&self, now: &Capture) -> Result<()> {
        let is_as_the_agent_left_it = self.left.is_some_and(|left| left.checkout == *now);
        if now.tree.is_none() || is_as_the_agent_left_it {
            return Ok(());
        }
        Err(needs_person(format!(
            "{} has uncommitted changes that are not this run's; commit and push them, stash them, or use --branch",
            self.checkout.root.display()
        )))
    }

    /// Only a CI job's checkout, or one of the pull request itself, is nobody's place of work.
    fn check_may_switch(&self, now: &Capture) -> Result<()> {
        if std::env::var_os("GITHUB_ACTIONS").is_some_and(|value| value == "true") {
            return Ok(());
        }
        if now.branch.is_none()
            && let Some(commit) = &now.head
            && (commit == self.head() || self.is_test_merge(commit)?)
        {
            return Ok(());
        }
        Err(needs_person(format!(
            "the checkout is on {}, and the pull request on {}; switch to that branch, or pass it to --branch",
            now.branch.as_deref().unwrap_or("a detached HEAD"),
            self.name
        )))
    }

    /// Whether the commit merges the pull request into something, as the one that GitHub makes for CI does.
    fn is_test_merge(&self, commit: &str) -> Result<bool> {
        // The object itself is read, since git shows a shallow commit without its parents.
        let object = self.checkout.git(["cat-file", "commit", commit]).text()?;
        let headers = object.lines().take_while(|line| !line.is_empty());
        let mut parents = headers.filter_map(|line| line.strip_prefix("parent "));
        match parents.nth(1) {
            Some(merged) => is_ancestor(self.checkout, merged, self.head()),
            None => Ok(false),
        }
    }

    /// Whether all of `tip` was once on the pull request, as GitHub, the last round or the remote ref's log recalls.
    fn was_on_remote(&self, tip: &str) -> Result<bool> {
        let mut former_heads = self.look.former_heads.clone();
        if let Some(left) = self.left {
            former_heads.push(left.pushed.clone());
        }
        let fork_point = ["merge-base", "--fork-point", &self.remote.reference, tip];
        former_heads.extend(self.checkout.git(fork_point).answer()?);
        self.is_within(tip, &former_heads)
    }

    fn check_commits_are_the_agents(&self, tip: &str) -> Result<()> {
        let mut known = vec![self.head().to_owned()];
        // After a force-push, the agent's commits would bring back what the person dropped.
        if let Some(left) = self.left
            && is_ancestor(self.checkout, &left.pushed, self.head())?
        {
            known.extend(left.checkout.head.clone());
        }
        if self.is_within(tip, &known)? {
            return Ok(());
        }
        Err(needs_person(format!(
            "the local branch {} has unpushed commits that are not this run's; push them, or reset it to {}",
            self.name,
            self.remote.short_name()
        )))
    }

    /// Whether the history of `commits` holds `tip`. A commit that this clone lacks holds nothing.
    fn is_within(&self, tip: &str, commits: &[String]) -> Result<bool> {
        let commits: Vec<&str> = commits.iter().map(String::as_str).collect();
        Plumbing::new(self.checkout).is_reachable(tip, &commits)
    }

    fn switch(&self, exists: bool) -> Result<()> {
        if !exists {
            let create = [
                "branch",
                "--no-track",
                "--",
                self.name,
                &self.remote.reference,
            ];
            self.checkout.git(create).bytes()?;
            self.remote.set_as_upstream(self.checkout, self.name)?;
        }
        let switch = self.checkout.git(["switch", "--quiet", "--", self.name]);
        switch.detached().bytes()?;
        Ok(())
    }

    /// `--keep` carries the agent's uncommitted edits over, and refuses rather than lose one.
    fn follow_rewrite(&self) -> Result<BranchSync> {
        let reset = self
            .checkout
            .git(["reset", "--quiet", "--keep", self.head()]);
        match reset.detached().bytes() {
            Ok(_) => Ok(BranchSync::Rewritten),
            Err(error) => Err(needs_person(format!(
                "{} was rewritten, and the agent's edits are in the way ({error:#}); stash or discard them",
                self.remote.short_name()
            ))),
        }
    }

    fn fast_forward(&self) -> Result<BranchSync> {
        if is_ancestor(self.checkout, self.head(), "HEAD")? {
            return Ok(BranchSync::Current);
        }
        let merge = [
            "merge",
            "--quiet",
            "--ff-only",
            "--no-autostash",
            self.head(),
        ];
        match self.checkout.git(merge).detached().answer()? {
            Some(_) => Ok(BranchSync::Current),
            None => Ok(BranchSync::Diverged),
        }
    }
}

/// What the pull request's branch is called here: the current branch if that tracks it, whatever its name.
pub fn local_name(checkout: &Checkout, pr: &PullRequest) -> Result<String> {
    if let Some(current) = &checkout.branch
        && *current != pr.branch
        // A fork's `main` has the name of the base, which any branch may track.
        && pr.branch != pr.base
        && let Some(upstream) = github::upstream_of(checkout, current)?
        && (upstream == format!("refs/heads/{}", pr.branch)
            || upstream == format!("refs/pull/{}/head", pr.number))
    {
        return Ok(current.clone());
    }
    Ok(pr.branch.clone())
}

pub fn is_ancestor(checkout: &Checkout, older: &str, newer: &str) -> Result<bool> {
    let question = checkout.git(["merge-base", "--is-ancestor", older, newer]);
    Ok(question.answer()?.is_some())
}
