//! `handoff completions`.

use std::path::Path;

use anyhow::{Context, Result};
use clap::{Arg, Command};
use clap_complete::env::Shells;
use clap_complete::{ArgValueCandidates, CompleteEnv, CompletionCandidate};

use crate::git::Checkout;
use crate::job::{JobSelection, Roster, overview};
use crate::store::Store;
use crate::text;
use crate::view::job_table;

/// The script sets this to its shell's name when it asks what may come next.
const VARIABLE: &str = "HANDOFF_COMPLETE";

#[derive(clap::Args)]
#[command(after_help = "\
The script completes commands, options and the names of jobs. Write it anew after an upgrade.

Examples:
  handoff completions bash > ~/.local/share/bash-completion/completions/handoff
  handoff completions fish > ~/.config/fish/completions/handoff.fish")]
pub struct CompletionsArgs {
    /// The shell to complete for
    #[arg(ignore_case = true)]
    shell: clap_complete::Shell,
}

pub fn run(args: &CompletionsArgs) -> Result<()> {
    let shells = Shells::builtins();
    let shell = shells
        .completer(&args.shell.to_string())
        .context("that shell has no completions")?;
    Ok(shell.write_registration(
        VARIABLE,
        "handoff",
        "handoff",
        "handoff",
        &mut std::io::stdout(),
    )?)
}

/// If the caller is a shell's script, this answers it and ends the process.
pub fn answer_if_asked(cli: fn() -> Command) {
    CompleteEnv::with_factory(|| with_jobs(cli()))
        .var(VARIABLE)
        .complete();
}

fn with_jobs(mut cli: Command) -> Command {
    cli.build();
    cli.mut_subcommands(|command| command.mut_args(offer_jobs))
}

fn offer_jobs(arg: Arg) -> Arg {
    let mut value_names = arg.get_value_names().into_iter().flatten();
    if arg.get_id() == "job" || value_names.any(|name| name == "JOB") {
        return arg.add(ArgValueCandidates::new(|| jobs().unwrap_or_default()));
    }
    arg
}

/// The jobs that `handoff status` shows here.
fn jobs() -> Result<Vec<CompletionCandidate>> {
    let checkout = Checkout::find(Path::new("."))?;
    let rosters = [Roster::select(
        Store::of(&checkout)?,
        checkout,
        JobSelection::Current,
        drop,
    )?];
    let mut candidates = Vec::new();
    for row in overview::of(&rosters)? {
        // bash puts a candidate on the line as it is, and a branch's name may hold `$(…)`.
        let is_plain = row
            .handle
            .chars()
            .all(|letter| letter.is_alphanumeric() || "/._-+".contains(letter));
        let word = if is_plain {
            row.handle
        } else {
            row.job.id.to_string()
        };
        let about = text::head(&job_table::title(row.job), 60).to_owned();
        candidates.push(CompletionCandidate::new(word).help(Some(about.into())));
    }
    Ok(candidates)
}
