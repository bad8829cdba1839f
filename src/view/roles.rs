//! The table of `handoff roles`.

use anyhow::Result;

use super::output;
use crate::role::{Role, Roles};

pub fn print(roles: &Roles) -> Result<()> {
    output::table(
        ["ROLE", "GIT", "TOOLS", "AGENTS", "FROM"],
        roles.all().map(row),
    )
}

fn row(role: &Role) -> [String; 5] {
    let tools = match &role.tools {
        Some(tools) => list(tools),
        None => "normal".to_owned(),
    };
    [
        role.name.clone(),
        role.git.to_string(),
        tools,
        list(&role.agents),
        list(&role.sources),
    ]
}

fn list(names: &[String]) -> String {
    if names.is_empty() {
        "none".to_owned()
    } else {
        names.join(", ")
    }
}
