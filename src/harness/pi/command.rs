//! Pi's command line, and the files that it relies on.

use std::ffi::OsString;
use std::path::Path;

use anyhow::{Context, Result, bail};
use serde_json::json;

use super::arguments::{GivenArguments, provider_of};
use super::installation::PROGRAM_VARIABLE;
use super::trust::{self, PiTrust};
use super::{session, spill};
use crate::config::{self, Config, Lead};
use crate::file;
use crate::harness::interface::{Prepared, Seat};
use crate::harness::launch::{Interface, Launch, ProjectTrust};
use crate::harness::script::EmbeddedScript;
use crate::outcome::{Expected, REPORT_TOOL};
use crate::role;

const EXTENSION: EmbeddedScript = EmbeddedScript {
    name: "pi",
    source: include_str!("extension.mjs"),
};

/// Only the extension makes this flag known, so a Pi without it exits before any model call.
pub const PROOF_FLAG: &str = "--handoff-guard";

/// How the name of every MCP tool begins.
const MCP_PREFIX: &str = "mcp__";

/// What an agent starts from. Only a lead gets all of `lead.json`'s arguments, and only a desk `[agent] command`.
pub fn lead(config: &Config, seat: Seat) -> Result<Lead> {
    let mut lead = match (Lead::load(config)?, &config.agent.command) {
        (Some(lead), _) if seat.is_lead => lead,
        (Some(lead), _) => for_other_roles(lead),
        (None, Some(command)) if seat.at_desk => {
            Lead::from_words(shlex::split(command).unwrap_or_default())
                .with_context(|| format!("bad [agent] command in {}", config.path.display()))?
        }
        (None, _) => Lead::plain("pi"),
    };
    if Path::new(&lead.program).ends_with("opencode") {
        bail!(
            "this needs Pi, but the config names opencode as the agent; change it, or run `handoff reconfigure`"
        );
    }
    if let Some(program) = config::path_variable(PROGRAM_VARIABLE) {
        lead = Lead {
            args: lead.args,
            ..Lead::plain(program)
        };
    }
    Ok(lead)
}

/// Other roles share the lead's Pi and its `--agent-dir`. A wrapper may add any option, so they get plain `pi` for one.
fn for_other_roles(lead: Lead) -> Lead {
    let args = GivenArguments(lead.args.clone()).agent_folder_option();
    if lead.names_pi() {
        Lead { args, ..lead }
    } else {
        Lead {
            args,
            ..Lead::plain("pi")
        }
    }
}

/// The model that `lead`'s own arguments choose.
pub fn model_of(lead: &Lead) -> Option<String> {
    GivenArguments(lead.args.clone()).take_model()
}

pub fn prepare(launch: &Launch) -> Result<Prepared> {
    let id = launch.session_id.unwrap_or_default();
    let stamp = session::prepare(&launch.session_folder, id, launch.worktree)?;
    EXTENSION.install(&launch.scripts_folder)?;
    // A desk's stdin is the person's, and an argument cannot hold every prompt, so the extension sends it from a file.
    let opening_prompt = launch.scratch.join("opening-prompt");
    if launch.interface == Interface::Desk {
        file::write(&opening_prompt, launch.prompt)?;
    }
    let settings = launch.write_settings(json!({
        "id": id,
        "stamp": stamp,
        "openingPrompt": opening_prompt,
        "spillList": spill::list_path(&launch.session_folder),
    }))?;
    Ok(Prepared {
        env: vec![settings],
        expected: Expected {
            id: Some(id.to_owned()),
            stamp: Some(stamp),
        },
    })
}

pub fn argv(launch: &Launch) -> Vec<OsString> {
    let mut line = PiCommandLine {
        launch,
        given: GivenArguments(launch.lead.args.clone()),
        own: Vec::new(),
    };
    line.choose_mode();
    line.set("--session-id", launch.session_id.unwrap_or_default());
    line.set("--session-dir", &launch.session_folder);
    line.choose_model();
    line.choose_thinking();
    line.choose_tools();
    line.withhold_tools();
    line.choose_trust();
    line.set("-e", EXTENSION.path(&launch.scripts_folder));
    line.own.push(PROOF_FLAG.into());
    line.words()
}

/// A command line in the making: what is left of the user's arguments, and then the runner's own.
struct PiCommandLine<'a> {
    launch: &'a Launch<'a>,
    given: GivenArguments,
    own: Vec<OsString>,
}

