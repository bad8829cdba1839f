//! The working tree as a git object, made without touching the index, the stash or the files.

use std::collections::HashSet;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use jiff::Timestamp;
use rustix::fs::{Access, access};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::Checkout;
use crate::process::helper::Helper;
use crate::store::file;

const SNAPSHOTS: &str = "refs/handoff/";

/// A checkout's state at one moment.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Capture {
    pub head: Option<String>,
    pub branch: Option<String>,
    /// Every file that git does not ignore; `None` if nothing is uncommitted.
    pub tree: Option<String>,
}

/// One path that differs between two trees.
pub struct Difference {
    pub path: Vec<u8>,
    /// Each side as `MODE ID`, all zeros where the path is absent.
    pub before: String,
    pub after: String,
}

impl Difference {
    pub fn name(&self) -> String {
        String::from_utf8_lossy(&self.path).into_owned()
    }
}

pub struct Trees<'a> {
    pub checkout: &'a Checkout,
    /// Where the private index goes.
    pub scratch: &'a Path,
}

impl Trees<'_> {
    /// One git call for a clean checkout. What is under `unlisted` is taken as unchanged.
    pub fn capture(&self, unlisted: &[PathBuf]) -> Result<Capture> {
        let (mut capture, paths) = self.checkout.uncommitted(unlisted)?;
        if !paths.is_empty() {
            self.copy_index().context("cannot copy git's index")?;
            let update = self.on_own_index(["update-index", "--add", "--remove", "--replace", "-z", "--stdin"]);
            update
                .input(paths.iter().flat_map(|path| [path.as_os_str().as_bytes(), b"\0"]).collect::<Vec<_>>().concat())
                .bytes()?;
            capture.tree = Some(self.on_own_index(["write-tree"]).text()?);
        }
        Ok(capture)
    }

    /// Keeps `tree` under a new ref, which it gives, as a commit on top of `head`. It needs no git identity and signs nothing.
    pub fn snapshot(&self, run: Uuid, tree: &str, head: Option<&str>) -> Result<String> {
        let reference = format!("{SNAPSHOTS}{run}/{}", Timestamp::now().as_millisecond());
        let parent = head.map(|head| format!("parent {head}\n")).unwrap_or_default();
        let who = format!("handoff <> {} +0000", Timestamp::now().as_second());
        let commit =
            format!("tree {tree}\n{parent}author {who}\ncommitter {who}\n\nUncommitted work before an agent ran\n");
        let commit = self.git(["hash-object", "-t", "commit", "-w", "--stdin"]).input(commit).text()?;
        self.git(["update-ref", &reference, &commit]).bytes().map(|_| reference)
    }

    /// `None` is the empty tree.
    pub fn differences(&self, before: Option<&str>, after: Option<&str>) -> Result<Vec<Difference>> {
        if before == after {
            return Ok(Vec::new());
        }
        let raw = self.git(["diff-tree", "-r", "-z", &self.or_empty(before)?, &self.or_empty(after)?]).bytes()?;
        let mut fields = raw.split(|&byte| byte == 0);
        let mut differences = Vec::new();
        while let (Some(summary), Some(path)) = (fields.next(), fields.next()) {
            if let [old_mode, new_mode, old, new, _] =
                *str::from_utf8(summary)?.trim_start_matches(':').split(' ').collect::<Vec<_>>()
            {
                let (before, after) = (format!("{old_mode} {old}"), format!("{new_mode} {new}"));
                differences.push(Difference { path: path.to_vec(), before, after });
            }
        }
        Ok(differences)
    }

    /// Writes the patch from `head` to `tree`, less the differences in `left_out`.
    pub fn write_patch(&self, head: Option<&str>, tree: &str, left_out: &[Difference], path: &Path) -> Result<()> {
        let mut tree = tree.to_owned();
        if !left_out.is_empty() {
            let entries: Vec<&[u8]> =
                left_out.iter().flat_map(|it| [it.before.as_bytes(), b"\t", &it.path, b"\0"]).collect();
            self.on_own_index(["read-tree", &tree]).bytes()?;
            self.on_own_index(["update-index", "-z", "--index-info"]).input(entries.concat()).bytes()?;
            tree = self.on_own_index(["write-tree"]).text()?;
        }
        let diff = self.git(["diff-tree", "-r", "--patch", "--binary", &self.or_empty(head)?, &tree]);
        file::replace(path, |file| diff.output_to(file.try_clone()?).bytes().map(drop)).map(drop)
    }

    /// With its time, by which git knows which entries it cannot trust.
    fn copy_index(&self) -> Result<()> {
        let copy = self.scratch.join("index");
        file::remove(&copy)?;
        if let Some(mut index) = file::optional(File::open(self.checkout.git_dir.join("index")))? {
            let mut copy = File::create(copy)?;
            std::io::copy(&mut index, &mut copy)?;
            copy.set_modified(index.metadata()?.modified()?)?;
        }
        Ok(())
    }

    fn or_empty(&self, tree: Option<&str>) -> Result<String> {
        tree.map_or_else(|| self.git(["hash-object", "-t", "tree", "--stdin"]).text(), |tree| Ok(tree.to_owned()))
    }

    fn on_own_index<'a>(&self, args: impl IntoIterator<Item = &'a str>) -> Helper {
        self.git(args).env("GIT_INDEX_FILE", self.scratch.join("index"))
    }

    /// Bookkeeping, which the user's hooks are not to hear of and their line-end warnings are not to stop.
    fn git<'a>(&self, args: impl IntoIterator<Item = &'a str>) -> Helper {
        let settings = ["core.hooksPath=/dev/null", "core.safecrlf=false", "core.splitIndex=false"];
        self.checkout.git(settings.into_iter().flat_map(|setting| ["-c", setting])).args(args)
    }
}

