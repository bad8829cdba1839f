//! `--dry-run`: the round that the pull request would get now, if any.

use anyhow::Result;
use jiff::Timestamp;

use super::decide::{Decision, Situation};
use super::failure::CiFailure;
use super::memory::MemoryFile;
use super::prompt::{GitSteps, RoundBrief};
use super::remote::RemoteBranch;
use super::surveyor::Surveyor;
use super::{purpose, settings};
use crate::git::Checkout;
use crate::github::{GitHub, Look};
use crate::harness::CONTINUE;
use crate::job::draft::Draft;
use crate::job::request::JobRequest;
use crate::job::site::Site;
use crate::run::Preview;

/// Adds the round's prompt to the task, or takes the command away if there would be no round.
pub fn complete(
    site: &Site,
    request: &JobRequest,
    draft: &Draft,
    number: u64,
    preview: &mut Preview,
) -> Result<()> {
    let folder = site.store.job(draft.record.id);
    let mut memory = MemoryFile::open(folder.autopilot())?.saved;
    if preview.prompt == CONTINUE {
        preview.prompt.clear();
    }
    let has_new_task = !preview.prompt.is_empty();
    if has_new_task || request.now {
        memory.start_afresh();
    }

    let look = Look::take(&GitHub::new(&site.checkout), number)?;
    let config = settings::config_to_preview(site, &folder.base_settings(), &look)?;
    let mut surveyor = Surveyor::new(&site.checkout, &config)?;
    let now = Timestamp::now();
    let survey = surveyor.survey(look, &memory, now)?;
    memory.observe(&survey, now);
    let situation = Situation {
        survey: &survey,
        memory: &memory,
        now,
    };
    if situation.decide(has_new_task) != Decision::StartRound {
        show_no_round(preview);
        return Ok(());
    }
    let failures = CiFailure::gather(&surveyor.github, &survey.checks);
    let fingerprints: Vec<String> = failures.iter().map(CiFailure::fingerprint).collect();
    let has_task = has_new_task || memory.owes_task;
    if !has_task && situation.if_same_failures(&fingerprints).is_some() {
        show_no_round(preview);
        return Ok(());
    }

    let brief = RoundBrief {
        survey: &survey,
        failures: &failures,
        git: &git_steps(&site.checkout, &survey.look)?,
        tasks: &purpose::tasks(site, &draft.record, draft.spec.run, &survey.look.pr)?,
        shown: &memory.shown,
    };
    if has_new_task {
        preview.prompt.push_str("\n\n");
    }
    preview.prompt.push_str(&brief.to_round().prompt);
    Ok(())
}

fn show_no_round(preview: &mut Preview) {
    preview.prompt.clear();
    preview.command.clear();
}

/// The steps that are known without a fetch.
fn git_steps(checkout: &Checkout, look: &Look) -> Result<GitSteps> {
    let mut steps = GitSteps {
        remote: RemoteBranch::head(checkout, look)?.remote,
        ..GitSteps::default()
    };
    if look.pr.has_conflict() {
        steps.base = Some(RemoteBranch::base(checkout, look)?.short_name());
    }
    Ok(steps)
}
