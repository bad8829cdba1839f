//! A run at work: the agent's attempts, then the checks, all under one guard.

use std::process::Command;

use anyhow::{Result, ensure};
use jiff::Timestamp;

use super::fallback::{ModelOutcome, SecondTries};
use super::keeper::{AgentKeeper, AgentStage, Keeper};
use super::launch::{self, LaunchFolders};
use super::parking::Parking;
use super::runner::Runner;
use super::shell::{GuardedShell, PushScope};
use super::spec::RunSpec;
use super::verify::{self, CheckEnd};
use super::watch::{Watch, WatchSetup};
use super::{breach, check_line, delegation, delivery, retry, scrutiny, setup, streak};
use crate::outcome::{Caution, CautionKind, Expected, Outcome, Reason, Refusal, Verification};
use crate::process::os;
use crate::role::GitRight;
use crate::store::{
    CallRecord, CheckFailure, LockedJob, Mailbox, ModelKey, Prompt, RunRecord, UsageLimits, Waiting,
};
use crate::workspace::checkpoint::Moment;
use crate::workspace::{AgentActivity, Workspace};
use crate::{harness, text};

/// How often a failed check, or a caution that stops `ready`, goes back to the agent in one call.
const CHECK_RETRIES: usize = 2;

pub struct Run<'a> {
    pub spec: &'a RunSpec,
    pub job: &'a mut LockedJob,
    pub workspace: &'a mut Workspace,
    pub runner: &'a mut Runner,
    /// Where messages for this run's agent arrive.
    pub mailboxes: Vec<Mailbox>,
    /// Whether the limits that other jobs have met hold this run back.
    pub heeds_shared_limits: bool,
}

/// What one process of the harness came to.
struct Attempt {
    outcome: Outcome,
    got_reply: bool,
    /// The outcome is that of an agent which this one delegated to.
    came_from_delegate: bool,
}

/// A harness that is ready to be started.
struct ReadyHarness {
    command: Command,
    prompt: String,
    expected: Expected,
}

