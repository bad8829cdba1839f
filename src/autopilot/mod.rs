//! Drives a pull request to green.
