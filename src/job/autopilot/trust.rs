//! Whose comments count.

use anyhow::Result;

use super::marker;
use crate::github::{GitHub, HostedRepository, Permission, Permissions, PullComment};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Voice {
    /// Autopilot or its agent.
    Own,
    /// Someone with write permission.
    Person,
    /// A bot named in the config.
    Bot,
    Stranger,
    /// GitHub would not say.
    Unknown,
}

pub struct Trust {
    bots: Vec<String>,
    permissions: Permissions,
}

impl Trust {
    pub fn new(bots: &[String]) -> Self {
        Self {
            bots: bots.iter().map(|bot| bot_name(bot)).collect(),
            permissions: Permissions::default(),
        }
    }

    /// `is_known_as_own` is whether autopilot remembers that it, or its agent, posted the comment.
    pub fn voice(
        &mut self,
        github: &GitHub,
        repository: &HostedRepository,
        comment: &PullComment,
        is_known_as_own: bool,
    ) -> Result<Voice> {
        let is_marked = marker::is_on(&comment.body);
        if comment.viewer_did_author && (is_marked || is_known_as_own) {
            return Ok(Voice::Own);
        }
        match self.author(github, repository, comment)? {
            Voice::Person | Voice::Bot if is_marked || is_known_as_own => Ok(Voice::Own),
            voice => Ok(voice),
        }
    }

    fn author(
        &mut self,
        github: &GitHub,
        repository: &HostedRepository,
        comment: &PullComment,
    ) -> Result<Voice> {
        if comment.author.is_none() {
            return Ok(Voice::Stranger);
        }
        if comment.is_by_bot() {
            let is_named = self.bots.contains(&bot_name(comment.login()));
            return Ok(if is_named {
                Voice::Bot
            } else {
                Voice::Stranger
            });
        }
        let viewer_can_push = repository.viewer_can_push();
        if comment.is_vouched_for() || (comment.viewer_did_author && viewer_can_push == Some(true))
        {
            return Ok(Voice::Person);
        }
        match self.permissions.of(github, comment.login())? {
            Permission::Write => Ok(Voice::Person),
            // GitHub never tells a login that cannot push, so there the review's word has to do.
            Permission::Refused if viewer_can_push != Some(false) => Ok(Voice::Unknown),
            Permission::Refused | Permission::Read => Ok(Voice::Stranger),
        }
    }
}

fn bot_name(login: &str) -> String {
    login.trim_end_matches("[bot]").to_lowercase()
}