impl Run<'_> {
    /// Has the agent work on what is pending, or else continue, until it ends in a way that another try would not mend.
    pub fn execute(&mut self, scope: &PushScope) -> Result<Outcome> {
        self.require_task()?;
        // The first look waits for the harness's start, but what a crashed call left must count even if none starts.
        if self.workspace.record.changes.open {
            self.look_first()?;
        }
        if let Some(failure) = self.set_up(scope)? {
            return Ok(failure);
        }
        self.under_guard(scope, |run, shell| {
            let reported = run.work_and_inspect(shell)?;
            run.check_and_mend(shell, reported)
        })
    }

    /// Runs the checks on work that was `reported` ready before. The agent starts only if one fails.
    pub fn verify_anew(&mut self, reported: Outcome) -> Result<Outcome> {
        if let Some(failure) = self.set_up(&PushScope::default())? {
            return Ok(failure);
        }
        self.look_first()?;
        self.under_guard(&PushScope::default(), |run, shell| {
            run.check_and_mend(shell, reported)
        })
    }

    /// Judges the work that was `reported` ready as it is now, and starts no agent whatever is found.
    pub fn recheck(&mut self, reported: Outcome) -> Result<Outcome> {
        if let Some(failure) = self.set_up(&PushScope::default())? {
            return Ok(failure);
        }
        self.look_first()?;
        self.under_guard(&PushScope::default(), |run, shell| {
            // The person's own edits may clear an obstacle. In work that had none, they are not inspected.
            if !run.workspace.record.inspection.obstacles().is_empty() {
                scrutiny::inspect(run.spec, shell, run.workspace)?;
            }
            let objection = run.first_objection(shell, &reported)?;
            let reason = objection.as_ref().and_then(|objection| objection.reason);
            run.workspace.note_judgement(reported.clone(), reason);
            Ok(objection.unwrap_or(reported))
        })
    }

    /// Gives the terminal to the harness. What the person does there is no verdict, so the run ends with `kept`.
    pub fn attend(&mut self, kept: Outcome) -> Result<Outcome> {
        if let Some(failure) = self.set_up(&PushScope::default())? {
            self.runner.say(failure.summary);
        }
        self.look_first()?;
        self.under_guard(&PushScope::default(), |run, shell| {
            run.hand_over_terminal(shell)?;
            Ok(kept)
        })
    }

    /// Sits out limits until one of the run's models may be asked. Gives the call's outcome if it cannot wait for that.
    pub fn await_a_model(&mut self, mut parking: Parking) -> Result<Option<Outcome>> {
        while !self.runner.is_interrupted() {
            if let Some(outcome) = self.sit_out(parking.into(), 1)? {
                return Ok(Some(outcome));
            }
            match self.runner.find_parking(&self.model_keys()) {
                Some(next) => parking = next,
                None => return Ok(None),
            }
        }
        Ok(Some(Outcome::interrupted()))
    }

    /// Waits for the try after the `count`th `failure`, with the job stored as waiting. Gives the call's outcome if there
    /// is to be no such try: the failure will not pass, `--wait` does not reach that far, or a signal has come.
    fn sit_out(&mut self, failure: ModelOutcome, count: u32) -> Result<Option<Outcome>> {
        let ModelOutcome {
            outcome, retry_at, ..
        } = failure;
        let Some(reason) = outcome.reason.filter(|reason| reason.is_transient()) else {
            return Ok(Some(outcome));
        };
        let until = retry_at.unwrap_or_else(|| retry::next_try(&outcome, count, Timestamp::now()));
        let allowed = self.spec.limits.wait.unwrap_or_default();
        if !self.runner.can_wait_until(until, allowed) {
            if reason == Reason::UsageLimit {
                self.job.record.last_call.retry_at = retry_at;
                self.job.record.last_call.parked_on = self.model_keys();
            }
            return Ok(Some(outcome));
        }
        self.runner
            .say(format!("{reason}: waiting until {until:.0}"));
        self.job.record.last_call.waiting = Some(Waiting {
            reason,
            until: Some(until),
        });
        self.workspace.save(self.job)?;
        let has_waited = self.runner.wait_for_a_model(&self.model_keys(), until);
        self.job.record.last_call.waiting = None;
        Ok((!has_waited).then(Outcome::interrupted))
    }

    /// A desk may have been left with nothing said, and "continue" is no task.
    fn require_task(&self) -> Result<()> {
        let run = self.state();
        ensure!(
            run.has_begun()
                || run.has_undelivered()
                || !Mailbox::messages_in(&self.mailboxes)?.is_empty(),
            "the job has no task yet; pass one as an argument"
        );
        Ok(())
    }

    /// Runs a new worktree's set-up commands, if they are due. Gives the outcome if they fail.
    fn set_up(&mut self, scope: &PushScope) -> Result<Option<Outcome>> {
        if setup::is_due(self.spec, &self.workspace.checkout)? {
            let shell = self.install_guard(scope)?;
            let session_id = self.state().label();
            let failure = setup::run(self.spec, self.workspace, &shell, &session_id, self.runner);
            if let Some(breach) = self.hear_guard(&shell)? {
                return Ok(Some(breach));
            }
            if let Some(failure) = failure? {
                return Ok(Some(failure));
            }
        }
        // The job has a worktree by now, so it is kept and not rejected.
        match check_line::require_programs_after_set_up(self.spec) {
            Ok(()) => Ok(None),
            Err(error) => Ok(Some(Outcome::because(
                Reason::NeedsPerson,
                format!("{error:#}"),
            ))),
        }
    }

    /// Does `work` under a new guard, and brings the job's cautions up to date. A breach overrules whatever else
    /// happened, an error too.
    fn under_guard(
        &mut self,
        scope: &PushScope,
        work: impl FnOnce(&mut Self, &GuardedShell) -> Result<Outcome>,
    ) -> Result<Outcome> {
        let shell = self.install_guard(scope)?;
        let outcome = work(self, &shell);
        if let Some(breach) = self.hear_guard(&shell)? {
            return Ok(breach);
        }
        let outcome = outcome?;
        scrutiny::update_cautions(self.spec, self.workspace, &mut self.job.record)?;
        Ok(outcome)
    }

    /// Takes in what the guard has blocked, and gives the outcome if something forbidden got past it.
    fn hear_guard(&mut self, shell: &GuardedShell) -> Result<Option<Outcome>> {
        let call = &mut self.job.record.last_call;
        call.guard_blocks.extend(shell.guard.blocks());
        breach::find(shell, self.workspace)
    }

    fn install_guard(&self, scope: &PushScope) -> Result<GuardedShell> {
        GuardedShell::install(self.spec, self.workspace, &self.job.folder.path, scope)
    }

    /// Saves the work that is there already.
    fn look_first(&mut self) -> Result<()> {
        self.runner.effort.changed_checkout |= self.workspace.look_first(self.commit_right())?;
        self.workspace.note_snapshot(&mut self.job.record.last_call)
    }

    /// However the agent ends, the result says what it left.
    fn work_and_inspect(&mut self, shell: &GuardedShell) -> Result<Outcome> {
        let outcome = self.work(shell)?;
        if self.runner.agent_ran && !self.spec.only_reads() {
            scrutiny::inspect(self.spec, shell, self.workspace)?;
        }
        // That nothing has changed is news only beside a claim of success.
        if !outcome.is_ready() {
            let findings = &mut self.workspace.record.inspection.findings;
            findings.retain(|finding| finding.kind != CautionKind::NoChange);
        }
        Ok(outcome)
    }

    /// Starts the harness until the agent has had its say: once more to remind it, and again after each wait.
    fn work(&mut self, shell: &GuardedShell) -> Result<Outcome> {
        let mut needs_reminder = !self.spec.harness().habits().reminds;
        let mut failures = 0;
        loop {
            let tried = self.try_each_model(shell, failures)?;
            if tried.outcome.reason == Some(Reason::NoReport) && needs_reminder {
                needs_reminder = false;
                self.state_mut().tell(Prompt::Reminder);
                continue;
            }
            failures = tried.failures_in_a_row(failures);
            if let Some(outcome) = self.sit_out(tried, failures)? {
                return Ok(outcome);
            }
        }
    }

    /// Asks the first model, and each fallback that is called for. This call has had so many `failures` in a row.
    fn try_each_model(&mut self, shell: &GuardedShell, failures: u32) -> Result<ModelOutcome> {
        let spec = self.spec;
        let failures = failures.saturating_add(streak::parked_calls(&self.job.record));
        let mut tried = self.try_model(shell, None)?;
        for model in &spec.fallback_models {
            let Some(reason) = tried.reason_to_fall_back() else {
                break;
            };
            self.runner.say(format!("{reason}: going on with {model}"));
            let tries_before = self.runner.effort.tries;
            match self.try_model(shell, Some(model)) {
                Ok(next) => tried = tried.followed_by(model, next, failures, CallRecord::now()),
                Err(error) if self.runner.effort.tries > tries_before => return Err(error),
                // A fallback that cannot start must not hide the failure that called for it.
                Err(error) => {
                    self.runner.say(format!("{error:#}"));
                    tried.add_error(&format!("The fallback {model} could not start: {error:#}"));
                }
            }
        }
        Ok(tried)
    }

    /// Asks the `fallback`, or else the first model, unless a limit holds it. Tells the other jobs of a limit that it meets.
    fn try_model(&mut self, shell: &GuardedShell, fallback: Option<&str>) -> Result<ModelOutcome> {
        let model = self.model_key(fallback);
        let heeds_limit = self.heeds_shared_limits || self.runner.limits_met.contains(&model);
        if heeds_limit && let Some(parking) = self.runner.find_parking(std::slice::from_ref(&model))
        {
            return Ok(self.exhausted().map_or(parking.into(), ModelOutcome::from));
        }
        let known = UsageLimits::load().limit(&model).cloned();
        let mut second_tries = SecondTries::default();
        let mut attempt = self.attempt(shell, fallback)?;
        while second_tries.allows(&attempt.outcome, attempt.got_reply, Timestamp::now()) {
            attempt = self.attempt(shell, fallback)?;
        }
        let mut tried = ModelOutcome::from(attempt.outcome);
        tried.got_reply = attempt.got_reply;
        if tried.outcome.reason == Some(Reason::UsageLimit) && !attempt.came_from_delegate {
            let name = self.state().default_model.clone();
            let known = if attempt.got_reply { None } else { known };
            let gate = &mut self.runner.gate;
            let retry_at =
                gate.hear_refusal(&model, name.as_deref(), &tried.outcome, known.as_ref());
            tried.retry_at = Some(retry_at);
            // The harness's default has a name by now, and so another key.
            let model = self.model_key(fallback);
            self.runner.limits_met.insert(model);
        }
        self.runner.gate.end_trial();
        Ok(tried)
    }

    /// One process of the harness, from its start to the outcome that its events show.
    fn attempt(&mut self, shell: &GuardedShell, fallback: Option<&str>) -> Result<Attempt> {
        if let Some(outcome) = self.exhausted() {
            return Ok(Attempt {
                outcome,
                got_reply: false,
                came_from_delegate: false,
            });
        }
        let checkout_before = self.workspace.record.changes.seen.clone();
        let mut ready = self.prepare_harness(shell, fallback)?;
        os::schedule_as_batch(&mut ready.command);
        self.say_which_session();
        let mut watch = Watch::new(WatchSetup {
            spec: self.spec,
            expected: ready.expected,
            folder: &self.workspace.store.run(self.spec.run),
            scratch: &self.workspace.scratch.path.clone(),
            ledger: self.job.ledger(),
            worked: self.runner.supervisor.worked(),
            model: self.model_key(fallback),
            gate: &mut self.runner.gate,
            progress: self.runner.progress.as_mut(),
            keeper: AgentKeeper::new(
                Keeper::new(self.workspace)?,
                self.spec,
                self.job,
                &self.mailboxes,
                ready.prompt,
            ),
        })?;
        let exit = self.runner.supervisor.run(ready.command, &mut watch);
        let stage = watch.keeper.stage();
        // Where the runner itself failed mid-stream, it cannot tell what the agent had begun.
        let has_failed = exit
            .as_ref()
            .is_err_and(|error| Refusal::of(error).is_none());
        let has_lost_track = has_failed && stage != AgentStage::Unprompted;
        let is_interrupted = self.runner.supervisor.interruption().is_some();
        let watched = watch.conclude(exit, is_interrupted);

        let tally = watched.tally;
        let got_reply = watched.good_replies > 0;
        if tally.turns_started > 0 || has_lost_track {
            self.runner.agent_ran = true;
            self.runner.effort.note_try(self.spec.run, got_reply);
        }
        let attempt = watched.outcome.map(|outcome| Attempt {
            outcome,
            got_reply,
            came_from_delegate: tally.is_halted(),
        });
        self.job.record.total_usage += tally.usage;
        self.job.record.last_call.usage += tally.usage;
        if tally.model.is_some() {
            if fallback.is_none() && self.spec.models(self.state()).first.is_none() {
                self.state_mut().default_model = tally.model_to_resume();
            }
            self.job.record.last_call.model = tally.model;
        }
        self.take_in_session()?;
        let moment = match stage {
            AgentStage::Unprompted | AgentStage::GivenUp => return attempt,
            _ if self.spec.only_reads() => Moment::BeforeAgent,
            AgentStage::Idle => Moment::AfterIdleAgent,
            AgentStage::HasUsedTools => Moment::AfterAgent,
        };
        self.workspace.look_at(moment, self.commit_right())?;
        self.workspace.note_traces(Some(&AgentActivity {
            written: &tally.written,
            commands: &tally.commands,
            guard: &shell.guard,
            protected: &[&self.spec.protected_branches[..], &shell.scope.protected].concat(),
        }))?;
        self.runner.effort.changed_checkout |=
            self.workspace.record.changes.seen != checkout_before;
        if got_reply {
            self.state_mut().has_unanswered_note = false;
            self.note_pricing(tally.usage.cost_usd);
        }
        attempt
    }

    /// Cautions that the budget is no limit, for as long as the model's replies cost nothing.
    fn note_pricing(&mut self, cost: f64) {
        let record = &mut self.job.record;
        record
            .cautions
            .retain(|caution| caution.kind != CautionKind::Unpriced);
        if cost > 0.0 || self.spec.limits.max_cost.is_none() {
            return;
        }
        let model = record.last_call.model.as_deref().unwrap_or("the model");
        record.cautions.push(Caution {
            kind: CautionKind::Unpriced,
            detail: format!(
                "The harness has no prices for {model}, so --max-cost does not limit it."
            ),
        });
    }

    fn hand_over_terminal(&mut self, shell: &GuardedShell) -> Result<()> {
        let ready = self.prepare_harness(shell, None)?;
        self.workspace.hand_to_agent(self.spec.role.git);
        self.workspace.save(self.job)?;
        let mut keeper = Keeper::new(self.workspace)?;
        let status = self
            .runner
            .supervisor
            .run_attached(ready.command, &mut keeper)?
            .status;
        self.take_in_session()?;
        self.workspace.look(self.commit_right())?;
        self.workspace.note_traces(None)?;
        self.runner.agent_ran =
            status.success() || self.runner.is_interrupted() || self.state().has_begun();
        ensure!(
            self.runner.agent_ran,
            "Pi ended with {status}; its own message is above"
        );
        Ok(())
    }

    /// Writes all that the harness needs.
    fn prepare_harness(
        &mut self,
        shell: &GuardedShell,
        fallback: Option<&str>,
    ) -> Result<ReadyHarness> {
        let spec = self.spec;
        let program = harness::locate(spec.harness_kind, &spec.lead.program)?;
        let prompt =
            delivery::take_prompt(spec, self.job.record.run_mut(spec.run), &self.mailboxes)?;
        let folders = LaunchFolders {
            store: &self.workspace.store,
            worktree: &self.workspace.checkout.root,
            scratch: &self.workspace.scratch.path,
        };
        let mut launch = launch::describe(spec, self.state(), &folders, &prompt);
        launch.model = fallback.or(launch.model);
        launch::fit_to_worktree(&mut launch, spec, &self.workspace.checkout)?;
        launch.wiring.guard = launch::words(&shell.guard.hook_command());
        launch.wiring.ask_socket.clone_from(&shell.ask_socket);
        launch.wiring.mailboxes = self
            .mailboxes
            .iter()
            .map(|mailbox| mailbox.path.clone())
            .collect();
        if !launch.wiring.coordination.is_empty() {
            let relay = delegation::open_relay(spec, self.job.record.id, self.workspace, fallback)?;
            launch.wiring.relay = launch::words(&relay);
        }
        let prepared = spec.harness().prepare(&launch)?;
        let mut argv = spec.harness().argv(&launch);
        argv[0] = program.into();
        let mut command = shell.command(&argv, &self.state().label())?;
        command.envs(prepared.env);
        Ok(ReadyHarness {
            command,
            prompt,
            expected: prepared.expected,
        })
    }

    /// Reads the session, however the harness ended.
    fn take_in_session(&mut self) -> Result<()> {
        let session = self.workspace.store.run(self.spec.run).session();
        self.spec.harness().tidy(&session)?;
        delivery::catch_up(
            &self.workspace.store,
            &mut self.job.record,
            self.spec.run,
            &self.mailboxes,
        )
    }

    /// Holds what the agent `reported` to the inspection and the checks, and sends each objection back to it.
    fn check_and_mend(&mut self, shell: &GuardedShell, mut reported: Outcome) -> Result<Outcome> {
        let mut retries_left = CHECK_RETRIES;
        while reported.is_ready() {
            let Some(objection) = self.first_objection(shell, &reported)? else {
                self.workspace.note_judgement(reported.clone(), None);
                break;
            };
            match objection.reason {
                Some(Reason::VerifyFailed) if retries_left > 0 => {}
                Some(Reason::NeedsPerson) if retries_left > 0 => {
                    let cautions = self.workspace.record.inspection.obstacles();
                    self.state_mut().tell(Prompt::Cautioned(cautions));
                }
                Some(Reason::NeedsPerson) => {
                    self.workspace.note_judgement(reported, objection.reason);
                    return Ok(objection);
                }
                _ => return Ok(objection),
            }
            retries_left -= 1;
            reported = self.work_and_inspect(shell)?;
        }
        Ok(reported)
    }

    /// What keeps the work from being `ready`: a caution that stops it, or else the first check that fails.
    fn first_objection(
        &mut self,
        shell: &GuardedShell,
        reported: &Outcome,
    ) -> Result<Option<Outcome>> {
        if self.spec.only_reads() {
            return self.first_failure(shell);
        }
        if let Some(hold) = self.workspace.record.inspection.hold(reported) {
            return Ok(Some(hold));
        }
        let tree = self.workspace.record.seen_content().map(str::to_owned);
        self.state_mut()
            .withdraw(|prompt| matches!(prompt, Prompt::CheckFailed(_)));
        let failure = self.first_failure(shell)?;
        let record = &mut self.workspace.record.inspection;
        if failure.is_none() {
            record.failed_check = None;
            record.failed_ci = None;
        } else if record.failed_check.is_none() {
            record.failed_check = tree;
        }
        Ok(failure)
    }

    /// Runs the checks up to the first that fails, whose output is then pending for the agent.
    fn first_failure(&mut self, shell: &GuardedShell) -> Result<Option<Outcome>> {
        let spec = self.spec;
        let session_id = self.state().label();
        for command in &spec.checks {
            self.runner.say(format!("verifying with {command}"));
            let end = verify::in_turn(self.runner, |runner| {
                let keeper = Keeper::new(self.workspace)?;
                verify::run_check(command, shell, &session_id, &spec.limits, runner, keeper)
            })?;
            // What a check writes, such as a coverage file, is not the agent's change.
            self.workspace.look(self.commit_right())?;
            let (exit_code, output) = match end {
                CheckEnd::Exited { exit_code, output } => (exit_code, output),
                CheckEnd::Stopped(outcome) => return Ok(Some(outcome)),
            };
            let verification = Verification {
                command: text::mask(command),
                exit_code,
            };
            self.job.record.last_call.verification.push(verification);
            if exit_code != 0 {
                let failure = CheckFailure {
                    command: command.clone(),
                    exit_code,
                    output,
                };
                let outcome = failed_check_outcome(&failure);
                self.state_mut().tell(Prompt::CheckFailed(failure));
                return Ok(Some(outcome));
            }
        }
        Ok(None)
    }

    /// The outcome, if a signal or a limit rules out another attempt.
    fn exhausted(&mut self) -> Option<Outcome> {
        let limits = &self.spec.limits;
        let spent = self.job.record.total_usage.cost_usd;
        if self.runner.is_interrupted() {
            Some(Outcome::interrupted())
        } else if limits.max_cost.is_some_and(|limit| spent >= limit) {
            Some(Outcome::over_budget())
        } else if self.runner.supervisor.worked() >= limits.timeout {
            Some(Outcome::timed_out())
        } else {
            None
        }
    }

    fn model_keys(&self) -> Vec<ModelKey> {
        self.spec.model_keys(self.state())
    }

    /// What the usage limits know the `fallback` by, or else the first model.
    fn model_key(&self, fallback: Option<&str>) -> ModelKey {
        let first = self.spec.models(self.state()).first;
        self.spec.model_key(fallback.or(first.as_deref()))
    }

    fn say_which_session(&mut self) {
        let run = self.state();
        let verb = if run.has_begun() {
            "continuing"
        } else {
            "starting"
        };
        let session = match &run.session_id {
            Some(id) => id.clone(),
            None => format!("of {}", run.harness),
        };
        self.runner.say(format!(
            "{verb} session {session} as {}",
            self.spec.role.name
        ));
    }

    /// The right by which new commits are judged to be the run's. At a desk the person may allow any role one.
    fn commit_right(&self) -> GitRight {
        if self.spec.mode.is_desk() {
            GitRight::Push
        } else {
            self.spec.role.git
        }
    }

    fn state_mut(&mut self) -> &mut RunRecord {
        self.job.record.run_mut(self.spec.run)
    }

    fn state(&self) -> &RunRecord {
        self.job.record.run(self.spec.run)
    }
}

fn failed_check_outcome(failure: &CheckFailure) -> Outcome {
    let sentence = failure.sentence();
    let outcome = Outcome::because(
        Reason::VerifyFailed,
        format!("The agent reported ready, but {sentence}"),
    );
    if failure.output.is_empty() {
        outcome.with_error(sentence)
    } else {
        outcome.with_error(&failure.output)
    }
}
