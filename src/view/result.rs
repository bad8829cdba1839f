//! The result that a call prints. It is a view of the stored job, and is never read back.

use std::path::PathBuf;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use crate::job::{JobRequest, Site};
use crate::outcome::{
    Caution, GuardBlock, HarnessKind, Outcome, PrSummary, Reason, ReviewSummary, Stage, Status,
    Usage, Verification,
};
use crate::store::{CallRecord, JobRecord, Store};
use crate::text;

const SCHEMA: u32 = 1;
const CAUSE_BYTES: usize = 300;
const TASK_BYTES: usize = 4 << 10;

/// The outcome of one call of handoff. Every key is always there; unknown is null.
#[derive(Clone, Default, Serialize, JsonSchema)]
pub struct RunResult {
    /// The version of this format.
    pub schema: u32,
    pub status: Status,
    pub reason: Option<Reason>,
    /// What happened, for a person.
    pub summary: String,
    /// The cause of a failure, in the words of whatever failed.
    pub error: Option<String>,
    /// The session to resume, if one exists.
    pub session_id: Option<String>,
    pub name: Option<String>,
    /// The job's task, cut at 4 KiB.
    pub task: Option<String>,
    /// The call continued an earlier session.
    pub resumed: bool,
    /// The call started no agent and gave the stored outcome again.
    pub repeated: bool,
    /// When the provider says that its limit lifts.
    #[schemars(with = "Option<String>", extend("format" = "date-time"))]
    pub resets_at: Option<Timestamp>,
    /// When a parked run will be tried again.
    #[schemars(with = "Option<String>", extend("format" = "date-time"))]
    pub retry_at: Option<Timestamp>,
    /// Null for `handoff run` and for a desk.
    pub stage: Option<Stage>,
    pub role: String,
    pub harness: HarnessKind,
    pub model: Option<String>,
    pub worktree: Option<PathBuf>,
    /// Null on a detached HEAD.
    pub branch: Option<String>,
    pub issue: Option<String>,
    pub issue_title: Option<String>,
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub started_at: Timestamp,
    #[schemars(with = "Option<String>", extend("format" = "date-time"))]
    pub ended_at: Option<Timestamp>,
    /// What this call used, delegated agents included.
    pub usage: Usage,
    /// What all the job's calls and runs have used.
    pub total_usage: Usage,
    /// What the runner found in the work, which a person should know.
    pub cautions: Vec<Caution>,
    /// Null unless the job was to be reviewed, and has been.
    pub review: Option<ReviewSummary>,
    /// What the agent changed over all the job's calls.
    pub changed_files: Vec<String>,
    pub commits: Vec<String>,
    /// The git ref that holds the uncommitted work from before the agent started.
    pub snapshot: Option<String>,
    /// A file that holds the agent's uncommitted changes.
    pub patch: Option<PathBuf>,
    pub guard_blocks: Vec<GuardBlock>,
    pub verification: Vec<Verification>,
    pub pr: Option<PrSummary>,
    /// The harness's events, one JSON object a line.
    pub log: Option<PathBuf>,
}

impl RunResult {
    /// The job as its latest call left it, or has it so far.
    pub fn of_job(job: &JobRecord, store: &Store) -> Self {
        let call = &job.last_call;
        let workspace = &job.workspace;
        let log = store.run(job.lead.id).events();
        let mut result = Self {
            schema: SCHEMA,
            session_id: job.session_id().map(str::to_owned),
            name: job.name.clone(),
            task: shown_task(job),
            resumed: call.resumed,
            repeated: call.repeated,
            retry_at: call.retry_at,
            stage: job.stage,
            role: job.lead.role.clone(),
            harness: job.lead.harness,
            model: call.model.clone(),
            worktree: if job.awaits_worktree() {
                None
            } else {
                Some(workspace.root.clone())
            },
            branch: workspace.branch.clone(),
            issue: job.issue.as_ref().map(|issue| issue.id.clone()),
            issue_title: job.issue.as_ref().and_then(|issue| issue.title.clone()),
            started_at: call.started_at,
            ended_at: call.ended_at,
            usage: call.usage,
            total_usage: job.total_usage,
            cautions: job.cautions.clone(),
            review: job.review.clone(),
            changed_files: workspace.changed_files(),
            commits: workspace.commits.clone(),
            snapshot: call.snapshot.clone(),
            patch: workspace.has_patch.then(|| store.job(job.id).patch()),
            guard_blocks: call.guard_blocks.clone(),
            verification: call.verification.clone(),
            pr: job.pull_request.clone(),
            log: log.exists().then_some(log),
            ..Self::default()
        };
        if let Some(outcome) = &call.outcome {
            result.show(outcome.clone());
            let has_had_an_agent = job.lead.has_begun() || result.log.is_some();
            if let Some(stage) = job.stage
                && has_had_an_agent
                && job.review.is_none()
            {
                result.summary = format!("{} ({stage}, single-agent)", result.summary);
            }
        }
        result
    }

    /// A call that has no job open: it has only begun, or it was refused. `site` is as much as it has found out.
    pub fn of_request(request: &JobRequest, site: Option<&Site>) -> Self {
        let mut result = Self {
            schema: SCHEMA,
            name: request.name.clone(),
            stage: request.stage,
            role: request.role_name(),
            harness: request.flags.harness.unwrap_or_default(),
            issue: request.issue.clone(),
            started_at: CallRecord::now(),
            ..Self::default()
        };
        if let Some(site) = site {
            result.harness = site.harness(request.stage, &request.flags);
            result.worktree = Some(site.checkout.root.clone());
            result.branch = site.branch(request).map(str::to_owned);
        }
        result
    }

    /// Names the stored job that a refused call was about.
    pub fn name_job(&mut self, job: &JobRecord) {
        self.session_id = job.session_id().map(str::to_owned);
        self.task = shown_task(job);
        self.harness = job.lead.harness;
        self.total_usage = job.total_usage;
    }

    /// Ends a result with an outcome that no stored job holds.
    pub fn end(&mut self, outcome: Outcome) {
        self.show(outcome.sanitised());
        self.ended_at = Some(CallRecord::now());
    }

    /// The status and the reason in a few words, such as `failed (timeout)`.
    pub fn headline(&self) -> String {
        match self.reason {
            Some(reason) => format!("{} ({reason})", self.status),
            None => self.status.to_string(),
        }
    }

    /// How the call ended and why, in one line.
    pub fn cause(&self) -> String {
        let cause = match &self.error {
            // A check's output is long, and the summary names the check.
            Some(error) if self.reason != Some(Reason::VerifyFailed) => error,
            _ => &self.summary,
        };
        let words: Vec<&str> = cause.split_whitespace().collect();
        format!(
            "{}: {}",
            self.headline(),
            text::head(&words.join(" "), CAUSE_BYTES)
        )
    }

    fn show(&mut self, outcome: Outcome) {
        self.status = outcome.status();
        self.reason = outcome.reason;
        self.summary = outcome.summary;
        self.error = outcome.error;
        self.resets_at = outcome.resets_at;
    }
}

pub fn shown_task(job: &JobRecord) -> Option<String> {
    // More is masked than is shown, so that the cut cannot halve a secret first.
    let masked = text::mask(text::head(job.subject()?, 2 * TASK_BYTES));
    Some(text::head(&masked, TASK_BYTES).to_owned())
}
