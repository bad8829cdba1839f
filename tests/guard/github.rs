use super::guarded::Guarded;
use crate::support::*;

/// The verdicts for the `push` and the `stage` right, then the arguments.
const CALLS: &str = r#"
none none pr view 12 --comments
none none pr merge --help
none none run view 1 --log-failed
none none search prs merge
none none api -X GET search/issues -f q=merge
none none api graphql -f query='query { a(b: "mutation { mergePullRequest(input: 1) }") }'
none none look 12
none github pr create --fill
none github pr edit 12 --title merge
none github pr review 12 --comment -b -a
none github pr ready 12
none github run rerun 1 --failed
none github api repos/{owner}/{repo}/pulls/12/comments/3/replies -f body=done
none github api -XPATCH /repos/a/b/pulls/12 -f title=x
none github api --method POST repos/a/b/actions/runs/1/rerun-failed-jobs
none github api graphql -f query='mutation { addComment(input: {body: "mergePullRequest"}) { a(first: 1) } }'
github github pr close 12
github github pr review 12 -a
github github release create v1
github github workflow run deploy
github github some-extension
github github api -X PATCH repos/a/b/pulls/12 -f state=closed
github github api -X DELETE repos/a/b/branches/main/protection
github github api -X PUT repos/a/b/contents/x -f branch=feature
github github api graphql -f query='mutation { resolveReviewThread(input: $i) { a } }'
merge merge pr -R a/b merge 12
merge merge --repo=a/b pr merge --body --help
merge merge land 12
merge merge pr ship
merge merge shell-land
merge merge api --method=put 'https://api.github.com/repos/a/b/pulls/12/%6derge?x=1'
merge merge api repos/a/b/merges -f base=main -f head=feature
merge merge api graphql -F query=@merge.graphql
merge merge api graphql -F query=@- < merge.graphql
merge merge api graphql --input - <<< '{"query": "mutation { m: enqueuePullRequest(input: $i) { a } }"}'
protected protected pr close 12 -d
protected protected api -X PUT repos/a/b/contents/README.md -f message=x
protected protected api -X PATCH repos/a/b/git/refs/heads/main -f sha=1
protected protected api repos/a/b/git/refs -f ref=refs/tags/v1
protected protected api graphql -f query='mutation { updateRef(input: $i) { a } }'
force force api -X PATCH repos/a/b/git/refs/heads/feature -F force=true
undecided undecided api graphql -F query=@<(cat merge.graphql)"#;

#[test]
fn gh_may_change_only_what_the_right_allows() {
    for (column, role) in ["autopilot", "builder"].into_iter().enumerate() {
        let scene = Scene::new();
        scene.program(
            "gh",
            "if [ $1 = shell-land ]; then gh pr merge; else echo reached; fi",
        );
        let aliases = "aliases:\n  look: pr view\n  land: pr merge $1\n  pr ship: pr merge\n  shell-land: '!gh pr merge'\n";
        scene.write(scene.home.join(".config/gh/config.yml"), aliases);
        scene.write(
            "merge.graphql",
            "mutation { ...F } fragment F on Mutation { mergePullRequest(input: $i) { a } }",
        );
        let agent = Guarded::role(&scene, role);
        for line in CALLS.trim().lines() {
            let fields: Vec<_> = line.splitn(3, ' ').collect();
            let command = format!("gh {}", fields[2]);
            if fields[column] == "none" {
                assert_eq!(agent.allows(&command), "reached");
            } else {
                agent.blocks(fields[column], &command);
            }
        }
    }
}

#[test]
fn gh_still_gets_the_stdin_that_the_shim_read() {
    let scene = Scene::new();
    scene.program("gh", "cat");
    let agent = Guarded::role(&scene, "judge");
    assert_eq!(
        agent.allows("echo '{ viewer }' | gh api graphql -F query=@-"),
        "{ viewer }"
    );
}

#[test]
fn wrappers_that_hand_back_to_the_shim_do_not_loop() {
    let scene = Scene::new();
    scene.program("gh", "/usr/bin/gh \"$@\"");
    scene.program(
        "git",
        "echo >> ~/wrapped; PATH=${PATH/${0%/*}:/} exec git \"$@\"",
    );
    scene.program("bd", "git branch --show-current");
    let agent = Guarded::role(&scene, "builder");
    assert_contains(agent.allows("gh --version"), "gh version");
    assert_contains(agent.allows("git --version"), "git version");
    for command in ["git branch --show-current", "bd list"] {
        assert_eq!(
            agent.allows(&format!("rm ~/wrapped; {command}; wc -l < ~/wrapped")),
            "feature\n1"
        );
    }
}
