//! The secrets that this process knows of, and how they are kept out of what it prints.

use std::cmp::Reverse;
use std::path::Path;
use std::sync::{LazyLock, PoisonError, RwLock};

use regex_lite::Regex;

pub const MASK: &str = "***";

/// Shorter values are switches such as `true`, and masking them would shred ordinary text.
const SHORTEST_MASKED: usize = 6;

/// A shorter value could be in someone's work by chance.
const SHORTEST_KNOWN: usize = 12;

/// A shorter part of an address is taken for a name or a number.
const SHORTEST_TOKEN: usize = 20;

/// How the sample values in a file copied from `.env.example` begin.
const PLACEHOLDERS: [&str; 10] = [
    "<",
    "${",
    "your-",
    "your_",
    "changeme",
    "change-me",
    "change_me",
    "replace-",
    "replace_",
    "xxxx",
];

/// The longest come first, in case one secret holds another.
static SECRETS: LazyLock<RwLock<Vec<Secret>>> = LazyLock::new(|| {
    let mut secrets = in_environment();
    sort(&mut secrets);
    RwLock::new(secrets)
});

/// A secret-named variable or option. It has no `Debug`, so that no log can hold its value.
#[derive(Clone, PartialEq)]
pub struct Secret {
    pub name: String,
    value: String,
}

impl Secret {
    /// The variable, if its name is that of a secret and its value is long enough to be one.
    pub fn new(name: &str, value: &str) -> Option<Self> {
        let value = value.trim();
        if value.len() < SHORTEST_MASKED {
            return None;
        }
        let as_variable = name.to_uppercase().replace('-', "_");
        if !is_secret_name(&as_variable) || is_setting(&as_variable, value) {
            return None;
        }
        Some(Self {
            name: name.to_owned(),
            value: value.to_owned(),
        })
    }

    /// What to search for: the value or, since git compares by the line, the longest of its lines.
    pub fn telltale(&self) -> &str {
        let lines = self.value.lines().map(str::trim);
        lines.max_by_key(|line| line.len()).unwrap_or_default()
    }

    pub fn is_in(&self, bytes: &[u8]) -> bool {
        memchr::memmem::find(bytes, self.telltale().as_bytes()).is_some()
    }
}

/// The secrets that no change may add: those of the environment, and those that have been learnt.
pub fn known() -> Vec<Secret> {
    let secrets = SECRETS.read().unwrap_or_else(PoisonError::into_inner);
    secrets
        .iter()
        .filter(|secret| secret.telltale().chars().count() >= SHORTEST_KNOWN)
        .cloned()
        .collect()
}

/// Whether a file is named like `.env`, `.env.local`, `.envrc` or `prod.env`.
pub fn is_env_file(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.starts_with(".env") || path.extension().is_some_and(|ending| ending == "env")
}

/// From now on, the secrets of this `.env` file are masked and known. Any other file is passed over.
pub fn learn(path: &Path) {
    // A password manager may serve `.env` through a pipe, on which a read would wait.
    let is_small_file = path
        .metadata()
        .is_ok_and(|file| file.is_file() && file.len() <= 1 << 20);
    if !is_env_file(path) || !is_small_file {
        return;
    }
    let Ok(bytes) = std::fs::read(path) else {
        return;
    };
    let (text, _, _) = encoding_rs::UTF_8.decode(&bytes);
    add(in_env_file(&text));
}

/// From now on, the secrets that these arguments give, as `--api-key VALUE` or `API_KEY=VALUE`, are masked and known.
pub fn learn_arguments(arguments: &[String]) {
    add(in_arguments(arguments));
}

fn add(found: Vec<Secret>) {
    let mut secrets = SECRETS.write().unwrap_or_else(PoisonError::into_inner);
    for secret in found {
        if !secrets.contains(&secret) {
            secrets.push(secret);
        }
    }
    sort(&mut secrets);
}

/// Hides the values of secret-named variables, and credentials in URLs.
pub fn mask(text: &str) -> String {
    let secrets = SECRETS.read().unwrap_or_else(PoisonError::into_inner);
    let mut masked = text.to_owned();
    for secret in secrets.iter() {
        masked = masked.replace(&secret.value, MASK);
    }
    mask_url_credentials(&masked)
}

fn sort(secrets: &mut [Secret]) {
    secrets.sort_by_key(|secret| Reverse(secret.value.len()));
}

fn in_environment() -> Vec<Secret> {
    std::env::vars_os()
        .filter_map(|(name, value)| Secret::new(&name.to_string_lossy(), &value.to_string_lossy()))
        .collect()
}

