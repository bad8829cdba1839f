use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::Place;
use crate::git::Capture;
use crate::outcome::{Reason, RunResult};

/// All that is kept of a run between calls, but for its session and logs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// The name of the run's folder, and Pi's session id.
    pub id: Uuid,
    pub created_at: Timestamp,
    /// The latest call's.
    pub result: RunResult,
    pub place: Place,
    pub first_branch: Option<String>,
    pub pr: Option<u64>,
    pub assignment: Option<Uuid>,
    /// The run that delegated this one.
    pub parent: Option<Uuid>,
    pub settings: Settings,
    /// The digest of the latest task text.
    pub task: Option<String>,
    /// The digests of the issue's text and comments, as far as the agent has been told.
    pub issue_parts: BTreeSet<String>,
    /// What is still to reach the session.
    pub pending: Vec<String>,
    /// How much of `pending`, and which messages, were in the prompt that was last sent.
    pub pending_sent: usize,
    pub messages_sent: Vec<String>,
    /// How many prompts the session held when last read. Once it holds more, `pending` has arrived.
    pub prompts: usize,
    pub changes: Changes,
    pub streak: Option<Streak>,
}

impl Record {
    /// Adds to the next prompt, unless it is in it.
    pub fn tell(&mut self, text: String) {
        if !self.pending.contains(&text) {
            self.pending.push(text);
        }
    }
}

/// What a resume keeps unless it is given again.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    pub model: Option<String>,
    /// Nobody chose the model: it is the one that the harness took.
    pub model_is_default: bool,
    pub fallback_models: Vec<String>,
    pub verify: Vec<String>,
    pub max_cost: Option<f64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Changes {
    /// Each file that the agent changed, with what it was before.
    pub originals: BTreeMap<String, String>,
    /// The checkout when last looked at.
    pub seen: Option<Capture>,
    /// An agent has been started since, so what differs from `seen` is its work.
    pub open: bool,
    /// The latest snapshot's content and ref, which serves again while nothing changes.
    pub snapshot: Option<(Capture, String)>,
}

/// The calls in a row that ended the same way and left the checkout the same.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Streak {
    pub reason: Reason,
    pub calls: u32,
}
