//! Whether a job's work is still that on which its outcome was reached.

use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use anyhow::Result;

use super::carry::is_fresh;
use crate::git::Checkout;
use crate::store::WorkspaceRecord;
use crate::text;

/// A larger file is known by its size and time, so that a timer's tick need not read it.
const LARGEST_READ: u64 = 1 << 20;

/// Whether the job's own files have changed, or the checkout is a fresh one on another commit.
/// It starts no git while all is as it was.
pub fn has_work_changed(checkout: &Checkout, record: &WorkspaceRecord) -> Result<bool> {
    let Some(judged) = &record.inspection.judged else {
        return Ok(true);
    };
    let is_same_commit = judged.head == checkout.head;
    let are_same_files = judged.files == digest_of_own_files(&checkout.root, record);
    if are_same_files && (is_same_commit || record.place.is_checkout(checkout)) {
        return Ok(false);
    }
    // A fresh checkout has yet to get the job's patch, so its files say nothing.
    if is_fresh(checkout, record)? {
        return Ok(!is_same_commit);
    }
    Ok(!are_same_files)
}

pub fn digest_of_own_files(root: &Path, record: &WorkspaceRecord) -> String {
    let mut digests = String::new();
    for name in record.changes.originals.keys() {
        digests.push_str(&text::digest(
            describe(&root.join(name)).unwrap_or_default(),
        ));
    }
    text::digest(digests)
}

/// All that git would store of a file. A folder, such as a submodule's, is only known to be there.
fn describe(path: &Path) -> std::io::Result<Vec<u8>> {
    let file = path.symlink_metadata()?;
    if file.is_symlink() {
        return Ok(path.read_link()?.into_os_string().into_vec());
    }
    if !file.is_file() {
        return Ok(b"folder".to_vec());
    }
    let is_executable = file.permissions().mode() & 0o100 != 0;
    let mut description = format!("{is_executable} {} ", file.len()).into_bytes();
    if file.len() <= LARGEST_READ {
        description.extend(std::fs::read(path)?);
    } else {
        description.extend(format!("{}.{}", file.mtime(), file.mtime_nsec()).bytes());
    }
    Ok(description)
}
