//! `handoff roles`.

use anyhow::Result;

use super::here::Here;
use crate::config::{Config, RepositorySettings};
use crate::role::Roles;
use crate::view::{self, output};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  handoff roles
  handoff roles --json")]
pub struct RolesArgs {
    /// Print them as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    here: Here,
}

pub fn run(args: &RolesArgs) -> Result<()> {
    let mut config = Config::load()?;
    if let Some(checkout) = args.here.checkout_if_any()? {
        config = config.overlaid(RepositorySettings::read(&checkout.main_checkout()?)?)?;
    }
    let roles = Roles::load(&config)?;
    if args.json {
        return output::json(&roles.all().collect::<Vec<_>>());
    }
    view::roles::print(&roles)
}
