//! A checkout's remotes, and what git says when it cannot reach one.

use anyhow::Result;

use super::checkout::Checkout;

const UNREACHABLE: [&str; 11] = [
    "Could not resolve",
    "Failed to connect",
    "Connection",
    "timed out",
    "Network is unreachable",
    "No route to host",
    "early EOF",
    // With a status, as in `RPC failed; HTTP 403`, the remote has answered.
    "RPC failed; curl",
    "returned error: 429",
    "returned error: 5",
    "did not finish",
];

pub struct GitRemote {
    pub name: String,
    pub url: String,
}

impl GitRemote {
    /// Lists the checkout's remotes, with `origin` first.
    pub fn list(checkout: &Checkout) -> Result<Vec<Self>> {
        let config = checkout
            .git(["config", "--get-regexp", r"^remote\..*\.url$"])
            .answer()?
            .unwrap_or_default();
        let mut remotes: Vec<Self> = config.lines().filter_map(Self::parse).collect();
        remotes.sort_by_key(|remote| remote.name != "origin");
        Ok(remotes)
    }

    fn parse(line: &str) -> Option<Self> {
        let (name, url) = line.strip_prefix("remote.")?.split_once(".url ")?;
        Some(Self {
            name: name.into(),
            url: url.into(),
        })
    }

    pub fn is_ssh(&self) -> bool {
        self.url.starts_with("ssh://") || (self.url.contains('@') && !self.url.contains("://"))
    }
}

/// Whether git's complaint is about the network, which may pass, and not about the remote's answer.
pub fn is_unreachable(complaint: &str) -> bool {
    UNREACHABLE.iter().any(|words| complaint.contains(words))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn trouble_on_the_way_is_told_from_the_remotes_refusal() {
        for complaint in [
            "ssh: connect to host example.com port 22: Network is unreachable",
            "ssh: connect to host example.com port 22: No route to host",
            "fatal: early EOF",
            "error: RPC failed; curl 92 HTTP/2 stream 5 was not closed cleanly: CANCEL (err 8)",
            "error: RPC failed; HTTP 502 curl 22 The requested URL returned error: 502",
            "fatal: unable to access 'https://example.com/a/': The requested URL returned error: 429",
        ] {
            assert!(is_unreachable(complaint), "{complaint}");
        }
        for complaint in [
            "git@example.com: Permission denied (publickey).",
            "error: RPC failed; HTTP 403 curl 22 The requested URL returned error: 403",
            "error: RPC failed; HTTP 413 curl 22 The requested URL returned error: 413",
        ] {
            assert!(!is_unreachable(complaint), "{complaint}");
        }
    }
}
