//! What counts as green. No test here may start the agent.

use super::Pr;
use super::http::Response;
use super::nodes::{check, comment, review, status};
use crate::support::{Value, assert_contains, json};

#[test]
fn a_green_pr_is_ready_whatever_the_checkout_holds() {
    let pr = Pr::green();
    pr.write("notes.txt", "mine");

    let result = pr.handoff(&["autopilot"]).ready();

    let head = pr.github().head();
    assert_eq!(
        result["pr"],
        json!({"number": 7, "url": "http://github.localhost/o/r/pull/7", "head": head, "state": "green",
            "failing": [], "pending": [], "open_threads": 0, "rounds": 0})
    );
    assert_eq!(
        json!([
            result["stage"],
            result["session_id"],
            result["usage"]["turns"]
        ]),
        json!(["autopilot", null, 0])
    );
    assert_eq!(pr.github().count("Look"), 1);
    pr.assert_no_agent_ran();
}

#[test]
fn ticks_add_nothing_to_the_state() {
    let pr = Pr::green();
    pr.github().checks = Some(vec![check("test", "IN_PROGRESS")]);
    let state = || {
        pr.sh("find .git/handoff .git/refs -type f | sort; cat $(find .git/handoff -name autopilot.json)")
    };
    let result = pr.tick().ends(75, "ci-pending");
    let first = state();

    pr.tick().ends(75, "ci-pending");

    assert_eq!(
        json!([result["pr"]["state"], result["pr"]["pending"]]),
        json!(["pending", ["test"]])
    );
    assert_eq!(state(), first);
    pr.assert_no_agent_ran();
}

#[test]
fn a_look_is_one_graphql_request_and_one_rest_request() {
    let pr = Pr::green();
    pr.github().checks = Some(vec![check("test", "IN_PROGRESS")]);
    pr.github().reviews = vec![review("ann", "APPROVED", "Good.")];
    pr.github().conversation = vec![comment("me", "Thanks."), comment("ci[bot]", "Built.")];

    pr.tick().ends(75, "ci-pending");

    let requests = pr.github().requests.clone();
    assert_eq!(requests.len(), 2, "{requests:?}");
}

#[test]
fn merged_and_closed_need_no_checks() {
    let pr = Pr::red();
    pr.github().pr["state"] = "MERGED".into();
    assert_eq!(pr.tick().ready()["pr"]["state"], "merged");
    pr.tick_with(&["--", "A task."]).ends(3, "needs-person");
    pr.github().pr["state"] = "CLOSED".into();
    assert_eq!(pr.tick().ends(3, "pr-closed")["pr"]["state"], "closed");
    pr.assert_no_agent_ran();
}

#[test]
fn checks_that_register_late_are_waited_for() {
    let pr = Pr::green();
    pr.sh(
        "mkdir -p .github/workflows && touch .github/workflows/ci.yml && git add . && git commit -qm ci && git push -q",
    );
    pr.github().checks = Some(vec![]);
    pr.tick().ends(75, "ci-pending");
    pr.let_grace_pass();
    assert_contains(
        pr.tick().ends(3, "needs-person")["summary"].to_string(),
        "GITHUB_TOKEN",
    );

    pr.github()
        .then(|github| github.checks = Some(vec![check("test", "QUEUED")]))
        .then(|github| github.checks = None);

    assert_eq!(pr.watch().ready()["pr"]["state"], "green");
    pr.assert_no_agent_ran();
}

#[test]
fn a_quick_check_on_a_new_head_waits_for_those_that_earlier_commits_had() {
    let pr = Pr::green();
    let tick_after = |seconds, earlier_checks| {
        let mut quick = status("cla", "SUCCESS");
        quick["createdAt"] = (jiff::Timestamp::now() - jiff::SignedDuration::from_secs(seconds))
            .to_string()
            .into();
        pr.github().checks = Some(vec![quick]);
        pr.github().earlier_checks = earlier_checks;
        pr.tick()
    };
    for earlier in [
        [vec!["cla", "test"], vec!["deploy"]],
        [vec![], vec!["test"]],
    ] {
        assert_eq!(
            tick_after(0, earlier).ends(75, "ci-pending")["pr"]["pending"],
            json!(["test"])
        );
    }
    tick_after(0, [vec!["cla"], vec!["deploy"]]).ready();
    tick_after(61, [vec!["cla", "test"], vec![]]).ready();
    assert_eq!(pr.github().count("Usual"), 3);
    pr.assert_no_agent_ran();
}

#[test]
fn a_repository_without_ci_is_green_without_checks() {
    let pr = Pr::green();
    pr.github().checks = Some(vec![]);
    assert_contains(pr.tick().ready()["summary"].to_string(), "no CI");
}

