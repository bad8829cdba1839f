//! All of one job, as a person reads it: at the end of a call, and in `handoff status JOB`.

use anstyle::Style;
use anyhow::Result;

use super::result::RunResult;
use super::screen::{self, Screen};
use super::{job_table, timeline, words};
use crate::job::overview::{JobOverview, JobState};
use crate::outcome::{Outcome, PrSummary, Reason, ReviewSummary, ReviewVerdict};
use crate::store::JobRecord;
use crate::text;

const ITEMS_SHOWN: usize = 5;
const LABEL_WIDTH: usize = "NEEDS YOU  ".len();

/// Prints how a call left its job.
pub fn print_closing(overview: &JobOverview) -> Result<()> {
    let mut summary = Summary::new();
    let room = summary.screen.width - LABEL_WIDTH;
    let title = screen::cut(&job_table::title(overview.job), 2 * room);
    summary.job(overview, &title);
    summary.next(overview);
    summary.screen.print()
}

/// Prints a job with its whole task.
pub fn print_job(overview: &JobOverview) -> Result<()> {
    let job = overview.job;
    let mut summary = Summary::new();
    let task = super::result::shown_task(job).unwrap_or_else(|| job_table::title(job));
    summary.job(overview, task.trim());
    timeline::draw(job, &mut summary.screen);
    summary.next(overview);
    summary.screen.print()
}

/// Prints how a job stands, under its log. The agent's `report` has just been shown, and is not repeated.
pub fn print_after_log(overview: &JobOverview, report: Option<&str>) -> Result<()> {
    let job = overview.job;
    let mut summary = Summary::new();
    summary.screen.line("");
    summary.heading(
        overview.state,
        &job_table::standing(overview).unwrap_or_default(),
    );
    summary.cautions(job);
    if let Some(outcome) = &job.last_call.outcome
        && Some(outcome.summary.trim()) != report.map(str::trim)
    {
        summary.outcome(outcome);
    }
    summary.checks(job);
    summary.cost(job);
    summary.screen.print()
}

/// Prints the result of a call that no stored job holds.
pub fn print_result(result: &RunResult) -> Result<()> {
    let mut summary = Summary::new();
    let state = result.reason.map_or(JobState::Ready, JobState::after);
    let why = result.reason.map(words::reason).unwrap_or_default();
    summary.heading(state, why);
    summary.outcome(&Outcome {
        summary: result.summary.clone(),
        error: result.error.clone(),
        ..Outcome::default()
    });
    summary.screen.print()
}

struct Summary {
    screen: Screen,
}

impl Summary {
    fn new() -> Self {
        Self {
            screen: Screen::of_stdout(),
        }
    }

    fn job(&mut self, overview: &JobOverview, task: &str) {
        let job = overview.job;
        self.heading(overview.state, task);
        // The agent's words would mislead whoever did not know these first.
        self.cautions(job);
        if let Some(standing) = job_table::standing(overview)
            && (overview.state != JobState::NeedsYou
                || job.last_call.reason() != Some(Reason::AgentBlocked))
        {
            self.fact(if job.is_live() { "now" } else { "why" }, &standing);
        }
        if let Some(outcome) = &job.last_call.outcome {
            self.outcome(outcome);
        }
        self.change(job);
        self.checks(job);
        if let Some(review) = &job.review {
            self.review(review);
        }
        if let Some(pull_request) = &job.pull_request {
            self.pull_request(pull_request);
        }
        let refusals = job.last_call.guard_blocks.iter();
        let refused: Vec<&str> = refusals.map(|refusal| refusal.command.as_str()).collect();
        self.fact("refused", &first_few(&refused));
        self.cost(job);
        self.whereabouts(job);
    }

    fn heading(&mut self, state: JobState, text: &str) {
        let label = screen::paint(screen::state_style(state), words::state(state));
        let margin = screen::pad(&label, LABEL_WIDTH);
        self.screen.beside(&margin, text, screen::STRONG);
    }

