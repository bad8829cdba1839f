//! What handoff asks of GitHub.
