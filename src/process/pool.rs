//! Several children that supervise their own work, heard line by line in one wait.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::process::{Pid, Signal, kill_process};

use super::suspension::DeferredSuspension;
use super::{os, sweep};

const READ_SIZE: usize = 8 << 10;

/// What a child did.
#[derive(Debug, PartialEq)]
pub enum Heard {
    Stdout(String),
    Stderr(String),
    /// This comes after all of its lines.
    Exited(ExitStatus),
}

pub struct Pool {
    members: Vec<Member>,
    suspension: DeferredSuspension,
}

struct Member {
    process: std::process::Child,
    /// Those that are still open.
    pipes: Vec<LinePipe>,
}

struct LinePipe {
    file: File,
    unfinished: Vec<u8>,
    heard_as: fn(String) -> Heard,
}

impl Pool {
    pub fn new() -> Self {
        Self {
            members: Vec::new(),
            suspension: DeferredSuspension::begin(),
        }
    }

    /// Starts `command` away from the terminal. It gets SIGTERM if this process dies.
    pub fn start(&mut self, mut command: Command) -> io::Result<Pid> {
        command.stdin(Stdio::null());
        command.stdout(Stdio::piped());
        command.stderr(Stdio::piped());
        os::detach(&mut command);
        let mut process = command.spawn()?;
        let mut pipes = Vec::new();
        if let Some(stdout) = process.stdout.take() {
            pipes.push(LinePipe::new(stdout.into(), Heard::Stdout));
        }
        if let Some(stderr) = process.stderr.take() {
            pipes.push(LinePipe::new(stderr.into(), Heard::Stderr));
        }
        let pid = Pid::from_child(&process);
        self.members.push(Member { process, pipes });
        Ok(pid)
    }

    /// A child that has exited keeps its id until [`Self::listen`] has told of that, so no other process can be meant.
    pub fn ask_to_end(&self, pid: Pid) {
        if self.members.iter().any(|member| member.pid() == pid) {
            let _ = kill_process(pid, Signal::TERM);
        }
    }

    /// Waits until a child prints or exits, a signal comes, or `patience` is used up.
    pub fn listen(&mut self, patience: Duration) -> io::Result<Vec<(Pid, Heard)>> {
        let mut readable = self.wait(patience)?.into_iter();
        let mut all = Vec::new();
        for member in &mut self.members {
            let pid = member.pid();
            let mut heard = Vec::new();
            member
                .pipes
                .retain_mut(|pipe| readable.next() != Some(true) || pipe.read(&mut heard));
            // Its own children get other pipes, so these close as it exits.
            if member.pipes.is_empty() {
                heard.push(Heard::Exited(member.process.wait()?));
            }
            all.extend(heard.into_iter().map(|heard| (pid, heard)));
        }
        self.members.retain(|member| !member.pipes.is_empty());
        if DeferredSuspension::is_requested() {
            sweep::hold_during(&[], |_| true, || self.suspension.carry_out());
        }
        Ok(all)
    }

    /// Says for each open pipe, in order, whether it can be read.
    fn wait(&self, patience: Duration) -> io::Result<Vec<bool>> {
        let mut watched = Vec::new();
        for pipe in self.members.iter().flat_map(|member| &member.pipes) {
            watched.push(PollFd::new(&pipe.file, PollFlags::IN));
        }
        let timeout = Timespec::try_from(patience).map_err(io::Error::other)?;
        match poll(&mut watched, Some(&timeout)) {
            Ok(_) | Err(Errno::INTR) => {}
            Err(error) => return Err(error.into()),
        }
        let readable = watched.iter().map(|pipe| !pipe.revents().is_empty());
        Ok(readable.collect())
    }
}

impl Member {
    fn pid(&self) -> Pid {
        Pid::from_child(&self.process)
    }
}

impl LinePipe {
    fn new(pipe: OwnedFd, heard_as: fn(String) -> Heard) -> Self {
        Self {
            file: pipe.into(),
            unfinished: Vec::new(),
            heard_as,
        }
    }

    /// Reads once, adds the whole lines to `heard`, and says whether the pipe is still open.
    fn read(&mut self, heard: &mut Vec<Heard>) -> bool {
        let mut buffer = [0; READ_SIZE];
        let count = self.file.read(&mut buffer).unwrap_or(0);
        self.unfinished.extend(&buffer[..count]);
        let is_open = count > 0;
        let whole = if is_open {
            memchr::memrchr(b'\n', &self.unfinished).map_or(0, |end| end + 1)
        } else {
            self.unfinished.len()
        };
        for line in String::from_utf8_lossy(&self.unfinished[..whole]).lines() {
            heard.push((self.heard_as)(line.to_owned()));
        }
        self.unfinished.drain(..whole);
        is_open
    }
}
