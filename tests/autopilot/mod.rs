//! `handoff autopilot`.
