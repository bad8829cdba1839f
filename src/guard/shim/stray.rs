//! Judges a push by a git that missed the shim, once that git has touched a tripwire.

use std::process::{Command, ExitCode};
use std::{env, io};

use anyhow::{Context, Result};

use super::arguments::command_line;
use super::callers::Callers;
use super::git_judge;
use crate::git::LOCATION_VARIABLES;
use crate::guard::call::{GitCall, among, lossy};
use crate::guard::probe::GitProbe;
use crate::guard::setup::GuardSetup;
use crate::guard::{linux, trace, tripwire};
use crate::text::shell_words;

/// Judges the git that started this process. It gives the code to end with if that git's push must not go on.
pub fn judge_parent(
    setup: &GuardSetup,
    callers: &Callers,
    next: &mut Command,
) -> Result<Option<ExitCode>> {
    if trace::parent_was_allowed(setup.folder()) {
        return Ok(None);
    }
    let line = linux::parents_arguments().context("cannot see which git is pushing")?;
    let args = line.get(1..).unwrap_or_default();
    let words = lossy(args);
    let call = GitCall::parse(&words);
    if !among(call.name, "push send-pack") {
        return Ok(Some(tripwire::refuse(setup, &command_line("git", &words))));
    }
    // This process has inherited what the parent's global options did.
    let own_args = args[call.globals.end..].to_vec();
    if let Err(halt) = git_judge::judge(setup, callers, own_args, next) {
        return Ok(Some(halt.report(setup, &words)));
    }
    trace::allow_parent(setup.folder());
    Ok(None)
}

/// Acts as the remote helper that the first tripwire names: an allowed push is put through to the real `url`.
pub fn relay(setup: &GuardSetup, callers: &Callers, remote: &str, url: &str) -> Result<ExitCode> {
    let probe = GitProbe::new(setup, &[]);
    let url = probe.config()?.push_url(remote, url);
    let scheme = helper_scheme(&url);
    let mut transport = match scheme {
        Some(scheme) => remote_helper(setup, scheme, remote, &url),
        None => receiver(setup, &probe, &url)?,
    };
    if let Some(code) = judge_parent(setup, callers, &mut transport)? {
        return Ok(code);
    }
    if scheme.is_none() {
        // Git asks for the capabilities, then to connect, and from there on speaks to the receiver itself.
        for answer in ["connect\n", ""] {
            io::stdin().read_line(&mut String::new())?;
            println!("{answer}");
        }
    }
    callers.exec("push", &mut transport)
}

/// The URL's scheme, if git leaves it to a remote helper.
fn helper_scheme(url: &str) -> Option<&str> {
    let (scheme, _) = url.split_once("::").or(url.split_once("://"))?;
    if among(scheme, "file ssh git+ssh ssh+git") || scheme.contains(['/', '[']) {
        None
    } else {
        Some(scheme)
    }
}

fn remote_helper(setup: &GuardSetup, scheme: &str, remote: &str, url: &str) -> Command {
    let address = url.strip_prefix(&format!("{scheme}::")).unwrap_or(url);
    let mut helper = Command::new(setup.plain_git());
    helper.args([&format!("remote-{scheme}"), remote, address]);
    helper.env("GIT_TRACE2_PARENT_SID", trace::SEEN);
    helper
}

/// The `receive-pack` that git itself would have started, on this machine or through ssh.
fn receiver(setup: &GuardSetup, probe: &GitProbe, url: &str) -> Result<Command> {
    let parsed = probe.git().args(["fetch-pack", "--diag-url", url]).text()?;
    let path =
        url_part(&parsed, "path").with_context(|| format!("git cannot read the URL {url}"))?;
    let mut receiver;
    if let Some(host) = url_part(&parsed, "userandhost") {
        let service = format!("git-receive-pack '{}'", path.replace('\'', r"'\''"));
        let mut args = Vec::new();
        if let Some(port) = url_part(&parsed, "port")
            && port != "NONE"
        {
            args.extend(["-p", port]);
        }
        args.extend([host, &service]);
        receiver = Command::new("sh");
        receiver.args([
            "-c",
            &format!("{} {}", ssh_command(probe)?, shell_words(args)),
        ]);
    } else {
        receiver = Command::new(setup.plain_git());
        receiver.args(["receive-pack", "--", path]);
    }
    for name in LOCATION_VARIABLES {
        receiver.env_remove(name);
    }
    receiver.env_remove("GIT_CONFIG_PARAMETERS");
    receiver.env_remove("GIT_CONFIG_COUNT");
    Ok(receiver)
}

/// One part of a URL, from the output of `git fetch-pack --diag-url`.
fn url_part<'a>(parsed: &'a str, name: &str) -> Option<&'a str> {
    let prefix = format!("Diag: {name}=");
    parsed.lines().find_map(|line| line.strip_prefix(&prefix))
}

/// The shell text with which git starts ssh.
fn ssh_command(probe: &GitProbe) -> Result<String> {
    if let Ok(command) = env::var("GIT_SSH_COMMAND") {
        return Ok(command);
    }
    let configured = probe.config()?.get("core.sshcommand");
    Ok(configured.unwrap_or("\"${GIT_SSH:-ssh}\"").into())
}
