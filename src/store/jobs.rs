//! The stored jobs of one repository.

use std::cmp::Reverse;

use anyhow::{Context, Result, ensure};
use uuid::Uuid;

use super::folder::Store;
use super::index::JobKey;
use super::place::Ownership;
use super::record::{JobId, JobRecord, RunId};
use crate::file;
use crate::git::Checkout;
use crate::process::on_each_core;

/// Fewer records than this are read faster than a thread starts.
const RECORDS_PER_THREAD: usize = 200;

pub struct Jobs<'a> {
    store: &'a Store,
    checkout: &'a Checkout,
    ownership: Ownership<'a>,
}

impl<'a> Jobs<'a> {
    pub fn of(store: &'a Store, checkout: &'a Checkout) -> Self {
        Self {
            store,
            checkout,
            ownership: Ownership::new(checkout),
        }
    }

    /// Every job as it stands, the one that was last worked on first. One that cannot be read goes to `unreadable`.
    pub fn all(&mut self, mut unreadable: impl FnMut(anyhow::Error)) -> Result<Vec<JobRecord>> {
        let read = on_each_core(&self.store.run_ids()?, RECORDS_PER_THREAD, |id| {
            self.store.job(JobId(*id)).current()
        });
        let mut records = Vec::with_capacity(read.len());
        for record in read {
            match record {
                Ok(Some(record)) if self.owns(&record)? => records.push(record),
                Ok(_) => {}
                Err(error) => unreadable(error),
            }
        }
        records.sort_by_cached_key(|record| {
            (
                Reverse((record.last_call.serial, record.serial)),
                record.id.0,
            )
        });
        Ok(records)
    }

    /// The job that has a run with this session id.
    pub fn with_session(&mut self, id: &str) -> Result<JobRecord> {
        let record = self.find_session(id)?.with_context(|| {
            let root = self.store.root.display();
            format!("there is no session {id} in {root}; `handoff status` lists the jobs")
        })?;
        ensure!(
            self.owns(&record)?,
            "the session {id} belongs to {}; run handoff there",
            record.workspace.place.main_root.display()
        );
        Ok(record)
    }

    /// Like [`Self::with_session`], but an unknown id is no error, and the job may be another repository's.
    pub fn find_session(&mut self, id: &str) -> Result<Option<JobRecord>> {
        if let Ok(uuid) = Uuid::try_parse(id) {
            let job = self.store.run(RunId(uuid)).job()?.unwrap_or(JobId(uuid));
            return self.store.job(job).current();
        }
        let mut records = self.all(drop)?;
        records.retain(|record| {
            record
                .runs()
                .any(|run| run.session_id.as_deref() == Some(id))
        });
        Ok(records.pop())
    }

    /// The newest match, unless that is at home in another checkout and this one has a match of its own.
    pub fn newest(&mut self, key: JobKey) -> Result<Option<JobRecord>> {
        let mut elsewhere = None;
        for entry in self.store.index().under(key)?.iter().rev() {
            let Some(record) = self.store.job(entry.job).current()? else {
                continue;
            };
            if !key.fits(&record) || !self.owns(&record)? {
                continue;
            }
            if record.workspace.place.is_checkout(self.checkout) {
                return Ok(Some(record));
            }
            let has_home = record.workspace.home().is_some();
            elsewhere.get_or_insert(record);
            if !has_home {
                break;
            }
        }
        Ok(elsewhere)
    }

    /// Drops the index entries that can never win against `record` again, which keeps each key's folder short.
    pub fn retire_older(&mut self, record: &JobRecord) -> Result<()> {
        for entry in self.store.index().older_than(record)? {
            let is_beaten = match self.store.job(entry.job).load() {
                Ok(Some(older)) => !self.is_at_home_elsewhere(&older) && self.owns(&older)?,
                Ok(None) => true,
                Err(_) => false,
            };
            if is_beaten {
                file::remove(&entry.path)?;
            }
        }
        Ok(())
    }

    pub fn owns(&mut self, record: &JobRecord) -> Result<bool> {
        Ok(!self.store.shared || self.ownership.covers(&record.workspace.place)?)
    }

    fn is_at_home_elsewhere(&self, record: &JobRecord) -> bool {
        !record.workspace.place.is_checkout(self.checkout) && record.workspace.home().is_some()
    }
}
