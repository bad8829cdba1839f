//! Getting a machine ready for unattended runs.

pub mod reconfigure;
