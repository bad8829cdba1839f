//! A folder that lasts as long as one call. One that is found unlocked was left by a runner that died.

use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::Timestamp;
use uuid::Uuid;

use crate::process::helper::Helper;
use crate::process::sweep;
use crate::store::{FolderLock, JobId, Store};
use crate::{file, guard, text};

pub struct Scratch {
    pub path: PathBuf,
    store: Store,
    job: JobId,
    _lock: FolderLock,
}

impl Scratch {
    /// Also clears what dead runners left.
    pub fn make(store: &Store, job: JobId) -> Result<Self> {
        let calls = store.calls_folder();
        file::make_folder(&calls)?;
        // This is held so that nobody sees the new folder before it is locked.
        let _calls = FolderLock::wait(&calls)?;
        for folder in file::list(&calls)? {
            if (owner(&folder).is_some() || !store.shared)
                && let Ok(Some(_abandoned)) = FolderLock::take(&folder)
            {
                clear_abandoned(store, &folder)?;
            }
        }
        let path = calls.join(format!("{job}.{}", Timestamp::now().as_microsecond()));
        file::make_folder(&path)?;
        Ok(Self {
            _lock: FolderLock::wait(&path)?,
            path,
            store: store.clone(),
            job,
        })
    }

    /// Records a forbidden commit or push that this call has found.
    pub fn note_breach(&self, breach: &str) -> Result<()> {
        note_breach(&self.store, self.job, breach)
    }

    /// The breach that is on record for this call's job. It may be that of a delegated agent, even one whose runner died.
    pub fn noted_breach(&self) -> Result<Option<String>> {
        let store = &self.store;
        let calls = store.calls_folder();
        let _calls = FolderLock::wait(&calls)?;
        for folder in file::list(&calls)? {
            if let Some(owner) = owner(&folder)
                && let Ok(Some(_abandoned)) = FolderLock::take(&folder)
                && lineage(store, owner).contains(&self.job)
            {
                clear_abandoned(store, &folder)?;
            }
        }
        text::read_optional(&store.job(self.job).breach())
    }

    /// The variable that every process of this call carries.
    pub fn mark(&self) -> String {
        mark(&self.path)
    }

    /// The abstract socket on which the guard's shim asks for a checkpoint.
    pub fn socket(&self) -> String {
        format!("{}-checkpoint", self.mark())
    }

    pub fn guard_folder(&self) -> PathBuf {
        guard_folder(&self.path)
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        discard(&self.path);
    }
}

/// The job whose call made `folder`. In a shared state folder, one with any other name is not handoff's to touch.
fn owner(folder: &Path) -> Option<JobId> {
    let (job, time) = folder.file_name()?.to_str()?.split_once('.')?;
    time.parse::<i64>().ok()?;
    Uuid::try_parse(job).ok().map(JobId)
}

/// It holds the folder's identity, so that a copy of the state folder never takes a live run's processes for leftovers.
fn mark(folder: &Path) -> String {
    let name = folder.file_name().unwrap_or_default().display();
    let digest = text::digest(format!("{name}{:?}", file::identity(folder)));
    format!("HANDOFF_CALL_{digest}")
}

fn guard_folder(scratch: &Path) -> PathBuf {
    scratch.join("guard")
}

/// Ends what a dead runner left at work, and looks for the breach that it could not look for.
fn clear_abandoned(store: &Store, scratch: &Path) -> Result<()> {
    sweep::end_marked(&mark(scratch));
    // A guard that was never set up, or whose repository is on another machine, has nothing to tell.
    if let Ok(Some(breach)) = guard::wind_up(&guard_folder(scratch))
        && let Some(job) = owner(scratch)
    {
        note_breach(store, job, &breach)?;
    }
    discard(scratch);
    Ok(())
}

/// A breach ends its job, and those that delegated to it, however their calls end.
fn note_breach(store: &Store, job: JobId, breach: &str) -> Result<()> {
    for concerned in lineage(store, job) {
        file::write(&store.job(concerned).breach(), breach)?;
    }
    Ok(())
}

/// The stored `job`, then the one that delegated to it, and so on up.
fn lineage(store: &Store, job: JobId) -> Vec<JobId> {
    let mut jobs = Vec::new();
    let mut next = Some(job);
    while let Some(job) = next
        && let Ok(Some(record)) = store.job(job).load()
    {
        jobs.push(job);
        next = record.parent;
    }
    jobs
}

/// Tools may have left write-protected folders in it, as Go does. What still cannot go must not stop later runs.
fn discard(folder: &Path) {
    if file::remove(folder).is_err() {
        let _ = Helper::new("chmod")
            .args(["-R", "u+rwX"])
            .arg(folder)
            .output();
        let _ = file::remove(folder);
    }
}
