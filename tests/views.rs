//! What people read, compared whole. `INSTA_UPDATE=always scripts/test views` accepts a change.

use insta::assert_snapshot;

use crate::support::*;

/// What a command line shows on a terminal of 80 columns, with stdout and stderr in their order.
fn on_a_terminal(scene: &Scene, arguments: &str) -> String {
    on_a_terminal_with(scene, "NO_COLOR=1", arguments)
}

fn on_a_terminal_with(scene: &Scene, variables: &str, arguments: &str) -> String {
    let line = format!("stty cols 80 rows 40; {variables} {HANDOFF} {arguments}");
    let call = Finished::of(scene.command("script").args(["-qec", &line, "/dev/null"]));
    let shown = steady(scene, &call.stdout);
    format!("$ handoff {arguments}\n{shown}[exit {}]\n", call.code)
}

/// Times and short ids give way to letters of the same width, so that the columns stay as they were.
fn steady(scene: &Scene, shown: &str) -> String {
    let mut shown = shown.to_owned();
    for (pattern, placeholder) in [
        (r"\d\d:\d\d:\d\d", "hh:mm:ss"),
        (r"\d\d:\d\d", "hh:mm"),
        (r"\d{4}-\d\d-\d\d", "YYYY-MM-DD"),
        (r"\([0-9a-f]{7}\)", "(xxxxxxx)"),
        (r" [0-9a-f]{8}(\s)", " xxxxxxxx$1"),
    ] {
        let pattern = regex_lite::Regex::new(pattern).unwrap();
        shown = pattern.replace_all(&shown, placeholder).into_owned();
    }
    scene.steady(&shown)
}

fn each_on_a_terminal(scene: &Scene, lines: &[&str]) -> String {
    let shown: Vec<String> = lines
        .iter()
        .map(|line| on_a_terminal(scene, line))
        .collect();
    shown.join("\n")
}

fn a_small_fix() -> [Value; 3] {
    [
        tool("write", json!({"path": "notes.md", "content": "Notes\n"})),
        bash("git push"),
        report("ready", "Added the notes."),
    ]
}

#[test]
fn the_summary_of_a_ready_run() {
    let scene = Scene::with(a_small_fix());
    let line = "bstack 'Add notes' --verify 'test -f notes.md' 2>/dev/null";
    assert_snapshot!(on_a_terminal(&scene, line));
}

#[test]
fn the_summaries_of_runs_that_are_not_ready() {
    let scene = Scene::with([
        report("blocked", "Which format?"),
        report("failed", "The library has no such call."),
        usage_limit(),
    ]);
    let lines = [
        "bstack 'Add an export' 2>/dev/null",
        "bstack 'Add an import' 2>/dev/null",
        "bstack 'Add a report' 2>/dev/null",
    ];
    assert_snapshot!(each_on_a_terminal(&scene, &lines));
}

#[test]
fn the_summaries_of_runs_with_cautions() {
    let scene = Scene::with([
        report("ready", "Added CSV export."),
        bash("sed -i 's/it(/it.skip(/' sum.test.js"),
        always(report("ready", "The tests pass.")),
    ]);
    scene.write("sum.test.js", "it('adds', () => {});\n");
    scene.sh("git add -A; git commit -qm test");
    let lines = [
        "bstack 'Add CSV export' 2>/dev/null",
        "bstack 'Fix the tests' 2>/dev/null",
    ];
    assert_snapshot!(each_on_a_terminal(&scene, &lines));
}

#[test]
fn the_transcript() {
    let edits = json!([{"oldText": "Notes", "newText": "# Notes"}]);
    let scene = Scene::with([
        tool("write", json!({"path": "notes.md", "content": "Notes\n"})),
        tool("edit", json!({"path": "notes.md", "edits": edits})),
        batch([bash("echo 'no such test'; exit 3"), bash("cat notes.md")]),
        bash("git push"),
        report("ready", "Added the notes.\n\nThey have a heading."),
    ]);
    scene.handoff(&["bstack", "Add notes"]).ready();
    assert_snapshot!(each_on_a_terminal(
        &scene,
        &["log", "log --full", "log | cat"]
    ));
}

fn a_mornings_jobs() -> Scene {
    let question = "Which is the oldest Node that must keep working? The README says 6, and CI tests only 18 and later.";
    let scene = Scene::with([report("blocked", question)]);
    scene.script(a_small_fix());
    scene.script([
        report("failed", "The library has no such call."),
        usage_limit(),
    ]);
    scene.handoff(&["bstack", "Drop old Node", "--branch", "chore/node"]);
    let long_task =
        "Add notes on how a release is made, from the tag to the announcement\n\nKeep it short.";
    scene
        .handoff(&["bstack", long_task, "--name", "notes"])
        .ready();
    scene.handoff(&["bstack", "Import 日本語 \x1b[2J", "--name", "import"]);
    scene.handoff(&["bstack", "Fix typos", "--branch", "docs/typos"]);
    scene.handoff(&["bstack", "Add CSV export", "--queue"]).ok();
    scene
}

