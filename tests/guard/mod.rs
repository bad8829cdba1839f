//! `handoff guard`.
