//! Copies in the state folder, for the files that git's objects cannot or must not hold.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::bounds::LARGEST_FILE;
use super::churn::Churn;
use super::hidden;
use super::moment::Moment;
use super::stamp::FileStamp;
use super::state::{KeptCopy, UnsavedCause};
use crate::git::{Checkout, Plumbing, RepoPath};
use crate::text::secrets::Secret;
use crate::{file, text};

/// Files of the repository's git folder are named as if that were `.git` in the checkout.
pub const GIT_FOLDER: &str = ".git/";
pub const CONFIG: &str = ".git/config";

/// The folder in a batch for what the git folder holds of an unfinished rebase or merge.
pub const OPERATION: &str = ".git/operation";

/// A signal is heard after each piece of a large copy.
const PIECE: u64 = 8 << 20;

/// How much of one kind of file a checkpoint copies.
#[derive(Clone, Copy)]
pub struct CopyBudget {
    largest_file: u64,
    files: usize,
    bytes: u64,
}

impl CopyBudget {
    pub const IGNORED: Self = Self {
        largest_file: 1 << 20,
        files: 500,
        bytes: 16 << 20,
    };
    pub const OTHERS: Self = Self {
        largest_file: LARGEST_FILE,
        files: 10_000,
        bytes: 256 << 20,
    };

    fn spend(&mut self, size: u64) -> Result<(), UnsavedCause> {
        if size > self.largest_file {
            return Err(UnsavedCause::LargeFile);
        }
        if size > self.bytes || self.files == 0 {
            return Err(UnsavedCause::CrowdedFolder);
        }
        self.files -= 1;
        self.bytes -= size;
        Ok(())
    }
}

/// The folder that holds all of a job's copies, in one batch for each checkpoint.
pub struct CopyShelf(pub PathBuf);

impl CopyShelf {
    pub fn path_of(&self, batch: &str, name: impl AsRef<Path>) -> PathBuf {
        self.0.join(batch).join(name)
    }
}

/// Makes one checkpoint's copies.
pub struct Copier<'a> {
    pub git: &'a Plumbing<'a>,
    pub shelf: &'a CopyShelf,
    pub batch: &'a str,
    pub previous: &'a BTreeMap<RepoPath, KeptCopy>,
    pub churn: &'a mut Churn,
    pub moment: Moment,
    pub kept: BTreeMap<RepoPath, KeptCopy>,
    /// The files that have changed too often for this version to be kept.
    pub thinned: Vec<RepoPath>,
}

impl Copier<'_> {
    /// Copies the files in their order, as far as `budget` goes. Gives those that are there and were not copied.
    pub fn keep<'b>(
        &mut self,
        names: impl IntoIterator<Item = &'b RepoPath>,
        mut budget: CopyBudget,
    ) -> Result<Vec<(RepoPath, UnsavedCause)>> {
        let mut missed = Vec::new();
        for name in names {
            let source = location_of(self.git.checkout, name);
            // A link is followed, because a tool that writes to it changes its target.
            let Ok(metadata) = source.metadata() else {
                continue;
            };
            if !metadata.is_file() {
                continue;
            }
            if let Err(cause) = budget.spend(metadata.len()) {
                missed.push((name.clone(), cause));
            } else if !self.keep_one(name, &source, &metadata)? {
                missed.push((name.clone(), UnsavedCause::Unreadable));
            }
        }
        Ok(missed)
    }

    /// Gives false if the file cannot be read.
    fn keep_one(
        &mut self,
        name: &RepoPath,
        source: &Path,
        metadata: &fs::Metadata,
    ) -> Result<bool> {
        let stamp = FileStamp::of(metadata);
        let earlier = self.previous.get(name);
        if let Some(earlier) = earlier
            && FileStamp::is_unchanged(earlier.stamp, stamp)
        {
            self.kept.insert(name.clone(), earlier.clone());
            return Ok(true);
        }
        self.git.ensure_no_signal()?;
        let Ok(content) = read_to_keep(name, source) else {
            return Ok(false);
        };
        let mut batch = self.batch;
        if let Some(earlier) = earlier {
            if holds(
                &self.shelf.path_of(&earlier.batch, name),
                &content,
                metadata,
            ) {
                batch = &earlier.batch;
            } else if !self.churn.admit(name, metadata.len(), self.moment) {
                self.thinned.push(name.clone());
                self.kept.insert(name.clone(), earlier.clone());
                return Ok(true);
            }
        }
        if batch == self.batch {
            let target = self.shelf.path_of(batch, name);
            file::write(&target, content)?;
            fs::set_permissions(&target, metadata.permissions())?;
        }
        let batch = batch.to_owned();
        self.kept.insert(name.clone(), KeptCopy { batch, stamp });
        Ok(true)
    }
}

