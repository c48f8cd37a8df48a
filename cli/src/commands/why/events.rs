//! The latest events that reached someone's buffers, and what became of each.

use std::{cmp::Reverse, collections::BTreeSet};

use futures::{StreamExt, TryStreamExt, future::ready, stream};
use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};
use sheaf_api_types::{PendingEntry, Trace, TraceRow};
use sheaf_core::{
    id::{EventId, RecipientId},
    value::clip,
};

use crate::commands::{
    client::{AT_ONCE, Client},
    digests::buffer_name,
    output::printable,
    trace::explain,
};

#[derive(Serialize)]
pub struct Told {
    #[serde(flatten)]
    event: EventId,
    name: String,
    title: Option<String>,
    received_at: Timestamp,
    outcomes: Vec<Explained>,
}

#[derive(Serialize)]
struct Explained {
    #[serde(flatten)]
    row: TraceRow,
    answer: String,
}

/// Latest first, and whether there are more.
pub async fn latest(
    client: &Client,
    recipient: &RecipientId,
    since: Timestamp,
    most: usize,
) -> anyhow::Result<(Vec<Told>, bool)> {
    let wanted = most.saturating_add(1);
    // Entries first: one is deleted only after a manifest lists it, so one of the two is always found.
    let mut events = waiting(client, recipient, wanted).await?;
    events.extend(in_digests(client, recipient, since, wanted).await?);
    let mut known = BTreeSet::new();
    events.retain(|event| known.insert(event.clone()));

    let told = stream::iter(events).map(|event| Told::read(client, recipient, event)).buffered(AT_ONCE);
    let mut told: Vec<Told> = told.try_filter_map(|told| ready(Ok(told))).try_collect().await?;
    told.sort_by_key(|told| Reverse(told.received_at));
    let more = told.len() > most;
    told.truncate(most);
    Ok((told, more))
}

async fn waiting(client: &Client, recipient: &RecipientId, most: usize) -> anyhow::Result<Vec<EventId>> {
    let query = json!({"recipient": recipient, "latest": u8::try_from(most).ok()});
    let entries = client.list("entries", client.query("/v1/pending", query));
    let mut entries: Vec<PendingEntry> = entries.try_collect().await?;
    entries.sort_by_key(|entry| entry.entered);
    let mut known = BTreeSet::new();
    Ok(entries.into_iter().rev().map(|entry| entry.event).filter(|id| known.insert(id.clone())).take(most).collect())
}

async fn in_digests(
    client: &Client,
    recipient: &RecipientId,
    since: Timestamp,
    most: usize,
) -> anyhow::Result<Vec<EventId>> {
    let mut digests = client.digests(json!({"recipient": recipient, "since": since, "closed": true}));
    let (mut events, mut known) = (Vec::new(), BTreeSet::new());
    while events.len() < most
        && let Some(digest) = digests.try_next().await?
    {
        let Some(token) = digest.token else { continue };
        // Of its last `most` lines, no more than are known already can be repeats.
        let from = digest.counts.values().sum::<usize>().saturating_sub(most);
        let lines = client.digest(&token, false, from).await?.into_iter().flat_map(|detail| detail.manifest);
        let listed = lines.rev().map(|line| line.event);
        events.extend(listed.filter(|id| known.insert(id.clone())).take(most - events.len()));
    }
    Ok(events)
}

impl Told {
    /// `None` if the event has expired, or was erased with its user.
    async fn read(client: &Client, recipient: &RecipientId, event: EventId) -> anyhow::Result<Option<Self>> {
        let query = json!({"source": event.source, "id": event.id, "recipient": recipient});
        let Some(trace) = client.find::<Trace>(client.query("/v1/events/trace", query)).await? else { return Ok(None) };
        let mut outcomes = Vec::new();
        for row in trace.outcomes {
            outcomes.push(Explained { answer: explain(client, &row).await?, row });
        }
        let properties: Value = serde_json::from_str(trace.event.properties.get()).unwrap_or_default();
        let title = properties["title"].as_str().map(|title| clip(title, 80));
        Ok(Some(Self { event, name: trace.event.name, title, received_at: trace.event.received_at, outcomes }))
    }

    pub fn paragraph(&self) -> String {
        let Self { event: EventId { source, id }, name, title, received_at, outcomes } = self;
        let title = title.as_ref().map(|title| format!(": {title}")).unwrap_or_default();
        let answers = outcomes.iter().map(|it| format!("  {}: {}", buffer_name(&it.row.buffer), it.answer));
        let lines = [format!("{received_at:.0}  {source}/{id}  {name}{title}")].into_iter().chain(answers);
        lines.map(|line| printable(&line)).collect::<Vec<_>>().join("\n")
    }
}
