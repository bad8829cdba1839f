//! Where a job's branch starts: today's base, as the remote has it.

use std::time::Duration;

use anyhow::{Context, Result, bail};

use crate::git::{Checkout, Plumbing};
use crate::outcome::Refusal;
use crate::process::helper::Helper;
use crate::{stderr, text};

const USUAL_DEFAULTS: [&str; 2] = ["main", "master"];
const ASK_DEADLINE: Duration = Duration::from_secs(30);
const FETCH_DEADLINE: Duration = Duration::from_mins(2);

/// A fetch fails if another call updates the same ref, or adds a worktree, at that moment.
const FETCH_TRIES: usize = 3;

pub struct StartPoint {
    /// A remote's branch, which git then tracks, or a commit's id. It is `None` if the branch exists.
    pub new_from: Option<String>,
    /// It reads like `on fix, from origin/main (1a2b3c4)`.
    pub description: String,
}

/// A commit to start from, and the name by which it was found.
struct BaseCommit {
    name: String,
    id: String,
}

impl StartPoint {
    /// A new branch starts from `base`, else from the remote's branch of its name, else from the default branch.
    pub fn find(checkout: &Checkout, branch: &str, base: Option<&str>) -> Result<Self> {
        if BaseCommit::named(checkout, &format!("refs/heads/{branch}"))?.is_some() {
            return Ok(Self {
                new_from: None,
                description: format!("on the existing branch {branch}"),
            });
        }
        let found = BaseCommit::find(checkout, Some(branch), base)?;
        let mut description = format!("on {branch}, from {found}");
        let is_own_upstream = base.is_none() && found.is_remote_branch(branch);
        if is_own_upstream {
            return Ok(Self {
                new_from: Some(found.name),
                description,
            });
        }
        let lacking = found.lacking(checkout)?;
        if !lacking.is_empty() {
            description = format!("{description}; it lacks {}", lacking.join(" and "));
        }
        Ok(Self {
            new_from: Some(found.id),
            description,
        })
    }
}

/// Moves the worktree's branch to today's base, unless it holds work that the base lacks. Says whether it moved.
pub fn move_to_base(worktree: &Checkout, base: Option<&str>) -> Result<bool> {
    let (Some(branch), Some(head)) = (&worktree.branch, &worktree.head) else {
        return Ok(false);
    };
    if !is_clean(worktree)? {
        return Ok(false);
    }
    let base = BaseCommit::find(worktree, None, base)?;
    if base.id == *head {
        return Ok(false);
    }
    if !base.holds_work_of(worktree, head)? {
        stderr::progress(format!(
            "{branch} has commits that {base} lacks, so it goes on from those"
        ));
        return Ok(false);
    }
    worktree
        .git(["reset", "--quiet", "--keep", &base.id])
        .detached()
        .bytes()?;
    stderr::progress(format!(
        "{branch} starts again from {base}; it was at {}",
        short(head)
    ));
    Ok(true)
}

/// The options are spelled out, since the user's settings may hide untracked files and submodules.
pub fn is_clean(worktree: &Checkout) -> Result<bool> {
    let changes = worktree
        .git([
            "status",
            "--porcelain",
            "--untracked-files=normal",
            "--ignore-submodules=none",
        ])
        .bytes()?;
    Ok(changes.is_empty())
}

impl BaseCommit {
    fn find(checkout: &Checkout, branch: Option<&str>, base: Option<&str>) -> Result<Self> {
        let remotes = checkout.git(["remote"]).text()?;
        let Some(base) = base else {
            let remote = remotes.lines().min_by_key(|name| *name != "origin");
            return Self::usual(checkout, remote, branch);
        };
        for name in remotes.lines() {
            if let Some(its_branch) = base.strip_prefix(&format!("{name}/")) {
                BaseRemote { checkout, name }.update_first(&[its_branch])?;
            }
        }
        Self::named(checkout, base)?.with_context(|| {
            format!("--base {base} names no commit here; fetch it, or name another")
        })
    }

    fn usual(checkout: &Checkout, remote: Option<&str>, branch: Option<&str>) -> Result<Self> {
        let mut candidates = Vec::new();
        if let Some(name) = remote {
            let mut wanted: Vec<&str> = branch.into_iter().collect();
            wanted.push("HEAD");
            wanted.extend(USUAL_DEFAULTS);
            candidates = BaseRemote { checkout, name }.update_first(&wanted)?;
        }
        candidates.extend(USUAL_DEFAULTS.map(|name| format!("refs/heads/{name}")));
        candidates.push("HEAD".to_owned());
        for candidate in candidates {
            if let Some(found) = Self::named(checkout, &candidate)? {
                return Ok(found);
            }
        }
        bail!(
            "the repository has no commit to start a branch from; commit once, or leave out --branch"
        )
    }

    fn named(checkout: &Checkout, name: &str) -> Result<Option<Self>> {
        let id = checkout.resolve(&format!("{name}^{{commit}}"))?;
        let name = name.to_owned();
        Ok(id.map(|id| Self { name, id }))
    }

    fn is_remote_branch(&self, branch: &str) -> bool {
        let in_remote = self.name.strip_prefix("refs/remotes/").unwrap_or_default();
        in_remote
            .split_once('/')
            .is_some_and(|(_, name)| name == branch)
    }

