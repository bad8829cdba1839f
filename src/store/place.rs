//! Which repository and checkout a job belongs to, across moves, clones and machines.

use std::collections::HashMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::file;
use crate::git::{Checkout, GitRemote, url};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Place {
    /// The [`file::identity`] of the repository's git folder, and of the checkout's.
    pub clone: Option<String>,
    pub checkout: Option<String>,
    pub main_root: PathBuf,
    /// The first remote's host and path.
    pub remote: Option<String>,
    /// A commit of the repository.
    pub commit: Option<String>,
}

impl Place {
    pub fn of(checkout: &Checkout) -> Result<Self> {
        let mut place = Self::without_remote(checkout);
        place.learn_remote(checkout)?;
        Ok(place)
    }

    /// All that can be known without asking git.
    pub fn without_remote(checkout: &Checkout) -> Self {
        // A container's overlay makes a folder anew at its first write, so that must come before its identity is read.
        if let Ok(folder) = File::open(&checkout.git_dir) {
            let _ = folder.set_modified(SystemTime::now());
        }
        Self {
            clone: file::identity(&checkout.common_dir),
            checkout: file::identity(&checkout.git_dir),
            main_root: checkout.main_root().to_owned(),
            remote: None,
            commit: checkout.head.clone(),
        }
    }

    pub fn learn_remote(&mut self, checkout: &Checkout) -> Result<()> {
        if self.remote.is_none() {
            self.remote = remote_of(checkout)?;
        }
        Ok(())
    }

    pub fn is_checkout(&self, checkout: &Checkout) -> bool {
        self.checkout == file::identity(&checkout.git_dir)
    }

    pub fn is_clone(&self, checkout: &Checkout) -> bool {
        self.clone == file::identity(&checkout.common_dir)
    }
}

/// Tells this repository's jobs from others' in a shared state folder, asking git only about other clones.
pub struct Ownership<'a> {
    checkout: &'a Checkout,
    known_clones: HashMap<Option<String>, bool>,
}

impl<'a> Ownership<'a> {
    pub fn new(checkout: &'a Checkout) -> Self {
        let own_clone = file::identity(&checkout.common_dir);
        Self {
            checkout,
            known_clones: HashMap::from([(own_clone, true)]),
        }
    }

    pub fn covers(&mut self, place: &Place) -> Result<bool> {
        if let Some(&known) = self.known_clones.get(&place.clone) {
            return Ok(known);
        }
        let is_same = self.is_same_project(place)?;
        self.known_clones.insert(place.clone.clone(), is_same);
        Ok(is_same)
    }

    fn is_same_project(&self, place: &Place) -> Result<bool> {
        if let Some(ours) = remote_of(self.checkout)? {
            let their_folder = address(&place.main_root.to_string_lossy(), Path::new(""));
            if ours == their_folder || place.remote.as_ref() == Some(&ours) {
                return Ok(true);
            }
            // A fork shares commits, so two remotes that can be told apart decide it. A folder may have moved.
            if let Some(theirs) = &place.remote
                && (!theirs.starts_with('/') || exists_as_repository(theirs))
            {
                return Ok(false);
            }
        }
        match &place.commit {
            Some(commit) => Ok(self.checkout.resolve(commit)?.is_some()),
            None => Ok(place.main_root == self.checkout.main_root()),
        }
    }
}

fn exists_as_repository(address: &str) -> bool {
    Path::new(address).exists() || Path::new(&format!("{address}.git")).exists()
}

/// The address of `origin`, or else of the first remote.
fn remote_of(checkout: &Checkout) -> Result<Option<String>> {
    let remotes = GitRemote::list(checkout)?;
    let first = remotes.first();
    Ok(first.map(|remote| address(&remote.url, checkout.main_root())))
}

/// A host and path, which holds no token, or a folder without its `.git`.
fn address(url: &str, base: &Path) -> String {
    if let Some(hosted) = url::hosted(url) {
        return hosted;
    }
    let path = base.join(url.trim_start_matches("file://"));
    let folder = path.canonicalize().unwrap_or(path).display().to_string();
    folder
        .trim_end_matches('/')
        .trim_end_matches(".git")
        .trim_end_matches('/')
        .to_owned()
}
