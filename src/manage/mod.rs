//! Looking at stored runs, stopping them and deleting them.

pub mod overview;
pub mod prune;
pub mod stop;
pub mod transcript;
