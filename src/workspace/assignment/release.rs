//! The two ways in which a person ends an assignment.

use anyhow::{Result, ensure};

use super::preparation;
use super::reconcile::LockedAssignments;
use super::start_point;
use crate::git::{self, Checkout};
use crate::outcome::{Reason, Refusal};
use crate::store::{Assignment, FolderLock, Jobs, Message, Store};
use crate::workspace::parting::{LastCheckpoint, Parting};

/// Releases the assignment and keeps its worktree and session. Gives it, with the messages that it never got.
pub fn take_over(
    store: &Store,
    checkout: &Checkout,
    branch: &str,
) -> Result<(Assignment, Vec<Message>)> {
    let (locked, standing) = LockedAssignments::with_branch(store, checkout, branch)?;
    let assignment = standing.assignment;
    let _idle = hold_idle(&locked, &assignment)?;
    let undelivered = store.assignment_mailbox(assignment.id).messages()?;
    store.delete_assignment(assignment.id)?;
    Ok((assignment, undelivered))
}

/// What is to become of work that is only in the worktree.
#[derive(Clone, Copy, PartialEq)]
pub enum UnsavedWork {
    Refuse,
    /// It is checkpointed, and then goes with the worktree.
    Reject,
}

pub struct Removed {
    pub assignment: Assignment,
    pub parting: Parting,
    /// There is none if no job has worked in the worktree.
    pub last_checkpoint: Option<LastCheckpoint>,
}

/// Removes the worktree, which retires the assignment. The branch and the session stay.
pub fn remove(
    store: &Store,
    checkout: &Checkout,
    branch: &str,
    unsaved: UnsavedWork,
) -> Result<Removed> {
    let (locked, standing) = LockedAssignments::with_branch(store, checkout, branch)?;
    let assignment = standing.certain()?;
    let _idle = hold_idle(&locked, &assignment)?;
    let worktree = Checkout::find(&assignment.worktree)?;
    let shown = worktree.root.display();
    ensure!(
        worktree.git_dir != worktree.common_dir,
        "{shown} is the main checkout; release it with `handoff takeover {branch}`"
    );
    let parting = Parting::survey(&worktree)?;
    // No checkpoint outlasts an inner repository, and with no job there is nowhere to keep a checkpoint.
    let at_risk = match (&parting.repository_with_work, unsaved, assignment.job) {
        (Some(repository), _, _) => Some(format!(
            "work that only the repository {} holds; push, move or discard that",
            repository.display()
        )),
        (None, UnsavedWork::Reject, Some(_)) => None,
        (None, _, _) => work_at_risk(&worktree, &parting)?,
    };
    if let Some(work) = at_risk {
        let message = format!("{shown} has {work}, then remove it");
        return Err(Refusal::error(Reason::NeedsPerson, message));
    }
    let last_checkpoint = match assignment.job {
        Some(job) => Some(LastCheckpoint::take(store, job, &worktree)?),
        None => None,
    };
    // Unforced, git refuses any worktree with submodules. It still refuses a locked one.
    git::command(&checkout.common_dir)
        .args(["--git-dir=.", "worktree", "remove", "--force"])
        .arg(&assignment.worktree)
        .bytes()?;
    locked.reconcile()?;
    Ok(Removed {
        assignment,
        parting,
        last_checkpoint,
    })
}

/// Says what would be lost with the worktree, and how to save it.
fn work_at_risk(worktree: &Checkout, parting: &Parting) -> Result<Option<String>> {
    if let Some(path) = parting.in_empty_submodules.first() {
        return Ok(Some(format!(
            "{path} in a submodule that is not initialised, where git does not see it; move or delete that"
        )));
    }
    if !preparation::is_empty(worktree) && !start_point::is_clean(worktree)? {
        return Ok(Some(
            "uncommitted work; commit or discard that, or pass --force".into(),
        ));
    }
    let stray_commit = worktree
        .git([
            "rev-list",
            "-1",
            "HEAD",
            "--not",
            "--branches",
            "--remotes",
            "--tags",
        ])
        .text()?;
    if !stray_commit.is_empty() {
        return Ok(Some(
            "commits that are on no branch; put them on one".into(),
        ));
    }
    Ok(None)
}

/// Keeps runs out of the worktree, or refuses if one is at work.
fn hold_idle(locked: &LockedAssignments, assignment: &Assignment) -> Result<Option<FolderLock>> {
    let store = locked.store;
    let busy = format!(
        "a run is live on {}; wait for it, or end it with `handoff stop`",
        assignment.branch
    );
    let mut lease = None;
    if let Some(git_dir) = git::git_dir_of(&assignment.worktree) {
        lease = FolderLock::take(&git_dir)?;
        if lease.is_none() {
            return Err(Refusal::error(Reason::Busy, busy));
        }
    }
    // A reader holds no lease, and neither does a job that has yet to enter.
    let has_live_job = assignment
        .job
        .is_some_and(|job| store.job(job).runner().is_some());
    let jobs = Jobs::of(store, locked.checkout).all(drop)?;
    if has_live_job || jobs.iter().any(|job| assignment.is_worked_on_by(job)) {
        return Err(Refusal::error(Reason::Busy, busy));
    }
    Ok(lease)
}
