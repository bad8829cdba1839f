//! How states, reasons, times and amounts are put to a person.

use std::io::IsTerminal;
use std::time::Duration;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::Value;

use crate::job::overview::JobState;
use crate::outcome::{PrState, PrSummary, Reason, Usage};
use crate::{role, text};

pub fn state(state: JobState) -> &'static str {
    match state {
        JobState::NeedsYou => "NEEDS YOU",
        JobState::Failed => "FAILED",
        JobState::Running => "RUNNING",
        JobState::Waiting => "WAITING",
        JobState::Queued => "QUEUED",
        JobState::Ready => "READY",
        JobState::Closed => "CLOSED",
    }
}

pub fn reason(reason: Reason) -> &'static str {
    match reason {
        Reason::AgentFailed => "the agent gave up",
        Reason::ProviderError => "the provider refused",
        Reason::ContextOverflow => "too long for the model",
        Reason::Truncated => "the reply was cut off",
        Reason::NoReport => "the agent did not report",
        Reason::VerifyFailed => "a check failed",
        Reason::SessionMismatch => "the wrong session opened",
        Reason::GuardMissing => "the guard did not load",
        Reason::GuardBreach => "the guard was bypassed",
        Reason::HarnessCrashed => "the harness crashed",
        Reason::RunnerCrashed => "handoff was cut short",
        Reason::Budget => "over budget",
        Reason::GithubError => "GitHub refused",
        Reason::AgentBlocked => "a question",
        Reason::MissingTool => "a program is missing",
        Reason::IssueUnreadable => "the issue is unreadable",
        Reason::NoPr => "no pull request",
        Reason::PrClosed => "pull request closed",
        Reason::NeedsPerson => "your decision",
        Reason::NoProgress => "no progress",
        Reason::Auth => "not logged in",
        Reason::Billing => "out of credit",
        Reason::UsageLimit => "usage limit",
        Reason::RateLimit => "rate limit",
        Reason::Overloaded => "provider overloaded",
        Reason::Network => "no connection",
        Reason::CiPending => "CI is running",
        Reason::Busy => "held up by another job",
        Reason::Timeout => "out of time",
        Reason::Stalled => "the agent stalled",
        Reason::Interrupted => "stopped",
        Reason::Queued => "not started",
    }
}

/// Such as `usage limit until 18:02`. A time that has passed holds nothing up, and the next look at CI is no promise.
pub fn reason_until(why: Reason, until: Option<Timestamp>) -> String {
    match until {
        Some(time) if time > Timestamp::now() && why != Reason::CiPending => {
            format!("{} until {}", reason(why), clock(time))
        }
        Some(_) if why == Reason::UsageLimit => "usage limit has passed".to_owned(),
        _ => reason(why).to_owned(),
    }
}

pub fn pull_request(pull_request: &PrSummary) -> String {
    let state = match pull_request.state {
        PrState::Green => "green",
        PrState::Merged => "merged",
        PrState::Closed => "closed",
        PrState::Pending => "pending",
        PrState::Failing => "failing",
        PrState::Conflicts => "conflicts",
        PrState::Threads => "has comments",
    };
    format!("#{} {state}", pull_request.number)
}

/// The model chooses the name, so only what a real tool's name can hold is shown.
pub fn tool_name(name: &str) -> String {
    let mut plain = text::mask(name);
    plain.retain(|character| character.is_ascii_alphanumeric() || "_-.".contains(character));
    plain.truncate(40);
    plain
}

/// A line of progress as it is shown. A person knows the author by that word, and a script by its role's name.
pub fn progress(line: &str) -> String {
    if std::io::stderr().is_terminal()
        && let Some(start) = line.strip_suffix(&format!(" as {}", role::BSTACK))
    {
        return format!("{start} as the author");
    }
    line.to_owned()
}

/// Such as `1 turn` or `2 turns`.
pub fn count<N: std::fmt::Display + From<u8> + PartialEq + Copy>(number: N, noun: &str) -> String {
    let ending = if number == N::from(1) { "" } else { "s" };
    format!("{number} {noun}{ending}")
}

pub fn dollars(amount: f64) -> String {
    if amount > 0.0 && amount < 0.005 {
        return "<$0.01".to_owned();
    }
    // An empty sum is a zero with a minus sign.
    format!("${:.2}", amount.abs())
}

pub fn usage(usage: Usage) -> String {
    format!(
        "{}, {}",
        count(usage.turns, "turn"),
        dollars(usage.cost_usd)
    )
}

/// The local time of day, with the date unless it is within half a day of now.
pub fn clock(time: Timestamp) -> String {
    let is_near = time.duration_since(Timestamp::now()).as_hours().abs() < 12;
    local(time, if is_near { "%R" } else { "%F %R" })
}

pub fn local(time: Timestamp, format: &str) -> String {
    let local = TimeZone::system().to_datetime(time);
    local.strftime(format).to_string()
}

/// Such as `0:07`, `12:30` or `1:02:03`.
pub fn stopwatch(length: Duration) -> String {
    let seconds = length.as_secs();
    let minutes = seconds / 60;
    if minutes < 60 {
        format!("{minutes}:{:02}", seconds % 60)
    } else {
        format!("{}:{:02}:{:02}", minutes / 60, minutes % 60, seconds % 60)
    }
}

pub fn time_between(start: Timestamp, end: Timestamp) -> String {
    stopwatch(Duration::try_from(end.duration_since(start)).unwrap_or_default())
}

/// A provider's error with its JSON body replaced by the message in that.
pub fn without_json(error: &str) -> String {
    let Some(start) = error.find('{') else {
        return error.to_owned();
    };
    let mut values = serde_json::Deserializer::from_str(&error[start..]).into_iter::<Value>();
    if let Some(Ok(body)) = values.next()
        && let Some(message) = message_in(&body)
    {
        let rest = &error[start + values.byte_offset()..];
        return format!("{}{}{rest}", &error[..start], without_json(message));
    }
    error.to_owned()
}

fn message_in(body: &Value) -> Option<&str> {
    match body {
        Value::String(message) => Some(message),
        Value::Object(fields) => ["message", "error", "detail"]
            .iter()
            .find_map(|key| message_in(fields.get(*key)?)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_shows_its_message_and_not_its_json() {
        for (error, shown) in [
            (r#"429: {"message":"Slow down."}"#, "429: Slow down."),
            (
                r#"400 {"type":"error","error":{"type":"x","message":"Too long"}} (id 7)"#,
                "400 Too long (id 7)",
            ),
            (r#"{"error":{"message":"{\"detail\":\"No\"}"}}"#, "No"),
            (r#"{"code":7}"#, r#"{"code":7}"#),
            ("expected { here", "expected { here"),
        ] {
            assert_eq!(without_json(error), shown);
        }
    }

    #[test]
    fn amounts_read_as_people_write_them() {
        assert_eq!(count(1u64, "turn"), "1 turn");
        assert_eq!(count(0u64, "turn"), "0 turns");
        assert_eq!(dollars(-0.0), "$0.00");
        assert_eq!(dollars(0.001), "<$0.01");
        assert_eq!(stopwatch(Duration::from_secs(3723)), "1:02:03");
    }
}
