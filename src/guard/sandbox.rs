//! Runs a read-only role's shell command where the kernel refuses its writes.

use std::ffi::{OsStr, OsString};
use std::fs::Permissions;
use std::os::fd::AsFd;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitCode, ExitStatus, Stdio};
use std::{io, thread};

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::call::{self, GitCall};
use super::denial::Rule;
use super::folder::GuardFolder;
use super::linux::{WriteAnswer, WriteAttempt, WriteKind, WriteWatch};
use super::policy::Policy;
use super::setup::GuardSetup;
use super::{journal, linux, paths, repository};
use crate::process::os;

/// The first argument that makes `handoff` the launcher.
pub const WORD: &str = "__guard-sandbox";

/// The first argument that makes `handoff` watch what a command left running.
pub const WATCH_WORD: &str = "__guard-watch";

const DEVICES: [&str; 6] = [
    "/dev/null",
    "/dev/zero",
    "/dev/full",
    "/dev/tty",
    "/dev/ptmx",
    "/dev/pts",
];
const SHARED_SCRATCH: [&str; 3] = ["/tmp", "/var/tmp", "/dev/shm"];

pub fn shell() -> OsString {
    match crate::process::locate("bash") {
        Some(bash) => bash.into(),
        None => "sh".into(),
    }
}

/// The folder lies outside the repository if it can, so that git finds none there. It is short enough to hold a socket.
pub fn make_temp(policy: &Policy) -> Result<TempDir> {
    let mut parents = Vec::new();
    for usual in [std::env::temp_dir(), "/tmp".into()] {
        if let Ok(parent) = usual.canonicalize()
            && !parent.starts_with(&policy.root)
            && !parent.starts_with(&policy.common_dir)
        {
            parents.push(parent);
        }
    }
    parents.push(policy.folder.path().into());

    let mut builder = tempfile::Builder::new();
    builder.prefix("handoff-");
    builder.permissions(Permissions::from_mode(0o700));
    parents
        .iter()
        .find_map(|parent| builder.tempdir_in(parent).ok())
        .context("cannot make a temp folder; set TMPDIR")
}

pub fn run(folder: &GuardFolder, command: &OsStr) -> Result<ExitCode> {
    let setup = GuardSetup::load(folder)?;
    let mut referee = WriteReferee::new(&setup);
    // Only the thread that starts the shell is confined, so that this one can still look into the shell's processes.
    let started = thread::scope(|scope| {
        let starter = scope.spawn(|| start_confined(&setup.policy, &referee.writable, command));
        starter.join()
    });
    let (mut shell, watch) = started.ok().context("cannot start the shell")??;
    if let Some(watch) = &watch {
        let end = linux::end_of(&shell)?;
        watch.answer_until(Some(end.as_fd()), |attempt| referee.judge(attempt))?;
    }
    let status = shell.wait()?;
    if let Some(watch) = watch
        && watch.has_processes()
    {
        hand_over(watch, folder)?;
    }
    // A tool that carries on without its side write has not been blocked.
    if referee.refused_in_repository || (referee.refused_side_write && !status.success()) {
        journal::refuse(&setup, &Rule::ReadOnly.into(), &command.to_string_lossy());
    }
    Ok(exit_code(status))
}

fn start_confined(
    policy: &Policy,
    writable: &[PathBuf],
    command: &OsStr,
) -> Result<(Child, Option<WriteWatch>)> {
    let mut shell = Command::new(shell());
    shell.args(["-c", "--"]).arg(command);
    // Python would try to leave its cache beside each module that it imports.
    shell.env("PYTHONDONTWRITEBYTECODE", "1");
    if let Some(temp) = &policy.temp {
        shell.env("TMPDIR", temp);
    }
    linux::confine_writes(writable)?;
    // Landlock holds without the watch.
    let watch = WriteWatch::start().ok();
    Ok((shell.spawn().context("cannot start the shell")?, watch))
}

/// The command has left jobs in the background, whose writes need an answer for as long as they run.
fn hand_over(watch: WriteWatch, folder: &GuardFolder) -> Result<()> {
    Command::new(os::own_program()?)
        .arg(WATCH_WORD)
        .arg(folder.path())
        .stdin(watch.into_listener())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .context("cannot watch the command's background jobs")?;
    Ok(())
}

