//! Which comments the agent posted itself, though told not to. It has the user's login, so only the text can tell.

use std::fs::File;

use anyhow::Result;

use super::memory::Memory;
use super::survey;
use crate::file;
use crate::github::{Comment, Look};
use crate::harness::{self, Lines, Speaker};
use crate::run::Run;

/// Anything shorter could be in an unrelated tool call by chance.
const TELLING_BYTES: usize = 16;

pub fn recognise(look: &Look, run: &Run, memory: &mut Memory) -> Result<()> {
    let new: Vec<_> = survey::comments(look).filter(|comment| !memory.heard.contains(&comment.id)).collect();
    if memory.just_worked && !new.is_empty() {
        let typed = tool_calls(run)?;
        memory.own_comments.extend(new.iter().filter(|it| was_posted(it, &typed)).map(|it| it.id.clone()));
    }
    Ok(())
}

/// What the agent typed, and not what it read: a comment in a tool's output is someone else's.
fn tool_calls(run: &Run) -> Result<Vec<String>> {
    let (harness, mut calls) = (harness::of(run.record.result.harness), Vec::new());
    let Some(mut log) = file::optional(File::open(run.folder.events()))? else { return Ok(calls) };
    Lines::default().read(&mut log, |line| {
        let mut writes_a_file = false;
        harness.narrate(line, &mut |speaker, said| {
            if speaker == Speaker::ToolCall {
                writes_a_file |= said.starts_with("write ");
                calls.push(said.to_owned());
            }
        });
        // The narration leaves the file's content out.
        calls.extend(writes_a_file.then(|| String::from_utf8_lossy(line).into_owned()));
    })?;
    Ok(calls)
}

fn was_posted(comment: &Comment, calls: &[String]) -> bool {
    let runs_gh = |call: &String| call.contains("gh api") || call.contains("gh pr");
    let text = if comment.viewer_did_author { plainest_part(&comment.body) } else { comment.body.trim() };
    let holds_it = |call: &String| call.contains(text) && (runs_gh(call) || text.len() >= TELLING_BYTES);
    !text.is_empty() && calls.iter().any(runs_gh) && calls.iter().any(holds_it)
}

/// The longest stretch in which neither a shell nor JSON would have escaped anything.
fn plainest_part(body: &str) -> &str {
    let parts = body.split(|it: char| !(it.is_alphanumeric() || " .,:-".contains(it)));
    parts.map(str::trim).max_by_key(|part| part.len()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_comment_is_the_agents_only_if_it_typed_the_text_and_ran_gh() {
        let (reply, draft) = ("bash gh api replies -f body='Fixed it.'", "bash echo 'Renamed, as you asked.' > draft");
        for (body, viewer_did_author, calls, expected) in [
            ("Fixed it.", true, &[reply][..], true),
            ("Fixed it.", false, &[reply], true),
            ("Fixed it.?", false, &[reply], false),
            ("Renamed, as you asked.", true, &[draft, "bash gh api replies -F body=@draft"], true),
            ("Renamed, as you asked.", true, &[draft], false),
            ("draft", true, &[draft, reply], false),
            ("?", true, &[reply], false),
        ] {
            let comment = Comment { body: body.into(), viewer_did_author, ..Comment::default() };
            let calls: Vec<_> = calls.iter().map(|&call| call.to_owned()).collect();
            assert_eq!(was_posted(&comment, &calls), expected, "{body}");
        }
    }
}