    fn cautions(&mut self, job: &JobRecord) {
        for caution in &job.cautions {
            self.styled_fact("caution", &caution.detail, screen::WARNING);
        }
    }

    fn outcome(&mut self, outcome: &Outcome) {
        let label = match outcome.reason {
            Some(Reason::AgentBlocked) => "question",
            _ => "summary",
        };
        self.fact(label, &outcome.summary);
        if let Some(error) = &outcome.error
            && !outcome.summary.contains(error)
        {
            self.fact("cause", &words::without_json(error));
        }
    }

    fn change(&mut self, job: &JobRecord) {
        let size = job.workspace.size;
        let changed = job.workspace.changes.originals.keys();
        let files: Vec<&str> = changed.map(String::as_str).collect();
        let mut parts = Vec::new();
        if size.files > 0 {
            let count = words::count(size.files, "file");
            parts.push(format!(
                "+{} -{} in {count}",
                size.insertions, size.deletions
            ));
        }
        if !files.is_empty() {
            parts.push(first_few(&files));
        }
        self.fact("change", &parts.join(": "));
    }

    /// A check may have run several times, and the last time counts.
    fn checks(&mut self, job: &JobRecord) {
        let runs = &job.last_call.verification;
        for (position, check) in runs.iter().enumerate() {
            let later = &runs[position + 1..];
            if later.iter().any(|again| again.command == check.command) {
                continue;
            }
            let command = &check.command;
            match check.exit_code {
                0 => self.fact("check", &format!("passed: {command}")),
                code => {
                    let failure = format!("failed with exit {code}: {command}");
                    self.styled_fact("check", &failure, screen::BAD);
                }
            }
        }
    }

    fn review(&mut self, review: &ReviewSummary) {
        let verdict = match review.verdict {
            ReviewVerdict::Approved => "approved",
            ReviewVerdict::ChangesRequested => "changes requested",
        };
        let line = format!("{verdict} in review {}: {}", review.rounds, review.summary);
        self.fact("review", &line);
    }

    fn pull_request(&mut self, pull_request: &PrSummary) {
        let state = words::pull_request(pull_request);
        self.fact("PR", &format!("{state}: {}", pull_request.url));
        let failing: Vec<&str> = pull_request.failing.iter().map(String::as_str).collect();
        self.styled_fact("failing", &first_few(&failing), screen::BAD);
    }

    fn cost(&mut self, job: &JobRecord) {
        let total = job.total_usage;
        let this_call = job.last_call.usage;
        if total.turns == 0 {
            return;
        }
        let mut line = words::usage(total);
        if !job.is_live() && this_call.turns < total.turns {
            let cost = words::dollars(this_call.cost_usd);
            line = format!("{line} in all; {cost} in the last call");
        }
        self.fact("cost", &line);
    }

    fn whereabouts(&mut self, job: &JobRecord) {
        self.fact("branch", job.branch().unwrap_or_default());
        if !job.awaits_worktree() {
            self.fact("worktree", &job.workspace.root.to_string_lossy());
        }
        self.fact("session", job.session_id().unwrap_or_default());
    }

    fn next(&mut self, overview: &JobOverview) {
        if let Some(hint) = job_table::hint(overview) {
            self.screen.line(format!("\n{hint}"));
        }
    }

    fn fact(&mut self, label: &str, value: &str) {
        self.styled_fact(label, value, screen::PLAIN);
    }

    fn styled_fact(&mut self, label: &str, value: &str, style: Style) {
        if !value.is_empty() {
            let margin = screen::pad(&screen::paint(screen::FAINT, label), LABEL_WIDTH);
            self.screen.beside(&margin, value, style);
        }
    }
}

fn first_few(items: &[&str]) -> String {
    let mut lines = Vec::new();
    for item in items {
        lines.push(screen::cut(&screen::one_line(item), 100));
    }
    text::first_few(&lines, ITEMS_SHOWN)
}
