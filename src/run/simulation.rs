//! A year of ticks through the pure planner, with random limits, outages, rejected sessions, kills and clock jumps.
//!
//! Only the provider, the agent, the clock and the person are made up. Each decision is the product's own function.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};
use uuid::Uuid;

use super::fallback::{ModelOutcome, SecondTries};
use super::plan::{self, Asked, Plan};
use super::streak::{self, Effort};
use super::{parking, renewal};
use crate::outcome::{HarnessKind, Outcome, Reason};
use crate::store::{CallRecord, JobRecord, LimitBook, ModelKey, RunId, RunRecord};

const TICK: SignedDuration = SignedDuration::from_mins(15);
const TICKS_A_DAY: u32 = 96;
/// Nothing is put off for more than an hour, and a clock that is set back may add as much again.
const TICKS_TO_GO_ON: u32 = 9;

/// What a provider is doing to every request.
#[derive(Clone, Copy, PartialEq)]
enum Weather {
    Fair,
    Limited { names_its_end: bool },
    Down,
    RefusesTheKey,
}

struct Provider {
    key: ModelKey,
    weather: Weather,
    ticks_left: u32,
    /// The tick in which it last refused a request for its limit.
    refused_in: Option<u32>,
}

/// What an agent does whenever it gets an answer. Only the first kind ever finishes.
#[derive(Clone, Copy)]
enum Temper {
    Able,
    Stuck,
    Restless,
    PoisonsItsSession,
    EndsInThrottling,
    RunsOutOfMemory,
}

struct SimulatedJob {
    record: JobRecord,
    /// The positions of its providers, the fallback last.
    providers: Vec<usize>,
    temper: Temper,
    poisoned: Option<RunId>,
    has_news: bool,
    since_person: SincePerson,
    /// For how many ticks it could have worked, and has not.
    idle_ticks: u32,
    /// For how many ticks in a row it has asked a provider that was down.
    unanswered_ticks: u32,
    /// The reason in the last notification.
    announced: Option<Reason>,
}

#[derive(Default)]
struct SincePerson {
    paid_calls: u32,
    failures: u32,
    new_sessions: u32,
}

struct World {
    random: TestRng,
    tick: u32,
    /// What the machine's clock says.
    now: Timestamp,
    /// The tick in which the clock was last set back.
    set_back_in: u32,
    book: LimitBook,
    providers: Vec<Provider>,
    /// How often each thing happened, which shows that the year was not a quiet one.
    seen: BTreeMap<String, u32>,
}

