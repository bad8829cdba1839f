//! opencode's event stream, with the lines of type `handoff` that the plugin adds for what opencode does not say.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

use crate::harness::lines::parse;
use crate::harness::tool_input::{digest, start_call};
use crate::outcome::provider::ProviderError;
use crate::outcome::{Event, Note, Outcome, REPORT_TOOL, Reason, Report, Stop, Usage};

/// opencode would sit out any wait in silence. Past these, the wait is the runner's to decide, as it is with Pi.
const MOST_RETRIES: u32 = 3;
const LONGEST_RETRY_WAIT_SECONDS: u64 = 60;

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum PluginNote {
    Loaded,
    Prompt(String),
    /// The agent is given these messages.
    Mail(String),
    Turn {
        session: String,
    },
    ToolStarted {
        id: String,
        name: String,
        #[serde(default)]
        args: Value,
    },
    Reported {
        id: String,
        report: Report,
    },
    Retry {
        message: String,
        attempt: u32,
        seconds: u64,
    },
    Done,
    Alive,
}

#[derive(Deserialize)]
struct StreamLine {
    r#type: String,
    #[serde(rename = "sessionID")]
    session: Option<String>,
    said: Option<PluginNote>,
    model: Option<String>,
    #[serde(default)]
    part: MessagePart,
    #[serde(default)]
    error: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct MessagePart {
    #[serde(rename = "callID")]
    call_id: String,
    tool: String,
    state: Value,
    reason: String,
    tokens: Value,
    cost: Option<f64>,
}

pub fn decode(line: &mut [u8], emit: &mut dyn FnMut(Event)) {
    let Some(line) = parse::<StreamLine>(line) else {
        return;
    };
    if let Some(id) = line.session {
        emit(Event::Opened { id, stamp: None });
    }
    if let Some(model) = line.model {
        emit(Event::Using(model));
    }
    match (line.r#type.as_str(), line.said) {
        ("handoff", Some(note)) => hear_plugin(note, emit),
        ("tool_use", _) => end_tool(line.part, emit),
        ("step_finish", _) => finish_step(&line.part, emit),
        ("error", _) => fail(&line.error, emit),
        _ => emit(Event::Activity),
    }
}

fn hear_plugin(note: PluginNote, emit: &mut dyn FnMut(Event)) {
    match note {
        PluginNote::Loaded => emit(Event::Noted(Note::GuardLoaded(true))),
        PluginNote::Mail(_) => emit(Event::MailRead),
        PluginNote::Turn { session: id } => {
            emit(Event::Opened { id, stamp: None });
            emit(Event::TurnStarted);
        }
        PluginNote::ToolStarted { id, name, args } => {
            emit(start_call(id, name, &args, Duration::from_millis(1)));
        }
        PluginNote::Reported { id, report } => emit(Event::ToolEnded {
            id,
            failed: false,
            digest: 0,
            report: Some(report),
        }),
        PluginNote::Retry {
            message,
            attempt,
            seconds,
        } => emit(retry(message, attempt, seconds)),
        PluginNote::Done => emit(Event::AwaitsStop),
        PluginNote::Prompt(_) | PluginNote::Alive => emit(Event::Activity),
    }
}

fn end_tool(part: MessagePart, emit: &mut dyn FnMut(Event)) {
    let failed = part.state["status"] == "error";
    // The plugin has already told of a report that it took.
    if part.tool == REPORT_TOOL && !failed {
        return emit(Event::Activity);
    }
    emit(Event::ToolEnded {
        id: part.call_id,
        failed,
        digest: digest(tool_output(&part.state)),
        report: None,
    });
}

pub fn tool_output(state: &Value) -> &str {
    let output = state["output"].as_str().or(state["error"].as_str());
    output.unwrap_or_default()
}

fn finish_step(part: &MessagePart, emit: &mut dyn FnMut(Event)) {
    let tokens = &part.tokens;
    let usage = Usage {
        turns: 1,
        input_tokens: count(&tokens["input"]),
        output_tokens: count(&tokens["output"]).saturating_add(count(&tokens["reasoning"])),
        cache_read_tokens: count(&tokens["cache"]["read"]),
        cache_write_tokens: count(&tokens["cache"]["write"]),
        cost_usd: part.cost.unwrap_or(0.0),
    };
    let stop = match part.reason.as_str() {
        "stop" | "tool-calls" => Stop::Complete,
        "length" => Stop::Length,
        other => Stop::Error(format!("the reply ended in {other}")),
    };
    emit(Event::Replied { stop, usage });
    if part.reason != "tool-calls" {
        emit(Event::Settled { aborted: false });
    }
}

fn count(tokens: &Value) -> u64 {
    tokens.as_u64().unwrap_or(0)
}

fn fail(error: &Value, emit: &mut dyn FnMut(Event)) {
    let headers = BTreeMap::deserialize(&error["data"]["responseHeaders"]).unwrap_or_default();
    emit(Event::Noted(Note::Headers(headers)));
    emit(Event::Replied {
        stop: Stop::Error(error_text(error)),
        usage: Usage::default(),
    });
    emit(Event::Settled { aborted: false });
}

/// Decides whether opencode may sit out the pause before its next try.
fn retry(message: String, attempt: u32, seconds: u64) -> Event {
    let mut error = ProviderError::new(message);
    error.retried = true;
    let is_long_wait = seconds > LONGEST_RETRY_WAIT_SECONDS;
    if is_long_wait {
        let name = "retry-after".to_owned();
        error.headers.insert(name, seconds.to_string());
    }
    let outcome = Outcome::from_provider(&error, Timestamp::now());
    let is_lasting = matches!(
        outcome.reason,
        Some(Reason::UsageLimit | Reason::Billing | Reason::Auth)
    );
    if is_lasting || is_long_wait || attempt > MOST_RETRIES {
        Event::GaveUp(outcome)
    } else {
        Event::Activity
    }
}

/// An error in the form that Pi gives it: the status, and then the body, which holds the provider's error code.
pub fn error_text(error: &Value) -> String {
    let data = &error["data"];
    let message = data["message"].as_str().or(error["name"].as_str());
    let message = message.unwrap_or("an error with no message");
    let Some(status) = data["statusCode"].as_u64() else {
        return message.to_owned();
    };
    match data["responseBody"].as_str() {
        None | Some("") => format!("{status} {message}"),
        Some(body) => format!("{status} {body}"),
    }
}
