//! `handoff status`.

use std::mem::ManuallyDrop;

use anyhow::Result;
use serde::Serialize;

use super::here::{Here, note_unreadable};
use crate::job::{JobSelection, Repositories, Roster, UnavailableRepository, overview};
use crate::stderr;
use crate::view::job_table::{self, TableScope};
use crate::view::status::StatusView;
use crate::view::{output, summary};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  handoff status
  handoff status csv
  handoff status --all
  handoff status --json")]
pub struct StatusArgs {
    /// Show all of this job: its name, branch or session id, or a part of one
    job: Option<String>,
    /// Show the jobs of every repository that has had one, from any folder
    #[arg(long, conflicts_with = "job")]
    all: bool,
    /// Print every job, run and assignment, as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    here: Here,
}

#[derive(Serialize)]
struct StatusOfAll<'a> {
    #[serde(flatten)]
    view: StatusView<'a>,
    unavailable: &'a [UnavailableRepository],
}

pub fn run(args: &StatusArgs) -> Result<()> {
    if let Some(word) = &args.job {
        return show_job(args, word);
    }
    if args.all {
        return show_all(args);
    }
    let (store, checkout) = args.here.open()?;
    let rosters = [Roster::select(
        store,
        checkout,
        args.selection(),
        note_unreadable,
    )?];
    // The process is about to end, which frees a long history faster than dropping it would.
    let rosters = ManuallyDrop::new(rosters);
    if args.json {
        output::json(&StatusView::of(&*rosters, None)?)
    } else {
        job_table::print(&*rosters, TableScope::OneRepository)
    }
}

impl StatusArgs {
    fn selection(&self) -> JobSelection<'static> {
        if self.json {
            JobSelection::All
        } else {
            JobSelection::Current
        }
    }
}

fn show_job(args: &StatusArgs, word: &str) -> Result<()> {
    let found = args.here.job(word)?;
    let id = found.record.id;
    let selection = JobSelection::Job(id);
    let rosters = [Roster::select(
        found.store,
        found.checkout,
        selection,
        note_unreadable,
    )?];
    if args.json {
        return output::json(&StatusView::of(&rosters, Some(id))?);
    }
    summary::print_job(&overview::of_job(&rosters, id)?)
}

fn show_all(args: &StatusArgs) -> Result<()> {
    let here = args.here.checkout_if_any()?;
    let known = Repositories::known(here.as_ref(), note_unreadable)?;
    let repositories = Repositories::load(&known, args.selection(), note_unreadable);
    for unavailable in &repositories.unavailable {
        stderr::note(unavailable.to_string());
    }
    if !args.json {
        return job_table::print(&repositories.rosters, TableScope::AllRepositories);
    }
    output::json(&StatusOfAll {
        view: StatusView::of(&repositories.rosters, None)?,
        unavailable: &repositories.unavailable,
    })
}
