//! opencode's command line, and the files and variables that it relies on.

use std::ffi::OsString;
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::{Map, Value, json};

use super::history;
use crate::config::{self, Lead};
use crate::file;
use crate::harness::interface::Prepared;
use crate::harness::launch::ProjectTrust;
use crate::harness::launch::{CONTINUE, Launch};
use crate::harness::script::EmbeddedScript;
use crate::outcome::Expected;

pub const PROGRAM_VARIABLE: &str = "HANDOFF_OPENCODE_BIN";
const CONFIG_VARIABLE: &str = "OPENCODE_CONFIG_CONTENT";

const PLUGIN: EmbeddedScript = EmbeddedScript {
    name: "opencode",
    source: include_str!("plugin.mjs"),
};

/// opencode goes on when a plugin fails to load. So it runs as this agent, which has no tools until the plugin says so.
const AGENT: &str = "handoff";

pub fn lead() -> Lead {
    match config::path_variable(PROGRAM_VARIABLE) {
        Some(program) => Lead::plain(program),
        None => Lead::plain("opencode"),
    }
}

pub fn argv(launch: &Launch) -> Vec<OsString> {
    let mut argv = vec![OsString::from(&launch.lead.program)];
    argv.extend(["run", "--format", "json", "--auto", "--agent", AGENT].map(OsString::from));
    // Without a title it spends a model call on one.
    argv.extend(["--title".into(), AGENT.into()]);
    // Without a folder it believes a stale $PWD.
    argv.extend(["--dir".into(), launch.worktree.into()]);
    if let Some(model) = launch.model {
        argv.extend(["-m".into(), model.into()]);
    }
    if let Some(id) = launch.session_id {
        argv.extend(["-s".into(), id.into()]);
    }
    argv
}

pub fn prepare(launch: &Launch) -> Result<Prepared> {
    let plugin = PLUGIN.install(&launch.scripts_folder)?;
    file::make_folder(&launch.session_folder)?;
    let settings = launch.write_settings(json!({
        "agent": AGENT,
        "prompts": history::prompts_path(&launch.session_folder),
        "insertions": history::insertions_path(&launch.session_folder),
        "bareContinue": CONTINUE,
    }))?;
    let config = config_with_plugin(&plugin)?;
    let mut env = vec![settings, (CONFIG_VARIABLE, config.to_string().into())];
    if matches!(launch.trust, ProjectTrust::Refused) {
        env.push(("OPENCODE_DISABLE_PROJECT_CONFIG", "1".into()));
    }
    Ok(Prepared {
        env,
        expected: Expected {
            id: launch.session_id.map(str::to_owned),
            stamp: None,
        },
    })
}

/// The caller's inline config, if there is one, with the plugin and its agent added.
fn config_with_plugin(plugin: &Path) -> Result<Value> {
    let mut config = Value::Object(inline_config()?);
    let mut plugins = config["plugin"].as_array().cloned().unwrap_or_default();
    plugins.push(json!(plugin));
    config["plugin"] = plugins.into();
    let mut agents = config["agent"].as_object().cloned().unwrap_or_default();
    let agent = json!({"mode": "primary", "permission": {"*": "deny"}});
    agents.insert(AGENT.to_owned(), agent);
    config["agent"] = agents.into();
    Ok(config)
}

fn inline_config() -> Result<Map<String, Value>> {
    let json = std::env::var(CONFIG_VARIABLE).unwrap_or_default();
    if json.trim().is_empty() {
        return Ok(Map::new());
    }
    serde_json::from_str(&json)
        .with_context(|| format!("{CONFIG_VARIABLE} is not a JSON object; correct or unset it"))
}
