//! How one call's outcome bears on the next: when a job is parked, given up, or brought to a person. Pure.
//!
//! These rules bound what a job can spend between two acts of a person.

use jiff::{SignedDuration, Timestamp};

use super::retry;
use crate::outcome::{ExitClass, Outcome, Reason};
use crate::store::{JobRecord, Outage, RunId, SessionHealth, Streak};

/// So many calls that fail the same way and change nothing are `no-progress`.
const FUTILE_CALLS: u32 = 3;
/// So many failures are `no-progress` whatever changed.
pub const MOST_FAILURES: u32 = 10;
/// So many calls may be paid for, even if each ends for a passing cause, such as a limit or a kill.
pub const MOST_PAID_CALLS: u32 = 100;

/// A person is called once an outage has lasted this long and had this many tries.
const LONGEST_OUTAGE: SignedDuration = SignedDuration::from_hours(24);
const OUTAGE_TRIES: u32 = 5;

/// What a call did, whatever its outcome.
#[derive(Clone, Copy, Default)]
pub struct Effort {
    /// How often a harness asked a model.
    pub tries: u32,
    pub got_reply: bool,
    /// The run that asked last.
    pub run: Option<RunId>,
    /// The agent or the person changed the checkout. What a check wrote does not count.
    pub changed_checkout: bool,
}

impl Effort {
    pub fn note_try(&mut self, run: RunId, got_reply: bool) {
        self.tries += 1;
        self.run = Some(run);
        self.got_reply |= got_reply;
    }
}

/// A person has brought something new, so what failed before may now succeed.
pub fn start_afresh(job: &mut JobRecord) {
    let Some(streak) = &mut job.streak else {
        return;
    };
    // Neither an outage nor a rejected history is mended by another text.
    let session = match streak.session {
        SessionHealth::Replaced => SessionHealth::Accepted,
        other => other,
    };
    *streak = Streak {
        outage: streak.outage,
        run: streak.run,
        session,
        ..Streak::default()
    };
}

/// Counts the job's last call if it was killed, and so could not count itself.
pub fn count_kill(job: &mut JobRecord) {
    let last_call = &job.last_call;
    if last_call.reason() == Some(Reason::RunnerCrashed) && last_call.ended_at.is_none() {
        job.streak.get_or_insert_default().paid_calls += 1;
    }
}

/// The outcome of a job on which no more agents are to be started.
pub fn worn_out(job: &JobRecord) -> Option<Outcome> {
    let calls = job.streak?.paid_calls;
    let summary = format!("{calls} calls have worked on this job, and none has finished it.");
    (calls >= MOST_PAID_CALLS).then(|| Outcome::because(Reason::NoProgress, summary))
}

/// Counts a call that came to `outcome` at `now`, and gives its outcome in the light of the calls before it.
pub fn conclude(job: &mut JobRecord, outcome: Outcome, effort: Effort, now: Timestamp) -> Outcome {
    let reason = match outcome.reason {
        None | Some(Reason::AgentBlocked) => {
            job.streak = None;
            job.last_call.retry_at = None;
            return outcome;
        }
        Some(reason) => reason,
    };
    // Autopilot's looks are free, and fail for GitHub's reasons rather than the agent's.
    let is_free_look = job.pr.is_some() && effort.tries == 0;
    let began = job.last_call.started_at;
    let streak = job.streak.get_or_insert_default();
    streak.outage = outage_after(streak.outage, reason, effort, began, now);
    if !is_free_look {
        count(streak, reason, effort);
    }
    job.last_call.retry_at = match reason {
        Reason::UsageLimit => {
            let own = retry::next_try(&outcome, streak.calls, now);
            job.last_call.retry_at.or(Some(own))
        }
        _ => None,
    };
    if let Some(outage) = streak.outage
        && is_outage(reason)
        && outage.is_lasting
    {
        return lasting(outcome, reason, outage);
    }
    match futility(streak, reason) {
        Some(why) if !is_free_look => Outcome {
            reason: Some(Reason::NoProgress),
            summary: format!("{why} {}", outcome.summary),
            ..outcome
        },
        _ => outcome,
    }
}

/// How many calls in a row have ended on a usage limit. A fallback's outage hides behind those, and still backs off.
pub fn parked_calls(job: &JobRecord) -> u32 {
    match job.streak {
        Some(streak) if streak.reason == Some(Reason::UsageLimit) => streak.calls,
        _ => 0,
    }
}

