//! Getting a machine ready for unattended runs.
