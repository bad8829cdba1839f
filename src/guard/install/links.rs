//! The folder that holds the shims.

use std::fs;
use std::os::unix::fs::{DirEntryExt, MetadataExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::guard::folder::Folder;
use crate::guard::policy::among;
use crate::guard::tripwire;
use crate::process::helper::Helper;

/// The copies of a program on PATH that are no guard's shim.
pub fn real(program: &str) -> impl Iterator<Item = PathBuf> {
    let folders: Vec<_> = std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).collect();
    let folders = folders.into_iter().filter(|folder| folder.is_absolute() && Folder::of_bin(folder).is_none());
    folders.filter_map(move |folder| crate::process::locate(folder.join(program)))
}

/// Links the shims, and all else that git looks for in its exec path. Gives git's own folder of programs.
pub fn make(folder: &Folder, git: &Path, handoff: &Path, has_gh: bool) -> Result<PathBuf> {
    let exec_dir = PathBuf::from(Helper::new(git).arg("--exec-path").text()?);
    let exec_dir = Folder::of_bin(&exec_dir).map_or(Ok(exec_dir), |outer| outer.load().map(|outer| outer.exec_dir))?;
    let bin = folder.bin();
    fs::create_dir(&bin)?;
    for name in ["git", tripwire::HELPER].into_iter().chain(has_gh.then_some("gh")) {
        symlink(handoff, bin.join(name))?;
    }
    let git = exec_dir.join("git").metadata()?.ino();
    for entry in fs::read_dir(&exec_dir)? {
        let entry = entry?;
        let name = entry.file_name();
        // Most entries are git under another name. Only those that serve a local remote are run by that name.
        let serves = among(&name.to_string_lossy(), "git-receive-pack git-upload-pack git-upload-archive");
        let is_git = entry.ino() == git || entry.path().metadata().is_ok_and(|about| about.ino() == git);
        if serves || !(is_git || name == "gh") {
            symlink(entry.path(), bin.join(name))?;
        }
    }
    Ok(exec_dir)
}
