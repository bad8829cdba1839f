//! Keeps forbidden git and gh calls from landing.
