//! The hidden command that `handoff work` starts for each job.

use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use uuid::Uuid;

use super::call;
use super::options::{CallLine, OutputOptions};
use crate::job::{JobRequest, Site};
use crate::outcome::{Outcome, Reason, Refusal};
use crate::queue::{ChildReport, errand};
use crate::run::CallLimits;
use crate::store::{JobId, JobRecord};

#[derive(clap::Args)]
pub struct WorkOnArgs {
    job: Uuid,
    /// The serial of the job's last call, as `work` saw it
    call: u64,
    /// Go on only if its pull request or its issue may have news
    #[arg(long)]
    look: bool,
}

/// `work` hears of an error as the job's obstacle, which it shows in the job's row.
pub fn run(args: &WorkOnArgs) -> Result<ExitCode> {
    work_on(args).inspect_err(|error| {
        let obstacle = match Refusal::of(error) {
            Some(refusal) => Outcome::from(refusal.clone()),
            None => Outcome::because(Reason::NeedsPerson, format!("{error:#}")),
        };
        ChildReport::Ended(obstacle.sanitised()).send();
    })
}

fn work_on(args: &WorkOnArgs) -> Result<ExitCode> {
    let site = Site::at(Path::new("."), None)?;
    let Some(job) = job_to_continue(args, &site)? else {
        return Ok(ExitCode::SUCCESS);
    };
    let request = JobRequest {
        by_work: true,
        // `work` does the waiting, so that a job which waits holds no place.
        limits: CallLimits {
            wait: Some(Duration::ZERO),
            ..CallLimits::default()
        },
        ..JobRequest::to_resume(&site.store, &job)?
    };
    let line = CallLine {
        request,
        folder: site.checkout.root,
        store: Some(site.store),
        task_file: None,
        output: OutputOptions::default(),
    };
    call::run(line)
}

fn job_to_continue(args: &WorkOnArgs, site: &Site) -> Result<Option<JobRecord>> {
    let Some(job) = site.store.job(JobId(args.job)).current()? else {
        return Ok(None);
    };
    // Another call has been at the job since `work` picked it, and may have done what was to be done.
    if job.last_call.serial != args.call {
        return Ok(None);
    }
    let goes_on = if args.look {
        errand::may_have_news(site, &job)?
    } else {
        errand::is_still_wanted(site, &job)?
    };
    Ok(goes_on.then_some(job))
}
