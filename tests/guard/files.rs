use rustix::process::{Pid, Signal, kill_process};

use super::guarded::Guarded;
use crate::support::*;

#[test]
fn file_tools_keep_off_the_hooks_the_state_and_the_guard() {
    let mut scene = Scene::new();
    let state = scene.root.join("state");
    scene.set("HANDOFF_STATE_DIR", &state);
    scene.sh("git config core.hooksPath .husky/_; ln -s .git/hooks link; ln -s .git/hooks/pre-push dangling; ln -s /usr/bin away");
    let agent = Guarded::role(&scene, "builder");
    let url = format!("file://{}/.git/%68ooks/x", scene.repo.display());
    let setup = agent.folder.join("guard.json").display().to_string();
    let guarded = [
        ".git/hooks/pre-commit",
        "@.git/config",
        "~/../repo/.git/hooks/x",
        "link/x",
        "dangling",
        "away/../.git/hooks/x",
        ".husky/pre-commit",
        ".handoff/roles/judge.md",
        "../state/x",
        "~/.config/handoff/roles/builder.md",
        &url,
        &setup,
    ];
    for path in guarded {
        assert_contains(
            agent.hook("write", &json!({"path": path})).to_string(),
            "(guard-files)",
        );
    }
    let patch = "*** Begin Patch\n*** Update File: a\n*** Move to: .git/hooks/x\n*** End Patch";
    assert_contains(
        agent
            .hook("apply_patch", &json!({"patchText": patch}))
            .to_string(),
        "(guard-files)",
    );
    assert_contains(
        agent
            .hook("edit", &json!({"filePath": "link/x"}))
            .to_string(),
        "(guard-files)",
    );
    assert_contains(agent.hook("write", &json!({})).to_string(), "(undecided)");
    for path in [
        "src/new/a.rs",
        ".gitignore",
        ".github/workflows/ci.yml",
        ".git/info/exclude",
        "../state-of-things",
    ] {
        assert_eq!(
            agent.hook("edit", &json!({"path": path, "edits": [{"oldText": "a"}]})),
            json!({}),
            "{path}"
        );
    }
}

#[test]
fn a_read_only_role_has_no_way_around_the_sandbox() {
    let scene = Scene::new();
    let agent = Guarded::role(&scene, "judge");
    assert_contains(
        agent.hook("write", &json!({"path": "a"})).to_string(),
        "(read-only)",
    );
    assert_contains(
        agent
            .hook("powershell", &json!({"command": "ls"}))
            .to_string(),
        "(read-only)",
    );
}

#[test]
fn the_sandbox_gives_the_exit_code_without_waiting_for_background_jobs() {
    let scene = Scene::new();
    let finished = Guarded::role(&scene, "judge")
        .bash("sleep 600 &> /dev/null & echo $! >&2; exit 7")
        .unwrap();
    let job = Pid::from_raw(finished.stderr.trim().parse().unwrap()).unwrap();
    kill_process(job, Signal::KILL).expect("the job still runs");
    assert_eq!(finished.code, 7);
}

#[test]
fn a_refused_write_is_listed_whatever_the_program_prints() {
    let scene = Scene::new();
    let state = "stat -c '%n %s %a %y' *; git status --short";
    let before = scene.sh(state);
    let agent = Guarded::role(&scene, "judge");
    for write in [
        "open('README.md', 'a')",
        "open('new', 'x')",
        "os.mkdir('new')",
        "os.remove('README.md')",
        "os.rename('README.md', 'new')",
        "os.symlink('README.md', 'new')",
        "os.truncate('README.md', 0)",
        "os.open('README.md', os.O_RDONLY | os.O_TRUNC)",
        "os.chmod('README.md', 0o777)",
        "os.fchmod(os.open('README.md', os.O_RDONLY), 0o777)",
        "os.utime('README.md', (0, 0))",
        "open(os.path.expanduser('~/notes'), 'w')",
    ] {
        agent.blocks(
            "read-only",
            &format!("python3 -c \"import os; {write}\" 2> /dev/null"),
        );
    }
    assert_eq!(scene.sh(state), before);
}

