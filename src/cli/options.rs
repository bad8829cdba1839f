//! The options that the commands which start an agent share, and the request that they come to.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::builder::{
    NonEmptyStringValueParser as NonEmpty, PossibleValuesParser, TypedValueParser,
};
use uuid::Uuid;

use crate::config::parse_cost;
use crate::job::issue::IssueName;
use crate::job::{JobRequest, Resume};
use crate::outcome::{HarnessKind, Stage};
use crate::run::CallLimits;
use crate::store::{JobFlags, Store};
use crate::text::parse_duration;
use crate::workspace::Placement;

pub const BASE_NEEDS_BRANCH: &str = "--base says where a new branch starts; pass --branch too";

/// A parsed command line that starts or continues a job.
pub struct CallLine {
    pub request: JobRequest,
    /// A folder of the checkout to work in.
    pub folder: PathBuf,
    /// The job's state folder, where a lookup has found it already.
    pub store: Option<Store>,
    pub task_file: Option<PathBuf>,
    pub output: OutputOptions,
}

impl CallLine {
    /// Whether the same line starts another job once this one is over. Autopilot's is about one pull request alone.
    pub fn starts_more_jobs(&self) -> bool {
        let request = &self.request;
        request.stage != Some(Stage::Autopilot) && (request.again || request.resume == Resume::No)
    }

    /// Whether the line's job is known by its task or its issue, whatever is checked out.
    pub fn is_known_by_task(&self) -> bool {
        let has_work = self.request.brings_work() || self.task_file.is_some();
        has_work && self.request.wants_own_worktree()
    }
}

// These are the options of `bstack`, `autopilot` and `run`. A doc comment here would show in their help.
#[derive(clap::Args)]
pub struct JobOptions {
    /// The job, as text
    task: Option<String>,
    /// Read the job from a file, or from stdin with -
    #[arg(long, value_name = "PATH", help_heading = "Job")]
    task_file: Option<PathBuf>,
    /// Take the job from a GitHub issue ('#12' or its URL) or a beads issue
    #[arg(long, value_name = "ID", value_parser = IssueName::parse, help_heading = "Job")]
    issue: Option<String>,
    /// A command that must pass before the run is ready; repeatable
    #[arg(long, value_name = "CMD", value_parser = NonEmpty::new(), help_heading = "Job")]
    verify: Vec<String>,

    #[command(flatten, next_help_heading = "Place")]
    place: PlaceOptions,

    /// Continue that session, or else the job that the same line meant before
    #[arg(long, value_name = "SESSION", value_parser = parse_session, help_heading = "Resuming")]
    #[expect(
        clippy::option_option,
        reason = "how clap spells an option whose value may be left out"
    )]
    resume: Option<Option<String>>,
    /// Name the job, so that several can share a branch
    #[arg(long, value_name = "KEY", value_parser = NonEmpty::new(), help_heading = "Resuming")]
    name: Option<String>,
    /// Start the agent even when the job is parked or finished
    #[arg(long, requires = "resume", help_heading = "Resuming")]
    now: bool,
    /// Start afresh if the job is finished or stuck; continue it if not
    #[arg(long, requires = "resume", help_heading = "Resuming")]
    again: bool,

    #[command(flatten)]
    models: ModelOptions,
    /// The agent program [default: the job's, or else pi]
    #[arg(long, value_name = "HARNESS", value_parser = harness_parser(), ignore_case = true, help_heading = "Agent")]
    binary: Option<HarnessKind>,

    #[command(flatten)]
    limits: LimitOptions,
    #[command(flatten)]
    output: OutputOptions,
}

#[derive(clap::Args)]
pub struct PlaceOptions {
    /// The checkout to work in [default: the one holding the current folder]
    #[arg(long, value_name = "PATH")]
    pub worktree: Option<PathBuf>,
    /// Work in this branch's own worktree, made if new
    #[arg(long, value_name = "NAME")]
    pub branch: Option<String>,
    /// Where a new --branch starts
    #[arg(long, value_name = "REF")]
    pub base: Option<String>,
}

#[derive(clap::Args)]
pub struct ModelOptions {
    /// The model, as provider/id or provider/id:thinking
    #[arg(long, value_name = "M", value_parser = NonEmpty::new(), help_heading = "Agent")]
    model: Option<String>,
    /// Go on with this model after a usage limit, a billing failure or an overload; repeatable
    #[arg(long, value_name = "M", value_parser = NonEmpty::new(), help_heading = "Agent")]
    fallback_model: Vec<String>,
}

