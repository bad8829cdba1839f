//! A scratch home, a repository with a bare remote, and a scripted model.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;

use tempfile::TempDir;

use super::{Finished, Model, Request, Running, Value, json};

pub const HANDOFF: &str = env!("CARGO_BIN_EXE_handoff");

/// Patterns for ids and times, with what stands for each in a snapshot.
const UNSTEADY: [(&str, &str); 4] = [
    (
        r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}",
        "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx",
    ),
    (r"\d{4}-\d\d-\d\dT[\d:.]+Z", "YYYY-MM-DDThh:mm:ssZ"),
    (r"\d{4}-\d\d-\d\d \d\d:\d\d", "YYYY-MM-DD hh:mm"),
    (r"\b\d+:\d\d\b", "m:ss"),
];

/// Where `scripts/setup` put the pinned programs.
pub fn tools() -> PathBuf {
    let tools = Path::new(env!("CARGO_MANIFEST_DIR")).join(".tools");
    assert!(
        tools.join("bin/pi").exists(),
        "Pi is not installed; run the tests with scripts/test"
    );
    tools
}

pub struct Scene {
    /// Holds everything else.
    pub root: PathBuf,
    pub home: PathBuf,
    /// A clone on the branch `feature`, with a `README.md`. `main` and `feature` track the remote's.
    pub repo: PathBuf,
    /// The bare `origin`.
    pub remote: PathBuf,
    /// All the variables that children get. `root/bin` leads PATH.
    pub env: BTreeMap<String, OsString>,
    model: OnceLock<Model>,
    _folder: TempDir,
}

impl Scene {
    pub fn new() -> Self {
        // Every root has the same length, so that a snapshot's columns have the same width.
        let folder = tempfile::Builder::new()
            .prefix("handoff-")
            .tempdir_in("/tmp")
            .unwrap();
        let root = folder.path().canonicalize().unwrap();
        let home = root.join("home");
        let path = format!(
            "{}/bin:{}/bin:/usr/local/bin:/usr/bin:/bin",
            root.display(),
            tools().display()
        );
        let mut scene = Self {
            repo: root.join("repo"),
            remote: root.join("origin.git"),
            env: BTreeMap::new(),
            model: OnceLock::new(),
            home: home.clone(),
            root,
            _folder: folder,
        };
        scene
            .set("HOME", &home)
            .set("PATH", path)
            .set("PI_OFFLINE", "1")
            .set("GIT_CONFIG_NOSYSTEM", "1");
        if let Some(pi) = std::env::var_os("HANDOFF_TEST_PI") {
            scene.set("HANDOFF_PI_BIN", pi);
        }
        scene.write(
            home.join(".gitconfig"),
            "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n",
        );
        scene.write("README.md", "# Project\n");
        scene.sh("git init -q --bare ../origin.git && git init -q && git add . && git commit -qm start && git branch feature
            git remote add origin \"$(dirname \"$PWD\")/origin.git\" && git push -qu origin main feature && git switch -q feature");
        scene
    }

    /// A scene whose model gives these replies, in order.
    pub fn with(replies: impl IntoIterator<Item = Value>) -> Self {
        let scene = Self::new();
        scene.script(replies);
        scene
    }

    pub fn set(&mut self, name: &str, value: impl AsRef<OsStr>) -> &mut Self {
        self.env.insert(name.into(), value.as_ref().into());
        self
    }

    /// Adds replies to the model's script.
    pub fn script(&self, replies: impl IntoIterator<Item = Value>) {
        self.model().push(replies);
    }

    /// Starts the model on first use, and gives Pi `scripted/m1` (the default), `m2` and `m3`, with no retries.
    pub fn model(&self) -> &Model {
        self.model.get_or_init(|| {
            let model = Model::start(&self.root);
            let cost = json!({"input": 125, "output": 1250, "cacheRead": 0, "cacheWrite": 0});
            let models = ["m1", "m2", "m3"].map(|id| json!({"id": id, "cost": cost, "contextWindow": 10_000_000}));
            let provider =
                json!({"baseUrl": model.url, "api": "openai-completions", "apiKey": "none", "models": models});
            self.write(
                self.home.join(".pi/agent/models.json"),
                json!({"providers": {"scripted": provider}}).to_string(),
            );
            self.pi_settings(&json!({"enabled": false}));
            model
        })
    }

    pub fn pi_settings(&self, retry: &Value) {
        let settings = json!({"defaultProvider": "scripted", "defaultModel": "m1", "retry": retry});
        self.write(
            self.home.join(".pi/agent/settings.json"),
            settings.to_string(),
        );
    }

