//! Making a new worktree work as the person's checkout does.
//!
//! Each step is noted in the worktree's git folder once it is done, so the next call takes up
//! what a failure or a kill left undone. A worktree that handoff did not make has no such note.

mod copy;
mod ignored;
mod local_files;
mod submodules;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use local_files::LocalFiles;
use serde::{Deserialize, Serialize};

use super::start_point;
use crate::git::Checkout;
use crate::outcome::Refusal;
use crate::store::FolderLock;
use crate::{file, stderr, text};

const NOTE_FILE: &str = "handoff-preparation.json";

/// A checkout's filters and its hook may download a good deal.
const LONGEST_STEP: Duration = Duration::from_hours(1);

/// The agent is told of no more missing folders than this.
const FOLDERS_NAMED: usize = 8;

/// What a worktree needs next, in the order of the steps.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Need {
    /// The branch's files.
    Checkout,
    /// The ignored files, the hooks and the submodules of the main checkout.
    LocalFiles,
    /// `[worktree] setup`.
    Setup,
    #[default]
    Nothing,
    /// It holds a fork's code, which gets nothing of the person's and is never set up.
    Distrust,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Preparation {
    #[serde(skip)]
    path: PathBuf,
    pub needs: Need,
    /// The main checkout's ignored folders, for an agent that has to install its own.
    wanted_folders: Vec<PathBuf>,
}

impl Preparation {
    pub fn of(worktree: &Checkout) -> Result<Self> {
        let path = worktree.git_dir.join(NOTE_FILE);
        let noted = text::read_optional(&path)?.and_then(|json| serde_json::from_str(&json).ok());
        Ok(Self {
            path,
            ..noted.unwrap_or_default()
        })
    }

    /// Like [`Self::of`], and keeps other calls from preparing the worktree meanwhile. A review holds no lease that would.
    pub fn lock(worktree: &Checkout) -> Result<(Self, FolderLock)> {
        let lock = FolderLock::wait(&worktree.root)?;
        Ok((Self::of(worktree)?, lock))
    }

    /// Whether handoff made the worktree.
    pub fn is_noted(&self) -> bool {
        self.path.exists()
    }

    pub fn note(&mut self, needs: Need) -> Result<()> {
        self.needs = needs;
        file::write(&self.path, serde_json::to_vec(self)?)
    }

    /// Once the set-up commands have run, a folder that is still missing is not needed.
    pub fn note_setup(&mut self) -> Result<()> {
        self.wanted_folders.clear();
        self.note(Need::Nothing)
    }

    /// The main checkout's ignored folders that the worktree at `root` does not have yet.
    pub fn missing_folders(mut self, root: &Path) -> Vec<PathBuf> {
        self.wanted_folders
            .retain(|folder| !root.join(folder).exists());
        self.wanted_folders
    }
}

/// Whether the worktree is registered with git, and has never had files.
pub fn is_empty(worktree: &Checkout) -> bool {
    if worktree.head.is_none() || worktree.git_dir.join("index").exists() {
        return false;
    }
    std::fs::read_dir(&worktree.root).is_ok_and(|entries| entries.count() == 1)
}

/// Writes the files of a worktree that was only registered, as `git worktree add` would have.
pub fn check_out_files(worktree: &Checkout) -> Result<()> {
    if !is_empty(worktree) && Preparation::of(worktree)?.needs != Need::Checkout {
        return Ok(());
    }
    let (mut preparation, _lock) = Preparation::lock(worktree)?;
    if is_empty(worktree) {
        preparation.note(Need::Checkout)?;
    }
    if preparation.needs != Need::Checkout {
        return Ok(());
    }
    // git writes the index last. With one, the files are there, and may have been edited since.
    if !worktree.git_dir.join("index").exists() {
        // With 0 workers, git writes the files on all cores.
        worktree
            .git(["-c", "checkout.workers=0"])
            .args(["reset", "--quiet", "--hard", "--no-recurse-submodules"])
            .detached()
            .deadline(LONGEST_STEP)
            .bytes()?;
    }
    preparation.note(Need::LocalFiles)
}

/// Gives a new worktree what the main checkout has beside its tracked files, and then runs the `post-checkout` hook.
/// The call came from the checkout `caller`.
pub fn bring_local_files(worktree: &Checkout, caller: &Checkout) -> Result<()> {
    if Preparation::of(worktree)?.needs != Need::LocalFiles {
        return Ok(());
    }
    let (mut preparation, _lock) = Preparation::lock(worktree)?;
    if preparation.needs != Need::LocalFiles {
        return Ok(());
    }
    let main = caller.main_checkout()?;
    let local_files = LocalFiles::find(&main)?;
    local_files.copy_to(&worktree.root)?;
    go_on_after(submodules::initialise(&main, &worktree.root))?;
    go_on_after(run_hook(worktree))?;
    preparation.wanted_folders = local_files.ignored_folders();
    preparation.wanted_folders.truncate(FOLDERS_NAMED);
    preparation.note(Need::Setup)
}

/// Notes that a new worktree holds a fork's code, so that no later job prepares it either.
pub fn distrust(worktree: &Checkout) -> Result<()> {
    let mut preparation = Preparation::of(worktree)?;
    if preparation.needs == Need::LocalFiles {
        preparation.note(Need::Distrust)?;
    }
    Ok(())
}

/// Moves a job's own worktree to today's base, if nothing is lost by that. It is then prepared anew.
pub fn start_afresh(worktree: &mut Checkout, base: Option<&str>) -> Result<()> {
    let (mut preparation, _lock) = Preparation::lock(worktree)?;
    if worktree.git_dir == worktree.common_dir || preparation.needs == Need::Distrust {
        return Ok(());
    }
    if start_point::move_to_base(worktree, base)? {
        *worktree = Checkout::find(&worktree.root)?;
        preparation.note(Need::LocalFiles)?;
    }
    Ok(())
}

fn run_hook(worktree: &Checkout) -> Result<()> {
    let head = worktree.head.as_deref().unwrap_or_default();
    let no_commit = "0".repeat(head.len());
    worktree
        .git(["hook", "run", "--ignore-missing", "post-checkout"])
        .args(["--", &no_commit, head, "1"])
        .detached()
        .deadline(LONGEST_STEP)
        .bytes()?;
    Ok(())
}

/// Tells of a step that failed, since most jobs can do without it. A signal still ends the call.
fn go_on_after(step: Result<()>) -> Result<()> {
    match step {
        Err(error) if !error.is::<Refusal>() => {
            stderr::note(format!("the new worktree may be incomplete: {error:#}"));
            Ok(())
        }
        other => other,
    }
}
