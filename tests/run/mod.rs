//! `handoff bstack` and what it is built on.

mod bad_input;
mod resume;
mod verdict;
