//! Following one harness process: its stream goes to the log and the tally, and it is stopped at a limit.

use std::os::unix::net::UnixListener;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;

use super::delegation::DELEGATE_TOOL;
use super::keeper::AgentKeeper;
use super::limit_gate::LimitGate;
use super::progress::{Activity, Progress};
use super::repetition::{Circling, Repetition};
use super::spec::{Limits, RunSpec};
use super::tool_clock::ToolClock;
use crate::harness::{Harness, Lines, NoticeFiles};
use crate::outcome::{
    Event, Expected, Note, Outcome, REPORT_TOOL, Reason, Stop, Tally, ToolStart, Usage,
};
use crate::process::{Child, Exit, Tail, Watcher, os};
use crate::store::log::{EVENTS_CAP, Log, STDERR_CAP};
use crate::store::{Ledger, ModelKey, RunFolder};

/// How long a harness that has settled may take to exit.
const LINGER: Duration = Duration::from_secs(3);

const TOOL_WAS_SILENT: &str = "handoff killed this command because it printed nothing for too long. \
    If it needs that long, run it again with a `timeout` argument.";

const TOOL_RAN_ON: &str = "handoff killed this command because it ran for too long. If it needs that long, run it \
    again with a `timeout` argument. Start a server in the background, with its output sent to a file.";

const TOOL_TIMED_OUT: &str = "This command timed out.";

const GOING_IN_CIRCLES: &str = "You have repeated the same tool calls many times, with the same results. Do something \
    else, or report that you are blocked. If you are waiting, wait inside one command. More repeats will end the run.";

pub struct WatchSetup<'a, 'p> {
    pub spec: &'a RunSpec,
    pub expected: Expected,
    pub folder: &'a RunFolder,
    pub scratch: &'a Path,
    pub ledger: Ledger,
    /// The call's working time so far.
    pub worked: Duration,
    pub progress: &'p mut dyn Progress,
    /// The model that is asked for, whose usage limit each good reply lifts.
    pub model: ModelKey,
    pub gate: &'p mut LimitGate,
    pub keeper: AgentKeeper<'p>,
}

pub struct Watch<'p> {
    pub keeper: AgentKeeper<'p>,
    harness: &'static dyn Harness,
    limits: Limits,
    progress: &'p mut dyn Progress,
    model: ModelKey,
    gate: &'p mut LimitGate,
    lines: Lines,
    events: Log,
    stderr: Log,
    stderr_tail: Tail,
    notices: NoticeFiles,
    ledger: Ledger,
    tally: Tally,
    good_replies: u64,
    tools: ToolClock,
    repetition: Repetition,
    /// The uptime at which the turn began. Its tools' processes are younger.
    turn_began: Duration,
    /// An event has come since the last look at the clock.
    has_news: bool,
    has_started: bool,
    last_heard: Duration,
    /// The working time at the last look at the clock.
    now: Duration,
    /// Why the runner is stopping the harness.
    cut: Option<Outcome>,
}

/// What one harness process came to.
pub struct Watched {
    pub tally: Tally,
    /// The replies that did not end in an error.
    pub good_replies: u64,
    pub outcome: Result<Outcome>,
}

impl<'p> Watch<'p> {
    pub fn new(setup: WatchSetup<'_, 'p>) -> Result<Self> {
        Ok(Self {
            keeper: setup.keeper,
            harness: setup.spec.harness(),
            limits: setup.spec.limits,
            progress: setup.progress,
            model: setup.model,
            gate: setup.gate,
            lines: Lines::default(),
            events: Log::open(setup.folder.events(), EVENTS_CAP)?,
            stderr: Log::open(setup.folder.stderr(), STDERR_CAP)?,
            stderr_tail: Tail::default(),
            notices: NoticeFiles::in_folder(setup.scratch),
            ledger: setup.ledger,
            tally: Tally::new(setup.expected),
            good_replies: 0,
            tools: ToolClock::new(setup.spec.limits.idle),
            repetition: Repetition::default(),
            turn_began: Duration::MAX,
            has_news: false,
            has_started: false,
            last_heard: setup.worked,
            now: setup.worked,
            cut: None,
        })
    }

    pub fn conclude(mut self, exit: Result<Exit>, is_interrupted: bool) -> Watched {
        // The stream's last line may lack its line end.
        let last_line = self.decode(&mut [b'\n']);
        self.progress.clear();
        let outcome = last_line
            .and(exit)
            .and_then(|exit| self.outcome(&exit, is_interrupted));
        Watched {
            tally: self.tally,
            good_replies: self.good_replies,
            outcome,
        }
    }

