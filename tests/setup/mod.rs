//! Getting a machine, a timer or a CI job ready.

mod actions;
mod doctor;
mod examples;
mod reconfigure;
mod schedule;
pub mod schedulers;
mod ticks;

use crate::support::{Finished, HANDOFF, Running, Scene};

/// Runs handoff with its stdout on a pipe that nobody reads.
pub fn unread(scene: &Scene, args: &[&str]) -> Finished {
    let (_, closed) = std::io::pipe().unwrap();
    Running::printing_to(closed, scene.command(HANDOFF).args(args)).wait()
}
