//! What a git call would do, of the things that the rules are about.

use super::git::GitCall;
use super::git_config::{ConfigCall, ConfigEdit};
use super::options::{Grammar, ParsedOptions};
use super::push::PushRequest;
use crate::guard::git_config::{is_true, subsection};

const COMMIT: Grammar = Grammar(
    "n|no-verify dry-run short porcelain long F|file= m|message= c|reedit-message= C|reuse-message= \
     t|template= author= date= fixup= squash= trailer= cleanup= pathspec-from-file= U|unified= inter-hunk-context= \
     S|gpg-sign? u|untracked-files?",
);
const MERGE: Grammar = Grammar(
    "verify verify-signatures commit squash ff ff-only abort quit continue m|message= F|file= s|strategy= \
     X|strategy-option= cleanup= into-name= S|gpg-sign?",
);
const PULL: Grammar =
    Grammar("verify verify-signatures s|strategy= X|strategy-option= o|server-option= S? r? j?");
const REBASE: Grammar = Grammar(
    "verify abort quit edit-todo show-current-patch onto= x|exec= s|strategy= X|strategy-option= whitespace= empty= \
     trailer= C= S? r?",
);
const AM: Grammar = Grammar(
    "n|no-verify abort quit show-current-patch directory= exclude= include= whitespace= patch-format= resolvemsg= \
     quoted-cr= empty= C= p= S?",
);
const PICK: Grammar = Grammar(
    "n|no-commit abort quit continue skip m|mainline= strategy= X|strategy-option= cleanup= empty= S?",
);
const CLEAN: Grammar = Grammar("n|dry-run e|exclude=");
const HISTORY: Grammar = Grammar("dry-run");
const UPDATE_REF: Grammar = Grammar("m=");

pub enum GitAction {
    Other,
    Commit {
        skips_hooks: bool,
    },
    /// It commits unless it can fast-forward to `heads`. An option put at `options_end` wins.
    Merge {
        skips_hooks: bool,
        heads: Vec<String>,
        options_end: usize,
    },
    /// It makes no commit itself, so only its hooks matter: a merge that only stages or fast-forwards, or a pull, whose
    /// merge or rebase is judged in turn.
    RunsHooksOnly {
        skips_hooks: bool,
    },
    /// It makes a commit that is on no branch.
    LooseCommit,
    Push(PushRequest),
    CleanIgnored,
    /// It makes a remote a mirror, which would also turn the person's next push into one.
    SetMirror,
    /// It writes or unsets `core.hooksPath`.
    SetHooksPath(Option<String>),
    /// It turns off, for good, a hook that config defines.
    DisableHook,
    /// It points a branch at an object, by plumbing.
    MoveBranch(String),
}

impl GitAction {
    pub fn of(call: &GitCall) -> Self {
        match call.name {
            "commit" => read(call, COMMIT, commit),
            "rebase" => read(call, REBASE, rebase_or_am),
            "am" => read(call, AM, rebase_or_am),
            "history" => read(call, HISTORY, |options| commit_unless(options, "dry-run")),
            "cherry-pick" | "revert" => read(call, PICK, pick),
            "commit-tree" => Self::LooseCommit,
            "fast-import" | "filter-branch" | "filter-repo" | "quiltimport" | "replay" => {
                Self::Commit { skips_hooks: false }
            }
            "merge" => read(call, MERGE, merge),
            "pull" => read(call, PULL, pull),
            "push" | "send-pack" | "http-push" => push(call),
            "clean" => read(call, CLEAN, clean),
            "config" => config(call),
            "update-ref" => read(call, UPDATE_REF, update_ref),
            _ => Self::Other,
        }
    }

    pub fn runs_hooks(&self) -> bool {
        matches!(
            self,
            Self::Commit { .. } | Self::Merge { .. } | Self::RunsHooksOnly { .. } | Self::Push(_)
        )
    }

    pub fn skips_hooks(&self) -> bool {
        match self {
            Self::Commit { skips_hooks }
            | Self::Merge { skips_hooks, .. }
            | Self::RunsHooksOnly { skips_hooks } => *skips_hooks,
            Self::Push(push) => push.skips_hooks,
            _ => false,
        }
    }

    pub fn push(&self) -> Option<&PushRequest> {
        match self {
            Self::Push(push) => Some(push),
            _ => None,
        }
    }
}

