//! What a git call makes, and what it can destroy.

use super::git::GitCall;
use super::git_writes::writes;
use super::options::{Grammar, ParsedOptions};
use super::words::among;

const CHANGE_FILES: &str = "am bisect checkout cherry-pick clean merge mv pull rebase reset restore revert rm \
    sparse-checkout stash submodule switch";
const BRANCH: Grammar = Grammar(
    "d|delete f|force m|move c|copy r|remotes u|set-upstream-to= unset-upstream edit-description t|track?",
);
const CHECKOUT: Grammar = Grammar("b= B= orphan= conflict= pathspec-from-file= t|track?");
const FETCH: Grammar = Grammar(
    "f|force p|prune depth= deepen= shallow-since= shallow-exclude= filter= refmap= upload-pack= negotiation-tip= \
     j|jobs= o|server-option=",
);
const SWITCH: Grammar = Grammar("c|create= C|force-create= force orphan= conflict= t|track?");
const WORKTREE: Grammar = Grammar("b= B= reason= expire= f|force");

/// What a call does to one local branch.
pub enum BranchEdit<'a> {
    /// It makes the branch, unless that is there already.
    Create(&'a str),
    /// It makes the branch, or takes the one that is there to `start`.
    Reset { name: &'a str, start: &'a str },
    /// It makes the branches that this pattern names, or replaces them with whatever a remote has.
    Overwrite(&'a str),
    /// With no `old` name it renames the branch that is checked out.
    Rename { old: Option<&'a str>, new: &'a str },
    /// It deletes the branch, merged or not.
    Delete(&'a str),
}

/// Whether the call can replace or delete files in the worktree where it runs.
pub fn changes_worktree(call: &GitCall) -> bool {
    match call.name {
        "checkout-index" => true,
        "read-tree" => call.args.iter().any(|arg| arg == "-u"),
        "apply" => writes(call) && !call.args.iter().any(|arg| arg == "--cached"),
        name => among(name, CHANGE_FILES) && writes(call),
    }
}

/// Whether the call can discard edits, what is staged, commits or stash entries. A checkpoint is taken first.
pub fn can_discard_work(call: &GitCall) -> bool {
    match call.name {
        "commit" => Grammar("amend").parse(call.args).has("amend"),
        "branch" | "fetch" | "update-ref" => branch_edits(call)
            .iter()
            .any(|edit| !matches!(edit, BranchEdit::Create(_))),
        "filter-branch" | "filter-repo" | "read-tree" => true,
        "reflog" => writes(call),
        "worktree" => removed_worktree(call).is_some(),
        _ => changes_worktree(call),
    }
}

/// Whether the call can put a branch on a commit that its arguments name.
pub fn moves_a_branch(call: &GitCall) -> bool {
    match call.name {
        "merge" | "pull" | "reset" => true,
        "update-ref" => call
            .args
            .iter()
            .any(|arg| arg == "HEAD" || arg.starts_with("refs/heads/")),
        _ => !branch_edits(call).is_empty(),
    }
}

/// The worktree that the call removes or moves away, as it is named.
pub fn removed_worktree<'a>(call: &GitCall<'a>) -> Option<&'a str> {
    match worktree_options(call)?.operands[..] {
        ["remove" | "move", name, ..] => Some(name),
        _ => None,
    }
}

/// The path where the call puts a worktree.
pub fn new_worktree<'a>(call: &GitCall<'a>) -> Option<&'a str> {
    match worktree_options(call)?.operands[..] {
        ["add", path, ..] | ["move", _, path] => Some(path),
        _ => None,
    }
}

fn worktree_options<'a>(call: &GitCall<'a>) -> Option<ParsedOptions<'a>> {
    if call.name == "worktree" && writes(call) {
        Some(WORKTREE.parse(call.args))
    } else {
        None
    }
}

pub fn branch_edits<'a>(call: &GitCall<'a>) -> Vec<BranchEdit<'a>> {
    if !among(
        call.name,
        "branch checkout fetch stash switch update-ref worktree",
    ) || !writes(call)
    {
        return Vec::new();
    }
    let edit = match call.name {
        "branch" => return by_branch(&BRANCH.parse(call.args)),
        "fetch" => return by_fetch(&FETCH.parse(call.args)),
        "checkout" => by_checkout(&CHECKOUT.parse(call.args), "b", "B"),
        "switch" => by_checkout(&SWITCH.parse(call.args), "create", "force-create"),
        "worktree" => by_worktree(&WORKTREE.parse(call.args)),
        "update-ref" => by_update_ref(&Grammar("m=").parse(call.args)),
        _ => match call.args {
            [verb, name, ..] if verb == "branch" => Some(BranchEdit::Create(name)),
            _ => None,
        },
    };
    Vec::from_iter(edit)
}

