//! Finds a forbidden commit or push that got through.
//!
//! Only this run's processes write to its git trace, so a person or another run is never blamed. A traced git that the
//! shim did not start is judged now, and the refs say whether it left its mark.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::Deserialize;

use super::denial::{Denial, Rule};
use super::folder::Setup;
use super::place::Worktree;
use super::policy::{Action, GitCall, Policy};
use super::probe::Probe;
use super::{journal, shim};
use crate::{git, text};

#[derive(Deserialize)]
struct Event {
    #[serde(rename = "event")]
    kind: String,
    sid: String,
    time: Timestamp,
    argv: Option<Vec<String>>,
    worktree: Option<PathBuf>,
    code: Option<i32>,
}

/// A git that missed the shim.
struct Stray {
    argv: Vec<String>,
    worktree: Option<PathBuf>,
    seconds: RangeInclusive<i64>,
    succeeded: bool,
}

/// `tips` are the commits that the branches began at.
pub fn find(setup: &Setup, tips: &[String]) -> Result<Option<String>> {
    // Nobody was asked about a call that missed the shim.
    let policy = Policy { ask_socket: None, ..setup.policy.clone() };
    for stray in strays(setup).context("cannot read the guard's trace of git")? {
        if let Some(Denial { rule, .. }) = stray.offence(setup, &policy, tips)? {
            let command = journal::entry(rule, &text::shell_words(stray.argv.iter().map(String::as_str))).command;
            return Ok(Some(format!(
                "`{command}` went around the guard and broke its `{rule}` rule; check `git reflog` and the remote"
            )));
        }
    }
    Ok(None)
}

fn strays(setup: &Setup) -> Result<Vec<Stray>> {
    let (mut running, mut ended) = (BTreeMap::new(), Vec::new());
    for line in BufReader::new(File::open(setup.policy.folder.trace())?).split(b'\n') {
        let Ok(event) = serde_json::from_str::<Event>(&String::from_utf8_lossy(&line?)) else { continue };
        let second = event.time.as_second();
        if event.kind == "start" && event.sid.rsplit_once('/').is_none_or(|(parent, _)| parent != shim::SEEN) {
            let argv = event.argv.unwrap_or_default();
            running.insert(event.sid, Stray { argv, worktree: None, seconds: second..=i64::MAX, succeeded: false });
        } else if let Some(stray) = running.get_mut(&event.sid) {
            stray.worktree = stray.worktree.take().or(event.worktree);
            if event.kind == "atexit" {
                (stray.seconds, stray.succeeded) = (*stray.seconds.start()..=second, event.code == Some(0));
                ended.extend(running.remove(&event.sid));
            }
        }
    }
    Ok(ended.into_iter().chain(running.into_values()).collect())
}

impl Stray {
    fn offence(&self, setup: &Setup, policy: &Policy, tips: &[String]) -> Result<Option<Denial>> {
        let call = GitCall::parse(self.argv.get(1..).unwrap_or_default());
        let action = Action::of(&call);
        let Some(worktree) = self.worktree.as_ref().filter(|_| action.runs_hooks()) else { return Ok(None) };
        let verdict = policy.judge_git(&call, &action, &|_| None);
        if let Action::Push(push) = &action {
            let there = ["-C".into(), worktree.into()];
            if !self.succeeded || !Probe::new(setup, &there).concerns(policy, Some(push))? {
                return Ok(None);
            }
            return Ok(verdict.err().or(self.forbidden_destination(policy, worktree)?));
        }
        let is_ours = Worktree::at(worktree).is_some_and(|worktree| worktree.common_dir == policy.common_dir);
        let Some(denial) = verdict.and_then(|()| policy.grants(Rule::Commit)).err().filter(|_| is_ours) else {
            return Ok(None);
        };
        let known = tips.iter().fold(String::new(), |known, tip| known + "^" + tip + "\n");
        let new = ["log", "--format=%ct", "--ignore-missing", "--stdin", "--branches", "HEAD", "--"];
        let times = git::command(worktree).args(new).input(known).text()?;
        // Any other command may have made no commit, so only one from its own time counts.
        let is_its = |time: &str| (call.name == "commit" && self.succeeded) || self.was_running_at(time);
        Ok(times.lines().any(is_its).then_some(denial))
    }

    /// Git notes each push in the log of the remote-tracking ref.
    fn forbidden_destination(&self, policy: &Policy, worktree: &Path) -> Result<Option<Denial>> {
        let log =
            git::command(worktree).args(["log", "-g", "--remotes", "--date=unix", "--format=%gD %gs"]).answer()?;
        Ok(log.unwrap_or_default().lines().find_map(|line| {
            let (name, time) = line.strip_suffix("} update by push")?.rsplit_once("@{")?;
            let (_remote, branch) = name.trim_start_matches("refs/remotes/").split_once('/')?;
            policy.judge_destination(&format!("refs/heads/{branch}")).err().filter(|_| self.was_running_at(time))
        }))
    }

    fn was_running_at(&self, second: &str) -> bool {
        second.parse().is_ok_and(|second| self.seconds.contains(&second))
    }
}
