//! One role file: YAML front matter, then the brief.

use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::Deserialize;
use serde::de::IntoDeserializer;
use serde_json::Value;
use serde_saphyr::Spanned;

use super::git_right::GitRight;
use crate::text;

const FIELDS: [&str; 7] = [
    "name",
    "description",
    "model",
    "thinking",
    "tools",
    "agents",
    "git",
];
const THINKING_LEVELS: [&str; 7] = ["off", "minimal", "low", "medium", "high", "xhigh", "max"];
const BUILT_IN_TOOLS: [&str; 8] = [
    "read",
    "bash",
    "powershell",
    "edit",
    "write",
    "grep",
    "find",
    "ls",
];

/// What one file sets. A field that is `None` is inherited.
#[derive(Debug, Default, PartialEq)]
pub struct RoleLayer {
    pub name: String,
    pub description: Option<String>,
    pub model: Option<String>,
    pub thinking: Option<String>,
    pub tools: Option<Vec<String>>,
    pub agents: Option<Vec<String>>,
    pub git: Option<GitRight>,
    pub brief: Option<String>,
}

impl RoleLayer {
    pub fn parse(default_name: &str, text: &str) -> Result<Self> {
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let (front_matter, body) = split(&text)?;
        let mut layer = Self {
            name: default_name.to_owned(),
            ..Self::default()
        };
        if !body.trim().is_empty() {
            layer.brief = Some(body.trim().to_owned());
        }
        for (key, field) in parse_fields(front_matter)? {
            let line = field.referenced.line();
            layer
                .set(&key.to_lowercase(), &field.value)
                .with_context(|| format!("line {line}: `{key}`"))?;
        }
        Ok(layer)
    }

    fn set(&mut self, key: &str, value: &Value) -> Result<()> {
        match key {
            "name" => self.name = role_name(word(value)?)?,
            "description" => self.description = Some(word(value)?.to_owned()),
            "model" => self.model = unless_blank(word(value)?),
            "thinking" => self.thinking = Some(thinking_level(word(value)?)?),
            "git" => self.git = Some(git_right(word(value)?)?),
            "tools" => self.tools = Some(list(value, tool_name)?),
            "agents" => self.agents = Some(list(value, role_name)?),
            _ => {
                let nearest = text::nearest(key, FIELDS).unwrap_or_default();
                bail!("unknown field; did you mean `{nearest}`?");
            }
        }
        Ok(())
    }
}

/// Gives the front matter and the body. The first keeps its opening line, so that YAML's line numbers are the file's.
fn split(text: &str) -> Result<(&str, &str)> {
    let mut is_open = false;
    let mut offset = 0;
    for line in text.split_inclusive('\n') {
        let is_fence = line.trim_end() == "---";
        if is_fence && is_open {
            return Ok((&text[..offset], &text[offset + line.len()..]));
        }
        is_open |= is_fence;
        if !is_open && !line.trim().is_empty() {
            break;
        }
        offset += line.len();
    }
    ensure!(
        is_open,
        "line 1: a role file starts with front matter between two `---` lines"
    );
    bail!("line 1: the front matter is never closed; add a `---` line after it")
}

fn parse_fields(front_matter: &str) -> Result<BTreeMap<String, Spanned<Value>>> {
    let options = serde_saphyr::options! { strict_booleans: true, with_snippet: false };
    let fields: Option<_> = serde_saphyr::from_str_with_options(front_matter, options)
        .map_err(|error| anyhow!("{error}"))?;
    Ok(fields.unwrap_or_default())
}

fn word(value: &Value) -> Result<&str> {
    let word = value.as_str().context("it must be text")?;
    Ok(word.trim())
}

fn unless_blank(word: &str) -> Option<String> {
    (!word.is_empty()).then(|| word.to_owned())
}

/// Reads a YAML list, or names with commas between them.
fn list(value: &Value, parse: fn(&str) -> Result<String>) -> Result<Vec<String>> {
    const NOT_A_LIST: &str =
        "it must be a list of names; write [] for none, or leave the field out to inherit";
    match value {
        Value::Array(items) => items
            .iter()
            .map(|item| parse(item.as_str().context(NOT_A_LIST)?))
            .collect(),
        Value::String(names) => names
            .split([',', ' '])
            .filter(|name| !name.is_empty())
            .map(parse)
            .collect(),
        _ => bail!(NOT_A_LIST),
    }
}

fn thinking_level(word: &str) -> Result<String> {
    let level = word.to_lowercase();
    ensure!(
        THINKING_LEVELS.contains(&level.as_str()),
        "use one of {}",
        THINKING_LEVELS.join(", ")
    );
    Ok(level)
}

/// A model's name less the level that it may end in, as `provider/id:high` does.
pub fn without_thinking_level(model: &str) -> &str {
    match model.rsplit_once(':') {
        Some((name, level)) if THINKING_LEVELS.contains(&level) => name,
        _ => model,
    }
}

fn git_right(word: &str) -> Result<GitRight, serde::de::value::Error> {
    GitRight::deserialize(word.to_lowercase().into_deserializer())
}

fn role_name(name: &str) -> Result<String> {
    let is_plain = name
        .chars()
        .all(|letter| letter.is_alphanumeric() || "-_.".contains(letter));
    ensure!(
        is_plain && name.starts_with(char::is_alphanumeric),
        "`{name}` is not a role name; use letters, digits and hyphens"
    );
    Ok(name.to_lowercase())
}

/// Pi passes over a tool name that it does not know, so `Read` would silently offer nothing.
fn tool_name(name: &str) -> Result<String> {
    ensure!(
        name.starts_with(char::is_alphanumeric) && !name.contains([',', ' ']),
        "`{name}` is not a tool name"
    );
    let lower_case = name.to_lowercase();
    if BUILT_IN_TOOLS.contains(&lower_case.as_str()) {
        return Ok(lower_case);
    }
    Ok(name.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_read_as_meant() {
        let clean = RoleLayer::parse(
            "scout",
            "---\ntools: [read, grep]\ngit: read-only\nthinking: off\n---\nLook.\nTell.\n",
        );
        let saved = "\r\n--- \r\nTools: Read, grep\r\n\r\ngit: Read-Only\r\nthinking: Off\r\n---\r\n\r\nLook.\r\nTell.";
        assert_eq!(RoleLayer::parse("scout", saved).unwrap(), clean.unwrap());
        assert_eq!(
            RoleLayer::parse("scout", "---\n---\n").unwrap(),
            RoleLayer {
                name: "scout".into(),
                ..RoleLayer::default()
            }
        );
    }

    #[test]
    fn an_error_names_the_line_and_the_cause() {
        for (text, expected) in [
            ("Look.", "line 1: a role file starts with front matter"),
            ("---\ngit: push", "line 1: the front matter is never closed"),
            (
                "---\nname: a\ntool: []\n---",
                "line 3: `tool`: unknown field; did you mean `tools`?",
            ),
            (
                "---\n\ngit: all\n---",
                "line 3: `git`: unknown variant `all`, expected one of `read-only`",
            ),
            (
                "---\ntools:\n---",
                "line 2: `tools`: it must be a list of names",
            ),
            (
                "---\nthinking: hard\n---",
                "line 2: `thinking`: use one of off",
            ),
            ("---\nname: a\ndescription: b: c\n---", "line 3"),
        ] {
            let message = format!("{:#}", RoleLayer::parse("a", text).unwrap_err());
            assert!(message.contains(expected), "{message}");
        }
    }
}
