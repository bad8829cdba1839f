//! A supervised program, with all that it has started.

use std::collections::HashSet;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::Duration;

use rustix::process::{Pid, Signal, WaitOptions, kill_process};

use super::os::Process;
use super::sweep;

pub struct Child {
    pid: Pid,
    /// The children that this process had before, which are no part of the run.
    bystanders: Vec<Process>,
    /// The supervisor's working time so far.
    pub worked: Duration,
}

impl Child {
    pub(super) fn new(pid: Pid, bystanders: Vec<Process>, worked: Duration) -> Self {
        Self {
            pid,
            bystanders,
            worked,
        }
    }

    /// Ends the sessions that the child has started since `uptime`, of which each tool call has one. Returns whether
    /// there were any.
    pub fn end_started_since(&self, uptime: Duration) -> bool {
        let family = self.family();
        let mut sessions: HashSet<i32> = family.iter().map(|process| process.session).collect();
        for process in family {
            if process.started < uptime {
                sessions.remove(&process.session);
            }
        }
        if sessions.is_empty() {
            return false;
        }
        self.end_those(|process| sessions.contains(&process.session));
        true
    }

    pub fn runs_git(&self) -> bool {
        self.family().iter().any(Process::is_git)
    }

    /// Sends SIGTERM to the child, and not to its group: a helper of Pi's that died first would fail a tool call, and
    /// Pi would pay to tell the model so.
    pub(super) fn ask_to_end(&self) {
        if !self.runs_git() {
            self.signal(Signal::TERM);
            return;
        }
        // A harness ends its tools with SIGKILL, which would leave git's lock files behind. So git is asked first, while
        // the others are frozen and cannot act on its failure.
        let is_not_git = |process: &Process| !process.is_git();
        sweep::hold_during(&self.bystanders, is_not_git, || {
            self.end_those(Process::is_git);
            self.signal(Signal::TERM);
        });
    }

    pub(super) fn kill(&self) {
        self.signal(Signal::KILL);
    }

    /// Keeps the child and all that it started from running for as long as `pause` takes.
    pub(super) fn hold_during(&self, pause: impl FnOnce()) {
        sweep::hold_during(&self.bystanders, |_| true, pause);
    }

    /// Collects every child that has exited, adopted ones too. Gives this one's status if it is among them.
    pub(super) fn reap(&self) -> Option<ExitStatus> {
        let mut own_status = None;
        while let Ok(Some((pid, status))) = rustix::process::wait(WaitOptions::NOHANG) {
            if pid == self.pid {
                own_status = Some(ExitStatus::from_raw(status.as_raw()));
            }
        }
        own_status
    }

    pub(super) fn end_all(&self, grace: Duration) {
        sweep::end(grace, || {
            self.reap();
            self.family()
        });
    }

    fn end_those(&self, is_chosen: impl Fn(&Process) -> bool) {
        sweep::end(sweep::GRACE, || {
            self.family().into_iter().filter(&is_chosen).collect()
        });
    }

    fn family(&self) -> Vec<Process> {
        sweep::descendants(&self.bystanders)
    }

    fn signal(&self, signal: Signal) {
        let _ = kill_process(self.pid, signal);
    }
}
