//! Format 1, in which a run's record held its printed result, and its way to today's format.
//!
//! Only `run.json` has to change. It takes over the cautions in autopilot's memory, the rest of which reads as it
//! is, as do assignments, messages, the index and timers.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

use super::index::Index;
use super::lock::JobLock;
use super::place::Place;
use super::record::{
    AssignmentId, CallRecord, ChangeSize, Changes, CheckFailure, Course, FinishedWork, IssueRecord,
    JobFlags, JobId, JobRecord, Models, Prompt, RunId, RunRecord, Streak, WorkspaceRecord,
};
use super::run_folder::RunFolder;
use crate::file::{self, StoredJson};
use crate::outcome::{
    Caution, CautionKind, GuardBlock, HarnessKind, Outcome, PrSummary, Reason, Stage, Status,
    Usage, Verification,
};
use crate::text;

#[derive(Deserialize)]
struct RecordV1 {
    id: JobId,
    created_at: Timestamp,
    result: ResultV1,
    place: Place,
    first_branch: Option<String>,
    pr: Option<u64>,
    assignment: Option<AssignmentId>,
    parent: Option<JobId>,
    settings: SettingsV1,
    issue_parts: BTreeSet<String>,
    pending: Vec<String>,
    pending_sent: usize,
    messages_sent: Vec<String>,
    prompts: usize,
    changes: Changes,
    streak: Option<Streak>,
}

#[derive(Deserialize)]
struct ResultV1 {
    status: Status,
    reason: Option<Reason>,
    summary: String,
    error: Option<String>,
    session_id: Option<String>,
    name: Option<String>,
    resumed: bool,
    repeated: bool,
    resets_at: Option<Timestamp>,
    retry_at: Option<Timestamp>,
    stage: Option<Stage>,
    role: String,
    harness: HarnessKind,
    model: Option<String>,
    worktree: Option<PathBuf>,
    branch: Option<String>,
    issue: Option<String>,
    issue_title: Option<String>,
    started_at: Timestamp,
    ended_at: Option<Timestamp>,
    usage: Usage,
    commits: Vec<String>,
    snapshot: Option<String>,
    patch: Option<PathBuf>,
    guard_blocks: Vec<GuardBlock>,
    verification: Vec<Verification>,
    pr: Option<PrSummary>,
}

/// These mixed flags with what the config said. They cannot be told apart, so all of them count as flags.
#[derive(Deserialize)]
struct SettingsV1 {
    model: Option<String>,
    model_is_default: bool,
    fallback_models: Vec<String>,
    verify: Vec<String>,
    max_cost: Option<f64>,
}

/// Rewrites each record of format 1. The first serial then marks the state folder as done.
pub fn upgrade(folders: &[RunFolder], index: &Index) -> Result<()> {
    if folders.is_empty() {
        return Ok(());
    }
    let mut highest_serial = 0;
    for folder in folders {
        // A record that is damaged, or that a live runner holds, stays as it is and hides no other.
        if let Ok(Some(record)) = rewrite(&folder.path) {
            highest_serial = highest_serial
                .max(record.serial)
                .max(record.last_call.serial);
        }
    }
    index.serial_above(highest_serial)?;
    Ok(())
}

fn rewrite(folder: &Path) -> Result<Option<JobRecord>> {
    let Some(_lock) = JobLock::take(&folder.join("lock"))? else {
        return Ok(None);
    };
    let path = folder.join("run.json");
    let Some(stored) = StoredJson::read(&path)? else {
        return Ok(None);
    };
    if stored.format == file::FORMAT {
        return Ok(Some(stored.parse()?));
    }
    let record = convert(&stored, folder)?;
    file::save(&path, &record)?;
    file::remove(&folder.join("task.md"))?;
    file::remove(&folder.join("costs"))?;
    Ok(Some(record))
}

