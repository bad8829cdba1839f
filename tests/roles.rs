//! Role files, what the model is really offered, and delegation.

use rustix::process::Signal;

use crate::support::*;

fn delegate(role: &str, task: &str) -> Value {
    tool("delegate_agent", json!({"role": role, "task": task}))
}

/// Keeps a reply for the session that was given `task`.
fn for_task(task: &str, reply: Value) -> Value {
    when(&format!("<task>\\n{task}"), reply)
}

fn role(scene: &Scene, name: &str) -> Value {
    let roles = scene.handoff(&["roles", "--json"]).json();
    roles
        .as_array()
        .unwrap()
        .iter()
        .find(|role| role["name"] == name)
        .unwrap()
        .clone()
}

#[test]
fn layers_override_field_by_field_and_a_repository_cannot_raise_git() {
    let scene = Scene::with([ready()]);
    scene.configure(
        "roles/Judge.MD",
        "\u{feff}---\r\ntools: read, grep\r\ndescription: Mine\r\n---\r\n",
    );
    scene.configure("roles/shipper.md", "---\ngit: push\n---\nShip.");
    scene.write(
        ".handoff/roles/judge.md",
        "---\ngit: push\nthinking: low\n---\n",
    );
    scene.write(".handoff/roles/new.md", "---\ngit: push\n---\nNew.");
    let sources = json!([
        "bundled",
        scene.home.join(".config/handoff/roles/Judge.MD"),
        scene.repo.join(".handoff/roles/judge.md")
    ]);
    let expected = json!({"name": "judge", "description": "Mine", "tools": ["read", "grep"], "git": "read-only", "agents": [], "sources": sources});
    assert_eq!(role(&scene, "judge"), expected);
    assert_has(
        &role(&scene, "new"),
        &json!({"git": "stage", "tools": null}),
    );
    assert_eq!(role(&scene, "shipper")["git"], "push");
    scene.handoff(&["run", "--role", "judge", "A"]).ready();
    assert_eq!(
        scene.last_request().tools(),
        ["grep", "handoff_report", "read"]
    );
    assert_contains(scene.last_request().last("system"), "You review.");
}

