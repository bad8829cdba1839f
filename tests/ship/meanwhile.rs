//! What else happens in a job's worktree, and on its pull request, between the job's steps.

use super::*;

const PLAIN: [&str; 4] = ["bstack", "Add CSV export", "--branch", "csv"];
const SHIP_IT: [&str; 4] = ["ship", "csv", "--wait", "60s"];

fn shipped_files(scene: &Scene, branch: &str) -> String {
    scene.sh(&format!(
        "git -C ../origin.git diff --name-only main {branch}"
    ))
}

#[test]
fn a_persons_edits_to_other_files_are_neither_dropped_nor_published_unasked() {
    let (scene, hub) = scene_on_github(work("touch export"));
    scene
        .handoff(&[&PLAIN[..], &["--verify", "touch coverage"]].concat())
        .ready();
    scene.sh("cd ../repo.csv; echo more >> README.md; touch notes");
    for _ in 0..2 {
        let refused = scene.handoff(&SHIP_IT).ends(3, "needs-person");
        assert_contains(text(&refused["summary"]), "(README.md, notes)");
    }
    assert_eq!(hub.lock().pulls.len(), 0);
    scene.sh("cd ../repo.csv; git commit -qm mine README.md; rm notes");
    scene.handoff(&SHIP_IT).ready();
    assert_eq!(pushed(&scene, "csv"), "mine\nAdd CSV export");
    assert_eq!(shipped_files(&scene, "csv"), "README.md\nexport");
    assert_eq!(scene.requests().len(), 2);
}

#[test]
fn edits_that_were_in_the_worktree_before_the_job_are_found_before_any_model_call() {
    let (scene, _hub) = scene_on_github(work("echo job >> README.md"));
    scene.sh("git worktree add -q ../mine -b csv main; echo private >> ../mine/README.md");
    for _ in 0..2 {
        let refused = ship_with(&scene, &["--branch", "csv"]).ends(3, "needs-person");
        assert_contains(text(&refused["summary"]), "(README.md)");
    }
    assert_eq!(scene.requests().len(), 0);
    scene.sh("git -C ../mine restore README.md");
    ship_with(&scene, &["--branch", "csv"]).ready();
    assert_eq!(
        scene.sh("git -C ../origin.git show csv:README.md"),
        "# Project\njob"
    );
}

#[test]
fn an_earlier_jobs_uncommitted_work_is_not_left_out_in_silence() {
    let (scene, _hub) = scene_on_github(work("touch library"));
    scene.script(work("touch export"));
    scene.handoff(&["bstack", "A", "--branch", "csv"]).ready();
    scene.handoff(&PLAIN).ready();
    let refused = scene.handoff(&SHIP_IT).ends(3, "needs-person");
    assert_contains(text(&refused["summary"]), "(library)");
}

#[test]
fn work_inside_a_submodule_is_for_a_person_to_ship() {
    let (scene, hub) = scene_on_github(work("echo more >> lib/README.md"));
    scene.sh("git config --global protocol.file.allow always; git switch -q main
        git clone -q . ../lib; git submodule add -q \"$PWD/../lib\" lib; git commit -qm lib; git push -q");
    let refused = ship_with(&scene, &[]).ends(3, "needs-person");
    assert_contains(text(&refused["summary"]), "the submodule lib");
    assert_eq!(hub.lock().pulls.len(), 0);
}

#[test]
fn any_kind_of_change_is_committed_as_it_was_made() {
    let (scene, _hub) = scene_on_github(work(
        "git mv moved there; rm gone; chmod +x run; touch größe $'caf\\xe9' ./-n
        rm file; mkdir file; touch file/inner; rm -r folder; touch folder
        mv linked real; ln -s real linked; git rm -q --cached local; echo local > .gitignore",
    ));
    scene.sh(
        "git switch -q main; mkdir folder linked; touch moved gone run file folder/a linked/b local
        git add .; git commit -qm files; git push -q",
    );
    ship_with(&scene, &[]).ready();
    let listing = scene.sh(&format!(
        "git -C ../origin.git ls-tree -r --format='%(objectmode) %(path)' {BRANCH}"
    ));
    assert_eq!(
        listing.replace("100644 ", "").replace('\n', ", "),
        r#"-n, .gitignore, README.md, "caf\351", file/inner, folder, "gr\303\266\303\237e", 120000 linked, real/b, 100755 run, there"#
    );
}

#[test]
fn what_a_check_left_behind_is_shown_to_neither_the_judge_nor_diff() {
    let scene = Scene::with(work("echo csv > export"));
    scene.script([ready()]);
    let more = ["--review", "--verify", "echo $((6 * 7))% > coverage"];
    scene.handoff(&[&PLAIN[..], &more].concat()).ready();
    scene.write("../repo.csv/notes", "mine\n");
    let diff = scene.handoff(&["diff", "csv"]);
    assert_contains(diff.ok(), "+mine");
    for shown in [diff.ok(), &scene.last_request().last("user")] {
        assert!(shown.contains("+csv") && !shown.contains("42%"), "{shown}");
    }
}

