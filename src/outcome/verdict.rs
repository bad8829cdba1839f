//! How a piece of work ended.

use jiff::{Timestamp, Unit};
use serde::{Deserialize, Serialize};

use super::provider::ProviderError;
use super::reason::{Reason, Status};
use super::refusal::Refusal;
use crate::text;

const LONGEST_TEXT: usize = 32 << 10;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    /// `None` is `ready`.
    pub reason: Option<Reason>,
    pub summary: String,
    pub error: Option<String>,
    pub resets_at: Option<Timestamp>,
    /// The agent's one line for a commit of its work.
    #[serde(default)]
    pub title: Option<String>,
}

impl Outcome {
    pub fn ready(summary: impl Into<String>) -> Self {
        Self {
            summary: summary.into(),
            ..Self::default()
        }
    }

    pub fn because(reason: Reason, summary: impl Into<String>) -> Self {
        Self {
            reason: Some(reason),
            ..Self::ready(summary)
        }
    }

    /// An empty `error` changes nothing.
    pub fn with_error(mut self, error: impl Into<String>) -> Self {
        let error = error.into();
        if !error.is_empty() {
            self.error = Some(error);
        }
        self
    }

    pub fn interrupted() -> Self {
        Self::because(
            Reason::Interrupted,
            "Stopped by a signal. Continue with `handoff resume`.",
        )
    }

    pub fn queued() -> Self {
        Self::because(
            Reason::Queued,
            "The job is queued. `handoff work` starts it.",
        )
    }

    pub fn runner_crashed() -> Self {
        Self::because(
            Reason::RunnerCrashed,
            "handoff could not finish this call. Continue with `handoff resume`.",
        )
    }

    pub fn timed_out() -> Self {
        Self::because(
            Reason::Timeout,
            "The call ran out of time. Continue with `handoff resume`, or raise --timeout.",
        )
    }

    pub fn over_budget() -> Self {
        Self::because(
            Reason::Budget,
            "The job has spent its --max-cost. Resume with a higher one to go on.",
        )
    }

    pub fn guard_missing(error: &str) -> Self {
        let summary =
            "The harness did not load handoff's guard, so it was stopped. Run `handoff doctor`.";
        Self::because(Reason::GuardMissing, summary).with_error(error)
    }

    pub fn from_provider(error: &ProviderError, now: Timestamp) -> Self {
        let reason = error.reason(now);
        let summary = match reason {
            Reason::UsageLimit => {
                "The plan's usage limit is reached. The work is kept for `handoff resume`."
            }
            Reason::RateLimit => {
                "The provider is throttling requests. Continue later with `handoff resume`."
            }
            Reason::Overloaded => {
                "The provider is overloaded. Continue later with `handoff resume`."
            }
            Reason::Network => {
                "The provider could not be reached. Continue later with `handoff resume`."
            }
            Reason::Auth => {
                "There is no working login. Log in (for Pi: run `pi`, then /login; on a server, \
                `pi auth login PROVIDER --no-browser`), then use `handoff resume`."
            }
            Reason::Billing => {
                "The provider wants payment. Add credit or change --model, then use `handoff resume`."
            }
            Reason::ContextOverflow => {
                "The session outgrew the model. Resume with a larger --model, or start anew."
            }
            _ => "The provider refused the request.",
        };
        let resets_at = if reason.is_transient() {
            error.resets_at(now)
        } else {
            None
        };
        Self {
            resets_at,
            ..Self::because(reason, summary).with_error(&error.message)
        }
    }

    /// Whether the agent has had its last word, so that a resume with nothing new only repeats it.
    pub fn is_finished(&self) -> bool {
        matches!(
            self.reason,
            None | Some(Reason::AgentBlocked | Reason::AgentFailed)
        )
    }

    /// The status and the reason in a few words, such as `failed (timeout)`.
    pub fn headline(&self) -> String {
        match self.reason {
            Some(reason) => format!("{} ({reason})", reason.status()),
            None => Status::Ready.to_string(),
        }
    }

    /// The outcome as it may be stored and shown: with secrets masked, and its text bounded.
    pub fn sanitised(self) -> Self {
        Self {
            reason: self.reason,
            summary: sanitise(&self.summary),
            error: self.error.as_deref().map(sanitise),
            title: self.title.as_deref().map(sanitise),
            resets_at: self
                .resets_at
                .and_then(|time| time.round(Unit::Second).ok()),
        }
    }

    pub fn is_ready(&self) -> bool {
        self.reason.is_none()
    }

    pub fn status(&self) -> Status {
        self.reason.map_or(Status::Ready, Reason::status)
    }
}

impl From<Refusal> for Outcome {
    fn from(refusal: Refusal) -> Self {
        Self {
            reason: Some(refusal.reason),
            summary: refusal.message.clone(),
            error: Some(refusal.message),
            resets_at: refusal.resets_at,
            title: None,
        }
    }
}

fn sanitise(words: &str) -> String {
    text::head(&text::mask(words), LONGEST_TEXT).to_owned()
}
