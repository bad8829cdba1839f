//! Parse, dispatch, print. There is one file for each command, and no other folder knows clap.

mod autopilot;
mod bstack;
mod call;
mod completions;
mod desk;
mod diff;
mod doctor;
mod guard;
mod help;
mod here;
mod inbox;
mod log;
mod options;
mod parsed_line;
mod prune;
mod reconfigure;
mod remove;
mod resume;
mod roles;
mod run;
mod schedule;
mod schema;
mod send;
mod ship;
mod stale_result;
mod status;
mod stop;
mod takeover;
mod timers;
mod work;
mod work_on;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::job::{self, CallError};
use crate::process::signals;
use crate::stderr;
use crate::view::output;

const BAD_CALL: u8 = 2;

/// Run the Pi coding agent unattended, with a result that you can believe
#[derive(Parser)]
#[command(
    name = "handoff",
    version,
    after_help = "\
Exit codes: 0 ready, 1 failed, 2 bad call, 3 needs a person, 75 try later, 124 timed out.

Examples:
  handoff doctor
  handoff bstack \"Fix the failing date test\" --verify \"cargo test\"
  handoff autopilot --resume"
)]
struct Cli {
    #[command(subcommand)]
    command: CliCommand,
}

// A call needs the options of one command, so the others are not built.
#[derive(Subcommand)]
#[command(defer = true)]
enum CliCommand {
    /// Do a job with one agent, and leave it uncommitted for review
    Bstack(bstack::BstackArgs),
    /// Drive a pull request to green
    Autopilot(autopilot::AutopilotArgs),
    /// Run any role once
    Run(run::RunArgs),
    /// Continue a job where it stands, with a follow-up if you have one
    Resume(resume::ResumeArgs),
    /// Show a job's whole change
    Diff(diff::DiffArgs),
    /// Take a job's work to a green pull request
    Ship(ship::ShipArgs),
    /// Advance the jobs that are queued or being shipped, until none can go on
    Work(work::WorkArgs),
    /// Open interactive Pi, guarded
    Desk(desk::DeskArgs),
    /// Show where each job stands
    Status(status::StatusArgs),
    /// Show what a job's agents did
    Log(log::LogArgs),
    /// End a live job; it stays resumable
    Stop(stop::StopArgs),
    /// Delete old finished jobs with their sessions and checkpoints
    Prune(prune::PruneArgs),
    /// List the effective roles and where each comes from
    Roles(roles::RolesArgs),
    /// Tell a job's agent something, now or at its next run
    Send(send::SendArgs),
    /// Show the messages that leads sent to the supervisor
    Inbox(inbox::InboxArgs),
    /// Release a job's worktree to you, keeping it and its session
    Takeover(takeover::TakeoverArgs),
    /// Remove a job's worktree, keeping its branch
    Remove(remove::RemoveArgs),
    /// Ask the guard about a shell command
    Guard(guard::GuardArgs),
    /// Check that this machine can run jobs
    Doctor(doctor::DoctorArgs),
    /// Repeat a command from a systemd timer or cron
    Schedule(schedule::ScheduleArgs),
    /// Write or update the config files
    #[command(visible_alias = "update")]
    Reconfigure(reconfigure::ReconfigureArgs),
    /// Print a shell's completion script
    Completions(completions::CompletionsArgs),
    /// Print the JSON Schema of the result
    Schema(schema::SchemaArgs),
    #[command(hide = true)]
    WorkOn(work_on::WorkOnArgs),
    #[command(hide = true)]
    Relay { delegator: PathBuf },
}

pub fn main() -> ExitCode {
    signals::unblock();
    completions::answer_if_asked(Cli::command);
    let cli = parse(&std::env::args_os().collect::<Vec<_>>());
    start_logging();
    match dispatch(cli.command) {
        Ok(code) => code,
        Err(error) => report(error),
    }
}

fn parse(words: &[OsString]) -> Cli {
    let command = options::allow_prose(help::with_groups(Cli::command()), words);
    let matches = command.try_get_matches_from(words);
    matches
        .and_then(|matches| Cli::from_arg_matches(&matches))
        .unwrap_or_else(|error| {
            if error.use_stderr() {
                stale_result::discard_for_unparsed(&words[1..]);
            }
            error.exit()
        })
}

fn dispatch(command: CliCommand) -> Result<ExitCode> {
    match command {
        CliCommand::Bstack(args) => return call::run(args.into_line()),
        CliCommand::Autopilot(args) => return call::run(args.into_line()),
        CliCommand::Run(args) => return call::run(args.into_line()),
        CliCommand::Resume(args) => return resume::run(args),
        CliCommand::Ship(args) => return ship::run(args),
        CliCommand::Diff(args) => diff::run(&args)?,
        CliCommand::Work(args) => return work::run(&args),
        CliCommand::WorkOn(args) => return work_on::run(&args),
        CliCommand::Desk(args) => desk::run(args)?,
        CliCommand::Guard(args) => return guard::run(args),
        CliCommand::Doctor(args) => return doctor::run(&args),
        CliCommand::Schedule(args) => schedule::run(&args)?,
        CliCommand::Reconfigure(args) => reconfigure::run(&args)?,
        CliCommand::Status(args) => status::run(&args)?,
        CliCommand::Log(args) => log::run(&args)?,
        CliCommand::Stop(args) => stop::run(&args)?,
        CliCommand::Prune(args) => prune::run(&args)?,
        CliCommand::Roles(args) => roles::run(&args)?,
        CliCommand::Send(args) => send::run(&args)?,
        CliCommand::Inbox(args) => inbox::run(&args)?,
        CliCommand::Takeover(args) => takeover::run(&args)?,
        CliCommand::Remove(args) => remove::run(&args)?,
        CliCommand::Completions(args) => completions::run(&args)?,
        CliCommand::Schema(_) => schema::run()?,
        CliCommand::Relay { delegator } => job::relay::serve(&delegator),
    }
    Ok(ExitCode::SUCCESS)
}

/// Says what went wrong, and gives the exit code that the kind of error has.
fn report(error: anyhow::Error) -> ExitCode {
    if output::is_closed_pipe(&error) {
        return ExitCode::SUCCESS;
    }
    stderr::note(format!("{error:#}"));
    match CallError::from(error) {
        CallError::Refused(refusal) => refusal.reason.exit_code().into(),
        CallError::Rejected(_) => BAD_CALL.into(),
    }
}

fn start_logging() {
    let filter = std::env::var("HANDOFF_LOG").unwrap_or_default();
    if filter.is_empty() {
        return;
    }
    match filter.parse::<Targets>() {
        Ok(filter) => {
            let layer = tracing_subscriber::fmt::layer().with_writer(std::io::stderr);
            tracing_subscriber::registry()
                .with(layer)
                .with(filter)
                .init();
        }
        Err(error) => {
            stderr::note(format!(
                "HANDOFF_LOG is ignored ({error}); write it like debug or handoff::process=debug"
            ));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_help_has_a_group_for_each_command() {
        for command in Cli::command().get_subcommands() {
            let name = command.get_name();
            assert_ne!(help::is_grouped(name), command.is_hide_set(), "{name}");
        }
    }
}
