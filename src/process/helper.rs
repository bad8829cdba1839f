//! Every short command goes through here, so that each has a folder, an environment, a deadline and a log line.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Output;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use rustix::process::Signal;

use super::{os, program, signals, sweep};
use crate::outcome::{Reason, Refusal};
use crate::text;

/// Variables that keep editors, pagers and password prompts from waiting for a person who is not there.
pub const UNATTENDED: [(&str, &str); 12] = [
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GIT_EDITOR", "true"),
    ("GIT_SEQUENCE_EDITOR", "true"),
    ("GIT_MERGE_AUTOEDIT", "no"),
    ("GIT_PAGER", "cat"),
    ("GH_PAGER", "cat"),
    ("GH_PROMPT_DISABLED", "1"),
    ("GCM_INTERACTIVE", "never"),
    ("SSH_ASKPASS_REQUIRE", "never"),
    ("EDITOR", "true"),
    ("VISUAL", "true"),
    ("PAGER", "cat"),
];

/// How often a wait looks whether a signal has come.
const SIGNAL_CHECK: Duration = Duration::from_millis(50);

#[must_use]
pub struct Helper {
    program: OsString,
    args: Vec<OsString>,
    folder: Option<PathBuf>,
    /// A variable with no value is removed.
    env: Vec<(OsString, Option<OsString>)>,
    input: Option<Vec<u8>>,
    output_file: Option<File>,
    deadline: Duration,
    grouping: Grouping,
    /// The command is ended once this process has had more signals than this.
    most_signals: usize,
}

/// What the command shares with this process. With a group of its own, its children are ended along with it.
#[derive(Clone, Copy, PartialEq)]
enum Grouping {
    Shared,
    OwnGroup,
    OwnSession,
}

impl Helper {
    pub fn new(program: impl AsRef<OsStr>) -> Self {
        Self {
            program: program.as_ref().into(),
            args: Vec::new(),
            folder: None,
            env: Vec::new(),
            input: None,
            output_file: None,
            deadline: Duration::from_mins(10),
            grouping: Grouping::Shared,
            most_signals: usize::MAX,
        }
    }

    pub fn arg(self, arg: impl AsRef<OsStr>) -> Self {
        self.args([arg])
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        for arg in args {
            self.args.push(arg.as_ref().into());
        }
        self
    }

    pub fn folder(mut self, folder: impl Into<PathBuf>) -> Self {
        self.folder = Some(folder.into());
        self
    }

