//! The refs under which handoff keeps work, all named `refs/handoff/ID/…`.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use uuid::Uuid;

use super::command::{bookkeeping, command};

const PREFIX: &str = "refs/handoff/";

pub fn name(owner: Uuid, leaf: &str) -> String {
    format!("{PREFIX}{owner}/{leaf}")
}

/// The refs that a checkout and its submodules had when they were listed.
pub struct KeptRefs(Vec<RefsOfRepository>);

struct RefsOfRepository {
    root: PathBuf,
    by_owner: HashMap<Uuid, Vec<String>>,
}

impl KeptRefs {
    pub fn list(root: &Path) -> Result<Self> {
        let mut repositories = Vec::new();
        if root.join(".gitmodules").exists() {
            let submodules = command(root)
                .args(["submodule", "--quiet", "foreach", "--recursive", "pwd"])
                .answer()?;
            for submodule in submodules.unwrap_or_default().lines() {
                repositories.push(RefsOfRepository::list(Path::new(submodule))?);
            }
        }
        repositories.push(RefsOfRepository::list(root)?);
        Ok(Self(repositories))
    }

    pub fn delete(&self, owners: &[Uuid]) -> Result<()> {
        for repository in &self.0 {
            repository.delete(owners)?;
        }
        Ok(())
    }
}

impl RefsOfRepository {
    fn list(root: &Path) -> Result<Self> {
        let all = bookkeeping(root)
            .args(["for-each-ref", "--format=%(refname)", PREFIX])
            .text()?;
        let mut by_owner: HashMap<Uuid, Vec<String>> = HashMap::new();
        for reference in all.lines() {
            if let Some(owner) = owner_of(reference) {
                by_owner.entry(owner).or_default().push(reference.into());
            }
        }
        Ok(Self {
            root: root.to_owned(),
            by_owner,
        })
    }

    fn delete(&self, owners: &[Uuid]) -> Result<()> {
        let mut commands = String::new();
        for owner in owners {
            for reference in self.by_owner.get(owner).into_iter().flatten() {
                commands.extend(["delete ", reference, "\n"]);
            }
        }
        if !commands.is_empty() {
            let update = bookkeeping(&self.root).args(["update-ref", "--stdin"]);
            update.input(commands).bytes()?;
        }
        Ok(())
    }
}

fn owner_of(reference: &str) -> Option<Uuid> {
    let (owner, _) = reference.strip_prefix(PREFIX)?.split_once('/')?;
    Uuid::try_parse(owner).ok()
}
