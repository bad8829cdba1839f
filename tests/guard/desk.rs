//! The shim's side of asking. The test stands where Pi's dialog would.

use std::io::{BufRead, BufReader, Write};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener};
use std::sync::mpsc::{self, Receiver};

use super::guarded::{ABSOLUTE_GIT, Guarded, remote_refs};
use crate::support::*;

/// Says no to each question that holds the word "refused", and yes to the others. It gives the questions.
fn attend(scene: &Scene, agent: &Guarded) -> Receiver<Value> {
    let setup: Value = serde_json::from_str(&scene.read(agent.folder.join("guard.json"))).unwrap();
    let name = setup["policy"]["ask_socket"].as_str().unwrap();
    let listener = UnixListener::bind_addr(&SocketAddr::from_abstract_name(name).unwrap()).unwrap();
    let (note, asked) = mpsc::channel();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().map(Result::unwrap) {
            let question = BufReader::new(&stream).lines().next().unwrap().unwrap();
            note.send(serde_json::from_str(&question).unwrap()).unwrap();
            let answer = if question.contains("refused") {
                "no"
            } else {
                "yes"
            };
            writeln!(stream, "{answer}").unwrap();
        }
    });
    asked
}

#[test]
fn a_desk_asks_about_what_is_theirs_and_about_publishing_but_never_about_a_secret() {
    let mut scene = Scene::new();
    scene.set("DEPLOY_TOKEN", "tok-3f9a1c77d2e04b68");
    scene.program("poetry", "");
    scene.sh("touch ~/.old ~/.refused; echo 1 > README.md; git stash -q; env > log; git add log; git commit -qm log");
    let agent = Guarded::start(&scene, "desk <> /dev/ptmx >&0");
    let asked = attend(&scene, &agent);
    agent.allows("git stash drop -q; git config --global core.pager cat");
    agent.allows("rm ~/.old; poetry publish");
    assert!(agent.bash("rm ~/.refused").is_none());
    assert!(agent.bash("poetry publish; env -i git push -f").is_none());
    assert_eq!(agent.take_rules(), ["theirs", "force"]);
    agent.blocks("secret", "git push");
    let rules: Vec<Value> = asked
        .try_iter()
        .map(|question| question["rule"].clone())
        .collect();
    assert_eq!(
        rules,
        ["theirs", "theirs", "theirs", "publish", "theirs", "publish"]
    );
}

#[test]
fn a_desk_asks_once_for_each_action_and_never_about_what_is_always_blocked() {
    let scene = Scene::new();
    scene.program("gh", "");
    let agent = Guarded::start(&scene, "desk <> /dev/ptmx >&0");
    agent.blocks("commit", "git commit --allow-empty -m 'nobody listens'");

    let asked = attend(&scene, &agent);
    let before = remote_refs(&scene);
    agent.blocks("commit", "git commit --allow-empty -m refused");
    agent.blocks("push", "git push origin HEAD:refused");
    agent.blocks("force", "git push -f");
    agent.blocks(
        "protected",
        "git -c remote.origin.push=HEAD:refs/heads/main push",
    );
    agent.blocks("merge", "gh pr merge");
    assert_eq!(
        (remote_refs(&scene), scene.sh("git log --format=%s")),
        (before, "start".into())
    );
    agent.allows("touch a; git add a; git commit -qm a; git rebase -qx 'git commit -q --amend -m b' main; git push -q");
    agent.allows("git merge -q main; gh pr view; gh pr close 1");
    assert_eq!(
        scene.sh("git -C ../origin.git log --format=%s feature"),
        "b\nstart"
    );
    agent.blocks("push", &format!("{ABSOLUTE_GIT} push origin HEAD:refused"));
    agent.allows(&format!(
        "git commit -q --allow-empty -m c; {ABSOLUTE_GIT} push -q"
    ));

    let asked: Vec<_> = asked.try_iter().collect();
    let rules: Vec<_> = asked.iter().map(|question| &question["rule"]).collect();
    assert_eq!(
        rules,
        [
            "commit", "push", "commit", "commit", "push", "github", "push", "commit", "push"
        ]
    );
    assert_eq!(asked[0]["command"], "git commit --allow-empty -m refused");
}

#[test]
fn a_detached_desk_keeps_a_path_that_holds_a_passwords_word() {
    let mut scene = Scene::new();
    scene.use_herdr();
    let path = format!("{}:/usr/lib/postgresql/bin", scene.sh("echo $PATH"));
    let state = scene.root.join("postgres-state");
    scene
        .set("PGPASSWORD", "postgres")
        .set("PATH", &path)
        .set("HANDOFF_STATE_DIR", &state)
        .set("PI_LOGIN", "me:postgres");
    scene.handoff(&["desk", "--detach"]).ok();
    let calls = scene.read("../home/herdr");
    assert_contains(&calls, &format!("PATH={path}\n"));
    assert_contains(&calls, &format!("HANDOFF_STATE_DIR={}\n", state.display()));
    assert!(!calls.contains("PI_LOGIN"), "{calls}");
}
