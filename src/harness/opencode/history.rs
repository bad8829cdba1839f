//! What the plugin records of a session, which itself is in opencode's database.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Deserialize;

use crate::file;
use crate::harness::interface::History;

/// The plugin writes the session's id here, once for each prompt that opencode took.
pub fn prompts_path(session_folder: &Path) -> PathBuf {
    session_folder.join("opencode-prompts")
}

/// The plugin keeps here, as a JSON array, what it adds to each request's history.
pub fn insertions_path(session_folder: &Path) -> PathBuf {
    session_folder.join("opencode-insertions.json")
}

#[derive(Deserialize)]
struct Insertion {
    /// The ids of the messages that it holds.
    ids: Vec<String>,
}

pub fn history(session_folder: &Path) -> Result<History> {
    let prompts = read(&prompts_path(session_folder))?.unwrap_or_default();
    Ok(History {
        prompts: prompts.lines().count(),
        own_id: prompts.lines().next().map(str::to_owned),
        messages: inserted_messages(&insertions_path(session_folder))?,
    })
}

fn inserted_messages(path: &Path) -> Result<Vec<String>> {
    let Some(json) = read(path)? else {
        return Ok(Vec::new());
    };
    let insertions: Vec<Insertion> = serde_json::from_str(&json)
        .with_context(|| format!("{} is damaged; move it away", path.display()))?;
    let ids = insertions.into_iter().flat_map(|insertion| insertion.ids);
    Ok(ids.collect())
}

fn read(path: &Path) -> Result<Option<String>> {
    file::optional(std::fs::read_to_string(path))
        .with_context(|| format!("cannot read {}", path.display()))
}
