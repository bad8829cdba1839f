//! `handoff remove`.

use anyhow::Result;

use super::here::Here;
use super::timers;
use crate::job::{Roster, lookup, remove};
use crate::store::JobRecord;
use crate::view::output;
use crate::workspace::LastCheckpoint;
use crate::workspace::assignment::{self, UnsavedWork};
use crate::{schedule, stderr};

#[derive(clap::Args)]
#[command(after_help = "\
It refuses a live job and, without --force, uncommitted work. The timers that work on the branch go with it.

Examples:
  handoff remove fix/dates
  handoff remove feat/export --force")]
pub struct RemoveArgs {
    /// The job's whole name, branch or session id
    job: String,
    /// Reject its work, which is checkpointed first
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    here: Here,
}

pub fn run(args: &RemoveArgs) -> Result<()> {
    let roster = args.here.roster()?;
    if let Some(job) = lookup::unstarted_job(&args.job, &roster)? {
        let timers = timers::ending_with(&roster, job.branch().unwrap_or_default(), Some(job));
        remove::withdraw(&roster.store, job)?;
        output::aside(format!("Removed {}, which had not started.", args.job))?;
        end_timers(timers);
        return Ok(());
    }
    let branch = lookup::assigned_branch(&args.job, &roster)?;
    // They are found first, while a timer that starts in the worktree still leads to this repository.
    let timers = timers::ending_with(&roster, &branch, job_on(&branch, &roster));
    let unsaved = if args.force {
        UnsavedWork::Reject
    } else {
        UnsavedWork::Refuse
    };
    let removed = assignment::remove(&roster.store, &roster.checkout, &branch, unsaved)?;
    output::aside(format!(
        "Removed {}. The branch {branch} and its session remain.",
        removed.assignment.worktree.display()
    ))?;
    if let Some(sentence) = removed.parting.sentence() {
        output::aside(sentence)?;
    }
    if let Some(checkpoint) = &removed.last_checkpoint {
        say_what_is_kept(checkpoint, unsaved)?;
    }
    end_timers(timers);
    Ok(())
}

fn job_on<'a>(branch: &str, roster: &'a Roster) -> Option<&'a JobRecord> {
    let id = roster.assignment_of_branch(branch)?.assignment.job?;
    roster.jobs.iter().find(|job| job.id == id)
}

/// The job is gone by now, so a scheduler's failure is only told of.
fn end_timers(timers: Result<Vec<String>>) {
    if let Err(error) = timers.and_then(|timers| uninstall(&timers)) {
        stderr::note(format!(
            "its timers are left ({error:#}); see `handoff schedule --list`"
        ));
    }
}

fn say_what_is_kept(checkpoint: &LastCheckpoint, work: UnsavedWork) -> Result<()> {
    if work == UnsavedWork::Reject {
        output::aside(format!(
            "To get its work back: {}",
            checkpoint.restore_command
        ))?;
    }
    if let Some(copies) = &checkpoint.copies {
        output::aside(format!("Copies of the small files are in {copies}."))?;
    }
    for path in &checkpoint.unsaved {
        output::aside(format!("Too large to keep, and gone: {path}"))?;
    }
    Ok(())
}

fn uninstall(timers: &[String]) -> Result<()> {
    for id in timers {
        schedule::uninstall(id)?;
        output::aside(format!("Removed its timer {id}."))?;
    }
    Ok(())
}
