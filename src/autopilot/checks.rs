//! The checks that count for a head: each one's newest attempt, and the workflow runs that have no check to show.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::own_job::OwnJob;
use crate::github::{Check, CheckState, WorkflowRun};

const STAND_IN: &str = "workflow run";

#[derive(Clone, Debug, Default)]
pub struct Checks {
    pub all: Vec<Check>,
    /// The name of the check that is this very job.
    pub own: Option<String>,
    /// Runs that are past their first attempt.
    pub repeated_runs: Vec<u64>,
}

impl Checks {
    pub fn new(attempts: &[Check], runs: &[WorkflowRun], own_job: Option<&OwnJob>) -> Self {
        let age = |it: &Check| (it.run, it.started_at.or(it.completed_at).unwrap_or(Timestamp::MAX), it.id);
        let latest = newest(attempts, |check| (check.name.clone(), check.source.clone()), age);
        let own = own_job.map(|job| job.check_name(&latest));
        let is_own =
            |check: &Check| Some(&check.name) == own.as_ref() && own_job.is_some_and(|job| job.shares_workflow(check));
        let (own_checks, mut all): (Vec<_>, Vec<_>) = latest.into_iter().partition(is_own);
        for run in newest(runs, WorkflowRun::lineage, |run| run.id) {
            let in_run = |check: &&Check| check.run == Some(run.id);
            let state = run.state();
            if state.is_pending() {
                for check in all.iter_mut().filter(|check| in_run(&&**check) && is_being_repeated(check, &run)) {
                    check.state = CheckState::Queued;
                }
            } else if state == CheckState::Failed {
                let namesakes = attempts.iter().filter(in_run).filter(|check| failed_beside_a_namesake(check, &all));
                all.extend(namesakes.cloned().collect::<Vec<_>>());
            }
            let mut jobs = all.iter().filter(in_run);
            let says_more = match state {
                CheckState::Passed => false,
                _ if own_job.is_some_and(|job| job.run == run.id) || own_checks.iter().any(|it| in_run(&it)) => false,
                _ if !run.is_a_check() && jobs.clone().next().is_none() => false,
                // A job gets its check only once the jobs that it needs are done.
                CheckState::Queued | CheckState::Running => {
                    !jobs.any(|check| check.state.is_pending() || check.state == CheckState::AwaitsApproval)
                }
                CheckState::AwaitsApproval => !jobs.any(|check| check.state == state),
                CheckState::Failed | CheckState::Cancelled => {
                    attempts.iter().filter(in_run).all(|check| check.state == CheckState::Passed)
                }
            };
            if says_more {
                all.push(stand_in(&run));
            }
        }
        let own = own.filter(|_| !own_checks.is_empty());
        Self { all, own, repeated_runs: runs.iter().filter(|run| run.is_repeat()).map(|run| run.id).collect() }
    }

    pub fn that_are(&self, state: CheckState) -> impl Iterator<Item = &Check> {
        self.all.iter().filter(move |check| check.state == state)
    }

    pub fn names(&self, is_wanted: impl Fn(CheckState) -> bool) -> Vec<String> {
        self.all.iter().filter(|check| is_wanted(check.state)).map(|check| check.name.clone()).collect()
    }

    /// The failing checks that a fixed head would have too, which a run's stand-in is not.
    pub fn to_fix(&self) -> Vec<String> {
        self.that_are(CheckState::Failed).filter(|it| it.source != STAND_IN).map(|it| it.name.clone()).collect()
    }

    /// Those of `names` that have not reported.
    pub fn missing(&self, names: &[String]) -> Vec<String> {
        let reported = |name: &&String| self.own.as_ref() == Some(name) || self.all.iter().any(|it| &it.name == *name);
        let mut missing: Vec<_> = names.iter().filter(|name| !reported(name)).cloned().collect();
        missing.sort();
        missing.dedup();
        missing
    }
}

fn newest<T: Clone, K: Ord, A: Ord>(items: &[T], key: impl Fn(&T) -> K, age: impl Fn(&T) -> A) -> Vec<T> {
    let mut by_age: Vec<&T> = items.iter().collect();
    by_age.sort_by_key(|item| age(item));
    let mut kept = BTreeMap::new();
    for item in by_age {
        kept.insert(key(item), item);
    }
    kept.into_values().cloned().collect()
}

/// The run has started again, and this failure is from the attempt before.
fn is_being_repeated(check: &Check, run: &WorkflowRun) -> bool {
    let is_older = check.completed_at.zip(run.run_started_at).is_some_and(|(ended, restarted)| ended <= restarted);
    check.state != CheckState::Passed && run.is_repeat() && is_older
}

/// Two jobs of a run may have one name. They run side by side, which two attempts of one job never do.
fn failed_beside_a_namesake(check: &Check, counted: &[Check]) -> bool {
    let hides_it = |other: &Check| {
        let overlaps = other.started_at.zip(check.completed_at).is_some_and(|(started, ended)| started < ended);
        (&other.name, other.run, other.state) == (&check.name, check.run, CheckState::Passed) && overlaps
    };
    check.state == CheckState::Failed && counted.iter().any(hides_it)
}

fn stand_in(run: &WorkflowRun) -> Check {
    let file = run.path.as_deref().unwrap_or("a workflow");
    Check {
        name: run.name.clone().filter(|name| !name.is_empty()).unwrap_or_else(|| file.into()),
        source: STAND_IN.into(),
        state: run.state(),
        run: Some(run.id),
        url: run.html_url.clone(),
        output: format!("The run of {file} failed outside any job; the file may be invalid."),
        ..Check::default()
    }
}

