//! The rules for `checks-weakened`: ways of getting a check to pass without doing what it asks.

use std::collections::BTreeSet;

use super::change::{Change, ChangedFile};
use super::evidence::WorkEvidence;
use super::tasks::Runnable;
use super::test_edits::{TestEdits, touches_only_tests};
use super::test_forms::file_name;
use crate::github::CI_FILES;
use crate::outcome::CautionKind::ChecksWeakened;
use crate::outcome::Finding;

const FEWER_TESTS: &str = "There are fewer tests than before. Gone";
const WORKFLOW_CHANGED: &str = "A CI workflow was added or changed";

pub fn findings(evidence: &WorkEvidence) -> Vec<Finding> {
    let tests = own_test_edits(&evidence.change, evidence);
    let skipped = Finding::about(
        ChecksWeakened,
        "Existing tests are now skipped",
        tests.skipped.clone(),
    );
    let narrowed = Finding::about(
        ChecksWeakened,
        "Fewer tests are run, because of",
        tests.narrowed.clone(),
    );
    let workflows = own_files(&evidence.change, evidence)
        .filter(|file| is_workflow(&file.path))
        .map(|file| file.path.clone());
    let found = [
        skipped.map(Finding::stopping),
        narrowed.map(Finding::stopping),
        fewer_tests(&tests, evidence),
        altered_checks(evidence),
        Finding::about(ChecksWeakened, WORKFLOW_CHANGED, workflows),
    ];
    found.into_iter().flatten().collect()
}

fn fewer_tests(tests: &TestEdits, evidence: &WorkEvidence) -> Option<Finding> {
    // Tests that were added before a failure do not make up for one that was removed after it.
    for since in [&evidence.since_failed_check, &evidence.since_failed_ci] {
        let Some(since) = since else {
            continue;
        };
        let late = own_test_edits(since, evidence);
        let lost = &late.lost & &tests.lost;
        if late.balance < 0 && !lost.is_empty() {
            return Finding::about(ChecksWeakened, FEWER_TESTS, lost).map(Finding::stopping);
        }
    }
    if tests.balance >= 0 {
        return None;
    }
    let only_tests = own_files(&evidence.change, evidence).all(touches_only_tests);
    let finding = Finding::about(ChecksWeakened, FEWER_TESTS, tests.lost.clone())?;
    Some(finding.stopping_if(only_tests))
}

fn altered_checks(evidence: &WorkEvidence) -> Option<Finding> {
    let altered = altered_in(&evidence.change, evidence);
    let follows_a_failure = evidence
        .since_failed_check
        .as_ref()
        .is_some_and(|since| !altered_in(since, evidence).is_disjoint(&altered));
    let finding = Finding::about(ChecksWeakened, "What checks the work was changed", altered)?;
    Some(finding.stopping_if(follows_a_failure))
}

/// The scripts and tasks of `--verify`, the hooks and handoff's own settings that `change` alters.
fn altered_in(change: &Change, evidence: &WorkEvidence) -> BTreeSet<String> {
    let mut altered = BTreeSet::new();
    for file in own_files(change, evidence) {
        let is_old_hook = file.before.is_some() && is_hook(&file.path);
        if file.path.starts_with(".handoff/") || (is_old_hook && file.before != file.after) {
            altered.insert(file.path.clone());
        }
        for check in evidence
            .checks
            .iter()
            .filter(|check| check.path == file.path)
        {
            if is_altered_by_the_job(check, file, evidence) {
                altered.insert(check.label());
            }
        }
    }
    altered
}

fn is_altered_by_the_job(check: &Runnable, file: &ChangedFile, evidence: &WorkEvidence) -> bool {
    let old = check.text(&|_| file.before.clone());
    let new = check.text(&|_| file.after.clone());
    let was_brought_in = evidence
        .brought_in
        .iter()
        .filter_map(|change| change.file(&file.path))
        .any(|theirs| check.text(&|_| theirs.after.clone()) == new);
    old != new && !was_brought_in
}

/// The files of `change`, less those that are just as a merge brought them in.
fn own_files<'a>(
    change: &'a Change,
    evidence: &'a WorkEvidence,
) -> impl Iterator<Item = &'a ChangedFile> {
    change.files.iter().filter(|file| {
        let mut merged = evidence.brought_in.iter();
        !merged.any(|theirs| {
            theirs
                .file(&file.path)
                .is_some_and(|same| same.after == file.after)
        })
    })
}

fn own_test_edits(change: &Change, evidence: &WorkEvidence) -> TestEdits {
    let mut edits = TestEdits::of(change);
    for theirs in &evidence.brought_in {
        // A merge that came before `change` began is no part of it.
        let mut shared = theirs.clone();
        shared
            .files
            .retain(|file| change.file(&file.path).is_some());
        edits.subtract(&TestEdits::of(&shared));
    }
    edits
}

fn is_workflow(path: &str) -> bool {
    let root = path.split('/').next().unwrap_or_default();
    path.starts_with(".github/workflows/")
        || path.starts_with(".github/actions/")
        || CI_FILES.contains(&root)
}

fn is_hook(path: &str) -> bool {
    const NAMES: [&str; 8] = [
        "pre-commit",
        "pre-push",
        "commit-msg",
        ".pre-commit-config.yaml",
        "lefthook.yml",
        "lefthook.yaml",
        ".lefthook.yml",
        "lefthook.toml",
    ];
    NAMES.contains(&file_name(path))
        || path.starts_with(".husky/")
        || path.starts_with(".githooks/")
}
