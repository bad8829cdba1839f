//! What `handoff status --json` prints.

use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::Timestamp;
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};

use super::result::{RunResult, shown_task};
use crate::job::Roster;
use crate::job::overview::{self, JobOverview, JobState};
use crate::outcome::{Caution, PrSummary, Reason, Usage};
use crate::process::{on_each_core, side_by_side};
use crate::store::{JobId, JobRecord};
use crate::workspace::assignment::Standing;

/// Fewer runs than this are encoded faster than a thread starts.
const RUNS_PER_THREAD: usize = 200;

/// The two long lists are encoded already, since that can be done side by side.
#[derive(Serialize)]
pub struct StatusView<'a> {
    jobs: Box<RawValue>,
    runs: Vec<Box<RawValue>>,
    assignments: Vec<AssignmentView<'a>>,
}

#[derive(Serialize)]
pub struct JobView<'a> {
    name: Option<&'a str>,
    repository: &'a Path,
    branch: Option<&'a str>,
    worktree: Option<&'a Path>,
    task: Option<String>,
    state: JobState,
    reason: Option<Reason>,
    summary: &'a str,
    session_id: Option<&'a str>,
    cautions: &'a [Caution],
    total_usage: Usage,
    files: usize,
    insertions: usize,
    deletions: usize,
    pr: Option<&'a PrSummary>,
    retry_at: Option<Timestamp>,
    next: Option<String>,
}

#[derive(Serialize)]
struct AssignmentView<'a> {
    branch: &'a str,
    worktree: PathBuf,
    session_id: Option<&'a str>,
    state: &'static str,
    pending_messages: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    why: Option<&'a str>,
}

impl<'a> StatusView<'a> {
    /// With `only`, it shows that job alone, with the agents that it delegated to and its assignment.
    pub fn of(rosters: &'a [Roster], only: Option<JobId>) -> Result<Self> {
        let (runs, jobs) = side_by_side(|| runs(rosters, only), || jobs(rosters, only));
        let mut assignments = Vec::new();
        for roster in rosters {
            for standing in &roster.assignments {
                if only.is_none() || only == standing.assignment.job {
                    assignments.push(AssignmentView::of(roster, standing)?);
                }
            }
        }
        Ok(Self {
            jobs: jobs?,
            runs: runs?,
            assignments,
        })
    }
}

fn jobs(rosters: &[Roster], only: Option<JobId>) -> Result<Box<RawValue>> {
    let mut rows = overview::of(rosters)?;
    rows.retain(|row| only.is_none_or(|id| id == row.job.id));
    let views: Vec<JobView> = rows.iter().map(JobView::of).collect();
    Ok(to_raw_value(&views)?)
}

fn runs(rosters: &[Roster], only: Option<JobId>) -> Result<Vec<Box<RawValue>>> {
    let mut shown = Vec::new();
    for roster in rosters {
        for job in &roster.jobs {
            if only.is_none_or(|id| id == job.id || job.parent == Some(id)) {
                shown.push((job, &roster.store));
            }
        }
    }
    let encoded = on_each_core(&shown, RUNS_PER_THREAD, |(job, store)| {
        Ok(to_raw_value(&RunResult::of_job(job, store))?)
    });
    encoded.into_iter().collect()
}

impl<'a> JobView<'a> {
    pub fn of(row: &JobOverview<'a>) -> Self {
        let job = row.job;
        let call = &job.last_call;
        let size = job.workspace.size;
        Self {
            name: job.name.as_deref(),
            repository: row.roster.checkout.main_root(),
            branch: job.branch(),
            worktree: if job.awaits_worktree() {
                None
            } else {
                Some(&job.workspace.root)
            },
            task: shown_task(job),
            state: row.state,
            reason: call.reason().or(call.waiting.map(|waiting| waiting.reason)),
            summary: call.outcome.as_ref().map_or("", |outcome| &outcome.summary),
            session_id: job.session_id(),
            cautions: &job.cautions,
            total_usage: job.total_usage,
            files: size.files,
            insertions: size.insertions,
            deletions: size.deletions,
            pr: job.pull_request.as_ref(),
            retry_at: call
                .retry_at
                .or(call.waiting.and_then(|waiting| waiting.until)),
            next: row.next(),
        }
    }
}

impl<'a> AssignmentView<'a> {
    fn of(roster: &'a Roster, standing: &'a Standing) -> Result<Self> {
        let assignment = &standing.assignment;
        let job = roster
            .jobs
            .iter()
            .find(|job| assignment.job == Some(job.id));
        let state = if standing.doubt.is_some() {
            "uncertain"
        } else if roster
            .jobs
            .iter()
            .any(|job| assignment.is_worked_on_by(job))
        {
            "active"
        } else {
            "paused"
        };
        Ok(Self {
            branch: &assignment.branch,
            worktree: assignment.worktree.clone(),
            session_id: job.and_then(JobRecord::session_id),
            state,
            pending_messages: roster.store.assignment_mailbox(assignment.id).count()?,
            why: standing.doubt.as_deref(),
        })
    }
}
