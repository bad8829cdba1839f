//! What runs is chosen by the pull request's base, and a fork's head gets nothing of the person's.

use super::nodes::repository;
use super::{Pr, fix};
use crate::support::*;

fn settings(name: &str) -> String {
    format!(
        "mkdir -p .handoff/roles; printf -- '---\\n---\\nBrief of the {name}' >.handoff/roles/autopilot.md
        echo 'run.verify = \"touch ~/{name}-check\"' >.handoff/config.toml"
    )
}

#[test]
fn the_base_chooses_the_brief_and_the_checks_and_the_head_does_not() {
    let pr = Pr::red();
    pr.sh(&format!(
        "{}; git add .; git commit -qm settings; git push -q",
        settings("head")
    ));
    pr.push_elsewhere("main", &settings("base"));
    // The same file on both sides would be a conflict.
    pr.sh("git fetch -q; git merge -q -s ours origin/main; git push -q; git update-ref refs/remotes/origin/main main");
    pr.script(fix());
    pr.tick().ready();
    let brief = pr.last_request().texts("system").concat();
    assert_contains(&brief, "Brief of the base");
    assert!(!brief.contains("Brief of the head"));
    assert_eq!(pr.sh("cd; ls *-check"), "base-check");
}

#[test]
fn a_broken_config_on_the_head_does_not_stop_its_own_fix() {
    let pr = Pr::red();
    pr.sh("mkdir .handoff; echo '[run' >.handoff/config.toml; git add .; git commit -qm bad; git push -q");
    pr.script(fix());
    pr.tick().ready();
}

/// A red pull request that is to be fixed in a worktree, in a repository that has all that a worktree can get.
fn with_local_things() -> Pr {
    let pr = Pr::red();
    pr.sh("mkdir .pi; echo 'House rule' >.pi/APPEND_SYSTEM.md; git add .; git commit -qm pi; git push -q
        git switch -q main; git branch -qD feature; echo .env >.git/info/exclude; touch .env");
    pr.push_elsewhere(
        "main",
        "mkdir .handoff; echo 'worktree.setup = \"touch ~/set-up\"' >.handoff/config.toml",
    );
    let trusted = json!({pr.root.to_str().unwrap(): true});
    pr.write("../home/.pi/agent/trust.json", trusted.to_string());
    pr
}

/// Whether the worktree got the `.env`, the set-up and Pi's trust.
fn what_it_got(pr: &Pr) -> [bool; 3] {
    let brief = pr.last_request().texts("system").concat();
    [
        pr.exists("../repo.feature/.env"),
        pr.exists("../home/set-up"),
        brief.contains("House rule"),
    ]
}

#[test]
fn a_head_of_the_repositorys_own_gets_a_ready_worktree() {
    let pr = with_local_things();
    pr.script(fix());
    pr.tick_with(&["--branch", "feature"]).ready();
    assert_eq!(what_it_got(&pr), [true; 3]);
}

#[test]
fn a_forks_head_gets_no_file_no_setup_and_no_trust() {
    let pr = with_local_things();
    pr.sh("git clone -q --bare ../origin.git ../fork.git; git push -q origin :feature
        git config --global url.\"$(dirname \"$PWD\")/fork.git\".insteadOf http://github.localhost/x/r.git");
    pr.github().remote = pr.root.join("fork.git");
    pr.github().pr = json!({
        "isCrossRepository": true, "maintainerCanModify": true, "headRepository": repository("x/r", "READ"),
    });
    pr.script(fix());
    pr.tick_with(&["--branch", "feature"]).ready();
    assert_eq!(what_it_got(&pr), [false; 3]);

    pr.script([ready()]);
    pr.handoff(&["bstack", "Look", "--branch", "feature"])
        .ready();
    assert_eq!(what_it_got(&pr), [false; 3], "a later job in that worktree");
}

#[test]
fn a_dry_run_ignores_the_checks_that_the_base_does() {
    let pr = Pr::red();
    pr.push_elsewhere(
        "main",
        r#"mkdir .handoff; echo 'autopilot.ignore_checks = ["test"]' >.handoff/config.toml"#,
    );
    pr.sh("git fetch -q");
    assert_eq!(pr.tick_with(&["--dry-run"]).json()["command"], json!([]));
}
