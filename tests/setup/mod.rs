//! Getting a machine, a timer or a CI job ready.

mod actions;
mod doctor;
mod examples;
mod reconfigure;
mod schedule;
pub mod schedulers;
mod ticks;
