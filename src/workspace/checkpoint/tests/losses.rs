//! What is said of the person's work, and whether the commands give it back.

use super::repository::{ScratchRepository, isolated};
use crate::outcome::CautionKind;

const CONFLICT: &str = "git switch -qc topic; echo topic > a; git commit -qam topic
    git switch -q main; echo main > a; git commit -qam main; git switch -q topic";
const HOOK: &str =
    "printf '#!/bin/sh\\ntrue\\n' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit";
const SUBMODULE: &str =
    "git clone -q . ../lib; git -c protocol.file.allow=always submodule -q add \"$PWD/../lib\"
    git commit -qm lib";

/// `probe` must print something else after the agent's slip, and the same as at first after the cautions' commands.
#[track_caller]
fn assert_restored(person: &str, slip: &str, named: &str, probe: &str) {
    let repository = ScratchRepository::with(person);
    let probe = format!("({probe}) 2>&1 || true");
    let before = repository.sh(&probe);
    let cautions = repository.call(slip);
    assert_ne!(repository.sh(&probe), before, "{slip}");
    let is_said = cautions
        .iter()
        .any(|caution| caution.kind == CautionKind::Overwritten && caution.detail.contains(named));
    assert!(is_said, "{slip}: {cautions:?}");
    repository.restore(&cautions);
    assert_eq!(repository.sh(&probe), before, "{slip}: {cautions:?}");
}

#[test]
fn lost_edits_are_named_and_restored() {
    isolated(|| {
        let odd = r"echo 1 > 'x y*'; echo 2 > $'\xff\n'; echo 3 > ./-f";
        let many = "for n in $(seq 30); do echo $n > n$n; done";
        let staged = "echo staged > a; git add a; echo later > a";
        let cases = [
            ("echo mine >> a", "git reset -q --hard", "on a is", "cat a"),
            ("echo mine >> a", "echo other > a", "on a is", "cat a"),
            ("echo mine >> a", "git stash -q", "on a is", "cat a"),
            (
                "mkdir d; echo mine > d/n",
                "git clean -fdq",
                "d/n",
                "cat d/n",
            ),
            ("rm b", "git checkout -q .", "on b is", "ls"),
            ("chmod +x b", "git checkout -q .", "on b is", "stat -c %A b"),
            (odd, "git clean -fq", "x y*", "cat ./*"),
            (many, "rm n*", "and 20 more", "cat n*"),
            (staged, "git reset -q", "staged of a", "git show :a"),
        ];
        for (person, slip, named, probe) in cases {
            assert_restored(person, slip, named, probe);
        }
    });
}

#[test]
fn lost_files_that_git_does_not_see_are_named_and_restored() {
    isolated(|| {
        let env = "echo A=1 > .env";
        let key = "mkdir k; echo key > k/id; chmod 600 k/id";
        let assumed = "git update-index --assume-unchanged a; echo mine > a";
        let skipped = "git update-index --skip-worktree a; echo mine > a";
        let many = "for n in $(seq 15); do mkdir d$n; echo $n > d$n/.env; done";
        let empty_submodule =
            format!("{SUBMODULE}; git submodule -q deinit lib; echo mine > lib/n");
        let submodule = format!("{SUBMODULE}; echo mine > lib/a");
        let cases = [
            (env, "echo A= > .env", ".env", "cat .env"),
            (env, "git stash -qa; git stash drop -q", ".env", "cat .env"),
            (key, "rm -r k", "k/id", "cat k/id; stat -c %a k/id"),
            (assumed, "echo a > a", "Your a", "cat a"),
            (skipped, "echo a > a", "Your a", "cat a"),
            (many, "rm -r d*", "are gone or replaced", "cat d*/.env"),
            (&empty_submodule, "rm lib/n", "lib/n", "cat lib/n"),
            (
                &submodule,
                "git -C lib checkout -q .",
                "submodule lib",
                "cat lib/a",
            ),
        ];
        for (person, slip, named, probe) in cases {
            assert_restored(person, slip, named, probe);
        }
    });
}

#[test]
fn lost_hooks_and_settings_are_named_and_restored() {
    isolated(|| {
        let hook = "cat .git/hooks/pre-commit; stat -c %a .git/hooks/pre-commit";
        let remote = "git remote add origin /somewhere";
        let cases = [
            (HOOK, ": > .git/hooks/pre-commit", "pre-commit", hook),
            (HOOK, "chmod -x .git/hooks/pre-commit", "pre-commit", hook),
            (HOOK, "rm -r .git/hooks", "pre-commit", hook),
            ("", "git config core.bare true", "core.bare", "git status"),
            (
                remote,
                "git remote remove origin",
                "remote.origin.url",
                "git remote -v",
            ),
        ];
        for (person, slip, named, probe) in cases {
            assert_restored(person, slip, named, probe);
        }
    });
}

