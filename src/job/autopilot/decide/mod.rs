//! The green rule, and what to do while it is not met. `docs/autopilot.md` states it in words.

#[cfg(test)]
mod tests;

use jiff::{SignedDuration, Timestamp};

use super::memory::Memory;
use super::replies::DRAFT_REVIEW_IS_OPEN;
use super::survey::{Survey, listed};
use crate::github::{CheckState, CiCheck, MergeState, Mergeability, PullState, ReviewDecision};
use crate::outcome::{Outcome, Reason};
use crate::run::streak;
use crate::text;

/// How long GitHub may take to act on a push or a re-run.
const SETTLING: SignedDuration = SignedDuration::from_mins(2);

/// How long a check that ought to exist may stay away before a person is called.
const GRACE: SignedDuration = SignedDuration::from_mins(10);

/// How long something that has no time limit of its own is waited for.
const DAY: SignedDuration = SignedDuration::from_hours(24);

const MOST_ROUNDS: u32 = streak::MOST_FAILURES;
const MOST_FIXES: usize = 2;

const TOKEN_HIDES_CHECK_RUNS: &str = "This token may not read check runs, as no fine-grained personal access token \
    may. Give gh a classic token with the scopes repo and workflow, or an app's token that can read checks.";

#[derive(Debug, PartialEq)]
pub enum Decision {
    StartRound,
    Rerun(Vec<CiCheck>),
    /// It holds what is waited for.
    Wait(String),
    End(Outcome),
}

/// A pull request, with what autopilot remembers of it, at one moment.
pub struct Situation<'a> {
    pub survey: &'a Survey,
    pub memory: &'a Memory,
    pub now: Timestamp,
}

