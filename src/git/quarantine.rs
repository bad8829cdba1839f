//! A place for new objects, which join the repository only when all of them have been written.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use uuid::Uuid;

use super::plumbing::Plumbing;
use crate::file;

/// Dropping it deletes the objects, unless they were admitted.
pub struct Quarantine<'a> {
    /// What this writes goes into the quarantine. It reads the repository's objects too.
    pub git: Plumbing<'a>,
    folder: PathBuf,
    objects: PathBuf,
}

impl<'a> Quarantine<'a> {
    /// Also clears what a killed runner of the same `owner` left. So does `git gc`, which knows the name's form.
    pub fn open(git: &Plumbing<'a>, owner: Uuid) -> Result<Self> {
        let objects = git.checkout.common_dir.join("objects");
        let folder = objects.join(format!("tmp_objdir-handoff-{owner}"));
        file::remove(&folder)?;
        let quarantine = Self {
            git: git.writing_to(&folder),
            folder,
            objects,
        };
        file::write(&quarantine.folder.join("info/alternates"), "..\n")?;
        Ok(quarantine)
    }

    pub fn admit(self) -> Result<()> {
        file::remove(&self.folder.join("info"))?;
        for group in file::list(&self.folder)? {
            let target = self.objects.join(group.strip_prefix(&self.folder)?);
            // A folder that is moved whole keeps the permissions that git chose for it.
            if target.exists() || fs::rename(&group, &target).is_err() {
                move_files(&group, &target)?;
            }
        }
        Ok(())
    }
}

impl Drop for Quarantine<'_> {
    fn drop(&mut self) {
        let _ = file::remove(&self.folder);
    }
}

fn move_files(group: &Path, target: &Path) -> Result<()> {
    let mut objects = file::list(group)?;
    objects.retain(|object| !is_unfinished(object));
    // git takes a pack for whole once its index is there.
    objects.sort_by_key(|object| object.extension().is_some_and(|ending| ending == "idx"));
    for object in objects {
        fs::rename(&object, target.join(object.strip_prefix(group)?))
            .with_context(|| format!("cannot add an object to {}", target.display()))?;
    }
    Ok(())
}

/// A git that failed has left what it was writing under such a name.
fn is_unfinished(object: &Path) -> bool {
    let name = object.file_name().unwrap_or_default();
    name.as_encoded_bytes().starts_with(b"tmp_")
}
