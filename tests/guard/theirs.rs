//! A job may destroy what it made, and nothing of the person's or of another job's.

use super::guarded::Guarded;
use crate::support::*;

#[track_caller]
fn assert_text_check_refuses(agent: &Guarded, rule: &str, command: &str) {
    let answer = agent.hook("bash", &json!({"command": command}));
    assert_eq!(agent.take_rules(), [rule], "{command}: {answer}");
}

#[test]
fn the_persons_stash_entry_cannot_be_taken() {
    let scene = Scene::new();
    scene.sh("echo theirs >> README.md; git stash -q");
    let before = scene.sh("git rev-parse stash");
    let agent = Guarded::role(&scene, "builder");
    for command in [
        "git stash; git stash pop",
        "git stash drop",
        "git stash drop -q 0",
        "git stash pop --index 'stash@{0}'",
        "git stash branch mine",
        "git stash clear",
        "git reflog expire --expire=now --all",
        "git update-ref -d refs/stash",
    ] {
        agent.blocks("theirs", command);
    }
    agent.allows(
        "git stash apply -q 'stash@{0}'; echo mine >> README.md; git stash -q; git stash drop -q",
    );
    assert_eq!(scene.sh("git stash list --format=%H"), before);
}

#[test]
fn a_job_pops_its_own_entry_from_under_anothers() {
    let scene = Scene::new();
    scene.sh("git worktree add -q -b other ../other");
    let agent = Guarded::role(&scene, "builder");
    agent.allows("echo mine > README.md; git stash -q");
    scene.sh("cd ../other; echo theirs > README.md; git stash -q");
    assert_eq!(agent.allows("git stash pop -q; cat README.md"), "mine");
    assert_eq!(scene.sh("git show stash:README.md"), "theirs");
}

#[test]
fn a_job_may_clear_a_stash_that_holds_only_its_own_entries() {
    let scene = Scene::new();
    let agent = Guarded::role(&scene, "builder");
    agent.allows("! git stash pop; echo 1 > README.md; git stash -q; echo 2 > README.md");
    agent.allows(
        "git stash store -m kept $(git stash create); git stash drop -q 0; git stash clear",
    );
    assert_eq!(scene.sh("git stash list"), "");
}

#[test]
fn an_unmerged_branch_of_the_persons_keeps_its_commits() {
    let scene = Scene::new();
    scene.sh(
        "git switch -qc idea; git commit -q --allow-empty -m idea; git switch -q feature; git branch merged
        git switch -qc twin; git commit -q --allow-empty -m twin; git branch twin2; git switch -q feature",
    );
    let before = scene.sh("git rev-parse idea twin");
    let agent = Guarded::role(&scene, "autopilot");
    for command in [
        "git branch -D idea",
        "git branch --delete --force merged idea",
        "git branch -D twin twin2",
        "git branch -f idea HEAD",
        "git branch -M merged idea",
        "git checkout -B idea",
        "git switch -C idea main",
        "git update-ref -d refs/heads/idea",
        "git fetch origin +main:idea",
        "git fetch -f origin main:refs/heads/idea",
        "git fetch -f origin idea:idea",
        "git fetch origin '+refs/heads/*:refs/heads/*'",
        "git branch -m idea renamed; git branch -D renamed || { git branch -m renamed idea; false; }",
    ] {
        agent.blocks("theirs", command);
    }
    assert_eq!(scene.sh("git rev-parse idea twin"), before);
    agent.allows("git fetch -qf; git fetch -q origin +main:merged +main:fresh");
    agent.allows("git branch -qD merged twin2; git branch -f idea idea");
}

#[test]
fn a_call_that_makes_no_branch_claims_no_name() {
    let scene = Scene::new();
    let agent = Guarded::role(&scene, "autopilot");
    agent.allows(
        "! git checkout one; ! git switch -c two missing; ! git fetch origin missing:three",
    );
    agent.allows("git checkout README.md");
    for name in ["one", "two", "three", "README.md"] {
        scene.sh(&format!(
            "git branch {name} $(git commit-tree -m {name} HEAD:)"
        ));
        agent.blocks("theirs", &format!("git branch -D {name}"));
    }
}

#[test]
fn a_job_may_delete_the_branches_and_worktrees_that_it_made() {
    let scene = Scene::new();
    scene.sh("git push -q origin HEAD:shared");
    let agent = Guarded::role(&scene, "autopilot");
    for (name, make) in [
        ("a", "git checkout -qb a"),
        ("b", "git switch -qc b"),
        ("c", "git branch c; git switch -q c"),
        ("d", "git switch -qc first; git branch -m d"),
        ("e", "git fetch -q origin +main:e; git switch -q e"),
        ("shared", "git checkout -q shared"),
    ] {
        agent.allows(&format!(
            "{make}; git commit -q --allow-empty -m {name}; git switch -q feature"
        ));
        agent.allows(&format!("git branch -qD {name}"));
    }
    agent.allows(
        "git worktree add -q ../base; cd ../base; git commit -q --allow-empty -m x; touch a",
    );
    agent
        .allows("git -C ../base reset -q --hard; rm ../base/a; git worktree move ../base ../moved");
    agent.allows("git worktree remove --force moved; git branch -qD base");
    agent.allows("git worktree add -q --detach ../again");
    agent.allows("rm -rf ../again; git worktree prune");
}

