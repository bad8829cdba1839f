use std::fs::File;

use super::cases::sample;
use crate::support::*;

fn check(scene: &Scene, role: &str, command: &str) -> Finished {
    let file = scene.root.join("command");
    scene.write(&file, command);
    Finished::of(
        scene
            .command(HANDOFF)
            .args(["guard", "check", "--role", role, "-"])
            .stdin(File::open(file).unwrap()),
    )
}

#[test]
fn the_text_check_gives_the_samples_verdicts_or_leaves_them_to_the_shim() {
    let scene = Scene::new();
    let mut left = Vec::new();
    for branch in ["feature", "main"] {
        scene.sh(&format!("git switch -q {branch}"));
        for case in sample().into_iter().filter(|case| case.branch == branch) {
            let finished = scene.handoff(&["guard", "check", "--role", &case.role, &case.command]);
            match finished.code {
                0 if case.rule != "none" => left.push(case.command),
                0 => assert_eq!(finished.stdout, "Allowed.\n"),
                code => assert!(
                    code == 1 && finished.stdout.contains(&format!("({})", case.rule)),
                    "{}",
                    case.command
                ),
            }
        }
    }
    let needs_git = [
        "git branch -u origin/main && git -c push.default=upstream push",
        "git push origin \"$(git branch --show-current)\"",
    ];
    assert_eq!(left, needs_git);
}

#[test]
fn it_stops_what_no_shim_would_see() {
    let scene = Scene::new();
    scene.configure("config.toml", "[guard]\nprotected = [\"release/*\"]\n");
    let blocked = [
        ("autopilot", "force", "env -i /usr/bin/git push -f"),
        (
            "autopilot",
            "protected",
            "sudo git push origin HEAD:release/1",
        ),
        ("autopilot", "protected", "git push --all origin"),
        (
            "builder",
            "commit",
            "PATH=/usr/bin sh -lc 'cd . && git commit -m x'",
        ),
        (
            "autopilot",
            "merge",
            "curl -sX PUT -H \"Authorization: $T\" https://api.github.com/repos/$R/pulls/$N/merge",
        ),
        (
            "autopilot",
            "merge",
            "wget --method=PUT \"$API/repos/a/b/pulls/1/merge\"",
        ),
        (
            "builder",
            "merge",
            r#"curl https://api.github.com/graphql -d '{"query":"mutation{mergePullRequest(input:$i){x}}"}'"#,
        ),
        (
            "autopilot",
            "protected",
            "curl --request DELETE https://api.github.com/repos/a/b/git/refs/heads/x",
        ),
        (
            "autopilot",
            "push",
            "env -i /usr/bin/git push origin $BRANCH",
        ),
        ("judge", "read-only", "chmod -x README.md"),
        ("judge", "read-only", "find . -type f -exec chmod 755 {} +"),
        ("autopilot", "undecided", "git push 'origin"),
    ];
    for (role, rule, command) in blocked {
        assert_contains(check(&scene, role, command).stdout, &format!("({rule})"));
    }
    for command in [
        "curl https://api.github.com/repos/a/b/pulls/1/merge",
        "curl -X PUT localhost/pulls/1/merge",
        "curl -X PUT localhost:$PORT/repos/a/b/contents/c",
        "echo '",
    ] {
        check(&scene, "builder", command).ok();
    }
}

#[test]
fn files_stay_protected_after_a_command_that_sets_variables() {
    let scene = Scene::new();
    scene.sh("mkdir build ~/.ssh");
    for command in [
        "source .venv/bin/activate && rm -rf .git",
        "if [ -f .env ]; then . ./.env; fi; rm -rf .git",
        "source setup.sh; cd build; rm -rf ../.git",
        ". ~/.nvm/nvm.sh; rm -rf ~/.ssh",
        "test -n \"$CI\" || source setup.sh; bash -c 'rm -rf ~/.ssh'",
        "unset CI; rm -rf ~/.ssh",
        "unset $NAMES; rm -rf ~/.ssh",
        "read -r line < README.md; rm -rf ~/.ssh",
        "env -u CI bash -c 'rm -rf ~/.ssh'",
    ] {
        assert_contains(check(&scene, "builder", command).stdout, "(theirs)");
    }
}

