//! What of the person's is gone or replaced, as `overwritten` cautions.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::fs;
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::Result;

use super::belongings::{PersonsBelongings, PersonsEdit, PersonsOperation};
use super::bounds::LARGEST_FILE;
use super::copies::{self, CONFIG, CopyShelf, GIT_FOLDER};
use super::ignored;
use super::restore::{self, MOST_NAMED, git_command, overwritten, quoted};
use super::state::Checkpoint;
use super::survival::{self, LineSet};
use crate::git::{Difference, OperationKind, Plumbing, RepoPath, TreeEntry};
use crate::outcome::{Caution, CautionKind};
use crate::text;

const RUN_BY_OWNER: u32 = 0o100;

/// Compares the person's belongings with the latest checkpoint. Where nothing has changed, it starts no git.
pub struct Losses<'a> {
    pub git: &'a Plumbing<'a>,
    pub belongings: &'a PersonsBelongings,
    pub now: &'a Checkpoint,
    pub shelf: &'a CopyShelf,
    /// The folder for the lists of paths that long commands read.
    pub lists: &'a Path,
}

impl Losses<'_> {
    pub fn find(&self) -> Result<Vec<Caution>> {
        let mut cautions = self.edits()?;
        cautions.extend(self.staged_versions()?);
        cautions.extend(self.copied_files()?);
        cautions.extend(self.commits()?);
        cautions.extend(self.stash_entries());
        cautions.extend(self.operation()?);
        cautions.extend(self.unsaved_files());
        Ok(cautions)
    }

    fn root(&self) -> &Path {
        &self.git.checkout.root
    }

    fn edits(&self) -> Result<Vec<Caution>> {
        let mut cautions = Vec::new();
        let touched = self.belongings.edits.iter().filter(|(path, edit)| {
            let now = self.now.edits.get(*path);
            now.is_none_or(|now| now.after != edit.version)
        });
        for (commit, edits) in by_commit(touched) {
            let lost = self.lost_among(commit, &edits)?;
            if !lost.is_empty() {
                let names = restore::names(&lost);
                let what = format!("Your uncommitted work on {names} is gone or replaced.");
                let command =
                    restore::files_command(self.root(), commit, "--worktree", &lost, self.lists)?;
                cautions.push(overwritten(&what, &command));
            }
        }
        Ok(cautions)
    }

    fn staged_versions(&self) -> Result<Vec<Caution>> {
        let mut cautions = Vec::new();
        let touched = self
            .belongings
            .staged
            .iter()
            .filter(|(path, edit)| self.now.staged.get(*path) != Some(&edit.version));
        for (commit, edits) in by_commit(touched) {
            let lost = self.lost_among(commit, &edits)?;
            if !lost.is_empty() {
                let names = restore::names(&lost);
                let what = format!("What you had staged of {names} is gone from the index.");
                let command =
                    restore::files_command(self.root(), commit, "--staged", &lost, self.lists)?;
                cautions.push(overwritten(&what, &command));
            }
        }
        Ok(cautions)
    }

    /// Gives those of the `edits` in `commit` that the working tree no longer has.
    fn lost_among(
        &self,
        commit: &str,
        edits: &BTreeMap<&RepoPath, &PersonsEdit>,
    ) -> Result<Vec<RepoPath>> {
        let differences = self
            .git
            .differences(Some(commit), self.now.capture.content())?;
        let (mut suspects, others): (Vec<_>, Vec<_>) = differences
            .into_iter()
            .partition(|difference| edits.contains_key(&difference.path));
        let new_files: HashSet<&TreeEntry> = others
            .iter()
            .filter(|difference| difference.before.is_absent())
            .map(|difference| &difference.after)
            .collect();
        suspects.retain(|suspect| !new_files.contains(&suspect.before));
        let suspects = self.judge(suspects, edits, &LineSet::default())?;
        if suspects.is_empty() {
            return Ok(Vec::new());
        }
        // Only now are the new files read, to see whether the lines have moved into them.
        let mut elsewhere = LineSet::default();
        for content in self.git.blobs(new_files)?.values() {
            elsewhere.add(content);
        }
        let lost = self.judge(suspects, edits, &elsewhere)?;
        Ok(lost.into_iter().map(|difference| difference.path).collect())
    }

    /// Keeps the differences by which a person's edit is lost.
    fn judge(
        &self,
        mut suspects: Vec<Difference>,
        edits: &BTreeMap<&RepoPath, &PersonsEdit>,
        elsewhere: &LineSet,
    ) -> Result<Vec<Difference>> {
        let mut entries = Vec::new();
        for suspect in &suspects {
            entries.extend([&suspect.before, &suspect.after]);
            entries.extend(&edits[&suspect.path].base);
        }
        let blobs = self.git.blobs(entries)?;
        suspects.retain(|suspect| {
            let base = edits[&suspect.path].base.as_ref();
            if suspect.before.blob().is_none() || suspect.before.blob() == suspect.after.blob() {
                // The person deleted the file, moved a submodule or changed a mode, so only undoing it counts.
                return base == Some(&suspect.after);
            }
            // A file that has left the tree may only have become ignored, or too large.
            let on_disk = self.read_if_left_out(suspect);
            let now = on_disk
                .as_deref()
                .unwrap_or(content(&blobs, &suspect.after));
            let base = base.map(|base| content(&blobs, base)).unwrap_or_default();
            let version = content(&blobs, &suspect.before);
            survival::is_edit_lost(base, version, now, elsewhere)
        });
        Ok(suspects)
    }

    fn read_if_left_out(&self, difference: &Difference) -> Option<Vec<u8>> {
        if !difference.after.is_absent() {
            return None;
        }
        read_start(&self.root().join(&difference.path))
    }

    fn copied_files(&self) -> Result<Vec<Caution>> {
        let mut cautions = Vec::new();
        let mut lost = Vec::new();
        let thinned = self.belongings.thinned.iter();
        let thinned = thinned.map(|(name, copy)| (name, &copy.batch));
        for (name, batch) in self.belongings.copies.iter().chain(thinned) {
            let now = self.now.copies.get(name);
            if now.is_some_and(|now| now.batch == *batch) || ignored::is_by_product(name) {
                continue;
            }
            let copy = self.shelf.path_of(batch, name);
            let location = copies::location_of(self.git.checkout, name);
            if name.as_bytes() == CONFIG.as_bytes() {
                cautions.extend(self.settings(&copy, &location)?);
            } else if is_copy_lost(&copy, &location) {
                lost.push((name, restore::copy_command(&copy, &location)));
            }
        }
        let unnamed = lost.split_off(lost.len().min(MOST_NAMED));
        for (name, command) in lost {
            cautions.push(overwritten(
                &format!("Your {name} is gone or replaced."),
                &command,
            ));
        }
        if !unnamed.is_empty() {
            let names = restore::names(unnamed.iter().map(|(name, _)| *name));
            let commands: Vec<&str> = unnamed.iter().map(|(_, command)| &**command).collect();
            let command = restore::script_command(&commands, self.lists)?;
            let what = format!("Your {names} are gone or replaced.");
            cautions.push(overwritten(&what, &command));
        }
        Ok(cautions)
    }

    /// A new setting is no loss. Nor is a change to a branch's own, which follows the branch.
    fn settings(&self, copy: &Path, config: &Path) -> Result<Option<Caution>> {
        let now = self.read_settings(config)?;
        let mut keys = BTreeSet::new();
        let mut commands = Vec::new();
        for (key, values) in self.read_settings(copy)? {
            let current = now.get(&key).map(Vec::as_slice).unwrap_or_default();
            let is_kept = values.iter().all(|value| current.contains(value));
            if is_kept || key.starts_with("branch.") || key.contains("***") {
                continue;
            }
            let mut how = "--replace-all";
            for value in &values {
                let setting = text::shell_words([how, &key, value]);
                commands.push(format!("git config --file {} {setting}", quoted(config)));
                how = "--add";
            }
            keys.insert(key);
        }
        if keys.is_empty() {
            return Ok(None);
        }
        let keys = Vec::from_iter(keys).join(", ");
        let what = format!("Your setting of {keys} in {GIT_FOLDER}config is gone or replaced.");
        Ok(Some(overwritten(&what, &commands.join(" && "))))
    }

    fn read_settings(&self, file: &Path) -> Result<BTreeMap<String, Vec<String>>> {
        let list = self.git.command(["config", "-z", "--list", "--file"]);
        let listing = list.arg(file).answer()?.unwrap_or_default();
        let mut settings: BTreeMap<String, Vec<String>> = BTreeMap::new();
        for setting in listing.split_terminator('\0') {
            let (key, value) = setting.split_once('\n').unwrap_or((setting, "true"));
            let values = settings.entry(key.to_owned()).or_default();
            values.push(value.to_owned());
        }
        Ok(settings)
    }

    fn commits(&self) -> Result<Vec<Caution>> {
        let mut holders = vec!["--branches", "--remotes", "--tags"];
        holders.extend(self.now.capture.head.as_deref());
        let mut cautions = Vec::new();
        for (name, commit) in &self.belongings.tips {
            let tip = self.now.tips.branches.get(name);
            let is_in_place = tip == Some(commit) || self.now.capture.head.as_ref() == Some(commit);
            if is_in_place
                || self.now.is_checked_out_elsewhere(name)
                || self.git.is_reachable(commit, &holders)?
            {
                continue;
            }
            let short = &commit[..12];
            let branch = match tip {
                None if name != "HEAD" => name.clone(),
                _ => format!("restored-{short}"),
            };
            let what = format!("Your commit {short}, which {name} was at, is on no branch now.");
            let command = git_command(self.root(), ["branch", &branch, commit]);
            cautions.push(overwritten(&what, &command));
        }
        Ok(cautions)
    }

    fn stash_entries(&self) -> Vec<Caution> {
        let mut cautions = Vec::new();
        for entry in &self.belongings.stashes {
            if !self.now.tips.stashes.contains(entry) {
                let what = format!("Your stash entry {} is gone.", &entry[..12]);
                let command = git_command(self.root(), ["stash", "store", entry]);
                cautions.push(overwritten(&what, &command));
            }
        }
        cautions
    }

    fn operation(&self) -> Result<Option<Caution>> {
        let Some(persons) = &self.belongings.operation else {
            return Ok(None);
        };
        if self.now.operation.as_ref() == Some(&persons.operation) || self.is_finished(persons)? {
            return Ok(None);
        }
        let root = self.root();
        let head = persons.head.as_deref().unwrap_or("HEAD");
        let switch = match &persons.branch {
            Some(branch) => git_command(root, ["checkout", "--force", "-B", branch, head]),
            None => git_command(root, ["checkout", "--force", "--detach", head]),
        };
        let files = git_command(root, ["restore", "--source", &persons.commit, "--", "."]);
        let kept = quoted(
            &self
                .shelf
                .path_of(&persons.batch, copies::OPERATION)
                .join("."),
        );
        let git_dir = quoted(&self.git.checkout.git_dir);
        let name = persons.operation.kind.command();
        Ok(Some(overwritten(
            &format!("Your {name} in progress was given up."),
            &format!("{switch} && {files} && cp -R {kept} {git_dir}"),
        )))
    }

    /// Tells an operation that was carried through from one that was given up.
    fn is_finished(&self, persons: &PersonsOperation) -> Result<bool> {
        let head = self.now.capture.head.as_deref();
        let (Some(commit), Some(head)) = (&persons.operation.commit, head) else {
            return Ok(head != persons.head.as_deref());
        };
        match persons.operation.kind {
            OperationKind::Rebase => Ok(!self.git.is_reachable(commit, &[head])?),
            OperationKind::Merge => self.git.is_reachable(commit, &[head]),
            OperationKind::CherryPick | OperationKind::Revert => {
                Ok(Some(head) != persons.head.as_deref())
            }
        }
    }

    fn unsaved_files(&self) -> Option<Caution> {
        let mut gone: Vec<&RepoPath> = self.belongings.unsaved.iter().collect();
        gone.retain(|path| self.root().join(path).symlink_metadata().is_err());
        if gone.is_empty() {
            return None;
        }
        let names = restore::names(gone);
        Some(Caution {
            kind: CautionKind::Overwritten,
            detail: format!("Your {names} is gone, and was too large for a checkpoint."),
        })
    }
}

