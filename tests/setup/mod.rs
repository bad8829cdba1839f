//! `handoff setup`.
