//! The checkout that a job works in: the right to work there, and what the job has changed.

pub mod assignment;

mod carry;
mod changes;
pub mod check_turns;
pub mod checkpoint;
mod inspection;
mod judged;
mod lease;
mod parting;
pub mod ports;
mod scratch;
mod snapshot;
mod whole_change;

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Context, Result};
use assignment::preparation::Preparation;
pub use carry::{Carry, is_fresh};
use changes::ChangeLog;
use checkpoint::{Checkpoint, CheckpointRequest, Checkpoints, Moment};
pub use inspection::{AgentActivity, InspectionRequest};
use inspection::{InspectedWork, traces};
pub use judged::has_work_changed;
use lease::Lease;
pub use lease::{Access, Placement};
pub use parting::LastCheckpoint;
pub use scratch::Scratch;
pub use whole_change::WholeChange;

use crate::git::{Capture, Checkout, Plumbing, RepoPath};
use crate::outcome::{Caution, CautionKind, Outcome, Reason};
use crate::role::GitRight;
use crate::store::{CallRecord, JobId, JudgedWork, LockedJob, Place, Store, WorkspaceRecord};

pub struct Workspace {
    /// Until a new `--branch` has its worktree, this is the checkout that the call came from.
    pub checkout: Checkout,
    pub record: WorkspaceRecord,
    pub placement: Option<Placement>,
    pub store: Store,
    /// handoff's own files, which are nobody's changes if they lie in the working tree.
    own_files: Vec<PathBuf>,
    job: JobId,
    pub checkpoints: Checkpoints,
    /// What this call has found of the job's own changes being undone, or of checkpoints that failed.
    notices: Vec<Caution>,
    // The scratch folder goes before the lease does, so that the next call finds nothing of this one.
    pub scratch: Scratch,
    lease: Option<Lease>,
}

impl Workspace {
    /// Also ends what dead runners left at work, before anything is read.
    pub fn open(
        store: &Store,
        checkout: &Checkout,
        job: &LockedJob,
        placement: Option<Placement>,
        own_files: &[PathBuf],
    ) -> Result<Self> {
        Ok(Self {
            checkout: checkout.clone(),
            record: (*job.record.workspace).clone(),
            placement,
            store: store.clone(),
            own_files: own_files.to_vec(),
            job: job.record.id,
            checkpoints: Checkpoints::open(job.record.id.0, store.job(job.record.id).checkpoints()),
            notices: Vec::new(),
            scratch: Scratch::make(store, job.record.id)?,
            lease: None,
        })
    }

    /// Stores the job, with this workspace as it is now.
    pub fn save(&self, job: &mut LockedJob) -> Result<()> {
        *job.record.workspace = self.record.clone();
        job.save()
    }

    /// Takes the checkout, making `--branch`'s worktree if need be, and changes nothing in it.
    pub fn take_lease(&mut self, access: Access) -> Result<()> {
        if self.lease.is_some() {
            return Ok(());
        }
        let lease = match &self.placement {
            Some(placement) => {
                let resumed = self.record.assignment;
                let (lease, worktree) = Lease::on_branch(
                    &self.store,
                    &self.checkout,
                    placement,
                    self.job,
                    resumed,
                    access,
                )?;
                self.record.assignment = lease.assignment();
                self.checkout = worktree;
                if resumed.is_none() && access == Access::Write && self.was_used_before(&lease)? {
                    self.record.changes.others_edits = self.uncommitted_files()?;
                }
                lease
            }
            None => Lease::in_place(&self.checkout, access)?,
        };
        self.lease = Some(lease);
        self.record.root.clone_from(&self.checkout.root);
        Ok(())
    }

    /// Gives the assignment back to the job that had it, after a call that came to nothing.
    pub fn hand_back(&self) -> Result<()> {
        match &self.lease {
            Some(lease) => lease.hand_back(&self.store, self.job),
            None => Ok(()),
        }
    }

    /// Puts the job's work in place, if the checkout is a fresh one. Says whether some of it stayed behind, unrecorded.
    pub fn bring_work_along(&mut self, carry: Carry) -> Result<bool> {
        if !is_fresh(&self.checkout, &self.record)? {
            return Ok(false);
        }
        self.checkpoints.supply_lfs_content(&self.checkout)?;
        carry::bring(&self.checkout, &self.record, &self.patch(), carry)?;
        let base_commit = carry::base_after(&self.checkout, &self.record, carry)?;
        // A new job's remote can wait for the first look, which the harness's start hides.
        self.record.place = if self.record.place == Place::default() && !self.store.shared {
            Place::without_remote(&self.checkout)
        } else {
            Place::of(&self.checkout)?
        };
        let changes = &mut self.record.changes;
        changes.handed_over = None;
        self.record.inspection.handover = None;
        // The person's uncommitted edits stayed in the other checkout.
        if let Some(base) = &mut changes.base {
            base.tree = None;
            base.head = base_commit;
        }
        // Whatever an agent did after the last look stayed in the other checkout.
        Ok(std::mem::take(&mut self.record.changes.open))
    }

