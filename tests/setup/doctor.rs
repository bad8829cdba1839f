use crate::support::{Finished, Scene, Value, assert_contains, json};

/// A scene with a model, and a gh that has a login.
fn healthy() -> Scene {
    let mut scene = Scene::with([]);
    scene.set("GH_TOKEN", "fake-token");
    scene
}

fn doctor(scene: &Scene, more: &[&str]) -> Finished {
    scene.handoff(&[&["doctor", "--json"], more].concat())
}

#[track_caller]
fn check(report: &Finished, name: &str) -> Value {
    let checks = report.json()["checks"].clone();
    checks
        .as_array()
        .unwrap()
        .iter()
        .find(|check| check["name"] == name)
        .unwrap_or_else(|| panic!("{report:#?}"))
        .clone()
}

/// Asserts that exactly these checks fail, each with that cause and a fix.
#[track_caller]
fn assert_fails(report: &Finished, wanted: &[(&str, &str)]) {
    let json = report.json();
    let failed = json["checks"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|check| check["status"] == "fail");
    let names: Vec<_> = failed
        .map(|check| check["name"].as_str().unwrap())
        .collect();
    assert_eq!(
        names,
        wanted.iter().map(|(name, _)| *name).collect::<Vec<_>>(),
        "{report:#?}"
    );
    assert_eq!(
        (report.code, &json["ok"]),
        (i32::from(!wanted.is_empty()), &json!(wanted.is_empty()))
    );
    for (name, cause) in wanted {
        assert_contains(check(report, name)["detail"].as_str().unwrap(), cause);
        assert!(check(report, name)["fix"].is_string());
    }
}

#[test]
fn a_healthy_machine_passes_with_no_model_call_and_no_trace() {
    let mut scene = healthy();
    scene.set("HANDOFF_BD_BIN", "absent-bd");
    scene.program("rg", "");
    scene.write("../home/.pi/agent/bin/fd", "");
    let report = scene.handoff(&["doctor"]);
    let rows = report
        .ok()
        .lines()
        .filter(|line| !line.starts_with(' ') && !line.contains("landlock"));
    let rows: Vec<_> = rows
        .map(|line| {
            line.split_whitespace()
                .take(2)
                .collect::<Vec<_>>()
                .join(" ")
        })
        .collect();
    assert_eq!(
        rows.join(", "),
        "ok git, ok state, ok config, ok lead, ok roles, ok node, ok pi, ok extension, ok login, ok gh, warn bd"
    );
    assert_contains(report.ok(), "Pi has credentials for scripted/m1");
    assert_contains(report.ok(), "fix: only --issue needs it");
    assert_eq!(scene.requests().len(), 0);
    assert_eq!(
        scene.sh(
            "git status --porcelain; find .git/handoff ~/.pi -name '*.jsonl' 2>/dev/null || true"
        ),
        ""
    );
}

#[test]
fn a_key_in_the_shell_is_missed_by_a_timer_until_the_env_file_has_it() {
    let mut scene = Scene::new();
    scene.set("ANTHROPIC_API_KEY", "sk-scratch");
    assert_fails(&doctor(&scene, &[]), &[]);

    let report = doctor(&scene, &["--scheduled"]);
    assert_fails(&report, &[("login", "no credentials for any provider")]);
    assert_contains(
        check(&report, "login")["fix"].as_str().unwrap(),
        ".config/handoff/env",
    );
    assert_eq!(
        [
            &check(&report, "gh")["status"],
            &check(&report, "remote")["status"]
        ],
        ["warn", "ok"]
    );

    scene.configure("env", "ANTHROPIC_API_KEY=sk-scratch\n");
    assert_fails(&doctor(&scene, &["--scheduled"]), &[]);
}

#[test]
fn the_login_is_that_of_the_model_that_a_run_would_use() {
    let mut scene = healthy();
    scene.set("ANTHROPIC_API_KEY", "sk-scratch");
    scene.configure(
        "config.toml",
        "[run]\nmodel = 'anthropic/claude-sonnet-4-5'\nunset_env = ['ANTHROPIC_API_KEY']",
    );
    assert_fails(
        &doctor(&scene, &[]),
        &[("login", "no credentials for anthropic")],
    );
    scene.configure("config.toml", "[run]\nmodel = 'no-such-thing'");
    assert_fails(&doctor(&scene, &[]), &[("login", "no-such-thing")]);
}

