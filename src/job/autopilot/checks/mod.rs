//! The checks that count for a head: each one's newest attempt, and the workflow runs that have no check to show.

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use super::ignored::IgnoredChecks;
use super::own_job::OwnJob;
use crate::github::{CheckState, CiCheck, WorkflowRun};

/// The source of a check that stands in for a workflow run.
const STAND_IN: &str = "workflow run";

#[derive(Clone, Debug, Default)]
pub struct HeadChecks {
    pub counted: Vec<CiCheck>,
    /// The check of the job that this process runs in.
    pub own: Vec<CiCheck>,
    /// The checks that the config says to ignore.
    pub ignored: Vec<CiCheck>,
    /// The runs that are past their first attempt.
    pub repeated_runs: Vec<u64>,
    patterns: IgnoredChecks,
}

impl HeadChecks {
    pub fn new(
        attempts: &[CiCheck],
        runs: &[WorkflowRun],
        own_job: Option<&OwnJob>,
        patterns: &IgnoredChecks,
    ) -> Self {
        let mut checks = Self {
            repeated_runs: runs
                .iter()
                .filter(|run| run.is_repeat())
                .map(|run| run.id)
                .collect(),
            patterns: patterns.clone(),
            ..Self::default()
        };
        for check in newest_attempts(attempts) {
            if own_job.is_some_and(|job| job.owns(&check)) {
                checks.own.push(check);
            } else if patterns.has(&check) {
                checks.ignored.push(check);
            } else {
                checks.counted.push(check);
            }
        }

        for run in newest_runs(runs) {
            if run.state().is_pending() {
                checks.requeue_for(run, runs);
            } else if run.state() == CheckState::Failed {
                checks.add_hidden_failures(run, attempts);
            }
            let is_own_run = own_job.is_some_and(|job| job.run == run.id);
            if !is_own_run
                && !checks.has_uncounted_failure(run)
                && checks.is_worse_than_its_jobs(run, attempts)
            {
                checks.counted.push(stand_in(run));
            }
        }
        checks
    }

    pub fn that_are(&self, state: CheckState) -> impl Iterator<Item = &CiCheck> {
        self.counted
            .iter()
            .filter(move |check| check.state == state)
    }

    pub fn names(&self, is_wanted: impl Fn(CheckState) -> bool) -> Vec<String> {
        self.counted
            .iter()
            .filter(|check| is_wanted(check.state))
            .map(|check| check.name.clone())
            .collect()
    }

    /// Whether no check has reported, other than this very job.
    pub fn is_empty(&self) -> bool {
        self.counted.is_empty() && self.ignored.is_empty()
    }

    /// The failing checks that a fixed head would have too, which a run's stand-in is not.
    pub fn to_fix(&self) -> Vec<String> {
        self.that_are(CheckState::Failed)
            .filter(|check| check.source != STAND_IN)
            .map(|check| check.name.clone())
            .collect()
    }

    /// Those of `names` that have not reported and are not ignored.
    pub fn missing(&self, names: &[String]) -> Vec<String> {
        let mut missing = BTreeSet::new();
        for name in names {
            let mut reported = self.counted.iter().chain(&self.own).chain(&self.ignored);
            if !reported.any(|check| check.name == *name) && !self.patterns.has_name(name) {
                missing.insert(name.clone());
            }
        }
        missing.into_iter().collect()
    }

    /// Whether a check that does not count may be what blocks the merge.
    pub fn may_block_the_merge(&self, required: &[String]) -> bool {
        !self.own.is_empty()
            || self.ignored.iter().any(|check| !check.state.is_good())
            || required.iter().any(|name| self.patterns.has_name(name))
    }

    /// Whether a job that does not count is reason enough for the run not to have passed.
    fn has_uncounted_failure(&self, run: &WorkflowRun) -> bool {
        let mut uncounted = jobs_of(run, &self.own).chain(jobs_of(run, &self.ignored));
        uncounted.any(|check| !check.state.is_good()) || self.patterns.has(&stand_in(run))
    }

    /// What did not pass in an earlier attempt or run has no successor until the jobs that it needs are done.
    fn requeue_for(&mut self, pending: &WorkflowRun, runs: &[WorkflowRun]) {
        for check in &mut self.counted {
            if !check.state.is_good() && will_be_replaced(check, pending, runs) {
                check.state = CheckState::Queued;
            }
        }
    }

