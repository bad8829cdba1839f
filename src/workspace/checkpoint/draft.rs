//! One checkpoint in the making.

use std::collections::{BTreeMap, HashSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use jiff::Timestamp;
use rustix::fs::{Access, access};
use uuid::Uuid;

use super::churn::Churn;
use super::copies::{self, Copier, CopyBudget, CopyShelf};
use super::ledger::CheckpointLedger;
use super::moment::Moment;
use super::selection::{Selection, SelectionRules};
use super::stamp::FileStamp;
use super::state::{Checkpoint, KeptCopy, UnsavedCause};
use super::tree::{self, TreePlan};
use super::{belongings, hidden, ignored, lfs};
use crate::git::{Checkout, GitStatus, Operation, Plumbing, Quarantine, RepoPath};
use crate::text;

/// What a checkpoint needs to know besides its moment.
#[derive(Clone, Copy)]
pub struct CheckpointRequest<'a> {
    pub checkout: &'a Checkout,
    /// The folder for a private index.
    pub scratch: &'a Path,
    /// The places in the checkout that are handoff's own, and never count as changed.
    pub unlisted: &'a [PathBuf],
    /// Tells the files that the job has made or changed, which are never taken for the person's.
    pub is_own: &'a dyn Fn(&RepoPath) -> bool,
}

pub struct CheckpointDraft<'a> {
    git: &'a Plumbing<'a>,
    request: CheckpointRequest<'a>,
    moment: Moment,
    owner: Uuid,
    shelf: CopyShelf,
    /// The name of the folder for this checkpoint's copies.
    batch: String,
    /// It is made when the first object is written.
    quarantine: Option<Quarantine<'a>>,
    thinned: Vec<RepoPath>,
    /// Its `latest` is the previous checkpoint, until this one is committed.
    pub ledger: CheckpointLedger,
    pub now: Checkpoint,
}

impl<'a> CheckpointDraft<'a> {
    pub fn new(
        git: &'a Plumbing<'a>,
        request: CheckpointRequest<'a>,
        moment: Moment,
        owner: Uuid,
        shelf: CopyShelf,
        ledger: CheckpointLedger,
    ) -> Self {
        Self {
            git,
            request,
            moment,
            owner,
            shelf,
            batch: Timestamp::now().as_microsecond().to_string(),
            quarantine: None,
            thinned: Vec::new(),
            ledger,
            now: Checkpoint::default(),
        }
    }

    /// Puts each file that `status` lists, and each that it cannot see, in the tree or among the copies.
    pub fn keep_files(&mut self, status: GitStatus) -> Result<()> {
        let checkout = self.request.checkout;
        for path in status.ignored.iter().filter(|path| !path.is_folder()) {
            text::secrets::learn(&checkout.root.join(path));
        }
        let selection = self.select(&status);
        self.now.unsaved.clone_from(&selection.unsaved);
        self.write_tree(&selection, &status)?;
        self.keep_staged(&selection)?;
        self.now.capture.head = status.head;
        self.now.capture.branch = status.branch;
        self.now.unmerged = status.unmerged;
        self.now.repositories = status.repositories;
        self.now.ignored = status.ignored;
        self.now.formerly_ignored = selection.formerly_ignored;
        self.now.operation = Operation::find(&checkout.git_dir);
        self.make_copies(selection.private)
    }

    /// Writes the tree alone, and gives it or else HEAD.
    pub fn into_content(mut self, status: GitStatus) -> Result<Option<String>> {
        let selection = self.select(&status);
        self.write_tree(&selection, &status)?;
        if let Some(quarantine) = self.quarantine {
            quarantine.admit()?;
        }
        Ok(self.now.capture.tree.or(status.head))
    }

