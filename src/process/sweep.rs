//! Finding a run's processes, and no others, and ending them.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use rustix::process::{Signal, WaitId, WaitIdOptions, getpid, waitid};

use super::os::Process;

/// The time that a process gets to clean up, such as git to drop its lock files.
pub const GRACE: Duration = Duration::from_secs(1);

/// A process that is stuck in the kernel cannot be ended, and must not hold the runner too.
const GIVE_UP: Duration = Duration::from_secs(5);

/// This process's children. There are nearly always none, which costs one system call to learn.
pub fn children() -> Vec<Process> {
    let only_look = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    if waitid(WaitId::All, only_look).is_err() {
        return Vec::new();
    }
    let own_pid = getpid().as_raw_pid();
    let mut processes = Process::all();
    processes.retain(|process| process.parent == own_pid);
    processes
}

/// Everything below this process, less the `bystanders` that were there before the run and what they started.
pub fn descendants(bystanders: &[Process]) -> Vec<Process> {
    let mut roots = children();
    roots.retain(|child| !bystanders.contains(child));
    // An orphan in this process's own session may be a bystander's, since a headless harness has a session to itself.
    if !bystanders.is_empty()
        && let Some(own) = Process::own()
    {
        roots.retain(|child| child.session != own.session);
    }
    if roots.is_empty() {
        return Vec::new();
    }
    families(|process| roots.contains(process))
}

/// Ends what a dead runner left: each process that carries its `mark` variable, and what those started.
pub fn end_marked(mark: &str) {
    // A runner inside the marked run would end itself.
    if std::env::var_os(mark).is_none() {
        end(GRACE, || {
            families(|process| process.variable(mark).is_some())
        });
    }
}

/// Asks whatever `find` gives to end, and kills what it still gives after `grace`.
pub(super) fn end(grace: Duration, mut find: impl FnMut() -> Vec<Process>) {
    let started = Instant::now();
    let mut asked = HashSet::new();
    loop {
        let left = find();
        if left.is_empty() || started.elapsed() > GIVE_UP {
            return;
        }
        for process in left {
            if started.elapsed() >= grace {
                process.signal(Signal::KILL);
            } else if asked.insert(process.pid) {
                process.signal(Signal::TERM);
                // A suspended process hears nothing until it is continued.
                process.signal(Signal::CONT);
            }
        }
        // The kernel tells only a parent of an exit, and most of these are not children.
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// Keeps the chosen [`descendants`] from running for as long as `pause` takes.
pub(super) fn hold_during(
    bystanders: &[Process],
    is_chosen: impl Fn(&Process) -> bool,
    pause: impl FnOnce(),
) {
    let frozen = freeze(bystanders, is_chosen);
    pause();
    for process in frozen {
        process.signal(Signal::CONT);
    }
}

/// Stops the chosen processes, and gives them. It looks again until none is new, since one may have just forked.
fn freeze(bystanders: &[Process], is_chosen: impl Fn(&Process) -> bool) -> Vec<Process> {
    let mut frozen: Vec<Process> = Vec::new();
    loop {
        let count_before = frozen.len();
        for process in descendants(bystanders) {
            if is_chosen(&process) && !frozen.contains(&process) {
                process.signal(Signal::STOP);
                frozen.push(process);
            }
        }
        if frozen.len() == count_before {
            return frozen;
        }
    }
}

/// The roots and all their descendants, each parent before its children.
fn families(is_root: impl Fn(&Process) -> bool) -> Vec<Process> {
    let (mut found, mut rest): (Vec<_>, Vec<_>) = Process::all().into_iter().partition(is_root);
    let mut next = 0;
    while next < found.len() {
        let parent = found[next].pid;
        found.extend(rest.extract_if(.., |process| process.parent == parent));
        next += 1;
    }
    found
}
