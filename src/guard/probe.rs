//! Questions for the real git, asked where a call would run.

use std::cell::OnceCell;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::call::PushRequest;
use super::git_config::GitConfig;
use super::paths;
use super::policy::Policy;
use super::repository::RepositoryAddress;
use super::setup::GuardSetup;
use crate::process::helper::Helper;

pub struct GitProbe<'a> {
    setup: &'a GuardSetup,
    /// The call's options before its subcommand.
    globals: &'a [OsString],
    location: OnceCell<Option<GitLocation>>,
    config: OnceCell<GitConfig>,
}

pub struct GitLocation {
    pub common_dir: PathBuf,
    /// Where git runs hooks and reads relative URLs: the worktree's root, or the bare repository.
    pub base: PathBuf,
}

impl<'a> GitProbe<'a> {
    pub fn new(setup: &'a GuardSetup, globals: &'a [OsString]) -> Self {
        Self {
            setup,
            globals,
            location: OnceCell::new(),
            config: OnceCell::new(),
        }
    }

    /// A git that runs where the call would, past the shim, the trace and the tripwires.
    pub fn git(&self) -> Helper {
        let mut git = Helper::new(self.setup.plain_git())
            .args(self.globals)
            .env("GIT_EXEC_PATH", &self.setup.exec_dir)
            .env_remove("GIT_TRACE2_EVENT");
        for (name, value) in self.setup.lifted_tripwires() {
            git = git.env(name, value);
        }
        git
    }

    /// It is `None` outside a repository.
    pub fn location(&self) -> Result<Option<&GitLocation>> {
        if let Some(location) = self.location.get() {
            return Ok(location.as_ref());
        }
        let location = self.find_location()?;
        Ok(self.location.get_or_init(|| location).as_ref())
    }

    fn find_location(&self) -> Result<Option<GitLocation>> {
        // Without a worktree the second question fails, after the first answer was printed.
        let output = self
            .git()
            .args(["rev-parse", "--path-format=absolute"])
            .args(["--git-common-dir", "--show-toplevel"])
            .output()?;
        let answers = String::from_utf8_lossy(&output.stdout);
        let mut answers = answers.lines();
        let Some(common_dir) = answers.next() else {
            return Ok(None);
        };
        let base = answers.next().unwrap_or(common_dir);
        Ok(Some(GitLocation {
            common_dir: paths::resolve(Path::new(common_dir)),
            base: paths::resolve(Path::new(base)),
        }))
    }

    pub fn config(&self) -> Result<&GitConfig> {
        if let Some(config) = self.config.get() {
            return Ok(config);
        }
        let config = GitConfig::read(self.git())?;
        Ok(self.config.get_or_init(|| config))
    }

    /// The branch that is checked out.
    pub fn branch(&self) -> Result<Option<String>> {
        let head = self
            .git()
            .args(["symbolic-ref", "--quiet", "HEAD"])
            .answer()?;
        Ok(head.map(|head| head.trim_start_matches("refs/heads/").to_owned()))
    }

    /// The name or URL of the remote that a push goes to.
    pub fn push_remote(&self, push: &PushRequest) -> Result<String> {
        if let Some(remote) = &push.remote {
            return Ok(remote.clone());
        }
        let config = self.config()?;
        let branch = self.branch()?.unwrap_or_default();
        let keys = [
            &format!("branch.{branch}.pushremote"),
            "remote.pushdefault",
            &format!("branch.{branch}.remote"),
        ];
        if let Some(remote) = keys.iter().find_map(|key| config.get(key)) {
            return Ok(remote.into());
        }
        if config.get("remote.origin.url").is_none()
            && let Some(&(only_remote, _)) = config.section("remote", "url").first()
        {
            return Ok(only_remote.into());
        }
        Ok("origin".into())
    }

    /// Whether the call runs in the guarded repository, or pushes to it or to one of its remotes.
    pub fn concerns(&self, policy: &Policy, push: Option<&PushRequest>) -> Result<bool> {
        let Some(location) = self.location()? else {
            return Ok(false);
        };
        if policy.covers(&location.common_dir) {
            return Ok(true);
        }
        let Some(push) = push else {
            return Ok(false);
        };
        let urls = self.config()?.push_urls(&self.push_remote(push)?);
        Ok(urls
            .iter()
            .any(|url| policy.covers_destination(&RepositoryAddress::of(url, &location.base))))
    }

