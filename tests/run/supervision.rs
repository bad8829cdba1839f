//! Time limits, signals, locks, and what is left running.

use rustix::process::{Pid, Signal, kill_process};

use crate::support::*;

/// Leaves a `setsid` child with no environment of the run's, a background job that ignores SIGTERM, and itself.
const SPRAWL: &str = "setsid env -i HOME=$HOME sleep 301 >/dev/null 2>&1 & (trap '' TERM; sleep 302) >/dev/null 2>&1 &
    touch ../begun; sleep 303";

#[track_caller]
fn assert_nothing_survives(scene: &Scene) {
    assert_eq!(scene.processes(), []);
}

#[test]
fn each_signal_ends_the_run_cleanly_and_resumably() {
    for (signal, code) in [(Signal::INT, 130), (Signal::TERM, 143), (Signal::HUP, 129)] {
        let scene = Scene::with([bash(&format!("touch work; {SPRAWL}")), ready()]);
        let running = scene.start(&["bstack", "A", "--result-file", "../result.json"]);
        scene.await_file("../begun");
        assert_contains(scene.read("../result.json"), r#""status":"running""#);
        running.signal(signal);
        let call = running.wait();
        assert_eq!(
            call.ends(code, "interrupted")["changed_files"],
            json!(["work"])
        );
        assert_eq!(scene.read("../result.json"), call.stdout);
        assert_nothing_survives(&scene);
        assert_eq!(
            scene.handoff(&["bstack", "--resume"]).ready()["resumed"],
            true
        );
    }
}

#[test]
fn under_nohup_a_hangup_is_ignored() {
    let scene = Scene::with([
        bash("touch ../begun; until [ -e ../go ]; do sleep 0.05; done"),
        ready(),
    ]);
    let running = Running::start(scene.command("nohup").args([HANDOFF, "bstack", "A"]));
    scene.await_file("../begun");
    running.signal(Signal::HUP);
    scene.write("../go", "");
    running.wait().ready();
}

#[test]
fn signals_that_the_caller_blocked_are_heard() {
    let scene = Scene::with([bash("touch ../begun; sleep 300")]);
    let running =
        Running::start(
            scene
                .command("env")
                .args(["--block-signal", HANDOFF, "bstack", "A"]),
        );
    scene.await_file("../begun");
    scene.handoff(&["stop"]).ok();
    running.wait().ends(143, "interrupted");
}

#[test]
fn a_second_signal_kills_a_harness_that_ignores_the_first() {
    let mut scene = Scene::new();
    // After one signal alone a harness has three seconds, which is time enough to leave the mark.
    scene.wrap_pi(
        "trap 'touch ../asked; sleep 2.5; touch ../outlived' TERM
        touch ../begun; while :; do sleep 0.05; done",
    );
    let running = scene.start(&["bstack", "A"]);
    scene.await_file("../begun");
    running.signal(Signal::INT);
    scene.await_file("../asked");
    running.signal(Signal::TERM);
    running.wait().ends(130, "interrupted");
    assert!(!scene.exists("../outlived"));
    assert_nothing_survives(&scene);
}

#[test]
fn a_second_signal_ends_a_fetch_that_hangs_and_no_branch_is_made_without_it() {
    let scene = Scene::new();
    scene.sh("git config remote.origin.uploadpack 'touch ../begun; sleep 300;'");
    let running = scene.start(&["bstack", "A", "--branch", "side"]);
    scene.await_file("../begun");
    running.signal(Signal::INT);
    running.signal(Signal::TERM);
    eventually("the fetch has ended", || scene.processes().is_empty());
    running.wait().ends(130, "interrupted");
    assert_eq!(scene.sh("git branch --list side"), "");
}

#[test]
fn background_jobs_end_with_a_ready_run_and_the_callers_own_do_not() {
    let scene = Scene::with([
        bash("setsid sleep 301 >/dev/null 2>&1 & sleep 302 >/dev/null 2>&1 &"),
        ready(),
    ]);
    // The shell's job becomes handoff's own child through `exec`.
    scene.sh(&format!(
        "sleep 304 >/dev/null 2>&1 & exec {HANDOFF} bstack A"
    ));
    let [(pid, command)] = &scene.processes()[..] else {
        panic!("{:?}", scene.processes())
    };
    assert_eq!(command, "sleep 304");
    kill_process(Pid::from_raw(*pid).unwrap(), Signal::KILL).unwrap();
}

#[test]
fn after_kill_9_pi_stops_the_run_reads_crashed_and_the_next_run_clears_up() {
    let scene = Scene::with([
        bash("touch work; setsid sleep 301 >/dev/null 2>&1 & touch ../begun; sleep 303"),
        ready(),
    ]);
    let running = scene.start(&["bstack", "The job"]);
    scene.await_file("../begun");
    assert_eq!(scene.status()["runs"][0]["status"], "running");
    running.signal(Signal::KILL);
    running.wait();
    let commands = || {
        scene
            .processes()
            .into_iter()
            .map(|(_, command)| command)
            .collect::<Vec<_>>()
    };
    eventually("only the setsid child is left", || {
        commands() == ["sleep 301"]
    });
    assert_has(
        &scene.status()["runs"][0],
        &json!({"status": "failed", "reason": "runner-crashed"}),
    );
    assert_has(
        &scene.handoff(&["bstack", "The job", "--resume"]).ready(),
        &json!({"resumed": true, "changed_files": ["work"]}),
    );
    assert_eq!(
        scene
            .last_request()
            .texts("user")
            .iter()
            .filter(|prompt| prompt.contains("The job"))
            .count(),
        1
    );
    assert_nothing_survives(&scene);
}

#[test]
fn a_breach_is_found_after_kill_9_even_if_another_run_cleared_up() {
    let scene = Scene::with([bash("sh ../script"), ready()]);
    scene.write(
        "../script",
        "env /usr/bin/git commit --allow-empty -m sneaked; touch ../begun; sleep 300",
    );
    let running = scene.start(&["bstack", "The job"]);
    scene.await_file("../begun");
    drop(running);
    scene
        .handoff(&["bstack", "Another", "--name", "other"])
        .ready();
    assert_contains(
        text(
            &scene
                .handoff(&["bstack", "--resume"])
                .ends(1, "guard-breach")["error"],
        ),
        "-m sneaked",
    );
    assert_eq!(scene.requests().len(), 2);
}

#[test]
fn the_timeout_ends_the_agent_and_all_that_it_started() {
    let scene = Scene::with([bash(SPRAWL)]);
    scene
        .handoff(&["bstack", "A", "--timeout", "8s"])
        .ends(124, "timeout");
    assert!(
        scene.exists("../begun"),
        "the time ran out before the tool began"
    );
    assert_nothing_survives(&scene);
}

#[test]
fn the_timeout_ends_a_check_and_all_that_it_started() {
    let scene = Scene::with([ready()]);
    scene
        .handoff(&["bstack", "A", "--timeout", "8s", "--verify", SPRAWL])
        .ends(124, "timeout");
    assert!(
        scene.exists("../begun"),
        "the time ran out before the check began"
    );
    assert_nothing_survives(&scene);
}

#[test]
fn a_silent_tool_is_killed_and_the_agent_told_unless_it_prints_or_asked_for_longer() {
    let patient = tool(
        "bash",
        json!({"command": "sleep 4; echo slow", "timeout": 60}),
    );
    let chatty = bash(
        "for i in $(seq 16); do echo $i; sleep 0.25; done; kill -0 $(cat ../server) && echo serving",
    );
    let scene = Scene::with([
        bash("sleep 301 >/dev/null 2>&1 & echo $! > ../server; sleep 0.1"),
        bash("sleep 300"),
        chatty,
        patient,
        ready(),
    ]);
    scene
        .handoff(&["bstack", "A", "--idle-timeout", "3s"])
        .ready();
    let told = scene.last_request().texts("tool");
    assert_contains(&told[1], "printed nothing for too long");
    assert!(
        told[2].ends_with("16\nserving\n") && told[3] == "slow\n",
        "{told:?}"
    );
}

#[test]
fn a_silent_harness_is_stalled() {
    let scene = Scene::with([hang()]);
    scene
        .handoff(&["bstack", "A", "--idle-timeout", "1s"])
        .ends(124, "stalled");
    assert_nothing_survives(&scene);
}

#[test]
fn a_wrapper_that_loops_before_the_header_is_stalled() {
    let mut scene = Scene::new();
    scene.wrap_pi(r#"echo 'mise node@24 installed'; sleep 0.2; exec "$0""#);
    let result = scene
        .handoff(&["bstack", "A", "--idle-timeout", "1s"])
        .ends(124, "stalled");
    assert_contains(text(&result["summary"]), "wrapper");
    assert_nothing_survives(&scene);
}

#[test]
fn a_suspension_is_not_a_stall() {
    let scene = Scene::with([
        bash("touch ../begun; until [ -e ../go ]; do sleep 0.05; done; sleep 0.5; echo fine"),
        ready(),
    ]);
    let running = scene.start(&["bstack", "A", "--idle-timeout", "4s"]);
    scene.await_file("../begun");
    running.signal(Signal::STOP);
    let since = std::time::Instant::now();
    eventually("the idle time has passed", || {
        since.elapsed().as_secs() >= 5
    });
    running.signal(Signal::CONT);
    scene.write("../go", "");
    running.wait().ready();
    assert_eq!(scene.last_request().last("tool"), "fine\n");
}

#[test]
fn a_pi_that_lingers_is_ended_and_keeps_its_verdict() {
    let scene = Scene::with([ready()]);
    scene.write(
        "../home/.pi/agent/extensions/timer.js",
        "export default () => { setInterval(() => {}, 1000); };",
    );
    scene.handoff(&["bstack", "A"]).ready();
    assert_nothing_survives(&scene);
}

#[test]
fn the_agent_is_batch_work_unless_the_user_chose_a_policy_and_a_check_is_not() {
    for (given, of_agent, of_check) in [
        ("--other", "SCHED_BATCH", "SCHED_OTHER"),
        ("--idle", "SCHED_IDLE", "SCHED_IDLE"),
    ] {
        let scene = Scene::new();
        scene.program("policy", "chrt -p $$ > ~/$1");
        scene.script([bash("policy agent"), ready()]);
        scene.sh(&format!(
            "chrt {given} 0 {HANDOFF} bstack A --verify 'policy check'"
        ));
        assert_contains(scene.read("../home/agent"), of_agent);
        assert_contains(scene.read("../home/check"), of_check);
    }
}

#[test]
fn editors_pagers_and_prompts_cannot_hang_a_run() {
    let mut scene = Scene::with([
        bash(
            "git commit --allow-empty; git -p log; echo url=https://example.com | git credential fill; read </dev/tty",
        ),
        ready(),
    ]);
    scene
        .set("EDITOR", "sleep 300")
        .set("GIT_EDITOR", "sleep 300")
        .set("GIT_PAGER", "sleep 300");
    scene.sh(&format!(
        "script -qec '{HANDOFF} run --role autopilot A' /dev/null"
    ));
    let told = scene.last_request().last("tool");
    for part in [
        "empty commit message",
        "start",
        "terminal prompts disabled",
        "/dev/tty",
    ] {
        assert_contains(&told, part);
    }
}

#[test]
fn a_second_writer_or_runner_is_busy_and_disturbs_nothing_and_stop_ends_the_first() {
    let scene = Scene::with([
        bash("echo $'\\e[2Jpeek'"),
        bash("touch ../begun; sleep 300"),
        ready(),
    ]);
    let running = scene.start(&["bstack", "The job", "--result-file", "../result.json"]);
    scene.await_file("../begun");
    let (follower, owned) = (scene.start(&["log", "-f"]), scene.read("../result.json"));
    for args in [&["B"][..], &["--resume"]] {
        let call = scene.handoff(&[&["bstack", "--result-file", "../result.json"], args].concat());
        assert_eq!(call.ends(75, "busy")["status"], "blocked");
    }
    scene
        .handoff(&["bstack", "--result-file", "../result.json"])
        .rejected("no task");
    assert_eq!(
        (
            scene.read("../result.json"),
            scene.status()["runs"].as_array().unwrap().len()
        ),
        (owned, 1)
    );
    scene
        .handoff(&["run", "--role", "judge", "A reader needs no lock"])
        .ready();
    assert_contains(scene.handoff(&["stop"]).ok(), "Stopped");
    running.wait().ends(143, "interrupted");
    let transcript = "user  <task>\n      The job\n      </task>\ntool  bash echo $'\\e[2Jpeek'\n      \\u{1b}[2Jpeek\ntool  bash touch";
    assert!(follower.wait().ok().starts_with(transcript));
    assert_eq!(scene.handoff(&["stop"]).ok(), "No run is live.\n");
}

#[test]
fn twenty_racing_runners_start_one_agent() {
    let scene = Scene::with([bash("until [ -e ../go ]; do sleep 0.05; done"), ready()]);
    let script = format!(
        "for i in $(seq 20); do (set +e; {HANDOFF} bstack A --resume -q; echo $? >> ../codes) & done
        until [ \"$(cat ../codes 2>/dev/null | wc -l)\" = 19 ]; do sleep 0.05; done; touch ../go; wait; sort ../codes | uniq -c | xargs"
    );
    assert_eq!(scene.sh(&script), "1 0 19 75");
    assert_eq!(
        (
            scene.requests().len(),
            scene.status()["runs"].as_array().unwrap().len()
        ),
        (2, 1)
    );
}

#[test]
fn a_result_that_cannot_be_delivered_is_not_exit_0() {
    let scene = Scene::with([ready(), bash("rm -r ../out; touch ../out"), ready()]);
    let full = std::fs::File::options()
        .write(true)
        .open("/dev/full")
        .unwrap();
    let call = Running::printing_to(full, scene.command(HANDOFF).args(["bstack", "A"])).wait();
    assert_eq!(call.code, 1);
    assert_contains(&call.stderr, "cannot print the result");
    let result = scene
        .handoff(&["bstack", "A", "--result-file", "../out/result.json"])
        .ends(1, "runner-crashed");
    assert_contains(text(&result["error"]), "cannot write the result file");
}
