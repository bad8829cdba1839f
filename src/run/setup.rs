//! `[worktree] setup`: the commands that make a new worktree able to run the project.

use anyhow::Result;

use super::keeper::Keeper;
use super::runner::Runner;
use super::shell::GuardedShell;
use super::spec::RunSpec;
use super::verify::{self, CheckEnd};
use crate::git::Checkout;
use crate::outcome::{Outcome, Reason};
use crate::workspace::Workspace;
use crate::workspace::assignment::preparation::{Need, Preparation};

pub fn is_due(spec: &RunSpec, checkout: &Checkout) -> Result<bool> {
    Ok(!spec.setup.is_empty() && Preparation::of(checkout)?.needs == Need::Setup)
}

/// Runs the commands in order. Gives the call's outcome if one of them fails, and then they are all still due.
pub fn run(
    spec: &RunSpec,
    workspace: &mut Workspace,
    shell: &GuardedShell,
    session_id: &str,
    runner: &mut Runner,
) -> Result<Option<Outcome>> {
    for command in &spec.setup {
        runner.say(format!("setting up with {command}"));
        let keeper = Keeper::new(workspace)?;
        match verify::run_check(command, shell, session_id, &spec.limits, runner, keeper)? {
            CheckEnd::Exited { exit_code: 0, .. } => {}
            CheckEnd::Exited { exit_code, output } => {
                return Ok(Some(failure(command, exit_code, &output)));
            }
            CheckEnd::Stopped(outcome) => return Ok(Some(outcome)),
        }
    }
    Preparation::of(&workspace.checkout)?.note_setup()?;
    Ok(None)
}

fn failure(command: &str, exit_code: i32, output: &str) -> Outcome {
    let summary = format!(
        "The worktree's set-up command `{command}` exited with {exit_code}. Mend the cause, and the next call runs it again."
    );
    Outcome::because(Reason::NeedsPerson, summary).with_error(output)
}