fn by_branch<'a>(options: &ParsedOptions<'a>) -> Vec<BranchEdit<'a>> {
    let forces = options.has("force D M C");
    if options.has("remotes set-upstream-to unset-upstream edit-description") {
        return Vec::new();
    }
    if options.has("delete D") {
        // Without force, git itself keeps a branch that is not merged.
        let names = if forces { &options.operands[..] } else { &[] };
        return names.iter().copied().map(BranchEdit::Delete).collect();
    }
    let (name, source) = match options.operands[..] {
        [name] => (name, None),
        [source, name] if options.has("move M copy C") => (name, Some(source)),
        [name, source] => (name, Some(source)),
        _ => return Vec::new(),
    };
    let mut edits = Vec::new();
    if forces {
        let start = source.unwrap_or("HEAD");
        edits.push(BranchEdit::Reset { name, start });
    }
    if options.has("move M") {
        edits.push(BranchEdit::Rename {
            old: source,
            new: name,
        });
    } else if !forces {
        edits.push(BranchEdit::Create(name));
    }
    edits
}

fn by_checkout<'a>(
    options: &ParsedOptions<'a>,
    create: &'static str,
    reset: &'static str,
) -> Option<BranchEdit<'a>> {
    let first = options.operands.first().copied();
    if let Some(name) = options.value(reset) {
        let start = first.unwrap_or("HEAD");
        return Some(BranchEdit::Reset { name, start });
    }
    if let Some(name) = options.value(create).or(options.value("orphan")) {
        return Some(BranchEdit::Create(name));
    }
    // Git makes a branch by itself for a name that only a remote has.
    let mut name = first?;
    if options.has("track") {
        name = name.split_once('/')?.1;
    }
    Some(BranchEdit::Create(name))
}

fn by_worktree<'a>(options: &ParsedOptions<'a>) -> Option<BranchEdit<'a>> {
    let ["add", path, ref rest @ ..] = options.operands[..] else {
        return None;
    };
    let start = rest.first().copied();
    if let Some(name) = options.value("B") {
        let start = start.unwrap_or("HEAD");
        return Some(BranchEdit::Reset { name, start });
    }
    // With no other name, the branch is called after the folder.
    let folder_name = path.trim_end_matches('/').rsplit('/').next();
    options
        .value("b")
        .or(start)
        .or(folder_name)
        .map(BranchEdit::Create)
}

fn by_update_ref<'a>(options: &ParsedOptions<'a>) -> Option<BranchEdit<'a>> {
    let name = options.operand(0).strip_prefix("refs/heads/")?;
    if options.has("d") {
        return Some(BranchEdit::Delete(name));
    }
    let start = options.operands.get(1)?;
    Some(BranchEdit::Reset { name, start })
}

fn by_fetch<'a>(options: &ParsedOptions<'a>) -> Vec<BranchEdit<'a>> {
    let mut edits = Vec::new();
    for refspec in options.operands.iter().skip(1) {
        let Some((_, target)) = refspec.split_once(':') else {
            continue;
        };
        let name = target.trim_start_matches("refs/heads/");
        if name.starts_with("refs/") {
            continue;
        }
        let forces = options.has("force") || refspec.starts_with('+');
        let prunes = options.has("prune") && name.contains('*');
        if forces || prunes {
            edits.push(BranchEdit::Overwrite(name));
        } else {
            edits.push(BranchEdit::Create(name));
        }
    }
    edits
}

#[cfg(test)]
mod tests {
    use super::*;

    fn discards(line: &str) -> bool {
        can_discard_work(&GitCall::parse(&shlex::split(line).unwrap()))
    }

    #[test]
    fn calls_that_can_discard_work_are_told_from_the_others() {
        let discarding = "reset --hard, -C sub checkout ., restore a, clean -fd, stash, stash drop, rm -f a, mv -f a b, \
            rebase --abort, merge --abort, pull, read-tree HEAD, checkout-index -af, apply -R x, commit --amend, \
            branch -D a, branch -f a b, branch -M a, update-ref -d refs/heads/a, worktree remove a, switch -f a, \
            submodule update, submodule deinit -f a, sparse-checkout set a, reflog expire --all, fetch -f origin a:b, \
            fetch origin +a:b, fetch -p origin refs/heads/*:refs/heads/*";
        for line in discarding.split(", ") {
            assert!(discards(line), "{line}");
        }
        let harmless = "status, diff, log, add -A, commit -m x, fetch, push, stash list, stash show -p, clean -n, \
            apply --check x, branch, branch new, branch -d a, worktree list, worktree add a, submodule status, \
            reset --help, reflog, fetch -f, fetch -p origin a:b, fetch origin +a:refs/remotes/origin/a, \
            fetch -f --depth 1 git@host:app a";
        for line in harmless.split(", ") {
            assert!(!discards(line), "{line}");
        }
    }
}