/// Reads the `run.json` of format 1 in `folder`, with the files that went with it.
pub fn convert(stored: &StoredJson, folder: &Path) -> Result<JobRecord> {
    let old: RecordV1 = stored.parse()?;
    let mut texts = texts(&old, folder)?.into_iter();
    let total_usage = Usage {
        cost_usd: total_cost(folder)?.max(old.result.usage.cost_usd),
        ..old.result.usage
    };
    let lead = lead(&old);
    let last_call = last_call(&old);
    let mut course = Course::default();
    if let Some(report) = last_call.outcome.clone()
        && report.is_ready()
    {
        let content = old.changes.seen.as_ref().and_then(|seen| seen.content());
        course.work = Some(FinishedWork {
            checks: old.settings.verify.clone(),
            ..FinishedWork::new(report, content.map(str::to_owned))
        });
    }
    let result = old.result;
    let settings = old.settings;
    Ok(JobRecord {
        id: old.id,
        serial: serial(old.created_at),
        created_at: old.created_at,
        stage: result.stage,
        name: result.name,
        first_branch: old.first_branch,
        pr: old.pr,
        parent: old.parent,
        task: texts.next(),
        follow_ups: texts.collect(),
        issue: result.issue.map(|id| IssueRecord {
            id,
            title: result.issue_title,
            told: old.issue_parts,
            parts: Vec::new(),
        }),
        flags: JobFlags {
            model: if settings.model_is_default {
                None
            } else {
                settings.model
            },
            fallback_models: settings.fallback_models,
            verify: settings.verify,
            max_cost: settings.max_cost,
            ..JobFlags::default()
        },
        course: Box::new(course),
        lead,
        workspace: Box::new(WorkspaceRecord {
            root: result.worktree.unwrap_or_default(),
            branch: result.branch,
            place: old.place,
            assignment: old.assignment,
            size: ChangeSize {
                files: old.changes.originals.len(),
                ..ChangeSize::default()
            },
            changes: old.changes,
            commits: result.commits,
            has_patch: result.patch.is_some(),
            ..WorkspaceRecord::default()
        }),
        last_call: Box::new(last_call),
        total_usage,
        cautions: cautions(folder),
        pull_request: result.pr,
        streak: old.streak,
        ..JobRecord::default()
    })
}

/// Autopilot's memory held the files in which a fix had deleted tests or edited a workflow.
fn cautions(folder: &Path) -> Vec<Caution> {
    let stored = std::fs::read(folder.join("autopilot.json")).unwrap_or_default();
    let memory: Value = serde_json::from_slice(&stored).unwrap_or_default();
    let mut cautions = Vec::new();
    for (key, what) in [
        ("edited_workflows", "edited CI workflows"),
        ("deleted_tests", "deleted tests"),
    ] {
        let paths = Vec::<String>::deserialize(&memory["cautions"][key]).unwrap_or_default();
        if !paths.is_empty() {
            cautions.push(Caution {
                kind: CautionKind::ChecksWeakened,
                detail: format!("A fix {what}: {}.", paths.join(", ")),
            });
        }
    }
    cautions
}

fn lead(old: &RecordV1) -> RunRecord {
    let mut sent: Vec<Prompt> = old.pending.iter().map(|text| prompt(text)).collect();
    let pending = sent.split_off(old.pending_sent.min(sent.len()));
    let session_id = match old.result.harness {
        HarnessKind::Pi => Some(old.id.to_string()),
        HarnessKind::Opencode => old.result.session_id.clone(),
    };
    let settings = &old.settings;
    RunRecord {
        id: RunId(old.id.0),
        role: old.result.role.clone(),
        harness: old.result.harness,
        session_id,
        default_model: if settings.model_is_default {
            settings.model.clone()
        } else {
            None
        },
        pending,
        sent,
        messages_sent: old.messages_sent.clone(),
        prompts: old.prompts,
        ..RunRecord::default()
    }
}

