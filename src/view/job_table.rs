//! The table of `handoff status`: a row for each job, and under it what a person has to know.

use anstyle::Style;
use anyhow::Result;
use jiff::Timestamp;

use super::result::shown_task;
use super::screen::{self, Screen};
use super::words;
use crate::job::Roster;
use crate::job::overview::{self, JobOverview, JobState};
use crate::store::JobRecord;
use crate::text;

const GAP: &str = "  ";
const STATE_WIDTH: usize = "NEEDS YOU".len();
const WIDEST_TASK: usize = 72;
/// With less room than this beside the task, the facts go under it.
const NARROWEST_TASK: usize = 14;
/// A longer note is cut, and `handoff status JOB` has the rest.
const NOTE_LINES: usize = 4;

struct JobRow {
    state: JobState,
    repository: String,
    handle: String,
    task: String,
    facts: String,
    cost: String,
    notes: Vec<(Style, String)>,
}

/// The widths of the columns. The task and the facts share one, from its two ends.
struct Columns {
    repository: usize,
    handle: usize,
    middle: usize,
    cost: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub enum TableScope {
    OneRepository,
    AllRepositories,
}

/// Prints the current jobs of `rosters`.
pub fn print(rosters: &[Roster], scope: TableScope) -> Result<()> {
    let mut screen = Screen::of_stdout();
    let mut jobs = overview::of(rosters)?;
    let mut left_out = overview::shorten(&mut jobs);
    left_out += rosters.iter().map(|roster| roster.left_out).sum::<usize>();
    if jobs.is_empty() {
        screen.line("No job is open. Start one with: handoff bstack \"TASK\"");
    } else {
        draw(&jobs, scope, &mut screen);
    }
    if left_out > 0 {
        let jobs = words::count(left_out, "older job");
        let line = format!("Not shown: {jobs}. `handoff status --json` lists all.");
        screen.beside("", &line, screen::FAINT);
    }
    draw_worktree_notes(rosters, &mut screen);
    screen.print()
}

/// Adds the rows, their total, and what to do about the most urgent.
pub(super) fn draw(jobs: &[JobOverview], scope: TableScope, screen: &mut Screen) {
    let rows: Vec<JobRow> = jobs.iter().map(|job| JobRow::of(job, scope)).collect();
    let columns = Columns::fitting(&rows, screen.width);
    for row in &rows {
        row.draw(&columns, screen);
    }
    let cost = jobs.iter().map(|row| row.job.total_usage.cost_usd).sum();
    let mut total = format!(
        "\n{}, {}.",
        words::count(jobs.len(), "job"),
        words::dollars(cost)
    );
    if let Some(hint) = jobs.iter().find_map(hint) {
        total = format!("{total} {hint}");
    }
    screen.line(total);
}

/// What to type next for a job, and on a second line what would follow that.
pub(super) fn hint(overview: &JobOverview) -> Option<String> {
    let strong = |command: &str| screen::paint(screen::STRONG, &text::printable(command));
    let next = strong(&overview.next()?);
    match overview.after_next() {
        Some(then) => Some(format!("Next: {next}\nThen: {}", strong(&then))),
        None => Some(format!("Next: {next}")),
    }
}

impl Columns {
    fn fitting(rows: &[JobRow], screen_width: usize) -> Self {
        let mut columns = Self {
            repository: 0,
            handle: 0,
            middle: 0,
            cost: 0,
        };
        for row in rows {
            columns.repository = columns.repository.max(screen::width(&row.repository));
            columns.handle = columns.handle.max(screen::width(&row.handle));
            columns.middle = columns.middle.max(row.middle_width());
            columns.cost = columns.cost.max(screen::width(&row.cost));
        }
        if columns.total() > screen_width {
            columns.repository = columns.repository.min(screen_width / 8);
            columns.handle = columns.handle.min(screen_width * 3 / 10);
        }
        let excess = columns.total().saturating_sub(screen_width);
        columns.middle = columns.middle.saturating_sub(excess);
        columns
    }

    fn total(&self) -> usize {
        let mut total = STATE_WIDTH;
        for width in [self.repository, self.handle, self.middle, self.cost] {
            if width > 0 {
                total += GAP.len() + width;
            }
        }
        total
    }
}

impl JobRow {
    fn of(overview: &JobOverview, scope: TableScope) -> Self {
        let job = overview.job;
        let mut repository = String::new();
        if scope == TableScope::AllRepositories {
            let root = overview.roster.checkout.main_root();
            repository = screen::one_line(&root.file_name().unwrap_or_default().to_string_lossy());
        }
        let mut cost = String::new();
        if job.total_usage.cost_usd > 0.0 {
            cost = words::dollars(job.total_usage.cost_usd);
        }
        Self {
            state: overview.state,
            repository,
            handle: screen::one_line(&overview.handle),
            task: screen::cut(&title(job), WIDEST_TASK),
            facts: facts(overview).join(GAP),
            cost,
            notes: notes(overview),
        }
    }

    fn middle_width(&self) -> usize {
        screen::width(&self.task) + self.facts_width()
    }

