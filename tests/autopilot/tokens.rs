//! A fine-grained personal access token, which cannot read check runs.

use super::ci::UNPAID;
use super::http::Response;
use super::nodes::{annotated, app_check, as_job, check, status};
use super::{Pr, assert_says, fix};
use crate::support::{assert_contains, json};

fn fine_grained(pr: Pr) -> Pr {
    pr.github().is_fine_grained = true;
    pr
}

#[test]
fn jobs_and_statuses_tell_pending_from_green() {
    let pr = fine_grained(Pr::green());
    pr.github().checks = Some(vec![check("test", "IN_PROGRESS"), status("ci", "PENDING")]);
    let result = pr.tick().ends(75, "ci-pending");
    assert_eq!(result["pr"]["pending"], json!(["ci", "test"]));

    pr.github().checks = Some(vec![check("test", "SUCCESS"), status("ci", "SUCCESS")]);
    pr.tick().ready();
    pr.assert_no_agent_ran();
}

#[test]
fn a_failing_job_comes_with_its_log() {
    let pr = fine_grained(Pr::red());
    pr.script(fix());

    pr.tick().ready();

    assert_contains(pr.prompt(), "test \nerror: the widget is broken");
    assert!(!pr.prompt().contains("may be invalid"));
}

fn assert_another_apps_check_decides(pr: &Pr) {
    let with_app = |state| Some(vec![check("test", "SUCCESS"), app_check("scan", state)]);
    pr.github().checks = with_app("IN_PROGRESS");
    pr.tick().ends(75, "ci-pending");
    pr.github().checks = with_app("FAILURE");
    assert_says(&pr.tick().ends(1, "github-error"), "fine-grained");
    pr.github().checks = with_app("SUCCESS");
    pr.tick().ready();
    pr.assert_no_agent_ran();
}

#[test]
fn another_apps_check_is_known_only_by_the_state_of_all_together() {
    let pr = fine_grained(Pr::green());
    assert_another_apps_check_decides(&pr);
}

#[test]
fn a_job_that_was_not_counted_does_not_stand_in_for_another_apps_check() {
    let pr = fine_grained(Pr::green());
    let jobs = ["test", "late"].map(|name| as_job(&check(name, "SUCCESS")));
    let listing = Response::json(200, &json!({"jobs": jobs}));
    pr.github().rest.insert("actions/runs/1/jobs", listing);
    assert_another_apps_check_decides(&pr);
}

#[test]
fn a_failed_run_whose_jobs_cannot_be_read_starts_no_round() {
    let pr = fine_grained(Pr::red());
    let refusal = Response::error(403, "Resource not accessible");
    pr.github().rest.insert("actions/runs/1/jobs", refusal);
    assert_says(&pr.tick().ends(1, "github-error"), "fine-grained");
    pr.assert_no_agent_ran();
}

#[test]
fn a_job_that_never_started_is_known_without_its_annotation() {
    let pr = fine_grained(Pr::green());
    pr.github().checks = Some(vec![annotated(check("test", "FAILURE"), ".github", UNPAID)]);
    assert_says(&pr.tick().ends(3, "needs-person"), "never started: test");
    pr.assert_no_agent_ran();
}
