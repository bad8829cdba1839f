//! What handoff asks of git.

mod checkout;
mod status;
mod tree;
pub mod url;
mod worktrees;

use std::path::Path;

pub use checkout::Checkout;
pub use status::Capture;
pub use tree::Trees;
pub use worktrees::{Worktree, git_dir_of};

use crate::process::helper::Helper;

/// Variables that a calling hook may have set, and that would point git at another repository or index.
pub const LOCATION_VARIABLES: [&str; 5] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX"];

/// A git command in `folder`.
pub fn command(folder: &Path) -> Helper {
    LOCATION_VARIABLES.iter().fold(Helper::new("git").folder(folder), Helper::env_remove)
}
