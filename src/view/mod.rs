//! All that people and scripts read: results, tables, progress and transcripts.

pub mod actions;
pub mod announce;
mod console;
pub mod doctor;
pub mod job_table;
mod live_line;
mod log_tail;
pub mod output;
pub mod remarks;
mod result;
mod result_file;
pub mod roles;
mod screen;
pub mod status;
pub mod story;
pub mod summary;
mod timeline;
pub mod timers;
pub mod transcript;
pub mod words;
pub mod work;

pub use console::Console;
pub use result::RunResult;
pub use result_file::ResultFile;