#[test]
fn what_is_no_refused_write_is_not_listed() {
    let scene = Scene::new();
    scene.sh("touch module.py; touch -d tomorrow README.md; ln -s $PWD/README.md link");
    let agent = Guarded::role(&scene, "judge");
    agent.allows("echo 'open: Permission denied' >&2; ! ./README.md");
    agent.allows("git status; git diff; python3 -c 'import module, os; os.makedirs(\".git\", exist_ok=True)'");
    agent.allows("cp -a . $TMPDIR/copy; chmod -R u+x $TMPDIR/copy; rm -r $TMPDIR/copy");
}

#[test]
fn a_background_job_can_still_write_its_scratch_files() {
    let scene = Scene::new();
    let agent = Guarded::role(&scene, "judge");
    agent.allows("cd $TMPDIR; mkfifo go done; (read < go; echo written > file; cat file > done) &> /dev/null &");
    assert_eq!(agent.allows("cd $TMPDIR; echo > go; cat done"), "written");
}

#[test]
fn a_result_file_or_state_folder_in_the_worktree_is_never_staged() {
    let mut scene = Scene::new();
    scene.set("HANDOFF_STATE_DIR", "state [1]");
    scene.write(scene.home.join(".config/git/ignore"), "*.log");
    let before = scene.read(".git/config") + &scene.read(".git/info/exclude");
    let agent = Guarded::start(
        &scene,
        "run --role builder --result-file out/result.json task",
    );
    assert_eq!(
        agent.allows("touch a a.log; git add -A; git clean -qfd; git status --short"),
        "A  a"
    );
    assert!(scene.exists("out/result.json"));
    assert_eq!(
        agent.allows("git init -q ../other; cp -r out ../other; git -C ../other status --short"),
        "?? out/"
    );
    assert_eq!(
        scene.read(".git/config") + &scene.read(".git/info/exclude"),
        before
    );
}

#[test]
fn a_guard_that_cannot_read_its_files_blocks() {
    let scene = Scene::new();
    let agent = Guarded::role(&scene, "builder");
    let finished = agent.script("echo > \"$GIT_EXEC_PATH/../guard.json\"; git status");
    assert_eq!((finished.code, finished.stdout.as_str()), (1, ""));
    assert_contains(finished.stderr, "(undecided)");
}

#[test]
fn a_read_only_roles_temp_folder_goes_with_the_call_or_after_a_kill_with_the_next_run() {
    let scene = Scene::with([bash("touch $TMPDIR/a; echo -n $TMPDIR"), ready()]);
    let left = Guarded::role(&scene, "judge").allows("touch $TMPDIR/a; echo $TMPDIR");
    assert!(scene.exists(&left));
    scene.handoff(&["run", "--role", "judge", "Review"]).ready();
    let own = scene.last_request().last("tool");
    assert!(
        own.starts_with("/tmp/handoff-") && !scene.exists(&own) && !scene.exists(&left),
        "{own} {left}"
    );
}

#[test]
fn a_read_only_shell_outlasts_an_upgrade() {
    let scene = Scene::new();
    let agent = Guarded::role(&scene, "judge");
    // A hard link needs the file system of the build.
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let installed = folder.path().join("handoff");
    std::fs::hard_link(HANDOFF, &installed).unwrap();
    let (stdin, mut questions) = std::io::pipe().unwrap();
    let mut hook = scene.command(&installed);
    let hook = Running::start(hook.arg("__guard-hook").arg(&agent.folder).stdin(stdin));

    std::fs::remove_file(&installed).unwrap();
    std::fs::hard_link(HANDOFF, &installed).unwrap();
    let question = json!({"tool": "bash", "input": {"command": "echo alive"}, "cwd": scene.repo});
    serde_json::to_writer(&mut questions, &question).unwrap();
    drop(questions);

    let answer = hook.wait().json();
    assert_eq!(scene.sh(answer["command"].as_str().unwrap()), "alive");
}
