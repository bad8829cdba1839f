//! What `gh api --include` printed, and the reason when it is a failure that no caller can use.

use anyhow::{Error, Result};
use jiff::{SignedDuration, Timestamp};
use memchr::memmem;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::error;
use crate::text;

/// gh's exit code for "log in first".
const LOGIN_NEEDED: i32 = 4;

/// How Go words a request that got no answer.
const UNANSWERED: [&str; 5] = [
    "Get \"",
    "Post \"",
    "error connecting to",
    "EOF",
    "connection reset",
];

/// How GitHub words its limits, in lower case. The last is the limit on creating comments and pull requests.
const LIMITED: [&str; 2] = ["rate limit", "submitted too quickly"];

/// How the type of GraphQL's error begins. The quote keeps it apart from a message that names a branch `rate_limit`.
const LIMITED_TYPE: &str = r#""type":"rate_limit"#;

const END_OF_HEADERS: &[u8] = b"\n\r\n";
const COMPLAINT_BYTES: usize = 1000;

#[derive(Debug)]
pub struct GhResponse {
    pub status: u16,
    pub body: Vec<u8>,
    /// What gh said on stderr, if it failed.
    pub complaint: String,
    /// The headers, in lower case.
    headers: String,
}

impl GhResponse {
    pub fn parse(
        exit_code: Option<i32>,
        stdout: &[u8],
        stderr: &str,
        now: Timestamp,
    ) -> Result<Self> {
        let Some((start, status)) = find_status_line(stdout) else {
            return Err(failure_without_answer(exit_code, stdout, stderr));
        };
        let message = &stdout[start..];
        let (headers, body) = match memmem::find(message, END_OF_HEADERS) {
            Some(end) => message.split_at(end + END_OF_HEADERS.len()),
            None => (message, &[][..]),
        };
        // When gh succeeds, whatever is on stderr comes from a wrapper around it.
        let complaint = if exit_code == Some(0) { "" } else { stderr };
        let response = Self {
            status,
            body: body.to_vec(),
            complaint: shortened(complaint),
            headers: String::from_utf8_lossy(headers).to_lowercase(),
        };
        if status == 401 {
            Err(error::logged_out(&response.complaint))
        } else if response.is_rate_limit() {
            Err(error::rate_limited(
                &response.complaint,
                now + response.advised_pause(now),
            ))
        } else if response.is_outage() {
            Err(error::outage(&response.complaint))
        } else {
            Ok(response)
        }
    }

    pub fn succeeded(&self) -> bool {
        (200..300).contains(&self.status)
    }

    /// Reads the body of a request that had to succeed.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        if !self.succeeded() {
            return Err(error::refused(&self.complaint));
        }
        serde_json::from_slice(&self.body).map_err(|cause| error::unreadable(&cause))
    }

    pub fn has_next_page(&self) -> bool {
        self.header("link")
            .is_some_and(|links| links.contains("rel=\"next\""))
    }

    fn header(&self, wanted: &str) -> Option<&str> {
        for line in self.headers.lines() {
            if let Some((name, value)) = line.split_once(':')
                && name == wanted
            {
                return Some(value.trim());
            }
        }
        None
    }

    fn number_in_header(&self, name: &str) -> Option<i64> {
        self.header(name)?.parse().ok()
    }

    fn is_rate_limit(&self) -> bool {
        match self.status {
            429 => true,
            403 if self.header("retry-after").is_some() => true,
            // GraphQL reports its limits under HTTP 200.
            200 | 403 | 422 if !self.complaint.is_empty() => {
                let body: Value = serde_json::from_slice(&self.body).unwrap_or_default();
                let said = format!("{} {}", self.complaint, body["errors"]).to_lowercase();
                said.contains(LIMITED_TYPE) || LIMITED.iter().any(|words| said.contains(words))
            }
            _ => false,
        }
    }

    fn is_outage(&self) -> bool {
        match self.status {
            // GraphQL reports its time-outs under HTTP 200.
            200 => {
                is_unanswered(&self.complaint)
                    || self
                        .complaint
                        .to_lowercase()
                        .contains("something went wrong")
            }
            status => status >= 500,
        }
    }

    /// GitHub advises `retry-after` if it is given, else the reset of a spent allowance, else one minute.
    fn advised_pause(&self, now: Timestamp) -> SignedDuration {
        let is_spent = self.number_in_header("x-ratelimit-remaining") == Some(0);
        let seconds = if let Some(seconds) = self.number_in_header("retry-after") {
            seconds
        } else if is_spent && let Some(reset) = self.number_in_header("x-ratelimit-reset") {
            reset.saturating_sub(now.as_second())
        } else {
            60
        };
        SignedDuration::from_secs(seconds.clamp(1, 3600))
    }
}

/// Finds where the answer starts, and its status. A wrapper around gh, such as a version manager, may print first.
fn find_status_line(stdout: &[u8]) -> Option<(usize, u16)> {
    for start in memmem::find_iter(stdout, b"HTTP/") {
        let mut words = stdout[start..].split(u8::is_ascii_whitespace);
        let status = String::from_utf8_lossy(words.nth(1)?);
        if let Ok(status) = status.parse() {
            return Some((start, status));
        }
    }
    None
}

