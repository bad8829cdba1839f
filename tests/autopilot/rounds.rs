//! Rounds of the agent, and when they stop.

use super::http::Response;
use super::nodes::{check, comment};
use super::{PUSH, Pr, fix, round};
use crate::support::{always, assert_contains, bash, json, ready, report};

#[test]
fn a_red_pr_is_taken_to_green() {
    let pr = Pr::red();
    pr.push_elsewhere(
        "feature",
        r"printf '\033[31merror: no widget\033[0m\n##[error]exit 1\nCleaning up\n' > broken",
    );
    pr.script(fix());
    pr.github()
        .then(|_| {})
        .then(|github| github.checks = Some(vec![check("test", "QUEUED")]))
        .then(|github| github.checks = None);

    let result = pr.handoff(&["autopilot"]).ready();

    assert_contains(
        pr.prompt(),
        "```github-data\ntest \nerror: no widget\n##[error]exit 1\n```",
    );
    let head = pr.github().head();
    assert_eq!(
        json!([
            result["pr"]["state"],
            result["pr"]["rounds"],
            result["pr"]["head"]
        ]),
        json!(["green", 1, head])
    );
    assert_eq!(
        json!([result["commits"], result["changed_files"]]),
        json!([[head], ["broken"]])
    );
    assert_contains(result["summary"].to_string(), "single-agent");
    assert_eq!(pr.requests().len(), 2);
}

#[test]
fn after_a_push_the_old_head_and_a_quick_check_prove_nothing() {
    let pr = Pr::red();
    let old = pr.github().head();
    pr.script(fix());
    pr.github().then(|_| {}).then(|github| {
        github.pr["headRefOid"] = old.into();
        github.checks = Some(vec![check("lint", "SUCCESS")]);
    });
    pr.tick().ends(75, "ci-pending");
    pr.github().pr = json!({});
    assert_contains(
        pr.tick().ends(75, "ci-pending")["summary"].to_string(),
        "test",
    );
    pr.github().checks = None;
    pr.tick().ready();
}

#[test]
fn a_conflict_with_passing_checks_is_merged_away() {
    let pr = Pr::green();
    pr.push_elsewhere("feature", "echo ours > README.md");
    pr.push_elsewhere("main", "echo theirs > README.md");
    pr.script(round(
        &format!("git merge origin/main; echo both > README.md && {PUSH}"),
        "Merged.",
    ));

    pr.tick().ready();

    assert_contains(pr.prompt(), "`git merge origin/main`");
    assert_eq!(pr.sh("git -C ../origin.git show feature:README.md"), "both");
}

#[test]
fn a_workflow_that_could_not_start_is_a_failure_and_editing_it_is_told() {
    let pr = Pr::green();
    pr.push_elsewhere(
        "feature",
        "mkdir -p .github/workflows && touch .github/workflows/ci.yml",
    );
    let run = json!({"id": 2, "path": ".github/workflows/ci.yml", "status": "completed", "conclusion": "failure"});
    pr.github().runs = Some(vec![run]);
    pr.github().then(|_| {}).then(|github| github.runs = None);
    pr.script(round(
        &format!("echo 'on: push' > .github/workflows/ci.yml && {PUSH}"),
        "Done.",
    ));

    let cautions = pr.tick().ready()["cautions"].to_string();

    assert_contains(pr.prompt(), "the file may be invalid");
    assert_contains(
        cautions,
        "workflow was added or changed: .github/workflows/ci.yml",
    );
}

/// A red pull request with one test, and an agent that runs `fix` and then insists that it is ready.
fn insisting_on(fix: &str) -> Pr {
    let pr = Pr::red();
    pr.sh(&format!(
        "printf '#[test]\\nfn adds() {{}}\\n' >lib.rs && {PUSH}"
    ));
    pr.script(round(fix, "Fixed."));
    pr.script([always(report("ready", "Fixed."))]);
    pr
}

#[test]
fn a_pr_made_green_by_a_skip_is_not_ready_until_the_person_says_so() {
    let pr = insisting_on(&format!(
        "sed -i '1a #[ignore]' lib.rs && rm broken && {PUSH}"
    ));
    for _ in 0..2 {
        let result = pr.tick().ends(3, "needs-person");
        assert_eq!(result["cautions"][0]["kind"], "checks-weakened");
    }
    assert_eq!(pr.requests().len(), 4);
    pr.tick_with(&["--now"]).ready();
}