/// Has `meaning` say what the call's options do, unless they ask for help.
fn read(call: &GitCall, grammar: Grammar, meaning: fn(&ParsedOptions) -> GitAction) -> GitAction {
    let options = grammar.parse(call.args);
    if options.has("h help") {
        return GitAction::Other;
    }
    meaning(&options)
}

fn commit_unless(options: &ParsedOptions, harmless: &str) -> GitAction {
    if options.has(harmless) {
        return GitAction::Other;
    }
    GitAction::Commit {
        skips_hooks: options.negates("verify"),
    }
}

fn commit(options: &ParsedOptions) -> GitAction {
    let only_shows_status = matches!(options.last("short porcelain long"), Some((_, true)));
    if only_shows_status {
        return GitAction::Other;
    }
    commit_unless(options, "dry-run")
}

fn rebase_or_am(options: &ParsedOptions) -> GitAction {
    commit_unless(options, "abort quit edit-todo show-current-patch")
}

fn pick(options: &ParsedOptions) -> GitAction {
    let only_stages = options.negates("commit") && !options.has("continue skip");
    if only_stages {
        return GitAction::Other;
    }
    commit_unless(options, "abort quit")
}

fn merge(options: &ParsedOptions) -> GitAction {
    let skips_hooks = options.negates("verify");
    let fast_forward = options.last("ff ff-only");
    let makes_no_commit = options.has("abort quit squash")
        || options.negates("commit")
        || fast_forward == Some(("ff-only", true));
    if makes_no_commit && skips_hooks {
        return GitAction::RunsHooksOnly { skips_hooks };
    }
    if makes_no_commit {
        return GitAction::Other;
    }
    if options.has("continue") || fast_forward == Some(("ff", false)) {
        return GitAction::Commit { skips_hooks };
    }
    let mut heads = Vec::new();
    for &operand in &options.operands {
        let head = if operand == "-" { "@{-1}" } else { operand };
        heads.push(head.to_owned());
    }
    if heads.is_empty() {
        heads.push("@{upstream}".into());
    }
    GitAction::Merge {
        skips_hooks,
        heads,
        options_end: options.end,
    }
}

fn pull(options: &ParsedOptions) -> GitAction {
    GitAction::RunsHooksOnly {
        skips_hooks: options.negates("verify"),
    }
}

fn push(call: &GitCall) -> GitAction {
    match PushRequest::of(call) {
        Some(push) => GitAction::Push(push),
        None => GitAction::Other,
    }
}

fn clean(options: &ParsedOptions) -> GitAction {
    let unignores = options
        .values("exclude")
        .any(|pattern| pattern.starts_with('!'));
    if (options.has("x X") || unignores) && !options.has("dry-run") {
        GitAction::CleanIgnored
    } else {
        GitAction::Other
    }
}

fn config(call: &GitCall) -> GitAction {
    match ConfigCall::of(call).and_then(|config| config.edit()) {
        Some(ConfigEdit::Set { key, value }) if is_hooks_path(key) => {
            GitAction::SetHooksPath(Some(value.into()))
        }
        Some(ConfigEdit::Set { key, value })
            if subsection(key, "remote", "mirror").is_some() && is_true(value) =>
        {
            GitAction::SetMirror
        }
        Some(ConfigEdit::Set { key, value })
            if subsection(key, "hook", "enabled").is_some() && !is_true(value) =>
        {
            GitAction::DisableHook
        }
        Some(ConfigEdit::Unset { key }) if is_hooks_path(key) => GitAction::SetHooksPath(None),
        Some(ConfigEdit::RemoveSection { name }) if name.eq_ignore_ascii_case("core") => {
            GitAction::SetHooksPath(None)
        }
        _ => GitAction::Other,
    }
}

fn is_hooks_path(key: &str) -> bool {
    key.eq_ignore_ascii_case("core.hookspath")
}

fn update_ref(options: &ParsedOptions) -> GitAction {
    let [name, object, ..] = options.operands[..] else {
        return GitAction::Other;
    };
    let names_a_branch = name == "HEAD" || name.starts_with("refs/heads/");
    if names_a_branch && !options.has("d") {
        GitAction::MoveBranch(object.into())
    } else {
        GitAction::Other
    }
}
