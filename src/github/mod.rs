//! What handoff asks of GitHub, all of it through `gh api`.
//!
//! [`GitHub`] sends requests. Each other file holds one thing that GitHub knows, with the requests that read or change
//! it. [`Look`] puts those together for one pull request.

mod actions;
mod check;
mod client;
mod comment;
mod error;
pub mod fence;
mod find;
mod graphql;
mod hidden_checks;
mod inert;
mod issue;
mod labelled;
mod look;
mod opening;
mod page;
mod permission;
mod pull;
mod repository;
mod response;
mod rules;
mod signs;
mod thread;

pub use actions::{WorkflowRun, job_log, rerun};
pub use check::{CheckState, CiCheck};
pub use client::GitHub;
pub use comment::{PullComment, ReviewState, post_comment};
pub use find::{names_repository, pr_named_by_ci, pr_number, upstream_of};
pub use inert::inert;
pub use issue::HostedIssue;
pub use labelled::LabelledIssue;
pub use look::Look;
pub use opening::{NewPull, OpenedPull};
pub use permission::{Permission, Permissions};
pub use pull::{
    HostedRepository, MergeState, Mergeability, PullRequest, PullState, ReviewDecision,
};
pub use repository::RepositoryFacts;
pub use rules::BranchRules;
pub use signs::{CI_FILES, shows_signs_of_ci, usual_checks};
pub use thread::{ReviewThread, post_reply};
