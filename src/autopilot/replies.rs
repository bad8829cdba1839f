//! Replies in review threads. The runner posts them, so the agent needs no command and no marker.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use anyhow::Result;

use super::memory::Memory;
use super::reviews::question;
use super::survey::{self, Survey};
use super::trust::MARKER;
use crate::github::{Comment, GitHub, Look};
use crate::{file, text};

const REPLY_BYTES: usize = 4000;

/// A reply for each question, from the `T1: …` lines of a report.
///
/// A thread without a line is told of the push. With no push either, nothing was done about it, and it goes on waiting.
pub fn from_report(summary: &str, questions: &[String], pushed: Option<&str>) -> BTreeMap<String, String> {
    let labelled: BTreeMap<_, _> = summary.lines().filter_map(labelled).collect();
    let general = summary.lines().filter(|line| self::labelled(line).is_none()).collect::<Vec<_>>().join("\n");
    let reply = |(question, number): (&String, usize)| {
        let reply = match (labelled.get(&number), pushed) {
            (Some(line), Some(commit)) => format!("{line} ({commit})"),
            (Some(line), None) => (*line).to_owned(),
            (None, Some(commit)) => format!("Pushed {commit}. {}", general.trim()),
            (None, None) => return None,
        };
        Some((question.clone(), text::head(&text::mask(&reply), REPLY_BYTES).to_owned()))
    };
    questions.iter().zip(1..).filter_map(reply).collect()
}

fn labelled(line: &str) -> Option<(usize, &str)> {
    let (label, reply) = line.trim_start_matches([' ', '-', '*', '`']).strip_prefix('T')?.split_once(':')?;
    let reply = reply.trim_start_matches('*').trim();
    Some((label.trim_end_matches('*').parse().ok()?, reply)).filter(|_| !reply.is_empty())
}

/// Posts the replies that are still wanted: not where someone has written since. True if any was posted.
pub fn post(github: &GitHub, survey: &Survey, memory: &mut Memory) -> Result<bool> {
    let mut posted = false;
    for thread in &survey.reviews.waiting {
        if let Some(reply) = memory.answers.get(question(thread)) {
            memory.own_comments.insert(github.reply(&thread.id, &format!("{reply}\n\n{MARKER}"))?);
            memory.answered.insert(question(thread).into());
            posted = true;
        }
    }
    memory.answers.clear();
    Ok(posted)
}

/// Notes the comments that the agent posted itself, though told not to.
///
/// It posts under the user's login, so a new comment is its own only if `log` shows the text in a call of gh.
pub fn recognise(look: &Look, log: &Path, memory: &mut Memory) -> Result<()> {
    let is_new = |comment: &&Comment| comment.viewer_did_author && !memory.heard.contains(&comment.id);
    let new: Vec<_> = survey::comments(look).filter(is_new).collect();
    if !memory.just_worked || new.is_empty() {
        return Ok(());
    }
    for event in file::optional(File::open(log))?.into_iter().flat_map(|log| BufReader::new(log).split(b'\n')) {
        let event = event?;
        let holds = |text: &str| !text.is_empty() && memchr::memmem::find(&event, text.as_bytes()).is_some();
        if holds("gh api") || holds("gh pr") {
            let posted = new.iter().filter(|comment| holds(plainest_part(&comment.body)));
            memory.own_comments.extend(posted.map(|comment| comment.id.clone()));
        }
    }
    Ok(())
}

/// The longest stretch in which neither a shell nor JSON would have escaped anything.
fn plainest_part(body: &str) -> &str {
    let parts = body.split(|it: char| !(it.is_alphanumeric() || " .,:-".contains(it)));
    parts.map(str::trim).max_by_key(|part| part.len()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn replies(summary: &str, pushed: Option<&str>) -> Vec<String> {
        let replies = from_report(summary, &["a".into(), "b".into()], pushed);
        replies.iter().map(|(question, reply)| format!("{question}={reply}")).collect()
    }

    #[test]
    fn each_thread_gets_its_line() {
        assert_eq!(
            replies("Done.\n- **T2:** No: it is public.\nT1: Yes.\nT9: ?", None),
            ["a=Yes.", "b=No: it is public."]
        );
        assert_eq!(
            replies("Tests pass.\nT1: Renamed.", Some("abc")),
            ["a=Renamed. (abc)", "b=Pushed abc. Tests pass."]
        );
    }

    #[test]
    fn nothing_is_posted_for_nothing_done() {
        assert_eq!(replies("All is well.\nT1:", None), [""; 0]);
    }
}