#[derive(Clone, Copy, clap::Args)]
pub struct LimitOptions {
    /// This call's working time; 0 is no limit [default: 2h]
    #[arg(long, value_name = "D", value_parser = parse_duration, help_heading = "Limits")]
    timeout: Option<Duration>,
    /// The longest time with no event; 0 is no limit [default: 20m]
    #[arg(long, value_name = "D", value_parser = parse_duration, help_heading = "Limits")]
    idle_timeout: Option<Duration>,
    /// Stop once the job has spent this much over all its calls
    #[arg(long, value_name = "USD", value_parser = parse_cost, help_heading = "Limits")]
    max_cost: Option<f64>,
    /// The longest time to sit out CI or a provider's passing failure [default: none; 30m for CI]
    #[arg(long, value_name = "D", value_parser = parse_duration, help_heading = "Limits")]
    wait: Option<Duration>,
}

#[derive(Clone, Default, clap::Args)]
pub struct OutputOptions {
    /// Also write the result there
    #[arg(long, value_name = "PATH", help_heading = "Output")]
    pub result_file: Option<PathBuf>,
    /// Print the command and the prompt; start and write nothing
    #[arg(long, help_heading = "Output")]
    pub dry_run: bool,
    /// Print JSON even on a terminal
    #[arg(long, help_heading = "Output")]
    pub json: bool,
    /// Print nothing unless the exit code is neither 0 nor 75
    #[arg(short, long, help_heading = "Output")]
    pub quiet: bool,
}

impl JobOptions {
    /// The request has no stage and no role yet, which are the command's to add.
    pub fn into_line(self) -> CallLine {
        let request = JobRequest {
            name: self.name,
            text: self.task,
            issue: self.issue,
            placement: self.place.placement(),
            names_checkout: self.place.worktree.is_some(),
            resume: resume_of(self.resume),
            now: self.now,
            again: self.again,
            flags: JobFlags {
                harness: self.binary,
                verify: self.verify,
                base: self.place.base.clone(),
                ..self.models.into_flags(self.limits)
            },
            limits: self.limits.of_call(),
            dry_run: self.output.dry_run,
            ..JobRequest::default()
        };
        CallLine {
            request,
            folder: self.place.folder().to_owned(),
            store: None,
            task_file: self.task_file,
            output: self.output,
        }
    }
}

impl PlaceOptions {
    pub fn folder(&self) -> &Path {
        self.worktree.as_deref().unwrap_or(Path::new("."))
    }

    pub fn placement(&self) -> Option<Placement> {
        Some(Placement {
            branch: self.branch.clone()?,
            base: self.base.clone(),
        })
    }
}

impl ModelOptions {
    pub fn into_flags(self, limits: LimitOptions) -> JobFlags {
        JobFlags {
            model: self.model,
            fallback_models: self.fallback_model,
            max_cost: limits.max_cost,
            ..JobFlags::default()
        }
    }
}

impl LimitOptions {
    pub fn of_call(self) -> CallLimits {
        CallLimits {
            timeout: self.timeout,
            idle_timeout: self.idle_timeout,
            wait: self.wait,
        }
    }
}

#[expect(
    clippy::option_option,
    reason = "how clap spells an option whose value may be left out"
)]
pub fn resume_of(option: Option<Option<String>>) -> Resume {
    match option {
        None => Resume::No,
        Some(None) => Resume::SameLine,
        Some(Some(id)) => Resume::Session(id),
    }
}

pub fn parse_session(word: &str) -> Result<String> {
    let is_opencodes = word
        .strip_prefix("ses_")
        .is_some_and(|rest| rest.chars().all(|c| c.is_ascii_alphanumeric()));
    ensure!(
        is_opencodes || Uuid::try_parse(word).is_ok(),
        "that is not a session id. To pass a task, put it first: handoff bstack \"TASK\" --resume"
    );
    Ok(word.to_owned())
}

fn harness_parser() -> impl TypedValueParser<Value = HarnessKind> {
    let names = PossibleValuesParser::new(["pi", "opencode"]);
    names.try_map(|name| serde_json::from_value(name.to_lowercase().into()))
}

/// Lets a task begin with a hyphen, as a list does, if one of `words` is such prose.
/// Always allowing that would take a mistyped option for the task.
pub fn allow_prose(mut command: clap::Command, words: &[OsString]) -> clap::Command {
    if !words
        .iter()
        .filter_map(|word| word.to_str())
        .any(is_hyphenated_prose)
    {
        return command;
    }
    command.build();
    let command = command.mut_args(|arg| {
        if arg.get_id() == "task" {
            arg.allow_hyphen_values(true)
        } else {
            arg
        }
    });
    command.mut_subcommands(|subcommand| allow_prose(subcommand, words))
}

/// No option has a blank in its name, which ends at `=`.
fn is_hyphenated_prose(word: &str) -> bool {
    let name = word.split('=').next().unwrap_or_default();
    name.starts_with('-') && name.contains(char::is_whitespace)
}