#[test]
fn what_a_hook_leaves_behind_is_not_published_and_holds_up_no_follow_up() {
    let (scene, _hub) = scene_on_github(work("touch export"));
    scene.script(work("echo ';' > export"));
    for name in ["pre-commit", "pre-push"] {
        hook(&scene, name, &format!("echo $$ > {name}.log"));
    }
    assert_eq!(
        ship_with(&scene, &[]).ready()["changed_files"],
        json!(["export"])
    );
    scene
        .handoff(&["resume", "csv", "Use semicolons", "--wait", "60s"])
        .ready();
    assert_eq!(shipped_files(&scene, BRANCH), "export");
}

#[test]
fn a_check_that_is_added_while_the_job_is_parked_is_run() {
    let scene = Scene::with(work("touch export"));
    scene.script([usage_limit(), always(ready())]);
    let line = ["bstack", "Add CSV export", "--review", "--resume"];
    scene.handoff(&line).ends(75, "usage-limit");
    scene
        .handoff(&[&line[..], &["--now", "--verify", "false"]].concat())
        .ends(1, "verify-failed");
}

#[test]
fn an_edit_after_a_failed_commit_is_reviewed_and_a_persons_commit_is_not_amended() {
    let (scene, _hub) = scene_on_github(work("echo seen > export"));
    scene.script([always(ready())]);
    scene.sh("git config commit.gpgSign true; git config gpg.program false");
    ship_with(&scene, &["--review"]).ends(3, "needs-person");
    scene.sh(&format!(
        "git config --unset commit.gpgSign; cd {WORKTREE}
        echo more >> README.md; git commit -qm mine README.md; echo unseen > export"
    ));
    ship_with(&scene, &["--review"]).ready();
    assert_contains(scene.last_request().last("user"), "+unseen");
    assert_eq!(pushed(&scene, BRANCH), "mine\nAdd CSV export");
}

#[test]
fn ship_sends_on_a_persons_later_edit_and_the_repeated_line_does_not() {
    let (scene, _hub) = scene_on_github(work("echo first > export"));
    ship_with(&scene, &[]).ready();
    scene.write(format!("{WORKTREE}/export"), "mine\n");
    let shown = format!("git -C ../origin.git show {BRANCH}:export");
    ship_with(&scene, &[]).ready();
    assert_eq!(scene.sh(&shown), "first");
    scene.handoff(&SHIP_IT).ready();
    assert_eq!(scene.sh(&shown), "mine");
    assert_eq!(scene.requests().len(), 2);
}

#[test]
fn nothing_is_published_over_an_unread_message() {
    let (scene, hub) = scene_on_github(work("touch export"));
    scene.script([report("blocked", "Which name, then?")]);
    let check = "touch ../begun; until test -e ../sent; do sleep 0.05; done";
    let running = scene.start(&[&SHIP[..], &["--verify", check]].concat());
    scene.await_file("../begun");
    scene.handoff(&["send", "csv", "Stop, wrong name"]).ok();
    scene.write("../sent", "");
    running.wait().ends(3, "agent-blocked");
    assert_eq!(hub.lock().pulls.len(), 0);
}

#[test]
fn a_follow_up_to_a_pull_request_that_was_merged_meanwhile_costs_no_turn() {
    let (scene, hub) = scene_on_github(work("touch export"));
    scene.script(work("echo ';' > export"));
    ship_with(&scene, &[]).ready();
    hub.lock().merge(0);
    let refused = scene
        .handoff(&["resume", "csv", "Use semicolons", "--wait", "60s"])
        .ends(3, "needs-person");
    assert_contains(text(&refused["summary"]), "was merged");
    assert_eq!(scene.requests().len(), 2);
    assert_eq!(scene.status()["jobs"][0]["state"], "closed");
}

#[test]
fn a_follow_up_that_a_merge_overtakes_is_not_ready() {
    let (scene, hub) = scene_on_github(work("touch export"));
    scene.script(work(
        "echo ';' > export; touch ../begun; until test -e ../merged; do sleep 0.05; done",
    ));
    ship_with(&scene, &[]).ready();
    let running = scene.start(&["resume", "csv", "Use semicolons", "--wait", "60s"]);
    scene.await_file("../begun");
    hub.lock().merge(0);
    scene.write("../merged", "");
    running.wait().ends(3, "needs-person");
    assert_eq!(pushed(&scene, BRANCH), "Add CSV export");

    let work = scene.handoff(&["work"]);
    assert_eq!(work.json()["jobs"][0]["state"], "needs-you", "{work:#?}");
    assert_eq!(scene.read(format!("{WORKTREE}/export")), ";\n");
}

#[test]
fn a_job_does_not_wait_for_one_that_had_nothing_to_ship() {
    let (scene, hub) = scene_on_github([ready()]);
    scene.script(work("touch import"));
    ship_with(&scene, &[]).ready();
    scene
        .handoff(&[
            "bstack", "Import", "--ship", "--after", "csv", "--wait", "60s",
        ])
        .ready();
    assert_eq!(hub.lock().pulls[0].asked["base"], "main");
}
