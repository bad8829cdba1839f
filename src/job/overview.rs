//! Where each job stands, and what a person would type next.

use std::collections::{BTreeMap, HashSet};
use std::fmt;

use anyhow::{Result, bail};
use serde::Serialize;
use uuid::Uuid;

use super::roster::Roster;
use super::selection::MOST_OF_A_STATE;
use crate::outcome::{ExitClass, Reason, Stage};
use crate::store::{AssignmentId, JobId, JobRecord, Shipping, WorkspaceRecord};
use crate::text;

/// These are in the order of their urgency.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum JobState {
    NeedsYou,
    Failed,
    Running,
    Waiting,
    Queued,
    Ready,
    Closed,
}

impl JobState {
    /// The state that a call which ended for `reason` leaves a job in.
    pub fn after(reason: Reason) -> Self {
        match reason {
            Reason::Queued => Self::Queued,
            _ if reason.is_transient() => Self::Waiting,
            _ if matches!(reason.class(), ExitClass::Failure | ExitClass::OutOfTime) => {
                Self::Failed
            }
            _ => Self::NeedsYou,
        }
    }
}

impl fmt::Display for JobState {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(formatter)
    }
}

pub struct JobOverview<'a> {
    pub roster: &'a Roster,
    pub job: &'a JobRecord,
    pub state: JobState,
    /// A word that means this job and no other, for a command line.
    pub handle: String,
    /// The serial of its newest unread message, or 0.
    pub newest_message: u64,
}

/// The jobs of `rosters`, most urgent first. A delegated agent is a part of its job, and has no row.
pub fn of(rosters: &[Roster]) -> Result<Vec<JobOverview<'_>>> {
    let mut rows = Vec::new();
    for roster in rosters {
        let mailboxes: HashSet<Uuid> = roster.store.mailbox_ids()?.into_iter().collect();
        for job in &roster.jobs {
            if job.parent.is_none() {
                let message = newest_message(roster, job, |id| mailboxes.contains(&id))?;
                rows.push(JobOverview::of(rosters, roster, job, message));
            }
        }
    }
    if rosters.iter().any(|roster| roster.store.shared) {
        // Two clones that share a state folder both list a job, and the one that it works in speaks for it.
        rows.sort_by_cached_key(|row| !row.job.workspace.place.is_clone(&row.roster.checkout));
        let mut seen = HashSet::new();
        rows.retain(|row| seen.insert(row.job.id));
    }
    rows.sort_by_key(|row| (row.state, std::cmp::Reverse(row.job.last_call.serial)));
    Ok(rows)
}

/// One job of `rosters`, which may be a delegated agent's.
pub fn of_job(rosters: &[Roster], id: JobId) -> Result<JobOverview<'_>> {
    for roster in rosters {
        if let Some(job) = roster.jobs.iter().find(|job| job.id == id) {
            let message = newest_message(roster, job, |_| true)?;
            return Ok(JobOverview::of(rosters, roster, job, message));
        }
    }
    bail!("the job {id} has been deleted")
}

/// Keeps the first rows of each state, and gives how many it dropped.
pub fn shorten(rows: &mut Vec<JobOverview>) -> usize {
    let count = rows.len();
    let mut seen = BTreeMap::new();
    rows.retain(|row| {
        let of_its_state = seen.entry(row.state).or_insert(0);
        *of_its_state += 1;
        *of_its_state <= MOST_OF_A_STATE
    });
    count - rows.len()
}

impl<'a> JobOverview<'a> {
    fn of(
        rosters: &[Roster],
        roster: &'a Roster,
        job: &'a JobRecord,
        newest_message: Option<u64>,
    ) -> Self {
        let has_unread = newest_message.is_some() || job.lead.has_text_pending();
        Self {
            roster,
            job,
            newest_message: newest_message.unwrap_or_default(),
            state: state(job, roster.is_closed(job), has_unread),
            handle: handle(rosters, job),
        }
    }

