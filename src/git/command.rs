//! How git is started, whatever the caller's environment holds.

use std::path::Path;
use std::process::Output;

use anyhow::Result;

use crate::process::helper::Helper;

/// Variables that a calling hook may have set, and that would point git at another repository or index.
pub const LOCATION_VARIABLES: [&str; 5] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_PREFIX",
];

/// Variables that would change what git prints.
const OUTPUT_VARIABLES: [&str; 5] = [
    "GIT_DIFF_OPTS",
    "GIT_TRACE",
    "GIT_TRACE2",
    "GIT_TRACE_PERFORMANCE",
    "GIT_TRACE_SETUP",
];

/// The user's hooks are not to hear of handoff's bookkeeping, and their line-end warnings are not to stop it.
const BOOKKEEPING_SETTINGS: [&str; 3] = [
    "core.hooksPath=/dev/null",
    "core.safecrlf=false",
    "core.splitIndex=false",
];

/// A git command in `folder`.
pub fn command(folder: &Path) -> Helper {
    let mut git = Helper::new("git").folder(folder);
    for name in LOCATION_VARIABLES.iter().chain(&OUTPUT_VARIABLES) {
        git = git.env_remove(name);
    }
    git
}

/// A git command in `folder` that reads or writes handoff's own objects and refs.
pub(super) fn bookkeeping(folder: &Path) -> Helper {
    // Without spare room, glibc gives zlib's buffers back after each file, which doubles the time to store many.
    let mut git = command(folder).env("MALLOC_TOP_PAD_", "4194304");
    for setting in BOOKKEEPING_SETTINGS {
        git = git.args(["-c", setting]);
    }
    git
}

/// Runs `git`, and also gives what it complained of, less the notices about old settings that it always prints.
pub(super) fn with_complaint(git: Helper) -> Result<(Output, String)> {
    let output = git.env("LC_ALL", "C").output()?;
    let stderr = String::from_utf8_lossy(&output.stderr);
    let lines: Vec<&str> = stderr
        .lines()
        .filter(|line| !line.contains(" is deprecated"))
        .collect();
    let complaint = lines.join("\n");
    Ok((output, complaint))
}