#[test]
fn files_that_github_does_not_show_are_no_proof_that_there_is_no_ci() {
    let pr = Pr::green();
    pr.github().checks = Some(vec![]);
    pr.github().hides_trees = true;
    pr.tick().ready();
    pr.push_elsewhere(
        "feature",
        "mkdir -p .github/workflows && touch .github/workflows/ci.yml",
    );
    pr.tick().ends(75, "ci-pending");
    pr.sh("git fetch -q");
    pr.tick().ends(75, "ci-pending");
}

#[test]
fn green_checks_of_an_older_head_do_not_count() {
    let pr = Pr::green();
    let old = pr.github().head();
    pr.push_elsewhere("feature", "touch new");
    let new = pr.github().head();

    pr.github().checked_commit = Some(old.clone());
    pr.tick().ends(75, "ci-pending");
    pr.github().pr = json!({"headRefOid": old, "headRef": {"target": {"oid": new}}});
    pr.tick().ends(75, "ci-pending");
}

#[test]
fn only_the_newest_attempt_counts() {
    let pr = Pr::green();
    pr.github().runs = Some(vec![]);
    let failed = check("test", "FAILURE");
    let passed = check("test", "SUCCESS");
    pr.github().checks = Some(vec![
        passed.clone(),
        failed.clone(),
        check("docs", "SKIPPED"),
        status("ci", "SUCCESS"),
    ]);
    pr.tick().ready();

    for earlier in [failed, passed] {
        pr.github().checks = Some(vec![check("test", "QUEUED"), earlier]);
        assert_eq!(pr.tick().ends(75, "ci-pending")["pr"]["failing"], json!([]));
    }
    pr.assert_no_agent_ran();
}

#[test]
fn a_required_check_must_report() {
    let pr = Pr::green();
    let rule = json!([{"parameters": {"required_status_checks": [{"context": "e2e"}]}}]);
    let protection = json!({"protected": true, "protection": {"required_status_checks": {"contexts": ["audit"]}}});
    pr.github().rest.extend([
        ("rules/", Response::json(200, &rule)),
        ("branches/main", Response::json(200, &protection)),
    ]);
    pr.github().pr["mergeStateStatus"] = "BLOCKED".into();
    assert_eq!(
        pr.tick().ends(75, "ci-pending")["pr"]["pending"],
        json!(["audit", "e2e"])
    );

    pr.github().pr["baseRef"] =
        json!({"refUpdateRule": {"requiredStatusCheckContexts": ["test", "build"]}});
    pr.let_grace_pass();
    assert_eq!(
        pr.tick().ends(3, "needs-person")["pr"]["pending"],
        json!(["build", "e2e"])
    );
}

#[test]
fn unknown_mergeability_is_asked_again_even_by_a_tick() {
    let pr = Pr::green();
    pr.github()
        .then(|github| github.pr["mergeable"] = "UNKNOWN".into())
        .then(|github| github.pr = Value::Null);
    pr.tick().ready();
    assert_eq!(pr.github().count("Look"), 2);

    pr.github().pr["mergeable"] = "UNKNOWN".into();
    pr.tick().ends(75, "ci-pending");
    assert_eq!(pr.github().count("Look"), 4);
}

#[test]
fn every_page_of_checks_is_read() {
    let pr = Pr::green();
    let passing = (0..230).map(|number| check(&format!("job {number}"), "SUCCESS"));
    pr.github().checks = Some(passing.chain([status("last", "PENDING")]).collect());
    assert_eq!(
        pr.tick().ends(75, "ci-pending")["pr"]["pending"],
        json!(["last"])
    );
}

#[test]
fn a_run_that_awaits_approval_needs_a_person() {
    let pr = Pr::green();
    let run =
        json!({"id": 2, "name": "Deploy", "status": "completed", "conclusion": "action_required"});
    pr.github().runs = Some(vec![run]);
    assert_contains(
        pr.tick().ends(3, "needs-person")["summary"].to_string(),
        "approval on GitHub: Deploy",
    );
}

#[test]
fn cancelled_checks_get_one_rerun() {
    let pr = Pr::green();
    let cancelled = || Some(vec![check("a", "CANCELLED"), check("b", "CANCELLED")]);
    pr.github().checks = cancelled();
    pr.tick().ends(75, "ci-pending");
    pr.tick().ends(75, "ci-pending");

    pr.github().checks = cancelled();

    pr.tick().ends(3, "needs-person");
    assert_eq!(
        pr.github().count("POST actions/runs/1/rerun-failed-jobs"),
        1
    );
    pr.assert_no_agent_ran();
}

#[test]
fn its_own_job_is_not_waited_for() {
    let mut pr = Pr::green();
    pr.github().checks = Some(vec![
        check("test", "SUCCESS"),
        check("Autopilot", "IN_PROGRESS"),
    ]);
    pr.set("GITHUB_RUN_ID", "2").set("GITHUB_JOB", "fix");
    pr.tick().ends(75, "ci-pending");
    pr.set("GITHUB_RUN_ID", "1");
    pr.tick().ready();
}
