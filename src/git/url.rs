//! Remotes' URLs.

/// Gives `host/path` in lower case, without scheme, credentials, port or `.git`, so that SSH and HTTPS agree.
/// A folder has no host, and gives `None`.
pub fn hosted(url: &str) -> Option<String> {
    let (authority, path) = split_authority(url)?;
    let host = host_of(authority);
    let path = path.trim_matches('/').trim_end_matches(".git");
    Some(format!("{host}/{path}").to_lowercase())
}

/// The host in `user:password@host:port`.
pub fn host_of(authority: &str) -> &str {
    let host_and_port = authority.rsplit('@').next().unwrap_or_default();
    host_and_port.split(':').next().unwrap_or_default()
}

fn split_authority(url: &str) -> Option<(&str, &str)> {
    match url.split_once("://") {
        Some(("file", _)) => None,
        Some((_, rest)) => Some(rest.split_once('/').unwrap_or((rest, ""))),
        None => {
            // git reads `host:path` as SSH, unless a slash comes before the colon.
            let (host, path) = url.split_once(':')?;
            if host.contains('/') {
                return None;
            }
            Some((host, path))
        }
    }
}
