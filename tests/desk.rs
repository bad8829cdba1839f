//! `handoff desk`: the real Pi's own interface, in a real tmux.

use crate::support::*;

/// A tmux server of the scene's own, which ends with it.
struct Tmux(Scene);

impl Tmux {
    fn new(replies: impl IntoIterator<Item = Value>) -> Self {
        let mut scene = Scene::with(replies);
        scene
            .set("TMUX_TMPDIR", scene.root.clone())
            .set("LANG", "C.UTF-8");
        Self(scene)
    }

    #[track_caller]
    fn await_screen(&self, part: &str) {
        eventually(&format!("the screen shows {part}"), || {
            self.0.sh("tmux capture-pane -p").contains(part)
        });
    }

    fn await_requests(&self, count: usize) -> String {
        eventually("the model is asked", || self.0.requests().len() >= count);
        self.0
            .last_request()
            .texts("tool")
            .pop()
            .unwrap_or_default()
    }
}

impl Drop for Tmux {
    fn drop(&mut self) {
        self.0.sh("tmux kill-server || true");
    }
}

#[test]
fn a_commit_is_refused_on_no_and_made_on_yes_and_a_force_push_asks_nothing() {
    let tmux = Tmux::new([
        bash("git commit --allow-empty -m first"),
        bash("sh ../commit.sh"),
        bash("git push -f"),
        say("Over."),
    ]);
    let scene = &tmux.0;
    scene.write("../commit.sh", "git commit --allow-empty -m second");
    assert_contains(
        scene
            .handoff(&["desk", "Commit it; \"now\" #{pid} $(id);", "--detach"])
            .ok(),
        "tmux attach -t handoff-desk-",
    );
    tmux.await_screen("Allow this commit");
    assert_eq!(
        scene.last_request().last("user"),
        "<task>\nCommit it; \"now\" #{pid} $(id);\n</task>"
    );
    scene.handoff(&["bstack", "A"]).ends(75, "busy");
    scene.sh("tmux send-keys Down Enter");
    assert_contains(tmux.await_requests(2), "handoff");
    assert_eq!(scene.sh("git log --format=%s"), "start");
    tmux.await_screen("-m second");
    scene.sh("tmux send-keys Enter");
    assert_contains(tmux.await_requests(4), "force");
    assert_eq!(
        scene.sh("git log --format=%s; git log --format=%s origin/feature"),
        "second\nstart\nstart"
    );
    tmux.await_screen("Over.");
    scene.sh("tmux send-keys C-d");
    eventually("the desk has closed", || {
        scene.status()["runs"][0]["status"] != "running"
    });
    assert_has(
        &scene.status()["runs"][0],
        &json!({"reason": "needs-person", "commits": [scene.sh("git rev-parse HEAD")]}),
    );
}

#[test]
fn a_desk_picks_up_a_headless_run_in_its_worktree_after_a_takeover() {
    let tmux = Tmux::new([report("blocked", "Which one?"), bash("pwd"), say("Over.")]);
    let scene = &tmux.0;
    let run = scene
        .handoff(&["bstack", "The job", "--branch", "side"])
        .ends(3, "agent-blocked");
    let command = scene
        .handoff(&["takeover", "side"])
        .ok()
        .trim()
        .replace("handoff desk", &format!("{HANDOFF} desk"));
    scene.sh(&format!("{command} --detach"));
    tmux.await_screen("The job");
    scene.sh("tmux send-keys 'The left one' Enter");
    assert_eq!(tmux.await_requests(3).trim(), text(&run["worktree"]));
    assert_eq!(
        scene.last_request().texts("user"),
        ["<task>\nThe job\n</task>", "The left one"]
    );
    assert!(!scene.last_request().tools().contains(&"handoff_report"));
}

#[test]
fn inside_herdr_it_opens_there_with_the_task_quoted_and_no_secret() {
    let mut scene = Scene::new();
    scene.use_herdr();
    scene.set("PI_API_KEY", "hunter2hunter2");
    assert_contains(scene.handoff(&["desk", "--detach", "a $(b)"]).ok(), "Herdr");
    let calls = scene.read("../home/herdr");
    assert!(
        calls.ends_with(&format!("pane\nrun\nw1:p1\n{HANDOFF} desk 'a $(b)'\n"))
            && !calls.contains("hunter2"),
        "{calls}"
    );
}

#[test]
fn a_desk_that_cannot_open_says_so_where_it_was_asked_for() {
    let scene = Scene::new();
    scene.handoff(&["desk"]).rejected("needs a terminal");
    scene
        .handoff(&["desk", "--detach", "--resume"])
        .rejected("no run to resume");
    scene.configure("lead.json", r#"["pi", "--session=x"]"#);
    scene
        .handoff(&["desk", "--detach"])
        .rejected("`--session` is not allowed");
    scene.handoff(&["bstack", "A"]).rejected("lead.json");
}

#[test]
fn a_visit_does_not_park_a_run_for_longer() {
    let scene = Scene::with([http_error(429, "Monthly usage limit reached.")]);
    let parked = scene.handoff(&["bstack", "A"]).ends(75, "usage-limit");
    scene.sh(&format!(
        "HANDOFF_PI_BIN=true script -qec '{HANDOFF} desk --resume' /dev/null"
    ));
    assert_has(
        &scene.status()["runs"][0],
        &json!({"reason": "usage-limit", "retry_at": parked["retry_at"]}),
    );
}

#[test]
fn a_desk_at_which_nothing_was_said_is_not_resumed_without_a_task() {
    let scene = Scene::with([ready()]);
    scene.sh(&format!(
        "HANDOFF_PI_BIN=true script -qec '{HANDOFF} desk' /dev/null"
    ));
    scene.handoff(&["resume", "feature"]).rejected("no task");
    assert_eq!(scene.requests().len(), 0);
    scene.handoff(&["resume", "feature", "The job"]).ready();
}