#[cfg(test)]
mod tests {
    use CheckState::*;

    use super::*;

    fn check(name: &str, state: CheckState, run: u64, started: Option<i64>) -> Check {
        let started_at = started.map(|second| Timestamp::from_second(second).unwrap());
        let completed_at = started_at.filter(|_| !state.is_pending());
        Check { name: name.into(), state, run: Some(run), started_at, completed_at, ..Check::default() }
    }

    fn run(id: u64, status: &str, conclusion: Option<&str>) -> WorkflowRun {
        let (status, conclusion) = (Some(status.into()), conclusion.map(Into::into));
        WorkflowRun { id, name: Some("CI".into()), status, conclusion, ..WorkflowRun::default() }
    }

    #[track_caller]
    fn counts(checks: &[Check], runs: &[WorkflowRun], own_job: Option<&OwnJob>, expected: &[(&str, CheckState)]) {
        let all = Checks::new(checks, runs, own_job).all;
        assert_eq!(all.iter().map(|check| (check.name.as_str(), check.state)).collect::<Vec<_>>(), expected);
    }

    #[test]
    fn the_newest_attempt_counts() {
        let failed = check("test", Failed, 1, Some(10));
        counts(&[check("test", Passed, 1, Some(20)), failed.clone()], &[], None, &[("test", Passed)]);
        counts(&[failed.clone(), check("test", Passed, 1, Some(5))], &[], None, &[("test", Failed)]);
        counts(&[check("test", Queued, 1, None), failed.clone()], &[], None, &[("test", Queued)]);
        counts(&[check("test", Passed, 2, Some(5)), failed.clone()], &[], None, &[("test", Passed)]);
        let namesake = Check { source: "other workflow".into(), ..check("test", Passed, 2, Some(20)) };
        counts(&[failed, namesake], &[], None, &[("test", Failed), ("test", Passed)]);
    }

    #[test]
    fn a_run_speaks_where_its_checks_do_not() {
        let (passed, failed) = ([check("lint", Passed, 1, Some(10))], [check("lint", Failed, 1, Some(10))]);
        counts(&passed, &[run(1, "in_progress", None)], None, &[("lint", Passed), ("CI", Running)]);
        counts(&passed, &[run(2, "completed", Some("failure"))], None, &[("lint", Passed), ("CI", Failed)]);
        counts(&passed, &[run(1, "completed", Some("failure"))], None, &[("lint", Passed), ("CI", Failed)]);
        counts(&failed, &[run(1, "completed", Some("failure"))], None, &[("lint", Failed)]);
        counts(&[], &[run(1, "completed", Some("action_required"))], None, &[("CI", AwaitsApproval)]);
        counts(&[], &[run(2, "queued", None), run(1, "completed", Some("cancelled"))], None, &[("CI", Queued)]);
        let restarted = Timestamp::from_second(20).ok();
        let again = WorkflowRun { run_attempt: Some(2), run_started_at: restarted, ..run(1, "queued", None) };
        counts(&failed, &[again], None, &[("lint", Queued)]);
    }

    #[test]
    fn runs_of_different_workflows_do_not_supersede_each_other() {
        let docs = WorkflowRun { name: Some("Docs".into()), ..run(2, "completed", Some("success")) };
        counts(&[], &[run(1, "completed", Some("startup_failure")), docs], None, &[("CI", Failed)]);
    }

    #[test]
    fn a_run_that_is_no_check_of_the_pull_request_is_left_out() {
        for (status, conclusion) in
            [("waiting", None), ("completed", Some("failure")), ("completed", Some("cancelled"))]
        {
            let manual = WorkflowRun { event: Some("workflow_dispatch".into()), ..run(1, status, conclusion) };
            counts(&[], &[manual], None, &[]);
        }
    }

    #[test]
    fn a_passing_job_does_not_hide_a_failing_one_of_the_same_name() {
        let failed = Check { completed_at: Timestamp::from_second(30).ok(), ..check("test", Failed, 1, Some(10)) };
        let (beside, after) = (check("test", Passed, 1, Some(11)), check("test", Passed, 1, Some(40)));
        let runs = [run(1, "completed", Some("failure"))];
        counts(&[failed.clone(), beside], &runs, None, &[("test", Passed), ("test", Failed)]);
        counts(&[failed, after], &runs, None, &[("test", Passed)]);
    }

    #[test]
    fn this_job_is_ignored_in_its_workflows_other_runs_too() {
        let own = OwnJob { run: 1, name: "fix".into(), workflow: Some("CI".into()) };
        let job = |name, state| Check { workflow: Some("CI".into()), ..check(name, state, 2, Some(10)) };
        counts(&[job("fix", Queued), job("test", Passed)], &[run(2, "queued", None)], Some(&own), &[("test", Passed)]);
        counts(&[job("fix", Failed)], &[run(2, "completed", Some("failure"))], Some(&own), &[]);
    }

    #[test]
    fn only_this_very_job_is_ignored() {
        let own = OwnJob { run: 1, name: "fix".into(), workflow: Some("CI".into()) };
        let runs = [run(1, "in_progress", None)];
        let job = |name, state| check(name, state, 1, Some(10));
        counts(&[job("fix", Running), job("test", Running)], &runs, Some(&own), &[("test", Running)]);
        counts(&[job("Fix it", Running), job("test", Failed)], &runs, Some(&own), &[("test", Failed)]);
        counts(&[job("A", Running), job("B", Running)], &runs, Some(&own), &[("A", Running), ("B", Running)]);
        counts(&[check("fix", Running, 2, None)], &[], Some(&own), &[("fix", Running)]);
    }
}
