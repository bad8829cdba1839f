//! What `handoff schedule` prints, installs and refuses.

use super::schedulers::{
    self, CRONTAB, UNITS, assert_systemd_accepts_the_units, installed_service, schedule,
};
use crate::support::{HANDOFF, Scene, assert_contains};

const JOB: &[&str] = &["bstack", "Tidy up", "--resume", "--name", "tidy"];

fn scene() -> Scene {
    let scene = Scene::new();
    schedulers::fake(&scene);
    scene
}

#[track_caller]
fn install(scene: &Scene, options: &str, command: &[&str]) -> String {
    schedule(scene, &format!("{options} --install"), command)
        .ok()
        .trim()
        .strip_prefix("Installed ")
        .unwrap()
        .into()
}

#[test]
fn printing_installs_nothing_and_writes_no_secret() {
    let mut scene = scene();
    scene
        .set("ANTHROPIC_API_KEY", "sk-not-for-units")
        .set("XDG_STATE_HOME", "/var/state")
        .set("HANDOFF_STATE_DIR", "../state");
    scene.write("docs/job.md", "Tidy up");
    let words = [
        "schedule",
        "--every",
        "15m",
        "--",
        "bstack",
        "--resume",
        "--task-file=job.md",
        "--verify=-x",
        "-q",
    ];
    let printed = scene.handoff_in("docs", &words);
    let repo = scene.repo.display();
    for part in [
        format!("\nWorkingDirectory={repo}\n"),
        format!("\nEnvironment=HANDOFF_STATE_DIR={repo}/docs/../state\n"),
        format!(
            "\nExecStart={HANDOFF} bstack --task-file {repo}/docs/job.md --verify=-x --resume --quiet\n"
        ),
        "\nEnvironment=XDG_STATE_HOME=/var/state\n".into(),
        "\nSuccessExitStatus=75\n".into(),
        "\nOOMPolicy=continue\n".into(),
        "\nOnCalendar=*:0/15\nPersistent=true\n".into(),
    ] {
        assert_contains(printed.ok(), &part);
    }
    assert!(!printed.stdout.contains("sk-not-for-units"));
    assert_eq!(scene.sh("ls -A ~"), ".gitconfig");

    let refused = schedule(&scene, "--every 1h", &["bstack", "Use sk-not-for-units"]);
    refused.rejected("`Use ***` holds a secret");
}

#[test]
fn each_interval_is_even_or_refused() {
    let scene = scene();
    for (every, cron, systemd) in [
        ("1m", Some("*/1 * * * *"), "OnCalendar=*:0/1"),
        ("60m", Some("0 */1 * * *"), "OnCalendar=0/1:00"),
        ("6h", Some("0 */6 * * *"), "OnCalendar=0/6:00"),
        ("24h", Some("0 0 * * *"), "OnCalendar=daily"),
        ("7d", Some("0 0 * * 1"), "OnCalendar=weekly"),
        ("90m", None, "OnCalendar=*:0/30"),
        ("3d", None, "OnCalendar=daily"),
    ] {
        let id = install(&scene, &format!("--every {every}"), JOB);
        assert_contains(
            scene.read(format!("{UNITS}/{id}.timer")),
            &format!("\n{systemd}\n"),
        );
        assert_systemd_accepts_the_units(&scene);
        let line = schedule(&scene, &format!("--every {every} --cron"), JOB);
        match cron {
            Some(times) => assert_eq!(line.ok().split_once(" cd ").unwrap().0, times),
            None => line.rejected(&format!("cron cannot repeat every {every}")),
        }
    }
    for every in ["0", "30s", "90s"] {
        schedule(&scene, &format!("--every {every}"), JOB).rejected("whole minutes");
    }
}

#[test]
fn an_uneven_interval_ticks_only_once_it_is_due() {
    let scene = scene();
    let id = install(&scene, "--every 3d", JOB);
    let service = installed_service(&scene);
    let stamp = format!("~/.local/state/handoff/timers/{id}");
    assert!(schedulers::is_due(&service), "the first tick");
    assert!(!schedulers::is_due(&service), "a login just after it");
    scene.sh(&format!("touch -d '2 days ago' {stamp}"));
    assert!(!schedulers::is_due(&service));
    scene.sh(&format!("touch -d '71 hours ago' {stamp}"));
    assert!(schedulers::is_due(&service));

    scene.handoff(&["schedule", "--remove", &id]).ok();
    assert_eq!(scene.sh("find ~/.local -type f"), "");
}

#[test]
fn mises_shims_come_before_its_wrappers() {
    let mut scene = scene();
    scene.sh("mkdir -p ~/.local/bin ~/.local/share/mise/{shims,installs/node/24/bin}");
    let local = scene.home.join(".local").display().to_string();
    scene.set(
        "PATH",
        format!("{local}/bin:.:/gone:{local}/share/mise/installs/node/24/bin:/usr/bin:{local}/share/mise/shims"),
    );
    let path = format!("\nEnvironment=PATH={local}/share/mise/shims:{local}/bin:/usr/bin:/bin\n");
    assert_contains(schedule(&scene, "--every 1h", JOB).ok(), &path);
}

