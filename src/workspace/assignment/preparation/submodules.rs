//! Making the submodules of a job's worktree.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use crate::git;
use crate::process::helper::Helper;

struct DeclaredSubmodule {
    name: String,
    path: String,
}

/// Initialises the submodules that `main` has initialised, and theirs in turn.
pub fn initialise(main: &Path, worktree: &Path) -> Result<()> {
    for submodule in declared_in(worktree)? {
        let original = main.join(&submodule.path);
        if original.join(".git").exists() {
            submodule.check_out(&original, worktree)?;
            initialise(&original, &worktree.join(&submodule.path))?;
        }
    }
    Ok(())
}

fn declared_in(root: &Path) -> Result<Vec<DeclaredSubmodule>> {
    if !root.join(".gitmodules").exists() {
        return Ok(Vec::new());
    }
    let listing = git::command(root)
        .args(["config", "-z", "--file=.gitmodules"])
        .args(["--get-regexp", r"^submodule\..*\.path$"])
        .answer()?;
    Ok(listing
        .unwrap_or_default()
        .split('\0')
        .filter_map(DeclaredSubmodule::parse)
        .collect())
}

impl DeclaredSubmodule {
    fn parse(setting: &str) -> Option<Self> {
        let (key, path) = setting.split_once('\n')?;
        let name = key.strip_prefix("submodule.")?.strip_suffix(".path")?;
        let is_inside = Path::new(path)
            .components()
            .all(|part| matches!(part, std::path::Component::Normal(_)));
        if path.is_empty() || !is_inside {
            return None;
        }
        Some(Self {
            name: name.to_owned(),
            path: path.to_owned(),
        })
    }

    /// Clones from `original`, which needs no network and has the person's unpushed commits too.
    /// The submodule's own remote is asked only for a commit that `original` lacks.
    fn check_out(&self, original: &Path, worktree: &Path) -> Result<()> {
        self.command("init", git::command(worktree)).bytes()?;
        let from_original = git::command(worktree)
            .args(["-c", "protocol.file.allow=always", "-c"])
            .arg(format!(
                "submodule.{}.url={}",
                self.name,
                original.display()
            ));
        let is_done = self.command("update", from_original).answer()?.is_some();

        let folder = worktree.join(&self.path);
        let url = git::command(original)
            .args(["config", "remote.origin.url"])
            .answer()?;
        if let Some(url) = url
            && folder.join(".git").exists()
        {
            git::command(&folder)
                .args(["config", "--", "remote.origin.url", &url])
                .bytes()?;
        }
        if !is_done {
            self.command("update", git::command(worktree)).bytes()?;
        }
        Ok(())
    }

    fn command(&self, action: &str, git: Helper) -> Helper {
        git.args([
            "--literal-pathspecs",
            "submodule",
            "--quiet",
            action,
            "--",
            &self.path,
        ])
        .detached()
        .deadline(Duration::from_mins(30))
    }
}
