//! A job that this call has open: it is locked, and stored as running until it is closed.

use anyhow::{Result, ensure};

use super::draft::Draft;
use super::error::CallError;
use super::next_step::{Step, next_step};
use super::request::{JobRequest, Resume};
use super::site::Site;
use super::{find, issue, mail, stop};
use crate::git::refs::KeptRefs;
use crate::outcome::{Outcome, Reason, Refusal};
use crate::run::parking::Parking;
use crate::run::plan::{self, Plan};
use crate::run::{self, Mode, PushScope, Run, RunSpec, Runner, streak};
use crate::store::{
    CallRecord, Duty, FolderLock, JobRecord, Jobs, LockedJob, Mailbox, Place, Prompt, RunFolder,
    RunId, RunRecord, registry,
};
use crate::workspace::assignment::preparation;
use crate::workspace::{Access, Carry, Workspace};
use crate::{file, harness, role, text};

pub struct Job<'a> {
    pub site: &'a Site,
    pub request: &'a JobRequest,
    pub runner: &'a mut Runner,
    /// The spec of the run whose turn it is.
    pub spec: RunSpec,
    pub plan: Plan,
    /// The call brought another text, a change on the issue or a message.
    pub anything_new: bool,
    /// The usage limit that holds the job back as it is opened.
    pub parking: Option<Parking>,
    /// The job as the last call left it, unless it is a new one.
    pub before: Option<JobRecord>,
    /// How often a hook has refused the runner's commit or push in this call.
    pub hook_refusals: u32,
    is_stored_as_running: bool,
    // The workspace is let go before the job's lock is, since whoever waits for the lock wants the workspace next.
    pub workspace: Workspace,
    pub locked: LockedJob,
}

/// A job as a call left it.
pub struct Ended {
    pub record: JobRecord,
    pub agent_ran: bool,
    /// The outcome differs from the last call's, and so is worth telling people of.
    pub is_news: bool,
}

impl<'a> Job<'a> {
    /// Takes the job's lock, and stores nothing yet.
    pub fn lock(
        draft: Draft,
        site: &'a Site,
        request: &'a JobRequest,
        runner: &'a mut Runner,
    ) -> Result<Self> {
        site.store.create()?;
        registry::remember(&site.store, &site.checkout);
        let locked = LockedJob::take(&site.store, draft.record, draft.stored.as_ref())?;
        let placement = request.placement.clone();
        let workspace = Workspace::open(
            &site.store,
            &site.checkout,
            &locked,
            placement,
            &site.own_files,
        )?;
        Ok(Self {
            site,
            request,
            runner,
            spec: draft.spec,
            plan: draft.plan,
            anything_new: draft.anything_new,
            parking: draft.parking,
            before: draft.stored,
            hook_refusals: 0,
            is_stored_as_running: false,
            workspace,
            locked,
        })
    }

    /// Takes the workspace, and stores the job as running.
    pub fn open(&mut self) -> Result<()> {
        // Autopilot needs neither an agent nor a checkout until there is something to fix, and set-up makes its own.
        let step = next_step(&self.locked.record);
        let needs_agent =
            !matches!(step, Some(Step::Autopilot | Step::SetUp)) || self.spec.mode.is_desk();
        if (needs_agent || step == Some(Step::SetUp))
            && !matches!(self.plan, Plan::Verify | Plan::Recheck)
        {
            harness::locate(self.spec.harness_kind, &self.spec.lead.program)?;
        }
        if self.parking.is_none() && self.starts_with_its_author() {
            self.parking = self.find_parking();
        }
        // A job that is parked before it has begun gets its worktree when it can go on.
        let is_parked_at_start = self.parking.is_some() && !self.locked.record.lead.has_begun();
        let needs_workspace = needs_agent && !is_parked_at_start;
        let _key = self.lock_key()?;
        if self.before.is_some() {
            self.check_harness_can_follow()?;
            let mailboxes = self.mailboxes()?;
            run::catch_up(
                &self.site.store,
                &mut self.locked.record,
                self.spec.run,
                &mailboxes,
            )?;
        }
        if needs_workspace {
            self.enter_workspace()?;
        } else if self.before.is_none() {
            self.workspace.record.place = Place::of(&self.workspace.checkout)?;
        }
        self.workspace.record.branch = self.workspace.checkout.branch.clone();
        if let Some(branch) = self.request.branch()
            && (!needs_workspace || self.workspace.record.branch.is_none())
        {
            self.workspace.record.branch = Some(branch.to_owned());
        }
        for folder in self.new_run_folders() {
            folder.tie_to(self.locked.record.id)?;
        }
        self.begin_call()?;
        self.save()?;
        self.is_stored_as_running = true;
        Ok(())
    }

