//! The jobs of many repositories at once.

use std::fmt;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde::Serialize;

use super::roster::Roster;
use super::selection::JobSelection;
use crate::git::Checkout;
use crate::process::on_each_core;
use crate::store::Store;
use crate::store::registry::{self, KnownRepository};

#[derive(Default)]
pub struct Repositories {
    pub rosters: Vec<Roster>,
    pub unavailable: Vec<UnavailableRepository>,
}

/// A known repository whose jobs cannot be read now.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct UnavailableRepository {
    pub repository: PathBuf,
    pub error: String,
}

impl Repositories {
    /// Every repository that has had a job. That of `here` may have had its jobs in another place, or before it was known.
    pub fn known(
        here: Option<&Checkout>,
        unreadable: fn(anyhow::Error),
    ) -> Result<Vec<KnownRepository>> {
        let mut own = None;
        if let Some(checkout) = here
            && let Ok(store) = Store::of(checkout)
            && store.root.exists()
        {
            registry::remember(&store, checkout);
            own = Some(KnownRepository::of(&store, checkout));
        }
        let mut known = registry::all(unreadable)?;
        known.extend(own.filter(|own| !known.contains(own)));
        Ok(known)
    }

    /// Reads them side by side, and keeps their order. One that cannot be read hides no other.
    pub fn load(
        known: &[KnownRepository],
        selection: JobSelection,
        unreadable: fn(anyhow::Error),
    ) -> Self {
        let loaded = on_each_core(known, 1, |known| load_roster(known, selection, unreadable));
        let mut all = Self::default();
        for (repository, roster) in known.iter().zip(loaded) {
            match roster {
                Ok(roster) => all.rosters.push(roster),
                Err(error) => all.unavailable.push(UnavailableRepository {
                    repository: repository.root.clone(),
                    error: format!("{error:#}"),
                }),
            }
        }
        all
    }
}

impl fmt::Display for UnavailableRepository {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let repository = self.repository.display();
        write!(formatter, "{repository} is left out: {}", self.error)
    }
}

fn load_roster(
    known: &KnownRepository,
    selection: JobSelection,
    unreadable: fn(anyhow::Error),
) -> Result<Roster> {
    ensure!(
        known.is_in_place(),
        "it has moved, or its disk is away. Run `handoff status --all` in its new place, or delete {} to forget it",
        known.entry()?.display()
    );
    Roster::select(
        known.store.clone(),
        checkout_of(known)?,
        selection,
        unreadable,
    )
}

/// Listing jobs needs only the folders. Those of a usual main checkout are plain without git, and its HEAD is not read.
fn checkout_of(known: &KnownRepository) -> Result<Checkout> {
    let git_dir = known.root.join(".git");
    if !git_dir.symlink_metadata()?.is_dir() {
        return Ok(Checkout {
            root: known.root.clone(),
            ..Checkout::find(&known.root)?
        });
    }
    Ok(Checkout {
        root: known.root.clone(),
        common_dir: git_dir.clone(),
        git_dir,
        head: None,
        branch: None,
    })
}
