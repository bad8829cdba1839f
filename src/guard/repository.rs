//! What a repository's own files say about it, read without starting git.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::paths;
use crate::config;
use crate::git::{git_dir_of, url};

/// One repository, however its URL is spelled.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum RepositoryAddress {
    /// Its common directory.
    Local(PathBuf),
    /// `host/path`, without scheme, user, port or `.git`.
    Hosted(String),
}

impl RepositoryAddress {
    /// A relative path starts at `base`.
    pub fn of(url: &str, base: &Path) -> Self {
        if let Some(address) = url::hosted(url) {
            return Self::Hosted(address);
        }
        let mut path = base.join(config::expand_home(url.trim_start_matches("file://")));
        if !path.exists() {
            path.add_extension("git");
        }
        match WorktreeDirs::at(&path) {
            Some(worktree) => Self::Local(worktree.common_dir),
            None => Self::Local(paths::resolve(&path)),
        }
    }

    pub fn local_path(&self) -> Option<&Path> {
        match self {
            Self::Local(path) => Some(path),
            Self::Hosted(_) => None,
        }
    }
}

/// The folders that make up one worktree.
pub struct WorktreeDirs {
    pub root: PathBuf,
    pub git_dir: PathBuf,
    pub common_dir: PathBuf,
}

impl WorktreeDirs {
    /// The nearest worktree at or above `folder`.
    pub fn holding(folder: &Path) -> Option<Self> {
        folder.ancestors().find_map(Self::at)
    }

    pub fn at(root: &Path) -> Option<Self> {
        let git_dir = git_dir_of(root)?;
        let way_to_common_dir = line_after(&git_dir.join("commondir"), "").unwrap_or_default();
        let common_dir = git_dir.join(way_to_common_dir).canonicalize().ok()?;
        Some(Self {
            root: root.into(),
            git_dir,
            common_dir,
        })
    }

    pub fn branch(&self) -> Option<String> {
        line_after(&self.git_dir.join("HEAD"), "ref: refs/heads/")
    }
}

/// The default branch of each remote, as far as the repository has noted it.
pub fn default_branches(common_dir: &Path) -> Vec<String> {
    let mut branches = Vec::new();
    for remote in paths::entries(&common_dir.join("refs/remotes")) {
        let name = remote.file_name().unwrap_or_default();
        let prefix = format!("ref: refs/remotes/{}/", name.display());
        branches.extend(line_after(&remote.join("HEAD"), &prefix));
    }
    branches
}

/// The names of the remotes that the repository's own config file defines.
pub fn remote_names(common_dir: &Path) -> Vec<String> {
    let config = fs::read_to_string(common_dir.join("config")).unwrap_or_default();
    config
        .lines()
        .filter_map(|line| line.trim().strip_prefix("[remote \"")?.strip_suffix("\"]"))
        .map(Into::into)
        .collect()
}

pub fn has_branch(common_dir: &Path, branch: &str) -> bool {
    let reference = format!("refs/heads/{branch}");
    if common_dir.join(&reference).is_file() {
        return true;
    }
    let packed = fs::read_to_string(common_dir.join("packed-refs")).unwrap_or_default();
    packed.contains(&format!(" {reference}\n"))
}

/// The root of the main worktree, if the repository's folder lies in it.
pub fn main_worktree(common_dir: &Path) -> Option<&Path> {
    if common_dir.ends_with(".git") {
        common_dir.parent()
    } else {
        None
    }
}

/// The roots of the worktrees other than the main one.
pub fn linked_worktrees(common_dir: &Path) -> Vec<PathBuf> {
    let mut roots = Vec::new();
    for git_dir in paths::entries(&common_dir.join("worktrees")) {
        if let Some(dot_git) = line_after(&git_dir.join("gitdir"), "")
            && let Some(root) = git_dir.join(dot_git).parent()
        {
            roots.push(paths::resolve(root));
        }
    }
    roots
}

/// The rest of a one-line file that starts with `prefix`.
fn line_after(file: &Path, prefix: &str) -> Option<String> {
    let line = fs::read_to_string(file).ok()?;
    Some(line.strip_prefix(prefix)?.trim_end().to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn address(url: &str) -> RepositoryAddress {
        RepositoryAddress::of(url, Path::new("/"))
    }

    #[test]
    fn spellings_of_one_repository_are_one_address() {
        let expected = RepositoryAddress::Hosted("example.com/acme/app".into());
        for url in [
            "git@example.com:Acme/app.git",
            "https://me:pw@example.com/acme/app/",
            "ssh://example.com:22/acme/app",
        ] {
            assert_eq!(address(url), expected, "{url}");
        }
        assert_eq!(address("file:///no/such/../app"), address("no/app"));
    }
}
