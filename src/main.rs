//! Runs the Pi coding agent unattended. `docs/architecture.md` is the map.

mod autopilot;
mod cli;
mod config;
mod git;
mod github;
mod guard;
mod outcome;
mod process;
mod role;
mod setup;
mod store;
mod text;

fn main() -> std::process::ExitCode {
    guard::intercept().unwrap_or_else(cli::main)
}