/// Goes on with the watch that [`hand_over`] passes as stdin.
pub fn watch_background_jobs(folder: &GuardFolder) -> Result<ExitCode> {
    let mut referee = WriteReferee::new(&GuardSetup::load(folder)?);
    let watch = WriteWatch::over(io::stdin().as_fd().try_clone_to_owned()?);
    watch.answer_until(None, |attempt| referee.judge(attempt))?;
    Ok(ExitCode::SUCCESS)
}

/// Knows which writes Landlock refuses, and refuses those that it lets through.
struct WriteReferee {
    writable: Vec<PathBuf>,
    guarded: Vec<PathBuf>,
    git_objects: PathBuf,
    refused_in_repository: bool,
    /// Whether it refused a write outside the repository, where tools keep their caches and logs.
    refused_side_write: bool,
}

impl WriteReferee {
    fn new(setup: &GuardSetup) -> Self {
        let guarded: Vec<PathBuf> = setup.policies().flat_map(guarded_folders).collect();
        Self {
            writable: writable(setup, &guarded),
            guarded,
            git_objects: setup.policy.common_dir.join("objects"),
            refused_in_repository: false,
            refused_side_write: false,
        }
    }

    fn judge(&mut self, attempt: &WriteAttempt) -> WriteAnswer {
        let file = &attempt.file;
        let is_guarded = lies_in(file, &self.guarded);
        let is_harmless = attempt.kind == WriteKind::Attributes && !is_guarded;
        if is_harmless || lies_in(file, &self.writable) || self.is_gits_upkeep(attempt) {
            return WriteAnswer::LeaveToKernel;
        }
        if is_guarded {
            self.refused_in_repository = true;
        } else {
            self.refused_side_write = true;
        }
        match attempt.kind {
            // Landlock knows nothing of modes and times, and before Linux 6.2 nothing of truncation.
            WriteKind::Attributes | WriteKind::Truncate => WriteAnswer::Refuse,
            _ => WriteAnswer::LeaveToKernel,
        }
    }

    /// A git that only reads still tries to refresh the index, and touches the files that it finds in use.
    fn is_gits_upkeep(&self, attempt: &WriteAttempt) -> bool {
        let name = attempt
            .file
            .file_name()
            .unwrap_or_default()
            .to_string_lossy();
        match attempt.kind {
            WriteKind::Create => name == "index.lock" && !is_writing_git(attempt.pid),
            WriteKind::Attributes => {
                name.starts_with("sharedindex.") || attempt.file.starts_with(&self.git_objects)
            }
            _ => false,
        }
    }
}

fn is_writing_git(pid: u32) -> bool {
    let line = linux::arguments_of(pid).unwrap_or_default();
    let args = call::lossy(line.get(1..).unwrap_or_default());
    call::writes(&GitCall::parse(&args))
}

fn lies_in(file: &Path, places: &[PathBuf]) -> bool {
    places.iter().any(|place| file.starts_with(place))
}

/// The code that a shell would report for this status.
pub fn exit_code(status: ExitStatus) -> ExitCode {
    let code = match status.code() {
        Some(code) => code,
        None => 128 + status.signal().unwrap_or_default(),
    };
    ExitCode::from(u8::try_from(code).unwrap_or(1))
}

/// Landlock only grants, so a shared temp folder is open only if nothing guarded lies in it.
fn writable(setup: &GuardSetup, guarded: &[PathBuf]) -> Vec<PathBuf> {
    let mut writable: Vec<PathBuf> = DEVICES.iter().map(Into::into).collect();
    writable.extend(setup.policy.temp.clone());

    for policy in setup.policies() {
        writable.push(policy.folder.journal());
        writable.push(policy.folder.trace());
    }
    for shared in SHARED_SCRATCH {
        let shared = paths::resolve(Path::new(shared));
        if !guarded.iter().any(|folder| folder.starts_with(&shared)) {
            writable.push(shared);
        }
    }
    writable
}

fn guarded_folders(policy: &Policy) -> Vec<PathBuf> {
    let mut folders = repository::linked_worktrees(&policy.common_dir);
    folders.push(policy.root.clone());
    folders.push(policy.common_dir.clone());
    folders.push(policy.state_dir.clone());
    for remote in &policy.remotes {
        folders.extend(remote.local_path().map(Into::into));
    }
    folders
}
