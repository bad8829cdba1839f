//! A job's checkpoints in one checkout: taking the next, and saying what was lost.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use uuid::Uuid;

use super::copies::CopyShelf;
use super::draft::{CheckpointDraft, CheckpointRequest};
use super::ledger::CheckpointLedger;
use super::losses::Losses;
use super::moment::Moment;
use super::stamp::FileStamp;
use super::state::Checkpoint;
use super::{lfs, restore};
use crate::git::{Capture, Checkout, Plumbing, RepoPath, Tips, refs};
use crate::outcome::Caution;
use crate::process::side_by_side;
use crate::text;

pub struct Checkpoints {
    owner: Uuid,
    /// The folder for what is not in git. It goes with the job.
    folder: PathBuf,
    ledger: CheckpointLedger,
    submodules: BTreeMap<RepoPath, Checkpoints>,
}

impl Checkpoints {
    pub fn open(owner: Uuid, folder: PathBuf) -> Self {
        let ledger = CheckpointLedger::load(&folder);
        let mut checkpoints = Self {
            owner,
            folder,
            ledger,
            submodules: BTreeMap::new(),
        };
        for path in checkpoints.ledger.submodules.clone() {
            checkpoints.open_submodule(&path);
        }
        checkpoints
    }

    pub fn latest(&self) -> Option<&Checkpoint> {
        self.ledger.began?;
        Some(&self.ledger.latest)
    }

    /// Whether the file is as it was before the agent started, although the checkpoint then held an older version.
    pub fn is_caught_up(&self, path: &RepoPath) -> bool {
        let before = self.ledger.belongings.thinned.get(path);
        let now = self.ledger.latest.edits.get(path);
        match (before, now) {
            (Some(before), Some(now)) => FileStamp::is_unchanged(before.stamp, now.stamp),
            _ => false,
        }
    }

    /// The person's untracked files that stay out of git's objects, since only their owner may read them.
    pub fn private_files(&self) -> &BTreeSet<RepoPath> {
        &self.ledger.withheld.private
    }

    /// The ref whose first parents are the checkpoints, the newest first.
    pub fn reference(&self) -> String {
        refs::name(self.owner, "checkpoints")
    }

    /// Takes a checkpoint. If nothing has changed since the latest, that takes two git calls and writes nothing.
    pub fn take(&mut self, request: CheckpointRequest, moment: Moment) -> Result<&Checkpoint> {
        let git = Plumbing::new(request.checkout);
        let reference = self.reference();
        let (tips, status) = side_by_side(
            || Tips::read(&git, &reference),
            || git.status(request.unlisted),
        );
        let status = status?;
        let (tips, tip) = tips?;
        let submodules = self.take_in_submodules(request, moment, &status.dirty_submodules)?;

        let ledger = self.ledger.continued_in(request.checkout, tip.is_some());
        let mut draft =
            CheckpointDraft::new(&git, request, moment, self.owner, self.shelf(), ledger);
        draft.ledger.submodules = self.submodules.keys().cloned().collect();
        draft.now.capture.submodules = submodules;
        draft.now.tips = tips;
        draft.keep_files(status)?;
        let ledger = draft.conclude(&reference, tip.as_deref())?;

        if ledger != self.ledger {
            ledger.save(&self.folder)?;
            self.ledger = ledger;
        }
        Ok(&self.ledger.latest)
    }

    /// Gives the tree or commit that a checkpoint would hold now, and records nothing.
    pub fn content_now(&self, request: CheckpointRequest) -> Result<Option<String>> {
        let git = Plumbing::new(request.checkout);
        let has_ref = request.checkout.resolve(&self.reference())?.is_some();
        let ledger = self.ledger.continued_in(request.checkout, has_ref);
        // The job's runner may be using the job's own quarantine.
        let owner = Uuid::new_v4();
        let draft = CheckpointDraft::new(
            &git,
            request,
            Moment::OnRequest,
            owner,
            self.shelf(),
            ledger,
        );
        draft.into_content(git.status(request.unlisted)?)
    }

