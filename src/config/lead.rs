use anyhow::{Context, Result, bail};

use super::Config;
use crate::text;

/// Pi's options that would take the mode, the session or the prompt out of the runner's hands.
const RESERVED: [&str; 18] = [
    "--mode",
    "--print",
    "-p",
    "--continue",
    "-c",
    "--resume",
    "-r",
    "--session",
    "--session-id",
    "--session-dir",
    "--no-session",
    "--fork",
    "--export",
    "--list-models",
    "--help",
    "-h",
    "--version",
    "-v",
];

/// The Pi command line that leads start from.
#[derive(Clone, Debug, PartialEq)]
pub struct Lead {
    pub program: String,
    pub args: Vec<String>,
}

impl Lead {
    /// The command line in `lead.json`, if there is such a file.
    pub fn load(config: &Config) -> Result<Option<Self>> {
        let path = config.folder().join("lead.json");
        let parse = |json: String| {
            let words = serde_json::from_str(&json).context(r#"it must be a JSON array of strings, such as ["pi"]"#)?;
            Self::from_words(words)
        };
        text::read_optional(&path)?.map(parse).transpose().with_context(|| format!("bad {}", path.display()))
    }

    pub fn from_words(words: Vec<String>) -> Result<Self> {
        let mut words = words.into_iter();
        let Some(program) = words.next().filter(|word| !word.is_empty() && !word.starts_with('-')) else {
            bail!(r#"it must start with the program, such as ["pi"]"#);
        };
        let args: Vec<String> = words.collect();
        if let Some(name) = args.iter().filter_map(|arg| arg.split('=').next()).find(|name| RESERVED.contains(name)) {
            bail!("`{name}` is not allowed, because handoff sets Pi's mode and session itself; remove it");
        }
        Ok(Self { program, args })
    }
}
