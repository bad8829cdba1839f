//! One start of a harness, and the settings that its embedded JavaScript reads.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;
use serde_json::{Value, json};

use super::notices::NoticeFiles;
use crate::config::Lead;
use crate::file;
use crate::outcome::REPORT_TOOL;

/// The prompt of a resume that has nothing new to say.
pub const CONTINUE: &str = "Continue the job from where it stopped.";

pub const REMINDER: &str =
    "You stopped without calling handoff_report. Finish the job if it is not done, then call it.";

/// Names the JSON file from which the embedded JavaScript reads its settings.
const SETTINGS_VARIABLE: &str = "HANDOFF_SETTINGS";

pub struct Launch<'a> {
    pub lead: &'a Lead,
    pub interface: Interface,
    /// This is `None` until a harness that picks its own id has named it.
    pub session_id: Option<&'a str>,
    pub session_folder: PathBuf,
    /// Where the embedded JavaScript goes. It is the same for every run, so that Node's compile cache holds.
    pub scripts_folder: PathBuf,
    /// This call's own folder.
    pub scratch: &'a Path,
    pub worktree: &'a Path,
    pub trust: ProjectTrust,
    pub model: Option<&'a str>,
    /// The run's first choice, which differs from `model` while a fallback stands in.
    pub first_model: Option<&'a str>,
    pub thinking: Option<&'a str>,
    /// With `None`, the agent gets the harness's usual tools.
    pub tools: Option<&'a [String]>,
    pub only_reads: bool,
    /// The tools that the agent must not have, if it only reads.
    pub withheld_tools: Vec<&'static str>,
    pub prompt: &'a str,
    pub wiring: Wiring,
}

/// How the harness is spoken to.
#[derive(Clone, Copy, PartialEq)]
pub enum Interface {
    /// It takes one prompt, and prints its events.
    Stream,
    /// A person has its terminal.
    Desk,
    /// It answers questions about itself, and calls no model until it is sent a prompt.
    Rpc,
}

/// Whether the harness may load the settings, skills and extensions that lie in the worktree.
#[derive(Clone, Default, Serialize)]
pub enum ProjectTrust {
    /// The harness decides by the worktree's own path.
    #[default]
    ByPath,
    /// It decides as it would in this main checkout.
    AsIn(PathBuf),
    /// The code is a fork's.
    Refused,
}

/// What the embedded JavaScript relays, and to whom.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Wiring {
    pub brief: String,
    pub guard: Vec<String>,
    pub guarded_tools: Vec<&'static str>,
    /// The command that carries out `coordination` tools.
    pub relay: Vec<String>,
    pub coordination: Vec<ToolSpec>,
    /// At a desk, this is where the guard's questions arrive.
    pub ask_socket: Option<String>,
    /// The report is a verdict on another agent's work.
    #[serde(skip)]
    pub is_judge: bool,
    /// The folders in which messages for the agent arrive.
    pub mailboxes: Vec<PathBuf>,
    /// The ids of the messages that the opening prompt holds.
    pub messages_sent: Vec<String>,
}

#[derive(Serialize)]
pub struct ToolSpec {
    pub name: &'static str,
    pub description: String,
    pub parameters: Value,
}

impl Launch<'_> {
    /// Writes the settings that both harnesses' JavaScript reads, with the harness's `own` beside them. Gives the
    /// variable that names the file.
    pub(super) fn write_settings(&self, own: Value) -> Result<(&'static str, OsString)> {
        let mut settings = serde_json::to_value(&self.wiring)?;
        settings["own"] = own;
        settings["report"] = serde_json::to_value(report_tool(self.wiring.is_judge))?;
        settings["reminder"] = REMINDER.into();
        let notices = NoticeFiles::in_folder(self.scratch);
        notices.clear()?;
        settings["notices"] = serde_json::to_value(notices)?;
        let path = self.scratch.join("settings.json");
        file::write(&path, settings.to_string())?;
        Ok((SETTINGS_VARIABLE, path.into()))
    }
}

fn report_tool(is_judge: bool) -> ToolSpec {
    let mut description = "End the job with its outcome. ready: done and checked. blocked: needs a person. \
        failed: could not be done. Call it last and alone.";
    let mut properties = json!({
        "status": {"type": "string", "enum": ["ready", "blocked", "failed"]},
        "summary": {"type": "string", "description": "What you did, what you checked, what is left"},
    });
    if is_judge {
        description = "End the review with its verdict. ready: approves. failed: asks for changes. \
            blocked: needs a person. Call it last and alone.";
        properties["summary"]["description"] = "Your findings".into();
    } else {
        properties["title"] = json!({"type": "string", "description": "One line for the commit"});
    }
    ToolSpec {
        name: REPORT_TOOL,
        description: description.to_owned(),
        parameters: json!({"type": "object", "properties": properties, "required": ["status", "summary"]}),
    }
}
