//! What follows from one model's failure within a call: another try, the next model, or neither. Pure.

use jiff::Timestamp;

use super::parking::Parking;
use super::retry;
use crate::outcome::{Outcome, Reason};

/// What asking one model came to.
#[derive(Clone, Debug, PartialEq)]
pub struct ModelOutcome {
    pub outcome: Outcome,
    /// When the model's usage limit is to be tried again, if that is what it met.
    pub retry_at: Option<Timestamp>,
    /// A model gave a good reply on the way.
    pub got_reply: bool,
}

impl From<Outcome> for ModelOutcome {
    fn from(outcome: Outcome) -> Self {
        Self {
            outcome,
            retry_at: None,
            got_reply: false,
        }
    }
}

impl From<Parking> for ModelOutcome {
    fn from(parking: Parking) -> Self {
        Self {
            outcome: parking.outcome,
            retry_at: Some(parking.until),
            got_reply: false,
        }
    }
}

impl ModelOutcome {
    /// The reason to go on with the next model, if there is one.
    pub fn reason_to_fall_back(&self) -> Option<Reason> {
        self.outcome.reason.filter(|reason| {
            matches!(
                reason,
                Reason::UsageLimit | Reason::Billing | Reason::Overloaded
            )
        })
    }

    /// The count of failures in a row that this one makes, after so many `earlier` ones.
    pub fn failures_in_a_row(&self, earlier: u32) -> u32 {
        if self.got_reply {
            1
        } else {
            earlier.saturating_add(1)
        }
    }

    /// What stands once the fallback `model` has come to `next`, after so many `failures` in a row. A cause that will
    /// pass is not hidden by the fallback's failure, since the job can go on as soon as any of its models can.
    pub fn followed_by(
        mut self,
        model: &str,
        mut next: Self,
        failures: u32,
        now: Timestamp,
    ) -> Self {
        next.got_reply |= self.got_reply;
        self.got_reply = next.got_reply;
        let will_pass = self.outcome.reason.is_some_and(Reason::is_transient);
        let Some(reason) = next.outcome.reason else {
            return next;
        };
        if !will_pass || !is_models_fault(reason) {
            return next;
        }
        let is_limited = self.outcome.reason == Some(Reason::UsageLimit);
        if is_limited && reason == Reason::UsageLimit {
            self.retry_at = earlier(self.retry_at, next.retry_at);
            self.outcome.resets_at = earlier(self.outcome.resets_at, next.outcome.resets_at);
        } else if is_limited && reason.is_transient() {
            let next_try = retry::next_try(&next.outcome, next.failures_in_a_row(failures), now);
            self.retry_at = earlier(self.retry_at, Some(next_try));
        }
        let error = next.outcome.error.unwrap_or(next.outcome.summary);
        self.add_error(&format!(
            "The fallback {model} failed too ({reason}): {error}"
        ));
        self
    }

    pub fn add_error(&mut self, line: &str) {
        match &mut self.outcome.error {
            Some(error) => error.extend(["\n", line]),
            None => self.outcome.error = Some(line.to_owned()),
        }
    }
}

/// The tries that one model is given at once, with no wait before them.
#[derive(Default)]
pub struct SecondTries {
    has_chased_a_reset: bool,
}

impl SecondTries {
    pub fn allows(&mut self, outcome: &Outcome, got_reply: bool, now: Timestamp) -> bool {
        // A login that has just worked has most likely only expired, and a new process refreshes it.
        if outcome.reason == Some(Reason::Auth) {
            return got_reply;
        }
        if self.has_chased_a_reset || !retry::has_just_reset(outcome, now) {
            return false;
        }
        self.has_chased_a_reset = true;
        true
    }
}

/// Whether another model might have done better.
fn is_models_fault(reason: Reason) -> bool {
    reason.is_transient()
        || matches!(
            reason,
            Reason::Auth
                | Reason::Billing
                | Reason::ContextOverflow
                | Reason::ProviderError
                | Reason::Truncated
                | Reason::HarnessCrashed
                | Reason::Stalled
        )
}

fn earlier(one: Option<Timestamp>, other: Option<Timestamp>) -> Option<Timestamp> {
    one.into_iter().chain(other).min()
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOW: Timestamp = Timestamp::UNIX_EPOCH;

    fn failing(reason: Reason, error: &str) -> ModelOutcome {
        Outcome::because(reason, "").with_error(error).into()
    }

    #[test]
    fn a_cause_that_will_pass_stands_when_the_fallback_fails_too() {
        for (first, next, stands) in [
            (Reason::UsageLimit, Reason::Auth, Reason::UsageLimit),
            (
                Reason::UsageLimit,
                Reason::ContextOverflow,
                Reason::UsageLimit,
            ),
            (Reason::UsageLimit, Reason::Network, Reason::UsageLimit),
            (Reason::Overloaded, Reason::Billing, Reason::Overloaded),
            (Reason::Overloaded, Reason::UsageLimit, Reason::Overloaded),
            (Reason::Billing, Reason::UsageLimit, Reason::UsageLimit),
            (Reason::Billing, Reason::Auth, Reason::Auth),
            (
                Reason::UsageLimit,
                Reason::AgentBlocked,
                Reason::AgentBlocked,
            ),
            (Reason::UsageLimit, Reason::Budget, Reason::Budget),
            (Reason::UsageLimit, Reason::Timeout, Reason::Timeout),
            (Reason::UsageLimit, Reason::Interrupted, Reason::Interrupted),
            (
                Reason::UsageLimit,
                Reason::GuardMissing,
                Reason::GuardMissing,
            ),
        ] {
            let both = failing(first, "one").followed_by("m2", failing(next, "two"), 0, NOW);
            assert_eq!(both.outcome.reason, Some(stands), "{first} {next}");
            let error = both.outcome.error.unwrap();
            assert!(error.ends_with("two"), "{error}");
            assert_eq!(error.starts_with("one"), stands == first, "{error}");
        }
    }

    #[test]
    fn of_two_limits_the_earlier_end_counts() {
        let until = |second| ModelOutcome {
            retry_at: Timestamp::from_second(second).ok(),
            ..failing(Reason::UsageLimit, "")
        };
        for (first, next) in [(5, 9), (9, 5)] {
            let both = until(first).followed_by("m2", until(next), 0, NOW);
            assert_eq!(both.retry_at, until(5).retry_at);
        }
    }

    #[test]
    fn a_fallbacks_outage_has_its_own_back_off_until_the_limit_is_due() {
        for (reason, got_reply, failures, seconds) in [
            (Reason::Network, false, 0, 5),
            (Reason::Network, false, 3, 40),
            (Reason::Network, true, 3, 5),
            (Reason::Network, false, 50, 200),
            (Reason::Auth, false, 0, 200),
        ] {
            let limit = ModelOutcome {
                retry_at: Timestamp::from_second(200).ok(),
                ..failing(Reason::UsageLimit, "")
            };
            let next = ModelOutcome {
                got_reply,
                ..failing(reason, "")
            };
            let both = limit.followed_by("m2", next, failures, NOW);
            assert_eq!(both.retry_at, Timestamp::from_second(seconds).ok());
        }
    }

    #[test]
    fn a_reset_that_has_just_passed_gets_one_try() {
        let now = Timestamp::UNIX_EPOCH;
        let outcome = Outcome {
            resets_at: Some(now),
            ..Outcome::because(Reason::UsageLimit, "")
        };
        let mut tries = SecondTries::default();
        assert!(tries.allows(&outcome, false, now));
        assert!(!tries.allows(&outcome, false, now));
    }
}