#[test]
fn other_checkouts_are_left_as_they_are() {
    let scene = Scene::new();
    scene.sh("git worktree add -q -b job ../job; git worktree add -q -b sibling ../sibling; echo edit >> README.md");
    let agent = Guarded::start(&scene, "run --role builder --worktree ../job task");
    // The test's commands start in the main checkout.
    for command in [
        "git reset --hard",
        "cd ../job; git -C ../repo checkout .",
        "git stash",
        "git -C ../sibling clean -fd",
        "cd ../job; git worktree remove --force ../sibling",
        "cd ../job; git worktree remove sibling",
    ] {
        agent.blocks("theirs", command);
        assert_text_check_refuses(&agent, "theirs", command);
    }
    for command in [
        "rm README.md",
        "echo > README.md",
        "rm -rf ../sib*",
        "cp ../job/README.md .",
    ] {
        assert_text_check_refuses(&agent, "theirs", command);
    }
    assert_contains(
        agent.hook("write", &json!({"path": "new.rs"})).to_string(),
        "(theirs)",
    );
    agent.take_rules();
    assert_eq!(
        agent.hook("write", &json!({"path": "../job/new.rs"})),
        json!({})
    );
    agent.allows(
        "git status; git diff; cp README.md ../job; cd ../job; git reset -q --hard; rm README.md",
    );
    assert_eq!(scene.sh("git status --short"), "M README.md");
}

#[test]
fn the_git_folder_stays_but_its_leftovers_may_go() {
    let scene = Scene::new();
    scene.sh(
        "touch .git/index.lock .git/refs/heads/feature.lock; mkdir build inner; git init -q inner",
    );
    let agent = Guarded::role(&scene, "builder");
    for command in [
        "rm -rf .git",
        "cd build && rm -r ../.git/",
        "mv .git /tmp/old",
        "rm -rf .git/objects",
        "rm -rf .git/*",
        "rm -rf * .*",
        "cd ..; sudo rm -rf repo",
        "find . -mindepth 1 -delete",
    ] {
        assert_text_check_refuses(&agent, "theirs", command);
    }
    agent.allows("rm .git/index.lock .git/refs/heads/*.lock; find . -name '*.pyc' -delete; rm -rf inner/.git *");
}

#[test]
fn what_was_in_the_home_folder_stays() {
    let scene = Scene::new();
    scene.sh("cd; mkdir -p Documents/app/build .cache/pip; touch Documents/profile .bashrc; ln -s Documents/profile .profile");
    let agent = Guarded::role(&scene, "builder");
    for command in [
        "echo x > ~/.bashrc",
        "cp README.md \"$HOME/.profile\"",
        "sed -i d ${HOME}/.bashrc",
        "rm -rf ~/Documents",
        "rm -rf ~/*",
        "cd ~ && mv Documents old",
    ] {
        assert_text_check_refuses(&agent, "theirs", command);
    }
    for path in [
        "~/.bashrc",
        "~/.profile",
        "~/.gitconfig",
        "~/.config/git/config",
    ] {
        assert_contains(
            agent.hook("write", &json!({"path": path})).to_string(),
            "(theirs)",
        );
    }
    agent.take_rules();
    agent.allows("echo x >> ~/.bashrc; rm -r ~/.cache/pip ~/Documents/app/build; mkdir ~/.tool; touch ~/.toolrc");
    agent.allows("echo x > ~/.toolrc; rm -r ~/.tool ~/.toolrc; touch '~'; rm '~'");
}

#[test]
fn the_global_git_config_is_the_persons() {
    let scene = Scene::new();
    let agent = Guarded::role(&scene, "builder");
    for command in [
        "git config --global user.email agent@example.com",
        "cd /; git config --global --unset user.name",
        "git config --file ~/.gitconfig core.pager cat",
    ] {
        agent.blocks("theirs", command);
        assert_text_check_refuses(&agent, "theirs", command);
    }
    agent.allows("git config --global --list; git config user.email a@example.com");
    agent.allows("mkdir ~/suite; HOME=~/suite git config --global user.email a@example.com");
    agent.allows("git config --global --add safe.directory $PWD");
}

#[test]
fn no_role_publishes_a_package() {
    let scene = Scene::new();
    for role in ["judge", "builder", "autopilot"] {
        let refusal = scene.handoff(&[
            "guard",
            "check",
            "--role",
            role,
            "cd . && timeout 60 npm publish",
        ]);
        assert_contains(refusal.stdout, "(publish)");
        scene
            .handoff(&["guard", "check", "--role", role, "npm publish --dry-run"])
            .ok();
    }
}

#[test]
fn what_a_job_made_is_still_its_own_in_a_later_call() {
    let make = "echo 1 > README.md; git stash -q; git stash apply -q; git worktree add -q ../base; touch ~/.toolrc";
    let tidy = "git stash drop -q; git worktree remove ../base; rm ~/.toolrc";
    let scene = Scene::with([bash(make), ready(), bash(tidy), ready()]);
    scene.handoff(&["bstack", "Try it"]).ready();
    let result = scene.handoff(&["bstack", "Tidy up", "--resume"]).ready();
    assert_eq!(result["guard_blocks"], json!([]));
    assert_eq!(scene.sh("git stash list"), "");
    assert!(!scene.exists("../base") && !scene.exists(scene.home.join(".toolrc")));
}
