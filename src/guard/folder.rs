//! The files of an installed guard. They lie beside the shim, so a cleared environment changes nothing.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::policy::Policy;
use super::{linux, place};

const SETUP: &str = "guard.json";

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Folder(PathBuf);

/// All that the shim needs to know.
#[derive(Serialize, Deserialize)]
pub struct Setup {
    pub policy: Policy,
    /// Those of the runs that this one was started inside. They go on applying.
    pub outer: Vec<Policy>,
    /// The user's git, which may be a wrapper.
    pub git: PathBuf,
    /// Git's own folder of programs.
    pub exec_dir: PathBuf,
    /// Each gh on PATH, in order.
    pub gh: Vec<PathBuf>,
}

impl Folder {
    pub fn at(path: impl Into<PathBuf>) -> Self {
        Self(path.into())
    }

    pub fn of_bin(bin: &Path) -> Option<Self> {
        bin.parent().filter(|folder| bin.ends_with("guard-bin") && folder.join(SETUP).is_file()).map(Self::at)
    }

    /// The folder whose shim started this process, maybe through further links.
    pub fn of_shim() -> Result<Self> {
        let started = std::path::absolute(linux::started_as())?;
        let target = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
        std::iter::successors(Some(started), target)
            .find_map(|link| Self::of_bin(&place::resolve(link.parent()?)))
            .context("its files are gone, so the run has ended")
    }

    /// The guard of the run that this process is part of, even if its variables were cleared on the way.
    pub fn inherited() -> Option<Self> {
        let on_path = |path: &OsStr| std::env::split_paths(path).find_map(|bin| Self::of_bin(&bin));
        std::env::var_os("PATH").into_iter().chain(linux::ancestors_paths()).find_map(|path| on_path(&path))
    }

    pub fn load(&self) -> Result<Setup> {
        let read = |path| anyhow::Ok(serde_json::from_slice(&fs::read(path)?)?);
        read(self.setup()).with_context(|| format!("cannot read {}", self.setup().display()))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn setup(&self) -> PathBuf {
        self.0.join(SETUP)
    }

    /// First on PATH, and git's exec path too, since git puts that first for its children.
    pub fn bin(&self) -> PathBuf {
        self.0.join("guard-bin")
    }

    pub fn journal(&self) -> PathBuf {
        self.0.join("blocks.jsonl")
    }

    pub fn trace(&self) -> PathBuf {
        self.0.join("git-trace.jsonl")
    }

    /// Is there if the git with this id in the trace missed the shim, but was judged and allowed.
    pub fn allowed(&self, trace_id: &str) -> PathBuf {
        self.0.join(format!("allowed-{}", trace_id.rsplit('/').next().unwrap_or_default()))
    }

    pub fn tripwire(&self) -> PathBuf {
        self.0.join("tripwire.gitconfig")
    }

    /// `TMPDIR` in the sandbox.
    pub fn scratch(&self) -> PathBuf {
        self.0.join("tmp")
    }
}

impl Setup {
    /// Innermost first.
    pub fn policies(&self) -> impl Iterator<Item = &Policy> {
        std::iter::once(&self.policy).chain(&self.outer)
    }
}