    pub fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.env
            .push((name.as_ref().into(), Some(value.as_ref().into())));
        self
    }

    pub fn env_remove(mut self, name: impl AsRef<OsStr>) -> Self {
        self.env.push((name.as_ref().into(), None));
        self
    }

    pub fn input(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.input = Some(bytes.into());
        self
    }

    /// Sends stdout to a file, for output too large to hold.
    pub fn output_to(mut self, file: File) -> Self {
        self.output_file = Some(file);
        self
    }

    pub fn deadline(mut self, deadline: Duration) -> Self {
        self.deadline = deadline;
        self
    }

    /// Suits a command that may prompt or hang. It gets no terminal to ask on, and the deadline ends its children too.
    pub fn detached(mut self) -> Self {
        self.grouping = Grouping::OwnSession;
        // Ctrl-C does not reach a detached command, so a second one is passed on.
        self.most_signals = signals::count().max(1);
        for (name, value) in UNATTENDED {
            self = self.env(name, value);
        }
        self
    }

    /// Has the command and its children killed as soon as more than `count` signals have come.
    pub fn until_signal_after(mut self, count: usize) -> Self {
        if self.grouping == Grouping::Shared {
            self.grouping = Grouping::OwnGroup;
        }
        self.most_signals = count;
        self
    }

    /// Runs the command. Any exit code is `Ok`, and a program that is not installed is a `missing-tool` refusal.
    pub fn output(mut self) -> Result<Output> {
        let name = self.describe();
        let started = Instant::now();
        // By its full path, a program is started without the cost of a fork.
        let Some(program) = program::locate(&self.program) else {
            let program = self.program.display();
            let message = format!("`{program}` was not found; install it or put it on PATH");
            return Err(Refusal::error(Reason::MissingTool, message));
        };
        // These are files, because a hook's background job would hold a pipe open.
        let stdout = os::memory_file()?;
        let stderr = os::memory_file()?;
        let handle = self
            .expression(program, stdout.try_clone()?, stderr.try_clone()?)
            .start()
            .with_context(|| format!("cannot start `{name}`"))?;
        self.wait(&handle, &name)?;
        let output = Output {
            status: handle.into_output()?.status,
            stdout: contents(stdout)?,
            stderr: contents(stderr)?,
        };
        tracing::debug!(status = output.status.code(), elapsed = ?started.elapsed(), "{name}");
        Ok(output)
    }

    /// The stdout of a command that must succeed.
    pub fn bytes(self) -> Result<Vec<u8>> {
        let name = self.describe();
        let output = self.output()?;
        if output.status.success() {
            return Ok(output.stdout);
        }
        let stderr = String::from_utf8_lossy(&output.stderr);
        match stderr.trim() {
            "" => bail!("`{name}` failed: {}", output.status),
            cause => bail!("`{name}` failed: {}", text::tail(cause, 2000)),
        }
    }

    /// The stdout of a command that must succeed, without the final line end.
    pub fn text(self) -> Result<String> {
        Ok(without_line_end(&self.bytes()?))
    }

    /// The stdout of a command that answers "no" by failing.
    pub fn answer(self) -> Result<Option<String>> {
        let name = self.describe();
        let output = self.output()?;
        // Ctrl-C also reaches a command that shares the terminal, and its death is no answer.
        if output.status.code().is_none() {
            bail!("`{name}` failed: {}", output.status);
        }
        if !output.status.success() {
            return Ok(None);
        }
        Ok(Some(without_line_end(&output.stdout)))
    }

    /// Waits for the command to end, and ends it at the deadline.
    fn wait(&self, handle: &duct::Handle, name: &str) -> Result<()> {
        let started = Instant::now();
        let step = self.deadline.min(SIGNAL_CHECK);
        while handle.wait_timeout(step)?.is_none() {
            if signals::count() > self.most_signals {
                self.kill(handle)?;
                let message = format!("`{name}` was stopped by a signal");
                return Err(Refusal::error(Reason::Interrupted, message));
            }
            if started.elapsed() >= self.deadline {
                self.kill(handle)?;
                let seconds = self.deadline.as_secs();
                bail!("`{name}` did not finish within {seconds} s");
            }
        }
        Ok(())
    }

    /// Asks before it kills, so that a git can drop its lock files.
    fn kill(&self, handle: &duct::Handle) -> io::Result<()> {
        for pid in handle.pids() {
            os::signal_process(pid, Signal::TERM);
        }
        handle.wait_timeout(sweep::GRACE)?;
        if self.grouping != Grouping::Shared {
            for leader in handle.pids() {
                os::kill_group(leader);
            }
        }
        handle.kill()
    }

    fn describe(&self) -> String {
        let mut line = self.program.clone();
        for arg in &self.args {
            line.push(" ");
            line.push(arg);
        }
        let masked = text::mask(&line.to_string_lossy());
        text::head(&masked, 200).to_owned()
    }

    fn expression(&mut self, program: PathBuf, stdout: File, stderr: File) -> duct::Expression {
        let mut command = duct::cmd(program, &self.args)
            .stdout_file(self.output_file.take().unwrap_or(stdout))
            .stderr_file(stderr)
            .unchecked();
        command = match self.input.take() {
            Some(bytes) => command.stdin_bytes(bytes),
            None => command.stdin_null(),
        };
        // The innermost setting wins in duct, and the last one given should.
        for (name, value) in self.env.iter().rev() {
            command = match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        if let Some(folder) = &self.folder {
            command = command.dir(folder);
        }
        match self.grouping {
            Grouping::Shared => command,
            Grouping::OwnGroup => command.before_spawn(|command| {
                command.process_group(0);
                Ok(())
            }),
            Grouping::OwnSession => command.before_spawn(|command| {
                os::detach(command);
                Ok(())
            }),
        }
    }
}

fn contents(mut file: File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn without_line_end(bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(bytes);
    text.trim_end_matches('\n').to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_command_that_exits_has_answered() {
        let answer = |script| Helper::new("sh").args(["-c", script]).answer();
        assert_eq!(answer("exit 1").unwrap(), None);
        assert!(answer("kill -KILL $$").is_err());
    }

    #[test]
    fn a_command_may_clean_up_at_its_deadline() {
        let folder = tempfile::tempdir().unwrap();
        let script = "trap 'touch cleaned; exit' TERM; sleep 300 & wait";
        let helper = Helper::new("sh").args(["-c", script]).folder(folder.path());
        let ended = helper.detached().deadline(Duration::from_secs(1)).output();
        assert!(ended.unwrap_err().to_string().contains("did not finish"));
        assert!(folder.path().join("cleaned").exists());
    }
}
