//! What a new worktree gets beside its tracked files.

use super::{on_side, publish};
use crate::support::*;

const HUSKY: &str =
    "git config core.hooksPath .husky/_; mkdir -p .husky/_; echo '*' >.husky/_/.gitignore
    echo 'sh .husky/pre-commit' >.husky/_/pre-commit; chmod +x .husky/_/pre-commit";

/// The files of the worktree that git ignores.
fn copies(scene: &Scene) -> String {
    scene.sh("git -C ../repo.side ls-files --others --ignored --exclude-standard | xargs")
}

#[test]
fn env_files_are_copied_with_their_modes_and_are_no_changes() {
    let scene = Scene::with([bash("echo B=2 >>.env"), ready()]);
    publish(
        &scene,
        "printf '.env*\\n!.env.example\\nnode_modules/\\n' >.gitignore; echo tracked >.env.example",
    );
    scene.sh("mkdir -p app node_modules/a .env.d; touch .env.local .env.production app/.env node_modules/a/.env .env.d/python
        echo A=1 >.env; chmod 640 .env; echo edited >.env.example");
    assert_eq!(on_side(&scene, &[]).ready()["changed_files"], json!([]));
    assert_eq!(copies(&scene), ".env .env.local app/.env");
    assert_eq!(scene.sh("stat -c %a ../repo.side/.env"), "640");
    assert_eq!(scene.read("../repo.side/.env.example"), "tracked\n");
    assert_eq!(scene.read(".env"), "A=1\n");
}

#[test]
fn worktreeinclude_names_what_is_copied() {
    let scene = Scene::with([ready()]);
    publish(
        &scene,
        "printf '.env\\nnode_modules/\\ncerts/\\n' >.gitignore",
    );
    scene.write(
        ".worktreeinclude",
        "\u{feff}# Ours\r\nnode_modules/\r\n!.cache/\r\n\r\ncerts/*.pem\r\nuntracked\r\n",
    );
    scene.sh("mkdir -p node_modules/{a,.cache} certs; touch .env untracked node_modules/.cache/x certs/{a.pem,b.key}
        touch -d 2020-01-01 node_modules/a/run; chmod 755 node_modules/a/run
        ln -s a/run node_modules/near; ln -s $PWD/README.md node_modules/far; mkfifo node_modules/pipe");
    on_side(&scene, &[]).ready();
    assert_eq!(
        copies(&scene),
        "certs/a.pem node_modules/a/run node_modules/far node_modules/near"
    );
    assert_eq!(
        scene.sh("cd ../repo.side; git status --porcelain; cd node_modules; readlink near far; stat -c '%a %.10y' a/run"),
        format!("a/run\n{}/repo.side/README.md\n755 2020-01-01", scene.root.display())
    );
}

#[test]
fn a_file_that_the_branch_does_not_ignore_is_not_copied() {
    let scene = Scene::with([ready()]);
    scene.sh("echo .env >.gitignore; touch .env");
    let call = on_side(&scene, &[]);
    call.ready();
    assert!(!scene.exists("../repo.side/.env"));
    assert_contains(call.stderr, ".env is not copied");
}

#[test]
fn nothing_is_copied_through_a_link_that_the_branch_has() {
    let scene = Scene::with([ready()]);
    publish(
        &scene,
        "echo .env >.gitignore; mkdir ../outside; ln -s ../outside app",
    );
    scene.sh("git rm -q app; mkdir app; touch app/.env");
    on_side(&scene, &[]).ready();
    assert!(!scene.exists("../outside/.env"));
}

#[test]
fn generated_hooks_run_in_the_worktree() {
    let old_husky = "git config core.hooksPath .husky; mkdir .husky/_; echo '*' >.husky/_/.gitignore; echo true >.husky/_/husky.sh";
    for install in [HUSKY, old_husky] {
        let scene = Scene::with([bash("git commit --allow-empty -m Fix"), ready()]);
        publish(
            &scene,
            "mkdir .husky; echo 'ls .husky/_/* >/dev/null && echo Lint refuses; exit 1' >.husky/pre-commit; chmod +x .husky/pre-commit",
        );
        scene.sh(install);
        let call = scene.handoff(&["run", "--role", "autopilot", "Fix", "--branch", "side"]);
        assert_has(&call.ready(), &json!({"commits": [], "changed_files": []}));
        assert_contains(scene.last_request().last("tool"), "Lint refuses");
        assert_eq!(scene.sh("git -C ../repo.side status --porcelain"), "");
    }
}

/// A scene whose main checkout has the submodule `lib`, with `lib/inner` in it, and has left `unused` empty.
fn with_submodules() -> Scene {
    let scene = Scene::with([always(ready())]);
    publish(
        &scene,
        "add() { git -c protocol.file.allow=always submodule -q add ~/../$1 $2; }
        for name in inner library; do git init -q ../$name; touch ../$name/$name.c; done
        (cd ../inner; git add .; git commit -qm inner)
        (cd ../library; add inner inner; git add .; git commit -qm library)
        add library lib; add inner unused
        git -c protocol.file.allow=always submodule -q update --init --recursive",
    );
    scene.sh("git submodule -q deinit unused");
    scene
}

#[test]
fn the_main_checkouts_submodules_are_initialised_with_no_network() {
    let scene = with_submodules();
    scene.sh("mv ../library ../away");
    assert_eq!(on_side(&scene, &[]).ready()["changed_files"], json!([]));
    assert!(scene.exists("../repo.side/lib/inner/inner.c"));
    assert!(!scene.exists("../repo.side/unused/inner.c"));
    let url = "remote get-url origin";
    assert_eq!(
        scene.sh(&format!("git -C ../repo.side/lib {url}")),
        scene.sh(&format!("git -C lib {url}"))
    );
    scene.handoff(&["remove", "side"]).ok();
    assert!(!scene.exists("../repo.side"));
    assert_eq!(scene.sh("git status --porcelain"), "");
}

#[test]
fn remove_refuses_to_lose_a_submodules_own_commits() {
    let scene = with_submodules();
    on_side(&scene, &[]).ready();
    scene.sh("cd ../repo.side; git -C lib commit -qm mine --allow-empty; git commit -qam bump");
    let call = scene.handoff(&["remove", "side"]);
    assert_eq!(call.code, 3);
    assert_contains(call.stderr, "repo.side/lib holds; push");
    scene.sh("git -C ../repo.side/lib push -q origin HEAD:refs/heads/mine");
    scene.handoff(&["remove", "side"]).ok();
}

/// Asserts that `remove` refuses, forced or not, and names the repository in `folder`.
#[track_caller]
fn assert_removal_is_refused(scene: &Scene, folder: &str) {
    for line in [&["remove", "side"][..], &["remove", "side", "--force"]] {
        let call = scene.handoff(line);
        assert_eq!(call.code, 3, "{call:#?}");
        assert_contains(call.stderr, &format!("repo.side/{folder} holds"));
    }
}

#[test]
fn remove_refuses_to_lose_uncommitted_work_in_a_submodule() {
    let scene = with_submodules();
    on_side(&scene, &[]).ready();
    scene.write("../repo.side/lib/library.c", "work\n");
    assert_removal_is_refused(&scene, "lib");
    scene.sh(
        "git -C ../repo.side/lib checkout -q .; git config --global status.showUntrackedFiles no",
    );
    scene.write("../repo.side/lib/inner/new.c", "work\n");
    assert_removal_is_refused(&scene, "lib/inner");
    scene.sh("cd ../repo.side; mv lib/inner/new.c .");
    scene.handoff(&["remove", "side", "--force"]).ok();
}

#[test]
fn remove_refuses_to_lose_a_nested_repository_unless_it_is_a_mere_clone() {
    let scene = Scene::with([bash("git init -q app; echo work >app/main.c"), ready()]);
    on_side(&scene, &[]).ready();
    assert_removal_is_refused(&scene, "app");
    scene.sh("cd ../repo.side/app; git add .; git commit -qm work");
    assert_removal_is_refused(&scene, "app");
    scene.sh("cd ../repo.side; git add app; git commit -qm app");
    assert_removal_is_refused(&scene, "app");
    scene.sh("cd ../repo.side; mv app ..; git clone -q ../origin.git upstream");
    scene.handoff(&["remove", "side", "--force"]).ok();
}

#[test]
fn a_shallow_clone_and_a_linked_worktree_hold_no_work_of_their_own() {
    let scene = Scene::with([ready()]);
    on_side(&scene, &[]).ready();
    scene.sh(
        "git commit -q --allow-empty -m unpushed; git tag v1; url=file://$PWD; cd ../repo.side
        git clone -q --depth 1 --branch v1 $url vendor; git worktree add -q --detach base HEAD
        git -C base commit -q --allow-empty -m work",
    );
    assert_removal_is_refused(&scene, "base");
    scene.sh("git -C ../repo.side/base branch kept");
    scene.handoff(&["remove", "side", "--force"]).ok();
}
