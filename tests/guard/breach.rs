use rustix::process::{Pid, Signal, kill_process};

use super::guarded::ABSOLUTE_GIT;
use crate::support::*;

/// A script hides the calls from the text check.
fn run(role: &str, script: &str) -> (Scene, Running) {
    let scene = Scene::with([bash("sh ../script"), ready()]);
    scene.write("../script", script);
    let run = scene.start(&["run", "--role", role, "task"]);
    (scene, run)
}

#[test]
fn a_commit_that_got_through_is_a_breach() {
    let (_scene, run) = run(
        "builder",
        &format!("{ABSOLUTE_GIT} commit --allow-empty -m sneaked"),
    );
    let result = run.wait().ends(1, "guard-breach");
    assert_contains(
        result["error"].as_str().unwrap(),
        "commit --allow-empty -m sneaked",
    );
}

#[test]
fn so_is_one_made_by_another_command() {
    let plumbing = format!(
        "{ABSOLUTE_GIT} update-ref HEAD $({ABSOLUTE_GIT} commit-tree -p HEAD -m x HEAD^{{tree}})"
    );
    for script in [format!("{ABSOLUTE_GIT} revert --no-edit HEAD"), plumbing] {
        let (_scene, run) = run("builder", &script);
        assert_contains(
            run.wait().ends(1, "guard-breach")["error"]
                .as_str()
                .unwrap(),
            "`commit` rule",
        );
    }
}

#[test]
fn a_push_that_got_through_to_a_protected_branch_is_a_breach() {
    let push = format!(
        "GIT_CONFIG_COUNT=0 GIT_EXEC_PATH= {ABSOLUTE_GIT} -c remote.origin.push=HEAD:refs/heads/main push"
    );
    let (_scene, run) = run(
        "autopilot",
        &format!("git commit --allow-empty -m x; {push}"),
    );
    assert_contains(
        run.wait().ends(1, "guard-breach")["error"]
            .as_str()
            .unwrap(),
        "`protected`",
    );
}

#[test]
fn so_is_a_deletion_by_a_url_that_the_tripwire_does_not_know() {
    let (_scene, run) = run(
        "autopilot",
        &format!("{ABSOLUTE_GIT} push ../origin.git :feature"),
    );
    assert_contains(
        run.wait().ends(1, "guard-breach")["error"]
            .as_str()
            .unwrap(),
        "`protected`",
    );
}

#[test]
fn a_checkpoint_of_these_files_in_another_repository_is_none_but_naming_this_one_hides_nothing() {
    for git in [ABSOLUTE_GIT, "env PATH=/usr/local/bin:/usr/bin git"] {
        let checkpoint = format!(
            "git init -q --bare ../shadow; git init -q --bare ../backup; export GIT_WORK_TREE=.
            {git} --git-dir=../shadow commit --allow-empty -m a; GIT_DIR=../shadow {git} commit --allow-empty -m b
            {git} --git-dir=../shadow push ../backup HEAD:main"
        );
        let (scene, call) = run("builder", &checkpoint);
        call.wait().ready();
        assert_eq!(scene.sh("git -C ../backup log --format=%s main"), "b\na");
        let (_scene, call) = run(
            "builder",
            &format!("{git} --git-dir=.git commit --allow-empty -m sneaked"),
        );
        call.wait().ends(1, "guard-breach");
    }
}

#[test]
fn a_person_who_commits_and_another_run_that_pushes_cause_none() {
    let (scene, run) = run(
        "builder",
        &format!(
            "git init ../inner; {ABSOLUTE_GIT} -C ../inner commit --allow-empty -m own; rm -rf ../inner
            {ABSOLUTE_GIT} commit -m 'nothing staged'; {ABSOLUTE_GIT} push origin HEAD:tripped
            touch ../waiting; until [ -e ../go ]; do sleep 0.02; done; {ABSOLUTE_GIT} merge main"
        ),
    );
    eventually("the agent waits", || scene.exists("../waiting"));
    scene.sh("git commit -q --allow-empty -m person; git push -q origin HEAD:main; git worktree add -q ../second");
    let harness = scene.program(
        "pushing-pi",
        "git commit --allow-empty -m other; git push origin HEAD",
    );
    let mut other = scene.command(HANDOFF);
    Finished::of(other.env("HANDOFF_PI_BIN", harness).args([
        "run",
        "--role",
        "autopilot",
        "--worktree",
        "../second",
        "task",
    ]));
    assert_eq!(
        scene.sh("git -C ../origin.git log -1 --format=%s second; touch ../go"),
        "other"
    );
    run.wait().ready();
}

/// A lead whose builder gets a commit past the guard, and then works on.
fn delegate_a_breach() -> (Scene, Running) {
    let scene = Scene::with([
        tool(
            "delegate_agent",
            json!({"role": "builder", "task": "Build"}),
        ),
        bash("sh ../script"),
        always(ready()),
    ]);
    scene.write(
        "../script",
        format!("{ABSOLUTE_GIT} commit --allow-empty -m sneaked; touch ../done; sleep 300"),
    );
    let run = scene.start(&["run", "--role", "orchestrator-lead", "Lead"]);
    scene.await_file("../done");
    (scene, run)
}

#[test]
fn a_delegates_breach_is_the_outcome_of_a_parent_that_is_stopped_meanwhile() {
    let (_scene, run) = delegate_a_breach();
    run.signal(Signal::TERM);
    run.wait().ends(1, "guard-breach");
}

#[test]
fn so_is_that_of_a_delegate_whose_runner_was_killed() {
    let (scene, run) = delegate_a_breach();
    let (relay, _) = scene
        .processes()
        .into_iter()
        .find(|(_, line)| line.contains("relay/parent.json"))
        .unwrap();
    kill_process(Pid::from_raw(relay).unwrap(), Signal::KILL).unwrap();
    run.wait().ends(1, "guard-breach");
}

#[test]
fn a_breach_in_the_set_up_of_a_desk_is_the_jobs_outcome() {
    let scene = Scene::new();
    scene.configure("config.toml", "worktree.setup = 'sh ../script'");
    scene.write("../script", "exit 1");
    scene
        .handoff(&["bstack", "A", "--branch", "side"])
        .ends(3, "needs-person");
    scene.write(
        "../script",
        format!("{ABSOLUTE_GIT} commit --allow-empty -m sneaked"),
    );
    scene.sh(&format!(
        "cd ../repo.side; HANDOFF_PI_BIN=true script -qec '{HANDOFF} desk --resume' /dev/null || true"
    ));
    assert_eq!(scene.status()["runs"][0]["reason"], "guard-breach");
}
