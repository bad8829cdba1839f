//! The calls that only Linux has.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io;
use std::os::fd::AsFd;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::{SocketAddr, UnixListener};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use rustix::fs::{MemfdFlags, memfd_create};
use rustix::process::{self, Pid, Signal};
use rustix::time::{ClockId, clock_gettime};

/// The unit of the times in `/proc`.
const MILLISECONDS_PER_TICK: u64 = 10;

/// Listens on a socket that has a name and no file.
pub fn listen(abstract_name: &str) -> io::Result<UnixListener> {
    UnixListener::bind_addr(&SocketAddr::from_abstract_name(abstract_name)?)
}

/// Gives the child a session of its own, out of reach of the terminal, and has it told when this process dies.
pub fn detach(command: &mut Command) {
    // SAFETY: the function makes one system call and allocates nothing.
    unsafe { command.pre_exec(start_session) };
    die_with_parent(command);
}

fn start_session() -> io::Result<()> {
    process::setsid()?;
    Ok(())
}

/// Has the child scheduled as batch work. It keeps its share of the processors, but a thread of its that wakes up does
/// not interrupt one that is running, as Node's helper threads would do to its main thread all through its start.
pub fn schedule_as_batch(command: &mut Command) {
    // SAFETY: the function makes plain system calls and allocates nothing.
    unsafe {
        command.pre_exec(|| {
            // A policy that the user has chosen stays, and a refusal costs only time.
            if libc::sched_getscheduler(0) == libc::SCHED_OTHER {
                libc::sched_setscheduler(0, libc::SCHED_BATCH, &std::mem::zeroed());
            }
            Ok(())
        })
    };
}

pub fn die_with_parent(command: &mut Command) {
    let parent = process::getpid();
    // SAFETY: the function makes plain system calls and allocates nothing.
    unsafe { command.pre_exec(move || ask_for_death_signal(parent)) };
}

fn ask_for_death_signal(parent: Pid) -> io::Result<()> {
    process::set_parent_process_death_signal(Some(Signal::TERM))?;
    // A parent that died before that line sends no signal.
    if process::getppid() != Some(parent) {
        return Err(rustix::io::Errno::SRCH.into());
    }
    Ok(())
}

pub fn signal_process(pid: u32, signal: Signal) {
    if let Some(pid) = Pid::from_raw(pid.cast_signed()) {
        let _ = process::kill_process(pid, signal);
    }
}

pub fn kill_group(leader: u32) {
    if let Some(leader) = Pid::from_raw(leader.cast_signed()) {
        let _ = process::kill_process_group(leader, Signal::KILL);
    }
}

/// While this is on, the orphans of this process's descendants become its children, so that none can slip away.
pub fn adopt_orphans(on: bool) -> io::Result<()> {
    let reaper = on.then(process::getpid);
    Ok(process::set_child_subreaper(reaper)?)
}

/// Lets a fast writer fill a whole read before it has to wait.
pub fn widen_pipe(pipe: impl AsFd, bytes: usize) {
    let _ = rustix::pipe::fcntl_setpipe_size(pipe, bytes);
}

/// A file with no name that lives in memory.
pub fn memory_file() -> io::Result<File> {
    Ok(memfd_create("handoff", MemfdFlags::CLOEXEC)?.into())
}

/// Whether this process was started under `nohup`.
pub fn ignores_hangup() -> bool {
    const HANGUP_BIT: u64 = 1;
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let Some(mask) = status.lines().find_map(|line| line.strip_prefix("SigIgn:")) else {
        return false;
    };
    u64::from_str_radix(mask.trim(), 16).is_ok_and(|ignored| ignored & HANGUP_BIT != 0)
}

/// This program's path. After an upgrade in mid-run the kernel marks it as deleted, and the new program is there.
pub fn own_program() -> io::Result<PathBuf> {
    let path = std::env::current_exe()?;
    match path.to_string_lossy().strip_suffix(" (deleted)") {
        Some(replaced) => Ok(replaced.into()),
        None => Ok(path),
    }
}

/// The time since boot, on the clock of [`Process::started`].
pub fn uptime() -> Duration {
    Duration::try_from(clock_gettime(ClockId::Boottime)).unwrap_or_default()
}

/// A live process. With its start time, its pid cannot be mistaken for a later process's.
#[derive(Clone, Debug)]
pub struct Process {
    pub pid: i32,
    pub parent: i32,
    /// This is 0 if the session's leader is outside this container, which rustix's `getsid` cannot express.
    pub session: i32,
    pub started: Duration,
    name: String,
}

/// A process stays the same one when it gets another parent or runs another program.
impl PartialEq for Process {
    fn eq(&self, other: &Self) -> bool {
        self.pid == other.pid && self.started == other.started
    }
}

impl Process {
    pub fn all() -> Vec<Self> {
        let Ok(entries) = fs::read_dir("/proc") else {
            return Vec::new();
        };
        entries
            .flatten()
            .filter_map(|entry| entry.file_name().to_str()?.parse().ok())
            .filter_map(Self::read)
            .collect()
    }

    pub fn own() -> Option<Self> {
        Self::read(process::getpid().as_raw_pid())
    }

    pub fn read(pid: i32) -> Option<Self> {
        let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        // The program's name stands in brackets, and may itself hold any character.
        let (_pid, rest) = stat.split_once('(')?;
        let (name, rest) = rest.rsplit_once(") ")?;
        let fields: Vec<&str> = rest.split(' ').collect();
        let &[state, parent, _group, session, ..] = fields.as_slice() else {
            return None;
        };
        if state == "Z" {
            return None;
        }
        let start_ticks: u64 = fields.get(19)?.parse().ok()?;
        Some(Self {
            pid,
            parent: parent.parse().ok()?,
            session: session.parse().ok()?,
            started: Duration::from_millis(start_ticks * MILLISECONDS_PER_TICK),
            name: name.to_owned(),
        })
    }

    pub fn is_git(&self) -> bool {
        self.name == "git"
    }

    /// The value that the process started with.
    pub fn variable(&self, name: &str) -> Option<OsString> {
        let environment = fs::read(format!("/proc/{}/environ", self.pid)).ok()?;
        let prefix = format!("{name}=");
        let value = environment
            .split(|&byte| byte == 0)
            .find_map(|entry| entry.strip_prefix(prefix.as_bytes()))?;
        Some(OsStr::from_bytes(value).to_owned())
    }

    /// Signals this very process, and never a later one with its pid.
    pub fn signal(&self, signal: Signal) {
        if let Some(pid) = Pid::from_raw(self.pid)
            && Self::read(self.pid).as_ref() == Some(self)
        {
            let _ = process::kill_process(pid, signal);
        }
    }
}
