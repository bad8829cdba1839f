//! The children of `work`, each on one errand for one job.

use std::path::PathBuf;
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use jiff::Timestamp;
use rustix::process::Pid;

use super::progress::{LiveJob, WorkProgress};
use super::report::ChildReport;
use super::turn::{Errand, Visit};
use crate::job::overview::JobOverview;
use crate::outcome::Outcome;
use crate::process::{self, Heard, Pool, StayAwake, os};
use crate::store::{JobId, STATE_VARIABLE, Store};

/// After this long, a child that has yet to ask a model is waiting for something other than a core.
const LONGEST_START: Duration = Duration::from_secs(1);

pub struct Crew {
    pool: Pool,
    pub members: Vec<CrewMember>,
    /// What the models have charged, over all the children so far.
    pub spent: f64,
    awake: Option<StayAwake>,
}

pub struct CrewMember {
    pid: Pid,
    pub job: JobId,
    store: Store,
    pub repository: PathBuf,
    pub live: LiveJob,
    /// The serials of the job's last call and of its newest message, when the child started.
    pub call: u64,
    message: u64,
    /// How the job's last call had ended.
    pub before: Option<Outcome>,
    pub has_had_reply: bool,
    /// How it ended, by its own account or by its exit.
    outcome: Option<Outcome>,
    has_agent: bool,
    /// When it began, until its agent has asked a model.
    starting_since: Option<Instant>,
    /// Its agent is on the way to another reply, as it is not after its report.
    goes_on: bool,
    is_asked_to_end: bool,
}

impl Crew {
    pub fn new() -> Self {
        Self {
            pool: Pool::new(),
            members: Vec::new(),
            spent: 0.0,
            awake: None,
        }
    }

    pub fn member_for(&self, job: JobId) -> Option<&CrewMember> {
        self.members.iter().find(|member| member.job == job)
    }

    /// A harness keeps a core busy while it starts, so more starts than cores would only delay all of them.
    pub fn idle_cores(&self) -> usize {
        let starts = self
            .members
            .iter()
            .filter_map(|member| member.starting_since);
        let busy = starts.filter(|since| since.elapsed() < LONGEST_START);
        process::cores().saturating_sub(busy.count())
    }

    pub fn start(&mut self, row: &JobOverview, errand: Errand) -> Result<&LiveJob> {
        let pid = self
            .pool
            .start(command_for(row, errand)?)
            .with_context(|| format!("cannot start a process for {}", row.handle))?;
        let member = self.members.push_mut(CrewMember {
            pid,
            job: row.job.id,
            store: row.roster.store.clone(),
            repository: row.roster.checkout.root.clone(),
            live: LiveJob {
                handle: row.handle.clone(),
                errand,
                doing: None,
            },
            call: row.job.last_call.serial,
            message: row.newest_message,
            before: row.job.last_call.outcome.clone(),
            has_had_reply: false,
            outcome: None,
            has_agent: false,
            starting_since: Some(Instant::now()),
            goes_on: false,
            is_asked_to_end: false,
        });
        Ok(&member.live)
    }

    /// Passes on what the children say within `patience`, and gives those that have exited.
    pub fn listen(
        &mut self,
        patience: Duration,
        progress: &mut dyn WorkProgress,
    ) -> Result<Vec<CrewMember>> {
        let mut exited = Vec::new();
        for (pid, heard) in self.pool.listen(patience)? {
            let Some(position) = self.members.iter().position(|member| member.pid == pid) else {
                continue;
            };
            let member = &mut self.members[position];
            match heard {
                Heard::Stdout(line) => match serde_json::from_str(&line) {
                    Ok(report) => self.spent += member.hear(report, progress),
                    Err(_) => progress.job_said(&member.live, &line),
                },
                Heard::Stderr(line) => {
                    let line = line.strip_prefix("handoff: ").unwrap_or(&line);
                    progress.job_said(&member.live, line);
                }
                Heard::Exited(status) => {
                    member.account_for(status);
                    exited.push(self.members.remove(position));
                }
            }
        }
        if self.members.iter().any(|member| member.has_agent) {
            self.awake.get_or_insert_with(StayAwake::begin);
        }
        Ok(exited)
    }

