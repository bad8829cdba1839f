//! The jobs that `work` looks after, kept up to date without being read again and again.

use std::path::Path;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Result, ensure};

use crate::git::Checkout;
use crate::job::overview::{self, JobOverview};
use crate::job::{JobSelection, Repositories, Roster};
use crate::process::memory;
use crate::stderr;
use crate::store::registry::{self, KnownRepository};

/// A job or a message gets its serial just before it is written, so a repository is read once more this much later.
const SETTLING: Duration = Duration::from_secs(2);

/// What takes no serial, such as a removed worktree or a disk that is back, is seen within this time.
const LONGEST_TRUST: Duration = Duration::from_mins(5);

pub struct Backlog {
    pub repositories: Repositories,
    watched: Vec<WatchedRepository>,
    /// With `--all`, the folder of the known repositories is watched too.
    registry: Option<Stamp>,
    /// A damaged file is named at the first reading, and not at each.
    on_unreadable: fn(anyhow::Error),
}

struct WatchedRepository {
    known: KnownRepository,
    /// That of the file which holds the latest serial.
    stamp: Stamp,
    trusted_until: Instant,
    /// Its roster is in memory, and up to date.
    is_read: bool,
}

/// When a file was last written, if it is there.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Stamp(Option<SystemTime>);

impl Stamp {
    /// Takes the time of `path` anew, and says whether it has changed.
    pub fn renew(&mut self, path: &Path) -> bool {
        let now = Self(path.metadata().and_then(|file| file.modified()).ok());
        std::mem::replace(self, now) != now
    }
}

impl Backlog {
    pub fn of_one(known: KnownRepository) -> Self {
        Self {
            repositories: Repositories::default(),
            watched: vec![WatchedRepository::new(known)],
            registry: None,
            on_unreadable: note_unreadable,
        }
    }

    pub fn of_all(here: Option<&Checkout>) -> Result<Self> {
        let mut stamp = Stamp::default();
        stamp.renew(&registry::folder()?);
        let known = Repositories::known(here, note_unreadable)?;
        Ok(Self {
            repositories: Repositories::default(),
            watched: known.into_iter().map(WatchedRepository::new).collect(),
            registry: Some(stamp),
            on_unreadable: note_unreadable,
        })
    }

    pub fn known(&self) -> impl Iterator<Item = &KnownRepository> {
        self.watched.iter().map(|watched| &watched.known)
    }

    /// Has the repository at `root` count as changed.
    pub fn distrust(&mut self, root: &Path) {
        for watched in &mut self.watched {
            if watched.known.root == root {
                watched.trusted_until = Instant::now();
            }
        }
    }

    /// Says whether something may have happened in any repository.
    pub fn notice_changes(&mut self) -> Result<bool> {
        self.watch_new_repositories()?;
        let mut has_changed = false;
        for watched in &mut self.watched {
            if watched.take_staleness() {
                watched.is_read = false;
                has_changed = true;
            }
        }
        Ok(has_changed)
    }

    /// Frees the records, which are quicker to read again than they are worth keeping through a long sleep.
    pub fn forget(&mut self) {
        if self.repositories.rosters.is_empty() {
            return;
        }
        self.repositories.rosters = Vec::new();
        for watched in &mut self.watched {
            watched.is_read = false;
        }
        memory::release_unused();
    }

    /// Reads the repositories that have changed, or were forgotten.
    pub fn read(&mut self) -> Result<()> {
        let mut stale = Vec::new();
        for watched in &mut self.watched {
            if !watched.is_read {
                watched.is_read = true;
                stale.push(watched.known.clone());
            }
        }
        if stale.is_empty() {
            return Ok(());
        }
        let unreadable = std::mem::replace(&mut self.on_unreadable, drop);
        let all = &mut self.repositories;
        all.rosters
            .retain(|roster| !stale.iter().any(|known| is_roster_of(roster, known)));
        let read = Repositories::load(&stale, JobSelection::All, unreadable);
        all.rosters.extend(read.rosters);
        for unavailable in read.unavailable {
            // Without `--all` there is nothing else to go on with.
            ensure!(self.registry.is_some(), unavailable.error);
            if !all.unavailable.contains(&unavailable) {
                stderr::progress(unavailable.to_string());
                all.unavailable.push(unavailable);
            }
        }
        Ok(())
    }

    fn watch_new_repositories(&mut self) -> Result<()> {
        if let Some(stamp) = &mut self.registry
            && stamp.renew(&registry::folder()?)
        {
            for known in registry::all(drop)? {
                if !self.known().any(|watched| *watched == known) {
                    self.watched.push(WatchedRepository::new(known));
                }
            }
        }
        Ok(())
    }
}

impl WatchedRepository {
    fn new(known: KnownRepository) -> Self {
        Self {
            known,
            stamp: Stamp::default(),
            trusted_until: Instant::now(),
            is_read: false,
        }
    }

    /// Each new job, call and message takes a serial, so one look at a file tells whether there has been any.
    fn take_staleness(&mut self) -> bool {
        let now = Instant::now();
        if self.stamp.renew(&self.known.store.index().serial_file()) {
            self.trusted_until = now + SETTLING;
            return true;
        }
        if now >= self.trusted_until {
            self.trusted_until = now + LONGEST_TRUST;
            return true;
        }
        false
    }
}

/// The jobs that were queued or are being shipped, most urgent first.
pub fn managed_jobs(rosters: &[Roster]) -> Result<Vec<JobOverview<'_>>> {
    let mut rows = overview::of(rosters)?;
    rows.retain(|row| row.job.flags.is_for_work());
    Ok(rows)
}

#[expect(
    clippy::needless_pass_by_value,
    reason = "it is handed each error as a callback"
)]
fn note_unreadable(error: anyhow::Error) {
    stderr::progress(format!("{error:#}"));
}

fn is_roster_of(roster: &Roster, known: &KnownRepository) -> bool {
    roster.store == known.store && roster.checkout.root == known.root
}