impl World {
    fn new(seed: u8) -> Self {
        let mut providers = Vec::new();
        for name in ["one", "two"] {
            providers.push(Provider {
                key: ModelKey {
                    harness: HarnessKind::Pi,
                    login: "/login".into(),
                    model: Some(name.to_owned()),
                },
                weather: Weather::Fair,
                ticks_left: 0,
                refused_in: None,
            });
        }
        Self {
            random: TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]),
            tick: 0,
            now: "2027-01-01T00:00:00Z".parse().unwrap(),
            set_back_in: 0,
            book: LimitBook::default(),
            providers,
            seen: BTreeMap::new(),
        }
    }

    fn one_in(&mut self, count: u32) -> bool {
        self.random.random_ratio(1, count)
    }

    fn see(&mut self, what: impl Into<String>) {
        *self.seen.entry(what.into()).or_default() += 1;
    }

    fn pass_time(&mut self) {
        self.tick += 1;
        self.now += TICK;
        if self.one_in(10 * TICKS_A_DAY) {
            let minutes = [-43_200, -600, -20, 20, 43_200][self.random.random_range(0..5)];
            self.now += SignedDuration::from_mins(minutes);
            if minutes < 0 {
                self.set_back_in = self.tick;
            }
            self.see("clock jump");
        }
        for provider in &mut self.providers {
            if provider.ticks_left > 0 {
                provider.ticks_left -= 1;
                continue;
            }
            provider.weather = match self.random.random_range(0..10) {
                0..5 => Weather::Fair,
                5..8 => Weather::Limited {
                    names_its_end: self.random.random(),
                },
                8 => Weather::Down,
                _ => Weather::RefusesTheKey,
            };
            provider.ticks_left = self.random.random_range(0..3 * TICKS_A_DAY);
        }
    }

    /// The person looks in about once a week, with a follow-up or with `--again`.
    fn visit(&mut self, job: &mut SimulatedJob) {
        if !self.one_in(7 * TICKS_A_DAY) {
            return;
        }
        let again = Asked {
            again: true,
            ..Asked::default()
        };
        if self.one_in(2) && plan::plan(&job.record, again) == Plan::Start {
            job.record = JobRecord::default();
            job.poisoned = None;
        }
        job.temper = [
            Temper::Able,
            Temper::Stuck,
            Temper::Restless,
            Temper::PoisonsItsSession,
            Temper::EndsInThrottling,
            Temper::RunsOutOfMemory,
        ][self.random.random_range(0..6)];
        job.has_news = true;
        job.since_person = SincePerson::default();
        streak::start_afresh(&mut job.record);
    }

    /// One `--resume`, in the order of `job/draft.rs` and `job/active.rs`. Gives what it did, unless it only repeated.
    fn call(&mut self, job: &mut SimulatedJob) -> Option<Effort> {
        let mut keys = Vec::new();
        for &position in &job.providers {
            keys.push(self.providers[position].key.clone());
        }
        if parking::of_job(&self.book, &job.record.last_call, self.now).is_some() {
            return None;
        }
        let asked = Asked {
            anything_new: std::mem::take(&mut job.has_news),
            ..Asked::default()
        };
        if plan::plan(&job.record, asked) != Plan::Continue {
            return None;
        }
        if let Some(rejected) =
            renewal::due(&job.record, &job.record.last_call.models).map(|run| run.id)
        {
            let blank = RunRecord {
                id: RunId(Uuid::from_u128(self.random.random())),
                ..RunRecord::default()
            };
            renewal::renew(&mut job.record, rejected, blank);
            job.since_person.new_sessions += 1;
            self.see("new session");
        }

        let before = job.record.last_call.outcome.clone();
        streak::count_kill(&mut job.record);
        *job.record.last_call = CallRecord {
            started_at: self.now,
            ..CallRecord::default()
        };
        let mut effort = Effort::default();
        let worked = match streak::worn_out(&job.record) {
            Some(outcome) => {
                self.see("worn out");
                outcome.into()
            }
            None => self.try_each_model(job, &mut effort),
        };
        if worked.outcome.reason == Some(Reason::RunnerCrashed) {
            job.record.last_call.outcome = Some(worked.outcome);
            self.see("kill");
            return Some(effort);
        }
        if worked.outcome.reason.is_some_and(is_agents_failure) {
            job.since_person.failures += 1;
        }

        job.record.last_call.ended_at = Some(self.now);
        job.record.last_call.retry_at = worked.retry_at;
        job.record.last_call.parked_on = keys;
        let outcome = streak::conclude(&mut job.record, worked.outcome, effort, self.now);
        if plan::is_news(before.as_ref(), &outcome) {
            let is_same_outage = job.announced == Some(Reason::NeedsPerson) && !effort.got_reply;
            assert!(
                !is_same_outage || outcome.reason != Some(Reason::Overloaded),
                "an outage was announced twice"
            );
            job.announced = outcome.reason;
        }
        self.see(outcome.headline());
        job.record.last_call.outcome = Some(outcome);
        Some(effort)
    }

    fn try_each_model(&mut self, job: &mut SimulatedJob, effort: &mut Effort) -> ModelOutcome {
        let mut tried = self.try_model(job, job.providers[0], effort);
        if let Some(&fallback) = job.providers.get(1)
            && tried.reason_to_fall_back().is_some()
        {
            let next = self.try_model(job, fallback, effort);
            tried = tried.followed_by("two", next, streak::parked_calls(&job.record), self.now);
        }
        tried
    }

    fn try_model(
        &mut self,
        job: &mut SimulatedJob,
        position: usize,
        effort: &mut Effort,
    ) -> ModelOutcome {
        let key = self.providers[position].key.clone();
        if let Some(parking) = parking::of_model(&self.book, &key, self.now) {
            return parking.into();
        }
        let mut second_tries = SecondTries::default();
        let outcome = loop {
            let (outcome, got_reply) = self.answer(job, position, effort);
            effort.note_try(job.record.lead.id, got_reply);
            if got_reply {
                self.book.lift(&key, self.now);
            }
            if !second_tries.allows(&outcome, got_reply, self.now) {
                break outcome;
            }
        };
        if outcome.reason != Some(Reason::UsageLimit) {
            return outcome.into();
        }
        let refused_before = self.providers[position].refused_in.replace(self.tick);
        assert_ne!(refused_before, Some(self.tick), "two jobs tried one limit");
        let limit = parking::limit_after(&outcome, self.book.limit(&key), self.now);
        let parking = parking::Parking::from(&limit);
        self.book.meet(&key, limit);
        parking.into()
    }

    /// What a harness comes to, and whether the model replied on the way.
    fn answer(
        &mut self,
        job: &mut SimulatedJob,
        position: usize,
        effort: &mut Effort,
    ) -> (Outcome, bool) {
        let provider = &self.providers[position];
        let refusal = match provider.weather {
            Weather::Limited { names_its_end } => Outcome {
                resets_at: names_its_end.then(|| self.now + TICK * ticks(provider.ticks_left + 1)),
                ..Outcome::because(Reason::UsageLimit, "")
            },
            Weather::Down => Outcome::because(Reason::Overloaded, ""),
            Weather::RefusesTheKey => Outcome::because(Reason::Auth, ""),
            Weather::Fair if job.poisoned == Some(job.record.lead.id) => {
                Outcome::because(Reason::ProviderError, "")
            }
            Weather::Fair => return (self.work(job, effort), true),
        };
        (refusal, false)
    }

    fn work(&mut self, job: &mut SimulatedJob, effort: &mut Effort) -> Outcome {
        effort.changed_checkout = !matches!(job.temper, Temper::Stuck);
        let reason = match job.temper {
            _ if self.one_in(20) => Reason::RunnerCrashed,
            Temper::Able if self.one_in(3) => return Outcome::ready(""),
            Temper::Able | Temper::Stuck => Reason::VerifyFailed,
            Temper::Restless if self.one_in(2) => Reason::Timeout,
            Temper::Restless | Temper::EndsInThrottling => Reason::RateLimit,
            Temper::RunsOutOfMemory => Reason::RunnerCrashed,
            Temper::PoisonsItsSession => {
                job.poisoned = Some(job.record.lead.id);
                Reason::ProviderError
            }
        };
        Outcome::because(reason, "")
    }

    fn check_spending(job: &mut SimulatedJob, effort: Effort) {
        let since = &mut job.since_person;
        since.paid_calls += u32::from(effort.got_reply);
        assert!(since.paid_calls <= 100, "{:?}", job.record.streak);
        assert!(since.failures <= 10, "{:?}", job.record.streak);
        assert!(since.new_sessions <= 1, "{:?}", job.record.streak);
    }

    fn check_recovery(&self, job: &mut SimulatedJob, effort: Effort) {
        let outcome = job.record.outcome();
        let has_called = job.announced == outcome.reason
            && outcome.reason.is_some_and(|reason| reason.exit_code() == 3);
        let is_given_up = has_called && outcome.reason == Some(Reason::NoProgress);
        let weather = self.providers[job.providers[0]].weather;

        let is_at_rest = (outcome.is_ready() || is_given_up) && !job.has_news;
        let has_been_answered = effort.got_reply || job.poisoned == Some(job.record.lead.id);
        if weather != Weather::Fair || is_at_rest || (effort.tries > 0 && has_been_answered) {
            job.idle_ticks = 0;
        } else {
            job.idle_ticks += 1;
        }
        assert!(job.idle_ticks <= TICKS_TO_GO_ON, "{:?}", job.record);

        // A provider whose limit is still on record is not asked, so its outage cannot be known.
        let was_asked = effort.tries > 0 && outcome.reason != Some(Reason::UsageLimit);
        if weather == Weather::Down && was_asked && !effort.got_reply {
            job.unanswered_ticks += 1;
        } else {
            job.unanswered_ticks = 0;
        }
        // A clock that is set back starts the day anew.
        let unanswered_ticks = job.unanswered_ticks.min(self.tick - self.set_back_in);
        assert!(
            has_called || unanswered_ticks <= TICKS_A_DAY,
            "{:?}",
            job.record
        );
    }
}

