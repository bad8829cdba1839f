//! `lead.json`: the command line that starts Pi for a lead.

use std::path::Path;

use anyhow::{Context, Result, bail};

use super::paths;
use super::settings::Config;
use crate::text;

/// Pi's options that would take the mode, the session or the prompt out of the runner's hands.
const RESERVED: [&str; 19] = [
    "--",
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

/// Pi's options whose value is a path or a name, and so may end in `pi`.
const TAKE_A_NAME: [&str; 13] = [
    "--agent-dir",
    "--extension",
    "-e",
    "--skill",
    "--prompt-template",
    "--theme",
    "--system-prompt",
    "--append-system-prompt",
    "--provider",
    "--model",
    "--models",
    "--name",
    "-n",
];

/// The Pi command line that leads start from.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct Lead {
    pub program: String,
    /// The arguments up to Pi's name, if the program only starts Pi, as `npx` does.
    pub launcher_args: Vec<String>,
    pub args: Vec<String>,
}

impl Lead {
    pub fn plain(program: impl AsRef<Path>) -> Self {
        Self {
            program: program.as_ref().display().to_string(),
            launcher_args: Vec::new(),
            args: Vec::new(),
        }
    }

    pub fn words(&self) -> impl Iterator<Item = &str> {
        [&self.program]
            .into_iter()
            .chain(&self.launcher_args)
            .chain(&self.args)
            .map(String::as_str)
    }

    /// Whether the command line names Pi itself, and not some wrapper of the user's that may add to it.
    pub fn names_pi(&self) -> bool {
        is_pi(&self.program) || !self.launcher_args.is_empty()
    }

    /// The command line in `lead.json`, if there is such a file.
    pub fn load(config: &Config) -> Result<Option<Self>> {
        let path = config.folder().join("lead.json");
        let Some(json) = text::read_optional(&path)? else {
            return Ok(None);
        };
        let lead = Self::from_json(&json).with_context(|| format!("bad {}", path.display()))?;
        Ok(Some(lead))
    }

    fn from_json(json: &str) -> Result<Self> {
        let words = serde_json::from_str(json)
            .context(r#"it must be a JSON array of strings, such as ["pi"]"#)?;
        Self::from_words(words)
    }

    pub fn from_words(words: Vec<String>) -> Result<Self> {
        text::secrets::learn_arguments(&words);
        let mut words = words.into_iter();
        let program = words.next().unwrap_or_default();
        if program.is_empty() || program.starts_with('-') {
            bail!(r#"it must start with the program, such as ["pi"]"#);
        }
        let mut lead = Self::plain(paths::expand_home(&program));
        lead.args = words.collect();
        if !is_pi(&program)
            && let Some(pi_at) = position_of_pi(&lead.args)
        {
            lead.launcher_args = lead.args.drain(..=pi_at).collect();
        }
        for arg in &lead.args {
            let name = arg.split('=').next().unwrap_or_default();
            if RESERVED.contains(&name) {
                bail!(
                    "`{name}` is not allowed, because handoff sets Pi's mode and session itself; remove it"
                );
            }
        }
        Ok(lead)
    }
}

/// Where a launcher's arguments name Pi. The last name counts, since an earlier one may be the package to fetch.
fn position_of_pi(args: &[String]) -> Option<usize> {
    let mut found = None;
    let mut previous = "";
    for (position, word) in args.iter().enumerate() {
        if is_pi(word) && !word.starts_with('-') && !TAKE_A_NAME.contains(&previous) {
            found = Some(position);
        }
        previous = word;
    }
    found
}

/// Whether a word is Pi's program or its npm package, with any path and version.
fn is_pi(word: &str) -> bool {
    let file_name = word.rsplit('/').next().unwrap_or_default();
    let name = file_name.split('@').next().unwrap_or_default();
    matches!(name, "pi" | "pi-coding-agent")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Result<Lead> {
        Lead::from_words(line.split(' ').map(str::to_owned).collect())
    }

    #[test]
    fn a_launchers_options_are_not_pis() {
        let lead = parse("npx -p @earendil-works/pi-coding-agent@1 -- pi -e x").unwrap();
        assert_eq!(lead.args, ["-e", "x"]);
    }

    #[test]
    fn a_path_that_ends_in_pi_is_not_the_program() {
        for launcher in [
            "npx -y @earendil-works/pi-coding-agent",
            "sudo -u pi pi",
            "wrapper",
        ] {
            let args = "--api-key K --agent-dir ~/.config/pi -e x/pi --own=x/pi";
            let lead = parse(&format!("{launcher} {args}")).unwrap();
            assert_eq!(lead.args.join(" "), args, "{launcher}");
        }
    }

    #[test]
    fn an_option_that_sets_the_mode_is_refused() {
        for line in ["pi -p", "npx pi -p", "wrapper -p", "pi -p -e pi"] {
            let message = parse(line).unwrap_err().to_string();
            assert!(message.starts_with("`-p` is not allowed"), "{line}");
        }
    }
}