/// When to try a job again whose last call could not get an answer from the provider or from GitHub.
pub fn end_of_pause(job: &JobRecord) -> Option<Timestamp> {
    let outcome = job.last_call.outcome.as_ref()?;
    if !is_outage(outcome.reason?) && !job.is_in_outage() {
        return None;
    }
    let streak = job.streak.unwrap_or_default();
    let count = streak.outage.map_or(1, |outage| outage.tries);
    Some(retry::next_try(outcome, count, job.last_call.ended_at?))
}

fn count(streak: &mut Streak, reason: Reason, effort: Effort) {
    if streak.reason != Some(reason) || effort.changed_checkout {
        streak.calls = 0;
    }
    streak.reason = Some(reason);
    streak.calls = streak.calls.saturating_add(1);
    if is_failure(reason) {
        streak.failures = streak.failures.saturating_add(1);
    }
    if reason == Reason::NoProgress {
        // Only a person can make the job go on from here.
        streak.paid_calls = 0;
    } else if effort.got_reply {
        streak.paid_calls += 1;
    }
    if effort.run.is_some() {
        streak.run = effort.run;
        streak.session = session_after(streak.session, reason, effort);
    }
}

fn session_after(before: SessionHealth, reason: Reason, effort: Effort) -> SessionHealth {
    let is_rejection = matches!(reason, Reason::ProviderError | Reason::ContextOverflow);
    match before {
        SessionHealth::Replaced => before,
        _ if !is_rejection && effort.got_reply => SessionHealth::Accepted,
        _ if !is_rejection => before,
        SessionHealth::RejectedOnce | SessionHealth::RejectedForGood if !effort.got_reply => {
            SessionHealth::RejectedForGood
        }
        _ => SessionHealth::RejectedOnce,
    }
}

fn outage_after(
    before: Option<Outage>,
    reason: Reason,
    effort: Effort,
    began: Timestamp,
    now: Timestamp,
) -> Option<Outage> {
    if effort.got_reply {
        return None;
    }
    if reason == Reason::Interrupted {
        return before;
    }
    if !is_outage(reason) {
        return None;
    }
    let before = before.unwrap_or(Outage {
        since: began,
        tries: 0,
        is_lasting: false,
    });
    // A start that lies ahead was noted by a wrong clock.
    let since = before.since.min(began);
    let tries = before.tries.saturating_add(effort.tries.max(1));
    let has_lasted = tries >= OUTAGE_TRIES && now.duration_since(since) >= LONGEST_OUTAGE;
    Some(Outage {
        since,
        tries,
        is_lasting: before.is_lasting || has_lasted,
    })
}

/// Why the job is given up, if it is.
fn futility(streak: &Streak, reason: Reason) -> Option<String> {
    let has_new_session_coming = streak.session == SessionHealth::RejectedForGood;
    if !is_failure(reason) {
        None
    } else if streak.calls >= FUTILE_CALLS && !has_new_session_coming {
        let calls = streak.calls;
        Some(format!(
            "{calls} calls in a row ended in {reason} and changed nothing."
        ))
    } else if streak.failures >= MOST_FAILURES {
        let failures = streak.failures;
        Some(format!(
            "{failures} calls in a row failed, the last with {reason}."
        ))
    } else {
        None
    }
}

fn lasting(outcome: Outcome, reason: Reason, outage: Outage) -> Outcome {
    let Outage { since, tries, .. } = outage;
    Outcome {
        reason: Some(Reason::NeedsPerson),
        summary: format!(
            "All {tries} tries since {since} have failed ({reason}), so this may not pass by itself. \
             Look at the error. Each --resume still tries."
        ),
        ..outcome
    }
}

/// A breach and a spent budget are failures too, but they hold a job by themselves.
fn is_failure(reason: Reason) -> bool {
    matches!(reason.class(), ExitClass::Failure | ExitClass::OutOfTime)
        && !matches!(reason, Reason::GuardBreach | Reason::Budget)
}