    /// Stores the outcome. After an error before any model was asked, the job is put back as it was.
    pub fn close(mut self, outcome: Result<Outcome>) -> Result<Ended, CallError> {
        let outcome = match outcome.map_err(CallError::from) {
            Ok(outcome) => outcome,
            Err(_) if self.is_stored_as_running && self.runner.is_interrupted() => {
                Outcome::interrupted()
            }
            Err(CallError::Refused(refusal)) if self.runner.agent_ran => refusal.into(),
            Err(CallError::Rejected(error)) if self.runner.agent_ran => crashed(&error),
            Err(error) => {
                if let Err(failure) = self.put_back() {
                    tracing::debug!("could not put the job back: {failure:#}");
                }
                return Err(error);
            }
        };
        let outcome = self.end_call(outcome);
        let before = self.before.as_ref().map(JobRecord::outcome);
        let is_news = plan::is_news(before.as_ref(), &outcome);
        self.locked.record.last_call.outcome = Some(outcome.sanitised());
        if let Err(error) = self.save() {
            self.locked.record.last_call.outcome = Some(crashed(&error).sanitised());
        } else if let Err(error) = self.tidy() {
            self.runner.say(text::head(
                &format!("could not tidy the state folder: {error:#}"),
                500,
            ));
        }
        Ok(Ended {
            record: self.locked.record.clone(),
            agent_ran: self.runner.agent_ran,
            is_news,
        })
    }

    /// Has the agent of the current run work in the job's workspace.
    pub fn work(&mut self, scope: &PushScope) -> Result<Outcome> {
        self.locked.record.last_call.waiting = None;
        if let Some(outcome) = streak::worn_out(&self.locked.record) {
            return Ok(outcome);
        }
        self.enter_workspace()?;
        let outcome = self.run()?.execute(scope);
        if let Err(error) = issue::discount_own_edits(self.site, &mut self.locked.record) {
            self.runner.say(format!("{error:#}"));
        }
        outcome
    }

    /// Adds a run that serves the lead.
    pub fn add_run(&mut self, duty: Duty) -> Result<RunId> {
        let record = &mut self.locked.record;
        let role = if duty == Duty::Review {
            role::JUDGE
        } else {
            role::AUTOPILOT
        };
        let run = RunRecord {
            duty,
            ..run::new_run(role, record.lead.harness)
        };
        let id = run.id;
        self.site.store.run(id).tie_to(record.id)?;
        record.other_runs.push(run);
        Ok(id)
    }

    /// Gives the turn to another of the job's runs.
    pub fn turn_to(&mut self, run: RunId) -> Result<()> {
        if self.spec.run == run {
            return Ok(());
        }
        self.spec = self.spec_of(run)?;
        let mailboxes = self.mailboxes()?;
        run::catch_up(&self.site.store, &mut self.locked.record, run, &mailboxes)
    }

    pub fn turn_to_lead(&mut self) -> Result<()> {
        self.turn_to(self.locked.record.lead.id)
    }

    pub fn spec_of(&self, run: RunId) -> Result<RunSpec> {
        let record = &self.locked.record;
        RunSpec::resolve(
            &self.site.spec_sources(self.request),
            record,
            record.run(run),
        )
    }

    /// Stores the job for `handoff work`. One that has had a call keeps its outcome.
    pub fn enqueue(&mut self) -> Result<()> {
        if self.before.is_none() {
            self.workspace.record.place = Place::of(&self.workspace.checkout)?;
            self.begin_call()?;
            let call = &mut self.locked.record.last_call;
            call.ended_at = Some(call.started_at);
            call.outcome = Some(Outcome::queued());
        }
        self.save()
    }

