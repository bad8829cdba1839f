//! What a check's command line runs: scripts of the repository, and the tasks of task runners.

use std::collections::BTreeSet;
use std::path::{Component, Path};

use super::command_line;
use super::test_forms::{file_name, is_test_path};

/// Gives the text of a file, by its path from the checkout's root.
pub type ReadFile<'a> = &'a dyn Fn(&str) -> Option<String>;

const INTERPRETERS: [&str; 13] = [
    "sh", "bash", "dash", "zsh", "source", ".", "python", "python3", "node", "tsx", "ruby", "perl",
    "php",
];

/// Words that only pass the rest of the command on.
const WRAPPERS: [&str; 14] = [
    "env", "exec", "time", "timeout", "nice", "command", "npx", "uv", "poetry", "run", "if",
    "then", "do", "{",
];

const FOLDER_OPTIONS: [&str; 5] = ["-C", "--prefix", "--dir", "--cwd", "--directory"];

/// Words that mark a script or task as a check, and not as part of what is checked.
const CHECK_WORDS: [&str; 5] = ["test", "check", "verify", "lint", "spec"];

/// How a runner's file holds its tasks.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Layout {
    /// In this object of a JSON file.
    Json(&'static str),
    /// In this table of a TOML file.
    Toml(&'static str),
    /// As a line `NAME:` and the lines indented below it.
    Recipes,
}

#[rustfmt::skip]
const RUNNERS: [(&[&str], &[&str], Layout); 10] = [
    (&["npm", "pnpm", "yarn", "bun"], &["package.json"], Layout::Json("scripts")),
    (&["composer"], &["composer.json"], Layout::Json("scripts")),
    (&["deno"], &["deno.json"], Layout::Json("tasks")),
    (&["make", "gmake"], &["GNUmakefile", "makefile", "Makefile"], Layout::Recipes),
    (&["just"], &["justfile", "Justfile", ".justfile"], Layout::Recipes),
    (&["task"], &["Taskfile.yml", "Taskfile.yaml"], Layout::Recipes),
    (&["cargo"], &[".cargo/config.toml"], Layout::Toml("alias")),
    (&["mise"], &["mise.toml", ".mise.toml"], Layout::Toml("tasks")),
    (&["poe"], &["pyproject.toml"], Layout::Toml("tool.poe.tasks")),
    (&["pdm"], &["pyproject.toml"], Layout::Toml("tool.pdm.scripts")),
];

/// Something in the repository that a command line runs.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Runnable {
    pub path: String,
    /// `None` for a script, which is the whole file.
    task: Option<RunnerTask>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct RunnerTask {
    name: String,
    layout: Layout,
}

impl Runnable {
    /// What `line` runs itself. Some of it may not exist.
    pub fn named_by(line: &str, read: ReadFile) -> Vec<Self> {
        named_in(line, "", read)
    }

    /// The scripts and tasks of the checks `lines`, and the further checks that those call. Test files are left out.
    pub fn behind(lines: &[String], read: ReadFile) -> BTreeSet<Self> {
        let mut found = BTreeSet::new();
        let mut pending: Vec<Self> = lines
            .iter()
            .flat_map(|line| Self::named_by(line, read))
            .collect();
        while let Some(runnable) = pending.pop() {
            if found.contains(&runnable) || runnable.is_test_file() {
                continue;
            }
            if let Some(text) = runnable.text(read) {
                let called = runnable.calls(&text, read);
                pending.extend(called.into_iter().filter(Self::is_named_as_a_check));
                found.insert(runnable);
            }
        }
        found
    }

    /// Its own text, without the rest of a runner's file.
    pub fn text(&self, read: ReadFile) -> Option<String> {
        let file = read(&self.path)?;
        let Some(task) = &self.task else {
            return Some(file);
        };
        let (document, table): (serde_json::Value, _) = match task.layout {
            Layout::Recipes => return recipe(&file, &task.name),
            Layout::Json(table) => (serde_json::from_str(&file).ok()?, table),
            Layout::Toml(table) => (toml_edit::de::from_str(&file).ok()?, table),
        };
        let tasks = document.pointer(&format!("/{}", table.replace('.', "/")))?;
        let value = tasks.get(&task.name)?;
        Some(match value.as_str() {
            Some(command) => command.to_owned(),
            None => value.to_string(),
        })
    }

    pub fn label(&self) -> String {
        match &self.task {
            Some(task) => format!("`{}` in {}", task.name, self.path),
            None => self.path.clone(),
        }
    }

    fn calls(&self, text: &str, read: ReadFile) -> Vec<Self> {
        let Some(task) = &self.task else {
            return named_in(text, "", read);
        };
        let folder = self.path.rsplit_once('/').unwrap_or_default().0;
        let mut called = named_in(text, folder, read);
        if task.layout == Layout::Recipes {
            for heading in text.lines().filter(|line| defines(line, &task.name)) {
                let prerequisites = heading.split_once(':').unwrap_or_default().1;
                for name in prerequisites.split_whitespace() {
                    called.push(Self::task(&self.path, name, task.layout));
                }
            }
        }
        called
    }

    fn task(path: &str, name: &str, layout: Layout) -> Self {
        let name = name.to_owned();
        Self {
            path: path.to_owned(),
            task: Some(RunnerTask { name, layout }),
        }
    }

    fn is_named_as_a_check(&self) -> bool {
        let name = match &self.task {
            Some(task) => &task.name,
            None => file_name(&self.path),
        };
        CHECK_WORDS.iter().any(|word| name.contains(word))
    }

    /// `test_sum.sh` and `tests/sum.sh` are tests, while `test.sh`, `e2e.sh` and `tests/run.py` start them.
    fn is_test_file(&self) -> bool {
        let (folder, name) = self.path.rsplit_once('/').unwrap_or(("", &self.path));
        if self.task.is_some() || is_named_as_a_runner(name) {
            return false;
        }
        is_test_path(folder) || is_named_as_a_test(name)
    }
}

fn is_named_as_a_runner(name: &str) -> bool {
    const NAMES: [&str; 5] = ["test", "tests", "test.sh", "tests.sh", "test.bash"];
    NAMES.contains(&name)
        || name.starts_with("run")
        || name.starts_with("check")
        || name.split(['.', '_', '-']).any(|word| word == "all")
}

/// These are the names by which test runners find their files.
fn is_named_as_a_test(name: &str) -> bool {
    const STARTS: [&str; 3] = ["test_", "test.", "tests."];
    const PARTS: [&str; 5] = ["_test.", "_spec.", ".test.", ".spec.", "Test."];
    STARTS.iter().any(|start| name.starts_with(start))
        || PARTS.iter().any(|part| name.contains(part))
}

fn named_in(shell_text: &str, folder: &str, read: ReadFile) -> Vec<Runnable> {
    let mut folder = folder.to_owned();
    let mut found = Vec::new();
    for words in command_line::commands(&shell_text.replace("$(MAKE)", "make")) {
        let words: Vec<&str> = words
            .iter()
            .map(String::as_str)
            .skip_while(|word| is_preamble(word))
            .collect();
        match words[..] {
            [] => {}
            ["cd", target] => folder = joined(&folder, target),
            ["sh" | "bash", "-c" | "-ec" | "-lc", inner, ..] => {
                found.extend(named_in(inner, &folder, read));
            }
            [program, ref arguments @ ..] => {
                found.extend(script(program, arguments, &folder));
                found.extend(tasks(program, arguments, &folder, read));
            }
        }
    }
    found
}

/// A variable's assignment, a wrapper, or a wrapper's option or time limit.
fn is_preamble(word: &str) -> bool {
    let is_argument = word.starts_with(|first: char| first == '-' || first.is_ascii_digit());
    WRAPPERS.contains(&word) || word.contains('=') || is_argument
}

fn script(program: &str, arguments: &[&str], folder: &str) -> Option<Runnable> {
    let path = if INTERPRETERS.contains(&file_name(program)) {
        let (options, rest) = arguments.split_at(
            arguments
                .iter()
                .take_while(|word| word.starts_with('-'))
                .count(),
        );
        // With these, the file is what is being checked.
        if options
            .iter()
            .any(|option| ["-n", "-c", "-l", "-m", "--check"].contains(option))
        {
            return None;
        }
        rest.first()?
    } else if program.contains('/') {
        program
    } else {
        return None;
    };
    Some(Runnable {
        path: joined(folder, path),
        task: None,
    })
}

fn tasks(program: &str, arguments: &[&str], folder: &str, read: ReadFile) -> Vec<Runnable> {
    let Some((_, files, layout)) = RUNNERS.iter().find(|runner| runner.0.contains(&program)) else {
        return Vec::new();
    };
    let mut folder = folder.to_owned();
    let mut names = Vec::new();
    let mut words = arguments.iter().flat_map(|word| word.splitn(2, '='));
    while let Some(word) = words.next() {
        match word {
            "--" => break,
            _ if FOLDER_OPTIONS.contains(&word) => {
                folder = joined(&folder, words.next().unwrap_or_default());
            }
            _ if word.starts_with('-') => {}
            "t" if program == "npm" => names.push("test".to_owned()),
            _ => names.push(word.to_owned()),
        }
    }
    for file in *files {
        let path = joined(&folder, file);
        if let Some(text) = read(&path) {
            if names.is_empty() && *layout == Layout::Recipes {
                names.extend(first_recipe(&text));
            }
            // Words such as `run` name no task, and so have no text.
            let tasks = names
                .iter()
                .map(|name| Runnable::task(&path, name, *layout));
            return tasks.collect();
        }
    }
    Vec::new()
}

/// The names that a line of a Makefile, justfile or Taskfile defines.
fn recipe_names(line: &str) -> Vec<&str> {
    let Some((names, _)) = line.split_once(':') else {
        return Vec::new();
    };
    if line.starts_with(['\t', '#']) || sets_a_variable(line) {
        return Vec::new();
    }
    let names = names.trim_start_matches('@').split_whitespace();
    names.take_while(|name| !name.contains('=')).collect()
}

fn defines(line: &str, name: &str) -> bool {
    recipe_names(line).contains(&name)
}

/// A variable's value may hold a colon, as a URL does, and so may its operator.
fn sets_a_variable(line: &str) -> bool {
    const KEYWORDS: [&str; 4] = ["export", "override", "set", "alias"];
    let Some((before, _)) = line.split_once('=') else {
        return false;
    };
    let variable = before.trim_end_matches([':', '?', '+', '!']);
    if variable.contains(':') {
        return false;
    }
    // In a justfile, a recipe's name and a parameter come before a default value.
    match variable.split_whitespace().collect::<Vec<_>>()[..] {
        [_] => true,
        [first, _] => KEYWORDS.contains(&first),
        _ => false,
    }
}

fn first_recipe(file: &str) -> Option<String> {
    let mut names = file.lines().flat_map(recipe_names);
    names.find(|name| !name.starts_with('.')).map(str::to_owned)
}

/// A recipe's headings with their bodies, without comments and blank lines. make lets a target have many headings.
fn recipe(file: &str, name: &str) -> Option<String> {
    let mut kept = Vec::new();
    let mut heading = None;
    for line in file.lines() {
        let code = line.trim();
        if code.is_empty() || code.starts_with('#') {
            continue;
        }
        if heading.is_some_and(|heading| indent(line) > indent(heading)) {
            kept.push(code);
        } else if defines(line, name) {
            heading = Some(line);
            kept.push(code);
        } else {
            heading = None;
        }
    }
    if kept.is_empty() {
        return None;
    }
    Some(kept.join("\n"))
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

/// `path` as seen from the checkout's root, without `.` and `..`.
pub fn joined(folder: &str, path: &str) -> String {
    let whole = Path::new(folder).join(path);
    let mut parts = Vec::new();
    for component in whole.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if !parts.is_empty() => drop(parts.pop()),
            other => parts.push(other.as_os_str().to_string_lossy()),
        }
    }
    parts.join("/")
}
