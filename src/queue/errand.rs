//! What a child of `work` makes sure of before it continues its job.

use anyhow::Result;

use super::source;
use super::turn::has_open_pull_request;
use crate::github::{GitHub, OpenedPull};
use crate::job::{self, JobRequest, Site, Step, issue, overview};
use crate::outcome::{PrState, Reason};
use crate::stderr;
use crate::store::{JobRecord, LockedJob};

/// Whether a job that has not started is still to be done. One that its source no longer asks for is deleted.
pub fn is_still_wanted(site: &Site, job: &JobRecord) -> Result<bool> {
    if !job.awaits_worktree() {
        return Ok(true);
    }
    let Some(why) = source::withdrawal(site, job)? else {
        return Ok(true);
    };
    LockedJob::take(&site.store, job.clone(), Some(job))?.delete()?;
    stderr::note(format!("dropped, since {why}"));
    Ok(false)
}

/// Whether a job that is a person's to move may have been moved on its pull request or its issue. Asks no model.
pub fn may_have_news(site: &Site, job: &JobRecord) -> Result<bool> {
    if let Some(number) = job.pr
        && has_open_pull_request(job)
    {
        // If GitHub is out of reach, this fails before the job's outcome can be changed.
        let pull = OpenedPull::read(&GitHub::new(&site.checkout), number)?;
        if autopilot_only_looks(job) {
            return Ok(true);
        }
        if !pull.is_open() {
            if !overview::has_unshipped_work(job, &job.workspace) {
                close(site, job, &pull)?;
            }
            return Ok(false);
        }
    }
    issue::take_news(site, &JobRequest::default(), &mut job.clone())
}

/// Autopilot remembers what it gave up on, and starts no agent for that. After a failure it would try again.
fn autopilot_only_looks(job: &JobRecord) -> bool {
    let outcome = job.outcome();
    let has_given_up = matches!(
        outcome.reason,
        Some(Reason::NeedsPerson | Reason::NoProgress)
    );
    job::next_step(job) == Some(Step::Autopilot) && (outcome.is_finished() || has_given_up)
}

fn close(site: &Site, job: &JobRecord, pull: &OpenedPull) -> Result<()> {
    let mut locked = LockedJob::take(&site.store, job.clone(), Some(job))?;
    if let Some(summary) = &mut locked.record.pull_request {
        summary.state = if pull.is_merged() {
            PrState::Merged
        } else {
            PrState::Closed
        };
    }
    locked.save()
}
