//! The guard's calls that only Linux has.

mod landlock;
mod write_calls;
mod write_watch;

use std::ffi::{OsStr, OsString};
use std::os::fd::OwnedFd;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::{SocketAddr, UnixStream};
use std::os::unix::process::parent_id;
use std::path::{Path, PathBuf};
use std::process::Child;
use std::{fs, io};

use rustix::process::{Pid, PidfdFlags, pidfd_open};

pub use self::landlock::{LandlockSupport, confine_writes, sandbox_available};
pub use self::write_calls::WriteKind;
pub use self::write_watch::{WriteAnswer, WriteAttempt, WriteWatch};
use crate::process::os::Process;

/// The path that was executed, before any link was followed.
pub fn started_as() -> &'static Path {
    Path::new(OsStr::from_bytes(rustix::param::linux_execfn().to_bytes()))
}

/// The PATH that each process above this one started with, nearest first.
pub fn ancestors_paths() -> impl Iterator<Item = OsString> {
    let parent = Process::read(parent_id().cast_signed());
    std::iter::successors(parent, |process| Process::read(process.parent))
        .filter_map(|process| process.variable("PATH"))
}

/// The program that the process which started this one runs.
pub fn parents_program() -> io::Result<PathBuf> {
    fs::read_link(format!("/proc/{}/exe", parent_id()))
}

/// The command line of the process that started this one.
pub fn parents_arguments() -> io::Result<Vec<OsString>> {
    arguments_of(parent_id())
}

pub fn arguments_of(pid: u32) -> io::Result<Vec<OsString>> {
    let line = fs::read(format!("/proc/{pid}/cmdline"))?;
    let line = line.strip_suffix(b"\0").unwrap_or(&line);
    let words = line
        .split(|&byte| byte == 0)
        .map(|word| OsStr::from_bytes(word).to_owned());
    Ok(words.collect())
}

pub fn connect(abstract_name: &str) -> io::Result<UnixStream> {
    UnixStream::connect_addr(&SocketAddr::from_abstract_name(abstract_name)?)
}

/// A descriptor that can be read once the child has ended.
pub fn end_of(child: &Child) -> io::Result<OwnedFd> {
    Ok(pidfd_open(Pid::from_child(child), PidfdFlags::empty())?)
}
