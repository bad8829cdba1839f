//! What `handoff work` says while it works, and prints at its end.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use serde::Serialize;

use super::job_table::{self, TableScope};
use super::live_line::{LiveLine, QueueBar};
use super::screen::Screen;
use super::status::JobView;
use super::{output, words};
use crate::job::overview::JobOverview;
use crate::outcome::Usage;
use crate::queue::{Errand, LiveJob, QueueSize, WorkProgress};
use crate::{stderr, text};

const LONGEST_SUMMARY: usize = 200;
const SHORT_WAIT: Duration = Duration::from_mins(1);

/// One plain line on stderr for each thing that happens. A terminal also gets a live line for each job, and a bar.
#[derive(Default)]
pub struct WorkLines {
    /// The last line about waiting, which is not said twice in a row.
    awaited: String,
    /// The lines of the jobs at work, by their handles.
    live: HashMap<String, LiveLine>,
    bar: Option<QueueBar>,
    /// When the next job is due, while none is at work.
    idle_until: Option<Timestamp>,
}

impl WorkProgress for WorkLines {
    fn say(&mut self, line: &str) {
        stderr::progress(line);
    }

    fn started(&mut self, job: &LiveJob) {
        if job.errand == Errand::Start {
            self.job_said(job, "starting");
        }
    }

    fn job_said(&mut self, job: &LiveJob, line: &str) {
        let line = &words::progress(line);
        stderr::progress(format!("{}: {line}", job.handle));
        if let Some(live) = self.line_of(job) {
            live.show_runner(line);
        }
    }

    fn changed(&mut self, row: &JobOverview) {
        let summary = row.job.outcome().summary;
        let summary = text::head(summary.lines().next().unwrap_or_default(), LONGEST_SUMMARY);
        stderr::progress(format!("{}: {}. {summary}", row.handle, standing(row)));
    }

    fn waiting(&mut self, until: Option<Timestamp>) {
        self.idle_until = until;
        let line = match until {
            // The job has said what it waits for, and CI is looked at too often to tell of each time.
            Some(time) if time <= Timestamp::now() + SHORT_WAIT => return,
            Some(time) => format!("waiting until {}", output::local_time(time)),
            None => "waiting for the jobs that another call is working on".to_owned(),
        };
        if line != self.awaited {
            stderr::progress(&line);
            self.awaited = line;
        }
    }

    fn working(&mut self, jobs: &[&LiveJob], size: QueueSize) {
        if !stderr::is_live() {
            return;
        }
        self.live
            .retain(|handle, _line| jobs.iter().any(|job| job.handle == *handle));
        for job in jobs {
            if let Some(line) = self.line_of(job) {
                match &job.doing {
                    Some(doing) => line.show_agent(doing.usage, doing.tool.as_deref()),
                    None => line.show_no_agent(),
                }
            }
        }
        let mut remark = String::new();
        if jobs.is_empty()
            && let Some(until) = self.idle_until
        {
            remark = format!(
                "going on in {}",
                words::time_between(Timestamp::now(), until)
            );
        }
        self.bar
            .get_or_insert_with(QueueBar::new)
            .show(size, remark);
    }

    fn clear(&mut self) {
        self.live.clear();
        self.bar = None;
    }
}

impl WorkLines {
    fn line_of(&mut self, job: &LiveJob) -> Option<&mut LiveLine> {
        if !stderr::is_live() {
            return None;
        }
        let entry = self.live.entry(job.handle.clone());
        Some(entry.or_insert_with(|| LiveLine::new(&job.handle, Usage::default())))
    }
}

#[derive(Serialize)]
struct WorkView<'a> {
    jobs: Vec<JobView<'a>>,
}

pub fn print_json(rows: &[JobOverview]) -> Result<()> {
    output::json(&WorkView {
        jobs: rows.iter().map(JobView::of).collect(),
    })
}

pub fn print_table(rows: &[JobOverview]) -> Result<()> {
    if rows.is_empty() {
        return output::line("No job is queued. Queue one with: handoff bstack \"TASK\" --queue");
    }
    let first = rows[0].roster.checkout.main_root();
    let is_one = rows
        .iter()
        .all(|row| row.roster.checkout.main_root() == first);
    let scope = if is_one {
        TableScope::OneRepository
    } else {
        TableScope::AllRepositories
    };
    let mut screen = Screen::of_stdout();
    job_table::draw(rows, scope, &mut screen);
    screen.print()
}

fn standing(row: &JobOverview) -> String {
    let state = words::state(row.state).to_lowercase();
    match job_table::standing(row) {
        Some(why) => format!("{state} ({why})"),
        None => state,
    }
}
