//! Whose comments count.

use std::collections::HashMap;

use anyhow::Result;

use crate::github::{Comment, GitHub};

/// The last line of each reply that autopilot posts.
pub const MARKER: &str = "<!-- handoff:autopilot -->";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Voice {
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
    can_write: HashMap<String, Option<bool>>,
}

impl Trust {
    pub fn new(bots: &[String]) -> Self {
        Self { bots: bots.iter().map(|bot| bot_name(bot)).collect(), can_write: HashMap::new() }
    }

    pub fn voice(&mut self, github: &GitHub, comment: &Comment) -> Result<Voice> {
        let Some(author) = &comment.author else { return Ok(Voice::Stranger) };
        // A quoted marker starts with `>`, and so is not this line.
        let is_marked = comment.body.trim_end().lines().last() == Some(MARKER);
        if is_marked && (comment.viewer_did_author || comment.is_by_bot()) {
            return Ok(Voice::Own);
        }
        if comment.is_by_bot() {
            return Ok(if self.bots.contains(&bot_name(&author.login)) { Voice::Bot } else { Voice::Stranger });
        }
        if !self.can_write.contains_key(&author.login) {
            self.can_write.insert(author.login.clone(), github.can_write(&author.login)?);
        }
        Ok(match self.can_write[&author.login].or(comment.is_vouched_for().then_some(true)) {
            Some(true) if is_marked => Voice::Own,
            Some(true) => Voice::Person,
            Some(false) => Voice::Stranger,
            None => Voice::Unknown,
        })
    }
}

fn bot_name(login: &str) -> String {
    login.trim_end_matches("[bot]").to_lowercase()
}
