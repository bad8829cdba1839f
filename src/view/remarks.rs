//! What happened in a run, laid out for a terminal.

use std::collections::HashMap;

use anstyle::Style;
use jiff::Timestamp;

use super::screen::{self, Screen};
use super::words;
use crate::harness::{CallRemark, LogRemark, ResultRemark};
use crate::outcome::REPORT_TOOL;
use crate::text;

const TIME_WIDTH: usize = "00:00:00  ".len();
const LABEL_WIDTH: usize = "report  ".len();
const GUARD_REFUSAL: &str = "Blocked by handoff's guard";

#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    /// One line for each thing but a report.
    Brief,
    /// Whole texts, output and diffs.
    Full,
}

pub struct RemarkLayout {
    detail: Detail,
    width: usize,
    /// The calls that have no result yet, by their ids.
    open_calls: HashMap<String, OpenCall>,
    /// The id of the call that the last line is about.
    last_call: Option<String>,
    /// What the agent said in its latest report.
    pub report: Option<String>,
}

struct OpenCall {
    name: String,
    subject: String,
}

impl RemarkLayout {
    pub fn new(detail: Detail, width: usize) -> Self {
        Self {
            detail,
            width,
            open_calls: HashMap::new(),
            last_call: None,
            report: None,
        }
    }

    pub fn lay_out(&mut self, time: Option<Timestamp>, remark: LogRemark) -> Screen {
        let mut screen = Screen::new(self.width);
        match remark {
            LogRemark::User(said) => {
                let margin = margin(time, "prompt", screen::STRONG);
                self.say(&mut screen, &margin, &without_tags(said), screen::PLAIN);
            }
            LogRemark::Agent(said) => {
                let margin = margin(time, "agent", screen::FAINT);
                self.say(&mut screen, &margin, said, screen::FAINT);
            }
            LogRemark::Failure(error) => {
                let error = words::without_json(&text::mask(error));
                screen.beside(&margin(time, "error", screen::BAD), &error, screen::BAD);
            }
            LogRemark::ToolCall(call) => self.call(&mut screen, time, call),
            LogRemark::ToolResult(result) => self.result(&mut screen, result),
        }
        screen
    }

    fn call(&mut self, screen: &mut Screen, time: Option<Timestamp>, call: CallRemark) {
        let subject = call.subject();
        if call.name == REPORT_TOOL
            && let Some(summary) = call.args["summary"].as_str()
        {
            let status = call.args["status"].as_str().unwrap_or_default();
            let report = text::mask(&format!("{status}: {summary}"));
            screen.beside(
                &margin(time, "report", screen::STRONG),
                &report,
                screen::PLAIN,
            );
            self.report = Some(text::mask(summary));
        } else {
            let margin = margin(time, &words::tool_name(call.name), screen::NOTABLE);
            self.say(screen, &margin, &subject, screen::PLAIN);
        }
        if self.detail == Detail::Full
            && call.name == "write"
            && let Some(content) = call.args["content"].as_str()
        {
            for line in text::mask(content).lines() {
                verbatim(screen, &format!("+{line}"), screen::GOOD);
            }
        }
        let open_call = OpenCall {
            name: call.name.to_owned(),
            subject: self.gist(&subject),
        };
        self.open_calls.insert(call.id.to_owned(), open_call);
        self.last_call = Some(call.id.to_owned());
    }

    fn result(&mut self, screen: &mut Screen, result: ResultRemark) {
        let call = self.open_calls.remove(result.id);
        let is_report = call.as_ref().is_some_and(|call| call.name == REPORT_TOOL);
        if !result.failed && (is_report || self.detail == Detail::Brief) {
            return;
        }
        let indent = " ".repeat(TIME_WIDTH + LABEL_WIDTH);
        // Calls may run side by side, and then a result does not follow its own call.
        if self.last_call.take().as_deref() != Some(result.id)
            && let Some(call) = call
        {
            let heading = format!("from {} {}", words::tool_name(&call.name), call.subject);
            self.say(screen, &indent, &heading, screen::FAINT);
        }
        if self.detail == Detail::Brief {
            return self.say(screen, &indent, &failure(result.output), screen::BAD);
        }
        for line in text::mask(result.diff.unwrap_or(result.output))
            .trim_end()
            .lines()
        {
            let style = match line.chars().next() {
                _ if result.failed => screen::BAD,
                Some('+') if result.diff.is_some() => screen::GOOD,
                Some('-') if result.diff.is_some() => screen::BAD,
                _ => screen::FAINT,
            };
            verbatim(screen, line, style);
        }
    }

    fn say(&self, screen: &mut Screen, margin: &str, said: &str, style: Style) {
        if said.trim().is_empty() {
            return;
        }
        if self.detail == Detail::Full {
            return screen.beside(margin, &text::mask(said), style);
        }
        let room = self.width.saturating_sub(screen::width(margin));
        let line = screen::cut(&self.gist(said), room);
        screen.line(format!("{margin}{}", screen::paint(style, &line)));
    }

    /// It is masked before it is cut, so that no secret is halved.
    fn gist(&self, said: &str) -> String {
        screen::one_line(text::head(&text::mask(said), 8 * self.width))
    }
}

fn margin(time: Option<Timestamp>, label: &str, style: Style) -> String {
    let time = time
        .map(|time| words::local(time, "%T"))
        .unwrap_or_default();
    let time = screen::pad(&screen::paint(screen::FAINT, &time), TIME_WIDTH);
    let label = screen::pad(&screen::paint(style, label), LABEL_WIDTH - 1);
    format!("{time}{label} ")
}

/// Code and output are not wrapped. The bar keeps them from passing for a line of the log's own.
fn verbatim(screen: &mut Screen, line: &str, style: Style) {
    let bar = screen::paint(screen::FAINT, "│");
    let line = screen::paint(style, &text::printable(line));
    screen.line(format!("{:TIME_WIDTH$}{bar} {line}", ""));
}

/// A failed call in a few words. A command's last lines say the most.
fn failure(output: &str) -> String {
    let output = text::mask(output);
    for line in output.lines() {
        if let Some(why) = line.strip_prefix(GUARD_REFUSAL) {
            return format!("refused{why}");
        }
    }
    let lines = output.lines().rev().filter(|line| !line.trim().is_empty());
    let last: Vec<&str> = lines.take(2).collect();
    format!("failed: {}", last.join(": "))
}

/// A prompt sets its parts in tags, such as `<task>`, which are for the model.
fn without_tags(prompt: &str) -> String {
    let mut lines = Vec::new();
    for line in prompt.lines() {
        let is_tag = line.starts_with('<') && line.find('>') == Some(line.len() - 1);
        if !is_tag {
            lines.push(line);
        }
    }
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_that_only_quotes_the_guard_was_not_refused() {
        let refusal = format!("{GUARD_REFUSAL} (push). Do not push.");
        let refused = failure(&format!("{refusal}\n\nCommand exited with code 1"));
        assert_eq!(refused, "refused (push). Do not push.");
        assert!(failure(&format!("notes.md:3: {refusal}")).starts_with("failed"));
    }
}
