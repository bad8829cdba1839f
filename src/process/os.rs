//! The calls that only Linux has.

use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::process::{self, Pid, Signal};

/// Gives the child a session of its own, out of reach of the terminal, and has it told when this process dies.
pub fn detach(command: &mut Command) {
    let parent = process::getpid();
    let before_exec = move || {
        process::setsid()?;
        process::set_parent_process_death_signal(Some(Signal::TERM))?;
        // A parent that died before that line sends no signal.
        if process::getppid() == Some(parent) { Ok(()) } else { Err(rustix::io::Errno::SRCH.into()) }
    };
    // SAFETY: the closure makes plain system calls and allocates nothing.
    unsafe { command.pre_exec(before_exec) };
}

pub fn kill_group(leader: u32) {
    if let Some(leader) = Pid::from_raw(leader.cast_signed()) {
        let _ = process::kill_process_group(leader, Signal::KILL);
    }
}