    /// Two jobs of a run may have one name. They run side by side, which two attempts of one job never do.
    fn add_hidden_failures(&mut self, run: &WorkflowRun, attempts: &[CiCheck]) {
        for failed in jobs_of(run, attempts).filter(|check| check.state == CheckState::Failed) {
            let is_hidden = jobs_of(run, &self.counted).any(|shown| {
                shown.name == failed.name && shown.state.is_good() && overlaps(shown, failed)
            });
            if is_hidden {
                self.counted.push(failed.clone());
            }
        }
    }

    /// Whether the run is in a worse state than its counted jobs show.
    fn is_worse_than_its_jobs(&self, run: &WorkflowRun, attempts: &[CiCheck]) -> bool {
        let shown: Vec<CheckState> = jobs_of(run, &self.counted).map(|job| job.state).collect();
        if shown.is_empty() && !run.is_a_check() {
            return false;
        }
        match run.state() {
            CheckState::Passed | CheckState::Skipped => false,
            CheckState::Queued | CheckState::Running => {
                !shown.iter().any(|state| state.is_unfinished())
            }
            CheckState::AwaitsApproval => !shown.contains(&CheckState::AwaitsApproval),
            CheckState::Failed | CheckState::Cancelled | CheckState::NeverStarted => {
                jobs_of(run, attempts).all(|job| job.state.is_good())
            }
        }
    }
}

/// A job that a later run skipped, as after an edit of the title, was not tried again, so its earlier attempt stands.
fn newest_attempts(attempts: &[CiCheck]) -> Vec<CiCheck> {
    let mut oldest_first: Vec<&CiCheck> = attempts.iter().collect();
    oldest_first.sort_by_key(|check| {
        let began = check.started_at.or(check.completed_at);
        (check.run, began.unwrap_or(Timestamp::MAX), check.id)
    });
    let mut newest = BTreeMap::new();
    for check in oldest_first {
        let kept = newest.entry((&check.name, &check.source)).or_insert(check);
        let is_same_run = check.run.is_some() && check.run == kept.run;
        if check.state != CheckState::Skipped || is_same_run {
            *kept = check;
        }
    }
    newest.into_values().cloned().collect()
}

/// The newest run of each workflow and event that was not skipped.
fn newest_runs(runs: &[WorkflowRun]) -> Vec<&WorkflowRun> {
    let mut newest = BTreeMap::new();
    for run in runs.iter().filter(|run| run.state() != CheckState::Skipped) {
        let kept = newest.entry(run.lineage()).or_insert(run);
        if run.id > kept.id {
            *kept = run;
        }
    }
    newest.into_values().collect()
}

/// Whether the check is from an earlier attempt of the pending run, or from a run that it supersedes.
fn will_be_replaced(check: &CiCheck, pending: &WorkflowRun, runs: &[WorkflowRun]) -> bool {
    if check.run != Some(pending.id) {
        return runs
            .iter()
            .any(|run| check.run == Some(run.id) && run.lineage() == pending.lineage());
    }
    match (check.completed_at, pending.run_started_at) {
        (Some(ended), Some(restarted)) => pending.is_repeat() && ended <= restarted,
        _ => false,
    }
}

fn overlaps(later: &CiCheck, earlier: &CiCheck) -> bool {
    match (later.started_at, earlier.completed_at) {
        (Some(began), Some(ended)) => began < ended,
        _ => false,
    }
}

fn jobs_of<'a>(run: &WorkflowRun, checks: &'a [CiCheck]) -> impl Iterator<Item = &'a CiCheck> {
    checks.iter().filter(|check| check.run == Some(run.id))
}

fn stand_in(run: &WorkflowRun) -> CiCheck {
    let file = run.path.as_deref().unwrap_or("a workflow");
    let name = match run.name.as_deref() {
        None | Some("") => file,
        Some(name) => name,
    };
    CiCheck {
        name: name.into(),
        source: STAND_IN.into(),
        workflow: run.name.clone(),
        state: run.state(),
        run: Some(run.id),
        url: run.html_url.clone(),
        output: format!("The run of {file} failed outside any job; the file may be invalid."),
        ..CiCheck::default()
    }
}