    fn outcome(&mut self, exit: &Exit, is_interrupted: bool) -> Result<Outcome> {
        if let Some(cut) = self.cut.take() {
            return Ok(cut);
        }
        let has_ended_cleanly = exit.stopped || exit.status.success();
        if let Some(verdict) = self.tally.verdict(Timestamp::now())
            && (has_ended_cleanly || !verdict.is_ready())
        {
            return Ok(verdict);
        }
        if is_interrupted {
            return Ok(Outcome::interrupted());
        }
        if let Some(obstacle) = self.tally.last_obstacle(Timestamp::now()) {
            return Ok(obstacle);
        }
        let stderr = self.stderr_tail.text();
        if self.tally.turns_started == 0
            && let Some(known) = self.harness.diagnose(&stderr)?
        {
            return Ok(known);
        }
        let summary = "The harness ended before it had an outcome. Continue with `handoff resume`.";
        let error = format!("{}\n{stderr}", exit.status);
        Ok(Outcome::because(Reason::HarnessCrashed, summary).with_error(error.trim()))
    }

    fn decode(&mut self, bytes: &mut [u8]) -> Result<()> {
        let harness = self.harness;
        let mut lines = std::mem::take(&mut self.lines);
        let mut spent = None;
        lines.push(bytes, |line| {
            harness.decode(line, &mut |event| self.hear(event, &mut spent));
        });
        self.lines = lines;
        match spent {
            Some(usage) => self.ledger.add(usage),
            None => Ok(()),
        }
    }

    /// Adds the event's usage to `unrecorded`, which the ledger has yet to hear of.
    fn hear(&mut self, event: Event, unrecorded: &mut Option<Usage>) {
        self.has_news |= !matches!(event, Event::Warmed(_));
        self.keeper.hear(&event);
        match &event {
            Event::Activity => return,
            Event::TurnStarted => self.start_turn(),
            Event::ToolStarted(call) => self.start_tool(call),
            Event::ToolEnded { id, digest, .. } => {
                self.tools.end(id, self.now);
                self.repetition.add(*digest);
            }
            Event::MailRead => self.repetition = Repetition::default(),
            Event::Replied {
                stop: Stop::Complete | Stop::Length,
                ..
            } => self.hear_good_reply(),
            _ => {}
        }
        if let Some(usage) = event.usage() {
            self.progress.spent(usage);
            *unrecorded.get_or_insert_default() += usage;
        }
        let spent = self.ledger.total().cost_usd + unrecorded.unwrap_or_default().cost_usd;
        if self.leads_to_more(&event) {
            self.progress.going_on();
            if self.limits.max_cost.is_some_and(|limit| spent >= limit) {
                self.cut.get_or_insert_with(Outcome::over_budget);
            }
        }
        self.tally.add(event);
    }

    /// Whether more would be spent after this event. The reply that crosses the budget may still report.
    fn leads_to_more(&self, event: &Event) -> bool {
        match event {
            Event::TurnStarted => true,
            Event::ToolStarted(call) => call.name != REPORT_TOOL,
            Event::Noted(Note::Spent(_)) | Event::Warmed(_) => {
                !self.tally.has_report() && !self.tally.settled
            }
            _ => false,
        }
    }

    fn hear_good_reply(&mut self) {
        self.good_replies += 1;
        let name = self.tally.model_to_resume();
        self.gate.hear_reply(&self.model, name.as_deref());
    }

    fn start_turn(&mut self) {
        self.turn_began = os::uptime();
        match self.repetition.end_turn() {
            Circling::No => {}
            Circling::TellAgent => {
                self.progress.say("the agent keeps repeating itself");
                if let Err(error) = self.notices.tell(GOING_IN_CIRCLES) {
                    self.progress.say(&format!("{error:#}"));
                }
            }
            Circling::StopAgent => {
                let summary = "The agent kept repeating the same tool calls with the same results. \
                    Look at the log, and resume with a hint.";
                self.cut
                    .get_or_insert(Outcome::because(Reason::Stalled, summary));
            }
        }
    }

    fn start_tool(&mut self, call: &ToolStart) {
        self.progress
            .tool_started(self.tally.turns_started, &call.name);
        self.repetition.add(call.digest);
        // A delegated agent is watched by a runner of its own.
        let patience = if call.name == DELEGATE_TOOL {
            Some(Duration::MAX)
        } else {
            call.patience
        };
        let label = format!("{} {}", call.name, call.subject);
        self.tools.start(&call.id, &label, patience, self.now);
    }

