//! The doctor's checks of Pi. They start it as a run would, and in place of a prompt ask what it would use.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::arguments::GivenArguments;
use super::installation::{OLDEST_NODE, OLDEST_PI, downloads_folder, node_requirement};
use super::trust::PiTrust;
use super::{command, start_failure};
use crate::config::Lead;
use crate::harness::checkup::{self, Checkup, Examination, WRAPPER_HINT};
use crate::harness::launch::{Interface, Launch, ProjectTrust, Wiring};
use crate::process::helper::Helper;
use crate::{process, text};

const QUESTIONS: &str = "{\"type\":\"get_state\"}\n{\"type\":\"get_available_models\"}\n";
const START_DEADLINE: Duration = Duration::from_secs(45);

/// What Pi says of the model that it would use.
struct ModelChoice {
    provider: String,
    id: String,
    has_credentials: bool,
}

pub fn examine(examination: &Examination, install_hint: &str) -> Vec<Checkup> {
    let node = Checkup::of(
        "node",
        checkup::version(&Lead::plain("node"), &OLDEST_NODE),
        format!("install {}, and put it on PATH", node_requirement()),
    );
    let pi = Checkup::of(
        "pi",
        checkup::version(examination.lead, &OLDEST_PI),
        format!("{install_hint}; {WRAPPER_HINT}"),
    );
    if !pi.passed() {
        return vec![node, pi];
    }
    // A Pi that runs may bring a Node of its own.
    let mut checks = vec![node.optional(), pi];
    match ask_for_model(examination) {
        Ok(choice) => {
            checks.push(Checkup::pass("extension", "Pi loads handoff's guard"));
            checks.push(login(examination, &choice));
        }
        Err(error) => checks.push(failed_start(&format!("{error:#}"))),
    }
    checks.extend(search_programs(examination.lead));
    checks.extend(skipped_project_files(examination));
    checks
}

/// An unattended Pi cannot ask whether to trust a project, and skips its files without a word.
fn skipped_project_files(examination: &Examination) -> Option<Checkup> {
    let skipped = PiTrust::read(&examination.lead.args).skipped_files(examination.folder);
    if skipped.is_empty() {
        return None;
    }
    let detail = format!(
        "Pi does not trust this project, so runs skip {}",
        skipped.join(", ")
    );
    let fix = "run `pi` in the main checkout and trust it (`/trust`); its worktrees then follow";
    Some(Checkup::fail("trust", &detail, fix).optional())
}

fn failed_start(cause: &str) -> Checkup {
    if start_failure::shows_unknown_model(cause) {
        return Checkup::fail("login", cause, "name a model that `pi --list-models` shows");
    }
    let fix =
        "mend or remove what Pi names, in its settings or in lead.json; `pi update` updates Pi";
    Checkup::fail("extension", cause, fix)
}

fn ask_for_model(examination: &Examination) -> Result<ModelChoice> {
    let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
    let id = uuid::Uuid::new_v4().to_string();
    let launch = Launch {
        lead: examination.lead,
        interface: Interface::Rpc,
        session_id: Some(&id),
        session_folder: scratch.path().join("session"),
        scripts_folder: scratch.path().join("scripts"),
        scratch: scratch.path(),
        worktree: examination.folder,
        trust: ProjectTrust::ByPath,
        model: examination.model,
        first_model: examination.model,
        thinking: None,
        tools: None,
        only_reads: false,
        withheld_tools: Vec::new(),
        prompt: "",
        wiring: Wiring::default(),
    };
    let output = launched_pi(examination, &launch)?
        .input(QUESTIONS)
        .deadline(START_DEADLINE)
        .output()?;
    read_choice(&String::from_utf8_lossy(&output.stdout)).with_context(|| {
        let stderr = String::from_utf8_lossy(&output.stderr);
        format!("Pi did not start: {}", text::tail(stderr.trim(), 2000))
    })
}

fn launched_pi(examination: &Examination, launch: &Launch) -> Result<Helper> {
    let args = command::argv(launch).split_off(1 + examination.lead.launcher_args.len());
    let mut pi = bare_pi(examination).args(args);
    for (name, value) in command::prepare(launch)?.env {
        pi = pi.env(name, value);
    }
    Ok(pi)
}

fn read_choice(stdout: &str) -> Option<ModelChoice> {
    let model = &answer(stdout, "get_state")?["model"];
    let usable = &answer(stdout, "get_available_models")?["models"];
    let provider = model["provider"].as_str().unwrap_or("unknown");
    let has_credentials = usable
        .as_array()?
        .iter()
        .any(|usable| usable["provider"] == provider);
    Some(ModelChoice {
        provider: provider.to_owned(),
        id: model["id"].as_str().unwrap_or("unknown").to_owned(),
        has_credentials,
    })
}

fn answer(stdout: &str, question: &str) -> Option<Value> {
    let response = stdout
        .lines()
        .filter_map(|line| serde_json::from_str::<Value>(line).ok())
        .find(|response| response["command"] == question)?;
    response.get("data").cloned()
}

fn login(examination: &Examination, choice: &ModelChoice) -> Checkup {
    let (whose, argument) = match choice.provider.as_str() {
        "unknown" => ("any provider", "PROVIDER"),
        provider => (provider, provider),
    };
    let fix = format!(
        "start `pi` and type /login (on a server, run `pi auth login {argument} --no-browser`), \
         or set the provider's API key {}",
        examination.keys_place
    );
    if !choice.has_credentials {
        return Checkup::fail("login", &format!("Pi has no credentials for {whose}"), fix);
    }
    let found = refresh_login(examination, whose)
        .map(|()| format!("Pi has credentials for {whose}/{}", choice.id));
    // Being offline looks the same as a revoked login, so this much is no failure.
    Checkup::of("login", found, fix).optional()
}

fn refresh_login(examination: &Examination, provider: &str) -> Result<()> {
    const INVALID: i32 = 2;
    let output = bare_pi(examination)
        .args(GivenArguments(examination.lead.args.clone()).agent_folder_option())
        .args(["auth", "check", "--provider", provider])
        .output()?;
    ensure!(
        output.status.code() != Some(INVALID),
        "`pi auth check --provider {provider}` cannot use the login"
    );
    Ok(())
}

/// Warns of each program that one of Pi's search tools needs and lacks. Pi downloads them, but only when it is online.
fn search_programs(lead: &Lead) -> Vec<Checkup> {
    let needs: [(&str, &[&str], &str); 2] = [
        ("grep", &["rg"], "install ripgrep"),
        ("find", &["fd", "fdfind"], "install fd"),
    ];
    let mut warnings = Vec::new();
    for (tool, names, fix) in needs {
        if !names.iter().any(|name| is_installed(name, lead)) {
            let program = names[0];
            let detail = format!(
                "`{program}` was not found, so the judge's `{tool}` tool fails unless Pi can download it"
            );
            warnings.push(Checkup::fail(program, &detail, fix).optional());
        }
    }
    warnings
}

fn is_installed(program: &str, lead: &Lead) -> bool {
    process::locate(program).is_some()
        || downloads_folder(&lead.args).is_some_and(|folder| folder.join(program).exists())
}

/// Pi with no arguments of its own, in a run's folder and environment.
fn bare_pi(examination: &Examination) -> Helper {
    let mut pi = checkup::question(&examination.lead.program)
        .args(&examination.lead.launcher_args)
        .folder(examination.folder);
    for name in &examination.config.run.unset_env {
        pi = pi.env_remove(name);
    }
    pi
}
