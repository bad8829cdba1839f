//! What a request to GitHub's API would change.

use std::collections::BTreeMap;

use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::github_change::GithubChange;
use super::graphql;
use super::options::Grammar;
use super::words::{UNKNOWN, among};
use crate::git::url::host_of;
use crate::guard::protected::ProtectedBranches;

const GH_API: Grammar = Grammar(
    "X|method= f|raw-field= F|field= input= H|header= q|jq= t|template= p|preview= hostname= cache=",
);
const CURL: Grammar = Grammar(
    "X|request= d|data= data-raw= data-binary= json= G|get H|header= u|user= o|output= w|write-out= A= m= url=",
);
const WGET: Grammar = Grammar("method= post-data= body-data= header= O=");

/// The options of `curl` and `wget` that give a request its body.
const BODY_OPTIONS: [&str; 6] = [
    "data",
    "data-raw",
    "data-binary",
    "json",
    "post-data",
    "body-data",
];
/// Other fields, such as a comment's body, change no verdict and stay unread.
const DECIDING_FIELDS: &str = "query branch ref base force state event";

/// Gives the text of a file that a call sends, `-` being stdin.
pub type FileReader<'a> = &'a mut dyn FnMut(&str) -> String;

type RequestFields = BTreeMap<String, String>;

pub struct ApiRequest {
    method: String,
    endpoint: String,
    fields: RequestFields,
}

impl ApiRequest {
    /// The request that `gh api` would send.
    pub fn of_gh(args: &[String], read: FileReader) -> Self {
        let options = GH_API.parse(args);
        let mut fields = RequestFields::new();
        for (name, value) in options.values("raw-field").filter_map(split_field) {
            fields.insert(name.into(), value.into());
        }
        for (name, value) in options.values("field").filter_map(split_field) {
            let value = match value.strip_prefix('@') {
                Some(file) if among(name, DECIDING_FIELDS) => read(file),
                _ => value.into(),
            };
            fields.insert(name.into(), value);
        }
        if let Some(file) = options.value("input") {
            fields.extend(json_fields(&read(file)));
        }
        let method = match options.value("method") {
            Some(method) => method,
            None if options.has("raw-field field input") => "POST",
            None => "GET",
        };
        Self::new(method, options.operand(1), fields)
    }

    /// The request that `curl` or `wget` would send, if it is for GitHub.
    pub fn of_client(program: &str, args: &[String]) -> Option<Self> {
        let grammar = if program == "curl" { CURL } else { WGET };
        let options = grammar.parse(args);
        let mut urls = options.operands.clone();
        urls.extend(options.values("url"));
        let url = urls.into_iter().find(|url| may_be_github(url))?;
        let body = BODY_OPTIONS.iter().find_map(|name| options.value(name));
        let method = match options.value("request").or(options.value("method")) {
            Some(method) => method,
            None if body.is_some() && !options.has("get") => "POST",
            None => "GET",
        };
        let fields = body.map(json_fields).unwrap_or_default();
        Some(Self::new(method, url, fields))
    }

    fn new(method: &str, endpoint: &str, mut fields: RequestFields) -> Self {
        let (path, query) = endpoint.split_once('?').unwrap_or((endpoint, ""));
        for (name, value) in query.split('&').filter_map(split_field) {
            fields.insert(name.into(), decoded(value));
        }
        let (path, _fragment) = path.split_once('#').unwrap_or((path, ""));
        Self {
            method: method.trim_start_matches('=').to_uppercase(),
            endpoint: decoded(path),
            fields,
        }
    }

    pub fn change(&self, protected: &ProtectedBranches) -> GithubChange {
        let path: Vec<&str> = self
            .endpoint
            .split('/')
            .filter(|part| !part.is_empty())
            .collect();
        let repository_at = path
            .iter()
            .position(|part| among(part, "repos repositories"));
        if repository_at.is_none() && path.last() == Some(&"graphql") {
            return graphql::change(self.field("query").unwrap_or_default());
        }
        if among(&self.method, "GET HEAD OPTIONS") || self.method.contains(UNKNOWN) {
            return GithubChange::None;
        }
        if self.method == "PUT" && matches!(path[..], [.., "pulls", _, "merge" | "merge-async"]) {
            return GithubChange::Merge;
        }
        if let Some(at) = repository_at
            && let Some(path) = path_in_repository(&path[at..])
        {
            return self.change_in_repository(path, protected);
        }
        if self.endpoint.contains(UNKNOWN) {
            // This is the least that a write to an unknown place can be.
            GithubChange::Routine
        } else if path.first() == Some(&"markdown") {
            GithubChange::None
        } else {
            GithubChange::Other
        }
    }