    /// Ends the tools that have been silent or running for too long. If that cannot mend it, the run has stalled.
    fn check_clocks(&mut self, child: &Child) -> Option<Outcome> {
        if !self.has_started {
            return self.check_start();
        }
        // At a tool's own timeout the harness kills it outright, which would leave git's lock files behind.
        if self.tools.are_about_to_time_out(self.now) && child.runs_git() {
            self.end_tools(child, TOOL_TIMED_OUT);
        }
        let allowed_silence = self.tools.allowed_silence();
        let trouble = if self.silence() > allowed_silence {
            if self.end_tools(child, TOOL_WAS_SILENT) {
                self.progress
                    .say("a tool was silent for too long, and was killed");
                return None;
            }
            format!(
                "The harness was silent for {} s.",
                allowed_silence.as_secs()
            )
        } else if self.tools.are_overdue(self.now) {
            if self.end_tools(child, TOOL_RAN_ON) {
                self.progress.say("a tool ran for too long, and was killed");
                return None;
            }
            let seconds = self.tools.usual_limit().as_secs();
            format!("A tool ran for over {seconds} s, and could not be ended by itself.")
        } else {
            return None;
        };
        Some(self.stalled(format!(
            "{trouble} Continue with `handoff resume`, or raise --idle-timeout."
        )))
    }

    fn check_start(&self) -> Option<Outcome> {
        let start_up = self.harness.habits().start_up;
        let allowed = self.limits.idle.clamp(*start_up.start(), *start_up.end());
        if self.silence() <= allowed {
            return None;
        }
        let seconds = allowed.as_secs();
        Some(self.stalled(format!(
            "The harness printed no event in its first {seconds} s. A wrapper may be looping; run `handoff doctor`."
        )))
    }

    fn silence(&self) -> Duration {
        self.now.saturating_sub(self.last_heard)
    }

    /// Ends the processes of this turn's tools, and has the agent told the reason. Says whether there were any.
    fn end_tools(&mut self, child: &Child, reason: &str) -> bool {
        if self.tools.latest().is_none() || self.notices.explain_end_of_tools(reason).is_err() {
            return false;
        }
        self.last_heard = self.now;
        self.tools.restart(self.now);
        child.end_started_since(self.turn_began)
    }

    fn stalled(&self, summary: String) -> Outcome {
        Outcome::because(Reason::Stalled, summary).with_error(self.stderr_tail.text())
    }
}

impl Watcher for Watch<'_> {
    fn input(&mut self) -> Result<Vec<u8>> {
        Ok(self.keeper.prompt_after_first_look()?.into_bytes())
    }

    fn listener(&self) -> Option<&UnixListener> {
        self.keeper.for_shim.listener()
    }

    fn answer_call(&mut self) {
        self.keeper.for_shim.answer_call();
    }

    fn stdout(&mut self, bytes: &mut [u8]) -> Result<()> {
        self.events.append(bytes)?;
        self.decode(bytes)?;
        if self.cut.is_none() {
            self.keeper.keep_finished_turn();
        }
        Ok(())
    }

    fn stderr(&mut self, bytes: &[u8]) -> Result<()> {
        self.stderr_tail.push(bytes);
        self.stderr.append(bytes)
    }

    fn should_stop(&mut self, child: &Child) -> bool {
        self.now = child.worked;
        if std::mem::take(&mut self.has_news) {
            self.has_started = true;
            self.last_heard = child.worked;
        }
        self.progress.working(&Activity {
            usage: self.ledger.total(),
            tool: self.tools.latest(),
        });
        if self.tally.is_over() || self.cut.is_some() {
            return true;
        }
        let is_out_of_time = child.worked >= self.limits.timeout;
        if self.tally.settled {
            return is_out_of_time || child.worked > self.last_heard + LINGER;
        }
        let cause = if is_out_of_time {
            Outcome::timed_out()
        } else if let Some(stall) = self.check_clocks(child) {
            stall
        } else {
            return false;
        };
        // A harness that hangs after a failed request must not hide that failure.
        self.cut = Some(self.tally.last_obstacle(Timestamp::now()).unwrap_or(cause));
        true
    }

    fn stop_grace(&self) -> Duration {
        self.harness.habits().stop_grace
    }
}
