//! `handoff bstack`.

use super::options::{CallLine, JobOptions};
use crate::outcome::Stage;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  handoff bstack \"Fix the failing date test\" --verify \"cargo test\"
  handoff bstack \"Add CSV export\" --review --ship --resume
  handoff bstack --task-file job.md --branch fix/dates
  handoff bstack \"Update the dependencies\" --name deps --resume --again -q")]
pub struct BstackArgs {
    #[command(flatten)]
    options: JobOptions,
    /// Have a read-only judge approve the work; its findings go back to the agent
    #[arg(long, help_heading = "Delivery")]
    review: bool,
    /// Commit, push, open a pull request and drive it to green, in a worktree of the job's own
    #[arg(long, help_heading = "Delivery")]
    ship: bool,
    /// Start from that job's commit once it has one, and target its branch
    #[arg(
        long,
        value_name = "JOB",
        requires = "ship",
        conflicts_with = "base",
        help_heading = "Delivery"
    )]
    after: Option<String>,
    /// Store the job for `handoff work`, and start nothing
    #[arg(long, conflicts_with = "now", help_heading = "Delivery")]
    queue: bool,
}

impl BstackArgs {
    pub fn into_line(self) -> CallLine {
        let mut line = self.options.into_line();
        let request = &mut line.request;
        request.stage = Some(Stage::Bstack);
        request.flags.review = self.review;
        request.flags.ship = self.ship;
        request.after = self.after;
        if self.queue {
            request.only_queues = true;
            request.flags.queued = true;
            // The limits are stored, since they are for the later call that `work` makes.
            request.flags.timeout = request.limits.timeout;
            request.flags.idle_timeout = request.limits.idle_timeout;
        }
        line
    }
}
