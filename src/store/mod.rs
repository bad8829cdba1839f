//! The state folder.

pub mod file;