fn is_outage(reason: Reason) -> bool {
    matches!(
        reason,
        Reason::Network | Reason::Overloaded | Reason::RateLimit
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Plays calls that are `hours` apart, and gives the reason of each. A word is a reason, with `+` if a model replied
    /// and `*` if the checkout changed too. `person` brings something new.
    fn play(job: &mut JobRecord, hours: i64, script: &str) -> Vec<String> {
        let mut reasons = Vec::new();
        for word in script.split_whitespace() {
            if word == "person" {
                start_afresh(job);
                continue;
            }
            let name = word.trim_end_matches(['+', '*']);
            let outcome = Outcome {
                reason: serde_json::from_value(name.into()).ok(),
                ..Outcome::default()
            };
            let effort = Effort {
                tries: 1,
                run: Some(job.lead.id),
                got_reply: name != word,
                changed_checkout: word.ends_with('*'),
            };
            job.last_call.started_at += SignedDuration::from_hours(hours);
            let outcome = conclude(job, outcome, effort, job.last_call.started_at);
            reasons.push(match outcome.reason {
                Some(reason) => reason.to_string(),
                None => "ready".to_owned(),
            });
        }
        reasons
    }

    /// The number of the first call that ends for `reason`.
    fn first(reason: &str, hours: i64, script: &str) -> Option<usize> {
        let reasons = play(&mut JobRecord::default(), hours, script);
        let position = reasons.iter().position(|found| found == reason)?;
        Some(position + 1)
    }

    #[test]
    fn a_job_is_given_up_after_three_futile_calls_or_ten_failures() {
        let nine = "timeout* ".repeat(9);
        for (script, expected) in [
            ("stalled stalled stalled".to_owned(), Some(3)),
            (
                "verify-failed* verify-failed+ verify-failed+".to_owned(),
                Some(3),
            ),
            (
                "stalled stalled stalled* stalled stalled".to_owned(),
                Some(5),
            ),
            ("stalled stalled person stalled stalled".to_owned(), None),
            ("timeout* ".repeat(12), Some(10)),
            ("stalled no-report+ ".repeat(6), Some(10)),
            (format!("{nine} usage-limit interrupted timeout*"), Some(12)),
            (format!("{nine} person {nine}"), None),
            (format!("{nine} ready+ {nine}"), None),
            ("budget+ ".repeat(12), None),
            ("network ".repeat(12), None),
            (
                "provider-error+ provider-error+ provider-error".to_owned(),
                None,
            ),
        ] {
            assert_eq!(first("no-progress", 0, &script), expected, "{script}");
        }
    }

    #[test]
    fn an_outage_needs_a_person_after_a_day_and_five_tries() {
        for (hours, script, expected) in [
            (1, "overloaded ".repeat(30), Some(25)),
            (24, "network rate-limit ".repeat(4), Some(5)),
            (24, "network network network overloaded+ ".repeat(4), None),
            (24, "network interrupted person ".repeat(5), Some(9)),
            (24, "usage-limit ".repeat(30), None),
            (24, "ci-pending ".repeat(30), None),
        ] {
            assert_eq!(first("needs-person", hours, &script), expected, "{script}");
        }
    }

    #[test]
    fn an_outage_that_began_under_a_clock_a_month_ahead_still_needs_a_person() {
        let mut job = JobRecord::default();
        play(&mut job, 720, "network");
        play(&mut job, -720, "network");
        let reasons = play(&mut job, 8, "network network network");
        assert_eq!(reasons, ["network", "network", "needs-person"]);
    }

    #[test]
    fn only_an_outage_is_followed_by_a_pause_and_it_doubles() {
        for (script, seconds) in [
            ("network", Some(5)),
            ("network overloaded rate-limit", Some(20)),
            ("network network overloaded+", Some(5)),
            ("network usage-limit", None),
            ("network timeout", None),
        ] {
            let mut job = JobRecord::default();
            let last = play(&mut job, 0, script).pop().unwrap();
            let reason = serde_json::from_value(last.into()).unwrap();
            job.last_call.outcome = Some(Outcome::because(reason, ""));
            job.last_call.ended_at = Some(Timestamp::UNIX_EPOCH);
            let end = end_of_pause(&job).map(Timestamp::as_second);
            assert_eq!(end, seconds, "{script}");
        }
    }

    #[test]
    fn a_history_is_rejected_for_good_when_a_second_call_gets_no_reply() {
        for (script, expected) in [
            ("provider-error*", false),
            ("provider-error* provider-error", true),
            ("context-overflow+ network person context-overflow", true),
            ("provider-error provider-error+", false),
            ("provider-error timeout+ provider-error", false),
            ("stalled stalled", false),
        ] {
            let mut job = JobRecord::default();
            play(&mut job, 0, script);
            let is_rejected = job.streak.unwrap().session == SessionHealth::RejectedForGood;
            assert_eq!(is_rejected, expected, "{script}");
        }
    }

    #[test]
    fn calls_that_each_end_for_a_passing_cause_are_not_paid_for_without_end() {
        let mut job = JobRecord::default();
        play(&mut job, 1, &"usage-limit* usage-limit ".repeat(99));
        assert_eq!(worn_out(&job), None);
        job.last_call.outcome = Some(Outcome::runner_crashed());
        count_kill(&mut job);
        assert_eq!(worn_out(&job).unwrap().reason, Some(Reason::NoProgress));
    }
}