    /// Makes the stages run on opencode, offline and with the scripted model.
    pub fn use_opencode(&mut self) {
        let options = json!({"baseURL": self.model().url, "apiKey": "none"});
        let provider =
            json!({"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"m1": {}}});
        let config = json!({"provider": {"scripted": provider}, "model": "scripted/m1", "share": "disabled"});
        self.write(
            self.home.join(".config/opencode/opencode.json"),
            config.to_string(),
        );
        self.configure("config.toml", "[bstack]\nharness = 'opencode'");
        for feature in [
            "AUTOUPDATE",
            "MODELS_FETCH",
            "LSP_DOWNLOAD",
            "DEFAULT_PLUGINS",
        ] {
            self.set(&format!("OPENCODE_DISABLE_{feature}"), "1");
        }
        self.set("npm_config_offline", "true");
    }

    /// Points gh at `o/r` on the fake GitHub that `proxy` serves.
    pub fn use_github(&mut self, proxy: &str) {
        self.set("HTTP_PROXY", proxy)
            .set("NO_PROXY", "127.0.0.1")
            .set("GH_HOST", "github.localhost");
        self.set("GH_REPO", "o/r")
            .set("GH_TOKEN", "fake-token")
            .set("GH_NO_UPDATE_NOTIFIER", "1")
            .set("GH_TELEMETRY", "0");
        if let Some(folder) = std::env::var_os("HANDOFF_TEST_GH_DIR") {
            let path = [folder, self.env["PATH"].clone()].join(":".as_ref());
            self.set("PATH", path);
        }
    }

    pub fn requests(&self) -> Vec<Request> {
        self.model().requests()
    }

    pub fn last_request(&self) -> Request {
        self.requests().pop().unwrap()
    }

    /// A program in the repository, with the scene's variables alone.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .env_clear()
            .envs(&self.env)
            .current_dir(&self.repo)
            .stdin(Stdio::null());
        command
    }

    #[track_caller]
    pub fn handoff(&self, args: &[&str]) -> Finished {
        self.start(args).wait()
    }

    pub fn handoff_in(&self, folder: impl AsRef<Path>, args: &[&str]) -> Finished {
        Finished::of(
            self.command(HANDOFF)
                .current_dir(self.repo.join(folder))
                .args(args),
        )
    }

    pub fn start(&self, args: &[&str]) -> Running {
        Running::start(self.command(HANDOFF).args(args))
    }

    /// Runs a script that must succeed, as the person would, and gives its trimmed stdout.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        Finished::of(self.command("bash").args(["-ec", script]))
            .ok()
            .trim()
            .to_owned()
    }

    /// Replaces what differs from one run to the next with a placeholder of the same width.
    pub fn steady(&self, text: &str) -> String {
        let mut text = text
            .replace(self.root.to_str().unwrap(), "/tmp/handoff-XXXXXX")
            .replace("\r\n", "\n")
            .replace('\x1b', "^[");
        for (pattern, placeholder) in UNSTEADY {
            let pattern = regex_lite::Regex::new(pattern).unwrap();
            text = pattern.replace_all(&text, placeholder).into_owned();
        }
        text
    }

    /// Paths are relative to the repository.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.repo.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    #[track_caller]
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.repo.join(path)).unwrap()
    }

    pub fn exists(&self, path: impl AsRef<Path>) -> bool {
        self.repo.join(path).exists()
    }

    /// Writes a file in handoff's config folder.
    pub fn configure(&self, name: &str, content: impl AsRef<[u8]>) {
        self.write(self.home.join(".config/handoff").join(name), content);
    }

    /// Puts a bash script first on PATH.
    pub fn program(&self, name: &str, script: &str) -> PathBuf {
        let draft = self.root.join("draft");
        let path = self.root.join("bin").join(name);
        fs::write(&draft, format!("#!/bin/bash\n{script}\n")).unwrap();
        // Copied by another process: a file that any thread here has open for writing cannot be run.
        Finished::of(Command::new("install").arg("-D").args([&draft, &path])).ok();
        path
    }

    /// Puts the scene inside a stand-in for Herdr, which lists its arguments in `~/herdr`.
    pub fn use_herdr(&mut self) {
        self.program(
            "herdr",
            r#"printf '%s\n' "$@" >> ~/herdr; echo '{"result":{"root_pane":{"pane_id":"w1:p1"}}}'"#,
        );
        self.set("HERDR_ENV", "1");
    }

    /// Puts a script in front of the real Pi, which it knows as `$PI`.
    pub fn wrap_pi(&mut self, script: &str) {
        let real = std::env::var_os("HANDOFF_TEST_PI")
            .map_or_else(|| tools().join("bin/pi"), PathBuf::from);
        let wrapper = self.program("pi-wrapper", &format!("PI='{}'\n{script}", real.display()));
        self.set("HANDOFF_PI_BIN", wrapper);
    }

    /// Waits for a file, which is how a scripted tool call shows that it has begun.
    #[track_caller]
    pub fn await_file(&self, path: impl AsRef<Path>) {
        super::eventually(&format!("{} exists", path.as_ref().display()), || {
            self.exists(&path)
        });
    }

    pub fn status(&self) -> Value {
        self.handoff(&["status", "--json"]).json()
    }

    /// The folder of the run that gave `result`, in the default state folder.
    pub fn run_folder(&self, result: &Value) -> PathBuf {
        self.repo
            .join(".git/handoff/runs")
            .join(super::text(&result["session_id"]))
    }

    /// The id and command line of each live process that has this scene's home.
    pub fn processes(&self) -> Vec<(i32, String)> {
        let mark = format!("HOME={}\0", self.home.display());
        let read = |pid, name| {
            fs::read(format!("/proc/{pid}/{name}"))
                .map(|b| String::from_utf8_lossy(&b).into_owned())
        };
        let pids = fs::read_dir("/proc")
            .unwrap()
            .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
        pids.filter(|&pid| read(pid, "environ").is_ok_and(|environ| environ.contains(&mark)))
            .filter_map(|pid| {
                Some((
                    pid,
                    read(pid, "cmdline")
                        .ok()?
                        .replace('\0', " ")
                        .trim()
                        .to_owned(),
                ))
            })
            .collect()
    }
}
