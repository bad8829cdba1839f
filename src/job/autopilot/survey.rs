//! Everything that a decision rests on.

use std::collections::BTreeSet;

use super::checks::HeadChecks;
use super::feedback::{Feedback, Question};
use crate::github::{
    BranchRules, CheckState, Look, Mergeability, PullComment, PullState, ReviewDecision,
};
use crate::outcome::{PrState, PrSummary};
use crate::text;

#[derive(Clone, Debug, Default)]
pub struct Survey {
    pub look: Look,
    pub checks: HeadChecks,
    /// Its questions are only those that the agent has not answered.
    pub feedback: Feedback,
    /// The agent's answers that are still wanted, and are not posted yet.
    pub replies: Vec<Reply>,
    /// They are read only when all else is green.
    pub rules: BranchRules,
    /// Whether the head has no checks, and nothing suggests that it ever will.
    pub has_no_ci: bool,
    /// The checks that earlier commits had, and that this head is too new to have done without.
    pub late_checks: Vec<String>,
    /// Whether someone with write permission has written since the last look.
    pub has_news: bool,
}

#[derive(Clone, Debug)]
pub struct Reply {
    pub question: Question,
    pub text: String,
}

impl Survey {
    pub fn failing(&self) -> Vec<String> {
        self.checks.names(|state| state == CheckState::Failed)
    }

    pub fn pending(&self) -> Vec<String> {
        self.checks.names(CheckState::is_pending)
    }

    /// The required checks and workflows that have not reported.
    pub fn missing_required(&self) -> Vec<String> {
        let mut required = self.rules.required_checks.clone();
        required.extend(self.rules.missing_workflows(&self.look.runs));
        self.checks.missing(&required)
    }

    /// Whether GitHub has yet to show the newest push, or to work out whether it merges.
    pub fn github_is_behind(&self) -> bool {
        self.look.is_lagging || self.look.pr.mergeable == Mergeability::Unknown
    }

    pub fn changes_requested(&self) -> bool {
        self.feedback.has_objection
            || self.look.pr.review_decision == Some(ReviewDecision::ChangesRequested)
    }

    /// What the agent could work on, each under a name that stays the same from look to look.
    pub fn problems(&self) -> BTreeSet<String> {
        let mut problems = BTreeSet::new();
        if self.look.pr.has_conflict() {
            problems.insert("conflict".into());
        }
        for name in self.failing() {
            problems.insert(format!("check {name}"));
        }
        for question in &self.feedback.questions {
            problems.insert(format!("comment {}", question.id()));
        }
        problems
    }

    /// The problems, in words for a person.
    pub fn trouble(&self) -> String {
        let mut parts = Vec::new();
        if self.look.pr.has_conflict() {
            parts.push(format!("a conflict with {}", self.look.pr.base));
        }
        let failing = self.failing();
        if !failing.is_empty() {
            parts.push(format!("failing checks ({})", listed(&failing)));
        }
        let questions = &self.feedback.questions;
        let requests = questions
            .iter()
            .filter(|question| question.is_request())
            .count();
        if requests > 0 {
            parts.push(format!("requests from reviewers ({requests})"));
        }
        let threads = questions.len() - requests;
        if threads > 0 {
            parts.push(format!("waiting review threads ({threads})"));
        }
        parts.join(", ")
    }

    /// The remarks that are neither among the ids in `shown`, nor waiting for an answer.
    pub fn unseen_remarks(&self, shown: &BTreeSet<String>) -> Vec<&PullComment> {
        let questions = &self.feedback.questions;
        self.feedback
            .remarks
            .iter()
            .map(|remark| &remark.comment)
            .filter(|comment| !shown.contains(&comment.id))
            .filter(|comment| !questions.iter().any(|question| question.id() == comment.id))
            .collect()
    }

    /// The result's `pr`.
    pub fn summary(&self, is_green: bool, rounds: u32) -> PrSummary {
        let mut pending = self.checks.names(CheckState::is_unfinished);
        let absent: BTreeSet<String> = self
            .missing_required()
            .into_iter()
            .chain(self.late_checks.clone())
            .collect();
        pending.extend(absent);
        PrSummary {
            number: self.look.pr.number,
            url: self.look.pr.url.clone(),
            head: self.look.pr.head.clone(),
            state: self.state(is_green),
            failing: self.checks.names(CheckState::is_bad),
            pending,
            open_threads: self.look.threads.len(),
            rounds,
        }
    }

    fn state(&self, is_green: bool) -> PrState {
        let has_failure = !self.checks.names(CheckState::is_bad).is_empty();
        let reviewers_wait = !self.feedback.questions.is_empty()
            || !self.replies.is_empty()
            || self.changes_requested();
        match self.look.pr.state {
            PullState::Merged => PrState::Merged,
            PullState::Closed => PrState::Closed,
            PullState::Open if is_green => PrState::Green,
            PullState::Open if self.look.pr.has_conflict() => PrState::Conflicts,
            PullState::Open if has_failure => PrState::Failing,
            PullState::Open if reviewers_wait => PrState::Threads,
            PullState::Open => PrState::Pending,
        }
    }
}

/// The first few names, for a sentence.
pub fn listed(names: &[String]) -> String {
    text::first_few(names, 5)
}
