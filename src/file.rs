//! Files that are whole or absent, whenever the process dies.

use std::fs::{DirBuilder, File};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

/// The version of every stored JSON file.
pub const FORMAT: u32 = 2;

#[derive(Serialize)]
struct Versioned<'a, T> {
    format: u32,
    #[serde(flatten)]
    value: &'a T,
}

#[derive(Deserialize)]
struct FormatField {
    format: u32,
}

/// What [`save`] wrote, read but not yet parsed.
pub struct StoredJson<'a> {
    pub format: u32,
    path: &'a Path,
    json: Vec<u8>,
}

impl<'a> StoredJson<'a> {
    /// Gives `None` if there is no such file, and refuses one that a newer handoff wrote.
    pub fn read(path: &'a Path) -> Result<Option<Self>> {
        let json = optional(std::fs::read(path))
            .with_context(|| format!("cannot read {}", path.display()))?;
        let Some(json) = json else {
            return Ok(None);
        };
        let mut stored = Self {
            format: FORMAT,
            path,
            json,
        };
        // The format is written first, which spares today's files a second parse.
        if !stored
            .json
            .starts_with(format!("{{\"format\":{FORMAT},").as_bytes())
        {
            stored.format = stored.parse::<FormatField>()?.format;
        }
        ensure!(
            stored.format <= FORMAT,
            "{} was written by a newer version of handoff (format {}); upgrade handoff",
            path.display(),
            stored.format
        );
        Ok(Some(stored))
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        let damaged = || {
            let path = self.path.display();
            format!("{path} is damaged; restore it, or move it away to go on without it")
        };
        // One check of the whole text is quicker than one for each key.
        let json = str::from_utf8(&self.json).with_context(damaged)?;
        serde_json::from_str(json).with_context(damaged)
    }
}

/// Stores a struct under the format's version. After a power cut the file is whole, though it may be the earlier one.
pub fn save(path: &Path, value: &impl Serialize) -> Result<()> {
    let json = serde_json::to_vec(&Versioned {
        format: FORMAT,
        value,
    })?;
    replace(path, |file| {
        file.write_all(&json)?;
        Ok(file.sync_data()?)
    })?;
    Ok(())
}

/// Reads what [`save`] stored, or gives `None` if there is no such file.
pub fn load<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    match StoredJson::read(path)? {
        Some(stored) => Ok(Some(stored.parse()?)),
        None => Ok(None),
    }
}

/// Makes a folder, with its parents, that only the user can enter.
pub fn make_folder(path: &Path) -> Result<()> {
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(path)
        .with_context(|| format!("cannot make the folder {}", path.display()))
}

/// Replaces `path`, readable by the user alone, with what `fill` writes. Makes its folder.
pub fn replace(path: &Path, fill: impl FnOnce(&mut File) -> Result<()>) -> Result<File> {
    replace_by_draft(path, fill).with_context(|| format!("cannot write {}", path.display()))
}

fn replace_by_draft(path: &Path, fill: impl FnOnce(&mut File) -> Result<()>) -> Result<File> {
    let folder = path.parent().context("it names no file")?;
    make_folder(folder)?;
    let mut draft = NamedTempFile::new_in(folder)?;
    fill(draft.as_file_mut())?;
    Ok(draft.persist(path).map_err(|failure| failure.error)?)
}

pub fn write(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    replace(path, |file| Ok(file.write_all(bytes.as_ref())?))?;
    Ok(())
}

/// Lists what a folder holds, sorted, less unfinished drafts. A missing folder holds nothing.
pub fn list(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = optional(std::fs::read_dir(folder))
        .with_context(|| format!("cannot read {}", folder.display()))?;
    let mut paths = Vec::new();
    for entry in entries.into_iter().flatten() {
        let entry = entry?;
        if !entry.file_name().as_encoded_bytes().starts_with(b".") {
            paths.push(entry.path());
        }
    }
    paths.sort_unstable_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
    Ok(paths)
}

/// Deletes a file or a folder, if it is there.
pub fn remove(path: &Path) -> Result<()> {
    let removed = match std::fs::remove_file(path) {
        Err(error) if error.kind() == ErrorKind::IsADirectory => std::fs::remove_dir_all(path),
        removed => removed,
    };
    optional(removed).with_context(|| format!("cannot delete {}", path.display()))?;
    Ok(())
}

/// Turns "not found" into `None`.
pub fn optional<T>(result: std::io::Result<T>) -> std::io::Result<Option<T>> {
    match result {
        Ok(value) => Ok(Some(value)),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        Err(error) => Err(error),
    }
}

/// Tells one folder from all others: it holds through a move, and a copy or a fresh clone has another.
pub fn identity(folder: &Path) -> Option<String> {
    let metadata = std::fs::metadata(folder).ok()?;
    let born = metadata.created().unwrap_or(UNIX_EPOCH);
    let born = born.duration_since(UNIX_EPOCH).unwrap_or_default();
    Some(format!("{}_{}", metadata.ino(), born.as_nanos()))
}

/// The absolute path with links resolved, as far as it exists.
pub fn real_path(path: &Path) -> Result<PathBuf> {
    let path = std::path::absolute(path)?;
    for ancestor in path.ancestors() {
        if let Ok(real) = ancestor.canonicalize() {
            return Ok(real
                .join(path.strip_prefix(ancestor)?)
                .components()
                .collect());
        }
    }
    anyhow::bail!("cannot reach {}", path.display())
}