fn ticks(count: u32) -> i32 {
    i32::try_from(count).unwrap()
}

fn is_agents_failure(reason: Reason) -> bool {
    matches!(reason.exit_code(), 1 | 124)
}

fn job_on(providers: &[usize]) -> SimulatedJob {
    SimulatedJob {
        record: JobRecord::default(),
        providers: providers.to_vec(),
        temper: Temper::Able,
        poisoned: None,
        has_news: true,
        since_person: SincePerson::default(),
        idle_ticks: 0,
        unanswered_ticks: 0,
        announced: None,
    }
}

#[test]
fn through_a_year_spending_is_bounded_and_each_job_goes_on_or_calls_a_person() {
    let seed = std::env::var("SIMULATION_SEED").map_or(1, |seed| seed.parse().unwrap());
    let mut world = World::new(seed);
    let mut jobs = [&[0][..], &[0], &[1], &[0, 1], &[1, 0]].map(job_on);
    for _ in 0..365 * TICKS_A_DAY {
        world.pass_time();
        for job in &mut jobs {
            world.visit(job);
            let effort = world.call(job).unwrap_or_default();
            World::check_spending(job, effort);
            world.check_recovery(job, effort);
        }
    }
    println!("{:#?}", world.seen);
    for what in [
        "ready",
        "failed (usage-limit)",
        "blocked (needs-person)",
        "blocked (no-progress)",
        "new session",
        "worn out",
        "kill",
        "clock jump",
    ] {
        assert!(world.seen.get(what) >= Some(&10), "too few of: {what}");
    }
}
