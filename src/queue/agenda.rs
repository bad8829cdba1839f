//! The backlog as the picker needs it: each job that has a turn coming, and the room that there is.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Duration;

use jiff::Timestamp;

use super::crew::Crew;
use super::pick::{Candidate, Room};
use super::turn::{Errand, Prospect, Visit, has_open_pull_request};
use crate::config::Config;
use crate::job::Predecessor;
use crate::job::forecast::{Forecast, ModelOutlook, Start};
use crate::job::overview::{JobOverview, JobState};
use crate::outcome::Reason;
use crate::store::{JobId, ModelKey, Store};

/// How soon another process's try at a usage limit is looked at again.
const TRIAL_PAUSE: Duration = Duration::from_secs(1);

/// What `work` knows beyond the jobs' records.
pub struct Circumstances<'a> {
    pub config: &'a Config,
    pub crew: &'a Crew,
    pub visits: &'a HashMap<JobId, Visit>,
    pub forecast: Forecast,
    pub now: Timestamp,
}

pub struct Agenda<'a> {
    pub candidates: Vec<Candidate<'a, ModelKey>>,
    /// The job of each candidate.
    pub rows: Vec<&'a JobOverview<'a>>,
    pub room: Room<'a, ModelKey>,
    pub elsewhere: Vec<LiveElsewhere>,
}

/// A job that another call is working on, and that may need this one afterwards.
pub struct LiveElsewhere {
    pub repository: PathBuf,
    store: Store,
    job: JobId,
}

impl Circumstances<'_> {
    /// A visit is out of date once another call has worked on the job.
    fn visit(&self, row: &JobOverview) -> Option<&Visit> {
        let visit = self.visits.get(&row.job.id);
        visit.filter(|visit| visit.call == row.job.last_call.serial)
    }

    /// A job whose settings cannot be read is held by nothing, so that its child can say what is wrong.
    fn outlook(&mut self, row: &JobOverview) -> Option<ModelOutlook> {
        let checkout = &row.roster.checkout;
        let outlook = self.forecast.of(self.config, checkout, row.job, self.now);
        outlook.ok()
    }

    /// The models that have refused a login or asked for payment in this call.
    fn barred_models(&mut self, rows: &[JobOverview]) -> Vec<ModelKey> {
        let mut barred = Vec::new();
        for row in rows {
            // GitHub can refuse a login too, and that is no model's doing.
            let Some(visit) = self.visit(row).filter(|visit| visit.had_agent) else {
                continue;
            };
            let reason = match &visit.obstacle {
                Some(obstacle) => obstacle.reason,
                None => row.job.last_call.reason(),
            };
            if !matches!(reason, Some(Reason::Auth | Reason::Billing)) {
                continue;
            }
            let Some(mut outlook) = self.outlook(row) else {
                continue;
            };
            // A refused login leads to no fallback, so only the first model was tried.
            if reason == Some(Reason::Auth) {
                outlook.models.truncate(1);
            }
            for key in outlook.models {
                // The refusal named the harness's default, which the jobs that have not started know by no name.
                if key.model == row.job.lead.default_model {
                    barred.push(ModelKey {
                        model: None,
                        ..key.clone()
                    });
                }
                barred.push(key);
            }
        }
        barred
    }
}

impl<'a> Agenda<'a> {
    pub fn of(
        rows: &'a [JobOverview<'a>],
        room: Room<'a, ModelKey>,
        mut circumstances: Circumstances,
    ) -> Self {
        let mut agenda = Self {
            candidates: Vec::new(),
            rows: Vec::new(),
            room,
            elsewhere: Vec::new(),
        };
        let barred = circumstances.barred_models(rows);
        for row in rows {
            agenda.add(row, &barred, &mut circumstances);
        }
        agenda
    }

    fn add(
        &mut self,
        row: &'a JobOverview<'a>,
        barred: &[ModelKey],
        circumstances: &mut Circumstances,
    ) {
        let job = row.job;
        let repository = row.roster.checkout.root.as_path();
        let is_with_crew = circumstances.crew.member_for(job.id).is_some();
        if job.flags.ship && is_under_way_or_open(row, is_with_crew) {
            *self.room.open.entry(repository).or_default() += 1;
        }
        let mut outlook = None;
        // Looking at CI needs no model.
        if row.state != JobState::Closed && job.last_call.reason() != Some(Reason::CiPending) {
            outlook = circumstances.outlook(row);
        }
        let mut trial = None;
        let mut held_until = None;
        match outlook.as_ref().map(|outlook| &outlook.start) {
            Some(Start::AsTrial(model)) => trial = Some(model.clone()),
            Some(Start::AfterTrial) => held_until = Some(circumstances.now + TRIAL_PAUSE),
            Some(Start::At(time)) => held_until = Some(*time),
            Some(Start::Now) | None => {}
        }
        if is_with_crew {
            self.room.trials.extend(trial);
            return;
        }
        if job.is_live() {
            self.elsewhere.push(LiveElsewhere {
                repository: repository.to_owned(),
                store: row.roster.store.clone(),
                job: job.id,
            });
        }

        let prospect = Prospect {
            job,
            state: row.state,
            has_worktree: row.has_worktree(),
            message: row.newest_message,
            awaits_other_job: awaits_other_job(row),
            held_until,
            visit: circumstances.visit(row),
        };
        let Some(turn) = prospect.turn() else {
            return;
        };
        let first_model = outlook.as_ref().and_then(|outlook| outlook.models.first());
        if !matches!(turn.errand, Errand::Start | Errand::Continue) {
            trial = None;
        } else if first_model.is_some_and(|model| barred.contains(model)) {
            return;
        }
        self.rows.push(row);
        self.candidates.push(Candidate {
            turn,
            serial: job.serial,
            repository,
            ships: job.flags.ship,
            trial,
        });
    }
}

impl LiveElsewhere {
    pub fn has_ended(&self) -> bool {
        self.store.job(self.job).runner().is_none()
    }
}

/// A job that has failed or asked a question before it had a pull request holds up no other.
fn is_under_way_or_open(row: &JobOverview, is_with_crew: bool) -> bool {
    match row.state {
        JobState::Closed => false,
        JobState::Running | JobState::Waiting => true,
        _ => is_with_crew || has_open_pull_request(row.job),
    }
}

fn awaits_other_job(row: &JobOverview) -> bool {
    let predecessor = Predecessor::of(&row.roster.store, row.job);
    matches!(predecessor, Ok(Some(Predecessor::Unpublished)))
}