    /// Describes the commits of the person's current branch, and of their copy of the base, that this lacks.
    fn lacking(&self, checkout: &Checkout) -> Result<Vec<String>> {
        let mut branches: Vec<&str> = checkout.branch.as_deref().into_iter().collect();
        if let Some(in_remote) = self.name.strip_prefix("refs/remotes/") {
            branches.extend(in_remote.split_once('/').map(|(_, name)| name));
        }
        branches.dedup();
        let mut lacking = Vec::new();
        for branch in branches {
            let range = format!("{}..refs/heads/{branch}", self.id);
            match checkout
                .git(["rev-list", "--count", &range, "--"])
                .answer()?
                .as_deref()
            {
                None | Some("0") => {}
                Some("1") => lacking.push(format!("1 commit of your {branch}")),
                Some(count) => lacking.push(format!("{count} commits of your {branch}")),
            }
        }
        Ok(lacking)
    }

    /// Whether the commits up to `head` have been merged, rebased or squashed into this one.
    fn holds_work_of(&self, checkout: &Checkout, head: &str) -> Result<bool> {
        if self.has_same_changes(checkout, head)? {
            return Ok(true);
        }
        let Some(fork_point) = checkout.git(["merge-base", &self.id, head]).answer()? else {
            return Ok(false);
        };
        let squashed = Plumbing::new(checkout).commit(Some(head), &[&fork_point], "squashed")?;
        self.has_same_changes(checkout, &squashed)
    }

    fn has_same_changes(&self, checkout: &Checkout, tip: &str) -> Result<bool> {
        let range = format!("{}...{tip}", self.id);
        let own = checkout
            .git(["rev-list", "--cherry-pick", "--right-only", &range])
            .text()?;
        Ok(own.is_empty())
    }
}

impl std::fmt::Display for BaseCommit {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let name = self.name.trim_start_matches("refs/remotes/");
        let name = name.trim_start_matches("refs/heads/");
        write!(formatter, "{name} ({})", short(&self.id))
    }
}

struct BaseRemote<'a> {
    checkout: &'a Checkout,
    name: &'a str,
}

impl BaseRemote<'_> {
    /// Fetches the first of the `wanted` branches that the remote has, where `HEAD` means its default.
    /// Gives the local refs to start from, in order. Offline, those are the ones that were last fetched.
    fn update_first(&self, wanted: &[&str]) -> Result<Vec<String>> {
        match self.fetch_first(wanted) {
            Ok(fetched) => Ok(fetched.into_iter().collect()),
            Err(error) if error.is::<Refusal>() => Err(error),
            Err(error) => {
                let cause = error.to_string();
                let cause = text::head(cause.lines().next().unwrap_or_default(), 300);
                stderr::progress(format!(
                    "could not fetch from {}, so the base is as it was last fetched: {cause}",
                    self.name
                ));
                Ok(wanted
                    .iter()
                    .map(|branch| self.tracking_ref(branch))
                    .collect())
            }
        }
    }

    fn fetch_first(&self, wanted: &[&str]) -> Result<Option<String>> {
        let listing = self
            .checkout
            .git(["ls-remote", "--symref", "--", self.name])
            .args(wanted.iter().map(|branch| remote_ref(branch)))
            .detached()
            .deadline(ASK_DEADLINE)
            .text()?;
        for branch in wanted {
            if let Some((branch, tip)) = find_in_listing(&listing, branch) {
                self.fetch(branch, tip)?;
                return Ok(Some(self.tracking_ref(branch)));
            }
        }
        Ok(None)
    }

    fn fetch(&self, branch: &str, tip: &str) -> Result<()> {
        let tracking = self.tracking_ref(branch);
        let mut outcome = Ok(());
        for _ in 0..FETCH_TRIES {
            if self.checkout.resolve(&tracking)?.as_deref() == Some(tip) {
                return Ok(());
            }
            let output = self.fetch_command(branch).output()?;
            if output.status.success() {
                return Ok(());
            }
            outcome = Err(anyhow::anyhow!(
                "{}",
                String::from_utf8_lossy(&output.stderr)
            ));
        }
        outcome
    }

    fn fetch_command(&self, branch: &str) -> Helper {
        let refspec = format!("+refs/heads/{branch}:{}", self.tracking_ref(branch));
        self.checkout
            .git(["fetch", "--quiet", "--no-tags", "--no-recurse-submodules"])
            .args(["--no-write-fetch-head", "--no-auto-maintenance"])
            .args(["--", self.name, &refspec])
            .detached()
            .deadline(FETCH_DEADLINE)
    }

    fn tracking_ref(&self, branch: &str) -> String {
        format!("refs/remotes/{}/{branch}", self.name)
    }
}

fn remote_ref(branch: &str) -> String {
    match branch {
        "HEAD" => branch.to_owned(),
        _ => format!("refs/heads/{branch}"),
    }
}

/// Finds a branch's name and tip in what `git ls-remote --symref` printed. For `HEAD` it gives the branch that this names.
fn find_in_listing<'a>(listing: &'a str, wanted: &'a str) -> Option<(&'a str, &'a str)> {
    let reference = remote_ref(wanted);
    let mut branch = wanted;
    for (value, name) in listing.lines().filter_map(|line| line.split_once('\t')) {
        if name == reference {
            match value.strip_prefix("ref: refs/heads/") {
                Some(target) => branch = target,
                None if branch == "HEAD" => return None,
                None => return Some((branch, value)),
            }
        }
    }
    None
}

fn short(commit: &str) -> &str {
    text::head(commit, 7)
}
