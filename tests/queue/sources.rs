//! `--label` and `--beads`.

use super::*;

fn labelled(hub: &SharedHub, number: u64, name: &str, author: &str) {
    let mut hub = hub.lock();
    hub.add_issue(number, &format!("Task-{name}"), "Do it.");
    let issue = hub.issues.get_mut(&number).unwrap();
    issue["state"] = "open".into();
    issue["user"] = json!({"login": author});
    issue["labels"] = json!([{"name": "Night shift"}]);
}

fn reviewed(name: &str) -> Vec<Value> {
    let mut replies = author(name, &format!("touch {name}")).to_vec();
    replies.push(when(&format!("Task-{name}"), ready()));
    replies
}

const LABEL: [&str; 3] = ["work", "--label", "night shift"];

#[test]
fn a_labelled_issue_becomes_one_job_also_across_machines_and_a_strangers_none() {
    let (scene, hub) = scene_on_github();
    labelled(&hub, 21, "a", "ann");
    labelled(&hub, 22, "b", "stranger");
    scene.script(reviewed("a"));

    for _ in 0..2 {
        let work = scene.handoff(&LABEL);
        assert_leaves(&work, 0, &["handoff/issue-21:ready"]);
        assert_contains(&work.stderr, "skipped #22, whose author @stranger");
    }
    scene.sh("git clone -q ../origin.git ../machine");
    assert_leaves(&scene.handoff_in("../machine", &LABEL), 0, &[]);

    assert_eq!(askers(&scene), ["a", "a", "a"]);
    assert_eq!(hub.lock().pulls.len(), 1);
}

#[test]
fn an_issue_that_is_closed_unlabelled_or_taken_before_its_job_starts_is_dropped() {
    let (scene, hub) = scene_on_github();
    for number in [21, 22, 23] {
        labelled(&hub, number, "a", "ann");
    }
    let held = scene.handoff(&[&LABEL[..], &["--max-open", "0"]].concat());
    assert_eq!(states(&held.json()).len(), 3, "{held:#?}");
    hub.lock().issues.get_mut(&21).unwrap()["state"] = "closed".into();
    hub.lock().issues.get_mut(&22).unwrap()["labels"] = json!([]);
    scene.sh("git -C ../origin.git branch handoff/issue-23 main");

    let work = scene.handoff(&LABEL);

    assert_leaves(&work, 0, &[]);
    for why in ["#21 is closed", "#22 has lost its label", "has taken #23"] {
        assert_contains(&work.stderr, why);
    }
    assert_eq!(scene.requests().len(), 0);
}

#[test]
fn an_answer_on_the_issue_wakes_its_job() {
    let (scene, hub) = scene_on_github();
    labelled(&hub, 21, "a", "ann");
    scene.script([report("blocked", "Which?")]);
    for _ in 0..2 {
        assert_eq!(scene.handoff(&LABEL).code, 3);
    }
    hub.lock().comment_on_issue(21, "ann", "The second");
    scene.script(reviewed("a"));

    assert_leaves(&scene.handoff(&["work"]), 0, &["handoff/issue-21:ready"]);
    assert_contains(scene.requests()[1].last("user"), "The second");
}

#[test]
fn two_calls_at_once_queue_each_ready_bead_once() {
    let (scene, _hub) = scene_on_github();
    scene.program(
        "bd",
        r#"case "$*" in
        "ready -n 0 --json") echo '{"data": [{"id": "hx-1"}, {"id": "hx-2"}]}' ;;
        show*) echo "[{\"id\": \"$2\", \"title\": \"Task\"}]" ;;
        *) exit 1 ;;
        esac"#,
    );
    let line = ["work", "--beads", "--max-open", "0"];
    for call in [scene.start(&line), scene.start(&line)] {
        let queued = ["handoff/hx-1:queued", "handoff/hx-2:queued"];
        assert_leaves(&call.wait(), 75, &queued);
    }
}

#[test]
fn a_source_that_cannot_be_read_is_named_and_the_queue_goes_on() {
    let scene = scene_with([ready()]);
    scene.program("bd", "echo 'no database' >&2; exit 1");
    queue(&scene, &["a"]);
    let work = scene.handoff(&["work", "--beads"]);
    assert_leaves(&work, 3, &["a:ready"]);
    assert_contains(&work.stderr, "no database");
}

#[test]
fn the_example_workflow_goes_on_in_a_fresh_clone_and_only_warns_of_a_question() {
    let (scene, hub) = scene_on_github();
    labelled(&hub, 21, "a", "ann");
    hub.lock().issues.get_mut(&21).unwrap()["labels"] = json!([{"name": "handoff"}]);
    scene.program("handoff", &format!("exec '{HANDOFF}' \"$@\""));
    let workflow: Value =
        serde_saphyr::from_str(include_str!("../../docs/examples/github-work.yml")).unwrap();
    let mut steps = workflow["jobs"]["work"]["steps"].as_array().unwrap().iter();
    let step = steps.find(|step| step["name"] == "Work through the issues");
    let run_on_fresh_machine = || {
        scene.sh("rm -rf ../machine* && git clone -q ../origin.git ../machine");
        let mut shell = scene.command("bash");
        shell.args(["-ec", text(&step.unwrap()["run"])]);
        shell.env("RUNNER_TEMP", &scene.root);
        Finished::of(shell.current_dir(scene.root.join("machine")))
    };
    scene.script([bash("touch first"), report("blocked", "Which?")]);
    let warning = "::warning::The job on handoff/issue-21 ended in agent-blocked.\n";
    assert_eq!(run_on_fresh_machine().ok(), warning);

    hub.lock().comment_on_issue(21, "ann", "The second");
    scene.script(reviewed("a"));
    assert_eq!(run_on_fresh_machine().ok(), "");
    let pushed = scene.sh("git -C ../origin.git ls-tree --name-only handoff/issue-21");
    assert_eq!(pushed, "README.md\na\nfirst");
}

#[test]
fn a_repository_that_git_refuses_holds_up_no_other() {
    let (scene, _hub) = scene_on_github();
    scene.script([ready()]);
    scene.sh("git clone -q ../origin.git ../broken");
    scene
        .handoff_in("../broken", &["bstack", "Task-b", "--queue"])
        .ok();
    scene.write("../broken/.git/config", "[core");
    queue(&scene, &["a"]);

    let work = scene.handoff(&[&LABEL[..], &["--all"]].concat());

    assert_leaves(
        &work,
        3,
        &["a:ready", "handoff/task-b:needs-you:needs-person"],
    );
    assert_contains(&work.stderr, "cannot take the issues of");
}

#[test]
fn a_repository_that_github_hides_is_named_and_does_not_pass_for_one_without_issues() {
    let (scene, hub) = scene_on_github();
    hub.lock().is_hidden = true;
    let work = scene.handoff(&LABEL);
    assert_ne!(work.code, 0);
    assert_contains(&work.stderr, "GitHub cannot find the repository o/r");
}