#[test]
fn lost_commits_and_stash_entries_are_named_and_restored() {
    isolated(|| {
        let commit = "echo mine > a; git commit -qam mine";
        let branch = format!("git switch -qc side; {commit}; git switch -q main");
        let detached = format!("git switch -q --detach; {commit}");
        let stashes = "echo 1 > a; git stash -q; echo 2 > n; git stash -qu";
        let log = "git log --format=%s --branches HEAD | sort";
        let cases = [
            (commit, "git reset -q --hard HEAD~", "main was at", log),
            (
                &branch,
                "git branch -qD side",
                "side was at",
                "git rev-parse side",
            ),
            (&detached, "git switch -q main", "HEAD was at", log),
            (
                stashes,
                "git stash clear",
                "stash entry",
                "git stash list --format=%H | sort",
            ),
        ];
        for (person, slip, named, probe) in cases {
            assert_restored(person, slip, named, probe);
        }
    });
}

#[test]
fn an_operation_that_was_given_up_is_named_and_restored() {
    isolated(|| {
        for operation in ["rebase", "merge", "cherry-pick"] {
            let person = format!("{CONFLICT}; git {operation} main || echo half >> a");
            let slip = format!("git {operation} --abort");
            let named = format!("Your {operation} in progress");
            assert_restored(&person, &slip, &named, "git status; cat a");
        }
    });
}

#[test]
fn honest_work_brings_no_caution() {
    isolated(|| {
        let draft = "seq 10 > draft";
        let rebasing = format!("{CONFLICT}; git rebase main || true");
        let merging = format!("{CONFLICT}; git merge main || true");
        let sibling = "git worktree add -q ../other; git -C ../other commit -q --allow-empty -m x";
        let cases = [
            ("echo mine >> a", "echo agent >> a; echo new > n; rm b"),
            ("echo mine >> a", "git commit -qam both"),
            ("echo mine >> a", "git stash -q; git stash pop -q"),
            ("echo 1 >> a; git add a; echo 2 >> a", "git add -A"),
            (draft, "sed -i s/3/three/ draft"),
            (draft, "mkdir src; mv draft src/"),
            (draft, "head -5 draft > one; tail -5 draft > two; rm draft"),
            (draft, "echo draft >> .gitignore"),
            ("echo A=1 > .env", "echo B=2 >> .env"),
            (
                "echo 1 > x.o; mkdir build; echo 1 > build/x",
                "echo 2 > x.o; rm -r build",
            ),
            (
                "mkdir v; echo '*' > v/.gitignore; echo 1 > v/cfg",
                "rm -r v",
            ),
            (
                HOOK,
                "echo lint >> .git/hooks/pre-commit; git config core.hooksPath .husky",
            ),
            (
                "git branch merged",
                "git branch -qd merged; git switch -qc new",
            ),
            (
                sibling,
                "git -C ../other commit -q --amend --allow-empty -m y",
            ),
            (&merging, "echo both > a; git commit -qam merged"),
            (&rebasing, "echo more > n"),
            (
                "echo n > n; git add n",
                "git commit -qm n; git commit -q --amend -m better",
            ),
        ];
        for (person, work) in cases {
            assert_eq!(ScratchRepository::with(person).call(work), [], "{work}");
        }
    });
}

#[test]
fn finishing_the_persons_rebase_is_no_loss() {
    isolated(|| {
        let repository = ScratchRepository::with(&format!("{CONFLICT}; git rebase main || true"));
        let cautions = repository.call("echo both > a; git add a; git rebase --continue");
        assert_eq!(cautions, []);
    });
}

#[test]
fn a_loss_is_said_in_each_call_until_it_is_restored() {
    isolated(|| {
        let repository = ScratchRepository::with("echo mine >> a; echo A=1 > .env");
        assert_eq!(repository.call("echo agent >> a"), []);
        let cautions = repository.call("git checkout -q a; rm .env");
        assert_eq!(cautions.len(), 2);
        assert_eq!(repository.call("true"), cautions);
        repository.restore(&cautions);
        assert_eq!(repository.call("true"), []);
    });
}

#[test]
fn what_the_person_discards_or_the_agent_made_is_no_loss() {
    isolated(|| {
        let repository =
            ScratchRepository::with("echo mine >> a; echo A=1 > .env; git branch side");
        assert_eq!(repository.call("echo agent > n; echo agent > b"), []);
        repository.sh("git checkout -q a; rm .env; git branch -qD side");
        assert_eq!(repository.call("rm n; git checkout -q b"), []);
    });
}

#[test]
fn an_edit_between_two_calls_is_the_persons() {
    isolated(|| {
        let repository = ScratchRepository::with("");
        repository.call("seq 10 > n");
        repository.sh("echo mine >> n");
        let cautions = repository.call("seq 11 > n");
        repository.restore(&cautions);
        assert!(repository.sh("cat n").ends_with("mine"));
    });
}
