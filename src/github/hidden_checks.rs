//! The checks of a commit, for a token that may not read check runs, as no fine-grained personal token may.
//!
//! Such a token can still read Actions' jobs and the commit statuses. Of the check runs of other apps it learns only how
//! many there are, and the state of all the commit's checks together.

use anyhow::Result;
use serde::Deserialize;

use super::actions::WorkflowRun;
use super::check::{CheckState, CiCheck, CommitStatus};
use super::client::{GitHub, escaped};
use super::pull::{MergeState, PullRequest};

/// The name of the one check that stands for all those that cannot be read.
const OTHER_APPS: &str = "the checks of other apps";

/// What GraphQL told of the checks that it withheld.
pub struct HiddenChecks {
    /// How many were withheld, or zero if even that is unknown.
    pub count: usize,
    /// The state of all the commit's checks together.
    pub overall: Option<CheckState>,
}

/// How much of what was withheld could be read another way.
#[derive(PartialEq)]
pub enum Recovery {
    Whole,
    /// Some check of another app may have failed.
    Partial,
    /// The jobs of the workflow runs cannot be read either.
    Refused,
}

#[derive(Deserialize)]
struct StatusPage {
    statuses: Vec<CommitStatus>,
}

impl HiddenChecks {
    /// Adds what can be read through REST to `checks`.
    pub fn recover(
        &self,
        github: &GitHub,
        pr: &PullRequest,
        runs: &[WorkflowRun],
        checks: &mut Vec<CiCheck>,
    ) -> Result<Recovery> {
        let mut found = statuses(github, &pr.head)?;
        for run in runs.iter().filter(|run| run.is_a_check()) {
            match run.jobs(github)? {
                Some(jobs) => found.extend(jobs),
                None => return Ok(Recovery::Refused),
            }
        }
        found.retain(|new| {
            !checks
                .iter()
                .any(|old| old.id == new.id && old.name == new.name)
        });
        let all_are_found = self.count > 0 && found.len() >= self.count;
        checks.extend(found);
        if all_are_found && self.is_explained_by(checks) {
            return Ok(Recovery::Whole);
        }

        let Some(state) = self.state_of_the_rest(pr, checks) else {
            return Ok(Recovery::Partial);
        };
        checks.push(CiCheck {
            name: OTHER_APPS.into(),
            state,
            ..CiCheck::default()
        });
        Ok(Recovery::Whole)
    }

    /// The count alone can mislead, since REST may list a job that GraphQL did not count.
    fn is_explained_by(&self, checks: &[CiCheck]) -> bool {
        self.overall.is_none_or(CheckState::is_good)
            || checks.iter().any(|check| !check.state.is_good())
    }

    /// What is known of the checks that stay unread, or `None` if one of them may have failed.
    fn state_of_the_rest(&self, pr: &PullRequest, found: &[CiCheck]) -> Option<CheckState> {
        match self.overall {
            Some(CheckState::Failed) => None,
            Some(state) => Some(state),
            None if found.iter().any(|check| check.state.is_pending()) => Some(CheckState::Queued),
            // GitHub calls a pull request clean only if every check has passed.
            None if pr.merge_state == MergeState::Clean && !found.is_empty() => {
                Some(CheckState::Passed)
            }
            None => None,
        }
    }
}

fn statuses(github: &GitHub, commit: &str) -> Result<Vec<CiCheck>> {
    let path = format!("commits/{}/status", escaped(commit));
    let statuses = github.list(&path, |page: StatusPage| page.statuses)?;
    Ok(statuses.into_iter().flatten().map(CiCheck::from).collect())
}
