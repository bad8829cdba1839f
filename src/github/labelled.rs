//! The issues that carry a label.

use anyhow::Result;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::client::{GitHub, escaped};
use super::error;
use super::issue::HostedUser;
use super::repository::RepositoryFacts;

#[derive(Deserialize)]
pub struct LabelledIssue {
    pub number: u64,
    /// This is `None` for a deleted account.
    pub user: Option<HostedUser>,
    state: String,
    labels: Vec<Label>,
    pull_request: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Label {
    name: String,
}

impl LabelledIssue {
    /// The open issues with that label, oldest first.
    pub fn list(github: &GitHub, label: &str) -> Result<Vec<Self>> {
        let path = format!("issues?state=open&labels={}", escaped(label));
        let listed = github.list(&path, |page: Vec<Self>| page)?;
        let mut issues = listed.ok_or_else(|| error::refused("its issues cannot be read"))?;
        // A repository that cannot be found has an empty list too, and must not pass for one with nothing to do.
        if issues.is_empty() {
            RepositoryFacts::read(github)?;
        }
        // GitHub lists pull requests as issues too.
        issues.retain(|issue| issue.pull_request.is_none() && issue.has_label(label));
        issues.sort_by_key(|issue| issue.number);
        issues.dedup_by_key(|issue| issue.number);
        Ok(issues)
    }

    /// Gives `None` for an issue that was deleted.
    pub fn read(github: &GitHub, number: u64) -> Result<Option<Self>> {
        let path = format!("issues/{number}");
        let response = github.get(&path)?;
        match response.status {
            404 => Err(error::not_found(&github.name(), &path)),
            410 => Ok(None),
            _ => Ok(Some(response.json()?)),
        }
    }

    pub fn is_open(&self) -> bool {
        self.state == "open"
    }

    /// GitHub ignores the case of a label's name.
    pub fn has_label(&self, wanted: &str) -> bool {
        let wanted = wanted.to_lowercase();
        let mut labels = self.labels.iter();
        labels.any(|label| label.name.to_lowercase() == wanted)
    }
}
