//! Reads the evidence from git and the checkout. A small change takes one git call, and an empty one none.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;

use super::change::{Change, read_text};
use super::evidence::{LeftStash, WorkEvidence};
use super::rules::adds_secret;
use super::tasks::Runnable;
use super::traces;
use crate::git::{self, Difference, Plumbing, RepoPath, TreeEntry};
use crate::store::{Import, WorkspaceRecord};
use crate::text::secrets::{self, Secret};
use crate::workspace::checkpoint::Checkpoint;

/// What a run knows that bears on the inspection of its work.
pub struct InspectionRequest<'a> {
    /// The command lines of `--verify`.
    pub checks: &'a [String],
    /// The stash entries that the job has made.
    pub stashes: Vec<String>,
    /// Under autopilot, the newest commit of the checkout that the pull request has.
    pub pushed: Option<String>,
}

/// A job's work, as of a checkpoint.
pub struct InspectedWork<'a> {
    pub git: &'a Plumbing<'a>,
    pub now: &'a Checkpoint,
    pub record: &'a WorkspaceRecord,
    pub request: &'a InspectionRequest<'a>,
}

impl InspectedWork<'_> {
    pub fn evidence(&self) -> Result<WorkEvidence> {
        let root = &self.git.checkout.root;
        let record = &self.record.inspection;
        let traces = &record.traces;
        let present = traces::leftovers(root, self.now);
        let mut made = traces.made.clone();
        made.keep_present(&present);

        let differences = self.differences()?;
        let change = Change::read(self.git, &differences)?;
        let paths: BTreeSet<String> = change.files.iter().map(|file| file.path.clone()).collect();
        let read_before = |path: &str| match change.file(path) {
            Some(file) => file.before.clone(),
            None => read_text(&root.join(path)),
        };
        let ignored_writes = traces.ignored_writes.iter();
        Ok(WorkEvidence {
            brought_in: self.brought_in(&paths)?,
            since_failed_check: self.since(record.failed_check.as_deref(), &change)?,
            since_failed_ci: self.since(record.failed_ci.as_deref(), &change)?,
            checks: Runnable::behind(self.request.checks, &read_before),
            secrets: self.new_secrets(&change)?,
            unmerged: Vec::from_iter(&made.unmerged | &(&present.unmerged & &paths)),
            unfinished: made
                .operation
                .map(|operation| format!("git {}", operation.kind.command())),
            stashes: self.stashes()?,
            foreign_links: self.foreign_links(&made.ignored_links | &paths),
            unpushed: self.unpushed(&paths)?,
            ignored_writes: ignored_writes
                .filter(|path| !paths.contains(*path) && root.join(path).exists())
                .cloned()
                .collect(),
            nested_repositories: nested_repositories(made.repositories, &differences),
            has_other_changes: self.record.changes.originals.len() > differences.len(),
            unseen: traces.unseen.clone(),
            change,
        })
    }

    /// Each file that the job's agents changed, as it was before them and as it is now.
    fn differences(&self) -> Result<Vec<Difference>> {
        let originals = &self.record.changes.originals;
        let mut entries = BTreeMap::new();
        for (path, edit) in &self.now.edits {
            entries.insert(path.to_string(), edit.after.clone());
        }
        // The checkpoint lists only what is uncommitted.
        if originals.keys().any(|name| !entries.contains_key(name)) {
            for file in self.git.differences(None, self.now.capture.content())? {
                entries.insert(file.path.to_string(), file.after);
            }
        }
        let mut differences = Vec::new();
        for (name, original) in originals {
            let Some(before) = TreeEntry::parse(original) else {
                continue;
            };
            let after = entries
                .remove(name)
                .unwrap_or_else(|| TreeEntry::new(b"000000", b"0"));
            if before != after {
                let path = RepoPath::new(name.as_str());
                differences.push(Difference {
                    path,
                    before,
                    after,
                });
            }
        }
        Ok(differences)
    }

    fn brought_in(&self, paths: &BTreeSet<String>) -> Result<Vec<Change>> {
        let mut changes = Vec::new();
        for Import { ours, theirs } in &self.record.inspection.traces.imports {
            // A fresh clone may lack these commits.
            if let Some(base) = self.git.command(["merge-base", ours, theirs]).answer()? {
                let mut differences = self.git.differences(Some(&base), Some(theirs))?;
                differences.retain(|difference| paths.contains(&difference.path.to_string()));
                changes.push(Change::read(self.git, &differences)?);
            }
        }
        Ok(changes)
    }

    /// What has changed since `tree`. In a fresh clone, which lacks that tree, all of `change` may have.
    fn since(&self, tree: Option<&str>, change: &Change) -> Result<Option<Change>> {
        let Some(tree) = tree else {
            return Ok(None);
        };
        if self.git.checkout.resolve(tree)?.is_none() {
            return Ok(Some(change.clone()));
        }
        Change::between(self.git, Some(tree), self.now.capture.content()).map(Some)
    }

    fn new_secrets(&self, change: &Change) -> Result<Vec<Secret>> {
        let mut found = Vec::new();
        for secret in secrets::known() {
            let is_added = change.files.iter().any(|file| adds_secret(file, &secret));
            if is_added && !self.base_holds(&secret)? {
                found.push(secret);
            }
        }
        Ok(found)
    }

    fn base_holds(&self, secret: &Secret) -> Result<bool> {
        match self.record.base_commit() {
            Some(base) => self.git.checkout.holds_secret(base, secret),
            None => Ok(false),
        }
    }

    fn stashes(&self) -> Result<Vec<LeftStash>> {
        let mut stashes = Vec::new();
        for id in &self.now.tips.stashes {
            if !self.request.stashes.contains(id) {
                continue;
            }
            let mut change = Change::between(self.git, Some(&format!("{id}^1")), Some(id))?;
            if self.now.tips.stashes_with_untracked.contains(id) {
                let untracked = Change::between(self.git, None, Some(&format!("{id}^3")))?;
                change.files.extend(untracked.files);
            }
            let mut now = BTreeMap::new();
            for file in &change.files {
                if let Some(text) = read_text(&self.git.checkout.root.join(&file.path)) {
                    now.insert(file.path.clone(), text);
                }
            }
            let id = crate::text::head(id, 12).to_owned();
            stashes.push(LeftStash { id, change, now });
        }
        Ok(stashes)
    }

    fn foreign_links(&self, paths: BTreeSet<String>) -> BTreeMap<String, String> {
        let mut links = BTreeMap::new();
        for path in paths {
            let link = self.git.checkout.root.join(&path);
            if link.is_symlink()
                && let Ok(target) = link.canonicalize()
                && self.is_in_another_checkout(&target)
            {
                links.insert(path, target.display().to_string());
            }
        }
        links
    }

    /// Only this repository's checkouts count, since a home folder or a tool's may be a repository too.
    fn is_in_another_checkout(&self, path: &Path) -> bool {
        let own = self.git.checkout;
        let mut git_dirs = path.ancestors().filter_map(git::git_dir_of);
        let nearest = git_dirs
            .next()
            .and_then(|git_dir| git_dir.canonicalize().ok());
        nearest.is_some_and(|git_dir| {
            let is_worktree = git_dir.parent() == Some(&own.common_dir.join("worktrees"));
            git_dir != own.git_dir && (git_dir == own.common_dir || is_worktree)
        })
    }

    fn unpushed(&self, paths: &BTreeSet<String>) -> Result<Vec<String>> {
        let Some(pushed) = &self.request.pushed else {
            return Ok(Vec::new());
        };
        let differences = self
            .git
            .differences(Some(pushed), self.now.capture.content())?;
        let differing = differences
            .iter()
            .map(|difference| difference.path.to_string());
        Ok(differing.filter(|path| paths.contains(path)).collect())
    }
}

/// `git add` turns a nested repository into a submodule that nobody can fetch, unless `.gitmodules` names it.
fn nested_repositories(untracked: BTreeSet<String>, differences: &[Difference]) -> Vec<String> {
    let mut nested = Vec::from_iter(untracked);
    let is_declared = differences
        .iter()
        .any(|difference| difference.path.as_bytes() == b".gitmodules");
    for difference in differences {
        if difference.before.is_absent() && difference.after.is_submodule() && !is_declared {
            nested.push(format!("{}/", difference.path));
        }
    }
    nested
}
