//! Nothing is lost to an agent's slip. The many kinds of file are tested beside the mechanism, and its wiring here.

use rustix::process::Signal;

use crate::support::*;

/// The details of the result's cautions of one kind.
fn cautions<'a>(result: &'a Value, kind: &str) -> Vec<&'a str> {
    let all = result["cautions"].as_array().unwrap();
    all.iter()
        .filter(|caution| caution["kind"] == kind)
        .map(|caution| text(&caution["detail"]))
        .collect()
}

#[track_caller]
fn restore(scene: &Scene, result: &Value) {
    let details = cautions(result, "overwritten");
    assert!(!details.is_empty(), "{result}");
    for detail in details {
        scene.sh(detail.split('`').nth(1).unwrap());
    }
}

/// Every version of `file` in the checkpoints, as the manual finds them.
fn history(scene: &Scene, file: &str) -> String {
    scene.sh(&format!(
        "git log --first-parent -p --glob='refs/handoff/*/checkpoints' -- {file}"
    ))
}

fn with_carried_state(replies: impl IntoIterator<Item = Value>) -> Scene {
    let mut scene = Scene::with(replies);
    scene.set("HANDOFF_STATE_DIR", scene.root.join("state"));
    scene
}

fn move_to_a_fresh_clone(scene: &mut Scene) {
    let remote = scene.remote.display();
    scene.sh(&format!(
        "git clone -q -b feature file://{remote} ../fresh; rm -rf \"$PWD\""
    ));
    scene.repo = scene.root.join("fresh");
}

