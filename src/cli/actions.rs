//! Reporting to GitHub Actions.
