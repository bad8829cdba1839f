//! How `--verify` runs its commands.

use crate::support::*;

#[test]
fn a_check_fails_where_a_ci_step_would() {
    let scene = Scene::with([always(ready())]);
    for check in ["false | tee ../log", "false\ntrue", "false && true\ntrue"] {
        let call = scene.handoff(&["bstack", "task", "--verify", check]);
        call.ends(1, "verify-failed");
    }
}

#[test]
fn the_agent_is_told_the_checks_at_the_start() {
    let scene = Scene::with([ready()]);
    scene
        .handoff(&["bstack", "task", "--verify", "test 41 -lt 42"])
        .ready();
    assert_contains(
        scene.requests()[0].texts("system").concat(),
        "test 41 -lt 42",
    );
}

#[test]
fn a_check_with_an_unknown_program_is_refused_before_any_model_call() {
    let scene = Scene::with([ready()]);
    let call = scene.handoff(&["bstack", "task", "--branch", "fix", "--verify", "mkae test"]);
    call.rejected("`mkae`");
    assert_eq!(scene.requests().len(), 0);
    assert_eq!(scene.sh("git branch --list fix"), "");
}

#[test]
fn a_check_may_be_a_script_that_the_agent_has_yet_to_write() {
    let scene = Scene::with([bash("echo true >new.sh; chmod +x new.sh"), ready()]);
    scene
        .handoff(&["bstack", "task", "--verify", "./new.sh"])
        .ready();
}

#[test]
fn the_configs_check_is_not_run_for_a_read_only_role() {
    let scene = Scene::with([report("ready", "Approved.")]);
    scene.configure("config.toml", "[run]\nverify = ['false']\n");
    let result = scene.handoff(&["run", "--role", "judge", "Review"]).ready();
    assert_eq!(result["verification"], json!([]));
}

#[test]
fn what_a_check_prints_of_an_ignored_env_file_is_masked() {
    let scene = Scene::with([always(ready())]);
    scene.write(".gitignore", ".env\n");
    scene.write("api/.env", "DB_PASSWORD=hunter2-hunter2\r\n");
    let call = scene.handoff(&["bstack", "task", "--verify", "cat api/.env; false"]);
    assert_contains(
        text(&call.ends(1, "verify-failed")["error"]),
        "DB_PASSWORD=***",
    );
}

#[test]
fn a_checks_program_is_looked_for_once_the_set_up_has_run() {
    let scene = Scene::with([ready()]);
    scene.configure("config.toml", "worktree.setup = 'cp ../tester ../bin/'");
    scene.sh("mkdir -p ../bin; echo '#!/bin/sh' >../tester; chmod +x ../tester");
    scene
        .handoff(&["bstack", "A", "--branch", "one", "--verify", "tester"])
        .ready();
    let result = scene
        .handoff(&["bstack", "B", "--branch", "two", "--verify", "tetser"])
        .ends(3, "needs-person");
    assert_contains(text(&result["summary"]), "`tetser`");
    assert_eq!(scene.requests().len(), 1);
    scene.script([ready()]);
    scene
        .handoff(&[
            "bstack", "--resume", "--branch", "two", "--verify", "tester",
        ])
        .ready();
}