/// Values are taken as they are written. A dotenv library would expand a `$` in a password.
fn in_env_file(text: &str) -> Vec<Secret> {
    static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| {
        let name = r"(?m)^[ \t]*(?:export[ \t]+)?([\w.]+)[ \t]*=(?:[ \t]+#.*$|[ \t]*)";
        let value = r#"(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|(.*?)(?:[ \t]+#.*)?$)"#;
        Regex::new(&format!("{name}{value}")).expect("the pattern is valid")
    });
    let mut secrets = Vec::new();
    for assignment in ASSIGNMENT.captures_iter(&text.replace("\r\n", "\n")) {
        let mut parts = assignment.iter().skip(1).flatten();
        if let Some(name) = parts.next()
            && let Some(value) = parts.next()
            && !is_placeholder(value.as_str())
        {
            secrets.extend(Secret::new(name.as_str(), value.as_str()));
        }
    }
    secrets
}

fn in_arguments(arguments: &[String]) -> Vec<Secret> {
    let mut secrets = Vec::new();
    for (position, argument) in arguments.iter().enumerate() {
        if let Some((name, value)) = argument.split_once('=') {
            secrets.extend(Secret::new(name, value));
        } else if argument.starts_with("--")
            && let Some(value) = arguments.get(position + 1)
            && !value.starts_with('-')
        {
            secrets.extend(Secret::new(argument, value));
        }
    }
    secrets
}

fn is_placeholder(value: &str) -> bool {
    let value = value.to_lowercase();
    PLACEHOLDERS.iter().any(|start| value.starts_with(start))
}

fn is_secret_name(name: &str) -> bool {
    const PLACES: [&str; 4] = ["FILE", "PATH", "DIR", "SOCK"];
    let words: Vec<&str> = name.split('_').collect();
    let names_a_place = words.last().is_some_and(|last| PLACES.contains(last));
    if names_a_place || name.starts_with("GIT_CONFIG_KEY_") {
        return false;
    }
    words.into_iter().any(is_secret_word)
}

/// `AUTH_URL` and `TOKEN_ISSUER` only say where or how to log in, so honest work may hold their values.
fn is_setting(name: &str, value: &str) -> bool {
    const SETTINGS: [&str; 8] = [
        "_HOST",
        "_DOMAIN",
        "_PROVIDER",
        "_METHOD",
        "_TYPE",
        "_ALGORITHM",
        "_HEADER_NAME",
        "_AUDIENCE",
    ];
    const ADDRESSES: [&str; 4] = ["_URL", "_URI", "_ENDPOINT", "_ISSUER"];
    let ends_in = |endings: &[&str]| endings.iter().any(|ending| name.ends_with(ending));
    ends_in(&SETTINGS) || (ends_in(&ADDRESSES) && !may_hold_a_token(value))
}

/// An address can hold one as a login, in its query, or as a long part of its path.
fn may_hold_a_token(address: &str) -> bool {
    let after_scheme = address.rsplit("://").next().unwrap_or_default();
    address.contains(['@', '?']) || after_scheme.split('/').skip(1).any(looks_random)
}

fn looks_random(part: &str) -> bool {
    let is_words = part
        .bytes()
        .all(|byte| byte.is_ascii_lowercase() || b"-_.".contains(&byte));
    part.len() >= SHORTEST_TOKEN && !is_words
}

fn is_secret_word(word: &str) -> bool {
    const WORDS: [&str; 4] = ["AUTH", "PASS", "PAT", "COOKIE"];
    const ENDINGS: [&str; 9] = [
        "KEY",
        "TOKEN",
        "SECRET",
        "SECRETS",
        "PASSWORD",
        "PASSWD",
        "PASSPHRASE",
        "CREDENTIAL",
        "CREDENTIALS",
    ];
    WORDS.contains(&word) || ENDINGS.iter().any(|ending| word.ends_with(ending))
}

fn mask_url_credentials(text: &str) -> String {
    let mut parts = text.split("://");
    let mut masked = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        masked.push_str("://");
        let authority = part.split(ends_authority).next().unwrap_or_default();
        match authority.rsplit_once('@') {
            Some((credentials, _host)) if credentials != "git" => {
                masked.push_str(MASK);
                masked.push_str(&part[credentials.len()..]);
            }
            _ => masked.push_str(part),
        }
    }
    masked
}

