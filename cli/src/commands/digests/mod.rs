mod act;
mod carry;
mod detail;
pub mod sent;
mod summary;

use anstream::eprintln;
use anyhow::ensure;
use futures::{StreamExt, TryStreamExt};
use jiff::Timestamp;
use serde::de::{DeserializeOwned, IntoDeserializer};
use serde_json::json;
use sheaf_api_types::DigestSummary;
use sheaf_core::{
    buffer::Token,
    digest::{Delivery, Reason, State},
};
pub use summary::{buffer_name, summary_table};

use super::{
    Verdict,
    client::{Client, Operator},
    output::Output,
    when::Since,
};

const DEFAULT_LIMIT: usize = 50;

#[derive(clap::Args)]
pub struct Digests {
    #[command(subcommand)]
    action: Option<Action>,
    /// Show this one, with its history, its events and what was sent
    #[arg(value_parser = read_token, conflicts_with = "Listing")]
    token: Option<Token>,
    #[command(flatten)]
    listing: Option<Listing>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    operator: Operator,
}

#[derive(Default, clap::Args)]
struct Listing {
    /// Only this recipient's, by id or email address, with its open buffers
    #[arg(long, value_name = "ID")]
    recipient: Option<String>,
    /// Only this tenant's
    #[arg(long, value_name = "ID")]
    tenant: Option<String>,
    /// Only those in this state, such as failed, deferred, send_pending or buffering
    #[arg(long, value_parser = read_name::<State>)]
    state: Option<State>,
    /// Only those that are deferred, suppressed or failed for this reason, such as no_address
    #[arg(long, value_parser = read_name::<Reason>)]
    reason: Option<Reason>,
    /// Only those whose mail was delivered, bounced or complained
    #[arg(long, value_parser = read_name::<Delivery>)]
    delivery: Option<Delivery>,
    /// Only those that have quarantined events
    #[arg(long)]
    quarantined: bool,
    /// Only those that have been carried over (true), or that have not (false)
    #[arg(long, value_name = "BOOL")]
    carried_over: Option<bool>,
    /// Only the buffers that could not be closed, each with why
    #[arg(long, conflicts_with_all = ["state", "since"])]
    stuck: bool,
    /// Only those that closed since this time or day, or within a length such as 24h
    #[arg(long, value_name = "WHEN")]
    since: Option<Since>,
    /// The most to list, latest first; 0 for all [default: 50]
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Make the next attempt now, for digests that SES refused
    Retry(act::Selection),
    /// End digests that have not been sent, for good
    Cancel(act::Selection),
    /// Give events that failed, found no address or were quarantined to their recipients' next ones
    CarryOver(carry::CarryOver),
}

fn read_token(text: &str) -> Result<Token, &'static str> {
    text.parse().map_err(|_| "give a whole token, as `sheaf digests` lists them, or use --recipient")
}

/// A variant by the name that the API gives it. The error lists them all.
pub fn read_name<T: DeserializeOwned>(name: &str) -> Result<T, serde::de::value::Error> {
    T::deserialize(name.into_deserializer())
}

async fn time_of(client: &Client, since: Option<Since>) -> anyhow::Result<Option<Timestamp>> {
    let Some(since) = since else { return Ok(None) };
    since.time(client.sources().await?.now).map(Some)
}

impl Digests {
    pub async fn run(self) -> anyhow::Result<Verdict> {
        let (client, output) = (self.operator.client()?, self.output);
        // Ignoring a filter that stands before `cancel --all` would cancel everyone's digests.
        let is_misplaced = self.action.is_some() && (self.listing.is_some() || self.token.is_some());
        ensure!(!is_misplaced, "put tokens and filters after the action, as in: sheaf digests cancel --recipient ID");
        match (self.action, self.token) {
            (Some(Action::Retry(selection)), _) => selection.run(act::Act::Retry, &client, output).await,
            (Some(Action::Cancel(selection)), _) => selection.run(act::Act::Cancel, &client, output).await,
            (Some(Action::CarryOver(carry_over)), _) => carry_over.run(&client, output).await,
            (None, Some(token)) => show(&token, &client, output).await,
            (None, None) => self.listing.unwrap_or_default().run(&client, output).await,
        }
    }
}

async fn show(token: &Token, client: &Client, output: Output) -> anyhow::Result<Verdict> {
    let Some(digest) = client.digest(token, true, 0).await? else {
        eprintln!("There is no digest with that token. It may have expired, or its recipient may have been erased.");
        return Ok(Verdict::Failed);
    };
    output.show(&digest, || detail::paragraphs(&digest))?;
    Ok(Verdict::Passed)
}

impl Listing {
    async fn run(self, client: &Client, output: Output) -> anyhow::Result<Verdict> {
        let since = time_of(client, self.since).await?;
        let recipient = client.id_of_any(self.recipient.as_deref()).await?;
        let filter = json!({
            "recipient": recipient, "state": self.state, "stuck": self.stuck, "since": since, "reason": self.reason,
            "delivery": self.delivery, "quarantined": self.quarantined, "carried_over": self.carried_over, "tenant": self.tenant,
        });
        let limit = Some(self.limit.unwrap_or(DEFAULT_LIMIT)).filter(|limit| *limit > 0).unwrap_or(usize::MAX);
        let mut digests: Vec<DigestSummary> =
            client.digests(filter).take(limit.saturating_add(1)).try_collect().await?;
        let more = digests.len() > limit;
        digests.truncate(limit);
        output.show(&json!({"digests": digests, "more": more}), || match (digests.is_empty(), more) {
            (true, _) if self.stuck => vec!["No buffer is stuck.".to_owned()],
            (true, _) => vec!["No digest matches.".to_owned()],
            (_, true) => vec![summary_table(&digests), "There are more; --limit 0 lists all.".to_owned()],
            (_, false) => vec![summary_table(&digests)],
        })?;
        Ok(Verdict::Passed)
    }
}
