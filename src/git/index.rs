//! An index of handoff's own, from which it makes trees.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::capture::Difference;
use super::entry::TreeEntry;
use super::path::RepoPath;
use super::plumbing::Plumbing;
use crate::file;
use crate::process::helper::Helper;

/// git fails on a file that is rewritten while it reads, as by a watcher's build, and may succeed a moment later.
const TRIES_FOR_ONE_FILE: usize = 3;

/// After so many failures, the search for the files that git cannot add is given up.
const MOST_FAILURES: usize = 200;

/// From this many files on, one pack is quicker to write and to read than an object file for each.
const FEWEST_PACKED: usize = 200;

/// git's time for one pack grows with the square of the files in it.
const MOST_AT_ONCE: usize = 10_000;

/// git streams what it takes for a big file into a pack. Loose objects have this level of compression too.
const PACKING_SETTINGS: [&str; 2] = ["core.bigFileThreshold=0", "pack.compression=1"];

pub struct PrivateIndex<'a> {
    git: &'a Plumbing<'a>,
    path: PathBuf,
}

impl<'a> PrivateIndex<'a> {
    pub fn empty(git: &'a Plumbing<'a>, scratch: &Path) -> Result<Self> {
        let path = scratch.join("index");
        file::remove(&path)?;
        Ok(Self { git, path })
    }

    /// Starts from a copy of the checkout's index.
    pub fn copied(git: &'a Plumbing<'a>, scratch: &Path) -> Result<Self> {
        let index = Self::empty(git, scratch)?;
        copy_with_time(&git.checkout.git_dir.join("index"), &index.path)
            .context("cannot copy git's index")?;
        Ok(index)
    }

    /// Sets each path to its entry, without reading the file.
    pub fn set<'b>(
        &self,
        entries: impl IntoIterator<Item = (&'b RepoPath, &'b TreeEntry)>,
    ) -> Result<()> {
        let mut input = Vec::new();
        for (path, entry) in entries {
            input.extend(entry.as_str().as_bytes());
            input.push(b'\t');
            input.extend(path.as_bytes());
            input.push(0);
        }
        self.update(&[], ["--index-info"], input)
    }

    pub fn remove(&self, paths: &[RepoPath]) -> Result<()> {
        self.update(
            &[],
            ["--force-remove", "--stdin"],
            RepoPath::join_with_nul(paths),
        )
    }

    /// Reads these files from the working tree, and gives those that git could not add.
    pub fn add(&self, paths: &[RepoPath]) -> Result<Vec<RepoPath>> {
        let mut refused = Vec::new();
        let mut failures = 0;
        let packs = paths.len() >= FEWEST_PACKED && self.can_pack()?;
        let mut batches = Vec::new();
        for batch in paths.chunks(MOST_AT_ONCE).rev() {
            batches.push((batch, 1));
        }
        while let Some((batch, tries)) = batches.pop() {
            if failures >= MOST_FAILURES {
                refused.extend_from_slice(batch);
                continue;
            }
            let options = ["--add", "--remove", "--replace", "--stdin"];
            let mut settings: &[&str] = &[];
            if packs && batch.len() >= FEWEST_PACKED {
                settings = &PACKING_SETTINGS;
            }
            let Err(error) = self.update(settings, options, RepoPath::join_with_nul(batch)) else {
                continue;
            };
            self.git.ensure_no_signal()?;
            tracing::debug!("{error:#}");
            failures += 1;
            // One bad file fails its whole batch, so each half is tried by itself.
            if batch.len() > 1 {
                let (first, second) = batch.split_at(batch.len() / 2);
                batches.extend([(second, 1), (first, 1)]);
            } else if tries < TRIES_FOR_ONE_FILE {
                batches.push((batch, tries + 1));
            } else {
                refused.extend_from_slice(batch);
            }
        }
        Ok(refused)
    }

    pub fn write_tree(&self) -> Result<String> {
        self.git.text(self.command(["write-tree"]))
    }

    /// git 2.36, the oldest that is supported, would make a pack for each file.
    fn can_pack(&self) -> Result<bool> {
        let version = self.git.text(self.git.command(["version"]))?;
        Ok(!version.contains(" 2.36."))
    }

    fn update<'b>(
        &self,
        settings: &[&str],
        options: impl IntoIterator<Item = &'b str>,
        input: Vec<u8>,
    ) -> Result<()> {
        // A git that crashed or was killed has left its lock.
        file::remove(&self.path.with_extension("lock"))?;
        if !input.is_empty() {
            let update = self
                .command(settings.iter().flat_map(|setting| ["-c", setting]))
                .args(["update-index", "-z"])
                .args(options);
            self.git.bytes(update.input(input))?;
        }
        Ok(())
    }

    fn command<'b>(&self, args: impl IntoIterator<Item = &'b str>) -> Helper {
        self.git.command(args).env("GIT_INDEX_FILE", &self.path)
    }
}

/// Makes two trees that hold nothing but the two sides of `differences`.
pub fn trees_of(
    git: &Plumbing,
    scratch: &Path,
    differences: &[Difference],
) -> Result<(String, String)> {
    let index = PrivateIndex::empty(git, scratch)?;
    index.set(
        differences
            .iter()
            .map(|difference| (&difference.path, &difference.before)),
    )?;
    let before = index.write_tree()?;
    index.set(
        differences
            .iter()
            .map(|difference| (&difference.path, &difference.after)),
    )?;
    Ok((before, index.write_tree()?))
}

/// By the time of its index, git knows which entries it cannot trust.
fn copy_with_time(source: &Path, target: &Path) -> std::io::Result<()> {
    let Some(mut original) = file::optional(File::open(source))? else {
        return Ok(());
    };
    let mut copy = File::create(target)?;
    std::io::copy(&mut original, &mut copy)?;
    copy.set_modified(original.metadata()?.modified()?)
}
