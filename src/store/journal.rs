//! The ids of the jobs that calls have locked, in order, which tells the catalogue what may have changed.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::record::JobId;
use crate::file;

/// A longer journal is begun anew, and the catalogue with it.
const LONGEST: u64 = 4 << 20;

/// The file starts with an id of its own, so that no position in one journal holds for another.
pub struct Journal {
    pub(super) path: PathBuf,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct JournalPosition {
    journal: Uuid,
    /// A copy of the state folder may have been made while a job changed.
    file: Option<String>,
    offset: u64,
}

impl Journal {
    /// The holder of a job's lock calls this before it changes the job. Without a catalogue there is nothing to write.
    pub(super) fn note(&self, job: JobId) -> Result<()> {
        self.change(|mut journal| journal.write_all(job.0.as_bytes()))
    }

    /// A note has to reach the disk before the changed record does, or a power cut could hide the change.
    pub(super) fn sync(&self) -> Result<()> {
        self.change(|journal| journal.sync_data())
    }

    fn change(&self, action: impl FnOnce(File) -> std::io::Result<()>) -> Result<()> {
        let changed = File::options()
            .append(true)
            .open(&self.path)
            .and_then(action);
        file::optional(changed).with_context(|| format!("cannot write {}", self.path.display()))?;
        Ok(())
    }

    pub(super) fn begin(&self) -> Result<JournalPosition> {
        let journal = Uuid::new_v4();
        file::write(&self.path, journal.as_bytes())?;
        Ok(JournalPosition {
            journal,
            file: file::identity(&self.path),
            offset: size_of::<Uuid>() as u64,
        })
    }

    /// The jobs that were locked after `position`, and the position after them. Gives `None` if that is unknown.
    pub(super) fn since(
        &self,
        position: &JournalPosition,
    ) -> Option<(Vec<JobId>, JournalPosition)> {
        let mut journal = File::open(&self.path).ok()?;
        let mut own_id = uuid::Bytes::default();
        journal.read_exact(&mut own_id).ok()?;
        let is_same = Uuid::from_bytes(own_id) == position.journal
            && file::identity(&self.path) == position.file;
        let length = journal.metadata().ok()?.len();
        if !is_same || !(position.offset..LONGEST).contains(&length) {
            return None;
        }
        journal.seek(SeekFrom::Start(position.offset)).ok()?;
        let mut bytes = Vec::new();
        journal.read_to_end(&mut bytes).ok()?;
        let (ids, _unfinished) = bytes.as_chunks();
        let after = JournalPosition {
            offset: position.offset + size_of_val(ids) as u64,
            ..position.clone()
        };
        let jobs = ids.iter().map(|id| JobId(Uuid::from_bytes(*id)));
        Some((jobs.collect(), after))
    }
}
