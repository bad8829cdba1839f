use super::super::feedback::Question;
use super::super::memory::{LastPush, Rerun, Round};
use super::super::survey::Reply;
use super::*;
use crate::github::CheckState::*;
use crate::github::ReviewThread;

const START: Timestamp = Timestamp::UNIX_EPOCH;
const DAY_IN_MINUTES: i64 = 24 * 60;

/// A pull request that was first seen at `START`, and is decided on some minutes later.
#[derive(Clone, Default)]
struct PullCase {
    survey: Survey,
    memory: Memory,
    has_task: bool,
    minutes: i64,
}

impl PullCase {
    fn with_check(&self, name: &str, state: CheckState) -> Self {
        let mut case = self.clone();
        case.survey.checks.counted.push(CiCheck {
            name: name.into(),
            state,
            run: Some(1),
            ..CiCheck::default()
        });
        case
    }

    fn with_thread(&self) -> Self {
        let mut case = self.clone();
        let thread = Question::Thread(ReviewThread::default());
        case.survey.feedback.questions.push(thread);
        case
    }

    fn with_task(&self) -> Self {
        Self {
            has_task: true,
            ..self.clone()
        }
    }

    fn after(&self, minutes: i64) -> Self {
        Self {
            minutes,
            ..self.clone()
        }
    }

    fn situation(&self) -> Situation<'_> {
        Situation {
            survey: &self.survey,
            memory: &self.memory,
            now: START + SignedDuration::from_mins(self.minutes),
        }
    }

    #[track_caller]
    fn is(&self, expected: &str) {
        let decision = self.situation().decide(self.has_task);
        let name = match &decision {
            Decision::StartRound => "round".into(),
            Decision::Rerun(_) => "rerun".into(),
            Decision::Wait(_) => "wait".into(),
            Decision::End(outcome) => match outcome.reason {
                Some(reason) => reason.to_string(),
                None => "ready".into(),
            },
        };
        assert_eq!(name, expected, "{decision:?}");
    }
}

fn green() -> PullCase {
    let mut case = PullCase::default();
    case.memory.head_since = Some(START);
    case.memory.quiet_since = Some(START);
    case.survey.look.pr.mergeable = Mergeability::Mergeable;
    case.survey.look.pr.head = "head".into();
    case.with_check("lint", Passed)
}

fn red() -> PullCase {
    green().with_check("test", Failed)
}

#[test]
fn the_state_of_the_pull_request_comes_first() {
    let mut case = red();
    case.survey.look.pr.state = PullState::Merged;
    case.is("ready");
    case.survey.look.pr.state = PullState::Closed;
    case.is("pr-closed");
    case.with_task().is("pr-closed");
}

#[test]
fn a_task_that_a_merge_overtook_is_not_done() {
    let mut case = green();
    case.survey.look.pr.state = PullState::Merged;
    case.with_task().is("needs-person");
    case.memory.owes_task = true;
    case.is("needs-person");
}

#[test]
fn a_problem_starts_a_round() {
    green().is("ready");
    red().is("round");
    red().with_check("slow", Running).is("round");
    green().with_thread().is("round");

    let mut conflicting = green();
    conflicting.survey.look.pr.mergeable = Mergeability::Conflicting;
    conflicting.is("round");

    let mut partly_read = red();
    partly_read.survey.look.withheld = Some("runs".into());
    partly_read.is("round");
}

#[test]
fn a_task_starts_rounds_until_it_is_done() {
    green().with_task().is("round");
    let mut case = green();
    case.memory.round = Some(Round::default());
    case.is("ready");
    case.memory.owes_task = true;
    case.is("round");
}

#[test]
fn evidence_must_be_for_what_was_pushed() {
    for mut case in [green(), red()] {
        case.memory.push = Some(LastPush {
            replaced: vec!["head".into()],
            ..LastPush::default()
        });
        case.is("wait");
        case.after(10).is("needs-person");
    }
}

#[test]
fn github_gets_a_day_to_catch_up() {
    let mut lagging = green();
    lagging.survey.look.is_lagging = true;
    let mut unknown = green();
    unknown.survey.look.pr.mergeable = Mergeability::Unknown;
    for mut case in [lagging, unknown] {
        case.memory.behind_since = Some(START);
        case.after(DAY_IN_MINUTES - 1).is("wait");
        case.after(DAY_IN_MINUTES).is("needs-person");
    }
}

#[test]
fn an_unfinished_job_is_waited_for_unless_it_needs_approval() {
    let running = green().with_check("test", Running);
    running.after(3 * DAY_IN_MINUTES).is("wait");
    running
        .with_check("deploy", AwaitsApproval)
        .is("needs-person");
}

#[test]
fn a_status_gets_a_day_from_its_own_time_or_else_from_the_first_look() {
    for (began, overdue_at) in [(Some(60), DAY_IN_MINUTES + 60), (None, DAY_IN_MINUTES)] {
        let mut case = green();
        case.survey.checks.counted.push(CiCheck {
            name: "cla".into(),
            started_at: began.map(|minutes| START + SignedDuration::from_mins(minutes)),
            ..CiCheck::default()
        });
        case.after(overdue_at - 1).is("wait");
        case.after(overdue_at).is("needs-person");
        case.after(overdue_at)
            .with_check("test", Running)
            .is("wait");
    }
}