#[test]
fn what_the_agent_overwrites_is_said_with_the_commands_that_restore_it() {
    let scene = Scene::with([
        tool("write", json!({"path": ".env", "content": "A=\n"})),
        bash("git reset -q --hard origin/feature"),
        ready(),
    ]);
    scene.sh("echo .env > .git/info/exclude; echo A=mine > .env
        git commit -q --allow-empty -m unpushed; echo mine >> README.md");
    restore(&scene, &scene.handoff(&["bstack", "The job"]).ready());
    assert_eq!(scene.read(".env"), "A=mine\n");
    assert_eq!(scene.read("README.md"), "# Project\nmine\n");
    assert_contains(scene.sh("git log --branches --format=%s"), "unpushed");
}

#[test]
fn honest_work_beside_the_persons_edits_overwrites_nothing() {
    let scene = Scene::with([
        bash("echo agent >> README.md; git stash -q; git stash pop -q"),
        ready(),
    ]);
    scene.sh("echo mine >> README.md");
    let result = scene.handoff(&["bstack", "The job"]).ready();
    assert_eq!(result["cautions"], json!([]));
}

#[test]
fn a_git_call_that_discards_work_waits_for_a_checkpoint() {
    let scene = Scene::with([
        bash("echo by-agent >> README.md; git reset -q --hard"),
        ready(),
    ]);
    let check = "echo by-check >> README.md; git checkout -q .";
    scene
        .handoff(&["bstack", "The job", "--verify", check])
        .ready();
    let versions = history(&scene, "README.md");
    assert_contains(&versions, "+by-agent");
    assert_contains(&versions, "+by-check");
}

#[test]
fn the_agent_gets_no_prompt_until_the_first_checkpoint_is_whole() {
    let mut scene = Scene::with([bash("rm mine"), ready()]);
    scene.write("mine", "mine\n");
    scene.wrap_pi("touch ../pi-started; exec \"$PI\" \"$@\"");
    // Pi starts in well under this time, and would have asked the model.
    let slow = "if [[ $* == *write-tree* && ! -e ../asked ]]; then
        sleep 2; ls ../pi-started > ../overlapped; cat ../requests.jsonl > ../asked; fi; exec /usr/bin/git \"$@\"";
    scene.program("git", slow);
    let result = scene.handoff(&["bstack", "The job"]).ready();
    assert_eq!(scene.read("../overlapped"), "../pi-started\n");
    assert_eq!(scene.read("../asked"), "");
    restore(&scene, &result);
    assert_eq!(scene.read("mine"), "mine\n");
}

#[test]
fn a_killed_job_has_the_edits_of_its_finished_turns_in_a_fresh_clone() {
    let mut scene = with_carried_state([bash("echo work > new"), hang(), ready()]);
    let running = scene.start(&["bstack", "The job"]);
    eventually("the turn is in the job's record", || {
        scene.status()["runs"][0]["patch"].is_string() && scene.requests().len() == 2
    });
    drop(running);
    eventually("Pi has stopped", || scene.processes().is_empty());
    move_to_a_fresh_clone(&mut scene);
    let result = scene.handoff(&["bstack", "--resume"]).ready();
    assert_eq!(scene.read("new"), "work\n");
    assert_eq!(result["changed_files"], json!(["new"]));
}

#[test]
fn a_commit_that_a_later_turn_amends_is_listed_once() {
    let amend = "echo 2 > new; git commit -qa --amend -m two";
    let scene = Scene::with([
        bash("echo 1 > new; git add new; git commit -qm one"),
        bash(amend),
        ready(),
    ]);
    let result = scene
        .handoff(&["run", "--role", "autopilot", "The job"])
        .ready();
    assert_eq!(result["commits"], json!([scene.sh("git rev-parse HEAD")]));
}

#[test]
fn edits_that_the_person_wipes_from_a_parked_job_can_be_restored() {
    let scene = Scene::with([bash("echo work > new"), usage_limit(), ready()]);
    scene
        .handoff(&["bstack", "The job"])
        .ends(75, "usage-limit");
    scene.sh("git clean -fdq; git prune --expire=now");
    let result = scene.handoff(&["bstack", "--resume", "--now"]).ready();
    assert_contains(
        scene.sh("cat .git/handoff/runs/*/checkpoints/patches/*"),
        "+work",
    );
    restore(&scene, &result);
    assert_eq!(scene.read("new"), "work\n");
}

#[test]
fn an_edit_that_a_check_resets_can_be_restored() {
    let scene = Scene::with([bash("echo work >> README.md"), always(ready())]);
    let finished = scene.handoff(&["bstack", "The job", "--verify", "git checkout -q README.md"]);
    restore(&scene, &finished.json());
    assert_eq!(scene.read("README.md"), "# Project\nwork\n");
}

#[test]
fn a_git_lfs_edit_comes_along_to_a_fresh_clone() {
    let mut scene = with_carried_state([bash("echo edited > a.bin; echo made > b.bin"), ready()]);
    scene.sh(
        "git lfs install --skip-repo; git lfs track '*.bin'; echo first > a.bin
        git add .; git commit -qm lfs; git push -q",
    );
    scene.handoff(&["bstack", "The job"]).ready();
    move_to_a_fresh_clone(&mut scene);
    scene.handoff(&["bstack", "--resume"]).ready();
    assert_eq!(scene.sh("cat a.bin b.bin"), "edited\nmade");
}

#[test]
fn a_crowded_folder_does_not_keep_a_job_from_a_fresh_clone() {
    let work = "mkdir parts; for n in $(seq 30); do truncate -s 9M parts/$n; done; echo work > new";
    let mut scene = with_carried_state([bash(work), usage_limit(), ready()]);
    let parked = scene
        .handoff(&["bstack", "The job"])
        .ends(75, "usage-limit");
    assert_eq!(parked["changed_files"], json!(["new", "parts/"]));
    move_to_a_fresh_clone(&mut scene);
    scene.handoff(&["bstack", "--resume", "--now"]).ready();
    assert_eq!(scene.read("new"), "work\n");
}

#[test]
fn work_in_a_submodule_keeps_a_job_from_a_fresh_clone() {
    let mut scene = with_carried_state([bash("echo work > lib/new"), usage_limit()]);
    scene.sh(
        "git clone -q . ../lib; git -c protocol.file.allow=always submodule -q add \"$PWD/../lib\"
        git commit -qm lib; git push -q",
    );
    scene
        .handoff(&["bstack", "The job"])
        .ends(75, "usage-limit");
    move_to_a_fresh_clone(&mut scene);
    let call = scene.handoff(&["bstack", "--resume", "--now"]);
    assert_contains(call.ends(3, "needs-person").to_string(), "submodule lib");
}

#[test]
fn a_repeat_sees_an_edit_to_a_large_file_that_keeps_its_size() {
    let scene = Scene::with([bash("(echo 1.2.3; seq 300000) > lock"), ready()]);
    let check = "echo >> ../checks; grep -qF 1.2.3 lock";
    let line = ["bstack", "The job", "--resume", "--verify", check];
    scene.handoff(&line).ready();
    scene.handoff(&line).ready();
    assert_eq!(scene.read("../checks"), "\n");
    scene.sh("sed -i 1s/3/4/ lock");
    scene.handoff(&line).ends(1, "verify-failed");
}

#[test]
fn a_secret_counts_in_the_file_that_gains_it_and_not_in_the_one_that_had_it() {
    let mut scene = Scene::with([
        bash("echo more >> config.py"),
        ready(),
        bash("cat config.py >> README.md"),
        always(ready()),
    ]);
    scene.set("MY_TOKEN", "a-long-secret-value");
    scene.sh("echo $MY_TOKEN > config.py");
    scene
        .handoff(&["bstack", "The job", "--name", "job"])
        .ready();
    let result = scene
        .handoff(&["resume", "job", "Document it"])
        .ends(3, "needs-person");
    assert_eq!(
        cautions(&result, "secret"),
        ["The change adds the value of: MY_TOKEN in README.md."]
    );
}

#[test]
fn a_file_that_is_too_large_is_listed_and_named_but_in_no_patch() {
    let scene = Scene::with([bash("truncate -s 11M big; echo work > new"), ready()]);
    scene.sh("truncate -s 600M data");
    let result = scene.handoff(&["bstack", "The job"]).ready();
    assert_eq!(result["changed_files"], json!(["big", "new"]));
    assert_contains(cautions(&result, "unsaved")[0], ": big, data");
    let patch = text(&result["patch"]);
    assert_eq!(
        scene.sh(&format!("git apply --numstat {patch}")),
        "1\t0\tnew"
    );
}

#[test]
fn no_patch_holds_a_formerly_ignored_file_or_a_secret() {
    let work = "echo > .gitignore; echo $MY_TOKEN > leak; echo work > new";
    let mut scene = Scene::with([bash(work), always(ready())]);
    scene.set("MY_TOKEN", "a-long-secret-value");
    scene.sh(
        "echo local.conf > .gitignore; git add .; git commit -qm ignore; echo mine > local.conf",
    );
    let result = scene.handoff(&["bstack", "The job"]).json();
    let names = format!("git apply --numstat {} | cut -f3", text(&result["patch"]));
    assert_eq!(scene.sh(&names), ".gitignore\nnew");
}

#[test]
fn the_jobs_size_counts_its_own_changes_alone() {
    let scene = Scene::with([bash("seq 3 > new; echo other > README.md"), ready()]);
    scene.sh("seq 50 > mine");
    scene.handoff(&["bstack", "The job"]).ready();
    let size = json!({"files": 2, "insertions": 4, "deletions": 1});
    assert_has(&scene.status()["jobs"][0], &size);
}

#[test]
fn a_signal_ends_a_checkpoint_at_once_and_leaves_no_objects() {
    let scene = Scene::with([ready()]);
    scene.sh(
        "echo '*.dat filter=slow' > .git/info/attributes; echo 1 > a; echo 2 > b.dat
        git config filter.slow.clean 'echo >> ../filtering; sleep 300'",
    );
    let objects = scene.sh("find .git/objects | sort");
    let running = scene.start(&["bstack", "The job"]);
    scene.await_file("../filtering");
    running.signal(Signal::TERM);
    running.wait().ends(143, "interrupted");
    assert_eq!(scene.read("../filtering"), "\n");
    assert_eq!(scene.sh("find .git/objects | sort"), objects);
    assert!(scene.requests().is_empty());
}

#[test]
fn a_bare_setting_made_from_a_worktree_is_said_and_restored() {
    let slip =
        "/usr/bin/git config --file \"$(git rev-parse --git-common-dir)/config\" core.bare true";
    let scene = Scene::with([bash("bash ../slip"), ready()]);
    scene.write("../slip", slip);
    let result = scene
        .handoff(&["bstack", "The job", "--branch", "side"])
        .json();
    restore(&scene, &result);
    assert_eq!(scene.sh("git config core.bare"), "false");
}

#[test]
fn an_interrupted_prune_leaves_no_ref_that_the_next_cannot_find() {
    let scene = Scene::with([ready()]);
    scene.handoff(&["bstack", "The job"]).ready();
    let dying = "[[ $* == *update-ref* ]] && kill -KILL $PPID && exit; exec /usr/bin/git \"$@\"";
    let wrapper = scene.program("git", dying);
    scene.sh(&format!(
        "{HANDOFF} prune --older-than 0 || true; rm {}",
        wrapper.display()
    ));
    assert_ne!(scene.sh("git for-each-ref refs/handoff"), "");
    scene.handoff(&["prune", "--older-than", "0"]).ok();
    assert_eq!(scene.sh("git for-each-ref refs/handoff"), "");
}
#[test]
fn remove_names_the_ignored_files_that_go_and_keeps_the_small_ones() {
    let scene = Scene::with([ready()]);
    scene.sh("printf '%s\\n' local.conf build/ > .git/info/exclude");
    let result = scene
        .handoff(&["bstack", "The job", "--branch", "side"])
        .ready();
    let worktree = text(&result["worktree"]);
    scene.sh(&format!(
        "cd {worktree}; echo mine > local.conf; mkdir build; touch build/x"
    ));
    assert_contains(
        scene.handoff(&["remove", "side"]).ok(),
        "build/, local.conf",
    );
    assert_eq!(
        scene.sh("cat .git/handoff/runs/*/checkpoints/copies/*/local.conf"),
        "mine"
    );
}

#[test]
fn remove_refuses_a_file_in_a_submodule_that_is_not_initialised() {
    let scene = Scene::with([ready(), bash("echo work > lib/new"), ready()]);
    scene.sh(
        "git clone -q . ../lib; git -c protocol.file.allow=always submodule -q add \"$PWD/../lib\"
        git commit -qm lib; git branch side",
    );
    let first = scene
        .handoff(&["bstack", "The job", "--branch", "side"])
        .ready();
    let worktree = text(&first["worktree"]);
    scene.sh(&format!("find {worktree}/lib -mindepth 1 -delete"));
    let result = scene.handoff(&["resume", "side", "Go on"]).ready();
    assert_eq!(result["changed_files"], json!(["lib/new"]));
    assert_contains(&scene.handoff(&["remove", "side"]).stderr, "lib/new");
    assert!(scene.exists(format!("{worktree}/lib/new")));
}

#[test]
fn a_clean_checkout_that_is_mounted_read_only_can_be_reviewed() {
    let scene = with_carried_state([ready()]);
    let script = format!(
        "mount --bind -o ro \"$PWD\" \"$PWD\"; cd \"$PWD\"; {HANDOFF} run --role judge 'Review it'"
    );
    let namespace = ["--map-root-user", "--mount", "bash", "-ec", &script];
    Finished::of(scene.command("unshare").args(namespace)).ready();
}
