//! Repeating a job from a systemd user timer or from cron.

mod cron;
pub mod environment;
mod installed;
mod interval;
mod line;
mod scheduler;
mod systemd;
mod tick;
mod timer;

pub use cron::Cron;
pub use environment::utf8;
pub use installed::{list, named, uninstall, uninstall_from};
pub use interval::Interval;
pub use line::TimerLine;
pub use scheduler::{Installed, Scheduler};
pub use systemd::Systemd;
pub use tick::Tick;
pub use timer::Timer;
