//! From one harness process's events to its verdict.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use super::event::{Event, Note, Report, ReportStatus, Stop, ToolStart};
use super::provider::ProviderError;
use super::reason::Reason;
use super::usage::Usage;
use super::verdict::Outcome;

/// The session that a harness must open. What the runner cannot choose is `None`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Expected {
    pub id: Option<String>,
    pub stamp: Option<String>,
}

/// What the events have shown so far.
#[derive(Debug, Default, PartialEq)]
pub struct Tally {
    session: Expected,
    pub turns_started: u64,
    pub settled: bool,
    pub usage: Usage,
    /// The model that answered last.
    pub model: Option<String>,
    selected_model: Option<String>,
    /// The path, as the agent gave it, of each `write` or `edit` call that did not fail.
    pub written: BTreeSet<String>,
    /// The start of each shell command that the agent called for.
    pub commands: Vec<String>,
    /// The path of each `write` or `edit` call that is under way, by the call's id.
    writing: BTreeMap<String, String>,
    /// Why the harness must not go on for another moment.
    cut: Option<Outcome>,
    opened: bool,
    awaits_stop: bool,
    guard_loaded: bool,
    last_stop: Option<Stop>,
    last_tool: String,
    report: Option<Report>,
    headers: BTreeMap<String, String>,
    retries_used_up: bool,
    compaction_error: Option<String>,
    halted: Option<Outcome>,
}

impl Tally {
    pub fn new(session: Expected) -> Self {
        Self {
            session,
            ..Self::default()
        }
    }

    pub fn add(&mut self, event: Event) {
        match event {
            Event::Opened { id, stamp } => self.open(&id, stamp.as_deref()),
            Event::TurnStarted => self.start_turn(),
            Event::Using(model) => self.model = Some(model),
            Event::Replied { stop, usage } => self.take_reply(stop, usage),
            Event::ToolStarted(call) => self.start_call(call),
            Event::ToolEnded {
                id, failed, report, ..
            } => self.end_call(&id, failed, report),
            // A report that was made before a message was read does not answer it.
            Event::MailRead => self.report = None,
            Event::LastRetry => self.retries_used_up = true,
            Event::CompactionFailed(error) => self.compaction_error = Some(error),
            Event::Settled { aborted } => {
                self.settled = true;
                if aborted {
                    self.last_stop = Some(Stop::Aborted);
                }
            }
            Event::AwaitsStop => {
                self.settled = true;
                self.awaits_stop = true;
            }
            Event::GaveUp(outcome) => self.cut_short(outcome),
            Event::Noted(Note::GuardLoaded(loaded)) => self.guard_loaded = loaded,
            Event::Noted(Note::Headers(headers)) => self.headers = headers,
            Event::Noted(Note::Selected(model)) => self.selected_model = Some(model),
            Event::Noted(Note::Spent(usage)) | Event::Warmed(usage) => self.usage += usage,
            Event::Noted(Note::Halted(outcome)) => self.halted = Some(outcome),
            Event::Activity => {}
        }
    }

    /// Whether nothing more is to be had from the harness.
    pub fn is_over(&self) -> bool {
        self.cut.is_some() || (self.awaits_stop && self.last_stop.is_some())
    }

    pub fn has_report(&self) -> bool {
        self.report.is_some()
    }

    /// The model to ask for so as to go on as this process did. There is none until a model has answered.
    pub fn model_to_resume(&self) -> Option<String> {
        let answered = self.model.as_ref()?;
        Some(self.selected_model.as_ref().unwrap_or(answered).clone())
    }

    /// The limit, outage or lost login that the last request met. It stands even if the harness never settles.
    pub fn last_obstacle(&self, now: Timestamp) -> Option<Outcome> {
        let Some(Stop::Error(message)) = &self.last_stop else {
            return None;
        };
        let failure = self.provider_failure(message, now);
        match failure.reason {
            // The harness may have been about to mend these.
            Some(Reason::ContextOverflow | Reason::ProviderError) => None,
            _ => Some(failure),
        }
    }

    /// Whether the outcome is a delegated agent's, and so says nothing of this run's own model.
    pub fn is_halted(&self) -> bool {
        self.halted.is_some()
    }