    /// Whether each of HEAD and `other` has commits that the other lacks. What git cannot compare has not diverged.
    pub fn has_diverged_from(&self, other: &str) -> bool {
        matches!(self.is_ancestor("HEAD", other), Ok(false))
            && matches!(self.is_ancestor(other, "HEAD"), Ok(false))
    }

    /// Whether a rebase onto `base` would find nothing to do.
    pub fn is_straight_ahead_of(&self, base: &str) -> bool {
        if !matches!(self.is_ancestor(base, "HEAD"), Ok(true)) {
            return false;
        }
        let range = format!("{base}..HEAD");
        let merges = self
            .git()
            .args(["rev-list", "--merges", &range, "--"])
            .text();
        merges.is_ok_and(|merges| merges.is_empty())
    }

    /// Whether `object` is a commit that no ref holds or has held.
    pub fn is_new_commit(&self, object: &str) -> Result<bool> {
        let unknown = self
            .git()
            .args(["rev-list", "-1", object, "--not"])
            .args(["--branches", "--remotes", "--tags", "--reflog", "--"])
            .answer()?;
        Ok(unknown.is_some_and(|commit| !commit.is_empty()))
    }

    /// The id of the commit that `name` stands for.
    pub fn commit_id(&self, name: &str) -> Result<Option<String>> {
        self.git()
            .args(["rev-parse", "--quiet", "--verify", "--end-of-options"])
            .arg(format!("{name}^{{commit}}"))
            .answer()
    }

    /// The local branch that `name` stands for, which may be a form such as `@{-1}`.
    pub fn branch_named(&self, name: &str) -> Result<Option<String>> {
        let name = match name {
            "-" => "@{-1}".into(),
            _ if name.contains("@{") => name.into(),
            _ => format!("refs/heads/{name}"),
        };
        let full_name = self
            .git()
            .args([
                "rev-parse",
                "--quiet",
                "--verify",
                "--symbolic-full-name",
                &name,
            ])
            .answer()?
            .unwrap_or_default();
        Ok(full_name.strip_prefix("refs/heads/").map(Into::into))
    }

    /// The local branches that one side of a refspec names. It may hold one `*`.
    pub fn branches_matching(&self, pattern: &str) -> Result<Vec<String>> {
        let Some((start, end)) = pattern.split_once('*') else {
            return Ok(Vec::from_iter(self.branch_named(pattern)?));
        };
        let names = self
            .git()
            .args(["for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads"])
            .text()?;
        Ok(names
            .lines()
            .filter(|name| name.starts_with(start) && name.ends_with(end))
            .map(Into::into)
            .collect())
    }

    /// Whether `branch` has commits that only the `doomed` branches reach, and the commit `kept` does not.
    pub fn has_commits_only_on(
        &self,
        branch: &str,
        doomed: &[String],
        kept: Option<&str>,
    ) -> Result<bool> {
        let commit = self
            .git()
            .args(["rev-list", "-1", &format!("refs/heads/{branch}"), "--not"])
            .args(doomed.iter().map(|name| format!("--exclude={name}")))
            .args(["--branches", "--remotes", "--tags"])
            .args(kept)
            .arg("--")
            .text()?;
        Ok(!commit.is_empty())
    }

    /// The ids of the stash's entries, newest first.
    pub fn stash_entries(&self) -> Result<Vec<String>> {
        let ids = self
            .git()
            .args(["rev-list", "--walk-reflogs", "refs/stash", "--"])
            .answer()?;
        Ok(ids.unwrap_or_default().lines().map(Into::into).collect())
    }

    fn is_ancestor(&self, older: &str, newer: &str) -> Result<bool> {
        let output = self
            .git()
            .args(["merge-base", "--is-ancestor", "--", older, newer])
            .output()?;
        match output.status.code() {
            Some(0) => Ok(true),
            Some(1) => Ok(false),
            _ => bail!("git cannot compare {older} with {newer}"),
        }
    }
}
