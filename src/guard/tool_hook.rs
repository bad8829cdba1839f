//! Answers the harness before a tool runs. Each question is a line of JSON, and so is each answer: `{}`,
//! `{"block": reason}` or `{"command": replacement}`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow};
use serde::{Deserialize, Serialize};

use super::denial::{Denial, Rule, Verdict};
use super::folder::GuardFolder;
use super::setup::GuardSetup;
use super::{desk, file_tools, journal, linux, sandbox, text};
use crate::process::os;
use crate::text::shell_words;

/// The first argument that makes `handoff` the hook.
pub const WORD: &str = "__guard-hook";

pub const WATCHED_TOOLS: [&str; 7] = [
    "bash",
    "powershell",
    "edit",
    "write",
    "multiedit",
    "patch",
    "apply_patch",
];

const PATCH_HEADERS: [&str; 4] = [
    "*** Add File:",
    "*** Update File:",
    "*** Delete File:",
    "*** Move to:",
];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ToolQuestion {
    tool: String,
    input: ToolInput,
    cwd: PathBuf,
    /// Whether the harness can show a dialog while it waits for the answer.
    #[serde(default)]
    may_ask: bool,
}

/// A file's content is skipped unread, so that a lone surrogate in it does no harm.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ToolInput {
    command: String,
    workdir: Option<PathBuf>,
    path: Option<String>,
    file_path: Option<String>,
    patch_text: String,
    edits: Vec<ToolInput>,
}

#[derive(Default, Serialize)]
struct ToolAnswer {
    #[serde(skip_serializing_if = "Option::is_none")]
    block: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    command: Option<String>,
}

/// Answers until the harness closes stdin, so that one process serves a whole run.
pub fn run(folder: &GuardFolder) -> Result<ExitCode> {
    let setup = GuardSetup::load(folder)?;
    for line in io::stdin().lines() {
        let question: ToolQuestion =
            serde_json::from_str(&line?).context("the tool call is not readable")?;
        let answer = serde_json::to_string(&question.answer(&setup))?;
        writeln!(io::stdout(), "{answer}")?;
    }
    Ok(ExitCode::SUCCESS)
}

impl ToolQuestion {
    fn answer(&self, setup: &GuardSetup) -> ToolAnswer {
        let mut answer = ToolAnswer::default();
        match self.judge_and_ask(setup) {
            Ok(replacement) => answer.command = replacement,
            Err(denial) => {
                journal::record(setup, denial.rule, &self.describe());
                answer.block = Some(denial.to_string());
            }
        }
        answer
    }

    /// A yes at a desk waives one rule, and the call is then judged again by the others.
    fn judge_and_ask(&self, setup: &GuardSetup) -> Result<Option<String>, Denial> {
        let mut waived = Vec::new();
        loop {
            let denial = match self.judge(setup, &waived) {
                Ok(replacement) => return Ok(replacement),
                Err(denial) => denial,
            };
            let can_ask = self.may_ask && denial.rule.is_asked_at_any_desk();
            match &setup.policy.ask_socket {
                Some(socket) if can_ask && !waived.contains(&denial.rule) => {
                    desk::ask(socket, denial.rule, &self.describe())?;
                    waived.push(denial.rule);
                }
                _ => return Err(denial),
            }
        }
    }

    fn is_shell(&self) -> bool {
        self.tool == "bash" || self.tool == "powershell"
    }

    fn describe(&self) -> String {
        if self.is_shell() {
            self.input.command.clone()
        } else {
            format!("{} {}", self.tool, self.input.paths().join(" "))
        }
    }

    /// Gives the command to run instead, if the agent's own must be confined.
    fn judge(&self, setup: &GuardSetup, waived: &[Rule]) -> Result<Option<String>, Denial> {
        if !self.is_shell() {
            self.judge_writes(setup, waived)?;
            return Ok(None);
        }
        if self.tool == "bash" {
            self.judge_script(setup, waived)?;
        }
        if setup.policy.is_read_only() {
            return self.confined_command(setup).map(Some);
        }
        Ok(None)
    }

    fn judge_script(&self, setup: &GuardSetup, waived: &[Rule]) -> Verdict {
        let folder = self
            .cwd
            .join(self.input.workdir.clone().unwrap_or_default());
        for policy in setup.policies() {
            // The branch is left out, since another tool of the same batch may switch it first.
            text::judge(policy, &self.input.command, &folder, None, waived)?;
        }
        Ok(())
    }

    fn confined_command(&self, setup: &GuardSetup) -> Result<String, Denial> {
        if self.tool != "bash" || !linux::sandbox_available() {
            let advice = "This role has no such shell here. Use the tools that only read.";
            return Err(Rule::ReadOnly.because(advice));
        }
        let handoff = os::own_program().context("cannot find handoff's own program")?;
        let launcher = shell_words([
            &handoff.to_string_lossy(),
            sandbox::WORD,
            &setup.folder().path().to_string_lossy(),
            &self.input.command,
        ]);
        Ok(format!("exec {launcher}"))
    }

    fn judge_writes(&self, setup: &GuardSetup, waived: &[Rule]) -> Verdict {
        Rule::ReadOnly.forbids(setup.policy.is_read_only())?;
        let paths = self.input.paths();
        if paths.is_empty() {
            return Err(anyhow!("the call names no file").into());
        }
        for policy in setup.policies() {
            for path in &paths {
                file_tools::judge(policy, path, &self.cwd, waived)?;
            }
        }
        Ok(())
    }
}

impl ToolInput {
    fn paths(&self) -> Vec<&str> {
        let mut paths = Vec::new();
        paths.extend(self.path.as_deref());
        paths.extend(self.file_path.as_deref());
        for edit in &self.edits {
            paths.extend(edit.paths());
        }
        for line in self.patch_text.lines() {
            for header in PATCH_HEADERS {
                if let Some(path) = line.trim().strip_prefix(header) {
                    paths.push(path.trim());
                }
            }
        }
        paths
    }
}
