//! What a run came to. Everything here is pure: no files, no processes, no clock.

mod caution;
mod event;
mod facts;
mod finding;
mod kinds;
pub mod provider;
mod reason;
mod refusal;
mod tally;
mod usage;
mod verdict;

pub use caution::{Caution, CautionKind};
pub use event::{Event, Note, REPORT_TOOL, Report, Stop, ToolStart};
pub use facts::{GuardBlock, PrState, PrSummary, ReviewSummary, ReviewVerdict, Verification};
pub use finding::Finding;
pub use kinds::{HarnessKind, Stage};
pub use reason::{ExitClass, Reason, Status};
pub use refusal::Refusal;
pub use tally::{Expected, Tally};
pub use usage::Usage;
pub use verdict::Outcome;
