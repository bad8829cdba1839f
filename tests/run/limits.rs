//! Usage limits, fallbacks, budgets and verification.

use jiff::Timestamp;

use crate::support::*;

fn minutes_from_now(time: &Value) -> i64 {
    (text(time)
        .parse::<Timestamp>()
        .unwrap()
        .duration_since(Timestamp::now())
        .as_secs()
        + 59)
        / 60
}

fn models(scene: &Scene) -> Vec<String> {
    scene
        .requests()
        .iter()
        .map(|request| text(&request.0["model"]).to_owned())
        .collect()
}

#[test]
fn a_usage_limit_parks_the_run_and_ticks_are_free_until_now() {
    let mut scene = Scene::with([usage_limit(), ready()]);
    let first = scene
        .handoff(&["bstack", "The job", "--resume"])
        .ends(75, "usage-limit");
    assert!(
        (179..=181).contains(&minutes_from_now(&first["resets_at"])),
        "{first}"
    );
    assert!(
        (59..=60).contains(&minutes_from_now(&first["retry_at"])),
        "{first}"
    );
    scene.wrap_pi(r#"touch ../started; exec $PI "$@""#);
    let tick = scene
        .handoff(&["bstack", "One more thing", "--resume"])
        .ends(75, "usage-limit");
    assert_has(
        &tick,
        &json!({"repeated": true, "retry_at": first["retry_at"], "error": first["error"]}),
    );
    let quiet = scene.handoff(&["bstack", "--resume", "-q", "--wait", "1m"]);
    assert_eq!(
        (quiet.code, quiet.stdout + &quiet.stderr),
        (75, String::new())
    );
    assert!(!scene.exists("../started"));
    assert_eq!(
        scene.handoff(&["bstack", "--resume", "--now"]).ready()["retry_at"],
        Value::Null
    );
    assert_contains(scene.last_request().last("user"), "One more thing");
}

#[test]
fn with_no_reset_time_the_parking_doubles_and_another_model_ends_it() {
    let limit = || http_error(429, "Monthly usage limit reached");
    let scene = Scene::with([limit(), limit(), ready()]);
    let first = scene.handoff(&["bstack", "A"]).ends(75, "usage-limit");
    let second = scene
        .handoff(&["bstack", "--resume", "--now"])
        .ends(75, "usage-limit");
    assert_eq!(
        (&first["resets_at"], minutes_from_now(&first["retry_at"])),
        (&Value::Null, 15)
    );
    assert_eq!(minutes_from_now(&second["retry_at"]), 30);
    assert_eq!(
        scene
            .handoff(&["bstack", "--resume", "--model", "scripted/m1"])
            .json()["repeated"],
        true
    );
    scene
        .handoff(&["bstack", "--resume", "--model", "scripted/m2"])
        .ready();
}

#[test]
fn wait_sits_out_a_limit_within_the_call_and_on_a_parked_run() {
    let brief = || http_error(429, "Monthly usage limit reached. Try again in 2 seconds.");
    let scene = Scene::with([brief(), ready(), brief(), ready()]);
    assert_eq!(
        scene.handoff(&["bstack", "A", "--wait", "1m"]).ready()["usage"]["turns"],
        2
    );
    let parked = scene.handoff(&["bstack", "B"]).ends(75, "usage-limit");
    scene
        .handoff(&["bstack", "--resume", "--wait", "1m"])
        .ready();
    assert!(text(&parked["retry_at"]).parse::<Timestamp>().unwrap() <= Timestamp::now());
}

#[test]
fn each_class_of_provider_failure_has_its_exit_code() {
    let scene = Scene::new();
    for (status, message, code, reason) in [
        (401, "Incorrect API key provided", 3, "auth"),
        (402, "Insufficient credits", 3, "billing"),
        (429, "Too many requests", 75, "rate-limit"),
        (
            400,
            "prompt is too long: 9 tokens > 8 maximum",
            1,
            "context-overflow",
        ),
    ] {
        scene.script([http_error(status, message)]);
        assert_has(
            &scene.handoff(&["bstack", "A"]).ends(code, reason),
            &json!({"status": "failed", "retry_at": null}),
        );
    }
    scene.sh("sed -i 's/127.0.0.1:[0-9]*/127.0.0.1:1/' ~/.pi/agent/models.json");
    scene.handoff(&["bstack", "A"]).ends(75, "network");
}

#[test]
fn fallbacks_continue_the_session_in_order_and_each_call_starts_from_the_first_that_is_not_limited()
{
    let scene = Scene::with([
        usage_limit(),
        http_error(402, "Insufficient credits"),
        ready(),
        ready(),
    ]);
    let fallbacks = ["nope", "scripted/m2", "scripted/m3"]
        .map(|model| ["--fallback-model", model])
        .concat();
    let result = scene
        .handoff(&[&["bstack", "The job"], &fallbacks[..]].concat())
        .ready();
    assert_has(&result, &json!({"model": "scripted/m3", "resumed": false}));
    assert_eq!(scene.last_request().texts("user").len(), 2);
    scene.handoff(&["bstack", "More", "--resume"]).ready();
    scene.script([ready()]);
    scene.handoff(&["bstack", "--resume", "--now"]).ready();
    assert_eq!(models(&scene), ["m1", "m2", "m3", "m2", "m1"]);
}

fn with_fallback(scene: &Scene, more: &[&str]) -> Finished {
    let line = ["bstack", "The job", "--fallback-model", "scripted/m2"];
    scene.handoff(&[&line[..], more].concat())
}

#[test]
fn a_blip_on_the_fallback_is_not_waited_out_as_long_as_the_first_models_limit() {
    let scene = Scene::with([usage_limit(), http_error(429, "Too many requests"), ready()]);
    with_fallback(&scene, &["--wait", "1m"]).ready();
    assert_eq!(models(&scene), ["m1", "m2", "m2"]);
}

#[test]
fn the_limit_stays_the_outcome_when_the_fallback_fails_after_a_failed_check() {
    let scene = Scene::with([
        usage_limit(),
        ready(),
        http_error(402, "Insufficient credits"),
    ]);
    let result = with_fallback(&scene, &["--verify", "false"]).ends(75, "usage-limit");
    assert_contains(text(&result["error"]), "Insufficient credits");
    assert_eq!(models(&scene), ["m1", "m2", "m2"]);
}

#[test]
fn the_runners_failure_after_a_fallback_has_worked_is_a_crash() {
    let mut scene = Scene::with([usage_limit(), ready()]);
    scene.wrap_pi(
        r#"$PI "$@"; case "$*" in *scripted/m2*) find .. -name session.jsonl -delete;; esac"#,
    );
    with_fallback(&scene, &[]).ends(1, "runner-crashed");
}

#[test]
fn a_good_reply_starts_the_back_off_again() {
    let blip = || http_error(429, "Too many requests");
    let scene = Scene::with([blip(), bash("true"), blip(), ready()]);
    // This allows for two pauses of 5 seconds, but not for one of 5 and one of 10.
    scene.handoff(&["bstack", "A", "--wait", "14s"]).ready();
}

#[test]
fn the_model_comes_from_the_flag_the_stored_run_the_role_the_config_or_lead_json() {
    let scene = Scene::with([always(ready())]);
    let model = |args: &[&str]| {
        let preview = scene
            .handoff(&[&["bstack", "--dry-run"], args].concat())
            .json();
        let command = preview["command"].as_array().unwrap();
        command
            .windows(2)
            .filter(|pair| pair[0] == "--model")
            .map(|pair| text(&pair[1]))
            .collect::<Vec<_>>()
            .join(",")
    };
    assert_eq!(model(&["A"]), "");
    scene
        .handoff(&["bstack", "A", "--model", "scripted/m2"])
        .ready();
    scene.configure(
        "lead.json",
        "\u{feff}[\"pi\",\r\n \"--model\", \"from/lead\"]\r\n",
    );
    assert_eq!(model(&["A"]), "from/lead");
    scene.configure("config.toml", "[run]\nmodel = 'from/config'");
    assert_eq!(model(&["A"]), "from/config");
    scene.configure("roles/flexible-lead.md", "---\nmodel: from/role\n---");
    assert_eq!(model(&["A"]), "from/role");
    assert_eq!(model(&["B", "--resume"]), "scripted/m2");
    assert_eq!(
        model(&["B", "--resume", "--model", "from/flag"]),
        "from/flag"
    );
}

#[test]
fn the_third_same_failure_with_nothing_changed_is_no_progress_until_something_is_new() {
    let oops = || http_error(400, "Oops");
    let scene = Scene::with([
        oops(),
        oops(),
        bash("touch a"),
        oops(),
        oops(),
        oops(),
        ready(),
    ]);
    let tick = || scene.handoff(&["bstack", "The job", "--resume"]);
    for _ in 0..4 {
        tick().ends(1, "provider-error");
    }
    assert_has(
        &tick().ends(3, "no-progress"),
        &json!({"status": "blocked", "repeated": false}),
    );
    assert_eq!(tick().ends(3, "no-progress")["repeated"], true);
    scene
        .handoff(&["bstack", "Try it this way", "--resume"])
        .ready();
}

#[test]
fn the_budget_holds_over_calls_and_only_a_higher_one_lifts_it() {
    let scene = Scene::with([bash("true"), bash("sleep 30"), ready()]);
    assert_eq!(
        scene
            .handoff(&["bstack", "A", "--max-cost", "0.4"])
            .ends(1, "budget")["usage"]["turns"],
        2
    );
    assert_eq!(
        scene
            .handoff(&["bstack", "--resume", "--now"])
            .ends(1, "budget")["repeated"],
        true
    );
    assert_eq!(
        scene
            .handoff(&["bstack", "--resume", "--max-cost", "0.5"])
            .ends(1, "budget")["repeated"],
        true
    );
    // The reply that crosses the limit is paid for either way, so its report counts.
    scene
        .handoff(&["bstack", "--resume", "--max-cost", "0.6"])
        .ready();
    scene
        .handoff(&["bstack", "More", "--resume"])
        .ends(1, "budget");
    assert_eq!(scene.requests().len(), 3);
}

#[test]
fn a_failed_verify_goes_back_to_the_session_with_the_tail_of_its_output() {
    let scene = Scene::with([ready(), bash("touch fixed"), ready()]);
    let check = "seq 100000; touch coverage; ls fixed";
    let result = scene.handoff(&["bstack", "A", "--verify", check]).ready();
    assert_eq!(
        result["verification"],
        json!([{"command": check, "exit_code": 2}, {"command": check, "exit_code": 0}])
    );
    assert_eq!(result["changed_files"], json!(["fixed"]));
    let told = scene.last_request().last("user");
    assert!(
        told.len() < 7000 && told.contains("100000") && told.contains("cannot access 'fixed'"),
        "{told}"
    );
}

#[test]
fn verify_gives_up_after_two_retries_runs_under_the_guard_and_is_kept_on_resume() {
    let scene = Scene::with([always(ready())]);
    let result = scene
        .handoff(&["bstack", "A", "--verify", "git commit --allow-empty -m x"])
        .ends(1, "verify-failed");
    assert_eq!(
        (scene.requests().len(), &result["guard_blocks"][0]["rule"]),
        (3, &json!("commit"))
    );
    scene
        .handoff(&["bstack", "--resume"])
        .ends(1, "verify-failed");
}

#[test]
fn the_failure_of_a_check_that_was_replaced_is_not_sent() {
    let scene = Scene::with([always(ready())]);
    scene
        .handoff(&["bstack", "A", "--verify", "test -e typo"])
        .ends(1, "verify-failed");
    scene
        .handoff(&["bstack", "--resume", "--verify", "true"])
        .ready();
    assert_eq!(
        scene.last_request().last("user"),
        "Continue the job from where it stopped."
    );
}

#[test]
fn a_new_verify_is_run_before_ready_is_repeated() {
    let scene = Scene::with([ready(), bash("touch fixed"), ready()]);
    scene.handoff(&["bstack", "A"]).ready();
    let checked = || {
        scene
            .handoff(&["bstack", "--resume", "--verify", "echo >> ../runs"])
            .ready()
    };
    assert_has(
        &checked(),
        &json!({"repeated": true, "verification": [{"command": "echo >> ../runs", "exit_code": 0}]}),
    );
    checked();
    assert_eq!(
        (scene.read("../runs").len(), scene.requests().len()),
        (1, 1)
    );
    assert_eq!(
        scene
            .handoff(&["bstack", "--resume", "--verify", "ls fixed"])
            .ready()["repeated"],
        false
    );
}

#[test]
fn the_config_fills_what_the_run_lacks_and_a_nightly_line_follows_it() {
    let scene = Scene::with([always(ready())]);
    let tick = |more: &[&str]| {
        scene
            .handoff(&[&["bstack", "A", "--resume"], more].concat())
            .ready()
    };
    tick(&[]);
    scene.configure(
        "config.toml",
        "[run]\nverify = 'true'\nmodel = 'scripted/m2'",
    );
    assert_has(
        &tick(&[]),
        &json!({"model": "scripted/m1", "verification": [{"command": "true", "exit_code": 0}]}),
    );
    assert_eq!(tick(&["--again"])["model"], "scripted/m2");
}

#[test]
fn notify_hears_each_change_of_outcome_once_and_cannot_alter_it() {
    let scene = Scene::with([
        http_error(503, "Overloaded"),
        usage_limit(),
        bash("echo \"[$SECRET_ONE]\""),
        ready(),
    ]);
    scene.configure(
        "config.toml",
        "[run]\nnotify = 'cat >> ../heard; echo noise; exit 9'\nunset_env = ['SECRET_ONE']",
    );
    let tick = |more: &[&str]| {
        Finished::of(
            scene
                .command(HANDOFF)
                .env("SECRET_ONE", "x")
                .args(["bstack", "A", "--resume"])
                .args(more),
        )
    };
    let first = tick(&[]);
    tick(&[]).ends(75, "usage-limit");
    tick(&[]).ends(75, "usage-limit");
    let last = tick(&["--now"]);
    last.ready();
    tick(&[]).ready();
    assert_eq!(scene.read("../heard"), first.stdout + &last.stdout);
    assert_eq!(scene.last_request().last("tool").trim(), "[]");
}

#[test]
fn a_job_that_notify_leaves_in_the_background_is_not_waited_for() {
    let scene = Scene::with([ready()]);
    let job =
        "timeout 60 sh -c 'until [ -e ../go ]; do sleep 0.05; done'; echo noise; touch ../sent";
    scene.configure("config.toml", format!("[run]\nnotify = \"({job}) &\""));
    let call = scene.handoff(&["bstack", "A"]);
    assert!(!call.stderr.contains("notify"), "{call:?}");
    scene.write("../go", "");
    scene.await_file("../sent");
}
