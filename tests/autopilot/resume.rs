//! Calls that pick up after another.

use rustix::process::Signal;

use super::http::Response;
use super::nodes::check;
use super::{PUSH, Pr, fix, round};
use crate::support::{
    always, assert_contains, bash, eventually, hang, http_error, json, ready, usage_limit,
};

#[test]
fn a_usage_limit_uses_no_round_and_parks_without_gh() {
    let pr = Pr::red();
    pr.script([bash("rm broken"), usage_limit(), usage_limit()]);
    assert_eq!(pr.tick().ends(75, "usage-limit")["pr"]["rounds"], 0);
    let asked = pr.github().requests.len();

    assert_eq!(
        pr.handoff(&["autopilot", "--resume"])
            .ends(75, "usage-limit")["repeated"],
        true
    );
    assert_eq!(pr.github().requests.len(), asked);

    pr.tick_with(&["--now"]).ends(75, "usage-limit");
    pr.script(round(PUSH, "Mended."));
    assert_eq!(pr.tick_with(&["--now"]).ready()["pr"]["rounds"], 1);
    assert_eq!(
        pr.last_request()
            .texts("user")
            .concat()
            .matches("the widget is broken")
            .count(),
        1
    );
}

#[test]
fn what_a_killed_runner_left_is_the_agents_unless_it_was_touched_later() {
    let pr = Pr::red();
    pr.script([bash("rm broken && touch mended"), hang()]);
    let call = pr.start(&["autopilot", "--resume"]);
    eventually("the agent has edited", || pr.requests().len() == 2);
    call.signal(Signal::KILL);
    call.wait();

    pr.sh("touch -d '+1 hour' mended");
    pr.tick().ends(3, "needs-person");
    pr.sh("touch -d '-1 hour' mended");
    pr.script(round(PUSH, "Mended."));

    assert_eq!(
        pr.tick().ready()["changed_files"],
        json!(["broken", "mended"])
    );
}

#[test]
fn a_fresh_clone_gets_the_branch_and_then_the_patch() {
    let mut pr = Pr::red();
    let state = pr.root.join("state");
    pr.set("HANDOFF_STATE_DIR", state)
        .set("GITHUB_ACTIONS", "true");
    pr.script([bash("rm broken"), usage_limit()]);
    let session = pr.tick().ends(75, "usage-limit")["session_id"].clone();
    pr.sh("git clone -q --depth=1 \"file://$(dirname \"$PWD\")/origin.git\" ../next && mv ../repo ../gone && mv ../next ../repo");

    pr.tick().ends(75, "usage-limit");
    pr.script(round(PUSH, "Mended."));

    assert_eq!(pr.tick_with(&["--now"]).ready()["session_id"], session);
}

