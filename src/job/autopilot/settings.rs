//! The repository's settings under autopilot. They are the base's, so the head has no say in what runs.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::remote::RemoteBranch;
use crate::config::{
    self, BaseSettings, Config, REPOSITORY_CONFIG, REPOSITORY_ROLES, RepositorySettings,
    SettingsFile,
};
use crate::git::Checkout;
use crate::github::Look;
use crate::job::active::Job;
use crate::job::site::Site;
use crate::role::Roles;
use crate::{file, text};

#[derive(Clone, Copy, PartialEq)]
pub enum BaseAge {
    /// A look that may find nothing to do is not worth a fetch.
    LastFetched,
    Current,
}

/// The config with the base's settings, as they were last read.
pub fn config_of(job: &Job) -> Result<Config> {
    stored_config(job.site, &job.locked.folder.base_settings())
}

/// The config with the base's settings, as far as they can be known without a fetch. Nothing is written.
pub fn config_to_preview(site: &Site, stored: &Path, look: &Look) -> Result<Config> {
    if let Ok(base) = RemoteBranch::base(&site.checkout, look)
        && site.checkout.resolve(&base.reference)?.is_some()
    {
        return site.config.overlaid(read_at(&site.checkout, &base)?);
    }
    stored_config(site, stored)
}

fn stored_config(site: &Site, path: &Path) -> Result<Config> {
    let stored: BaseSettings = file::load(path)?.unwrap_or_default();
    site.config.overlaid(stored.settings)
}

/// Reads the base's settings, and has the job's run follow them. Says whether they have changed.
pub fn adopt(job: &mut Job, look: &Look, age: BaseAge) -> Result<bool> {
    let path = job.locked.folder.base_settings();
    let stored: BaseSettings = file::load(&path)?.unwrap_or_default();
    let read = read_base(&job.workspace.checkout, look, age)?;
    let now = BaseSettings {
        settings: read.unwrap_or_else(|| stored.settings.clone()),
        is_head_a_forks: look.pr.is_from_fork,
    };
    if now == stored {
        return Ok(false);
    }
    // A fault must not be stored, or no later call would get as far as the mended file.
    let config = job.site.config.overlaid(now.settings.clone())?;
    Roles::load(&config)?;
    file::save(&path, &now)?;
    job.spec = job.spec_of(job.spec.run)?;
    Ok(true)
}

/// Gives `None` if the base is not here, and nothing suggests that it is worth fetching.
fn read_base(checkout: &Checkout, look: &Look, age: BaseAge) -> Result<Option<RepositorySettings>> {
    let base = match RemoteBranch::base(checkout, look) {
        Err(_) if age == BaseAge::LastFetched => return Ok(None),
        base => base?,
    };
    if age == BaseAge::Current {
        base.fetch(checkout)?;
    } else if checkout.resolve(&base.reference)?.is_none() {
        if !checkout.root.join(REPOSITORY_CONFIG).exists() {
            return Ok(None);
        }
        base.fetch(checkout)?;
    }
    Ok(Some(read_at(checkout, &base)?))
}

fn read_at(checkout: &Checkout, base: &RemoteBranch) -> Result<RepositorySettings> {
    let listing = checkout
        .git(["ls-tree", "-z", &base.reference, "--", REPOSITORY_CONFIG])
        .arg(format!("{REPOSITORY_ROLES}/"))
        .text()?;
    let mut settings = RepositorySettings::default();
    for (entry, name) in listing.split('\0').filter_map(|line| line.split_once('\t')) {
        if name == REPOSITORY_CONFIG {
            settings.config = Some(read_file(checkout, base, entry, name)?);
        } else if config::is_role_file(Path::new(name)) {
            settings.roles.push(read_file(checkout, base, entry, name)?);
        }
    }
    Ok(settings)
}

/// `entry` is the file's mode, kind and id, as `git ls-tree` prints them.
fn read_file(
    checkout: &Checkout,
    base: &RemoteBranch,
    entry: &str,
    name: &str,
) -> Result<SettingsFile> {
    let shown = format!("{}:{name}", base.short_name());
    ensure!(
        entry.starts_with("100"),
        "{shown} is not a plain file; commit the text itself"
    );
    let id = entry.rsplit(' ').next().unwrap_or_default();
    let bytes = checkout.git(["cat-file", "blob", id]).bytes()?;
    Ok(SettingsFile {
        text: text::read(&bytes[..]).with_context(|| format!("cannot read {shown}"))?,
        path: shown.into(),
    })
}
