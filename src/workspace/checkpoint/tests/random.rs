//! Whatever is done to a checkout, every earlier content can be found again.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use super::repository::{ScratchRepository, isolated};
use crate::workspace::checkpoint::Moment;

/// Each writes the text `$NEW`, which no other step writes.
const WRITES: [&str; 14] = [
    "echo $NEW > a",
    "echo $NEW >> b",
    "mkdir -p d; echo $NEW > d/new",
    "echo $NEW > .env",
    "echo $NEW > key; chmod 600 key",
    "echo $NEW > a; git add a; echo later > a",
    "echo $NEW > c; git add c; git commit -qm c",
    "echo $NEW > a; git stash -q",
    "git switch -qC side; echo $NEW > s; git add s; git commit -qm s; git switch -q -",
    "git switch -q --detach; echo $NEW > h; git add h; git commit -qm h",
    "git update-index --assume-unchanged b; echo $NEW > b",
    "mkdir -p .git/hooks; echo $NEW > .git/hooks/post-rewrite",
    "git config my.setting $NEW",
    "ln -sfn $NEW link",
];

const DESTRUCTIONS: [&str; 16] = [
    "git reset -q --hard",
    "git reset -q --hard HEAD~",
    "git checkout -q .",
    "git checkout -qf main",
    "git clean -fdxq",
    "git stash -qa; git stash drop -q",
    "git stash clear",
    "git branch -qD side",
    "git commit -q --amend -am other",
    "git rm -rfq .",
    "git update-index --no-assume-unchanged b; git restore b",
    "git config --remove-section my",
    "rm -rf ./* .env",
    "rm -rf .git/hooks",
    "rm -rf a; mkdir a; touch a/inside",
    ": > .gitignore",
];

/// Prints all that the checkout holds, without the help of checkpoints.
const SURVEY: &str =
    "find . -path ./.git -prune -o -type f -exec cat {} + -o -type l -printf '%l\\n'
    cat .git/config .git/hooks/post-rewrite; git grep -h --cached text-
    git grep -h text- $(git rev-list --branches HEAD) $(git stash list --format=%H); true";

/// Prints all that the checkpoints hold, and nothing that only the checkout does.
const KEPT: &str =
    "git rev-list --objects --no-object-names --glob=refs/handoff | git cat-file --batch";

fn texts(output: &str) -> Vec<String> {
    let pattern = regex_lite::Regex::new(r"text-\d+-end").unwrap();
    let found = pattern.find_iter(output);
    found.map(|text| text.as_str().to_owned()).collect()
}

fn find_everything_again(persons: &[&str], agents: &[&str]) {
    let repository = ScratchRepository::with("");
    let mut seen = Vec::new();
    for (number, step) in persons.iter().chain(agents).enumerate() {
        if number >= persons.len() {
            seen.extend(texts(&repository.sh(&format!("set +e; {SURVEY}"))));
            if number == persons.len() {
                repository.take(Moment::BeforeAgent);
            } else {
                repository.take(Moment::BeforeDiscard);
            }
        }
        // A step may well fail in the state that the others have left.
        repository.sh(&format!("set +e; NEW=text-{number}-end; {step}; true"));
    }
    repository.take(Moment::AfterAgent);
    repository
        .checkpoints()
        .cautions(&repository.checkout)
        .unwrap();
    repository.collect_garbage();
    let kept = repository.sh(KEPT) + &repository.copies();
    for text in seen {
        assert!(kept.contains(&text), "{text} is lost");
    }
}

#[test]
fn every_earlier_content_is_found_again() {
    isolated(|| {
        let config = Config {
            cases: 12,
            rng_seed: RngSeed::Fixed(13),
            failure_persistence: None,
            max_shrink_iters: 30,
            ..Config::default()
        };
        let persons = prop::collection::vec(select(&WRITES[..]), 2..7);
        let any_step = prop_oneof![select(&WRITES[..]), select(&DESTRUCTIONS[..])];
        let agents = prop::collection::vec(any_step, 6..14);
        let outcome = TestRunner::new(config).run(&(persons, agents), |(persons, agents)| {
            find_everything_again(&persons, &agents);
            Ok(())
        });
        outcome.unwrap();
    });
}
