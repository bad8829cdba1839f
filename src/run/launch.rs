//! From a run's spec to what its harness is started with.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;

use super::spec::RunSpec;
use super::{delegation, delivery, wording};
use crate::git::Checkout;
use crate::harness::{Interface, Launch, ProjectTrust, Wiring};
use crate::store::{Mailbox, RunRecord, Store};
use crate::workspace::assignment::preparation::{Need, Preparation};
use crate::{guard, role, text};

/// Where a harness is to work, and to keep its files.
pub struct LaunchFolders<'a> {
    pub store: &'a Store,
    pub worktree: &'a Path,
    pub scratch: &'a Path,
}

/// The launch of `run` on its first model, with nothing yet wired to a live guard or relay.
pub fn describe<'a>(
    spec: &'a RunSpec,
    run: &'a RunRecord,
    folders: &LaunchFolders<'a>,
    prompt: &'a str,
) -> Launch<'a> {
    let interface = if spec.mode.is_desk() {
        Interface::Desk
    } else {
        Interface::Stream
    };
    Launch {
        lead: &spec.lead,
        interface,
        session_id: run.session_id.as_deref(),
        session_folder: folders.store.run(run.id).session(),
        scripts_folder: folders.store.scripts_folder(),
        scratch: folders.scratch,
        worktree: folders.worktree,
        trust: spec.trust.clone(),
        model: spec.first_model(run),
        first_model: spec.first_model(run),
        thinking: spec.role.thinking.as_deref(),
        tools: spec.role.tools.as_deref(),
        only_reads: spec.only_reads(),
        withheld_tools: withheld_tools(spec),
        prompt,
        wiring: Wiring {
            brief: wording::brief(spec),
            guarded_tools: guard::WATCHED_TOOLS.to_vec(),
            coordination: delegation::tools(spec),
            is_judge: spec.role.name == role::JUDGE,
            messages_sent: run.messages_sent.clone(),
            ..Wiring::default()
        },
    }
}

/// Adds what follows from how far a new worktree has been prepared.
pub fn fit_to_worktree(launch: &mut Launch, spec: &RunSpec, worktree: &Checkout) -> Result<()> {
    let preparation = Preparation::of(worktree)?;
    if preparation.needs == Need::Distrust {
        launch.trust = ProjectTrust::Refused;
    }
    let missing = preparation.missing_folders(&worktree.root);
    if !missing.is_empty() && !spec.only_reads() {
        launch.wiring.brief += &wording::new_worktree(&missing);
    }
    Ok(())
}

/// A reader keeps its shell only where the kernel can confine it.
fn withheld_tools(spec: &RunSpec) -> Vec<&'static str> {
    if !spec.only_reads() {
        return Vec::new();
    }
    let mut tools = vec!["edit", "write", "powershell"];
    if !guard::sandbox_available() {
        tools.push("bash");
    }
    tools
}

pub fn words(argv: &[OsString]) -> Vec<String> {
    argv.iter()
        .map(|word| word.to_string_lossy().into_owned())
        .collect()
}

/// What `--dry-run` prints.
#[derive(Serialize)]
pub struct Preview {
    dry_run: bool,
    pub session_id: Option<String>,
    pub worktree: PathBuf,
    /// This is empty if no agent would be started.
    pub command: Vec<String>,
    pub prompt: String,
}

impl Preview {
    pub fn idle(session_id: Option<&str>, worktree: &Path) -> Self {
        Self {
            dry_run: true,
            session_id: session_id.map(str::to_owned),
            worktree: worktree.to_owned(),
            command: Vec::new(),
            prompt: String::new(),
        }
    }

    /// The launch that the run would get now. Nothing is written.
    pub fn of(
        spec: &RunSpec,
        run: &RunRecord,
        store: &Store,
        worktree: &Path,
        mailboxes: &[Mailbox],
    ) -> Result<Self> {
        let mut run = run.clone();
        delivery::read_session(store, &mut run)?;
        let prompt = delivery::take_prompt(spec, &mut run, mailboxes)?;
        let folders = LaunchFolders {
            store,
            worktree,
            scratch: worktree,
        };
        let launch = describe(spec, &run, &folders, &prompt);
        let command = words(&spec.harness().argv(&launch));
        Ok(Self {
            command: command.iter().map(|word| text::mask(word)).collect(),
            prompt,
            ..Self::idle(run.session_id.as_deref(), worktree)
        })
    }
}
