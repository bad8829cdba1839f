//! Links the binary so that it starts quickly and needs little memory. `docs/performance.md` has the reasons.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

const HOT_FUNCTIONS: &str = include_str!("hot-functions.txt");

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=scripts/link");
    let is_static = variable("CARGO_CFG_TARGET_FEATURE").contains("crt-static");
    if !variable("TARGET").ends_with("linux-gnu") || is_static {
        return Ok(());
    }
    let out = PathBuf::from(variable("OUT_DIR"));
    let mut options = vec!["-no-pie".to_owned()];
    if variable("PROFILE") == "release" {
        let script = out.join("hot.ld");
        fs::write(&script, linker_script())?;
        options.push(format!("-T{}", script.display()));
    }
    for option in options {
        if linker_takes(&option, &out)? {
            println!("cargo::rustc-link-arg-bins={option}");
        }
    }
    Ok(())
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_default()
}

/// Puts the functions that an ordinary call runs side by side. A name that no longer exists matches nothing.
fn linker_script() -> String {
    let mut script = "SECTIONS { .text.hot : {\n*(.text .text.main)\n".to_owned();
    for start in HOT_FUNCTIONS.lines() {
        let _ = writeln!(script, "*(.text.{start}* .text.unlikely.{start}*)");
    }
    script + "} } INSERT BEFORE .text;\n"
}

/// The user may have chosen a linker, such as mold, that reads no such script.
fn linker_takes(option: &str, out: &Path) -> io::Result<bool> {
    let source = out.join("probe.rs");
    fs::write(&source, "fn main() {}")?;
    let mut rustc = Command::new(variable("RUSTC"));
    rustc.arg(source).arg("--out-dir").arg(out);
    rustc.arg("--target").arg(variable("TARGET"));
    rustc.args(variable("CARGO_ENCODED_RUSTFLAGS").split_terminator('\x1f'));
    if let Ok(linker) = env::var("RUSTC_LINKER") {
        rustc.arg(format!("-Clinker={linker}"));
    }
    rustc.arg(format!("-Clink-arg={option}"));
    Ok(rustc.output()?.status.success())
}
