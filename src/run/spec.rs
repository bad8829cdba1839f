//! How a run is to go. It is resolved once in each call, from the flags, the stored job, the role and the config.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use serde::Serialize;
use uuid::Uuid;

use super::mode::{Delegate, Mode};
use crate::config::{BaseSettings, Config, Lead};
use crate::file;
use crate::harness::{self, Harness, ProjectTrust, Seat};
use crate::outcome::{HarnessKind, Stage};
use crate::role::{self, GitRight, Role, Roles};
use crate::store::{Duty, JobRecord, ModelKey, Models, RunId, RunRecord, Store};

const DEFAULT_TIMEOUT: Duration = Duration::from_hours(2);
const DEFAULT_IDLE_TIMEOUT: Duration = Duration::from_mins(20);

/// The limits that were given to one call. Unlike a job's flags, they are not stored.
#[derive(Clone, Copy, Default)]
pub struct CallLimits {
    pub timeout: Option<Duration>,
    pub idle_timeout: Option<Duration>,
    pub wait: Option<Duration>,
}

/// What a [`RunSpec`] is resolved from, besides the job.
pub struct SpecSources<'a> {
    pub config: &'a Config,
    pub main_checkout: &'a Path,
    pub store: &'a Store,
    pub mode: &'a Mode,
    pub limits: CallLimits,
    /// The call names a branch, whose assignment the job is to work in.
    pub has_placement: bool,
}

#[derive(Serialize)]
pub struct RunSpec {
    pub run: RunId,
    pub duty: Duty,
    pub mode: Mode,
    /// The role, with no more rights than this call may give it.
    pub role: Role,
    pub delegates: Vec<Delegate>,
    /// The job works in an assignment, and so its agent may send messages.
    pub is_assigned: bool,
    pub harness_kind: HarnessKind,
    /// The command line that the harness starts from.
    pub lead: Lead,
    /// The model that a flag, the role, a delegating run or the config chose.
    pub model: Option<String>,
    pub fallback_models: Vec<String>,
    pub trust: ProjectTrust,
    /// The commands for a new worktree, if this run is one that may run them.
    pub setup: Vec<String>,
    pub checks: Vec<String>,
    pub limits: Limits,
    pub protected_branches: Vec<String>,
    pub unset_env: Vec<String>,
    pub config_path: PathBuf,
}

#[derive(Clone, Copy, Serialize)]
pub struct Limits {
    pub timeout: Duration,
    pub idle: Duration,
    pub wait: Option<Duration>,
    /// In dollars, over all of the job.
    pub max_cost: Option<f64>,
}

impl RunSpec {
    pub fn resolve(sources: &SpecSources, job: &JobRecord, run: &RunRecord) -> Result<Self> {
        let (config, trust) = settings_for(sources, job, run)?;
        let config = &config;
        let mode = sources.mode;
        let roles = Roles::load(config)?;
        let mut role = roles.get(&run.role)?.clone();
        let is_assigned = sources.has_placement || job.workspace.assignment.is_some();
        ensure!(
            is_assigned || role.name != role::MANAGED,
            "the role {} needs an assignment; pass --branch",
            role.name
        );
        check_harness(run, &role, job, mode)?;
        role.git = role.git.min(highest_right(mode, job.stage, run.duty));
        let seat = Seat {
            is_lead: role.is_lead(),
            at_desk: mode.is_desk(),
        };
        if !may_delegate(mode, job.stage) {
            role.agents.clear();
        }

        let flags = &job.flags;
        let inherited = mode
            .delegator()
            .and_then(|delegator| delegator.model.as_ref());
        // `--model` is meant for the author, so a role that serves it keeps its own.
        let own_model = match run.duty {
            Duty::Lead => flags.model.as_ref().or(role.model.as_ref()),
            Duty::Review | Duty::Autopilot => role.model.as_ref().or(flags.model.as_ref()),
        };
        let model = own_model.or(inherited).or(config.run.model.as_ref());
        let mut checks = if run.duty == Duty::Review {
            Vec::new()
        } else {
            flags.verify.clone()
        };
        let mut max_cost = flags.max_cost;
        // The config's checks and budget are for whole jobs. A delegated agent has its parent's, and a desk has a person.
        if mode.is_unattended() {
            // A role that only reads could not mend what a check finds.
            if role.git != GitRight::ReadOnly {
                checks = given_or(&checks, &config.run.verify);
            }
            max_cost = max_cost.or(config.run.max_cost);
        }
        let given = sources.limits;
        let limits = Limits {
            timeout: limit(
                given.timeout.or(flags.timeout).or(config.run.timeout),
                DEFAULT_TIMEOUT,
            ),
            idle: limit(
                given
                    .idle_timeout
                    .or(flags.idle_timeout)
                    .or(config.run.idle_timeout),
                DEFAULT_IDLE_TIMEOUT,
            ),
            wait: given.wait.or(config.run.wait),
            max_cost,
        };
        Ok(Self {
            run: run.id,
            duty: run.duty,
            mode: mode.clone(),
            delegates: delegates(&role, &roles)?,
            is_assigned,
            harness_kind: run.harness,
            lead: harness::of(run.harness).lead(config, seat)?,
            model: model.cloned(),
            fallback_models: given_or(&flags.fallback_models, &config.run.fallback_models),
            setup: setup_commands(config, &role, mode, &trust),
            trust,
            checks,
            limits,
            protected_branches: config.guard.protected.clone(),
            unset_env: config.run.unset_env.clone(),
            config_path: config.path.clone(),
            role,
        })
    }

