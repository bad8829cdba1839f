//! One working tree of a repository.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::command::command;
use super::main_checkout;
use super::patch;
use super::status::{FileState, GitStatus, StatusEntry};
use super::worktrees::{self, Worktree};
use crate::outcome::{Reason, Refusal};
use crate::process::helper::Helper;
use crate::text::secrets::{self, Secret};

/// One working tree of a repository, as it stood when it was looked at.
#[derive(Clone, Debug)]
pub struct Checkout {
    pub root: PathBuf,
    pub git_dir: PathBuf,
    /// The folder that all worktrees of the repository share.
    pub common_dir: PathBuf,
    /// This is `None` before the first commit.
    pub head: Option<String>,
    /// This is `None` on a detached HEAD.
    pub branch: Option<String>,
}

impl Checkout {
    /// Finds the checkout that holds `folder`. That takes one git call, unless there is no commit yet.
    pub fn find(folder: &Path) -> Result<Self> {
        ensure!(
            folder.is_dir(),
            "{} is not a folder; pass a git checkout to --worktree",
            folder.display()
        );
        let output = command(folder)
            .args(["rev-parse", "--path-format=absolute"])
            .args(["--show-toplevel", "--git-dir", "--git-common-dir"])
            .args(["--revs-only", "HEAD", "--symbolic-full-name", "HEAD", "--"])
            .output()?;
        let answer = String::from_utf8(output.stdout)
            .context("the checkout's path is not UTF-8; rename it")?;
        let lines: Vec<&str> = answer.lines().collect();
        match lines[..] {
            [root, git_dir, common_dir, head, reference] if output.status.success() => Ok(Self {
                root: root.into(),
                git_dir: git_dir.into(),
                common_dir: common_dir.into(),
                head: Some(head.to_owned()),
                branch: branch_of(reference),
            }),
            [root, git_dir, common_dir] => {
                let reference = command(folder).args(["symbolic-ref", "HEAD"]).text()?;
                Ok(Self {
                    root: root.into(),
                    git_dir: git_dir.into(),
                    common_dir: common_dir.into(),
                    head: None,
                    branch: branch_of(&reference),
                })
            }
            _ => bail!(
                "{} is not a git checkout ({}); run handoff in one, or pass --worktree",
                std::path::absolute(folder)?.display(),
                String::from_utf8_lossy(&output.stderr).trim()
            ),
        }
    }

    pub fn git<'a>(&self, args: impl IntoIterator<Item = &'a str>) -> Helper {
        command(&self.root).args(args)
    }

    /// Gives the id of the object that `revision` names, if there is one.
    pub fn resolve(&self, revision: &str) -> Result<Option<String>> {
        self.git(["rev-parse", "--quiet", "--verify", "--end-of-options"])
            .arg(format!("{revision}^{{object}}"))
            .answer()
    }

    /// Refuses if a commit here would have no author.
    pub fn require_identity(&self) -> Result<()> {
        for identity in ["GIT_AUTHOR_IDENT", "GIT_COMMITTER_IDENT"] {
            if self.git(["var", identity]).answer()?.is_none() {
                let message = "git has no identity to commit with; set user.name and user.email with `git config`";
                return Err(Refusal::error(Reason::NeedsPerson, message));
            }
        }
        Ok(())
    }

    /// Lists the oldest commit first, and leaves out what a merge brought in.
    pub fn commits_between(&self, from: Option<&str>, to: Option<&str>) -> Result<Vec<String>> {
        let Some(tip) = to else {
            return Ok(Vec::new());
        };
        if from == to {
            return Ok(Vec::new());
        }
        let list = self
            .git(["rev-list", "--first-parent", "--reverse", tip, "--not"])
            .args(from)
            .text()?;
        Ok(list.lines().map(str::to_owned).collect())
    }

    /// Gives the repository's first working tree, or the bare repository itself.
    pub fn main_root(&self) -> &Path {
        if self.git_dir == self.common_dir {
            return &self.root;
        }
        match self.common_dir.parent() {
            Some(parent) if self.common_dir.ends_with(".git") => parent,
            _ => &self.common_dir,
        }
    }

    /// Gives the working tree that holds the repository's settings. Unlike [`Self::main_root`], it is
    /// never a git folder: where git knows of no main checkout, this one serves.
    pub fn main_checkout(&self) -> Result<PathBuf> {
        if self.git_dir != self.common_dir
            && let Some(main) = main_checkout::find(&self.common_dir)?
        {
            return Ok(main);
        }
        Ok(self.root.clone())
    }

    /// Lists the repository's worktrees, the main checkout first.
    pub fn worktrees(&self) -> Result<Vec<Worktree>> {
        let mut worktrees = worktrees::list(&self.common_dir)?;
        // Where the git folder lies apart, as a submodule's does, git lists that in place of the main checkout.
        if self.git_dir == self.common_dir
            && let Some(main) = worktrees.first_mut()
        {
            main.path.clone_from(&self.root);
        }
        Ok(worktrees)
    }

    /// Gives the files that differ from HEAD or are new, less those under `unlisted`.
    pub fn uncommitted(&self, unlisted: &[PathBuf]) -> Result<Vec<StatusEntry>> {
        let listing = self.git(GitStatus::ARGUMENTS).bytes()?;
        let status = GitStatus::parse(&listing, &self.root, unlisted);
        let mut entries = status.entries;
        for path in status.dirty_submodules {
            entries.push(StatusEntry {
                path,
                state: FileState::Differs,
                is_new: false,
                staged: None,
            });
        }
        Ok(entries)
    }

    /// Puts the changes of a patch that was made on the commit `base` in the working tree, unless they are there.
    pub fn ensure_applied(&self, patch: &Path, base: Option<&str>) -> Result<()> {
        // Where lines repeat, a patch that is not there may still apply in reverse, so that test comes second.
        if self.head.as_deref() == base
            && self.has_no_edits()?
            && patch::apply(&self.root, patch).is_ok()
        {
            return Ok(());
        }
        if patch::is_applied(&self.root, patch)? {
            return Ok(());
        }
        patch::apply(&self.root, patch)
    }

    /// Has the secrets of the ignored `.env` files masked and known. Ignored folders are not searched.
    pub fn learn_secrets(&self) -> Result<()> {
        let ignored = self
            .git(["ls-files", "-z", "--others", "--ignored"])
            .args(["--exclude-standard", "--directory"])
            .bytes()?;
        for path in ignored.split(|&byte| byte == 0) {
            secrets::learn(&self.root.join(OsStr::from_bytes(path)));
        }
        Ok(())
    }

    /// Whether any file of the commit or tree `revision` holds `secret`.
    pub fn holds_secret(&self, revision: &str, secret: &Secret) -> Result<bool> {
        // On stdin, the value is in no list of processes.
        let found = self
            .git(["grep", "--quiet", "--fixed-strings", "-f", "-", revision])
            .input(secret.telltale())
            .answer()?;
        Ok(found.is_some())
    }

    fn has_no_edits(&self) -> Result<bool> {
        let answer = self.git(["diff", "--quiet", "HEAD", "--"]).answer()?;
        Ok(answer.is_some())
    }
}

fn branch_of(reference: &str) -> Option<String> {
    reference.strip_prefix("refs/heads/").map(str::to_owned)
}