    fn change_in_repository(&self, path: &[&str], protected: &ProtectedBranches) -> GithubChange {
        match (self.method.as_str(), path) {
            (_, ["merges" | "merge-upstream"]) => GithubChange::Merge,
            ("DELETE", ["git", "refs", ..])
            | (_, ["git", "refs", "tags", ..] | ["branches", .., "rename"]) => {
                GithubChange::Protected
            }
            (_, ["git", "refs", ..]) if self.field("force") == Some("true") => GithubChange::Force,
            (_, ["git", "refs", "heads", name @ ..]) => ref_write(Some(&name.join("/")), protected),
            (_, ["git", "refs"]) => ref_write(self.field("ref"), protected),
            (_, ["contents", ..]) => ref_write(self.field("branch"), protected),
            _ if self.is_routine(path) => GithubChange::Routine,
            _ => GithubChange::Other,
        }
    }

    fn is_routine(&self, path: &[&str]) -> bool {
        match (self.method.as_str(), path) {
            ("PATCH", ["pulls", _]) => self.field("state").is_none(),
            ("POST", ["pulls", _, "reviews"]) if self.field("event") == Some("COMMENT") => true,
            (
                "POST",
                ["pulls"]
                | ["pulls" | "issues", _, "comments"]
                | ["pulls", _, "comments", _, "replies"]
                | [.., "rerun" | "rerun-failed-jobs" | "rerequest"],
            )
            | ("PATCH", ["pulls" | "issues", "comments", _])
            | (
                _,
                ["pulls", _, "requested_reviewers"] | ["issues", _, "labels" | "assignees", ..],
            ) => true,
            _ => path.iter().any(|part| part.starts_with(UNKNOWN)),
        }
    }

    fn field(&self, name: &str) -> Option<&str> {
        self.fields.get(name).map(String::as_str)
    }
}

fn may_be_github(url: &str) -> bool {
    let after_scheme = url.rsplit("://").next().unwrap_or_default();
    let authority = after_scheme.split('/').next().unwrap_or_default();
    let host = host_of(authority);
    host.contains("github") || host.contains(UNKNOWN) || url.contains("/api/v3/")
}

/// What follows `repos/OWNER/NAME` or `repositories/ID`. An unknown owner may stand for any number of parts.
fn path_in_repository<'a>(path: &'a [&'a str]) -> Option<&'a [&'a str]> {
    match path {
        [_, owner, ..] if owner.contains(UNKNOWN) => None,
        ["repos", _, _, rest @ ..] | ["repositories", _, rest @ ..] => Some(rest),
        _ => Some(&[]),
    }
}

/// A write that names no branch goes to the default one.
fn ref_write(name: Option<&str>, protected: &ProtectedBranches) -> GithubChange {
    let Some(name) = name else {
        return GithubChange::Protected;
    };
    if name.starts_with("refs/tags/") || protected.contains(name.trim_start_matches("refs/heads/"))
    {
        GithubChange::Protected
    } else {
        GithubChange::Other
    }
}

fn split_field(field: &str) -> Option<(&str, &str)> {
    field.split_once('=')
}

fn decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

fn json_fields(body: &str) -> RequestFields {
    let mut fields = RequestFields::new();
    let parsed = serde_json::from_str::<BTreeMap<String, Value>>(&body.replace(UNKNOWN, "0"));
    let Ok(object) = parsed else {
        // A body that cannot be read might hold any query or branch.
        fields.insert("query".into(), body.into());
        fields.insert("branch".into(), UNKNOWN.into());
        return fields;
    };
    for (name, value) in object {
        let text = match value {
            Value::String(text) => text,
            other => other.to_string(),
        };
        fields.insert(name, text);
    }
    fields
}
