use std::process::ExitCode;

use anyhow::Result;

use super::output;
use crate::outcome::Stage;
use crate::run::{Call, Options, Request};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  handoff bstack \"Fix the failing date test\" --verify \"cargo test\"
  handoff bstack --task-file job.md --branch fix/dates
  handoff bstack \"Update the dependencies\" --name deps --resume --again -q")]
pub struct Args {
    #[command(flatten)]
    pub options: Options,
}

pub fn run(Args { options }: Args) -> Result<ExitCode> {
    output::perform(Request::stage(Stage::Bstack, options), Call::work)
}
