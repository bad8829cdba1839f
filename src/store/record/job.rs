//! What is kept of a job: its task, its workspace and its runs.

use std::collections::BTreeSet;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::call::CallRecord;
use super::course::Course;
use super::ids::{JobId, RunId};
use super::run::RunRecord;
use super::streak::Streak;
use super::timeline::Timeline;
use super::workspace::WorkspaceRecord;
use crate::outcome::{
    Caution, HarnessKind, Outcome, PrState, PrSummary, Reason, ReviewSummary, Stage, Usage,
};

/// The largest parts are boxed, since thousands of records are sorted at a time.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct JobRecord {
    pub id: JobId,
    /// Orders the jobs of a state folder, whatever the clock does.
    pub serial: u64,
    pub created_at: Timestamp,
    /// This is `None` for `handoff run` and for a desk.
    pub stage: Option<Stage>,
    pub name: Option<String>,
    pub first_branch: Option<String>,
    /// The number of the pull request that autopilot drives.
    pub pr: Option<u64>,
    /// The job whose agent delegated this one, and that it counts as a part of.
    pub parent: Option<JobId>,
    /// The finished job that `--again` started afresh as this one.
    pub replaces: Option<JobId>,
    /// The job's first text. A job that is about an issue or a pull request may have none.
    pub task: Option<String>,
    pub follow_ups: Vec<String>,
    pub issue: Option<IssueRecord>,
    pub flags: JobFlags,
    /// The digest of the task or the issue, if the job is known by that and not by its branch.
    #[serde(default)]
    pub known_by: Option<String>,
    #[serde(default)]
    pub course: Box<Course>,
    #[serde(default)]
    pub timeline: Timeline,
    /// The person removed the job before it had a worktree.
    #[serde(default)]
    pub is_withdrawn: bool,
    /// The run that works on the task.
    pub lead: RunRecord,
    /// The runs that serve it, such as a review, and any lead whose history the provider rejected.
    pub other_runs: Vec<RunRecord>,
    pub workspace: Box<WorkspaceRecord>,
    pub last_call: Box<CallRecord>,
    pub total_usage: Usage,
    pub cautions: Vec<Caution>,
    pub review: Option<ReviewSummary>,
    /// The pull request as autopilot last saw it.
    pub pull_request: Option<PrSummary>,
    pub streak: Option<Streak>,
}

