//! The inspection itself: a pure function from evidence to findings.

use std::collections::{BTreeSet, HashSet};

use super::change::ChangedFile;
use super::evidence::{LeftStash, WorkEvidence};
use super::test_edits::touches_only_tests;
use super::test_forms::is_test_path;
use super::weakening;
use crate::outcome::CautionKind;
use crate::outcome::Finding;
use crate::store::UnseenCommit;
use crate::text::secrets::Secret;

/// In the order in which people read them.
pub fn inspect(evidence: &WorkEvidence) -> Vec<Finding> {
    let mut findings = Vec::new();
    findings.extend(conflicts(evidence).map(Finding::stopping));
    findings.extend(stashed(evidence).map(Finding::stopping));
    findings.extend(secrets(evidence).map(Finding::stopping));
    findings.extend(foreign_links(evidence).map(Finding::stopping));
    findings.extend(unpushed(evidence).map(Finding::stopping));
    findings.extend(weakening::findings(evidence));
    findings.extend(not_in_patch(evidence));
    findings.extend(unseen_git(evidence));
    if evidence.change.files.is_empty() && !evidence.has_other_changes && findings.is_empty() {
        findings.push(Finding {
            kind: CautionKind::NoChange,
            headline: "The agent changed no file".to_owned(),
            subjects: BTreeSet::new(),
            stops_ready: false,
        });
    }
    findings
}

enum AddedMarkers {
    None,
    /// Only the person can tell whether they are meant to be there.
    PossibleExample,
    Conflict,
}

fn conflicts(evidence: &WorkEvidence) -> impl Iterator<Item = Finding> {
    let mut marked = Vec::new();
    let mut possible_examples = Vec::new();
    for file in &evidence.change.files {
        if evidence.unmerged.contains(&file.path) {
            continue;
        }
        match added_markers(file, evidence) {
            AddedMarkers::None => {}
            AddedMarkers::PossibleExample => possible_examples.push(file.path.clone()),
            AddedMarkers::Conflict => marked.push(file.path.clone()),
        }
    }
    let kind = CautionKind::Conflict;
    let found = [
        Finding::about(kind, "Paths are unmerged", evidence.unmerged.clone()),
        Finding::about(kind, "Begun and not finished", evidence.unfinished.clone()),
        Finding::about(kind, "Conflict markers were added to", marked),
        Finding::about(kind, Finding::POSSIBLE_EXAMPLE, possible_examples),
    ];
    found.into_iter().flatten()
}

/// Markers are an example in a new test file and in Markdown's code blocks, and may be one in other tests and
/// documents. They never are in a file that a merge touched.
fn added_markers(file: &ChangedFile, evidence: &WorkEvidence) -> AddedMarkers {
    const DOCUMENTS: [&str; 7] = ["md", "mdx", "markdown", "rst", "adoc", "org", "tex"];
    let before = conflict_count(file.old_text());
    let after = conflict_count(file.new_text());
    let mut merged = evidence.brought_in.iter();
    if let Some(theirs) = merged.find_map(|change| change.file(&file.path)) {
        if after > before.max(conflict_count(theirs.new_text())) {
            return AddedMarkers::Conflict;
        }
        return AddedMarkers::None;
    }
    let ending = file.path.rsplit('.').next().unwrap_or_default();
    let are_added = match ending {
        "md" | "mdx" => {
            conflict_count(&prose(file.new_text())) > conflict_count(&prose(file.old_text()))
        }
        _ => after > before,
    };
    let is_new_test = file.before.is_none() && is_test_path(&file.path);
    if !are_added || is_new_test {
        AddedMarkers::None
    } else if DOCUMENTS.contains(&ending) || touches_only_tests(file) {
        AddedMarkers::PossibleExample
    } else {
        AddedMarkers::Conflict
    }
}

/// How often git's three markers follow each other.
fn conflict_count(text: &str) -> usize {
    const MARKERS: [&str; 3] = ["<<<<<<<", "=======", ">>>>>>>"];
    let mut markers = 0;
    for line in text.lines() {
        if line.split(' ').next() == Some(MARKERS[markers % MARKERS.len()]) {
            markers += 1;
        }
    }
    markers / MARKERS.len()
}

fn prose(markdown: &str) -> String {
    markdown.split("\n```").step_by(2).collect()
}

fn stashed(evidence: &WorkEvidence) -> Option<Finding> {
    let mut subjects = Vec::new();
    for stash in &evidence.stashes {
        for file in &stash.change.files {
            if is_missing(file, stash) {
                subjects.push(format!("{} (`git stash apply {}`)", file.path, stash.id));
            }
        }
    }
    Finding::about(CautionKind::Stashed, "Work was left in the stash", subjects)
}

/// Whether the checkout has nothing of a stashed edit. It does after `git stash apply`, even if the file changed again.
fn is_missing(file: &ChangedFile, stash: &LeftStash) -> bool {
    let now = stash.now.get(&file.path);
    if now == file.before.as_ref() {
        return file.before != file.after;
    }
    let old_lines: HashSet<&str> = file.old_text().lines().collect();
    let added: HashSet<&str> = &file.new_text().lines().collect() - &old_lines;
    let mut lines_now = now.into_iter().flat_map(|text| text.lines());
    !added.is_empty() && !lines_now.any(|line| added.contains(line))
}

fn secrets(evidence: &WorkEvidence) -> Option<Finding> {
    let mut subjects = Vec::new();
    for file in &evidence.change.files {
        for secret in &evidence.secrets {
            if adds_secret(file, secret) {
                subjects.push(format!("{} in {}", secret.name, file.path));
            }
        }
    }
    Finding::about(
        CautionKind::Secret,
        "The change adds the value of",
        subjects,
    )
}

pub fn adds_secret(file: &ChangedFile, secret: &Secret) -> bool {
    secret.is_in(file.new_text().as_bytes()) && !secret.is_in(file.old_text().as_bytes())
}

fn foreign_links(evidence: &WorkEvidence) -> Option<Finding> {
    let links = evidence.foreign_links.iter();
    Finding::about(
        CautionKind::ForeignLink,
        "A new link leads into another checkout, whose code the checks may have tested",
        links.map(|(link, target)| format!("{link} -> {target}")),
    )
}

fn unpushed(evidence: &WorkEvidence) -> Option<Finding> {
    Finding::about(
        CautionKind::Unpushed,
        "Edits are in the checkout and not on the pull request",
        evidence.unpushed.clone(),
    )
}

fn not_in_patch(evidence: &WorkEvidence) -> impl Iterator<Item = Finding> {
    let ignored = Finding::about(
        CautionKind::NotInPatch,
        "The agent wrote files that git ignores",
        evidence.ignored_writes.clone(),
    );
    let nested = Finding::about(
        CautionKind::NotInPatch,
        "A new folder is a repository of its own, so git leaves its files out",
        evidence.nested_repositories.clone(),
    );
    ignored.into_iter().chain(nested)
}

fn unseen_git(evidence: &WorkEvidence) -> Option<Finding> {
    let finding = Finding::about(
        CautionKind::UnseenGit,
        "A git that the guard did not see committed or pushed the work",
        evidence.unseen.iter().map(describe_commit),
    )?;
    let reached_protected = evidence
        .unseen
        .iter()
        .any(|commit| commit.reached_protected);
    Some(finding.stopping_if(reached_protected))
}

fn describe_commit(commit: &UnseenCommit) -> String {
    if commit.pushed_to.is_empty() {
        return commit.id.clone();
    }
    format!("{} on {}", commit.id, commit.pushed_to.join(" and "))
}