#[test]
fn tools_omitted_empty_and_listed_are_what_the_model_is_offered() {
    let scene = Scene::with([always(ready())]);
    let offered = |role: &str| {
        scene.handoff(&["run", "--role", role, "A"]).ready();
        scene.last_request().tools().join(" ")
    };
    assert_eq!(
        offered("flexible-lead"),
        "bash delegate_agent edit handoff_report read write"
    );
    assert_eq!(
        offered("orchestrator-lead"),
        "delegate_agent handoff_report"
    );
    scene.configure("roles/orchestrator-lead.md", "---\ntools: [ls]\n---");
    assert_eq!(
        offered("orchestrator-lead"),
        "delegate_agent handoff_report ls"
    );
    scene.configure("lead.json", r#"["pi", "--tools", "read"]"#);
    assert_eq!(
        offered("flexible-lead"),
        "delegate_agent handoff_report read"
    );
    assert_eq!(offered("builder"), "bash edit handoff_report read write");
}

#[test]
fn a_bad_role_is_exit_2_with_file_line_and_cause() {
    let scene = Scene::new();
    scene
        .handoff(&["run", "--role", "juge", "A"])
        .rejected("did you mean `judge`");
    scene
        .handoff(&["run", "--role", "managed-lead", "A"])
        .rejected("pass --branch");
    scene.write(".handoff/roles/x.md", "---\nname: x\ngit: write\n---");
    scene
        .handoff(&["bstack", "A"])
        .rejected(".handoff/roles/x.md: line 3: `git`: unknown variant `write`");
    scene.write(".handoff/roles/x.md", "---\nagents: [nobody]\n---");
    scene
        .handoff(&["roles"])
        .rejected("x.md: there is no role `nobody`");
}

#[test]
fn an_orchestrator_gets_a_change_built_amended_in_the_same_session_and_judged() {
    let again = tool(
        "delegate_agent",
        json!({"role": "builder", "task": "Amend", "session": "$SESSION"}),
    );
    let scene = Scene::with([
        delegate("builder", "Build"),
        batch([bash("echo one > made"), bash("git commit -am x")]),
        report("ready", "Built."),
        again,
        bash("echo two >> made"),
        ready(),
        delegate("judge", "Judge"),
        bash("cat made; rm $PWD/made"),
        report("ready", "Looks right."),
        ready(),
    ]);
    let result = scene
        .handoff(&["run", "--role", "orchestrator-lead", "Lead"])
        .ready();
    assert_has(&result, &json!({"changed_files": ["made"], "stage": null}));
    assert_has(
        &result["usage"],
        &json!({"turns": 10, "cost_usd": 10.0 * TURN_COST}),
    );
    assert_eq!(scene.read("made"), "one\ntwo\n");
    let rules: Vec<&str> = result["guard_blocks"]
        .as_array()
        .unwrap()
        .iter()
        .map(|block| text(&block["rule"]))
        .collect();
    assert_eq!(rules, ["commit", "read-only"]);
    assert_eq!(
        scene.requests()[4].texts("user"),
        ["<task>\nBuild\n</task>", "<task>\nAmend\n</task>"]
    );
    assert_contains(scene.last_request().last("tool"), "Looks right.");
    assert_eq!(
        scene
            .handoff(&["prune", "--older-than", "0"])
            .ok()
            .lines()
            .count(),
        3
    );
}

#[test]
fn readers_run_side_by_side_and_writers_one_at_a_time() {
    let meet = |own: &str, other: &str| {
        bash(&format!(
            "exec 3>/dev/shm/{own}; timeout 60 sh -c 'until [ -e /dev/shm/{other} ]; do sleep 0.05; done' && echo met"
        ))
    };
    let (one, two) = (
        format!("handoff-{}-1", std::process::id()),
        format!("handoff-{}-2", std::process::id()),
    );
    let alone = || bash("mkdir ../writing && sleep 1 && rmdir ../writing || touch clash");
    let scene = Scene::with([
        for_task(
            "Lead",
            batch([delegate("judge", "One"), delegate("council", "Two")]),
        ),
        for_task("One", meet(&one, &two)),
        for_task("Two", meet(&two, &one)),
        for_task(
            "Lead",
            batch([delegate("builder", "Three"), delegate("builder", "Four")]),
        ),
        for_task("Three", alone()),
        for_task("Four", alone()),
        always(ready()),
    ]);
    scene
        .handoff(&["run", "--role", "orchestrator-lead", "Lead"])
        .ready();
    scene.sh(&format!("rm /dev/shm/{one} /dev/shm/{two}"));
    assert_eq!(
        scene
            .requests()
            .iter()
            .filter(|request| request.texts("tool") == ["met\n"])
            .count(),
        2
    );
    assert!(!scene.exists("clash"));
}

#[test]
fn a_child_has_no_more_rights_than_its_parent_and_the_depth_is_limited() {
    let scene = Scene::with([
        delegate("deep", "One"),
        delegate("deep", "Two"),
        bash("git push origin HEAD:x"),
        always(ready()),
    ]);
    scene.configure("roles/deep.md", "---\ngit: push\nagents: [deep]\n---");
    scene.configure("roles/top.md", "---\nagents: [deep]\n---");
    assert_eq!(
        scene.handoff(&["run", "--role", "top", "Lead"]).ready()["guard_blocks"][0]["rule"],
        "push"
    );
    let may_delegate = |at: usize| scene.requests()[at].tools().contains(&"delegate_agent");
    assert_eq!([0, 1, 2].map(may_delegate), [true, true, false]);
    assert_eq!(scene.sh("git ls-remote origin x"), "");
}

#[test]
fn a_lead_that_is_too_deep_to_delegate_keeps_the_leads_options() {
    let scene = Scene::with([
        delegate("deep", "One"),
        delegate("deep", "Two"),
        always(ready()),
    ]);
    scene.configure("roles/deep.md", "---\nagents: [deep]\n---");
    scene.configure(
        "lead.json",
        r#"["pi", "--append-system-prompt", "Be a pirate."]"#,
    );
    scene.handoff(&["run", "--role", "deep", "Lead"]).ready();
    assert_contains(scene.requests()[2].texts("system").concat(), "Be a pirate.");
}

#[test]
fn a_childs_usage_limit_parks_the_parent_which_resumes_knowing_its_session() {
    let scene = Scene::with([delegate("builder", "Build"), usage_limit(), ready()]);
    let lead = |args: &[&str]| {
        scene.handoff(
            &[
                &["run", "--role", "orchestrator-lead", "Lead", "--resume"],
                args,
            ]
            .concat(),
        )
    };
    assert!(lead(&[]).ends(75, "usage-limit")["resets_at"].is_string());
    assert_eq!(
        (&lead(&[]).json()["repeated"], scene.requests().len()),
        (&json!(true), 2)
    );
    lead(&["--now"]).ready();
    assert_contains(scene.last_request().last("tool"), r#""session":""#);
}

#[test]
fn children_share_the_budget_count_as_activity_and_die_with_the_parent() {
    let scene = Scene::with([delegate("builder", "Build"), bash("sleep 300")]);
    scene
        .handoff(&[
            "run",
            "--role",
            "orchestrator-lead",
            "Lead",
            "--max-cost",
            "0.5",
        ])
        .ends(1, "budget");
    assert_eq!(scene.processes(), []);
    let patient = tool(
        "bash",
        json!({"command": "sleep 4; touch ../begun; sleep 300", "timeout": 600}),
    );
    scene.script([delegate("builder", "Build"), patient]);
    let running = scene.start(&[
        "run",
        "--role",
        "orchestrator-lead",
        "Lead",
        "--idle-timeout",
        "3s",
    ]);
    scene.await_file("../begun");
    running.signal(Signal::TERM);
    running.wait().ends(143, "interrupted");
    assert_eq!(scene.processes(), []);
}

#[test]
fn a_child_finds_a_pi_that_was_named_by_a_relative_path() {
    let mut scene = Scene::with([
        delegate("judge", "Look"),
        report("ready", "Looked."),
        ready(),
    ]);
    scene.wrap_pi(r#"exec $PI "$@""#);
    scene.set("HANDOFF_PI_BIN", "bin/pi-wrapper");
    scene
        .handoff_in(
            "..",
            &[
                "run",
                "--role",
                "orchestrator-lead",
                "A",
                "--worktree",
                "repo",
            ],
        )
        .ready();
    assert_contains(scene.last_request().last("tool"), "Looked.");
}

#[test]
fn delegation_goes_on_after_an_upgrade_in_mid_run() {
    let upgrade = bash(&format!("rm ../handoff; ln -s {HANDOFF} ../handoff"));
    let scene = Scene::with([
        upgrade,
        usage_limit(),
        delegate("judge", "Look"),
        report("ready", "Looked."),
        ready(),
    ]);
    scene.sh(&format!("cp {HANDOFF} ../handoff"));
    let args = [
        "run",
        "--role",
        "flexible-lead",
        "A",
        "--fallback-model",
        "scripted/m2",
    ];
    Finished::of(scene.command(scene.root.join("handoff")).args(args)).ready();
    assert_contains(scene.last_request().last("tool"), "Looked.");
}

#[test]
fn in_a_fresh_clone_a_child_goes_on_from_its_parents_work_and_not_from_its_own_patch() {
    let first = [
        delegate("builder", "Build"),
        bash("touch draft"),
        ready(),
        bash("mv draft final"),
        ready(),
    ];
    let mut scene = Scene::with(first);
    scene.set("HANDOFF_STATE_DIR", scene.root.join("state"));
    scene
        .handoff(&["run", "--role", "flexible-lead", "Lead"])
        .ready();
    let child = &scene.status()["runs"][0]["session_id"];
    scene.script([
        tool(
            "delegate_agent",
            json!({"role": "builder", "task": "Amend", "session": child}),
        ),
        ready(),
        ready(),
    ]);
    scene.sh("git clone -q -b feature ../origin.git ../fresh");
    scene
        .handoff_in(
            "../fresh",
            &["run", "--role", "flexible-lead", "More", "--resume"],
        )
        .ready();
    assert_contains(scene.last_request().last("tool"), r#""status":"ready""#);
    assert_eq!(scene.sh("git -C ../fresh status --porcelain"), "?? final");
}

#[test]
fn a_child_runs_on_the_model_that_lead_json_chose_for_its_parent() {
    for line in [
        r#"["pi", "--model", "scripted/m3"]"#,
        r#"["pi", "--provider", "scripted", "--model", "m3"]"#,
    ] {
        let scene = Scene::with([delegate("builder", "Build"), ready(), ready()]);
        scene.configure("lead.json", line);
        scene
            .handoff(&["run", "--role", "orchestrator-lead", "Go"])
            .ready();
        assert_eq!(
            scene
                .requests()
                .iter()
                .map(|request| text(&request.0["model"]))
                .collect::<Vec<_>>(),
            ["m3"; 3]
        );
    }
}
