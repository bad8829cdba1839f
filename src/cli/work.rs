//! `handoff work`.

use std::io::IsTerminal;
use std::num::NonZero;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::builder::NonEmptyStringValueParser as NonEmpty;
use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::here::Here;
use crate::config::parse_cost;
use crate::job::overview::JobOverview;
use crate::outcome::Reason;
use crate::queue::{self, Backlog, Until, WorkLimits, Worker};
use crate::run::Runner;
use crate::schedule::Tick;
use crate::stderr;
use crate::store::IssueSource;
use crate::store::registry::KnownRepository;
use crate::text::parse_duration;
use crate::view::Console;
use crate::view::work::{self, WorkLines};

const DEFAULT_WAIT: Duration = Duration::from_hours(12);

#[derive(clap::Args)]
#[command(after_help = "\
It exits 3 if a job needs a person, else 1 if one failed, else 75 if one is queued or waiting, else 0.

Examples:
  handoff work
  handoff work --all --until 07:00 --max-cost 20
  handoff work --label handoff")]
pub struct WorkArgs {
    /// Work in every repository that has had a job, from any folder
    #[arg(long)]
    pub all: bool,
    #[command(flatten)]
    here: Here,
    /// First queue the open GitHub issues with this label, as --review --ship jobs
    #[arg(long, value_name = "L", value_parser = NonEmpty::new(), help_heading = "Sources")]
    label: Option<String>,
    /// First queue what `bd ready` lists, as --review --ship jobs
    #[arg(long, help_heading = "Sources")]
    beads: bool,
    /// How many jobs are at work at once
    #[arg(long, value_name = "N", default_value = "2", help_heading = "Limits")]
    jobs: NonZero<usize>,
    /// How long to sit out usage limits and CI [default: 12h; 0 from a timer]
    #[arg(long, value_name = "D", value_parser = parse_duration, help_heading = "Limits")]
    wait: Option<Duration>,
    /// Stop at this time, like 07:00, or after this long, like 8h; the jobs stay resumable
    #[arg(long, value_name = "TIME", help_heading = "Limits")]
    until: Option<Until>,
    /// Stop once this call has spent this much, over all its jobs
    #[arg(long, value_name = "USD", value_parser = parse_cost, help_heading = "Limits")]
    max_cost: Option<f64>,
    /// Start no new --ship job while so many are under way or open in its repository
    #[arg(long, value_name = "N", default_value = "10", help_heading = "Limits")]
    max_open: usize,
    /// Print JSON even on a terminal
    #[arg(long, help_heading = "Output")]
    pub json: bool,
    /// Print nothing unless the exit code is neither 0 nor 75
    #[arg(short, long, help_heading = "Output")]
    pub quiet: bool,
}

pub fn run(args: &WorkArgs) -> Result<ExitCode> {
    if args.quiet {
        stderr::silence_progress();
    }
    let limits = args.limits(&Tick::begin()?)?;
    let backlog = args.backlog()?;
    let runner = Runner::new(Box::new(Console::Quiet))?;
    let taken_in = queue::take_in(&args.sources(), &backlog, runner);

    let mut progress = WorkLines::default();
    let worker = Worker::new(limits, backlog, taken_in.runner.supervisor, &mut progress)?;
    let ended = worker.run()?;
    let jobs = ended.jobs()?;
    let exit_code = match ended.signal {
        Some(signal) => Reason::Interrupted.exit_code() + u8::try_from(signal)?,
        None => queue::exit_code(jobs.iter().map(|job| job.state).chain(taken_in.failure)),
    };
    Ok(args.print(&jobs, exit_code))
}

impl WorkArgs {
    fn limits(&self, tick: &Tick) -> Result<WorkLimits> {
        // The next tick does a timer's waiting.
        let default_wait = if tick.is_from_timer() {
            Duration::ZERO
        } else {
            DEFAULT_WAIT
        };
        let mut until = None;
        if let Some(time) = self.until {
            until = Some(time.moment(Timestamp::now(), &TimeZone::system())?);
        }
        Ok(WorkLimits {
            jobs: self.jobs.get(),
            wait: self.wait.unwrap_or(default_wait),
            until,
            max_cost: self.max_cost,
            max_open: self.max_open,
        })
    }

    fn backlog(&self) -> Result<Backlog> {
        if self.all {
            return Backlog::of_all(self.here.checkout_if_any()?.as_ref());
        }
        Ok(Backlog::of_one(self.repository()?))
    }

    pub fn repository(&self) -> Result<KnownRepository> {
        let opened = self.here.open();
        let (store, checkout) = opened.context("without --all, `work` needs a repository")?;
        Ok(KnownRepository::of(&store, &checkout))
    }

    /// Lines that take in different issues do different work, so the timer of one must not replace the other's.
    pub fn timer_name(&self) -> String {
        let mut name = "work".to_owned();
        if self.all {
            name.push_str("-all");
        }
        if self.beads {
            name.push_str("-beads");
        }
        if let Some(label) = &self.label {
            name.push_str("-label-");
            name.push_str(label);
        }
        name
    }

    fn sources(&self) -> Vec<IssueSource> {
        let mut sources = Vec::new();
        if let Some(label) = &self.label {
            sources.push(IssueSource::Label(label.clone()));
        }
        if self.beads {
            sources.push(IssueSource::Beads);
        }
        sources
    }

    fn print(&self, jobs: &[JobOverview], exit_code: u8) -> ExitCode {
        if self.quiet && matches!(exit_code, 0 | Reason::TRY_LATER) {
            return exit_code.into();
        }
        let printed = if self.json || !std::io::stdout().is_terminal() {
            work::print_json(jobs)
        } else {
            work::print_table(jobs)
        };
        if let Err(error) = printed {
            stderr::note(format!(
                "cannot print the jobs ({error}); `handoff status` has them"
            ));
            return exit_code.max(1).into();
        }
        exit_code.into()
    }
}
