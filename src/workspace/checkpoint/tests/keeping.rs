//! What a checkpoint keeps, where, and within which bounds.

use super::repository::{ScratchRepository, isolated};
use crate::git::Checkout;
use crate::outcome::CautionKind;
use crate::workspace::checkpoint::{Checkpoint, Moment};

fn edited(checkpoint: &Checkpoint) -> Vec<String> {
    checkpoint.edits.keys().map(ToString::to_string).collect()
}

/// Has git note in `../read` each file named `*.dat` that it reads.
const COUNT_READS: &str = "echo '*.dat filter=count' > .git/info/attributes
    git config filter.count.clean \"echo %f >> $PWD/../read; cat\"";

#[test]
fn a_checkpoint_changes_nothing_of_the_persons() {
    isolated(|| {
        let repository = ScratchRepository::with(
            "echo 1 > a; git stash -q; echo 2 > a; git add a; echo 3 > a; touch n",
        );
        let probe = "cksum .git/index .git/HEAD; git stash list; git --no-optional-locks status -sb; ls .git/objects | grep tmp || true";
        let before = repository.sh(probe);
        repository.take(Moment::BeforeAgent);
        assert_eq!(repository.sh(probe), before);
        repository.sh("git fsck --strict");
    });
}

#[test]
fn an_unchanged_checkout_adds_no_commit() {
    isolated(|| {
        for person in [
            "",
            "echo mine > a; rm b; touch n",
            "rm -rf .git; git init -q",
        ] {
            let repository = ScratchRepository::with(person);
            let first = repository.take(Moment::BeforeAgent);
            assert_eq!(repository.take(Moment::AfterAgent).commit, first.commit);
        }
    });
}

#[test]
fn many_files_go_into_one_pack_even_if_git_fails_on_one() {
    isolated(|| {
        let repository = ScratchRepository::with(
            "mkdir many; for n in $(seq 1000 1499); do echo $n > many/$n; done; touch many/empty
            echo '*.bad filter=bad' > .git/info/attributes; echo x > many/z.bad
            git config filter.bad.clean false; git config filter.bad.required true",
        );
        let checkpoint = repository.take(Moment::BeforeAgent);
        assert_eq!(checkpoint.edits.len(), 501);
        assert_eq!(checkpoint.unsaved.len(), 1);
        let kinds = repository.sh("ls .git/objects/pack | sed 's/-.*[.]/./'");
        assert_eq!(kinds, "pack.idx\npack.pack");
        repository.collect_garbage();
        repository.sh("git fsck --strict");
        let show = format!("git show {}:many/1000", checkpoint.commit);
        assert_eq!(repository.sh(&show), "1000");
    });
}

#[test]
fn unchanged_content_is_not_read_again() {
    isolated(|| {
        let repository = ScratchRepository::with(&format!("{COUNT_READS}; echo 1 > same.dat"));
        repository.let_files_age();
        repository.take(Moment::BeforeAgent);
        repository.sh("echo 2 > new.dat; rm ../read");
        let last = repository.take(Moment::AfterAgent);
        assert_eq!(edited(&last), ["new.dat", "same.dat"]);
        assert_eq!(repository.sh("sort -u ../read"), "new.dat");
    });
}

#[test]
fn a_change_that_keeps_size_and_time_is_seen() {
    isolated(|| {
        let repository = ScratchRepository::with("echo 1 > n; touch -r a n");
        repository.let_files_age();
        repository.take(Moment::BeforeAgent);
        repository.sh("echo 2 > n; touch -r a n");
        repository.let_files_age();
        let commit = repository.take(Moment::AfterAgent).commit;
        assert_eq!(repository.sh(&format!("git show {commit}:n")), "2");
    });
}

#[test]
fn what_was_ignored_or_private_stays_out_of_git() {
    isolated(|| {
        let repository = ScratchRepository::with(
            "echo hush-1 > .env; mkdir build; echo hush-2 > build/key; echo hush-3 > id; chmod 600 id",
        );
        repository.take(Moment::BeforeAgent);
        repository.let_files_age();
        repository.sh("echo > .gitignore; echo own > build/new; echo own > made; chmod 600 made; chmod 644 id");
        for moment in [Moment::AfterAgent, Moment::BeforeAgent] {
            let checkpoint = repository.take(moment);
            assert_eq!(edited(&checkpoint), [".gitignore", "build/new", "made"]);
        }
        assert!(!repository.objects().contains("hush"));
        assert!(repository.copies().contains("hush-3"));
        assert_eq!(repository.sh("stat -c %a ../state/copies"), "700");
        repository.sh("git add -A");
        let staged = repository.take(Moment::AfterAgent);
        assert_eq!(edited(&staged), [".gitignore", "build/new", "made"]);
    });
}

#[test]
fn credentials_in_the_config_are_not_copied() {
    isolated(|| {
        let repository = ScratchRepository::with(
            "git config http.https://example.com/.extraheader 'AUTHORIZATION: basic hush'
            git config url.https://me:hush@example.com/.insteadOf x:
            git remote add origin https://me:hush@example.com/r",
        );
        assert_eq!(repository.call("git config new.key 1"), []);
        assert!(!repository.copies().contains("hush"));
    });
}