fn holds(copy: &Path, content: &[u8], original: &fs::Metadata) -> bool {
    let has_same_mode = copy
        .metadata()
        .is_ok_and(|kept| kept.permissions() == original.permissions());
    has_same_mode && fs::read(copy).is_ok_and(|kept| kept == content)
}

/// Names the repository's config, its own ignore rules and its hooks.
pub fn git_folder_files(checkout: &Checkout) -> Vec<RepoPath> {
    let mut names = vec![RepoPath::new(CONFIG), RepoPath::new(".git/info/exclude")];
    let hooks = checkout.common_dir.join("hooks");
    for hook in hidden::files_under(&checkout.common_dir, &hooks) {
        if !hook.as_bytes().ends_with(b".sample") {
            names.push(RepoPath::new(
                [GIT_FOLDER.as_bytes(), hook.as_bytes()].concat(),
            ));
        }
    }
    names
}

/// Gives the place on the disk of the file that a checkpoint calls `name`.
pub fn location_of(checkout: &Checkout, name: &RepoPath) -> PathBuf {
    match name.as_ref().strip_prefix(GIT_FOLDER) {
        Ok(inside) => checkout.common_dir.join(inside),
        Err(_) => checkout.root.join(name),
    }
}

/// CI puts its token in the repository's config, and carries the state folder to other machines.
/// So the copy of that file lacks each setting that holds a credential.
fn read_to_keep(name: &RepoPath, source: &Path) -> std::io::Result<Vec<u8>> {
    let content = fs::read(source)?;
    if name.as_bytes() != CONFIG.as_bytes() {
        return Ok(content);
    }
    Ok(without_credentials(&content))
}

fn without_credentials(config: &[u8]) -> Vec<u8> {
    let mut kept = Vec::new();
    for line in joined_lines(config) {
        let words = String::from_utf8_lossy(&line);
        if !holds_credential(&words) {
            kept.extend(&line);
        } else if words.trim_start().starts_with('[') {
            kept.extend(text::mask(&words).as_bytes());
        }
    }
    kept
}

/// A line that ends with a backslash goes on in the next.
fn joined_lines(config: &[u8]) -> Vec<Vec<u8>> {
    let mut lines: Vec<Vec<u8>> = Vec::new();
    for line in config.split_inclusive(|&byte| byte == b'\n') {
        match lines.last_mut() {
            Some(last) if last.ends_with(b"\\\n") => last.extend(line),
            _ => lines.push(line.to_vec()),
        }
    }
    lines
}

/// Each name before a `=` counts, since a value may be a command, such as a helper that prints `password=…`.
fn holds_credential(line: &str) -> bool {
    for (position, _) in line.match_indices('=') {
        let (before, value) = line.split_at(position);
        let name = before.split_whitespace().next_back().unwrap_or_default();
        if is_credential(&name.to_lowercase(), value) {
            return true;
        }
    }
    text::mask(line) != line
}

fn is_credential(name: &str, value: &str) -> bool {
    const WORDS: [&str; 3] = ["extraheader", "pass", "token"];
    // This only says which key signs the commits.
    if name == "signingkey" {
        return false;
    }
    WORDS.iter().any(|word| name.contains(word)) || Secret::new(name, value).is_some()
}

/// Copies a file of any size, for the owner's eyes only.
pub fn copy_file(git: &Plumbing, source: &Path, target: &Path) -> Result<()> {
    let mut original = File::open(source)?;
    file::replace(target, |draft| {
        while std::io::copy(&mut original.by_ref().take(PIECE), draft)? > 0 {
            git.ensure_no_signal()?;
        }
        Ok(())
    })?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_settings_that_hold_a_credential_are_left_out() {
        let harmless = "[user]\n\tsigningKey = 0A46826A\n[credential]\n\thelper = cache --timeout=3600\n\
            [branch \"fix-token\"]\n\tmerge = refs/heads/fix-token\n";
        for setting in [
            "helper = \"!f() { echo password=abc; }; f\"",
            "helper = \"!f() { \\\n\techo password=abc; }; f\"",
            "deploy = !API_KEY=hush-hush ./deploy",
            "apiKey = hush-hush",
            "oauthClientSecret = hush-hush",
            "smtpPass = abc",
        ] {
            let config = format!("{harmless}\t{setting}\n{harmless}");
            let kept = String::from_utf8(without_credentials(config.as_bytes())).unwrap();
            assert_eq!(kept, harmless.repeat(2));
        }
    }

    #[test]
    fn a_small_file_beyond_the_budget_is_not_called_large() {
        let mut budget = CopyBudget {
            largest_file: 10,
            files: 2,
            bytes: 15,
        };
        assert_eq!(budget.spend(11), Err(UnsavedCause::LargeFile));
        assert_eq!(budget.spend(10), Ok(()));
        assert_eq!(budget.spend(10), Err(UnsavedCause::CrowdedFolder));
        assert_eq!(budget.spend(1), Ok(()));
        assert_eq!(budget.spend(1), Err(UnsavedCause::CrowdedFolder));
    }
}
