//! What handoff asks of GitHub, all of it through `gh api`.

mod actions;
mod api;
mod check;
mod find;
mod graphql;
mod pull;
mod response;
mod review;
mod rules;
mod signs;

pub use actions::WorkflowRun;
pub use api::GitHub;
pub use check::{Check, CheckState};
pub use find::{names_repository, pr_named_by_ci, pr_number};
pub use pull::{Look, Mergeability, PullRequest, PullState, Repository};
pub use response::LimitLifts;
pub use review::{Comment, Permission, Thread};
pub use rules::Rules;
pub use signs::CI_FILES;
