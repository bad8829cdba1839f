//! Sets the guard up for one call.

mod links;
mod variables;

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;
use variables::GuardVariables;

use super::folder::{GuardFolder, real_programs};
use super::git_config::GitConfig;
use super::hooks::RepositoryHooks;
use super::inventory::{JobInventory, JobMade};
use super::policy::Policy;
use super::repository::RepositoryAddress;
use super::setup::GuardSetup;
use super::sightings::GitSightings;
use super::{breach, journal, paths, sandbox, tool_hook, tripwire};
use crate::git::{self, Checkout};
use crate::outcome::GuardBlock;
use crate::process::helper::Helper;
use crate::process::side_by_side;
use crate::role::GitRight;

pub struct GuardSpec<'a> {
    /// An empty folder that lasts as long as the call.
    pub folder: &'a Path,
    /// A folder that lasts as long as the job, where the guard notes what the job's agents have made.
    pub job_folder: &'a Path,
    pub checkout: &'a Checkout,
    pub state_dir: &'a Path,
    pub right: GitRight,
    /// Patterns of branch names, besides `main`, `master` and the remote's default.
    pub protected: Vec<String>,
    /// The one branch that may be pushed.
    pub only_branch: Option<String>,
    /// URLs to guard like the repository's own remotes.
    pub extra_remotes: Vec<String>,
    /// The abstract Unix socket where a person answers.
    pub ask_socket: Option<String>,
    /// The abstract Unix socket where the runner takes a checkpoint, and then hangs up.
    pub checkpoint_socket: Option<String>,
    /// Paths in the worktree that git must not list or stage.
    pub unlisted: Vec<PathBuf>,
}

pub struct Guard {
    setup: GuardSetup,
    handoff: PathBuf,
    variables: GuardVariables,
    /// A read-only role's temp folder, which is deleted with the guard.
    _temp: Option<TempDir>,
}

impl Guard {
    pub fn install(spec: GuardSpec) -> Result<Self> {
        let folder = GuardFolder::at(spec.folder.canonicalize()?);
        let shown = folder.path().display().to_string();
        ensure!(
            !shown.contains(':'),
            "{shown} cannot go on PATH; set HANDOFF_STATE_DIR to a path with no `:`"
        );
        let failure = format!("cannot set up the guard in {shown}");
        let outer = match GuardFolder::inherited() {
            Some(outer) => Some(GuardSetup::load(&outer)?),
            None => None,
        };
        let git = real_programs("git")
            .next()
            .context("`git` was not found; install it or put it on PATH")?;
        let gh: Vec<PathBuf> = real_programs("gh").collect();
        let handoff = crate::process::os::own_program()?;

        let (config, exec_dir) = side_by_side(
            || read_config(spec.checkout, &git, outer.as_ref()),
            || links::make(&folder, &git, &handoff, !gh.is_empty()),
        );
        let exec_dir = exec_dir.context(failure.clone())?;
        let config = config?;

        let outer: Vec<Policy> = outer
            .iter()
            .flat_map(GuardSetup::policies)
            .cloned()
            .collect();
        let urls = remote_urls(&config, &spec.extra_remotes);
        let mut policy = Policy::new(
            spec.right,
            &spec.checkout.root,
            &spec.checkout.common_dir,
            spec.protected,
        );
        policy.state_dir = paths::resolve(&std::path::absolute(spec.state_dir)?);
        policy.inventory = JobInventory::of_job(&std::path::absolute(spec.job_folder)?);
        policy.folder = folder;
        policy.only_branch = spec.only_branch;
        policy.ask_socket = spec.ask_socket;
        policy.checkpoint_socket = spec.checkpoint_socket;
        policy.hooks = RepositoryHooks::find(&spec.checkout.common_dir, &config);
        for url in &urls {
            policy
                .remotes
                .push(RepositoryAddress::of(url, &spec.checkout.root));
        }
        // A run has no more rights over a repository than the runs around it.
        for around in &outer {
            if around.covers(&policy.common_dir) {
                policy.right = policy.right.min(around.right);
            }
        }
        let mut temp = None;
        if policy.is_read_only() {
            let made = sandbox::make_temp(&policy)?;
            policy.temp = Some(made.path().into());
            temp = Some(made);
        }

        let setup = GuardSetup {
            policy,
            outer,
            git,
            exec_dir,
            gh,
        };
        write_files(&setup, &urls, &config).context(failure.clone())?;
        let shim_folders = shim_folders(&setup, &handoff);
        let variables = variables::prepare(
            &setup.policy,
            &shim_folders,
            spec.checkout,
            &config,
            &spec.unlisted,
        );
        Ok(Self {
            variables: variables.context(failure)?,
            setup,
            handoff,
            _temp: temp,
        })
    }

