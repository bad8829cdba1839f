//! What goes when a worktree is removed, and how to get it back.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::checkpoint::{self, CheckpointRequest, Checkpoints, HiddenFiles, Moment};
use crate::git::{self, Checkout, Plumbing, RepoPath};
use crate::store::{JobId, Store};
use crate::text;

/// What `git worktree remove` deletes without a word, and a checkpoint's tree does not hold.
pub struct Parting {
    /// The ignored files and folders, and the files that are marked `assume-unchanged` or `skip-worktree`.
    pub ignored: BTreeSet<RepoPath>,
    /// The files in submodules that are not initialised. They are uncommitted work.
    pub in_empty_submodules: Vec<RepoPath>,
    /// A submodule or a nested repository that holds work which is nowhere else.
    pub repository_with_work: Option<PathBuf>,
}

/// A last checkpoint of a worktree.
pub struct LastCheckpoint {
    /// The command that makes the worktree again, with its commits and uncommitted work, after it was removed.
    pub restore_command: String,
    /// Where the copies of small ignored files are, if there are any.
    pub copies: Option<String>,
    /// What is too large for a checkpoint, and so cannot be restored.
    pub unsaved: Vec<RepoPath>,
}

impl Parting {
    pub fn survey(worktree: &Checkout) -> Result<Self> {
        let git = Plumbing::new(worktree);
        let hidden = HiddenFiles::read(&git)?;
        let status = git.status(&[])?;
        let mut ignored = status.ignored;
        ignored.extend(hidden.marked.iter().cloned());
        let main = worktree.main_checkout()?;
        let in_empty_submodules = hidden.in_empty_submodules(&worktree.root);
        let nested = [hidden.submodules, status.repositories].concat();
        Ok(Self {
            ignored,
            in_empty_submodules,
            repository_with_work: repository_with_work(worktree, &nested, &main)?,
        })
    }

    /// Says which files went with the worktree, if any did.
    pub fn sentence(&self) -> Option<String> {
        if self.ignored.is_empty() {
            return None;
        }
        let names = checkpoint::names(&self.ignored);
        Some(format!("Deleted with it, unseen by git: {names}"))
    }
}

impl LastCheckpoint {
    /// No call may be at work on `job`.
    pub fn take(store: &Store, job: JobId, worktree: &Checkout) -> Result<Self> {
        let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
        let request = CheckpointRequest {
            checkout: worktree,
            scratch: scratch.path(),
            unlisted: std::slice::from_ref(&store.root),
            is_own: &|_| false,
        };
        let mut checkpoints = Checkpoints::open(job.0, store.job(job).checkpoints());
        let last = checkpoints.take(request, Moment::OnRequest)?;
        let unsaved = last.unsaved.keys().cloned().collect();
        let has_copies = last
            .copies
            .keys()
            .any(|name| !name.as_ref().starts_with(".git"));
        let copies = if has_copies {
            Some(checkpoints.copies_folder().display().to_string())
        } else {
            None
        };
        Ok(Self {
            restore_command: checkpoints.command_to_recreate(worktree.main_root(), &worktree.root),
            copies,
            unsaved,
        })
    }
}

/// Searches the `nested` repositories of a checkout, which are its submodules and its untracked ones, and theirs in turn.
/// `main` is the same place in the main checkout, whose commits stay.
fn repository_with_work(
    outer: &Checkout,
    nested: &[RepoPath],
    main: &Path,
) -> Result<Option<PathBuf>> {
    for path in nested {
        let folder = outer.root.join(path);
        if folder.is_symlink() || !folder.join(".git").exists() {
            continue;
        }
        let inner = Checkout::find(&folder)?;
        let git = Plumbing::new(&inner);
        let status = git.status(&[])?;
        let original = main.join(path);
        if !status.entries.is_empty() || has_commits_of_its_own(&inner, &original, &outer.root)? {
            return Ok(Some(inner.root));
        }
        let nested = [HiddenFiles::read(&git)?.submodules, status.repositories].concat();
        if let Some(deeper) = repository_with_work(&inner, &nested, &original)? {
            return Ok(Some(deeper));
        }
    }
    Ok(None)
}

/// Whether `repository` has a commit or a stash that neither its remotes nor the checkout at `original` has.
fn has_commits_of_its_own(repository: &Checkout, original: &Path, outer: &Path) -> Result<bool> {
    let is_linked = repository.git_dir != repository.common_dir;
    // The refs of a linked worktree stay, unless its repository goes too.
    let revisions = if is_linked && !repository.common_dir.starts_with(outer) {
        ["HEAD", "--not", "--branches", "--tags", "--remotes"]
    } else {
        ["HEAD", "refs/stash", "--branches", "--not", "--remotes"]
    };
    // A shallow clone of a tag has no remote branch, but its oldest commits were fetched.
    let fetched = text::read_optional(&repository.common_dir.join("shallow"))?.unwrap_or_default();
    let unpushed = repository
        .git(["rev-list", "--ignore-missing"])
        .args(revisions)
        .args(fetched.lines())
        .arg("--")
        .text()?;
    if unpushed.is_empty() {
        return Ok(false);
    }
    if !original.join(".git").exists() {
        return Ok(true);
    }
    let answers = git::command(original)
        .args(["cat-file", "--batch-check"])
        .input(unpushed)
        .text()?;
    Ok(answers.contains("missing"))
}
