//! What any harness's stream comes down to.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::usage::Usage;
use super::verdict::Outcome;

pub const REPORT_TOOL: &str = "handoff_report";

#[derive(Debug, PartialEq)]
pub enum Event {
    /// The harness named its session. Pi's `stamp` is that of the session file that it opened.
    Opened {
        id: String,
        stamp: Option<String>,
    },
    TurnStarted,
    /// This model, given as `provider/id`, is the one that answers.
    Using(String),
    Replied {
        stop: Stop,
        usage: Usage,
    },
    ToolStarted(ToolStart),
    /// A tool call has its result. Equal results have the same `digest`.
    ToolEnded {
        id: String,
        failed: bool,
        digest: u64,
        report: Option<Report>,
    },
    /// The agent is given messages that were sent while it worked.
    MailRead,
    /// The harness takes an error to be passing, and tries the request for the last time.
    LastRetry,
    CompactionFailed(String),
    /// The harness paid to keep a cache warm. It does so on a timer, so this is no sign of life.
    Warmed(Usage),
    Settled {
        aborted: bool,
    },
    /// The harness has settled, and waits to be stopped.
    AwaitsStop,
    /// The harness is about to sit out a failure that is the runner's to handle.
    GaveUp(Outcome),
    Noted(Note),
    /// The harness gave a sign of life that changes nothing.
    Activity,
}

impl Event {
    /// What this event says was used.
    pub fn usage(&self) -> Option<Usage> {
        match self {
            Self::Replied { usage, .. } | Self::Warmed(usage) | Self::Noted(Note::Spent(usage)) => {
                Some(*usage)
            }
            _ => None,
        }
    }
}

/// A tool call that begins.
#[derive(Debug, PartialEq)]
pub struct ToolStart {
    pub id: String,
    pub name: String,
    /// Equal calls have the same digest.
    pub digest: u64,
    /// How long it asked to be given.
    pub patience: Option<Duration>,
    /// The command or the path that it is about, for a person.
    pub subject: String,
    /// The shell command that it runs.
    pub command: Option<String>,
    /// The path of the file that it writes or edits.
    pub writes: Option<String>,
}

/// What handoff's own extension adds to the stream.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Note {
    GuardLoaded(bool),
    /// This model is the chosen one. If it is virtual, another answers in its place.
    Selected(String),
    /// A provider's error response had these headers.
    Headers(BTreeMap<String, String>),
    /// This was used outside the agent's own turns.
    Spent(Usage),
    /// A delegated agent met something that ends its parent too.
    Halted(Outcome),
}

/// How an assistant message ended.
#[derive(Clone, Debug, PartialEq)]
pub enum Stop {
    Complete,
    Length,
    Aborted,
    Error(String),
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Report {
    pub status: ReportStatus,
    pub summary: String,
    /// Nothing checks what the model passes here, so it may be of any type.
    #[serde(default)]
    pub title: serde_json::Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ReportStatus {
    Ready,
    Blocked,
    Failed,
}
