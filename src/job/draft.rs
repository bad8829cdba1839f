//! What a call makes of its job, worked out before anything is written.

use anyhow::{Result, bail, ensure};
use jiff::Timestamp;

use super::next_step::{Step, next_step};
use super::request::{JobRequest, Resume};
use super::site::Site;
use super::{find, issue, lookup, mail};
use crate::outcome::{Reason, Stage};
use crate::run::parking::{self, Parking};
use crate::run::plan::{self, Asked, Plan};
use crate::run::{self, RunSpec, renewal, streak};
use crate::store::{JobFlags, JobId, JobRecord, Mailbox, Prompt, UsageLimits, WorkspaceRecord};
use crate::workspace;

pub struct Draft {
    /// The job with what this call brings: its text, its issue's news and its flags.
    pub record: JobRecord,
    /// The job as it is on disk, unless it is a new one.
    pub stored: Option<JobRecord>,
    pub spec: RunSpec,
    pub plan: Plan,
    /// The call brings another text, a change on the issue or a message.
    pub anything_new: bool,
    /// The usage limit that this call is to sit out first.
    pub parking: Option<Parking>,
}

impl Draft {
    pub fn new(site: &Site, request: &JobRequest, stored: Option<JobRecord>) -> Result<Self> {
        let Some(stored) = stored else {
            return Self::of_new_job(site, request, None);
        };
        let draft = Self::of_stored_job(site, request, &stored)?;
        let is_over = request.again && find::was_removed(site, &stored)?;
        if draft.plan == Plan::Start || is_over {
            return Self::of_new_job(site, request, Some(&stored));
        }
        let harness = stored.lead.harness;
        ensure!(
            request.flags.harness.is_none_or(|given| given == harness),
            "the session {} ran on another harness; pass --binary {harness}, or leave out --resume to start anew",
            stored.lead.label()
        );
        Ok(Self {
            stored: Some(stored),
            ..draft
        })
    }

    fn of_stored_job(site: &Site, request: &JobRequest, stored: &JobRecord) -> Result<Self> {
        let mut record = stored.clone();
        record.flags.update(&request.flags);
        take_predecessor(site, request, &mut record)?;
        ensure!(
            !record.flags.ship || record.workspace.assignment.is_some() || record.awaits_worktree(),
            "this job works in your own checkout, which handoff does not commit in. Commit and push the work yourself, \
             then run `gh pr create` and `handoff autopilot`; or start the job with --ship, which gives it a worktree"
        );
        ensure!(
            !record.flags.ship || record.stage == Some(Stage::Bstack),
            "only a job of `handoff bstack` can be shipped; commit and push this one's work yourself"
        );
        let spec = RunSpec::resolve(&site.spec_sources(request), &record, &record.lead)?;
        let has_new_text = take_text(&mut record, request);
        // The agent is not to be sent after a check that has been dropped, such as a mistyped one.
        if spec.mode.is_unattended() {
            record.lead.withdraw(|prompt| match prompt {
                Prompt::CheckFailed(failure) => !spec.checks.contains(&failure.command),
                _ => false,
            });
        }
        if has_new_text {
            streak::start_afresh(&mut record);
        }
        let parking = own_parking(request, &spec, stored);
        let mut draft = Self {
            record,
            stored: None,
            spec,
            plan: Plan::Continue,
            anything_new: has_new_text,
            parking,
        };

        if stored.flags.ship && stored.is_over() && !request.again {
            ensure!(
                !has_new_text,
                "the job's pull request is over, so it takes no follow-up; start a new job"
            );
            draft.plan = Plan::Repeat("nothing to do; the pull request is over".to_owned());
            return Ok(draft);
        }
        // A parked tick asks no other program, so its issue is read only once it can go on.
        let latest = Timestamp::now() + draft.spec.limits.wait.unwrap_or_default();
        if let Some(parking) = &draft.parking
            && parking.until > latest
        {
            draft.record.last_call.retry_at = Some(parking.until);
            issue::name(&mut draft.record, request);
            draft.plan = Plan::Repeat(parking.advice());
            return Ok(draft);
        }
        draft.anything_new |= issue::take_news(site, request, &mut draft.record)?;
        draft.anything_new |= draft.has_messages(site, request)?;
        // A follow-up that was queued has yet to be acted on.
        draft.anything_new |= stored.is_finished() && stored.lead.has_text_pending();
        if draft.anything_new {
            streak::start_afresh(&mut draft.record);
        }
        if !request.mode.is_desk() {
            let asked = Asked {
                work_changed: draft.has_work_changed(site)?,
                now: request.now,
                again: request.again,
                anything_new: draft.anything_new,
                ..Asked::by(&draft.spec, stored)
            };
            draft.plan = with_steps_left(plan::plan(stored, asked), &draft.record);
            let was_told =
                stored.is_finished() || stored.last_call.reason() == Some(Reason::NeedsPerson);
            if was_told && (asked.now || asked.anything_new) {
                draft.record.workspace.inspection.accept_findings();
            }
        }
        if draft.plan == Plan::Continue
            && request.mode.is_unattended()
            && let Some(rejected) = renewal::due(stored, &draft.spec.models(&stored.lead))
        {
            let blank = run::new_run(&rejected.role, rejected.harness);
            renewal::renew(&mut draft.record, rejected.id, blank);
            draft.spec.run = draft.record.lead.id;
        }
        Ok(draft)
    }

