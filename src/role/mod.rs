//! Roles: what an agent is told, offered and allowed.

mod definition;
mod git_right;
mod layer;
mod roles;

pub use definition::{AUTOPILOT, BSTACK, JUDGE, MANAGED, Role};
pub use git_right::GitRight;
pub use layer::without_thinking_level;
pub use roles::Roles;
