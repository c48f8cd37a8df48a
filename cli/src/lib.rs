//! The `sheaf` binary's commands, and the local stack that `sheaf dev` runs.

pub mod commands;
pub mod local;
