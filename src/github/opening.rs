//! Opening a pull request, and finding one that was opened.

use anyhow::Result;
use serde::Deserialize;

use super::client::{GitHub, escaped};
use super::error;
use super::repository::RepositoryFacts;

pub struct NewPull<'a> {
    pub title: &'a str,
    pub body: &'a str,
    pub head: &'a str,
    pub base: &'a str,
    pub is_draft: bool,
}

#[derive(Deserialize)]
pub struct OpenedPull {
    pub number: u64,
    pub html_url: String,
    pub head: PullHead,
    state: String,
    merged_at: Option<String>,
}

#[derive(Deserialize)]
pub struct PullHead {
    pub sha: String,
}

impl NewPull<'_> {
    pub fn open(&self, github: &GitHub) -> Result<OpenedPull> {
        // gh sends a raw field as it is, and reads nothing into it.
        let fields = [
            format!("--raw-field=title={}", self.title),
            format!("--raw-field=body={}", self.body),
            format!("--raw-field=head={}", self.head),
            format!("--raw-field=base={}", self.base),
            format!("--field=draft={}", self.is_draft),
        ];
        github.post_with("pulls", &fields)?.json()
    }
}

impl OpenedPull {
    pub fn read(github: &GitHub, number: u64) -> Result<Self> {
        github.read(&format!("pulls/{number}"))
    }

    /// The pull requests from the repository's own `branch`, whether open or not.
    pub fn of_branch(
        github: &GitHub,
        repository: &RepositoryFacts,
        branch: &str,
    ) -> Result<Vec<Self>> {
        let head = escaped(&format!("{}:{branch}", repository.owner()));
        let pulls = github.list(
            &format!("pulls?state=all&head={head}"),
            |page: Vec<Self>| page,
        )?;
        pulls.ok_or_else(|| error::refused("its pull requests cannot be read"))
    }

    pub fn is_open(&self) -> bool {
        self.state == "open"
    }

    pub fn is_merged(&self) -> bool {
        self.merged_at.is_some()
    }
}
