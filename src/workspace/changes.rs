//! The account of what the agent changed: `changed_files`, `commits`, the change's size and the patch.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::Timestamp;

use super::checkpoint::{Checkpoint, Checkpoints, Moment};
use crate::file;
use crate::git::{self, Capture, Difference, Plumbing, RepoPath, TreeEntry};
use crate::outcome::Caution;
use crate::process::side_by_side;
use crate::store::{ChangeSize, WorkspaceRecord};
use crate::text::secrets;

/// This describes a path that has nothing beside the tree.
const NOTHING: &str = "null";

pub struct ChangeLog<'a> {
    pub git: Plumbing<'a>,
    pub checkpoints: &'a Checkpoints,
    pub record: &'a mut WorkspaceRecord,
    pub scratch: &'a Path,
    pub patch: PathBuf,
}

struct WrittenPatch {
    has_content: bool,
    /// The job's files that must not be in it.
    withheld: BTreeSet<String>,
}

impl ChangeLog<'_> {
    /// What differs from the last look is the agent's if the checkout is in its hands.
    /// Otherwise this may give a caution that the job's own changes have vanished.
    pub fn take_in(&mut self, now: &Checkpoint, moment: Moment) -> Result<Option<Caution>> {
        let capture = &now.capture;
        self.record.branch.clone_from(&capture.branch);
        if self.record.place.commit.is_none() {
            self.record.place.commit.clone_from(&capture.head);
        }
        self.forget_others_settled_edits(now);
        let Some(seen) = self.record.changes.seen.clone() else {
            self.record.changes.base = Some(capture.clone());
            self.record.changes.seen = Some(capture.clone());
            return Ok(None);
        };
        if seen == *capture {
            return Ok(None);
        }
        let mut vanished = None;
        if self.record.changes.open {
            self.attribute(&seen, capture)?;
        } else {
            if moment == Moment::BeforeAgent && self.record.assignment.is_some() {
                self.note_others_edits(&seen, now);
            }
            if !self.record.changes.originals.is_empty() {
                vanished = self.note_vanished(&seen, capture)?;
            }
        }
        // The patch of finished work outlasts its undoing, since CI may yet need it.
        let inspection = &self.record.inspection;
        let is_finished = inspection.judged.is_some() && inspection.pushed.is_none();
        if vanished.is_some() && is_finished {
            self.record.size = self.size(capture);
        } else {
            self.measure_and_write_patch(now)?;
        }
        self.record.changes.seen = Some(capture.clone());
        Ok(vanished)
    }

    /// Takes files out of the job's changes, and leaves them on disk.
    pub fn disown(&mut self, now: &Checkpoint, names: &[String]) -> Result<()> {
        for name in names {
            self.record.changes.originals.remove(name);
        }
        self.measure_and_write_patch(now)
    }

    fn attribute(&mut self, seen: &Capture, now: &Capture) -> Result<()> {
        for difference in self.git.differences(seen.content(), now.content())? {
            if !self.checkpoints.is_caught_up(&difference.path) {
                let name = difference.path.to_string();
                self.note_change(&name, difference.before.as_str(), difference.after.as_str());
            }
        }
        let before = seen.beside_the_tree();
        let after = now.beside_the_tree();
        let names: BTreeSet<&String> = before.keys().chain(after.keys()).collect();
        for name in names {
            self.note_change(name, described(&before, name), described(&after, name));
        }
        Ok(())
    }

    /// A file that is back at what it was no longer counts as changed.
    fn note_change(&mut self, name: &str, before: &str, after: &str) {
        if before == after {
            return;
        }
        let originals = &mut self.record.changes.originals;
        let original = originals
            .entry(name.to_owned())
            .or_insert_with(|| before.to_owned());
        if original == after {
            originals.remove(name);
        }
    }

    /// A person's edit to one of the job's own files becomes a part of the job's work, and any other stays theirs.
    fn note_others_edits(&mut self, seen: &Capture, now: &Checkpoint) {
        // Another clone lacks the tree that was last seen.
        let differences = self.git.differences(seen.content(), now.capture.content());
        for difference in differences.unwrap_or_default() {
            let path = difference.path;
            if now.edits.contains_key(&path) && !self.is_own(&path) {
                self.record.changes.others_edits.insert(path.to_string());
            }
        }
    }

    /// An edit is settled once it is committed or undone.
    fn forget_others_settled_edits(&mut self, now: &Checkpoint) {
        let others_edits = &mut self.record.changes.others_edits;
        if !others_edits.is_empty() {
            let edited: BTreeSet<String> = now.edits.keys().map(RepoPath::to_string).collect();
            others_edits.retain(|name| edited.contains(name));
        }
    }

    /// Finds the job's changes that something else has undone, and sets the patch that holds them aside.
    fn note_vanished(&self, seen: &Capture, now: &Capture) -> Result<Option<Caution>> {
        let Some(source) = seen.content() else {
            return Ok(None);
        };
        // Another clone lacks the tree that was last seen.
        let differences = self.git.differences(Some(source), now.content());
        let mut undone = Vec::new();
        for difference in differences.unwrap_or_default() {
            let original = self
                .record
                .changes
                .originals
                .get(&difference.path.to_string());
            if original.is_some_and(|original| original == difference.after.as_str()) {
                undone.push(difference.path);
            }
        }
        if undone.is_empty() {
            return Ok(None);
        }
        let folder = self.checkpoints.patches_folder();
        file::make_folder(&folder)?;
        let kept = folder.join(format!("{}.patch", Timestamp::now().as_microsecond()));
        file::optional(std::fs::copy(&self.patch, kept))?;
        let root = &self.git.checkout.root;
        self.checkpoints.undone(root, source, &undone).map(Some)
    }

    fn measure_and_write_patch(&mut self, now: &Checkpoint) -> Result<()> {
        let (size, patch) = side_by_side(|| self.size(&now.capture), || self.write_patch(now));
        let patch = patch?;
        self.record.size = size;
        self.record.has_patch = patch.has_content;
        self.record.changes.withheld = patch.withheld;
        Ok(())
    }

    fn write_patch(&self, now: &Checkpoint) -> Result<WrittenPatch> {
        let mut own = Vec::new();
        for (path, edit) in &now.edits {
            if self.is_own(path) {
                own.push(Difference {
                    path: path.clone(),
                    before: edit.before.clone(),
                    after: edit.after.clone(),
                });
            }
        }
        let secret_blobs = self.blobs_with_secrets(&own)?;
        let mut withheld = self.own_private_files(now);
        // A patch with a masked line would not apply, so the whole file stays out.
        for difference in own.extract_if(.., |difference| is_among(difference, &secret_blobs)) {
            withheld.insert(difference.path.to_string());
        }
        if own.is_empty() {
            file::remove(&self.patch)?;
        } else if own.len() == now.edits.len() {
            let head = self.git.or_empty(now.capture.head.as_deref())?;
            let content = self.git.or_empty(now.capture.content())?;
            self.git.write_patch(&head, &content, &self.patch)?;
        } else {
            let (before, after) = git::trees_of(&self.git, self.scratch, &own)?;
            self.git.write_patch(&before, &after, &self.patch)?;
        }
        Ok(WrittenPatch {
            has_content: !own.is_empty(),
            withheld,
        })
    }

    fn own_private_files(&self, now: &Checkpoint) -> BTreeSet<String> {
        let mut names = BTreeSet::new();
        for path in self.checkpoints.private_files() {
            let name = path.to_string();
            if self.is_own(path) && now.capture.left_out.contains_key(&name) {
                names.insert(name);
            }
        }
        names
    }

    /// The ids of the versions, on either side, that hold a known secret which the job's base does not.
    fn blobs_with_secrets(&self, differences: &[Difference]) -> Result<BTreeSet<String>> {
        let mut ids = BTreeSet::new();
        let known = secrets::known();
        if known.is_empty() {
            return Ok(ids);
        }
        let sides = differences.iter().flat_map(Difference::sides);
        let blobs = self.git.blobs(sides)?;
        for secret in known {
            let mut holders: Vec<_> = blobs.iter().collect();
            holders.retain(|(_, content)| secret.is_in(content));
            if !holders.is_empty() && !self.is_in_base(&secret)? {
                ids.extend(holders.into_iter().map(|(id, _)| id.clone()));
            }
        }
        Ok(ids)
    }

    fn is_in_base(&self, secret: &secrets::Secret) -> Result<bool> {
        match self.record.base_commit() {
            Some(base) => self.git.checkout.holds_secret(base, secret),
            None => Ok(false),
        }
    }

    /// The counts of lines stay as they were in a clone that lacks the job's base.
    fn size(&self, now: &Capture) -> ChangeSize {
        let files = self.record.changes.originals.len();
        let mut size = ChangeSize {
            files,
            ..ChangeSize::default()
        };
        if files == 0 {
            return size;
        }
        let base = self.record.base_content();
        let Ok(counts) = self.git.line_counts(base, now.content()) else {
            return ChangeSize {
                files,
                ..self.record.size
            };
        };
        for count in counts.iter().filter(|count| self.is_own(&count.path)) {
            size.insertions += count.insertions;
            size.deletions += count.deletions;
        }
        size
    }

    fn is_own(&self, path: &RepoPath) -> bool {
        self.record
            .changes
            .originals
            .contains_key(&path.to_string())
    }
}

fn is_among(difference: &Difference, blobs: &BTreeSet<String>) -> bool {
    let mut ids = difference.sides().into_iter().filter_map(TreeEntry::blob);
    ids.any(|id| blobs.contains(id))
}

fn described<'a>(descriptions: &'a BTreeMap<String, String>, name: &str) -> &'a str {
    descriptions.get(name).map_or(NOTHING, String::as_str)
}