impl PiCommandLine<'_> {
    fn set(&mut self, name: &str, value: impl Into<OsString>) {
        self.own.push(name.into());
        self.own.push(value.into());
    }

    fn choose_mode(&mut self) {
        let mode = match self.launch.interface {
            Interface::Stream => "json",
            Interface::Rpc => "rpc",
            Interface::Desk => return,
        };
        self.own.push("-p".into());
        self.set("--mode", mode);
    }

    fn choose_trust(&mut self) {
        let is_trusted = match &self.launch.trust {
            ProjectTrust::ByPath => None,
            ProjectTrust::AsIn(main) => {
                PiTrust::read(&self.given.0).carried_over(main, self.launch.worktree)
            }
            ProjectTrust::Refused => {
                self.given.take_flag(&trust::APPROVE);
                Some(false)
            }
        };
        match is_trusted {
            Some(true) => self.own.push(trust::APPROVE[0].into()),
            Some(false) => self.own.push(trust::NO_APPROVE[0].into()),
            None => {}
        }
    }

    fn choose_model(&mut self) {
        let Some(model) = self.launch.model else {
            return;
        };
        if !self.key_belongs_to(model) {
            self.given.take(&["--api-key"]);
        }
        self.given.take_model();
        self.set("--model", model);
    }

    /// Pi sends `--api-key` to whichever provider it uses, but the key is that of the provider that came with it.
    fn key_belongs_to(&self, model: &str) -> bool {
        let mut given = self.given.clone();
        let named_provider = given.take(&["--provider"]);
        let named_model = given.take_model();
        let owner = named_provider
            .as_deref()
            .or(named_model.as_deref().and_then(provider_of))
            .or(self.launch.first_model.and_then(provider_of));
        match (owner, provider_of(model)) {
            (Some(owner), Some(provider)) => owner == provider,
            _ => self.launch.first_model == Some(model),
        }
    }

    fn choose_thinking(&mut self) {
        // A level in the model's own name is the most particular choice, but Pi lets `--thinking` beat it.
        if self.launch.model.is_some_and(names_thinking_level) {
            self.given.take(&["--thinking"]);
        } else if let Some(level) = self.launch.thinking {
            self.given.take(&["--thinking"]);
            self.set("--thinking", level);
        }
    }

    fn choose_tools(&mut self) {
        let wants_none = self.given.take_flag(&["--no-tools", "-nt"]);
        let given_list = self.given.take(&["--tools", "-t"]);
        let mut names = match (self.launch.tools, given_list) {
            (Some(tools), _) => without_other_mcp_tools(tools),
            (None, Some(changes)) if changes.starts_with(['+', '-']) => {
                return self.set("--tools", changes);
            }
            (None, Some(list)) => vec![list],
            (None, None) if wants_none => without_other_mcp_tools(&[]),
            (None, None) => return,
        };
        // Pi's allow-list hides the tools of extensions too, so handoff's own join it.
        for tool in &self.launch.wiring.coordination {
            names.push(tool.name.to_owned());
        }
        names.push(REPORT_TOOL.to_owned());
        self.set("--tools", names.join(","));
    }

    fn withhold_tools(&mut self) {
        let gets_mcp_tools = match self.launch.tools {
            Some(tools) => tools.iter().any(|tool| may_name_mcp_tool(tool)),
            // An MCP server runs outside the sandbox, so a read-only role gets only the tools that it names.
            None => !self.launch.only_reads,
        };
        if !gets_mcp_tools {
            self.own.push("--no-mcp".into());
        }
        if !self.launch.only_reads {
            return;
        }
        let mut names = self.launch.withheld_tools.clone();
        // `--no-mcp` does not bind an extension that replaces Pi's own MCP support.
        if self.launch.tools.is_none() {
            names.push("mcp__*");
        }
        let given_list = self.given.take(&["--exclude-tools", "-xt"]);
        names.extend(given_list.as_deref());
        self.set("--exclude-tools", names.join(","));
    }

    fn words(self) -> Vec<OsString> {
        let lead = Lead {
            args: self.given.0,
            ..self.launch.lead.clone()
        };
        lead.words().map(OsString::from).chain(self.own).collect()
    }
}

fn names_thinking_level(model: &str) -> bool {
    role::without_thinking_level(model) != model
}

/// Pi keeps every MCP tool unless the list names one, so this adds a name that none has.
fn without_other_mcp_tools(tools: &[String]) -> Vec<String> {
    let mut names = tools.to_vec();
    names.push(MCP_PREFIX.to_owned());
    names
}

/// Pi's tools for MCP resources have `mcp` elsewhere in their names, and a pattern may match any tool.
fn may_name_mcp_tool(entry: &str) -> bool {
    entry.contains("mcp") || entry.contains('*')
}
