//! The reasons for which a run is not `ready`, and the status and exit code of each.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    #[default]
    Running,
    Ready,
    Blocked,
    Failed,
    Queued,
}

/// Why a run is not `ready`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Reason {
    AgentFailed,
    ProviderError,
    ContextOverflow,
    Truncated,
    NoReport,
    VerifyFailed,
    SessionMismatch,
    GuardMissing,
    GuardBreach,
    HarnessCrashed,
    RunnerCrashed,
    Budget,
    GithubError,
    AgentBlocked,
    MissingTool,
    IssueUnreadable,
    NoPr,
    PrClosed,
    NeedsPerson,
    NoProgress,
    Auth,
    Billing,
    UsageLimit,
    RateLimit,
    Overloaded,
    Network,
    CiPending,
    Busy,
    Timeout,
    Stalled,
    Interrupted,
    Queued,
}

/// What a reason asks of the caller. Each class has one exit code.
#[derive(Clone, Copy, PartialEq)]
pub enum ExitClass {
    Nothing,
    Failure,
    Person,
    TryLater,
    OutOfTime,
    Signal,
}

impl Reason {
    pub const TRY_LATER: u8 = 75;

    pub fn status(self) -> Status {
        self.row().0
    }

    pub fn class(self) -> ExitClass {
        self.row().1
    }

    /// For `interrupted`, the signal's number is added to this.
    pub fn exit_code(self) -> u8 {
        match self.class() {
            ExitClass::Nothing => 0,
            ExitClass::Failure => 1,
            ExitClass::Person => 3,
            ExitClass::TryLater => Self::TRY_LATER,
            ExitClass::OutOfTime => 124,
            ExitClass::Signal => 128,
        }
    }

    /// Whether trying later may be enough.
    pub fn is_transient(self) -> bool {
        self.class() == ExitClass::TryLater
    }

    fn row(self) -> (Status, ExitClass) {
        #[allow(
            clippy::enum_glob_use,
            reason = "the table reads better without the prefix"
        )]
        use Reason::*;
        match self {
            AgentFailed | ProviderError | ContextOverflow | Truncated | NoReport | VerifyFailed
            | SessionMismatch | GuardMissing | GuardBreach | HarnessCrashed | RunnerCrashed
            | Budget | GithubError => (Status::Failed, ExitClass::Failure),
            AgentBlocked | MissingTool | IssueUnreadable | NoPr | PrClosed | NeedsPerson
            | NoProgress => (Status::Blocked, ExitClass::Person),
            Auth | Billing => (Status::Failed, ExitClass::Person),
            UsageLimit | RateLimit | Overloaded | Network => (Status::Failed, ExitClass::TryLater),
            CiPending | Busy => (Status::Blocked, ExitClass::TryLater),
            Timeout | Stalled => (Status::Failed, ExitClass::OutOfTime),
            Queued => (Status::Queued, ExitClass::Nothing),
            Interrupted => (Status::Failed, ExitClass::Signal),
        }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(formatter)
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(formatter)
    }
}