    pub fn harness(&self) -> &'static dyn Harness {
        harness::of(self.harness_kind)
    }

    pub fn only_reads(&self) -> bool {
        self.role.git == GitRight::ReadOnly
    }

    /// The model that anyone chose, in `lead.json` too.
    pub fn chosen_model(&self) -> Option<String> {
        self.model
            .clone()
            .or_else(|| self.harness().model_of(&self.lead))
    }

    /// The model to name to the harness. Where nobody chose one, a resume would otherwise go on with whichever spoke last.
    pub fn first_model<'a>(&'a self, run: &'a RunRecord) -> Option<&'a str> {
        match self.chosen_model() {
            Some(_) => self.model.as_deref(),
            None => run.default_model.as_deref(),
        }
    }

    pub fn models(&self, run: &RunRecord) -> Models {
        Models {
            first: self.chosen_model().or_else(|| run.default_model.clone()),
            fallbacks: self.fallback_models.clone(),
        }
    }

    /// What the usage limits know the first model by, and then each fallback.
    pub fn model_keys(&self, run: &RunRecord) -> Vec<ModelKey> {
        let mut keys = vec![self.model_key(self.models(run).first.as_deref())];
        for fallback in &self.fallback_models {
            keys.push(self.model_key(Some(fallback)));
        }
        keys
    }

    /// What the usage limits know `model` by. `None` is the harness's default.
    pub fn model_key(&self, model: Option<&str>) -> ModelKey {
        let folder = self.harness().login_folder(&self.lead).unwrap_or_default();
        ModelKey {
            harness: self.harness_kind,
            login: file::real_path(&folder).unwrap_or(folder),
            model: model.map(|model| role::without_thinking_level(model).to_owned()),
        }
    }
}

/// A run that has no session yet.
pub fn new_run(role: &str, harness: HarnessKind) -> RunRecord {
    let id = Uuid::new_v4();
    let takes_session_id = harness::of(harness).habits().takes_session_id;
    RunRecord {
        id: RunId(id),
        role: role.to_owned(),
        harness,
        session_id: takes_session_id.then(|| id.to_string()),
        ..RunRecord::default()
    }
}

/// Autopilot takes the repository's settings from the pull request's base, as it last read them.
fn settings_for(
    sources: &SpecSources,
    job: &JobRecord,
    run: &RunRecord,
) -> Result<(Config, ProjectTrust)> {
    let trust = ProjectTrust::AsIn(sources.main_checkout.to_owned());
    if run.duty != Duty::Autopilot && job.stage != Some(Stage::Autopilot) {
        return Ok((sources.config.clone(), trust));
    }
    let path = sources.store.job(job.id).base_settings();
    let base: BaseSettings = file::load(&path)?.unwrap_or_default();
    let config = sources.config.overlaid(base.settings)?;
    if base.is_head_a_forks {
        return Ok((config, ProjectTrust::Refused));
    }
    Ok((config, trust))
}

/// A reader could install nothing, a delegated agent finds it done, and a fork's code is never set up.
fn setup_commands(config: &Config, role: &Role, mode: &Mode, trust: &ProjectTrust) -> Vec<String> {
    let is_fork = matches!(trust, ProjectTrust::Refused);
    if role.git == GitRight::ReadOnly || mode.delegator().is_some() || is_fork {
        return Vec::new();
    }
    config.worktree.setup.clone()
}

fn check_harness(run: &RunRecord, role: &Role, job: &JobRecord, mode: &Mode) -> Result<()> {
    let kind = run.harness;
    let harness = harness::of(kind);
    if !harness.habits().plays_roles {
        if mode.is_desk() {
            bail!(
                "a desk is Pi's, and the session {} is {kind}'s",
                run.label()
            );
        }
        ensure!(
            !job.flags.review,
            "--review needs a judge that cannot write, which {kind} cannot enforce; use --binary pi, or leave out --review"
        );
        ensure!(
            job.stage.is_some(),
            "{kind} cannot honour a role; leave out --binary, or use `handoff bstack` or `handoff autopilot`"
        );
    }
    harness.check_role(role)
}

fn highest_right(mode: &Mode, stage: Option<Stage>, duty: Duty) -> GitRight {
    match (mode, stage) {
        _ if duty == Duty::Review => GitRight::ReadOnly,
        _ if duty == Duty::Autopilot => GitRight::Push,
        (Mode::Delegated(delegator), _) => delegator.right,
        // Only autopilot's loop knows which branch may be pushed, so at a desk the person is asked.
        (_, Some(Stage::Bstack)) | (Mode::Desk, Some(Stage::Autopilot)) => GitRight::Stage,
        _ => GitRight::Push,
    }
}

fn may_delegate(mode: &Mode, stage: Option<Stage>) -> bool {
    match mode {
        _ if stage.is_some() => false,
        Mode::Delegated(delegator) => delegator.lets_its_agents_delegate(),
        Mode::Unattended | Mode::Desk => true,
    }
}

fn delegates(role: &Role, roles: &Roles) -> Result<Vec<Delegate>> {
    let mut delegates = Vec::new();
    for name in &role.agents {
        let agent = roles.get(name)?;
        delegates.push(Delegate {
            role: name.clone(),
            description: agent.description.clone(),
            right: agent.git.min(role.git),
        });
    }
    Ok(delegates)
}

fn given_or(given: &[String], configured: &[String]) -> Vec<String> {
    if given.is_empty() {
        configured.to_vec()
    } else {
        given.to_vec()
    }
}

/// A limit of zero is no limit.
fn limit(chosen: Option<Duration>, default: Duration) -> Duration {
    match chosen {
        Some(Duration::ZERO) => Duration::MAX,
        Some(chosen) => chosen,
        None => default,
    }
}
