//! The variables that keep the shims in front, and the files that they name.

use std::ffi::OsString;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::Result;

use super::links;
use crate::git::Checkout;
use crate::guard::folder::Folder;
use crate::guard::git_config::{self, GitConfig, literal_pattern};
use crate::guard::place;
use crate::text::shell_words;

pub fn prepare(
    folder: &Folder,
    checkout: &Checkout,
    config: &GitConfig,
    unlisted: &[PathBuf],
) -> Result<Vec<(OsString, OsString)>> {
    let bash_env = folder.path().join("bash-env");
    fs::write(&bash_env, bash_start_up(folder))?;
    let mut path = folder.bin().into_os_string();
    path.extend([":".into(), env::var_os("PATH").unwrap_or_default()]);
    let mut variables = vec![
        ("PATH".into(), path),
        ("GIT_EXEC_PATH".into(), folder.bin().into()),
        ("BASH_ENV".into(), bash_env.into()),
        ("GIT_TRACE2_EVENT".into(), folder.trace().into()),
    ];

    let mut includes = vec![("include.path".to_owned(), folder.tripwire())];
    if !unlisted.is_empty() {
        let only_here = format!("includeIf.gitdir:{}.path", literal_pattern(&checkout.git_dir));
        includes.push((only_here, unlist(folder, checkout, config, unlisted)?));
    }
    // After the user's own entries.
    let mut count: usize = env::var("GIT_CONFIG_COUNT").ok().and_then(|count| count.parse().ok()).unwrap_or_default();
    for (key, file) in includes {
        variables.push((format!("GIT_CONFIG_KEY_{count}").into(), key.into()));
        variables.push((format!("GIT_CONFIG_VALUE_{count}").into(), file.into()));
        count += 1;
    }
    variables.push(("GIT_CONFIG_COUNT".into(), count.to_string().into()));
    Ok(variables)
}

/// Bash reads this after a login profile, which may have reset PATH. Functions catch absolute paths.
fn bash_start_up(folder: &Folder) -> String {
    let quoted = |path: &Path| shell_words([&*path.to_string_lossy()]);
    let bin = quoted(&folder.bin());
    let own = env::var_os("BASH_ENV").filter(|own| !own.is_empty()).map(|own| own.to_string_lossy().into_owned());
    // Bash expands the variable's value before it reads the file.
    let mut script = own.map(|own| format!("[ ! -r \"{own}\" ] || . \"{own}\"\n")).unwrap_or_default();
    // Elsewhere it stays behind what a script put in front on purpose, such as a test's fake.
    let _ = writeln!(script, "if shopt -q login_shell || [[ :$PATH: != *:{bin}:* ]]; then PATH={bin}:$PATH; fi");
    for program in ["git", "gh"] {
        for path in links::real(program).filter(|path| quoted(path) == path.to_string_lossy()) {
            let _ = writeln!(script, "shopt -qo posix || function {} {{ {bin}/{program} \"$@\"; }}", path.display());
        }
    }
    script
}

/// Writes config that adds `unlisted` to a copy of the user's own excludes file.
fn unlist(folder: &Folder, checkout: &Checkout, config: &GitConfig, unlisted: &[PathBuf]) -> Result<PathBuf> {
    let own = match config.get("core.excludesfile") {
        Some(own) => checkout.root.join(crate::config::expand_home(own)),
        None => crate::config::home()?.join("git/ignore"),
    };
    let mut patterns = fs::read(own).unwrap_or_default();
    for path in unlisted {
        if let Ok(below) = place::resolve(&checkout.root.join(path)).strip_prefix(&checkout.root) {
            patterns.extend(format!("\n/{}\n", literal_pattern(below)).bytes());
        }
    }
    let (excludes, file) = (folder.path().join("excludes"), folder.path().join("excludes.gitconfig"));
    fs::write(&excludes, patterns)?;
    fs::write(&file, format!("[core]\nexcludesFile = {}\n", git_config::quoted(&excludes.to_string_lossy())))?;
    Ok(file)
}