    fn select(&mut self, status: &GitStatus) -> Selection {
        let ledger = &mut self.ledger;
        let follows_the_person = self.moment.follows_the_person();
        if follows_the_person || ledger.began.is_none() {
            ledger.withheld.add_ignored(&status.ignored, &ledger.latest);
        }
        let rules = SelectionRules {
            checkout: self.request.checkout,
            withheld: &ledger.withheld,
            first: &ledger.first,
            began: ledger.began.unwrap_or_else(SystemTime::now),
            is_own: self.request.is_own,
            is_persons: &|path| {
                follows_the_person
                    && !ledger.latest.edits.contains_key(path)
                    && !(self.request.is_own)(path)
            },
        };
        let selection = Selection::of(&status.entries, &rules);
        ledger
            .withheld
            .private
            .extend(selection.private.iter().cloned());
        selection
    }

    fn write_tree(&mut self, selection: &Selection, status: &GitStatus) -> Result<()> {
        if selection.is_empty() {
            return Ok(());
        }
        let previous = &self.ledger.latest;
        let plan = TreePlan::new(selection, previous, &mut self.ledger.churn, self.moment);
        self.thinned.clone_from(&plan.thinned);
        if plan.repeats(previous, status) {
            self.now.capture.tree.clone_from(&previous.capture.tree);
            self.now.edits.clone_from(&previous.edits);
            return Ok(());
        }
        let git = writer(&mut self.quarantine, self.git, self.owner)?;
        let tree = plan.write(git, self.request.scratch, status)?;
        lfs::keep(git, &self.shelf, &tree.edits, &previous.edits)?;
        for path in tree.refused {
            self.now.unsaved.insert(path, UnsavedCause::Unreadable);
        }
        self.now.capture.tree = Some(tree.id);
        self.now.edits = tree.edits;
        Ok(())
    }

    fn keep_staged(&mut self, selection: &Selection) -> Result<()> {
        let previous = &self.ledger.latest;
        self.now.staged.clone_from(&selection.staged);
        if self.now.staged == previous.staged {
            self.now.staged_commit.clone_from(&previous.staged_commit);
        } else if !self.now.staged.is_empty() {
            let git = writer(&mut self.quarantine, self.git, self.owner)?;
            let commit = tree::commit_staged(git, self.request.scratch, &self.now.staged)?;
            self.now.staged_commit = Some(commit);
        }
        Ok(())
    }

    fn make_copies(&mut self, mut untracked: Vec<RepoPath>) -> Result<()> {
        let checkout = self.request.checkout;
        self.ledger.hidden.refresh(self.git)?;
        untracked.extend(self.ledger.hidden.in_empty_submodules(&checkout.root));
        let mut copier = Copier {
            git: self.git,
            shelf: &self.shelf,
            batch: &self.batch,
            previous: &self.ledger.latest.copies,
            churn: &mut self.ledger.churn,
            moment: self.moment,
            kept: BTreeMap::new(),
            thinned: Vec::new(),
        };
        let ignored = ignored::files_to_copy(&self.now.ignored, &self.now.formerly_ignored);
        copier.keep(ignored, CopyBudget::IGNORED)?;
        copier.keep(&copies::git_folder_files(checkout), CopyBudget::OTHERS)?;
        let visible = untracked.iter().chain(&self.ledger.hidden.marked);
        self.now
            .unsaved
            .extend(copier.keep(visible, CopyBudget::OTHERS)?);
        self.now.copies = copier.kept;
        self.thinned.extend(copier.thinned);
        for path in untracked.iter().chain(self.now.unsaved.keys()) {
            let description = describe(&checkout.root, path);
            self.now
                .capture
                .left_out
                .insert(path.to_string(), description);
        }
        Ok(())
    }

    /// Commits the checkpoint on top of `tip`, unless that keeps all of it alive already. Gives the new ledger.
    pub fn conclude(mut self, reference: &str, tip: Option<&str>) -> Result<CheckpointLedger> {
        self.commit(reference, tip)?;
        match self.moment {
            Moment::BeforeAgent => self.note_belongings()?,
            Moment::AfterAgent => {
                self.ledger.churn = Churn::default();
                self.ledger.newest_batch = None;
            }
            _ => {}
        }
        if self.ledger.began.is_none() {
            self.ledger.began = Some(SystemTime::now());
            self.ledger.first = self.now.clone();
        }
        self.ledger.latest = self.now;
        Ok(self.ledger)
    }

