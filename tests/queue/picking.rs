//! Which jobs `work` takes, and in what order.

use super::*;

#[test]
fn the_oldest_goes_first_and_a_failure_or_a_question_holds_up_no_other() {
    let scene = scene_with([
        report("failed", "No."),
        report("blocked", "Which?"),
        ready(),
    ]);
    queue(&scene, &["c", "a", "b"]);
    let expected = [
        "a:needs-you:agent-blocked",
        "b:ready",
        "c:failed:agent-failed",
    ];
    assert_leaves(&scene.handoff(&["work", "--jobs", "1"]), 3, &expected);
    assert_leaves(&scene.handoff(&["work"]), 3, &expected);
    assert_eq!(askers(&scene), ["c", "a", "b"]);
}

#[test]
fn a_job_that_was_not_queued_is_left_alone() {
    let scene = scene_with([http_error(503, "overloaded")]);
    scene.handoff(&["bstack", "Task-a"]).ends(75, "overloaded");
    assert_leaves(&scene.handoff(&["work"]), 0, &[]);
    assert_eq!(askers(&scene), ["a"]);
}

#[test]
fn an_answer_goes_before_the_queue() {
    let scene = scene_with([report("blocked", "Which?"), always(ready())]);
    queue(&scene, &["asker"]);
    assert_eq!(scene.handoff(&["work"]).code, 3);
    queue(&scene, &["later"]);
    scene.handoff(&["send", "asker", "The second"]).ok();

    let work = scene.handoff(&["work", "--jobs", "1"]);

    assert_leaves(&work, 0, &["asker:ready", "later:ready"]);
    assert_eq!(askers(&scene), ["asker", "asker", "later"]);
    assert_contains(scene.requests()[1].last("user"), "The second");
}

#[test]
fn a_job_or_a_message_that_comes_meanwhile_is_picked_up() {
    let scene = scene_with([]);
    scene.script([
        when("Task-slow", until_go(&scene)),
        when("Task-new", report("blocked", "Which?")),
        always(ready()),
    ]);
    queue(&scene, &["slow"]);
    let work = scene.start(&["work", "--all"]);
    await_requests(&scene, 1);

    scene.sh("git clone -q . ../other");
    let new = ["bstack", "Task-new", "--name", "new", "--queue"];
    scene.handoff_in("../other", &new).ok();
    let status = || states(&scene.handoff(&["status", "--all", "--json"]).json());
    eventually("it asks", || status()[0] == "new:needs-you:agent-blocked");
    scene.handoff(&["send", "new", "The second"]).ok();
    eventually("it is ready", || status()[0] == "new:ready");
    scene.write("../go", "");

    assert_leaves(&work.wait(), 0, &["new:ready", "slow:ready"]);
}

#[test]
fn two_calls_at_once_do_each_job_once_even_one_that_fails() {
    let scene = scene_with([
        when("Task-b", http_error(400, "bad request")),
        always(ready()),
    ]);
    queue(&scene, &["a", "b", "c", "d"]);
    let calls = [scene.start(&["work"]), scene.start(&["work"])];
    for call in calls {
        let expected = ["a:ready", "b:failed:provider-error", "c:ready", "d:ready"];
        assert_leaves(&call.wait(), 1, &expected);
    }
    let mut askers = askers(&scene);
    askers.sort();
    assert_eq!(askers, ["a", "b", "c", "d"]);
}

#[test]
fn a_job_that_cannot_start_says_why_and_stays_queued() {
    let mut scene = scene_with([ready()]);
    queue(&scene, &["a"]);
    let pi = scene.env.insert("HANDOFF_PI_BIN".into(), "/nowhere".into());
    assert_leaves(&scene.handoff(&["work"]), 3, &["a:needs-you:missing-tool"]);
    assert_eq!(states(&scene.status()), ["a:queued"]);

    scene.set("HANDOFF_PI_BIN", pi.unwrap_or("pi".into()));
    assert_leaves(&scene.handoff(&["work"]), 0, &["a:ready"]);
}

#[test]
fn all_finds_each_repositorys_own_state_folder_and_names_one_that_is_away() {
    let scene = scene_with([always(ready())]);
    queue(&scene, &["plain"]);
    scene.sh(&format!(
        "git clone -q . ../gone && git clone -q . ../apart
        (cd ../gone && {HANDOFF} bstack Task-gone --queue) && mv ../gone ../away
        cd ../apart && HANDOFF_STATE_DIR=../state {HANDOFF} bstack Task-apart --name apart --queue"
    ));
    let work = scene.handoff_in("../home", &["work", "--all"]);
    assert_leaves(&work, 0, &["apart:ready", "plain:ready"]);
    assert_eq!(work.stderr.matches("/gone is left out").count(), 1);
}

#[test]
fn bad_options_are_refused_and_quiet_prints_nothing_when_all_is_well() {
    let scene = scene_with([ready()]);
    queue(&scene, &["a"]);
    for (option, value) in [
        ("--jobs", "0"),
        ("--until", "7"),
        ("--max-cost", "lots"),
        ("--label", ""),
    ] {
        scene.handoff(&["work", option, value]).rejected(option);
    }
    scene.handoff_in("../home", &["work"]).rejected("--all");
    let quiet = scene.handoff(&["work", "-q"]);
    assert_eq!([quiet.ok(), &quiet.stderr], ["", ""]);
}

#[test]
fn a_row_has_the_whole_of_why_its_job_cannot_start() {
    let scene = scene_with([]);
    queue(&scene, &["a"]);
    scene.write(".handoff/config.toml", "[run\n");

    let work = scene.handoff(&["work"]);

    assert_leaves(&work, 3, &["a:needs-you:needs-person"]);
    let jobs = &work.json()["jobs"];
    assert_contains(text(&jobs[0]["summary"]), ".handoff/config.toml");
}
