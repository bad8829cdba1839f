//! Requests through `gh api`, so that gh's login, `GH_HOST` and `GH_REPO` apply.

use std::time::{Duration, Instant};

use anyhow::Result;
use jiff::Timestamp;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::de::DeserializeOwned;

use super::error;
use super::graphql::{GraphAnswer, GraphRequest};
use super::response::GhResponse;
use crate::git::{self, Checkout, GitRemote};
use crate::outcome::{Reason, Refusal};
use crate::process::helper::Helper;

/// The pauses between the tries of a read that meets an outage.
const RETRY_PAUSES: [Duration; 3] = [
    Duration::from_millis(250),
    Duration::from_secs(1),
    Duration::from_secs(3),
];

const DEADLINE: Duration = Duration::from_secs(45);

/// These variables make gh decorate its output.
const DECORATION: [&str; 4] = ["CLICOLOR_FORCE", "GH_FORCE_TTY", "GH_DEBUG", "DEBUG"];

/// Newer versions of gh hold back coloured text and name this flag. Older ones do not know it.
const ALLOW_ESCAPES: &str = "--allow-escape-sequences";

const UNSAFE_IN_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

/// The repository that gh finds from a checkout. Every REST path is relative to that repository.
pub struct GitHub {
    pub(super) checkout: Checkout,
}

impl GitHub {
    pub fn new(checkout: &Checkout) -> Self {
        Self {
            checkout: checkout.clone(),
        }
    }

    /// Reads a REST path. The caller judges a refusal or a "not found".
    pub(super) fn get(&self, path: &str) -> Result<GhResponse> {
        self.send_with_retries(&[repository_path(path)])
    }

    /// Reads a REST path that has to be there.
    pub(super) fn read<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        let response = self.get(path)?;
        if response.status == 404 {
            return Err(error::not_found(&self.name(), path));
        }
        response.json()
    }

    /// The repository, for a message. gh does not say which of several remotes it has chosen.
    pub(super) fn name(&self) -> String {
        if let Ok(name) = std::env::var("GH_REPO")
            && !name.is_empty()
        {
            return name;
        }
        let remotes = GitRemote::list(&self.checkout).unwrap_or_default();
        let names: Vec<String> = remotes
            .iter()
            .filter_map(|remote| git::url::hosted(&remote.url))
            .collect();
        names.join(" or ")
    }

    /// Reads a REST path whose body is text that may hold escape sequences.
    pub(super) fn get_text(&self, path: &str) -> Result<GhResponse> {
        let response = self.get(path)?;
        if response.complaint.contains(ALLOW_ESCAPES) {
            return self.send_with_retries(&[repository_path(path), ALLOW_ESCAPES.into()]);
        }
        Ok(response)
    }

    /// Reads every page of a REST list, or gives `None` if the token may not. `items_of` picks the list from a page.
    pub(super) fn list<P: DeserializeOwned, T>(
        &self,
        path: &str,
        items_of: fn(P) -> Vec<T>,
    ) -> Result<Option<Vec<T>>> {
        let separator = if path.contains('?') { '&' } else { '?' };
        let mut items = Vec::new();
        for page in 1.. {
            let response = self.get(&format!("{path}{separator}per_page=100&page={page}"))?;
            match response.status {
                403 => return Ok(None),
                // The server does not have the feature.
                404 => break,
                _ => items.extend(items_of(response.json()?)),
            }
            if !response.has_next_page() {
                break;
            }
        }
        Ok(Some(items))
    }

    /// Posts to a REST path, with no body.
    pub(super) fn post(&self, path: &str) -> Result<GhResponse> {
        self.post_with(path, &[])
    }

    /// Posts to a REST path, with a body that gh makes from the options in `fields`.
    pub(super) fn post_with(&self, path: &str, fields: &[String]) -> Result<GhResponse> {
        let mut args = vec!["--method=POST".into(), repository_path(path)];
        args.extend_from_slice(fields);
        self.send(&args)
    }

    pub(super) fn query(&self, request: &GraphRequest) -> Result<GraphAnswer> {
        self.send_with_retries(request.args())?.json()
    }

    /// A mutation is never repeated, since one that met an outage may have been made all the same.
    pub(super) fn mutate(&self, request: &GraphRequest) -> Result<GraphAnswer> {
        self.send(request.args())?.json()
    }

    /// Sends a request that is safe to repeat, and so sits out a short outage.
    fn send_with_retries(&self, args: &[String]) -> Result<GhResponse> {
        let started = Instant::now();
        for pause in RETRY_PAUSES {
            match self.send(args) {
                Err(error) if is_outage(&error) && started.elapsed() < DEADLINE => {
                    std::thread::sleep(pause);
                }
                response => return response,
            }
        }
        self.send(args)
    }

    fn send(&self, args: &[String]) -> Result<GhResponse> {
        let mut gh = Helper::new("gh")
            .args(["api", "--include"])
            .args(host_flag())
            .args(args)
            .folder(&self.checkout.root)
            .detached()
            .deadline(DEADLINE);
        for variable in git::LOCATION_VARIABLES.iter().chain(&DECORATION) {
            gh = gh.env_remove(variable);
        }
        let output = match gh.output() {
            Ok(output) => output,
            Err(error) if Refusal::of(&error).is_some() => return Err(error),
            Err(error) => return Err(error::outage(&format!("{error:#}"))),
        };
        let stderr = String::from_utf8_lossy(&output.stderr);
        GhResponse::parse(
            output.status.code(),
            &output.stdout,
            &stderr,
            Timestamp::now(),
        )
    }
}

/// Makes a name safe as one part of a REST path, where gh would also read `{branch}` or `:repo` as a placeholder.
pub(super) fn escaped(name: &str) -> String {
    utf8_percent_encode(name, UNSAFE_IN_PATH).to_string()
}

fn repository_path(path: &str) -> String {
    let path = format!("repos/{{owner}}/{{repo}}/{path}");
    path.trim_end_matches('/').to_owned()
}

/// `gh api` takes the owner and name from `GH_REPO=HOST/OWNER/NAME`, but not the host.
fn host_flag() -> Option<String> {
    let repository = std::env::var("GH_REPO").ok()?;
    let parts: Vec<&str> = repository.split('/').collect();
    match parts[..] {
        [host, _owner, _name] => Some(format!("--hostname={host}")),
        _ => None,
    }
}

fn is_outage(error: &anyhow::Error) -> bool {
    Refusal::of(error).is_some_and(|refusal| refusal.reason == Reason::Network)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_name_stays_one_part_of_a_path() {
        assert_eq!(
            super::escaped("release/1.0#{repo}?é"),
            "release%2F1.0%23%7Brepo%7D%3F%C3%A9"
        );
    }
}
