//! An open run: locked, stored as `running`, and at the end either finished or put back as it was.

use anyhow::{Result, ensure};
use jiff::Timestamp;

use super::call::now;
use super::perform::News;
use super::shift::PushScope;
use super::{Answer, Call, changes, job, plan};
use crate::config::Lead;
use crate::git::Checkout;
use crate::outcome::{Ending, HarnessKind, Reason, Refusal, RunResult, Stage};
use crate::role::{self, GitRight, Role};
use crate::store::{FolderLock, Place, Record, RunFolder, Scratch, SessionLock};
use crate::{assignment, text};

pub(super) struct Opening {
    /// `stored`, or a new record, with what this call brought.
    pub record: Record,
    pub stored: Option<Record>,
    pub anything_new: bool,
    pub verify_only: bool,
}

pub struct Run<'call> {
    pub call: &'call mut Call,
    pub record: Record,
    pub folder: RunFolder,
    /// The record as the last call left it; `None` for a new run.
    pub stored: Option<Record>,
    /// The call brought another task, a change on the issue or a message.
    pub anything_new: bool,
    pub scope: PushScope,
    /// A model has been asked in this call.
    pub agent_ran: bool,
    pub(super) role: Role,
    pub(super) lead: Lead,
    pub(super) verify_only: bool,
    /// Which of the run's models is in use.
    pub(super) model_at: usize,
    /// When `--wait` runs out, from its first use.
    pub(super) waits_until: Option<Timestamp>,
    held: Held,
}

/// In the order of their release.
#[derive(Default)]
struct Held {
    scratch: Option<Scratch>,
    claim: Option<Claim>,
    session: Option<SessionLock>,
}