#[test]
fn a_command_that_could_never_run_is_refused_now() {
    let scene = scene();
    let long = "word ".repeat(200);
    for (command, cause) in [
        (&["status"][..], "only work, bstack, autopilot and run"),
        (&["bstack", "x", "--timout", "1h"], "--timeout"),
        (&["bstack", "--resume", "Tidy up"], "not a session id"),
        (&["run", "x"], "--role"),
        (&["bstack", "--resume"], "no job to repeat"),
        (&["bstack", "--task-file", "-"], "no stdin"),
        (&["bstack", "--task-file", "gone.md"], "gone.md"),
        (
            &["bstack", "x", "--worktree", "../home"],
            "not a git checkout",
        ),
        (&["bstack", "two\nlines"], "--task-file"),
        (&["bstack", &long], "cron takes 998"),
    ] {
        schedule(&scene, "--every 1h --cron --install", command).rejected(cause);
    }
    scene.sh("git switch -q --detach");
    schedule(&scene, "--every 1h --cron --install", JOB).rejected("pass --branch");
    assert!(!scene.exists(CRONTAB));
}

#[test]
fn systemd_timers_are_installed_replaced_listed_and_removed() {
    let scene = scene();
    scene.write(format!("{UNITS}/handoff-mine.timer"), "[Timer]\n");
    let id = install(&scene, "--every 1h", JOB);
    assert_eq!(install(&scene, "--every 2h", JOB), id);
    let listed = format!(
        "{id}  systemd: handoff bstack every 2h in {}\n",
        scene.repo.display()
    );
    assert_eq!(scene.handoff(&["schedule", "--list"]).ok(), listed);
    assert_contains(
        installed_service(&scene),
        " bstack --resume --name tidy -- \"Tidy up\"\n",
    );

    scene
        .handoff(&["schedule", "--remove", "handoff-mine"])
        .rejected("there is no timer");
    assert_eq!(
        scene.handoff(&["schedule", "--remove", "tidy"]).ok(),
        format!("Removed {id}\n")
    );
    assert_eq!(scene.sh(&format!("ls {UNITS}")), "handoff-mine.timer");
    let enable = format!("--user daemon-reload\n--user enable --now {id}.timer\n");
    let calls = format!("{enable}{enable}--user disable --now {id}.timer\n--user daemon-reload\n");
    assert_eq!(scene.read("../home/systemctl.log"), calls);
}

#[test]
fn the_persons_crontab_lines_stay_as_they_are() {
    let scene = scene();
    let theirs = b"# caf\xe9\nMAILTO=me\n0 * * * * backup";
    scene.write(CRONTAB, theirs);
    let id = install(&scene, "--every 1h --cron", JOB);
    install(&scene, "--every 2h --cron", JOB);
    scene.sh("git worktree add -q ../other main");
    let other = install(
        &scene,
        "--every 1d --cron",
        &[JOB, &["--worktree", "../other"]].concat(),
    );
    assert_eq!(
        scene.sh(&format!("tail -n +4 {CRONTAB} | cut -d' ' -f2")),
        "*/2\n0"
    );
    assert_contains(
        scene.handoff(&["schedule", "--list"]).ok(),
        &format!("{id}  cron: 0 */2 * * * cd "),
    );

    scene
        .handoff(&["schedule", "--remove", "tidy"])
        .rejected(&other);
    scene.handoff(&["schedule", "--remove", &id]).ok();
    scene.handoff(&["schedule", "--remove", "tidy"]).ok();
    assert_eq!(
        std::fs::read(scene.repo.join(CRONTAB)).unwrap(),
        [&theirs[..], b"\n"].concat()
    );
}

#[test]
fn a_scheduler_that_fails_is_left_as_it_was() {
    let scene = Scene::new();
    scene.program("systemctl", "echo 'Failed to connect to bus' >&2; exit 1");
    scene.program(
        "crontab",
        "[[ $1 == -l ]] || touch ~/written; echo 'Input/output error' >&2; exit 1",
    );
    schedule(&scene, "--every 1h --install", JOB).rejected("Failed to connect to bus");
    schedule(&scene, "--every 1h --install --cron", JOB).rejected("Input/output error");
    assert_eq!(scene.sh("find ~ -type f -not -name .gitconfig"), "");
}

#[test]
fn timers_of_work_with_different_sources_stand_side_by_side() {
    let scene = scene();
    install(&scene, "--every 1h", &["work", "--label", "bugs"]);
    install(&scene, "--every 1h", &["work", "--beads"]);
    let listed = scene.handoff(&["schedule", "--list"]);
    assert_contains(listed.ok(), "handoff-work-label-bugs-");
    assert_contains(listed.ok(), "handoff-work-beads-");
}

#[test]
fn installing_again_replaces_a_timer_in_the_other_scheduler() {
    let scene = scene();
    for options in ["--every 1h", "--every 1h --cron", "--every 1h"] {
        install(&scene, options, JOB);
        let listed = scene.handoff(&["schedule", "--list"]);
        assert_eq!(listed.ok().lines().count(), 1, "{options}");
    }
}
