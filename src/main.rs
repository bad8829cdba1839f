//! Runs the Pi coding agent unattended. `docs/architecture.md` is the map.

mod assignment;
mod autopilot;
mod beads;
mod cli;
mod config;
mod desk;
mod file;
mod git;
mod github;
mod guard;
mod harness;
mod manage;
mod outcome;
mod process;
mod role;
mod run;
mod setup;
mod store;
mod text;

fn main() -> std::process::ExitCode {
    guard::intercept().unwrap_or_else(cli::main)
}
