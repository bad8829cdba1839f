//! Finds a mistyped `--verify` before a model is paid to meet it.

use anyhow::{Result, ensure};

use super::script;
use super::spec::RunSpec;
use crate::process::{self, helper::Helper};
use crate::text;

/// Where there are no set-up commands, nothing can install a program before the agent starts.
pub fn require_programs_before_set_up(spec: &RunSpec) -> Result<()> {
    if spec.mode.is_unattended() && spec.setup.is_empty() {
        require_programs(&spec.checks)?;
    }
    Ok(())
}

/// Makes the check that [`require_programs_before_set_up`] had to put off.
pub fn require_programs_after_set_up(spec: &RunSpec) -> Result<()> {
    if spec.mode.is_unattended() && !spec.setup.is_empty() {
        require_programs(&spec.checks)?;
    }
    Ok(())
}

/// Fails if the first program of a check is not on `PATH`.
fn require_programs(checks: &[String]) -> Result<()> {
    for check in checks {
        let Some(program) = script::first_program(check) else {
            continue;
        };
        ensure!(
            process::locate(&program).is_some() || bash_knows(&program)?,
            "the check `{}` needs `{program}`, which is not on PATH; correct --verify or the config's `verify`, or install it",
            text::head(&text::mask(check), 200)
        );
    }
    Ok(())
}

/// Bash has its keywords and built-ins, and `BASH_ENV` may give it functions and another `PATH`.
fn bash_knows(program: &str) -> Result<bool> {
    let lookup = Helper::new("bash").args(["-c", r#"command -v -- "$1""#, "bash", program]);
    Ok(lookup.answer()?.is_some())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mistyped_program_is_refused() {
        for check in [
            "mkae test",
            "CI=1 mkae test 2>&1 | tee log",
            "cd web && mkae test",
            "# all; of it\nset -x\n'mkae' test",
        ] {
            let error = require_programs(&[check.to_owned()]).unwrap_err();
            assert!(error.to_string().contains("needs `mkae`"), "{check}");
        }
    }

    #[test]
    fn what_may_yet_work_is_allowed() {
        for check in [
            "./new.sh",
            "node_modules/.bin/jest",
            "source .venv/bin/activate && mkae",
            "PATH=bin:$PATH mkae",
            "mkae || true",
            "if true; then exit 1; fi",
            "[[ -e done ]]",
            "(cd web; true)",
            "$MAKE test",
            "N=$(wc -l file); test $N = 1",
            "check () { true; }; check",
            "echo 'a; mkae'",
            "echo done >&2; exit 1",
            "echo start # lint; mkae follows",
            "export PATH=bin:$PATH; mkae",
            "PATH=bin:$PATH; mkae",
        ] {
            assert!(require_programs(&[check.to_owned()]).is_ok(), "{check}");
        }
    }
}