fn ends_authority(character: char) -> bool {
    matches!(character, '/' | '"' | '<' | '>') || character.is_whitespace()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn where_to_log_in_is_no_secret_unless_the_address_holds_one() {
        for (name, value, is_secret) in [
            ("AUTH_URL", "http://localhost:3000/api/auth", false),
            ("FIREBASE_AUTH_DOMAIN", "my-shop.example.com", false),
            ("AUTH_PROVIDER", "active-directory", false),
            ("TOKEN_ENDPOINT", "https://example.com/oauth/token", false),
            ("AUTH_URL", "https://example.com/in?code=abc123", true),
            ("AUTH_URL", "force://id:abc123@example.com", true),
            (
                "SECRET_URL",
                "https://example.com/q7w8e9r0t1y2u3i4o5p6",
                true,
            ),
            (
                "SECRET_URL",
                "https://a.example/5f2b1c3e-1111-2222-3333",
                true,
            ),
            (
                "AUTH_URL",
                "https://dev-12345678.example.com/openid-configuration",
                false,
            ),
            ("AUTH_SECRET", "http://localhost:3000", true),
        ] {
            assert_eq!(Secret::new(name, value).is_some(), is_secret, "{value}");
        }
    }

    #[test]
    fn an_address_after_a_quoted_url_is_not_taken_for_its_login() {
        let json = r#"{"site":"https://example.com","mail":"me@example.com"}"#;
        assert_eq!(mask_url_credentials(json), json);
    }

    #[test]
    fn secret_names_are_told_from_others() {
        for name in [
            "GH_TOKEN",
            "OPENAI_API_KEY",
            "PGPASSWORD",
            "AWS_SECRET_ACCESS_KEY",
            "npm_config__authToken",
        ] {
            assert!(Secret::new(name, "hunter2").is_some(), "{name}");
        }
        for name in [
            "PATH",
            "GIT_AUTHOR_NAME",
            "SSH_AUTH_SOCK",
            "KEYBOARD",
            "GIT_CONFIG_KEY_0",
            "TOKEN_FILE",
        ] {
            assert!(Secret::new(name, "hunter2").is_none(), "{name}");
        }
    }

    #[test]
    fn credentials_in_urls_are_hidden() {
        assert_eq!(
            mask_url_credentials(
                "git push https://me:p@ss@example.com/a@b ssh://git@example.com/r"
            ),
            "git push https://***@example.com/a@b ssh://git@example.com/r"
        );
    }

    #[test]
    fn env_files_are_read_as_people_write_them() {
        let cases: [(&str, &[&str]); 11] = [
            ("API_KEY=abc123def", &["abc123def"]),
            ("\r\nexport API_KEY = abc123def \r\n", &["abc123def"]),
            ("API_KEY=abc#123def # live", &["abc#123def"]),
            ("API_KEY=\"abc 123 # def\" # live", &["abc 123 # def"]),
            ("DB_PASSWORD='pa$$word'\nPORT=30000000", &["pa$$word"]),
            (
                "KEY=\"first\r\nsecond\"\nPAT=another",
                &["first\nsecond", "another"],
            ),
            ("API_KEY=\nNAME=something", &[]),
            ("API_KEY= # ask the team for one", &[]),
            ("# API_KEY=abc123def", &[]),
            ("API_KEY=your-api-key-here", &[]),
            ("API_KEY=${OTHER_API_KEY}", &[]),
        ];
        for (text, expected) in cases {
            let secrets = in_env_file(text);
            let values: Vec<&str> = secrets.iter().map(|secret| &*secret.value).collect();
            assert_eq!(values, expected, "{text}");
        }
    }

    #[test]
    fn a_command_line_gives_secrets_by_their_names() {
        let line = "env API_KEY=first1 pi --api-key second --token=third3 --key-file fourth --no-auth --model fifth5";
        let arguments: Vec<String> = line.split(' ').map(str::to_owned).collect();
        let secrets = in_arguments(&arguments);
        let values: Vec<&str> = secrets.iter().map(|secret| &*secret.value).collect();
        assert_eq!(values, ["first1", "second", "third3"]);
    }

    #[test]
    fn a_learnt_value_is_masked_and_is_known_if_it_is_long() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join(".env.local");
        let text = "\u{feff}LONG_TEST_KEY=q7w8e9r0t1y2\nSHORT_TEST_KEY=z1x2c3v4b5n\n";
        std::fs::write(&file, text).unwrap();
        learn(&file);
        assert_eq!(mask("q7w8e9r0t1y2 z1x2c3v4b5n"), "*** ***");
        assert!(known().iter().any(|secret| secret.name == "LONG_TEST_KEY"));
        assert!(!known().iter().any(|secret| secret.name == "SHORT_TEST_KEY"));
    }

    #[test]
    fn a_key_of_many_lines_is_found_in_a_patch_and_not_by_its_heading() {
        let body = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcw";
        let value = format!("-----BEGIN KEY-----\n{body}\n-----END KEY-----");
        let secret = Secret::new("SIGNING_KEY", &value).unwrap();
        assert!(secret.is_in(format!("+-----BEGIN KEY-----\r\n+{body}\r\n").as_bytes()));
        assert!(!secret.is_in(b"+-----BEGIN KEY-----\n"));
    }
}
