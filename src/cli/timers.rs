//! A timer's command line: pinning it when the timer is made, and telling which job an installed one works on.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use clap::{Args, FromArgMatches};

use super::autopilot::AutopilotArgs;
use super::bstack::BstackArgs;
use super::call;
use super::options::CallLine;
use super::parsed_line::ParsedLine;
use super::run::RunArgs;
use super::work::WorkArgs;
use crate::git::Checkout;
use crate::job::{self, JobRequest, Resume, Roster, Site, own_worktree};
use crate::outcome::Stage;
use crate::schedule::{self, Installed, TimerLine};
use crate::store::{JobId, JobRecord, Store};
use crate::{github, text};

/// A command line as each tick will parse it, so that a mistake shows at once.
pub struct ScheduledLine {
    pub call: CallLine,
    parsed: ParsedLine,
}

impl ScheduledLine {
    pub fn parse(words: &[String]) -> Result<Self> {
        let words = from_command(words);
        match words.first().map(String::as_str) {
            Some("bstack") => Self::parse_as("bstack", words, BstackArgs::into_line),
            Some("autopilot") => Self::parse_as("autopilot", words, AutopilotArgs::into_line),
            Some("run") => Self::parse_as("run", words, RunArgs::into_line),
            _ => bail!("only work, bstack, autopilot and run can be scheduled; put one after `--`"),
        }
    }

    fn parse_as<T: Args + FromArgMatches>(
        name: &'static str,
        words: &[String],
        into_line: fn(T) -> CallLine,
    ) -> Result<Self> {
        let (args, parsed) = ParsedLine::of(name, words)?;
        Ok(Self {
            call: into_line(args),
            parsed,
        })
    }

    /// The line is given no name of its own, so that its ticks continue the job that it would by hand.
    pub fn pin(self, prefer_quiet: bool) -> Result<TimerLine> {
        let mut args = vec![self.parsed.name().to_owned()];
        args.extend(self.parsed.given_options()?);
        let mut request = self.call.request.clone();
        let mut site = Site::at(&self.call.folder, None)?;
        let root = site.checkout.root.clone();
        request.dry_run = true;
        site.arrive(&request)?;

        let mut only_on = None;
        let made_up_name = if request.stage == Some(Stage::Autopilot) {
            // Autopilot keeps to its pull request's branch by itself, and must still see the merge from any other.
            if request.pr.is_none() {
                let number = pull_request_of(&site, &request)?;
                args.extend(["--pr".to_owned(), number.to_string()]);
                request.pr = Some(number);
            }
            format!("pr-{}", request.pr.unwrap_or_default())
        } else if self.call.is_known_by_task() {
            self.name_for(request.branch().unwrap_or_default())
        } else {
            let branch = site.branch(&request).context(
                "HEAD is detached, so no branch can be pinned; switch to one, or pass --branch",
            )?;
            if request.placement.is_none() {
                only_on = Some(branch.to_owned());
            }
            self.name_for(branch)
        };
        let has_job = job::find(&site, &request)?.is_some();
        self.check_task(has_job || request.pr.is_some())?;
        // A job that was stored under its timer's name is found only by that name.
        let by_timer_name = JobRequest {
            name: Some(made_up_name.clone()),
            ..request.clone()
        };
        if !has_job && request.name.is_none() && job::find(&site, &by_timer_name)?.is_some() {
            args.extend(["--name".to_owned(), made_up_name.clone()]);
        }
        let output = &self.call.output;
        if prefer_quiet && !output.quiet && !output.json {
            args.push("--quiet".into());
        }
        if let Some(task) = request.text {
            args.extend(["--".to_owned(), task]);
        }
        Ok(TimerLine {
            name: request.name.unwrap_or(made_up_name),
            only_on,
            root,
            args,
        })
    }

    /// Refuses now what every tick would refuse.
    fn check_task(&self, can_do_without: bool) -> Result<()> {
        let request = &self.call.request;
        if let Some(file) = &self.call.task_file {
            ensure!(
                file != Path::new("-"),
                "a timer has no stdin; give --task-file a path"
            );
            ensure!(
                file.is_file(),
                "the task file {} is not a file; write it first",
                file.display()
            );
            return Ok(());
        }
        let has_task = request
            .text
            .as_ref()
            .is_some_and(|task| !task.trim().is_empty());
        let awaits_named_job = request.resume != Resume::No && request.name.is_some();
        ensure!(
            has_task || request.issue.is_some() || can_do_without || awaits_named_job,
            "there is no job to repeat; give a task, --task-file or --issue"
        );
        Ok(())
    }

