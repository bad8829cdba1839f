//! Keeps a job from losing the commits of a branch that it did not make.

use anyhow::Result;

use crate::guard::call::BranchEdit;
use crate::guard::denial::{Rule, Verdict};
use crate::guard::inventory::{JobInventory, JobMade};
use crate::guard::probe::GitProbe;

/// A branch that is not there yet, and that a call may make.
pub struct NewBranch<'a> {
    name: String,
    inventory: &'a JobInventory,
}

impl NewBranch<'_> {
    /// This comes once git has ended. A call that made no branch must not claim a name that the person may use later.
    pub fn note_if_made(self, probe: &GitProbe) {
        if let Ok(Some(name)) = probe.branch_named(&self.name) {
            self.inventory.note(&JobMade::Branch(name));
        }
    }
}

pub fn judge(edits: &[BranchEdit], inventory: &JobInventory, probe: &GitProbe) -> Verdict {
    // The branches of one call cannot vouch for each other.
    let mut doomed = Vec::new();
    let mut kept = None;
    for edit in edits {
        match *edit {
            BranchEdit::Delete(name) => doomed.extend(probe.branch_named(name)?),
            // Moving the branch that is checked out is a reset, which the checkpoints cover.
            BranchEdit::Reset { name, start } if probe.branch()?.as_deref() != Some(name) => {
                doomed.extend(probe.branch_named(name)?);
                kept = probe.commit_id(start)?;
            }
            BranchEdit::Overwrite(pattern) => {
                let mut names = probe.branches_matching(pattern)?;
                let checked_out = probe.branch()?;
                names.retain(|name| Some(name) != checked_out.as_ref());
                doomed.extend(names);
            }
            _ => {}
        }
    }
    for name in &doomed {
        let is_own = inventory.has(&JobMade::Branch(name.clone()));
        if !is_own && probe.has_commits_only_on(name, &doomed, kept.as_deref())? {
            return Err(Rule::Theirs.because(format!(
                "You did not make the branch `{name}`, and it has commits that no other branch has. Leave it, and \
                 use another name if you need a branch."
            )));
        }
    }
    Ok(())
}

pub fn about_to_be_made<'a>(
    edits: &[BranchEdit],
    inventory: &'a JobInventory,
    probe: &GitProbe,
) -> Result<Vec<NewBranch<'a>>> {
    let mut made = Vec::new();
    // A branch that is only renamed stays whose it was.
    if let Some(&BranchEdit::Rename { old, new }) = edits.last() {
        let old = match old {
            Some(old) => old.to_owned(),
            None => probe.branch()?.unwrap_or_default(),
        };
        if inventory.has(&JobMade::Branch(old)) && probe.branch_named(new)?.is_none() {
            made.push(NewBranch {
                name: new.into(),
                inventory,
            });
        }
        return Ok(made);
    }
    for edit in edits {
        if let BranchEdit::Create(name)
        | BranchEdit::Reset { name, .. }
        | BranchEdit::Overwrite(name) = *edit
            && probe.branch_named(name)?.is_none()
        {
            made.push(NewBranch {
                name: name.into(),
                inventory,
            });
        }
    }
    Ok(made)
}
