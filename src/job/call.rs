//! One call of `bstack`, `autopilot`, `run`, `resume` or `desk`, from its request to its answer.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use serde_json::json;

use super::active::{Ended, Job};
use super::draft::Draft;
use super::error::CallError;
use super::next_step::{Step, next_step};
use super::request::{JobRequest, Resume};
use super::site::Site;
use super::{autopilot, find, own_worktree, steps};
use crate::git::Checkout;
use crate::outcome::{Outcome, Reason, Refusal, Stage, Usage};
use crate::run::parking::{self, Parking};
use crate::run::plan::Plan;
use crate::run::{self, Preview, Runner, retry};
use crate::store::{JobRecord, UsageLimits, registry};
use crate::workspace::{self, Placement, assignment};
use crate::{file, github, text};

pub struct Call {
    pub request: JobRequest,
    pub site: Site,
    pub runner: Runner,
    /// The stored job that the request means, once it has been found.
    pub found: Option<JobRecord>,
}

pub enum Answer {
    Ended(Box<Ended>),
    Preview(Preview),
}

impl Call {
    pub fn new(request: JobRequest, site: Site, runner: Runner) -> Self {
        Self {
            request,
            site,
            runner,
            found: None,
        }
    }

    /// `on_open` is shown the job once it is stored as running.
    pub fn perform(
        &mut self,
        on_open: impl FnMut(&JobRecord) -> Result<()>,
    ) -> Result<Answer, CallError> {
        let answer = self.find_and_carry_out(on_open);
        self.runner.progress.clear();
        // After a signal, an error is most likely a helper that the signal ended.
        if answer.is_err() && self.runner.is_interrupted() {
            return Err(CallError::Refused(Refusal::new(
                Reason::Interrupted,
                "stopped by a signal",
            )));
        }
        answer
    }

    fn find_and_carry_out(
        &mut self,
        mut on_open: impl FnMut(&JobRecord) -> Result<()>,
    ) -> Result<Answer, CallError> {
        let _new_job_lock = own_worktree::place(&self.site, &mut self.request)?;
        self.find_job()?;
        self.keep_timer_apart()?;
        let draft = self.draft()?;
        let is_stored_job = draft.stored.is_some();
        match self.carry_out(draft, &mut on_open) {
            Err(CallError::Refused(refusal))
                if is_stored_job && self.must_start_afresh(&refusal)? =>
            {
                self.runner
                    .say("the last job's work does not fit this checkout, so it starts afresh");
                let draft = Draft::of_new_job(&self.site, &self.request, self.found.as_ref())?;
                self.carry_out(draft, &mut on_open)
            }
            answer => answer,
        }
    }

    /// Whether `--again` applies since the stored job's work cannot be brought here, which no later call would mend.
    fn must_start_afresh(&self, refusal: &Refusal) -> Result<bool> {
        let Some(job) = &self.found else {
            return Ok(false);
        };
        Ok(self.request.again
            && refusal.reason == Reason::NeedsPerson
            && job.last_call.reason() != Some(Reason::GuardBreach)
            && workspace::is_fresh(&self.site.checkout, &job.workspace)?)
    }

    /// Does what the draft plans. Most of the ways out start no agent.
    fn carry_out(
        &mut self,
        draft: Draft,
        on_open: impl FnMut(&JobRecord) -> Result<()>,
    ) -> Result<Answer, CallError> {
        tracing::debug!(
            "{:?} with {}",
            draft.plan,
            text::mask(&json!(draft.spec).to_string())
        );
        if self.request.only_queues && !self.request.dry_run {
            return Ok(self.enqueue(draft)?);
        }
        if let Plan::Repeat(why) = &draft.plan {
            let why = why.clone();
            return Ok(self.repeat(draft, &why)?);
        }
        run::require_programs_before_set_up(&draft.spec)?;
        if self.request.dry_run {
            return Ok(Answer::Preview(self.preview(&draft)?));
        }
        self.work_on_job(draft, on_open)
    }

