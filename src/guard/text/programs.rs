//! Puts one program of a script before the policy.

use std::cell::OnceCell;
use std::path::Path;

use super::shell::ShellState;
use super::tree::FileEffect;
use super::whereabouts::Whereabouts;
use super::writers;
use crate::guard::belongings::Belongings;
use crate::guard::call::{
    self, ApiRequest, GhCall, GitAction, GitCall, GithubChange, PushRequest, UNKNOWN, UNKNOWN_WORD,
    VariableLookup, among,
};
use crate::guard::denial::{BYPASS, Rule, Verdict};
use crate::guard::paths;
use crate::guard::policy::Policy;
use crate::guard::repository::{self, WorktreeDirs};

/// Programs and git commands after which the same branch is still checked out, with the same upstream.
const KEEP_THE_BRANCH: &str =
    "[ add cat cd commit diff echo fetch log ls merge pull rev-parse show status test true";

pub struct ProgramJudge<'a> {
    policy: &'a Policy,
    /// The branch that is checked out, for as long as that is known. Only `handoff guard check` sets it. In a run the
    /// shim asks git instead.
    branch: Option<String>,
    /// Whether a folder in the checkout may have become a repository of its own.
    made_repository: bool,
    /// Whether `commit-tree` has run, so that an unknown word may be the commit that it made.
    made_loose_commit: bool,
    waived: &'a [Rule],
    belongings: OnceCell<Belongings<'a>>,
}

impl<'a> ProgramJudge<'a> {
    pub fn new(policy: &'a Policy, branch: Option<String>, waived: &'a [Rule]) -> Self {
        Self {
            policy,
            branch,
            made_repository: false,
            made_loose_commit: false,
            waived,
            belongings: OnceCell::new(),
        }
    }

    pub fn judge(
        &mut self,
        program: &str,
        args: &[String],
        input: Option<&str>,
        shell: &ShellState,
    ) -> Verdict {
        if program == "git" {
            return self.judge_git(args, shell);
        }
        if let Some(subcommand) = program.strip_prefix("git-") {
            return self.judge_git(&[&[subcommand.into()], args].concat(), shell);
        }
        if !among(program, KEEP_THE_BRANCH) {
            self.branch = None;
        }
        match program {
            "gh" => self.judge_gh(args, input),
            "curl" | "wget" => self.judge_http_client(program, args),
            _ => self.judge_other(program, args, shell),
        }
    }

    fn judge_gh(&self, args: &[String], input: Option<&str>) -> Verdict {
        let call = GhCall::parse(args);
        if call.may_be_alias() {
            return Ok(());
        }
        let change = call.change(&self.policy.protected, &mut |file| match input {
            Some(text) if file == "-" => text.into(),
            _ => UNKNOWN_WORD.into(),
        });
        self.policy.judge_github(change)
    }

    /// The host may not be GitHub at all, so only what no role may do is refused.
    fn judge_http_client(&self, program: &str, args: &[String]) -> Verdict {
        let Some(request) = ApiRequest::of_client(program, args) else {
            return Ok(());
        };
        let change = request.change(&self.policy.protected);
        if change > GithubChange::Other {
            self.policy.judge_github(change)?;
        }
        Ok(())
    }

    fn judge_other(&self, program: &str, args: &[String], shell: &ShellState) -> Verdict {
        let is_dry_run = shell.environment("npm_config_dry_run").as_deref() == Some("true");
        if !is_dry_run && !self.waived.contains(&Rule::Publish) {
            Rule::Publish.forbids(call::publishes(program, args))?;
        }
        for (path, effect) in writers::targets(program, args, shell) {
            self.judge_file(&path, effect, shell)?;
        }
        Ok(())
    }

    pub fn judge_file(&self, path: &str, effect: FileEffect, shell: &ShellState) -> Verdict {
        // A device's link would be followed from this process, not from the command's.
        if path.is_empty() || path.starts_with("/dev/") {
            return Ok(());
        }
        if self.policy.is_read_only()
            && let Some(start) = known_start(path)
            && let Some(place) = shell.place(start).known()
        {
            Rule::ReadOnly.forbids(self.is_in_repository(place))?;
        }
        if effect == FileEffect::Touch || self.waived.contains(&Rule::Theirs) {
            return Ok(());
        }
        for file in shell.existing(path) {
            if effect == FileEffect::Remove {
                self.belongings().judge_removal(&file)?;
            } else if !file.is_dir() {
                self.belongings().judge_change(&file)?;
                self.belongings().judge_change(&paths::resolve(&file))?;
            }
        }
        Ok(())
    }

