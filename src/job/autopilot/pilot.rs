//! The loop: look, decide, act, until there is an outcome.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;

use super::decide::{Decision, Situation};
use super::memory::{Memory, MemoryFile, Rerun};
use super::round::{self, RoundEnd, RoundRunner};
use super::settings::{self, BaseAge};
use super::survey::Survey;
use super::surveyor::Surveyor;
use super::{authorship, notes, replies};
use crate::github::{self, CiCheck, Look, Mergeability};
use crate::job::active::Job;
use crate::outcome::{Outcome, Reason, Refusal};
use crate::run::retry::{self, Backoff};
use crate::run::streak;
use crate::store::{JobRecord, Waiting};

const DEFAULT_WAIT: Duration = Duration::from_mins(30);

/// How long GitHub usually takes to work out mergeability, once asked.
const TEST_MERGE: Duration = Duration::from_secs(2);
/// GitHub asks for a second between requests that create content.
const BETWEEN_REPLIES: Duration = Duration::from_secs(1);

/// Drives the job's pull request, which has this `number`, until the call has its outcome.
pub fn drive(job: &mut Job, number: u64) -> Result<Outcome> {
    let mut pilot = Pilot::new(job, number)?;
    pilot.pick_up();
    loop {
        let next = match pilot.look_and_act() {
            Ok(next) => {
                pilot.failures = 0;
                Ok(next)
            }
            Err(error) => pilot.after_failure(error),
        };
        pilot.memory_file.save(&pilot.memory)?;
        if let AfterLook::End(outcome) = next? {
            return Ok(pilot.explained(outcome));
        }
    }
}

enum AfterLook {
    LookAgain,
    End(Outcome),
}

struct Pilot<'job, 'call> {
    job: &'job mut Job<'call>,
    number: u64,
    surveyor: Surveyor,
    memory: Memory,
    memory_file: MemoryFile,
    /// What the last look showed that the summary should mention.
    notes: Vec<String>,
    /// What the agent said of its last round in this call.
    report: Option<String>,
    /// How often it has waited since the last round.
    waits: u32,
    /// How many times in a row GitHub has failed in a way that may pass.
    failures: u32,
    /// What the last progress line said is waited for.
    awaited: String,
    has_asked_twice: bool,
}

impl<'job, 'call> Pilot<'job, 'call> {
    fn new(job: &'job mut Job<'call>, number: u64) -> Result<Self> {
        let memory_file = MemoryFile::open(job.locked.folder.autopilot())?;
        Ok(Self {
            number,
            surveyor: Surveyor::new(&job.site.checkout, &settings::config_of(job)?)?,
            memory: memory_file.saved.clone(),
            memory_file,
            notes: Vec::new(),
            report: None,
            waits: 0,
            failures: 0,
            awaited: String::new(),
            has_asked_twice: false,
            job,
        })
    }

    /// Brings the memory in line with how the last call ended and what this one asks.
    fn pick_up(&mut self) {
        round::withdraw_prompt(self.job, &mut self.memory);
        let last = self.job.before.as_ref().map(JobRecord::outcome);
        // The runner gave up on a round that kept failing.
        if let Some(last) = last
            && last.reason == Some(Reason::NoProgress)
            && self.memory.stuck.is_none()
            && let Some(round) = &self.memory.round
        {
            self.memory.give_up(last, round.problems.clone());
        }
        if self.job.anything_new || self.job.request.now {
            self.memory.start_afresh();
            streak::start_afresh(&mut self.job.locked.record);
        }
        if self.job.request.now {
            self.memory.push = None;
        }
    }

    fn look_and_act(&mut self) -> Result<AfterLook> {
        if self.job.runner.is_interrupted() {
            return Ok(AfterLook::End(Outcome::interrupted()));
        }
        let survey = self.look()?;
        if self.post_replies(&survey)? {
            return Ok(AfterLook::LookAgain);
        }
        // GitHub forgets the mergeability whenever the base moves, so a tick that asked once might never learn it.
        let pr = &survey.look.pr;
        if pr.is_open() && pr.mergeable == Mergeability::Unknown && !self.has_asked_twice {
            self.has_asked_twice = true;
            return Ok(self.sleep(TEST_MERGE));
        }
        let has_new_task = self.job.has_undelivered()?;
        match self.situation(&survey).decide(has_new_task) {
            Decision::End(outcome) => Ok(AfterLook::End(outcome)),
            Decision::Wait(awaited) => self.wait_for(awaited),
            Decision::Rerun(checks) => self.rerun(&checks),
            Decision::StartRound => self.round(&survey),
        }
    }