impl Checkout {
    /// HEAD, and the files that differ from it or are new, less those that git could not store.
    pub fn uncommitted(&self, unlisted: &[PathBuf]) -> Result<(Capture, Vec<PathBuf>)> {
        let status = self
            .git(["--no-optional-locks", "status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind"])
            .args(["--untracked-files=all", "--no-renames", "--ignore-submodules=dirty"])
            .bytes()?;
        let mut capture = Capture { head: None, branch: None, tree: None };
        let mut paths = Vec::new();
        for entry in status.split(|&byte| byte == 0) {
            let named = |prefix: &[u8], none: &[u8]| {
                entry
                    .strip_prefix(prefix)
                    .filter(|name| *name != none)
                    .map(|name| String::from_utf8_lossy(name).into_owned())
            };
            let fields = match entry.first() {
                Some(b'1') => 9,
                Some(b'u') => 11,
                Some(b'?') => 2,
                _ => {
                    capture.head = capture.head.or(named(b"# branch.oid ", b"(initial)"));
                    capture.branch = capture.branch.or(named(b"# branch.head ", b"(detached)"));
                    continue;
                }
            };
            let name = entry.splitn(fields, |&byte| byte == b' ').last().unwrap_or_default();
            let path = Path::new(std::ffi::OsStr::from_bytes(name));
            let full = self.root.join(path);
            let nested_repository = name.ends_with(b"/");
            let unreadable = access(&full, Access::READ_OK) == Err(rustix::io::Errno::ACCESS) && !full.is_symlink();
            if !nested_repository && !unreadable && !unlisted.iter().any(|place| full.starts_with(place)) {
                paths.push(path.to_owned());
            }
        }
        Ok((capture, paths))
    }

    pub fn delete_snapshots(&self, runs: impl IntoIterator<Item = Uuid>) -> Result<()> {
        let runs: HashSet<String> = runs.into_iter().map(|run| run.to_string()).collect();
        let all = self.git(["for-each-ref", "--format=%(refname)", SNAPSHOTS]).text()?;
        let theirs = all.lines().filter(|name| name.split('/').nth(2).is_some_and(|run| runs.contains(run)));
        let commands: String = theirs.flat_map(|name| ["delete ", name, "\n"]).collect();
        self.git(["-c", "core.hooksPath=/dev/null", "update-ref", "--stdin"]).input(commands).bytes().map(drop)
    }

    /// Puts a patch's changes in the working tree, unless they are there. The error is git's reason.
    pub fn ensure_applied(&self, patch: &Path) -> Result<()> {
        let apply = || self.git(["apply", "--whitespace=nowarn"]);
        if apply().args(["--reverse", "--check"]).arg(patch).answer()?.is_none() {
            apply().arg(patch).bytes()?;
        }
        Ok(())
    }
}

impl Capture {
    /// What names the files' content: the tree, or else the commit.
    pub fn content(&self) -> Option<&str> {
        self.tree.as_deref().or(self.head.as_deref())
    }
}
