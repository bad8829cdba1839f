//! What holds for a job over all of its calls.

mod formats;
mod many;
mod naming;
mod patches;
mod texts;
mod timers;

use crate::support::*;

fn task(text: &str) -> String {
    format!("<task>\n{text}\n</task>")
}

/// The state and the next command of each job, most urgent first.
fn states(scene: &Scene) -> Vec<String> {
    let status = scene.status();
    let jobs = status["jobs"].as_array().unwrap().iter();
    jobs.map(|job| {
        format!(
            "{}: {}",
            text(&job["state"]),
            job["next"].as_str().unwrap_or("-")
        )
    })
    .collect()
}
