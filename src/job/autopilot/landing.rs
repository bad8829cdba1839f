//! What a round left on the remote, by git's word and not the agent's, and what that means for the next.

use anyhow::Result;
use jiff::Timestamp;

use super::branch::is_ancestor;
use super::decide::no_progress;
use super::memory::{LastPush, Memory, Round};
use super::remote::RemoteBranch;
use super::replies;
use crate::git::Checkout;
use crate::outcome::{Outcome, Reason};

#[derive(Default)]
pub struct Landing {
    pub tip: String,
    /// The branch's earlier tips since the round began. There are none if it has not moved.
    replaced: Vec<String>,
    /// Whether the branch has moved, and the checkout has all of it.
    pub by_agent: bool,
    has_unpushed_work: bool,
}

impl Landing {
    /// `start` is the head at the round's start, and `has_edits` is whether the agent has uncommitted changes.
    pub fn find(
        checkout: &Checkout,
        remote: &RemoteBranch,
        start: &str,
        has_edits: bool,
    ) -> Result<Self> {
        let tip = match remote.fetch(checkout) {
            Ok(tip) => tip,
            // A merge may have deleted the branch. The last tip known then stands in.
            Err(_) => checkout.git(["rev-parse", &remote.reference]).text()?,
        };
        let has_moved = tip != start;
        let new_commits = checkout.git(["rev-list", &tip, "--not", start]).text()?;
        let replaced = new_commits
            .lines()
            .chain([start])
            .filter(|commit| *commit != tip)
            .map(str::to_owned)
            .collect();
        let has_unpushed_commits = !is_ancestor(checkout, "HEAD", &tip)?;
        let has_committed = !is_ancestor(checkout, "HEAD", start)?;
        Ok(Self {
            replaced,
            by_agent: has_moved && is_ancestor(checkout, &tip, "HEAD")?,
            // Beside the agent's own commit, what stays uncommitted is taken for scratch files.
            has_unpushed_work: has_unpushed_commits || (has_edits && !has_committed),
            tip,
        })
    }

    /// The commit that the agent pushed.
    pub fn pushed(&self) -> Option<&str> {
        self.by_agent.then_some(&self.tip)
    }

    /// Notes the push and, if the round is over, counts it.
    pub fn record(&self, round: Round, outcome: &Outcome, memory: &mut Memory, now: Timestamp) {
        if self.has_moved() {
            memory.push = Some(LastPush {
                head: self.tip.clone(),
                at: now,
                by_agent: self.by_agent,
                replaced: self.replaced.clone(),
                fixed: round.failing.clone(),
            });
        }
        let dead_end = match outcome.reason {
            None => self.take_report(&round, &outcome.summary, memory),
            Some(Reason::AgentBlocked | Reason::AgentFailed | Reason::NeedsPerson) => {
                Some(outcome.clone())
            }
            // A round that pushes and then fails each time must still run out of rounds.
            Some(reason) if self.by_agent && matches!(reason.exit_code(), 1 | 124) => None,
            // The round was cut short, and goes on in a later call.
            Some(_) => return,
        };

        memory.round = None;
        memory.rounds += 1;
        memory.streak += 1;
        if self.by_agent {
            memory.tried.extend(round.fingerprints);
        }
        if let Some(outcome) = dead_end {
            memory.give_up(outcome, round.problems);
        }
    }

    fn has_moved(&self) -> bool {
        !self.replaced.is_empty()
    }

    /// Takes in a report of `ready`. Gives a dead end if the remote does not bear it out.
    fn take_report(&self, round: &Round, summary: &str, memory: &mut Memory) -> Option<Outcome> {
        if self.has_unpushed_work {
            return Some(no_progress(
                "The agent reported ready, but its work is not pushed.",
            ));
        }
        memory.owes_task = false;
        let answers = replies::from_report(summary, round, self.pushed());
        if answers.is_empty() && !self.has_moved() {
            return Some(no_progress("The last round changed nothing."));
        }
        memory.answers.extend(answers);
        None
    }
}

#[cfg(test)]
mod tests {
    use Reason::*;

    use super::*;

    fn idle() -> Landing {
        Landing::default()
    }

    fn unpushed() -> Landing {
        Landing {
            has_unpushed_work: true,
            ..idle()
        }
    }

    fn pushed() -> Landing {
        Landing {
            replaced: vec!["old".into()],
            by_agent: true,
            ..idle()
        }
    }

    #[test]
    fn what_each_end_of_a_round_leaves() {
        for (landing, reason, rounds, dead_end, owes_task) in [
            (pushed(), None, 1, None, false),
            (idle(), None, 1, Some(NoProgress), false),
            (unpushed(), None, 1, Some(NoProgress), true),
            (pushed(), Some(AgentBlocked), 1, Some(AgentBlocked), true),
            (pushed(), Some(Timeout), 1, None, true),
            (idle(), Some(Timeout), 0, None, true),
            (pushed(), Some(UsageLimit), 0, None, true),
        ] {
            let mut memory = Memory {
                owes_task: true,
                ..Memory::default()
            };
            let outcome = Outcome {
                reason,
                ..Outcome::default()
            };

            landing.record(
                Round::default(),
                &outcome,
                &mut memory,
                Timestamp::UNIX_EPOCH,
            );

            assert_eq!(memory.rounds, rounds, "{reason:?}");
            assert_eq!(memory.owes_task, owes_task, "{reason:?}");
            let stuck = memory.stuck.and_then(|stuck| stuck.outcome.reason);
            assert_eq!(stuck, dead_end, "{reason:?}");
        }
    }
}