    /// The outcome, unless the stream ended before the harness had one.
    pub fn verdict(&self, now: Timestamp) -> Option<Outcome> {
        if let Some(outcome) = self.cut.as_ref().or(self.halted.as_ref()) {
            return Some(outcome.clone());
        }
        if !self.settled {
            return None;
        }
        Some(match self.last_stop.as_ref()? {
            Stop::Error(message) => self.provider_failure(message, now),
            Stop::Length => {
                let summary = "The model's last reply was cut off at its limit.";
                Outcome::because(Reason::Truncated, summary)
            }
            Stop::Aborted => {
                let summary = "The harness aborted the agent's turn.";
                Outcome::because(Reason::HarnessCrashed, summary)
            }
            Stop::Complete => self.reported_outcome(),
        })
    }

    fn reported_outcome(&self) -> Outcome {
        let Some(Report {
            status,
            summary,
            title,
        }) = &self.report
        else {
            return Outcome::because(Reason::NoReport, "The agent stopped without a report.");
        };
        match status {
            ReportStatus::Ready => Outcome {
                title: title.as_str().map(str::to_owned),
                ..Outcome::ready(summary)
            },
            ReportStatus::Blocked => Outcome::because(Reason::AgentBlocked, summary),
            ReportStatus::Failed => Outcome::because(Reason::AgentFailed, summary),
        }
    }

    fn provider_failure(&self, message: &str, now: Timestamp) -> Outcome {
        let mut error = ProviderError::new(message);
        error.headers.clone_from(&self.headers);
        // An overflow whose compaction hit a limit is that limit.
        if let Some(message) = &self.compaction_error {
            let of_compaction = ProviderError {
                message: message.clone(),
                ..error.clone()
            };
            if of_compaction.reason(now) != Reason::ProviderError {
                return Outcome::from_provider(&of_compaction, now);
            }
        }
        error.retried = self.retries_used_up;
        Outcome::from_provider(&error, now)
    }

    fn open(&mut self, id: &str, stamp: Option<&str>) {
        self.opened = true;
        let expected = self.session.id.get_or_insert_with(|| id.to_owned());
        if id != expected {
            let error = format!("the harness opened the session {id}, not {expected}");
            self.mismatch(&error);
        } else if stamp != self.session.stamp.as_deref() {
            self.mismatch(&format!(
                "the harness opened a blank session under the id {id}, not the stored one"
            ));
        }
    }

    fn start_turn(&mut self) {
        self.require_proof();
        self.turns_started += 1;
        self.settled = false;
        self.last_stop = None;
        self.compaction_error = None;
        self.headers.clear();
    }

    fn take_reply(&mut self, stop: Stop, usage: Usage) {
        self.require_proof();
        self.usage += usage;
        if !matches!(stop, Stop::Error(_)) {
            self.retries_used_up = false;
        }
        self.last_stop = Some(stop);
    }

    fn start_call(&mut self, call: ToolStart) {
        self.commands.extend(call.command);
        if let Some(path) = call.writes {
            self.writing.insert(call.id.clone(), path);
        }
        // A report counts only as the last call.
        self.last_tool = call.id;
        self.report = None;
    }

    fn end_call(&mut self, id: &str, failed: bool, report: Option<Report>) {
        if let Some(path) = self.writing.remove(id)
            && !failed
        {
            self.written.insert(path);
        }
        if id == self.last_tool {
            self.report = report;
        }
    }

    fn require_proof(&mut self) {
        if !self.opened {
            self.mismatch("the harness started work without naming its session");
        } else if !self.guard_loaded {
            let error = "it started work without the guard's proof";
            self.cut_short(Outcome::guard_missing(error));
        }
    }

    fn mismatch(&mut self, error: &str) {
        let summary = "The harness did not open this run's session, so it was stopped. Check any wrapper around it.";
        self.cut_short(Outcome::because(Reason::SessionMismatch, summary).with_error(error));
    }

    /// The first cause stands.
    fn cut_short(&mut self, outcome: Outcome) {
        self.cut.get_or_insert(outcome);
    }
}