#[test]
fn the_status_table() {
    let scene = a_mornings_jobs();
    let mut shown = each_on_a_terminal(&scene, &["status", "status --all"]);
    shown += &on_a_terminal_with(&scene, "TERM=xterm", "status");
    assert_snapshot!(shown);
}

#[test]
fn the_status_of_a_reviewed_job() {
    let scene = Scene::with(a_small_fix());
    scene.script([
        report("failed", "The notes have no heading."),
        bash("echo '# Notes' >notes.md"),
        report("ready", "Added the notes, with a heading."),
        report("ready", "The notes are right."),
    ]);
    let line = [
        "bstack",
        "Add notes\n\nKeep them short.",
        "--review",
        "--verify",
        "true",
    ];
    scene.handoff(&line).ready();
    assert_snapshot!(each_on_a_terminal(
        &scene,
        &["status feature", "log feature"]
    ));
}

#[test]
fn the_timers() {
    let scene = Scene::with([report("blocked", "Which format?")]);
    scene.program("systemctl", "true");
    let job = ["bstack", "Tidy up", "--resume", "--name"];
    scene.handoff(&[&job[..], &["tidy"]].concat());
    for (every, name) in [("15m", "tidy"), ("45m", "fresh")] {
        let schedule = ["schedule", "--install", "--every", every, "--"];
        scene.handoff(&[&schedule[..], &job, &[name]].concat()).ok();
    }
    let shown = on_a_terminal(&scene, "schedule --list");
    let hash = regex_lite::Regex::new(r"-[0-9a-f]{6} ").unwrap();
    assert_snapshot!(hash.replace_all(&shown, "-xxxxxx "));
}

/// A terminal of 80 columns in which a command is still at work.
struct LiveTerminal<'a>(&'a Scene);

impl<'a> LiveTerminal<'a> {
    fn running(scene: &'a Scene, arguments: &str) -> Self {
        let line = format!("{HANDOFF} {arguments}; echo ended; read");
        let terminal = Self(scene);
        let new = ["new-session", "-d", "-x", "80", "-y", "40", &line];
        terminal.tmux(&new).ok();
        terminal
    }

    fn tmux(&self, arguments: &[&str]) -> Finished {
        let mut tmux = self.0.command("tmux");
        tmux.args(["-u", "-S"]).arg(self.0.root.join("tmux"));
        Finished::of(tmux.args(arguments))
    }

    /// The screen, once all of `parts` are on it. The spinner is a star.
    fn once_it_shows(&self, parts: &[&str]) -> String {
        let spinner = regex_lite::Regex::new("[\u{2800}-\u{28ff}]").unwrap();
        let mut shown = String::new();
        eventually(&format!("the terminal shows {parts:?}"), || {
            shown = steady(self.0, &self.tmux(&["capture-pane", "-p"]).stdout);
            parts.iter().all(|part| shown.contains(part))
        });
        spinner.replace_all(shown.trim_end(), "*").into_owned()
    }
}

impl Drop for LiveTerminal<'_> {
    fn drop(&mut self) {
        self.tmux(&["kill-server"]);
    }
}

fn wait_for(file: &str) -> String {
    format!("until test -e ~/{file}; do sleep .1; done")
}

#[test]
fn the_live_line_of_a_call() {
    let secret = "hunter2-hunter2-hunter2";
    let command = format!(": {secret}; {}", wait_for("a"));
    let mut scene = Scene::with([bash(&command), ready()]);
    scene.set("MY_TOKEN", secret);
    let line = format!("bstack Task --verify '{}'", wait_for("b"));
    let terminal = LiveTerminal::running(&scene, &line);
    let in_a_tool = terminal.once_it_shows(&["bash", "(m:ss)"]);
    scene.write("../home/a", "");
    let in_a_check = terminal.once_it_shows(&["$0.50  verifying", "(m:ss)"]);
    scene.write("../home/b", "");
    let at_the_end = terminal.once_it_shows(&["ended"]);
    assert_snapshot!([in_a_tool, in_a_check, at_the_end].join("\n----\n"));
}

