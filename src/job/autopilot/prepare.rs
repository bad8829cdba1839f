//! Gets the job's workspace ready for a round.

use std::path::Path;
use std::time::{Duration, SystemTime};

use anyhow::Result;

use super::branch::{self, BranchSync, LocalBranch};
use super::memory::{LeftCheckout, Memory};
use super::prompt::GitSteps;
use super::remote::{RemoteBranch, needs_person};
use crate::git::Capture;
use crate::github::Look;
use crate::job::active::Job;
use crate::workspace::assignment::preparation;
use crate::workspace::{Placement, assignment};

/// How long after its last event a killed agent's tool may still have written.
const LAST_WRITES: Duration = Duration::from_secs(5);

pub struct RoundPreparation<'a, 'call> {
    pub job: &'a mut Job<'call>,
    pub memory: &'a mut Memory,
    pub look: &'a Look,
    pub remote: &'a RemoteBranch,
}

impl RoundPreparation<'_, '_> {
    /// Gives what is left for the agent to do with git, or `None` if the branch has moved since the look.
    pub fn run(mut self) -> Result<Option<GitSteps>> {
        let name = self.take_workspace()?;
        if self.look.pr.is_from_fork {
            preparation::distrust(&self.job.workspace.checkout)?;
        }
        let now = self.job.workspace.capture()?;
        self.adopt_after_crash(&now)?;
        let local = LocalBranch {
            checkout: &self.job.workspace.checkout,
            name: &name,
            remote: self.remote,
            look: self.look,
            left: self.memory.left.as_ref(),
        };
        let mut steps = GitSteps {
            remote: self.remote.remote.clone(),
            ..GitSteps::default()
        };
        let remote_name = self.remote.short_name();
        match local.sync(&now)? {
            BranchSync::Current => {}
            BranchSync::Rewritten => {
                self.job.runner.say(format!(
                    "{remote_name} was rewritten, and {name} now follows it"
                ));
            }
            BranchSync::Diverged => steps.diverged_from = Some(remote_name),
            BranchSync::Overtaken => return Ok(None),
        }
        if self.look.pr.has_conflict() {
            let base = RemoteBranch::base(&self.job.workspace.checkout, self.look)?;
            base.fetch(&self.job.workspace.checkout)?;
            steps.base = Some(base.short_name());
        }

        let has_left_commits_behind = self.has_left_commits_behind()?;

        preparation::bring_local_files(&self.job.workspace.checkout, &self.job.site.checkout)?;
        // Only now is a fresh clone on the commit that the job's patch belongs to.
        self.job.enter_workspace()?;
        self.memory.left = Some(LeftCheckout {
            checkout: self.job.workspace.capture()?,
            pushed: self.look.pr.head.clone(),
        });
        steps.lost_commits = self.forget_lost_commits()? || has_left_commits_behind;
        Ok(Some(steps))
    }

    /// Takes the checkout, making the job's worktree if it is to have one. Gives the name of the branch to work on.
    fn take_workspace(&mut self) -> Result<String> {
        let Some(placement) = &self.job.workspace.placement else {
            self.job.take_lease()?;
            return branch::local_name(&self.job.workspace.checkout, &self.look.pr);
        };
        let name = placement.branch.clone();
        if self.job.request.is_from_timer {
            self.forget_removed_worktree(&name)?;
        }
        let local = self
            .job
            .workspace
            .checkout
            .resolve(&format!("refs/heads/{name}"))?;
        if local.is_some() {
            self.job.take_lease()?;
            return Ok(name);
        }

        self.job.workspace.placement = Some(Placement {
            branch: name.clone(),
            base: Some(self.start_of_new_branch()?),
        });
        self.job.take_lease()?;
        self.remote
            .set_as_upstream(&self.job.workspace.checkout, &name)?;
        Ok(name)
    }

    /// A timer makes its worktree again if that is gone, but keeps out of one that a person has taken over.
    fn forget_removed_worktree(&mut self, branch: &str) -> Result<()> {
        let workspace = &mut self.job.workspace;
        let Some(id) = workspace.record.assignment else {
            return Ok(());
        };
        if workspace.store.assignments().get(id)?.is_some() {
            return Ok(());
        }
        let worktree = assignment::planned_path(&workspace.checkout, branch)?;
        if worktree.exists() {
            return Err(needs_person(format!(
                "{} was taken over; remove it with `git worktree remove`, or end the timer",
                worktree.display()
            )));
        }
        workspace.record.assignment = None;
        Ok(())
    }

    /// A round that was cut short in another checkout of this clone goes on from the commits that it had not pushed.
    fn start_of_new_branch(&self) -> Result<String> {
        let checkout = &self.job.workspace.checkout;
        self.remote.fetch(checkout)?;
        if let Some(left) = &self.memory.left
            && let Some(head) = &left.checkout.head
            && *head != left.pushed
            && checkout.resolve(&format!("{head}^{{commit}}"))?.is_some()
        {
            return Ok(head.clone());
        }
        Ok(self.remote.reference.clone())
    }

    /// A runner that was killed noted nothing. The work is the agent's if none of it is newer than its last event.
    fn adopt_after_crash(&mut self, now: &Capture) -> Result<()> {
        let workspace = &self.job.workspace;
        let has_crashed_here = workspace.record.changes.open
            && workspace.record.place.is_checkout(&workspace.checkout);
        if !has_crashed_here {
            return Ok(());
        }
        let Some(last_event) = modified(&workspace.store.run(self.job.spec.run).events()) else {
            return Ok(());
        };
        if self.last_change()? <= Some(last_event + LAST_WRITES)
            && let Some(left) = &mut self.memory.left
        {
            left.checkout = now.clone();
            self.job.workspace.look(self.job.spec.role.git)?;
        }
        Ok(())
    }

    /// When HEAD last moved, or an uncommitted file was last written.
    fn last_change(&self) -> Result<Option<SystemTime>> {
        let checkout = &self.job.workspace.checkout;
        let uncommitted = checkout.uncommitted(&self.job.workspace.unlisted())?;
        let mut newest = modified(&checkout.git_dir.join("logs/HEAD"));
        for entry in uncommitted {
            newest = newest.max(modified(&checkout.root.join(entry)));
        }
        Ok(newest)
    }

    /// Whether the agent's last, unpushed commit is missing here, as when it was made in another worktree.
    fn has_left_commits_behind(&self) -> Result<bool> {
        let Some(left) = &self.memory.left else {
            return Ok(false);
        };
        match &left.checkout.head {
            Some(head) if *head != left.pushed => Ok(!branch::is_ancestor(
                &self.job.workspace.checkout,
                head,
                "HEAD",
            )?),
            _ => Ok(false),
        }
    }

    /// Commits that were never pushed stay behind in another clone. Gives whether there were any.
    fn forget_lost_commits(&mut self) -> Result<bool> {
        let workspace = &mut self.job.workspace;
        let commits = &mut workspace.record.commits;
        if commits.is_empty() {
            return Ok(false);
        }
        let found = workspace
            .checkout
            .git(["rev-list", "--no-walk", "--ignore-missing"])
            .args(&*commits)
            .text()?;
        let count = commits.len();
        commits.retain(|commit| found.contains(commit));
        Ok(commits.len() < count)
    }
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.symlink_metadata().ok()?.modified().ok()
}
