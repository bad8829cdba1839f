//! Getting a machine, a timer or a CI job ready.

mod reconfigure;
