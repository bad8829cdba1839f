//! A run's logs, which are capped and, unlike its session, deleted when old.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};

use crate::file;

pub const EVENTS_CAP: u64 = 128 << 20;
pub const STDERR_CAP: u64 = 1 << 20;

const DAY: Duration = Duration::from_hours(24);
const KEPT_FOR: Duration = Duration::from_hours(30 * 24);
const KEPT_BYTES: u64 = 1 << 30;

/// Past its cap a log becomes the [`older`] one and starts again, so it keeps its end and at most twice the cap.
pub struct Log {
    path: PathBuf,
    file: File,
    size: u64,
    cap: u64,
}

pub fn older(log: &Path) -> PathBuf {
    log.with_added_extension("old")
}

impl Log {
    pub fn open(path: PathBuf, cap: u64) -> Result<Self> {
        let (file, size) = open_at_a_line_start(&path)
            .with_context(|| format!("cannot write {}", path.display()))?;
        Ok(Self {
            path,
            file,
            size,
            cap,
        })
    }

    pub fn append(&mut self, bytes: &[u8]) -> Result<()> {
        if self.size < self.cap {
            return self.write(bytes);
        }
        let cut = match memchr::memchr(b'\n', bytes) {
            Some(line_end) => line_end + 1,
            None if self.size >= 2 * self.cap => 0,
            None => return self.write(bytes),
        };
        self.write(&bytes[..cut])?;
        // A rename over a file makes ext4 write the whole log to the disk first.
        file::remove(&older(&self.path))?;
        std::fs::rename(&self.path, older(&self.path))?;
        *self = Self::open(self.path.clone(), self.cap)?;
        self.write(&bytes[cut..])
    }

    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.size += bytes.len() as u64;
        self.file
            .write_all(bytes)
            .with_context(|| format!("cannot write {}", self.path.display()))
    }
}

/// Gives the file and its size. A line that a crash tore must not swallow the next one.
fn open_at_a_line_start(path: &Path) -> std::io::Result<(File, u64)> {
    let mut file = File::options()
        .read(true)
        .append(true)
        .create(true)
        .mode(0o600)
        .open(path)?;
    let size = file.metadata()?.len();
    if size > 0 {
        let mut last = [b'\n'];
        file.read_at(&mut last, size - 1)?;
        if last != [b'\n'] {
            file.write_all(b"\n")?;
        }
    }
    Ok((file, size))
}

/// Whether a day has passed since `stamp` was written. If so, it is written again.
pub(super) fn is_pruning_due(stamp: &Path) -> Result<bool> {
    if age(stamp).is_some_and(|age| age < DAY) {
        return Ok(false);
    }
    file::write(stamp, "")?;
    Ok(true)
}

/// Deletes the logs that are older than 30 days, and those older than a day beyond the newest gibibyte.
pub(super) fn prune(logs: Vec<PathBuf>) -> Result<()> {
    let mut by_age = Vec::new();
    for log in logs {
        for path in [older(&log), log] {
            if let Some(age) = age(&path) {
                by_age.push((age, path));
            }
        }
    }
    by_age.sort();
    let mut total = 0;
    for (age, path) in by_age {
        total += path.metadata().map_or(0, |metadata| metadata.len());
        if age > KEPT_FOR || (age > DAY && total > KEPT_BYTES) {
            file::remove(&path)?;
        }
    }
    Ok(())
}

fn age(path: &Path) -> Option<Duration> {
    let modified = path.metadata().ok()?.modified().ok()?;
    Some(modified.elapsed().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_log_keeps_its_end_in_whole_lines() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("log");
        std::fs::write(&path, "torn").unwrap();
        let mut log = Log::open(path.clone(), 8).unwrap();
        for chunk in ["one\ntw", "o\nthree\nfo", "ur\nfive\n"] {
            log.append(chunk.as_bytes()).unwrap();
        }
        let read = |path| std::fs::read_to_string(path).unwrap();
        assert_eq!(
            (read(older(&path)), read(path)),
            ("three\nfour\n".into(), "five\n".into())
        );
    }
}
