//! A command that the runner itself gives, such as its commit. It runs as a check does, under a guard of its own.

use std::path::Path;

use anyhow::Result;

use super::breach;
use super::keeper::Keeper;
use super::runner::Runner;
use super::shell::{GuardedShell, PushScope};
use super::spec::RunSpec;
use super::verify::{self, CheckEnd};
use crate::outcome::{Outcome, Reason};
use crate::role::GitRight;
use crate::workspace::Workspace;

pub struct OwnCommand<'a> {
    /// The spec of the job's lead, whose limits and protected branches hold.
    pub spec: RunSpec,
    pub scope: PushScope,
    pub workspace: &'a mut Workspace,
    pub job_folder: &'a Path,
    pub runner: &'a mut Runner,
}

impl OwnCommand<'_> {
    pub fn run(mut self, line: &str) -> Result<CheckEnd> {
        self.spec.role.git = GitRight::Push;
        // What is hidden from the agent may be the very token that the push needs.
        self.spec.unset_env.clear();
        let shell =
            GuardedShell::install(&self.spec, self.workspace, self.job_folder, &self.scope)?;
        let session_id = self.spec.run.to_string();
        let keeper = Keeper::new(self.workspace)?;
        let end = verify::run_check(
            line,
            &shell,
            &session_id,
            &self.spec.limits,
            self.runner,
            keeper,
        );
        if let Some(breach) = breach::find(&shell, self.workspace)? {
            return Ok(CheckEnd::Stopped(breach));
        }
        let end = end?;
        if let Some(block) = shell.guard.blocks().first()
            && let CheckEnd::Exited {
                exit_code: 1..,
                output,
            } = &end
        {
            let summary = format!(
                "The guard's `{}` rule refused `{}`.",
                block.rule, block.command
            );
            return Ok(CheckEnd::Stopped(
                Outcome::because(Reason::NeedsPerson, summary).with_error(output),
            ));
        }
        Ok(end)
    }
}
