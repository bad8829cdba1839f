//! Reporting to GitHub Actions: step outputs, a job summary and an annotation.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use super::result::RunResult;
use super::words;
use crate::{config, stderr, text};

/// This holds for each piece of text, since GitHub drops a summary over 1 MiB.
const SHOWN_BYTES: usize = 16 << 10;

/// Does nothing outside a workflow, and never changes the outcome.
pub fn publish(result: &RunResult) {
    let outputs_file = config::path_variable("GITHUB_OUTPUT");
    let summary_file = config::path_variable("GITHUB_STEP_SUMMARY");
    if let Some(path) = &outputs_file {
        append("GITHUB_OUTPUT", path, &outputs(result));
    }
    if let Some(path) = &summary_file {
        append("GITHUB_STEP_SUMMARY", path, &summary(result));
    }
    // The runner reads commands on stderr too, which leaves stdout to the result.
    if (outputs_file.is_some() || summary_file.is_some())
        && let Some(annotation) = annotation(result)
    {
        let _ = writeln!(std::io::stderr(), "{annotation}");
    }
}

fn append(variable: &str, path: &Path, content: &str) {
    let file = File::options().create(true).append(true).open(path);
    if let Err(error) = file.and_then(|mut file| file.write_all(content.as_bytes())) {
        stderr::note(format!(
            "cannot write {variable} ({}): {error}",
            path.display()
        ));
    }
}

fn outputs(result: &RunResult) -> String {
    let values = [
        ("status", Some(result.status.to_string())),
        ("reason", result.reason.map(|reason| reason.to_string())),
        ("session_id", result.session_id.clone()),
        ("retry_at", result.retry_at.map(|time| time.to_string())),
    ];
    let mut lines = Vec::new();
    for (name, value) in values {
        let value = value.unwrap_or_default().replace(char::is_control, "");
        lines.push(format!("{name}={value}\n"));
    }
    lines.concat()
}

fn summary(result: &RunResult) -> String {
    let blocks = result
        .guard_blocks
        .iter()
        .map(|block| format!("{}: {}", block.rule, block.command));
    let checks = result
        .verification
        .iter()
        .map(|check| format!("exit {}: {}", check.exit_code, check.command));
    let sections = [
        format!("\n## handoff: {}\n", result.headline()),
        section("Cautions", result.cautions.iter().map(ToString::to_string)),
        section("Summary", [result.summary.clone()]),
        section("Error", result.error.clone()),
        section("Run", facts(result)),
        section("Changed files", result.changed_files.clone()),
        section("Verification", checks),
        section("Refused by the guard", blocks),
    ];
    sections.concat()
}

fn facts(result: &RunResult) -> Vec<String> {
    let facts = [
        ("role", Some(result.role.clone())),
        ("name", result.name.clone()),
        ("branch", result.branch.clone()),
        ("pull request", result.pr.as_ref().map(|pr| pr.url.clone())),
        ("model", result.model.clone()),
        ("session", result.session_id.clone()),
        ("retry at", result.retry_at.map(|time| time.to_string())),
        ("usage", Some(words::usage(result.usage))),
    ];
    let mut lines = Vec::new();
    for (name, value) in facts {
        if let Some(value) = value {
            lines.push(format!("{name:<13} {value}"));
        }
    }
    lines
}

/// The lines go in a fence that they cannot close, so that they make no links, images or headings.
fn section(title: &str, lines: impl IntoIterator<Item = String>) -> String {
    let lines: Vec<String> = lines.into_iter().collect();
    let mut shown = text::printable(&text::mask(&lines.join("\n")));
    if shown.is_empty() {
        return shown;
    }
    if shown.len() > SHOWN_BYTES {
        shown = format!(
            "{}\n[cut; the result has the rest]",
            text::head(&shown, SHOWN_BYTES)
        );
    }
    format!("\n**{title}**\n\n{}\n", text::code_block("text", &shown))
}

/// Gives no annotation for `ready`, or for an outcome that only asks to try later.
fn annotation(result: &RunResult) -> Option<String> {
    let reason = result.reason?;
    if reason.is_transient() {
        return None;
    }
    let cause = result.error.as_ref().unwrap_or(&result.summary);
    let message = text::printable(&text::mask(cause));
    let escaped = text::head(&message, SHOWN_BYTES)
        .replace('%', "%25")
        .replace('\n', "%0A");
    Some(format!("::error title=handoff {reason}::{escaped}"))
}
