//! The only thing that deletes sessions and checkpoints.

use std::collections::HashSet;

use anyhow::Result;
use jiff::Timestamp;

use crate::git::Checkout;
use crate::git::refs::KeptRefs;
use crate::harness;
use crate::outcome::{Reason, Refusal};
use crate::process::on_each_core;
use crate::store::{Assignment, JobRecord, Jobs, LockedJob, Store};
use crate::workspace::assignment;

/// Each lock is an open file, and a process may have only so many.
const LOCKED_AT_ONCE: usize = 100;

/// Fewer jobs than this are deleted faster than a thread starts.
const JOBS_PER_THREAD: usize = 10;

/// Which jobs are to go.
pub struct PruneRule {
    pub ended_before: Timestamp,
    pub unfinished_too: bool,
}

/// The jobs that `rule` takes, oldest first, with the agents that they delegated to.
pub fn candidates(
    store: &Store,
    checkout: &Checkout,
    rule: &PruneRule,
    unreadable: impl FnMut(anyhow::Error),
) -> Result<Vec<JobRecord>> {
    let standing = assignment::survey(store, checkout)?;
    let assignments: Vec<Assignment> = standing
        .into_iter()
        .map(|standing| standing.assignment)
        .collect();
    let mut jobs = Jobs::of(store, checkout).all(unreadable)?;
    // In this order each job is judged before the agents that it delegated to.
    jobs.sort_by_key(|job| job.serial);
    let mut kept = HashSet::new();
    let mut due = Vec::new();
    for job in jobs {
        let goes = match job.parent {
            Some(parent) => !kept.contains(&parent),
            None => rule.takes(&job) && !is_needed(&job, &assignments, store),
        };
        if goes && !job.is_live() {
            due.push(job);
        } else {
            kept.insert(job.id);
        }
    }
    Ok(due)
}

impl PruneRule {
    fn takes(&self, job: &JobRecord) -> bool {
        let call = &job.last_call;
        let is_over = job.is_finished() || call.reason() == Some(Reason::PrClosed);
        let is_old = call.ended_at.unwrap_or(call.started_at) <= self.ended_before;
        is_old && (is_over || self.unfinished_too)
    }
}

/// An assignment keeps its job. After a takeover, the job's record is what keeps a timer out of the person's worktree.
fn is_needed(job: &JobRecord, assignments: &[Assignment], store: &Store) -> bool {
    if assignments
        .iter()
        .any(|assignment| assignment.job == Some(job.id))
    {
        return true;
    }
    let Some(own) = job.workspace.assignment else {
        return false;
    };
    let is_released = assignments.iter().all(|assignment| assignment.id != own);
    is_released && job.workspace.home().is_some() && store.index().holds(job)
}

/// Gives those that it deleted: a call may have taken one up since it was read.
pub fn delete(store: &Store, checkout: &Checkout, jobs: &[JobRecord]) -> Result<Vec<JobRecord>> {
    let refs = KeptRefs::list(&checkout.root)?;
    let mut deleted = Vec::new();
    for batch in jobs.chunks(LOCKED_AT_ONCE) {
        let locked_jobs = lock_unchanged(store, batch)?;
        // The refs go first, because only a job's record leads to them if this is interrupted.
        let owners: Vec<_> = locked_jobs.iter().map(|job| job.record.id.0).collect();
        refs.delete(&owners)?;
        for result in on_each_core(&locked_jobs, JOBS_PER_THREAD, |job| delete_one(store, job)) {
            result?;
        }
        deleted.extend(locked_jobs.into_iter().map(|locked| locked.record));
    }
    Ok(deleted)
}

fn delete_one(store: &Store, locked: &LockedJob) -> Result<()> {
    for run in locked.record.runs() {
        harness::of(run.harness).tidy(&store.run(run.id).session())?;
    }
    locked.delete()
}

fn lock_unchanged(store: &Store, jobs: &[JobRecord]) -> Result<Vec<LockedJob>> {
    let mut locked_jobs = Vec::new();
    let attempts = on_each_core(jobs, JOBS_PER_THREAD, |job| {
        LockedJob::take(store, job.clone(), Some(job))
    });
    for attempt in attempts {
        match attempt {
            Ok(locked) => locked_jobs.push(locked),
            Err(error) if Refusal::of(&error).is_some() => {}
            Err(error) => return Err(error),
        }
    }
    Ok(locked_jobs)
}
