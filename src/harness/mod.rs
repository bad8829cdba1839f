//! A command line in, common events out. All that is peculiar to one harness stays in its folder.

mod lines;
pub mod opencode;
pub mod pi;

use std::ffi::OsString;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use serde::Serialize;

pub use lines::Lines;

use crate::config::Lead;
use crate::outcome::{Ending, Event, Expected, HarnessKind, Reason, Refusal};
use crate::process;
use crate::store::file;

/// The prompt of a resume that has nothing new to say.
pub const CONTINUE: &str = "Continue the job from where it stopped.";

pub const REMINDER: &str =
    "You stopped without calling handoff_report. Finish the job if it is not done, then call it.";

const SILENCED: &str = "handoff killed this command because it printed nothing for too long. \
    If it needs that long, run it again with a `timeout` argument.";

/// Names the JSON file from which the embedded JavaScript reads its [`Settings`].
const SETTINGS_VARIABLE: &str = "HANDOFF_SETTINGS";

pub trait Harness {
    fn habits(&self) -> Habits;

    /// The program and its arguments.
    fn argv(&self, launch: &Launch) -> Vec<OsString>;

    /// Writes the files that [`Self::argv`] relies on.
    fn prepare(&self, launch: &Launch) -> Result<Prepared>;

    fn history(&self, session_folder: &Path) -> Result<History>;

    fn decode(&self, line: &mut [u8], emit: &mut dyn FnMut(Event));

    /// What a person would read of a line.
    fn narrate(&self, line: &mut [u8], tell: &mut dyn FnMut(Speaker, &str));

    /// What it means that the harness died with this on stderr. An `Err` is a fault in the call, not in the run.
    fn diagnose(&self, stderr: &str) -> Result<Option<Ending>>;
}

pub fn of(kind: HarnessKind) -> &'static dyn Harness {
    match kind {
        HarnessKind::Pi => &pi::Pi,
        HarnessKind::Opencode => &opencode::Opencode,
    }
}

pub struct Habits {
    /// The least and the most time that it is given to print its first event.
    pub start_up: RangeInclusive<Duration>,
    /// It reminds an agent that stops without a report; otherwise the runner starts it again to do so.
    pub reminds: bool,
}

/// One start of a harness.
pub struct Launch<'a> {
    pub lead: &'a Lead,
    /// `None` until a harness that picks its own id has named it.
    pub session_id: Option<&'a str>,
    pub session_folder: PathBuf,
    /// Where the embedded JavaScript goes; the same for every run, so that Node's compile cache holds.
    pub scripts_folder: PathBuf,
    /// This call's own folder.
    pub scratch: &'a Path,
    pub worktree: &'a Path,
    pub model: Option<&'a str>,
    pub thinking: Option<&'a str>,
    /// `None` is the harness's normal tools.
    pub tools: Option<&'a [String]>,
    pub withheld_tools: Vec<&'static str>,
    pub prompt: &'a str,
    pub wiring: Wiring,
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
    /// Set at a desk: where the guard's questions arrive.
    pub ask_socket: Option<String>,
}

#[derive(Serialize)]
pub struct ToolSpec {
    pub name: &'static str,
    pub description: String,
    pub parameters: serde_json::Value,
}

pub struct Prepared {
    pub env: Vec<(&'static str, OsString)>,
    pub expected: Expected,
}

#[derive(Debug, Default, PartialEq)]
pub struct History {
    /// The prompts that the session holds, bare [`CONTINUE`]s aside.
    pub prompts: usize,
    /// The id that the harness picked, if it picks its own.
    pub own_id: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Speaker {
    User,
    Agent,
    ToolCall,
    ToolResult,
    Failure,
}

impl Launch<'_> {
    /// Writes the settings that both harnesses' JavaScript reads, with the harness's `own` beside them.
    fn write_settings(&self, own: serde_json::Value) -> Result<(&'static str, OsString)> {
        let mut settings = serde_json::to_value(&self.wiring)?;
        settings["own"] = own;
        settings["report"] = serde_json::to_value(report_tool())?;
        settings["reminder"] = REMINDER.into();
        settings["silenced"] = serde_json::json!({"mark": silence_mark(self.scratch), "text": SILENCED});
        let path = self.scratch.join("settings.json");
        file::write(&path, settings.to_string())?;
        Ok((SETTINGS_VARIABLE, path.into()))
    }

    /// Named by its content, so that two versions of handoff can share a state folder.
    fn script_path(&self, name: &str, source: &str) -> PathBuf {
        self.scripts_folder.join(format!("{name}-{}.mjs", &crate::text::digest(source)[..8]))
    }

    fn write_script(&self, name: &str, source: &str) -> Result<()> {
        let path = self.script_path(name, source);
        if std::fs::read(&path).is_ok_and(|found| found == source.as_bytes()) {
            Ok(())
        } else {
            file::write(&path, source)
        }
    }
}

/// The file whose presence tells the harness that the runner killed a silent tool.
pub fn silence_mark(scratch: &Path) -> PathBuf {
    scratch.join("silenced")
}

/// The harness's program as a full path, or a `missing-tool` refusal.
pub fn locate(kind: HarnessKind, program: &str) -> Result<PathBuf> {
    process::locate(program).ok_or_else(|| {
        let (package, variable) = match kind {
            HarnessKind::Pi => ("@earendil-works/pi-coding-agent", "HANDOFF_PI_BIN"),
            HarnessKind::Opencode => ("opencode-ai", "HANDOFF_OPENCODE_BIN"),
        };
        let message = format!("`{program}` was not found; run `npm install -g {package}`, or set {variable}");
        Refusal::error(Reason::MissingTool, message)
    })
}

fn report_tool() -> ToolSpec {
    ToolSpec {
        name: crate::outcome::REPORT_TOOL,
        description: "End the job with its outcome. ready: done and checked. blocked: needs a person. \
            failed: could not be done. Call it last and alone."
            .to_owned(),
        parameters: serde_json::json!({
            "type": "object",
            "properties": {
                "status": {"type": "string", "enum": ["ready", "blocked", "failed"]},
                "summary": {"type": "string", "description": "What you did, what you checked, what is left"},
            },
            "required": ["status", "summary"],
        }),
    }
}

/// The text of a message's content, which is a string or a list of parts.
fn text_of(content: &serde_json::Value) -> String {
    match content.as_array() {
        Some(parts) => parts.iter().filter_map(|part| part["text"].as_str()).collect::<Vec<_>>().join("\n"),
        None => content.as_str().unwrap_or_default().to_owned(),
    }
}

/// A tool call in one line: its command or path, else all its arguments.
fn describe_call(name: &str, args: &serde_json::Value) -> String {
    let main = ["command", "path", "filePath"].iter().find_map(|key| args[key].as_str());
    format!("{name} {}", main.map_or_else(|| args.to_string(), str::to_owned))
}
