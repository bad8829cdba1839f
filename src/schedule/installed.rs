//! The timers that are installed, in either scheduler.

use std::collections::BTreeSet;

use anyhow::Result;

use super::cron::Cron;
use super::scheduler::{Installed, Scheduler};
use super::systemd::Systemd;
use super::timer;

const SCHEDULERS: [&dyn Scheduler; 2] = [&Systemd, &Cron];

pub fn list() -> Result<Vec<Installed>> {
    let mut timers = Vec::new();
    for scheduler in SCHEDULERS {
        timers.extend(scheduler.list()?);
    }
    Ok(timers)
}

/// The ids of the timers that have this id, or this name.
pub fn named(wanted: &str) -> Result<Vec<String>> {
    let stem = timer::id_stem(wanted);
    let mut ids = BTreeSet::new();
    for timer in list()? {
        let (its_stem, _hash) = timer.id.rsplit_once('-').unwrap_or_default();
        if timer.id == wanted || its_stem == stem {
            ids.insert(timer.id);
        }
    }
    Ok(ids.into_iter().collect())
}

/// Removes the timer with that id, if there is one.
pub fn uninstall(id: &str) -> Result<()> {
    for scheduler in SCHEDULERS {
        uninstall_from(scheduler, id)?;
    }
    Ok(())
}

/// Like [`uninstall`], for one scheduler.
pub fn uninstall_from(scheduler: &dyn Scheduler, id: &str) -> Result<()> {
    if scheduler.list()?.iter().any(|timer| timer.id == id) {
        scheduler.remove(id)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::path::PathBuf;

    use super::super::timer::{BRANCH_VARIABLE, TIMER_VARIABLE, Timer};
    use super::super::{cron, systemd};
    use super::*;

    #[test]
    fn a_timer_is_read_back_as_it_was_written() {
        for word in [
            "plain",
            "",
            "two words",
            "50% $HOME $$ %%",
            r#"a\\b "c" 'd' \"#,
            "#\té=",
        ] {
            let timer = Timer {
                id: "handoff-a-1".into(),
                every: "1h".parse().unwrap(),
                description: String::new(),
                folder: format!("/{}x", word.replace('\t', "")),
                env: vec![
                    (TIMER_VARIABLE, "handoff-a-1".into()),
                    (BRANCH_VARIABLE, word.into()),
                ],
                argv: vec![format!("/{word}/handoff"), "bstack".into(), word.into()],
            };
            let line = Cron.render(&timer).unwrap();
            let units = Systemd.render(&timer).unwrap();
            for read in [cron::parse(&line).unwrap(), systemd::parse_service(&units)] {
                assert_eq!(read.folder, PathBuf::from(&timer.folder));
                assert_eq!(read.args, ["bstack", word]);
                assert_eq!(read.only_on.as_deref(), Some(word));
            }
        }
    }
}
