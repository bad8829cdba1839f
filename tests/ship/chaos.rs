//! `kill -9` at seeded random moments of a job that is reviewed and shipped. `scripts/chaos` runs many more rounds.

use std::time::Instant;

use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};
use rustix::process::Signal;

use super::*;
use crate::run::chaos::setting;

/// The model picks its reply from what the session holds, so that any resume can finish.
fn scene() -> (Scene, SharedHub) {
    let judge = when("Review another agent's work", ready());
    let replies = [
        judge,
        when("wrote-2", ready()),
        bash("echo ugly > export; echo wrote-$((2))"),
    ];
    let (scene, hub) = scene_on_github(replies.map(always));
    hook(
        &scene,
        "pre-commit",
        "sleep 0.1; echo pretty > export; git add export",
    );
    hook(&scene, "pre-push", "sleep 0.1");
    (scene, hub)
}

#[test]
fn any_kill_and_the_same_line_give_one_commit_and_one_pull_request() {
    let line = [&SHIP[..], &["--review"]].concat();
    let (rehearsal, _hub) = scene();
    let began = Instant::now();
    rehearsal.handoff(&line).ready();
    let mut whole_job = began.elapsed();

    let seed = setting("CHAOS_SEED", 1).to_le_bytes().repeat(4);
    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &seed);
    let mut rounds_left = setting("CHAOS_ROUNDS", 12) / 3;
    while rounds_left > 0 {
        // The runner's own steps come last, and get most of the kills.
        let share = random.random::<f64>().sqrt();
        println!("kill at {share:.3} of the job");
        let (scene, hub) = scene();
        let running = scene.start(&line);
        std::thread::sleep(whole_job.mul_f64(share));
        running.signal(Signal::KILL);
        if running.wait().code == 0 {
            // The kill came too late, as it does if the machine was busier during the rehearsal.
            whole_job = whole_job.mul_f64(share);
        } else {
            rounds_left -= 1;
            whole_job = whole_job.mul_f64(1.01);
        }
        let result = scene.handoff(&line).ready();
        assert_eq!(result["review"]["verdict"], "approved");
        assert_eq!(pushed(&scene, BRANCH), "Add CSV export");
        assert_eq!(
            scene.sh(&format!("git -C ../origin.git show {BRANCH}:export")),
            "pretty"
        );
        assert_eq!(hub.lock().pulls.len(), 1);
    }
}
