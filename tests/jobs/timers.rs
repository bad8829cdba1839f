//! A timer and the job that its line means.

use crate::autopilot::nodes::check;
use crate::setup::schedulers::{self, CRONTAB, cron_tick, schedule};
use crate::setup::unread;
use crate::ship::hub::SharedHub;
use crate::support::*;

fn scene_with_timers(replies: impl IntoIterator<Item = Value>) -> Scene {
    let scene = Scene::with(replies);
    schedulers::fake(&scene);
    scene
}

#[test]
fn a_timer_continues_the_job_that_its_line_would_by_hand() {
    for line in [
        &["bstack", "T", "--resume"][..],
        &["bstack", "T", "--branch", "b", "--resume"],
    ] {
        let scene = scene_with_timers([ready()]);
        scene.handoff(line).ready();
        let timer = schedule(&scene, "--every 5m --cron", line);
        cron_tick(&scene, timer.ok()).ok();
        assert_eq!(scene.requests().len(), 1);
    }
}

#[test]
fn a_line_by_hand_continues_the_job_that_a_tick_began() {
    let scene = scene_with_timers([report("blocked", "Which one?"), ready()]);
    let timer = schedule(
        &scene,
        "--every 5m --cron",
        &["bstack", "T", "--branch", "b", "--resume"],
    );
    let first = cron_tick(&scene, timer.ok()).ends(3, "agent-blocked");
    scene.handoff(&["send", "b", "The answer"]).ok();
    let second = scene
        .handoff(&["bstack", "--branch", "b", "--resume"])
        .ready();
    assert_eq!(second["session_id"], first["session_id"]);
}

#[test]
fn removing_a_branch_takes_its_timer_and_no_other() {
    let scene = scene_with_timers([ready()]);
    for branch in ["gone", "kept"] {
        schedule(
            &scene,
            "--every 5m --cron --install",
            &["bstack", "T", "--branch", branch, "--resume"],
        )
        .ok();
    }
    scene.handoff(&["bstack", "T", "--branch", "gone"]).ready();
    assert_contains(scene.handoff(&["remove", "gone"]).ok(), "Removed its timer");
    let crontab = scene.read(CRONTAB);
    assert!(
        crontab.contains("--branch kept") && !crontab.contains("--branch gone"),
        "{crontab}"
    );
}

#[test]
fn a_timer_is_removed_by_its_job() {
    let scene = scene_with_timers([ready()]);
    let line = ["bstack", "T", "--branch", "feat/export", "--resume"];
    schedule(&scene, "--every 5m --install", &line).ok();
    scene.handoff(&line).ready();
    assert_contains(
        scene.handoff(&["schedule", "--remove", "export"]).ok(),
        "Removed handoff-bstack-",
    );
    assert_eq!(scene.handoff(&["schedule", "--list"]).ok(), "");
}

#[test]
fn the_timer_of_a_job_with_its_own_worktree_ticks_whatever_is_checked_out() {
    let scene = scene_with_timers([]);
    scene.sh("git switch -q --detach");
    let line = ["bstack", "Tidy up", "--queue", "--resume"];
    let timer = schedule(&scene, "--every 1d --cron", &line);
    scene.sh("git switch -q main");
    cron_tick(&scene, timer.ok()).ok();
    assert_eq!(scene.status()["jobs"][0]["state"], "queued");
}

#[test]
fn the_timer_of_a_job_that_is_known_by_its_task_is_found_and_goes_with_it() {
    let scene = scene_with_timers([ready()]);
    scene.write("../task.md", "Tidy up");
    let line = ["bstack", "--task-file", "../task.md", "--queue", "--resume"];
    scene.handoff(&line).ok();
    schedule(&scene, "--every 1d --cron --install", &line).ok();
    scene.handoff(&["schedule", "--remove", "tidy"]).ok();

    schedule(&scene, "--every 1d --cron --install", &line).ok();
    scene.handoff(&["resume", "tidy"]).ready();
    let removed = scene.handoff(&["remove", "handoff/tidy-up"]);

    assert_contains(removed.ok(), "Removed its timer");
}

#[test]
fn the_timer_of_a_job_that_has_not_started_goes_with_it() {
    let scene = scene_with_timers([]);
    let line = ["bstack", "Tidy up", "--queue", "--resume"];
    scene.handoff(&line).ok();
    schedule(&scene, "--every 1d --cron --install", &line).ok();
    let removed = scene.handoff(&["remove", "handoff/tidy-up"]);
    assert_contains(removed.ok(), "Removed its timer");
}

#[test]
fn a_timer_that_starts_more_jobs_outlasts_each_pull_request() {
    let mut scene = scene_with_timers([bash("touch lock"), ready()]);
    let hub = SharedHub::serve(&mut scene);
    let proxy = scene.env["HTTP_PROXY"].display();
    scene.configure(
        "env",
        format!("HTTP_PROXY={proxy}\nNO_PROXY=127.0.0.1\nGH_TOKEN=fake-token\nGH_NO_UPDATE_NOTIFIER=1\nGH_TELEMETRY=0\n"),
    );
    let line = "bstack Update --ship --branch deps --resume --again --wait 0";
    let line: Vec<&str> = line.split(' ').collect();
    schedule(&scene, "--every 1d --install", &line).ok();
    let service = schedulers::installed_service(&scene);
    hub.lock().new_pulls_checks = Some(vec![check("test", "IN_PROGRESS")]);
    schedulers::systemd_tick(&service).ends(75, "ci-pending");
    hub.lock().merge(0);

    let merged = schedulers::systemd_tick(&service).ready();
    assert_eq!(merged["pr"]["state"], "merged");
    assert_ne!(scene.handoff(&["schedule", "--list"]).ok(), "");

    scene.handoff(&["work"]).ok();
    assert!(!scene.exists("../repo.deps"));
    assert_ne!(scene.handoff(&["schedule", "--list"]).ok(), "");
}

#[test]
fn remove_takes_the_timer_even_if_nobody_reads_what_it_says() {
    let scene = scene_with_timers([ready()]);
    let line = ["bstack", "T", "--branch", "b", "--resume"];
    schedule(&scene, "--every 5m --cron --install", &line).ok();
    scene.handoff(&line).ready();
    unread(&scene, &["remove", "b"]).ok();
    assert_eq!(scene.handoff(&["schedule", "--list"]).ok(), "");
}
