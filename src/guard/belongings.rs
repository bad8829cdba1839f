//! The files and folders that are not the job's to destroy, since no checkpoint holds them. This is the part of the
//! rule `theirs` that needs no git.

use std::path::{Path, PathBuf};

use super::call::{self, GitCall, among};
use super::denial::{Denial, Rule, Verdict};
use super::inventory::JobMade;
use super::policy::Policy;
use super::{paths, repository};

/// The parts of git's folder that hold the history.
const HISTORY: &str = "HEAD logs objects packed-refs refs reftable worktrees";

pub struct Belongings<'a> {
    policy: &'a Policy,
    made: Vec<JobMade>,
    /// The roots of all the repository's worktrees.
    worktrees: Vec<PathBuf>,
}

/// Whose checkout of the repository a path lies in.
enum Owner<'a> {
    Job,
    /// It holds the checkout's root.
    Other(&'a Path),
    Nobody,
}

impl<'a> Belongings<'a> {
    pub fn look(policy: &'a Policy) -> Self {
        let mut worktrees = repository::linked_worktrees(&policy.common_dir);
        worktrees.extend(repository::main_worktree(&policy.common_dir).map(Into::into));
        worktrees.push(policy.root.clone());
        Self {
            policy,
            made: policy.inventory.read(),
            worktrees,
        }
    }

    /// Judges deleting `path` with all that lies below it.
    pub fn judge_removal(&self, path: &Path) -> Verdict {
        let policy = self.policy;
        if policy.common_dir.starts_with(path) || policy.root.join(".git").starts_with(path) {
            return Err(not_yours(path, "is or holds the repository's git folder"));
        }
        if policy.state_dir.starts_with(path) {
            return Err(not_yours(path, "holds the records of every job"));
        }
        if policy
            .home
            .path
            .as_ref()
            .is_some_and(|home| home.starts_with(path))
        {
            return Err(not_yours(path, "is or holds the person's home folder"));
        }
        for root in &self.worktrees {
            if root.starts_with(path) && !self.made_worktree(root) {
                return Err(not_yours(
                    path,
                    "is or holds a worktree that you did not make",
                ));
            }
        }
        self.judge_change(path)
    }

    /// Judges replacing or editing the file at `path`.
    pub fn judge_change(&self, path: &Path) -> Verdict {
        if self.is_history(path) {
            return Err(not_yours(path, "is part of the repository's history"));
        }
        match self.owner_of(path) {
            Owner::Job => return Ok(()),
            Owner::Other(root) => return Err(self.another_checkout(root)),
            Owner::Nobody => {}
        }
        let home = &self.policy.home;
        if home.is_git_config(path) {
            return Err(not_yours(path, "is the person's global git config"));
        }
        if let Some(name) = home.name_of(path)
            && !self.made.contains(&JobMade::HomeEntry(name.into()))
        {
            return Err(not_yours(
                path,
                "was in the person's home folder before you began",
            ));
        }
        Ok(())
    }

    /// Judges what a git call does to the repository's worktrees. It runs in `folder`, on the worktree at `root`.
    pub fn judge_git(&self, call: &GitCall, folder: &Path, root: &Path) -> Verdict {
        if call::changes_worktree(call)
            && let Owner::Other(root) = self.owner_of(root)
        {
            return Err(self.another_checkout(root));
        }
        let Some(name) = call::removed_worktree(call) else {
            return Ok(());
        };
        let path = paths::resolve(&folder.join(name));
        for root in &self.worktrees {
            // Git also knows a worktree by the end of its path.
            if (*root == path || root.ends_with(name)) && !self.made_worktree(root) {
                return Err(not_yours(root, "is a worktree that you did not make"));
            }
        }
        Ok(())
    }

    fn owner_of(&self, path: &Path) -> Owner<'_> {
        let holding = self.worktrees.iter().filter(|root| path.starts_with(root));
        let Some(root) = holding.max_by_key(|root| root.as_os_str().len()) else {
            return Owner::Nobody;
        };
        if *root == self.policy.root || self.made_worktree(root) {
            return Owner::Job;
        }
        // Git's folder usually lies in the main checkout, but all worktrees share it.
        let common_dir = &self.policy.common_dir;
        if path.starts_with(common_dir) && !root.starts_with(common_dir) {
            return Owner::Nobody;
        }
        Owner::Other(root)
    }

    fn another_checkout(&self, root: &Path) -> Denial {
        Rule::Theirs.because(format!(
            "{} is another checkout, and its files are not this job's. Work in {}.",
            root.display(),
            self.policy.root.display()
        ))
    }

    fn made_worktree(&self, root: &Path) -> bool {
        self.made.contains(&JobMade::Worktree(root.into()))
    }

    fn is_history(&self, path: &Path) -> bool {
        let Ok(below) = path.strip_prefix(&self.policy.common_dir) else {
            return false;
        };
        let first = below.iter().next().unwrap_or_default().to_string_lossy();
        let name = below.file_name().unwrap_or_default().to_string_lossy();
        let is_left_over = name.ends_with(".lock") || name.starts_with("tmp_");
        // A linked worktree's index and the state of its merge or rebase lie in `worktrees/NAME/`.
        let is_working_state = first == "worktrees" && below.iter().count() > 2;
        among(&first, HISTORY) && !is_left_over && !is_working_state
    }
}

fn not_yours(path: &Path, why: &str) -> Denial {
    Rule::Theirs.because(format!(
        "{} {why}. Leave it as it is, and say in your report if it should change.",
        path.display()
    ))
}