impl Situation<'_> {
    /// `has_new_task` is whether the run holds something of the user's that the agent has not been given.
    pub fn decide(&self, has_new_task: bool) -> Decision {
        let has_task = has_new_task || self.memory.owes_task;
        let decision = self
            .if_ended(has_task)
            .or_else(|| self.if_stale())
            .or_else(|| self.if_there_is_work(has_task))
            .unwrap_or_else(|| self.verdict());
        // GitHub refuses a push to a queued branch, and takes the pull request out of the queue if it has to.
        let would_act = matches!(decision, Decision::StartRound | Decision::Rerun(_));
        if would_act && self.survey.look.pr.is_in_merge_queue {
            return Decision::Wait("the merge queue".into());
        }
        decision
    }

    /// The verdict on the pull request as GitHub shows it, whatever the agent still owes.
    pub fn is_green(&self) -> bool {
        if !self.survey.problems().is_empty() || self.if_stale().is_some() {
            return false;
        }
        matches!(self.verdict(), Decision::End(outcome) if outcome.is_ready())
    }

    /// Gives a dead end if nothing is wrong but failures that have each outlived two fixes.
    pub fn if_same_failures(&self, fingerprints: &[String]) -> Option<Outcome> {
        let has_other_work =
            self.survey.look.pr.has_conflict() || !self.survey.feedback.questions.is_empty();
        if fingerprints.is_empty() || has_other_work {
            return None;
        }
        for fingerprint in fingerprints {
            let fixes = self
                .memory
                .tried
                .iter()
                .filter(|tried| *tried == fingerprint);
            if fixes.count() < MOST_FIXES {
                return None;
            }
        }
        let failing = listed(&self.survey.failing());
        Some(no_progress(&format!(
            "The same failure came back after two fixes: {failing}."
        )))
    }

    fn if_ended(&self, has_task: bool) -> Option<Decision> {
        let outcome = match self.survey.look.pr.state {
            PullState::Open => return None,
            PullState::Merged if has_task => Outcome::because(
                Reason::NeedsPerson,
                "The pull request was merged before the task could reach it. Start a new job for that.",
            ),
            PullState::Merged => Outcome::ready("The pull request is merged."),
            PullState::Closed => Outcome::because(
                Reason::PrClosed,
                "The pull request was closed without a merge.",
            ),
        };
        Some(Decision::End(outcome))
    }

    /// What GitHub shows is no evidence while it is about an older head.
    fn if_stale(&self) -> Option<Decision> {
        let unseen_push = self.memory.unseen_push(&self.survey.look.pr.head);
        if let Some(push) = unseen_push
            && self.has_passed(GRACE, Some(push.at))
        {
            return Some(needs_person(&format!(
                "{} was pushed, but the pull request does not show it. Check its branch, then run `handoff resume JOB --now`.",
                push.head
            )));
        }
        if unseen_push.is_some() || self.survey.look.is_lagging {
            return Some(self.wait_for_github("show the newest push"));
        }
        None
    }

    fn if_there_is_work(&self, has_task: bool) -> Option<Decision> {
        let problems = self.survey.problems();
        if problems.is_empty() && !has_task {
            return None;
        }
        if let Some(stuck) = &self.memory.stuck
            && problems.is_subset(&stuck.problems)
        {
            return Some(Decision::End(stuck.outcome.clone()));
        }
        if self.memory.streak >= MOST_ROUNDS && !has_task {
            let cause = format!(
                "After {MOST_ROUNDS} rounds there is still work: {}.",
                self.survey.trouble()
            );
            return Some(Decision::End(no_progress(&cause)));
        }
        Some(Decision::StartRound)
    }

    /// Judges a pull request that has nothing for the agent to fix.
    fn verdict(&self) -> Decision {
        self.if_unreadable()
            .or_else(|| self.if_never_started())
            .or_else(|| self.if_unfinished())
            .or_else(|| self.if_cancelled())
            .or_else(|| self.if_absent())
            .or_else(|| self.if_late())
            .or_else(|| self.if_reviewers_wait())
            .unwrap_or_else(|| self.green_if_mergeable())
    }

    fn if_unreadable(&self) -> Option<Decision> {
        let look = &self.survey.look;
        let cause = match (&look.withheld, &self.survey.feedback.unknown_login) {
            (Some(cause), _) => cause.clone(),
            (None, Some(login)) => format!("the permission of {login} cannot be read"),
            (None, None) => return None,
        };
        let advice = if look.hides_check_runs {
            TOKEN_HIDES_CHECK_RUNS
        } else {
            "Give gh a token with write access to the repository that can read checks, statuses and actions."
        };
        let summary = format!("The pull request cannot be called green: {cause}. {advice}");
        let outcome = Outcome::because(Reason::GithubError, summary).with_error(cause);
        Some(Decision::End(outcome))
    }

    fn if_never_started(&self) -> Option<Decision> {
        let first = self
            .survey
            .checks
            .that_are(CheckState::NeverStarted)
            .next()?;
        let cause = match first.output.trim() {
            "" => "The job's page on GitHub says why, often an unpaid bill.".to_owned(),
            words => format!("GitHub says: {}", text::head(words, 500)),
        };
        Some(needs_person(&format!(
            "Jobs were never started: {}. {cause}\nRe-run them once that is settled.",
            self.names(CheckState::NeverStarted)
        )))
    }

    fn if_unfinished(&self) -> Option<Decision> {
        let unapproved = self.names(CheckState::AwaitsApproval);
        if !unapproved.is_empty() {
            return Some(needs_person(&format!(
                "Runs await approval on GitHub: {unapproved}."
            )));
        }
        let names = listed(&self.survey.pending());
        if names.is_empty() {
            return None;
        }
        let checks = self.survey.checks.counted.iter();
        let mut pending = checks.filter(|check| check.state.is_pending());
        if pending.all(|check| self.is_overdue(check)) {
            return Some(needs_person(&format!(
                "These checks have been pending for over a day, and may wait for a person: {names}. See to them, or \
                 name them in [autopilot] ignore_checks."
            )));
        }
        Some(Decision::Wait(names))
    }

    /// Actions ends its own jobs in time. A status, or another app's check, can stay pending for ever.
    fn is_overdue(&self, check: &CiCheck) -> bool {
        check.run.is_none() && self.has_passed(DAY, check.started_at.or(self.memory.head_since))
    }

    fn if_cancelled(&self) -> Option<Decision> {
        let cancelled: Vec<&CiCheck> = self.survey.checks.that_are(CheckState::Cancelled).collect();
        if cancelled.is_empty() {
            return None;
        }
        let untried: Vec<CiCheck> = cancelled
            .iter()
            .filter(|check| !self.was_rerun(check))
            .map(|&check| check.clone())
            .collect();
        if !untried.is_empty() {
            return Some(Decision::Rerun(untried));
        }
        let names = self.names(CheckState::Cancelled);
        if cancelled.iter().any(|check| self.rerun_is_starting(check)) {
            return Some(Decision::Wait(format!("the re-run of {names}")));
        }
        Some(needs_person(&format!(
            "Checks were cancelled, and one re-run did not mend that: {names}. Re-run them on GitHub."
        )))
    }

    fn was_rerun(&self, check: &CiCheck) -> bool {
        let repeated_runs = &self.survey.checks.repeated_runs;
        self.memory.rerun_of(check).is_some()
            || check.run.is_some_and(|run| repeated_runs.contains(&run))
    }

    /// Whether GitHub has only just accepted a re-run of this very attempt.
    fn rerun_is_starting(&self, check: &CiCheck) -> bool {
        let Some(rerun) = self.memory.rerun_of(check) else {
            return false;
        };
        let is_same_attempt = rerun.id == check.id && rerun.completed_at == check.completed_at;
        is_same_attempt
            && rerun.accepted_at.is_some()
            && !self.has_passed(SETTLING, rerun.accepted_at)
    }

    /// Waits a while for what ought to have reported, and has not.
    fn if_absent(&self) -> Option<Decision> {
        let required = self.survey.missing_required();
        let awaited = if !required.is_empty() {
            format!("required checks to report ({})", listed(&required))
        } else if self.survey.checks.is_empty() && !self.survey.has_no_ci {
            "the first check to report".into()
        } else if self.is_blocked_without_cause() {
            "a branch rule that blocks the merge".into()
        } else {
            return None;
        };
        if !self.has_passed(GRACE, self.memory.quiet_since) {
            return Some(Decision::Wait(awaited));
        }
        let advice = if self.survey.look.hides_check_runs {
            TOKEN_HIDES_CHECK_RUNS
        } else {
            "Check the base's rules, and the workflows' triggers and path filters; a push with GITHUB_TOKEN starts no \
             workflow."
        };
        Some(needs_person(&format!(
            "Nothing is running, and the pull request still waits for {awaited}. {advice}"
        )))
    }

    /// GitHub's `BLOCKED` may stand for a requirement on CI that autopilot cannot see or does not know.
    fn is_blocked_without_cause(&self) -> bool {
        let Survey {
            look,
            rules,
            checks,
            ..
        } = self.survey;
        if look.pr.merge_state != MergeState::Blocked {
            return false;
        }
        let awaits_review = !matches!(
            look.pr.review_decision,
            None | Some(ReviewDecision::Approved)
        );
        let has_cause = look.pr.is_draft
            || look.pr.is_in_merge_queue
            || awaits_review
            || self.survey.changes_requested()
            || rules.may_block_the_merge(look)
            || checks.may_block_the_merge(&rules.required_checks);
        rules.is_refused || !has_cause
    }

    /// A quick check may pass before a slow one, or the one that failed, has even registered.
    fn if_late(&self) -> Option<Decision> {
        let mut expected = self.survey.late_checks.clone();
        if let Some(push) = &self.memory.push
            && !self.has_passed(SETTLING, Some(push.at))
        {
            expected.extend(push.fixed.iter().cloned());
        }
        let late = self.survey.checks.missing(&expected);
        if late.is_empty() {
            return None;
        }
        Some(Decision::Wait(listed(&late)))
    }

    fn if_reviewers_wait(&self) -> Option<Decision> {
        // Only a draft review keeps a reply from being posted before a decision.
        if !self.survey.replies.is_empty() {
            return Some(needs_person(DRAFT_REVIEW_IS_OPEN));
        }
        if self.survey.changes_requested() {
            return Some(needs_person(
                "A reviewer has requested changes, and nothing is left to answer. Ask for a new review.",
            ));
        }
        None
    }

    fn green_if_mergeable(&self) -> Decision {
        if self.survey.look.pr.mergeable != Mergeability::Mergeable {
            return self.wait_for_github("say whether it can be merged");
        }
        let summary = if self.survey.look.pr.is_in_merge_queue {
            "The pull request is green, and in the merge queue."
        } else if self.survey.has_no_ci {
            "The pull request is green; it has no CI."
        } else {
            "The pull request is green."
        };
        Decision::End(Outcome::ready(summary))
    }

    fn wait_for_github(&self, action: &str) -> Decision {
        if self.has_passed(DAY, self.memory.behind_since) {
            return needs_person(&format!(
                "After a day, GitHub has yet to {action}. Push again, or close and reopen the pull request."
            ));
        }
        Decision::Wait(format!("GitHub to {action}"))
    }

    fn has_passed(&self, duration: SignedDuration, since: Option<Timestamp>) -> bool {
        since.is_some_and(|since| self.now.duration_since(since) >= duration)
    }

    fn names(&self, wanted: CheckState) -> String {
        listed(&self.survey.checks.names(|state| state == wanted))
    }
}

pub fn no_progress(cause: &str) -> Outcome {
    let summary = format!("{cause} To go on, push or comment, or run `handoff resume JOB --now`.");
    Outcome::because(Reason::NoProgress, summary)
}

fn needs_person(summary: &str) -> Decision {
    Decision::End(Outcome::because(Reason::NeedsPerson, summary))
}