/// The right to work in a checkout; a reader needs no lock for it.
pub(super) struct Claim(#[expect(dead_code, reason = "held, not read")] Option<FolderLock>);

impl Call {
    pub(super) fn open(&mut self, opening: Opening, body: impl FnOnce(&mut Run) -> Result<Ending>) -> Result<Answer> {
        let Opening { mut record, stored, anything_new, verify_only } = opening;
        let role = self.role_for(&record)?;
        let lead = self.lead_for(&role, &mut record)?;
        let folder = self.store.run(record.id);
        let (scope, held) = (PushScope::default(), Held::default());
        let mut run = Run {
            call: self,
            record,
            folder,
            stored,
            anything_new,
            scope,
            agent_ran: false,
            role,
            lead,
            verify_only,
            model_at: 0,
            waits_until: None,
            held,
        };
        if run.call.options.dry_run {
            job::catch_up(&run.call.store, &mut run.record)?;
            return run.preview().map(Answer::Preview);
        }
        let outcome =
            run.begin().and_then(|()| if run.wait_while_parked() { body(&mut run) } else { Ok(Ending::interrupted()) });
        let ending = match outcome {
            Ok(ending) => ending,
            Err(_) if run.held.session.is_some() && run.call.interruption().is_some() => Ending::interrupted(),
            Err(error) if run.agent_ran => match error.downcast() {
                Ok(Refusal { reason, message }) => Ending::because(reason, &message).with_error(message),
                Err(error) => Ending::runner_crashed().with_error(format!("{error:#}")),
            },
            Err(error) => {
                run.put_back();
                return Err(error);
            }
        };
        Ok(Answer::Result(Box::new(run.finish(ending))))
    }

    /// Takes the checkout for `record`'s run, making `--branch`'s worktree if need be.
    pub(super) fn claim(&mut self, record: &mut Record, writes: bool) -> Result<Claim> {
        let lock = |checkout: &Checkout| {
            let lock = writes.then(|| FolderLock::take(&checkout.git_dir)).transpose()?;
            let busy =
                || Refusal::error(Reason::Busy, format!("another run is working in {}", checkout.root.display()));
            lock.map(|lock| lock.ok_or_else(busy)).transpose().map(Claim)
        };
        let Some(branch) = self.options.branch.clone() else { return lock(&self.checkout) };
        let (place, run) = ((branch.as_str(), self.options.base.as_deref()), (record.id, record.assignment));
        let (id, (claim, checkout)) =
            assignment::enter(&self.store, &self.checkout, place, run, |it| Ok((lock(&it)?, it)))?;
        record.assignment = Some(id);
        self.move_to(checkout);
        Ok(claim)
    }

    fn role_for(&self, record: &Record) -> Result<Role> {
        let mut role = self.roles()?.get(&record.result.role)?.clone();
        let assigned = self.options.branch.is_some() || record.assignment.is_some();
        ensure!(assigned || role.name != role::MANAGED, "the role {} needs an assignment; pass --branch", role.name);
        ensure!(
            record.result.harness == HarnessKind::Pi
                || (role.tools.is_none() && role.thinking.is_none() && role.git != GitRight::ReadOnly),
            "opencode cannot honour the `tools`, `thinking` or `git` set in {}; use --binary pi",
            role.sources.join(" or ")
        );
        let ceiling = match (&self.parent, record.result.stage) {
            (Some(parent), _) => parent.right,
            (None, Some(Stage::Bstack)) => GitRight::Stage,
            // Only autopilot's loop knows which branch may be pushed, so at a desk the person is asked.
            (None, Some(Stage::Autopilot)) if self.at_desk => GitRight::Stage,
            _ => GitRight::Push,
        };
        role.git = role.git.min(ceiling);
        if record.result.stage.is_some() || self.parent.as_ref().is_some_and(|parent| !parent.may_delegate_further()) {
            role.agents.clear();
        }
        Ok(role)
    }
}

impl Run<'_> {
    /// Takes the worktree, and brings the run's uncommitted work into it if it is not the one that the run left.
    pub fn claim_checkout(&mut self) -> Result<()> {
        self.lock_checkout()?;
        changes::bring_along(&self.call.checkout, &self.folder, &mut self.record)
    }

    /// Takes the worktree, and changes nothing in it.
    pub fn lock_checkout(&mut self) -> Result<()> {
        if self.held.claim.is_none() {
            // A delegated agent works under its parent's lock.
            let writes = self.role.git != GitRight::ReadOnly && self.call.parent.is_none();
            self.held.claim = Some(self.call.claim(&mut self.record, writes)?);
            // Before anything is read, this ends what a dead runner left at work.
            self.scratch()?;
            self.record.result.worktree = Some(self.call.checkout.root.clone());
        }
        Ok(())
    }

    /// Waits by the wall clock. False if a signal ended the wait.
    pub fn sleep_until(&mut self, time: Timestamp) -> bool {
        self.call.supervisor().is_ok_and(|supervisor| supervisor.sleep_until(time))
    }

    pub(super) fn scratch(&mut self) -> Result<&Scratch> {
        let scratch = self.held.scratch.take().map_or_else(|| self.call.store.scratch(), Ok)?;
        Ok(self.held.scratch.insert(scratch))
    }

    pub fn save(&mut self) -> Result<()> {
        self.folder.save(&self.record)?;
        if self.record.parent.is_none() {
            self.call.store.index(&self.record)?;
        }
        Ok(())
    }

    fn begin(&mut self) -> Result<()> {
        let needs_agent = self.record.result.stage != Some(Stage::Autopilot) || self.call.at_desk;
        if needs_agent && !self.verify_only {
            self.locate_harness()?;
        }
        self.call.store.create()?;
        let _key = self.lock_key()?;
        if let Some(stored) = &self.stored {
            self.held.session = Some(self.call.lock_unchanged(stored)?);
            self.scratch()?;
            self.catch_up()?;
        }
        if needs_agent {
            self.claim_checkout()?;
        } else if self.stored.is_none() {
            self.record.place = Place::of(&self.call.checkout)?;
        }
        if self.stored.is_none() {
            self.held.session = self.folder.lock()?;
        }
        let (fresh, last) = (self.call.result.clone(), std::mem::take(&mut self.record.result));
        self.record.result = RunResult {
            resumed: self.record.prompts > 0,
            name: last.name,
            session_id: last.session_id,
            model: self.record.settings.model.clone(),
            issue: last.issue,
            issue_title: last.issue_title,
            changed_files: last.changed_files,
            commits: last.commits,
            patch: last.patch,
            pr: last.pr,
            log: last.log,
            ..fresh
        };
        self.call.keep_task(&self.record)?;
        self.save()?;
        self.call.publish(&self.record.result)
    }

    /// For a bare `--resume` that found nothing to continue, and must not race another into starting the same run.
    fn lock_key(&self) -> Result<Option<FolderLock>> {
        if self.stored.is_some() || self.call.options.resume != Some(None) || self.call.at_desk {
            return Ok(None);
        }
        let (store, key) = (&self.call.store, self.call.key(self.record.pr));
        let lock = store.lock_key(key)?;
        if store.newest(key, &self.call.checkout)?.map(|record| record.id) != self.call.superseded {
            return Err(Refusal::error(Reason::Busy, "another call has just started this run"));
        }
        Ok(Some(lock))
    }

    fn wait_while_parked(&mut self) -> bool {
        let retry_at = self.stored.as_ref().and_then(|stored| self.call.parked_until(stored));
        retry_at.filter(|&time| time > Timestamp::now()).is_none_or(|time| self.wait_out(Reason::UsageLimit, time))
    }

    /// A call that no model heard of leaves no trace.
    fn put_back(self) {
        if self.held.session.is_some() {
            let _ = match &self.stored {
                Some(stored) => self.folder.save(stored),
                None => self
                    .call
                    .store
                    .delete(&self.record)
                    .and_then(|()| self.call.checkout.delete_snapshots([self.record.id])),
            };
        }
    }

    fn finish(mut self, ending: Ending) -> RunResult {
        let before = self.stored.as_ref();
        let unchanged =
            before.is_some_and(|before| before.changes.seen == self.record.changes.seen) && !self.anything_new;
        let streak = plan::streak(self.record.streak, ending.reason, unchanged);
        // Autopilot's looks are free, and it has its own rules for giving up.
        let counts = self.agent_ran || self.record.result.stage != Some(Stage::Autopilot);
        self.record.streak = if counts { streak } else { self.record.streak };
        let ending = plan::unless_futile(ending, streak.filter(|_| counts && !self.call.at_desk));
        let result = &mut self.record.result;
        if ending.reason == Some(Reason::UsageLimit) {
            result.retry_at = Some(plan::retry_at(ending.resets_at, streak.map_or(1, |streak| streak.calls), now()));
        }
        result.end(ending);
        result.ended_at = Some(now());
        let is_settled = result.is_finished() || result.reason == Some(Reason::NoProgress);
        result.repeated = !self.agent_ran && is_settled && before.is_some_and(|it| it.result.reason == result.reason);
        if self.record.prompts == 0 && self.record.pending.is_empty() {
            result.session_id = None;
        }
        let changed = plan::is_news(before.map(|before| &before.result), result);
        let for_issue = changed || (self.agent_ran && result.is_finished());
        let unattended = !self.call.at_desk;
        self.call.news =
            News { agent_ran: self.agent_ran, for_notify: changed && unattended, for_issue: for_issue && unattended };
        if let Err(error) = self.save() {
            self.record.result.end(Ending::runner_crashed().with_error(format!("{error:#}")));
        } else if let Err(error) = self.tidy() {
            self.call.progress.say(text::head(&format!("could not tidy the state folder: {error:#}"), 500));
        }
        self.record.result
    }

    fn tidy(&self) -> Result<()> {
        if self.stored.is_none() && self.record.parent.is_none() {
            self.call.store.retire_older(&self.record, &self.call.checkout)?;
        }
        self.call.store.prune_logs()
    }
}
