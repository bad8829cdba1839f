//! Opening a desk in another pane: Herdr's when inside Herdr, else tmux's.

use std::env;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use uuid::Uuid;

use crate::process::helper::Helper;
use crate::text;

/// A new pane needs the variables with these prefixes to reach the same programs, settings and state.
const SHARED_PREFIXES: [&str; 3] = ["HANDOFF_", "PI_", "XDG_"];

/// A variable whose name ends so holds a path. That is no secret, even if a password such as `postgres` is part of it.
const PATH_ENDINGS: [&str; 5] = ["PATH", "_BIN", "_DIR", "_DIRS", "_HOME"];

const DEADLINE: Duration = Duration::from_secs(30);

/// Runs `argv` in `folder` in a new pane, and says where that is.
pub fn detach(folder: &Path, label: &str, argv: &[String]) -> Result<String> {
    let variables = shared_variables();
    if env::var_os("HERDR_ENV").is_some_and(|value| value == "1") {
        in_herdr(folder, label, &variables, argv)
    } else {
        in_tmux(folder, label, &variables, argv)
    }
}

/// `NAME=value` words for the pane. They hold no secret, since every user of the machine can read a command line.
fn shared_variables() -> Vec<String> {
    let mut assignments = Vec::new();
    for (name, value) in env::vars_os() {
        let (Some(name), Some(value)) = (name.to_str(), value.to_str()) else {
            continue;
        };
        let has_prefix = SHARED_PREFIXES
            .iter()
            .any(|prefix| name.starts_with(prefix));
        if !has_prefix && name != "PATH" {
            continue;
        }
        let is_path = PATH_ENDINGS.iter().any(|ending| name.ends_with(ending));
        let assignment = format!("{name}={value}");
        if is_path || text::mask(&assignment) == assignment {
            assignments.push(assignment);
        }
    }
    assignments
}

fn in_herdr(folder: &Path, label: &str, variables: &[String], argv: &[String]) -> Result<String> {
    let mut create = Helper::new("herdr")
        .args(["workspace", "create", "--cwd"])
        .arg(folder)
        .args(["--label", label]);
    for assignment in variables {
        create = create.args(["--env", assignment]);
    }
    let answer = create.arg("--no-focus").deadline(DEADLINE).bytes()?;
    let answer: serde_json::Value =
        serde_json::from_slice(&answer).context("Herdr did not answer in JSON")?;
    let pane = answer["result"]["root_pane"]["pane_id"]
        .as_str()
        .context("Herdr named no pane")?;

    // Herdr types the command into a shell.
    let command = text::shell_words(argv.iter().map(String::as_str));
    Helper::new("herdr")
        .args(["pane", "run", pane, &command])
        .deadline(DEADLINE)
        .bytes()?;
    Ok(format!(
        "The desk is open in Herdr, in the workspace {label} (pane {pane})."
    ))
}

fn in_tmux(folder: &Path, label: &str, variables: &[String], argv: &[String]) -> Result<String> {
    let plain_label = label.replace(|letter: char| !letter.is_ascii_alphanumeric(), "-");
    let suffix = Uuid::new_v4().simple().to_string();
    let name = format!("handoff-{}-{}", text::head(&plain_label, 30), &suffix[..4]);

    // The script is one word, because tmux reads `;` and `#` in its own arguments.
    // It waits after a failed start, so that the error can be read.
    let folder = text::shell_words([&*folder.to_string_lossy()]);
    let command = text::shell_words(variables.iter().chain(argv).map(String::as_str));
    let script =
        format!("cd {folder} && env {command} || {{ echo 'Press Enter to close.'; read -r _; }}");
    Helper::new("tmux")
        .args(["new-session", "-d", "-s", &name, "--", "sh", "-c", &script])
        .deadline(DEADLINE)
        .bytes()?;

    let verb = if env::var_os("TMUX").is_some() {
        "switch-client"
    } else {
        "attach"
    };
    Ok(format!("The desk is open in tmux: tmux {verb} -t {name}"))
}
