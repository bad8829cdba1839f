//! What `handoff doctor` has found.

use anyhow::Result;

use super::output;
use crate::harness::checkup::Checkup;

pub fn print(checks: &[Checkup]) -> Result<()> {
    for check in checks {
        let mut lines: Vec<&str> = check.detail.lines().collect();
        let fix = check.fix.as_ref().map(|fix| format!("fix: {fix}"));
        lines.extend(fix.iter().flat_map(|fix| fix.lines()));
        let indented = lines.join(&format!("\n{:18}", ""));
        output::line(format!("{:4}  {:11} {indented}", check.status, check.name))?;
    }
    Ok(())
}