fn by_commit<'a>(
    edits: impl Iterator<Item = (&'a RepoPath, &'a PersonsEdit)>,
) -> BTreeMap<&'a str, BTreeMap<&'a RepoPath, &'a PersonsEdit>> {
    let mut groups: BTreeMap<_, BTreeMap<_, _>> = BTreeMap::new();
    for (path, edit) in edits {
        groups.entry(&*edit.commit).or_default().insert(path, edit);
    }
    groups
}

fn content<'a>(blobs: &'a HashMap<String, Vec<u8>>, entry: &TreeEntry) -> &'a [u8] {
    let blob = entry.blob().and_then(|id| blobs.get(id));
    blob.map(Vec::as_slice).unwrap_or_default()
}

fn is_copy_lost(copy: &Path, location: &Path) -> bool {
    let Some(version) = read_start(copy) else {
        return false;
    };
    let Some(now) = read_start(location) else {
        return true;
    };
    let is_disabled = is_executable(copy) && !is_executable(location);
    is_disabled || survival::is_any_line_lost(&version, &now)
}

fn is_executable(path: &Path) -> bool {
    path.metadata()
        .is_ok_and(|metadata| metadata.mode() & RUN_BY_OWNER != 0)
}

/// Reads no more of a file than fits well in memory.
fn read_start(path: &Path) -> Option<Vec<u8>> {
    if !path.is_file() {
        return None;
    }
    let mut start = Vec::new();
    let file = fs::File::open(path).ok()?;
    file.take(2 * LARGEST_FILE).read_to_end(&mut start).ok()?;
    Some(start)
}
