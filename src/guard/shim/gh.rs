//! The shim for `gh`.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};
use serde::Deserialize;

use super::arguments::command_line;
use super::ask::ask;
use super::callers::Callers;
use super::sent_files::SentFiles;
use crate::guard::call::{GhCall, GithubChange, lossy};
use crate::guard::denial::{Rule, Verdict};
use crate::guard::setup::GuardSetup;
use crate::guard::{journal, sent};
use crate::{config, text};

pub fn gh(setup: &GuardSetup, args: &[OsString]) -> Result<ExitCode> {
    let callers = Callers::inherited()?;
    let program = setup.gh.get(callers.wrappers_of("gh")).or(setup.gh.last());
    let mut real = Command::new(program.context("gh was not on PATH when the run began")?);
    let typed = lossy(args);
    match judge(setup, &typed, &mut real) {
        Ok(()) => callers.exec("gh", real.args(args)),
        Err(denial) => Ok(journal::refuse(setup, &denial, &command_line("gh", &typed))),
    }
}

fn judge(setup: &GuardSetup, typed: &[String], real: &mut Command) -> Verdict {
    let Some(words) = expand_alias(typed)? else {
        return Ok(());
    };
    let call = GhCall::parse(&words);
    let mut files = SentFiles::default();
    let mut questions = Vec::new();
    let mut writes = false;
    for policy in setup.policies() {
        let change = call.change(&policy.protected, &mut |name| files.text(name, real));
        if let Some(error) = files.failure.take() {
            return Err(error.into());
        }
        policy.judge_github(change)?;
        if change != GithubChange::None {
            writes = true;
            questions.extend(policy.desk().map(|socket| (socket, Rule::Github)));
        }
    }
    ask(&questions, &command_line("gh", &words), real)?;
    if writes {
        let mut texts = words.clone();
        for name in call.sent_files() {
            texts.push(files.text(name, real));
        }
        sent::note_all(setup, &texts);
    }
    Ok(())
}

/// It gives `None` for a shell alias, whose own gh calls come back to the shim.
fn expand_alias(typed: &[String]) -> Result<Option<Vec<String>>> {
    if !GhCall::parse(typed).may_be_alias() {
        return Ok(Some(typed.into()));
    }
    let aliases = aliases()?;
    for length in [2, 1] {
        let Some((name, args)) = typed.split_at_checked(length) else {
            continue;
        };
        match aliases.get(&name.join(" ")) {
            Some(alias) if alias.starts_with('!') => return Ok(None),
            Some(alias) => return fill_in(alias, args).map(Some),
            None => {}
        }
    }
    Ok(Some(typed.into()))
}

/// Puts `args` in the places of `$1`, `$2` and so on. Those that are left over go at the end.
fn fill_in(alias: &str, args: &[String]) -> Result<Vec<String>> {
    let mut line = alias.to_owned();
    let mut left_over = Vec::new();
    for (index, arg) in args.iter().enumerate() {
        if line.contains('$') {
            line = line.replace(&format!("${}", index + 1), arg);
        } else {
            left_over.push(arg.clone());
        }
    }
    let mut words = shlex::split(&line).context("the alias has an open quote")?;
    words.extend(left_over);
    Ok(words)
}

#[derive(Default, Deserialize)]
struct GhConfigFile {
    aliases: Option<BTreeMap<String, String>>,
}

fn aliases() -> Result<BTreeMap<String, String>> {
    let folder = match config::path_variable("GH_CONFIG_DIR") {
        Some(folder) => folder,
        None => config::home()?.join("gh"),
    };
    let file = folder.join("config.yml");
    let Some(text) = text::read_optional(&file)? else {
        return Ok(BTreeMap::from([("co".into(), "pr checkout".into())]));
    };
    let parsed: Option<GhConfigFile> = serde_saphyr::from_str(&text)
        .with_context(|| format!("cannot read the aliases in {}", file.display()))?;
    Ok(parsed.unwrap_or_default().aliases.unwrap_or_default())
}
