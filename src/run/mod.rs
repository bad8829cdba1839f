//! One run: a harness session at work in a workspace.
//!
//! A [`RunSpec`] says how the run is to go, [`plan`] whether it goes at all, and [`Run::execute`] makes it go.

mod breach;
mod check_line;
mod delegation;
mod delivery;
mod execute;
mod fallback;
mod keeper;
mod launch;
mod limit_gate;
mod mode;
mod own_command;
pub mod parking;
pub mod plan;
mod progress;
pub mod renewal;
mod repetition;
pub mod retry;
mod runner;
mod script;
mod scrutiny;
mod setup;
mod shell;
#[cfg(test)]
mod simulation;
mod spec;
pub mod streak;
mod tool_clock;
mod verify;
mod watch;
mod wording;

pub use breach::breach_outcome;
pub use check_line::require_programs_before_set_up;
pub use delivery::catch_up;
pub use execute::Run;
pub use launch::Preview;
pub use mode::{Delegator, Mode};
pub use own_command::OwnCommand;
pub use progress::{Activity, Progress};
pub use runner::Runner;
pub use shell::PushScope;
pub use spec::{CallLimits, RunSpec, SpecSources, new_run};
pub use verify::CheckEnd;