#[test]
fn what_is_too_large_or_cannot_be_added_is_left_out_and_named() {
    isolated(|| {
        let failing = "echo '*.dat filter=broken' > .git/info/attributes
            git config filter.broken.clean false; git config filter.broken.required true; echo 1 > x.dat";
        let cases = [
            ("truncate -s 11M big", "big"),
            (
                "mkdir -p src/data; cd src/data; seq 10001 | xargs touch",
                "src/data/",
            ),
            (
                "mkdir parts; for n in $(seq 30); do truncate -s 9M parts/$n; done",
                "parts/",
            ),
            (failing, "x.dat"),
            ("mkdir .GIT; echo 1 > .GIT/x", ".GIT/x"),
        ];
        for (person, name) in cases {
            let repository = ScratchRepository::with(person);
            let cautions = repository.call("mkdir -p src; echo new > src/new; echo new > z");
            assert_eq!(cautions.len(), 1, "{cautions:?}");
            assert_eq!(cautions[0].kind, CautionKind::Unsaved);
            assert!(
                cautions[0].detail.ends_with(&format!(": {name}")),
                "{cautions:?}"
            );
            let checkpoints = repository.checkpoints();
            assert_eq!(edited(checkpoints.latest().unwrap()), ["src/new", "z"]);
        }
    });
}

#[test]
fn a_crowded_folder_stays_out_but_for_its_new_files() {
    isolated(|| {
        let repository = ScratchRepository::with("mkdir data; cd data; seq 10001 | xargs touch");
        repository.take(Moment::BeforeAgent);
        repository.let_files_age();
        repository.sh("rm data/1 data/2 data/3; echo new > data/new");
        assert_eq!(edited(&repository.take(Moment::AfterAgent)), ["data/new"]);
    });
}

#[test]
fn staging_lifts_the_size_limit_only_for_the_jobs_own_file() {
    isolated(|| {
        let repository = ScratchRepository::with("truncate -s 11M persons");
        repository.take(Moment::BeforeAgent);
        repository.sh("truncate -s 12M own; git add -A");
        assert_eq!(edited(&repository.take(Moment::AfterAgent)), ["own"]);
    });
}

#[test]
fn a_file_that_changes_on_every_turn_is_thinned_and_its_last_version_kept() {
    isolated(|| {
        let repository = ScratchRepository::with("");
        repository.take(Moment::BeforeAgent);
        for turn in 1..=20 {
            repository.sh(&format!(
                "yes {turn} | head -c 1M > db; cp db .env; echo {turn} > small"
            ));
            repository.take(Moment::AfterTurn);
        }
        let last = repository.take(Moment::AfterAgent).commit;
        let versions = |name| repository.sh(&format!("git rev-list --count {last} -- {name}"));
        assert_eq!(versions("db"), "6");
        assert_eq!(versions("small"), "20");
        assert_eq!(repository.sh("ls ../state/copies/*/.env | wc -l"), "7");
        repository.sh(&format!("git show {last}:db | cmp - db"));
    });
}

#[test]
fn calls_in_which_no_tool_ran_do_not_each_keep_a_changing_file() {
    isolated(|| {
        let repository = ScratchRepository::with("touch db; git add db; git commit -qm db");
        for tick in 1..=7 {
            repository.sh(&format!("yes {tick} | head -c 3M > db"));
            repository.let_files_age();
            repository.take(Moment::BeforeAgent);
            repository.take(Moment::AfterIdleAgent);
        }
        let count = "git rev-list --count --glob=refs/handoff --not HEAD -- db";
        assert_eq!(repository.sh(count), "1");
        let cautions = repository.call("git checkout -q db");
        repository.restore(&cautions);
        assert_eq!(repository.sh("head -1 db"), "7");
    });
}

#[test]
fn a_failed_checkpoint_leaves_no_objects() {
    isolated(|| {
        let repository = ScratchRepository::with("echo new > n; touch ../state");
        let before = repository.sh("find .git/objects | sort");
        assert!(repository.try_take(Moment::BeforeAgent).is_err());
        assert_eq!(repository.sh("find .git/objects | sort"), before);
    });
}

#[test]
fn checkpoints_go_on_after_their_ref_or_ledger_is_lost() {
    isolated(|| {
        let lose_ref =
            "git for-each-ref --format='delete %(refname)' refs/handoff | git update-ref --stdin";
        for loss in [lose_ref, "echo '{' > ../state/ledger.json"] {
            let repository = ScratchRepository::with("echo mine > n");
            repository.let_files_age();
            repository.take(Moment::BeforeAgent);
            repository.sh(loss);
            repository.collect_garbage();
            let commit = repository.take(Moment::BeforeAgent).commit;
            assert_eq!(repository.sh(&format!("git show {commit}:n")), "mine");
        }
    });
}

#[test]
fn a_branch_whose_commit_is_missing_does_not_stop_a_checkpoint() {
    isolated(|| {
        let broken = "printf '%040d\\n' 1 > .git/refs/heads/broken; echo mine > n";
        assert_eq!(ScratchRepository::with(broken).call("true"), []);
    });
}

#[test]
fn what_was_ignored_stays_out_of_git_in_a_fresh_clone_too() {
    isolated(|| {
        let mut repository = ScratchRepository::with("echo hush > .env");
        repository.call("echo > .gitignore");
        repository.sh("git clone -q . ../fresh; cp .env .gitignore ../fresh");
        repository.root.set_file_name("fresh");
        repository.checkout = Checkout::find(&repository.root).unwrap();
        assert_eq!(
            edited(&repository.take(Moment::BeforeAgent)),
            [".gitignore"]
        );
    });
}