    fn open_submodule(&mut self, path: &RepoPath) {
        if !self.submodules.contains_key(path) {
            let folder = self.folder.join("submodules");
            let inside = Self::open(self.owner, folder.join(text::digest(path.as_bytes())));
            self.submodules.insert(path.clone(), inside);
        }
    }

    fn take_in_submodules(
        &mut self,
        request: CheckpointRequest,
        moment: Moment,
        dirty: &[RepoPath],
    ) -> Result<BTreeMap<String, Capture>> {
        for path in dirty {
            self.open_submodule(path);
        }
        let mut captures = BTreeMap::new();
        for (path, checkpoints) in &mut self.submodules {
            let Some(checkout) = submodule_at(request.checkout, path)? else {
                continue;
            };
            let inside = CheckpointRequest {
                checkout: &checkout,
                is_own: &|_| false,
                ..request
            };
            let capture = &checkpoints.take(inside, moment)?.capture;
            if !capture.is_clean() {
                captures.insert(path.to_string(), capture.clone());
            }
        }
        Ok(captures)
    }

    /// Says what of the person's the latest checkpoint lacks, and what it could not keep.
    pub fn cautions(&self, checkout: &Checkout) -> Result<Vec<Caution>> {
        let now = &self.ledger.latest;
        let losses = Losses {
            git: &Plumbing::new(checkout),
            belongings: &self.ledger.belongings,
            now,
            shelf: &self.shelf(),
            lists: &self.lists(),
        };
        let mut cautions = losses.find()?;
        cautions.extend(now.omissions());
        for (path, checkpoints) in &self.submodules {
            let Some(submodule) = submodule_at(checkout, path)? else {
                continue;
            };
            for mut caution in checkpoints.cautions(&submodule)? {
                caution
                    .detail
                    .insert_str(0, &format!("In the submodule {path}: "));
                cautions.push(caution);
            }
        }
        Ok(cautions)
    }

    /// Says that the job's own changes to `paths`, which the tree or commit `source` has, were undone.
    pub fn undone(&self, root: &Path, source: &str, paths: &[RepoPath]) -> Result<Caution> {
        let names = restore::names(paths);
        let what = format!("The job's changes to {names} were undone while no agent was at work.");
        let command = restore::files_command(root, source, "--worktree", paths, &self.lists())?;
        Ok(restore::overwritten(&what, &command))
    }

    /// Gives a command that makes the worktree of the latest checkpoint again at `root`, after it was removed.
    pub fn command_to_recreate(&self, main_root: &Path, root: &Path) -> String {
        let latest = &self.ledger.latest;
        let head = latest.capture.head.as_deref().unwrap_or(&latest.commit);
        let place = root.to_string_lossy();
        let add = restore::git_command(main_root, ["worktree", "add", "--detach", &place, head]);
        let files = restore::git_command(root, ["restore", "--source", &latest.commit, "--", "."]);
        format!("{add} && {files}")
    }

    /// The folder that holds the copies of ignored and private files.
    pub fn copies_folder(&self) -> PathBuf {
        self.shelf().0
    }

    /// The folder for the patches whose changes were undone.
    pub fn patches_folder(&self) -> PathBuf {
        self.folder.join("patches")
    }

    /// Lets a fresh clone resolve the git-lfs pointers in the job's patch.
    pub fn supply_lfs_content(&self, checkout: &Checkout) -> Result<()> {
        let git = Plumbing::new(checkout);
        lfs::supply(&git, &self.shelf(), &self.ledger.latest.edits)
    }

    fn shelf(&self) -> CopyShelf {
        CopyShelf(self.folder.join("copies"))
    }

    fn lists(&self) -> PathBuf {
        self.folder.join("lists")
    }
}

fn submodule_at(checkout: &Checkout, path: &RepoPath) -> Result<Option<Checkout>> {
    let root = checkout.root.join(path);
    if !root.join(".git").exists() {
        return Ok(None);
    }
    Checkout::find(&root).map(Some)
}
