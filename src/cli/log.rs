//! `handoff log`.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::io::{BufWriter, IsTerminal};

use anyhow::{Context, Result};

use super::here::Here;
use crate::config::{Config, Lead};
use crate::git::Checkout;
use crate::job::lookup::FoundJob;
use crate::job::{JobSelection, Roster, overview};
use crate::store::{Catalogue, JobRecord, RunRecord};
use crate::view::remarks::Detail;
use crate::view::story::Story;
use crate::view::summary;
use crate::view::transcript::{LogForm, Transcript};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  handoff log -f
  handoff log fix/dates --full | less
  handoff log fix/dates --raw")]
pub struct LogArgs {
    /// The job's name, branch or session id, or a part of one [default: the newest job in this checkout, or else in the repository]
    job: Option<String>,
    /// Go on printing until the job's call ends
    #[arg(short, long)]
    follow: bool,
    /// Add whole texts, each tool's output, and diffs
    #[arg(long, conflicts_with = "raw")]
    full: bool,
    /// Print the harness's own events
    #[arg(long)]
    raw: bool,
    #[command(flatten)]
    here: Here,
}

pub fn run(args: &LogArgs) -> Result<()> {
    let found = match &args.job {
        Some(word) => args.here.job(word)?,
        None => newest(&args.here)?,
    };
    let run = found.run_named(args.job.as_deref().unwrap_or_default());
    let is_terminal = std::io::stdout().is_terminal();
    if is_terminal || !args.raw {
        learn_secrets(&found)?;
    }
    if args.full || (is_terminal && !args.raw) {
        return tell_story(args, &found, run);
    }
    let form = match (args.raw, is_terminal) {
        (false, _) => LogForm::Readable,
        (true, false) => LogForm::Raw,
        (true, true) => LogForm::RawForTerminal,
    };
    let transcript = Transcript {
        store: &found.store,
        job: &found.record,
        run,
        form,
        follow: args.follow,
    };
    transcript.print(&mut BufWriter::new(std::io::stdout().lock()))
}

/// A log is stored as it was written, so the secrets that its agent could read have to be learnt again to be masked.
fn learn_secrets(found: &FoundJob) -> Result<()> {
    // A log is read when things are broken, and the settings may be what is.
    let _ = Config::load().and_then(|config| Lead::load(&config));
    let mut roots = BTreeSet::from([found.checkout.root.as_path(), found.checkout.main_root()]);
    roots.extend(found.record.workspace.home());
    for root in roots {
        // A bare repository has no files.
        if let Ok(checkout) = Checkout::find(root) {
            checkout.learn_secrets()?;
        }
    }
    Ok(())
}

/// The id of a judge's or of autopilot's session means that run alone.
fn tell_story(args: &LogArgs, found: &FoundJob, run: &RunRecord) -> Result<()> {
    let id = found.record.id;
    let story = Story {
        store: &found.store,
        job: &found.record,
        only: (run.id != found.record.lead.id).then_some(run.id),
        detail: if args.full {
            Detail::Full
        } else {
            Detail::Brief
        },
        follow: args.follow,
    };
    let report = story.print()?;
    let rosters = [Roster::select(
        found.store.clone(),
        found.checkout.clone(),
        JobSelection::Job(id),
        drop,
    )?];
    summary::print_after_log(&overview::of_job(&rosters, id)?, report.as_deref())
}

/// How well a job suits a bare `log`. The first field counts before the second.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Merit {
    has_log: bool,
    is_here: bool,
}

fn newest(here: &Here) -> Result<FoundJob> {
    let (store, checkout) = here.open()?;
    store.upgrade();
    let catalogue = Catalogue::open(&store, &checkout, drop)?;
    let entries = catalogue.entries().filter(|entry| entry.parent.is_none());
    let mut ids: Vec<_> = entries.map(|entry| (entry.order, entry.id)).collect();
    ids.sort_unstable_by_key(|(order, _id)| Reverse(*order));
    let mut best: Option<(Merit, JobRecord)> = None;
    for (_order, id) in ids {
        let Ok(Some(job)) = store.job(id).current() else {
            continue;
        };
        let merit = Merit {
            has_log: job.is_live() || store.run(job.lead.id).events().exists(),
            is_here: job.workspace.place.is_checkout(&checkout),
        };
        if best.as_ref().is_none_or(|(best, _job)| merit > *best) {
            best = Some((merit, job));
        }
        if merit.has_log && merit.is_here {
            break;
        }
    }
    let (_merit, record) =
        best.context("there are no runs here yet; start one with `handoff bstack`")?;
    Ok(FoundJob {
        store,
        checkout,
        record,
    })
}