    /// The same line on the same branch gets the same name, so installing it again replaces its timer.
    fn name_for(&self, branch: &str) -> String {
        let request = &self.call.request;
        let task_file = self.call.task_file.as_deref().and_then(Path::to_str);
        let parts = [
            Some(branch),
            request.role.as_deref(),
            request.text.as_deref(),
            task_file,
            request.issue.as_deref(),
        ];
        let digest = text::digest(parts.map(Option::unwrap_or_default).join("\0"));
        format!("{}-{}", self.parsed.name(), &digest[..6])
    }
}

/// The words from the command's name on.
fn from_command(words: &[String]) -> &[String] {
    words.strip_prefix(&["handoff".to_owned()]).unwrap_or(words)
}

/// Gives `None` if the line is not one of `work`. With `--all` it belongs to no repository, so it serves them all.
pub fn pin_work(words: &[String], prefer_quiet: bool) -> Result<Option<TimerLine>> {
    let words = from_command(words);
    if words.first().is_none_or(|command| command != "work") {
        return Ok(None);
    }
    let (work, parsed) = ParsedLine::of::<WorkArgs>("work", words)?;
    let mut args = vec![parsed.name().to_owned()];
    args.extend(parsed.given_options()?);
    if prefer_quiet && !work.quiet && !work.json {
        args.push("--quiet".into());
    }
    let root = if work.all {
        etcetera::home_dir()?
    } else {
        work.repository()?.root
    };
    Ok(Some(TimerLine {
        name: work.timer_name(),
        only_on: None,
        root,
        args,
    }))
}

fn pull_request_of(site: &Site, request: &JobRequest) -> Result<u64> {
    let branch = site.branch(request).map(str::to_owned);
    github::pr_number(&Checkout {
        branch,
        ..site.checkout.clone()
    })
    .context("cannot pin the timer to a pull request")
}

/// The ids of the installed timers whose latest job is `job`.
pub fn of_job(store: &Store, job: JobId) -> Result<Vec<String>> {
    let mut ids = Vec::new();
    for timer in schedule::list()? {
        if job_of(&timer, Some(store)).is_some_and(|found| found.id == job) {
            ids.push(timer.id);
        }
    }
    Ok(ids)
}

/// The timer's latest job. A timer whose line or folder no longer works has none.
pub fn job_of(timer: &Installed, store: Option<&Store>) -> Option<JobRecord> {
    let line = ScheduledLine::parse(&timer.args).ok()?.call;
    let mut site = Site::at(&timer.folder.join(&line.folder), store.cloned()).ok()?;
    if timer.only_on.is_some() {
        site.checkout.branch.clone_from(&timer.only_on);
    }
    let mut request = JobRequest {
        dry_run: true,
        again: false,
        ..line.request.clone()
    };
    if line.is_known_by_task() {
        call::read_task(&mut request, line.task_file.as_deref()).ok()?;
        own_worktree::place(&site, &mut request).ok()?;
    }
    site.arrive(&request).ok()?;
    job::find(&site, &request).ok()?
}

/// The ids of the installed timers that go when `branch` is removed with its `job`.
pub fn ending_with(roster: &Roster, branch: &str, job: Option<&JobRecord>) -> Result<Vec<String>> {
    let mut ids = Vec::new();
    for timer in schedule::list()? {
        if ends_with(&timer, roster, branch, job) {
            ids.push(timer.id);
        }
    }
    Ok(ids)
}

fn ends_with(timer: &Installed, roster: &Roster, branch: &str, job: Option<&JobRecord>) -> bool {
    let Ok(ScheduledLine { call: line, .. }) = ScheduledLine::parse(&timer.args) else {
        return false;
    };
    let Ok(checkout) = Checkout::find(&timer.folder.join(&line.folder)) else {
        return false;
    };
    if checkout.common_dir != roster.checkout.common_dir {
        return false;
    }
    if let Some(standing) = roster.assignment_of_branch(branch)
        && standing.assignment.worktree == checkout.root
    {
        return true;
    }
    let request = &line.request;
    if request.branch() == Some(branch) || request.timer_branch().as_deref() == Some(branch) {
        // Clearing up after one pull request is no reason to give up the next.
        return !(line.starts_more_jobs() && job.is_some_and(JobRecord::is_over));
    }
    let Some(job) = job else {
        return false;
    };
    !line.starts_more_jobs()
        && job_of(timer, Some(&roster.store)).is_some_and(|found| found.id == job.id)
}