    /// Accounts for what a crashed call left, and takes the checkpoint that an agent starts from.
    /// Says whether someone else has changed the checkout since the last look.
    pub fn look_first(&mut self, right: GitRight) -> Result<bool> {
        self.record.place.learn_remote(&self.checkout)?;
        let last_seen = self.record.changes.seen.clone();
        let has_crashed = self.record.changes.open;
        let now = self.look_at(Moment::BeforeAgent, right)?;
        self.note_traces(None)?;
        let has_changed = last_seen.is_some_and(|seen| seen.content() != now.content());
        Ok(has_changed && !has_crashed)
    }

    /// Gives the uncommitted work that was last seen a ref of its own, if there is any, as the snapshot of `call`.
    pub fn note_snapshot(&mut self, call: &mut CallRecord) -> Result<()> {
        if let Some(reference) = snapshot::take(&self.checkout, self.job, &mut self.record.changes)?
        {
            call.snapshot = Some(reference);
        }
        Ok(())
    }

    /// From here until the next look, what changes in the checkout is the agent's work.
    pub fn hand_to_agent(&mut self, right: GitRight) {
        self.record.changes.open = right != GitRight::ReadOnly;
        if self.record.changes.open
            && let Some(now) = self.checkpoints.latest()
        {
            self.record.inspection.handover = Some(traces::handover(&self.checkout.root, now));
            self.record.inspection.judged = None;
        }
    }

    /// Notes what the agent left beside its changes, as of the latest checkpoint.
    pub fn note_traces(&mut self, activity: Option<&AgentActivity>) -> Result<()> {
        let record = &mut self.record.inspection;
        if let Some(handover) = record.handover.take()
            && let Some(now) = self.checkpoints.latest()
        {
            let git = Plumbing::new(&self.checkout);
            traces::note(&mut record.traces, &git, &handover, now, activity)?;
        }
        Ok(())
    }

    /// Inspects the job's work as of the latest checkpoint, and keeps the findings.
    pub fn inspect(&mut self, request: &InspectionRequest) -> Result<()> {
        let work = InspectedWork {
            git: &Plumbing::new(&self.checkout),
            now: self
                .checkpoints
                .latest()
                .context("there is no checkpoint to inspect")?,
            record: &self.record,
            request,
        };
        self.record.inspection.findings = inspection::inspect(&work.evidence()?);
        Ok(())
    }

    /// Ties the agent's `report` of `ready`, and the `reason` why it did not hold, to the work as it is now.
    pub fn note_judgement(&mut self, report: Outcome, reason: Option<Reason>) {
        let files = judged::digest_of_own_files(&self.checkout.root, &self.record);
        self.record.inspection.judged = Some(JudgedWork {
            report: report.sanitised(),
            reason,
            head: self.checkout.head.clone(),
            files,
        });
    }

    /// Whether the checkout's files differ from those at the job's last look.
    pub fn shows_another_tree(&mut self) -> Result<bool> {
        let now = self.capture()?;
        let Some(seen) = &self.record.changes.seen else {
            return Ok(false);
        };
        // Another clone may lack the tree that was seen.
        let differences = Plumbing::new(&self.checkout).differences(seen.content(), now.content());
        let is_same = differences.is_ok_and(|differences| differences.is_empty());
        Ok(!is_same || seen.beside_the_tree() != now.beside_the_tree())
    }

    /// Looks at the checkout after an agent with that `right` has ended, or after a check.
    pub fn look(&mut self, right: GitRight) -> Result<Capture> {
        let moment = match right {
            _ if self.record.changes.open => Moment::AfterAgent,
            GitRight::ReadOnly => Moment::BeforeAgent,
            _ => Moment::AfterCheck,
        };
        self.look_at(moment, right)
    }