    /// After `--again` on a line that brings no work, the new job has the task and the flags of the one that it `replaces`.
    pub fn of_new_job(
        site: &Site,
        request: &JobRequest,
        replaces: Option<&JobRecord>,
    ) -> Result<Self> {
        let mut flags = JobFlags::default();
        let mut request = request.clone();
        if let Some(replaced) = replaces {
            flags.harness = replaced.flags.harness;
            if !request.brings_work() {
                flags.clone_from(&replaced.flags);
                request.text.clone_from(&replaced.task);
            }
            request.issue = request
                .issue
                .or(replaced.issue.as_ref().map(|issue| issue.id.clone()));
            request.name = request.name.or(replaced.name.clone());
        }
        flags.branch = request.branch().map(str::to_owned);
        flags.update(&request.flags);
        let mut record = blank_job(site, &request, flags);
        record.replaces = replaces.map(|replaced| replaced.id);
        take_predecessor(site, &request, &mut record)?;
        let spec = RunSpec::resolve(&site.spec_sources(&request), &record, &record.lead)?;
        if spec.only_reads()
            && let Some(reviewed) = find::job_of_branch(site)?
        {
            let task = reviewed.whole_task();
            record.lead.tell(Prompt::Briefing(format!(
                "The work on this branch was done for this task:\n{task}"
            )));
        }
        take_text(&mut record, &request);
        issue::take_news(site, &request, &mut record)?;
        let draft = Self {
            record,
            stored: None,
            spec,
            plan: Plan::Start,
            anything_new: true,
            parking: None,
        };
        draft.require_work(site, &request)?;
        Ok(draft)
    }

    fn require_work(&self, site: &Site, request: &JobRequest) -> Result<()> {
        if self.record.lead.has_undelivered() || self.record.is_autopilot() {
            return Ok(());
        }
        // A message is an answer to the branch's job, and would make no sense as another job's whole prompt.
        if request.resume != Resume::No
            && !self.spec.only_reads()
            && self.record.replaces.is_none()
            && let Some(branch) = request.branch()
            && find::job_of_branch(site)?.is_some()
        {
            bail!(
                "the job on {branch} has another name, role or stage; continue it with `handoff resume {branch}`"
            );
        }
        if self.has_messages(site, request)? {
            return Ok(());
        }
        match request.resume {
            _ if self.record.replaces.is_some() => {
                bail!("the finished job has no task to do again; give one")
            }
            Resume::No if request.mode.is_desk() => Ok(()),
            Resume::No => bail!("there is no task; pass it as an argument, --task-file or --issue"),
            _ => bail!(
                "there is no run to resume here; give a task to start one, or see `handoff status`"
            ),
        }
    }

    pub fn mailboxes(&self, site: &Site, request: &JobRequest) -> Result<Vec<Mailbox>> {
        let assignment = match self.record.workspace.assignment {
            Some(id) => Some(id),
            None => site.assignment.as_ref().map(|assignment| assignment.id),
        };
        mail::mailboxes(&site.store, self.record.id, assignment, &self.spec, request)
    }

