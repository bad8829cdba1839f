//! The Pi coding agent.

mod arguments;
mod command;
mod doctor;
mod events;
mod installation;
mod session;
mod spill;
mod start_failure;
mod transcript;
mod trust;

#[cfg(test)]
mod tests;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use installation::{PROGRAM_VARIABLE, agent_folder, downloads_folder};

use super::checkup::{Checkup, Examination};
use super::interface::{Habits, Harness, History, Prepared, Seat};
use super::launch::Launch;
use super::narration::Listener;
use crate::config::{self, Config, Lead};
use crate::outcome::{Event, Outcome};
use crate::process;
use crate::role::Role;

pub struct Pi;

impl Harness for Pi {
    fn habits(&self) -> Habits {
        Habits {
            package: "@earendil-works/pi-coding-agent",
            program_variable: PROGRAM_VARIABLE,
            plays_roles: true,
            takes_session_id: true,
            resumes_after_move: true,
            start_up: Duration::from_secs(10)..=Duration::from_mins(1),
            // Pi waits up to 15 seconds for a token refresh, whose new token is the only valid one.
            stop_grace: Duration::from_secs(16),
            reminds: true,
        }
    }

    fn lead(&self, config: &Config, seat: Seat) -> Result<Lead> {
        command::lead(config, seat)
    }

    fn model_of(&self, lead: &Lead) -> Option<String> {
        command::model_of(lead)
    }

    fn login_folder(&self, lead: &Lead) -> Option<PathBuf> {
        agent_folder(&lead.args)
    }

    fn check_role(&self, _role: &Role) -> Result<()> {
        Ok(())
    }

    fn extend_environment(&self, lead: &Lead, variables: &mut Vec<(OsString, OsString)>) {
        // Pi would put this folder ahead of the guard's shims, unless it is on PATH already.
        if let Some(downloads) = downloads_folder(&lead.args)
            && let Some((_, path)) = variables.iter_mut().find(|(name, _)| name == "PATH")
        {
            path.push(":");
            path.push(downloads);
        }
        // A relative path would mean something else in the worktree.
        if let Some(program) = config::path_variable(PROGRAM_VARIABLE).and_then(process::locate) {
            variables.push((PROGRAM_VARIABLE.into(), program.into()));
        }
    }

    fn desk_command(&self, session_id: &str) -> String {
        format!("handoff desk --resume {session_id}")
    }

    fn argv(&self, launch: &Launch) -> Vec<OsString> {
        command::argv(launch)
    }

    fn prepare(&self, launch: &Launch) -> Result<Prepared> {
        command::prepare(launch)
    }

    fn history(&self, session_folder: &Path) -> Result<History> {
        session::history(session_folder)
    }

    fn tidy(&self, session_folder: &Path) -> Result<()> {
        spill::delete_all(session_folder)
    }

    fn decode(&self, line: &mut [u8], emit: &mut dyn FnMut(Event)) {
        events::decode(line, emit);
    }

    fn narrate(&self, line: &mut [u8], tell: Listener) {
        transcript::narrate(line, tell);
    }

    fn diagnose(&self, stderr: &str) -> Result<Option<Outcome>> {
        start_failure::diagnose(stderr)
    }

    fn examine(&self, examination: &Examination) -> Vec<Checkup> {
        doctor::examine(examination, &self.habits().install_hint())
    }
}