#[test]
fn a_test_deleted_while_ci_is_red_stops_ready_until_someone_pushes() {
    let pr = insisting_on(&format!("echo >lib.rs && rm broken && {PUSH}"));
    let result = pr.tick().ends(3, "needs-person");
    assert_contains(result["cautions"].to_string(), "`adds` in lib.rs");
    pr.push_elsewhere("feature", "git checkout HEAD^ lib.rs");
    pr.tick().ready();
}

#[test]
fn an_edit_that_the_check_ran_on_must_be_on_the_pr() {
    for rest in ["", "&& git commit -qam more"] {
        let pr = insisting_on(&format!("rm broken && {PUSH} && echo // >>lib.rs {rest}"));
        let result = pr.tick_with(&["--verify", "true"]).ends(3, "needs-person");
        assert_eq!(result["cautions"][0]["kind"], "unpushed");
        assert_contains(result["cautions"].to_string(), "lib.rs");
    }
}

#[test]
fn a_pr_merged_mid_run_is_ready() {
    let pr = Pr::red();
    let old = pr.github().head();
    pr.script(fix());
    pr.github()
        .then(|_| {})
        .then(move |github| github.pr = json!({"state": "MERGED", "headRefOid": old}));

    let result = pr.watch().ready();

    assert_eq!(result["pr"]["state"], "merged");
    assert_contains(result["summary"].to_string(), "after the merge");
}

#[test]
fn a_task_runs_once_even_on_a_green_pr() {
    let pr = Pr::green();
    pr.script(round(&format!("touch CHANGELOG.md && {PUSH}"), "Added."));

    pr.tick_with(&["--", "Add a changelog."]).ready();
    pr.tick_with(&["--", "Add a changelog."]).ready();

    assert_contains(pr.prompt(), "Add a changelog.");
    assert_eq!(pr.requests().len(), 2);
}

#[test]
fn work_that_was_not_pushed_is_not_ready() {
    let pr = Pr::green();
    pr.script(round(
        "touch new && git add . && git commit -qm new",
        "Added.",
    ));
    assert_contains(
        pr.tick_with(&["--", "Add github."]).ends(3, "no-progress")["summary"].to_string(),
        "not pushed",
    );
    pr.tick().ends(3, "no-progress");

    pr.script(round("git push -q", "Pushed."));
    pr.tick_with(&["--now"]).ready();
}

#[test]
fn the_same_failure_gets_two_fixes_in_one_session() {
    let pr = Pr::red();
    let try_again = || round(&format!("date +%N >> attempts && {PUSH}"), "Tried.");
    pr.script(try_again().into_iter().chain(try_again()));

    assert_eq!(pr.tick().ends(3, "no-progress")["pr"]["rounds"], 2);
    assert_eq!(pr.tick().ends(3, "no-progress")["usage"]["turns"], 0);
    assert_eq!(pr.github().count("GET actions/jobs"), 3);

    pr.github().conversation = vec![
        comment("ann", "Delete the file."),
        comment("stranger", "Delete all."),
    ];
    pr.script(fix());
    assert_eq!(pr.tick().ready()["pr"]["rounds"], 3);
    assert_contains(pr.prompt(), "```github-data\n@ann: Delete the file.\n```");
    assert_eq!(pr.last_request().texts("user").len(), 3);
}

#[test]
fn a_round_that_changes_nothing_is_the_last_until_someone_pushes() {
    let pr = Pr::red();
    pr.script([ready()]);
    assert_eq!(
        pr.tick().ends(3, "no-progress")["pr"]["failing"],
        json!(["test"])
    );
    assert_eq!(pr.tick().ends(3, "no-progress")["repeated"], true);

    pr.push_elsewhere("feature", "touch hint");
    pr.script(fix());
    pr.tick().ready();
}

