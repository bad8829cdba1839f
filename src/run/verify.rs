//! `--verify`: the runner's own check of what the agent calls ready.

use std::os::unix::net::UnixListener;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;

use super::keeper::Keeper;
use super::runner::Runner;
use super::script;
use super::shell::GuardedShell;
use super::spec::Limits;
use crate::config;
use crate::outcome::Outcome;
use crate::process::{Child, Tail, Watcher};
use crate::workspace::check_turns::CheckTurn;

/// The exit code of a check that was ended for its silence. `timeout` uses the same.
const SILENT_EXIT_CODE: i32 = 124;

/// The wait for another job's check has an end, since that one may hang.
const LONGEST_WAIT_SECONDS: u32 = 600;
const NAPS_IN_A_SECOND: u32 = 20;

pub enum CheckEnd {
    Exited {
        exit_code: i32,
        output: String,
    },
    /// A signal or the call's time limit ended it, and with it the call.
    Stopped(Outcome),
}

/// Runs `check` beside any other job's. If it fails in their company, over a port perhaps, it is run once more, alone.
pub fn in_turn(
    runner: &mut Runner,
    mut check: impl FnMut(&mut Runner) -> Result<CheckEnd>,
) -> Result<CheckEnd> {
    let turn = take_turn(CheckTurn::shared, runner);
    let end = check(runner)?;
    let had_company = turn.is_some_and(|turn| turn.had_company());
    let has_failed = matches!(end, CheckEnd::Exited { exit_code, .. } if exit_code != 0);
    if !has_failed || !had_company {
        return Ok(end);
    }
    runner.say("it failed while another job's check ran, so it runs once more, alone");
    match take_turn(CheckTurn::alone, runner) {
        Some(_alone) => check(runner),
        None if runner.is_interrupted() => Ok(CheckEnd::Stopped(Outcome::interrupted())),
        None => Ok(end),
    }
}

/// Gives `None` after a signal or a long wait, and where there is no folder to meet in.
fn take_turn(
    take: impl FnOnce(&Path, &mut dyn FnMut() -> bool) -> Result<Option<CheckTurn>>,
    runner: &mut Runner,
) -> Option<CheckTurn> {
    let folder = config::machine_folder().ok()?.join("checks");
    let mut naps = 0;
    let turn = take(&folder, &mut || {
        naps += 1;
        if naps == NAPS_IN_A_SECOND {
            runner.say("waiting for another job's check");
        }
        let until = Timestamp::now() + Duration::from_secs(1) / NAPS_IN_A_SECOND;
        naps < LONGEST_WAIT_SECONDS * NAPS_IN_A_SECOND && runner.supervisor.sleep_until(until)
    });
    turn.ok()?
}

pub fn run_check(
    line: &str,
    shell: &GuardedShell,
    session_id: &str,
    limits: &Limits,
    runner: &mut Runner,
    keeper: Keeper,
) -> Result<CheckEnd> {
    // On one pipe, the tail is what was really printed last.
    let argv = shell
        .guard
        .shell(&format!("exec 2>&1; {}", script::strict(line)));
    let mut watch = CheckWatch {
        keeper,
        output: Tail::default(),
        limits: *limits,
        has_news: true,
        last_heard: Duration::ZERO,
        was_silent: false,
    };
    let exit = runner
        .supervisor
        .run(shell.command(&argv, session_id)?, &mut watch)?;
    let output = watch.output.text();
    if exit.stopped && runner.is_interrupted() {
        return Ok(CheckEnd::Stopped(Outcome::interrupted()));
    }
    // A check in watch mode may well exit 0 when it is asked to end.
    if watch.was_silent {
        let seconds = limits.idle.as_secs();
        let note = format!(
            "handoff ended this check because it printed nothing for {seconds} s. \
            A check must exit by itself, so it cannot run in watch mode."
        );
        return Ok(CheckEnd::Exited {
            exit_code: SILENT_EXIT_CODE,
            output: format!("{output}\n{note}").trim_start().to_owned(),
        });
    }
    if exit.stopped {
        return Ok(CheckEnd::Stopped(Outcome::timed_out().with_error(output)));
    }
    let exit_code = match exit.status.code() {
        Some(code) => code,
        None => 128 + exit.status.signal().unwrap_or(0),
    };
    Ok(CheckEnd::Exited { exit_code, output })
}

struct CheckWatch<'a> {
    keeper: Keeper<'a>,
    output: Tail,
    limits: Limits,
    /// Whether it has printed since the last look at the clock.
    has_news: bool,
    last_heard: Duration,
    was_silent: bool,
}

impl Watcher for CheckWatch<'_> {
    fn listener(&self) -> Option<&UnixListener> {
        self.keeper.listener()
    }

    fn answer_call(&mut self) {
        self.keeper.answer_call();
    }

    fn stdout(&mut self, bytes: &mut [u8]) -> Result<()> {
        self.stderr(bytes)
    }

    fn stderr(&mut self, bytes: &[u8]) -> Result<()> {
        self.output.push(bytes);
        self.has_news = true;
        Ok(())
    }

    fn should_stop(&mut self, child: &Child) -> bool {
        if std::mem::take(&mut self.has_news) {
            self.last_heard = child.worked;
        }
        self.was_silent = child.worked.saturating_sub(self.last_heard) > self.limits.idle;
        self.was_silent || child.worked >= self.limits.timeout
    }
}