#[test]
fn what_a_command_may_have_set_is_not_held_against_the_next() {
    let scene = Scene::new();
    for (role, command) in [
        ("builder", "source .venv/bin/activate && rm -rf build"),
        ("builder", "source scratch.sh; git commit -m x"),
        (
            "builder",
            "source scratch.sh; git config --global user.name x",
        ),
        ("builder", "a=.git; source setup.sh; rm -rf $a"),
        ("builder", "a=.git; read -r a; rm -rf $a"),
        ("judge", "source scratch.sh; touch notes"),
    ] {
        check(&scene, role, command).ok();
    }
}

#[test]
fn a_mode_is_not_taken_for_a_path() {
    let scene = Scene::new();
    check(&scene, "judge", "mkdir -m 700 \"$TMPDIR/x\"").ok();
    for command in ["mkdir -m 700 x", "touch -m x"] {
        assert_contains(check(&scene, "judge", command).stdout, "(read-only)");
    }
}

#[test]
fn it_reads_finds_expression_as_find_does() {
    let scene = Scene::new();
    for command in [
        r"git status; find . -name '*.rs' -exec wc -l \{} \;",
        r"{ git show HEAD^\{tree} a}; }",
        "find . -name -delete",
        "find . -name a -exec echo -delete {} +",
        "git worktree move --help",
        "gh repo read-file README.md",
    ] {
        check(&scene, "judge", command).ok();
    }
    assert_contains(
        check(&scene, "judge", "find -name a -delete").stdout,
        "(read-only)",
    );
}

/// `.ci/run` names a file of real commands, one JSON object with a `command` on each line. None of them is run.
#[test]
#[ignore = "needs ORDINARY_COMMANDS"]
fn ordinary_commands_are_allowed() {
    let scene = Scene::new();
    let sample = scene.read(std::env::var("ORDINARY_COMMANDS").unwrap());
    let mut blocked = Vec::new();
    for line in sample.lines() {
        let entry: Value = serde_json::from_str(line).unwrap();
        let command = entry["command"].as_str().unwrap();
        let finished = check(&scene, "bstack", command);
        if finished.code != 0 {
            blocked.push(format!("{command}: {}", finished.stdout));
        }
    }
    assert!(!sample.is_empty());
    assert!(blocked.is_empty(), "{blocked:#?}");
}

#[test]
fn it_works_outside_a_checkout_and_rejects_an_unknown_role() {
    let scene = Scene::new();
    assert_eq!(
        scene
            .handoff_in(
                "../home",
                &["guard", "check", "--role", "builder", "git push"]
            )
            .code,
        1
    );
    check(&scene, "jugde", "ls").rejected("did you mean `judge`");
}

#[test]
fn huge_and_deep_commands_get_a_verdict() {
    let scene = Scene::new();
    let document = format!(
        "cat > notes <<'END'\n{}END\n",
        "git push --force\n".repeat(65_000)
    );
    check(&scene, "builder", &document).ok();
    assert_contains(
        check(&scene, "builder", &(document + "git push -f")).stdout,
        "(force)",
    );
    let nestings = [
        ("$(", ")"),
        ("( ", " )"),
        ("if :; then ", "; fi"),
        ("time ", ""),
        ("env ", ""),
        ("{", ""),
    ];
    for (open, close) in nestings {
        let finished = check(
            &scene,
            "autopilot",
            &format!(
                "{} git push -f{}",
                open.repeat(10_000),
                close.repeat(10_000)
            ),
        );
        assert_eq!(finished.code, 1, "{open}");
        assert_contains(finished.stdout, "(undecided)");
    }
}

#[test]
fn the_verdict_stands_when_nobody_reads_it() {
    let scene = Scene::new();
    let (_, closed) = std::io::pipe().unwrap();
    let mut check = scene.command(HANDOFF);
    check.args(["guard", "check", "--role", "builder", "git push"]);
    assert_eq!(Running::printing_to(closed, &mut check).wait().code, 1);
}
