//! `handoff reconfigure`.

use anyhow::Result;

use crate::reconfigure::Reconfiguration;
use crate::view::output;

#[derive(clap::Args)]
#[command(after_help = "\
Writes config.toml and lead.json where there are none, and moves an old opencode default to Pi unless
[bstack] harness = \"opencode\" pins it. A changed file keeps its comments and gets a backup.

Examples:
  handoff reconfigure --dry-run
  handoff reconfigure")]
pub struct ReconfigureArgs {
    /// Show the changes and write nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn run(args: &ReconfigureArgs) -> Result<()> {
    let plan = Reconfiguration::make()?;
    for change in &plan.changes {
        let what = format!("{}: {}", change.path.display(), change.purpose);
        if args.dry_run {
            output::aside(format!("Would write {what}\n{}", change.diff().join("\n")))?;
        } else if let Some(backup) = change.apply()? {
            output::aside(format!("Changed {what} (backup: {})", backup.display()))?;
        } else {
            output::aside(format!("Wrote {what}"))?;
        }
    }
    if plan.changes.is_empty() {
        output::aside("Nothing to change.")?;
    }
    for note in &plan.notes {
        output::aside(format!("Note: {note}"))?;
    }
    Ok(())
}
