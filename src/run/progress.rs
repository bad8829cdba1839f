//! How a run tells of its work, to whoever is listening.

use crate::outcome::Usage;

/// What the agent is doing at this moment.
pub struct Activity<'a> {
    /// The job's, over all its calls.
    pub usage: Usage,
    /// The running tool with its command or file, not yet masked, unless the model is thinking.
    pub tool: Option<&'a str>,
}

pub trait Progress {
    /// The call has begun on a job, which has used `usage` so far.
    fn opened(&mut self, _branch: &str, _usage: Usage) {}

    fn say(&mut self, _line: &str) {}

    fn tool_started(&mut self, _turn: u64, _name: &str) {}

    /// More is about to be spent: a turn or a tool has begun, or a cost has come while the agent has yet to report.
    fn going_on(&mut self) {}

    fn spent(&mut self, _usage: Usage) {}

    /// This is called several times a second while a harness runs.
    fn working(&mut self, _activity: &Activity) {}

    /// Takes away whatever [`Self::working`] showed.
    fn clear(&mut self) {}
}
