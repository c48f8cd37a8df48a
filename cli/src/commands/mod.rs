//! One module for each command. They print with anstream, which does not panic when `| head` closes the pipe.

mod check;
mod client;
mod demo;
mod dev;
mod keys;
mod prepare;
mod send;

use comfy_table::{Table, presets};
use tracing::Level;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run the whole service on this machine, with no Docker and no AWS account
    Dev(dev::Dev),
    /// Post some events to a local stack, move its clock, and show the digests
    Demo(demo::Demo),
    /// Post events from a JSON Lines file
    Send(send::Send),
    /// Validate a config and its templates, and show each profile's next cutoffs
    Check(check::Check),
    /// Create, list and revoke a deployed stack's keys
    Keys(keys::Keys),
    /// Create the table and the dev keys in DynamoDB Local, for `sam local`
    Prepare(prepare::Prepare),
}

/// How a command that could run came out.
pub enum Verdict {
    Passed,
    /// Some input was rejected, or a check failed.
    Failed,
}

impl Command {
    pub async fn run(self) -> anyhow::Result<Verdict> {
        match self {
            Self::Dev(command) => command.run().await,
            Self::Demo(command) => command.run().await,
            Self::Send(command) => command.run().await,
            Self::Check(command) => command.run(),
            Self::Keys(command) => command.run().await,
            Self::Prepare(command) => command.run().await,
        }
    }

    pub fn log_level(&self) -> Level {
        if matches!(self, Self::Dev(_)) { Level::INFO } else { Level::ERROR }
    }
}

fn table(header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut table = Table::new();
    table.load_preset(presets::NOTHING).set_header(header).add_rows(rows);
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    table.trim_fmt()
}
