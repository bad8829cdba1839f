//! Sorts the commits that came while an agent worked: its own, other people's, and those made behind the guard's back.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;

use super::change::read_text;
use super::tasks::{Runnable, joined};
use super::test_forms::file_name;
use crate::git::{Checkout, Plumbing};
use crate::guard::{self, Guard};
use crate::store::{Handover, Import, Traces, UnseenCommit};

/// What the harness and the guard saw an agent do.
pub struct AgentActivity<'a> {
    /// The paths that it gave to the `write` and `edit` tools.
    pub written: &'a BTreeSet<String>,
    /// What it gave to the shell.
    pub commands: &'a [String],
    pub guard: &'a Guard,
    /// The patterns of the branches that are protected besides the usual ones.
    pub protected: &'a [String],
}

struct NewCommit {
    id: String,
    second: i64,
    parents: Vec<String>,
    paths: Vec<String>,
}

/// A push from this repository, as the log of a remote-tracking ref records it.
struct LoggedPush {
    commit: String,
    remote: String,
    branch: String,
}

impl AgentActivity<'_> {
    /// The written files that lie in the checkout at `root`, by their paths from there.
    pub fn written_in(&self, root: &Path) -> Vec<String> {
        let mut paths = Vec::new();
        for path in self.written {
            let path = Path::new(path);
            let inside = path.strip_prefix(root).unwrap_or(path);
            if inside.is_relative() {
                paths.push(joined("", &inside.to_string_lossy()));
            }
        }
        paths
    }

    /// A person may commit in the same checkout, and looks no different. So a commit is the agent's only if the agent
    /// named one of its files, or ran a script that commits or pushes.
    fn explains(&self, commit: &NewCommit, root: &Path) -> bool {
        let is_separator =
            |character: char| character.is_whitespace() || "/'\"<>;|&()=".contains(character);
        let texts = self.written.iter().chain(self.commands);
        let named: BTreeSet<&str> = texts.flat_map(|text| text.split(is_separator)).collect();
        if commit
            .paths
            .iter()
            .any(|path| named.contains(file_name(path)))
        {
            return true;
        }
        let read = |path: &str| read_text(&root.join(path));
        let scripts = self
            .commands
            .iter()
            .flat_map(|line| Runnable::named_by(line, &read));
        let mut texts = scripts.filter_map(|script| script.text(&read));
        !commit.paths.is_empty() && texts.any(|text| commits_or_pushes(&text))
    }
}

/// Adds to `traces` what the commits from the handover to `head` show.
pub fn note(
    traces: &mut Traces,
    git: &Plumbing,
    handover: &Handover,
    head: Option<&str>,
    activity: Option<&AgentActivity>,
) -> Result<()> {
    let Some(head) = head else {
        return Ok(());
    };
    if handover.head.as_deref() == Some(head) {
        return Ok(());
    }
    let mut commits = new_commits(git, handover.head.as_deref(), head)?;
    for commit in &commits {
        for theirs in commit.parents.iter().skip(1) {
            traces.imports.insert(Import {
                ours: commit.parents[0].clone(),
                theirs: theirs.clone(),
            });
        }
    }
    // Git dates a commit by a clock that may run a moment behind.
    commits.retain(|commit| commit.second >= handover.time.as_second() - 1);
    let oldest_own = match activity {
        Some(activity) => note_unseen(traces, git, handover, &commits, activity)?,
        None => commits.last(),
    };
    // What lies below the agent's oldest commit came with a pull, a change of branch, or from a person.
    let foundation = match oldest_own {
        Some(oldest) => oldest.parents.first().map(String::as_str),
        None => Some(head),
    };
    if let Some(ours) = handover.head.clone()
        && let Some(theirs) = foundation
        && theirs != ours
    {
        let theirs = theirs.to_owned();
        traces.imports.insert(Import { ours, theirs });
    }
    Ok(())
}

