//! The runner's one commit of the job's own work, with the person's identity, signing and hooks.

use anyhow::Result;

use super::own_git::{self, GitEnd};
use super::wording;
use crate::file;
use crate::git::{Capture, Checkout, FileState, Plumbing, RepoPath, TreeEntry};
use crate::job::active::Job;
use crate::job::authoring;
use crate::outcome::{Outcome, Reason, Refusal};
use crate::role::GitRight;
use crate::store::{Changes, Shipping};
use crate::workspace::Workspace;

/// A formatter may rewrite what another has just rewritten, but hooks that never settle are the author's to look at.
const MOST_TRIES: usize = 3;

/// git exits with this when a hook refuses. Its own failures, such as in signing, have other codes.
const HOOK_REFUSED: i32 = 1;

/// Gives the outcome if the call has to end here.
pub fn commit(job: &mut Job) -> Result<Option<Outcome>> {
    require_own_branch(job)?;
    let course = &mut job.locked.record.course;
    course.shipping = Shipping::Committing;
    if course.commit_parent.is_none() {
        course
            .commit_parent
            .clone_from(&job.workspace.checkout.head);
    }
    for tries_left in (0..MOST_TRIES).rev() {
        if !stage_own_files(job)? {
            break;
        }
        let before = job.workspace.record.changes.clone();
        let end = run_commit(job)?;
        let is_rewritten = take_in_hooks_edits(&mut job.workspace, &before)?;
        match end {
            GitEnd::Stopped(outcome) => return Ok(Some(outcome)),
            GitEnd::Succeeded => {}
            // A formatter refuses the commit to say that it has changed the files.
            GitEnd::Failed {
                exit_code: HOOK_REFUSED,
                ..
            } if is_rewritten && tries_left > 0 => {}
            GitEnd::Failed {
                exit_code: HOOK_REFUSED,
                output,
            } => {
                return Ok(own_git::return_to_author(
                    job,
                    "git commit",
                    HOOK_REFUSED,
                    output,
                ));
            }
            GitEnd::Failed { output, .. } => {
                let message =
                    format!("git cannot commit ({output}); mend that, then resume the job");
                return Err(Refusal::error(Reason::NeedsPerson, message));
            }
        }
    }
    let outcome = authoring::check_again_if_changed(job)?;
    if outcome.is_none() && job.locked.record.course.shipping == Shipping::Committing {
        take_in_commits(job)?;
    }
    Ok(outcome)
}

/// The runner amends only its own commit, so it builds on one that a person has made since the last call.
pub fn spare_a_persons_commit(job: &mut Job) {
    let changes = &job.workspace.record.changes;
    if !changes.open
        && let Some(seen) = &changes.seen
        && seen.head != job.workspace.checkout.head
    {
        job.locked.record.course.commit_parent = None;
    }
}

fn require_own_branch(job: &Job) -> Result<()> {
    let (_, branch) = own_git::destination(job)?;
    let checkout = &job.workspace.checkout;
    if checkout.branch.as_ref() == Some(&branch) {
        return Ok(());
    }
    let message = format!(
        "{} is no longer on {branch}; switch it back, then resume the job",
        checkout.root.display()
    );
    Err(Refusal::error(Reason::NeedsPerson, message))
}

/// Makes the index hold the job's changes and nothing else, such as what a check wrote. Says whether there are any.
fn stage_own_files(job: &Job) -> Result<bool> {
    let checkout = &job.workspace.checkout;
    let own = &job.workspace.record.changes.originals;
    let uncommitted = checkout.uncommitted(&job.workspace.unlisted())?;
    let mut removed = Vec::new();
    let mut present = Vec::new();
    for entry in &uncommitted {
        if !own.contains_key(&entry.path.to_string()) {
            continue;
        }
        // A file that is only no longer tracked is still on disk, and has a second entry unless git ignores it.
        let is_dropped = entry.staged.as_ref().is_some_and(TreeEntry::is_absent);
        if entry.state == FileState::Gone || is_dropped {
            removed.push(&entry.path);
        } else {
            present.push(&entry.path);
        }
    }
    if removed.is_empty() && present.is_empty() {
        return Ok(false);
    }
    checkout.git(["read-tree", "--reset", "HEAD"]).bytes()?;
    for (action, paths) in [("--force-remove", removed), ("--add", present)] {
        checkout
            .git(["update-index", action, "--replace", "-z", "--stdin"])
            .input(RepoPath::join_with_nul(paths))
            .bytes()?;
    }
    Ok(checkout
        .git(["diff-index", "--cached", "--quiet", "HEAD", "--"])
        .answer()?
        .is_none())
}

fn run_commit(job: &mut Job) -> Result<GitEnd> {
    let message_file = job.workspace.scratch.path.join("commit-message");
    file::write(&message_file, wording::commit_message(&job.locked.record))?;
    let message_file = message_file.display().to_string();
    let mut arguments = vec![
        "commit",
        "--quiet",
        "--cleanup=whitespace",
        "--file",
        &message_file,
    ];
    if has_unpushed_commit(
        &job.workspace.checkout,
        job.locked.record.course.commit_parent.as_deref(),
    )? {
        arguments.push("--amend");
    }
    job.runner.say("committing");
    job.workspace.hand_to_agent(GitRight::Stage);
    job.save()?;
    own_git::run(job, &arguments)
}

/// What a hook rewrites or stages becomes the job's, but not a new file that it only leaves, such as a test report.
/// Says whether any of the job's files has changed since `before`.
fn take_in_hooks_edits(workspace: &mut Workspace, before: &Changes) -> Result<bool> {
    let now = workspace.look(GitRight::Stage)?;
    let seen = before.seen.as_ref().and_then(Capture::content);
    let differences = Plumbing::new(&workspace.checkout).differences(seen, now.content())?;
    if differences.is_empty() {
        return Ok(false);
    }
    let mut leftovers = Vec::new();
    for entry in workspace.checkout.uncommitted(&workspace.unlisted())? {
        let name = entry.path.to_string();
        if entry.state == FileState::Untracked && !before.originals.contains_key(&name) {
            leftovers.push(name);
        }
    }
    workspace.disown(&leftovers)?;
    let mut names = differences
        .iter()
        .map(|difference| difference.path.to_string());
    Ok(names.any(|name| !leftovers.contains(&name)))
}

/// Whether HEAD is the runner's own commit on `parent`, which nobody else has seen.
fn has_unpushed_commit(checkout: &Checkout, parent: Option<&str>) -> Result<bool> {
    if checkout.head.as_deref() == parent {
        return Ok(false);
    }
    let unpushed = checkout
        .git([
            "rev-list",
            "--parents",
            "--max-count=1",
            "HEAD",
            "--not",
            "--remotes",
        ])
        .text()?;
    Ok(unpushed.split(' ').nth(1) == parent)
}

fn take_in_commits(job: &mut Job) -> Result<()> {
    let workspace = &mut job.workspace;
    let head = workspace.checkout.head.as_deref();
    workspace.record.commits = workspace
        .checkout
        .commits_between(workspace.record.base_commit(), head)?;
    let has_nothing = workspace.record.commits.is_empty() && job.locked.record.pr.is_none();
    job.locked.record.course.shipping = if has_nothing {
        Shipping::NothingToShip
    } else {
        Shipping::Committed
    };
    Ok(())
}