#[test]
fn a_branchs_round_goes_on_from_a_copy_of_the_state_on_another_machine() {
    let mut pr = Pr::red();
    let (state, copy) = (pr.root.join("state"), pr.root.join("copy"));
    pr.set("HANDOFF_STATE_DIR", state).sh("git switch -q main");
    pr.script([
        bash("git rm -q broken && git commit -qm mend && touch mended"),
        usage_limit(),
    ]);
    let session = pr
        .tick_with(&["--branch", "feature"])
        .ends(75, "usage-limit")["session_id"]
        .clone();
    pr.sh("cp -r ../state ../copy && git clone -q --depth=1 \"file://$(dirname \"$PWD\")/origin.git\" ../next
        rm -rf ../state ../repo.feature .git");
    pr.scene.repo = pr.root.join("next");
    pr.set("HANDOFF_STATE_DIR", copy);
    pr.script(fix());

    let result = pr.tick_with(&["--branch", "feature", "--now"]).ready();

    assert_contains(pr.prompt(), "you had not pushed are gone");
    assert_eq!(
        json!([result["session_id"], result["commits"]]),
        json!([session, [pr.github().head()]])
    );
    assert_eq!(
        pr.sh("git -C ../origin.git ls-tree --name-only feature"),
        "README.md\nmended"
    );
}

#[test]
fn a_prompt_that_never_arrived_is_not_kept() {
    let mut pr = Pr::red();
    let crash = pr.program("crash", "exit 9");
    pr.set("HANDOFF_PI_BIN", crash);
    pr.tick().ends(1, "harness-crashed");

    pr.github().checks = Some(vec![check("test", "SUCCESS")]);

    assert_eq!(pr.tick().ready()["session_id"], json!(null));
}

#[test]
fn a_round_that_found_no_pi_is_told_in_full_next_time() {
    let mut pr = Pr::red();
    pr.github()
        .then(|github| github.checks = Some(vec![check("test", "QUEUED")]))
        .then(|github| github.checks = None);
    pr.tick().ends(75, "ci-pending");
    let env = pr.env.clone();
    pr.set("HANDOFF_PI_BIN", "no-such-pi");
    pr.tick().ends(3, "missing-tool");

    pr.env = env;
    pr.script(fix());

    pr.tick().ready();
    assert_contains(pr.prompt(), "the widget is broken");
}

#[test]
fn a_round_that_keeps_failing_stops_costing() {
    let pr = Pr::red();
    pr.script([always(http_error(400, "Something odd."))]);
    pr.tick().ends(1, "provider-error");
    pr.tick().ends(1, "provider-error");
    pr.tick().ends(3, "no-progress");

    assert_eq!(pr.tick().ends(3, "no-progress")["repeated"], true);
    assert_eq!(pr.requests().len(), 3);
}

#[test]
fn a_failed_verify_is_not_settled_by_a_green_pr() {
    let pr = Pr::red();
    pr.script(fix().into_iter().chain([ready(), ready()]));
    pr.tick_with(&["--verify", "test -e proof"])
        .ends(1, "verify-failed");

    pr.script(round(&format!("touch proof && {PUSH}"), "Proved."));

    assert_eq!(
        pr.tick().ready()["verification"],
        json!([{"command": "test -e proof", "exit_code": 0}])
    );
}

#[test]
fn a_dry_run_shows_the_round_and_writes_nothing() {
    let pr = Pr::red();
    let preview = pr.tick_with(&["--dry-run"]).json();
    assert_contains(preview["prompt"].to_string(), "the widget is broken");

    pr.github().pr["state"] = "MERGED".into();

    assert_eq!(pr.tick_with(&["--dry-run"]).json()["command"], json!([]));
    assert!(!pr.exists(".git/handoff"));
}

#[test]
fn a_round_whose_history_is_rejected_is_told_in_full_to_a_new_session() {
    let pr = Pr::red();
    pr.script([
        bash("rm broken; echo HUGE-$((6 * 7))"),
        http_error(400, "image exceeds 5 MB maximum"),
        http_error(400, "image exceeds 5 MB maximum"),
    ]);
    let first = pr.tick().ends(1, "provider-error");
    pr.tick().ends(1, "provider-error");
    pr.script(round(PUSH, "Mended."));

    let result = pr.tick().ready();

    assert_ne!(result["session_id"], first["session_id"]);
    assert_contains(pr.prompt(), "the widget is broken");
    assert!(!pr.last_request().0.to_string().contains("HUGE-42"));
}

#[test]
fn another_jobs_limit_holds_a_round_back_but_not_a_look() {
    let pr = Pr::red();
    pr.script([usage_limit()]);
    pr.handoff(&["bstack", "A"]).ends(75, "usage-limit");
    let result = pr.tick().ends(75, "usage-limit");
    assert_eq!(result["pr"]["state"], "failing");
    assert_eq!(pr.requests().len(), 1);
}

#[test]
fn an_outage_of_github_is_sat_out_if_wait_asks_for_that() {
    let pr = Pr::green();
    let outage = vec![Response::error(503, "Unavailable"); 4];
    pr.github().mishaps.extend(outage);
    pr.watch().ready();
}

#[test]
fn a_dry_run_shows_no_round_for_a_failure_that_has_had_its_fixes() {
    let pr = Pr::red();
    pr.script([usage_limit()]);
    pr.tick().ends(75, "usage-limit");
    let failure = pr.memory()["round"]["fingerprints"][0].clone();
    pr.script([ready()]);
    pr.tick_with(&["--now"]).ends(3, "no-progress");
    pr.edit_memory("stuck", json!(null));
    assert_ne!(pr.tick_with(&["--dry-run"]).json()["command"], json!([]));

    pr.edit_memory("tried", json!([failure, failure]));

    assert_eq!(pr.tick_with(&["--dry-run"]).json()["command"], json!([]));
}
