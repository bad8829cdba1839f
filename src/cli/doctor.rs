//! `handoff doctor`.

use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;

use crate::doctor::{self, Level};
use crate::view::{self, output};

#[derive(clap::Args)]
#[command(after_help = "\
It spends no tokens, and exits 1 only for what would stop a run.

Examples:
  handoff doctor
  handoff doctor --scheduled --json")]
pub struct DoctorArgs {
    /// Print the checks as JSON
    #[arg(long)]
    json: bool,
    /// Check with only the variables that a timer from `handoff schedule` gets
    #[arg(long)]
    scheduled: bool,
}

pub fn run(args: &DoctorArgs) -> Result<ExitCode> {
    let checks = doctor::examine(args.scheduled);
    let is_ok = checks.iter().all(|check| check.status != Level::Fail);
    let printed = if args.json {
        output::json(&json!({"ok": is_ok, "checks": checks}))
    } else {
        view::doctor::print(&checks)
    };
    output::read_or_not(printed)?;
    Ok(if is_ok {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}