    /// Whether the job holds an assignment, and so a worktree.
    pub fn has_worktree(&self) -> bool {
        held_assignment(self.roster, self.job).is_some()
    }

    /// The command to type, or the page to open.
    pub fn next(&self) -> Option<String> {
        let handle = text::shell_words([self.handle.as_str()]);
        let job = self.job;
        match self.state {
            JobState::NeedsYou if job.last_call.reason() == Some(Reason::AgentBlocked) => {
                Some(format!("handoff resume {handle} \"…\""))
            }
            JobState::Waiting if job.is_live() => None,
            JobState::Waiting if job.flags.is_for_work() => Some("handoff work".to_owned()),
            JobState::NeedsYou | JobState::Waiting => Some(format!("handoff resume {handle}")),
            JobState::Queued => Some("handoff work".to_owned()),
            JobState::Failed => Some(format!("handoff log {handle}")),
            JobState::Ready => match &job.pull_request {
                Some(pull_request) => Some(pull_request.url.clone()),
                None => Some(format!("handoff diff {handle}")),
            },
            JobState::Running | JobState::Closed => None,
        }
    }

    /// The command to type after [`Self::next`], if the work is good. handoff never commits in the person's checkout.
    pub fn after_next(&self) -> Option<String> {
        let job = self.job;
        let can_be_shipped = self.state == JobState::Ready
            && job.stage == Some(Stage::Bstack)
            && job.pull_request.is_none()
            && job.workspace.size.files > 0
            && self.has_worktree();
        if !can_be_shipped {
            return None;
        }
        let handle = text::shell_words([self.handle.as_str()]);
        Some(format!("handoff ship {handle}"))
    }
}

/// Whether the author has work that is not pushed. Such a job outlasts its pull request, so that the person sees it.
pub fn has_unshipped_work(job: &JobRecord, workspace: &WorkspaceRecord) -> bool {
    let course = &job.course;
    course.shipping != Shipping::Pushed && (workspace.has_patch || course.commit_parent.is_some())
}

fn state(job: &JobRecord, is_closed: bool, has_unread: bool) -> JobState {
    let Some(outcome) = &job.last_call.outcome else {
        return if job.last_call.waiting.is_some() {
            JobState::Waiting
        } else {
            JobState::Running
        };
    };
    if is_closed {
        return JobState::Closed;
    }
    match outcome.reason {
        // The person has done their part, and the job waits for its next run.
        _ if has_unread && outcome.is_finished() => JobState::Waiting,
        None => JobState::Ready,
        Some(_) if job.last_call.ended_with_work() => JobState::Waiting,
        Some(reason) => JobState::after(reason),
    }
}

fn held_assignment(roster: &Roster, job: &JobRecord) -> Option<AssignmentId> {
    let assignment = &roster.assignment_of(job)?.assignment;
    (assignment.job == Some(job.id)).then_some(assignment.id)
}

fn newest_message(
    roster: &Roster,
    job: &JobRecord,
    may_have_mail: impl Fn(Uuid) -> bool,
) -> Result<Option<u64>> {
    let mut newest = None;
    if may_have_mail(job.id.0) {
        newest = roster.store.job_mailbox(job.id).newest()?;
    }
    if let Some(assignment) = held_assignment(roster, job)
        && may_have_mail(assignment.0)
    {
        newest = newest.max(roster.store.assignment_mailbox(assignment).newest()?);
    }
    Ok(newest)
}

fn handle(rosters: &[Roster], job: &JobRecord) -> String {
    for word in [job.name.as_deref(), job.branch()].into_iter().flatten() {
        let mut meant = rosters
            .iter()
            .flat_map(|roster| roster.named(word))
            .peekable();
        if meant.peek().is_some() && meant.all(|other| *other == job.id) && !word.starts_with('-') {
            return word.to_owned();
        }
    }
    text::head(&job.id.to_string(), 8).to_owned()
}
