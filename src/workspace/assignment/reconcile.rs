//! Keeping the stored assignments in line with the worktrees that exist.

use anyhow::{Context, Result, ensure};

use super::evidence::{self, Evidence, Inventory};
use super::standing::Standing;
use crate::file;
use crate::git::Checkout;
use crate::store::{Assignment, FolderLock, Store};

/// While this is held, no other call changes an assignment or registers a worktree with git.
/// It is never held over a fetch, a hook or a checkout of files. But `remove` holds it while it takes a checkpoint and
/// deletes the worktree, and every call with `--branch` waits for that.
pub(super) struct LockedAssignments<'a> {
    pub store: &'a Store,
    pub checkout: &'a Checkout,
    _lock: FolderLock,
}

impl<'a> LockedAssignments<'a> {
    pub fn wait(store: &'a Store, checkout: &'a Checkout) -> Result<Self> {
        let folder = store.assignments().path;
        file::make_folder(&folder)?;
        Ok(Self {
            store,
            checkout,
            _lock: FolderLock::wait(&folder)?,
        })
    }

    /// Also gives the assignment of `branch`, which must have one.
    pub fn with_branch(
        store: &'a Store,
        checkout: &'a Checkout,
        branch: &str,
    ) -> Result<(Self, Standing)> {
        let missing = format!(
            "the branch {branch} has no assignment; `handoff status` lists them, and --branch makes one"
        );
        ensure!(store.assignments().path.exists(), missing);
        let locked = Self::wait(store, checkout)?;
        let all = locked.reconcile()?;
        let found = all.into_iter().find(|standing| standing.is_for(branch));
        Ok((locked, found.context(missing)?))
    }

    fn take(store: &'a Store, checkout: &'a Checkout) -> Result<Option<Self>> {
        let Some(lock) = FolderLock::take(&store.assignments().path)? else {
            return Ok(None);
        };
        Ok(Some(Self {
            store,
            checkout,
            _lock: lock,
        }))
    }

    /// Looks again, since what was seen before the lock may since have been made or replaced.
    pub fn reconcile(&self) -> Result<Vec<Standing>> {
        let mut standing = Vec::new();
        for (assignment, evidence) in examine(self.store, self.checkout, drop)? {
            match evidence {
                Evidence::Gone => self.store.delete_assignment(assignment.id)?,
                Evidence::Exists(now) => {
                    if now != assignment {
                        self.store.assignments().save(&now)?;
                    }
                    standing.push(Standing::sure(now));
                }
                unclear => standing.push(Standing::unrecorded(assignment, unclear)),
            }
        }
        Ok(standing)
    }
}

/// Retires each assignment whose worktree is gone, follows each that moved, and gives the rest, newest first.
pub fn reconcile(
    store: &Store,
    checkout: &Checkout,
    unreadable: impl FnMut(anyhow::Error),
) -> Result<Vec<Standing>> {
    let mut standing = Vec::new();
    let mut has_changed = false;
    for (assignment, evidence) in examine(store, checkout, unreadable)? {
        match &evidence {
            // git fails to list the worktrees while it is adding one, and calls add them only under the lock.
            Evidence::Unlisted(_) => return LockedAssignments::wait(store, checkout)?.reconcile(),
            Evidence::Exists(now) => has_changed |= *now != assignment,
            Evidence::Gone => has_changed = true,
            Evidence::Unclear(_) | Evidence::Foreign => {}
        }
        standing.push(Standing::unrecorded(assignment, evidence));
    }
    if has_changed && let Some(locked) = LockedAssignments::take(store, checkout)? {
        return locked.reconcile();
    }
    Ok(standing)
}

/// Like [`reconcile`], for a call that may be only a tick: git is not asked while every worktree is in its place.
pub fn reconcile_if_changed(
    store: &Store,
    checkout: &Checkout,
    unreadable: impl FnMut(anyhow::Error),
) -> Result<Vec<Standing>> {
    let mut standing = Vec::new();
    for assignment in store.assignments().all(unreadable)? {
        if !evidence::is_in_place(&assignment, checkout) {
            return reconcile(store, checkout, drop);
        }
        standing.push(Standing::sure(assignment));
    }
    Ok(standing)
}

/// Gives what [`reconcile`] would, and writes nothing.
pub fn survey(store: &Store, checkout: &Checkout) -> Result<Vec<Standing>> {
    let mut standing = Vec::new();
    for (assignment, evidence) in examine(store, checkout, drop)? {
        if !matches!(evidence, Evidence::Gone) {
            standing.push(Standing::unrecorded(assignment, evidence));
        }
    }
    Ok(standing)
}

/// Leaves a message for the next run on `branch`. The lock keeps it from outliving a retiring assignment.
pub fn send(
    store: &Store,
    checkout: &Checkout,
    from: &str,
    branch: &str,
    text: &str,
) -> Result<()> {
    let (_locked, standing) = LockedAssignments::with_branch(store, checkout, branch)?;
    let mailbox = store.assignment_mailbox(standing.assignment.id);
    mailbox.post(from, text)
}

fn examine(
    store: &Store,
    checkout: &Checkout,
    unreadable: impl FnMut(anyhow::Error),
) -> Result<Vec<(Assignment, Evidence)>> {
    let assignments = store.assignments().all(unreadable)?;
    if assignments.is_empty() {
        return Ok(Vec::new());
    }
    let inventory = Inventory::take(checkout);
    let mut examined = Vec::new();
    for assignment in assignments {
        let evidence = match &inventory {
            Ok(inventory) => inventory.judge(&assignment),
            Err(error) => Evidence::Unlisted(format!("{error:#}")),
        };
        examined.push((assignment, evidence));
    }
    Ok(examined)
}
