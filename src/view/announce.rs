//! Telling a job's issue and the `notify` command how a call ended. One that fails is reported, and changes nothing.

use std::time::Duration;

use anyhow::Result;

use super::result::RunResult;
use crate::job::issue::{self, IssueName};
use crate::job::{Ended, Site};
use crate::outcome::Reason;
use crate::process::helper::Helper;
use crate::{beads, stderr, text};

const NOTIFY_DEADLINE: Duration = Duration::from_secs(20);

pub fn announce(site: &Site, ended: &Ended, result: &RunResult) {
    let has_new_report = ended.agent_ran && ended.record.is_finished();
    if let Some(issue) = &result.issue
        && (ended.is_news || has_new_report)
        && let Err(error) = comment(site, ended, issue, result)
    {
        stderr::progress(format!("could not comment on {issue}: {error:#}"));
    }
    if let Some(command) = &site.config.run.notify
        && ended.is_news
        && let Err(error) = notify(site, command, result)
    {
        stderr::progress(format!(
            "notify failed: {}",
            text::head(&format!("{error:#}"), 500)
        ));
    }
}

fn comment(site: &Site, ended: &Ended, issue: &str, result: &RunResult) -> Result<()> {
    if let IssueName::GitHub { number, .. } = IssueName::of(issue) {
        // The rest of a job's story is told in its pull request.
        if result.reason == Some(Reason::AgentBlocked) {
            issue::ask_on_github(site, number, &ended.record.outcome().summary)?;
        }
        return Ok(());
    }
    let session = result
        .session_id
        .as_ref()
        .map(|id| format!("Session: {id}"));
    let cautions: Vec<String> = result
        .cautions
        .iter()
        .map(|caution| format!("Caution, {caution}"))
        .collect();
    let mut paragraphs: Vec<&str> = cautions.iter().map(String::as_str).collect();
    paragraphs.push(&result.summary);
    paragraphs.extend(result.error.as_deref());
    paragraphs.extend(session.as_deref());
    beads::post_comment(&site.checkout, issue, &result.headline(), &paragraphs)
}

fn notify(site: &Site, command: &str, result: &RunResult) -> Result<()> {
    Helper::new("sh")
        .args(["-c", command])
        .folder(result.worktree.as_ref().unwrap_or(&site.checkout.root))
        .input(serde_json::to_string(result)? + "\n")
        .detached()
        .deadline(NOTIFY_DEADLINE)
        .bytes()?;
    Ok(())
}
