//! What is kept of a job's workspace: where it is, and what the job has changed in it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::ids::AssignmentId;
use super::inspection::InspectionRecord;
use crate::file;
use crate::git::{self, Capture};
use crate::store::place::Place;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct WorkspaceRecord {
    /// Where the job last worked, and on which branch.
    pub root: PathBuf,
    pub branch: Option<String>,
    pub place: Place,
    /// The assignment whose worktree it is, if `--branch` chose it.
    pub assignment: Option<AssignmentId>,
    pub changes: Changes,
    /// The commits that the job's agents made.
    pub commits: Vec<String>,
    /// Some of the job's changes are uncommitted, and so are in its patch.
    pub has_patch: bool,
    pub size: ChangeSize,
    #[serde(default)]
    pub inspection: InspectionRecord,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Changes {
    /// Each file that the agent changed, with what it was before.
    pub originals: BTreeMap<String, String>,
    /// The files in the job's worktree with uncommitted edits that a person or an earlier job made.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub others_edits: BTreeSet<String>,
    /// The job's files that its patch leaves out, because they hold a known secret or only their owner may read them.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub withheld: BTreeSet<String>,
    /// The checkout when the job first looked at it.
    #[serde(default)]
    pub base: Option<Capture>,
    /// The checkout when it was last looked at.
    pub seen: Option<Capture>,
    /// A writing agent has been started since, so what differs from `seen` is its work.
    pub open: bool,
    /// What `seen` was when that agent started, if it has been looked at since. Its commits follow this one's HEAD.
    #[serde(default)]
    pub handed_over: Option<Capture>,
    /// The latest snapshot's content and ref, which serves again while nothing changes.
    pub snapshot: Option<(Capture, String)>,
}

/// The size of the job's whole change against its base.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ChangeSize {
    pub files: usize,
    pub insertions: usize,
    pub deletions: usize,
}

impl WorkspaceRecord {
    /// The checkout that the job last worked in, if it is still where it was.
    pub fn home(&self) -> Option<&Path> {
        if self.is_at(&self.root) {
            Some(&self.root)
        } else {
            None
        }
    }

    /// Whether the checkout at `root` is the job's own. Starts no git.
    pub fn is_at(&self, root: &Path) -> bool {
        match git::git_dir_of(root) {
            Some(git_dir) => file::identity(&git_dir) == self.place.checkout,
            None => false,
        }
    }

    /// HEAD when the job began.
    pub fn base_commit(&self) -> Option<&str> {
        match &self.changes.base {
            Some(base) => base.head.as_deref(),
            None => self.place.commit.as_deref(),
        }
    }

    /// The tree or commit of the checkout's files when the job began.
    pub fn base_content(&self) -> Option<&str> {
        match &self.changes.base {
            Some(base) => base.content(),
            None => self.base_commit(),
        }
    }

    /// The same, when they were last looked at.
    pub fn seen_content(&self) -> Option<&str> {
        self.changes.seen.as_ref()?.content()
    }

    pub fn changed_files(&self) -> Vec<String> {
        self.changes.originals.keys().cloned().collect()
    }
}
