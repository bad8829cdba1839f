//! The files that say what a run would use.

use std::path::Path;

use anyhow::Result;

use super::suggestion;
use crate::config::{self, Config, Lead, REPOSITORY_CONFIG, RepositorySettings};
use crate::git::Checkout;
use crate::harness::checkup::{Checkup, Examination};
use crate::harness::{self, Seat};
use crate::outcome::HarnessKind;
use crate::role::{self, Roles};
use crate::text;

const MEND_FILE: &str = "correct that file, or move it away";

const LEAD_SEAT: Seat = Seat {
    is_lead: true,
    at_desk: false,
};

/// What a run would use, with the defaults standing in for any file that is broken.
pub struct ExaminedConfiguration {
    config: Config,
    lead: Lead,
    model: Option<String>,
}

impl ExaminedConfiguration {
    /// Reads each file, and adds its check.
    pub fn load(checks: &mut Vec<Checkup>, checkout: Option<&Checkout>) -> Self {
        let config = Config::load();
        checks.push(file_check("config", &config, describe_config));
        let mut config = config.unwrap_or_else(|_| Config {
            path: config::path().unwrap_or_default(),
            ..Config::default()
        });
        let main = checkout.and_then(|checkout| checkout.main_checkout().ok());
        if let Some(main) = &main {
            checks.extend(apply_repository(&mut config, main));
        }

        let lead = harness::of(HarnessKind::Pi).lead(&config, LEAD_SEAT);
        checks.push(file_check("lead", &lead, |lead| {
            text::shell_words(lead.words())
        }));

        let roles = Roles::load(&config);
        checks.push(file_check("roles", &roles, |roles| {
            format!("{} roles", roles.all().count())
        }));

        let roles_model = roles.ok().and_then(|roles| bstack_model(&roles));
        Self {
            model: roles_model.or(config.run.model.clone()),
            lead: lead.unwrap_or_else(|_| Lead::plain("pi")),
            config,
        }
    }

    /// Checks Pi, which plays the roles, and the harness of the stages if that is another.
    pub fn examine_harnesses(&self, folder: &Path, keys_place: &str) -> Vec<Checkup> {
        let pi = harness::of(HarnessKind::Pi);
        let examination = Examination {
            config: &self.config,
            lead: &self.lead,
            model: self.model.as_deref(),
            folder,
            keys_place,
        };
        let other = match self.config.bstack.harness {
            None | Some(HarnessKind::Pi) => return pi.examine(&examination),
            Some(kind) => harness::of(kind),
        };
        // The model is the other harness's, and a plain run does not need Pi.
        let of_pi = pi.examine(&Examination {
            model: None,
            ..examination
        });
        let mut checks: Vec<Checkup> = of_pi.into_iter().map(Checkup::optional).collect();
        if let Ok(lead) = other.lead(&self.config, LEAD_SEAT) {
            checks.extend(other.examine(&Examination {
                lead: &lead,
                ..examination
            }));
        }
        checks
    }
}

/// Lays the repository's settings over `config`. There is no check if there is neither a file nor a suggestion.
fn apply_repository(config: &mut Config, root: &Path) -> Option<Checkup> {
    let path = root.join(REPOSITORY_CONFIG);
    match RepositorySettings::read(root).and_then(|settings| config.overlaid(settings)) {
        Ok(overlaid) => *config = overlaid,
        Err(error) => {
            return Some(Checkup::fail(
                "repository",
                &format!("{error:#}"),
                MEND_FILE,
            ));
        }
    }
    if path.exists() {
        return Some(Checkup::pass("repository", &path.display().to_string()));
    }
    let suggested = suggestion::config_for(root)?;
    let detail =
        format!("there is no {REPOSITORY_CONFIG} to say how this project is set up and tested");
    let fix = format!(
        "if these commands are right, save them as {}\n{suggested}",
        path.display()
    );
    Some(Checkup::fail("repository", &detail, fix).optional())
}

fn file_check<T>(name: &'static str, loaded: &Result<T>, describe: fn(&T) -> String) -> Checkup {
    match loaded {
        Ok(content) => Checkup::pass(name, &describe(content)),
        Err(error) => Checkup::fail(name, &format!("{error:#}"), MEND_FILE),
    }
}

fn describe_config(config: &Config) -> String {
    let path = config.path.display();
    if config.path.exists() {
        path.to_string()
    } else {
        format!("{path} (absent: the defaults apply)")
    }
}

fn bstack_model(roles: &Roles) -> Option<String> {
    roles.get(role::BSTACK).ok()?.model.clone()
}
