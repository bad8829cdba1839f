//! Parse, dispatch, print. One file per command.

mod actions;
mod autopilot;
mod doctor;
mod guard;
mod reconfigure;
mod schedule;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Run the Pi coding agent unattended, with a result that you can believe
#[derive(Parser)]
#[command(name = "handoff", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Drive a pull request to green
    Autopilot(autopilot::Args),
    /// Ask the guard about a shell command
    Guard(guard::Args),
    /// Check that this machine can run jobs
    Doctor(doctor::Args),
    /// Repeat a command from a systemd timer or cron
    Schedule(schedule::Args),
    /// Write or update the config files
    #[command(visible_alias = "update")]
    Reconfigure(reconfigure::Args),
}

pub fn main() -> ExitCode {
    let outcome = match Cli::parse().command {
        Command::Autopilot(args) => autopilot::run(args),
        Command::Guard(args) => guard::run(args),
        Command::Doctor(args) => doctor::run(args),
        Command::Schedule(args) => schedule::run(args),
        Command::Reconfigure(args) => reconfigure::run(args),
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("handoff: {error:#}");
        ExitCode::from(2)
    })
}
