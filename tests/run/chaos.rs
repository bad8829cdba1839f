//! `kill -9` of the runner or of Pi at seeded random moments. `scripts/chaos` runs many more rounds.

use std::time::{Duration, Instant};

use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};
use rustix::process::{Pid, Signal, kill_process};

use crate::support::*;

const TICK: [&str; 5] = [
    "bstack",
    "The job",
    "--resume",
    "--result-file",
    "../result.json",
];

/// A model that picks its next step from what the session holds, so that any resume can finish.
fn scene() -> Scene {
    let step = |n: u8| {
        bash(&format!(
            "setsid sleep 300 >/dev/null 2>&1 & sleep 0.1; touch step{n}; echo done-$(({n}))"
        ))
    };
    let scene =
        Scene::with([when("done-2", ready()), when("done-1", step(2)), step(1)].map(always));
    scene.write("mine", "The person's");
    scene
}

pub fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

/// The session's whole lines that hold a prompt, a good reply or a tool's result.
fn history(scene: &Scene) -> Vec<String> {
    let session = scene.sh("cat .git/handoff/runs/*/session/session.jsonl 2>/dev/null || true");
    let worth_keeping = |line: &&str| {
        ["<task>", "toolUse", "toolResult"]
            .iter()
            .any(|part| line.contains(part))
    };
    session
        .lines()
        .filter(|line| serde_json::from_str::<Value>(line).is_ok())
        .filter(worth_keeping)
        .map(str::to_owned)
        .collect()
}

#[derive(Clone, Copy, Debug)]
enum Victim {
    Runner,
    Pi,
}

/// Starts a run, kills `victim` after `delay`, and says whether that cut the run short.
fn kill_after(scene: &Scene, victim: Victim, delay: Duration) -> bool {
    let running = scene.start(&TICK);
    std::thread::sleep(delay);
    match victim {
        Victim::Runner => running.signal(Signal::KILL),
        Victim::Pi => {
            for (pid, command) in scene.processes() {
                if command == "pi" || command.starts_with("node ") {
                    let _ = kill_process(Pid::from_raw(pid).unwrap(), Signal::KILL);
                }
            }
        }
    }
    let call = running.wait();
    assert!(is_done(scene) || call.code != 0, "{call:?}");
    call.code != 0
}

fn is_done(scene: &Scene) -> bool {
    scene.exists("step1") && scene.exists("step2")
}

fn assert_stored_files_are_whole_and_true(scene: &Scene) {
    // A Pi whose runner was killed may still be deleting files in the two folders that are left out.
    let find = r"find .. \( -name .pi -o -name calls \) -prune -o \
        \( -path '*/handoff/*' -name '*.json' -o -name result.json \) -print";
    for path in scene.sh(find).lines() {
        let stored: Value = serde_json::from_str(&scene.read(path)).unwrap();
        let says_ready = stored["status"] == "ready" || stored["result"]["status"] == "ready";
        assert!(is_done(scene) || !says_ready, "{path}: {stored}");
    }
}

fn assert_resumes_to_ready(scene: &Scene) {
    let before = history(scene);
    let result = scene.handoff(&TICK).ready();
    assert_eq!(result["changed_files"], json!(["step1", "step2"]));
    assert!(history(scene).starts_with(&before));
    let prompts = scene.last_request().texts("user");
    let tasks = prompts.iter().filter(|prompt| prompt.contains("The job"));
    assert_eq!(tasks.count(), 1);
    assert_eq!(scene.processes(), []);
    assert_eq!(scene.status()["runs"].as_array().unwrap().len(), 1);
}

/// Kills `victim` at `share` of a run. A kill that misses is tried again at another moment, so each round has one that lands.
fn play_round(victim: Victim, mut share: f64, whole_run: Duration, random: &mut TestRng) {
    for _ in 0..20 {
        println!("kill {victim:?} at {share:.3} of the run");
        let scene = scene();
        let landed = kill_after(&scene, victim, whole_run.mul_f64(share));
        assert_stored_files_are_whole_and_true(&scene);
        assert_resumes_to_ready(&scene);
        if landed {
            return;
        }
        share = random.random();
    }
    panic!("no kill of {victim:?} cut a run short");
}

#[test]
fn any_kill_leaves_a_run_that_resumes_to_a_true_ready() {
    let rehearsal = scene();
    let began = Instant::now();
    rehearsal.handoff(&TICK).ready();
    let whole_run = began.elapsed();

    let seed = setting("CHAOS_SEED", 1).to_le_bytes().repeat(4);
    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &seed);
    for round in 0..setting("CHAOS_ROUNDS", 8) {
        // A quarter of the kills fall in the runner's own short start.
        let (victim, span) = match round % 4 {
            0 => (Victim::Runner, 0.06),
            2 => (Victim::Runner, 1.05),
            _ => (Victim::Pi, 1.05),
        };
        let share = random.random::<f64>() * span;
        play_round(victim, share, whole_run, &mut random);
    }
}