    /// Takes a checkpoint, and closes the account of what an agent has changed since the checkout was handed over.
    pub fn look_at(&mut self, moment: Moment, right: GitRight) -> Result<Capture> {
        let now = self.account(moment)?;
        let changes = &mut self.record.changes;
        if let Some(handed_over) = changes.handed_over.take()
            && right == GitRight::Push
        {
            let from = handed_over.head.as_deref();
            let commits = self.checkout.commits_between(from, now.head.as_deref())?;
            self.record.commits.extend(commits);
        }
        self.record.changes.open = false;
        self.checkout.head.clone_from(&now.head);
        self.checkout.branch.clone_from(&now.branch);
        Ok(now)
    }

    /// Takes a checkpoint, and brings the job's changed files and its patch up to date.
    pub fn account(&mut self, moment: Moment) -> Result<Capture> {
        let now = self.checkpoint(moment)?.clone();
        let changes = &mut self.record.changes;
        if changes.open && changes.handed_over.is_none() {
            changes.handed_over.clone_from(&changes.seen);
        }
        let vanished = self.change_log().take_in(&now, moment)?;
        self.notices.extend(vanished);
        Ok(now.capture)
    }

    /// Takes files out of the job's changes, as of the latest checkpoint.
    pub fn disown(&mut self, names: &[String]) -> Result<()> {
        let now = self.checkpoints.latest().cloned();
        let now = now.context("there is no checkpoint")?;
        self.change_log().disown(&now, names)
    }

    /// The checkout as it is now, with no account of who changed it. No agent may be at work.
    pub fn capture(&mut self) -> Result<Capture> {
        Ok(self.checkpoint(Moment::BeforeAgent)?.capture.clone())
    }

    /// Takes a checkpoint, with no account of who changed what.
    pub fn checkpoint(&mut self, moment: Moment) -> Result<&Checkpoint> {
        let originals = &self.record.changes.originals;
        let request = CheckpointRequest {
            checkout: &self.checkout,
            scratch: &self.scratch.path,
            unlisted: &self.unlisted(),
            is_own: &|path: &RepoPath| originals.contains_key(&path.to_string()),
        };
        let root = self.checkout.root.display();
        self.checkpoints
            .take(request, moment)
            .with_context(|| format!("cannot take a checkpoint of {root}"))
    }

    /// Adds to what [`Self::cautions`] says for the rest of this call.
    pub fn notice(&mut self, caution: Caution) {
        if !self.notices.contains(&caution) {
            self.notices.push(caution);
        }
    }

    /// Says what is overwritten or unsaved, as of the latest checkpoint.
    pub fn cautions(&self) -> Result<Vec<Caution>> {
        let mut cautions = self.checkpoints.cautions(&self.checkout)?;
        cautions.extend(self.withheld_caution());
        cautions.extend(self.notices.iter().cloned());
        Ok(cautions)
    }

    /// handoff's own files inside the working tree.
    pub fn unlisted(&self) -> Vec<PathBuf> {
        let mut inside = self.own_files.clone();
        inside.retain(|path| path.starts_with(&self.checkout.root));
        inside
    }

    pub fn uncommitted_files(&self) -> Result<BTreeSet<String>> {
        let entries = self.checkout.uncommitted(&self.unlisted())?;
        Ok(entries.iter().map(|entry| entry.path.to_string()).collect())
    }

    /// A secret that the agent has added has a caution of its own, which says more.
    fn withheld_caution(&self) -> Option<Caution> {
        let withheld = &self.record.changes.withheld;
        let mut findings = self.record.inspection.findings.iter();
        if withheld.is_empty() || findings.any(|finding| finding.kind == CautionKind::Secret) {
            return None;
        }
        let paths: Vec<RepoPath> = withheld
            .iter()
            .map(|name| RepoPath::new(name.as_str()))
            .collect();
        let names = checkpoint::names(&paths);
        Some(Caution {
            kind: CautionKind::NotInPatch,
            detail: format!("Private, or holding a secret, so in no patch: {names}"),
        })
    }

    /// Whether the worktree was another job's, or is one that the person made.
    fn was_used_before(&self, lease: &Lease) -> Result<bool> {
        Ok(lease.earlier_job().is_some_and(|job| job != self.job)
            || !Preparation::of(&self.checkout)?.is_noted())
    }

    fn change_log(&mut self) -> ChangeLog<'_> {
        ChangeLog {
            patch: self.patch(),
            git: Plumbing::new(&self.checkout),
            checkpoints: &self.checkpoints,
            scratch: &self.scratch.path,
            record: &mut self.record,
        }
    }

    fn patch(&self) -> PathBuf {
        self.store.job(self.job).patch()
    }
}
