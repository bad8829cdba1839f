//! Bringing a job's work into a checkout that lacks it: another clone, or one that CI has wiped.

use std::path::Path;

use anyhow::Result;

use crate::git::{Checkout, TreeEntry};
use crate::outcome::{Reason, Refusal};
use crate::store::WorkspaceRecord;

/// How much of the job's work has to come along.
#[derive(Clone, Copy, PartialEq)]
pub enum Carry {
    Everything,
    /// Autopilot starts from the pull request, and makes again any fix that was committed but not pushed.
    Patch,
    /// A delegated agent's work came along with its parent's, and its own patch may be out of date.
    Nothing,
}

/// Whether the job's work may be missing from `checkout`. Outside CI, a wiped checkout is the person's decision.
pub fn is_fresh(checkout: &Checkout, record: &WorkspaceRecord) -> Result<bool> {
    if !record.place.is_checkout(checkout) {
        return Ok(true);
    }
    let is_ci = matches!(std::env::var("CI").as_deref(), Ok("true" | "1"));
    if !is_ci || !record.has_patch {
        return Ok(false);
    }
    Ok(!has_uncommitted_work(checkout, record)?)
}

pub fn bring(
    checkout: &Checkout,
    record: &WorkspaceRecord,
    patch: &Path,
    carry: Carry,
) -> Result<()> {
    if carry == Carry::Everything
        && let Some(path) = submodule_left_behind(checkout, record)?
    {
        let message = format!(
            "this job changed the submodule {path}, which no patch can carry to {}. \
             Resume it in its own checkout, or start anew without --resume",
            checkout.root.display()
        );
        return Err(Refusal::error(Reason::NeedsPerson, message));
    }
    if carry != Carry::Nothing && record.has_patch {
        let base = record
            .changes
            .seen
            .as_ref()
            .and_then(|seen| seen.head.as_deref());
        if let Err(error) = checkout.ensure_applied(patch, base) {
            return Err(missing(
                checkout,
                &format!("{} does not apply: {error:#}", patch.display()),
            ));
        }
    }
    if carry == Carry::Everything
        && let Some(commit) = record.commits.last()
        && checkout.resolve(commit)?.is_none()
    {
        return Err(missing(
            checkout,
            &format!("its commit {commit} is not here"),
        ));
    }
    Ok(())
}

/// The commit that the job's work stands on, now that it has been brought to `checkout`.
/// A patch lies on whatever HEAD is there, and the commits that this has gained are no part of the job's change.
pub fn base_after(
    checkout: &Checkout,
    record: &WorkspaceRecord,
    carry: Carry,
) -> Result<Option<String>> {
    let base = record.base_commit();
    if base == checkout.head.as_deref() || carry != Carry::Everything || !record.commits.is_empty()
    {
        return Ok(base.map(str::to_owned));
    }
    let was_committed_by_person = record.has_patch && !has_uncommitted_work(checkout, record)?;
    if was_committed_by_person
        && let Some(base) = base
        && let Some(base) = checkout.resolve(base)?
    {
        return Ok(Some(base));
    }
    Ok(checkout.head.clone())
}

fn has_uncommitted_work(checkout: &Checkout, record: &WorkspaceRecord) -> Result<bool> {
    let uncommitted = uncommitted_paths(checkout)?;
    Ok(uncommitted
        .iter()
        .any(|path| record.changes.originals.contains_key(path)))
}

fn missing(checkout: &Checkout, cause: &str) -> anyhow::Error {
    let message = format!(
        "this job's work is not in {}: {cause}. Check out the commit that it started from, \
         with those files unchanged, or start anew without --resume",
        checkout.root.display()
    );
    Refusal::error(Reason::NeedsPerson, message)
}

/// A submodule in which the agent left uncommitted work, or that it moved, and that is untouched in `checkout`.
fn submodule_left_behind<'a>(
    checkout: &Checkout,
    record: &'a WorkspaceRecord,
) -> Result<Option<&'a str>> {
    let submodules = changed_submodules(record);
    if submodules.is_empty() {
        return Ok(None);
    }
    let uncommitted = uncommitted_paths(checkout)?;
    Ok(submodules
        .into_iter()
        .find(|path| !uncommitted.iter().any(|changed| changed == path)))
}

fn changed_submodules(record: &WorkspaceRecord) -> Vec<&str> {
    let Some(seen) = &record.changes.seen else {
        return Vec::new();
    };
    let mut paths = Vec::new();
    for (name, original) in &record.changes.originals {
        let was_submodule = TreeEntry::parse(original).is_some_and(|entry| entry.is_submodule());
        match name.strip_suffix('/') {
            // The name of a folder that is too crowded for a checkpoint ends with a slash too.
            Some(path) if seen.submodules.contains_key(path) => paths.push(path),
            None if record.has_patch && was_submodule => paths.push(name),
            _ => {}
        }
    }
    paths
}

fn uncommitted_paths(checkout: &Checkout) -> Result<Vec<String>> {
    let entries = checkout.uncommitted(&[])?;
    Ok(entries
        .iter()
        .map(|entry| entry.as_ref().display().to_string())
        .collect())
}