    /// Opens the job, takes its steps, and closes it, also after an error.
    fn work_on_job(
        &mut self,
        draft: Draft,
        mut on_open: impl FnMut(&JobRecord) -> Result<()>,
    ) -> Result<Answer, CallError> {
        let mut job = Job::lock(draft, &self.site, &self.request, &mut self.runner)?;
        let record = &job.locked.record;
        job.runner
            .progress
            .opened(record.branch().unwrap_or_default(), record.total_usage);
        let opened = job.open().and_then(|()| on_open(&job.locked.record));
        let (outcome, _mail_lock) = match opened.and_then(|()| steps::advance(&mut job)) {
            Ok(sealed) => (Ok(sealed.outcome), sealed.mail_lock),
            Err(error) => (Err(error), None),
        };
        Ok(Answer::Ended(Box::new(job.close(outcome)?)))
    }

    /// A finished review is repeated only while the files are those that it read, which takes a look at the workspace.
    fn draft(&mut self) -> Result<Draft> {
        let draft = Draft::new(&self.site, &self.request, self.found.clone())?;
        if !draft.repeats_a_review() || self.request.dry_run {
            return Ok(draft);
        }
        let mut review = Job::lock(draft, &self.site, &self.request, &mut self.runner)?;
        review.take_lease()?;
        if review.workspace.shows_another_tree()? {
            return Draft::of_new_job(&self.site, &self.request, self.found.as_ref());
        }
        Draft::new(&self.site, &self.request, self.found.clone())
    }

    /// Finds the stored job that the request continues, and moves to its workspace.
    fn find_job(&mut self) -> Result<()> {
        self.site.arrive(&self.request)?;
        if self.request.stage == Some(Stage::Autopilot) && self.request.pr.is_none() {
            self.request.pr = Some(self.pull_request()?);
        }
        let Some(job) = find::find(&self.site, &self.request)? else {
            return Ok(());
        };
        let is_placed = self.request.names_checkout || self.request.placement.is_some();
        if self.request.resume != Resume::SameLine && !is_placed {
            self.site.move_to_home_of(&job)?;
        }
        find::check_fit(&self.site, &self.request, &job)?;
        self.found = Some(job);
        Ok(())
    }

    /// A timer's autopilot works in a worktree of its own, since the person may be at work in their checkout.
    fn keep_timer_apart(&mut self) -> Result<()> {
        if !self.request.is_from_timer {
            return Ok(());
        }
        let Some(branch) = self.request.timer_branch() else {
            return Ok(());
        };
        let mut placement = None;
        if let Some(job) = &self.found {
            placement = JobRequest::to_resume(&self.site.store, job)?.placement;
        }
        self.request.placement = Some(placement.unwrap_or(Placement { branch, base: None }));
        self.site.arrive(&self.request)
    }

    /// The pull request that autopilot is about, where the call names none.
    fn pull_request(&self) -> Result<u64> {
        if self.request.names_job() {
            let job = find::find(&self.site, &self.request)?;
            return job
                .and_then(|job| job.pr)
                .context("the session has no pull request; pass --pr");
        }
        if let Some(number) = github::pr_named_by_ci() {
            return Ok(number);
        }
        // The branch finds a parked job, so that its ticks need no gh.
        if let Some(job) = find::find(&self.site, &self.request)?
            && let Some(until) = job.last_call.retry_at
            && retry::is_ahead(until, Timestamp::now())
            && !self.request.now
            && let Some(number) = job.pr
        {
            return Ok(number);
        }
        let branch = self.site.branch(&self.request).map(str::to_owned);
        github::pr_number(&Checkout {
            branch,
            ..self.site.checkout.clone()
        })
    }

    /// A job that is there already takes the line's flags, unless it is at work.
    fn enqueue(&mut self, draft: Draft) -> Result<Answer> {
        run::require_programs_before_set_up(&draft.spec)?;
        let mut outcome = Outcome::queued();
        if draft.stored.is_some() {
            "The job is there already. `handoff status` shows where it stands."
                .clone_into(&mut outcome.summary);
        }
        let mut record = draft.record.clone();
        let is_repeat_of_live_job =
            record.is_live() && draft.stored.is_some() && !draft.anything_new;
        if !is_repeat_of_live_job {
            let mut job = Job::lock(draft, &self.site, &self.request, &mut self.runner)?;
            job.enqueue()?;
            record = job.locked.record.clone();
        }
        record.last_call.outcome = Some(outcome);
        record.last_call.usage = Usage::default();
        Ok(Answer::Ended(Box::new(Ended {
            record,
            agent_ran: false,
            is_news: false,
        })))
    }