    /// Surveys the pull request, and brings the memory and the result's `pr` up to date.
    fn look(&mut self) -> Result<Survey> {
        let look = Look::take(&self.surveyor.github, self.number)?;
        if look.pr.is_open() {
            self.follow_base(&look, BaseAge::LastFetched)?;
        }
        authorship::recognise(&look, &self.job.locked.folder.path, &mut self.memory);
        let now = Timestamp::now();
        let survey = self.surveyor.survey(look, &self.memory, now)?;
        if survey.look.pr.is_open() && self.memory.observe(&survey, now) {
            streak::start_afresh(&mut self.job.locked.record);
        }
        let is_green = self.situation(&survey).is_green();
        self.job.locked.record.pull_request = Some(survey.summary(is_green, self.memory.rounds));
        self.notes = notes::on(&survey, &self.memory);
        Ok(survey)
    }

    /// Takes up the settings of the pull request's base, and says whether they have changed.
    fn follow_base(&mut self, look: &Look, age: BaseAge) -> Result<bool> {
        let has_changed = settings::adopt(self.job, look, age)?;
        if has_changed {
            let config = settings::config_of(self.job)?;
            self.surveyor = Surveyor::new(&self.job.site.checkout, &config)?;
        }
        Ok(has_changed)
    }

    fn situation<'a>(&'a self, survey: &'a Survey) -> Situation<'a> {
        Situation {
            survey,
            memory: &self.memory,
            now: Timestamp::now(),
        }
    }

    /// Posts the agent's answers, but for those that a draft review would swallow. Gives whether it posted any.
    fn post_replies(&mut self, survey: &Survey) -> Result<bool> {
        let mut has_posted = false;
        for reply in &survey.replies {
            if survey.look.has_draft_review && !reply.question.is_request() {
                continue;
            }
            if has_posted
                && !self
                    .job
                    .runner
                    .supervisor
                    .sleep_until(Timestamp::now() + BETWEEN_REPLIES)
            {
                break;
            }
            let id = replies::post(&self.surveyor.github, &survey.look.pr, reply)?;
            self.memory.own_comments.insert(id);
            self.memory.answered.insert(reply.question.id().into());
            has_posted = true;
        }
        Ok(has_posted)
    }

    fn round(&mut self, survey: &Survey) -> Result<AfterLook> {
        if let Some(parking) = self.job.find_parking() {
            return Ok(match self.job.run()?.await_a_model(parking)? {
                Some(outcome) => AfterLook::End(outcome),
                None => AfterLook::LookAgain,
            });
        }
        if self.follow_base(&survey.look, BaseAge::Current)? {
            return Ok(AfterLook::LookAgain);
        }
        let runner = RoundRunner {
            job: self.job,
            memory: &mut self.memory,
            memory_file: &mut self.memory_file,
            survey,
        };
        let outcome = match runner.run(&self.surveyor.github)? {
            RoundEnd::GaveUp => return Ok(AfterLook::LookAgain),
            RoundEnd::Overtaken(branch) => {
                let awaited = format!("{branch} and the pull request to agree on its head");
                return self.wait_for(awaited);
            }
            RoundEnd::Worked(outcome) => outcome,
        };
        self.waits = 0;
        if outcome.is_ready() {
            self.report = Some(format!("The agent: {}", outcome.summary));
            return Ok(AfterLook::LookAgain);
        }
        // This look is for the result's sake, and so that what the user says next is not taken for the agent's.
        if outcome.reason != Some(Reason::Interrupted)
            && let Err(error) = self.look()
        {
            self.job.runner.say(format!("{error:#}"));
        }
        Ok(AfterLook::End(outcome))
    }