fn failure_without_answer(exit_code: Option<i32>, stdout: &[u8], stderr: &str) -> Error {
    let complaint = shortened(stderr);
    if exit_code == Some(LOGIN_NEEDED) {
        return error::logged_out(&complaint);
    }
    if is_unanswered(&complaint) {
        return error::outage(&complaint);
    }
    if !complaint.is_empty() {
        return error::gh_failed(&complaint);
    }
    let printed = shortened(&String::from_utf8_lossy(stdout));
    error::gh_failed(&format!(
        "it printed {printed:?} in place of GitHub's answer"
    ))
}

fn is_unanswered(complaint: &str) -> bool {
    UNANSWERED.iter().any(|words| complaint.contains(words))
}

fn shortened(output: &str) -> String {
    text::head(output.trim(), COMPLAINT_BYTES).to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::outcome::{Reason, Refusal};

    fn parse(exit_code: i32, stdout: &str, stderr: &str) -> Result<GhResponse> {
        let now = Timestamp::from_second(1000).unwrap();
        GhResponse::parse(Some(exit_code), stdout.as_bytes(), stderr, now)
    }

    fn answer(head: &str, body: &str) -> String {
        format!("HTTP/2.0 {head}\r\n\r\n{body}")
    }

    #[track_caller]
    fn reason(exit_code: i32, stdout: &str, stderr: &str) -> Reason {
        let error = parse(exit_code, stdout, stderr).unwrap_err();
        Refusal::of(&error).unwrap().reason
    }

    /// The second at which the limit lifts. The time now is second 1000.
    #[track_caller]
    fn lifts(head: &str, body: &str, stderr: &str) -> i64 {
        let error = parse(1, &answer(head, body), stderr).unwrap_err();
        Refusal::of(&error).unwrap().resets_at.unwrap().as_second()
    }

    #[test]
    fn a_failure_without_an_answer_has_its_reason() {
        for (exit_code, stderr, expected) in [
            (4, "To get started with GitHub CLI", Reason::Auth),
            (1, "Post \"https://x\": connection refused", Reason::Network),
            (1, "error connecting to api.github.com", Reason::Network),
            (1, "no git remotes found", Reason::GithubError),
        ] {
            assert_eq!(reason(exit_code, "", stderr), expected, "{stderr}");
        }
    }

    #[test]
    fn a_failure_with_an_answer_has_its_reason() {
        for (head, stderr, expected) in [
            ("401 Unauthorized", "gh: Bad credentials", Reason::Auth),
            ("502 Bad Gateway", "gh: HTTP 502", Reason::Network),
            ("200 OK", "unexpected EOF", Reason::Network),
            ("200 OK", "gh: Something went wrong", Reason::Network),
            ("429 Too Many Requests", "gh: HTTP 429", Reason::RateLimit),
        ] {
            assert_eq!(reason(1, &answer(head, "{"), stderr), expected, "{stderr}");
        }
    }

    #[test]
    fn a_rate_limit_lifts_when_github_says() {
        let spent = "403 Forbidden\nX-Ratelimit-Remaining: 0\r\nX-Ratelimit-Reset: 1900";
        let unspent = "403 Forbidden\nX-Ratelimit-Remaining: 9\r\nX-Ratelimit-Reset: 1900";
        assert_eq!(lifts(spent, "", "gh: API rate limit exceeded"), 1900);
        assert_eq!(lifts(unspent, "", "gh: a secondary rate limit"), 1060);
        assert_eq!(lifts("429 Too Many\nRetry-After: 7", "", "gh: 429"), 1007);
    }

    #[test]
    fn a_limit_may_be_named_only_in_the_errors() {
        let typed = r#"{"errors": [{"type": "RATE_LIMITED"}]}"#;
        let too_quick = r#"{"errors": [{"message": "was submitted too quickly"}]}"#;
        assert_eq!(lifts("200 OK", typed, "gh: slow down"), 1060);
        assert_eq!(lifts("200 OK", too_quick, "gh: failed"), 1060);
        assert_eq!(lifts("422 Bad", too_quick, "gh: Validation Failed"), 1060);
    }

    #[test]
    fn a_name_in_an_error_is_no_limit() {
        let body =
            r#"{"errors": [{"message": "A pull request already exists for me:rate_limit."}]}"#;
        let response = parse(1, &answer("422 Bad", body), "gh: Validation Failed");
        assert_eq!(response.unwrap().status, 422);
    }

    #[test]
    fn what_a_body_says_is_no_failure() {
        let body = "API rate limit exceeded\r\n\r\nEOF\nHTTP/1.1 500 Oops";
        let stdout = answer("200 OK\nX-Ratelimit-Remaining: 0", body);
        assert_eq!(parse(0, &stdout, "").unwrap().body, body.as_bytes());
    }

    #[test]
    fn what_a_wrapper_prints_is_passed_over() {
        for noise in [
            "mise tools: gh@2.102.0\n",
            "one\r\n\r\ntwo\r\n",
            "\x1b[2mno line end\x1b[0m",
            "fetched over HTTP/2 today\n",
        ] {
            let stdout = format!("{noise}{}", answer("200 OK", "{}"));
            let response = parse(0, &stdout, "mise WARN rate limit, EOF").unwrap();
            assert_eq!(response.body, b"{}", "{noise}");
        }
    }

    #[test]
    fn output_that_is_no_answer_is_quoted() {
        let error = parse(0, "installing gh\n", "").unwrap_err();
        assert!(error.to_string().contains("\"installing gh\""), "{error}");
    }
}
