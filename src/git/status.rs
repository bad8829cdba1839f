//! What is uncommitted in a checkout.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use rustix::fs::{Access, access};
use serde::{Deserialize, Serialize};

use super::Checkout;

/// A checkout's state at one moment.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Capture {
    pub head: Option<String>,
    pub branch: Option<String>,
    /// Every file that git does not ignore; `None` if nothing is uncommitted.
    pub tree: Option<String>,
}

impl Capture {
    /// What names the files' content: the tree, or else the commit.
    pub fn content(&self) -> Option<&str> {
        self.tree.as_deref().or(self.head.as_deref())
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
}