/// Notes those of the agent's commits that the guard did not see made or pushed. Gives the agent's oldest commit.
fn note_unseen<'a>(
    traces: &mut Traces,
    git: &Plumbing,
    handover: &Handover,
    commits: &'a [NewCommit],
    activity: &AgentActivity,
) -> Result<Option<&'a NewCommit>> {
    let sightings = activity.guard.sightings()?;
    let mut unseen_pushes = logged_pushes(git, handover)?;
    unseen_pushes.retain(|push| !sightings.saw_push_to(&format!("refs/heads/{}", push.branch)));
    let mut oldest_own = None;
    for commit in commits {
        let was_seen = sightings.saw_commit_at(commit.second);
        let is_explained = activity.explains(commit, &git.checkout.root);
        if was_seen || is_explained {
            oldest_own = Some(commit);
        }
        // A sighting is only true to the second, which a person's commit may share.
        if !is_explained {
            continue;
        }
        let unseen = unseen_commit(commit, &unseen_pushes, git.checkout, activity.protected);
        if !was_seen || !unseen.pushed_to.is_empty() {
            traces.unseen.push(unseen);
        }
    }
    Ok(oldest_own)
}

fn unseen_commit(
    commit: &NewCommit,
    pushes: &[LoggedPush],
    checkout: &Checkout,
    protected: &[String],
) -> UnseenCommit {
    let mut unseen = UnseenCommit {
        id: crate::text::head(&commit.id, 12).to_owned(),
        pushed_to: Vec::new(),
        reached_protected: false,
    };
    for push in pushes.iter().filter(|push| push.commit == commit.id) {
        let LoggedPush { remote, branch, .. } = push;
        unseen.pushed_to.push(format!("{remote}/{branch}"));
        unseen.reached_protected |= guard::is_protected(checkout, protected.to_vec(), branch);
    }
    unseen
}

fn commits_or_pushes(script: &str) -> bool {
    script.contains("git") && (script.contains("commit") || script.contains("push"))
}

/// The newest comes first. What a merge brought in is left out.
fn new_commits(git: &Plumbing, from: Option<&str>, to: &str) -> Result<Vec<NewCommit>> {
    let log = git
        .command([
            "log",
            "--first-parent",
            "--diff-merges=off",
            "--no-show-signature",
            "--ignore-missing",
        ])
        .args([
            "-z",
            "--name-only",
            "--no-renames",
            "--format=%x01%H %ct %P",
            to,
            "--not",
        ])
        .args(from)
        .arg("--");
    let mut commits = Vec::new();
    for entry in git.text(log)?.split('\x01') {
        let mut fields = entry.split(['\0', '\n']).filter(|field| !field.is_empty());
        let words: Vec<&str> = fields
            .next()
            .unwrap_or_default()
            .split_whitespace()
            .collect();
        if let [id, second, ref parents @ ..] = words[..] {
            commits.push(NewCommit {
                id: id.to_owned(),
                second: second.parse()?,
                parents: parents.iter().map(|&parent| parent.to_owned()).collect(),
                paths: fields.map(str::to_owned).collect(),
            });
        }
    }
    Ok(commits)
}

fn logged_pushes(git: &Plumbing, handover: &Handover) -> Result<Vec<LoggedPush>> {
    let since = format!("--since=@{} +0000", handover.time.as_second() - 1);
    let log = git.command([
        "log",
        "--walk-reflogs",
        "--remotes",
        "--no-show-signature",
        &since,
    ]);
    let log = log.arg("--format=%H %gD %gs").answer()?.unwrap_or_default();
    let mut pushes = Vec::new();
    for line in log.lines() {
        if let Some(line) = line.strip_suffix("} update by push")
            && let Some((commit, selector)) = line.split_once(' ')
            && let Some((reference, _)) = selector.rsplit_once("@{")
            && let Some((remote, branch)) = reference
                .trim_start_matches("refs/remotes/")
                .split_once('/')
        {
            pushes.push(LoggedPush {
                commit: commit.to_owned(),
                remote: remote.to_owned(),
                branch: branch.to_owned(),
            });
        }
    }
    Ok(pushes)
}
