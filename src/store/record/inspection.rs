//! What is kept for the inspection of a job's work, and what it found.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::git::Operation;
use crate::outcome::{Caution, CautionKind, Finding, Outcome, Reason};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct InspectionRecord {
    /// The checkout as the agent got it, until the runner has seen what the agent left.
    pub handover: Option<Handover>,
    /// What the job's agents did that no tree shows.
    pub traces: Traces,
    /// The tree on which a check first failed, unless the job has been `ready` since.
    pub failed_check: Option<String>,
    /// The same, for the pull request's CI.
    pub failed_ci: Option<String>,
    /// What the latest inspection found.
    pub findings: Vec<Finding>,
    /// What the person was told of, and went on from.
    pub accepted: Vec<Finding>,
    /// Under autopilot, the pull request's head at the latest inspection.
    pub pushed: Option<String>,
    pub judged: Option<JudgedWork>,
    /// Those of the job's cautions that came from its workspace, which the next inspection replaces.
    pub said: Vec<Caution>,
}

/// The work on which the agent's report of `ready` was last judged.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct JudgedWork {
    pub report: Outcome,
    /// Why the work was not `ready` after all, if it was not.
    pub reason: Option<Reason>,
    pub head: Option<String>,
    /// A digest of the job's own files.
    pub files: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Handover {
    pub time: Timestamp,
    pub head: Option<String>,
    pub present: Leftovers,
}

/// The things in a checkout that are in no tree.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Leftovers {
    pub operation: Option<Operation>,
    pub unmerged: BTreeSet<String>,
    pub ignored_links: BTreeSet<String>,
    pub repositories: BTreeSet<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Traces {
    pub made: Leftovers,
    /// The ignored files that the `write` or `edit` tool made.
    pub ignored_writes: BTreeSet<String>,
    pub imports: BTreeSet<Import>,
    pub unseen: Vec<UnseenCommit>,
    /// HEAD as the last agent left it, if all of the job's work was committed.
    pub committed_head: Option<String>,
}

/// Other people's commits came into the checkout: those that `theirs` has and `ours` lacks.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Import {
    pub ours: String,
    pub theirs: String,
}

/// A commit of the job's work that was made or pushed by a git that the guard did not see.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct UnseenCommit {
    pub id: String,
    /// The remote branches that it was pushed to, such as `origin/main`.
    pub pushed_to: Vec<String>,
    pub reached_protected: bool,
}

impl InspectionRecord {
    /// The cautions that keep the job from being `ready`.
    pub fn obstacles(&self) -> Vec<Caution> {
        let mut obstacles = Vec::new();
        for finding in &self.findings {
            let is_accepted = finding.can_be_accepted() && finding.is_within(&self.accepted);
            if finding.stops_ready && !is_accepted {
                obstacles.push(finding.caution());
            }
        }
        obstacles
    }

    /// The outcome of work that was `reported` ready, if obstacles hold it back.
    pub fn hold(&self, reported: &Outcome) -> Option<Outcome> {
        let obstacles = self.obstacles();
        if obstacles.is_empty() {
            return None;
        }
        let mut kinds: Vec<String> = obstacles
            .iter()
            .map(|caution| caution.kind.to_string())
            .collect();
        kinds.dedup();
        let summary = format!(
            "Not ready because of a caution: {}. Mend the work, or resume the job with a follow-up or --now.\n\
             The report was: {}",
            kinds.join(", "),
            reported.summary
        );
        Some(Outcome::because(Reason::NeedsPerson, summary))
    }

    /// Notes that the person has had the findings in a result, and has asked to go on.
    pub fn accept_findings(&mut self) {
        for finding in &self.findings {
            if finding.stops_ready && !self.accepted.contains(finding) {
                self.accepted.push(finding.clone());
            }
        }
    }
}

impl Finding {
    /// The headline of the one `conflict` that the person can accept. Stored findings are known by it.
    pub const POSSIBLE_EXAMPLE: &str = "Conflict markers, which may be an example, were added to";

    fn can_be_accepted(&self) -> bool {
        match self.kind {
            CautionKind::Conflict => self.headline == Self::POSSIBLE_EXAMPLE,
            CautionKind::Secret => false,
            _ => true,
        }
    }
}

impl Leftovers {
    /// Adds what `now` has and `before` had not.
    pub fn add_new(&mut self, before: &Self, now: &Self) {
        self.unmerged.extend(&now.unmerged - &before.unmerged);
        self.ignored_links
            .extend(&now.ignored_links - &before.ignored_links);
        self.repositories
            .extend(&now.repositories - &before.repositories);
        if now.operation != before.operation {
            self.operation.clone_from(&now.operation);
        }
    }

    /// Forgets what is no longer there.
    pub fn keep_present(&mut self, now: &Self) {
        self.unmerged = &self.unmerged & &now.unmerged;
        self.ignored_links = &self.ignored_links & &now.ignored_links;
        self.repositories = &self.repositories & &now.repositories;
        if self.operation != now.operation {
            self.operation = None;
        }
    }
}