fn last_call(old: &RecordV1) -> CallRecord {
    let result = &old.result;
    let mut summary = result.summary.as_str();
    if let Some(stage) = result.stage {
        summary = summary
            .strip_suffix(&format!(" ({stage}, single-agent)"))
            .unwrap_or(summary);
    }
    let outcome = Outcome {
        reason: result.reason,
        summary: summary.to_owned(),
        error: result.error.clone(),
        resets_at: result.resets_at,
        title: None,
    };
    CallRecord {
        serial: serial(result.started_at.max(old.created_at)),
        started_at: result.started_at,
        ended_at: result.ended_at,
        outcome: if result.status == Status::Running {
            None
        } else {
            Some(outcome)
        },
        retry_at: result.retry_at,
        models: Models {
            first: old.settings.model.clone(),
            fallbacks: old.settings.fallback_models.clone(),
        },
        checks: old.settings.verify.clone(),
        model: result.model.clone(),
        resumed: result.resumed,
        repeated: result.repeated,
        usage: result.usage,
        snapshot: result.snapshot.clone(),
        guard_blocks: result.guard_blocks.clone(),
        verification: result.verification.clone(),
        ..CallRecord::default()
    }
}

/// The index's entries were named by this time, so they stay right.
fn serial(time: Timestamp) -> u64 {
    u64::try_from(time.as_microsecond()).unwrap_or(0)
}

/// Format 1 kept what was to be sent as finished English.
fn prompt(text: &str) -> Prompt {
    if let Some(task) = tasks_in(text).first() {
        Prompt::Task((*task).to_owned())
    } else if let Some(failure) = check_failure(text) {
        Prompt::CheckFailed(failure)
    } else if text.starts_with("The checkout has changed") {
        Prompt::CheckoutChanged
    } else if text.starts_with("You stopped without") {
        Prompt::Reminder
    } else if text.starts_with("You are on the branch of pull request") {
        Prompt::Round(text.to_owned())
    } else {
        Prompt::IssuePart(text.to_owned())
    }
}

fn check_failure(text: &str) -> Option<CheckFailure> {
    let rest = text.strip_prefix("The job is not ready: `")?;
    let (command, rest) = rest.split_once("` failed with exit code ")?;
    let (exit_code, rest) = rest.split_once('.')?;
    let (_, output) = rest.split_once("<output>\n")?;
    Some(CheckFailure {
        command: command.to_owned(),
        exit_code: exit_code.parse().ok()?,
        output: output.strip_suffix("\n</output>")?.to_owned(),
    })
}

/// Each text that the job has had, the first one first. Only the latest was stored, but Pi's session holds the others.
fn texts(old: &RecordV1, folder: &Path) -> Result<Vec<String>> {
    let mut prompts = session_prompts(&folder.join("session/session.jsonl"))?;
    prompts.extend(old.pending.iter().cloned());
    let mut texts: Vec<String> = Vec::new();
    let latest = text::read_optional(&folder.join("task.md"))?;
    for text in prompts
        .iter()
        .flat_map(|prompt| tasks_in(prompt))
        .chain(latest.as_deref())
    {
        if !texts.iter().any(|known| known == text) {
            texts.push(text.to_owned());
        }
    }
    Ok(texts)
}

fn session_prompts(session: &Path) -> Result<Vec<String>> {
    let mut prompts = Vec::new();
    let Some(session) = file::optional(File::open(session))? else {
        return Ok(prompts);
    };
    for line in BufReader::new(session).split(b'\n') {
        let line = line?;
        if memchr::memmem::find(&line, br#""role":"user""#).is_some()
            && let Ok(entry) = serde_json::from_slice::<Value>(&line)
            && let Some(text) = entry["message"]["content"][0]["text"].as_str()
        {
            prompts.push(text.to_owned());
        }
    }
    Ok(prompts)
}

/// The tasks that a prompt begins with.
fn tasks_in(prompt: &str) -> Vec<&str> {
    let mut tasks = Vec::new();
    let mut rest = prompt;
    while let Some(opened) = rest.strip_prefix("<task>\n")
        && let Some((task, after)) = opened.split_once("\n</task>")
    {
        tasks.push(task);
        rest = after.trim_start();
    }
    tasks
}

fn total_cost(folder: &Path) -> Result<f64> {
    let ledger = file::optional(std::fs::read_to_string(folder.join("costs")))?.unwrap_or_default();
    let mut total = 0.0;
    for line in ledger.lines() {
        total += line.parse().unwrap_or(0.0);
    }
    Ok(total)
}
