//! What a command line means. Nothing here knows a role's rights, reads a repository or starts a program.

mod api;
mod gh;
mod git;
mod git_action;
mod git_config;
mod git_effects;
mod git_writes;
mod github_change;
mod graphql;
mod options;
mod publish;
mod push;
mod stash;
mod words;

pub use api::ApiRequest;
pub use gh::GhCall;
pub use git::GitCall;
pub use git_action::GitAction;
pub use git_config::ConfigCall;
pub use git_effects::{
    BranchEdit, branch_edits, can_discard_work, changes_worktree, moves_a_branch, new_worktree,
    removed_worktree,
};
pub use git_writes::writes;
pub use github_change::GithubChange;
pub use options::{Grammar, ParsedOptions};
pub use publish::publishes;
pub use push::PushRequest;
pub use stash::StashCall;
pub use words::{UNKNOWN, UNKNOWN_WORD, VariableLookup, among, lossy};
