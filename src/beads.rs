//! Issues from the beads tracker, through `bd`.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::git::Checkout;
use crate::outcome::{Reason, Refusal};
use crate::process::helper::Helper;
use crate::{config, text};

/// The last line of handoff's own comments. Their author tells nothing, since handoff comments as the user.
const MARKER: &str = "<!-- posted by handoff -->";
const HEADING: &str = "handoff: ";

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Issue {
    pub id: String,
    pub title: String,
    description: Option<String>,
    design: Option<String>,
    acceptance_criteria: Option<String>,
    notes: Option<String>,
    /// An older `bd show` gives the comments, and a newer one only their number.
    comments: Option<Vec<BeadsComment>>,
    comment_count: usize,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct BeadsComment {
    author: String,
    text: String,
    created_at: String,
}

/// A list as `bd --json` prints it, with or without `BD_JSON_ENVELOPE`.
#[derive(Deserialize)]
#[serde(untagged)]
enum BeadsList<T> {
    Plain(Vec<T>),
    Enveloped { data: Vec<T> },
}

/// A piece of an issue that is new or not as a whole.
pub struct IssuePart<'a> {
    pub text: &'a str,
    /// The text as the agent reads it.
    pub shown: String,
}

pub fn parse_id(id: &str) -> Result<String> {
    let has_blank = id.contains(|letter: char| letter.is_whitespace() || letter.is_control());
    ensure!(
        !id.is_empty() && !id.starts_with('-') && !has_blank,
        "that is not an issue id; pass one like proj-a1b"
    );
    Ok(id.to_owned())
}

/// Reads an issue with its comments. `id` may be part of an id, and the issue carries the whole one.
pub fn show(checkout: &Checkout, id: &str) -> Result<Issue> {
    match read_issue(checkout, id) {
        Err(error) if !error.is::<Refusal>() => {
            let cause = error.to_string();
            let cause = text::head(cause.trim(), 1000);
            let message =
                format!("cannot read the issue {id}: {cause}; check it with `bd show {id}`");
            Err(Refusal::error(Reason::IssueUnreadable, message))
        }
        issue_or_refusal => issue_or_refusal,
    }
}

/// The ids of all the issues that nothing blocks and nobody has claimed. `-n 0` lifts bd's limit on their number.
pub fn ready(checkout: &Checkout) -> Result<Vec<String>> {
    let issues: Vec<Issue> = read_list(checkout, &["ready", "-n", "0"])
        .map_err(|error| anyhow::anyhow!("`bd ready` failed: {}", error.to_string().trim()))?;
    issues.iter().map(|issue| parse_id(&issue.id)).collect()
}

/// Adds a comment that [`Issue::parts`] will know as handoff's own.
pub fn post_comment(
    checkout: &Checkout,
    id: &str,
    headline: &str,
    paragraphs: &[&str],
) -> Result<()> {
    let body = paragraphs.join("\n\n");
    bd(checkout)?
        .args(["comments", "add", id, "-f", "/dev/stdin"])
        .input(format!("{HEADING}{headline}\n\n{body}\n\n{MARKER}"))
        .bytes()?;
    Ok(())
}

impl Issue {
    /// The issue's heading, each of its fields, and each comment that is not handoff's own.
    pub fn parts(&self) -> Vec<IssuePart<'_>> {
        let Self { id, title, .. } = self;
        let heading = format!(
            "Your job is this issue. handoff will post your report on it, so do not comment yourself.\n\
             <issue id={id:?}>{title}</issue>"
        );
        let mut parts = vec![IssuePart {
            text: title,
            shown: heading,
        }];
        for (name, field) in [
            ("description", &self.description),
            ("design", &self.design),
            ("acceptance-criteria", &self.acceptance_criteria),
            ("notes", &self.notes),
        ] {
            if let Some(text) = field {
                let shown = format!("<issue-{name}>\n{text}\n</issue-{name}>");
                parts.push(IssuePart { text, shown });
            }
        }
        for comment in self.comments.iter().flatten() {
            if !comment.is_handoffs() {
                parts.push(comment.part());
            }
        }
        parts
    }
}

impl BeadsComment {
    fn is_handoffs(&self) -> bool {
        self.text.starts_with(HEADING) && self.text.trim_end().ends_with(MARKER)
    }

    fn part(&self) -> IssuePart<'_> {
        let Self {
            author,
            text,
            created_at,
        } = self;
        let shown = format!(
            "<issue-comment author={author:?} at={created_at:?}>\n{text}\n</issue-comment>"
        );
        IssuePart { text, shown }
    }
}

fn read_issue(checkout: &Checkout, id: &str) -> Result<Issue> {
    let issues: Vec<Issue> = read_list(checkout, &["show", id])?;
    let mut issue = issues
        .into_iter()
        .find(|issue| !issue.id.is_empty())
        .context("bd knows no such issue")?;
    if issue.comments.is_none() && issue.comment_count > 0 {
        issue.comments = Some(read_list(checkout, &["comments", &issue.id])?);
    }
    Ok(issue)
}

/// Runs a `bd` command that prints a list. If it prints anything else, its own words are the error.
fn read_list<T: DeserializeOwned>(checkout: &Checkout, args: &[&str]) -> Result<Vec<T>> {
    let output = bd(checkout)?.args(args).arg("--json").output()?;
    ensure!(
        output.stdout.len() <= text::MAX_BYTES,
        "it is larger than the limit of 4 MiB"
    );
    if output.status.success()
        && let Ok(list) = serde_json::from_slice(&output.stdout)
    {
        let (BeadsList::Plain(items) | BeadsList::Enveloped { data: items }) = list;
        return Ok(items);
    }
    let said = if output.stderr.is_empty() {
        &output.stdout
    } else {
        &output.stderr
    };
    bail!("{}", String::from_utf8_lossy(said))
}

pub fn program() -> PathBuf {
    config::path_variable("HANDOFF_BD_BIN").unwrap_or_else(|| "bd".into())
}

/// `bd` runs in the main checkout, since a linked worktree has a `.beads` of its own.
fn bd(checkout: &Checkout) -> Result<Helper> {
    let bd = Helper::new(program()).folder(checkout.main_checkout()?);
    Ok(bd.detached().deadline(Duration::from_mins(1)))
}
