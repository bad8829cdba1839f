//! Whether a usage limit holds a job back, and until when. Pure.

use jiff::Timestamp;

use super::retry;
use crate::outcome::{Outcome, Reason};
use crate::store::{CallRecord, LimitBook, ModelKey, UsageLimit};

/// A usage limit that holds a job back.
#[derive(Clone, Debug, PartialEq)]
pub struct Parking {
    pub outcome: Outcome,
    pub until: Timestamp,
}

impl Parking {
    pub fn advice(&self) -> String {
        format!("parked until {}; pass --now to try at once", self.until)
    }
}

impl From<&UsageLimit> for Parking {
    fn from(limit: &UsageLimit) -> Self {
        Self {
            outcome: limit.outcome.clone(),
            until: limit.retry_at,
        }
    }
}

/// The limit on one model, unless there is none or it is due to be tried.
pub fn of_model(book: &LimitBook, model: &ModelKey, now: Timestamp) -> Option<Parking> {
    let limit = book.limit(model)?;
    retry::is_ahead(limit.retry_at, now).then(|| limit.into())
}

/// The limit that ends first, if every one of the `models` is under one.
pub fn of_all_models(book: &LimitBook, models: &[ModelKey], now: Timestamp) -> Option<Parking> {
    earliest(models, |model| of_model(book, model, now))
}

/// The limit that ends first, if `find` has one for each of the `models`. It stops at the first that is free.
pub fn earliest(
    models: &[ModelKey],
    mut find: impl FnMut(&ModelKey) -> Option<Parking>,
) -> Option<Parking> {
    let mut parkings = Vec::new();
    for model in models {
        parkings.push(find(model)?);
    }
    parkings.into_iter().min_by_key(|parking| parking.until)
}

/// What holds a job that has the same models as in its `last_call`.
///
/// The job's own record counts beside the book, which may have been lost, and which knows nothing of a fallback that
/// fails for another reason.
pub fn of_job(book: &LimitBook, last_call: &CallRecord, now: Timestamp) -> Option<Parking> {
    let outcome = last_call.outcome.as_ref()?;
    if outcome.reason != Some(Reason::UsageLimit) {
        return None;
    }
    let models = &last_call.parked_on;
    let parked_at = last_call.ended_at.unwrap_or(last_call.started_at);
    let until = match of_all_models(book, models, now) {
        Some(shared) => shared.until,
        None if is_any_lifted(book, models, parked_at) => return None,
        None => last_call.retry_at?,
    };
    retry::is_ahead(until, now).then(|| Parking {
        outcome: outcome.clone(),
        until,
    })
}

pub fn is_any_lifted(book: &LimitBook, models: &[ModelKey], since: Timestamp) -> bool {
    models
        .iter()
        .any(|model| book.was_lifted_since(model, since))
}

/// The limit that `outcome` shows, where the book held the `known` one as the request was sent. Jobs that run into a
/// limit together count as one refusal.
pub fn limit_after(outcome: &Outcome, known: Option<&UsageLimit>, now: Timestamp) -> UsageLimit {
    let refusals = known.map_or(1, |limit| limit.refusals.saturating_add(1));
    let next_try = retry::next_try(outcome, refusals, now);
    // Results give whole seconds, and a try must not come before the provider's own time.
    let rounds_up = outcome.resets_at == Some(next_try) && next_try.subsec_nanosecond() > 0;
    let second = next_try.as_second() + i64::from(rounds_up);
    UsageLimit {
        outcome: outcome.clone().sanitised(),
        retry_at: Timestamp::from_second(second).unwrap_or(next_try),
        refusals,
    }
}

#[cfg(test)]
mod tests {
    use jiff::SignedDuration;

    use super::*;
    use crate::outcome::HarnessKind;

    /// What the book says of a model, with times in minutes from now.
    #[derive(Clone, Copy, Debug)]
    enum Entry {
        Unknown,
        Until(i64),
        LiftedAt(i64),
    }
    use Entry::{LiftedAt, Unknown, Until};

    fn minute(minutes: i64) -> Timestamp {
        Timestamp::UNIX_EPOCH + SignedDuration::from_mins(minutes)
    }

    fn limit() -> Outcome {
        Outcome::because(Reason::UsageLimit, "")
    }

    fn book_of(entries: &[Entry]) -> (LimitBook, Vec<ModelKey>) {
        let mut book = LimitBook::default();
        let mut models = Vec::new();
        for (position, entry) in entries.iter().enumerate() {
            let model = ModelKey {
                harness: HarnessKind::Pi,
                login: "/login".into(),
                model: Some(position.to_string()),
            };
            let mut met = limit_after(&limit(), None, minute(0));
            match *entry {
                Unknown => {}
                Until(minutes) => {
                    met.retry_at = minute(minutes);
                    book.meet(&model, met);
                }
                LiftedAt(minutes) => {
                    book.meet(&model, met);
                    book.lift(&model, minute(minutes));
                }
            }
            models.push(model);
        }
        (book, models)
    }

    #[test]
    fn a_job_is_held_while_all_of_its_models_are() {
        for (entries, until) in [
            (&[Until(20)][..], Some(20)),
            (&[Until(20), Until(10)], Some(10)),
            (&[Until(20), Unknown], None),
            (&[Until(20), Until(0)], None),
            (&[Until(43_200)], None),
            (&[LiftedAt(-1)], None),
        ] {
            let (book, models) = book_of(entries);
            let parking = of_all_models(&book, &models, minute(0));
            let found = parking.map(|parking| parking.until);
            assert_eq!(found, until.map(minute), "{entries:?}");
        }
    }

    #[test]
    fn a_parked_job_follows_the_book_and_else_its_own_record() {
        for (own, entries, until) in [
            (30, &[Unknown][..], Some(30)),
            (-1, &[Unknown], None),
            (43_200, &[Unknown], None),
            (-1, &[Until(50)], Some(50)),
            (30, &[Until(30), Unknown], Some(30)),
            (30, &[LiftedAt(-5)], None),
            (30, &[Until(30), LiftedAt(-5)], None),
            (30, &[Until(30), LiftedAt(-15)], Some(30)),
        ] {
            let (book, models) = book_of(entries);
            let last_call = CallRecord {
                ended_at: Some(minute(-10)),
                outcome: Some(limit()),
                retry_at: Some(minute(own)),
                parked_on: models,
                ..CallRecord::default()
            };
            let parking = of_job(&book, &last_call, minute(0));
            let found = parking.map(|parking| parking.until);
            assert_eq!(found, until.map(minute), "{own} {entries:?}");
        }
    }
}