/// What the person gave on the command line, which a resume keeps unless it is given again.
/// The config and the roles are read anew by each call, so nothing of theirs is in here.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct JobFlags {
    pub harness: Option<HarnessKind>,
    pub model: Option<String>,
    pub fallback_models: Vec<String>,
    pub verify: Vec<String>,
    pub max_cost: Option<f64>,
    /// The branch whose worktree the job is to work in, and where that starts if it is new.
    pub branch: Option<String>,
    pub base: Option<String>,
    pub review: bool,
    pub ship: bool,
    pub after: Option<JobId>,
    /// The job is for `handoff work` to advance.
    pub queued: bool,
    /// What `work` took the job's issue from, which must still ask for it when the job starts.
    pub source: Option<IssueSource>,
    /// These two are kept only for a queued job, whose calls the person does not make.
    pub timeout: Option<Duration>,
    pub idle_timeout: Option<Duration>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum IssueSource {
    Label(String),
    Beads,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct IssueRecord {
    pub id: String,
    pub title: Option<String>,
    /// The digests of the issue's fields and comments, as far as the agent has been told.
    pub told: BTreeSet<String>,
    /// The fields and comments themselves, as they last read.
    #[serde(default)]
    pub parts: Vec<String>,
}

impl JobRecord {
    pub fn is_live(&self) -> bool {
        self.last_call.outcome.is_none()
    }

    /// Autopilot's job is a pull request, so it needs no task, and no checkout or agent until there is something to fix.
    pub fn is_autopilot(&self) -> bool {
        self.stage == Some(Stage::Autopilot)
    }

    /// Whether the job is to work in a worktree that has yet to be made.
    pub fn awaits_worktree(&self) -> bool {
        self.flags.branch.is_some() && self.workspace.assignment.is_none()
    }

    /// Whether nothing more can be done for the job: its pull request is merged or closed, or it was withdrawn.
    pub fn is_over(&self) -> bool {
        let state = self.pull_request.as_ref().map(|pull| pull.state);
        self.is_withdrawn || matches!(state, Some(PrState::Merged | PrState::Closed))
    }

    pub fn is_finished(&self) -> bool {
        self.last_call
            .outcome
            .as_ref()
            .is_some_and(Outcome::is_finished)
    }

    /// Whether the agent's last word was `ready`, and the work as it stands keeps the job from being so.
    pub fn is_held(&self) -> bool {
        let judged = self.workspace.inspection.judged.as_ref();
        let reason = judged.and_then(|judged| judged.reason);
        reason.is_some() && reason == self.last_call.reason()
    }

    /// Whether the job needs a person only because an outage has lasted, and so is still to be tried.
    pub fn is_in_outage(&self) -> bool {
        self.last_call.reason() == Some(Reason::NeedsPerson)
            && self.streak.is_some_and(|streak| streak.outage.is_some())
    }

    /// How the latest call ended. One that never did was cut short with its runner.
    pub fn outcome(&self) -> Outcome {
        self.last_call
            .outcome
            .clone()
            .unwrap_or_else(Outcome::runner_crashed)
    }

    /// What `--resume` takes, unless there is nothing to resume.
    pub fn session_id(&self) -> Option<&str> {
        let lead = &self.lead;
        if self.is_live() || lead.has_begun() || lead.has_undelivered() {
            lead.session_id.as_deref()
        } else {
            None
        }
    }

    /// What the job is about: its task, or else its issue's title.
    pub fn subject(&self) -> Option<&str> {
        match &self.task {
            Some(task) => Some(task),
            None => self.issue.as_ref()?.title.as_deref(),
        }
    }

    /// What a judge must know of a job, other than its change.
    pub fn whole_task(&self) -> String {
        let mut parts = Vec::new();
        if let Some(task) = &self.task {
            parts.push(format!("<author-task>\n{task}\n</author-task>"));
        }
        if let Some(issue) = &self.issue {
            parts.extend(issue.parts.iter().cloned());
        }
        for follow_up in &self.follow_ups {
            parts.push(format!(
                "<author-follow-up>\n{follow_up}\n</author-follow-up>"
            ));
        }
        parts.join("\n\n")
    }

    /// Whether `text` is the task or a follow-up. The same words, saved on another system, are the same text.
    pub fn has_had(&self, text: &str) -> bool {
        let mut texts = self.task.iter().chain(&self.follow_ups);
        texts.any(|had| had.trim().lines().eq(text.trim().lines()))
    }

    /// The branch that the job is on, or was given.
    pub fn branch(&self) -> Option<&str> {
        self.workspace
            .branch
            .as_deref()
            .or(self.first_branch.as_deref())
    }

    pub fn runs(&self) -> impl Iterator<Item = &RunRecord> {
        std::iter::once(&self.lead).chain(&self.other_runs)
    }

    /// The run with that id, which is the lead unless it is one of the others.
    pub fn run(&self, id: RunId) -> &RunRecord {
        self.other_runs
            .iter()
            .find(|run| run.id == id)
            .unwrap_or(&self.lead)
    }

    pub fn run_mut(&mut self, id: RunId) -> &mut RunRecord {
        self.other_runs
            .iter_mut()
            .find(|run| run.id == id)
            .unwrap_or(&mut self.lead)
    }
}

impl JobFlags {
    /// Whether `handoff work` advances the job.
    pub fn is_for_work(&self) -> bool {
        self.queued || self.ship
    }

    /// Takes each flag that is `given`, and keeps the others.
    pub fn update(&mut self, given: &Self) {
        if given.harness.is_some() {
            self.harness = given.harness;
        }
        if given.model.is_some() {
            self.model.clone_from(&given.model);
        }
        if !given.fallback_models.is_empty() {
            self.fallback_models.clone_from(&given.fallback_models);
        }
        if !given.verify.is_empty() {
            self.verify.clone_from(&given.verify);
        }
        if given.base.is_some() {
            self.base.clone_from(&given.base);
        }
        if given.source.is_some() {
            self.source.clone_from(&given.source);
        }
        self.max_cost = given.max_cost.or(self.max_cost);
        self.timeout = given.timeout.or(self.timeout);
        self.idle_timeout = given.idle_timeout.or(self.idle_timeout);
        self.review |= given.review;
        self.ship |= given.ship;
        self.queued |= given.queued;
    }
}