    /// The limit that other jobs have met on all of the current run's models, if it holds for this call.
    pub fn find_parking(&mut self) -> Option<Parking> {
        if !self.request.heeds_shared_limits() {
            return None;
        }
        let models = self.spec.model_keys(self.locked.record.run(self.spec.run));
        self.runner.find_parking(&models)
    }

    /// The run whose turn it is.
    pub fn run(&mut self) -> Result<Run<'_>> {
        Ok(Run {
            mailboxes: self.mailboxes()?,
            heeds_shared_limits: self.request.heeds_shared_limits(),
            spec: &self.spec,
            job: &mut self.locked,
            workspace: &mut self.workspace,
            runner: self.runner,
        })
    }

    pub fn run_state(&mut self) -> &mut RunRecord {
        self.locked.record.run_mut(self.spec.run)
    }

    /// Takes the workspace, and brings the job's uncommitted work into it if it is not the one that the job left.
    pub fn enter_workspace(&mut self) -> Result<()> {
        self.start_afresh_if_again()?;
        self.take_lease()?;
        if !self.locked.record.is_autopilot() {
            preparation::bring_local_files(&self.workspace.checkout, &self.site.checkout)?;
        }
        let carry = match self.spec.mode {
            Mode::Delegated(_) => Carry::Nothing,
            _ if self.locked.record.is_autopilot() => Carry::Patch,
            _ => Carry::Everything,
        };
        let has_lost_edits = self.workspace.bring_work_along(carry)?;
        if has_lost_edits && self.run_state().has_begun() {
            self.run_state().tell(Prompt::CheckoutChanged);
        }
        Ok(())
    }

    /// Takes the workspace, and changes nothing in it.
    pub fn take_lease(&mut self) -> Result<()> {
        let access = match self.spec.mode {
            Mode::Delegated(_) => Access::Borrowed,
            // A job's own judge is one of its steps, between others that write.
            _ if self.spec.only_reads() && self.spec.duty == Duty::Lead => Access::Read,
            _ => Access::Write,
        };
        self.workspace.take_lease(access)
    }

    pub fn mailboxes(&self) -> Result<Vec<Mailbox>> {
        let of_branch = self
            .site
            .assignment
            .as_ref()
            .map(|assignment| assignment.id);
        let assignment = self.workspace.record.assignment.or(of_branch);
        mail::mailboxes(
            &self.site.store,
            self.locked.record.id,
            assignment,
            &self.spec,
            self.request,
        )
    }

    /// Whether a text, an issue or a message has yet to reach the agent.
    pub fn has_undelivered(&self) -> Result<bool> {
        let has_prompts = self.locked.record.run(self.spec.run).has_undelivered();
        Ok(has_prompts || !Mailbox::messages_in(&self.mailboxes()?)?.is_empty())
    }

    pub fn save(&mut self) -> Result<()> {
        self.workspace.save(&mut self.locked)
    }

    /// A job that `--again` starts in its forerunner's worktree begins at today's base, if the earlier work is done with.
    fn start_afresh_if_again(&mut self) -> Result<()> {
        let record = &self.locked.record;
        if record.replaces.is_some()
            && !record.is_autopilot()
            && self.workspace.record.assignment.is_none()
            && !self.spec.only_reads()
            && let Some(placement) = self.workspace.placement.clone()
        {
            self.take_lease()?;
            preparation::start_afresh(&mut self.workspace.checkout, placement.base.as_deref())?;
        }
        Ok(())
    }

    /// Whether nothing can be done for the job until its lead has asked a model.
    fn starts_with_its_author(&self) -> bool {
        let record = &self.locked.record;
        matches!(self.plan, Plan::Start | Plan::Continue)
            && !record.is_autopilot()
            && (record.course.work.is_none() || next_step(record).is_none())
    }

    /// A bare `--resume` that found nothing to continue must not race another into starting the same job.
    fn lock_key(&self) -> Result<Option<FolderLock>> {
        if self.before.is_some()
            || self.request.resume != Resume::SameLine
            || self.spec.mode.is_desk()
        {
            return Ok(None);
        }
        let key = self.site.key(self.request, &self.locked.record.lead.role);
        if let Some(lock) = self.site.store.index().lock_key(key)?
            && find::find(self.site, self.request)?.map(|found| found.id)
                == self.locked.record.replaces
        {
            return Ok(Some(lock));
        }
        Err(Refusal::error(
            Reason::Busy,
            "another call has just started this job",
        ))
    }

    fn check_harness_can_follow(&self) -> Result<()> {
        let home = &self.workspace.record.root;
        let has_moved = self.locked.record.lead.has_begun() && *home != self.site.checkout.root;
        ensure!(
            !has_moved || self.spec.harness().habits().resumes_after_move,
            "{} cannot resume a session after a move; run it in {}, or leave out --resume to start anew",
            self.spec.harness_kind,
            home.display()
        );
        Ok(())
    }

    /// The folders of the runs that this call has added to a stored job.
    fn new_run_folders(&self) -> Vec<RunFolder> {
        let Some(before) = &self.before else {
            return Vec::new();
        };
        let mut folders = Vec::new();
        for run in self.locked.record.runs() {
            if before.runs().all(|known| known.id != run.id) {
                folders.push(self.site.store.run(run.id));
            }
        }
        folders
    }

    fn begin_call(&mut self) -> Result<()> {
        let serial = self.site.store.index().next_serial()?;
        let record = &mut self.locked.record;
        if self.before.is_none() {
            record.serial = serial;
        }
        streak::count_kill(record);
        let models = self.spec.models(&record.lead);
        *record.last_call = CallRecord {
            serial,
            started_at: CallRecord::now(),
            by_work: self.request.by_work,
            resumed: record.lead.has_begun(),
            model: record
                .last_call
                .model
                .take()
                .or_else(|| models.first.clone()),
            models,
            checks: self.spec.checks.clone(),
            ..CallRecord::default()
        };
        Ok(())
    }

    /// Fills in how the call ended, and gives its outcome in the light of the calls before it.
    fn end_call(&mut self, outcome: Outcome) -> Outcome {
        let agent_ran = self.runner.agent_ran;
        let before = self.before.as_ref();
        let record = &mut self.locked.record;
        let now = CallRecord::now();
        record.last_call.ended_at = Some(now);
        if self.runner.signal() == Some(stop::PERSONS_SIGNAL.as_raw()) {
            record.last_call.by_work = false;
        }
        record.last_call.waiting = None;
        if self.spec.mode.is_desk() {
            // A person's visit neither lifts a limit nor runs a check.
            if let Some(before) = before {
                record.last_call.retry_at = before.last_call.retry_at;
                record
                    .last_call
                    .parked_on
                    .clone_from(&before.last_call.parked_on);
                record.last_call.models.clone_from(&before.last_call.models);
                record.last_call.checks.clone_from(&before.last_call.checks);
            }
            return outcome;
        }
        record.last_call.models = self.spec.models(record.run(self.spec.run));
        let outcome = streak::conclude(record, outcome, self.runner.effort, now);
        let is_settled = outcome.is_finished()
            || matches!(
                outcome.reason,
                Some(Reason::NoProgress | Reason::UsageLimit)
            )
            || self.plan == Plan::Recheck;
        let is_as_before = before.is_some_and(|before| before.outcome().reason == outcome.reason);
        record.last_call.repeated = !agent_ran && is_settled && is_as_before;
        outcome
    }

    /// A call that no model heard of leaves no trace. All of a job is one file, so that is one write or one deletion.
    pub fn put_back(mut self) -> Result<()> {
        self.workspace.hand_back()?;
        for folder in self.new_run_folders() {
            file::remove(&folder.path)?;
        }
        if let Some(before) = self.before {
            self.locked.record = before;
            return if self.is_stored_as_running {
                self.locked.save()
            } else {
                Ok(())
            };
        }
        if self.workspace.checkpoints.latest().is_some() {
            let refs = KeptRefs::list(&self.workspace.checkout.root)?;
            refs.delete(&[self.locked.record.id.0])?;
        }
        self.locked.delete()
    }

    fn tidy(&self) -> Result<()> {
        let record = &self.locked.record;
        if self.before.is_none() && record.parent.is_none() {
            Jobs::of(&self.site.store, &self.workspace.checkout).retire_older(record)?;
        }
        self.site.store.prune_logs()
    }
}

fn crashed(error: &anyhow::Error) -> Outcome {
    Outcome::runner_crashed().with_error(format!("{error:#}"))
}
