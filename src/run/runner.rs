//! What all the runs of one call share: its children, its signals, its clock and its voice.

use std::collections::HashSet;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;

use super::limit_gate::LimitGate;
use super::parking::{self, Parking};
use super::progress::Progress;
use super::retry;
use super::streak::Effort;
use crate::process::Supervisor;
use crate::store::{ModelKey, UsageLimits};

/// How often a call that is sitting out a limit looks whether another job has lifted it.
const BETWEEN_LOOKS: Duration = Duration::from_secs(2);

pub struct Runner {
    pub supervisor: Supervisor,
    pub progress: Box<dyn Progress>,
    /// A model has been asked in this call.
    pub agent_ran: bool,
    pub effort: Effort,
    pub(super) gate: LimitGate,
    /// How much of `--wait` is used up.
    waited: Duration,
    /// The models whose usage limits this call has met itself. It heeds those, even if it was told to try at once.
    pub(super) limits_met: HashSet<ModelKey>,
}

impl Runner {
    /// From here on a signal no longer ends the process, but is heard by [`Self::signal`].
    pub fn new(progress: Box<dyn Progress>) -> Result<Self> {
        Ok(Self {
            supervisor: Supervisor::new()?,
            progress,
            agent_ran: false,
            effort: Effort::default(),
            gate: LimitGate::default(),
            waited: Duration::ZERO,
            limits_met: HashSet::new(),
        })
    }

    pub fn say(&mut self, line: impl AsRef<str>) {
        self.progress.say(line.as_ref());
    }

    /// What is left of the `allowed` wait. Limits, outages and CI all draw on it, and work does not.
    pub fn wait_left(&self, allowed: Duration) -> Duration {
        allowed.saturating_sub(self.waited)
    }

    pub fn can_wait_until(&self, time: Timestamp, allowed: Duration) -> bool {
        let pause = Duration::try_from(time.duration_since(Timestamp::now()));
        pause.unwrap_or_default() <= self.wait_left(allowed)
    }

    /// Sleeps by the wall clock, so a laptop's sleep uses `--wait` up too. Gives false if a signal ended the wait.
    pub fn wait_until(&mut self, time: Timestamp) -> bool {
        // Other jobs must not wait for an answer that this one is not asking for.
        self.gate.end_trial();
        let start = Timestamp::now();
        let has_waited = self.supervisor.sleep_until(time);
        let end = Timestamp::now().max(time);
        self.waited += Duration::try_from(end.duration_since(start)).unwrap_or_default();
        has_waited
    }

    /// Like [`Self::wait_until`], but it ends early if a limit on one of the `models` is lifted.
    pub fn wait_for_a_model(&mut self, models: &[ModelKey], until: Timestamp) -> bool {
        let began = Timestamp::now();
        while retry::is_ahead(until, Timestamp::now())
            && !parking::is_any_lifted(&UsageLimits::load(), models, began)
        {
            if !self.wait_until(until.min(Timestamp::now() + BETWEEN_LOOKS)) {
                return false;
            }
        }
        true
    }

    /// The shared limit that keeps this call from asking any of the `models`, as [`LimitGate::admit`] finds it.
    pub fn find_parking(&mut self, models: &[ModelKey]) -> Option<Parking> {
        parking::earliest(models, |model| self.gate.admit(model, &mut self.supervisor))
    }

    /// The signal that asked this call to end, if one has come.
    pub fn signal(&mut self) -> Option<i32> {
        self.supervisor.interruption()
    }

    pub fn is_interrupted(&mut self) -> bool {
        self.signal().is_some()
    }
}