    /// Gives the stored outcome again. What the call brought is kept for later, and a fresh checkout gets the job's work.
    fn repeat(&mut self, draft: Draft, why: &str) -> Result<Answer> {
        let lead = &draft.record.lead;
        let session = self.site.store.run(lead.id).session();
        ensure!(
            !lead.has_begun() || !file::list(&session)?.is_empty(),
            lead.history_gone()
        );
        if self.request.dry_run {
            self.runner.say(why);
            return Ok(Answer::Preview(Preview::idle(
                draft.record.session_id(),
                &self.site.checkout.root,
            )));
        }
        // Autopilot's patch belongs on the pull request's head, which only a round checks out.
        let lacks_work = draft.record.pr.is_none()
            && !draft.record.awaits_worktree()
            && workspace::is_fresh(&self.site.checkout, &draft.record.workspace)?;
        let mut record = if lacks_work || draft.stored.as_ref() != Some(&draft.record) {
            let mut job = Job::lock(draft, &self.site, &self.request, &mut self.runner)?;
            if lacks_work {
                job.enter_workspace()?;
            }
            job.save()?;
            job.locked.record.clone()
        } else {
            registry::remember(&self.site.store, &self.site.checkout);
            draft.record
        };
        self.runner.say(why);
        record.last_call.repeated = true;
        record.last_call.usage = Usage::default();
        if !lacks_work && !record.is_over() {
            record.workspace.root.clone_from(&self.site.checkout.root);
        }
        Ok(Answer::Ended(Box::new(Ended {
            record,
            agent_ran: false,
            is_news: false,
        })))
    }

    /// The limit of other jobs that would keep this call from starting the job's author.
    fn shared_parking(&self, draft: &Draft) -> Option<Parking> {
        let is_authors_turn = draft.record.pr.is_none() && draft.record.course.work.is_none();
        if !self.request.heeds_shared_limits() || !is_authors_turn {
            return None;
        }
        let models = draft.spec.model_keys(&draft.record.lead);
        let parking = parking::of_all_models(&UsageLimits::load(), &models, Timestamp::now())?;
        let allowed = draft.spec.limits.wait.unwrap_or_default();
        (!self.runner.can_wait_until(parking.until, allowed)).then_some(parking)
    }

    fn preview(&mut self, draft: &Draft) -> Result<Preview> {
        let mailboxes = draft.mailboxes(&self.site, &self.request)?;
        let worktree = self.planned_worktree()?;
        if let Some(parking) = self.shared_parking(draft) {
            self.runner.say(parking.advice());
            return Ok(Preview::idle(draft.record.session_id(), &worktree));
        }
        let mut preview = Preview::of(
            &draft.spec,
            &draft.record.lead,
            &self.site.store,
            &worktree,
            &mailboxes,
        )?;
        if let Some(number) = draft.record.pr
            && next_step(&draft.record) == Some(Step::Autopilot)
            && (draft.record.is_autopilot() || !draft.anything_new)
            && !self.request.mode.is_desk()
        {
            autopilot::complete_preview(&self.site, &self.request, draft, number, &mut preview)?;
            if preview.command.is_empty() {
                self.runner
                    .say("the pull request has nothing for the agent now");
            }
        }
        Ok(preview)
    }

    /// A linked worktree on a detached HEAD can only be the assignment's own, which the call has moved to.
    fn planned_worktree(&self) -> Result<PathBuf> {
        let checkout = &self.site.checkout;
        match self.request.branch() {
            Some(branch)
                if checkout.git_dir == checkout.common_dir || checkout.branch.is_some() =>
            {
                assignment::planned_path(checkout, branch)
            }
            _ => Ok(checkout.root.clone()),
        }
    }
}