    fn facts_width(&self) -> usize {
        match screen::width(&self.facts) {
            0 => 0,
            width => GAP.len() + width,
        }
    }

    fn draw(&self, columns: &Columns, screen: &mut Screen) {
        let state = screen::paint(screen::state_style(self.state), words::state(self.state));
        let mut cells = vec![screen::pad(&state, STATE_WIDTH)];
        if columns.repository > 0 {
            let repository = screen::cut(&self.repository, columns.repository);
            cells.push(screen::pad(&repository, columns.repository));
        }
        let handle = screen::paint(screen::STRONG, &screen::cut(&self.handle, columns.handle));
        cells.push(screen::pad(&handle, columns.handle));
        let least_task = screen::width(&self.task).min(NARROWEST_TASK);
        let has_room = least_task + self.facts_width() <= columns.middle;
        let facts_width = if has_room { self.facts_width() } else { 0 };
        let task_width = columns.middle - facts_width;
        let mut middle = screen::pad(&screen::cut(&self.task, task_width), task_width);
        if has_room {
            middle += &screen::pad_left(&self.facts, facts_width);
        }
        cells.push(middle);
        cells.push(screen::pad_left(&self.cost, columns.cost));
        screen.line(cells.join(GAP));
        if !has_room {
            draw_note(screen, screen::PLAIN, &self.facts);
        }
        for (style, note) in &self.notes {
            draw_note(screen, *style, note);
        }
    }
}

fn draw_note(screen: &mut Screen, style: Style, note: &str) {
    let indent = " ".repeat(STATE_WIDTH + GAP.len());
    let room = screen.width - indent.len();
    let mut lines = screen::wrap(&screen::one_line(note), room);
    if lines.len() > NOTE_LINES {
        let rest = lines.split_off(NOTE_LINES - 1).join(" ");
        lines.push(screen::cut(&rest, room));
    }
    for line in lines {
        screen.line(format!("{indent}{}", screen::paint(style, &line)));
    }
}

/// What a job is about, in one line.
pub fn title(job: &JobRecord) -> String {
    if let Some(task) = shown_task(job) {
        return screen::one_line(task.trim_start().lines().next().unwrap_or_default());
    }
    match (job.pr, &job.issue) {
        (Some(number), _) => format!("Pull request #{number}"),
        (None, Some(issue)) => format!("Issue {}", screen::one_line(&issue.id)),
        (None, None) => screen::one_line(&job.lead.role),
    }
}

/// Why the job is in its state, unless the state says it all.
pub fn standing(overview: &JobOverview) -> Option<String> {
    let job = overview.job;
    let call = &job.last_call;
    if let Some(waiting) = call.waiting {
        return Some(words::reason_until(waiting.reason, waiting.until));
    }
    let Some(outcome) = &call.outcome else {
        let worked = words::time_between(call.started_at, Timestamp::now());
        return Some(format!("for {worked}"));
    };
    match overview.state {
        JobState::Closed if job.is_over() && !job.is_withdrawn => None,
        JobState::Closed if overview.roster.is_replaced(job) => Some("started afresh".to_owned()),
        JobState::Closed => Some("removed".to_owned()),
        JobState::Waiting if outcome.is_finished() => Some("has a message to read".to_owned()),
        JobState::Waiting if call.ended_with_work() => Some("`work` has ended".to_owned()),
        JobState::Queued => None,
        _ => Some(words::reason_until(outcome.reason?, call.retry_at)),
    }
}

fn facts(overview: &JobOverview) -> Vec<String> {
    let job = overview.job;
    let mut facts = Vec::new();
    // What such a job needs is said in full under its row.
    if overview.state != JobState::NeedsYou {
        facts.extend(standing(overview));
    }
    let size = job.workspace.size;
    if overview.state == JobState::Ready && size.files > 0 {
        facts.push(format!("+{} -{}", size.insertions, size.deletions));
    }
    facts.extend(job.pull_request.as_ref().map(words::pull_request));
    facts
}

fn notes(overview: &JobOverview) -> Vec<(Style, String)> {
    let job = overview.job;
    let mut notes = Vec::new();
    if overview.state == JobState::Closed {
        return notes;
    }
    for caution in &job.cautions {
        notes.push((screen::WARNING, format!("Caution: {}", caution.detail)));
    }
    if matches!(overview.state, JobState::NeedsYou | JobState::Failed) {
        notes.push((screen::PLAIN, job.outcome().summary));
    }
    notes
}

/// Tells of the worktrees that no row accounts for, and of those that may be lost.
fn draw_worktree_notes(rosters: &[Roster], screen: &mut Screen) {
    for standing in rosters.iter().flat_map(|roster| &roster.assignments) {
        let branch = &standing.assignment.branch;
        let path = standing.assignment.worktree.display();
        if let Some(doubt) = &standing.doubt {
            let line = format!("The worktree of {branch}, {path}, is uncertain: {doubt}");
            screen.beside("", &line, screen::WARNING);
        } else if standing.assignment.job.is_none() {
            let line = format!("The worktree of {branch}, {path}, has no job.");
            screen.beside("", &line, screen::FAINT);
        }
    }
}