    fn commit(&mut self, reference: &str, tip: Option<&str>) -> Result<()> {
        // A clean checkout that is mounted read-only can still be reviewed, and nothing in it can be lost.
        let objects = self.request.checkout.common_dir.join("objects");
        if self.now.capture.is_clean() && access(objects, Access::WRITE_OK).is_err() {
            return Ok(());
        }
        let previous = &self.ledger.latest;
        let mut wanted = self.now.kept_commits();
        // A stash entry with untracked files may hold ignored ones, so only the person's entries are kept.
        if self.moment == Moment::BeforeAgent {
            wanted.extend(
                self.now
                    .tips
                    .stashes_with_untracked
                    .iter()
                    .map(String::as_str),
            );
        }
        let mut alive: HashSet<&str> = previous.kept_commits().into_iter().collect();
        wanted.retain(|commit| alive.insert(commit));
        let content = self.now.capture.content();
        if tip == Some(&previous.commit)
            && wanted.is_empty()
            && content == previous.capture.content()
        {
            self.now.commit.clone_from(&previous.commit);
        } else {
            let parents: Vec<&str> = tip.into_iter().chain(wanted).collect();
            let git = writer(&mut self.quarantine, self.git, self.owner)?;
            let message = self.moment.commit_message();
            self.now.commit = match git.commit(content, &parents, message) {
                Ok(commit) => commit,
                // A damaged repository may have a branch whose commit is missing.
                Err(_) => git.commit(content, &git.existing(parents)?, message)?,
            };
        }
        if let Some(quarantine) = self.quarantine.take() {
            quarantine.admit()?;
        }
        if tip != Some(&self.now.commit) {
            self.git.update_ref(reference, &self.now.commit)?;
        }
        Ok(())
    }

    fn note_belongings(&mut self) -> Result<()> {
        let checkout = self.request.checkout;
        if self.now.operation.is_some()
            && belongings::is_operation_new(&self.ledger.latest, &self.now)
        {
            let folder = self.shelf.path_of(&self.batch, copies::OPERATION);
            for name in Operation::FILES {
                for path in hidden::files_under(&checkout.git_dir, &checkout.git_dir.join(name)) {
                    copies::copy_file(
                        self.git,
                        &checkout.git_dir.join(&path),
                        &folder.join(&path),
                    )?;
                }
            }
        }
        let previous = &self.ledger.latest;
        let belongings = &mut self.ledger.belongings;
        belongings.adopt(previous, &self.now, &self.batch);
        // The agent may yet destroy a thinned file, so its newest version takes the place of the one before.
        for name in &self.thinned {
            let newest = &mut self.ledger.newest_batch;
            let batch = newest.get_or_insert_with(|| format!("{}-newest", self.batch));
            let source = copies::location_of(checkout, name);
            let copy = KeptCopy {
                batch: batch.clone(),
                stamp: FileStamp::of(&source.metadata()?),
            };
            copies::copy_file(self.git, &source, &self.shelf.path_of(batch, name))?;
            belongings.adopt_thinned(name, copy);
        }
        Ok(())
    }
}

/// Gives what writes to the quarantine, which it makes if need be.
fn writer<'a, 'b>(
    quarantine: &'b mut Option<Quarantine<'a>>,
    git: &Plumbing<'a>,
    owner: Uuid,
) -> Result<&'b Plumbing<'a>> {
    let open = match quarantine.take() {
        Some(open) => open,
        None => Quarantine::open(git, owner)?,
    };
    Ok(&quarantine.insert(open).git)
}

/// Gives a text that changes when a file that is in no tree does. A folder is only there or not.
fn describe(root: &Path, path: &RepoPath) -> String {
    match root.join(path).symlink_metadata() {
        Ok(metadata) if !path.is_folder() => {
            format!(
                "{} {}.{}",
                metadata.len(),
                metadata.mtime(),
                metadata.mtime_nsec()
            )
        }
        _ => "folder".to_owned(),
    }
}