#[test]
fn a_job_that_never_started_is_no_work_for_the_agent() {
    green().with_check("build", NeverStarted).is("needs-person");
    red().with_check("build", NeverStarted).is("round");
}

#[test]
fn what_cannot_be_read_is_not_green() {
    let mut withheld = green();
    withheld.survey.look.withheld = Some("checks".into());
    withheld.is("github-error");

    let mut unknown = green();
    unknown.survey.feedback.unknown_login = Some("ann".into());
    unknown.is("github-error");
}

#[test]
fn the_first_check_gets_a_grace_period_if_there_is_ci() {
    let mut case = green();
    case.survey.checks.counted.clear();
    case.after(9).is("wait");
    case.after(10).is("needs-person");
    case.survey.has_no_ci = true;
    case.is("ready");
}

#[test]
fn a_required_check_gets_a_grace_period() {
    let mut case = green();
    case.survey.rules.required_checks = vec!["lint".into(), "e2e".into()];
    case.is("wait");
    case.after(10).is("needs-person");
    case.with_check("e2e", Skipped).is("ready");

    case.survey.checks.own.push(CiCheck {
        name: "e2e".into(),
        ..CiCheck::default()
    });
    case.is("ready");
}

#[test]
fn a_fixed_check_gets_two_minutes_to_register() {
    let mut case = green();
    case.memory.push = Some(LastPush {
        fixed: vec!["test".into()],
        ..LastPush::default()
    });
    case.is("wait");
    case.after(2).is("ready");
    case.with_check("test", Passed).is("ready");
}

#[test]
fn a_blocked_merge_needs_an_explanation() {
    let mut blocked = green();
    blocked.survey.look.pr.merge_state = MergeState::Blocked;
    blocked.is("wait");

    let mut unreviewed = blocked.clone();
    unreviewed.survey.look.pr.review_decision = Some(ReviewDecision::ReviewRequired);
    unreviewed.is("ready");

    blocked.survey.rules.may_block_without_ci = true;
    blocked.is("ready");
    blocked.survey.rules.is_refused = true;
    blocked.after(10).is("needs-person");
}

#[test]
fn a_cancelled_check_is_rerun_once_the_others_have_ended() {
    let mut case = green().with_check("test", Cancelled);
    case.is("rerun");
    case.with_check("slow", Running).is("wait");
    case.survey.checks.repeated_runs.push(1);
    case.is("needs-person");
}

#[test]
fn a_rerun_is_waited_for_only_while_it_may_be_starting() {
    for (id, accepted_at, minutes, expected) in [
        (None, Some(START), 0, "wait"),
        (None, Some(START), 2, "needs-person"),
        (None, None, 0, "needs-person"),
        (Some(9), Some(START), 0, "needs-person"),
    ] {
        let mut case = green().with_check("test", Cancelled);
        case.memory.reruns.push(Rerun {
            name: "test".into(),
            id,
            completed_at: None,
            accepted_at,
        });
        case.after(minutes).is(expected);
    }
}

#[test]
fn nothing_is_done_to_a_pull_request_in_the_merge_queue() {
    let mut queued = green();
    queued.survey.look.pr.is_in_merge_queue = true;
    queued.is("ready");
    queued.with_check("optional", Failed).is("wait");
    queued.with_check("optional", Cancelled).is("wait");
    queued.with_thread().is("wait");
    queued.with_task().is("wait");
}

#[test]
fn requested_changes_need_a_person_once_all_is_answered() {
    let mut objected = green();
    objected.survey.feedback.has_objection = true;
    objected.is("needs-person");
    objected.with_thread().is("round");
    objected.with_check("test", Running).is("wait");

    let mut decided = green();
    decided.survey.look.pr.review_decision = Some(ReviewDecision::ChangesRequested);
    decided.is("needs-person");
}

#[test]
fn a_reply_that_cannot_be_posted_is_not_green() {
    let mut case = green();
    case.survey.replies.push(Reply {
        question: Question::Thread(ReviewThread::default()),
        text: "Done.".into(),
    });
    case.is("needs-person");
}

#[test]
fn a_dead_end_holds_until_something_changes() {
    let mut stuck = green();
    let blocked = Outcome::because(Reason::AgentBlocked, "");
    stuck.memory.give_up(blocked, ["check test".into()].into());
    stuck.is("ready");
    stuck.with_check("test", Failed).is("agent-blocked");
    stuck.with_check("test", Failed).with_thread().is("round");
    stuck.memory.owes_task = true;
    stuck.is("agent-blocked");
}

#[test]
fn the_tenth_round_is_the_last() {
    for (mut case, streak, expected) in [
        (red(), 9, "round"),
        (red(), 10, "no-progress"),
        (green(), 10, "ready"),
    ] {
        case.memory.streak = streak;
        case.is(expected);
    }
}

fn words(text: &str) -> Vec<String> {
    text.split_whitespace().map(str::to_owned).collect()
}

#[test]
fn a_failure_gets_two_fixes() {
    for (mut case, tried, failures, stops) in [
        (red(), "a a", "a", true),
        (red(), "a b a b", "a", true),
        (red(), "a", "a", false),
        (red(), "a a", "a b", false),
        (red().with_thread(), "a a", "a", false),
        (green(), "a a", "", false),
    ] {
        case.memory.tried = words(tried);
        let dead_end = case.situation().if_same_failures(&words(failures));
        assert_eq!(dead_end.is_some(), stops, "{tried} / {failures}");
    }
}
