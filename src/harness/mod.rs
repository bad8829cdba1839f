//! A command line in, common events out. All that is peculiar to one harness stays in its folder.

pub mod checkup;
mod interface;
mod launch;
mod lines;
mod narration;
mod notices;
mod opencode;
mod pi;
mod script;
mod tool_input;

use std::path::PathBuf;

use anyhow::Result;
pub use interface::{Harness, Seat};
pub use launch::{CONTINUE, Interface, Launch, ProjectTrust, REMINDER, ToolSpec, Wiring};
pub use lines::Lines;
pub use narration::{CallRemark, LogRemark, ResultRemark};
pub use notices::NoticeFiles;

use crate::outcome::{HarnessKind, Reason, Refusal};
use crate::process;

pub fn of(kind: HarnessKind) -> &'static dyn Harness {
    match kind {
        HarnessKind::Pi => &pi::Pi,
        HarnessKind::Opencode => &opencode::Opencode,
    }
}

/// The harness's program as a full path, or a `missing-tool` refusal.
pub fn locate(kind: HarnessKind, program: &str) -> Result<PathBuf> {
    process::locate(program).ok_or_else(|| {
        let hint = of(kind).habits().install_hint();
        let message = format!("`{program}` was not found; {hint}");
        Refusal::error(Reason::MissingTool, message)
    })
}
