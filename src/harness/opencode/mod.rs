//! opencode, the fallback harness.

mod command;
mod events;
mod history;
mod transcript;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use etcetera::BaseStrategy;

use super::checkup::{self, Checkup, Examination};
use super::interface::{Habits, Harness, History, Prepared, Seat};
use super::launch::Launch;
use super::narration::Listener;
use crate::config::{Config, Lead};
use crate::outcome::{Event, Outcome};
use crate::role::{GitRight, Role};

pub struct Opencode;

impl Harness for Opencode {
    fn habits(&self) -> Habits {
        Habits {
            package: "opencode-ai",
            program_variable: command::PROGRAM_VARIABLE,
            plays_roles: false,
            takes_session_id: false,
            resumes_after_move: false,
            start_up: Duration::from_secs(45)..=Duration::from_mins(3),
            stop_grace: Duration::from_secs(3),
            reminds: false,
        }
    }

    fn lead(&self, _config: &Config, _seat: Seat) -> Result<Lead> {
        Ok(command::lead())
    }

    fn model_of(&self, _lead: &Lead) -> Option<String> {
        None
    }

    fn login_folder(&self, _lead: &Lead) -> Option<PathBuf> {
        let folders = etcetera::choose_base_strategy().ok()?;
        Some(folders.data_dir().join("opencode"))
    }

    fn check_role(&self, role: &Role) -> Result<()> {
        ensure!(
            role.tools.is_none() && role.thinking.is_none() && role.git != GitRight::ReadOnly,
            "opencode cannot honour the `tools`, `thinking` or `git` set in {}; use --binary pi",
            role.sources.join(" or ")
        );
        Ok(())
    }

    fn extend_environment(&self, _lead: &Lead, _variables: &mut Vec<(OsString, OsString)>) {}

    fn desk_command(&self, session_id: &str) -> String {
        format!("opencode -s {session_id}")
    }

    fn argv(&self, launch: &Launch) -> Vec<OsString> {
        command::argv(launch)
    }

    fn prepare(&self, launch: &Launch) -> Result<Prepared> {
        command::prepare(launch)
    }

    fn history(&self, session_folder: &Path) -> Result<History> {
        history::history(session_folder)
    }

    fn tidy(&self, _session_folder: &Path) -> Result<()> {
        Ok(())
    }

    fn decode(&self, line: &mut [u8], emit: &mut dyn FnMut(Event)) {
        events::decode(line, emit);
    }

    fn narrate(&self, line: &mut [u8], tell: Listener) {
        transcript::narrate(line, tell);
    }

    fn diagnose(&self, stderr: &str) -> Result<Option<Outcome>> {
        if stderr.contains("Session not found") {
            bail!(
                "opencode no longer has this run's session; start a new run by leaving out --resume"
            );
        }
        Ok(None)
    }

    fn examine(&self, examination: &Examination) -> Vec<Checkup> {
        let found = checkup::version(examination.lead, &[]);
        vec![Checkup::of("opencode", found, self.habits().install_hint())]
    }
}
