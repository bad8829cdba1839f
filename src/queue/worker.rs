//! The loop of `handoff work`: read what has changed, start the jobs that can go on, and listen.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;

use super::agenda::{Agenda, Circumstances, LiveElsewhere};
use super::backlog::{Backlog, Stamp, managed_jobs};
use super::crew::{Crew, CrewMember};
use super::pick::{self, Picks, Room};
use super::progress::{QueueSize, WorkProgress};
use super::turn::{Errand, Visit};
use super::worked::Worked;
use crate::config::Config;
use crate::job::forecast::Forecast;
use crate::process::{Supervisor, memory, signals};
use crate::run::plan;
use crate::store::{JobId, UsageLimits};

/// How often the state folders and the wall clock are looked at, while no child has anything to say.
const GLANCE: Duration = Duration::from_secs(1);

const LONG_SLEEP: Duration = Duration::from_mins(1);

pub struct WorkLimits {
    pub jobs: usize,
    pub wait: Duration,
    pub until: Option<Timestamp>,
    pub max_cost: Option<f64>,
    pub max_open: usize,
}

pub struct Worker<'a> {
    limits: WorkLimits,
    config: Config,
    backlog: Backlog,
    supervisor: Supervisor,
    progress: &'a mut dyn WorkProgress,
    crew: Crew,
    visits: HashMap<JobId, Visit>,
    usage_limits: (PathBuf, Stamp),
    remainder: Remainder,
    /// When `--wait` runs out, counted from its first use.
    waits_until: Option<Timestamp>,
    /// Once there is one, no more children are started.
    cutoff: Option<Cutoff>,
}

/// What was left to do when jobs were last picked.
#[derive(Default)]
struct Remainder {
    picks: Picks,
    elsewhere: Vec<LiveElsewhere>,
    size: QueueSize,
    /// Places were left free, for want of a core to start a job on.
    awaits_core: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Cutoff {
    Cost,
    Time,
    Signal,
    SecondSignal,
}

impl<'a> Worker<'a> {
    /// The `supervisor` is what keeps a signal from ending this process before its children.
    pub fn new(
        limits: WorkLimits,
        backlog: Backlog,
        supervisor: Supervisor,
        progress: &'a mut dyn WorkProgress,
    ) -> Result<Self> {
        Ok(Self {
            limits,
            config: Config::load()?,
            backlog,
            supervisor,
            progress,
            crew: Crew::new(),
            visits: HashMap::new(),
            usage_limits: (UsageLimits::path().unwrap_or_default(), Stamp::default()),
            remainder: Remainder::default(),
            waits_until: None,
            cutoff: None,
        })
    }

    pub fn run(mut self) -> Result<Worked> {
        memory::keep_releasable();
        let mut exited = Vec::new();
        loop {
            self.enforce_limits();
            if self.catch_up(&exited)? {
                self.backlog.read()?;
                self.start_jobs(&exited)?;
            }
            self.crew.let_machine_sleep_if_idle();
            if self.crew.members.is_empty() && !self.keeps_waiting() {
                break;
            }
            if self.has_long_sleep_ahead() {
                self.backlog.forget();
            }
            self.show();
            exited = self.crew.listen(self.patience(), self.progress)?;
        }
        self.progress.clear();
        if self.remainder.picks.held_back > 0 && self.cutoff.is_none() {
            self.progress.say(&format!(
                "--max-open {} holds the other --ship jobs back; merge or close a pull request, or raise it",
                self.limits.max_open
            ));
        }
        let signal = self.supervisor.interruption();
        self.backlog.read()?;
        let rosters = self.backlog.repositories.rosters;
        Ok(Worked::new(rosters, self.visits, signal))
    }

    fn enforce_limits(&mut self) {
        let cutoff = self.cutoff_now();
        let is_new = cutoff != self.cutoff;
        self.cutoff = cutoff.or(self.cutoff);
        let why = match cutoff {
            None => return,
            Some(Cutoff::Cost) => {
                self.crew.stop_spending();
                "--max-cost is spent"
            }
            Some(Cutoff::Time) => {
                self.crew.stop_all();
                "--until has come"
            }
            Some(Cutoff::Signal) => {
                self.crew.stop_all();
                "stopped by a signal"
            }
            Some(Cutoff::SecondSignal) => {
                if is_new {
                    self.crew.hurry();
                }
                return;
            }
        };
        if is_new {
            self.progress
                .say(&format!("{why}; `handoff work` goes on from here"));
        }
    }

