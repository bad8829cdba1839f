//! The repository itself, as gh places it.

use anyhow::Result;
use serde::Deserialize;

use super::client::{GitHub, escaped};

#[derive(Deserialize)]
pub struct RepositoryFacts {
    /// This reads `owner/name`.
    pub full_name: String,
    pub default_branch: String,
    #[serde(default)]
    permissions: RepositoryRights,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct RepositoryRights {
    pull: bool,
    push: bool,
}

impl RepositoryFacts {
    pub fn read(github: &GitHub) -> Result<Self> {
        github.read("")
    }

    pub fn has_branch(github: &GitHub, branch: &str) -> Result<bool> {
        let response = github.get(&format!("branches/{}", escaped(branch)))?;
        if response.status == 404 {
            return Ok(false);
        }
        response.json::<serde::de::IgnoredAny>()?;
        Ok(true)
    }

    /// An app's token is told that it has no rights at all, not even to read, so that answer rules nothing out.
    pub fn may_push(&self) -> bool {
        self.permissions.push || !self.permissions.pull
    }

    pub fn owner(&self) -> &str {
        self.full_name.split('/').next().unwrap_or_default()
    }
}