#[test]
fn the_live_lines_of_work() {
    let scene = Scene::with([ready(), bash(&wait_for("a")), ready()]);
    scene.handoff(&["bstack", "First", "--queue"]).ok();
    scene.handoff(&["bstack", "Second", "--queue"]).ok();
    let terminal = LiveTerminal::running(&scene, "work --jobs 1");
    let at_work = terminal.once_it_shows(&["bash", "(m:ss)", "1 of 2"]);
    scene.write("../home/a", "");
    let at_the_end = terminal.once_it_shows(&["ended"]);
    assert_snapshot!([at_work, at_the_end].join("\n----\n"));
}

#[test]
fn a_followed_log_goes_on_from_the_author_to_the_judge() {
    let scene = Scene::with([
        bash(&format!("touch started; {}", wait_for("a"))),
        ready(),
        report("ready", "It is right."),
    ]);
    let call = scene.start(&["bstack", "Task", "--review"]);
    scene.await_file("started");
    let terminal = LiveTerminal::running(&scene, "log -f");
    terminal.once_it_shows(&["touch started"]);
    scene.write("../home/a", "");
    call.wait().ready();
    let shown = terminal.once_it_shows(&["ended"]);
    assert_contains(&shown, "judge, ");
    assert_contains(&shown, "ready: It is right.\n\nREADY");
}

#[test]
fn the_inbox() {
    let scene = Scene::with([
        tool(
            "send_message",
            json!({"to": "supervisor", "text": "The schema is ready.\nIt needs a review."}),
        ),
        ready(),
    ]);
    scene
        .handoff(&[
            "run",
            "--role",
            "managed-lead",
            "Plan the schema",
            "--branch",
            "schema",
        ])
        .ready();
    assert_snapshot!(on_a_terminal(&scene, "inbox"));
}

#[test]
fn a_repository_with_no_runs() {
    let lines = ["status", "log", "inbox", "stop", "prune --older-than 30d"];
    assert_snapshot!(each_on_a_terminal(&Scene::new(), &lines));
}

#[test]
fn the_roles() {
    assert_snapshot!(on_a_terminal(&Scene::new(), "roles"));
}

#[test]
fn the_help() {
    assert_snapshot!(Scene::new().handoff(&["--help"]).ok());
}

#[test]
fn typical_mistakes() {
    let lines = [
        "bstack",
        "bstack --resume",
        "bstack Task --timeout soon",
        "bstack Task --branch a..b",
        "bstack --task-file gone.md",
        "bstack Task --worktree ../home",
        "run --role bilder Task",
        "send nobody Hello",
        "remove nothing",
    ];
    assert_snapshot!(each_on_a_terminal(&Scene::new(), &lines));
}

#[test]
fn mistakes_in_the_config() {
    let scene = Scene::new();
    let mut shown = String::new();
    for config in ["[run]\ntimout = '1h'", "[run]\ntimeout = 'soon'", "[run"] {
        scene.configure("config.toml", config);
        shown += &on_a_terminal(&scene, "bstack Task");
    }
    assert_snapshot!(shown);
}

#[test]
fn the_summary_in_github_actions() {
    let mut scene = Scene::with(a_small_fix());
    let summary = scene.root.join("summary");
    scene.set("GITHUB_STEP_SUMMARY", &summary);
    scene
        .handoff(&["bstack", "Add notes", "--verify", "true"])
        .ready();
    assert_snapshot!(scene.steady(&scene.read(summary)));
}

#[test]
fn a_log_masks_the_secrets_of_env_files() {
    let scene = Scene::with([bash("cat .env"), ready()]);
    scene.sh("echo .env >.git/info/exclude; echo API_TOKEN=abcdef123456 >.env");
    scene.handoff(&["bstack", "Look"]).ready();
    for line in [&["log"][..], &["log", "--full"]] {
        assert_contains(scene.handoff(line).ok(), "API_TOKEN=***");
    }
}

#[test]
fn a_change_in_a_jobs_own_worktree_is_offered_for_shipping() {
    let scene = Scene::with([bash("touch export"), ready()]);
    let shown = on_a_terminal(&scene, "bstack 'Add CSV export' --branch csv");
    let hint = "Next: handoff diff csv\nThen: handoff ship csv\n";
    assert_contains(shown, hint);
    assert_contains(on_a_terminal(&scene, "status"), hint);
}

#[test]
fn a_desk_refuses_a_base_without_a_branch() {
    Scene::new()
        .handoff(&["desk", "--detach", "--resume", "--base", "main"])
        .rejected("pass --branch too");
}

#[test]
fn no_word_of_the_agents_takes_the_label_off_its_summary() {
    let scene = Scene::with([report("ready", "Kept it single-agent.")]);
    let result = scene.handoff(&["bstack", "Look"]).ready();
    assert_contains(text(&result["summary"]), "(bstack, single-agent)");
}
