//! The real binary, driven as its users drive it. `support` builds the scenes.

mod autopilot;
mod guard;
mod setup;
mod support;
