//! `handoff desk`.

use std::io::IsTerminal;

use anyhow::{Result, ensure};

use super::call;
use super::options::{self, PlaceOptions};
use crate::job::{Answer, Call, Ended, JobRequest, Site};
use crate::outcome::{HarnessKind, Reason, Refusal};
use crate::run::{Mode, Runner};
use crate::store::JobFlags;
use crate::view::{Console, output};
use crate::{beads, desk, harness, stderr};

#[derive(clap::Args)]
#[command(after_help = "\
Commits and pushes ask first; what is always blocked stays blocked.

Examples:
  handoff desk --resume
  handoff desk \"Look at the flaky test\" --branch fix/flaky --detach")]
pub struct DeskArgs {
    /// The first prompt
    task: Option<String>,
    #[command(flatten)]
    place: PlaceOptions,
    /// Start from a beads issue
    #[arg(long, value_name = "ID", value_parser = beads::parse_id)]
    issue: Option<String>,
    /// One of `handoff roles` [default: the resumed job's, or flexible-lead]
    #[arg(long, value_name = "NAME")]
    role: Option<String>,
    /// Pick up that session, or else the newest job on this branch
    #[arg(long, value_name = "SESSION", value_parser = options::parse_session)]
    #[expect(
        clippy::option_option,
        reason = "how clap spells an option whose value may be left out"
    )]
    resume: Option<Option<String>>,
    /// The model, as provider/id or provider/id:thinking
    #[arg(long, value_name = "M")]
    model: Option<String>,
    /// Open it in Herdr when inside Herdr, else in tmux, and print where
    #[arg(long)]
    detach: bool,
}

pub fn run(args: DeskArgs) -> Result<()> {
    let is_on_terminal = std::io::stdin().is_terminal() && std::io::stdout().is_terminal();
    ensure!(
        args.detach || is_on_terminal,
        "a desk needs a terminal; pass --detach, or use `handoff bstack`"
    );
    ensure!(
        args.place.base.is_none() || args.place.branch.is_some(),
        options::BASE_NEEDS_BRANCH
    );
    let label = args
        .place
        .branch
        .as_deref()
        .or(args.issue.as_deref())
        .unwrap_or("desk")
        .to_owned();
    let site = Site::at(args.place.folder(), None)?;
    let mut request = JobRequest {
        mode: Mode::Desk,
        role: args.role,
        text: args.task,
        issue: args.issue,
        placement: args.place.placement(),
        names_checkout: args.place.worktree.is_some(),
        resume: options::resume_of(args.resume),
        flags: JobFlags {
            model: args.model,
            ..JobFlags::default()
        },
        // Before detaching, a dry run finds what is wrong with the call while the person can still read it.
        dry_run: args.detach,
        ..JobRequest::default()
    };
    call::read_task(&mut request, None)?;
    let runner = Runner::new(Box::new(Console::Lines))?;
    match Call::new(request, site, runner).perform(|_| Ok(()))? {
        Answer::Preview(preview) => {
            harness::locate(HarnessKind::Pi, &preview.command[0])?;
            output::line(desk::detach(
                &std::env::current_dir()?,
                &label,
                &own_command_line()?,
            )?)
        }
        Answer::Ended(ended) => say_goodbye(&ended),
    }
}

fn say_goodbye(ended: &Ended) -> Result<()> {
    let outcome = ended.record.outcome();
    match (outcome.reason, ended.record.session_id()) {
        (Some(reason), _) if !ended.agent_ran => {
            return Err(Refusal::error(reason, outcome.summary));
        }
        (Some(Reason::GuardBreach), _) => stderr::note(outcome.error.unwrap_or(outcome.summary)),
        (_, Some(id)) => stderr::note(format!("to come back: handoff desk --resume {id}")),
        (_, None) => {}
    }
    Ok(())
}

/// This call's command line, as the new pane is to run it.
fn own_command_line() -> Result<Vec<String>> {
    let mut words = vec![std::env::current_exe()?.display().to_string()];
    words.extend(
        std::env::args_os()
            .skip(1)
            .map(|word| word.to_string_lossy().into_owned()),
    );
    if let Some(position) = words.iter().position(|word| word == "--detach") {
        words.remove(position);
    }
    Ok(words)
}