    /// The variables that put the harness and `--verify` under the guard.
    pub fn env(&self) -> Vec<(OsString, OsString)> {
        self.variables.clone()
    }

    /// What the harness asks before each of [`tool_hook::WATCHED_TOOLS`].
    pub fn hook_command(&self) -> Vec<OsString> {
        self.own_command(tool_hook::WORD)
    }

    /// The command line that runs a shell command as the agent's would be, given [`Self::env`].
    pub fn shell(&self, command: &str) -> Vec<OsString> {
        let mut words = if self.setup.policy.is_read_only() {
            self.own_command(sandbox::WORD)
        } else {
            vec![sandbox::shell(), "-c".into(), "--".into()]
        };
        words.push(command.into());
        words
    }

    fn own_command(&self, word: &str) -> Vec<OsString> {
        let folder = self.setup.folder().path();
        vec![self.handoff.clone().into(), word.into(), folder.into()]
    }

    pub fn blocks(&self) -> Vec<GuardBlock> {
        journal::read(self.setup.folder())
    }

    /// Explains a forbidden commit or push that this run got through.
    pub fn breach(&self) -> Result<Option<String>> {
        breach::find(&self.setup)
    }

    /// The commits and pushes that the guard has seen in this call.
    pub fn sightings(&self) -> Result<GitSightings> {
        GitSightings::read(self.setup.folder())
    }

    /// The ids of the stash entries that the job has made in any of its calls. Some may have been dropped since.
    pub fn own_stashes(&self) -> Vec<String> {
        self.setup.policy.inventory.stashes()
    }
}

impl Drop for Guard {
    /// What has appeared in the home folder during the call is the job's own in its later calls.
    fn drop(&mut self) {
        let policy = &self.setup.policy;
        for name in policy.home.new_names() {
            policy.inventory.note(&JobMade::HomeEntry(name));
        }
    }
}

/// Reads git's config as the user has it, without the tripwires of the runs around this one.
fn read_config(checkout: &Checkout, git: &Path, outer: Option<&GuardSetup>) -> Result<GitConfig> {
    let mut git = Helper::new(git).folder(&checkout.root);
    if let Some(outer) = outer {
        for (name, value) in outer.lifted_tripwires() {
            git = git.env(name, value);
        }
    }
    for name in git::LOCATION_VARIABLES {
        git = git.env_remove(name);
    }
    GitConfig::read(git)
}

/// Each remote's URLs, as they are written in the config and as git rewrites them.
fn remote_urls(config: &GitConfig, extra: &[String]) -> Vec<String> {
    let mut urls = extra.to_vec();
    for key in ["url", "pushurl"] {
        for (remote, url) in config.section("remote", key) {
            urls.push(url.into());
            urls.push(config.fetch_url(url));
            urls.extend(config.push_urls(remote));
        }
    }
    urls.sort();
    urls.dedup();
    urls
}

fn write_files(setup: &GuardSetup, urls: &[String], config: &GitConfig) -> Result<()> {
    fs::write(setup.folder().journal(), "")?;
    fs::write(setup.folder().trace(), "")?;
    setup.save()?;
    tripwire::set(&setup.policy, urls, config)
}

fn shim_folders(setup: &GuardSetup, handoff: &Path) -> Vec<PathBuf> {
    let mut folders = Vec::new();
    folders.extend(links::make_lasting(handoff, !setup.gh.is_empty()));
    folders.push(setup.folder().bin());
    folders
}
