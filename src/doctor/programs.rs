//! The outside programs, each asked something that it answers at once.

use anyhow::Context;

use crate::beads;
use crate::config::Lead;
use crate::git::Checkout;
use crate::harness::checkup::{Checkup, DEADLINE, WRAPPER_HINT, question, version};

pub fn git() -> Checkup {
    let found = version(&Lead::plain("git"), &[2, 36]);
    Checkup::of("git", found, "install git 2.36 or later")
}

pub fn gh() -> Checkup {
    let found = version(&Lead::plain("gh"), &[]);
    if found.is_err() {
        let fix = format!("--ship and autopilot need the GitHub CLI: install it; {WRAPPER_HINT}");
        return Checkup::of("gh", found, fix).optional();
    }
    let token = question("gh")
        .args(["auth", "token"])
        .bytes()
        .context("it has no login");
    let fix = "--ship and autopilot need one: run `gh auth login`, or set GH_TOKEN";
    Checkup::of("gh", token.and(found), fix).optional()
}

pub fn bd() -> Checkup {
    let found = version(&Lead::plain(beads::program()), &[]);
    let fix = "only --issue needs it, for issues in the beads tracker: install beads, or set HANDOFF_BD_BIN";
    Checkup::of("bd", found, fix).optional()
}

/// A timer has no SSH agent and no unlocked keyring.
pub fn remote(checkout: &Checkout) -> Checkup {
    let found = checkout
        .git(["ls-remote", "--quiet", "--heads"])
        .detached()
        .deadline(DEADLINE)
        .bytes()
        .map(|_| "it answers with no prompt".to_owned());
    let fix = "autopilot fetches and pushes: use HTTPS with `gh auth setup-git` and GH_TOKEN, or set SSH_AUTH_SOCK";
    Checkup::of("remote", found, fix).optional()
}