    fn rerun(&mut self, checks: &[CiCheck]) -> Result<AfterLook> {
        // One request covers all the jobs of a run.
        let mut accepted_runs = BTreeMap::new();
        for check in checks {
            let is_accepted = if let Some(run) = check.run
                && let Some(&is_accepted) = accepted_runs.get(&run)
            {
                is_accepted
            } else {
                self.job
                    .runner
                    .say(format!("re-running the cancelled {}", check.name));
                github::rerun(&self.surveyor.github, check)?
            };
            if let Some(run) = check.run {
                accepted_runs.insert(run, is_accepted);
            }
            self.memory.reruns.push(Rerun {
                name: check.name.clone(),
                id: check.id,
                completed_at: check.completed_at,
                accepted_at: is_accepted.then(Timestamp::now),
            });
        }
        Ok(AfterLook::LookAgain)
    }

    fn wait_for(&mut self, awaited: String) -> Result<AfterLook> {
        if self.wait_left().is_zero() {
            let summary =
                format!("Still waiting for {awaited}. Continue with `handoff resume JOB`.");
            return Ok(AfterLook::End(Outcome::because(Reason::CiPending, summary)));
        }
        if awaited != self.awaited {
            self.job.runner.say(format!("waiting for {awaited}"));
            self.awaited = awaited;
        }
        let call = &mut self.job.locked.record.last_call;
        if call.waiting.is_none() {
            call.waiting = Some(Waiting {
                reason: Reason::CiPending,
                until: None,
            });
            self.job.save()?;
        }
        self.waits += 1;
        let pause = Backoff::POLL.pause(self.waits).min(self.wait_left());
        Ok(self.sleep(pause))
    }

    fn wait_left(&self) -> Duration {
        let allowed = self.job.spec.limits.wait.unwrap_or(DEFAULT_WAIT);
        self.job.runner.wait_left(allowed)
    }

    fn sleep(&mut self, pause: Duration) -> AfterLook {
        if self.job.runner.wait_until(Timestamp::now() + pause) {
            AfterLook::LookAgain
        } else {
            AfterLook::End(Outcome::interrupted())
        }
    }

    /// Trouble with GitHub or the checkout is this run's outcome. A refusal of the call itself goes up.
    fn after_failure(&mut self, error: anyhow::Error) -> Result<AfterLook> {
        let Some(refusal) = Refusal::of(&error) else {
            return Err(error);
        };
        if matches!(
            refusal.reason,
            Reason::Busy | Reason::MissingTool | Reason::NoPr
        ) {
            return Err(error);
        }
        let mut outcome = Outcome::because(refusal.reason, error.to_string());
        outcome.resets_at = refusal.resets_at;
        // The default wait is for what is known to end. An outage is sat out only if `--wait` asks for that.
        let may_wait = refusal.resets_at.is_some() || self.job.spec.limits.wait.is_some();
        if refusal.reason.is_transient() && may_wait {
            self.failures += 1;
            let until = retry::next_try(&outcome, self.failures, Timestamp::now());
            let pause = until.duration_since(Timestamp::now()).unsigned_abs();
            if pause <= self.wait_left() {
                let line = format!("{}: waiting until {until:.0}", refusal.reason);
                self.job.runner.say(line);
                return Ok(self.sleep(pause));
            }
        }
        Ok(AfterLook::End(outcome.with_error(refusal.message.clone())))
    }

    /// Adds to the summary what else a person should know, and what the agent did.
    fn explained(mut self, mut outcome: Outcome) -> Outcome {
        let is_dead_end = self
            .memory
            .stuck
            .as_ref()
            .is_some_and(|stuck| stuck.outcome == outcome);
        if is_dead_end && !self.job.runner.agent_ran {
            self.job.runner.say(
                "the pull request has not changed; pass --now to start the agent all the same",
            );
        }
        self.notes.extend(self.report);
        for note in self.notes {
            if !outcome.summary.contains(&note) {
                outcome.summary.push('\n');
                outcome.summary.push_str(&note);
            }
        }
        outcome
    }
}
