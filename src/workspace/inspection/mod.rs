//! Judges the work that an agent left, apart from what it said of it. `docs/cautions.md` is the manual.
//!
//! `traces` and `commits` note what an agent did that no tree shows. `gather` joins that with the job's `change` into
//! `evidence`, and `rules` is the pure function from there to findings. The other files serve `weakening`.

mod change;
mod command_line;
mod commits;
mod evidence;
mod gather;
mod outline;
#[cfg(test)]
mod replay;
mod rules;
mod tasks;
mod test_edits;
mod test_forms;
#[cfg(test)]
mod tests;
pub mod traces;
mod weakening;

pub use commits::AgentActivity;
pub use gather::{InspectedWork, InspectionRequest};
pub use rules::inspect;
