//! `handoff schedule`.

use std::io::{IsTerminal, Write};
use std::path::Path;

use anyhow::{Result, ensure};

use super::timers::{self, ScheduledLine};
use crate::git::Checkout;
use crate::job::{Resume, lookup};
use crate::schedule::{self, Cron, Interval, Scheduler, Systemd, Timer, environment};
use crate::stderr;
use crate::view::{self, output};

#[derive(clap::Args)]
#[command(after_help = "\
A timer gets none of your shell's keys: put them, as NAME=value lines, in the file `env` beside the config.

Examples:
  handoff schedule --every 15m --install -- work --all
  handoff schedule --every 15m --install -- autopilot --resume
  handoff schedule --every 1d --cron -- bstack \"Update the dependencies\" --branch deps --resume --again
  handoff schedule --list
  handoff schedule --remove pr-7")]
pub struct ScheduleArgs {
    /// The time between ticks, like 15m, 2h or 1d
    #[arg(long, value_name = "D", required_unless_present = "manage")]
    every: Option<Interval>,
    /// A crontab line, in place of a systemd user service and timer
    #[arg(long)]
    cron: bool,
    /// Install and start it, in place of printing it
    #[arg(long)]
    install: bool,
    /// List the installed timers, with each one's job, last outcome and next tick
    #[arg(long, group = "manage", conflicts_with_all = ["every", "install", "command"])]
    list: bool,
    /// Remove an installed timer, by its id or its job
    #[arg(long, value_name = "JOB", group = "manage", conflicts_with_all = ["every", "install", "command"])]
    remove: Option<String>,
    /// What to repeat: work, bstack, autopilot or run, with its options
    #[arg(last = true, required_unless_present = "manage")]
    command: Vec<String>,
}

pub fn run(args: &ScheduleArgs) -> Result<()> {
    match (args.every, &args.remove) {
        (Some(every), _) => make(every, args),
        (None, Some(word)) => remove(word),
        (None, None) => list(),
    }
}

fn make(every: Interval, args: &ScheduleArgs) -> Result<()> {
    // cron mails whatever a command prints.
    let prefer_quiet = args.cron;
    let mut resumes = true;
    let pinned = if let Some(work) = timers::pin_work(&args.command, prefer_quiet)? {
        work
    } else {
        let line = ScheduledLine::parse(&args.command)?;
        resumes = line.call.request.resume != Resume::No;
        line.pin(prefer_quiet)?
    };
    let only_on = pinned.only_on.clone();
    let timer = Timer::new(pinned, every)?;
    let scheduler: &dyn Scheduler = if args.cron { &Cron } else { &Systemd };
    if args.install {
        scheduler.install(&timer)?;
        let other: &dyn Scheduler = if args.cron { &Systemd } else { &Cron };
        if let Err(error) = schedule::uninstall_from(other, &timer.id) {
            stderr::note(format!(
                "an earlier timer of this name may be left ({error:#}); see `handoff schedule --list`"
            ));
        }
        output::aside(format!("Installed {}", timer.id))?;
    } else {
        std::io::stdout().write_all(scheduler.render(&timer)?.as_bytes())?;
    }
    if !resumes {
        stderr::note("without --resume, every tick starts a new run and pays for it");
    }
    if let Some(branch) = only_on {
        stderr::note(format!(
            "ticks work only while {branch} is checked out; --branch gives them their own worktree"
        ));
    }
    let keys = environment::file()?;
    stderr::note(format!(
        "put any keys in {}, then run `handoff doctor --scheduled`",
        keys.display()
    ));
    if args.install && !args.cron {
        stderr::note("`loginctl enable-linger` keeps timers going while you are logged out");
    }
    Ok(())
}

/// `word` is a timer's id or name, or else a job.
fn remove(word: &str) -> Result<()> {
    let mut ids = schedule::named(word)?;
    ensure!(
        ids.len() < 2,
        "several timers are named `{word}`; pass one of {}",
        ids.join(", ")
    );
    if ids.is_empty()
        && let Some(found) = lookup::find_job(word, Checkout::find(Path::new(".")).ok())?
    {
        ids = timers::of_job(&found.store, found.record.id)?;
    }
    ensure!(
        !ids.is_empty(),
        "there is no timer `{word}`; `handoff schedule --list` shows them"
    );
    for id in ids {
        schedule::uninstall(&id)?;
        output::aside(format!("Removed {id}"))?;
    }
    Ok(())
}

fn list() -> Result<()> {
    let timers = schedule::list()?;
    if timers.is_empty() {
        stderr::note("no timers are installed");
    } else if std::io::stdout().is_terminal() {
        let mut with_jobs = Vec::new();
        for timer in timers {
            let job = timers::job_of(&timer, None);
            with_jobs.push((timer, job));
        }
        return view::timers::print(&with_jobs);
    }
    for timer in timers {
        output::line(format!("{}  {}", timer.id, timer.description))?;
    }
    Ok(())
}
