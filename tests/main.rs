//! The real binary, driven as its users drive it. `support` builds the scenes.

mod autopilot;
mod guard;
mod run;
mod setup;
mod support;
