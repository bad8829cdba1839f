//! The files whose changes `git status` does not show, although git does not ignore them.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::stamp::FileStamp;
use crate::git::{Plumbing, RepoPath};

/// What the index says of them. It is read again only when the index has changed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct HiddenFiles {
    index: Option<FileStamp>,
    /// The files that are marked `assume-unchanged` or `skip-worktree`, and are on the disk.
    pub marked: Vec<RepoPath>,
    /// These include a nested repository that `git add` has taken in with no line in `.gitmodules`.
    pub submodules: Vec<RepoPath>,
}

impl HiddenFiles {
    pub fn read(git: &Plumbing) -> Result<Self> {
        let mut hidden = Self::default();
        hidden.refresh(git)?;
        Ok(hidden)
    }

    pub fn refresh(&mut self, git: &Plumbing) -> Result<()> {
        let metadata = git.checkout.git_dir.join("index").metadata();
        let index = metadata.ok().as_ref().and_then(FileStamp::of);
        if FileStamp::is_unchanged(self.index, index) {
            return Ok(());
        }
        let listing = git.bytes(git.command(["ls-files", "-z", "-v", "--stage", "--sparse"]))?;
        *self = Self {
            index,
            ..Self::default()
        };
        for line in listing.split(|&byte| byte == 0) {
            self.add(&git.checkout.root, line);
        }
        Ok(())
    }

    /// A line reads `TAG MODE ID STAGE`, then a tab and the path.
    fn add(&mut self, root: &Path, line: &[u8]) {
        let Some(tab) = memchr::memchr(b'\t', line) else {
            return;
        };
        let path = &line[tab + 1..];
        if line[1..].starts_with(b" 160000") {
            self.submodules.push(RepoPath::new(path));
        } else if line[0] == b'S' || line[0].is_ascii_lowercase() {
            let path = RepoPath::new(path);
            if root.join(&path).is_file() {
                self.marked.push(path);
            }
        }
    }

    /// Lists the files in the folders of submodules that are not initialised, where git never looks.
    pub fn in_empty_submodules(&self, root: &Path) -> Vec<RepoPath> {
        let mut files = Vec::new();
        for submodule in &self.submodules {
            let folder = root.join(submodule);
            if folder.is_dir() && !folder.join(".git").exists() {
                files.extend(files_under(root, &folder));
            }
        }
        files
    }
}

/// Lists the files and links at or under `place`, by their paths from `root`.
pub fn files_under(root: &Path, place: &Path) -> Vec<RepoPath> {
    let mut files = Vec::new();
    for entry in walkdir::WalkDir::new(place).into_iter().flatten() {
        if !entry.file_type().is_dir()
            && let Ok(path) = entry.path().strip_prefix(root)
        {
            files.push(RepoPath::new(path.as_os_str().as_bytes()));
        }
    }
    files
}
