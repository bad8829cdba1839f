//! More work for a job that has a pull request, which others may have pushed to, merged or closed meanwhile.

use anyhow::Result;

use super::own_git;
use crate::git::Plumbing;
use crate::github::{GitHub, OpenedPull};
use crate::job::active::Job;
use crate::job::{authoring, overview};
use crate::outcome::{Outcome, PrState, Reason};
use crate::store::Shipping;

/// Gives the outcome if the author's work could no longer reach the pull request.
pub fn prepare_follow_up(job: &mut Job) -> Result<Option<Outcome>> {
    // The author can work while GitHub is down, and the push asks again.
    let Ok(Some(end)) = end_of_pull_request(job) else {
        follow_remote(job)?;
        return Ok(None);
    };
    let record = &mut job.locked.record;
    if !overview::has_unshipped_work(record, &job.workspace.record)
        && let Some(pull_request) = &mut record.pull_request
    {
        pull_request.state = end;
    }
    Ok(Some(too_late(end)))
}

/// `handoff ship` on a job that has been shipped sends on what a person has done in its worktree since.
pub fn take_in_later_edits(job: &mut Job) -> Result<()> {
    let is_asked_for = job.request.flags.ship && !job.request.is_repeatable();
    if !is_asked_for
        || job.locked.record.course.shipping != Shipping::Pushed
        || job.workspace.record.home().is_none()
    {
        return Ok(());
    }
    authoring::look_at_work(job)?;
    let workspace = &job.workspace;
    let has_edits = workspace.record.has_patch || !workspace.record.changes.others_edits.is_empty();
    let is_pushed = Plumbing::new(&workspace.checkout).is_reachable("HEAD", &["--remotes"])?;
    if has_edits || !is_pushed {
        job.locked.record.course.shipping = Shipping::NotBegun;
    }
    Ok(())
}

/// Asks GitHub whether the job's pull request, if it has one, is merged or closed.
pub fn end_of_pull_request(job: &Job) -> Result<Option<PrState>> {
    let Some(number) = job.locked.record.pr else {
        return Ok(None);
    };
    let pull = OpenedPull::read(&GitHub::new(&job.site.checkout), number)?;
    if pull.is_merged() {
        Ok(Some(PrState::Merged))
    } else if pull.is_open() {
        Ok(None)
    } else {
        Ok(Some(PrState::Closed))
    }
}

pub fn too_late(end: PrState) -> Outcome {
    let how = if end == PrState::Merged {
        "merged"
    } else {
        "closed"
    };
    let summary = format!(
        "The pull request was {how} before the follow-up could reach it. Start a new job for that. \
         Any work that was done for it is in the worktree."
    );
    Outcome::because(Reason::NeedsPerson, summary)
}

/// Takes in what others have pushed to the pull request. If that fails, the push will say why.
fn follow_remote(job: &mut Job) -> Result<()> {
    let record = &job.locked.record;
    if !record.course.is_published
        || record.course.commit_parent.is_some()
        || job.workspace.record.has_patch
    {
        return Ok(());
    }
    job.turn_to_lead()?;
    job.enter_workspace()?;
    let (destination, branch) = own_git::destination(job)?;
    let checkout = &job.workspace.checkout;
    let tracking = format!("refs/remotes/{}/{branch}", destination.remote);
    let refspec = format!("+refs/heads/{branch}:{tracking}");
    let fetch = checkout.git([
        "fetch",
        "--quiet",
        "--no-tags",
        "--no-recurse-submodules",
        "--",
        &destination.remote,
        &refspec,
    ]);
    if fetch.detached().answer()?.is_some() {
        checkout
            .git(["merge", "--quiet", "--ff-only", "--no-autostash", &tracking])
            .detached()
            .answer()?;
    }
    Ok(())
}