    /// Whether the call would repeat what a read-only role said, which holds only for the files that it read.
    pub fn repeats_a_review(&self) -> bool {
        matches!(self.plan, Plan::Repeat(_)) && self.spec.only_reads() && self.record.is_finished()
    }

    /// A pull request is judged by its CI, and a review has no work of its own.
    fn has_work_changed(&self, site: &Site) -> Result<bool> {
        let was_judged = self.record.outcome().is_ready() || self.record.is_held();
        if !was_judged || self.spec.only_reads() || self.record.pr.is_some() {
            return Ok(false);
        }
        workspace::has_work_changed(&site.checkout, &self.record.workspace)
    }

    fn has_messages(&self, site: &Site, request: &JobRequest) -> Result<bool> {
        Ok(!Mailbox::messages_in(&self.mailboxes(site, request)?)?.is_empty())
    }
}

/// The resume table is about the agent's work. A job that goes further has more to do once that is finished.
fn with_steps_left(plan: Plan, record: &JobRecord) -> Plan {
    let reason = record.last_call.reason();
    match (plan, next_step(record)) {
        (plan @ Plan::Start, _) => plan,
        (plan, _) if matches!(reason, Some(Reason::GuardBreach | Reason::Budget)) => plan,
        // What is new for autopilot is on the pull request, so its own loop decides.
        (_, Some(Step::Autopilot)) => Plan::Continue,
        (Plan::Repeat(_), Some(_)) if reason.is_none() => Plan::Continue,
        (plan, _) => plan,
    }
}

/// The word is looked up only once, since a part of a name may come to fit more jobs.
fn take_predecessor(site: &Site, request: &JobRequest, record: &mut JobRecord) -> Result<()> {
    if record.flags.after.is_none()
        && let Some(word) = &request.after
    {
        let earlier = lookup::look_up_here(word, &site.store, &site.checkout)?;
        ensure!(
            earlier.id != record.id,
            "a job cannot come after itself; name another to --after"
        );
        ensure!(
            earlier.workspace.assignment.is_some() || earlier.awaits_worktree(),
            "`{word}` works in your own checkout, so it will have no commit to stack on; pass its branch to --base"
        );
        record.flags.after = Some(earlier.id);
    }
    Ok(())
}

/// The limit that the job's last call met. It holds only for the same models, and never for a person at a desk.
fn own_parking(request: &JobRequest, spec: &RunSpec, stored: &JobRecord) -> Option<Parking> {
    if !request.heeds_shared_limits()
        || stored.last_call.retry_at.is_none()
        || spec.models(&stored.lead) != stored.last_call.models
    {
        return None;
    }
    parking::of_job(&UsageLimits::load(), &stored.last_call, Timestamp::now())
}

fn blank_job(site: &Site, request: &JobRequest, flags: JobFlags) -> JobRecord {
    let lead = run::new_run(&request.role_name(), site.harness(request.stage, &flags));
    let branch = site.branch(request).map(str::to_owned);
    JobRecord {
        id: JobId(lead.id.0),
        known_by: request.known_by.clone(),
        created_at: Timestamp::now(),
        stage: request.stage,
        name: request.name.clone(),
        first_branch: branch.clone(),
        pr: request.pr,
        parent: request.mode.delegator().map(|delegator| delegator.job),
        flags,
        lead,
        workspace: Box::new(WorkspaceRecord {
            root: site.checkout.root.clone(),
            branch,
            ..WorkspaceRecord::default()
        }),
        ..JobRecord::default()
    }
}

/// Keeps the call's text as the job's task or as a follow-up, and says whether the agent is to be told it.
fn take_text(record: &mut JobRecord, request: &JobRequest) -> bool {
    let Some(text) = &request.text else {
        return false;
    };
    let has_had = record.has_had(text);
    if has_had && request.is_repeatable() {
        return false;
    }
    if record.task.is_none() && record.issue.is_none() {
        record.task = Some(text.clone());
        record.lead.tell(Prompt::Task(text.clone()));
        return true;
    }
    if !has_had {
        record.follow_ups.push(text.clone());
    }
    record.lead.tell(Prompt::FollowUp(text.clone()));
    true
}
