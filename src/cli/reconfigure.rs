use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;

use crate::setup::reconfigure::Plan;
use crate::text;

#[derive(clap::Args)]
#[command(after_help = "\
Writes config.toml and lead.json where there are none, and moves an old opencode default to Pi unless
[bstack] harness = \"opencode\" pins it. A changed file keeps its comments and gets a backup.

Examples:
  handoff reconfigure --dry-run
  handoff reconfigure")]
pub struct Args {
    /// Show the changes and write nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn run(Args { dry_run }: Args) -> Result<ExitCode> {
    let plan = Plan::make()?;
    let say = |line: &str| writeln!(std::io::stdout(), "{}", text::printable(line));
    for change in &plan.changes {
        let what = format!("{}: {}", change.path.display(), change.purpose);
        if dry_run {
            say(&format!("Would write {what}\n{}", change.diff().join("\n")))?;
        } else if let Some(backup) = change.apply()? {
            say(&format!("Changed {what} (backup: {})", backup.display()))?;
        } else {
            say(&format!("Wrote {what}"))?;
        }
    }
    if plan.changes.is_empty() {
        say("Nothing to change.")?;
    }
    for note in &plan.notes {
        say(&format!("Note: {note}"))?;
    }
    Ok(ExitCode::SUCCESS)
}
