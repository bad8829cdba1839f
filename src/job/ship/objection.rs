//! What in a worktree keeps one commit from holding all of the job's work, and nothing else.

use anyhow::Result;

use crate::outcome::{Reason, Refusal};
use crate::text;
use crate::workspace::Workspace;

const FILES_NAMED: usize = 10;

/// The checks ran with these edits in place, so they can no more be left out in silence than published unasked.
pub fn objection(workspace: &Workspace) -> Result<Option<Refusal>> {
    let changes = &workspace.record.changes;
    let root = workspace.checkout.root.display();
    let submodules = changes.seen.iter().flat_map(|seen| seen.submodules.keys());
    for path in submodules {
        if changes.originals.contains_key(&format!("{path}/")) {
            let message = format!(
                "the job changed files in the submodule {path}, which handoff does not commit in. \
                 Commit and push them there, commit {path} in {root}, then resume the job"
            );
            return Ok(Some(Refusal::new(Reason::NeedsPerson, message)));
        }
    }
    if changes.others_edits.is_empty() {
        return Ok(None);
    }
    let mut files = Vec::from_iter(workspace.uncommitted_files()?);
    files.retain(|name| changes.others_edits.contains(name));
    if files.is_empty() {
        return Ok(None);
    }
    let message = format!(
        "{root} has uncommitted edits that are not this job's ({}). \
         Commit those that belong in the pull request, remove the others, then resume the job",
        text::first_few(&files, FILES_NAMED)
    );
    Ok(Some(Refusal::new(Reason::NeedsPerson, message)))
}
