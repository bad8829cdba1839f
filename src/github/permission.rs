//! What a user may do in the repository.

use std::collections::HashMap;

use anyhow::Result;
use serde_json::Value;

use super::client::{GitHub, escaped};

#[derive(Clone, Copy, PartialEq)]
pub enum Permission {
    Write,
    Read,
    /// GitHub would not say.
    Refused,
}

/// Asks GitHub once for each login.
#[derive(Default)]
pub struct Permissions(HashMap<String, Permission>);

impl Permissions {
    pub fn of(&mut self, github: &GitHub, login: &str) -> Result<Permission> {
        if let Some(known) = self.0.get(login) {
            return Ok(*known);
        }
        let permission = Permission::read(github, login)?;
        self.0.insert(login.to_owned(), permission);
        Ok(permission)
    }
}

impl Permission {
    fn read(github: &GitHub, login: &str) -> Result<Self> {
        let response = github.get(&format!("collaborators/{}/permission", escaped(login)))?;
        match response.status {
            403 => return Ok(Self::Refused),
            404 => return Ok(Self::Read),
            _ => {}
        }
        let body: Value = response.json()?;
        match body["permission"].as_str() {
            Some("admin" | "maintain" | "write") => Ok(Self::Write),
            _ => Ok(Self::Read),
        }
    }
}