    fn belongings(&self) -> &Belongings<'a> {
        self.belongings
            .get_or_init(|| Belongings::look(self.policy))
    }

    fn is_in_repository(&self, path: &Path) -> bool {
        let policy = self.policy;
        if policy
            .temp
            .as_ref()
            .is_some_and(|temp| path.starts_with(temp))
        {
            return false;
        }
        path.starts_with(&policy.root) || path.starts_with(&policy.common_dir)
    }

    fn judge_git(&mut self, args: &[String], shell: &ShellState) -> Verdict {
        let environment: VariableLookup = &|name| shell.environment(name);
        let expanded = expand_inline_alias(args, environment);
        let call = GitCall::parse(expanded.as_deref().unwrap_or(args));
        if self.policy.leaves_config_alone(&call, environment) {
            return Ok(());
        }
        let verdict = self.judge_git_here(&call, shell);
        if !among(call.name, KEEP_THE_BRANCH) {
            self.branch = None;
        }
        if among(call.name, "init clone") {
            self.made_repository = true;
        }
        if call.name == "commit-tree" {
            self.made_loose_commit = true;
        }
        if verdict.is_err() && self.surely_runs_here(&call, shell) {
            return verdict;
        }
        // At a desk the shim asks about what is theirs, and the person must not be asked twice.
        let shim_asks = self.policy.ask_socket.is_some() && !shell.unguarded;
        if shim_asks || self.waived.contains(&Rule::Theirs) {
            return Ok(());
        }
        self.judge_theirs(&call, shell)
    }

    /// Judges the part of `theirs` that needs no git. Branches and the stash are left to the shim.
    fn judge_theirs(&self, call: &GitCall, shell: &ShellState) -> Verdict {
        self.policy
            .judge_global_config(call, &|name| shell.environment(name))?;
        let is_redirected =
            call.globals.has("git-dir work-tree") || shell.environment("GIT_DIR").is_some();
        if call::can_discard_work(call)
            && !is_redirected
            && self.surely_runs_here(call, shell)
            && let Some(folder) = git_folder(call, shell).known()
        {
            self.belongings().judge_git(call, folder, folder)?;
        }
        Ok(())
    }

    /// The verdict on the call, if it were to run in the guarded repository.
    fn judge_git_here(&self, call: &GitCall, shell: &ShellState) -> Verdict {
        let action = GitAction::of(call);
        self.policy
            .judge_git(call, &action, &|name| shell.environment(name))?;
        if self.made_loose_commit
            && call::moves_a_branch(call)
            && call.args.last().is_some_and(|arg| arg == UNKNOWN_WORD)
        {
            self.policy.grants(Rule::Commit)?;
        }
        match &action {
            GitAction::Push(push) => self.judge_push(call, push, shell),
            GitAction::Commit { .. } if shell.unguarded && self.policy.desk().is_some() => {
                Err(Rule::Commit.because(BYPASS))
            }
            GitAction::SetHooksPath(Some(path)) => Rule::NoVerify.forbids(path == "/dev/null"),
            _ => Ok(()),
        }
    }

    /// Judges what the shim would learn from git, where the text tells it too.
    fn judge_push(&self, call: &GitCall, push: &PushRequest, shell: &ShellState) -> Verdict {
        let policy = self.policy;
        let remote = push.remote.as_deref().unwrap_or("origin");
        let mirror_key = format!("remote.{remote}.mirror");
        let mirror = call.setting(&mirror_key, &|name| shell.environment(name));
        Rule::Mirror.forbids(mirror.as_deref() == Some("true"))?;

        let pushes_head = !remote.contains(UNKNOWN)
            && push.refspecs.iter().all(|refspec| among(refspec, "HEAD @"));
        let runs_at_root = call.globals.end == 0 && shell.folder.known() == Some(&policy.root);
        if pushes_head
            && runs_at_root
            && let Some(branch) = &self.branch
        {
            policy.judge_branch(branch)?;
            Rule::Protected.forbids(push.all_branches && self.has_a_protected_branch())?;
        }

        let has_unknown_word =
            remote.contains(UNKNOWN) || push.refspecs.iter().any(|word| word.contains(UNKNOWN));
        let needs_shim = pushes_head
            || has_unknown_word
            || policy.only_branch.is_some()
            || policy.desk().is_some();
        if shell.unguarded && needs_shim {
            return Err(Rule::Push.because(BYPASS));
        }
        Ok(())
    }

    fn has_a_protected_branch(&self) -> bool {
        let names = self.policy.protected.patterns();
        names
            .iter()
            .any(|name| repository::has_branch(&self.policy.common_dir, name))
    }

    /// Whether the call is sure to run in the guarded repository.
    fn surely_runs_here(&self, call: &GitCall, shell: &ShellState) -> bool {
        let mut there = shell.clone();
        there.folder = git_folder(call, shell);
        let git_dir = match call.globals.value("git-dir") {
            Some(git_dir) => Some(git_dir.to_owned()),
            None => shell.environment("GIT_DIR"),
        };
        if let Some(git_dir) = git_dir {
            return there
                .place(&git_dir)
                .known()
                .is_some_and(|git_dir| self.policy.covers(git_dir));
        }
        let Some(folder) = there.folder.known() else {
            return false;
        };
        if folder == self.policy.root {
            return true;
        }
        !self.made_repository
            && WorktreeDirs::holding(folder)
                .is_some_and(|dirs| self.policy.covers(&dirs.common_dir))
    }
}

/// The folder that git works in, after each `-C`.
fn git_folder(call: &GitCall, shell: &ShellState) -> Whereabouts {
    let mut there = shell.clone();
    for folder in call.globals.values("C") {
        there.enter(folder);
    }
    there.folder
}

/// The arguments after an alias that the command line itself defines has been expanded.
fn expand_inline_alias(args: &[String], environment: VariableLookup) -> Option<Vec<String>> {
    let call = GitCall::parse(args);
    if !call.may_be_alias() {
        return None;
    }
    let alias = call.setting(&format!("alias.{}", call.name), environment)?;
    let expansion = GitCall::expansion(&alias)?;
    Some([&args[..call.globals.end], &expansion, call.args].concat())
}

/// The path, or the folder that it is known to lie in.
fn known_start(path: &str) -> Option<&str> {
    let Some((known, _)) = path.split_once(UNKNOWN) else {
        return Some(path);
    };
    let slash = known.rfind('/')?;
    Some(&known[..=slash])
}
