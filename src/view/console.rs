//! What a call says on stderr while it works. A pipe gets tools' names and counts, never a command or output.

use super::live_line::LiveLine;
use super::words;
use crate::outcome::Usage;
use crate::run::{Activity, Progress};
use crate::stderr;

pub enum Console {
    Quiet,
    Lines,
    Live(LiveLine),
}

impl Console {
    pub fn on_stderr() -> Self {
        if stderr::is_live() {
            Self::Live(LiveLine::new("", Usage::default()))
        } else {
            Self::Lines
        }
    }
}

impl Progress for Console {
    fn opened(&mut self, branch: &str, usage: Usage) {
        if let Self::Live(line) = self {
            *line = LiveLine::new(branch, usage);
            line.show_runner("starting");
        }
    }

    fn say(&mut self, said: &str) {
        let said = &words::progress(said);
        stderr::progress(said);
        if let Self::Live(line) = self {
            line.show_runner(said);
        }
    }

    fn tool_started(&mut self, turn: u64, name: &str) {
        if matches!(self, Self::Lines) {
            stderr::progress(format!("turn {turn}: {}", words::tool_name(name)));
        }
    }

    fn working(&mut self, activity: &Activity) {
        if let Self::Live(line) = self {
            line.show_agent(activity.usage, activity.tool);
        }
    }

    fn clear(&mut self) {
        if let Self::Live(line) = self {
            line.hide();
        }
    }
}