#[test]
fn the_login_hint_serves_a_server_with_no_browser() {
    let report = doctor(&Scene::new(), &[]);
    let login = check(&report, "login");
    let fix = login["fix"].as_str().unwrap();
    assert_contains(fix, "`pi auth login PROVIDER --no-browser`");
}

#[test]
fn gits_own_reason_for_refusing_a_repository_is_shown() {
    let mut scene = healthy();
    scene.set("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1");
    let state = check(&doctor(&scene, &[]), "state");
    assert_contains(state["detail"].as_str().unwrap(), "dubious ownership");
}

#[test]
fn a_missing_ripgrep_is_a_warning() {
    let mut scene = healthy();
    scene.sh("mkdir ../few && ln -s $(command -v git node pi) ../few");
    scene.set("PATH", scene.root.join("few"));
    let ripgrep = check(&doctor(&scene, &[]), "rg");
    assert_eq!(ripgrep["status"], "warn");
    assert_contains(ripgrep["detail"].as_str().unwrap(), "the judge's `grep`");
}

#[test]
fn every_broken_file_is_named_at_once() {
    let scene = healthy();
    scene.configure("config.toml", "[run]\ntimout = '1h'");
    scene.configure("lead.json", "{}");
    scene.write(".handoff/roles/judge.md", "---\ngit: [\n---\n");
    scene.write("../home/.pi/agent/extensions/mine.js", "export default (");
    let wanted = [
        ("config", "timout"),
        ("lead", "lead.json"),
        ("roles", "judge.md"),
        ("extension", "mine.js"),
    ];
    assert_fails(&doctor(&scene, &[]), &wanted);
}

#[test]
fn only_the_harness_in_use_must_be_there() {
    let mut scene = Scene::new();
    scene
        .set("HANDOFF_PI_BIN", "absent-pi")
        .set("HANDOFF_OPENCODE_BIN", "absent-opencode");
    assert_fails(&doctor(&scene, &[]), &[("pi", "`absent-pi` was not found")]);
    scene.program(
        "absent-pi",
        "echo 'mise ~/.config/mise/config.toml tools: node@24.1.0'; echo 0.73.0",
    );
    assert_fails(&doctor(&scene, &[]), &[("pi", "0.73.0 at")]);

    scene.configure("config.toml", "[bstack]\nharness = 'opencode'");
    assert_fails(&doctor(&scene, &[]), &[("opencode", "was not found")]);
    scene.program("absent-opencode", "echo 1.19.5");
    assert_fails(&scene.handoff_in("../home", &["doctor", "--json"]), &[]);
}

#[test]
fn the_suggested_repository_config_can_be_pasted() {
    let scene = healthy();
    scene.write("package-lock.json", "{}");
    let report = scene.handoff(&["doctor"]);
    let (_, suggestion) = report.ok().split_once("/.handoff/config.toml\n").unwrap();
    let lines = suggestion.lines().take_while(|line| line.starts_with(' '));
    let pasted = lines.collect::<Vec<_>>().join("\n");
    assert_contains(&pasted, r#"setup = ["npm ci"]"#);
    scene.write(".handoff/config.toml", pasted);
    assert_eq!(check(&doctor(&scene, &[]), "repository")["status"], "ok");
}

#[test]
fn a_fault_in_the_repositorys_config_fails() {
    let scene = healthy();
    scene.write(".handoff/config.toml", "[worktree]\nstup = 'make'");
    assert_fails(
        &doctor(&scene, &[]),
        &[("repository", "did you mean `setup`")],
    );
}

#[test]
fn project_files_that_pi_skips_are_named_until_it_trusts_them() {
    let scene = healthy();
    scene.write(".pi/APPEND_SYSTEM.md", "Use tabs.");
    let skipped = check(&doctor(&scene, &[]), "trust");
    assert_eq!(skipped["status"], "warn");
    assert_contains(skipped["detail"].as_str().unwrap(), ".pi/APPEND_SYSTEM.md");

    let trusted = json!({scene.root.to_str().unwrap(): true});
    scene.write("../home/.pi/agent/trust.json", trusted.to_string());
    assert!(!doctor(&scene, &[]).ok().contains(r#""trust""#));
}

#[test]
fn a_failure_is_exit_1_even_if_nobody_reads_of_it() {
    let scene = Scene::new();
    scene.configure("config.toml", "[run");
    assert_eq!(super::unread(&scene, &["doctor"]).code, 1);
}