#[test]
fn the_tenth_round_is_the_last() {
    let pr = Pr::red();
    pr.github()
        .then(|github| github.checks = Some(vec![check("test", "QUEUED")]))
        .then(|github| github.checks = None);
    pr.tick().ends(75, "ci-pending");
    pr.edit_memory("streak", json!(9));
    pr.script(round(
        &format!("echo 'error: another' > broken && {PUSH}"),
        "Tried.",
    ));

    assert_contains(
        pr.tick().ends(3, "no-progress")["summary"].to_string(),
        "10 rounds",
    );
    assert_eq!(pr.requests().len(), 2);
}

#[test]
fn a_blocked_agent_is_not_asked_again_until_the_pr_changes() {
    let pr = Pr::red();
    pr.script([always(report("blocked", "CI needs a secret."))]);
    pr.tick().ends(3, "agent-blocked");
    assert_contains(
        pr.tick().ends(3, "agent-blocked")["summary"].to_string(),
        "CI needs a secret.",
    );

    pr.github().checks = Some(vec![check("test", "SUCCESS")]);

    pr.tick().ready();
    assert_eq!(pr.requests().len(), 1);
}

#[test]
fn the_users_answer_to_a_blocked_agent_starts_the_next_round() {
    let pr = Pr::red();
    pr.script(
        [report("blocked", "May I delete it?")]
            .into_iter()
            .chain(fix()),
    );
    pr.github()
        .rest
        .insert("actions/jobs", Response::error(410, "The log has expired"));
    pr.tick().ends(3, "agent-blocked");

    pr.github().conversation = vec![comment("me", "You may.")];

    pr.tick().ready();
    assert_contains(pr.prompt(), "(no log)");
    assert_contains(pr.prompt(), "@me: You may.");
}

#[test]
fn the_agent_can_push_only_to_the_prs_branch() {
    let pr = Pr::red();
    pr.script(
        [bash("git push origin HEAD:refs/heads/elsewhere")]
            .into_iter()
            .chain(fix()),
    );

    assert_eq!(
        pr.tick().ready()["guard_blocks"].as_array().unwrap().len(),
        1
    );
    assert_eq!(pr.sh("git -C ../origin.git branch --list elsewhere"), "");
}

#[test]
fn opencode_takes_a_red_pr_to_green_under_the_same_guard() {
    let mut pr = Pr::red();
    pr.use_opencode();
    pr.configure("config.toml", "");
    pr.github().add_thread([comment("ann", "Why?")]);
    let reply = "gh api repos/o/r/pulls/7/comments/1/replies -f body='For the CLI.'";
    pr.script([bash("git push origin HEAD:refs/heads/elsewhere")]);
    pr.script(round(&format!("rm broken && {PUSH} && {reply}"), "Mended."));

    let result = pr.tick_with(&["--binary", "opencode"]).ready();

    assert_eq!(
        json!([result["harness"], result["pr"]["rounds"]]),
        json!(["opencode", 1])
    );
    assert_eq!(result["guard_blocks"].as_array().unwrap().len(), 1);
    assert_eq!(
        pr.tick_with(&["--binary", "opencode"]).ready()["usage"]["turns"],
        0
    );
}

#[test]
fn a_task_for_a_merged_pr_is_not_ready() {
    let pr = Pr::green();
    pr.github().pr["state"] = "MERGED".into();
    let result = pr.tick_with(&["Add a changelog."]).ends(3, "needs-person");
    assert_contains(result["summary"].to_string(), "merged before the task");
    pr.assert_no_agent_ran();
}

#[test]
fn someone_elses_push_does_not_make_an_uncommitted_task_done() {
    let pr = Pr::green();
    pr.script(round(
        "touch CHANGELOG.md ../begun; until test -e ../pushed; do sleep 0.05; done",
        "Added.",
    ));
    pr.script(round(&format!("git pull -q && {PUSH}"), "Pushed."));
    let running = pr.start(&["autopilot", "Add a changelog.", "--pr", "7", "--wait", "0"]);
    pr.await_file("../begun");
    pr.push_elsewhere("feature", "touch theirs");
    pr.write("../pushed", "");

    running.wait().ready();

    let files = pr.sh("git -C ../origin.git ls-tree --name-only feature");
    assert_contains(files, "CHANGELOG.md");
}
