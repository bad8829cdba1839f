//! Starting, watching and ending other programs.

mod awake;
mod child;
pub mod helper;
#[cfg(all(target_env = "gnu", not(target_feature = "crt-static")))]
mod linking;
pub mod memory;
pub mod os;
mod parallel;
mod pool;
mod program;
pub mod signals;
mod supervisor;
mod suspension;
pub mod sweep;
mod tail;

pub use awake::StayAwake;
pub use child::Child;
pub use parallel::{cores, on_each_core, side_by_side};
pub use pool::{Heard, Pool};
pub use program::locate;
pub use supervisor::{Exit, Supervisor, Watcher};
pub use tail::Tail;
