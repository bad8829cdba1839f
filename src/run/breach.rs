//! A forbidden commit or push that got past the guard, as a job's outcome.

use anyhow::Result;

use super::shell::GuardedShell;
use crate::outcome::{Outcome, Reason};
use crate::workspace::Workspace;

/// Looks for a breach under `shell`, and then for one on the job's record, which is where a delegated agent's is.
pub fn find(shell: &GuardedShell, workspace: &Workspace) -> Result<Option<Outcome>> {
    let Some(breach) = shell.guard.breach()? else {
        return Ok(workspace.scratch.noted_breach()?.map(breach_outcome));
    };
    // A full disk must not turn the breach into a crash, which could be resumed.
    if let Err(error) = workspace.scratch.note_breach(&breach) {
        tracing::debug!("could not record the breach: {error:#}");
    }
    Ok(Some(breach_outcome(breach)))
}

pub fn breach_outcome(breach: String) -> Outcome {
    let summary = "Something forbidden got past the guard. Look at the repository and its remote.";
    Outcome::because(Reason::GuardBreach, summary).with_error(breach)
}
