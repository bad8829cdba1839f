//! A job that this process alone may change.

use anyhow::Result;

use super::folder::Store;
use super::job_folder::JobFolder;
use super::ledger::Ledger;
use super::lock::JobLock;
use super::record::JobRecord;
use crate::file;
use crate::outcome::{Reason, Refusal};

pub struct LockedJob {
    pub record: JobRecord,
    pub folder: JobFolder,
    store: Store,
    _lock: JobLock,
}

impl LockedJob {
    /// Takes the job of `record`, provided that what is on disk is still `stored`: no call has worked on it meanwhile.
    pub fn take(store: &Store, record: JobRecord, stored: Option<&JobRecord>) -> Result<Self> {
        let folder = store.job(record.id);
        file::make_folder(&folder.path)?;
        if let Some(lock) = JobLock::take(&folder.lock_file())?
            && folder.load_without_runner()?.as_ref() == stored
        {
            store.journal().note(record.id)?;
            return Ok(Self {
                record,
                folder,
                store: store.clone(),
                _lock: lock,
            });
        }
        let message = format!(
            "another call is running the session {}",
            record.lead.label()
        );
        Err(Refusal::error(Reason::Busy, message))
    }

    /// The index goes first: an entry with no record is passed over, but a record with no entry would be started twice.
    pub fn save(&self) -> Result<()> {
        if self.record.parent.is_none() {
            self.store.index().add(&self.record)?;
        }
        self.store.journal().sync()?;
        file::save(&self.folder.record_file(), &self.record)
    }

    pub fn ledger(&self) -> Ledger {
        Ledger::new(self.folder.ledger(), self.record.total_usage)
    }

    /// The record goes first, so that a crash leaves no job without its session.
    pub fn delete(&self) -> Result<()> {
        file::remove(&self.folder.record_file())?;
        self.store.index().remove(&self.record)?;
        self.store.job_mailbox(self.record.id).delete()?;
        for run in self.record.runs() {
            file::remove(&self.store.run(run.id).path)?;
        }
        file::remove(&self.folder.path)
    }
}
