//! The state folder: a few atomic JSON files and file locks. `docs/files.md` lists them.

mod assignments;
mod index;
mod lock;
pub mod log;
mod mailbox;
mod place;
mod record;
mod result_file;
mod runs;
mod scratch;

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
pub use assignments::Assignment;
pub use index::Key;
pub use lock::{FolderLock, SessionLock};
pub use mailbox::{Mailbox, Message};
pub use place::{Place, Repository};
pub use record::{Record, Streak};
pub use result_file::ResultFile;
pub use runs::RunFolder;
pub use scratch::Scratch;

use crate::git::Checkout;
use crate::{config, file};

pub const STATE_VARIABLE: &str = "HANDOFF_STATE_DIR";

const FOLDERS: [&str; 6] = ["assignments", "calls", "index", "messages", "runs", "scripts"];

#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Store {
    pub root: PathBuf,
    /// Outside the repository's git folder, where other repositories may keep their runs too.
    pub shared: bool,
}

impl Store {
    /// Writes nothing.
    pub fn of(checkout: &Checkout) -> Result<Self> {
        let Some(chosen) = config::path_variable(STATE_VARIABLE) else {
            return Ok(Self { root: checkout.common_dir.join("handoff"), shared: false });
        };
        let root = real_path(&chosen)?;
        let fit = !checkout.root.starts_with(&root) && (root.is_dir() || !root.exists());
        ensure!(fit, "{STATE_VARIABLE} is {}; give the state a folder of its own", root.display());
        Ok(Self { root, shared: true })
    }

    /// Makes the folder, private and hidden from git, as a copy of it may have stopped being.
    pub fn create(&self) -> Result<()> {
        file::make_folder(&self.root)?;
        if self.root.metadata()?.permissions().mode() & 0o077 != 0 {
            let is_ours = |path: &PathBuf| FOLDERS.iter().any(|name| path.ends_with(name));
            let (ours, others): (Vec<_>, Vec<_>) = file::list(&self.root)?.into_iter().partition(is_ours);
            // A folder that serves other things too, such as /tmp, is not handoff's to close.
            let whole = others.iter().all(|path| !path.is_dir()).then_some(&self.root);
            for folder in ours.iter().chain(whole) {
                // It may be someone else's, as a mounted folder often is.
                let _ = std::fs::set_permissions(folder, PermissionsExt::from_mode(0o700));
            }
        }
        let ignore = self.root.join(".gitignore");
        if self.shared && !ignore.exists() { file::write(&ignore, "*\n") } else { Ok(()) }
    }

    pub fn scripts_folder(&self) -> PathBuf {
        self.root.join("scripts")
    }
}

/// The absolute path with links resolved, as far as it exists.
fn real_path(path: &Path) -> Result<PathBuf> {
    let path = std::path::absolute(path)?;
    let resolve = |known: &Path| Some(known.canonicalize().ok()?.join(path.strip_prefix(known).ok()?));
    let real = path.ancestors().find_map(resolve).with_context(|| format!("cannot reach {}", path.display()))?;
    Ok(real.components().collect())
}
