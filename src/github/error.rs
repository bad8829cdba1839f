//! The ways in which a request to GitHub fails, each as a refusal that names the next step.

use anyhow::Error;
use jiff::Timestamp;

use crate::outcome::{Reason, Refusal};

pub fn gh_failed(cause: &str) -> Error {
    let message = format!("gh failed ({cause}); check `gh repo view` here, or set GH_REPO");
    Refusal::error(Reason::GithubError, message)
}

pub fn refused(cause: &str) -> Error {
    let message = format!(
        "GitHub refused a request ({cause}); check the token's permissions with `gh auth status`"
    );
    Refusal::error(Reason::GithubError, message)
}

/// GitHub gives the same answer for what is not there as for what the login may not see.
pub fn not_found(repository: &str, path: &str) -> Error {
    let missing = match path {
        "" => format!("the repository {repository}"),
        path => format!("{path} in {repository}"),
    };
    let message = format!(
        "GitHub cannot find {missing}, so it is misnamed, deleted or hidden from gh's login; \
         check the name with `gh repo view`, and the login with `gh auth status`"
    );
    Refusal::error(Reason::GithubError, message)
}

pub fn unreadable(cause: &serde_json::Error) -> Error {
    let message = format!(
        "GitHub's answer cannot be read ({cause}); check that GH_HOST names a GitHub server"
    );
    Refusal::error(Reason::GithubError, message)
}

pub fn outage(cause: &str) -> Error {
    let message = format!("GitHub cannot be reached ({cause}); try again later");
    Refusal::error(Reason::Network, message)
}

pub fn logged_out(cause: &str) -> Error {
    let cause = cause.lines().next().unwrap_or_default();
    let message = format!("gh has no valid login ({cause}); run `gh auth login`, or set GH_TOKEN");
    Refusal::error(Reason::Auth, message)
}

pub fn rate_limited(cause: &str, resets_at: Timestamp) -> Error {
    let message =
        format!("GitHub takes no more requests until {resets_at:.0} ({cause}); try again then");
    let mut refusal = Refusal::new(Reason::RateLimit, message);
    refusal.resets_at = Some(resets_at);
    refusal.into()
}