    fn cutoff_now(&self) -> Option<Cutoff> {
        let limits = &self.limits;
        match signals::count() {
            2.. => Some(Cutoff::SecondSignal),
            1 => Some(Cutoff::Signal),
            0 if limits.until.is_some_and(|time| time <= Timestamp::now()) => Some(Cutoff::Time),
            0 if limits.max_cost.is_some_and(|cost| cost <= self.crew.spent) => Some(Cutoff::Cost),
            0 => None,
        }
    }

    /// Takes in what has happened, and says whether that may let a job go on.
    fn catch_up(&mut self, exited: &[CrewMember]) -> Result<bool> {
        for member in exited {
            self.backlog.distrust(&member.repository);
            let visit = member.visit(self.visits.get(&member.job));
            self.visits.insert(member.job, visit);
        }
        for job in &self.remainder.elsewhere {
            if job.has_ended() {
                self.backlog.distrust(&job.repository);
            }
        }
        let (path, stamp) = &mut self.usage_limits;
        let have_limits_changed = stamp.renew(path);
        let next_due = self.remainder.picks.next_due;
        let is_due = next_due.is_some_and(|time| time <= Timestamp::now());
        let has_core = self.remainder.awaits_core && self.crew.idle_cores() > 0;
        Ok(self.backlog.notice_changes()? || have_limits_changed || is_due || has_core)
    }

    fn start_jobs(&mut self, exited: &[CrewMember]) -> Result<()> {
        let rows = managed_jobs(&self.backlog.repositories.rosters)?;
        for member in exited {
            if let Some(row) = rows.iter().find(|row| row.job.id == member.job)
                && member.live.errand != Errand::Close
                && row.job.last_call.serial != member.call
                && let Some(outcome) = &row.job.last_call.outcome
                && (member.live.errand == Errand::Start
                    || member.has_had_reply
                    || plan::is_news(member.before.as_ref(), outcome))
            {
                self.progress.changed(row);
            }
        }
        let now = Timestamp::now();
        let free_places = match self.cutoff {
            Some(_) => 0,
            None => self.limits.jobs - self.crew.members.len(),
        };
        let places = free_places.min(self.crew.idle_cores());
        let circumstances = Circumstances {
            config: &self.config,
            crew: &self.crew,
            visits: &self.visits,
            forecast: Forecast::load(),
            now,
        };
        let room = Room::new(places, self.limits.max_open);
        let agenda = Agenda::of(&rows, room, circumstances);
        let picks = pick::pick(&agenda.candidates, agenda.room, now);
        for &position in &picks.now {
            let errand = agenda.candidates[position].turn.errand;
            let live = self.crew.start(agenda.rows[position], errand)?;
            self.progress.started(live);
        }
        self.remainder = Remainder {
            awaits_core: places < free_places && picks.now.len() == places,
            picks,
            elsewhere: agenda.elsewhere,
            size: QueueSize::of(&rows),
        };
        Ok(())
    }

    /// With no child at work: whether anything will be due before `--wait` and `--until` run out.
    fn keeps_waiting(&mut self) -> bool {
        let now = Timestamp::now();
        let awaited = self.remainder.picks.awaited;
        let next = match awaited {
            _ if self.cutoff.is_some() => return false,
            _ if !self.remainder.elsewhere.is_empty() => now,
            Some(time) => time,
            None => return false,
        };
        let waits_until = *self.waits_until.get_or_insert(now + self.limits.wait);
        if next >= waits_until.min(self.limits.until.unwrap_or(Timestamp::MAX)) {
            return false;
        }
        self.progress.waiting(awaited);
        true
    }

    fn has_long_sleep_ahead(&self) -> bool {
        let soon = Timestamp::now() + LONG_SLEEP;
        let next_due = self.remainder.picks.next_due;
        self.crew.members.is_empty() && next_due.is_none_or(|time| time > soon)
    }

    fn show(&mut self) {
        let members = self.crew.members.iter();
        let live: Vec<_> = members.map(|member| &member.live).collect();
        self.progress.working(&live, self.remainder.size);
    }

    /// How long to listen before something is due.
    fn patience(&self) -> Duration {
        let mut patience = GLANCE;
        if self.cutoff.is_some() {
            return patience;
        }
        let now = Timestamp::now();
        let times = [self.remainder.picks.next_due, self.limits.until];
        for time in times.into_iter().flatten() {
            let left = Duration::try_from(time.duration_since(now)).unwrap_or_default();
            patience = patience.min(left);
        }
        patience
    }
}
