//! What a run came to. Everything here is pure: no files, no processes, no clock.

pub mod provider;
mod reason;
mod result;

pub use reason::{Reason, Refusal, Status};
pub use result::{GuardBlock, HarnessKind, PrState, PrSummary, RunResult, Stage, Usage, Verification};
