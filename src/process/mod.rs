//! Starting, watching and ending other programs.

mod awake;
mod child;
pub mod helper;
pub mod memory;
pub mod os;
mod pool;
mod program;
mod side_by_side;
pub mod signals;
mod supervisor;
mod suspension;
pub mod sweep;
mod tail;

pub use awake::StayAwake;
pub use child::Child;
pub use pool::{Heard, Pool};
pub use program::locate;
pub use side_by_side::side_by_side;
pub use supervisor::{Exit, Supervisor, Watcher};
pub use tail::Tail;
