//! Getting a machine ready for unattended runs.

pub mod doctor;
pub mod reconfigure;
pub mod schedule;