    /// This is apart from [`Self::listen`], so that the machine cannot doze off between two jobs.
    pub fn let_machine_sleep_if_idle(&mut self) {
        if self.members.is_empty() {
            self.awake = None;
        }
    }

    pub fn stop_all(&mut self) {
        self.stop_those(|_| true);
    }

    /// A job whose agent has reported may still run its checks and ship, which cost nothing.
    pub fn stop_spending(&mut self) {
        self.stop_those(|member| member.goes_on);
    }

    /// A child that is asked twice kills its agent at once.
    pub fn hurry(&self) {
        for member in &self.members {
            self.pool.ask_to_end(member.pid);
        }
    }

    fn stop_those(&mut self, is_chosen: fn(&CrewMember) -> bool) {
        for member in &mut self.members {
            if is_chosen(member) && !member.is_asked_to_end {
                self.pool.ask_to_end(member.pid);
                member.is_asked_to_end = true;
            }
        }
    }
}

impl CrewMember {
    /// What is to be remembered of this child, now that it has exited.
    pub fn visit(&self, earlier: Option<&Visit>) -> Visit {
        let stored = self.store.job(self.job).current().ok().flatten();
        let call = stored.map(|job| job.last_call).unwrap_or_default();
        let fruitless_before = match earlier {
            Some(visit) if !self.has_had_reply => visit.fruitless,
            _ => 0,
        };
        let mut obstacle = None;
        if call.serial == self.call {
            obstacle.clone_from(&self.outcome);
        }
        Visit {
            errand: self.live.errand,
            ended: Timestamp::now(),
            call: call.serial,
            message: self.message,
            fruitless: fruitless_before.saturating_add(1),
            had_agent: self.has_agent,
            obstacle,
        }
    }

    /// Gives the cost that the report tells of.
    fn hear(&mut self, report: ChildReport, progress: &mut dyn WorkProgress) -> f64 {
        match report {
            ChildReport::Said(line) => progress.job_said(&self.live, &line),
            ChildReport::GoingOn => {
                self.goes_on = true;
                self.starting_since = None;
            }
            ChildReport::Doing(doing) => {
                self.has_agent = true;
                self.live.doing = doing;
            }
            ChildReport::Ended(outcome) => self.outcome = Some(outcome),
            ChildReport::Spent(usage) => {
                self.goes_on = false;
                self.has_had_reply |= usage.output_tokens > 0;
                return usage.cost_usd;
            }
        }
        0.0
    }

    fn account_for(&mut self, status: ExitStatus) {
        if self.is_asked_to_end {
            // Whatever came of it is in the job's record, and nothing else stands in the job's way.
            self.outcome = None;
        } else if self.outcome.is_none() && !status.success() {
            self.outcome = Some(Outcome::runner_crashed());
        }
    }
}

/// The child finds the job by its id, and so is the same whichever folder and state folder `work` was started with.
fn command_for(row: &JobOverview, errand: Errand) -> Result<Command> {
    let mut command = Command::new(os::own_program()?);
    command.current_dir(&row.roster.checkout.root);
    let store = &row.roster.store;
    if store.shared {
        command.env(STATE_VARIABLE, &store.root);
    } else {
        command.env_remove(STATE_VARIABLE);
    }
    let job = row.job.id.to_string();
    if errand == Errand::Close {
        command.args(["remove", &row.job.lead.label()]);
        return Ok(command);
    }
    command.args(["work-on", &job, &row.job.last_call.serial.to_string()]);
    if errand == Errand::Look {
        command.arg("--look");
    }
    Ok(command)
}
